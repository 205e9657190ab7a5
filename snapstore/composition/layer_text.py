"""Take entries out of a layer, or move them to another, keeping their text and comments."""

import re
from collections.abc import Callable
from typing import Any

from snapstore.composition.document import BOM, LAYER, Document, parse
from snapstore.composition.parsed import Route, as_flow

# A patch's value, and its text as an item of a top-level list.
Piece = tuple[Any, str]


def item_lines(document: Document, route: Route) -> tuple[int, int]:
    """The whole lines of a block-style list item, from its dash, without the last line end."""
    _, start, end = document.span(route)
    dash, last = (max(0, len(document.text[:at].rstrip()) - 1) for at in (start, end))
    return document.line_span(document.position(dash)[0])[0], document.line_span(document.position(last)[0])[
        1
    ]


def _piece(value: Any, text: str) -> Piece:
    """Text that does not stand on its own, as in flow style or with an alias, is written anew."""
    text = text.replace("\r\n", "\n").removeprefix(BOM).lstrip("\n") + "\n"
    sound = (
        re.search(r"(?m)^-\s", text) and "\n---" not in "\n" + text and parse(text, LAYER).value == [value]
    )
    return value, text if sound else f"- {as_flow(value)}\n"


def pieces(document: Document | None, wanted: Callable[[dict[str, Any], bool], bool]) -> list[Piece]:
    """The entries for which `wanted(entry, is_row)` holds; an insert is judged row by row."""
    found: list[Piece] = []
    start = 0
    for at, patch in enumerate(document.value if document and isinstance(document.value, list) else ()):
        assert document
        end, rows = item_lines(document, (at,))[1], patch.get("insert") if isinstance(patch, dict) else None
        if not isinstance(rows, list) or not rows:
            if wanted(patch if isinstance(patch, dict) else {}, False):
                found.append(_piece(patch, document.text[start:end]))
        elif kept := [n for n, row in enumerate(rows) if wanted(row if isinstance(row, dict) else {}, True)]:
            cuts = [item_lines(document, (at, "insert", n)) for n in range(len(rows)) if n not in kept]
            edges = [
                start,
                *(edge for first, last in cuts for edge in (first - len(document.line_end), last)),
                end,
            ]
            text = "".join(
                document.text[first:last] for first, last in zip(edges[::2], edges[1::2], strict=True)
            )
            found.append(_piece(patch | {"insert": [rows[n] for n in kept]}, text))
        start = end
    return found


def layer_of(found: list[Piece], like: Document | None) -> bytes:
    """A layer of these pieces, with the line ends and closing comments of `like`."""
    tail = re.search(r"(?m)(?:^[ \t]*(?:#.*)?\r?\n)*\Z", like.text[-8000:]) if like else None
    text = ("".join(text for _, text in found) or "[]\n") + (tail[0].replace("\r\n", "\n") if tail else "")
    return text.replace("\n", like.line_end if like else "\n").encode(errors="surrogateescape")
