from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from snapstore.cli.shell import Run, command, profile_option
from snapstore.report.changes import comparison_lines
from snapstore.report.lines import Line
from snapstore.report.text import error_lines, place

if TYPE_CHECKING:
    from snapstore.operations.fix import Fixed


def _lines(result: Fixed) -> Iterator[Line]:
    verb = "repaired" if result.saved else "would repair"
    yield from (f"{verb} {place(finding)}: {finding.message}" for finding in result.repaired)
    yield from comparison_lines(result.changes)
    if result.saved:
        yield f"`snapstore undo` returns to what was there ({result.saved})."
    elif not result.repaired:
        yield "Nothing to repair." if result.report.ok else "No repair is certain, so nothing changed."
    yield from error_lines(result.report)
    for path, id in result.last_good.items():
        yield f"{path} was last good in {id}: `snapstore restore {id} {path}`"


@command()
@profile_option
@click.option("--dry-run", is_flag=True, help="Only show the repairs.")
@click.option("--encoding", metavar="NAME", help="The real encoding of files that are not UTF-8.")
def fix(run: Run, profile: str | None, dry_run: bool, encoding: str | None) -> int:
    """Apply the repairs that are certain, and check again.

    \b
    Examples:
      snapstore fix --dry-run
      snapstore fix --encoding gbk
    """
    from snapstore.operations.fix import fix as apply_repairs

    result = apply_repairs(run.snapstore, profile, encoding, dry_run)
    run.emit(result, _lines(result))
    # After a preview the faults are still there.
    return int(
        not result.report.ok or (dry_run and any(each.severity == "error" for each in result.repaired))
    )
