"""Make processes take turns."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from snapstore.errors import SnapstoreError

_PATIENCE_SECONDS = 600


@contextmanager
def locked(path: str, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold an operating-system lock on an empty SQLite file: it is portable and dies with the process."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    if os.path.exists(path) and os.path.getsize(path):
        os.truncate(path, 0)
    with closing(sqlite3.connect(path, timeout=0.25, isolation_level=None)) as connection:
        while True:
            try:
                connection.execute("PRAGMA journal_mode = OFF")
                connection.execute("BEGIN EXCLUSIVE")
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                if time.monotonic() > deadline:
                    raise SnapstoreError(f"another snapstore has held {path} for ten minutes") from None
                on_wait()
        yield
