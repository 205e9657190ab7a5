"""Which installed packages differ between two trees, and which of them change together."""

from collections.abc import Collection
from typing import Any

from snapstore.composition import document, layout
from snapstore.composition.parsed import mapping
from snapstore.operations.tree_files import read_file
from snapstore.store.tree import Entry, Trees


class Installed:
    """The top of one node_modules in a stored tree."""

    def __init__(self, trees: Trees, tree: bytes, folder: str) -> None:
        self._trees, self._tree, self.folder = trees, tree, folder
        self.entries: dict[str, Entry] = {}
        for name, entry in trees.children(trees.find(tree, folder)).items():
            if name.startswith("@"):
                self.entries |= {f"{name}/{inner}": found for inner, found in trees.children(entry).items()}
            elif not name.startswith("."):
                self.entries[name] = entry

    def manifest(self, name: str) -> dict[str, Any]:
        data = read_file(self._trees, self._tree, f"{self.folder}/{name}/{layout.MANIFEST}") or b""
        return mapping(document.parse(data.decode(errors="replace"), document.PACKAGE_MANIFEST).value)

    def closure(self, name: str) -> set[str]:
        found = [name]
        for package in found:
            manifest = self.manifest(package)
            wanted = {*mapping(manifest, "dependencies"), *mapping(manifest, "optionalDependencies")}
            found += [other for other in wanted if other in self.entries and other not in found]
        return set(found)


def changed_together(old: Installed, new: Installed, chosen: Collection[str]) -> dict[str, list[str]]:
    """Each package that was changed or removed, with the dependencies that changed for its sake alone.

    `chosen` are the packages that the user asked for by name.
    """
    changed = [name for name, entry in old.entries.items() if new.entries.get(name) != entry]
    closures = {name: old.closure(name) for name in changed if name in chosen}
    groups = {name: [name] for name in closures}
    for name in changed:
        if name not in chosen:
            owners = [owner for owner, closure in closures.items() if name in closure]
            groups.setdefault(owners[0] if len(owners) == 1 else name, []).append(name)
    return groups


def describe(old: Installed, new: Installed, name: str) -> str:
    if name not in new.entries:
        return f"package {name} was removed"
    was, now = old.manifest(name).get("version"), new.manifest(name).get("version")
    return (
        f"package {name} went from {was} to {now}"
        if was and now and was != now
        else f"package {name} was changed"
    )
