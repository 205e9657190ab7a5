"""What a parser returns. Plain tuples, so that it can be cached."""

import re
from typing import Any, NamedTuple

# The way to a value from the root: list indexes and mapping keys.
Route = tuple[int | str, ...]
JS = "__jsExpr"


class Fault(NamedTuple):
    # "syntax", "duplicate-key", "tag" or "limit".
    kind: str
    offset: int
    message: str


class Parsed(NamedTuple):
    # False if there is no value to go on with.
    ok: bool
    # Shared by everyone who parses the same text: copy it before changing it.
    value: Any
    faults: list[Fault]
    # Character offsets of each value: where its key (or the item) starts, where it starts, where it ends.
    spans: dict[Route, tuple[int, int, int]]


def failed(kind: str, offset: int, message: str) -> Parsed:
    return Parsed(False, None, [Fault(kind, offset, message)], {})


def is_js(value: Any) -> bool:
    """A `!!js` expression, kept as the host keeps it and never evaluated."""
    return isinstance(value, dict) and JS in value


def truthy(value: Any) -> bool:
    """As in JavaScript, where an empty list or mapping is true and NaN is not."""
    return isinstance(value, list | dict) or (bool(value) and value == value)


def as_key(value: Any) -> str:
    """JavaScript's String(value), which is what an object key or a row id becomes."""
    if isinstance(value, list):
        return ",".join("" if item is None else as_key(item) for item in value)
    if isinstance(value, dict):
        return "[object Object]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def dig(value: Any, *keys: str) -> Any:
    """JavaScript's `value?.a?.b`."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def mapping(value: Any, *keys: str) -> dict[str, Any]:
    return found if isinstance(found := dig(value, *keys), dict) else {}


def as_flow(value: Any) -> str:
    """One line of YAML that the host reads back as `value`."""
    import json

    if is_js(value):
        return f"!!js {json.dumps(value[JS], ensure_ascii=False)}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_flow(key)}: {as_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_flow, value))}]"
    if isinstance(value, str) and re.fullmatch(r"(?!(?i:true|false|null)$)[^\W\d][\w./-]*", value):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return {"NaN": ".nan", "Infinity": ".inf", "-Infinity": "-.inf"}.get(text, text)
