import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from snapstore.cli.shell import Run, command
from snapstore.report.changes import comparison_lines
from snapstore.report.lines import Line, count, moment
from snapstore.report.snapshots import MOST_PREVIEW_LINES
from snapstore.report.text import finding_lines

if TYPE_CHECKING:
    from snapstore.operations.watch import Seen


def _lines(seen: Seen) -> Iterator[Line]:
    if seen.snapshot:
        verdict = "ok" if seen.report.ok else count(len(seen.report.errors), "error")
        yield f"{moment(time.time())}  {seen.snapshot}  {verdict}", "green" if seen.report.ok else "red"
    yield from comparison_lines(seen.changes, MOST_PREVIEW_LINES)
    yield from finding_lines(seen.report.findings)
    if seen.vanished:
        yield f"Configuration vanished: {'; '.join(seen.vanished)}.", "red"
        yield f"If that was not meant, `snapstore restore {seen.earlier}` brings it back."


@command(scoped=True)
def watch(run: Run) -> None:
    """Snapshot and check every change, until interrupted.

    With --format json, each change is one line.
    """
    from threading import Event

    from snapstore.host.scratch import STOP_SIGNALS, handling
    from snapstore.operations.watch import watch as follow

    stop = Event()
    with suppress(KeyboardInterrupt), handling(STOP_SIGNALS, lambda number: stop.set()):
        for number, seen in enumerate(follow(run.snapstore, stop)):
            run.emit(seen, _lines(seen))
            run.tell(() if number else [f"Watching {run.snapstore.home}. Ctrl-C stops."])
