"""Apply layers to get rows, as the host's applyEntryPatches does."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from snapstore.composition.document import Document, Place
from snapstore.composition.parsed import as_key, is_js, truthy
from snapstore.composition.scope import path_of_url
from snapstore.folders import rooted

GROUP_PLUGINS = ("cordis:group", "@deepseek-ai/cordis-plugin-group")


class Row:
    def __init__(self, values: dict[str, Any], place: Place, parent: Row | None, inserted: bool) -> None:
        self.values = dict(values)
        self.place = place
        self.parent = parent
        # False for a row that came in a group's replaced config, which no later patch can reach.
        self.inserted = inserted
        self.overridden: dict[str, Place] = {}
        self.children: list[Row] = []
        self.adopt(inserted and truthy(values.get("group")))

    def adopt(self, inserted: bool) -> None:
        holds_rows = self.is_group or truthy(self.values.get("group"))
        config = self.values.get("config") if holds_rows else None
        self.children = make_rows(config, self.where("config"), self, inserted)

    @property
    def id(self) -> str | None:
        return as_key(self.values["id"]) if truthy(self.values.get("id")) else None

    @property
    def name(self) -> Any:
        return self.values.get("name")

    @property
    def path(self) -> str:
        """The file that a host which anchors names takes this one for; empty if it leaves the name alone."""
        name = self.name if self.inserted and isinstance(self.name, str) else ""
        if not (name.startswith(("./", "../")) or rooted(name)):
            return ""
        return os.path.normpath(os.path.join(os.path.dirname(self.place.document.path), name))

    @property
    def is_group(self) -> bool:
        """The plugin starts the rows in its config; `group: true` only lets patches reach them."""
        return self.name in GROUP_PLUGINS

    @property
    def registered(self) -> bool:
        """Whether the host's loader gets to see this row at all, enabled or not."""
        return not self.parent or (self.parent.is_group and self.parent.enabled is not False)

    @property
    def label(self) -> str:
        return self.id or as_key(self.name)

    def where(self, key: str) -> Place:
        """The place that gave `key` its final value."""
        return self.overridden.get(key) or self.place.at(key)

    @property
    def enabled(self) -> bool | None:
        """Whether the host imports this row; None if a `!!js` expression decides."""
        if not self.registered:
            return False
        if truthy(self.values.get("group")):
            return True
        switches, row = [self.values.get("disabled")], self.parent
        while row:
            switches.append(row.values.get("disabled"))
            row = row.parent
        if any(truthy(switch) and not is_js(switch) for switch in switches):
            return False
        return None if any(map(is_js, switches)) else True

    def effective(self) -> dict[str, Any]:
        """The row as `--dump-config` prints it."""
        if not self.children:
            return self.values
        return {**self.values, "config": [child.effective() for child in self.children]}


def make_rows(items: Any, place: Place, parent: Row | None = None, inserted: bool = True) -> list[Row]:
    if not isinstance(items, list):
        return []
    return [
        Row(item, place.at(at), parent, inserted) for at, item in enumerate(items) if isinstance(item, dict)
    ]


def flatten(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        yield row
        yield from flatten(row.children)


class Patch(NamedTuple):
    """One entry of a layer, and what came of it."""

    place: Place
    values: dict[str, Any]
    target: Row | None
    # Why the host skips it: "no-id", "unknown-target", "not-a-group" or "name-mismatch". Empty if it applies.
    skipped: str
    # The config that it replaced, and where that came from.
    replaced: tuple[Any, Place] | None = None


def identity(value: Any) -> object:
    """A JavaScript Map tells 1 from "1" and from true, and never finds a list or mapping."""
    return object() if isinstance(value, list | dict) else (isinstance(value, bool), value)


def is_layer(layer: Document) -> bool:
    """Whether it is a list of patches, each inserting nothing or a list of rows."""

    def is_table(items: Any) -> bool:
        return isinstance(items, list) and all(isinstance(item, dict) for item in items)

    return is_table(layer.value) and all(is_table(patch.get("insert") or []) for patch in layer.value)


def _answers_to(row: Row, name: Any, anchored: bool) -> bool:
    """Anchoring turns an inserted path into a file URL, and leaves an override's `name` as written."""
    if anchored and row.path:
        return str(name).startswith("file:") and os.path.normpath(path_of_url(name)) == row.path
    return bool(name == row.name)


def compose(layers: Iterable[Document], anchored: bool) -> tuple[list[Row], list[Patch]]:
    rows: list[Row] = []
    return rows, apply_patches(rows, [(layer.value, layer.at()) for layer in layers], anchored)


def apply_patches(rows: list[Row], lists: Iterable[tuple[Any, Place]], anchored: bool = False) -> list[Patch]:
    """Change `rows` in place by each list of patches."""
    by_id: dict[object, Row] = {}

    def index(new: list[Row]) -> None:
        by_id.update((identity(row.values["id"]), row) for row in flatten(new) if row.id and row.inserted)

    def apply(values: dict[str, Any], place: Place) -> Patch:
        has_id = truthy(values.get("id"))
        target = by_id.get(identity(values["id"])) if has_id else None
        if has_id and not target:
            return Patch(place, values, None, "unknown-target")
        if truthy(values.get("insert")):
            if target and not truthy(target.values.get("group")):
                return Patch(place, values, target, "not-a-group")
            new = make_rows(values["insert"], place.at("insert"), target)
            (target.children if target else rows).extend(new)
            if target and not isinstance(target.values.get("config"), list):
                target.values["config"] = []
            index(new)
            return Patch(place, values, target, "")
        if not target:
            return Patch(place, values, None, "no-id")
        if truthy(values.get("name")) and not _answers_to(target, values["name"], anchored):
            return Patch(place, values, target, "name-mismatch")
        replaced = (target.values.get("config"), target.where("config")) if "config" in values else None
        for key in values:
            if key not in ("id", "insert", "name"):
                target.values[key], target.overridden[key] = values[key], place.at(key)
        if replaced:
            target.adopt(inserted=False)
        return Patch(place, values, target, "", replaced)

    index(rows)
    return [
        apply(values, place.at(at))
        for patches, place in lists
        for at, values in enumerate(patches if isinstance(patches, list) else ())
        if isinstance(values, dict)
    ]
