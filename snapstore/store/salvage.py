"""Copy whatever is readable out of a damaged database into a new store."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from snapstore.store.database import DATABASE, PAGE_BYTES, Store
from snapstore.store.snapshots import parse_row

_UNREADABLE = (sqlite3.Error, UnicodeDecodeError, OverflowError, MemoryError)
_MOST_MISSES = 2000


def _mended_copy(path: str, store: Store) -> str:
    """The file with zeros where the disk cannot read it, and the first page of the new, empty store.

    That page holds the header and the list of tables, which are the same in every store.
    """
    with open(os.path.join(store.folder, DATABASE), "rb") as fresh:
        first_page = bytearray(fresh.read(PAGE_BYTES))
    # With no page count in the header, SQLite goes by the size of the file.
    first_page[28:32] = bytes(4)
    copy_path = os.path.join(store.folder, "mended.db")
    with open(path, "rb", buffering=0) as source, open(copy_path, "xb") as copy:
        copy.write(first_page)
        for start in range(PAGE_BYTES, os.path.getsize(path), PAGE_BYTES):
            page = b""
            with suppress(OSError):
                source.seek(start)
                page = source.read(PAGE_BYTES)
            copy.write(page.ljust(PAGE_BYTES, b"\0"))
    return copy_path


def _rows(source: sqlite3.Connection, table: str) -> Iterator[Any]:
    """A plain scan finds rows that a damaged key hides from a search, but ends at a damaged page."""
    try:
        yield from source.execute(f"SELECT * FROM {table}")
    except _UNREADABLE:
        if table != "trials":
            yield from _object_rows(source) if table == "objects" else _numbered_rows(source, table)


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
    """Fill the new, empty `store` from the database at `path`, which is only read."""
    with closing(sqlite3.connect(_mended_copy(path, store))) as source:
        source.text_factory = lambda data: data.decode(errors="replace")
        with suppress(*_UNREADABLE):
            # Makes SQLite read a file that ends before some of its tables begin.
            source.execute("PRAGMA writable_schema = ON")
        for table in ("packs", "objects", "snapshots", "journal", "trials"):
            for row in _rows(source, table):
                if table != "snapshots" or parse_row(*row[1:]):
                    places = ",".join("?" * len(row))
                    store.connection.execute(f"INSERT OR IGNORE INTO {table} VALUES ({places})", row)
    # An index row whose pack is gone must not come to name a later pack.
    store.connection.execute("DELETE FROM objects WHERE pack NOT IN (SELECT id FROM packs)")
    store.commit()
    store.scrub()
