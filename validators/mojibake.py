"""Text that some program read in another encoding and saved again. Real text in any script passes."""

import codecs
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from snapstore.check.api import Document, Edit, Evidence, Problems, Span

from ._damaged_text import accident, by_severity, listed

if TYPE_CHECKING:
    from ._misread_gbk import MisreadGbk
    from ._misreading import Misreading

NAME = "mojibake"
RULES = {
    "misread": "UTF-8 text was read as GBK, Big5, Shift-JIS or a Windows code page and saved again, as "
    "`Get-Content | Set-Content` does in Windows PowerShell. A `?` marks a lost byte, which may have taken a "
    "quote or a line end with it. It is an error in your own files and in any row's values, and a warning in "
    "an installed package's comments or description. `fix` undoes it where nothing was lost, and otherwise "
    "takes the line from an earlier snapshot that explains the damage. It leaves the file alone if a "
    "line would remain that may be damaged, but too faintly to be reported.",
    "gbk": "The file is GBK that passes for UTF-8, where `目录` shows as `Ŀ¼`, or GBK that was read as "
    "Windows-1252 and saved again. `fix` converts it if an earlier snapshot proves the text, or with "
    "`--encoding gbk`.",
    "replaced": "U+FFFD stands where text was, as after a file in a legacy encoding was opened as UTF-8 and "
    "saved. The text is lost: retype it, or restore the file from a snapshot. One that stands alone passes.",
}
_REPLACED = r"\ufffd(?:[^\0-\x7f]{0,3}\ufffd)+|(?<=[A-Za-z])\ufffd(?=[A-Za-z])"
_MOST_SHOWN = 40
# Planning a repair weighs the whole file, so for a longer one that is left to `fix`.
_MOST_CHARACTERS_TO_PLAN = 32000


def _probable(document: Document, run: Misreading) -> str:
    """Where the last character has lost its last byte, the commonest one that starts with the others."""
    from ._common_characters import COMMONEST_HAN
    from ._surprise import COMMON_CJK_PUNCTUATION

    damaged = document.text[run.start : run.end]
    if run.codec != "GBK" or not (run.original.endswith("\ufffd") and damaged.endswith("?")):
        return run.original
    remains = damaged[-2:-1].encode("gb18030", "replace")
    likely = (each for each in "—" + COMMON_CJK_PUNCTUATION + COMMONEST_HAN if each.encode()[:2] == remains)
    return run.original[:-1] + next(likely, "\ufffd")


def _misread(document: Document, found: list[Misreading]) -> Problems:
    from ._misread_file import MisreadFile

    file = MisreadFile(document, found if len(document.text) <= _MOST_CHARACTERS_TO_PLAN else [])
    by_start, edits = {each.start: each for each in found}, file.edits()
    spans = [Span(document, each.start, each.end) for each in found]
    for severity, group in by_severity(document, f"{NAME}/misread", spans):
        runs = [by_start[span.start] for span in group]
        original = _probable(document, runs[0])[:_MOST_SHOWN].replace('"', "'")
        message = f'this is UTF-8 that was misread as {runs[0].codec}, probably "{original}"'
        if file.doubtful:
            hint = (
                f"{listed(file.doubtful)} may be damaged too; `snapstore fix` looks in earlier snapshots, or "
                "retype what is wrong and mark what is right with `# snapstore: ignore[mojibake]`"
            )
        elif all(run.reversible for run in runs):
            hint = "run `snapstore fix`"
        else:
            hint = (
                "some bytes are lost; `snapstore fix` looks for them in earlier snapshots, or retype the text"
            )
        yield accident("misread", severity, group, message, hint)._replace(edits=edits)


def _gbk(document: Document, found: MisreadGbk) -> Problems:
    spans = [Span(document, *span) for span in found.words]
    cause = "passes for UTF-8" if found.codec == "utf-8" else "was misread as Windows-1252"
    for severity, group in by_severity(document, f"{NAME}/gbk", spans):
        message = f'this is GBK that {cause}, probably "{found.words[group[0][1:]][:_MOST_SHOWN]}"'
        yield accident("gbk", severity, group, message, "run `snapstore fix --encoding gbk`")


def check_document(document: Document) -> Problems:
    if document.data.isascii() or b"\0" in document.data:
        return
    from ._misread_file import stretches
    from ._misread_gbk import misread_gbk

    # One stretch makes the point.
    if found := next(stretches(document.text), None):
        yield from _misread(document, found)
    elif gbk := misread_gbk(document.text):
        yield from _gbk(document, gbk)
    elif spans := [Span(document, *match.span()) for match in re.finditer(_REPLACED, document.text)]:
        message = "text was replaced by U+FFFD when the file was opened in the wrong encoding"
        for severity, group in by_severity(document, f"{NAME}/replaced", spans):
            yield accident("replaced", severity, group, message, "retype the text, or restore the file")


def _is_confirmed(document: Document, original: str, evidence: Evidence) -> bool:
    if evidence.encoding:
        return codecs.lookup(evidence.encoding).name in ("gbk", "gb2312", "gb18030")
    changed = set(original.encode().splitlines()) - set(document.data.splitlines())
    return any(changed.intersection(data.splitlines()) for data in evidence.earlier())


def repair(document: Document, evidence: Evidence) -> Iterator[Edit]:
    """Undo what an earlier version of the file proves, or the user's word for its encoding."""
    from ._misread_file import MisreadFile, stretches
    from ._misread_gbk import misread_gbk

    if runs := [run for found in stretches(document.text) for run in found]:
        yield from MisreadFile(document, runs).edits(evidence.earlier())
    elif (gbk := misread_gbk(document.text)) and _is_confirmed(document, gbk.original, evidence):
        yield Edit(0, len(document.text), gbk.original)
