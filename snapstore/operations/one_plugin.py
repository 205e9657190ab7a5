"""Bring back one plugin from a snapshot: its package, its place in the manifest, and its rows."""

import os
from collections.abc import Iterator
from copy import deepcopy
from functools import reduce
from operator import getitem
from typing import Any

from snapstore.composition import layout, manifests
from snapstore.composition.differences import is_readable
from snapstore.composition.document import PACKAGE_MANIFEST, Document, parse
from snapstore.composition.layer_text import Piece, layer_of, pieces
from snapstore.composition.packages import split_specifier
from snapstore.composition.parsed import as_flow, as_key, mapping
from snapstore.composition.profile import Profile
from snapstore.composition.rows import Row
from snapstore.errors import Refused, SnapstoreError
from snapstore.operations.compare import open_tree
from snapstore.operations.session import Session
from snapstore.operations.states import scope_of
from snapstore.operations.steps import Pick, Step, step_to
from snapstore.operations.tree_files import read_bytes
from snapstore.operations.write_files import with_files
from snapstore.store.snapshots import Snapshot
from snapstore.store.tree import Entry, Trees, is_safe_path


def _rows(profile: Profile, plugin: str) -> list[Row]:
    """Those that its bundle inserts, that import it, or that have this id, as a local plugin's does."""
    layers = [layer for bundle in profile.bundles if bundle.name == plugin for layer in bundle.layers]
    return [
        row
        for row in profile.all_rows
        if row.place.document in layers or plugin in (row.id, row.name, split_specifier(as_key(row.name))[0])
    ]


def _refuse_taken_ids(now: Profile, plugin: str, rows: list[Row]) -> None:
    names, own = {row.id: row.name for row in rows if row.id}, _rows(now, plugin)
    for row in now.all_rows:
        if row.id and row not in own and names.get(row.id, row.name) != row.name:
            raise Refused(
                f"the row id {row.id} now belongs to {as_key(row.name)}; give that row another id first"
            )


def _manifest(old: Profile, now: Profile, plugin: str) -> bytes | None:
    fields: dict[str, Any] = deepcopy(now.fields)
    if plugin in old.dependencies:
        fields["dependencies"] = now.dependencies | {plugin: old.dependencies[plugin]}
    if isinstance(listed := mapping(fields, "dsh", "profile").get("bundles"), list):
        manifests.relist(listed, [bundle.name for bundle in old.bundles], [plugin])
    if fields == now.fields or not now.manifest:
        return None
    return manifests.dump(fields).replace(b"\n", now.manifest.line_end.encode())


def _grouped(document: Document | None, rows: list[Row]) -> Iterator[tuple[Row, Any]]:
    """The rows that this layer writes inside a group's config, each with its value there."""
    for row in rows:
        if document and row.place.document is document and "config" in row.place.route:
            yield row, reduce(getitem, row.place.route, document.value)


def _into_groups(
    old: Document | None, now: Document | None, rows: list[Row], present: list[Row]
) -> list[Piece]:
    """Such a row comes back by a patch of its own, since its group also holds other plugins."""
    written = {row.label: value for row, value in _grouped(now, present)}
    groups = {row.id for row in present if row.id and row.inserted and row.values.get("group")}
    patches = []
    for row, value in _grouped(old, rows):
        if row.parent in rows or (there := written.get(row.label)) == value:
            continue
        if (
            not row.parent
            or row.parent.id not in groups
            or (there and not (row.id and there.keys() <= value.keys()))
        ):
            raise Refused(
                f"the row {row.label} cannot go back alone into its group; "
                f"restore {row.place.document.shown} whole"
            )
        patches.append(value if there else {"id": row.parent.id, "insert": [value]})
    return [(patch, f"- {as_flow(patch)}\n") for patch in patches]


def _layer(
    old: Document | None, now: Document | None, ids: set[str | None], rows: list[Row], present: list[Row]
) -> bytes | None:
    names = [row.name for row in rows if not row.id]

    def concerns(entry: dict[str, Any], is_row: bool) -> bool:
        return as_key(entry["id"]) in ids if entry.get("id") else is_row and entry.get("name") in names

    back, gone = _into_groups(old, now, rows, present) + pieces(old, concerns), pieces(now, concerns)
    if [value for value, _ in back] == [value for value, _ in gone]:
        return None
    rest = pieces(now, lambda entry, is_row: not concerns(entry, is_row))
    # They take the place of the present ones, since later entries may build on them, or else go last.
    entries = zip(now.value if now and gone else (), rest, strict=False)
    at = next((at for at, (entry, (kept, _)) in enumerate(entries) if entry != kept), len(rest))
    if any("id" in patch and "insert" in patch for patch, _ in back):
        at = len(rest)
    return layer_of([*rest[:at], *back, *rest[at:]], now)


def _needs(trees: Trees, package: Entry | None) -> Iterator[str]:
    if (manifest := trees.children(package).get(layout.MANIFEST)) and manifest.is_file:
        fields = parse(read_bytes(trees, manifest).decode(errors="replace"), PACKAGE_MANIFEST).value
        yield from filter(
            is_safe_path, mapping(fields, "dependencies") | mapping(fields, "optionalDependencies")
        )
    for name, nested in trees.children(trees.children(package).get(layout.PACKAGES)).items():
        for each in trees.children(nested).values() if name.startswith("@") else [nested]:
            yield from _needs(trees, each)


def _with_package(
    trees: Trees, tree: bytes, source: bytes, folder: str, plugin: str
) -> tuple[bytes, list[str]]:
    """Where others now use another version of a dependency, the plugin gets its own inside its folder."""
    root = f"{folder}/{plugin}"
    if not trees.find(source, root):
        return tree, []
    queue = [plugin]
    for name in queue:
        queue += {each for each in _needs(trees, trees.find(source, f"{folder}/{name}")) if each not in queue}
    found = {name: entry for name in queue[1:] if (entry := trees.find(source, f"{folder}/{name}"))}
    clash = any(trees.find(tree, f"{folder}/{name}") not in (None, entry) for name, entry in found.items())
    roots = [root, *(f"{folder}/{name}" for name in found if not clash)]
    tree = trees.graft(tree, source, roots)
    for name, entry in found.items() if clash else ():
        if not trees.find(tree, path := f"{root}/{layout.PACKAGES}/{name}") and not trees.is_behind_link(
            tree, path
        ):
            tree = trees.replace(tree, path, entry)
    return tree, roots


def _local_code(profile: Profile, plugin: str, rows: list[Row]) -> Iterator[str]:
    reader = profile.reader
    paths = [bundle.folder for bundle in profile.bundles if bundle.name == plugin and bundle.folder]
    for row, module in profile.modules:
        if row in rows and module.path:
            own_folder = os.path.basename(os.path.dirname(os.path.dirname(module.path))) == "plugins"
            paths.append(os.path.dirname(module.path) if own_folder else module.path)
    for path in map(reader.files.real, paths):
        shown = os.path.relpath(path, reader.files.real(reader.root)).replace(os.sep, "/")
        if is_safe_path(shown) and layout.PACKAGES not in shown.split("/"):
            yield shown


def step_for_plugin(
    session: Session, snapshot: Snapshot, plugin: str, profile: str | None, keep: bool
) -> Step:
    trees, step = session.trees, step_to(session, [Pick(snapshot, [])], keep)
    present = {each.name: each for each in open_tree(session, step.before, step.scope).profiles}
    tree, roots, found = step.before, [], False
    for old in open_tree(session, snapshot.tree, scope_of(snapshot)).profiles:
        rows, folder = _rows(old, plugin), layout.profile_path(old.name)
        listed = plugin in old.dependencies or any(bundle.name == plugin for bundle in old.bundles)
        if profile not in (None, old.name) or not (rows or listed):
            continue
        if (
            not (now := present.get(old.name))
            or not now.manifest
            or not is_readable(now)
            or not is_readable(old)
        ):
            raise Refused(
                f"the profile {old.name} is gone or does not parse; restore it whole with --profile"
            )
        found, ids = True, {row.id for row in (*rows, *_rows(now, plugin))}
        _refuse_taken_ids(now, plugin, rows)
        shared = [
            next((layer for layer in each.layers if layer.shown == layout.LAYER), None) for each in (old, now)
        ]
        contents = {
            f"{folder}/{layout.MANIFEST}": _manifest(old, now, plugin),
            f"{folder}/{layout.LAYER}": _layer(old.layer, now.layer, ids, rows, now.all_rows),
            layout.LAYER: _layer(shared[0], shared[1], ids, rows, now.all_rows),
        }
        written = {path: data for path, data in contents.items() if data}
        code = [path for path in _local_code(old, plugin, rows) if trees.find(snapshot.tree, path)]
        tree, packages = _with_package(trees, tree, snapshot.tree, f"{folder}/{layout.PACKAGES}", plugin)
        tree = trees.graft(with_files(trees, tree, written), snapshot.tree, code)
        roots += [*packages, *written, *code]
    if not found:
        raise SnapstoreError(f"snapshot {snapshot.id} has no plugin {plugin!r}")
    return step._replace(after=tree, roots=sorted(set(roots)))
