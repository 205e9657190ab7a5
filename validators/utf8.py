"""Every file must be UTF-8. A leading BOM passes in YAML and code, and fails in JSON and `.env`."""

import re
from collections.abc import Iterator

from snapstore.check.api import CAUSE, RUIN, Document, Edit, Evidence, Problem, Problems, Span, error
from snapstore.composition.document import BOM, CODE, ENV
from snapstore.composition.effects import WONT_START
from snapstore.composition.wide_text import MARKS, wide_text

from ._damaged_text import accident, by_severity

NAME = "utf8"
RULES = {
    "bom": "A byte order mark stands where the host reads it as text: at the start of a JSON file or of "
    "`.env`, or further down in YAML. Notepad and Windows PowerShell add one. `fix` removes it.",
    "utf16": "The file, or a part appended to it, is UTF-16, which Windows PowerShell writes for `>` and "
    "`>>`. The host reads it as UTF-8. `fix` converts it.",
    "nul": "The file holds NUL bytes, as after a power cut or a full disk. The text is lost; restore the "
    "file from a snapshot.",
    "invalid": "Some bytes are not UTF-8, mostly because an editor saved the file in GBK or another legacy "
    "encoding. The host reads them as U+FFFD. `fix` converts the file when the encoding is certain or an "
    "earlier snapshot proves it, and otherwise takes `--encoding`.",
}
_INVALID = "[\udc80-\udcff]+"
_MOST_BYTES_TO_GUESS = 128 << 10
_FIX = "run `snapstore fix`"


def _ruined(document: Document) -> Problem | None:
    data, text = document.data, document.text
    marked = any(data.startswith(mark) for mark, _ in MARKS)
    if b"\0" not in data and not marked:
        return None
    if wide := wide_text(data):
        start = len(data[: wide[0]].decode(errors="surrogateescape"))
        message = "from here on the file is UTF-16, not UTF-8" if start else "the file is UTF-16, not UTF-8"
        edit = Edit(start, len(text), wide[1].removeprefix(BOM))
        return error("utf16", Span(document, start, start), message, document.effect, _FIX, [edit])
    restore = "restore it from " + ("your own backup" if document.role.secret else "a snapshot")
    if marked:
        message = "the file is UTF-16, not UTF-8, and is cut short or mixed with other text"
        return error("utf16", document, message, document.effect, restore)
    if document.role == CODE and data.strip(b"\0") == data:
        return None
    at = text.index("\0")
    message = "it holds NUL bytes" if data.strip(b"\0") else "it holds nothing but NUL bytes"
    return error("nul", Span(document, at, at), message, document.effect, restore)


def _byte_order_marks(document: Document) -> Iterator[Problem]:
    text, role = document.text, document.role
    for mark in re.finditer(f"(?m)^{BOM}+", text):
        start, line = mark.start(), document.position(mark.start())[0]
        if role == ENV:
            harmful = bool(re.match(r"[^#\r\n]*=", text[mark.end() : mark.end() + 200]))
        elif role.syntax == "json":
            harmful = start == 0
        else:
            start += start == 0
            harmful = role != CODE and start < mark.end() and not (document.parsed.ok and line > 1)
        if harmful:
            message = "a byte order mark (BOM) " + (
                "starts the file" if start == 0 else "stands inside the text"
            )
            edits = [Edit(start, mark.end(), "")]
            problem = error("bom", Span(document, start, mark.end()), message, document.effect, _FIX, edits)
            yield problem._replace(relation=CAUSE, lines=[line] if start else [])


def _rewritten(document: Document, text: str) -> list[Edit]:
    return [Edit(0, len(document.text), text)] if text != document.text else []


def _invalid_bytes(document: Document) -> Iterator[Problem]:
    spans = [Span(document, *match.span()) for match in re.finditer(_INVALID, document.text)]
    if not spans:
        return
    from charset_normalizer import from_bytes

    from ._legacy_encoding import plausible_readings

    whole = len(document.data) <= _MOST_BYTES_TO_GUESS
    first_line = document.line_span(document.position(spans[0].start)[0])[0]
    sample = (
        document.text[first_line : first_line + 4000].rpartition("\n")[0].encode(errors="surrogateescape")
    )
    readings, certain = plausible_readings(document.data if whole else sample)
    names = [reading.encoding for reading in readings[:3]]
    if names and not certain:
        # It knows many more code pages, but misjudges short CJK text, so it only ever adds a candidate.
        guess = from_bytes(document.data).best()
        names += [guess.encoding] if guess and guess.encoding not in names else []
    for severity, group in by_severity(document, f"{NAME}/invalid", spans):
        line = document.position(group[0].start)[0]
        if certain and whole:
            problem = accident("invalid", severity, group, f"these bytes are {names[0]}, not UTF-8", _FIX)
            yield problem._replace(edits=_rewritten(document, readings[0].text))
        elif names:
            samples = [
                f'{each.encoding} gives "{_sample(each.text, line)}"' for each in readings[:3] if whole
            ]
            hint = "; ".join(
                [f"run `snapstore fix --encoding NAME` with one of {', '.join(names)}", *samples]
            )
            yield accident(
                "invalid", severity, group, f"these bytes are not UTF-8, and probably {names[0]}", hint
            )
        else:
            hint = "retype the text, or run `snapstore fix` to look for it in earlier snapshots"
            yield accident("invalid", severity, group, "these bytes are not UTF-8: some are missing", hint)


def _sample(text: str, line: int) -> str:
    lines = re.split(r"\r\n?|\n", text)
    found = re.search(r"[^\0-\x7f]{1,16}", lines[line - 1] if line <= len(lines) else "")
    return found[0] if found else ""


def check_document(document: Document) -> Problems:
    if ruin := _ruined(document):
        effect = WONT_START if document.role == ENV and ruin.rule == "nul" else ruin.effect
        yield ruin._replace(relation=RUIN, effect=effect)
    elif not document.data.isascii():
        yield from _byte_order_marks(document)
        yield from _invalid_bytes(document)


def repair(document: Document, evidence: Evidence) -> Iterator[Edit]:
    """Convert from the encoding that the user names, or the one that gives back an earlier version's text."""
    if b"\0" in document.data or not re.search(_INVALID, document.text):
        return
    from ._legacy_encoding import plausible_readings, read_as

    if evidence.encoding:
        names = {evidence.encoding}
    else:
        readings = plausible_readings(document.data)[0] if len(document.data) <= _MOST_BYTES_TO_GUESS else []
        names = {*(reading.encoding for reading in readings), *_ALSO_TRIED}
    damaged = {at for at, line in enumerate(document.text.split("\n")) if re.search(_INVALID, line)}
    for data in evidence.earlier():
        known = set(data.decode(errors="surrogateescape").removeprefix(BOM).splitlines())
        texts = {read_as(document.data, name, known) or "" for name in names}
        lines = {text: enumerate(text.split("\n")) for text in texts if text}
        proven = [
            text
            for text in lines
            if any(at in damaged and line.rstrip("\r") in known for at, line in lines[text])
        ]
        if len(proven) == 1:
            yield from _rewritten(document, proven[0])
            return
    if evidence.encoding:
        yield from _rewritten(document, read_as(document.data, evidence.encoding) or document.text)


_ALSO_TRIED = ("gb18030", "cp950", "cp932", "cp949", *(f"cp{number}" for number in range(1250, 1259)))
