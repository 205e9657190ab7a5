import json
import os
import shutil
import subprocess
import sys

import pytest
from conftest import MANIFEST, PATCH, ROOT, WEB, build_home, cli, cli_json, package_files, posix_only, write

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
DUPLICATE = "- insert:\n    - id: notes\n      name: notes\n"


def git(folder, *arguments, check=True):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.run(
        ["git", *identity, *arguments], cwd=folder, capture_output=True, encoding="utf-8", check=check
    )


def commits(folder):
    git(folder, "add", "-A")
    return git(folder, "commit", "--allow-empty", "-m", "change", check=False).returncode == 0


@pytest.fixture
def repository(tmp_path):
    write(tmp_path / "我的 dotfiles/.gitignore", "node_modules\n.env\n")
    git(tmp_path / "我的 dotfiles", "init")
    return tmp_path / "我的 dotfiles"


@pytest.mark.parametrize("folder", [".", "配置 files/dsh"])
def test_the_hook_judges_what_is_staged_against_the_installed_packages(repository, folder):
    home = build_home(repository / folder, package={"notes": {}}, files={".env": "DSH_X=1\n"})
    cli("hook", "install", cwd=home)
    assert commits(repository)
    write(home / PATCH, DUPLICATE)
    git(repository, "add", "-A")
    write(home / PATCH, "[]\n")
    refusal = git(repository, "commit", "-m", "broken", check=False)
    assert refusal.returncode and "duplicate-ids" in refusal.stderr
    (finding,) = cli_json("check", "--staged", cwd=home / WEB, code=1)["findings"]
    assert finding["path"] == f"{folder}/{PATCH}".removeprefix("./")
    git(repository, "add", "-A")
    write(home / PATCH, "[")
    write(home / "cordis.patch.yml", "untracked: [")
    (home / MANIFEST).unlink()
    git(repository, "commit", "--allow-empty", "-m", "sound")
    assert git(repository, "commit", "-am", "all of it", check=False).returncode


def test_the_hook_gates_a_plugin_in_a_worktree_with_a_hooks_path(repository, tmp_path):
    for name, text in package_files("notes", {}).items():
        write(repository / name, text)
    git(repository, "config", "core.hooksPath", str(tmp_path / "my hooks"))
    assert commits(repository)
    git(repository, "worktree", "add", "-b", "other", str(tree := tmp_path / "other tree"))
    assert "my hooks" in cli("hook", "install", tree).stdout
    assert commits(tree)
    write(tree / "package.json", "\ufeff" + (tree / "package.json").read_text())
    assert not commits(tree)
    cli("hook", "uninstall", tree)
    assert commits(tree) and not os.listdir(tmp_path / "my hooks")


@posix_only
@pytest.mark.parametrize(
    "script",
    [
        '#!/bin/sh\n[ "${0##*/}" = pre-commit ] && ! [ -e stop ]\n',
        f"#!{sys.executable}\nexit(__import__('os').path.exists('stop'))\n",
    ],
)
def test_an_existing_hook_keeps_working(repository, script):
    build_home(repository)
    write(hook := repository / ".git/hooks/pre-commit", script)
    hook.chmod(0o755)
    for _ in range(2):
        cli("hook", "install", repository)
    assert commits(repository)
    for path in ("stop", "cordis.patch.yml"):
        write(repository / path, "")
        assert not commits(repository)
        (repository / path).unlink()
    cli("hook", "uninstall", repository)
    assert hook.read_text() == script and os.access(hook, os.X_OK)


@posix_only
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs the project's repository")
def test_the_real_pre_commit_runs_our_hook(repository, real_user):
    build_home(repository, patch="[")
    git(repository, "add", "-A")
    argv = [sys.executable, "-m", "pre_commit", "try-repo", str(ROOT), "snapstore-check"]
    done = subprocess.run(
        argv,
        cwd=repository,
        capture_output=True,
        text=True,
        env=real_user | {"PRE_COMMIT_HOME": str(repository.parent / "pre-commit")},
    )
    assert done.returncode == 1 and "yaml/syntax" in done.stdout, done.stdout + done.stderr


def test_annotations_name_the_file_and_escape_users_text(repository):
    build_home(
        repository / "a,b", patch='- insert:\n    - {id: "x\\n::stop-commands::%0A", name: ./none.mjs}\n'
    )
    lines = cli("check", "a,b", "--format", "github", cwd=repository, code=1).stdout.splitlines()
    assert lines[0].startswith(f"::error file=a%2Cb/{PATCH},line=2,") and "%250A" in lines[0]
    assert all(line.startswith(("::error ", "::notice ")) for line in lines)
    sarif = json.loads(cli("check", "a,b", "--format", "sarif", cwd=repository, code=1).stdout)
    (result,) = sarif["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == f"a%2Cb/{PATCH}"


def test_the_index_is_judged_as_a_commit_would_take_it(repository):
    build_home(repository)
    git(repository, "add", "-A")
    write(repository / "cordis.patch.yml", "[]\n")
    git(repository, "add", "--intent-to-add", "cordis.patch.yml")
    cli("check", "--staged", cwd=repository)
    write(repository / PATCH, "[")
    git(repository, "add", PATCH)
    git(repository, "update-index", "--assume-unchanged", PATCH)
    write(repository / PATCH, "[]\n")
    assert PATCH in cli("check", "--staged", cwd=repository, code=1).stdout
