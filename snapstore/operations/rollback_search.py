"""Find the snapshots that a rollback should take. The store's lock is never held during a trial boot."""

from collections.abc import Iterator, Sequence

from snapstore.check.findings import Finding, Report
from snapstore.composition import layout
from snapstore.composition.scope import Scope
from snapstore.errors import SnapstoreError
from snapstore.operations.context import Context
from snapstore.operations.session import Session
from snapstore.operations.snapshot import scan_and_check
from snapstore.operations.states import lies_within, profiles_of, states_of
from snapstore.operations.steps import SHARED, Pick, Step, step_to
from snapstore.operations.tree_files import linked_sources
from snapstore.store.snapshots import Snapshot


class Situation:
    """The home as it is: what is broken, and which snapshots are good."""

    def __init__(self, context: Context, profile: str | None, boot: bool) -> None:
        host = context.host
        self.version = host.version if host else None
        self.notes: list[str] = []
        with context.session() as session:
            tree, self.scope, self.report = scan_and_check(session)
            # None once a trial boot has given the home time to change.
            self.scanned: tuple[Scope, bytes] | None = self.scope, tree
            self.states = states_of(session.trees, tree)
            self.snapshots = session.snapshots.newest_first()
            self.candidates = list(self._good(session))
            session.store.commit()
        if (
            profile
            and profile not in self.states
            and not any(profile in names for _, names in self.candidates)
        ):
            raise SnapstoreError(f"neither this home nor a good snapshot has a profile {profile!r}")
        self.outside = [error for error in self.report.errors if not lies_within(self.scope, error)]
        self.can_boot = boot and bool(host and host.launcher) and not any(each.fatal for each in self.outside)
        self.failed_to_start: list[str] = []
        if self.can_boot and self.report.ok and self.candidates:
            self._start(context, [name for name in self.states if profile in (None, name)])
        errors = self.errors_within(self.report)
        self.broken = [name for name in self.states if any(error.affects(name) for error in errors)]
        # The profiles that some snapshot is good for, and those of the newest such snapshot that are gone.
        self.restorable = {name for _, names in self.candidates for name in names}
        self.gone = [
            name for each, _ in self.candidates[:1] for name in profiles_of(each) if name not in self.states
        ]
        self.missing = [name for name in self.gone if name in self.restorable]

    def errors_within(self, report: Report) -> list[Finding]:
        return [error for error in report.errors if lies_within(self.scope, error)]

    def _good(self, session: Session) -> Iterator[tuple[Snapshot, list[str]]]:
        from snapstore.store.reachability import damaged_paths

        configured, damaged = (
            session.context.scope,
            damaged_paths(session.store) if session.store.objects.damaged else {},
        )
        if damaged:
            self.notes.append("damaged snapshots were passed over; `snapstore verify` names them")
        for snapshot in self.snapshots:
            if snapshot.id not in damaged and (
                names := session.states.good_profiles(snapshot, configured, self.version)
            ):
                yield snapshot, names

    def _start(self, context: Context, profiles: list[str]) -> None:
        from snapstore.operations.boot import trial_boot

        boot = trial_boot(context, profiles)
        self.report, self.scanned = self.report.plus(boot.findings), None
        self.failed_to_start = [name for name, started in boot.started.items() if started is False]
        context.record_boots(self.states, boot.started)

    def other_host_that_passed(self, profile: str) -> str | None:
        """The version of another host on which the profile passed exactly as it is."""
        same = (
            each
            for each in self.snapshots
            if tuple(profiles_of(each).get(profile, ())) == (self.states[profile], True)
        )
        return next((host for each in same if (host := each.facts.get("host")) != self.version), None)


class Search:
    def __init__(self, context: Context, now: Situation, profile: str | None) -> None:
        self._context, self._now = context, now
        self._targets = [profile] if profile else now.broken or now.missing or list(now.states)
        self._everything = set(now.states) <= set(self._targets)
        # With nothing broken, one step back is the whole job.
        self._one_step = not (now.broken or now.missing)
        self.picks: list[Pick] = []
        self.sources: dict[str, str] = {}
        # The newest snapshot that was turned down, and why.
        self.best: tuple[str, list[Finding]] | None = None
        # For each profile, the states of the snapshots that equal the present.
        self.present_as: dict[str, set[str]] = {}
        self._walk()

    def _walk(self) -> None:
        now, tried = self._now, set[object]()
        for snapshot, good in now.candidates:
            names = [name for name in good if name in self._targets and name not in self.sources]
            states = {name: profiles_of(snapshot)[name][0] for name in names}
            if not names or (key := tuple(states.items())) in tried:
                continue
            tried.add(key)
            if states.items() <= now.states.items() or not self._try(snapshot, names):
                for name in names:
                    self.present_as.setdefault(name, set()).add(states[name])
                # Going further back would lose sound work, and mend nothing.
                if now.outside and not now.broken and len(names) == len(self._targets):
                    return
            if self.sources and (self._one_step or len(self.sources) == len(self._targets)):
                return

    def _try(self, snapshot: Snapshot, names: list[str]) -> bool:
        """False if the snapshot equals the present."""
        differs = False
        for pick, step in self._attempts(snapshot, names):
            differs = True
            if not (faults := self._check(step, names) or self._start(step, snapshot, names)):
                self.picks.append(pick)
                self.sources |= dict.fromkeys(names, snapshot.id)
                break
            self.best = self.best or (snapshot.id, faults)
            sound = [name for name in names if not any(fault.affects(name) for fault in faults)]
            if sound and sound != names and not self._one_step and self._try(snapshot, sound):
                break
        return differs

    def _attempts(self, snapshot: Snapshot, names: list[str]) -> Iterator[tuple[Pick, Step]]:
        """Healthy profiles share some files, so those go back only if nothing less will do."""
        roots = list(map(layout.profile_path, names))
        choices = [] if self._everything and not self.picks else [roots]
        if self._everything or set(names) & {*self._now.broken, *self._now.missing}:
            choices.append([SHARED, *roots])
        seen = set()
        for pick in (Pick(snapshot, choice) for choice in choices):
            with self._context.session() as session:
                step = step_to(session, [*self.picks, pick], scanned=self._now.scanned)
                session.store.commit()
            if step.after != step.before and step.after not in seen:
                seen.add(step.after)
                yield pick, step

    def _check(self, step: Step, names: Sequence[str]) -> list[Finding]:
        """What is wrong with these profiles after `step`, or has become wrong with others."""
        with self._context.session() as session:
            report = self._context.check_home(files=step.files(session))
        waiting = set() if self._one_step else set(self._targets) - set(names) - set(self.sources)
        new = [each for each in report.errors_beyond(self._now.report) if not set(each.profiles) <= waiting]
        return [
            each for each in self._now.errors_within(report) if each in new or any(map(each.affects, names))
        ]

    def _start(self, step: Step, snapshot: Snapshot, names: Sequence[str]) -> list[Finding]:
        context, now = self._context, self._now
        with context.session() as session:
            states = states_of(session.trees, step.after)
            proven = {name for name in states if session.states.boots(states[name]).get(now.version or "")}
            linked = tuple(linked_sources(session.trees, step.after))
        # An earlier start says nothing about what has changed since, outside the snapshots.
        doubted = {*now.failed_to_start, *map(layout.profile_of, linked)} if now.can_boot else set()
        if not (unproven := [name for name in names if name not in proven or name in doubted]):
            return []
        if not now.can_boot:
            now.notes.append(f"snapshot {snapshot.id} passes the check, but was not started on the host")
            return []
        from snapstore.operations.boot import trial_of_state

        context.progress(f"starting snapshot {snapshot.id} on a scratch copy")
        boot, now.scanned = trial_of_state(context, step.before, step.after, step.scope, unproven), None
        for name in unproven:
            faults = [each for each in boot.findings if each.affects(name)]
            if faults and (name in proven or all(each.path.startswith(linked) for each in faults)):
                # The snapshot stays good, for when that is mended.
                del states[name]
                now.notes.append(
                    f"{name} fails for a reason outside the snapshots, such as a linked plugin's source: "
                    f"{faults[0].message}"
                )
        context.record_boots(states, boot.started)
        now.notes += [f"not proven: {what}" for what in boot.unchecked if None in boot.started.values()]
        return boot.findings
