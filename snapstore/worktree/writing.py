"""Write stored files to places where nothing exists yet."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from snapstore.errors import Damaged
from snapstore.store.tree import CHUNKED, FOLDER, LINK, Entry, Trees
from snapstore.worktree import system
from snapstore.worktree.scan import Progress

# Creating and syncing a file is time in the kernel. More threads only fight over the interpreter lock.
_WRITERS = 2
_BATCH_FILES, _BATCH_BYTES = 128, 1 << 20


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


def _in_parallel(jobs: Iterable[Callable[[], None]]) -> None:
    """None is still running when this returns or raises, so the caller can clean up."""
    from concurrent.futures import Future, ThreadPoolExecutor

    with ThreadPoolExecutor(_WRITERS) as pool:
        running: deque[Future[None]] = deque()
        for job in jobs:
            running.append(pool.submit(job))
            # A waiting job holds its bytes in memory.
            if len(running) > 4 * _WRITERS:
                running.popleft().result()
        for job_done in running:
            job_done.result()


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

    def write(batch: Iterable[tuple[bytes, memoryview | None]]) -> None:
        for id, data in batch:
            if data is None:
                raise Damaged(f"stored object {id.hex()[:12]} is damaged")
            for place, mode in wanted[id]:
                _write_file(place, mode, (data,), sync_each)

    def jobs() -> Iterator[Callable[[], None]]:
        batch, size = [], 0
        for count, (id, data) in enumerate(trees.objects.read_many(wanted), 1):
            batch.append((id, data))
            size += len(data or b"")
            if count % _BATCH_FILES == 0 or size > _BATCH_BYTES or count == len(wanted):
                yield partial(write, batch)
                batch, size = [], 0
                progress(f"writing files: {100 * count // len(wanted)}%")

    if len(wanted) > _BATCH_FILES:
        _in_parallel(jobs())
    else:
        write(trees.objects.read_many(wanted))
    if sync_each:
        system.sync_folders(place for place, _ in folders)
    for place, mode in reversed(folders):
        os.chmod(place, mode)
