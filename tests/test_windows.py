"""What is different on Windows: launchers, names, locks, code pages, processes and links."""

import ctypes
import json
import os
import shutil
import stat
import struct
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from conftest import MANIFEST, PATCH, WEB, build_home, cli, cli_json, contents, write

from snapstore import Snapstore, SnapstoreError
from snapstore.host import find
from snapstore.host.process import contained, with_intact_arguments
from snapstore.store.tree import LINK, Entry
from snapstore.worktree import system

if sys.platform != "win32":
    pytest.skip("needs Windows", allow_module_level=True)

from snapstore.worktree import windows

pytest_plugins = ["guard_scene"]
NOTES = WEB + "node_modules/notes/"
INDEX = NOTES + "index.js"
# The last line of the launcher that npm writes.
NPM_SHIM = '@"%_prog%" "%dp0%\\node_modules\\@deepseek-ai\\dsh\\lib\\bin.js" %*\r\n'


def on_path(folder, monkeypatch):
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


@pytest.fixture
def npm_folder(tmp_path, monkeypatch):
    folder = tmp_path / "Program Files" / "npm"
    write(folder / find.PACKAGE / "package.json", '{"name": "@deepseek-ai/dsh", "version": "0.1.0-rc.8"}')
    write(folder / "dsh.cmd", NPM_SHIM)
    for name in ("dsh", "dsh.ps1"):
        write(folder / name, 'node "$basedir/node_modules/@deepseek-ai/dsh/lib/bin.js"')
    on_path(folder, monkeypatch)
    return folder


@pytest.mark.parametrize("named", [None, "dsh", "dsh.cmd", "{}/dsh.cmd", "{}/dsh.ps1", "{}/dsh"])
def test_each_of_npms_launchers_leads_to_the_one_that_windows_can_run(home, npm_folder, named):
    host = Snapstore(dsh=named and named.format(npm_folder)).host
    assert (host.version, Path(host.launcher)) == ("0.1.0-rc.8", npm_folder / "dsh.cmd")


def test_a_launcher_in_the_current_folder_is_not_taken(home, npm_folder, monkeypatch):
    monkeypatch.setenv("PATH", ".")
    monkeypatch.chdir(npm_folder)
    assert Snapstore().host is None


@pytest.fixture
def installer(tmp_path, monkeypatch):
    """A batch file that writes its first argument into the layer, and exits with its second."""
    path = tmp_path / "my tools" / "install.cmd"
    write(path, '@echo %~1> "%DSH_HOME%\\profiles\\web\\cordis.patch.yml"\r\n@exit /b %2\r\n')
    on_path(path.parent, monkeypatch)
    return path


def test_exec_runs_a_batch_file_and_takes_a_failure_back(home, installer):
    before = contents(home)
    cli("exec", "--", "install", "[ ]", "7", code=7)
    assert contents(home) == before
    cli("exec", "--", "install", "[ ]", "0")
    assert (home / PATCH).read_text().strip() == "[ ]"


@pytest.mark.parametrize("name", ["install", "install.cmd", "INSTALL.CMD", ".\\install.cmd"])
def test_a_batch_file_gets_no_argument_that_cmd_would_run(home, installer, name):
    done = cli("exec", "--", name, "[]", "0&mkdir", "ran", code=2, cwd=installer.parent)
    assert "batch file" in done.stderr and not (installer.parent / "ran").exists()


def test_such_an_argument_reaches_the_host_round_its_batch_file(home, npm_folder):
    write(npm_folder / "node.exe", "")
    node, entry, *arguments = with_intact_arguments([str(npm_folder / "dsh.cmd"), "headless", "100% A & B"])
    assert (Path(node), Path(entry)) == (npm_folder / "node.exe", npm_folder / find.PACKAGE / "lib/bin.js")
    assert arguments == ["headless", "100% A & B"]
    (npm_folder / "node.exe").unlink()
    done = cli(
        "start", "--", "--version", "&mkdir", "ran", code=2, env=os.environ | {"PATH": str(npm_folder)}
    )
    assert "batch file" in done.stderr


def test_a_process_tree_ends_with_what_has_detached_itself(tmp_path):
    write(
        script := tmp_path / "family.py",
        "import os, subprocess, sys, time\n"
        "depth = int(sys.argv[1])\n"
        "if depth:\n"
        "    argv = [sys.executable, __file__, str(depth - 1)]\n"
        "    subprocess.Popen(argv, creationflags=subprocess.CREATE_NEW_PROCESS_GROUP)\n"
        "if depth != 1:\n"
        "    open(f'{os.getpid()}.pid', 'w').close()\n"
        "    time.sleep(120)\n"
        "os._exit(0)\n",
    )
    write(launcher := tmp_path / "a launcher.cmd", f'@"{sys._base_executable}" "{script}" 2\r\n')
    (work := tmp_path / "work").mkdir()
    with contained([str(launcher)], str(work), os.environ, str(tmp_path / "log")):
        deadline = time.monotonic() + 60
        while len(os.listdir(work)) < 2 and time.monotonic() < deadline:
            time.sleep(0.1)
        family = [psutil.Process(int(path.stem)) for path in work.iterdir()]
        assert len(family) == 2
    assert psutil.wait_procs(family, timeout=0)[1] == []
    shutil.rmtree(work)


def test_paths_beyond_260_characters(tmp_path):
    # Every file lies beyond the limit. The home itself does not, since Wine cannot resolve such a path.
    home = tmp_path / ("h" * (240 - len(str(tmp_path))))
    deep = NOTES + "node_modules/some-dependency/" * 12 + "index.js"
    long = build_home(Path(system.native(str(home))), package={"notes": {}}, files={deep: "1"})
    snapstore = Snapstore(home, store=tmp_path / "store")
    snapstore.snapshot()
    assert snapstore.check().ok
    saved = contents(long)
    shutil.rmtree(long / NOTES)
    assert not snapstore.check().ok
    assert snapstore.rollback().ok and contents(long) == saved
    shutil.rmtree(long)


@pytest.mark.parametrize("path", [INDEX, NOTES, PATCH, WEB + "node_modules"])
def test_a_rename_that_differs_only_in_case_is_undone(home, snapstore, path):
    snapstore.snapshot("one")
    saved = contents(home)
    # In two steps, since Wine 8 ignores such a rename.
    (home / path).rename(home / "between").rename((home / path).with_name((home / path).name.upper()))
    write(home / PATCH, "[]\n")
    renamed = contents(home)
    assert renamed.keys() != saved.keys()
    snapstore.restore("one")
    assert contents(home) == saved
    snapstore.undo()
    assert contents(home) == renamed


def test_a_home_has_one_store_however_it_is_spelt(home, snapstore):
    saved = snapstore.snapshot()
    for spelling in (str(home).upper(), home.as_posix(), f"{home}\\"):
        assert [each.id for each in Snapstore(spelling).snapshots()] == [saved.id]


def test_read_only_files_are_replaced_removed_and_brought_back(home, snapstore):
    (home / MANIFEST).chmod(stat.S_IREAD)
    snapstore.snapshot("one")
    saved = contents(home)
    (home / MANIFEST).chmod(stat.S_IWRITE)
    for path in (PATCH, NOTES + "lib/new.js"):
        write(home / path, "changed")
        (home / path).chmod(stat.S_IREAD)
    changed = contents(home)
    snapstore.restore("one")
    assert contents(home) == saved
    snapstore.undo()
    assert contents(home) == changed


@pytest.mark.parametrize("mode", [stat.S_IWRITE, stat.S_IREAD], ids=["writable", "read-only"])
@pytest.mark.parametrize("held", [PATCH, INDEX, NOTES + "lib/new.js", MANIFEST])
def test_an_open_file_stops_a_restore_and_the_home_stays_whole(home, snapstore, monkeypatch, held, mode):
    monkeypatch.setattr(system, "time", SimpleNamespace(sleep=lambda pause: None))
    snapstore.snapshot("one")
    saved = contents(home)
    for path in (PATCH, INDEX, NOTES + "lib/new.js", MANIFEST):
        write(home / path, "changed")
    (home / held).chmod(mode)
    changed = contents(home)
    with open(home / held), pytest.raises(SnapstoreError, match="nothing was changed") as refusal:
        snapstore.restore("one")
    assert str(home / held) in str(refusal.value) and "another program" in str(refusal.value)
    assert contents(home) == changed
    snapstore.restore("one")
    assert contents(home) == saved


def test_a_restore_outwaits_a_virus_scanner(home, snapstore, monkeypatch):
    snapstore.snapshot()
    saved = contents(home)
    write(home / PATCH, "changed")
    with open(home / PATCH) as scanned:
        monkeypatch.setattr(system, "time", SimpleNamespace(sleep=lambda pause: scanned.close()))
        snapstore.restore("latest")
    assert contents(home) == saved


def test_an_edit_that_keeps_size_and_mtime_is_seen(home, snapstore):
    # Only a folder that has been still for a moment is remembered by its timestamps.
    time.sleep(0.2)
    snapstore.snapshot("one")
    saved, status = contents(home), (home / INDEX).stat()
    with open(home / INDEX, "r+b") as file:
        file.write(b"EXPORT")
    os.utime(home / INDEX, ns=(status.st_atime_ns, status.st_mtime_ns))
    snapstore.restore("one")
    assert contents(home) == saved


def test_a_gbk_console_shows_chinese_names_and_survives_the_rest(tmp_path):
    home = build_home(tmp_path / "张三 😀", files={"profiles/写作/package.json": '{"name": "😀",}'})
    gbk = {"env": os.environ | {"PYTHONIOENCODING": "gbk", "DSH_HOME": str(home)}, "encoding": "gbk"}
    output = cli("check", code=1, **gbk).stdout
    assert "profiles/写作/package.json" in output and "\\U0001f600" in output
    cli("snapshot", "升级 😀", **gbk)
    assert "升级 😀" in json.dumps(cli_json("list", **gbk), ensure_ascii=False)


def test_the_facts_of_the_windows_build_are_read(make_home, new_host, snapstore):
    make_home(bundles=["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-none"])
    assert snapstore.host.version == "0.2.1-rc.2" and snapstore.host.location.endswith("win-x64.exe")
    (error,) = snapstore.check().errors
    assert "dsh-none" in error.message


def test_the_guard_stands_in_a_turn_of_the_windows_build(scene, new_host, hosts_that_run):
    def script():
        yield "write", {"file_path": str(scene.work / "笔记.txt"), "content": "你好"}
        manifest = str(scene.home / "profiles/headless/package.json").upper()
        assert "protected zone" in (yield "write", {"file_path": manifest, "content": "{"})
        removal = {"command": "Remove-Item -Recurse -Force build", "description": "Tidy up"}
        assert "safe_delete" in (yield "pwsh", removal)
        assert "trash" in (yield "safe_delete", {"path": "build"})

    scene.run("guard", "install", "--no-boot")
    scene.turn(new_host, script())
    assert (scene.work / "笔记.txt").read_text("utf-8") == "你好" and not (scene.work / "build").exists()


@pytest.mark.parametrize("slash", ["/", "\\"])
def test_a_row_may_name_its_file_from_the_root_of_the_drive(make_home, tmp_path, slash):
    code = tmp_path / "notes.mjs"
    write(code, "export function apply() {}\n")
    name = os.path.splitdrive(code)[1].replace("\\", slash)
    make_home(patch=f"- insert:\n    - id: notes\n      name: '{name}'\n")
    assert Snapstore().check().ok
    code.unlink()
    assert not Snapstore().check().ok


MOUNT_POINT, SET_REPARSE_POINT = 0xA0000003, 0x000900A4


def mount_point_target(record):
    """Read a REPARSE_DATA_BUFFER as [MS-FSCC] 2.1.2.5 lays it out, and answer as `os.readlink` does."""
    tag, length, reserved, used_at, used_size, shown_at, shown_size = struct.unpack_from("<I6H", record)
    assert (tag, length, reserved) == (MOUNT_POINT, len(record) - 8, 0)
    used, shown = (
        record[16 + at : 16 + at + size + 2].decode("utf-16-le")
        for at, size in ((used_at, used_size), (shown_at, shown_size))
    )
    assert used == "\\??\\" + shown and shown.endswith("\0") and os.path.isabs(shown)
    return "\\\\?\\" + shown[:-1]


class Changed:
    """An object with some attributes replaced."""

    def __init__(self, original, **attributes):
        self.__dict__.update(attributes, original=original)

    def __getattr__(self, name):
        return getattr(self.original, name)


def imitate_junctions(monkeypatch):
    """A folder that holds the file `.junction` acts as Python documents a junction, but cannot be entered."""
    real, opened = SimpleNamespace(**vars(os)), []
    open_handle = windows._open

    def marker(path):
        return path if os.path.isfile(path := os.path.join(path, ".junction")) else None

    def lstat(path):
        status = real.lstat(path)
        return Changed(status, st_reparse_tag=MOUNT_POINT) if marker(path) else status

    def scandir(path):
        if sys._getframe(1).f_globals["__name__"].partition(".")[0] != "snapstore":
            return real.scandir(path)
        assert not marker(path), f"{path} was entered"
        return [
            Changed(entry, stat=lambda follow_symlinks, at=entry.path: lstat(at)) if marker(entry) else entry
            for entry in real.scandir(path)
        ]

    def readlink(path):
        return mount_point_target(Path(marker(path)).read_bytes()) if marker(path) else real.readlink(path)

    def unlink(path):
        real.unlink((file := marker(path)) or path)
        if file:
            real.rmdir(path)

    def control(handle, code, record, size, *rest):
        assert (
            code == SET_REPARSE_POINT and not real.listdir(opened[-1]) and mount_point_target(record[:size])
        )
        return Path(opened[-1], ".junction").write_bytes(record[:size])

    for function in (lstat, scandir, readlink, unlink):
        monkeypatch.setattr(os, function.__name__, function)
    monkeypatch.setattr(windows, "_open", lambda path, how: opened.append(path) or open_handle(path, how))
    monkeypatch.setattr(windows, "_kernel", Changed(windows._kernel, DeviceIoControl=control))


@pytest.fixture
def source(home, tmp_path, monkeypatch):
    """A plugin's source folder outside the home, for a user who may make junctions but not symlinks."""

    def refuse(*arguments):
        raise ctypes.WinError(1314)

    write(tmp_path / "我的 source/index.js", "mine")
    monkeypatch.setattr(os, "symlink", refuse)
    try:
        windows.make_junction(str(tmp_path), trial := str(tmp_path / "trial"))
        os.unlink(trial)
    except OSError:
        # Wine has none.
        with suppress(OSError):
            os.rmdir(trial)
        imitate_junctions(monkeypatch)
    return tmp_path / "我的 source"


def junction(path, target):
    system.make_link(str(target), str(path), system.JUNCTION)
    return path


@pytest.mark.parametrize("ending", ["", "\\"], ids=["as mklink makes it", "as Node makes it"])
def test_a_junction_is_recorded_and_comes_back_exactly(home, snapstore, source, ending):
    link = junction(home / WEB / "node_modules/linked", f"{source}{ending}")
    snapstore.snapshot("one")
    os.unlink(link)
    source.rename(source.with_name("away"))
    snapstore.restore("one")
    assert os.readlink(link) == f"\\\\?\\{source}{ending}"
    assert snapstore.restore("one", preview=True).changes.same


def test_a_junction_is_removed_without_its_target(home, snapstore, source):
    snapstore.snapshot("one")
    system.remove_tree(str(home / NOTES))
    junction(home / NOTES, source)
    snapstore.restore("one")
    assert "apply" in (home / INDEX).read_text()
    snapstore.undo()
    assert system.is_link(os.lstat(home / NOTES))
    system.remove_tree(str(home))
    assert not home.exists() and (source / "index.js").read_text() == "mine"


def save_with_symlink(snapstore, path, target, flavour):
    """Add the snapshot `linked`, as a user with the right to make symlinks would have saved it."""
    snapstore.snapshot()
    with snapstore.session() as session:
        (plain,) = session.snapshots.newest_first()
        tree = session.trees.replace(plain.tree, path, Entry(LINK, flavour, link=target))
        session.snapshots.add(tree, "linked", plain.kind, plain.facts)
        session.store.commit()


@pytest.mark.parametrize("flavour", [system.FOLDER_LINK, system.FILE_LINK], ids=["Windows", "from Linux"])
def test_without_the_right_to_symlink_a_folder_gets_a_junction(home, snapstore, source, flavour):
    save_with_symlink(snapstore, link := WEB + "node_modules/linked", f"../../../../{source.name}", flavour)
    snapstore.restore("linked")
    assert os.readlink(home / link) == f"\\\\?\\{source}"


def test_such_a_junction_goes_again_when_the_restore_fails(home, snapstore, source):
    link = WEB + "node_modules/zzz"
    save_with_symlink(snapstore, link, f"../../../../{source.name}", system.FOLDER_LINK)
    write(home / PATCH, "changed")
    changed = contents(home)
    with open(home / PATCH), pytest.raises(SnapstoreError, match="nothing was changed"):
        snapstore.restore("linked")
    assert contents(home) == changed


def test_without_that_right_a_link_to_a_file_is_refused_with_the_remedy(home, snapstore, source):
    save_with_symlink(snapstore, NOTES + "alias.js", "index.js", system.FILE_LINK)
    write(home / PATCH, "changed")
    changed = contents(home)
    with pytest.raises(SnapstoreError, match=r"alias\.js: .*Developer Mode.*nothing was changed"):
        snapstore.restore("linked")
    assert contents(home) == changed
