"""Find, on scratch copies, the few changes that break a profile's start, and take back just those."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from snapstore.check.findings import Finding
from snapstore.composition import layout
from snapstore.errors import Refused, SnapstoreError
from snapstore.host.installed import Host
from snapstore.operations.bisect.base import Base, base_at, good_snapshots, stock_base
from snapstore.operations.bisect.changes import ENTRY, PACKAGE, Change, Changes
from snapstore.operations.bisect.search import smallest_failing
from snapstore.operations.bisect.trials import Trials, causes
from snapstore.operations.boot import Boot
from snapstore.operations.compare import open_tree
from snapstore.operations.context import Context
from snapstore.operations.snapshot import take_snapshot
from snapstore.operations.steps import SHARED, Step, take_step, whole

_MOST_SNAPSHOTS = 5


class Remedy(NamedTuple):
    """A state that was shown to start."""

    # Each change that it takes back, and whether that is "revert" or "disable".
    actions: list[tuple[Change, str]]
    step: Step


class Bisected(NamedTuple):
    profile: str
    # What is wrong at present; empty if the profile starts.
    findings: list[Finding]
    # The id of the snapshot compared with; None for a stock profile.
    base: str | None
    changes: int
    # Each set breaks the start by itself, and no part of it does.
    culprits: list[list[Change]]
    remedy: Remedy | None
    boots: int


class _Search:
    def __init__(self, trials: Trials, base: Base) -> None:
        self._trials, self._base = trials, base
        with trials.context.session() as session:
            self.changes = Changes(
                session.trees, base.tree, base.present, trials.profile, trials.host.packages
            )
            rows = open_tree(session, base.present, base.scope, trials.profile).profiles[0].all_rows
        self._inserted_by = {row.id: row.place.document.shown for row in rows}

    def _tree(self, removed: Collection[Change], disable: bool) -> bytes:
        with self._trials.context.session() as session:
            tree = self.changes.without(session.trees, removed, disable)
            session.store.commit()
        return tree

    def _boot(self, removed: Collection[Change], disable: bool = False) -> Boot:
        return self._trials.boot(self._base, self._tree(removed, disable))

    def _groups(self, changes: list[Change], boot: Boot) -> tuple[list[list[Change]], bool]:
        """Each bundle with the entries that configure its rows, and whether the first group is a suspect."""
        groups: dict[object, list[Change]] = {}
        for change in changes:
            package = re.search(
                rf"/{layout.PACKAGES}/((?:@[^/]+/)?[^/]+)/", self._inserted_by.get(change.name, "")
            )
            owner = package[1] if change.kind == ENTRY and package and package[1] in groups else None
            groups.setdefault(change.name if change.kind == PACKAGE else owner or change, []).append(change)
        for finding in boot.findings[:1]:
            entries = [
                each
                for each in changes
                if each.path == finding.path and 0 < (each.line or 0) <= (finding.line or 0)
            ]
            packages = [each for each in changes if f"/{layout.PACKAGES}/{each.name}/" in finding.path]
            for suspect in [*entries[-1:], *packages[:1]]:
                return sorted(groups.values(), key=lambda group: suspect not in group), True
        return list(groups.values()), False

    def _one_culprit(self, removed: list[Change], boot: Boot) -> list[Change]:
        """A subset that fails for another reason, as an entry may without its bundle, does not count."""

        def fails(kept: list[Change]) -> bool:
            return bool(
                causes(boot) & causes(self._boot([each for each in self.changes.all if each not in kept]))
            )

        groups, has_suspect = self._groups([each for each in self.changes.all if each not in removed], boot)
        return sorted(smallest_failing(groups, fails, has_suspect), key=self.changes.all.index)

    def run(self, disable: bool) -> tuple[list[list[Change]], Remedy | None] | None:
        """None if the base does not start either."""
        culprits: list[list[Change]] = []
        removed: list[Change] = []
        while (boot := self._boot(removed, disable)).findings:
            if (removed and self._boot(self.changes.all).findings) or not (
                culprit := self._one_culprit(removed, boot)
            ):
                return None
            culprits.append(culprit)
            # Of two that clash, the first may stay.
            enough = not self._boot([*removed, culprit[-1]], disable).findings
            removed += culprit[-1:] if enough else culprit
        if not boot.started[self._trials.profile]:
            self._trials.context.notify(f"no remedy could be proven: {boot.unchecked[0]}")
            return culprits, None
        with self._trials.context.session() as session:
            roots = [
                root
                for root in whole(session.trees, self._base.present)
                if root in (SHARED, layout.profile_path(self._trials.profile))
            ]
        actions = [
            (each, "disable" if disable and self.changes.can_disable(each) else "revert") for each in removed
        ]
        return culprits, Remedy(
            actions, Step(self._base.scope, self._base.present, self._tree(removed, disable), roots)
        )


def _bases(context: Context, host: Host, profile: str) -> Iterator[Base]:
    """A snapshot that passed the check may turn out not to start; then the one before it is next."""
    with context.session() as session:
        snapshots = good_snapshots(session, host, profile)
    for snapshot in (*snapshots[:_MOST_SNAPSHOTS], None):
        with context.session() as session:
            base = base_at(session, snapshot, profile) if snapshot else stock_base(session, host, profile)
            session.store.commit()
        if base.tree != base.present:
            yield base


def _first_to_fail(context: Context, host: Host, profile: str | None) -> tuple[Trials, Boot]:
    report = context.check_home(profile)
    if not report.profiles:
        raise Refused(f"{context.home} has no profile")
    # The snapshot keeps retention from collecting what the trials are built from.
    now, tried = take_snapshot(context, "bisect", "bisect").tree, []
    for name in dict.fromkeys([*report.broken_profiles, *report.profiles]):
        trials = Trials(context, host, name)
        if (boot := trials.boot(Base(None, now, now, context.scope), now)).findings:
            return trials, boot
        tried.append((trials, boot))
    if unchecked := [what for _, boot in tried for what in boot.unchecked]:
        raise SnapstoreError(f"no failure can be proven, so there is nothing to search for; {unchecked[0]}")
    return tried[0]


def bisect(context: Context, profile: str | None = None, disable: bool = False) -> Bisected:
    """Changes nothing in the home. `disable` asks for a remedy that switches off rather than reverts."""
    context.require_home()
    if not (host := context.host):
        raise SnapstoreError("bisect starts the host, and no DSH was found; name it with --dsh")
    trials, present = _first_to_fail(context, host, profile)
    name = trials.profile
    for number, base in enumerate(_bases(context, host, name) if present.findings else ()):
        # The first is taken on trust, which saves a boot; once that has failed, the others are not.
        if number and trials.boot(base, base.tree).findings:
            continue
        search = _Search(trials, base)
        if found := search.run(disable):
            return Bisected(
                name, present.findings, base.snapshot, len(search.changes.all), *found, len(trials.results)
            )
    return Bisected(name, present.findings, None, 0, [], None, len(trials.results))


def apply_remedy(context: Context, remedy: Remedy) -> str:
    """Returns the id of the save of what was there."""
    with context.session() as session:
        if session.scan(remedy.step.scope, keep=True) != remedy.step.before:
            raise Refused("the home has changed since the search began; run `snapstore bisect` again")
        detail = "; ".join(f"{action}: {change.description}" for change, action in remedy.actions)
        saved = take_step(session, remedy.step, "bisect", detail, abandon=())
        take_snapshot(context, "after bisect", "bisect")
        return saved.id
