import json
import shutil
import subprocess

import pytest
from conftest import IN_BOX, PATCH, WEB, cli, cli_json, posix_only, write

from snapstore import Snapstore
from snapstore.composition.document import LAYER, parse
from snapstore.operations.log import log


def test_diff_leads_with_meaning_and_a_package_is_one_line(make_home, new_host, snapstore):
    mcp = "- insert:\n    - id: mcp\n      name: notes\n"
    make_home(package={"notes": {}, "tasks": {}}, patch=mcp + "- id: notes\n  config: {a: 1, b: {c: 2}}\n")
    snapstore.snapshot()
    make_home(
        package={"tasks": {"manifest": {"version": "2.0.0"}}, "notes": {}, "@a/new": {}},
        patch="- id: notes\n  config: {b: {c: 3}}\n- id: timer\n  disabled: true\n",
        files={f"{WEB}node_modules/tasks/lib/{number}.js": "" for number in range(50)},
    )
    assert cli("diff").stdout.splitlines() == [
        "profile web:",
        "  + bundle @a/new added",
        "  ~ bundles reordered: notes, tasks -> tasks, notes",
        "  + package @a/new added (1.0.0)",
        "  ~ package tasks 1.0.0 -> 2.0.0",
        "  - row timer disabled",
        "  - row notes: config.a removed: was 1",
        "  ~ row notes: config.b.c changed: 2 -> 3",
        "  - row mcp removed (notes)",
        "  + row new added (@a/new)",
        "files:",
        f"  ~ {PATCH}",
        f"  ~ {WEB}package.json",
    ]
    assert "row mcp removed" in cli("status").stdout


def test_status_does_not_call_a_deleted_home_healthy(home, snapstore):
    snapstore.snapshot()
    shutil.rmtree(home)
    output = cli("status").stdout
    assert "OK" not in output and "`snapstore rollback` brings the home back" in output
    assert not cli_json("status")["ok"]


@posix_only
def test_a_new_mode_does_not_hide_new_content(home, snapstore):
    write(home / PATCH, "[]\n")
    (home / PATCH).chmod(0o644)
    snapstore.snapshot()
    (home / PATCH).chmod(0o600)
    assert f"{PATCH} (mode 644 -> 600)" in cli("diff").stdout
    (home / PATCH).write_text("[] # mine\n")
    assert f"{PATCH} (content, and mode 644 -> 600)" in cli("diff").stdout


def test_a_file_that_does_not_parse_falls_back_to_a_unified_diff(home, snapstore):
    snapstore.snapshot()
    write(home / PATCH, "- id: [notes\n")
    output = cli("diff").stdout
    assert "+- id: [notes" in output and "row notes" not in output


def test_what_a_narrow_snapshot_lacks_is_no_change(home):
    Snapstore(packages=False).snapshot("narrow")
    assert cli_json("diff")["same"]
    Snapstore().snapshot()
    assert cli_json("diff", "latest", "narrow")["same"]


def test_log_lists_the_snapshots_that_changed_a_path_or_a_row(home, snapstore):
    layers = {
        "first": "- id: notes\n  config: {a: 1}\n",
        "comment": "# mine\n- id: notes\n  config: {a: 1}\n",
        "same": None,
        "broken": "[",
        "second": "- id: notes\n  config: {a: 2}\n",
    }
    for label, text in layers.items():
        if text:
            write(home / PATCH, text)
        snapstore.snapshot(label)
    assert [each.snapshot.label for each in log(snapstore, PATCH)] == ["second", "broken", "comment", "first"]
    assert [(each.snapshot.label, each.changes) for each in log(snapstore, "notes")] == [
        ("second", ["web: row notes: config.a changed: 1 -> 2"]),
        ("first", ["web: row notes added (notes)"]),
    ]
    assert "no snapshot has" in cli("log", "nothing", code=2).stderr


def test_log_of_a_long_history_is_the_same_when_repeated(home, snapstore, monkeypatch):
    monkeypatch.setattr("snapstore.operations.log._BATCH", 2)
    for number in range(9):
        write(home / PATCH, f"# {number}\n- id: notes\n  config: {{a: {number // 4}}}\n")
        snapstore.snapshot(str(number))
    for _ in range(2):
        assert [each.snapshot.label for each in log(snapstore, "notes")] == ["8", "4", "0"]
    assert [each.snapshot.label for each in log(snapstore, PATCH, most=3)] == ["8", "7", "6"]


def same_but_for_secrets(ours, theirs):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(
            same_but_for_secrets(ours[key], theirs[key]) for key in ours
        )
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(same_but_for_secrets, ours, theirs, strict=True))
    return ours == theirs or "<secret" in str(ours)


@pytest.mark.parametrize("profile", ["web", "lab"])
@pytest.mark.usefixtures("hosts_that_run")
def test_compose_matches_the_host_row_for_row(make_home, host, profile):
    group = "- insert:\n    - {id: extras, name: 'cordis:group', group: true, config: []}\n"
    make_home(
        package={"notes": {}},
        patch=group
        + (
            "- id: extras\n  insert: [{id: inner, name: notes}]\n- id: notes\n  config:\n    root: !!js "
            "process.cwd()\n"
        ),
        files={
            "cordis.patch.yml": "- id: tool-todo\n  disabled: true\n",
            "profiles/lab/package.json": json.dumps({"dsh": {"profile": {"bundles": IN_BOX[:1]}}}),
        },
    )
    text = cli("compose", "--profile", profile).stdout
    dumped = subprocess.run([host, "--profile", profile, "--dump-config"], capture_output=True, check=True)
    ours, theirs = (parse(each, LAYER).value for each in (text, dumped.stdout.decode()))
    assert len(ours) == len(theirs) > 20
    assert [
        row for row, other in zip(ours, theirs, strict=True) if not same_but_for_secrets(row, other)
    ] == []
    assert "disabled: true  # cordis.patch.yml:2" in text
