"""Merkle trees of folders. Paths are relative and use `/`."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from snapstore.errors import Damaged
from snapstore.store.objects import Objects, split_ids

FILE, CHUNKED, FOLDER, LINK, SPECIAL = "f", "c", "d", "l", "s"
# A larger file is a list of chunks, which bounds memory.
CHUNK_BYTES = 4 << 20
MOST_DEPTH = 200
NO_ID = bytes(32)
_UNSAFE_NAME = re.compile(r"^\.{0,2}\Z|/" + (r"|[\\:]" if os.name == "nt" else ""))


class Entry(NamedTuple):
    kind: str
    mode: int
    id: bytes = NO_ID
    # A link's target. On a file or folder: the target of the link through which it was read.
    link: str = ""

    @property
    def is_file(self) -> bool:
        return self.kind in (FILE, CHUNKED)


Folder = dict[str, Entry]


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.kind == FOLDER


def is_safe_path(path: str) -> bool:
    names = path.split("/")
    return "\0" not in path and len(names) <= MOST_DEPTH and not any(map(_UNSAFE_NAME.search, names))


def child_path(folder: str, name: str) -> str:
    if len(folder) > MOST_DEPTH and folder.count("/") > MOST_DEPTH:
        raise Damaged(f"a stored tree is nested deeper than {MOST_DEPTH} folders")
    return f"{folder}/{name}" if folder else name


def encode(folder: Folder) -> bytes:
    entries = sorted(folder.items())
    fields = "".join([f"{name}\0{entry[0]}{entry[1]:o}\0{entry[3]}\0" for name, entry in entries])
    ids = b"".join([entry[2] for _, entry in entries])
    return len(entries).to_bytes(4) + ids + fields.encode("utf-8", "surrogatepass")


def _decode(data: bytes) -> Folder:
    count = int.from_bytes(data[:4])
    end = 4 + 32 * count
    try:
        fields = data[end:].decode("utf-8", "surrogatepass").split("\0")[:-1]
        columns = zip(fields[::3], fields[1::3], fields[2::3], split_ids(data[4:end]), strict=True)
        folder = {name: Entry(tag[0], int(tag[1:], 8) & 0o7777, id, link) for name, tag, link, id in columns}
    except ValueError, IndexError:
        raise Damaged("a stored tree is malformed") from None
    if len(folder) != count or len(data) < end:
        raise Damaged("a stored tree is cut short, or repeats a name")
    for name, entry in folder.items():
        if _UNSAFE_NAME.search(name) or entry.kind not in "fcdls":
            raise Damaged(f"a stored tree holds the unsafe entry {name!r}")
    return folder


class Trees:
    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self._decoded: dict[bytes, Folder] = {}

    def read(self, id: bytes) -> Folder:
        if id not in self._decoded:
            if len(self._decoded) > 8192:
                self._decoded.clear()
            self._decoded[id] = _decode(self.objects.get(id))
        return self._decoded[id]

    def write(self, folder: Folder) -> bytes:
        return self.objects.put(encode(folder), tree=True)

    def children(self, entry: Entry | None) -> Folder:
        return self.read(entry.id) if entry and entry.kind == FOLDER else {}

    def find(self, root: bytes, path: str) -> Entry | None:
        entry: Entry | None = Entry(FOLDER, 0o700, root)
        for name in path.split("/") if path else ():
            entry = self.children(entry).get(name)
        return entry

    def chunks(self, entry: Entry) -> list[bytes]:
        return split_ids(self.objects.get(entry.id)) if entry.kind == CHUNKED else [entry.id]

    def content(self, entry: Entry) -> Iterator[bytes]:
        return map(self.objects.get, self.chunks(entry))

    def put_file(self, chunks: Iterable[bytes], mode: int, previous: Entry | None = None) -> Entry:
        """Save a file that arrives in pieces of CHUNK_BYTES, each a delta on the same piece of `previous`."""
        try:
            bases = iter(self.chunks(previous) if previous and previous.is_file else ())
        except Damaged:
            bases = iter(())
        ids = []
        for chunk in chunks:
            base = next(bases, None)
            ids.append(self.objects.put(chunk, lambda base=base: base))  # type: ignore[misc]
        if len(ids) == 1:
            return Entry(FILE, mode, ids[0])
        return Entry(CHUNKED if ids else FILE, mode, self.objects.put(b"".join(ids)))

    def put_bytes(self, data: bytes, mode: int, previous: Entry | None = None) -> Entry:
        pieces = (data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES))
        return self.put_file(pieces, mode, previous)

    def walk(self, root: bytes, prefix: str = "") -> Iterator[tuple[str, Entry]]:
        """Every entry, parents first."""
        for name, entry in self.read(root).items():
            yield (path := child_path(prefix, name)), entry
            if entry.kind == FOLDER:
                yield from self.walk(entry.id, path)

    def diff(self, old: bytes | None, new: bytes | None, prefix: str = "") -> Iterator[Change]:
        """Every path that differs, parents first. A folder counts only for its own kind, mode or link."""
        if old == new:
            return
        before, after = self.read(old) if old else {}, self.read(new) if new else {}
        for name in sorted(before.keys() | after.keys()):
            was, now = before.get(name), after.get(name)
            if was == now:
                continue
            path = child_path(prefix, name)
            if not (was and now and was.kind == FOLDER and was._replace(id=now.id) == now):
                yield Change(path, was, now)
            yield from self.diff(_folder_id(was), _folder_id(now), path)

    def replace(self, root: bytes, path: str, entry: Entry | None, model: bytes | None = None) -> bytes:
        """`root` with `path` set or removed. Folders missing on the way are shaped like those in `model`."""
        name, _, rest = path.partition("/")
        folder = dict(self.read(root))
        if rest:
            like = self.read(model).get(name) if model else None
            parent = folder.get(name)
            if not (parent and parent.kind == FOLDER):
                if entry is None:
                    return root
                parent = Entry(FOLDER, like.mode if like and is_folder(like) else 0o755, self.write({}))
            entry = parent._replace(id=self.replace(parent.id, rest, entry, _folder_id(like)))
        if entry is None:
            folder.pop(name, None)
        else:
            folder[name] = entry
        return self.write(folder)

    def replace_content(self, root: bytes, path: str, file: Entry) -> bytes:
        """A file that is there keeps its mode, and the link through which it is read."""
        old = self.find(root, path)
        return self.replace(
            root, path, old._replace(kind=file.kind, id=file.id) if old and old.is_file else file
        )

    def is_behind_link(self, root: bytes, path: str) -> bool:
        names = path.split("/")
        parents = (self.find(root, "/".join(names[:count])) for count in range(1, len(names)))
        return any(parent and parent.kind == LINK for parent in parents)

    def graft(self, root: bytes, source: bytes, paths: Iterable[str]) -> bytes:
        """`root` with each of `paths` as `source` has it."""
        for path in paths:
            root = self.replace(root, path, self.find(source, path), source)
        return root


def _folder_id(entry: Entry | None) -> bytes | None:
    return entry.id if entry and entry.kind == FOLDER else None
