"""A row's values in each snapshot. Composing is slow, so it sees only what can bear on that row."""

import os
import re
from functools import cache
from typing import Any

from snapstore.check.cached import Memory
from snapstore.composition import layout
from snapstore.composition.differences import is_readable, rows_by_id
from snapstore.composition.files import Overlay, Probe
from snapstore.composition.profile import Profile
from snapstore.composition.target import Target
from snapstore.operations.session import Session
from snapstore.operations.states import scope_of
from snapstore.operations.tree_files import TreeFiles, read_bytes
from snapstore.store.snapshots import Snapshot
from snapstore.store.tree import Entry, Folder

# Through an alias or a group, a patch can reach a row without naming it.
_INDIRECT = (b" *", b"[*", b"group")
_OTHER_SOURCES = (layout.MANIFEST, layout.PACKAGES, layout.COMPATIBILITY, "plugins")


class RowHistory:
    def __init__(self, session: Session, row: str, profile: str | None) -> None:
        self._trees, self._home, self._row, self._profile = session.trees, session.context.home, row, profile
        self._memory = Memory(self._home, session.context.host)
        self._word = re.compile(rb"%s(?![\w-])" % re.escape(os.fsencode(row)))
        self._relevant = cache(self._patches_that_name_it)
        self._last_key: object = None
        self._last_profiles: list[Profile] = []

    def _patches_that_name_it(self, layer: Entry) -> bytes:
        data = read_bytes(self._trees, layer)
        if any(mark in data for mark in _INDIRECT):
            return data
        starts = {data.rfind(b"\n-", 0, match.start()) + 1 for match in self._word.finditer(data)}
        patches = (data[start:].partition(b"\n-")[0].rstrip() + b"\n" for start in sorted(starts))
        return b"".join(patches)

    def _folders(self, snapshot: Snapshot) -> dict[str, Folder]:
        root = self._trees.read(snapshot.tree)
        profiles = self._trees.children(root.get(layout.PROFILES)).items()
        chosen = {name: entry for name, entry in profiles if self._profile in (None, name)}
        return {"": root} | {
            f"{layout.profile_path(name)}/": self._trees.children(each) for name, each in chosen.items()
        }

    def _layers(self, folders: dict[str, Folder]) -> dict[str, bytes]:
        layers = {prefix + layout.LAYER: folder.get(layout.LAYER) for prefix, folder in folders.items()}
        return {path: self._relevant(layer) for path, layer in layers.items() if layer and layer.is_file}

    def fingerprint(self, snapshot: Snapshot) -> tuple[dict[str, bytes], object, object]:
        """Equal for snapshots in which the row must be equal."""
        folders = self._folders(snapshot)
        sources = [tuple(each.get(name, ())) for each in folders.values() for name in _OTHER_SOURCES]
        return self._layers(folders), sources, snapshot.facts.get("errors")

    def _open(self, snapshot: Snapshot, layers: dict[str, bytes]) -> list[Profile]:
        files = TreeFiles(self._trees, snapshot.tree, self._home, scope_of(snapshot))
        replaced: dict[str, bytes | Probe] = {
            files.real(os.path.join(self._home, *path.split("/"))): data for path, data in layers.items()
        }
        profiles = self._memory.open(Target(self._home), Overlay(files, replaced)).profiles
        return [each for each in profiles if self._profile in (None, each.name)]

    def _profiles(self, snapshot: Snapshot) -> list[Profile]:
        layers, sources, errors = self.fingerprint(snapshot)
        if errors:
            return self._open(snapshot, {})
        # Most neighbours differ in a layer alone, and finding the bundles again is most of the work.
        if (key := (list(layers), sources)) == self._last_key:
            for profile in self._last_profiles:
                profile.replace_layers(layers)
        else:
            self._last_key, self._last_profiles = key, self._open(snapshot, layers)
        return self._last_profiles

    def values(self, snapshot: Snapshot) -> dict[str, dict[str, Any] | bool | None]:
        """By profile: the row, None where there is none, or False where the profile does not parse."""
        profiles = self._profiles(snapshot)
        return {each.name: is_readable(each) and rows_by_id(each).get(self._row) for each in profiles}
