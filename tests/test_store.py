"""Objects, deltas, garbage collection, and a store that is damaged, tampered with or too new."""

import random
import signal
import sqlite3
import stat
import time
from contextlib import closing

import pytest
from conftest import PATCH, contents, posix_only, write
from fault_injection import in_child
from fault_scene import LOCKFILE, NOTES, Scene, without_modes

from snapstore import Snapstore, SnapstoreError
from snapstore.errors import Damaged
from snapstore.operations.prune import prune
from snapstore.operations.upkeep import salvage, verify
from snapstore.store.database import FORMAT, PAGE_BYTES, open_store
from snapstore.store.objects import MOST_DELTAS, PACK_BYTES
from snapstore.store.reachability import collect_garbage
from snapstore.store.tree import CHUNK_BYTES, CHUNKED, FILE, Entry

NOISE = random.Random(0).randbytes(20_000)


@pytest.fixture
def store(tmp_path):
    with open_store(str(tmp_path)) as store:
        yield store


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path)


def value(store, query):
    return store.connection.execute(query).fetchone()[0]


def version(number):
    return NOISE + b"version %d" % number


def save(store, data, previous=None):
    id = store.objects.put(data, lambda: previous)
    store.commit()
    return id


def tamper(scene, statement, *values):
    with closing(sqlite3.connect(scene.database)) as database, database:
        assert database.execute(statement, values).rowcount


def spoil(scene, path):
    with scene.open().session() as session:
        id = session.trees.find(session.snapshots.newest_tree(), path).id
    tamper(scene, "UPDATE objects SET size = size - 1 WHERE id = ?", id)


def test_objects_come_back_before_and_after_a_commit(store, tmp_path):
    samples = [b"", b"a", NOISE, *(bytes([number]) * PACK_BYTES for number in range(5))]
    ids = [store.objects.put(data) for data in samples * 2]
    assert store.objects.added == len(samples) and list(map(store.objects.get, ids)) == samples * 2
    store.commit()
    uncommitted = store.objects.put(b"lost")
    with open_store(str(tmp_path)) as again:
        found = {id: data and bytes(data) for id, data in again.objects.read_many([*ids, uncommitted])}
    assert found == dict(zip(ids, samples * 2, strict=True)) | {uncommitted: None}


def test_versions_are_small_deltas_in_chains_of_bounded_length(store, tmp_path):
    ids = [save(store, version(0))]
    for number in range(1, MOST_DELTAS + 10):
        ids.append(store.objects.put(version(number), lambda: ids[-1]))
        store.objects.flush()
    store.commit()
    assert value(store, "SELECT max(depth) FROM packs") == MOST_DELTAS
    assert value(store, "SELECT sum(length(frame)) FROM packs") < 2.5 * len(NOISE)
    with open_store(str(tmp_path)) as again:
        assert all(again.objects.get(id) == version(number) for number, id in [*enumerate(ids)][::-1])


def test_an_unrelated_version_depends_on_nothing(store):
    save(store, random.Random(1).randbytes(20_000), save(store, NOISE))
    assert value(store, "SELECT count(base) FROM packs") == 0


@pytest.mark.parametrize(("size", "kind"), [(0, FILE), (CHUNK_BYTES, FILE), (CHUNK_BYTES + 1, CHUNKED)])
def test_a_large_file_is_a_list_of_chunks(store, size, kind):
    entry = store.trees.put_bytes(b"a" * size, 0o644)
    assert entry.kind == kind and b"".join(store.trees.content(entry)) == b"a" * size


def test_an_edit_of_a_large_file_costs_one_small_delta(store):
    data = random.Random(0).randbytes(2 * CHUNK_BYTES + 1000)
    first = store.trees.put_bytes(data, 0o644)
    store.commit()
    edited = data[: CHUNK_BYTES + 5] + b"edit" + data[CHUNK_BYTES + 9 :]
    second = store.trees.put_bytes(edited, 0o644, first)
    store.commit()
    assert b"".join(store.trees.content(second)) == edited
    assert value(store, "SELECT sum(length(frame)) FROM packs") < len(data) + CHUNK_BYTES // 100


def test_garbage_goes_and_needed_bases_stay(store, tmp_path):
    garbage, ids = store.objects.put(NOISE[::-1]), [None]
    for number in range(4):
        ids.append(save(store, version(number), ids[-1]))
    large = store.trees.put_bytes(bytes(CHUNK_BYTES + 1), 0o644)
    tree = store.trees.write({"a": Entry(FILE, 0o644, ids[3]), "b": large})
    store.snapshots.add(tree, "", "manual", {})
    assert collect_garbage(store) == {tree}
    store.commit()
    with open_store(str(tmp_path)) as again:
        assert again.objects.find_damaged([garbage, *ids[1:]]) == {garbage, ids[4]}
        assert b"".join(again.trees.content(large)) == bytes(CHUNK_BYTES + 1)
    assert value(store, "SELECT sum(length(frame)) FROM packs") < 1.2 * len(NOISE)


def test_damage_late_in_a_pack_spares_the_objects_before_it(store):
    ids = [store.objects.put(random.Random(number).randbytes(50_000).hex().encode()) for number in range(20)]
    store.commit()
    frame = value(store, "SELECT frame FROM packs")
    half = len(frame) // 2
    store.connection.execute("UPDATE packs SET frame = ?", (frame[:half] + b"\xff" * half,))
    damaged = store.objects.find_damaged(ids)
    assert damaged.issuperset(ids[10:]) and damaged.isdisjoint(ids[:8])


def test_saving_damaged_objects_afresh_never_makes_a_circle_of_deltas(store, tmp_path):
    first = save(store, version(1))
    second = save(store, version(2), first)
    third = save(store, version(3), second)
    store.connection.execute("UPDATE objects SET size = 1 WHERE id = ?", (first,))
    store.scrub()
    assert store.objects.damaged == {first, second, third}
    save(store, version(1))
    save(store, version(2), third)
    with open_store(str(tmp_path)) as again:
        assert not again.objects.find_damaged([first, second, third])


@posix_only
def test_a_forked_child_can_pack(store):
    def pack(byte):
        store.objects.put(byte * PACK_BYTES)
        store.objects.flush()
        assert value(store, "SELECT count(*) FROM packs")

    pack(b"a")
    store.commit()
    # The alarm turns a hang into a failure.
    in_child(lambda: (signal.alarm(60), pack(b"b")))


def test_an_unchanged_snapshot_adds_no_object_and_prune_gives_space_back(scene):
    write(scene.home / NOTES / "large.bin", NOISE * 10)
    scene.open().snapshot()
    objects, size = verify(scene.open()).objects, scene.database.stat().st_size
    scene.open().snapshot()
    assert verify(scene.open()).objects == objects
    (scene.home / NOTES / "large.bin").unlink()
    scene.open().snapshot("last")
    assert len(prune(scene.open(keep_snapshots=1)).dropped) == 3
    assert scene.database.stat().st_size < size - len(NOISE) // 2
    assert scene.stored() == {"last": without_modes(scene.two)}


def test_prune_keeps_the_last_good_snapshot_that_is_whole(scene):
    scene.open().snapshot("two")
    spoil(scene, PATCH)
    prune(scene.open(keep_snapshots=1))
    assert "one" in [each.label for each in scene.open().snapshots()]


@pytest.mark.parametrize("path", [LOCKFILE, NOTES + "added/new.js", NOTES + "added"])
def test_a_new_snapshot_never_builds_on_a_damaged_object(scene, path):
    # Lets the scan trust the packages' timestamps.
    time.sleep(0.1)
    scene.open().snapshot("two")
    spoil(scene, path)
    write(scene.home / LOCKFILE, scene.two[LOCKFILE][1] + b"# more\n")
    fresh = scene.open().snapshot()
    assert fresh.id not in verify(scene.open()).affected


def test_a_damaged_scan_cache_is_not_believed(scene):
    time.sleep(0.1)
    scene.open().snapshot()
    with scene.open().session() as session:
        known = session.store.get("scan")
        session.store.set("scan", known[:-1] + bytes([known[-1] ^ 1]))
        session.store.commit()
    scene.open().snapshot("two")
    assert scene.stored()["two"] == without_modes(scene.two)


def test_prune_forgets_the_scans_of_dropped_trees_only(scene):
    def scan_cache():
        with scene.open().session() as session:
            return session.store.get("scan")

    write(scene.home / PATCH, "- id: [")
    time.sleep(0.1)
    scene.open().snapshot("broken")
    known = scan_cache()
    prune(scene.open(keep_snapshots=1))
    verify(scene.open())
    assert scan_cache() == known != b""
    scene.open(packages=False).snapshot("narrow")
    assert prune(scene.open(keep_snapshots=1)).dropped
    scene.open().snapshot("again")
    assert verify(scene.open()).ok
    assert scene.stored()["again"] == without_modes(contents(scene.home))


def test_a_damaged_snapshot_is_named_and_changes_nothing(scene):
    spoil(scene, NOTES + "gone.js")
    scene.open().snapshot("two")
    assert verify(scene.open()).affected == {scene.open().snapshots()[1].id: [NOTES + "gone.js"]}
    with pytest.raises(Damaged, match=r"gone\.js is damaged, so nothing was changed"):
        scene.restore()
    assert contents(scene.home) == scene.two


def test_damaged_marks_do_not_cost_the_snapshot(scene):
    tamper(scene, "UPDATE snapshots SET marks = '{\"pinn'")
    assert [(each.label, each.pinned) for each in scene.open().snapshots()] == [("one", True)]


def test_a_store_whose_creation_was_cut_short_is_created_again(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.db")) as database:
        database.executescript(f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = FULL")
    with open_store(str(tmp_path)) as store:
        assert store.objects.get(save(store, b"a")) == b"a"


def test_a_later_format_is_refused_and_left_alone(scene):
    tamper(scene, f"PRAGMA user_version = {FORMAT + 1}")
    before = scene.database.read_bytes()
    for work in (Snapstore.snapshot, verify, salvage):
        with pytest.raises(SnapstoreError, match=f"store format {FORMAT + 1}.*upgrade snapstore"):
            work(scene.open())
    assert scene.database.read_bytes() == before


def test_a_store_serves_one_home_and_lies_outside_it(scene, tmp_path):
    with pytest.raises(SnapstoreError, match="snapstore adopt"):
        Snapstore(tmp_path / "other", store=scene.store).restore("one")
    with pytest.raises(SnapstoreError, match="must outlive the home"):
        Snapstore(scene.home, store=scene.home / "store").snapshot()


@posix_only
def test_only_the_owner_can_read_the_store(scene):
    assert [stat.S_IMODE(path.stat().st_mode) for path in (scene.store, scene.database)] == [0o700, 0o600]
