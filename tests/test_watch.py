"""`watch`, as a running command."""

import json
import queue
import shutil
import subprocess
import sys
import threading
import time

import psutil
import pytest
from conftest import IN_BOX, MANIFEST, PATCH, WEB, cli, posix_only, write


class Watcher:
    def __init__(self, *options):
        command = [sys.executable, "-P", "-m", "snapstore", "watch", "--format", "json", *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        self.lines = queue.Queue()
        threading.Thread(target=lambda: [*map(self.lines.put, self.process.stdout)], daemon=True).start()

    def next(self):
        return json.loads(self.lines.get(timeout=60))


@pytest.fixture
def watching():
    watchers = []

    def start(*options):
        watchers.append(watcher := Watcher(*options))
        watcher.first = watcher.next()
        return watcher

    yield start
    for watcher in watchers:
        watcher.process.terminate()
        watcher.process.wait(30)


def save_as_editors_do(path, text):
    write(draft := path.with_name(path.name + ".swp"), text)
    draft.replace(path)


def test_each_save_is_snapshotted_and_checked(home, watching):
    watcher = watching()
    save_as_editors_do(home / PATCH, "- id: [")
    broken = watcher.next()
    assert not broken["report"]["ok"] and broken["earlier"] == watcher.first["snapshot"]
    save_as_editors_do(home / PATCH, "- id: notes\n  config:\n    token: hunter2hunter2\n")
    mended = watcher.next()
    assert mended["report"]["ok"] and not mended["vanished"] and "hunter2" not in json.dumps(mended)
    cli("restore", "--confirm", broken["snapshot"], code=None)
    assert (home / PATCH).read_text() == "- id: ["


def test_run_time_data_and_idleness_cost_nothing(home, watching):
    watcher = watching()
    process = psutil.Process(watcher.process.pid)
    before = sum(process.cpu_times()[:2])
    for number in range(30):
        write(home / f"sessions/{number}.jsonl", "{}")
        time.sleep(0.1)
    assert sum(process.cpu_times()[:2]) - before < 0.1 and watcher.lines.empty()


def test_a_real_install_is_one_change(host, tarball, tmp_path, watching):
    def add(path):
        subprocess.run([host, "plugin", "--profile", "web", "add", path], check=True, capture_output=True)

    add(tarball("notes"))
    watcher = watching()
    add(tarball("clock"))
    seen = watcher.next()
    assert seen["report"]["ok"]
    assert {("bundle", "clock"), ("package", "clock")} <= {
        (each["subject"], each["name"]) for each in seen["changes"]["meaning"]
    }
    (tmp_path / "home" / WEB / "node_modules/clock/index.js").unlink()
    assert not watcher.next()["report"]["ok"]


def test_it_speaks_up_after_the_recovery_button(home, watching):
    watcher, patch = watching(), (home / PATCH).read_text()
    (home / PATCH).rename(home / (PATCH + ".bak-1"))
    write(home / MANIFEST, json.dumps({"dsh": {"profile": {"bundles": IN_BOX}}}))
    seen = watcher.next()
    assert seen["vanished"] == [f"the entry of {PATCH}", "notes from the bundles of profiles/web"]
    cli("restore", "--confirm", seen["earlier"])
    assert (home / PATCH).read_text() == patch and not watcher.next()["vanished"]


def test_it_outlives_the_home(home, watching):
    watcher = watching()
    shutil.rmtree(home)
    assert "the whole home" in watcher.next()["vanished"][0]
    cli("rollback")
    assert watcher.next()["report"]["ok"]
    write(home / PATCH, "- id: [")
    assert not watcher.next()["report"]["ok"]


@posix_only
def test_a_file_that_is_managed_through_a_link(home, watching, tmp_path):
    write(real := tmp_path / "dotfiles/patch.yml", "[]\n")
    (home / "cordis.patch.yml").symlink_to(real)
    watcher = watching()
    save_as_editors_do(real, "- id: [")
    assert not watcher.next()["report"]["ok"]
    watcher.process.terminate()
    assert watcher.process.wait(30) == 0


def test_its_snapshots_push_no_good_one_out(home, watching):
    cli("snapshot", "mine")
    write(home / PATCH, "[]\n")
    watcher = watching("--keep-snapshots", "1")
    for number in range(3):
        write(home / PATCH, f"- id: [{number}")
        watcher.next()
    listed = cli("list").stdout
    assert "mine" in listed and watcher.first["snapshot"] in listed and listed.count("broken") == 1
