"""Turn a validator's problem into a finding: with a position, an excerpt, and no secret."""

from collections.abc import Iterable
from functools import lru_cache

from snapstore.check.api import Problem, Span
from snapstore.check.findings import Finding
from snapstore.composition.document import SETTINGS, Document, Place
from snapstore.report.masking import Source, mask

_CONTEXT_CHARACTERS = 70
_MOST_MESSAGE_CHARACTERS = 1000


@lru_cache(8)
def _source(document: Document) -> Source:
    return Source(document.text, document.role.secret)


def span_of(problem: Problem) -> Span | None:
    where = problem.where
    if isinstance(where, Place):
        key, _, end = where.document.span(where.route)
        return Span(where.document, key, end)
    return Span(where, 0, 0) if isinstance(where, Document) else where if isinstance(where, Span) else None


def _excerpt(span: Span, line: int) -> tuple[str, str, str] | None:
    document, start, end = span
    first, last = document.line_span(line)
    start = min(max(start, first), last)
    end = min(max(start, end), last, start + _CONTEXT_CHARACTERS)
    left, right = max(first, start - _CONTEXT_CHARACTERS), min(last, end + _CONTEXT_CHARACTERS)
    # In UTF-16 every other byte is a NUL, which would hide a secret from the search.
    if document.role.secret or document.role == SETTINGS or first == last or "\0" in document.text:
        return None
    cut = _source(document).excerpt
    return (
        "..." * (left > first) + cut(left, start),
        cut(start, end),
        cut(end, right) + "..." * (right < last),
    )


def to_finding(problem: Problem, profiles: Iterable[str] = ()) -> Finding:
    """`problem.rule` is the full name here, with its validator."""
    texts = problem.effect, problem.message, problem.hint
    line = column = excerpt = None
    if span := span_of(problem):
        path = span.document.shown
        line, column = span.document.position(span.start)
        excerpt = None if isinstance(problem.where, Document) else _excerpt(span, line)
        effect, message, hint = (_source(span.document).message(text, span.start) for text in texts)
    else:
        path = str(problem.where)
        effect, message, hint = map(mask, texts)
    return Finding(
        problem.rule,
        problem.severity,
        effect,
        tuple(sorted(filter(None, profiles))),
        path,
        line,
        column,
        message[:_MOST_MESSAGE_CHARACTERS],
        hint,
        excerpt,
        bool(problem.edits) or problem.mode is not None,
    )
