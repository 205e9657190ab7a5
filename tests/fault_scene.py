"""A home with a history, the operations to disturb, and what must hold afterwards."""

import os
import random
import shutil
import stat

from conftest import MANIFEST, PATCH, WEB, build_home, contents, write
from fault_injection import fail, interrupt, on_call

from snapstore import Snapstore
from snapstore.operations.fix import fix
from snapstore.operations.prune import prune
from snapstore.operations.transfer import export, import_archive
from snapstore.operations.upkeep import salvage, verify
from snapstore.store.tree import LINK
from snapstore.worktree.system import remove_tree

NOTES = WEB + "node_modules/notes/"
LOCKFILE = WEB + "pnpm-lock.yaml"


def without_modes(state):
    return {path: content for path, (_, content) in state.items()}


def held(trees, tree):
    """A stored tree in the form of `without_modes`."""
    return {
        path: b"".join(trees.content(entry)) if entry.is_file else entry.link if entry.kind == LINK else None
        for path, entry in trees.walk(tree)
    }


class Scene:
    """Snapshot "one" holds `self.one`; the home has since changed in every way, and is `self.two`."""

    def __init__(self, folder, extra_files=0):
        self.folder, self.home, self.store = folder, folder / "home", folder / "store"
        self.database = self.store / "store.db"
        self.news = []
        home, lockfile = self.home, f"# {random.Random(0).randbytes(2000).hex()}\n"
        build_home(home, package={"notes": {}}, patch="- id: notes\n  config: {folder: inbox}\n")
        many = [f"{NOTES}many/{number}.js" for number in range(extra_files)]
        for path in (NOTES + "gone.js", NOTES + "to-folder", NOTES + "to-file/inner.js", *many):
            write(home / path, f"{path} at first")
        write(home / LOCKFILE, lockfile)
        if os.name != "nt":
            (home / NOTES / "link").symlink_to("index.js")
        self.open().snapshot("one")
        self.one = contents(home)
        for name in ("gone.js", "to-folder", "to-file", "link"):
            remove_tree(str(home / NOTES / name))
        for path in (NOTES + "added/new.js", NOTES + "to-folder/inner.js", NOTES + "to-file", *many):
            write(home / path, f"{path} later")
        write(home / PATCH, "- id: notes\n  config: {folder: 收件箱}\n")
        write(home / LOCKFILE, lockfile + "# later\n")
        write(home / NOTES / "index.js", "export function apply() { later() }\n")
        (home / NOTES / "package.json").chmod(0o444)
        self.two = contents(home)

    def open(self, **options):
        return Snapstore(self.home, store=self.store, notify=self.news.append, **options)

    def restore(self):
        return self.open().restore("one")

    def stored(self):
        with self.open().session() as session:
            return {each.label: held(session.trees, each.tree) for each in session.snapshots.newest_first()}

    def freeze(self):
        self._copy("", ".frozen")

    def reset(self):
        self.news.clear()
        self._copy(".frozen", "")

    def _copy(self, source, target):
        for folder in (self.home, self.store):
            remove_tree(f"{folder}{target}")
            if os.path.exists(f"{folder}{source}"):
                shutil.copytree(f"{folder}{source}", f"{folder}{target}", symlinks=True)


def _snapshot(scene):
    return lambda: scene.open().snapshot("two")


def _first_snapshot(scene):
    remove_tree(str(scene.store))
    return _snapshot(scene)


def _restore_of_a_lost_home(scene):
    remove_tree(str(scene.home))
    scene.two = {}
    return scene.restore


def _fix(scene):
    for path in (PATCH, MANIFEST):
        write(scene.home / path, (scene.home / path).read_bytes().decode().encode("utf-16"))
    scene.two = contents(scene.home)
    return lambda: fix(scene.open())


def _prune(scene):
    scene.open().snapshot("two")
    return lambda: prune(scene.open(keep_snapshots=1))


def _import(scene):
    other, archive = Snapstore(scene.home, store=scene.folder / "other"), str(scene.folder / "two.tgz")
    export(other, other.snapshot("two").id, archive, None)
    return lambda: import_archive(scene.open(), archive, str)


def _recovery(scene):
    interrupt(scene.restore, NOTES + "index.js")
    return scene.open().check


def _recovery_backwards(scene):
    def restore():
        with on_call("replace", PATCH, fail):
            scene.restore()

    interrupt(restore, NOTES + "added")
    return scene.open().check


def _salvage(scene):
    scene.database.write_bytes(bytes(100) + scene.database.read_bytes()[100:])
    return lambda: salvage(scene.open())


# Each prepares a scene, and returns the work to disturb.
OPERATIONS = {
    "first snapshot": _first_snapshot,
    "snapshot": _snapshot,
    "restore": lambda scene: scene.restore,
    "restore of a lost home": _restore_of_a_lost_home,
    "fix": _fix,
    "prune": _prune,
    "import": _import,
    "recovery": _recovery,
    "recovery backwards": _recovery_backwards,
    "salvage": _salvage,
}


class Trial:
    """An operation, and the undisturbed run that disturbed ones are held against."""

    def __init__(self, folder, name, extra_files=0):
        self.name, self.scene = name, (scene := Scene(folder, extra_files))
        self.work = OPERATIONS[name](scene)
        scene.freeze()
        self.work()
        self.old, self.new, self.saved = scene.two, contents(scene.home), scene.stored()
        self.ends = [self.old, scene.one if name.startswith("recovery") else self.new]
        if name.startswith("restore") or name == "recovery":
            assert self.new == scene.one
        else:
            assert (self.new != self.old) == (name == "fix")
        scene.reset()

    def assert_files_whole(self):
        """Before any recovery: each file is as in one state, and none that both have is missing."""
        found = contents(self.scene.home)
        for path in {*found, *self.ends[0], *self.ends[1]}:
            sides = [end.get(path) for end in self.ends]
            kinds = {side and stat.S_IFMT(side[0]) for side in sides}
            if ".snapstore-" not in path and (path in found or (len(kinds) == 1 and all(sides))):
                assert path in found and found[path] in sides, path

    def assert_recovers(self):
        """The next command leaves one state or the other, and every snapshot holds what it should."""
        scene = self.scene
        self.assert_files_whole()
        if self.name == "salvage":
            salvage(scene.open())
        scene.open().finish_interrupted()
        found = contents(scene.home)
        assert found in self.ends
        if any("was finished" in news for news in scene.news):
            assert found == self.ends[1]
        assert verify(scene.open()).ok
        stored, expected = scene.stored(), {"one": without_modes(scene.one)} | self.saved
        assert all(files == expected[label] for label, files in stored.items())
        if self.name != "first snapshot":
            assert ("two" if self.name == "prune" else "one") in stored
        if found != self.old:
            scene.open().undo()
            assert contents(scene.home).items() >= self.old.items()
        return found
