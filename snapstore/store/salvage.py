"""Copy whatever is readable out of a damaged database into a new store."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from snapstore.store.database import Store
from snapstore.store.snapshots import parse_row

_UNREADABLE = (sqlite3.Error, UnicodeDecodeError, OverflowError, MemoryError)
_MOST_MISSES = 2000


def _numbered_rows(source: sqlite3.Connection, table: str) -> Iterator[Any]:
    """Rows one at a time, stepping over those on a damaged page."""
    number = misses = 0
    while misses < _MOST_MISSES:
        try:
            row = source.execute(f"SELECT * FROM {table} WHERE rowid > ? LIMIT 1", (number,)).fetchone()
        except _UNREADABLE:
            number, misses = number + 1, misses + 1
            continue
        if not row:
            return
        number, misses = max(number + 1, row[0] if isinstance(row[0], int) else 0), 0
        yield row


def _object_rows(source: sqlite3.Connection) -> Iterator[Any]:
    """The index in small ranges, so that a damaged page costs one range."""
    for prefix in range(0, 1 << 16, 16):
        bounds = prefix.to_bytes(2), (prefix + 15).to_bytes(2) + b"\xff" * 31
        with suppress(*_UNREADABLE):
            yield from source.execute("SELECT * FROM objects WHERE id BETWEEN ? AND ?", bounds)


def copy_readable(path: str, store: Store) -> None:
    with closing(sqlite3.connect(path)) as source:
        source.text_factory = lambda data: data.decode(errors="replace")
        with suppress(*_UNREADABLE):
            # Makes SQLite read a file that is shorter than its header says.
            source.execute("PRAGMA writable_schema = ON")
        tables = {
            "packs": _numbered_rows(source, "packs"),
            "objects": _object_rows(source),
            "snapshots": (
                row for row in _numbered_rows(source, "snapshots") if len(row) == 5 and parse_row(*row[1:])
            ),
            "journal": _numbered_rows(source, "journal"),
        }
        for table, rows in tables.items():
            for row in rows:
                with suppress(sqlite3.IntegrityError, sqlite3.ProgrammingError):
                    store.connection.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)
        with suppress(*_UNREADABLE):
            for row in source.execute("SELECT state, judge, passed FROM trials"):
                store.snapshots.record_trial(*row)
    # An index row whose pack is gone must not come to name a later pack.
    store.connection.execute("DELETE FROM objects WHERE pack NOT IN (SELECT id FROM packs)")
    store.commit()
    store.scrub()
