"""Requests that wait for a human, and the approvals that a human gave.

Each is one file. Using an approval renames it, which only one of several racing calls can do.
"""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from snapstore.errors import Damaged, Refused
from snapstore.folders import inside
from snapstore.guard import records
from snapstore.guard.verdict import Need

LIFE_SECONDS = 300
_ID = re.compile(r"[0-9a-f]{8}")


class Approval(NamedTuple):
    id: str
    granted: bool
    # When it was requested or, once granted, when that was.
    since: float
    needs: list[Need]
    # What snapstore computed.
    consequence: str
    # What the agent said; nothing has verified it.
    story: str

    @property
    def seconds_left(self) -> float:
        age = time.time() - self.since
        # A clock that was set back must not stretch an approval.
        return LIFE_SECONDS - age if age > -1 else 0


def covers(given: Need, need: Need) -> bool:
    if given.kind != need.kind or (need.recursive and not given.recursive):
        return False
    return inside(need.subject, given.subject) and (given.recursive or inside(given.subject, need.subject))


class Approvals:
    def __init__(self, store: str) -> None:
        self._folder = records.guard_folder(store, "approvals")

    def _path(self, id: str) -> str:
        return os.path.join(self._folder, id)

    def current(self) -> list[Approval]:
        """Oldest first. Expired and damaged ones count for nothing."""
        found = []
        for id in filter(_ID.fullmatch, os.listdir(self._folder) if os.path.isdir(self._folder) else ()):
            with suppress(Damaged, TypeError):
                approval = Approval(*records.load(self._path(id)))
                if approval.id == id and approval.seconds_left > 0:
                    found.append(approval._replace(needs=[Need(*need) for need in approval.needs]))
                    continue
            self._take(id)
        return sorted(found, key=lambda approval: approval.since)

    def _take(self, id: str) -> bool:
        with suppress(OSError):
            os.rename(self._path(id), taken := f"{self._path(id)}.{os.urandom(4).hex()}")
            os.unlink(taken)
            return True
        return False

    def _save(self, approval: Approval) -> Approval:
        records.save(self._path(approval.id), approval)
        return approval

    def _find(self, id: str) -> Approval:
        for approval in self.current():
            if approval.id == id:
                return approval
        raise Refused(f"there is no request {id!r}: it may be used or expired; see `snapstore approvals`")

    def add(self, needs: Iterable[Need], consequence: str, story: str, granted: bool = False) -> Approval:
        """A waiting request is not filed twice, nor changed after a human may have read it."""
        needs = sorted(needs)
        for approval in () if granted else self.current():
            if approval.needs == needs and not approval.granted:
                return approval
        return self._save(Approval(os.urandom(4).hex(), granted, time.time(), needs, consequence, story))

    def grant(self, id: str) -> Approval:
        return self._save(self._find(id)._replace(granted=True, since=time.time()))

    def revoke(self, id: str) -> Approval:
        approval = self._find(id)
        if not self._take(id):
            raise Refused(f"approval {id} could not be revoked: it may have been used just now")
        return approval

    def covering(self, needs: Iterable[Need]) -> list[str]:
        """The ids of the approvals that together cover `needs`; none unless all are covered."""
        uncovered, chosen = set(needs), []
        for approval in self.current():
            given = approval.needs if approval.granted else []
            left = {n for n in uncovered - set(given) if not any(covers(other, n) for other in given)}
            chosen += [approval.id] if left != uncovered else []
            uncovered = left
        return [] if uncovered else chosen

    def use(self, needs: Iterable[Need]) -> list[str]:
        """Spend the approvals that cover `needs`, and return their ids."""
        chosen = self.covering(needs)
        return chosen if all(map(self._take, chosen)) else []
