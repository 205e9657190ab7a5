"""Random sequences of edits and commands, held against a model made of plain dicts."""

import os
import random
import sys

import pytest
from conftest import WEB, contents
from fault_injection import ROUNDS
from fault_scene import held, without_modes

from snapstore import Refused, Snapstore
from snapstore.operations.prune import prune
from snapstore.operations.upkeep import pin, verify
from snapstore.worktree.system import remove_tree

POSIX = os.name != "nt"
# Files in the first are read at every scan, and those in the second are trusted to their timestamps.
AREAS = [WEB + "plugins", WEB + "node_modules/notes/lib"]
NAMES = ["a", "b", "A", "插件 é", "-rf", ".hidden"]
NAMES += ["new\nline", "back\\slash", "*?:", "dot.", " ", "\x1b[0m", "x" * 255] * POSIX
NAMES += ["\udcff\udcfe", "e\u0301"] * (sys.platform == "linux")
FILE_MODES = [0o644, 0o444, *[0o600, 0o755, 0o400] * POSIX]
FOLDER_MODES = [0o755, *[0o700, 0o775, 0o1777] * POSIX]
KEEP = 4


class Machine:
    def __init__(self, home, seed):
        self.home, self.chance = home, random.Random(seed)
        # By id, oldest first. The home itself is the model of the present.
        self.snapshots, self.saves, self.pinned, self.undoable = {}, {}, set(), []
        self.snapshot()

    def open(self):
        return Snapstore(keep_snapshots=KEEP)

    def _some_place(self):
        choose = self.chance.choice
        (folder := self.home / choose(AREAS)).mkdir(exist_ok=True)
        for _ in range(3):
            present = sorted(os.listdir(folder))
            place = folder / choose(present if present and self.chance.random() < 0.7 else NAMES)
            if place.is_symlink() or not place.is_dir() or self.chance.random() < 0.3:
                break
            folder = place
        return place

    def edit(self):
        choose, place = self.chance.choice, self._some_place()
        is_file = place.is_file() and not place.is_symlink()
        action = choose(["file", "file", "append", "mode", "folder", "folder", "remove", *["link"] * POSIX])
        if action == "mode" and place.exists() and not place.is_symlink():
            return place.chmod(choose(FILE_MODES if is_file else FOLDER_MODES))
        earlier = place.read_bytes() if is_file and action == "append" else b""
        remove_tree(str(place))
        if action == "folder":
            place.mkdir()
            (place / choose(NAMES)).write_bytes(b"inside")
        elif action == "link":
            place.symlink_to(choose([*NAMES, "..", "../a", str(self.home / AREAS[0])]))
        elif action != "remove":
            place.write_bytes(earlier + self.chance.randbytes(choose([0, 1, 100, 3000])))
            place.chmod(choose(FILE_MODES))
        return None

    def _retain(self):
        newest = list(self.snapshots)[-KEEP:]
        must_stay = {*newest, *self.pinned, *self.saves}
        listed = {each.id for each in self.open().snapshots()}
        # One more may stay: the last good snapshot, if restores have walked away from all newer ones.
        assert listed >= must_stay and len(listed - must_stay) <= 1
        self.snapshots = {id: state for id, state in self.snapshots.items() if id in listed}

    def snapshot(self):
        self.snapshots[self.open().snapshot().id] = contents(self.home)
        self._retain()

    def prune(self):
        prune(self.open())
        self._retain()

    def pin(self):
        id = self.chance.choice(list(self.snapshots))
        self.pinned ^= {id}
        pin(self.open(), id, id in self.pinned)

    def restore(self):
        before, id = contents(self.home), self.chance.choice([*self.snapshots, *self.saves])
        saved = self.open().restore(id).saved
        assert contents(self.home) == (self.snapshots | self.saves)[id]
        assert bool(saved) == (contents(self.home) != before)
        if saved:
            self.saves[saved] = before
            self.undoable.append(before)

    def undo(self):
        if not self.undoable:
            with pytest.raises(Refused):
                self.open().undo()
            return
        before = contents(self.home)
        self.saves[self.open().undo().saved] = before
        assert contents(self.home) == self.undoable.pop()

    def verify(self):
        assert verify(self.open()).ok
        with self.open().session() as session:
            found = {each.id: held(session.trees, each.tree) for each in session.snapshots.newest_first()}
        assert found == {id: without_modes(state) for id, state in (self.snapshots | self.saves).items()}


@pytest.mark.parametrize("seed", range(4 + ROUNDS))
def test_the_store_agrees_with_a_plain_model(home, seed):
    machine = Machine(home, seed)
    weights = {"edit": 20, "snapshot": 5, "restore": 3, "undo": 2, "pin": 1, "prune": 1, "verify": 1}
    for action in machine.chance.choices(list(weights), list(weights.values()), k=150):
        getattr(machine, action)()
    machine.verify()
