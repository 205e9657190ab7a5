"""Rewrite one inserted row as an override, keeping its text and comments."""

import re
from collections.abc import Iterator

from snapstore.check.api import Document, Edit, Row
from snapstore.composition.document import LINE_START, parse
from snapstore.composition.layer_text import item_lines
from snapstore.composition.parsed import Route


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip(" "))


def _attempts(document: Document, patch: Route, row: Route, alone: bool) -> Iterator[list[Edit]]:
    text = document.text
    (patch_start, patch_end), (start, end) = item_lines(document, patch), item_lines(document, row)
    shift = max(0, _indent(text[start:end]) - _indent(text[patch_start:patch_end]))
    moved = re.sub(rf"{LINE_START} {{0,{shift}}}", "", text[start:end])
    if alone:
        comments = "".join(
            " " * _indent(moved) + each for each in re.findall(r"#[^\r\n]*\r?\n?", text[patch_start:start])
        )
        yield [Edit(patch_start, end, comments + moved)]
        yield [Edit(*document.span(patch)[1:], text[slice(*document.span(row)[1:])])]
    else:
        line_end = start - len(document.line_end)
        yield [Edit(line_end, end, ""), Edit(patch_end, patch_end, document.line_end + moved)]


def as_override(row: Row) -> list[Edit]:
    """No edits unless the result parses to exactly the layer that is meant."""
    document, route = row.place
    if len(route) != 3 or not isinstance(at := route[0], int) or list(document.value[at]) != ["insert"]:
        return []
    rows = list(document.value[at]["insert"])
    # Each override lands right behind the insert, so the last repeat must move first to stay last.
    twins = (
        n for n, each in enumerate(rows) if isinstance(each, dict) and each.get("id") == row.values["id"]
    )
    route = (*route[:2], last := max(twins))
    moved = rows.pop(last)
    if row.is_group or "insert" in moved or moved.get("name") != row.name:
        return []
    meant = [*document.value[:at], *([{"insert": rows}] if rows else []), moved, *document.value[at + 1 :]]
    for edits in _attempts(document, route[:1], route, not rows):
        if parse(document.edited(edits), document.role).value == meant:
            return edits
    return []
