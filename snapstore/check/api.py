"""Everything that a validator needs. docs/validators.md shows one.

A validator is a module with `NAME`, `RULES` (each rule's name and explanation) and any of the
generators `check_document(document)`, `check_profile(profile)` and `check_home(home)`.
`check_document` must depend on the document's bytes, role and owner alone. An optional
`repair(document, evidence)` yields edits that need more than the file itself.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from snapstore.check.findings import ERROR, WARNING
from snapstore.composition.document import HOST, PACKAGE, USER, Document, Place
from snapstore.composition.home import Home
from snapstore.composition.profile import Profile
from snapstore.composition.rows import Row

__all__ = [
    "HOST", "PACKAGE", "USER", "Document", "Edit", "Evidence", "Home", "Place", "Problem", "Problems",
    "Profile", "Row", "Span", "Unchecked", "error", "is_silenced", "warning",
]  # fmt: skip

# How a problem relates to others in its file, so that one cause is reported once.
SYMPTOM, CAUSE, RUIN = "symptom", "cause", "ruin"


class Span(NamedTuple):
    """Characters of a document's text."""

    document: Document
    start: int
    end: int


class Edit(NamedTuple):
    """A certain repair: `text` replaces these characters of the problem's document."""

    start: int
    end: int
    text: str


class Problem(NamedTuple):
    rule: str
    severity: str
    # A value, some characters, a whole document, or the path of something that is no document.
    where: Place | Span | Document | str
    message: str
    effect: str
    hint: str = ""
    edits: Sequence[Edit] = ()
    # The file mode that repairs it.
    mode: int | None = None
    # A RUIN hides all else in its file; a CAUSE stands in for a SYMPTOM on or just after one of `lines`.
    relation: str = ""
    lines: Sequence[int] = ()

    @property
    def document(self) -> Document | None:
        where = self.where
        return None if isinstance(where, str) else where if isinstance(where, Document) else where.document


class Unchecked(NamedTuple):
    """Something that cannot be judged here, and why."""

    what: str


class Evidence(NamedTuple):
    """What `fix` knows beyond the file."""

    # The encoding that the user named.
    encoding: str | None
    # Earlier versions of the file, newest first.
    earlier: Callable[[], Iterable[bytes]]


Problems = Iterator[Problem | Unchecked]


def error(
    rule: str,
    where: Place | Span | Document | str,
    message: str,
    effect: str,
    hint: str = "",
    edits: Sequence[Edit] = (),
) -> Problem:
    return Problem(rule, ERROR, where, message, effect, hint, edits)


def warning(
    rule: str, where: Place | Span | Document | str, message: str, effect: str, hint: str = ""
) -> Problem:
    return Problem(rule, WARNING, where, message, effect, hint)


def is_silenced(document: Document, line: int, rule: str) -> bool:
    """True if `# snapstore: ignore[RULE]` ends that line, or stands alone on the line before."""
    if "snapstore:" not in document.text:
        return False
    for number, start in ((line, r"(?:^|\s)"), (line - 1, r"^\s*")):
        text = document.text[slice(*document.line_span(number))] if number else ""
        comment = re.search(start + r"(?:#|//)\s*snapstore:\s*ignore\[([^]]*)\]", text)
        if comment and {rule, rule.partition("/")[0]} & set(comment[1].replace(" ", "").split(",")):
            return True
    return False
