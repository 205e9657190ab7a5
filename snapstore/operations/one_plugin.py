"""Bring back one plugin from a snapshot: its package, its place in the manifest, and its rows."""

import json
import os
from collections.abc import Iterator
from typing import Any

from snapstore.composition import layout
from snapstore.composition.differences import is_readable
from snapstore.composition.document import PACKAGE_MANIFEST, Document, parse
from snapstore.composition.layer_text import layer_of, pieces
from snapstore.composition.packages import split_specifier
from snapstore.composition.parsed import as_key, mapping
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


def _manifest(old: Profile, now: Profile, plugin: str) -> bytes | None:
    fields: dict[str, Any] = json.loads(json.dumps(now.fields))
    if plugin in old.dependencies:
        fields["dependencies"] = now.dependencies | {plugin: old.dependencies[plugin]}
    earlier, listed = (
        [bundle.name for bundle in old.bundles],
        mapping(fields, "dsh", "profile").get("bundles"),
    )
    if plugin in earlier and isinstance(listed, list) and plugin not in listed:
        before = [listed.index(name) for name in earlier[: earlier.index(plugin)] if name in listed]
        listed.insert(max(before, default=-1) + 1, plugin)
    if fields == now.fields or not now.manifest:
        return None
    text = json.dumps(fields, indent=2, ensure_ascii=False) + "\n"
    return text.replace("\n", now.manifest.line_end).encode(errors="surrogateescape")


def _layer(old: Document | None, now: Document | None, ids: set[str | None], rows: list[Row]) -> bytes | None:
    names = [row.name for row in rows if not row.id]

    def concerns(entry: dict[str, Any], is_row: bool) -> bool:
        return as_key(entry["id"]) in ids if entry.get("id") else is_row and entry.get("name") in names

    back, gone = pieces(old, concerns), pieces(now, concerns)
    if [value for value, _ in back] == [value for value, _ in gone]:
        return None
    return layer_of(pieces(now, lambda entry, is_row: not concerns(entry, is_row)) + back, now)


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
        shared = [
            next((layer for layer in each.layers if layer.shown == layout.LAYER), None) for each in (old, now)
        ]
        contents = {
            f"{folder}/{layout.MANIFEST}": _manifest(old, now, plugin),
            f"{folder}/{layout.LAYER}": _layer(old.layer, now.layer, ids, rows),
            layout.LAYER: _layer(shared[0], shared[1], ids, rows),
        }
        written = {path: data for path, data in contents.items() if data}
        code = [path for path in _local_code(old, plugin, rows) if trees.find(snapshot.tree, path)]
        tree, packages = _with_package(trees, tree, snapshot.tree, f"{folder}/{layout.PACKAGES}", plugin)
        tree = trees.graft(with_files(trees, tree, written), snapshot.tree, code)
        roots += [*packages, *written, *code]
    if not found:
        raise SnapstoreError(f"snapshot {snapshot.id} has no plugin {plugin!r}")
    return step._replace(after=tree, roots=sorted(set(roots)))
