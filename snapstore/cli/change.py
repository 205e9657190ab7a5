"""The commands that wrap a change in a transaction."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from snapstore import Rejected
from snapstore.cli.shell import Run, command, no_boot_option, profile_option
from snapstore.report.changes import comparison_lines
from snapstore.report.lines import count
from snapstore.report.snapshots import MOST_PREVIEW_LINES
from snapstore.report.text import finding_lines, unchecked_lines

if TYPE_CHECKING:
    from snapstore.check.findings import Finding
    from snapstore.operations.transaction import Trial


class _CommandFailed(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


def _transact(run: Run, label: str, boot: bool, argv: list[str], again: Callable[[Trial], bool]) -> int:
    from snapstore.operations.commands import find_program, run_command

    program, code = find_program(run.snapstore, argv), 0
    errors: list[Finding] = []
    try:
        with run.snapstore.transaction(label, boot=boot) as trial:
            while True:
                run.progress("")
                if status := run_command(run.snapstore, program, output_to_stderr=run.json):
                    raise _CommandFailed(status)
                if not again(trial):
                    break
    except _CommandFailed as failure:
        code, verdict = failure.code, f"The command failed with exit code {failure.code}"
    except Rejected as rejection:
        code, errors, verdict = 1, rejection.findings, "The change brought new errors"
    if trial.changes.same:
        verdict = f"{verdict}; nothing that snapshots hold had changed." if code else "Nothing changed."
    elif code:
        verdict += (
            f", so it was taken back. The attempt is saved as {trial.after}; `snapstore undo` brings it back."
        )
    else:
        verdict = f"Kept, and saved as {trial.after}. `snapstore undo` reverts it."
    remaining = [
        f"note: {path} is outside the snapshots, and was not put back" for path in trial.not_put_back
    ]
    if old_errors := [] if code else trial.old_errors:
        remaining.append(
            f"note: the home still has {count(len(old_errors), 'error')} from before, shown above"
        )
    lines = [
        *comparison_lines(trial.changes, MOST_PREVIEW_LINES),
        *finding_lines([*errors, *old_errors]),
        *unchecked_lines(trial.unchecked),
    ]
    result = {"ok": not code, "exit_code": code, "before": trial.before.id, "after": trial.after}
    result |= {"changes": trial.changes, "findings": errors, "old_errors": old_errors}
    result |= {"unchecked": trial.unchecked}
    run.emit(result, [*lines, (verdict, "red" if code else "green"), *remaining])
    return code


@command("exec", scoped=True, context_settings={"allow_interspersed_args": False})
@click.argument("argv", nargs=-1, required=True, metavar="-- COMMAND...", type=click.UNPROCESSED)
@no_boot_option
def exec_command(run: Run, argv: tuple[str, ...], no_boot: bool) -> int:
    """Run a command, and take its changes back if it breaks DSH.

    \b
    Example:
      snapstore exec -- dsh plugin --profile web add some-plugin
    """
    from snapstore.report.masking import mask_command

    label = mask_command((os.path.basename(argv[0]), *argv[1:]))
    return _transact(run, label, not no_boot, list(argv), lambda trial: False)


@command(scoped=True)
@profile_option
@no_boot_option
def edit(run: Run, profile: str | None, no_boot: bool) -> int:
    """Edit a profile's layer, and keep only an edit that starts.

    The editor is $VISUAL or $EDITOR.
    """
    from snapstore.operations.commands import editor_command, layer_to_edit

    def again(trial: Trial) -> bool:
        if not run.can_ask or not (errors := trial.new_errors()):
            return False
        run.tell(finding_lines(errors))
        return run.confirm("Open the file again? Otherwise the edit is taken back.", default=True)

    name, path = layer_to_edit(run.snapstore, profile)
    return _transact(run, f"edit {name}", not no_boot, editor_command(path), again)
