"""The file system as a check sees it. Every answer is recorded, so a result can be proven current."""

import os
import stat
from typing import Any

from blake3 import blake3

from snapstore.worktree.system import is_link, native, plain

FILE, FOLDER, LINK, OTHER, LOOP, DENIED = "file", "folder", "link", "other", "loop", "denied"
MOST_BYTES = 16 << 20
_MOST_LINKS = 40
_HEAD_BYTES = 256
# (kind, mode, link target); the kind is empty for a missing path.
Probe = tuple[str, int, str]
MISSING: Probe = ("", 0, "")


class Unreadable(Exception):
    """Why a file's bytes cannot be had."""


class TooLarge(Unreadable):
    pass


def _load(path: str, most: int) -> bytes | str:
    try:
        descriptor = os.open(
            native(path), os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
        )
        try:
            return os.read(descriptor, min(os.fstat(descriptor).st_size, most) + 1)
        finally:
            os.close(descriptor)
    except OSError as error:
        return str(error.strerror).lower()


class Files:
    """Subclasses replace the three primitives, which only see paths whose parents are no links."""

    def __init__(self) -> None:
        self.observed: dict[tuple[str, str], Any] = {}
        self._real: dict[str, str] = {}

    def probe(self, path: str) -> Probe:
        try:
            status = os.lstat(native(path))
            if is_link(status):
                return LINK, 0, plain(os.readlink(native(path)))
        except PermissionError:
            return DENIED, 0, ""
        except OSError, ValueError:
            return MISSING
        kind = FILE if stat.S_ISREG(status.st_mode) else FOLDER if stat.S_ISDIR(status.st_mode) else OTHER
        return kind, status.st_mode & 0o777, ""

    def load(self, path: str) -> bytes | str:
        """Up to one byte more than MOST_BYTES, or the reason why not."""
        return _load(path, MOST_BYTES)

    def names(self, path: str) -> dict[str, bool]:
        """Each name in a folder, and whether it is a link."""
        try:
            entries = sorted(os.scandir(native(path)), key=lambda entry: entry.name)
        except OSError:
            return {}
        if os.name == "nt":
            return {entry.name: self.probe(entry.path)[0] == LINK for entry in entries}
        return {entry.name: entry.is_symlink() for entry in entries}

    def head_is_text(self, path: str) -> bool:
        # A plugin's code can be megabytes, so the disk is asked for no more than is needed.
        data = _load(path, _HEAD_BYTES) if type(self).load is Files.load else self.load(path)
        return isinstance(data, bytes) and bool(head := data[:_HEAD_BYTES].strip()) and b"\0" not in head

    def _ask(self, question: str, path: str) -> Any:
        if (question, path) not in self.observed:
            self.observed[question, path] = getattr(self, question)(path)
        return self.observed[question, path]

    def real(self, path: str, links: int = 0) -> str:
        """`path` with every link resolved; empty if the links form a loop."""
        if path not in self._real:
            parent, name = os.path.split(path)
            if parent == path:
                return path
            real = self.real(parent, links)
            if real and name == "..":
                real = os.path.dirname(real)
            elif real and name not in ("", "."):
                kind, _, target = self._ask("probe", joined := os.path.join(real, name))
                if kind == LINK and links >= _MOST_LINKS:
                    return ""
                real = self.real(os.path.join(real, target), links + 1) if kind == LINK else joined
            self._real[path] = real
        return self._real[path]

    def kind(self, path: str) -> str:
        """What `path` leads to; empty if nothing."""
        return str(self._ask("probe", real)[0]) if (real := self.real(path)) else LOOP

    def mode(self, path: str) -> int:
        return int(self._ask("probe", self.real(path))[1])

    def starts_as_text(self, path: str) -> bool:
        """False for a file that is unreadable, or starts with blanks alone or with NULs, as UTF-16 does."""
        return bool(self._ask("head_is_text", self.real(path)))

    def link_target(self, path: str) -> str:
        parent, name = os.path.split(path)
        return str(self._ask("probe", os.path.join(real, name))[2]) if (real := self.real(parent)) else ""

    def listing(self, path: str) -> dict[str, bool]:
        return dict(self._ask("names", self.real(path))) if self.kind(path) == FOLDER else {}

    def read(self, path: str, limit: int = MOST_BYTES) -> bytes:
        if (kind := self.kind(path)) != FILE:
            reasons = {
                FOLDER: "it is a folder",
                OTHER: "it is a pipe, socket or device",
                DENIED: "permission denied",
            }
            raise Unreadable({**reasons, LOOP: "its links form a loop"}.get(kind, "it does not exist"))
        data = self.load(real := self.real(path))
        # Two different readings of one file can never be confirmed.
        if self.observed.setdefault(("load", real), _digest(data)) != _digest(data):
            self.observed["load", real] = None
        if isinstance(data, str):
            raise Unreadable(data)
        if len(data) > limit:
            raise TooLarge(f"it is larger than the limit of {limit >> 20} MiB")
        return data

    def text_or_nothing(self, path: str) -> str:
        try:
            return self.read(path).decode(errors="surrogateescape")
        except Unreadable:
            return ""

    def confirms(self, observed: dict[tuple[str, str], Any]) -> bool:
        """True if every recorded question still gets the same answer."""
        return all(
            answer == (_digest(self.load(path)) if question == "load" else getattr(self, question)(path))
            for (question, path), answer in observed.items()
        )


def _digest(data: bytes | str) -> bytes | str:
    return data if isinstance(data, str) else blake3(data).digest()


class Overlay(Files):
    """Other files, with some replaced: by bytes, a probe's answer, or MISSING. Keys are real paths."""

    def __init__(self, below: Files, replaced: dict[str, bytes | Probe]) -> None:
        super().__init__()
        self._below = below
        self._replaced = dict(replaced)
        self._added: dict[str, dict[str, bool]] = {}
        for path, content in replaced.items():
            linked = not isinstance(content, bytes) and content[0] == LINK
            while content != MISSING and (parent := os.path.dirname(path)) != path:
                self._added.setdefault(parent, {}).setdefault(os.path.basename(path), linked)
                path, linked = parent, False

    def probe(self, path: str) -> Probe:
        content, below = self._replaced.get(path), self._below.probe(path)
        if isinstance(content, bytes):
            return FILE, below[1] if below[0] == FILE else 0o600, ""
        return content or ((FOLDER, 0o755, "") if path in self._added and below[0] != FOLDER else below)

    def load(self, path: str) -> bytes | str:
        content = self._replaced.get(path)
        return content if isinstance(content, bytes) else self._below.load(path)

    def names(self, path: str) -> dict[str, bool]:
        names = self._below.names(path) | self._added.get(path, {})
        return {
            name: names[name]
            for name in sorted(names)
            if self._replaced.get(os.path.join(path, name)) != MISSING
        }
