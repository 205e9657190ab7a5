"""Read one file consistently, even while something else writes it."""

import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator

from blake3 import blake3

from snapstore.errors import SnapstoreError
from snapstore.store.tree import CHUNK_BYTES, CHUNKED, FILE, FOLDER, LINK, SPECIAL, Entry
from snapstore.worktree import system

if sys.platform == "win32":
    from snapstore.worktree.windows import change_time

_PAUSES = (0, 0.005, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)


def _stamp(descriptor: int) -> tuple[int, int, int, int]:
    status = os.fstat(descriptor)
    if sys.platform == "win32":
        return status.st_size, status.st_mode, status.st_mtime_ns, change_time(descriptor)
    return status.st_size, status.st_mode, status.st_mtime_ns, status.st_ctime_ns


def _chunks(descriptor: int) -> Iterator[bytes]:
    with open(descriptor, "rb", closefd=False) as file:
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def read_file(
    path: str,
    save_small: Callable[[bytes], bytes],
    save_large: Callable[[Iterable[bytes], int], Entry],
) -> Entry:
    """Hand the file to a saver, again and again until it held still for one whole read."""
    for pause in _PAUSES:
        descriptor = os.open(path, system.READ)
        try:
            before = _stamp(descriptor)
            size, mode = before[0], system.permissions(before[1])
            if not stat.S_ISREG(before[1]):
                return Entry(SPECIAL, mode)
            if size > CHUNK_BYTES:
                entry = save_large(_chunks(descriptor), mode)
                if _stamp(descriptor) == before:
                    return entry
            else:
                data = os.read(descriptor, size + 1)
                if len(data) == size and _stamp(descriptor) == before:
                    return Entry(FILE, mode, save_small(data))
        finally:
            os.close(descriptor)
        time.sleep(pause)
    raise SnapstoreError(f"{system.plain(path)} keeps changing; try again when its writer has finished")


def _hash(data: bytes) -> bytes:
    return blake3(data).digest()


def _hash_chunks(chunks: Iterable[bytes], mode: int) -> Entry:
    return Entry(CHUNKED, mode, _hash(b"".join(map(_hash, chunks))))


def look(path: str) -> Entry | None:
    """What is at `path` now, saving nothing. A folder comes without its id."""
    try:
        status = os.lstat(path)
    except FileNotFoundError, NotADirectoryError:
        return None
    if system.is_link(status):
        return Entry(LINK, system.link_flavour(status), link=os.readlink(path))
    if stat.S_ISREG(status.st_mode):
        return read_file(path, _hash, _hash_chunks)
    return Entry(FOLDER if stat.S_ISDIR(status.st_mode) else SPECIAL, system.permissions(status.st_mode))
