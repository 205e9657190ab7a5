"""What the agent and the human are told. Our own findings and the agent's story are never mixed."""

from collections.abc import Callable, Iterable, Sequence

from snapstore.check.findings import Report
from snapstore.guard import command_text
from snapstore.guard.meter import Reading
from snapstore.guard.settings import Settings
from snapstore.guard.sizes import Size
from snapstore.guard.verdict import Need, Verdict
from snapstore.report import lines as pieces
from snapstore.report.masking import mask, printable
from snapstore.report.text import report_lines

_MOST_ITEMS = 8
_MOST_LINES = 100


def line(text: str, most: int = 1000, hide: Callable[[str], str] = mask) -> str:
    """One line without secrets, so that text from the agent cannot pose as a line of ours."""
    shown = printable(hide(text[: 20 * most]))
    return shown if len(shown) <= most else shown[:most] + "..."


def command(text: str, most: int) -> str:
    return line(text, most, lambda source: command_text.masked(source, most))


def _mask_excerpt(sentence: str) -> str:
    """A secret in the code that a sentence quotes ends with that code."""
    code, quote, rest = sentence.rpartition("`")
    return mask(code) + quote + mask(rest)


def some(
    items: Iterable[str], separator: str = ", ", most: int = _MOST_ITEMS, hide: Callable[[str], str] = mask
) -> str:
    distinct = list(dict.fromkeys(items))
    rest = [f"and {len(distinct) - most} more"] if len(distinct) > most else []
    return separator.join([*(line(item, hide=hide) for item in distinct[:most]), *rest])


def amount(size: Size) -> str:
    return f"{'at least ' * (not size.complete)}{pieces.count(size.files, 'file')}, {pieces.size(size.bytes)}"


def over_limit(reading: Reading, settings: Settings) -> str:
    if reading.damaged:
        return "The count of what this conversation has deleted is damaged."
    limit = f"{settings.meter_mib:g} MiB" + f" or {settings.meter_files:,} files" * bool(settings.meter_files)
    gone = f" Already gone ({amount(Size(reading.files, reading.bytes))}): {some(reading.gone)}."
    return f"This would take the conversation past its limit of {limit} deleted.{gone * bool(reading.gone)}"


def consequence(verdict: Verdict) -> str:
    """What a call would do, from the real files."""
    lines = []
    if verdict.lost:
        verb = "may remove up to" if verdict.is_upper_bound else "would remove"
        lines.append(f"It {verb} {amount(verdict.size)}: {some(effect.path for effect in verdict.lost)}")
    for action in ("write", "move"):
        if paths := [effect.path for effect in verdict.disputed if effect.action == action]:
            lines.append(f"It would {action} {some(paths)}")
    # What cannot be approved comes first, and so is never cut off.
    objections = sorted(verdict.objections, key=lambda objection: bool(objection.need))
    paths_last = sorted(objections, key=lambda o: bool(o.need and o.need.kind in ("delete", "write")))
    return "\n".join(filter(None, [*lines, some((o.why for o in paths_last), "\n", hide=_mask_excerpt)]))


def prompt(computed: str, story: str) -> str:
    said = f"\n\nThe agent says (not verified): {line(story, 400)}" if story else ""
    return f"Computed by snapstore:\n{computed}{said}"


def how_to_approve(id: str) -> str:
    return (
        f"A human must approve this. Ask the user to run `snapstore allow {id}` in their own terminal within "
        "five minutes, then repeat the same call. Until they have, stop."
    )


def denial(what: str, why: str, ways: Sequence[str], repeats: int) -> str:
    lines = [f"snapstore's guard denied: {command(what, 200)}", why, *dict.fromkeys(ways)]
    if repeats == 2:
        lines.append("This is the second denial for the same thing. Another spelling will not help.")
    elif repeats > 2:
        lines.append(
            f"STOP. This has been denied {repeats} times. Do not look for a way around; tell the user."
        )
    return "\n".join(filter(None, lines))


def grant(need: Need) -> str:
    return line(f"It allows one {need.kind} of {need.subject}{' or anything below it' * need.recursive}.")


def findings(report: Report) -> str:
    shown = [each if isinstance(each, str) else each[0] for each in report_lines(report)]
    # The last line is the verdict.
    return "\n".join(
        map(printable, [f"snapstore checked DSH's composition. {shown.pop()}", *shown[:_MOST_LINES]])
    )
