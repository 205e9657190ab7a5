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


def _without_name(document: Document, row: Route, keys: list[str]) -> Document:
    """Cut up to the next key or back to the last value, whichever spares the comments."""
    at, spans = keys.index("name"), [document.span((*row, key)) for key in keys]
    cuts = [(spans[at][0], after[0]) for after in spans[at + 1 :][:1]]
    cuts += [(before[2], spans[at][2]) for before in spans[:at][-1:]]
    edits = [Edit(start, end, "") for start, end in cuts if "#" not in document.text[start:end]]
    return document.with_edits(edits[:1])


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
    source = document
    # Newer hosts skip an override whose `name` is a path.
    if row.path:
        source = _without_name(document, route, list(moved))
        moved = {key: value for key, value in moved.items() if key != "name"}
    meant = [*document.value[:at], *([{"insert": rows}] if rows else []), moved, *document.value[at + 1 :]]
    for edits in _attempts(source, route[:1], route, not rows) if source.parsed.ok else ():
        if parse(text := source.edited(edits), document.role).value == meant:
            return [Edit(0, len(document.text), text)]
    return []
