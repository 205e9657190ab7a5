"""A full or read-only disk, and edits that land in the middle of snapstore's work."""

import errno
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest
from conftest import PATCH, WEB, cli, contents, posix_only, write
from fault_injection import ROUNDS, fail, in_child, interrupt, on_call
from fault_scene import LOCKFILE, NOTES, Scene, Trial, without_modes

from snapstore import SnapstoreError
from snapstore.store.tree import CHUNK_BYTES
from snapstore.worktree.system import remove_tree

WRITERS = ["first snapshot", "snapshot", "restore", "fix", "prune", "import", "recovery"]
NOBODY = 65534


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("cannot mount a tmpfs")
    yield disk
    subprocess.run(["umount", disk], check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a tmpfs")
@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_loses_nothing(small_disk, name):
    trial, failures = Trial(small_disk, name), []
    for room in range(0, 96 << 10, 4096 * max(1, 4 // ROUNDS)):
        trial.scene.reset()
        (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - room))
        try:
            trial.work()
        except (SnapstoreError, OSError) as error:
            failures.append(str(error))
        (small_disk / "filler").unlink()
        trial.assert_recovers()
    print(f"\n{name}: {len(failures)} failures")
    assert failures
    assert all("disk is full" in each or os.strerror(errno.ENOSPC) in each for each in failures), failures


@posix_only
@pytest.mark.parametrize("name", WRITERS)
def test_a_limit_on_file_size_loses_nothing(tmp_path, name):
    """Like a full disk, this fails writes inside SQLite, and it needs no right to mount."""
    import resource

    trial, usual, failures = Trial(tmp_path, name), resource.getrlimit(resource.RLIMIT_FSIZE), 0
    for limit in range(0, 32 << 10, 1000 * max(1, 8 // ROUNDS)):
        trial.scene.reset()
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
        try:
            trial.work()
        except SnapstoreError, OSError:
            failures += 1
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        trial.assert_recovers()
    assert failures


@pytest.fixture
def unprivileged(tmp_path):
    """Runs a test on a scene as a user whom modes bind. Root's temporary folders are closed to that user."""
    folder = Path(tempfile.mkdtemp())
    # Imports everything while the code is still readable.
    Trial(tmp_path, "restore").assert_recovers()

    def run(test):
        def work():
            os.environ.update(HOME=str(folder), XDG_CACHE_HOME=str(folder))
            if not os.getuid():
                os.chown(folder, NOBODY, NOBODY)
                os.setgid(NOBODY)
                os.setuid(NOBODY)
            test(Scene(folder))

        in_child(work)

    yield run
    remove_tree(str(folder))


@posix_only
@pytest.mark.parametrize("folders", [[WEB], [WEB, NOTES, ""]])
def test_a_read_only_home_is_saved_but_not_changed(unprivileged, folders):
    def test(scene):
        for folder in folders:
            (scene.home / folder).chmod(0o555)
        before = contents(scene.home)
        assert scene.open().snapshot("two").passed
        with pytest.raises(SnapstoreError, match=r"Permission denied; nothing was changed"):
            scene.open().restore("one", [PATCH, NOTES + "gone.js"])
        assert contents(scene.home) == before
        assert scene.stored()["two"] == without_modes(before)

    unprivileged(test)


@posix_only
def test_a_read_only_folder_comes_and_goes(unprivileged):
    def test(scene):
        (scene.home / NOTES / "added").chmod(0o555)
        (scene.home / NOTES).chmod(0o500)
        before = contents(scene.home)
        scene.restore()
        assert contents(scene.home) == scene.one
        with pytest.raises(SnapstoreError, match="nothing was changed"), on_call("replace", "/added", fail):
            scene.open().undo()
        assert contents(scene.home) == scene.one
        scene.open().undo()
        assert contents(scene.home) == before

    unprivileged(test)


def test_edits_between_a_crash_and_the_next_command_survive(scene):
    interrupt(scene.restore, NOTES + "index.js")
    assert contents(scene.home)[LOCKFILE] == scene.one[LOCKFILE]
    # Switched already, not yet switched, about to be created, and new in a folder that stays.
    edits = dict.fromkeys((LOCKFILE, PATCH, NOTES + "gone.js", NOTES + "mine.js"), b"# mine\n")
    for path, data in edits.items():
        write(scene.home / path, data)
    done = cli("check", "--home", scene.home, "--store", scene.store, code=None)
    assert "was finished" in done.stderr and LOCKFILE in done.stderr
    assert without_modes(contents(scene.home)) == without_modes(scene.one) | edits


@pytest.mark.parametrize("path", [PATCH, NOTES + "added/new.js", NOTES + "to-folder/unsaved.js"])
def test_an_edit_during_a_restore_stops_it(scene, path):
    edit = on_call("replace", "intent.json", lambda: write(scene.home / path, "mine"))
    with edit, pytest.raises(SnapstoreError, match=r"in the way.*nothing was changed"):
        scene.restore()
    assert without_modes(contents(scene.home)) == without_modes(scene.two) | {path: b"mine"}


def test_a_home_deleted_after_a_crash_is_not_called_restored(scene):
    interrupt(scene.restore, PATCH)
    remove_tree(str(scene.home))
    scene.restore()
    assert scene.news == ["an interrupted restore was undone"] and contents(scene.home) == scene.one


@posix_only
def test_a_failed_restore_goes_back_past_a_fifo(scene):
    os.mkfifo(scene.home / NOTES / "pipe")
    with on_call("replace", PATCH, fail), pytest.raises(SnapstoreError, match="nothing was changed"):
        scene.restore()
    assert contents(scene.home) == scene.two


@posix_only
def test_a_folder_gives_way_to_a_link_that_loops(scene):
    (path := scene.home / NOTES / "loop").symlink_to("loop")
    scene.open().snapshot("loop")
    path.unlink()
    write(path / "inner/file", "")
    scene.open().restore("loop")
    assert os.readlink(path) == "loop"


@posix_only
def test_two_links_to_one_file_are_restored(scene, tmp_path):
    for path in (WEB + "a.mjs", WEB + "b.mjs"):
        (scene.home / path).symlink_to(tmp_path / "shared.mjs")
    write(tmp_path / "shared.mjs", "first")
    scene.open().snapshot("linked")
    write(tmp_path / "shared.mjs", "second")
    scene.open().restore("linked")
    assert (tmp_path / "shared.mjs").read_text() == "first" and (scene.home / WEB / "a.mjs").is_symlink()


@pytest.mark.parametrize("size", [10, CHUNK_BYTES + 10])
@pytest.mark.parametrize("rewrites", [2, 100])
def test_a_file_that_changes_while_it_is_read_is_read_again(scene, monkeypatch, size, rewrites):
    path, real, versions = scene.home / NOTES / "busy.bin", os.fstat, iter(range(1, rewrites + 1))
    write(path, bytes(size))

    def fstat_then_rewrite(descriptor):
        if (status := real(descriptor)).st_ino == path.stat().st_ino:
            with suppress(StopIteration):
                path.write_bytes(bytes([number := next(versions)]) * size)
                os.utime(path, (number, number))
        return status

    monkeypatch.setattr(os, "fstat", fstat_then_rewrite)
    monkeypatch.setattr("time.sleep", lambda _: None)
    if rewrites == 2:
        scene.open().snapshot("two")
        assert scene.stored()["two"][NOTES + "busy.bin"] == b"\2" * size
    else:
        with pytest.raises(SnapstoreError, match=r"busy\.bin keeps changing"):
            scene.open().snapshot("two")


@pytest.mark.parametrize("path", [PATCH, NOTES + "added/new.js"])
@pytest.mark.parametrize("settled", [False, True])
def test_a_same_size_edit_with_its_mtime_put_back_is_seen(scene, path, settled):
    if settled:
        # Only a folder that has been still for a clock tick is trusted to its timestamps.
        time.sleep(0.1)
    scene.open().snapshot("two")
    status, edited = (file := scene.home / path).stat(), file.read_bytes().replace(b"notes", b"tasks")
    file.write_bytes(edited)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    scene.open().snapshot("three")
    assert scene.stored()["three"][path] == edited != scene.two[path][1]
