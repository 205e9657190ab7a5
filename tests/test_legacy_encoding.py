import gzip
import random
from pathlib import Path

import pytest
from snapstore.validators._legacy_encoding import Reading, plausible_readings, read_as

PATCH = "- id: notes\n  config:\n    title: 我的工作笔记和每日计划\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (PATCH, "gbk"),
        ("title: 這是我的工作筆記和每日計劃\r\n", "cp950"),
        ("title: 設定ファイルを保存する場所\n", "cp932"),
        ("title: 설정 파일을 저장할 위치를 지정합니다\n", "cp949"),
    ],
)
def test_a_short_phrase_is_certain(text, encoding):
    readings, certain = plausible_readings(text.encode(encoding))
    assert readings[0] == Reading(encoding, text)
    assert certain


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("a: 中\n", "gbk"), ("a: café\n", "cp1252"), ("a: für später\n", "cp1252"), ("a: мир\n", "cp1251")],
)
def test_a_few_bytes_are_offered_but_not_certain(text, encoding):
    readings, certain = plausible_readings(text.encode(encoding))
    assert Reading(encoding, text) in readings
    assert len(readings) == len({reading.text for reading in readings}) <= 4
    assert not certain


@pytest.mark.parametrize("utf8", ["# 已有的说明 café 😀\n", "\ufeff# note\n", "# für\n", "# 没有换行的说明 "])
def test_utf8_before_appended_text_is_kept(utf8):
    data = utf8.encode() + PATCH.splitlines()[-1].encode("gbk")
    text = utf8 + PATCH.splitlines()[-1]
    assert read_as(data, "gbk") == text
    readings, _ = plausible_readings(data)
    assert readings[0].text == text
    assert all(reading.text.startswith(utf8) for reading in readings)


def test_a_legacy_line_that_is_utf8_by_chance_is_never_kept_for_certain():
    for word in ("目录", "模式", "状态", "系统", "图片", "学习", "一", "时", "联系", "小时"):
        text = f"{PATCH}    kind: {word}\n"
        readings, certain = plausible_readings(text.encode("gbk"))
        assert readings[0].text == text or not certain, word
    text = f"{PATCH}    kind: 模式\n"
    assert read_as(text.encode("gbk"), "gbk") == text


@pytest.mark.parametrize(
    "data",
    [
        b"",
        PATCH.encode(),
        PATCH.encode()[:-2],
        PATCH.encode()[:-3],
        PATCH.encode()[:-2] + b"\nnext: 1\n",
        PATCH.encode().replace("笔".encode(), "笔".encode()[:2]),
        "a: 我".encode()[:-1],
        "a: für später, à".encode()[:-1],
    ],
)
def test_utf8_is_not_legacy_even_when_cut_short(data):
    assert plausible_readings(data) == ([], False)


def test_damaged_or_mixed_legacy_text_is_not_certain():
    gbk = (PATCH * 5).encode("gbk")
    for data in (gbk[:-2], gbk + b"\xff\n", gbk + b"\0", gbk + "a: 這是我的工作筆記\n".encode("big5")):
        assert not plausible_readings(data)[1]


def test_noise_is_not_certain():
    rng = random.Random(3)
    for _ in range(200):
        data = bytes(rng.choices(range(rng.choice((0x20, 0xA1, 0xE0)), 0xFF), k=rng.randint(2, 40)))
        assert not plausible_readings(data)[1], data


def test_read_as():
    assert read_as(b"a: \x80 \xd6\xd0\x81\x80\r\n", "gbk") == "a: € 中亐\r\n"
    assert read_as("a: 中\n".encode("utf-16"), "utf-16") == "a: 中\n"
    assert read_as(b"a: \xd6\n", "gbk") is None
    assert read_as(b"a: \xd6\n", "no-such-codec") is None
    assert read_as(b"a: \xd6\n", "hex") is None


@pytest.mark.parametrize(
    ("language", "encoding"), [("zh_CN", "gbk"), ("zh_TW", "cp950"), ("ja", "cp932"), ("ja", "euc_jp")]
)
def test_phrases_from_man_pages_are_never_wrongly_certain(language, encoding):
    pages = [page for page in sorted(Path("/usr/share/man", language).glob("man1/*.gz")) if page.is_file()]
    if len(pages) < 40:
        pytest.skip(f"no {language} man pages")
    rng = random.Random(4)
    texts = (gzip.decompress(page.read_bytes()).decode(errors="ignore") for page in rng.sample(pages, 40))
    lines = [line for text in texts for line in text.split("\n") if line[:1] > "\u3000" and len(line) > 16]
    right = 0
    for line in rng.sample(lines, 150):
        data = f"title: {line[: rng.randint(2, 16)]}\n".encode(encoding, "ignore")
        readings, certain = plausible_readings(data)
        is_right = bool(readings) and readings[0].text == data.decode(encoding)
        assert is_right or not certain, line
        right += is_right
    assert right >= 130


@pytest.mark.parametrize("word", ["小说", "目录", "模型", "联通", "状态", "一", "时", "小时", "学校"])
def test_a_named_encoding_converts_the_lines_that_are_utf8_by_chance(word):
    for text in (f"{PATCH}    folder: D:/{word}\n", f"# {word}\n{PATCH}"):
        assert read_as(text.encode("gbk"), "gbk") == text


@pytest.mark.parametrize("utf8", ["café", "25°C", "©2025", "a · b", "Привет", "½\n# 已有的说明"])
def test_short_utf8_is_kept_before_and_clear_utf8_after_legacy_text(utf8):
    data = f"# {utf8}\n".encode() + PATCH.encode("gbk") + "# für später\n".encode()
    assert read_as(data, "gbk") == f"# {utf8}\n{PATCH}# für später\n"
