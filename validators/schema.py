"""Manifests, layers and presets must have the shape that the host expects. Unknown keys pass."""

import json
import os
import re
from functools import cache
from typing import Any

from snapstore.check.api import HOST, Document, Problems, Profile, error
from snapstore.composition import effects
from snapstore.composition.document import BOM, LAYER
from snapstore.composition.parsed import is_js

NAME = "schema"
RULES = {
    "shape": "A value is of the wrong kind, or a required key is missing. The JSON Schemas in "
    "`validators/schemas/` describe each file, and editors can use them too.",
    "row-name": "A row that would start has no plugin name, or one that is not text.",
    "group-config": "A group row's `config` must be the list of its rows.",
}
_FOLDER = os.path.join(os.path.dirname(__file__), "schemas")
_KINDS = {dict: "a mapping", list: "a list", str: "text", bool: "true or false", type(None): "empty"}


@cache
def _validator(role: str) -> Any:
    if not os.path.exists(path := os.path.join(_FOLDER, role + ".json")):
        return None
    from jsonschema import Draft7Validator

    with open(path, "rb") as file:
        return Draft7Validator(json.load(file))


def check_document(document: Document) -> Problems:
    if not document.parsed.ok or not (validator := _validator(document.role.name)):
        return
    written = re.search(r"(?m)^\s*+(?!#|---\s*$)\S", document.text.removeprefix(BOM))
    # An empty layer has a rule of its own.
    for fault in validator.iter_errors(document.value) if written or document.role != LAYER else ():
        route = tuple(fault.absolute_path)
        subject = (
            "the file" if not route else f"`{route[-1]}`" if isinstance(route[-1], str) else "this entry"
        )
        message = f"{subject} must be {fault.schema['description']}"
        if fault.validator == "type":
            message += f", but is {_KINDS.get(type(fault.instance), 'a number')}"
        yield error(
            "shape", document.at(*route), message, document.effect, "mend it, or run `snapstore rollback`"
        )


def check_profile(profile: Profile) -> Problems:
    for row in profile.all_rows:
        if row.enabled is False or (row.place.document.owner == HOST and not row.overridden):
            continue
        effect, config = effects.failed_row(profile.reader.behaviour, row.id), row.values.get("config")
        if not (isinstance(row.name, str) and row.name):
            hint = (
                "add `name:` with the plugin's package or path; to change an existing row, leave out "
                "`insert:`"
            )
            yield error(
                "row-name", row.where("name"), f"the row {row.id or ''} names no plugin", effect, hint
            )
        elif row.is_group and not isinstance(config, list) and not is_js(config):
            message = f"the config of the group {row.label} is not a list of rows"
            yield error(
                "group-config", row.where("config"), message, effect, "write `config: []` for an empty group"
            )
