"""Save a folder as a tree."""

import marshal
import os
import stat
import sys
import time
from collections.abc import Callable, Container
from operator import attrgetter
from typing import Any, Protocol

from blake3 import blake3

from snapstore.errors import Damaged, SnapstoreError
from snapstore.store.tree import FOLDER, LINK, MOST_DEPTH, SPECIAL, Entry, Folder, Trees
from snapstore.worktree import system
from snapstore.worktree.reading import read_file

if sys.platform == "win32":
    from snapstore.worktree.windows import change_time

Progress = Callable[[str], None]
_SECOND = 10**9
_stamp = attrgetter("st_ctime_ns", "st_mode", "st_mtime_ns", "st_size", "st_ino")
_name = attrgetter("name")


class Scope(Protocol):
    """Which paths belong to a tree."""

    def holds(self, path: str, is_folder: bool) -> bool: ...

    def holds_all_in(self, folder: str) -> bool:
        """True if `holds` and `follows` need not be asked about anything below."""

    def is_bulk(self, folder: str) -> bool:
        """True for a folder whose files are too many to read each time."""

    def follows(self, path: str, is_folder: bool) -> bool:
        """True if a link here, to this kind of thing, is read and restored through."""


class Scanner:
    """Scans share what they learn: `known` maps a bulk folder's timestamps to its tree."""

    def __init__(self, trees: Trees, previous: bytes | None, known: bytes, progress: Progress) -> None:
        self._trees = trees
        self._previous = previous
        self._progress = progress
        # A flipped bit here would put a tree that does not exist into a snapshot.
        known = known[16:] if known[:16] == blake3(known[16:]).digest(16) else b""
        self._known = {known[at : at + 16]: known[at + 16 : at + 48] for at in range(0, len(known), 48)}
        self._confirmed: dict[bytes, bytes] = {}
        self._files_read = 0
        # Each link met outside the folders that are held whole, with its target.
        self.links: list[tuple[str, str]] = []

    @property
    def known(self) -> bytes:
        return _encode_known(self._confirmed or self._known)

    def known_of(self, trees: Container[bytes]) -> bytes:
        return _encode_known({key: tree for key, tree in self._known.items() if tree in trees})

    def scan(self, root: str, scope: Scope, path: str = "") -> bytes:
        """The tree of `root`, which `scope` knows as `path`. A missing folder is an empty one."""
        self._scope = scope
        self._started = time.time_ns()
        try:
            os.lstat(root)
        except FileNotFoundError, NotADirectoryError:
            return self._trees.write({})
        return self._folder(system.native(root), path, False, False, 0)

    def _folder(self, disk: str, path: str, bulk: bool, whole: bool, depth: int) -> bytes:
        if depth >= MOST_DEPTH:
            raise SnapstoreError(f"{path[:80]}... is nested deeper than {MOST_DEPTH} folders")
        if path and not whole:
            bulk, whole = bulk or self._scope.is_bulk(path), self._scope.holds_all_in(path)
        for _ in range(3):
            try:
                return self._read_folder(disk, path, bulk, whole, depth)
            except FileNotFoundError, NotADirectoryError:
                # An editor or installer renamed something between the listing and the read.
                if not os.path.isdir(disk):
                    raise
                time.sleep(0.02)
        return self._read_folder(disk, path, bulk, whole, depth)

    def _read_folder(self, disk: str, path: str, bulk: bool, whole: bool, depth: int) -> bytes:
        prefix, disk_prefix = f"{path}/" if path else "", disk + os.sep
        names, stamps = _list(disk)
        if not whole:
            kept = [
                at for at, name in enumerate(names) if self._holds(disk_prefix, prefix, name, stamps[at][1])
            ]
            names, stamps = [names[at] for at in kept], [stamps[at] for at in kept]
        folder: Folder = {}
        for name, stamp in zip(names, stamps, strict=True):
            if stamp[1] & 0o170000 == stat.S_IFDIR:
                tree = self._folder(disk_prefix + name, prefix + name, bulk, whole, depth + 1)
                folder[name] = Entry(FOLDER, system.permissions(stamp[1]), tree)
        key = b""
        if bulk:
            # Version 2 of marshal writes equal values as equal bytes.
            key = blake3(marshal.dumps((names, stamps, [entry.id for entry in folder.values()]), 2)).digest(
                16
            )
            if known := self._confirmed.get(key) or self._known.get(key):
                self._confirmed[key] = known
                return known
        for name, stamp in zip(names, stamps, strict=True):
            if stat.S_ISREG(stamp[1]):
                folder[name] = self._file(disk_prefix + name, prefix + name)
            elif stat.S_ISLNK(stamp[1]):
                folder[name] = self._link(disk_prefix + name, prefix + name, whole, depth)
            elif name not in folder:
                folder[name] = Entry(SPECIAL, system.permissions(stamp[1]))
        tree = self._trees.write(folder)
        if key and all(self._settled(stamp[0]) for stamp in stamps):
            self._confirmed[key] = tree
        return tree

    def _settled(self, changed: int) -> bool:
        """False where a further edit could fall in the same clock tick, and so leave no trace."""
        tick = 3 * _SECOND if changed % _SECOND == 0 else _SECOND // 20
        return 0 < changed < self._started - tick

    def _holds(self, disk_prefix: str, prefix: str, name: str, mode: int) -> bool:
        is_folder = os.path.isdir(disk_prefix + name) if stat.S_ISLNK(mode) else stat.S_ISDIR(mode)
        if stat.S_ISLNK(mode) and not os.path.exists(disk_prefix + name):
            return self._scope.holds(prefix + name, True) or self._scope.holds(prefix + name, False)
        return self._scope.holds(prefix + name, is_folder)

    def _earlier(self, path: str) -> Entry | None:
        try:
            return self._trees.find(self._previous, path) if self._previous else None
        except Damaged:
            return None

    def _file(self, disk: str, path: str) -> Entry:
        self._files_read += 1
        if not self._files_read % 256:
            self._progress(f"reading files: {self._files_read}")

        def base() -> bytes | None:
            return earlier.id if (earlier := self._earlier(path)) else None

        return read_file(
            disk,
            lambda data: self._trees.objects.put(data, base if self._previous else None),
            lambda chunks, mode: self._trees.put_file(chunks, mode, self._earlier(path)),
        )

    def _link(self, disk: str, path: str, whole: bool, depth: int) -> Entry:
        target = os.readlink(disk)
        if not whole:
            self.links.append((path, target))
        if not whole and os.path.isfile(disk) and self._scope.follows(path, False):
            return self._file(os.path.realpath(disk), path)._replace(link=target)
        if not whole and os.path.isdir(disk) and self._scope.follows(path, True):
            tree = self._folder(disk, path, False, False, depth + 1)
            return Entry(FOLDER, system.permissions(os.stat(disk).st_mode), tree, target)
        return Entry(LINK, system.link_flavour(os.lstat(disk)), link=target)


def _encode_known(known: dict[bytes, bytes]) -> bytes:
    pairs = b"".join([key + tree for key, tree in known.items()])
    return pairs and blake3(pairs).digest(16) + pairs


def _list(folder: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Sorted names, each with a stamp that starts (change time, mode) and moves with any edit."""
    if sys.platform == "win32":
        entries = sorted(os.scandir(folder), key=_name)
        stamps = []
        for entry in entries:
            status = entry.stat(follow_symlinks=False)
            mode = stat.S_IFLNK if system.is_link(status) else status.st_mode
            stamps.append(
                (change_time(entry.path), mode, status.st_mtime_ns, status.st_size, status.st_ctime_ns)
            )
        return [entry.name for entry in entries], stamps
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        names = sorted(os.listdir(descriptor))
        return names, [_stamp(os.lstat(name, dir_fd=descriptor)) for name in names]
    finally:
        os.close(descriptor)
