"""A stored tree as the files of the home, so that it can be checked and composed without restoring it."""

import os
from collections.abc import Iterator

from snapstore.composition import files, layout
from snapstore.composition.files import MISSING, MOST_BYTES, Files, Probe
from snapstore.composition.scope import Scope
from snapstore.folders import inside
from snapstore.store.tree import FOLDER, LINK, Entry, Trees, is_folder


def read_bytes(trees: Trees, entry: Entry, most: int = MOST_BYTES) -> bytes:
    """A file's content; of a larger one, enough to tell that it is larger than `most`."""
    data = b""
    for chunk in trees.content(entry):
        if len(data := data + chunk) > most:
            break
    return data


def read_file(trees: Trees, tree: bytes, path: str) -> bytes | None:
    entry = trees.find(tree, path)
    return read_bytes(trees, entry) if entry and entry.is_file else None


def linked_sources(trees: Trees, tree: bytes) -> dict[str, str]:
    """For the folder of each `link:` dependency, with its slash: the source, which the tree may not hold."""
    from snapstore.composition import manifests
    from snapstore.composition.parsed import mapping

    sources = {}
    for folder in map(layout.profile_path, trees.children(trees.find(tree, layout.PROFILES))):
        manifest = manifests.parse(read_file(trees, tree, f"{folder}/{layout.MANIFEST}"))
        for name, wanted in mapping(manifest, "dependencies").items():
            if str(wanted).startswith("link:"):
                sources[f"{folder}/{layout.PACKAGES}/{name}/"] = wanted.removeprefix("link:")
    return sources


def out_of_scope(trees: Trees, tree: bytes, other: bytes, scope: Scope) -> Iterator[tuple[str, Entry]]:
    """The outermost entries of `tree` that `other` lacks only because `scope` leaves them out."""
    folder = None
    for path, old, new in trees.diff(tree, other):
        if (
            old
            and not new
            and not (folder and path.startswith(folder))
            and not scope.holds(path, is_folder(old))
        ):
            folder = path + "/"
            yield path, old


class TreeFiles(Files):
    """Whatever lies outside `scope` comes from the disk."""

    def __init__(self, trees: Trees, tree: bytes, home: str, scope: Scope) -> None:
        super().__init__()
        self._trees, self._scope = trees, scope
        self._entries = {"": trees.find(tree, "")}
        self._mounts = {os.path.realpath(home): ""}
        profiles = trees.children(trees.find(tree, layout.PROFILES))
        for path in (layout.PROFILES, *map(layout.profile_path, profiles)):
            entry, place = trees.find(tree, path), os.path.join(home, *path.split("/"))
            # A relative link inside a linked folder starts from where that folder really is.
            if entry and entry.kind == FOLDER and entry.link and super().probe(place)[0] == files.LINK:
                self._mounts[os.path.realpath(place)] = path

    def _stored(self, path: str) -> str | None:
        """The path in the tree, if the tree is the one to ask."""
        if not (mounts := [mount for mount in self._mounts if inside(path, mount)]):
            return None
        mount = max(mounts, key=len)
        stored = "/".join(filter(None, (self._mounts[mount], *path[len(mount) :].split(os.sep))))
        if path != mount and stored in self._mounts.values():
            return None
        if self._entry(stored):
            return stored
        return stored if self._scope.holds(stored, os.path.isdir(path)) else None

    def _entry(self, stored: str) -> Entry | None:
        if stored not in self._entries:
            parent, _, name = stored.rpartition("/")
            siblings = self._trees.children(self._entry(parent))
            if name not in siblings and os.name == "nt":
                name = next((other for other in siblings if other.lower() == name.lower()), name)
            self._entries[stored] = siblings.get(name)
        return self._entries[stored]

    def probe(self, path: str) -> Probe:
        if (stored := self._stored(path)) is None:
            return super().probe(path)
        if not (entry := self._entry(stored)):
            return MISSING
        if entry.kind == LINK:
            return files.LINK, 0, entry.link.removeprefix("\\\\?\\")
        return (
            files.FILE if entry.is_file else files.FOLDER if entry.kind == FOLDER else files.OTHER,
            entry.mode,
            "",
        )

    def load(self, path: str) -> bytes | str:
        stored = self._stored(path)
        return (
            read_bytes(self._trees, entry)
            if stored and (entry := self._entry(stored))
            else super().load(path)
        )

    def names(self, path: str) -> dict[str, bool]:
        if (stored := self._stored(path)) is None:
            return super().names(path)
        names = {
            name: link
            for name, link in super().names(path).items()
            if self._stored(os.path.join(path, name)) is None
        }
        names |= {
            name: entry.kind == LINK for name, entry in self._trees.children(self._entry(stored)).items()
        }
        return dict(sorted(names.items()))
