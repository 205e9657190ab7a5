"""What the two encoding validators share: one finding for each accident, and how much it matters."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from snapstore.check.api import CAUSE, USER, Document, Problem, Span, is_silenced
from snapstore.check.findings import ERROR, WARNING
from snapstore.composition.effects import DAMAGED_TEXT

_MANIFEST_KEYS_IN_USE = ("name", "main", "exports", "dsh")
_MOST_LINES_LISTED = 8


def _values(document: Document) -> list[tuple[int, int]]:
    """Where the keys and scalars that the host acts on lie."""
    if document.role.syntax == "json":
        spans = [
            document.span((key,))
            for key in _MANIFEST_KEYS_IN_USE
            if document.span((key,)) != document.span(())
        ]
        return sorted((key, end) for key, _, end in spans)
    parents = {route[:-1] for route in document.parsed.spans if route}
    return sorted(
        (key, end) for route, (key, _, end) in document.parsed.spans.items() if route not in parents
    )


def by_severity(document: Document, rule: str, spans: Iterable[Span]) -> Iterator[tuple[str, list[Span]]]:
    """Damage to an installed package's comments or description changes nothing that the host does."""
    values = [] if document.owner == USER else _values(document)
    groups: dict[str, list[Span]] = {ERROR: [], WARNING: []}
    # One long line may hold many thousands of spans.
    silenced = cache(lambda line: is_silenced(document, line, rule))
    for span in spans:
        at = bisect_right(values, (span.start, len(document.text)))
        matters = document.owner == USER or (at > 0 and span.start < values[at - 1][1])
        if not silenced(document.position(span.start)[0]):
            groups[ERROR if matters else WARNING].append(span)
    yield from ((severity, group) for severity, group in groups.items() if group)


def listed(lines: list[int]) -> str:
    numbers = ", ".join(map(str, lines[:_MOST_LINES_LISTED]))
    return f"line{'s' * (len(lines) > 1)} {numbers}" + " and more" * (len(lines) > _MOST_LINES_LISTED)


def accident(rule: str, severity: str, spans: list[Span], message: str, hint: str) -> Problem:
    position: Callable[[int], tuple[int, int]] = spans[0].document.position
    lines = sorted({position(span.start)[0] for span in spans})
    if others := lines[1:]:
        message += f"; also on {listed(others)}"
    effect = DAMAGED_TEXT if severity == ERROR else "none: the host does not use this text"
    return Problem(rule, severity, spans[0], message, effect, hint, relation=CAUSE, lines=lines)
