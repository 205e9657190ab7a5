import itertools
import json
import os
import shutil

import pytest
from conftest import IN_BOX, MANIFEST, PATCH, WEB, cli, cli_json, contents, package_files, posix_only, write
from fault_injection import fail
from fault_scene import Scene

from snapstore import Refused, Snapstore, SnapstoreError

LAB = {"profiles/lab/package.json": json.dumps({"dsh": {"profile": {"bundles": IN_BOX}}})}


def test_restore_is_exact_and_undo_returns(home, snapstore):
    snapstore.snapshot("one")
    saved = contents(home)
    write(home / "cordis.patch.yml", "broken: [")
    write(home / WEB / "node_modules/notes/lib/new.js", "2")
    (home / WEB / "node_modules/notes/index.js").unlink()
    (home / PATCH).chmod(0o444)
    changed = contents(home)
    assert snapstore.restore("one").report.ok
    assert contents(home) == saved
    snapstore.undo()
    assert contents(home) == changed
    with pytest.raises(Refused, match="nothing to undo"):
        snapstore.undo()


def test_restore_works_when_the_home_is_gone(home, snapstore):
    snapstore.snapshot()
    saved = contents(home)
    shutil.rmtree(home)
    assert "snapstore rollback" in cli("check", code=2).stderr
    cli("restore", "latest", "--confirm")
    assert contents(home) == saved


def test_what_the_snapshot_could_not_hold_is_left_alone(home):
    Snapstore(packages=False, exclude=["*.log"]).snapshot()
    others = [".env", "sessions/a", WEB + "plugins/a.log", WEB + "node_modules/new/index.js", *LAB]
    for path in [*others, WEB + "plugins/gone.mjs"]:
        write(home / path, "")
    Snapstore().restore("latest")
    assert all((home / path).exists() for path in others)
    assert not (home / WEB / "plugins/gone.mjs").exists()


def test_undo_removes_the_profile_that_the_step_created(make_home, snapstore):
    home = make_home(files=LAB)
    snapstore.snapshot()
    shutil.rmtree(home / "profiles/lab")
    before = contents(home)
    snapstore.restore("latest")
    assert (home / "profiles/lab/package.json").exists()
    snapstore.undo()
    assert contents(home) == before


def test_restore_of_paths_or_one_profile(make_home, snapstore):
    home = make_home(files=LAB)
    snapstore.snapshot()
    for path in (PATCH, MANIFEST, *LAB):
        write(home / path, "changed")
    snapstore.restore("latest", [PATCH.replace("/", "\\")])
    snapstore.restore("latest", profile="lab")
    assert [(home / path).read_text() == "changed" for path in (PATCH, MANIFEST, *LAB)] == [
        False,
        True,
        False,
    ]
    snapstore.restore("latest", [home / MANIFEST])
    assert snapstore.check().ok
    for path in ("../outside", ".env", "profiles/web/none"):
        with pytest.raises(SnapstoreError, match=r"not a path inside|does not hold"):
            snapstore.restore("latest", [path])


def test_without_a_terminal_restore_only_previews(home, snapstore):
    snapstore.snapshot()
    write(home / PATCH, "[]\n")
    output = cli("restore", "latest", code=1).stdout
    assert "config.folder added" in output and "--confirm" in output
    assert (home / PATCH).read_text() == "[]\n"


def test_a_hard_linked_package_file_is_replaced_not_written_into(home, snapstore, tmp_path):
    snapstore.snapshot()
    index = home / WEB / "node_modules/notes/index.js"
    write(tmp_path / "pnpm-store", "version 2")
    index.unlink()
    os.link(tmp_path / "pnpm-store", index)
    snapstore.restore("latest")
    assert "apply" in index.read_text() and (tmp_path / "pnpm-store").read_text() == "version 2"


@posix_only
@pytest.mark.parametrize("linked", [PATCH, "profiles/web"])
def test_a_managed_link_is_restored_through_and_stays_a_link(home, snapstore, tmp_path, linked):
    shutil.move(home / linked, tmp_path / "dotfiles")
    (home / linked).symlink_to(tmp_path / "dotfiles")
    original = (home / PATCH).read_text()
    snapstore.snapshot()
    (home / PATCH).write_text("[")
    assert snapstore.rollback().ok
    assert (home / linked).is_symlink() and (home / PATCH).read_text() == original


@posix_only
def test_a_linked_package_is_never_entered(home, snapstore, tmp_path):
    snapstore.snapshot()
    write(tmp_path / "source/index.js", "mine")
    shutil.rmtree(home / WEB / "node_modules/notes")
    (home / WEB / "node_modules/notes").symlink_to(tmp_path / "source")
    source = contents(tmp_path / "source")
    snapstore.restore("latest")
    assert contents(tmp_path / "source") == source and not (home / WEB / "node_modules/notes").is_symlink()


def test_one_plugin_comes_back_with_its_rows_and_dependencies(make_home, snapstore):
    rows = "- insert:\n    - id: more-notes\n      name: notes\n    - id: more-tasks\n      name: tasks\n"
    home = make_home(
        package={"notes": {"manifest": {"dependencies": {"lib": "1"}}}, "tasks": {}},
        patch=f"# the inbox\n- id: notes\n  config: {{folder: inbox}}\n{rows}",
        files={WEB + "node_modules/lib/package.json": '{"version": "1"}'},
    )
    snapstore.snapshot()
    shutil.rmtree(home / WEB / "node_modules/notes")
    make_home(
        package={"tasks": {"manifest": {"version": "2.0.0"}}},
        patch="# newer\n- id: tasks\n  config: {due: today}\n",
        files={WEB + "node_modules/lib/package.json": '{"version": "2"}'},
    )
    before = contents(home)
    assert cli_json("restore", "latest", "--plugin", "notes", "--confirm")["report"]["ok"]
    assert (home / PATCH).read_text() == (
        "# newer\n- id: tasks\n  config: {due: today}\n# the inbox\n- id: notes\n  config: {folder: inbox}\n"
        "- insert:\n    - id: more-notes\n      name: notes\n"
    )
    assert json.loads((home / MANIFEST).read_text())["dsh"]["profile"]["bundles"] == [
        *IN_BOX,
        "notes",
        "tasks",
    ]
    packages = home / WEB / "node_modules"
    versions = [
        json.loads((packages / name / "package.json").read_text())["version"]
        for name in ("tasks", "lib", "notes/node_modules/lib")
    ]
    assert versions == ["2.0.0", "2", "1"]
    assert (packages / "notes/index.js").read_text() == package_files("notes", {})["index.js"]
    snapstore.undo()
    assert contents(home) == before


def test_one_plugin_keeps_its_place_in_the_layer(make_home, snapstore):
    layer = "# header\n- id: notes\n  config: %s\n- id: tasks\n  config: %s\n"
    home = make_home(package={"notes": {}, "tasks": {}}, patch=layer % (1, 1))
    snapstore.snapshot()
    write(home / PATCH, layer % (2, 2))
    snapstore.restore("latest", plugin="notes")
    assert (home / PATCH).read_text() == layer % (1, 2)


@pytest.mark.parametrize("present", ["", "{id: n, name: notes, config: 2}"])
def test_one_plugin_comes_back_into_a_group(make_home, snapstore, present):
    layer = "- insert:\n  - {id: g, name: 'cordis:group', group: true, config: [{id: t, name: tasks}, %s]}\n"
    packages = {"notes": {"listed": False}, "tasks": {"listed": False}}
    home = make_home(package=packages, patch=layer % "{id: n, name: notes, config: 1}")
    saved = snapstore.snapshot()
    write(home / PATCH, layer % present)
    assert snapstore.restore("latest", plugin="notes").report.ok
    assert not snapstore.restore("latest", plugin="notes").saved
    assert not snapstore.restore(saved.id, preview=True).changes.meaning
    write(home / PATCH, "[]\n")
    assert "cannot go back alone" in cli("restore", "latest", "--plugin", "notes", code=1).stderr


def test_one_plugin_does_not_take_a_row_from_another(make_home, snapstore):
    layer = "- insert:\n  - {id: shared, name: %s}\n"
    home = make_home(package={"notes": {}, "tasks": {}}, patch=layer % "notes")
    snapstore.snapshot()
    write(home / PATCH, layer % "tasks")
    assert "now belongs to tasks" in cli("restore", "latest", "--plugin", "notes", code=1).stderr


@posix_only
@pytest.mark.parametrize("kind", ["l", "f"])
def test_a_stored_tree_cannot_plant_a_link_for_later_restores_to_write_through(
    home, snapstore, tmp_path, kind
):
    write(outside := tmp_path / "outside", (home / PATCH).read_bytes())
    saved = snapstore.snapshot()
    with snapstore.session() as session:
        tree = session.by_id(saved.id).tree
        entry = session.trees.find(tree, PATCH)._replace(kind=kind, link=str(outside))
        forged = session.snapshots.add(session.trees.replace(tree, PATCH, entry), "", "manual", {})
        session.store.commit()
    write(home / PATCH, "[]")
    cli("restore", forged.id, "--confirm", code=2 if kind == "l" else 0)
    assert not (home / PATCH).is_symlink()


@posix_only
def test_a_managed_link_comes_back_with_a_deleted_home(home, snapstore, tmp_path):
    shutil.move(home / PATCH, tmp_path / "dotfiles")
    (home / PATCH).symlink_to(tmp_path / "dotfiles")
    snapstore.snapshot()
    shutil.rmtree(home)
    cli("rollback")
    assert (home / PATCH).readlink() == tmp_path / "dotfiles"


def test_a_failure_among_many_files_leaves_no_draft_and_a_retry_is_exact(tmp_path):
    scene = Scene(tmp_path, extra_files=400)
    real, calls = os.write, itertools.count()

    def write_but_one(descriptor, data):
        return fail() if next(calls) == 200 else real(descriptor, data)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SnapstoreError, match="nothing was changed"):
        patch.setattr(os, "write", write_but_one)
        scene.restore()
    assert contents(scene.home) == scene.two
    scene.restore()
    assert contents(scene.home) == scene.one
