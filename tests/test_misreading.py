import csv
import gzip
import random
import time
from pathlib import Path

import pytest
from snapstore.validators._misread_file import MisreadFile
from snapstore.validators._misread_gbk import misread_gbk
from snapstore.validators._misreading import Misreading, find_misreadings, recover

from snapstore.composition.document import LAYER, USER, Document

REAL_FILES = Path(__file__).parents[2] / "shared" / "real-files"
needs_real_files = pytest.mark.skipif(not REAL_FILES.is_dir(), reason="no shared/real-files")


def misread(text, *codecs, placeholder="?"):
    for codec in codecs:
        text = text.encode().decode(codec, "replace").replace("\ufffd", placeholder)
    return text


def repaired(text):
    for found in reversed(find_misreadings(text)):
        if found.reversible:
            text = text[: found.start] + found.original + text[found.end :]
    return text


def man_lines(language, count):
    pages = sorted(Path("/usr/share/man", language).glob("man[158]/*.gz"))
    pages = [page for page in pages if page.is_file()]
    if len(pages) < 100:
        pytest.skip(f"no {language} man pages")
    rng = random.Random(1)
    texts = (gzip.decompress(page.read_bytes()).decode(errors="ignore") for page in rng.sample(pages, 100))
    lines = sorted({line for text in texts for line in text.split("\n") if not line.isascii()})
    return rng.sample(lines, min(count, len(lines)))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "plain: why?",
        "涓涓细流，璇玑玉衡；鎬京在今西安。閲覧履歴を閲覧する。",
        "你好，世界 — «Âge d'or», NÃO, Größe, Привет, 안녕 😀",
        "模式 目录 状态 谢谢谢谢 小写 谢芯 浏览 为什么? 确定吗???",
        "«\xa0activé\xa0» CAFÉ» IRMÃ? „Spaß“ café?? PÄŤ",
        "Ні, Ві… раз ├── a └─┐ ╔═╗",
        "ﾊﾝｶｸ ｶﾀｶﾅ・設定?",
        "# 这是谁的名字\nname: 璇?\n",
        "\ufeff标题 \ufffd\ufffd \udce4\udcb8",
    ],
)
def test_sound_text_passes(text):
    assert find_misreadings(text) == []


@pytest.mark.parametrize(
    ("original", "codecs", "name"),
    [
        ("title: 我的工作", ["gbk"], "GBK"),
        ("folder: Notizen für später", ["cp1252"], "Windows-1252"),
        ("folder: Notizen für später", ["cp1252"] * 2, "Windows-1252, twice"),
        ("title: 我的工作笔记", ["latin-1"], "Windows-1252"),
        ("title: 我的工作笔记", ["cp437"], "code page 437"),
        ("title: 我的工作", ["gbk", "latin-1"], "GBK, then Windows-1252"),
        ("title: 中文", ["gb18030"] * 3, None),
        ("title: Привет, мир", ["cp1251"], "Windows-1251"),
        ("title: ファイル", ["cp932"], "Shift-JIS"),
        ("done 🎉", ["cp1252"], "Windows-1252"),
        ("\ufeff{", ["gbk"], "GBK"),
        ("\ufeff{", ["cp1252"], "Windows-1252"),
    ],
)
def test_lossless_damage_is_undone(original, codecs, name):
    damaged = misread(original, *codecs)
    found = find_misreadings(damaged)
    assert found
    if name:
        assert {misreading.codec for misreading in found} == {name}
        assert repaired(damaged) == original
    else:
        assert repaired(damaged) in (original, damaged)


@pytest.mark.parametrize(
    ("damaged", "original"),
    [
        ("鈥?", "\ufffd"),
        ("锘?", "\ufffd"),
        ("锟斤拷", "\ufffd\ufffd"),
        ("鎴戠殑閰嶇疆鏂囦欢銆?", "我的配置文件\ufffd"),
        ("绗旇\ue187淇濆瓨鐨勪綅缃?", "笔记保存的位\ufffd"),
        ("â€?", "\ufffd"),
        ("РЎРўР\xa0РћРљР?", "СТРОК\ufffd"),
    ],
)
def test_lossy_damage_is_one_irreversible_run(damaged, original):
    (found,) = find_misreadings(f"a: {damaged},")
    assert (found.start, found.end, found.original) == (3, 3 + len(damaged), original)
    assert not found.reversible


def test_windows_euro_sign_is_a_byte():
    assert find_misreadings("寮€绠卞嵆鐢ㄧ殑") == [Misreading(0, 8, "GBK", "开箱即用的", True)]


def test_damage_inside_sound_text_is_found_but_not_repaired():
    for text in (
        "这是正常的文字鈥?后面也正常",
        "这是正常的锟斤拷后面也正常",
        "这是正常的鎴戠殑宸ヤ綔绗旇后面",
    ):
        found = find_misreadings(text)
        assert found
        assert not any(misreading.reversible for misreading in found)


def test_a_line_is_repaired_whole_or_not_at_all():
    text = "a: 寮€绠卞嵆鐢ㄧ殑 CLI 涓?Node\nb: 寮€绠卞嵆鐢ㄧ殑\n"
    assert [found.reversible for found in find_misreadings(text)] == [False, False, True]


def test_lone_surrogates_separate_runs():
    assert [found[:2] for found in find_misreadings("\udcff鈥?\udc80鈥?")] == [(1, 3), (4, 6)]


@pytest.mark.parametrize("unit", ["?", "鈥?", "鎴戠殑", "Ã©", "Ã© ", "涓", "?銝", "é\n"])
def test_time_is_linear(unit):
    def seconds(count):
        start = time.process_time()
        find_misreadings("é" + unit * count)
        return time.process_time() - start

    assert seconds(2000) < 25 * seconds(250) + 0.1


def test_random_text_gives_ordered_runs_within_bounds():
    rng = random.Random(2)
    for _ in range(2000):
        text = "".join(
            rng.choices("鈥?锘鎴戠殑€Ã©â縺・ｧ銝\ufffd\ufeff\ue187\udc80 a\n閳", k=rng.randint(1, 12))
        )
        position = 0
        for found in find_misreadings(text):
            assert position <= found.start < found.end <= len(text)
            assert not (found.reversible and "\ufffd" in found.original)
            position = found.end
        recover(text.split("\n")[0], "中文\udc80\n")


@pytest.mark.parametrize("language", ["zh_CN", "zh_TW", "ja"])
def test_man_pages_pass(language):
    assert [line for line in man_lines(language, 3000) if find_misreadings(line)] == []


@pytest.mark.parametrize(
    "text", ["ло", "ЦЦ", "үү", "ÅÅÅÅ-MM-DD", "OPÇÕES", "ק״ס", "Táʼ", "±½°", "Ŀ¼ 不是目录"]
)
def test_other_scripts_are_not_taken_for_gbk(text):
    assert misread_gbk(text) is None


@pytest.mark.parametrize(
    ("language", "codecs"),
    [
        ("zh_CN", ["gbk"]),
        ("zh_CN", ["gbk", "gbk"]),
        ("zh_CN", ["cp1252"]),
        ("zh_TW", ["big5"]),
        ("ja", ["cp932"]),
    ],
)
def test_misread_man_pages_are_found_and_never_repaired_wrongly(language, codecs):
    lines = man_lines(language, 150)
    damaged = [misread(line, *codecs) for line in lines]
    assert sum(bool(find_misreadings(line)) for line in damaged) >= 0.9 * len(lines)
    for line, broken in zip(lines, damaged, strict=True):
        assert repaired(broken) in (line, broken)


@pytest.mark.parametrize(("language", "codec"), [("zh_CN", "gbk"), ("ja", "gbk"), ("zh_TW", "cp1252")])
def test_a_repair_never_hides_the_damage_that_it_leaves(language, codec):
    lines, rng, repairs = man_lines(language, 300), random.Random(5), 0
    for _ in range(100):
        good = [line[: rng.randint(4, 30)] for line in rng.sample(lines, 4)] + ["开箱即用的工具箱"]
        text = misread("\n".join(good), codec)
        document = Document("", "", LAYER, USER, text.encode())
        edits = MisreadFile(document, find_misreadings(text)).edits()
        after = document.with_edits(edits)
        reported = {after.position(found.start)[0] for found in find_misreadings(after.text)}
        wrong = {at for at, line in enumerate(after.text.split("\n"), 1) if line != good[at - 1]}
        assert not edits or wrong <= reported, after.text
        repairs += bool(edits)
    assert repairs > 20


@needs_real_files
def test_real_damaged_files_are_found():
    with (REAL_FILES / "FILES.tsv").open(encoding="utf-8") as table:
        paths = [row["path"] for row in csv.DictReader(table, delimiter="\t") if "mojibake" in row["damage"]]
    assert paths
    for path in paths:
        assert {found.codec for found in find_misreadings((REAL_FILES / path).read_text("utf-8"))} == {"GBK"}


@needs_real_files
def test_real_bundles_pass():
    for path in filter(Path.is_file, (REAL_FILES / "bundles").rglob("*")):
        assert find_misreadings(path.read_text("utf-8", "surrogateescape")) == [], path


@pytest.mark.parametrize("codecs", [["gbk"], ["gbk", "gbk"], ["big5"], ["cp932"], ["cp1252"], ["cp949"]])
@pytest.mark.parametrize("placeholder", ["?", "\ufffd"])
def test_recover_finds_the_line(codecs, placeholder):
    line = "  title: 我的配置文件。"
    earlier = f"# 说明\r\n{line}\r\n  other: 别的内容\r\n"
    assert recover(misread(line, *codecs, placeholder=placeholder), earlier) == line


def test_recover_restores_what_windows_swallowed():
    line = '  "description": "我的配置文件。",'
    assert recover('  "description": "鎴戠殑閰嶇疆鏂囦欢銆?,', f"{{\n{line}\n}}\n") == line
    lines = "    # 笔记保存的位置\n    folder: inbox"
    assert recover("    # 绗旇\ue187淇濆瓨鐨勪綅缃?    folder: inbox", f"a:\n{lines}\nb:\n") == lines
    assert recover("# 涓?", "# 与\r\nb:\r\n") == "# 与"


def test_recover_allows_for_a_bom():
    assert recover("锘? notes", "\ufeff# notes\n") == "\ufeff# notes"
    assert recover("\ufeff# 涓?", "# 与\r\n") == "\ufeff# 与"


def test_recover_never_guesses():
    assert recover("a 鈥?b", "a — b\na – b\n") is None
    assert recover("a 鈥?b", "a — b\na — b\n") == "a — b"
    assert recover("a 鈥?b", "a 鈥?b\n") is None
    assert recover("a 鈥?b", "") is None
    assert recover("plain", "plain\n") is None
