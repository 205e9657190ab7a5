"""Write stored files to places where nothing exists yet."""

import os
import sys
from collections.abc import Iterable

from snapstore.errors import Damaged
from snapstore.store.tree import CHUNKED, FOLDER, LINK, Entry, Trees
from snapstore.worktree import system
from snapstore.worktree.scan import Progress


def _write_file(path: str, mode: int, pieces: Iterable[bytes | memoryview], sync: bool) -> None:
    descriptor = os.open(path, system.CREATE, 0o600 if not system.WINDOWS else mode)
    try:
        for piece in pieces:
            written = os.write(descriptor, piece)
            while written < len(piece):
                written += os.write(descriptor, piece[written:])
        if sys.platform != "win32":
            os.fchmod(descriptor, mode)
        if sync:
            os.fsync(descriptor)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from error
    finally:
        os.close(descriptor)


def write_entries(
    trees: Trees, items: Iterable[tuple[str, Entry, str]], sync_each: bool, progress: Progress
) -> None:
    """Create each (place, entry, final place), parents first. Nothing existing is opened or followed."""
    wanted: dict[bytes, list[tuple[str, int]]] = {}
    folders = []
    for place, entry, final_place in items:
        if entry.kind == FOLDER:
            os.mkdir(place, 0o777 if system.WINDOWS else 0o700)
            folders.append((place, entry.mode))
        elif entry.kind == LINK:
            try:
                system.make_link(entry.link, place, entry.mode, final_place)
            except OSError as error:
                raise OSError(error.errno, error.strerror, final_place) from error
        elif entry.kind == CHUNKED:
            _write_file(place, entry.mode, trees.content(entry), sync_each)
        elif entry.is_file:
            wanted.setdefault(entry.id, []).append((place, entry.mode))
    for count, (id, data) in enumerate(trees.objects.read_many(wanted), 1):
        if data is None:
            raise Damaged(f"stored object {id.hex()[:12]} is damaged")
        for place, mode in wanted[id]:
            _write_file(place, mode, (data,), sync_each)
        if not count % 256:
            progress(f"writing files: {100 * count // len(wanted)}%")
    if sync_each:
        system.sync_folders(place for place, _ in folders)
    for place, mode in reversed(folders):
        os.chmod(place, mode)
