"""JSON as JavaScript's JSON.parse reads it."""

import json
import re
from itertools import accumulate

from snapstore.composition.parsed import Parsed, failed

MOST_DEPTH = 200
STRING = r'"(?:[^"\\\n]|\\.)*+"'


class _NotJson(Exception):
    pass


def _refuse(word: str) -> None:
    raise _NotJson(word)


def _integer(digits: str) -> int | float:
    return int(digits) if len(digits) < 16 else float(digits)


def _too_deep(text: str) -> bool:
    """Judged on the text, since how deep Python's parser gets depends on the size of the stack."""
    if text.count("[") + text.count("{") <= MOST_DEPTH:
        return False
    # The last string lacks its closing quote if the text stops inside it.
    brackets = re.sub(STRING + r'?|[^"\[\]{}]+', "", text)
    return max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=0) > MOST_DEPTH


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
        return too_deep if _too_deep(text[: error.pos]) else _explain(text, error)
    except _NotJson as word:
        at = next(match.start() for match in re.finditer(f"{STRING}|({word})", text) if match[1])
        return failed("syntax", at, f"{word} is not a JSON value")
    except RecursionError:
        return too_deep
    return too_deep if _too_deep(text) else Parsed(True, value, [], {})
