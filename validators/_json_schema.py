"""Hold a value against one of our JSON Schemas.

Importing jsonschema takes longer than all the rest of a check. Our schemas ask only for types and for keys,
so a value made of shapes that the library has accepted before is valid, and the import is spared.
"""

import json
import os
from collections.abc import Iterator
from functools import cache
from typing import Any

from snapstore import cache as disk_cache

FOLDER = os.path.join(os.path.dirname(__file__), "schemas")


@cache
def _schema(name: str) -> Any:
    if not os.path.exists(path := os.path.join(FOLDER, name + ".json")):
        return None
    with open(path, "rb") as file:
        return json.load(file)


def _shapes(value: Any, schema: dict[str, Any], way: str = "") -> Iterator[tuple[str, ...]]:
    """Everything about `value` that the schema can see. No text of the user's is in it."""
    # In one shape, since a condition ties its keys together.
    asked = [
        key
        for part in (schema, schema.get("if", {}), schema.get("else", {}))
        for key in part.get("required", ())
    ]
    yield way, type(value).__name__, *(key for key in asked if isinstance(value, dict) and key in value)
    for key, inner in schema.get("properties", {}).items():
        if isinstance(value, dict) and key in value:
            yield from _shapes(value[key], inner, f"{way}/{key}")
    for item in value if isinstance(value, list) and "items" in schema else ():
        yield from _shapes(item, schema["items"], f"{way}/*")


def faults(value: Any, name: str) -> list[Any]:
    """jsonschema's errors; none if there is no schema of that name."""
    if not (schema := _schema(name)):
        return []
    shapes, accepted = set(_shapes(value, schema)), disk_cache.load(("shapes", name)) or set()
    if shapes <= accepted:
        return []
    from jsonschema import Draft7Validator

    if not (found := list(Draft7Validator(schema).iter_errors(value))):
        disk_cache.save(("shapes", name), accepted | shapes)
    return found
