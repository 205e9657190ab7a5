from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from snapstore.cli.restore import restart_lines
from snapstore.cli.shell import Run, command, profile_option
from snapstore.report.lines import Line, count
from snapstore.report.masking import mask
from snapstore.report.text import finding_lines

if TYPE_CHECKING:
    from snapstore.operations.bisect import Bisected
    from snapstore.operations.bisect.changes import Change


def _text(change: Change) -> str:
    return f"{mask(change.description)} ({change.path}{f':{change.line}' if change.line else ''})"


def _lines(result: Bisected) -> Iterator[Line]:
    if not result.findings:
        yield "DSH starts, so there is nothing to bisect.", "green"
        return
    yield from finding_lines(result.findings)
    if not result.culprits:
        yield (
            "No change to the home explains this. The fault lies outside the snapshots: in the host, "
            "the credentials, the environment or a linked plugin's source.",
            "red",
        )
        return
    base = f"snapshot {result.base}" if result.base else "a stock profile"
    effort = f"{count(result.changes, 'change')}, {count(result.boots, 'boot')}"
    yield f"Compared {result.profile} with {base}: {effort}."
    for culprit in result.culprits:
        yield "This breaks the start:" if len(culprit) == 1 else "These break the start together:", "red"
        yield from (f"  {_text(change)}" for change in culprit)
    if result.remedy:
        yield "It starts with everything else kept, if you:"
        yield from (f"  {action}: {_text(change)}" for change, action in result.remedy.actions)


def _json(result: Bisected, saved: str | None) -> dict[str, Any]:
    def plain(change: Change) -> dict[str, Any]:
        words = {"kind": change.kind, "name": mask(change.name), "description": mask(change.description)}
        return words | {"path": change.path, "line": change.line}

    return result._asdict() | {
        "ok": not result.findings or bool(saved),
        "culprits": [[plain(change) for change in culprit] for culprit in result.culprits],
        "remedy": result.remedy
        and [plain(each) | {"action": action} for each, action in result.remedy.actions],
        "saved": saved,
    }


@command(scoped=True)
@profile_option
@click.option("--revert", is_flag=True, help="Revert what is found, without asking.")
@click.option("--disable", is_flag=True, help="Switch off what is found, without asking.")
def bisect(run: Run, profile: str | None, revert: bool, disable: bool) -> int:
    """Find the change that breaks the start, and take back just that.

    The search runs on scratch copies. It compares with the last good snapshot, or else with a stock profile.
    """
    from snapstore.operations.bisect import apply_remedy
    from snapstore.operations.bisect import bisect as search

    if revert and disable:
        raise click.UsageError("choose either --revert or --disable")
    result, saved = search(run.snapstore, profile, disable), None
    run.say(() if run.json else _lines(result))
    closing = []
    if result.remedy and (revert or disable or (not run.json and run.confirm("Do that now?"))):
        saved = apply_remedy(run.snapstore, result.remedy)
        closing = [f"Done. `snapstore undo` returns to what was there ({saved})."]
        closing += [
            f"{change.name} is off the list, but still installed. "
            "Remove it with `dsh plugin` before you add another version."
            for change, action in result.remedy.actions
            if change.kind == "package" and (action == "disable" or not change.roots)
        ]
    elif result.remedy:
        closing = [
            "Nothing changed. `snapstore bisect --revert` does that; `--disable` switches it off instead."
        ]
    run.emit(_json(result, saved), closing)
    run.say(restart_lines(run) if saved else ())
    return int(bool(result.findings) and not saved)
