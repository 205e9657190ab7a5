from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from snapstore.cli.shell import Run, command, profile_option, reference_argument
from snapstore.report.changes import comparison_lines
from snapstore.report.lines import Line
from snapstore.report.snapshots import MOST_PREVIEW_LINES
from snapstore.report.text import error_lines

if TYPE_CHECKING:
    from snapstore.operations.restore import Restored


def restart_lines(run: Run) -> Iterator[Line]:
    from snapstore.host.running import running_hosts

    if running := running_hosts(run.snapstore.home):
        yield f"DSH is running (pid {', '.join(map(str, running))}); restart it to use these files.", "yellow"


def _done_lines(run: Run, result: Restored, closing: str, with_changes: bool = True) -> Iterator[Line]:
    yield from comparison_lines(result.changes, MOST_PREVIEW_LINES) if with_changes else ()
    yield closing if result.saved else f"The home already has this as in {result.source}; nothing changed."
    yield from error_lines(result.report) if result.report else ()
    yield from restart_lines(run) if result.saved else ()


@command(scoped=True)
@reference_argument()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@profile_option
@click.option("--plugin", metavar="NAME", help="Only this plugin, with its rows.")
@click.option("--confirm", is_flag=True, help="Go ahead without asking.")
def restore(
    run: Run, reference: str, paths: tuple[str, ...], profile: str | None, plugin: str | None, confirm: bool
) -> int:
    """Make the home, or part of it, equal to a snapshot.

    It shows what would change and asks first. A PATH counts from the home.

    \b
    Examples:
      snapstore restore before-upgrade
      snapstore restore good profiles/web/cordis.patch.yml --confirm
      snapstore restore 3fa2 --plugin dsh-notes
    """
    if not confirm:
        preview = run.snapstore.restore(reference, paths, profile=profile, plugin=plugin, preview=True)
        if not preview.changes.same:
            run.say(
                [
                    f"Restoring {preview.source} would change:",
                    *comparison_lines(preview.changes, MOST_PREVIEW_LINES),
                ]
            )
            if not run.confirm("Go ahead?"):
                run.emit(preview, ["Nothing changed." + " Pass --confirm to go ahead." * (not run.can_ask)])
                return 1
        reference = preview.source
    result = run.snapstore.restore(reference, paths, profile=profile, plugin=plugin)
    closing = f"Restored {result.source}. `snapstore undo` returns to what was there ({result.saved})."
    run.emit(result, _done_lines(run, result, closing, with_changes=confirm))
    return 0


@command(scoped=True)
@click.argument("id", required=False)
def undo(run: Run, id: str | None) -> None:
    """Revert the last restore, rollback, fix or exec.

    Each call goes one step further back. With the ID of a trash entry, it brings those files back instead.
    """
    if id is not None:
        from snapstore.cli.guard_trash import restored_lines
        from snapstore.guard.trash import restore_entry

        entry = restore_entry(run.snapstore, id)
        return run.emit(entry, restored_lines(entry))
    result = run.snapstore.undo()
    closing = f"Undone. `snapstore restore {result.saved}` returns to the state before this undo."
    return run.emit(result, _done_lines(run, result, closing))
