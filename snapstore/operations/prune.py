"""Drop old snapshots, and give their space back."""

import os
import time
from collections import Counter
from typing import NamedTuple

from snapstore.operations.context import Context
from snapstore.operations.session import Session
from snapstore.operations.states import BOOTED, IMPORT, SAVE, WATCH, profiles_of
from snapstore.store.database import DATABASE
from snapstore.store.reachability import collect_garbage, damaged_paths
from snapstore.store.snapshots import Snapshot

_SAVE_SECONDS = 30 * 86400
# Between explicit prunes a pack may stay this empty, so that one dropped file does not rewrite it.
_TOLERATED_WASTE = 0.25


class Pruned(NamedTuple):
    dropped: list[str]
    kept: int
    freed_bytes: int


def _last_good(session: Session) -> set[str]:
    """For each profile, the newest good snapshot and the newest that started, under any scope in use."""
    host, configured = session.context.host, session.context.scope
    version = host.version if host else None
    newest: dict[object, str] = {}
    damaged = damaged_paths(session.store) if session.store.objects.damaged else {}
    for snapshot in (each for each in session.snapshots.newest_first() if each.id not in damaged):
        grades = session.states.grades(snapshot, version)
        for scope in {configured, type(configured)()}:
            for name in session.states.good_profiles(snapshot, scope, version):
                newest.setdefault((name, scope, snapshot.kind == WATCH), snapshot.id)
                newest.setdefault((name, scope, BOOTED if grades[name] == BOOTED else False), snapshot.id)
    return set(newest.values())


def _quota(snapshot: Snapshot) -> object:
    """Imports, and the good and the broken snapshots of `watch`, each compete only with their like."""
    if snapshot.kind == IMPORT:
        return IMPORT
    return snapshot.kind == WATCH and 1 + all(passed for _, passed in profiles_of(snapshot).values())


def _surplus(session: Session, keep: int) -> list[str]:
    if session.snapshots.count() <= keep:
        return []
    counts: Counter[object] = Counter()
    surplus = []
    for snapshot in session.snapshots.newest_first():
        if not (snapshot.kind == SAVE and time.time() - snapshot.time < _SAVE_SECONDS):
            counts[_quota(snapshot)] += 1
            if counts[_quota(snapshot)] > keep and not snapshot.marks.get("pinned"):
                surplus.append(snapshot.id)
    protected = _last_good(session) if surplus else set()
    return [id for id in surplus if id not in protected]


def apply_retention(session: Session, at_once: bool) -> list[str]:
    """Unless `at_once`, space comes back in batches: finding it means walking every tree."""
    keep, store = session.context.keep_snapshots, session.store
    if not (dropped := _surplus(session, keep)) and not at_once:
        return []
    session.snapshots.drop(dropped)
    waiting = int(count if (count := store.get("dropped")).isdigit() else 0) + len(dropped)
    if at_once or waiting >= keep // 10:
        session.snapshots.keep_trials(
            state for each in session.snapshots.newest_first() for state, _ in profiles_of(each).values()
        )
        session.forget_scans(but=collect_garbage(store, 0 if at_once else _TOLERATED_WASTE))
        waiting = 0
    store.set("dropped", b"%d" % waiting)
    if dropped:
        store.journal.add("prune", f"dropped {' '.join(dropped)}")
    store.commit()
    return dropped


def prune(context: Context, dry_run: bool = False) -> Pruned:
    with context.session() as session:
        session.store.scrub_if_doubtful()
        size = os.path.getsize(path := os.path.join(context.store_folder, DATABASE))
        total = session.snapshots.count()
        dropped = (
            _surplus(session, context.keep_snapshots) if dry_run else apply_retention(session, at_once=True)
        )
        return Pruned(dropped, total - len(dropped), max(0, size - os.path.getsize(path)))
