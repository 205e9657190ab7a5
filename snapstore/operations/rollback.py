"""Return broken profiles to the newest state that is known, or now shown, to start."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from snapstore.check.findings import Finding, Report
from snapstore.composition import layout
from snapstore.errors import Damaged, Refused, SnapstoreError
from snapstore.operations.compare import Comparison, compare
from snapstore.operations.context import Context
from snapstore.operations.snapshot import scan_and_check
from snapstore.operations.states import lies_within, profiles_of, states_of
from snapstore.operations.steps import SHARED, Pick, Step, step_to, take_step
from snapstore.store.snapshots import Snapshot


class RolledBack(NamedTuple):
    # For each profile that goes back, the id of its snapshot. Empty if no snapshot would do.
    sources: dict[str, str]
    changes: Comparison
    # The id of the save of what was there; None if nothing was written.
    saved: str | None
    # The faults that remain.
    report: Report
    notes: list[str]
    # If no snapshot would do: the id of the best one, and what is wrong with it.
    best: tuple[str, list[Finding]] | None = None

    @property
    def ok(self) -> bool:
        return bool(self.sources) and self.report.ok


class _Search:
    """Walks back through the snapshots, holding the store's lock only between trial boots."""

    def __init__(self, context: Context, profile: str | None, boot: bool) -> None:
        self.context, self.notes = context, list[str]()
        self.picks: list[Pick] = []
        self.sources: dict[str, str] = {}
        self.best: tuple[str, list[Finding]] | None = None
        # The states of snapshots that equal the present, by profile.
        self.present_as: dict[str, set[str]] = {}
        host = context.host
        self.version = host.version if host else None
        with context.session() as session:
            configured = context.scope
            good = (
                (each, session.states.good_profiles(each, configured, self.version))
                for each in session.snapshots.newest_first()
            )
            self.candidates = [(snapshot, names) for snapshot, names in good if names]
            tree, self.scope, self.report = scan_and_check(session)
            self.states = states_of(session.trees, tree)
            self._note_host_change(session.snapshots.newest_first())
            session.store.commit()
        if (
            profile
            and profile not in self.states
            and not any(profile in names for _, names in self.candidates)
        ):
            raise SnapstoreError(f"neither this home nor a good snapshot has a profile {profile!r}")
        self.outside = [error for error in self.report.errors if not lies_within(self.scope, error)]
        self.boot = boot and bool(host and host.launcher) and not any(error.fatal for error in self.outside)
        if self.boot and self.report.ok and self.candidates:
            self._try_present([profile] if profile in self.states else [] if profile else list(self.states))
        self.broken = [
            name for name in self.states if any(each.affects(name) for each in self._errors(self.report))
        ]
        missing = [name for _, names in self.candidates[:1] for name in names if name not in self.states]
        self.targets = [profile] if profile else self.broken or missing or list(self.states)
        self.everything = set(self.states) <= set(self.targets)
        # With nothing broken, one step back is the whole job.
        self.one_step = not (self.broken or missing)

    def _errors(self, report: Report) -> list[Finding]:
        return [error for error in report.errors if lies_within(self.scope, error)]

    def _note_host_change(self, snapshots: list[Snapshot]) -> None:
        self.good_before: dict[str, str | None] = {}
        for snapshot in reversed(snapshots):
            for name, (state, passed) in profiles_of(snapshot).items():
                if passed and state == self.states.get(name) and snapshot.facts.get("host") != self.version:
                    self.good_before[name] = snapshot.facts.get("host")

    def _try_present(self, profiles: list[str]) -> None:
        from snapstore.operations.boot import trial_boot

        boot = trial_boot(self.context, profiles)
        self.report = self.report.plus(boot.findings)
        with self.context.session() as session:
            session.states.record_boots(self.states, self.version or "", boot.started)
            session.store.commit()

    def _faults(self, step: Step, snapshot: Snapshot, names: Sequence[str]) -> list[Finding]:
        """What is wrong with these profiles after `step`, or has become wrong with others."""
        with self.context.session() as session:
            report = self.context.check_home(files=step.files(session))
            states = states_of(session.trees, step.after)
            unproven = [
                name
                for name in names
                if not session.states.boots(states.get(name, "")).get(self.version or "")
            ]
        waiting = set(self.targets) - set(names) - set(self.sources) if not self.one_step else set()
        faults = [
            error
            for error in self._errors(report)
            if any(map(error.affects, names))
            or (error in report.errors_beyond(self.report) and not set(error.profiles) <= waiting)
        ]
        if faults or not unproven:
            return faults
        if not self.boot:
            self.notes.append(f"snapshot {snapshot.id} passes the check, but was not started on the host")
            return []
        from snapstore.operations.boot import trial_of_state

        self.context.progress(f"starting snapshot {snapshot.id} on a scratch copy")
        boot = trial_of_state(self.context, step.before, step.after, step.scope, unproven)
        with self.context.session() as session:
            session.states.record_boots(states, self.version or "", boot.started)
            session.store.commit()
        self.notes += [f"not proven: {what}" for what in boot.unchecked if None in boot.started.values()]
        return Report(boot.findings, [], None, []).errors

    def _attempts(self, snapshot: Snapshot, names: list[str]) -> Iterator[tuple[Pick, Step]]:
        """Healthy profiles share some files, so those go back only if nothing less will do."""
        roots = list(map(layout.profile_path, names))
        seen = set()
        for shared in (True,) if self.everything and not self.picks else (False, True):
            if (
                shared
                and not self.everything
                and not set(names) & {*self.broken, *(set(names) - set(self.states))}
            ):
                return
            pick = Pick(snapshot, [SHARED, *roots] if shared else roots)
            with self.context.session() as session:
                step = step_to(session, [*self.picks, pick])
                session.store.commit()
            if step.after not in seen:
                seen.add(step.after)
                yield pick, step

    def _try(self, snapshot: Snapshot, names: list[str]) -> bool:
        """False if the snapshot equals the present."""
        differs = False
        for pick, step in self._attempts(snapshot, names):
            if step.after == step.before:
                continue
            differs = True
            if not (faults := self._faults(step, snapshot, names)):
                self.picks.append(pick)
                self.sources |= dict.fromkeys(names, snapshot.id)
                return True
            self.best = self.best or (snapshot.id, faults)
            sound = [name for name in names if not any(fault.affects(name) for fault in faults)]
            if sound and sound != names and not self.one_step and self._try(snapshot, sound):
                return True
        return differs

    def walk(self) -> None:
        tried: set[object] = set()
        for snapshot, good in self.candidates:
            states = {name: profiles_of(snapshot)[name][0] for name in good if name in self.targets}
            names = [name for name in states if name not in self.sources]
            if not names or (key := tuple((name, states[name]) for name in names)) in tried:
                continue
            tried.add(key)
            try:
                differs = any(states[name] != self.states.get(name) for name in names) and self._try(
                    snapshot, names
                )
            except Damaged as damage:
                raise Damaged(f"snapshot {snapshot.id}: {damage}") from damage
            if not differs:
                for name in names:
                    self.present_as.setdefault(name, set()).add(states[name])
                if self.outside and not self.broken and len(names) == len(self.targets):
                    return
            if self.sources and (self.one_step or len(self.sources) == len(self.targets)):
                return

    def explain_outside_faults(self) -> None:
        for name in self.broken:
            if (earlier := self.good_before.get(name)) and self.version:
                self.notes.append(
                    f"the profile {name} passed as it is on DSH {earlier}, so the fault lies outside the "
                    f"snapshots: the host is now {self.version}. Going back to {earlier} would mend it too"
                )
            elif name in self.present_as:
                self.notes.append(
                    f"the profile {name} equals a good snapshot, so the fault may lie outside the snapshots: "
                    "in the host, the environment or a linked plugin's source"
                )
        if paths := sorted({error.path for error in self.outside}):
            self.notes.append(f"a fault lies outside the snapshots, in {', '.join(paths)}; mend it there")


def rollback(
    context: Context, profile: str | None = None, dry_run: bool = False, boot: bool = True
) -> RolledBack:
    search = _Search(context, profile, boot)
    if not search.candidates:
        raise Refused(
            "there is no good snapshot to go back to. `snapstore check` names the faults, `snapstore "
            "fix` mends the common ones, `snapstore bisect` finds a plugin that breaks the start, and "
            "`snapstore start --safe` starts without plugins"
        )
    search.walk()
    search.explain_outside_faults()
    notes = list(dict.fromkeys(search.notes))
    if not search.picks:
        return RolledBack({}, Comparison([], []), None, search.report, notes, search.best)
    with context.session() as session:
        step = step_to(session, search.picks)
        changes = compare(session, step.before, step.after, step.scope)
        if dry_run:
            return RolledBack(
                search.sources, changes, None, context.check_home(profile, step.files(session)), notes
            )
        old, new = states_of(session.trees, step.before), states_of(session.trees, step.after)
        left = [
            state
            for name, states in search.present_as.items()
            if old.get(name) != new.get(name)
            for state in states
        ]
        detail = ", ".join(f"{name} to {id}" for name, id in search.sources.items())
        saved = take_step(session, step, "rollback", detail, abandon=left).id
        report = context.check_home(profile)
    unmended = [
        each
        for each in search.report.errors
        if each.rule.startswith("boot/") and each.profile not in search.sources
    ]
    return RolledBack(search.sources, changes, saved, report.plus(unmended), notes)
