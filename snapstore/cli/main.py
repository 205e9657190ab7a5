"""The `snapstore` command. A subcommand's module is imported only when it is used."""

import io
import os
import sys
from importlib import import_module

import click

from snapstore import __version__
from snapstore.cli.shell import FORMATS, common_options

# Each command and its module, by task. A command is the attribute NAME or NAME_command there.
COMMANDS = {
    "When DSH will not start": {
        "check": "check",
        "rollback": "rollback",
        "fix": "fix",
        "bisect": "bisect",
        "explain": "explain",
    },
    "Save and restore": {
        "snapshot": "snapshot",
        "restore": "restore",
        "undo": "restore",
        "export": "transfer",
        "import": "transfer",
    },
    "Change things safely": {
        "exec": "change",
        "edit": "change",
        "start": "start",
        "watch": "watch",
        "hook": "hook",
    },
    "Look": {
        "status": "history",
        "list": "history",
        "show": "history",
        "diff": "history",
        "log": "history",
        "compose": "history",
        "journal": "upkeep",
    },
    "Guard against the agent": {
        "guard": "guard",
        "policy": "guard",
        "delete": "guard_trash",
        "trash": "guard_trash",
        "approvals": "guard_approvals",
        "allow": "guard_approvals",
        "revoke": "guard_approvals",
    },
    "Look after the store": {
        "verify": "upkeep",
        "prune": "upkeep",
        "pin": "upkeep",
        "unpin": "upkeep",
        "salvage": "upkeep",
        "adopt": "upkeep",
    },
    "Get started": {"demo": "demo", "completion": "completion"},
}
_MODULES = {name: module for group in COMMANDS.values() for name, module in group.items()}
_EXAMPLES = """\b
Examples:
  snapstore snapshot before-upgrade
  snapstore exec -- dsh plugin --profile web add some-plugin
  snapstore check || snapstore rollback

A REF is a snapshot's id or its prefix, a label, `latest` or `good`.
Exit codes: 0 done or healthy; 1 errors found, or refused; 2 wrong usage, or snapstore failed."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"snapstore.cli.{_MODULES[cmd_name]}")
        found: click.Command = getattr(module, f"{cmd_name}_command", None) or getattr(module, cmd_name)
        return found

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for task, names in COMMANDS.items():
            found = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(task):
                formatter.write_dl(
                    [(f"{name:10}", each.get_short_help_str(66)) for name, each in found if each]
                )


def root_command() -> click.Command:
    group = _Commands(
        "snapstore",
        params=list(common_options((*FORMATS, "sarif", "github"))),
        help="Snapshot, check and roll back a DeepSeek Harness home.",
        epilog=_EXAMPLES,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    return click.version_option(__version__, message="snapstore %(version)s")(group)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A console in a legacy code page cannot show every script.
            stream.reconfigure(errors="backslashreplace")
    try:
        # Patterns such as --exclude '*.log' are ours to match, on Windows too.
        root_command().main(prog_name="snapstore", windows_expand_args=False)
    finally:
        try:
            if sys.stdout:
                sys.stdout.flush()
        except OSError:
            # The reader has gone; Python would complain again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
