"""Snapshot and check each settled change, whoever made it."""

import os
from collections.abc import Iterator
from threading import Event
from typing import NamedTuple

from snapstore.check.findings import Report
from snapstore.composition import document, layout, manifests
from snapstore.errors import SnapstoreError
from snapstore.operations.compare import Comparison, compare
from snapstore.operations.context import Context
from snapstore.operations.snapshot import take_snapshot
from snapstore.operations.states import SAVE, WATCH, covers, scope_of, states_of
from snapstore.operations.tree_files import read_file
from snapstore.operations.watch_events import settled_changes
from snapstore.store.snapshots import Snapshot
from snapstore.store.tree import Trees

QUIET_SECONDS = 1.0


class Seen(NamedTuple):
    # None if the home is gone.
    snapshot: str | None
    # The snapshot that the changes are told from, and that still holds whatever vanished.
    earlier: str | None
    changes: Comparison
    report: Report
    vanished: list[str]


def _entries(trees: Trees, tree: bytes, path: str) -> int | None:
    """None for a layer that does not parse, which the check reports."""
    text = (read_file(trees, tree, path) or b"").decode(errors="replace")
    parsed = document.parse(text, document.LAYER)
    return len(parsed.value) if isinstance(parsed.value, list) else None if text.strip() else 0


def _vanished(trees: Trees, old: bytes, new: bytes) -> Iterator[str]:
    """What is gone in a way that the host will never complain about."""
    before, after = states_of(trees, old), states_of(trees, new)
    yield from (f"the profile {name}" for name in before if name not in after)
    folders = [layout.profile_path(name) for name in before if name in after]
    for path in (layout.LAYER, *(f"{folder}/{layout.LAYER}" for folder in folders)):
        if (count := _entries(trees, old, path)) and _entries(trees, new, path) == 0:
            yield f"{'the entry' if count == 1 else f'all {count} entries'} of {path}"
    for folder in folders:
        was, now = (read_file(trees, tree, f"{folder}/{layout.MANIFEST}") for tree in (old, new))
        if was and not now:
            yield f"{folder}/{layout.MANIFEST}"
        elif manifest := manifests.parse(now):
            # Removing a plugin on purpose uninstalls it too.
            dropped = [
                name
                for name in manifests.bundles(manifests.parse(was))
                if name not in manifests.bundles(manifest)
            ]
            if names := [name for name in dropped if trees.find(new, f"{folder}/{layout.PACKAGES}/{name}")]:
                yield f"{', '.join(names)} from the bundles of {folder}"
    imported = trees.find(new, f"{layout.SETTINGS}.imported")
    for path in (layout.PRESETS,) if imported else (layout.PRESETS, layout.SETTINGS):
        if trees.find(old, path) and not trees.find(new, path):
            yield path


def _look(context: Context, earlier: Snapshot | None) -> tuple[Snapshot, Seen]:
    with context.session() as session:
        snapshots = session.snapshots.newest_first()
        earlier = session.by_id(earlier.id) if earlier else None
        earlier = earlier or next((each for each in snapshots if covers(each, context.scope)), None)
        # Whatever snapstore's own commands took away, they have reported and can undo.
        own_step = earlier and any(each.kind == SAVE for each in snapshots[: snapshots.index(earlier) + 1])
        # Before the snapshot, whose retention may collect the earlier tree.
        old, new = earlier and earlier.tree, session.scan(scope := session.present_scope(), keep=True)
        changes = (
            compare(session, old, new, scope.widened(scope_of(earlier)))
            if earlier and old
            else Comparison([], [])
        )
        vanished = list(_vanished(session.trees, old, new)) if old and not own_step else []
        now = take_snapshot(context, "", WATCH)
        return now, Seen(now.id, earlier and earlier.id, changes, context.check_home(), vanished)


def watch(context: Context, stop: Event | None = None, quiet: float = QUIET_SECONDS) -> Iterator[Seen]:
    """Yields the state at first, then each one whose files or findings differ. Holds no lock in between."""
    context.require_home()
    latest: Snapshot | None = None
    report: Report | None = None
    for _ in settled_changes(context, quiet, stop or Event()):
        if not os.path.isdir(context.home):
            report = Report([], [], None, [])
            yield Seen(
                None, latest and latest.id, Comparison([], []), report, [f"the whole home, {context.home}"]
            )
            continue
        try:
            latest, seen = _look(context, latest)
        except (SnapstoreError, OSError) as error:
            if not latest:
                raise
            context.notify(f"a change was not saved: {error}")
            continue
        if not seen.changes.same or seen.report != report:
            report = seen.report
            yield seen
