"""UTF-8 that some program read in another encoding and saved again. Real text in any script passes."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from snapstore.check.api import Document, Edit, Evidence, Problems, Span

from ._damaged_text import accident, by_severity

if TYPE_CHECKING:
    from ._misreading import Misreading

NAME = "mojibake"
RULES = {
    "misread": "UTF-8 text was read as GBK, Big5, Shift-JIS or a Windows code page and saved again, as "
    "`Get-Content | Set-Content` does in Windows PowerShell. A `?` marks a lost byte, which may have taken a "
    "quote or a line end with it. It is an error in your own files and in any row's values, and a warning in "
    "an installed package's comments or description. `fix` undoes it where nothing was lost, and otherwise "
    "takes the line from an earlier snapshot that explains the damage.",
}
_WINDOW = r"(?s).{1,32000}[^\n]{0,32000}"
_MOST_SHOWN = 40


def _misreadings(document: Document) -> list["Misreading"]:
    """Those of the first damaged stretch: judging damaged text is slow, and one stretch makes the point."""
    if document.data.isascii() or b"\0" in document.data:
        return []
    from ._misreading import find_misreadings

    for window in re.finditer(_WINDOW, document.text):
        if found := find_misreadings(window[0]):
            at = window.start()
            return [each._replace(start=each.start + at, end=each.end + at) for each in found]
    return []


def _probable(document: Document, run: "Misreading") -> str:
    """Where the last character has lost its last byte, the commonest one that starts with the others."""
    from ._common_characters import COMMONEST_HAN
    from ._surprise import COMMON_CJK_PUNCTUATION

    damaged = document.text[run.start : run.end]
    if run.codec != "GBK" or not (run.original.endswith("\ufffd") and damaged.endswith("?")):
        return run.original
    remains = damaged[-2:-1].encode("gb18030", "replace")
    likely = (each for each in "—" + COMMON_CJK_PUNCTUATION + COMMONEST_HAN if each.encode()[:2] == remains)
    return run.original[:-1] + next(likely, "\ufffd")


def check_document(document: Document) -> Problems:
    by_start = {each.start: each for each in _misreadings(document)}
    spans = [Span(document, each.start, each.end) for each in by_start.values()]
    for severity, group in by_severity(document, f"{NAME}/misread", spans) if spans else ():
        runs = [by_start[span.start] for span in group]
        original = _probable(document, runs[0])[:_MOST_SHOWN].replace('"', "'")
        message = f'this is UTF-8 that was misread as {runs[0].codec}, probably "{original}"'
        edits = [Edit(run.start, run.end, run.original) for run in runs if run.reversible]
        lost = "some bytes are lost; `snapstore fix` looks for them in earlier snapshots, or retype the text"
        hint = "run `snapstore fix`" if len(edits) == len(runs) else lost
        yield accident("misread", severity, group, message, hint)._replace(edits=edits)


def repair(document: Document, evidence: Evidence) -> Iterator[Edit]:
    """Take each line that lost bytes from an earlier version whose misreading gives exactly that line."""
    lossy = (document.position(each.start)[0] for each in _misreadings(document) if not each.reversible)
    if not (lines := [line for line, _ in groupby(lossy)]):
        return
    from ._recovery import recover

    versions = [data.decode(errors="surrogateescape") for data in evidence.earlier()]
    for line in lines:
        start, end = document.line_span(line)
        originals = (recover(document.text[start:end], earlier) for earlier in versions)
        if original := next((text for text in originals if text and text != document.text[start:end]), None):
            yield Edit(start, end, re.sub(r"\r?\n", document.line_end, original))
