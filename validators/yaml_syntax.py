"""Layers must pass the host's js-yaml dialect; pnpm's and the other YAML files, their readers' rules."""

import re

from snapstore.check.api import SYMPTOM, Document, Edit, Problem, Problems, Span, error
from snapstore.composition.document import BOM, LAYER, LINE_START

NAME = "yaml"
RULES = {
    "syntax": "The file is not YAML that the host can read. Mend the place shown, or restore the file.",
    "duplicate-key": "One mapping has the same key twice, which the host refuses. Keep one.",
    "tag": "A value has a tag that the host does not know. An expression is written `!!js`, with two marks.",
    "empty": "A layer is empty or has only comments. The host wants a list, if only `[]`. `fix` adds it.",
    "items-after-empty-list": (
        "Entries were added to a new layer without removing its `[]`. `fix` removes it."
    ),
    "unquoted-scope": "YAML reserves `@`, so a name such as `@scope/plugin` needs quotes. `fix` adds them.",
    "merge-conflict": "The file still has the markers of a merge conflict. Keep one side and remove them.",
    "limit": "The file is nested deeper, or its aliases expand further, than snapstore reads.",
}
_FIX = "run `snapstore fix`"
_HINTS = {
    "duplicate-key": "keep one of them",
    "tag": "write `!!js` for an expression, or quote a value that starts with `!`",
    "limit": "simplify the file",
}
_EMPTY_LIST = rf"{LINE_START}{BOM}?(\[ *\][ \t]*)(\r\n?|\n|\Z|(?=#))"


def _stray_empty_list(document: Document, at: int) -> Problem | None:
    text = document.text
    empty, item = re.search(_EMPTY_LIST, text), re.search(rf"{LINE_START}{BOM}? *-(?=\s)", text)
    if (
        not (empty and item)
        or document.position(at)[0] != document.position(max(empty.start(1), item.end() - 1))[0]
    ):
        return None
    message = f"the list has entries, and also the `[]` on line {document.position(empty.start(1))[0]}"
    edit = Edit(empty.start(1), empty.end(), "")
    return error("items-after-empty-list", Span(document, at, at + 1), message, document.effect, _FIX, [edit])


def _known_slip(document: Document, at: int) -> Problem | None:
    """The commonest syntax errors, by their own names."""
    text, effect = document.text, document.effect
    if marker := re.search(r"(?m)^<{7} .*\n(?s:.*?)^={7}\r?$", text):
        place = Span(document, marker.start(), marker.start() + 7)
        return error("merge-conflict", place, "a merge conflict starts here", effect, "keep one side")
    if name := re.compile(r"@[\w.~-]+/[\w./@~-]+(?=[ \t]*(?:[,}\]\r\n]|\Z)|[ \t]+#|:\s)").match(text, at):
        edits = [Edit(*name.span(), f"'{name[0]}'")]
        place = Span(document, *name.span())
        return error("unquoted-scope", place, "a name that starts with @ needs quotes", effect, _FIX, edits)
    return _stray_empty_list(document, at)


def check_document(document: Document) -> Problems:
    if document.role.syntax != "yaml":
        return
    text, parsed = document.text, document.parsed
    for kind, at, message in parsed.faults:
        if kind == "syntax" and (slip := _known_slip(document, at)):
            yield slip
            continue
        hint = _HINTS.get(kind, "mend it here, or run `snapstore rollback`")
        if "backslash" in message:
            hint = "put a Windows path in single quotes"
        problem = error(kind, Span(document, at, at + 1), message, document.effect, hint)
        yield problem._replace(relation=SYMPTOM if kind == "syntax" else "")
    if document.role == LAYER and parsed.ok and document.is_blank:
        gap = document.line_end * (not text.endswith(("\n", "\r")) and bool(text.removeprefix(BOM)))
        edit = Edit(len(text), len(text), f"{gap}[]{document.line_end}")
        problem = error(
            "empty", document, "the layer has no entries, and no `[]`", document.effect, _FIX, [edit]
        )
        yield problem._replace(relation=SYMPTOM)
