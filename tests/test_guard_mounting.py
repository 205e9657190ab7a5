"""Mounting, and the other commands, as a user runs them."""

import subprocess
import sys

from conftest import contents, posix_only
from guard_scene import bash

pytest_plugins = ["guard_scene"]
JSON = ("--format", "json")


def mounted(scene):
    return [mount["profile"] for mount in scene.run("guard", "status", *JSON)["mounts"]]


def test_uninstall_leaves_the_home_as_it_was(scene, new_host):
    before = contents(scene.home)
    scene.run("guard", "install", "--profile", "web", "--no-boot", "--write-root", "src")
    assert mounted(scene) == ["web"]
    assert str(scene.work / "src") in scene.run("policy", *JSON)["protected"]
    scene.run("guard", "install", "--no-boot")
    assert mounted(scene) == [None]
    assert scene.run("check", *JSON)["findings"] == []
    assert "every profile" in scene.run("guard", "uninstall", "--profile", "web", exits=1)
    scene.run("guard", "uninstall", "--no-boot")
    assert contents(scene.home) == before


def test_uninstall_removes_only_a_layer_that_install_made(scene):
    scene.layer.rename(scene.home / "cordis.patch.yml")
    before = contents(scene.home)
    for where in ([], ["--profile", "web"]):
        scene.run("guard", "install", *where, "--no-boot")
        scene.run("guard", "uninstall", "--no-boot")
        assert contents(scene.home) == before


@posix_only
def test_a_link_with_a_final_slash_is_deleted_as_a_link(scene, agent):
    for delete in (lambda: scene.run("delete", "link/"), lambda: agent.tool("safe_delete", path="link/")):
        (scene.work / "link").symlink_to("src")
        delete()
        assert (scene.work / "src/main.py").exists() and not (scene.work / "link").is_symlink()


@posix_only
def test_a_profile_that_has_never_started_can_be_guarded(scene, host):
    def script():
        assert "a human must approve" in (yield bash("rm -r build")).lower()

    scene.run("guard", "install", "--profile", "headless", "--mode", "cooperative")
    scene.turn(host, script())


def test_a_broken_layer_or_unknown_profile_is_left_alone(scene):
    scene.layer.write_text("- [oops\n")
    before = contents(scene.home)
    assert "not a valid layer" in scene.run("guard", "install", "--profile", "web", exits=1)
    assert "no profile" in scene.run("guard", "install", "--profile", "../x", exits=2)
    assert contents(scene.home) == before


def test_check_and_status_report_a_guard_that_cannot_run(scene):
    scene.run("guard", "install", "--profile", "web")
    sound = scene.layer.read_text("utf-8")
    scene.layer.write_text(sound + "- id: snapstore-guard\n  disabled: true\n", "utf-8")
    assert "guard/disabled" in scene.run("check")
    scene.layer.write_text(sound.replace('python: "', 'python: "/gone'), "utf-8")
    assert "guard/cannot-run" in scene.run("check", exits=1)
    assert "cannot run" in scene.run("guard", "status", exits=1)
    scene.run("guard", "install", "--profile", "web")
    assert scene.layer.read_text("utf-8") == sound


def test_a_test_runs_and_records_nothing(scene):
    before = contents(scene.root)
    verdict = scene.run("guard", "test", "--shell", "bash", *JSON, "--", "rm", "-rf", "build")
    assert [verdict[key] for key in ("decision", "tier", "bytes")] == ["deny", "elevated", 1024]
    assert verdict["targets"] == [str(scene.work / "build")]
    assert "allow" in scene.run("guard", "test", "--no-home-confirm", "--", "rm ../notes.txt")
    assert contents(scene.root) == before


def test_approvals_can_be_listed_and_revoked(scene):
    id = scene.run("allow", "--path", "src", "--kind", "delete", "--recursive", *JSON)["id"]
    assert id in scene.run("approvals")
    scene.run("revoke", id)
    assert scene.run("approvals", *JSON) == {"approvals": []}
    scene.run("allow", id, exits=1)
    scene.run("allow", "--path", "src", exits=2)
    assert "revoke" in scene.run("journal")


def test_without_the_parsers_the_trash_works_and_the_rest_explains(scene):
    def run(*arguments):
        code = "import sys; sys.modules['tree_sitter'] = None; from snapstore.cli.main import main; main()"
        return subprocess.run([sys.executable, "-c", code, *arguments], cwd=scene.work, capture_output=True)

    assert run("delete", "build").returncode == 0 and b"build" in run("trash").stdout
    assert b".[guard]" in run("guard", "install").stderr
