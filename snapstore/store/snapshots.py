"""The list of snapshots, and what has been learnt about the states in them."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable
from itertools import takewhile
from typing import Any, NamedTuple

from blake3 import blake3


class Snapshot(NamedTuple):
    id: str
    tree: bytes
    time: float
    label: str
    kind: str
    # Fixed when the snapshot is taken, and covered by its id.
    facts: dict[str, Any]
    # May change later, as a pin does.
    marks: dict[str, Any]


def _id(tree: bytes, record: str) -> str:
    return blake3(tree + record.encode()).hexdigest(6)


def _dump(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _parse_marks(marks: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(marks)) if marks else {}
    except ValueError, TypeError:
        # The snapshot itself is sound, and what was lost may have been a pin.
        return {"pinned": True}


def parse_row(id: Any, tree: Any, record: Any, marks: Any) -> Snapshot | None:
    """The snapshot in a table row, or None if the row is damaged."""
    try:
        if _id(tree, record) != id:
            return None
        when, label, kind, facts, _ = json.loads(record)
        return Snapshot(id, tree, float(when), str(label), str(kind), dict(facts), _parse_marks(marks))
    except ValueError, TypeError, AttributeError:
        return None


class Snapshots:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute
        self._all: list[Snapshot] | None = None
        self.unreadable: list[str] = []

    def add(self, tree: bytes, label: str, kind: str, facts: dict[str, Any], when: float = 0) -> Snapshot:
        """With `when`, it goes behind the snapshots that are newer."""
        newer = list(takewhile(lambda each: each.time > when, self.newest_first())) if when else []
        when = round(when or time.time(), 3)
        record = _dump([when, label, kind, facts, os.urandom(2).hex()])
        snapshot = Snapshot(_id(tree, record), tree, when, label, kind, facts, {})
        self._sql("INSERT INTO snapshots VALUES (NULL, ?, ?, ?, '')", (snapshot.id, tree, record))
        for each in reversed(newer):
            self._sql(
                "UPDATE snapshots SET number = (SELECT max(number) + 1 FROM snapshots) WHERE id = ?",
                (each.id,),
            )
        if self._all is not None:
            self._all.insert(len(newer), snapshot)
        return snapshot

    def newest_first(self) -> list[Snapshot]:
        """In the order of arrival, which a clock set back cannot disturb."""
        if self._all is None:
            rows = self._sql("SELECT id, tree, record, marks FROM snapshots ORDER BY number DESC").fetchall()
            parsed = [parse_row(*row) for row in rows]
            self._all = [snapshot for snapshot in parsed if snapshot]
            self.unreadable = [
                str(row[0]) for row, snapshot in zip(rows, parsed, strict=True) if not snapshot
            ]
        return self._all

    def count(self) -> int:
        return int(self._sql("SELECT count(*) FROM snapshots").fetchone()[0])

    def newest_tree(self) -> bytes | None:
        row = self._sql("SELECT tree FROM snapshots ORDER BY number DESC LIMIT 1").fetchone()
        return row[0] if row and isinstance(row[0], bytes) else None

    def mark(self, snapshot: Snapshot, **marks: Any) -> None:
        """Set marks; a false value clears one."""
        snapshot.marks.update(marks)
        kept = {name: value for name, value in snapshot.marks.items() if value}
        self._sql("UPDATE snapshots SET marks = ? WHERE id = ?", (_dump(kept) if kept else "", snapshot.id))

    def drop(self, ids: Iterable[str]) -> None:
        self._sql("DELETE FROM snapshots WHERE id IN (SELECT value FROM json_each(?))", (_dump(list(ids)),))
        self._all = None

    def record_trial(self, state: str, judge: str, passed: bool) -> None:
        self._sql("INSERT OR REPLACE INTO trials VALUES (?, ?, ?)", (state, judge, passed))

    def keep_trials(self, states: Iterable[str]) -> None:
        self._sql(
            "DELETE FROM trials WHERE state NOT IN (SELECT value FROM json_each(?))", (_dump(list(states)),)
        )

    def trials(self) -> dict[str, dict[str, bool]]:
        """For each state that was tried, whether it passed, by judge."""
        results: dict[str, dict[str, bool]] = {}
        for state, judge, passed in self._sql("SELECT state, judge, passed FROM trials"):
            results.setdefault(state, {})[str(judge)] = bool(passed)
        return results
