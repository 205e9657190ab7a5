from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from snapstore.cli.restore import restart_lines
from snapstore.cli.shell import Run, command, no_boot_option, profile_option
from snapstore.report.changes import comparison_lines
from snapstore.report.lines import Line
from snapstore.report.snapshots import MOST_PREVIEW_LINES
from snapstore.report.text import error_lines, finding_lines

if TYPE_CHECKING:
    from snapstore.operations.rollback import RolledBack


def rollback_lines(result: RolledBack) -> Iterator[Line]:
    yield from comparison_lines(result.changes, MOST_PREVIEW_LINES)
    moves = ", ".join(f"{name} to {id}" for name, id in result.sources.items())
    if result.saved:
        yield f"Rolled back {moves}. `snapstore undo` returns to what was there ({result.saved})."
    elif result.sources:
        yield f"Would roll back {moves}. Nothing changed."
    elif result.best:
        yield (
            f"No snapshot starts on this host, so nothing changed. The best candidate is {result.best[0]}:",
            "red",
        )
        yield from finding_lines(result.best[1])
        yield (
            f"`snapstore restore {result.best[0]}` takes it anyway; `snapstore start --safe` starts "
            "without plugins."
        )
    else:
        yield "No good snapshot differs from the present, so nothing changed."
    yield from (f"note: {note}" for note in result.notes)
    yield from () if result.best else error_lines(result.report)


@command(scoped=True)
@profile_option
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@no_boot_option
def rollback(run: Run, profile: str | None, dry_run: bool, no_boot: bool) -> int:
    """Return to the newest snapshot that starts.

    Healthy profiles stay as they are while others are broken. Run it again to go further back.
    """
    result = run.snapstore.rollback(profile=profile, dry_run=dry_run, boot=not no_boot)
    run.emit(result, rollback_lines(result))
    run.say(restart_lines(run) if result.saved else ())
    return int(not result.ok)
