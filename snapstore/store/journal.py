"""A bounded audit log."""

import sqlite3
import time
from typing import NamedTuple

MOST_LINES = 10_000
_MOST_CHARACTERS = 2000


class JournalLine(NamedTuple):
    time: float
    action: str
    detail: str


class Journal:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute

    def add(self, action: str, detail: str) -> None:
        detail = detail[:_MOST_CHARACTERS].encode("utf-8", "backslashreplace").decode()
        row = self._sql("INSERT INTO journal VALUES (NULL, ?, ?, ?)", (int(time.time()), action, detail))
        self._sql("DELETE FROM journal WHERE number <= ?", ((row.lastrowid or 0) - MOST_LINES,))

    def last(self, count: int) -> list[JournalLine]:
        query = "SELECT CAST(time AS INT), action, detail FROM journal ORDER BY number DESC LIMIT ?"
        rows = self._sql(query, (min(count, MOST_LINES),)).fetchall()
        return [JournalLine(when or 0, str(action), str(detail)) for when, action, detail in reversed(rows)]
