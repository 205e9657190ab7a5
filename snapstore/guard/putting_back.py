"""Write saved files back, only where nothing is now."""

import os
from collections.abc import Iterable

from snapstore.store.tree import FOLDER, Entry, Trees
from snapstore.worktree import system
from snapstore.worktree.reading import look
from snapstore.worktree.writing import write_entries


def _is_reachable(path: str) -> bool:
    """Whether only real folders, or none yet, lie on the way."""
    folder = os.path.dirname(path)
    while not os.path.lexists(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return os.path.isdir(folder) and os.path.normcase(os.path.realpath(folder)) == os.path.normcase(folder)


def _create(trees: Trees, path: str, entry: Entry) -> bool:
    """Through a draft, so that a failure leaves no half-written file to pass for a newer one."""
    os.makedirs(folder := os.path.dirname(path), exist_ok=True)
    draft = os.path.join(folder, f".snapstore-{os.urandom(4).hex()}")
    below = trees.walk(entry.id) if entry.kind == FOLDER else ()
    items = [
        (system.native(draft, name), each, system.native(path, name)) for name, each in [("", entry), *below]
    ]
    try:
        write_entries(trees, items, False, lambda _: None)
        if is_free := not os.path.lexists(path) and os.path.lexists(draft):
            os.rename(draft, path)
        return is_free
    finally:
        system.remove_tree(system.native(draft))


def put_back(trees: Trees, items: Iterable[tuple[str, Entry]]) -> tuple[list[str], list[str]]:
    """Return the paths that were restored, and those where something different was kept."""
    restored: list[str] = []
    kept: list[str] = []
    pending = sorted(items, reverse=True)
    while pending:
        path, entry = pending.pop()
        if not _is_reachable(path):
            kept.append(path)
        elif not (now := look(system.native(path))):
            (restored if _create(trees, path, entry) else kept).append(path)
        elif now.kind == entry.kind == FOLDER:
            pending += [(os.path.join(path, name), child) for name, child in trees.children(entry).items()]
        elif now._replace(mode=entry.mode) != entry:
            kept.append(path)
    return sorted(restored), sorted(kept)
