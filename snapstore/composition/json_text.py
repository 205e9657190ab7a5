"""JSON as JavaScript's JSON.parse reads it."""

import json
import re
from typing import Any

from snapstore.composition.parsed import Parsed, failed

MOST_DEPTH = 200
STRING = r'"(?:[^"\\\n]|\\.)*+"'


class _NotJson(Exception):
    pass


def _refuse(word: str) -> None:
    raise _NotJson(word)


def _integer(digits: str) -> int | float:
    return int(digits) if len(digits) < 16 else float(digits)


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MOST_DEPTH + 1):
        nested = [
            item.values() if isinstance(item, dict) else item
            for item in level
            if isinstance(item, list | dict)
        ]
        if not nested:
            return False
        level = [item for items in nested for item in items]
    return True


def _explain(text: str, error: json.JSONDecodeError) -> Parsed:
    at = error.pos
    if "trailing comma" in error.msg:
        return failed("syntax", at, "a comma follows the last item")
    if not text.strip():
        return failed("syntax", 0, "the file is empty")
    if at >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
        return failed("syntax", min(at, len(text.rstrip())), "the file ends in the middle of a value")
    if text.startswith(("//", "/*"), at):
        return failed("syntax", at, "JSON has no comments")
    if error.msg.startswith("Invalid control") and text[at] in "\r\n":
        return failed("syntax", at, "the string is not closed before the end of the line")
    message = error.msg.removesuffix(" at")
    return failed("syntax", at, message[0].lower() + message[1:])


def parse_json(text: str) -> Parsed:
    too_deep = failed("limit", 0, f"it is nested deeper than the limit of {MOST_DEPTH} levels")
    try:
        value = json.loads(text, parse_constant=_refuse, parse_int=_integer)
    except json.JSONDecodeError as error:
        return _explain(text, error)
    except _NotJson as word:
        at = next(match.start() for match in re.finditer(f"{STRING}|({word})", text) if match[1])
        return failed("syntax", at, f"{word} is not a JSON value")
    except RecursionError:
        return too_deep
    if text.count("[") + text.count("{") > MOST_DEPTH and _too_deep(value):
        return too_deep
    return Parsed(True, value, [], {})
