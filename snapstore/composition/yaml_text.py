"""YAML as the host reads it: js-yaml's JSON schema plus `!!js`, built from ruamel.yaml's events."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from snapstore.composition.parsed import JS, Fault, Parsed, Route, as_key, failed
from snapstore.composition.yaml_scanner import JsYamlScanner
from snapstore.composition.yaml_strict import StrictScanner

# js-yaml's own limit.
MOST_DEPTH = 100
MOST_WRITTEN = 100_000
MOST_NODES = 1_000_000
MOST_FAULTS = 100
_TAG = "tag:yaml.org,2002:"
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
}
_NUMBER = re.compile(
    r"([-+]?0(?:b[01]{1,999}|o[0-7]{1,300}|x[0-9a-fA-F]{1,250}))|(?:[-+]?[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
)
_TYPES: dict[str, tuple[type, ...]] = {
    "null": (type(None),),
    "bool": (bool,),
    "int": (int,),
    "float": (int, float),
}
# ruamel.yaml refuses these anywhere or takes them for line ends; js-yaml judges them inside
# scalars alone. They pass through the scanner as private-use stand-ins of the same length.
_AWKWARD = "[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"
_STAND_IN = 0x100000
_REFUSED_IN_QUOTES = "[\U00100001-\U0010001f]"
_REFUSED_BARE = "[\U00100001-\U00100084\U00100086-\U0010009f\U0010fffe\U0010ffff]"


def _resolve(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if number[1]:
        return int(text, 0)
    value = float(text)
    return text if math.isinf(value) else int(value) if text.lstrip("+-").isdigit() else value


class _Stop(Exception):
    def __init__(self, kind: str, event: Any, message: str) -> None:
        self.fault = Fault(kind, event.start_mark.index, message)


class _Builder:
    def __init__(self, stream: Iterator[Any], any_tag: bool, stand_ins: bool, span_depth: int) -> None:
        self._next = stream.__next__
        self._any_tag, self._stand_ins, self._span_depth = any_tag, stand_ins, span_depth
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._nodes = self._deepest = self._end = 0
        self.faults: list[Fault] = []
        self.spans: dict[Route, tuple[int, int, int]] = {}

    def documents(self, several: bool) -> Any:
        value, seen = None, False
        self._next()
        while isinstance(event := self._next(), events.DocumentStartEvent):
            if seen and not several:
                raise _Stop("syntax", event, "a second document starts here, and the host reads exactly one")
            self.spans.clear()
            value, seen = self._node(self._next(), (), None), True
            self._next()
        return value

    def _node(self, event: Any, route: Route, key_start: int | None, is_key: bool = False) -> Any:
        if len(route) >= MOST_DEPTH:
            raise _Stop("limit", event, f"it is nested deeper than the limit of {MOST_DEPTH} levels")
        if len(self.spans) > MOST_WRITTEN:
            raise _Stop("limit", event, f"it holds more than the limit of {MOST_WRITTEN:,} values")
        if len(self.faults) >= MOST_FAULTS:
            raise _Stop("limit", event, f"it is not read any further after {MOST_FAULTS} faults")
        nodes, deepest, self._deepest = self._nodes, self._deepest, len(route)
        self._nodes += 1
        if isinstance(event, events.AliasEvent):
            value = self._alias(event, len(route))
        else:
            if event.anchor:
                self._anchors[event.anchor] = (None, MOST_NODES, 0)
            value = (
                self._scalar(event)
                if isinstance(event, events.ScalarEvent)
                else self._collection(event, route)
            )
            if event.anchor:
                self._anchors[event.anchor] = (value, self._nodes - nodes, self._deepest - len(route))
        self._deepest = max(deepest, self._deepest)
        if not is_key and len(route) <= self._span_depth:
            start = event.start_mark.index
            self.spans[route] = (start if key_start is None else key_start, start, max(start, self._end))
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise _Stop("syntax", event, "a value that starts with * is an alias, and this one has no anchor")
        value, size, height = self._anchors[event.anchor]
        self._nodes += size
        self._deepest, self._end = depth + height, event.end_mark.index
        if self._nodes > MOST_NODES or self._deepest >= MOST_DEPTH:
            raise _Stop(
                "limit",
                event,
                f"aliases expand past the limit of {MOST_NODES:,} values or {MOST_DEPTH} levels",
            )
        return value

    def _bad_tag(self, event: Any) -> None:
        if not self._any_tag:
            tag = str(event.tag).replace(_TAG, "!!")
            self.faults.append(
                Fault("tag", event.start_mark.index, f'the host cannot apply the tag "{tag}" here')
            )

    def _scalar(self, event: Any) -> Any:
        text, tag, self._end = event.value, event.tag, event.end_mark.index
        # Long text counts as many values, since whoever walks the result pays for each alias of it.
        self._nodes += len(text) // 16
        if self._stand_ins:
            if re.search(_REFUSED_IN_QUOTES if event.style in ('"', "'") else _REFUSED_BARE, text):
                self.faults.append(
                    Fault("syntax", event.start_mark.index, "the value holds a control character")
                )
            text = re.sub("[\U00100001-\U0010ffff]", lambda match: chr(ord(match[0]) - _STAND_IN), text)
        if tag is None:
            return text if event.style else _resolve(text)
        name = tag.removeprefix(_TAG)
        if name == "js" and not self._any_tag and (text or event.style):
            return {JS: text}
        if name in ("seq", "map") and not text and not event.style:
            return [] if name == "seq" else {}
        if type(value := _resolve(text)) in _TYPES.get(name, ()):
            return value
        if name not in ("str", "!"):
            self._bad_tag(event)
            # After a fault, an expression stands for a value that nobody should judge.
            return text if self._any_tag else {JS: text}
        return text if text or event.style or name == "str" else None

    def _collection(self, start: Any, route: Route) -> Any:
        is_list = isinstance(start, events.SequenceStartEvent)
        if start.tag not in (None, "!", _TAG + ("seq" if is_list else "map")):
            self._bad_tag(start)
        items: list[Any] = []
        pairs: dict[str, Any] = {}
        while not isinstance(event := self._next(), events.CollectionEndEvent):
            if is_list:
                items.append(self._node(event, (*route, len(items)), None))
                continue
            key = as_key(self._node(event, (*route, ""), None, is_key=True))
            if key in pairs:
                self.faults.append(
                    Fault("duplicate-key", event.start_mark.index, f'the key "{key}" is repeated')
                )
            pairs[key] = self._node(self._next(), (*route, key), event.start_mark.index)
        if start.flow_style:
            self._end = event.end_mark.index
        return items if is_list else pairs


def _syntax_fault(text: str, error: MarkedYAMLError) -> Fault:
    mark, problem = error.problem_mark or error.context_mark, str(error.problem)
    if "could not find expected ':'" in problem:
        mark, problem = (
            error.context_mark,
            "this line is neither a list item nor a name with a colon and a space",
        )
    elif "quoted scalar" in str(error.context) and "unexpected" in problem:
        mark, problem = error.context_mark, "the quote that opens here is never closed"
    elif "double-quoted" in str(error.context):
        problem = "inside double quotes a backslash starts an escape, and this one is not valid"
    elif "<block end>" in problem or "document start" in problem:
        problem = "this does not line up with the list or mapping before it"
    elif "mapping values" in problem:
        problem = "a second name with a colon cannot start here; check the indentation, or quote the value"
    return Fault("syntax", min(mark.index if mark else 0, len(text)), problem.replace("'", '"'))


# One command often meets the same text in the home and in several snapshots.
@lru_cache(16)
def parse_yaml(
    text: str, *, any_tag: bool = False, strict: bool = False, lockfile: bool = False, fast: bool = False
) -> Parsed:
    """`strict` follows the `yaml` package. `fast` uses the C parser, which is stricter than js-yaml."""
    if "\0" in text:
        return failed("syntax", text.index("\0"), "it holds a NUL character")
    scanned, stand_ins = re.subn(_AWKWARD, lambda match: chr(ord(match[0]) + _STAND_IN), text)
    yaml = YAML(typ="safe", pure=not fast)
    if not fast:
        yaml.Scanner = StrictScanner if strict else JsYamlScanner
    stream = yaml.parse(scanned if scanned.endswith(("\n", "\r")) else scanned + "\n")
    builder = _Builder(stream, any_tag, bool(stand_ins), 0 if lockfile else MOST_DEPTH)
    try:
        return Parsed(True, builder.documents(several=lockfile), builder.faults, builder.spans)
    except _Stop as stop:
        fault = stop.fault
    except MarkedYAMLError as error:
        fault = _syntax_fault(text, error)
    except YAMLError, ValueError, OverflowError, AssertionError:
        # ruamel.yaml has no position for an escape beyond Unicode or an unknown %YAML version.
        fault = Fault("syntax", 0, "it holds an escape or a directive that is not valid")
    return Parsed(False, None, [*builder.faults, fault], {})
