from collections.abc import Iterator

import click

from snapstore.check.findings import ERROR, Finding
from snapstore.cli.shell import Run, command
from snapstore.report.lines import Line, count
from snapstore.report.text import finding_lines

_MOST_WARNINGS = 3


def _lines(findings: list[Finding]) -> Iterator[Line]:
    """Warnings come at every start, and must not bury the errors."""
    warnings = [finding for finding in findings if finding.severity != ERROR]
    yield from finding_lines(warnings[:_MOST_WARNINGS])
    if rest := warnings[_MOST_WARNINGS:]:
        yield f"`snapstore check` shows {count(len(rest), 'more warning')}.", "yellow"
    yield from finding_lines(finding for finding in findings if finding.severity == ERROR)


@command(scoped=True, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="[--] [ARGS]...", type=click.UNPROCESSED)
@click.option("--rollback", is_flag=True, help="If the start fails, roll back and try once more.")
@click.option("--safe", is_flag=True, help="Start without third-party plugins, keeping keys and data.")
def start(run: Run, arguments: tuple[str, ...], rollback: bool, safe: bool) -> int:
    """Check, then run `dsh ARGS`, and remember a state that started.

    ARGS default to `web`. Everything after `--` goes to DSH. The exit code is DSH's.

    \b
    Examples:
      snapstore start web --port 8080
      snapstore start --rollback -- --profile web --no-open
      snapstore start --safe
    """
    from snapstore.operations.start import start as launch

    # The terminal is the host's, and so is stdout, where the sdk app speaks its protocol.
    run.snapstore.progress = lambda text: None
    return launch(
        run.snapstore,
        arguments,
        rollback=rollback,
        safe=safe,
        show=lambda found: run.tell(_lines(found)),
    )
