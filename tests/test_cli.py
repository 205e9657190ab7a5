import os
import subprocess
import sys

import pytest
from conftest import PATCH, cli, cli_json, contents, posix_only, write

from snapstore.cli.main import COMMANDS

NAMES = [name for group in COMMANDS.values() for name in group]


def test_demo_needs_no_host_and_leaves_nothing(tmp_path):
    write(tmp_path / "temporary/.keep", "")
    env = os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(tmp_path / "temporary"))
    output = cli("demo", env=env).stdout
    assert "utf8/bom" in output and "Rolled back" in output and "no DSH found" in output
    assert list(contents(tmp_path / "temporary")) == [".keep"] and not contents(tmp_path / "user")


def test_help_is_grouped_by_task_and_names_every_command():
    output = cli("--help").stdout
    assert all(f"{task}:" in output for task in COMMANDS) and all(f"\n  {name} " in output for name in NAMES)
    assert "..." not in output.partition("When DSH")[2]


@pytest.mark.parametrize(
    "command", ["status", "list", "diff", "verify", "prune", "journal", "compose", "fix", "show good"]
)
def test_json_goes_to_stdout_alone(home, snapstore, command):
    snapstore.snapshot()
    assert isinstance(cli_json(*command.split()), dict)


def test_errors_are_short_and_have_their_exit_codes(home):
    assert "no snapshots" in cli_json("diff", code=2)["error"]
    assert "nothing to undo" in cli("undo", code=1).stderr
    assert "cannot use" in cli("check", "--dsh", home / "none", code=2).stderr
    assert "no profile 'lab'" in cli("check", "--profile", "lab", code=2).stderr
    assert "no format sarif" in cli("--format", "sarif", "list", code=2).stderr


def test_a_gbk_console_gets_every_script(home):
    cli("snapshot", "升级 😀")
    output = cli("list", env=os.environ | {"PYTHONIOENCODING": "gbk"}, encoding="gbk").stdout
    assert "升级 \\U0001f600" in output


def test_completion_offers_snapshot_ids(home, snapstore):
    saved = snapstore.snapshot("mine")
    env = os.environ | {
        "_SNAPSTORE_COMPLETE": "bash_complete",
        "COMP_WORDS": "snapstore restore ",
        "COMP_CWORD": "2",
    }
    assert {f"plain,{saved.id}", "plain,mine", "plain,good"} < set(cli(env=env).stdout.splitlines())
    assert "_SNAPSTORE_COMPLETE" in cli("completion", "zsh").stdout


@posix_only
def test_a_broken_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "snapstore", "explain"], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert done.stderr == b""


def on_a_terminal(*arguments, typed="", **variables):
    import pty
    from contextlib import suppress

    ours, theirs = pty.openpty()
    argv, output = [sys.executable, "-m", "snapstore", *arguments], b""
    with subprocess.Popen(argv, stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | variables):
        os.close(theirs)
        os.write(ours, typed.encode())
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                output += piece
    os.close(ours)
    return output.decode()


@posix_only
def test_on_a_terminal_restore_asks_and_colour_obeys_no_color(home, snapstore):
    snapstore.snapshot()
    write(home / PATCH, "[")
    assert "\x1b[31m" in on_a_terminal("check", NO_COLOR="") and "\x1b" not in on_a_terminal(
        "check", NO_COLOR="1"
    )
    on_a_terminal("restore", "latest", typed="n\n")
    assert not snapstore.check().ok
    on_a_terminal("restore", "latest", typed="y\n")
    assert snapstore.check().ok


@posix_only
def test_edit_offers_to_reopen_the_file(home, tmp_path):
    write(
        editor := tmp_path / "my editor",
        '#!/bin/sh\nif grep -q notes "$1"; then echo "[" > "$1"; else echo "[]" > "$1"; fi\n',
    )
    editor.chmod(0o755)
    assert "Open the file again?" in on_a_terminal("edit", typed="y\n", VISUAL=str(editor))
    assert (home / PATCH).read_text() == "[]\n"
