"""Results as JSON."""

import json
import math
from collections.abc import Mapping
from typing import Any


def _plain(value: Any) -> Any:
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if hasattr(value, "to_json"):
        return _plain(value.to_json())
    if hasattr(value, "_asdict"):
        return _plain(value._asdict() | ({"ok": value.ok} if hasattr(value, "ok") else {}))
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value]


def to_json(value: object) -> str:
    """ASCII only, which survives any console's code page and holds no raw control character."""
    return json.dumps(_plain(value)).replace("\x7f", "\\u007f")
