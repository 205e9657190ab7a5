"""Copies of what was deleted, in a store of their own: an entry is a snapshot of its paths."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from snapstore.errors import Damaged, Refused
from snapstore.folders import inside
from snapstore.guard import records
from snapstore.guard.effects import Effect
from snapstore.guard.putting_back import put_back
from snapstore.guard.settings import MIB, Settings
from snapstore.guard.sizes import Size
from snapstore.operations.context import Context
from snapstore.store.database import DATABASE, Store, open_store
from snapstore.store.lock import locked
from snapstore.store.reachability import collect_garbage
from snapstore.store.snapshots import Snapshot
from snapstore.store.tree import FOLDER, LINK, Entry
from snapstore.worktree import system
from snapstore.worktree.reading import read_file
from snapstore.worktree.scan import Scanner

_SHORTEST_PREFIX = 4


class TrashEntry(NamedTuple):
    id: str
    time: float
    paths: list[str]
    files: int
    bytes: int
    # What deleted them.
    cause: str


class Restored(NamedTuple):
    id: str
    restored: list[str]
    # Paths where something else is now, which was left as it is.
    kept: list[str]


class _Everything:
    def holds(self, path: str, is_folder: bool) -> bool:
        return True

    def holds_all_in(self, folder: str) -> bool:
        return True

    def is_bulk(self, folder: str) -> bool:
        return False

    def follows(self, path: str, is_folder: bool) -> bool:
        return False


def _folder(context: Context) -> str:
    return records.guard_folder(context.store_folder, "trash")


@contextmanager
def _open(context: Context) -> Iterator[Store]:
    records.make_folder(folder := _folder(context))
    try:
        with locked(os.path.join(folder, "lock")), open_store(folder) as store:
            yield store
    except Damaged as error:
        raise Damaged(f"the trash is damaged; to start a new one, move {folder} away") from error


def _describe(snapshot: Snapshot) -> TrashEntry:
    return TrashEntry(snapshot.id, snapshot.time, cause=snapshot.label, **snapshot.facts)


def _save(store: Store, target: Effect) -> Entry:
    disk, trees = system.native(target.path), store.trees
    if system.is_link(status := os.lstat(disk)):
        return Entry(LINK, system.link_flavour(status), link=os.readlink(disk))
    if not os.path.isdir(disk):
        return read_file(disk, trees.objects.put, trees.put_file)
    scanner = Scanner(trees, None, b"", lambda _: None)
    tree = scanner.scan(target.path, _Everything()) if target.recursive else trees.write({})
    return Entry(FOLDER, system.permissions(status.st_mode), tree)


def keep_copy(
    context: Context, targets: Sequence[Effect], size: Size, cause: str, settings: Settings
) -> TrashEntry:
    """Copy `targets` into the trash, durably. They stay where they are."""
    own = os.path.realpath(_folder(context))
    for target in targets:
        if inside(target.path, own) or (target.recursive and inside(own, target.path)):
            raise Refused(f"{target.path} would take the trash itself with it")
    with _open(context) as store:
        # A new entry must not rest on a damaged copy of the same content.
        store.scrub_if_doubtful()
        # A socket, pipe or device has no content to keep.
        paths = [
            t
            for t in targets
            if any(is_a(t.path) for is_a in (os.path.islink, os.path.isfile, os.path.isdir))
        ]
        tree = store.trees.write({str(at): _save(store, target) for at, target in enumerate(paths)})
        facts = {"paths": [target.path for target in paths], "files": size.files, "bytes": size.bytes}
        entry = _describe(store.snapshots.add(tree, cause, "trash", facts))
        _expire(store, settings)
        store.commit()
    return entry


def _expire(store: Store, settings: Settings) -> int:
    """The newest entry stays, whatever its size."""
    expired, total = [], 0
    for at, snapshot in enumerate(store.snapshots.newest_first()):
        total += snapshot.facts["bytes"]
        if at and (at >= settings.keep_trash or total > settings.keep_trash_mib * MIB):
            expired.append(snapshot.id)
    if expired:
        store.snapshots.drop(expired)
        collect_garbage(store, waste=0.5)
    return len(expired)


def expire(context: Context, settings: Settings) -> int:
    with _open(context) as store:
        dropped = _expire(store, settings)
        store.commit()
    return dropped


def entries(context: Context) -> list[TrashEntry]:
    """Newest first."""
    if not os.path.exists(os.path.join(_folder(context), DATABASE)):
        return []
    with _open(context) as store:
        return list(map(_describe, store.snapshots.newest_first()))


def find_entry(context: Context, id: str) -> TrashEntry:
    found = [entry for entry in entries(context) if len(id) >= _SHORTEST_PREFIX and entry.id.startswith(id)]
    if len(found) != 1:
        raise Refused(f"the trash has no single entry {id!r}; `snapstore trash` lists what it has")
    return found[0]


def places(entry: TrashEntry, to: str = "") -> list[str]:
    """Where the entry's paths go back to: where they were, or in the same order below the folder `to`."""
    if not to or not entry.paths:
        return entry.paths
    try:
        top = os.path.commonpath([os.path.dirname(path) for path in entry.paths])
        return [os.path.join(os.path.realpath(to), os.path.relpath(path, top)) for path in entry.paths]
    except ValueError:  # They were on several drives.
        return [
            os.path.join(os.path.realpath(to), path.replace(":", "").lstrip("\\")) for path in entry.paths
        ]


def restore_entry(context: Context, id: str, to: str = "") -> Restored:
    """Put back whatever is missing. Nothing is overwritten, and nothing is written through a link."""
    entry = find_entry(context, id)
    with _open(context) as store:
        tree = next((s.tree for s in store.snapshots.newest_first() if s.id == entry.id), None)
        if not tree:
            raise Refused(f"the trash entry {entry.id} has just expired")
        saved = store.trees.read(tree)
        items = [(place, saved[str(at)]) for at, place in enumerate(places(entry, to))]
        restored, kept = put_back(store.trees, items)
    if kept and not restored:
        raise Refused(
            f"nothing was restored, because something newer is at {kept[0]}; "
            f"`snapstore trash {entry.id} --to FOLDER` writes the copy elsewhere"
        )
    with context.session() as session:
        session.record("undo", f"trash {entry.id}: {len(restored)} restored, {len(kept)} kept")
    return Restored(entry.id, restored, kept)
