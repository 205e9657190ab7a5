import pytest
from conftest import MANIFEST, PATCH, WEB, cli, contents, damaged, posix_only, write

from snapstore.operations.fix import fix

TITLED = "# 说明\n- id: notes\n  config:\n    title: 我的工作笔记和每日计划\n"
OVERRIDE = "- id: notes\n  disabled: true\n"
PLUGIN = "export function apply() {}\n"
REPAIRS = {
    "utf-16": (TITLED.encode("utf-16"), TITLED),
    "utf-16 without a mark": (OVERRIDE.encode("utf-16-le"), OVERRIDE),
    "appended utf-16": (b"# mine\r\n" + OVERRIDE.encode("utf-16-le"), "# mine\r\n" + OVERRIDE),
    "gbk": (TITLED.encode("gbk"), TITLED),
    "mojibake": ("[] # 浣犲ソ涓栫晫\n", "[] # 你好世界\n"),
    "cp1252 twice": ("[] # fÃƒÂ¼r spÃƒÂ¤ter\n", "[] # für später\n"),
    "items after []": ("# mine\r\n[]\r\n" + OVERRIDE, "# mine\r\n" + OVERRIDE),
    "items before []": (OVERRIDE + "[]\n", OVERRIDE),
    "empty": ("\ufeff# nothing", "\ufeff# nothing\n[]\n"),
    "scope": (
        "- insert:\n  - {name: @a/b, disabled: true}\n  - name: @a/c # why\n    disabled: true\n",
        "- insert:\n  - {name: '@a/b', disabled: true}\n  - name: '@a/c' # why\n    disabled: true\n",
    ),
    "repeated insert": (
        "- insert: # mine\n    - id: notes\n      name: notes\n      config:\n        a: 1 # one\n",
        "# mine\n- id: notes\n  name: notes\n  config:\n    a: 1 # one\n",
    ),
    "repeated insert among others": (
        "- insert:\r\n  - id: notes\r\n    name: notes\r\n  - {id: b, name: notes, config: 1}\r\n# end\r\n",
        "- insert:\r\n  - {id: b, name: notes, config: 1}\r\n- id: notes\r\n  name: notes\r\n# end\r\n",
    ),
    "repeated insert in flow style": ("[{insert: [{id: notes, name: notes}]}]", "[{id: notes, name: notes}]"),
    "empty, with lone CRs": ("# a\r--- # b\r", "# a\r--- # b\r[]\r"),
    "items after [], with lone CRs": ("# mine\r[]\r- id: notes\r", "# mine\r- id: notes\r"),
    "repeated insert, with lone CRs": (
        "# top\r- insert: # mine\r    - id: notes\r      name: notes\r",
        "# top\r# mine\r- id: notes\r  name: notes\r",
    ),
    "one behind another": (("[]\n" + TITLED).encode("utf-16"), TITLED),
}


@pytest.mark.parametrize(("broken", "repaired"), REPAIRS.values(), ids=REPAIRS)
def test_a_repair_touches_only_the_faulty_bytes(home, snapstore, broken, repaired):
    write(home / PATCH, broken)
    before = contents(home)
    assert fix(snapstore, dry_run=True).repaired and contents(home) == before
    assert fix(snapstore).report.ok
    assert (home / PATCH).read_bytes() == repaired.encode()
    snapstore.undo()
    assert contents(home) == before


def test_manifests_lose_their_bom_and_trailing_commas(home):
    before = contents(home)
    for path in (MANIFEST, WEB + "node_modules/notes/package.json"):
        write(home / path, b"\xef\xbb\xbf" + (home / path).read_bytes().replace(b"\n  }", b",\n  }"))
    assert "-\\ufeff{" in cli("fix").stdout
    assert contents(home) == before


@posix_only
def test_the_credential_file_gets_its_mode_and_is_never_stored(make_home, snapstore):
    home = make_home(files={".credentials.yaml": "KEY: value\n"}, modes={".credentials.yaml": 0o644})
    assert fix(snapstore).report.ok
    assert ".credentials.yaml" not in cli("show", snapstore.snapshots()[0].id).stdout
    snapstore.undo()
    assert (home / ".credentials.yaml").stat().st_mode & 0o777 == 0o644


def test_lost_text_comes_from_an_earlier_snapshot_or_not_at_all(home, snapstore):
    write(home / PATCH, broken := damaged(TITLED.encode(), "misread-as:gbk").split(b"\n", 1)[1])
    assert b"?" in broken and "No repair is certain" in cli("fix", code=1).stdout
    write(home / PATCH, TITLED)
    snapstore.snapshot()
    write(home / PATCH, broken + b"# added since\n")
    assert fix(snapstore).report.ok
    assert (home / PATCH).read_bytes().decode() == TITLED.split("\n", 1)[1] + "# added since\n"


def test_an_ambiguous_encoding_needs_the_user_or_a_snapshot(home, snapstore):
    text = "[] # Да\n"
    write(home / PATCH, text.encode("cp1251"))
    assert "--encoding" in cli("fix", code=1).stdout
    assert "not an encoding" in cli("fix", "--encoding", "none", code=2).stderr
    cli("fix", "--encoding", "cp1251")
    assert (home / PATCH).read_bytes() == text.encode()
    snapstore.snapshot()
    write(home / PATCH, text.encode("cp1251"))
    assert fix(snapstore).report.ok and (home / PATCH).read_bytes() == text.encode()


def test_what_cannot_be_repaired_names_the_last_good_snapshot(home, snapstore):
    good = snapstore.snapshot()
    write(home / PATCH, bytes(40))
    snapstore.snapshot()
    assert f"snapstore restore {good.id} {PATCH}" in cli("fix", code=1).stdout


def test_another_plugin_with_the_same_id_is_not_repaired(home, snapstore):
    write(home / WEB / "mine.mjs", PLUGIN)
    write(home / PATCH, "- insert:\n    - id: notes\n      name: ./mine.mjs\n")
    result = fix(snapstore)
    assert not result.repaired and not result.report.ok


def test_of_several_repeated_inserts_the_last_still_wins(home, snapstore):
    write(
        home / PATCH, "- insert:\n" + "".join(f"  - {{id: a, name: notes, config: {n}}}\n" for n in range(8))
    )
    assert fix(snapstore).report.ok
    assert (home / PATCH).read_text() == "- insert:\n  " + "".join(
        f"- {{id: a, name: notes, config: {n}}}\n" for n in range(8)
    )


@pytest.mark.parametrize("profile", [None, "web"])
def test_an_insert_that_another_profile_needs_stays(home, snapstore, profile):
    row = "- insert:\n    - {id: a, name: notes, disabled: true}\n"
    write(home / PATCH, row)
    write(home / "cordis.patch.yml", row)
    assert fix(snapstore, profile, dry_run=True).repaired
    write(home / "profiles/lab/package.json", '{"dsh": {"profile": {"bundles": []}}}')
    assert not fix(snapstore, profile).repaired


@pytest.mark.parametrize(
    ("first", "second", "repaired"),
    [
        ("disabled: true", "config: 1", False),
        ("config: 1", "disabled: false", False),
        ("inject: [timer]", "config: 1", False),
        ("disabled: false", "config: 1", True),
        ("disabled: true", "disabled: false", True),
    ],
)
def test_an_insert_becomes_an_override_only_if_it_inherits_nothing(
    make_home, snapstore, first, second, repaired
):
    layer = "- insert:\n    - {id: notes, name: notes, %s}\n"
    make_home(package={"notes": {"patch": layer % first}}, patch=layer % second)
    (error,) = snapstore.check().errors
    assert error.fixable == repaired == fix(snapstore).report.ok
    assert repaired or f"keeps its `{first.partition(':')[0]}`" in error.hint


@pytest.mark.parametrize(
    ("row", "override"),
    [
        ("{id: a, name: ./a.mjs, config: 2}", "{id: a, config: 2}"),
        ("name: ./a.mjs\n    id: a", "id: a"),
        ("id: a\n    name: ./a.mjs # mine\n    config: 2", "id: a # mine\n  config: 2"),
    ],
)
def test_an_override_names_no_path_since_the_host_would_skip_it(home, new_host, snapstore, row, override):
    first = "- insert:\n  - {id: a, name: ./a.mjs}\n"
    write(home / WEB / "a.mjs", PLUGIN)
    write(home / PATCH, f"{first}- insert:\n  - {row}\n")
    assert not fix(snapstore).report.findings
    assert (home / PATCH).read_text() == f"{first}- {override}\n"


def test_one_relative_name_in_two_folders_is_two_plugins(make_home, new_host, snapstore):
    layer = "- insert:\n  - {id: a, name: ./index.js}\n"
    make_home(package={"notes": {"patch": layer}}, patch=layer, files={WEB + "index.js": PLUGIN})
    result = fix(snapstore)
    assert not result.repaired and not result.report.ok


FAINT = "    size: 1920×1080\n    note: ©2025\n    name: Chat·Bot\n"


@pytest.mark.parametrize("title", ["你好吗", "你好世界"])
def test_faint_damage_is_repaired_with_the_rest_or_nothing_is(home, snapstore, title):
    text = f"- id: notes\n  config:\n    title: {title}\n{FAINT}"
    write(home / PATCH, broken := damaged(text.encode(), "misread-as:gbk"))
    (error,) = fix(snapstore).report.errors
    assert (home / PATCH).read_bytes() == broken and not error.fixable
    assert "6 may be damaged too" in error.hint
    write(home / PATCH, text)
    snapstore.snapshot()
    write(home / PATCH, broken)
    assert fix(snapstore).report.ok and (home / PATCH).read_bytes() == text.encode()


@pytest.mark.parametrize("sound", ["# 浣熊，涓涓细流\n", "# 路 # snapstore: ignore[mojibake]\n"])
def test_sound_text_beside_misread_text_stays(home, snapstore, sound):
    write(home / PATCH, "[] # 浣犲ソ涓栫晫\n" + sound)
    assert fix(snapstore).report.ok
    assert (home / PATCH).read_bytes().decode() == "[] # 你好世界\n" + sound


@pytest.mark.parametrize("encoding", [None, "gbk"])
def test_a_snapshot_settles_a_line_that_reads_both_ways(home, snapstore, encoding):
    write(home / PATCH, text := "# 茅\n" + TITLED)
    snapstore.snapshot()
    write(home / PATCH, text.encode("gbk"))
    assert fix(snapstore, encoding=encoding).report.ok and (home / PATCH).read_bytes() == text.encode()


@pytest.mark.parametrize(("word", "codec"), [("目录", "utf-8"), ("小说", "utf-8"), ("你好世界", "cp1252")])
def test_gbk_that_passes_for_utf8_needs_the_user_or_a_snapshot(home, snapstore, word, codec):
    text = f"- id: notes\n  config:\n    folder: D:/{word}\n"
    write(home / PATCH, broken := text.encode("gbk").decode(codec))
    (error,) = fix(snapstore).report.errors
    assert error.rule == "mojibake/gbk" and word in error.message
    assert fix(snapstore, encoding="gbk").report.ok and (home / PATCH).read_bytes() == text.encode()
    snapstore.snapshot()
    write(home / PATCH, broken)
    assert fix(snapstore).report.ok and (home / PATCH).read_bytes() == text.encode()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("path", "text"), [(".env", "A=1\r\n"), (".credentials.yaml", "A: b\r\n")])
def test_a_credential_file_is_recoded_and_never_stored(home, new_host, snapstore, path, text, encoding):
    write(home / path, text.encode(encoding))
    (home / path).chmod(0o640)
    before = contents(home)
    assert all(error.fixable for error in snapstore.check().errors)
    assert fix(snapstore, dry_run=True).report.ok and contents(home) == before
    assert fix(snapstore).report.ok and (home / path).read_bytes() == text.encode()
    assert path not in cli("show", snapstore.snapshots()[0].id).stdout
    snapstore.undo()
    assert contents(home) == before


def test_the_text_of_a_credential_file_is_left_to_the_user(home, snapstore):
    write(home / ".env", "# 我的工作笔记和每日计划\nA=1\n".encode("gbk"))
    (error,) = fix(snapstore).report.errors
    assert not error.fixable and "save it as UTF-8" in error.hint


def test_fix_is_not_offered_outside_a_home(home, snapstore, tmp_path):
    plugin = (home / WEB / "node_modules/notes").rename(tmp_path / "notes")
    write(plugin / "package.json", b"\xef\xbb\xbf" + (plugin / "package.json").read_bytes())
    (error,) = snapstore.check(plugin).errors
    assert not error.fixable and "outside a home" in error.hint


def test_the_diff_of_a_utf16_file_shows_its_rows_and_no_secret(home):
    write(home / PATCH, "[]\n- id: notes\n  config: {token: hunter2hunter2}\n".encode("utf-16"))
    shown = cli("fix", "--dry-run", code=1).stdout
    assert "holds UTF-16" in shown and "\n-[]\n" in shown
    assert "token: <secret" in shown and "hunter2" not in shown
