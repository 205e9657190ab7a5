import os
import shutil
import time

import pytest
from conftest import MANIFEST, PATCH, WEB, cli, cli_json, posix_only, write

from snapstore import Snapstore, SnapstoreError
from snapstore.operations.history import show
from snapstore.operations.prune import prune
from snapstore.operations.snapshot import take_snapshot
from snapstore.operations.upkeep import pin

HELD = [
    WEB + "pnpm-lock.yaml",
    WEB + "compatibility.json",
    WEB + "patches/fix.patch",
    WEB + "plugins/本地 plugin/index.mjs",
    WEB + "node_modules/notes/.env",
    WEB + "node_modules/notes/.git/HEAD",
    "settings.yaml",
    "settings.yaml.imported",
    ".agent-presets/mine/agent.cordis.yml",
    "tools/named.mjs",
    "tools/imported.mjs",
]
LEFT_OUT = [
    ".credentials.yaml",
    ".env",
    WEB + ".npmrc",
    WEB + "cordis.yml",
    WEB + "plugins/本地 plugin/.git/HEAD",
    WEB + "plugins/本地 plugin/.env",
    "sessions/one.jsonl",
    "tools/unrelated.mjs",
    "profiles/node_modules/x/package.json",
]


def holds(snapstore, path):
    try:
        return show(snapstore, "latest", path) is not None
    except SnapstoreError:
        return False


def test_default_scope(home, snapstore):
    for path in HELD + LEFT_OUT:
        write(home / path, "{}")
    write(home / "cordis.patch.yml", "- insert:\n    - name: ./tools/named.mjs\n")
    write(home / "tools/named.mjs", "import './imported.mjs'\n")
    snapstore.snapshot()
    assert [path for path in HELD + LEFT_OUT if holds(snapstore, path)] == HELD


def test_options_and_settings_file_adjust_the_scope(home, snapstore, tmp_path, monkeypatch):
    for path in (".env", WEB + "plugins/a.log", WEB + "plugins/b.tmp", WEB + "plugins/c.mjs"):
        write(home / path, "")
    write(tmp_path / "config.toml", '\ufeffexclude = ["*.tmp"]\r\n')
    monkeypatch.setenv("SNAPSTORE_CONFIG", str(tmp_path / "config.toml"))
    saved = cli_json("--exclude", "*.log,none", "snapshot", "--include", ".env", "--no-packages")
    files = cli_json("show", saved["id"])["files"]
    assert files == [".env", PATCH, MANIFEST, WEB + "plugins/c.mjs", WEB + "pnpm-workspace.yaml"]
    assert snapstore.snapshots()[0].good == []
    write(tmp_path / "config.toml", "keep = 3\n")
    assert "unknown key 'keep'" in cli("snapshot", code=2).stderr


def test_a_snapshot_records_label_host_and_verdict(home, new_host, snapstore):
    good = snapstore.snapshot("升级前")
    write(home / PATCH, b"- id: \xff [\r\n")
    bad = snapstore.snapshot()
    assert (good.label, good.host, good.state, good.passed) == ("升级前", "0.2.1-rc.2", "checked", True)
    assert (bad.state, bad.passed, bad.good) == ("broken", False, [])
    assert abs(good.time - time.time()) < 600
    assert cli("show", "latest", PATCH, encoding=None).stdout == b"- id: \xff [\r\n"
    for reference in (good.id, good.id[:8], "升级前", "good"):
        assert cli_json("show", reference)["id"] == good.id
    assert "no snapshot matches" in cli("show", "nothing", code=2).stderr


def test_an_unchanged_snapshot_adds_no_object(home, snapstore):
    snapstore.snapshot()
    before = cli_json("verify")
    snapstore.snapshot()
    assert cli_json("verify") == before | {"snapshots": 2}


def test_the_store_serves_one_home_until_it_is_adopted(home, tmp_path):
    store, moved = tmp_path / "store", tmp_path / "moved"
    cli("snapshot", "--store", store)
    shutil.move(home, moved)
    assert "snapstore adopt" in cli("list", "--store", store, "--home", moved, code=2).stderr
    cli("adopt", "--store", store, "--home", moved)
    assert len(cli_json("list", "--store", store, "--home", moved)["snapshots"]) == 1
    assert "outlive" in cli("snapshot", "--home", moved, "--store", moved / "store", code=2).stderr


@posix_only
def test_only_its_owner_can_read_the_store(home, snapstore):
    snapstore.snapshot()
    for path in (snapstore.store_folder, os.path.join(snapstore.store_folder, "store.db")):
        assert not os.stat(path).st_mode & 0o077


def test_retention_spares_the_last_good_the_pinned_and_young_saves(home, snapstore, monkeypatch):
    pinned = snapstore.snapshot("pinned")
    pin(snapstore, "pinned", True)
    write(home / PATCH, "[]\n")
    dropped = snapstore.snapshot()
    write(home / PATCH, "[] # good\n")
    good = snapstore.snapshot()
    write(home / PATCH, "[")
    save = snapstore.restore(good.id).saved
    short = Snapstore(keep_snapshots=2)
    for number in range(4):
        write(home / PATCH, f"[{number}")
        short.snapshot(f"broken {number}")
    kept = [each.id for each in snapstore.snapshots()]
    assert kept[2:] == [save, good.id, pinned.id] and dropped.id not in kept
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 31 * 86400)
    assert prune(short).dropped == [save]


def test_prune_gives_the_space_back(home, snapstore):
    write(home / WEB / "plugins/large.bin", os.urandom(2 << 20))
    snapstore.snapshot()
    (home / WEB / "plugins/large.bin").unlink()
    snapstore.snapshot()
    assert cli_json("prune", "--keep-snapshots", 1)["freed_bytes"] > 2_000_000
    assert cli_json("verify")["snapshots"] == 1


def test_snapshots_of_watch_push_no_other_out(home):
    snapstore = Snapstore(keep_snapshots=2)
    manual = {snapstore.snapshot().id for _ in range(2)}
    for number in range(5):
        write(home / PATCH, f"[] # {number}\n")
        take_snapshot(snapstore, "", "watch")
    kept = {each.id for each in snapstore.snapshots()}
    assert manual < kept and len(kept) == 4


def test_the_journal_lists_what_changed_the_home_or_the_store(home, snapstore):
    snapstore.snapshot("one")
    cli("pin", "one")
    write(home / PATCH, "[")
    snapstore.rollback()
    snapstore.undo()
    assert [line["action"] for line in cli_json("journal")["journal"]] == [
        "snapshot",
        "pin",
        "rollback",
        "undo",
    ]
    assert len(cli("journal", 1).stdout.splitlines()) == 1


def test_a_missing_home_is_an_error(snapstore):
    with pytest.raises(SnapstoreError, match="no DSH home"):
        snapstore.snapshot()
