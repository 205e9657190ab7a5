"""Rows that a `cordis:include` row reads from a further file."""

import os
from typing import NamedTuple

from snapstore.composition import effects
from snapstore.composition.document import PRESET_ROWS, Document
from snapstore.composition.packages import path_of_import
from snapstore.composition.parsed import is_js, mapping
from snapstore.composition.reader import Reader
from snapstore.composition.rows import Row, apply_patches, flatten, make_rows

INCLUDE_PLUGINS = ("cordis:include", "@deepseek-ai/cordis-plugin-include")


class Include(NamedTuple):
    row: Row
    # Empty if the row names no file that the host would take.
    path: str
    # None if there is no such file.
    document: Document | None
    # They have ids of their own, and their relative names start at the file.
    rows: list[Row]


def find_includes(reader: Reader, rows: list[Row], folder: str, profile: str) -> list[Include]:
    includes: list[Include] = []
    seen = set()
    queue = [(row, folder) for row in rows]
    for row, base in queue:
        config = mapping(row.values, "config")
        if row.name not in INCLUDE_PLUGINS or not row.enabled or is_js(name := config.get("path")):
            continue
        if not (isinstance(name, str) and name.endswith((".yml", ".yaml", ".json"))):
            includes.append(Include(row, "", None, []))
            continue
        path = path_of_import(base, name)
        document = reader.optional(path, PRESET_ROWS, effects.failed_row(reader.behaviour, row.id), profile)
        # The host writes `initial` to a file that is missing.
        if document in seen or (not document and "initial" in config):
            continue
        inner = make_rows(document.value, document.at()) if document else []
        apply_patches(inner, [(config.get("patches"), row.where("config").at("patches"))])
        includes.append(Include(row, path, document, list(flatten(inner))))
        queue += [(each, os.path.dirname(path)) for each in includes[-1].rows]
        if document:
            seen.add(document)
    return includes
