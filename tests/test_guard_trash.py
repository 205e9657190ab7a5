"""What is deleted comes back as it was, and nothing newer is harmed."""

import os
import random
import shutil
import subprocess

import pytest
from conftest import contents, posix_only
from guard_scene import bash, id_after

from snapstore.errors import Refused
from snapstore.guard import trash
from snapstore.guard.consent import Denied

pytest_plugins = ["guard_scene"]


def delete(agent, path):
    return id_after("id", agent.tool("safe_delete", path=path))


@posix_only
@pytest.mark.parametrize("seed", range(8))
def test_a_random_tree_comes_back_after_a_real_command(agent, scene, seed):
    chance, folders = random.Random(seed), [scene.work / "build"]
    for number in range(40):
        path = chance.choice(folders) / (
            chance.choice(["a b", "文", ".x", "-f", "q'\"", "n\nl"]) + str(number)
        )
        if (kind := chance.random()) < 0.3:
            path.mkdir(chance.choice([0o700, 0o755]))
            folders.append(path)
        elif kind < 0.45:
            path.symlink_to(chance.choice([scene.user / "Documents", "../nowhere"]))
        else:
            path.write_bytes(chance.randbytes(5 << 20 if number == seed else chance.randrange(300)))
            path.chmod(chance.choice([0o600, 0o444, 0o755]))
    command = ["rm -rf build", "find build -delete", "find build -type f -delete", "rm -rf build/*"][seed % 4]
    scene.configure(mode="cooperative")
    agent.answers["approval"] = "allowed-once"
    before, receipt = contents(scene.user), agent.propose(*bash(command))
    subprocess.run(["bash", "-c", command], cwd=scene.work, check=True)
    assert contents(scene.user) != before
    assert trash.restore_entry(agent.context, receipt.trash).kept == []
    assert contents(scene.user) == before


def test_a_newer_file_stays_and_the_rest_comes_back(agent, scene):
    id = delete(agent, "build")
    (scene.work / "build").mkdir()
    (newer := scene.work / "build/out.o").write_text("newer")
    assert trash.restore_entry(agent.context, id)[1:] == ([str(scene.work / "build/deep")], [str(newer)])
    with pytest.raises(Refused, match="newer"):
        trash.restore_entry(agent.context, id)
    agent.tool("safety_undo", id=id, to="rescued")
    assert (newer.read_text(), (scene.work / "rescued/build/out.o").read_text()) == ("newer", "o" * 1000)


@posix_only
def test_links_are_never_followed(agent, scene):
    (scene.work / "link").symlink_to(scene.user / "Documents")
    delete(agent, "link")
    id = delete(agent, "src/main.py")
    (scene.work / "src").rmdir()
    (scene.work / "src").symlink_to(scene.user / "Documents")
    with pytest.raises(Refused):
        trash.restore_entry(agent.context, id)
    assert os.listdir(scene.user / "Documents") == ["thesis.txt"]


def test_a_file_that_a_rename_replaces_is_kept(agent, scene):
    entry = trash.find_entry(agent.context, agent.propose(*bash("mv a.txt b.txt")).trash)
    assert entry.paths == [str(scene.work / "b.txt")]


def test_undo_into_the_composition_needs_approval(agent, scene):
    agent.answers["approval"] = "allowed-once"
    id = delete(agent, str(scene.layer))
    agent.answers.clear()
    with pytest.raises(Denied, match="protected"):
        agent.tool("safety_undo", id=id)


def test_retention_gives_space_back(agent, scene):
    scene.configure(keep_trash=2)
    ids = []
    for seed in range(5):
        (scene.work / "large").write_bytes(random.Random(seed).randbytes(1 << 20))
        ids.insert(0, delete(agent, "large"))
    assert [entry.id for entry in trash.entries(agent.context)] == ids[:2]
    assert (scene.store / "guard/trash/store.db").stat().st_size < 3 << 20
    scene.configure(keep_trash_mib=0.5)
    shutil.copy(scene.work / "a.txt", scene.work / "small")
    newest = delete(agent, "small")
    assert [entry.id for entry in trash.entries(agent.context)] == [newest]


def test_from_a_terminal(scene):
    assert scene.run("delete", "build", "--preview", "--format", "json")["bytes"] == 1024
    assert not scene.store.exists()
    id = scene.run("delete", "build", "--format", "json")["id"]
    assert not (scene.work / "build").exists()
    assert "--force" in scene.run("delete", scene.user / "notes.txt", exits=1)
    scene.run("delete", scene.user / "notes.txt", "--force")
    assert "the user's home" in scene.run("delete", scene.user, "--force", exits=1)
    assert "notes.txt" in (listing := scene.run("trash", "--limit", "1")) and id not in listing
    scene.run("undo", id)
    assert (scene.work / "build/deep/more.o").read_text() == "m" * 24
    assert "does not exist" in scene.run("delete", "missing", exits=1)
