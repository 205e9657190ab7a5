"""Look after the store itself: verify, pin, salvage."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from snapstore.errors import Damaged, SnapstoreError
from snapstore.operations.context import Context
from snapstore.operations.references import resolve
from snapstore.operations.session import store_lock
from snapstore.store.database import DATABASE, SEAL, Unusable, open_store
from snapstore.store.reachability import damaged_paths
from snapstore.worktree import INTENT, RETREAT


class Verified(NamedTuple):
    snapshots: int
    objects: int
    damaged_objects: int
    # For each snapshot that cannot be restored whole, some of the paths that are lost.
    affected: dict[str, list[str]]

    @property
    def ok(self) -> bool:
        return not self.affected


def verify(context: Context) -> Verified:
    with context.session() as session:
        store = session.store
        context.progress("hashing every object")
        store.scrub()
        return Verified(
            store.snapshots.count(),
            len(store.objects.all_ids()),
            len(store.objects.damaged),
            damaged_paths(store),
        )


def pin(context: Context, reference: str, pinned: bool) -> str:
    with context.session() as session:
        snapshot = resolve(session, reference)
        session.snapshots.mark(snapshot, pinned=pinned)
        session.record("pin" if pinned else "unpin", snapshot.id)
        return snapshot.id


def salvage(context: Context) -> tuple[Verified, str | None]:
    """Build a new database from what is readable. Returns where the old one now lies; nothing is deleted."""
    from snapstore.store.salvage import copy_readable
    from snapstore.worktree.system import remove_tree, sync_folders

    folder = context.store_folder
    path, draft = os.path.join(folder, DATABASE), os.path.join(folder, "salvage")
    if not os.path.exists(path):
        raise SnapstoreError(f"there is no store in {folder}")
    with suppress(Damaged, Unusable):
        if (verified := verify(context)).ok:
            return verified, None
    suffix = f".damaged-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    with store_lock(context):
        remove_tree(draft)
        os.mkdir(draft, 0o700)
        with open_store(draft) as store:
            copy_readable(path, store)
        # Under both names for a moment, so that a crash never leaves the store without a database.
        _keep_copy(path, path + suffix)
        _set_aside(folder, DATABASE + "-journal", suffix)
        remove_tree(os.path.join(folder, SEAL))
        os.replace(os.path.join(draft, DATABASE), path)
        sync_folders([folder])
        remove_tree(draft)
    try:
        context.finish_interrupted()
    except Damaged:
        with store_lock(context):
            for name in (INTENT, RETREAT):
                _set_aside(folder, name, suffix)
        context.notify(
            "an interrupted restore cannot be finished, as the store has lost part of it; "
            "run `snapstore check`, then restore again"
        )
    with context.session() as session:
        session.record("salvage", f"the damaged database is kept as {DATABASE}{suffix}")
    return verify(context), path + suffix


def _set_aside(folder: str, name: str, suffix: str) -> None:
    with suppress(FileNotFoundError):
        os.replace(os.path.join(folder, name), os.path.join(folder, name + suffix))


def _keep_copy(path: str, copy: str) -> None:
    import shutil

    try:
        # A second name needs neither room nor a readable file.
        os.link(path, copy)
    except OSError:
        shutil.copy(path, copy)
        with open(copy, "rb+") as file:
            os.fsync(file.fileno())
