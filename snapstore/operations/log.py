"""The snapshots in which a path or a row changed."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from snapstore.composition import layout
from snapstore.errors import SnapstoreError
from snapstore.operations.compare import open_tree
from snapstore.operations.context import Context
from snapstore.operations.history import Summary, summaries
from snapstore.operations.references import home_path
from snapstore.operations.session import Session
from snapstore.operations.states import scope_of
from snapstore.operations.tree_files import read_bytes
from snapstore.report.changes import describe, masked
from snapstore.report.masking import Numbering
from snapstore.store.snapshots import Snapshot
from snapstore.store.tree import Entry

_Changes = Iterator[tuple[Snapshot, list[str]]]


class Logged(NamedTuple):
    snapshot: Summary
    changes: list[str]


def _turning_points(session: Session, fingerprint: Callable[[Snapshot], Any]) -> list[tuple[Snapshot, Any]]:
    """Newest first, each snapshot that differs from the one before. Deltas are cheapest read oldest first."""
    points: list[tuple[Snapshot, Any]] = []
    for snapshot in reversed(session.snapshots.newest_first()):
        mark = fingerprint(snapshot)
        if mark is not NotImplemented and mark != (points[-1][1] if points else None):
            points.append((snapshot, mark))
    return points[::-1]


def _path_changes(session: Session, path: str) -> _Changes:
    def entry(snapshot: Snapshot) -> Any:
        found = session.trees.find(snapshot.tree, path)
        return (
            found
            if found or "scope" not in snapshot.facts or scope_of(snapshot).holds(path, True)
            else NotImplemented
        )

    points = _turning_points(session, entry)
    for (snapshot, new), (_, old) in zip(points, [*points[1:], (None, None)], strict=False):
        yield snapshot, [f"{path} {'added' if not old else 'changed' if new else 'removed'}"]


def _row_changes(session: Session, row: str, profile: str | None) -> _Changes:
    """Composing is slow, so it is done only where something that can bear on the row has changed."""
    from snapstore.composition.differences import is_readable, row_differences, rows_by_id

    trees, word = session.trees, re.compile(rb"(?<![\w-])%s(?![\w-])" % re.escape(os.fsencode(row)))

    @cache
    def mentions(layer: Entry | None) -> object:
        data = read_bytes(trees, layer) if layer and layer.is_file else b""
        if re.search(rb"[:-]\s+\*\w|config:\s+- ", data):
            return layer
        return [patch.rstrip() for patch in data.split(b"\n-") if word.search(patch)]

    def outline(folder: Entry | None) -> object:
        children = trees.children(folder).items()
        return [
            mentions(each) if name == layout.LAYER else each
            for name, each in children
            if name != layout.LOCKFILE
        ]

    def fingerprint(snapshot: Snapshot) -> Any:
        root = trees.read(snapshot.tree)
        profiles = trees.children(root.get(layout.PROFILES)).items()
        parts = [(name, outline(folder)) for name, folder in profiles if profile in (None, name)]
        partial = snapshot.facts.get("scope", {}).get("only")
        return (
            NotImplemented
            if partial
            else (mentions(root.get(layout.LAYER)), parts, snapshot.facts.get("errors"))
        )

    numbering = Numbering()
    newer: dict[str, tuple[Snapshot, dict[str, Any] | None]] = {}
    for snapshot in (*(each for each, _ in _turning_points(session, fingerprint)), None):
        found = open_tree(session, snapshot.tree, scope_of(snapshot)).profiles if snapshot else []
        readable = {each.name: is_readable(each) for each in found if profile in (None, each.name)}
        rows = {each.name: rows_by_id(each).get(row) for each in found if readable.get(each.name)}
        for name, (later, values) in list(newer.items()):
            if readable.get(name, True) and (
                changes := list(row_differences(name, row, rows.get(name), values))
            ):
                yield later, [f"{name}: {describe(masked(change, numbering))}" for change in changes]
            if name not in readable:
                del newer[name]
        newer |= {name: (snapshot, values) for name, values in rows.items() if snapshot}


def log(context: Context, subject: str, profile: str | None = None, most: int = 20) -> list[Logged]:
    """`subject` is a path if some snapshot holds it, and else a row's id."""
    from itertools import islice

    with context.session() as session:
        path = home_path(context.home, subject, profile)
        ends = session.snapshots.newest_first()[:1]
        is_path = bool(re.search(r"[./\\]", subject)) or any(
            session.trees.find(each.tree, path) for each in ends
        )
        changes = list(islice(_path_changes(session, path), most)) if is_path else []
        if not (changes := changes or list(islice(_row_changes(session, subject, profile), most))):
            raise SnapstoreError(f"no snapshot has a path or a row {subject!r}")
        found = summaries(session, [snapshot for snapshot, _ in changes])
        return [Logged(summary, texts) for summary, (_, texts) in zip(found, changes, strict=True)]
