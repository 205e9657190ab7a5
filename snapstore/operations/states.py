"""Which snapshots are good. A profile's state is its folder together with the files that profiles share."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from blake3 import blake3

from snapstore.check.findings import Finding, Report
from snapstore.composition import layout
from snapstore.composition.scope import Scope
from snapstore.store.snapshots import Snapshot, Snapshots
from snapstore.store.tree import Trees, encode

BROKEN, CHECKED, BOOTED = "broken", "checked", "booted"
# Kinds of snapshot: asked for, saved before a step, taken in passing by `watch`, and brought from elsewhere.
MANUAL, SAVE, WATCH, IMPORT = "manual", "undo", "watch", "import"
# The user is a judge too, beside each host version.
_USER = "user"


def states_of(trees: Trees, tree: bytes) -> dict[str, str]:
    """An id for each profile's state."""
    shared = dict(trees.read(tree))
    profiles = trees.children(shared.pop(layout.PROFILES, None))
    return {
        name: blake3(encode(shared | {layout.profile_path(name): entry})).hexdigest(8)
        for name, entry in profiles.items()
        if trees.children(entry).keys() & {layout.MANIFEST, layout.LAYER, layout.PACKAGES}
    }


def lies_within(scope: Scope, finding: Finding) -> bool:
    """False for a fault in a file that a snapshot of this scope does not hold."""
    path = finding.path
    return path == "." or scope.holds(path, False) or (bool(layout.profile_of(path)) and path.count("/") == 1)


def verdicts(trees: Trees, tree: bytes, scope: Scope, report: Report) -> dict[str, tuple[str, bool]]:
    """Each profile's state, and whether the files that the snapshot holds passed the check."""
    errors = [error for error in report.errors if lies_within(scope, error)]
    states = states_of(trees, tree).items()
    return {name: (state, not any(error.affects(name) for error in errors)) for name, state in states}


def scope_of(snapshot: Snapshot) -> Scope:
    return Scope.from_record(snapshot.facts.get("scope", {}))


def covers(snapshot: Snapshot, configured: Scope) -> bool:
    return scope_of(snapshot).covers(configured) if "scope" in snapshot.facts else not configured.include


def profiles_of(snapshot: Snapshot) -> dict[str, tuple[str, bool]]:
    profiles: dict[str, tuple[str, bool]] = snapshot.facts.get("profiles", {})
    return profiles


class States:
    """What starts and users have shown about states, whichever snapshots hold them."""

    def __init__(self, snapshots: Snapshots) -> None:
        self._snapshots = snapshots

    @cached_property
    def _trials(self) -> dict[str, dict[str, bool]]:
        return self._snapshots.trials()

    def _record(self, state: str, judge: str, passed: bool) -> None:
        self._snapshots.record_trial(state, judge, passed)
        self._trials.setdefault(state, {})[judge] = passed

    def record_boots(self, states: Mapping[str, str], host: str, started: Mapping[str, bool | None]) -> None:
        for name, state in states.items():
            if (result := started.get(name)) is not None:
                self._record(state, host, result)

    def set_abandoned(self, states: Iterable[str], abandoned: bool) -> None:
        for state in states:
            if self.is_abandoned(state) != abandoned:
                self._record(state, _USER, not abandoned)

    def is_abandoned(self, state: str) -> bool:
        return self._trials.get(state, {}).get(_USER) is False

    def boots(self, state: str) -> dict[str, bool]:
        """Whether it started, by host version."""
        return {judge: passed for judge, passed in self._trials.get(state, {}).items() if judge != _USER}

    def grade(self, state: str, passed: bool, host: str | None) -> str:
        """With no host at hand, any start that failed counts, unless another succeeded."""
        boots = self.boots(state)
        started = boots.get(host) if host else any(boots.values()) if boots else None
        return BROKEN if not passed or started is False else BOOTED if started else CHECKED

    def grades(self, snapshot: Snapshot, host: str | None) -> dict[str, str]:
        return {
            name: self.grade(state, passed, host) for name, (state, passed) in profiles_of(snapshot).items()
        }

    def good_profiles(self, snapshot: Snapshot, configured: Scope, host: str | None) -> list[str]:
        # What `undo` saved must not outrank the state that it returned to.
        if "undone" in snapshot.facts or not covers(snapshot, configured):
            return []
        return [
            name
            for name, (state, passed) in profiles_of(snapshot).items()
            if self.grade(state, passed, host) != BROKEN and not self.is_abandoned(state)
        ]


def worst(grades: Iterable[str]) -> str:
    return min(grades, key=(BROKEN, CHECKED, BOOTED).index, default=CHECKED)
