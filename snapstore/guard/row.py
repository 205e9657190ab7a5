"""Add the guard's row to the text of a layer, or take it out, leaving every other byte alone."""

import json
import re
from copy import deepcopy
from typing import Any

from snapstore.composition import document
from snapstore.composition.parsed import Parsed, Route, dig
from snapstore.errors import Refused
from snapstore.guard import ROW_ID


def _parse(text: str) -> Parsed:
    parsed = document.parse(text, document.LAYER)
    if not parsed.ok or parsed.faults or not isinstance(parsed.value, list):
        raise Refused("it is not a valid layer; `snapstore check` says why")
    return parsed


def _find(entries: list[Any]) -> tuple[int, int] | None:
    for at, entry in enumerate(entries):
        for index, row in enumerate(rows if isinstance(rows := dig(entry, "insert"), list) else ()):
            if dig(row, "id") == ROW_ID:
                return at, index
    return None


def _verified(text: str, expected: list[Any]) -> str:
    parsed = document.parse(text, document.LAYER)
    # Compared as text, because NaN differs from itself.
    if parsed.faults or repr(parsed.value) != repr(expected):
        raise Refused(f"its layout is unusual, and the row {ROW_ID} cannot be changed in it safely")
    return text


def read_row(text: str) -> dict[str, Any] | None:
    entries = _parse(text).value if ROW_ID in text else []
    return dict(entries[found[0]]["insert"][found[1]]) if (found := _find(entries)) else None


def _quote(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _line_start(text: str, offset: int) -> int:
    return max(text.rfind("\n", 0, offset) + 1, text.startswith(document.BOM))


def _line_end(text: str, offset: int) -> int:
    return text.find("\n", offset - 1) + 1 or len(text)


def with_row(text: str, name: str, config: dict[str, Any]) -> str:
    text = without_row(text)
    parsed, entry = _parse(text), {"insert": [{"id": ROW_ID, "name": name, "config": config}]}
    _, start, end = parsed.spans[()]
    if text[start] == "[" and text[start:end] != "[]":
        end = parsed.spans[(len(parsed.value) - 1,)][2] if parsed.value else start + 1
        comma = ", " if parsed.value else ""
        return _verified(text[:end] + comma + _quote(entry) + text[end:], [*parsed.value, entry])
    lines = ["- insert:", f"    - id: {ROW_ID}", f"      name: {_quote(name)}", "      config:"]
    lines += [f"        {key}: {_quote(value)}" for key, value in config.items()]
    newline = "\r\n" if "\r\n" in text else "\n"
    indent = " " * (start - _line_start(text, start))
    block = (newline + indent).join(lines)
    if parsed.value:
        start = end = _line_end(text, end)
        block = indent + block + newline if text[end - 1] == "\n" else newline + indent + block
    return _verified(text[:start] + block + text[end:], [*parsed.value, entry])


def without_row(text: str) -> str:
    while ROW_ID in text and (found := _find((parsed := _parse(text)).value)):
        at, index = found
        entries = deepcopy(parsed.value)
        siblings = entries[at]["insert"]
        route: Route = (at, "insert", index) if len(siblings) > 1 else (at,)
        (siblings if len(siblings) > 1 else entries).pop(int(route[-1]))
        _, start, end = parsed.spans[route]
        _, list_start, list_end = parsed.spans[route[:-1]]
        if text[list_start] == "[":
            head, commas = re.subn(r",\s*\Z", "", text[:start])
            text = head + (text[end:] if commas else re.sub(r"\A\s*,", "", text[end:]))
        elif not entries:
            text = f"{text[:list_start]}[]{text[list_end:]}"
        else:
            head, end = text[: _line_start(text, text.rindex("-", 0, start))], _line_end(text, end)
            text = (head if text[end - 1] == "\n" else re.sub(r"\r?\n\Z", "", head)) + text[end:]
        text = _verified(text, entries)
    return text
