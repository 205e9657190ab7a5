"""Byte strings named by their BLAKE3 hash, kept in shared zstd frames or as deltas."""

import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from blake3 import blake3

from snapstore.errors import Damaged
from snapstore.store import frames

if TYPE_CHECKING:
    from concurrent.futures import Future

PACK_BYTES = 4 << 20
MOST_DELTAS = 100
_MOST_CHAIN_BYTES = 64 << 20
_SMALLEST_DELTA = 512
_IDS_A_QUERY = 500
# An id, its pack, and its start and size there.
_Place = tuple[bytes, int, int, int]
_Members = dict[bytes, bytes]


def split_ids(joined: bytes) -> list[bytes]:
    return [joined[start : start + 32] for start in range(0, len(joined), 32)]


class Objects:
    def __init__(self, connection: sqlite3.Connection, damaged: bytes) -> None:
        self._sql = connection.execute
        self._insert_many = connection.executemany
        self.damaged = set(split_ids(damaged))
        self.met_damage = False
        self.added = 0
        self._unwritten: _Members = {}
        # Trees get frames of their own, so that walking a snapshot never unpacks file contents.
        self._open: dict[bool, _Members] = {False: {}, True: {}}
        self._open_bytes = {False: 0, True: 0}
        self._compressing: deque[tuple[_Members, Future[bytes]]] = deque()
        self._unpacked: dict[int, bytes] = {}

    def __contains__(self, id: bytes) -> bool:
        if id in self._unwritten:
            return True
        found = self._sql("SELECT 1 FROM objects WHERE id = ?", (id,)).fetchone()
        return found is not None and id not in self.damaged

    def all_ids(self) -> list[bytes]:
        return [id for (id,) in self._sql("SELECT id FROM objects") if isinstance(id, bytes)]

    def put(
        self, data: bytes, previous: Callable[[], bytes | None] | None = None, tree: bool = False
    ) -> bytes:
        """Save `data`; `previous` names its earlier version, and is asked only if `data` is new."""
        id = blake3(data).digest()
        if id in self:
            return id
        self.added += 1
        # Deltas may rest on a damaged object, so as a delta itself it could close a circle.
        may_be_delta = len(data) >= _SMALLEST_DELTA and id not in self.damaged
        base = previous() if previous and may_be_delta else None
        if not (base and self._put_delta(id, data, base)):
            self._unwritten[id] = self._open[tree][id] = data
            self._open_bytes[tree] += len(data)
            if self._open_bytes[tree] >= PACK_BYTES:
                self._compressing.append(
                    (self._open[tree], frames.in_background(frames.pack, self._take(tree)))
                )
                self._write_compressed(leave=2)
        return id

    def _put_delta(self, id: bytes, data: bytes, base: bytes) -> bool:
        query = "SELECT depth FROM objects JOIN packs ON packs.id = pack WHERE objects.id = ?"
        row = self._sql(query, (base,)).fetchone()
        if (
            not row
            or not isinstance(row[0], int)
            or row[0] >= min(MOST_DELTAS, _MOST_CHAIN_BYTES // len(data))
        ):
            return False
        try:
            frame = frames.delta(data, self.get(base))
        except Damaged:
            return False
        if frame:
            self._write({id: data}, frame, base, row[0] + 1)
        return bool(frame)

    def _take(self, tree: bool) -> bytes:
        members, self._open[tree], self._open_bytes[tree] = self._open[tree], {}, 0
        return b"".join(members.values())

    def _write_compressed(self, leave: int) -> None:
        while len(self._compressing) > leave:
            members, frame = self._compressing.popleft()
            self._write(members, frame.result())

    def _write(self, members: _Members, frame: bytes, base: bytes | None = None, depth: int = 0) -> None:
        size = sum(map(len, members.values()))
        pack = self._sql("INSERT INTO packs VALUES (NULL, ?, ?, ?, ?)", (base, depth, size, frame)).lastrowid
        rows, start = [], 0
        for id, data in members.items():
            rows.append((id, pack, start, len(data)))
            start += len(data)
            self._unwritten.pop(id, None)
            self.damaged.discard(id)
        self._insert_many("INSERT OR REPLACE INTO objects VALUES (?, ?, ?, ?)", rows)
        # SQLite reuses the number of a deleted pack.
        self._unpacked.pop(pack or 0, None)

    def flush(self) -> None:
        for tree, members in list(self._open.items()):
            if members:
                self._write(members, frames.pack(self._take(tree)))
        self._write_compressed(leave=0)

    def _places(self, ids: list[bytes]) -> Iterator[_Place]:
        """Of those that have one. Whatever is wrong with a place shows when its bytes are hashed."""
        for first in range(0, len(ids), _IDS_A_QUERY):
            some = ids[first : first + _IDS_A_QUERY]
            yield from self._sql(
                "SELECT id, CAST(pack AS INT), CAST(start AS INT), CAST(size AS INT) FROM objects "
                f"WHERE id IN ({','.join('?' * len(some))}) AND pack + start + size NOT NULL",
                some,
            ).fetchall()

    def _frame(self, pack: int, depth: int) -> tuple[bytes, bytes | None]:
        """A pack's frame and the bytes of its base; an empty frame if either cannot be had."""
        row = self._sql("SELECT frame, base FROM packs WHERE id = ?", (pack,)).fetchone()
        if not row or not isinstance(row[0], bytes) or depth > 2 * MOST_DELTAS:
            return b"", None
        if row[1] is None:
            return row[0], None
        base = self._read(row[1], depth + 1)
        return (b"", None) if base is None else (row[0], base)

    def _read(self, id: bytes, depth: int = 0) -> bytes | None:
        if id in self._unwritten:
            return self._unwritten[id]
        if not (place := next(self._places([id]), None)):
            return None
        _, pack, start, size = place
        content = self._unpacked.pop(pack, None) or frames.unpack(*self._frame(pack, depth))
        self._remember(pack, content)
        data = content[start : start + size]
        return data if blake3(data).digest() == id else None

    def _remember(self, pack: int, content: bytes) -> None:
        self._unpacked[pack] = content
        if len(self._unpacked) > 6:
            del self._unpacked[next(iter(self._unpacked))]

    def get(self, id: bytes) -> bytes:
        """The verified bytes of an object."""
        if (data := self._read(id)) is None:
            self.met_damage = True
            raise Damaged(
                f"stored object {id.hex()[:12]} is damaged; `snapstore verify` names what it affects"
            )
        return data

    def read_many(self, ids: Iterable[bytes]) -> Iterator[tuple[bytes, memoryview | None]]:
        """Each object, verified, or None if damaged, in the order that unpacks every frame once."""
        self.flush()
        packs: dict[int, list[tuple[bytes, int, int]]] = {}
        unplaced = set(ids)
        for id, pack, start, size in self._places(sorted(unplaced)):
            packs.setdefault(pack, []).append((id, start, size))
            unplaced.discard(id)
        yield from ((id, None) for id in unplaced)
        ahead: deque[Future[list[tuple[bytes, memoryview | None]]]] = deque()
        for pack in sorted(packs):
            frame, base = self._frame(pack, 0)
            if len(frame) < 1 << 16:
                self._remember(pack, content := frames.unpack(frame, base))
                yield from _verified(content, packs[pack])
                continue
            ahead.append(frames.in_background(_unpack_verified, frame, base, packs[pack]))
            if len(ahead) > 2:
                yield from ahead.popleft().result()
        for members in ahead:
            yield from members.result()

    def find_damaged(self, ids: Iterable[bytes]) -> set[bytes]:
        return {id for id, data in self.read_many(ids) if data is None}


def _verified(content: bytes, members: list[tuple[bytes, int, int]]) -> list[tuple[bytes, memoryview | None]]:
    view = memoryview(content)
    parts = ((id, view[start : start + size]) for id, start, size in members)
    return [(id, part if blake3(part).digest() == id else None) for id, part in parts]


def _unpack_verified(
    frame: bytes, base: bytes | None, members: list[tuple[bytes, int, int]]
) -> list[tuple[bytes, memoryview | None]]:
    return _verified(frames.unpack(frame, base), members)
