import json
import os
import random
import re
import subprocess
import sys

import pytest
from conftest import MANIFEST, PATCH, REAL_FILES, ROOT, WEB, cli, cli_json, contents, posix_only, write

from snapstore.check.registry import all_rules

DUPLICATE = "- insert:\n    - id: notes\n      name: notes\n"
FILE_VALIDATORS = ["utf8", "mojibake", "json", "yaml", "schema"]


def rules(report):
    return [finding.rule for finding in report.findings]


def test_every_fault_is_reported_once_without_a_cascade(make_home, new_host, snapstore):
    files = {
        "cordis.patch.yml": '- id: timer\n  config: {a: "鎴戠殑閰嶇疆鏂囦欢銆?}\n',
        "profiles/lab/package.json": "{}".encode("utf-16"),
        ".env": "DSH_X=1\n",
    }
    home = make_home(package={"notes": {}}, patch=DUPLICATE, files=files)
    before = contents(home)
    report = snapstore.check()
    assert sorted(rules(report)) == [
        "duplicate-ids/row",
        "environment/launcher-only",
        "mojibake/misread",
        "utf8/utf16",
    ]
    assert next(each for each in report.findings if each.rule == "mojibake/misread").fatal
    assert contents(home) == before


def test_the_json_report(make_home, host):
    make_home(package={"notes": {}}, patch=DUPLICATE)
    report = cli_json("check", code=1)
    (finding,) = report["findings"]
    assert list(report) == ["ok", "host", "findings", "unchecked"] and not report["ok"]
    assert [finding[key] for key in ("profile", "path", "line", "column")] == ["web", PATCH, 2, 7]
    assert "notes/cordis.patch.yml:2" in finding["message"]
    assert ("will not start" if report["host"]["version"] == "0.1.0-rc.8" else "loses") in finding["effect"]


def test_the_caret_stands_under_wide_characters(make_home):
    make_home(patch="- config: {标题: 我的笔记, 名: @a/b}\n")
    lines = cli("check", code=1).stdout.splitlines()
    assert lines[2:4] == ["1 | - config: {标题: 我的笔记, 名: @a/b}", "  | " + " " * 31 + "^^^^"]


def test_a_single_lossy_dash_gets_its_probable_original(make_home, snapstore):
    make_home(patch="[] # safety 鈥?first\n")
    assert 'probably "—"' in snapstore.check().errors[0].message


def test_damage_in_a_package_is_an_error_only_in_a_value(make_home, snapstore):
    layer = "# 寮€绠卞嵆鐢ㄧ殑\n- insert:\n    - name: notes\n      config: {title: %s}\n"
    for title, severities in (("fine", ["warning"]), ("寮€绠卞嵆鐢ㄧ殑", ["error", "warning"])):
        make_home(package={"notes": {"patch": layer % title}})
        assert [finding.severity for finding in snapstore.check().findings] == severities


def test_without_a_host_or_packages_the_rest_is_unchecked(home, snapstore):
    (home / WEB / "node_modules").rename(home / "elsewhere")
    report = snapstore.check()
    assert not report.findings and report.host is None
    assert any("notes" in what for what in report.unchecked)


def test_select_ignore_strict_and_silencing(make_home, new_host, snapstore):
    home = make_home(package={"notes": {}}, patch=DUPLICATE + "- id: tool-tood\n  disabled: true\n")
    assert rules(snapstore.check(select=["patches"])) == ["patches/unknown-target"]
    assert "tool-todo" in cli("check", "--ignore", "duplicate-ids/row,utf8").stdout
    cli("check", "--ignore", "duplicate-ids", "--strict", code=1)
    assert snapstore.check(ignore=[f"duplicate-ids@{PATCH}:2"]).ok
    assert not snapstore.check(ignore=[f"duplicate-ids@{PATCH}:3"]).ok
    assert "no validator or rule" in cli("check", "--select", "yml", code=2).stderr
    write(home / PATCH, DUPLICATE.replace("id: notes", "id: notes  # snapstore: ignore[duplicate-ids/row]"))
    assert snapstore.check().ok


def test_patch_files_and_other_targets(home, snapstore, tmp_path):
    write(tmp_path / "extra.yml", DUPLICATE)
    assert rules(snapstore.check(patches=[tmp_path / "extra.yml"])) == ["duplicate-ids/row"]
    write(home / "profiles/lab/package.json", "{")
    assert snapstore.check(home / WEB).ok and not snapstore.check(home).ok
    plugin = home / WEB / "node_modules/notes"
    plugin = plugin.rename(tmp_path / "my plugin")
    assert snapstore.check(plugin).ok
    (plugin / "index.js").unlink()
    assert rules(snapstore.check(plugin)) == ["packages/row-unresolved"]


@pytest.mark.skipif(not REAL_FILES.exists(), reason="needs the real files")
@pytest.mark.parametrize(("folder", "sound"), [("bundles", True), ("damaged", False)])
def test_real_files(snapstore, folder, sound):
    verdicts = {
        each.name: snapstore.check(each, select=FILE_VALIDATORS).ok
        for each in (REAL_FILES / folder).iterdir()
    }
    assert len(verdicts) > 10 and verdicts == dict.fromkeys(verdicts, sound)


BOMB = "- config:\n    a0: &a0 [x, x]\n" + "".join(
    f"    a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60)
)
PAST_LIMITS = {
    "size": (PATCH, "#" * (2 << 20), "check/unreadable"),
    "yaml depth": (PATCH, "[" * 50_000, "yaml/limit"),
    "json depth": (MANIFEST, "[" * 50_000, "json/limit"),
    "json depth, closed": (MANIFEST, "[" * 5_000 + "]" * 5_000, "json/limit"),
    "json depth past the stack": (MANIFEST, "[" * 1_000_000, "json/limit"),
    "aliases": (PATCH, BOMB, "yaml/limit"),
}


@posix_only
@pytest.mark.parametrize(("path", "text", "rule"), PAST_LIMITS.values(), ids=PAST_LIMITS)
def test_past_a_limit_a_file_gets_a_finding_within_a_gigabyte(make_home, path, text, rule):
    import resource

    make_home(files={path: text})
    report = cli_json(
        "check", code=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    )
    assert [finding["rule"] for finding in report["findings"]] == [rule]


@posix_only
@pytest.mark.parametrize("kind", ["pipe", "loop", "folder"])
def test_what_is_no_file_gets_a_finding(home, snapstore, kind):
    (home / PATCH).unlink()
    {"pipe": os.mkfifo, "loop": lambda path: path.symlink_to(path.name), "folder": os.mkdir}[kind](
        home / PATCH
    )
    (finding,) = snapstore.check().findings
    assert finding.rule == "check/unreadable" and kind in finding.message
    assert snapstore.snapshot().state == "broken"


def test_a_cached_answer_equals_a_fresh_one(home, snapstore, tmp_path, monkeypatch):
    chance = random.Random(3)
    paths = [
        PATCH,
        MANIFEST,
        "cordis.patch.yml",
        ".env",
        *(f"{WEB}node_modules/notes/{name}" for name in ("package.json", "cordis.patch.yml", "index.js")),
    ]
    originals = {path: (home / path).read_bytes() if (home / path).exists() else b"[]" for path in paths}
    verdicts = set()
    for round in range(25):
        path = chance.choice(paths)
        data = chance.choice(
            [originals[path]] * 4 + [None, DUPLICATE.encode(), originals[path].replace(b"notes", b"motes")]
        )
        (home / path).unlink(missing_ok=True)
        if data is not None:
            write(home / path, data)
            os.utime(home / path, (1, 1))
        cached = [snapstore.check(), snapstore.check()]
        with monkeypatch.context() as fresh:
            fresh.setenv("XDG_CACHE_HOME", str(tmp_path / f"cache-{round}"))
            assert cached == [snapstore.check()] * 2
        verdicts.add(tuple(rules(cached[0])))
    assert len(verdicts) > 3


def register(folder, source):
    write(folder / "extra.py", source)
    write(folder / "extra-1.dist-info/METADATA", "Name: extra\nVersion: 1\n")
    write(folder / "extra-1.dist-info/entry_points.txt", "[snapstore.validators]\nextra = extra\n")
    return os.environ | {"PYTHONPATH": str(folder)}


def test_the_documented_validator_works(make_home, tmp_path):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/validators.md").read_text("utf-8"), re.S)[1]
    make_home(package={"notes": {}}, patch="- id: notes\n  config: {url: 'http://example.org'}\n")
    env = register(tmp_path / "site", example)
    assert [finding["rule"] for finding in cli_json("check", env=env)["findings"]] == ["https/plain-http"]
    assert "https/plain-http" in cli("explain", "https", env=env).stdout


@pytest.mark.parametrize("source", ["1 / 0", "NAME = 'extra'\nRULES = {}\ndef check_home(home): yield 1 / 0"])
def test_a_validator_that_crashes_fails_the_gate(home, tmp_path, source):
    env = register(tmp_path / "site", source)
    assert "ZeroDivisionError" in cli("check", env=env, code=1).stdout
    cli("check", "--ignore", "extra", env=env)


def test_every_rule_is_explained():
    explained = cli_json("explain")["rules"]
    assert all_rules().keys() < explained.keys() and all(len(text) > 40 for text in explained.values())


def test_a_cached_check_imports_no_heavy_library(home):
    script = (
        "import sys, json; from snapstore import Snapstore; Snapstore().check(); "
        "print(json.dumps(list(sys.modules)))"
    )
    runs = [subprocess.run([sys.executable, "-c", script], capture_output=True, check=True) for _ in range(2)]
    heavy = [
        {"ruamel.yaml", "jsonschema", "sqlite3", "tree_sitter"} & set(json.loads(run.stdout)) for run in runs
    ]
    assert "ruamel.yaml" in heavy[0] and not heavy[1]


def test_a_flood_of_one_fault_is_cut_short_and_hides_no_other(home, snapstore):
    write(home / PATCH, "- 1\n" * 150 + "- id: notes\n  config: {title: 浣犲ソ涓栫晫}\n")
    report = snapstore.check()
    assert [each.rule for each in report.errors] == ["schema/shape"] * 100 + ["mojibake/misread"]
    assert f"{PATCH}: schema/shape beyond the first 100" in report.unchecked


def test_only_older_hosts_match_a_path_in_an_override(home, host, snapstore):
    write(home / WEB / "a.mjs", "export function apply() {}\n")
    write(home / PATCH, "- insert: [{id: a, name: ./a.mjs}]\n- {id: a, name: ./a.mjs, config: 1}\n")
    report = snapstore.check()
    assert rules(report) == ([] if report.host[0] == "0.1.0-rc.8" else ["patches/name-mismatch"])


@pytest.mark.parametrize(
    ("title", "found"),
    [
        ("这是我的插件配置文件".encode("gbk").decode(errors="replace"), ["mojibake/replaced"]),
        ("für später".encode("cp1252").decode(errors="replace"), ["mojibake/replaced"]),
        ("鎴戠殑閰嶇疆鏂囦欢銆\ufffd\ufffd", ["mojibake/misread"]),
        ("无效字节显示为\ufffd。", []),
    ],
)
def test_replacement_characters_in_place_of_text(home, snapstore, title, found):
    write(home / PATCH, f"- id: notes\n  config:\n    title: {title}\n")
    assert [error.rule for error in snapstore.check().errors] == found


@pytest.mark.parametrize(
    ("code", "rule"),
    [(b"\n", "packages/row-unresolved"), (bytes(60), "utf8/nul"), ("f()".encode("utf-16"), "utf8/utf16")],
)
def test_a_ruined_entry_file_is_found_in_a_home_and_in_a_plugin(home, snapstore, tmp_path, code, rule):
    plugin = home / WEB / "node_modules/notes"
    assert snapstore.check().ok
    write(plugin / "index.js", code)
    assert rules(snapstore.check()) == [rule]
    assert rules(snapstore.check(plugin.rename(tmp_path / "notes"))) == [rule]


def test_installed_code_is_not_read_beyond_its_start(make_home, snapstore):
    make_home(package={"notes": {"code": "// 浣犲ソ涓栫晫\n" + " " * (17 << 20)}})
    assert not snapstore.check().findings
