"""Which objects the snapshots need: to find what damage affects, and to give space back."""

from contextlib import suppress

from snapstore.errors import Damaged
from snapstore.store.database import Store
from snapstore.store.tree import CHUNKED, FOLDER, MOST_DEPTH, child_path


def damaged_paths(store: Store) -> dict[str, list[str]]:
    """For each snapshot that cannot be restored whole, some of its unreadable paths."""
    sound = set(store.objects.all_ids()) - store.objects.damaged
    seen: dict[bytes, list[str]] = {}

    def visit(tree: bytes, depth: int) -> list[str]:
        if tree not in seen:
            lost: list[str] = []
            try:
                for name, entry in store.trees.read(tree).items():
                    if entry.kind == FOLDER:
                        below = visit(entry.id, depth + 1) if depth < MOST_DEPTH else [""]
                        lost += [child_path(name, path) for path in below]
                    elif entry.is_file and not (
                        entry.id in sound and sound.issuperset(store.trees.chunks(entry))
                    ):
                        lost.append(name)
            except Damaged:
                lost = [""]
            seen[tree] = lost[:5]
        return seen[tree]

    found = {snapshot.id: visit(snapshot.tree, 0) for snapshot in store.snapshots.newest_first()}
    return {id: paths for id, paths in found.items() if paths} | {
        id: [""] for id in store.snapshots.unreadable
    }


def _needed(store: Store) -> tuple[set[bytes], set[bytes]]:
    """Every object that the snapshots need, and the trees among them."""
    sql = store.connection.execute
    # Rows that no longer parse still hold their trees: those bytes may be wanted.
    pending = [tree for (tree,) in sql("SELECT tree FROM snapshots") if isinstance(tree, bytes)]
    needed: set[bytes] = set()
    visited: set[bytes] = set()
    while pending:
        if (tree := pending.pop()) in visited:
            continue
        visited.add(tree)
        with suppress(Damaged):
            for entry in store.trees.read(tree).values():
                needed.add(entry.id)
                if entry.kind == FOLDER:
                    pending.append(entry.id)
                elif entry.kind == CHUNKED:
                    with suppress(Damaged):
                        needed.update(store.trees.chunks(entry))
    needed |= visited
    bases = dict(
        sql("SELECT objects.id, base FROM objects JOIN packs ON packs.id = pack WHERE base NOT NULL")
    )
    for id in needed & bases.keys():
        while id in bases and bases[id] not in needed:
            needed.add(id := bases[id])
    return needed, visited


def collect_garbage(store: Store, waste: float = 0.0) -> set[bytes]:
    """Delete unneeded objects, and rewrite each pack of which more than `waste` is unused.

    Returns the trees that still have everything below them.
    """
    objects, sql = store.objects, store.connection.execute
    objects.flush()
    needed, whole_trees = _needed(store)
    dead = set(objects.all_ids()) - needed
    store.connection.executemany("DELETE FROM objects WHERE id = ?", [(id,) for id in dead])
    objects.damaged -= dead
    members: dict[int, list[bytes]] = {}
    used: dict[int, int] = {}
    for id, pack, size in sql("SELECT id, pack, CAST(size AS INT) FROM objects ORDER BY pack, start"):
        members.setdefault(pack, []).append(id)
        used[pack] = used.get(pack, 0) + (size or 0)
    for pack, size in sql("SELECT id, CAST(size AS INT) FROM packs").fetchall():
        if pack in used and used[pack] >= (size or 0) * (1 - waste):
            continue
        with suppress(Damaged):
            contents = [objects.get(id) for id in members.get(pack, ())]
            objects.damaged.update(members.get(pack, ()))
            for data in contents:
                objects.put(data)
            objects.flush()
            sql("DELETE FROM packs WHERE id = ?", (pack,))
    return whole_trees
