"""The snapshots in which a path or a row changed."""

import marshal
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

from blake3 import blake3

from snapstore import cache
from snapstore.errors import SnapstoreError
from snapstore.operations.context import Context
from snapstore.operations.references import home_path
from snapstore.operations.session import Session
from snapstore.operations.states import scope_of
from snapstore.operations.summary import Summary, summaries
from snapstore.report.changes import describe, masked
from snapstore.report.masking import Numbering
from snapstore.store.snapshots import Snapshot

_BATCH = 200
_Changes = Iterator[tuple[Snapshot, list[str]]]


class Logged(NamedTuple):
    snapshot: Summary
    changes: list[str]


def _turning_points(
    session: Session, question: object, snapshots: list[Snapshot], fingerprint: Callable[[Snapshot], Any]
) -> Iterator[Snapshot]:
    """Newest first: the oldest snapshot, and each whose fingerprint differs from the one before it."""
    # Snapshots never change, so a long walk need not be repeated.
    key = ("log", session.store.folder, question)
    known: dict[str, bytes] = cache.load(key) or {}
    known_before, newer = len(known), None
    for start in range(0, len(snapshots), _BATCH):
        # Deltas are cheapest read oldest first.
        for snapshot in reversed(batch := snapshots[start : start + _BATCH]):
            if snapshot.id not in known:
                known[snapshot.id] = blake3(marshal.dumps(fingerprint(snapshot), 2)).digest(12)
        for snapshot in batch:
            if newer and known[newer.id] != known[snapshot.id]:
                yield newer
            newer = snapshot
    if len(known) > known_before + _BATCH:
        cache.save(key, {snapshot.id: known[snapshot.id] for snapshot in snapshots})
    yield from filter(None, [newer])


def _path_changes(session: Session, path: str) -> _Changes:
    def entry(snapshot: Snapshot | None) -> tuple[object, ...]:
        return tuple((snapshot and session.trees.find(snapshot.tree, path)) or ())

    snapshots = session.snapshots.newest_first()
    relevant = [each for each in snapshots if "scope" not in each.facts or scope_of(each).holds(path, True)]
    for snapshot, earlier in pairwise(chain(_turning_points(session, path, relevant, entry), [None])):
        if snapshot and (new := entry(snapshot)) != (old := entry(earlier)):
            yield snapshot, [f"{path} {'added' if not old else 'changed' if new else 'removed'}"]


def _row_changes(session: Session, row: str, profile: str | None) -> _Changes:
    from snapstore.composition.differences import row_differences
    from snapstore.operations.row_history import RowHistory

    history, numbering = RowHistory(session, row, profile), Numbering()
    whole = [each for each in session.snapshots.newest_first() if "only" not in each.facts.get("scope", ())]
    newer: dict[str, tuple[Snapshot, Any]] = {}
    for snapshot in chain(_turning_points(session, (row, profile), whole, history.fingerprint), [None]):
        rows: dict[str, Any] = history.values(snapshot) if snapshot else {}
        for name, (later, values) in list(newer.items()):
            if rows.get(name) is not False:
                del newer[name]
                if changes := list(row_differences(name, row, rows.get(name), values)):
                    yield later, [f"{name}: {describe(masked(change, numbering))}" for change in changes]
        newer |= {
            name: (snapshot, values) for name, values in rows.items() if snapshot and values is not False
        }


def log(context: Context, subject: str, profile: str | None = None, most: int = 20) -> list[Logged]:
    """`subject` is a path if some snapshot holds it, and else a row's id."""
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
