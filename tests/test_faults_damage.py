"""Bit flips and truncation in the store: right bytes or a refusal, and salvage as the way on."""

import os
import random
import sqlite3
from collections import Counter
from contextlib import closing, suppress

import pytest
from blake3 import blake3
from conftest import PATCH, cli, contents, write
from fault_injection import ROUNDS, interrupt
from fault_scene import NOTES, Scene, without_modes

from snapstore import SnapstoreError
from snapstore.errors import Damaged
from snapstore.operations.prune import prune
from snapstore.operations.upkeep import salvage, verify
from snapstore.store.database import PAGE_BYTES, SEAL, _stamp

# In SQLite's header. A flip here cannot be told from a later format.
FORMAT_FIELD = range(60, 64)


@pytest.fixture
def scene(tmp_path):
    scene = Scene(tmp_path, extra_files=40)
    scene.open().snapshot("two")
    return scene


def flipped(data, chance):
    # Pages are mostly empty, and a flip in free space tests nothing.
    at = chance.choice([at for at, byte in enumerate(data) if byte and at not in FORMAT_FIELD])
    return data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :]


def page_lost(data, chance):
    at = chance.randrange(0, len(data), PAGE_BYTES)
    return data[:at] + chance.choice([bytes, chance.randbytes])(PAGE_BYTES) + data[at + PAGE_BYTES :]


def cut(data, chance):
    return data[: chance.randrange(len(data))]


def restores_rightly(scene, label, wanted):
    before = contents(scene.home)
    try:
        scene.open().restore(label)
    except SnapstoreError:
        # The database can also fail at the very end, when the step is booked.
        assert contents(scene.home) in (before, wanted)
        return False
    assert contents(scene.home) == wanted
    return True


@pytest.mark.parametrize(("harm", "tries"), [(flipped, 20), (page_lost, 4), (cut, 4)])
def test_a_damaged_database_never_gives_wrong_bytes(scene, harm, tries):
    scene.freeze()
    seen = Counter()
    for seed in range(tries * ROUNDS):
        scene.reset()
        scene.database.write_bytes(harm(scene.database.read_bytes(), random.Random(seed)))
        if seed % 2:
            # A failing disk changes no timestamp.
            write(scene.store / SEAL, _stamp(str(scene.database)))
        try:
            assert scene.open().check().ok
            seen["restored at once"] += restores_rightly(scene, "one", scene.one)
            with suppress(SnapstoreError):
                scene.open().snapshots()
                prune(scene.open())
            # The home's path is in the store too, and the error for a changed one says to do this.
            with suppress(SnapstoreError), scene.open().session(adopt=True):
                pass
            seen["rebuilt"] += bool(salvage(scene.open())[1])
            present, fresh = contents(scene.home), scene.open().snapshot("fresh")
            assert fresh.id not in verify(scene.open()).affected
            seen["restored after salvage"] += restores_rightly(scene, "one", scene.one)
            write(scene.home / PATCH, "[")
            assert restores_rightly(scene, "fresh", present)
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    print(f"\n{harm.__name__}: {dict(seen)} of {tries * ROUNDS}")
    assert seen["rebuilt"]


@pytest.mark.parametrize(
    "harm",
    [
        lambda data: bytes(PAGE_BYTES) + data[PAGE_BYTES:],
        lambda data: data.replace(b"detail TEXT", b"detail,TEXT"),
        # SQLite takes this for a file that it may read but not write.
        lambda data: data[:18] + b"\5" + data[19:],
    ],
    ids=["first page", "table", "write version"],
)
def test_check_works_and_salvage_saves_everything_when_the_header_is_damaged(scene, harm):
    scene.database.write_bytes(damaged := harm(scene.database.read_bytes()))
    places = ("--home", scene.home, "--store", scene.store)
    cli("check", *places)
    assert "snapstore salvage" in cli("snapshot", *places, code=2).stderr
    assert "OK: 2 snapshots" in cli("salvage", *places).stdout
    assert [each.read_bytes() for each in scene.store.glob("store.db.damaged-*")] == [damaged]
    assert scene.stored() == {"one": without_modes(scene.one), "two": without_modes(scene.two)}


def test_an_emptied_database_is_not_taken_for_a_new_one(scene):
    os.truncate(scene.database, 0)
    with pytest.raises(Damaged, match="empty"):
        scene.open().snapshot()
    assert salvage(scene.open())[0].snapshots == 0
    assert scene.open().snapshot().passed


def test_salvage_leaves_a_sound_store_alone(scene):
    assert salvage(scene.open())[1] is None and not list(scene.store.glob("*damaged*"))


@pytest.mark.parametrize("trees_too", [False, True])
def test_salvage_gets_past_a_restore_that_can_go_neither_way(scene, trees_too):
    interrupt(scene.restore, NOTES + "index.js")
    both = [data for _, data in (*scene.one.values(), *scene.two.values())]
    file_ids = [blake3(data).digest() for data in both if isinstance(data, bytes)]
    with closing(sqlite3.connect(scene.database)) as database, database:
        database.executemany("DELETE FROM objects WHERE id = ? OR ?", [(id, trees_too) for id in file_ids])
    with pytest.raises(Damaged, match="snapstore salvage"):
        scene.open().check()
    salvage(scene.open())
    assert "cannot be finished" in scene.news[-1]
    assert scene.open().snapshot().id not in verify(scene.open()).affected
