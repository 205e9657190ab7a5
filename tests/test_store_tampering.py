"""Whatever a store says, a restore writes only inside the home."""

import os

import pytest
from conftest import PATCH, WEB, contents, posix_only, write
from fault_scene import NOTES, Scene

from snapstore import SnapstoreError
from snapstore.errors import Damaged
from snapstore.store.tree import FOLDER, LINK, Entry


@pytest.fixture
def scene(tmp_path):
    write(tmp_path / "outside/victim", "mine")
    before = contents(tmp_path / "outside")
    yield Scene(tmp_path)
    assert contents(tmp_path / "outside") == before


def forge(scene, path, make_entry):
    """Add a snapshot with valid hashes: "one", with another entry at `path`."""
    with scene.open().session() as session:
        trees, honest = session.trees, session.snapshots.newest_first()[0]
        entry = make_entry(trees, trees.put_bytes(b"forged", 0o644))
        session.snapshots.add(trees.replace(honest.tree, path, entry), "forged", "manual", honest.facts)
        session.store.commit()


def folder(trees, entries, link=""):
    return Entry(FOLDER, 0o755, trees.write(entries), link)


@pytest.mark.parametrize("name", ["..", ".", "", "../../../../outside/victim", "{}/outside/victim"])
def test_a_name_that_leads_elsewhere_is_refused(scene, name):
    name = name.format(scene.folder.as_posix())
    forge(scene, WEB + "plugins", lambda trees, file: folder(trees, {name: file}))
    with pytest.raises(Damaged, match="unsafe entry"):
        scene.open().restore("forged")
    assert contents(scene.home) == scene.two


@posix_only
def test_a_name_that_this_system_cannot_spell_is_refused(scene):
    forge(scene, NOTES + "\ud800", lambda _, file: file)
    with pytest.raises(SnapstoreError, match="cannot spell"):
        scene.open().restore("forged")
    assert scene.open().check().ok and contents(scene.home) == scene.two


@pytest.mark.parametrize("target", ["victim", "absent"])
def test_a_stored_link_target_never_directs_a_write(scene, target):
    forge(scene, PATCH, lambda _, file: file._replace(link=str(scene.folder / "outside" / target)))
    scene.open().restore("forged")
    assert (scene.home / PATCH).read_bytes() == b"forged" and not (scene.home / PATCH).is_symlink()


def test_a_stored_folder_link_never_directs_a_write(scene):
    outside = str(scene.folder / "outside")
    forge(scene, "profiles/lab", lambda trees, file: folder(trees, {"victim": file}, outside))
    scene.open().restore("forged")
    assert (scene.home / "profiles/lab/victim").read_bytes() == b"forged"


@posix_only
def test_a_link_planted_by_one_restore_is_not_entered_by_the_next(scene):
    outside, path = str(scene.folder / "outside"), NOTES + "door"
    forge(scene, path, lambda *_: Entry(LINK, 0, link=outside))
    scene.open().restore("forged")
    assert os.readlink(scene.home / path) == outside
    forge(scene, path, lambda trees, file: folder(trees, {"victim": file}, outside))
    scene.open().restore("forged")
    assert not (scene.home / path).is_symlink()
