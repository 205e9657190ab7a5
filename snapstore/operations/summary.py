"""A snapshot as users see it: with its grade on the installed host."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from snapstore.operations.session import Session
from snapstore.operations.states import covers, worst
from snapstore.report.masking import mask
from snapstore.store.snapshots import Snapshot


class Summary(NamedTuple):
    id: str
    # Seconds since the epoch.
    time: float
    label: str
    kind: str
    # The host's version at the time.
    host: str | None
    # Whether the whole home passed `check` at the time.
    passed: bool
    # "broken", "checked" or "booted" on the installed host: for the worst profile, and for each.
    state: str
    profiles: dict[str, str]
    # The profiles that a rollback may take from it.
    good: list[str]
    pinned: bool
    # True if it holds less than the configured scope.
    partial: bool


_masked = lru_cache(64)(mask)


def summaries(session: Session, snapshots: Iterable[Snapshot]) -> list[Summary]:
    host, scope, states = session.context.host, session.context.scope, session.states
    version = host.version if host else None
    return [
        Summary(
            each.id,
            each.time,
            each.label and _masked(each.label),
            each.kind,
            each.facts.get("host"),
            not each.facts.get("errors"),
            worst((grades := states.grades(each, version)).values()),
            grades,
            states.good_profiles(each, scope, version),
            bool(each.marks.get("pinned")),
            not covers(each, scope),
        )
        for each in snapshots
    ]
