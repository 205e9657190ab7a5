"""Snapshots, status and effective rows as text."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from snapstore.composition.parsed import as_flow, is_js
from snapstore.report.changes import comparison_lines
from snapstore.report.lines import Line, count, moment
from snapstore.report.text import error_lines

if TYPE_CHECKING:
    from snapstore.operations.history import Status
    from snapstore.operations.summary import Summary

MOST_PREVIEW_LINES = 40
_COLOURS = {"broken": "red", "booted": "green"}


def summary_line(summary: Summary) -> Line:
    grades = summary.profiles
    notes = [f"{name}: {grade}" for name, grade in grades.items() if grade != summary.state]
    notes += ["pinned"] * summary.pinned + ["partial"] * summary.partial
    if summary.kind == "import":
        notes.append("imported")
    elif not summary.partial and summary.state != "broken" and len(summary.good) < len(grades):
        notes.append("abandoned")
    remark = f"({', '.join(notes)})" if notes else ""
    text = (
        f"{summary.id}  {moment(summary.time)}  {summary.state:7}  {summary.host or '-':10}  "
        f"{summary.label} {remark}"
    )
    return text.rstrip(), _COLOURS.get(summary.state, "")


def _named(summary: Summary) -> str:
    return f"{summary.id} {summary.label}".rstrip() + f" ({moment(summary.time)}, {summary.state})"


def status_lines(status: Status, home: str, store: str) -> Iterator[Line]:
    yield f"home:      {home}"
    yield f"store:     {store} ({count(status.snapshots, 'snapshot')})"
    yield f"profiles:  {', '.join(f'{name} ({grade})' for name, grade in status.profiles.items()) or 'none'}"
    yield f"last good: {_named(status.good) if status.good else 'none'}"
    if status.base:
        yield ""
        yield f"{'No change' if status.changes.same else 'Changed'} since {_named(status.base)}"
        yield from comparison_lines(status.changes, MOST_PREVIEW_LINES)
    yield ""
    if status.profiles or not status.report.ok:
        yield from error_lines(status.report)
    else:
        yield "The home is missing, or has no profile.", "red"
    for name, grade in status.profiles.items():
        if grade == "broken" and name not in status.report.broken_profiles:
            yield f"But {failed_start(name)}", "red"


def failed_start(profile: str) -> str:
    return (
        f"{profile} did not start when it was last tried in this state; `snapstore check --boot` shows why, "
        "and `snapstore rollback` returns to a state that starts"
    )


def row_lines(rows: list[dict[str, Any]], margin: str = "") -> Iterator[Line]:
    """YAML, with each value's origin as a comment."""
    for row in rows:
        start = margin + "- "
        for key, origin in row["origins"].items():
            value, name = row[key], as_flow(key)
            if key == "config" and "config_origins" not in row:
                yield f"{start}{name}:  # {origin}"
                yield from row_lines(value, margin + "    ")
            elif key == "config" and isinstance(value, dict) and value and not is_js(value):
                yield f"{start}{name}:  # {origin}"
                for inner, item in value.items():
                    yield (
                        f"{margin}    {as_flow(inner)}: {as_flow(item)}  # "
                        f"{row['config_origins'].get(inner, origin)}"
                    )
            else:
                yield f"{start}{name}: {as_flow(value)}  # {origin}"
            start = margin + "  "
