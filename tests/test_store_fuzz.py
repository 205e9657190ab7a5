"""Seeded mutations of the byte formats that snapstore parses: a right result or a clear refusal."""

import gzip
import io
import json
import random
import tarfile

import pytest
from conftest import contents
from fault_injection import ROUNDS, interrupt
from fault_scene import NOTES, Scene, without_modes

from snapstore import Refused
from snapstore.errors import Damaged
from snapstore.operations.transfer import export, import_archive
from snapstore.operations.upkeep import salvage
from snapstore.store.database import open_store
from snapstore.store.tree import FILE, FOLDER, LINK, Entry, encode, is_safe_path
from snapstore.worktree import INTENT

PIECES = [b"\0", b"/", b"..", b"\xff", b"\xed\xa0\x80", b"-", b"9" * 30, b'"', b"[", b"{}", b"null", b"\n"]
ODD_VALUES = [None, True, -1, 10**400, float("nan"), float("inf"), "", "\ud800", "\0", [], [[]], {"only": 1}]


def mutants(data, count):
    for chance in map(random.Random, range(count * ROUNDS)):
        mutant = bytearray(data)
        for _ in range(chance.choice([1, 1, 2, 5])):
            at, length = chance.randrange(len(mutant) + 1), chance.choice([0, 1, 1, 1, 8, len(data)])
            copied = data[(start := chance.randrange(len(data))) : start + 40]
            mutant[at : at + length] = chance.choice(
                [b"", chance.randbytes(1), chance.choice(PIECES), copied]
            )
        if mutant != data:
            yield bytes(mutant)


def test_a_tree_decodes_to_safe_entries_or_not_at_all(tmp_path):
    folder = {
        "a": Entry(FILE, 0o644, b"a" * 32),
        "b.": Entry(FOLDER, 0o1777, b"b" * 32, "../linked"),
        "插件\udcff": Entry(LINK, 0, link="a"),
    }
    accepted = 0
    with open_store(str(tmp_path)) as store:
        assert store.trees.read(store.trees.write(folder)) == folder
        for mutant in mutants(encode(folder), 3000):
            try:
                found = store.trees.read(store.objects.put(mutant))
            except Damaged:
                continue
            accepted += 1
            assert len(found) == int.from_bytes(mutant[:4])
            assert all(is_safe_path(name) and "/" not in name for name in found)
            assert store.trees.read(store.trees.write(found)) == found
    assert accepted


def test_a_damaged_intent_file_is_never_acted_on(tmp_path):
    scene = Scene(tmp_path)
    interrupt(scene.restore, NOTES + "index.js")
    intent, half_done = scene.store / INTENT, contents(scene.home)
    sound = intent.read_bytes()
    record = json.loads(sound)
    retyped = [json.dumps(record | {key: value}).encode() for key in record for value in ODD_VALUES]
    for mutant in [*mutants(sound, 200), *retyped, b"[" * 100_000]:
        intent.write_bytes(mutant)
        with pytest.raises(Damaged, match="snapstore salvage"):
            scene.open().check()
    assert contents(scene.home) == half_done
    salvage(scene.open())
    scene.restore()
    assert {
        path: each for path, each in contents(scene.home).items() if ".snapstore-" not in path
    } == scene.one


@pytest.fixture
def exported(tmp_path):
    scene = Scene(tmp_path)
    export(scene.open(), "one", str(tmp_path / "one.tgz"), None)
    return scene, (tmp_path / "one.tgz").read_bytes()


def assert_right_or_refused(scene, archives):
    path, refused = scene.folder / "mutant.tgz", 0
    for archive in archives:
        path.write_bytes(archive)
        try:
            import_archive(scene.open(), str(path), str)
        except Refused:
            refused += 1
    assert refused and scene.open().snapshots()
    assert all(files == without_modes(scene.one) for files in scene.stored().values())


def test_a_mutated_archive_is_right_or_refused(exported):
    scene, archive = exported
    assert_right_or_refused(scene, mutants(archive, 100))
    assert_right_or_refused(scene, map(gzip.compress, mutants(gzip.decompress(archive), 100)))


def repacked(archive, change):
    """`change` gets the members, each as [header, bytes]. Tar's own checksums come out valid."""
    with tarfile.open(fileobj=io.BytesIO(archive)) as source:
        members = [[each, source.extractfile(each).read() if each.isreg() else b""] for each in source]
    change(members)
    with tarfile.open(fileobj=(result := io.BytesIO()), mode="w:gz") as target:
        for header, data in members:
            header.size = len(data)
            target.addfile(header, io.BytesIO(data))
    return result.getvalue()


def test_an_archive_with_an_odd_manifest_is_right_or_refused(exported):
    scene, archive = exported

    def with_field(key, value):
        def change(members):
            members[0][1] = json.dumps(json.loads(members[0][1]) | {key: value}).encode()

        return repacked(archive, change)

    keys = ("id", "time", "label", "platform", "host", "scope", "format", "checksum")
    assert_right_or_refused(scene, (with_field(key, value) for key in keys for value in ODD_VALUES))


def test_an_archive_with_odd_headers_is_right_or_refused(exported):
    scene, archive = exported
    odd = {
        "name": ["", "home", "home//a", "home/a\0b", "home/" + "a/" * 300, "snapstore.json", "home/profiles"],
        "type": [bytes([kind]) for kind in b"0123567SLKxg?"],
        "linkname": ["/", "\udcff"],
        "pax_headers": [
            {key: value}
            for key in (
                "size",
                "path",
                "linkpath",
                "mtime",
                "GNU.sparse.map",
                "GNU.sparse.size",
                "hdrcharset",
            )
            for value in ("-1", "-512", "9" * 30, "x\0", "0,9999999999")
        ],
    }

    def changer(chance):
        def change(members):
            field = chance.choice(list(odd))
            setattr(chance.choice(members)[0], field, chance.choice(odd[field]))

        return change

    assert_right_or_refused(
        scene, (repacked(archive, changer(random.Random(n))) for n in range(150 * ROUNDS))
    )
