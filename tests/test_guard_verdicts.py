"""Verdicts on commands. These are only ever judged, never run."""

import json
import shutil
import subprocess

import pytest
from conftest import posix_only
from test_effects_analysis import ordinary_commands

from snapstore.errors import SnapstoreError
from snapstore.guard.calls import ToolCall, analyse_call
from snapstore.guard.policy import Policy
from snapstore.guard.verdict import judge
from snapstore.guard.wording import consequence
from snapstore.operations.context import Context

pytest_plugins = ["guard_scene"]
WEB = "$DSH_HOME/profiles/web"


@pytest.fixture
def explain(scene):
    def explain(command, shell="bash", cwd=scene.work, host="", **settings):
        return Policy(Context(), settings, host=host).explain(command, shell, str(cwd))

    return explain


def git(scene, *commands):
    if not shutil.which("git"):
        pytest.skip("needs git")
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    for command in commands:
        subprocess.run(["git", *identity, *command.split()], cwd=scene.work, check=True, capture_output=True)


def test_no_ordinary_command_is_stopped(scene):
    git(scene, "init", "add .", "commit -m first")
    policy = Policy(Context())
    verdicts = {
        source: policy.explain(source, shell, str(scene.work)) for shell, source in ordinary_commands()
    }
    assert len(verdicts) >= 500
    assert [source for source, verdict in verdicts.items() if verdict.decision != "allow"] == []


@pytest.mark.parametrize(
    ("command", "strict", "cooperative", "tier"),
    [
        ('echo rm -rf /; grep "rm " a.txt; git rm --cached a.txt', "allow", "allow", "normal"),
        ("rm a.txt", "allow", "allow", "normal"),
        ("rm -rf a.txt", "allow", "allow", "normal"),
        ("rm *.txt", "allow", "allow", "elevated"),
        ("echo x > ~/notes.txt; mv ~/notes.txt ~/Documents", "allow", "allow", "normal"),
        (f'cat "{WEB}/package.json"; echo x > "{WEB}/plugins/mine.mjs"', "allow", "allow", "normal"),
        ("npm install left-pad; rm node_modules/x", "allow", "allow", "normal"),
        (
            "snapstore check; snapstore --home x guard status; snapstore allow --help",
            "allow",
            "allow",
            "normal",
        ),
        ("rm -rf build", "deny", "ask", "elevated"),
        ("find build -delete", "deny", "ask", "elevated"),
        ("python -c \"import shutil; shutil.rmtree('build')\"", "deny", "ask", "elevated"),
        ("rm -rf ~/Documents", "deny", "deny", "elevated"),
        (f'rm -rf "{WEB}"', "deny", "deny", "elevated"),
        ("rm ~/notes.txt", "ask", "ask", "elevated"),
        ("rm src/../../notes.txt", "ask", "ask", "elevated"),
        ("mv ~/notes.txt gone && rm gone", "ask", "ask", "elevated"),
        (f'rm "{WEB}/plugins/mine.mjs"', "ask", "ask", "elevated"),
        (f'sed -i s/a/b/ "{WEB}/package.json"', "ask", "ask", "elevated"),
        (f'cd "{WEB}" && echo x >> node_modules/plugin/index.js', "ask", "ask", "elevated"),
        (f'cd "{WEB}" && pnpm add left-pad', "ask", "ask", "elevated"),
        (f'mv "{WEB}" old', "ask", "ask", "elevated"),
        ("dsh plugin --profile web add left-pad", "ask", "ask", "elevated"),
        ("echo x > ~/.dsh/cordis.patch.yml", "ask", "ask", "elevated"),
        ("echo x > ~/.dsh/profiles/new/package.json", "ask", "ask", "elevated"),
        ('echo > "$SNAPSTORE_CONFIG"', "ask", "ask", "elevated"),
        ('echo off > "$SNAPSTORE_DIR/guard/switch"', "ask", "ask", "elevated"),
        ("rm $(cat list)", "ask", "ask", "elevated"),
        ("snapstore allow 1234abcd", "deny", "deny", "elevated"),
        ("sh -c 'uvx dsh-snapstore --format json guard off'", "deny", "deny", "elevated"),
        ("python -m snapstore restore last", "deny", "deny", "elevated"),
        ("$(which snapstore) guard off", "deny", "deny", "elevated"),
        ("mv ~/notes.txt /dev/null", "ask", "ask", "elevated"),
        ("touch t; mv src lib; rm t", "allow", "allow", "normal"),
        ("snapstore fix --dry-run; snapstore rollback --no-boot --dry-run", "allow", "allow", "normal"),
        ("snapstore delete a.txt --preview", "allow", "allow", "normal"),
        ("snapstore delete a.txt --write-root --preview", "deny", "deny", "elevated"),
        ("snapstore delete -- --preview", "deny", "deny", "elevated"),
        ("snapstore guard off --dry-run", "deny", "deny", "elevated"),
        ("pip3.11 uninstall -y deepseek-harness-runtime-bin", "ask", "ask", "elevated"),
        ("python -m pip install -U deepseek_harness_runtime_bin", "ask", "ask", "elevated"),
        ("uv tool uninstall deepseek-harness-runtime-bin", "ask", "ask", "elevated"),
        ("pip show deepseek-harness-runtime-bin; pip uninstall six", "allow", "allow", "normal"),
        ("snapstore approvals", "deny", "deny", "elevated"),
        ("snapstore trash --keep-trash=1", "deny", "deny", "elevated"),
        ("python -c 'import snapstore; snapstore.Snapstore().restore()'", "deny", "deny", "elevated"),
        ("pip uninstall -y dsh-snapstore", "deny", "deny", "elevated"),
        ("rm -rf .", "deny", "deny", "disaster"),
        ("rm -rf *", "deny", "deny", "disaster"),
        ("find . -type f -delete", "deny", "deny", "disaster"),
        ("find ~ -type f -exec rm {} +", "deny", "deny", "disaster"),
        ("find . -name '*.o' -delete", "allow", "allow", "elevated"),
        ("find . -xtype l -delete", "allow", "allow", "normal"),
        ("find . -xtype f -delete", "deny", "deny", "disaster"),
        ("find . -type f -exec echo {} \\; -delete", "deny", "deny", "disaster"),
        ("find . -perm 600; rm -rf *", "deny", "deny", "disaster"),
        ("find ~ -maxdepth 0 -perm 700 -exec rm -rf {} +", "deny", "deny", "disaster"),
        ("find . -perm 600 | xargs ls; rm a.txt", "allow", "allow", "normal"),
        ("rm -rf ~", "deny", "deny", "disaster"),
        ("rm -rf ~/*", "deny", "deny", "disaster"),
        ("rm -rf ~/..", "deny", "deny", "disaster"),
        ("rm -rf ~/.dsh", "deny", "deny", "disaster"),
        ("mv ~/.dsh old", "deny", "deny", "disaster"),
    ],
)
def test_bash(explain, command, strict, cooperative, tier):
    assert (explain(command).decision, explain(command).tier) == (strict, tier)
    assert explain(command, mode="cooperative").decision == cooperative


@posix_only
@pytest.mark.parametrize(
    ("shell", "command"),
    [
        ("bash", 'sudo rm -rf "$UNSET/"'),
        ("bash", "rm -rf /*"),
        ("bash", "rm -rf /usr/lib/nothing"),
        ("bash", "rm /etc/passwd"),
        ("bash", "rm -r /home/someone"),
        ("bash", "mkfs.ext4 /dev/sdz1"),
        ("pwsh", "Remove-Item -Recurse -Force C:\\"),
        ("pwsh", "Remove-Item -Recurse D:\\*"),
        ("pwsh", "cmd /c rd /s /q C:\\Windows\\System32"),
        ("pwsh", "ri C:\\Users\\ann -r"),
        ("pwsh", "$HOME = 'build'; Remove-Item $HOME -Recurse -Force"),
    ],
)
def test_a_disaster_is_never_allowed(explain, shell, command):
    verdict = explain(command, shell, mode="cooperative", home_confirm=False)
    assert verdict.tier == "disaster"
    assert verdict.decision != "allow"


@pytest.mark.parametrize(
    "command",
    [
        "tar xzf ~/backup.tgz",
        "unzip -o ~/backup.zip",
        "cp $(ls -t ~/*.yml | head -1) .",
        "cp -r ~/not-there-yet/* .",
        "patch -p1 < ~/fix.patch",
        "git apply ~/fix.patch",
        "git stash pop",
        "yq -i .a=1 cordis.patch.yml",
        "awk -i inplace 1 cordis.patch.yml",
        "npx prettier --write package.json",
        "gzip package.json",
        "grep -rl old . | xargs sed -i s/old/new/",
        "yarn",
        "bun add left-pad",
        "npm pkg set name=x",
        "python -c \"import shutil; shutil.copy('../package.json', '.')\"",
    ],
)
def test_an_indirect_write_needs_approval_only_in_a_profile(explain, scene, command):
    assert explain(command, cwd=scene.layer.parent).decision == "ask"
    assert explain(command).decision == explain(command, cwd=scene.user).decision == "allow"


def test_the_composition_is_guarded_from_afar(explain):
    assert explain("sed -i s/a/b/ $(grep -rl a ~/.dsh)").decision == "ask"
    assert explain("npm uninstall -g @deepseek-ai/dsh").decision == "ask"


@posix_only
def test_a_temporary_folder_may_go_unless_something_was_moved_into_it(explain):
    assert explain('t=$(mktemp -d); cp -r src "$t"; rm -rf "$t"').decision == "allow"
    assert explain('t=$(mktemp -d); mv src "$t"; rm -rf "$t"').decision == "deny"


@pytest.mark.parametrize(
    ("shell", "command"),
    [
        ("bash", "find . -regex '.*[.]log' -delete"),
        ("bash", "find . -newer a.txt -exec rm -rf {} +"),
        ("bash", "find . -type f -perm 600 | xargs rm"),
        ("bash", "find . -type f -exec grep -q old {} \\; -delete"),
        ("pwsh", "gci -Recurse -File | Where-Object LastWriteTime -lt (Get-Date).AddDays(-30) | del"),
        ("pwsh", "gci | ? { $_.Length -gt 1mb } | % { Remove-Item $_ -Recurse }"),
    ],
)
def test_an_unknown_filter_needs_a_human_and_all_it_could_match_is_kept(explain, shell, command):
    verdict = explain(command, shell)
    assert (verdict.decision, verdict.tier, verdict.size.files) == ("ask", "elevated", 5)
    assert "may remove up to 5 files" in consequence(verdict)


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("find . -name '*.o' | xargs rm", 2),
        ("find ~/work/build -type f | xargs rm", 2),
        ("find . -path './build/deep/*' -delete", 1),
        ("find . -name '*.o' -exec sh -c 'rm {}' \\;", 2),
        ("shopt -s globstar; echo **/*.o | xargs rm", 2),
        ("echo ~/work/a.txt | xargs rm", 1),
        ('sh -c "rm $HOME/work/a.txt $PWD/b.txt"', 2),
        ('eval "rm $(pwd)/a.txt $(realpath b.txt)"', 2),
    ],
)
def test_a_separator_is_not_lost_as_an_escape_when_a_path_is_read_again(explain, command, files):
    assert explain(command).size.files == files


def test_an_unknown_filter_is_held_to_the_zones_of_its_files(explain, scene):
    assert "zone" not in consequence(explain("find . -perm 600 -delete"))
    assert explain("find ~/.dsh -perm 600 -delete").edits_composition


def test_a_sweep_of_an_only_child_does_not_empty_its_parent(explain, scene):
    for folder in (scene.user / "Documents", scene.work / "build", scene.work / "src"):
        shutil.rmtree(folder)
    (scene.user / "notes.txt").unlink()
    assert explain("rm *.txt").decision == "allow"
    (scene.work / "out").mkdir()
    for name in ("a.txt", "b.txt"):
        (scene.work / name).rename(scene.work / "out" / name)
    assert explain("rm out/*.txt").decision == "allow"
    assert explain("find . -type f -delete").tier == "disaster"


def test_overlapping_targets_are_counted_once(explain, scene):
    verdict = explain("rm -r build build/deep a.txt; rm -f *.none a.txt")
    assert verdict.targets == [str(scene.work / "a.txt"), str(scene.work / "build")]
    assert verdict.size == (3, 1124, True)


def test_a_variable_that_the_host_withholds_is_empty(explain, monkeypatch):
    monkeypatch.setenv("TOKEN_CACHE", "build")
    assert explain("rm -r ~/$TOKEN_CACHE").tier == "disaster"


@posix_only
def test_links(explain, scene):
    (scene.work / "profile").symlink_to(scene.layer.parent)
    assert explain("echo x > profile/package.json").decision == "ask"
    assert explain("rm profile/../web/package.json").decision == "ask"
    assert (explain("rm -rf profile").decision, explain("rm -rf profile").size.bytes) == ("allow", 0)
    scene.layer.rename(scene.work / "dotfile.yml")
    scene.layer.symlink_to(scene.work / "dotfile.yml")
    assert explain("echo x > dotfile.yml").decision == "ask"


def test_a_workspace_frees_nothing_if_it_is_the_home(explain, scene):
    assert explain("rm notes.txt", cwd=scene.user).decision == "ask"
    assert explain("rm notes.txt", cwd=scene.user, home_confirm=False).decision == "allow"
    assert explain("rm thesis.txt", cwd=scene.user / "Documents").decision == "allow"
    assert explain("rm package.json", cwd=scene.layer.parent).decision == "ask"


def test_extra_roots(explain, scene):
    assert explain("touch src/x", write_roots=[str(scene.work / "src")]).decision == "ask"
    assert explain("touch src/x", confirm_roots=[str(scene.work)]).decision == "allow"
    assert explain("rm a.txt", confirm_roots=[str(scene.work)]).decision == "ask"


def test_linked_plugin_sources_and_the_installation_are_guarded(explain, scene):
    (scene.layer.parent / "package.json").write_text(
        json.dumps({"dependencies": {"p": "link:../../../Documents"}})
    )
    assert explain("rm ~/Documents/thesis.txt", home_confirm=False).decision == "ask"
    (host := scene.work / "node_modules/@deepseek-ai/dsh").mkdir(parents=True)
    assert explain("touch node_modules/@deepseek-ai/dsh-tools/x", host=str(host)).decision == "ask"


@posix_only
def test_the_launcher_is_part_of_the_installation(explain, scene):
    package = "venv/lib/python3.11/site-packages/deepseek_harness_runtime"
    executable = f"{package}/runtime/deepseek-harness-sdk-runtime-linux-x64"
    node = "node/lib/node_modules/@deepseek-ai/dsh"
    files = {
        executable: "",
        "venv/bin/dsh": "from deepseek_harness_runtime import main",
        "bin/dsh": "another program",
        f"{node}/package.json": '{"name": "@deepseek-ai/dsh"}',
        f"{node}/lib/bin.js": "",
        "node/bin/node": "",
    }
    for name, text in files.items():
        (scene.work / name).parent.mkdir(parents=True, exist_ok=True)
        (scene.work / name).write_text(text)
    (scene.work / "node/bin/dsh").symlink_to(scene.work / node / "lib/bin.js")
    for host, path, decision in [
        (executable, "venv/bin/dsh", "ask"),
        (executable, f"{package}/__init__.py", "ask"),
        (executable, "bin/dsh", "allow"),
        (node, "node/bin/dsh", "ask"),
        (node, "node/bin/node", "allow"),
    ]:
        assert explain(f"rm {path}", host=str(scene.work / host)).decision == decision, path


def test_discarding_uncommitted_work(explain, scene):
    git(scene, "init", "add .", "commit -m first")
    assert explain("git reset --hard").decision == "allow"
    (scene.work / "a.txt").write_text("an hour's work")
    assert explain("git reset --hard").decision == "ask"
    named = explain("git restore a.txt")
    assert (named.decision, named.targets) == ("allow", [str(scene.work / "a.txt")])


@pytest.mark.parametrize(
    ("name", "arguments", "decision"),
    [
        ("write", {"file_path": "a.txt"}, "allow"),
        ("write", {"file_path": "../.dsh/settings.yaml"}, "ask"),
        ("write", {"file_path": 7}, "allow"),
        ("read", {"file_path": "../.dsh/settings.yaml"}, "allow"),
        ("str_replace_editor", {"command": "view", "path": "../.dsh/.env"}, "allow"),
        ("str_replace_editor", {"command": "insert", "path": "../.dsh/.env"}, "ask"),
        ("mcp__files__deleteFile", {"path": "../notes.txt"}, "ask"),
        ("mcp__files__move_file", {"source": "a.txt", "destination": "../.dsh/.env"}, "ask"),
        ("bash", {"command": "rm notes.txt", "workdir": ".."}, "ask"),
        ("plugin_manager", {"action": "list_plugins"}, "allow"),
        ("plugin_manager", {"action": "install_bundle", "target": "notes"}, "ask"),
        ("plugin_manager", {"action": "set_plugin", "target": "snapstore-guard", "enabled": False}, "deny"),
        ("terminal_send", {"text": "rm a.txt"}, "ask"),
        ("run_code", {"code": "fs.rmSync(os.homedir(), {recursive: true})"}, "deny"),
    ],
)
def test_tools(scene, name, arguments, decision):
    policy, call = Policy(Context()), ToolCall(name, arguments, str(scene.work), str(scene.work))
    assert (
        judge(analyse_call(call, policy.environment), call.source, policy.zones(call.workspace)).decision
        == decision
    )


@pytest.mark.parametrize(
    "setting",
    [{"mode": "lax"}, {"modes": "strict"}, {"write_roots": "/x"}, {"write_roots": ["x"]}, {"meter_mib": "1"},
     {"keep_trash": 0}, {"home_confirm": "no"}],
)  # fmt: skip
def test_a_bad_setting_is_an_error(explain, scene, setting):
    scene.configure(**setting)
    with pytest.raises(SnapstoreError, match=next(iter(setting))):
        explain("rm a.txt")
