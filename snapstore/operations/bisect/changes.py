"""What differs for one profile between two trees, as changes that can each be taken back."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from snapstore.composition import layout, manifests
from snapstore.composition.parsed import mapping
from snapstore.operations.bisect import layers
from snapstore.operations.bisect.packages import Installed, changed_together, describe
from snapstore.operations.tree_files import read_file
from snapstore.operations.write_files import with_files
from snapstore.store.tree import Trees, is_folder

PACKAGE, ENTRY, FILE, ORDER, FIELDS = "package", "entry", "file", "order", "fields"


class Change(NamedTuple):
    kind: str
    # The package's name, or the id that an entry aims at.
    name: str
    description: str
    path: str
    line: int | None = None
    # What to take from the earlier tree to undo it.
    roots: tuple[str, ...] = ()
    # The positions of an edit among its layer's steps.
    steps: tuple[int, ...] = ()


class Changes:
    def __init__(
        self, trees: Trees, earlier: bytes, present: bytes, profile: str, host_packages: Collection[str]
    ) -> None:
        self._earlier, self._present = earlier, present
        self._folder = layout.profile_path(profile)
        self._manifest, self._packages = (
            f"{self._folder}/{layout.MANIFEST}",
            f"{self._folder}/{layout.PACKAGES}",
        )
        self._old, self._new = (manifests.parse(data) for data in self._contents(trees, self._manifest))
        self._layers: dict[str, tuple[str, list[layers.Step]]] = {}
        self._installed = Installed(trees, present, self._packages)
        self.all = [
            *self._of_files(trees),
            *self._of_manifest(trees),
            *self._of_packages(trees, host_packages),
            *self._of_layer(trees, f"{self._folder}/{layout.LAYER}"),
            *self._of_layer(trees, layout.LAYER),
        ]

    def _contents(self, trees: Trees, path: str) -> list[bytes | None]:
        return [read_file(trees, tree, path) for tree in (self._earlier, self._present)]

    def _whole(self, trees: Trees, path: str) -> Iterator[Change]:
        old, new = (trees.find(tree, path) for tree in (self._earlier, self._present))
        if old != new:
            verb = "added" if not old else "removed" if not new else "changed"
            yield Change(FILE, path, f"{path} was {verb}", path, roots=(path,))

    def _of_files(self, trees: Trees) -> Iterator[Change]:
        """A new file of code does nothing until an entry names it, so it is no change of its own."""
        elsewhere = (
            layout.MANIFEST,
            layout.LAYER,
            layout.PACKAGES,
            layout.LOCKFILE,
            layout.WORKSPACE,
            "patches",
        )
        handled = tuple(
            f"{path}/" for path in (layout.LAYER, *(f"{self._folder}/{name}" for name in elsewhere))
        )
        read_unasked = (
            layout.SETTINGS,
            layout.ENV,
            layout.CREDENTIALS,
            f"{self._folder}/{layout.COMPATIBILITY}",
        )
        for path, old, new in trees.diff(self._earlier, self._present):
            if f"{path}/".startswith(handled) or layout.profile_of(path) not in (
                None,
                layout.profile_of(self._folder),
            ):
                continue
            holds_profile = path in (layout.PROFILES, self._folder)
            if (
                not holds_profile
                and (old or path in read_unasked)
                and not (is_folder(old) and is_folder(new))
            ):
                handled += (f"{path}/",)
                yield from self._whole(trees, path)

    def _of_manifest(self, trees: Trees) -> Iterator[Change]:
        if not (self._old and self._new):
            yield from self._whole(trees, self._manifest)
            return
        if manifests.fields_differ(self._old, self._new):
            yield Change(FIELDS, "", "the manifest's other fields were changed", self._manifest)
        if manifests.order_differs(self._old, self._new):
            yield Change(ORDER, "", "the bundles were reordered, or one is listed twice", self._manifest)

    def _of_packages(self, trees: Trees, host_packages: Collection[str]) -> Iterator[Change]:
        old, new = Installed(trees, self._earlier, self._packages), self._installed
        was, now = (
            manifests.bundles(each) if self._old and self._new else [] for each in (self._old, self._new)
        )
        groups = changed_together(old, new, {*was, *mapping(self._old, "dependencies")})
        # Any other new package does nothing until a bundle or an entry names it.
        hiding = [name for name in new.entries if name in host_packages and name not in old.entries]
        for name in dict.fromkeys([*hiding, *now, *was, *groups]):
            members = groups.get(name, [name] if name in hiding else [])
            roots = tuple(f"{self._packages}/{member}" for member in members)
            if (name in was) != (name in now):
                verb = "added" if name in now else "removed"
                yield Change(PACKAGE, name, f"bundle {name} was {verb}", self._manifest, roots=roots)
            elif roots:
                text = (
                    f"package {name} was added, and hides the host's own"
                    if name in hiding
                    else describe(old, new, name)
                )
                yield Change(PACKAGE, name, text, roots[0], roots=roots)

    def _of_layer(self, trees: Trees, path: str) -> Iterator[Change]:
        old, new = map(layers.split, self._contents(trees, path))
        if not (old and new):
            yield from self._whole(trees, path)
            return
        self._layers[path] = new[0], (steps := layers.align(old[1], new[1]))
        for positions in layers.edits(steps):
            was = [entry for at in positions if (entry := steps[at].old)]
            now = [entry for at in positions if (entry := steps[at].new)]
            entry, verb = (now or was)[0], "added" if not was else "removed" if not now else "changed"
            name, text = str(entry.value.get("id")), f"the entry {entry.label} was {verb}"
            yield Change(ENTRY, name, text, path, entry.line if now else None, steps=tuple(positions))

    def can_disable(self, change: Change) -> bool:
        listed = change.kind == PACKAGE and self._old and change.name in manifests.bundles(self._new)
        return bool(listed or (change.kind == ENTRY and change.line))

    def _with_packages(self, trees: Trees, tree: bytes, reverted: list[Change]) -> bytes:
        """pnpm's own files follow the packages as far as they can be told apart."""
        if not any(change.kind == PACKAGE and change.roots for change in reverted):
            return tree
        isolated = f"{self._packages}/.pnpm"
        old, new = (trees.children(trees.find(each, isolated)) for each in (self._earlier, tree))
        roots = [f"{isolated}/{name}" for name in old.keys() - new.keys()]
        others = [each for each in self.all if each.kind == PACKAGE and each not in reverted]
        if not others and trees.find(self._earlier, f"{self._folder}/{layout.LOCKFILE}"):
            roots.append(f"{self._folder}/{layout.LOCKFILE}")
        return trees.graft(tree, self._earlier, roots)

    def without(self, trees: Trees, changes: Collection[Change], disable: bool = False) -> bytes:
        """The present with these changes reverted; with `disable`, switched off where that is possible."""
        unlisted = [
            each.name for each in changes if disable and each.kind == PACKAGE and self.can_disable(each)
        ]
        reverted = [each for each in changes if each.kind != PACKAGE or each.name not in unlisted]
        tree = trees.graft(self._present, self._earlier, [root for each in reverted for root in each.roots])
        contents = {}
        for path, (head, steps) in self._layers.items():
            if positions := {at for each in changes if each.path == path for at in each.steps}:
                contents[path] = layers.render(head, steps, positions, disable)
        if self._old and self._new:
            kinds, names = (
                {each.kind for each in changes},
                [each.name for each in reverted if each.kind == PACKAGE],
            )
            manifest = manifests.revert(
                self._old, self._new, names, unlisted, ORDER in kinds, FIELDS in kinds
            )
            if manifest != self._new:
                contents[self._manifest] = manifests.dump(manifest)
        return with_files(trees, self._with_packages(trees, tree, reverted), contents)
