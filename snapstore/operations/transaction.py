"""Let anything change the home, and take the change back if it brings new errors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from snapstore.check.findings import Finding, Report
from snapstore.errors import Rejected, SnapstoreError
from snapstore.operations.compare import Comparison, compare
from snapstore.operations.context import Context
from snapstore.operations.snapshot import scan_and_check, take_snapshot
from snapstore.operations.states import SAVE, profiles_of, scope_of, states_of
from snapstore.operations.steps import Pick, step_to, take_step, whole
from snapstore.operations.tree_files import linked_sources
from snapstore.report.masking import mask

_MOST_LABEL_CHARACTERS = 120


class Trial:
    """A change in progress. The home is saved when this is made; end it with `keep` or `take_back`."""

    def __init__(self, context: Context, label: str, boot: bool) -> None:
        self._context, self._label, self._boot = context, mask(label)[:_MOST_LABEL_CHARACTERS], boot
        with context.session():
            self.before = take_snapshot(context, f"before {self._label}", SAVE)
            self._report = context.check_home()
        self.changes = Comparison([], [])
        self.unchecked: list[str] = []
        # The id of the snapshot of the changed home, whether it was kept or taken back.
        self.after: str | None = None
        # Files outside the snapshots that may still have a new error after `take_back`.
        self.not_put_back: list[str] = []
        # The errors that were there before the change, and still are.
        self.old_errors: list[Finding] = []
        self._boot_errors: dict[bytes, tuple[list[Finding], list[Finding]]] = {}

    def new_errors(self) -> list[Finding]:
        context = self._context
        with context.session() as session:
            tree, _, report = scan_and_check(session)
            states = states_of(session.trees, tree)
            session.store.commit()
        self.unchecked = report.unchecked
        errors, new = report.errors, report.errors_beyond(self._report)
        if self._boot and not new:
            if tree not in self._boot_errors:
                self._boot_errors[tree] = self._start(states, report)
            failures, new = self._boot_errors[tree]
            errors = [*errors, *failures]
        self.old_errors = [error for error in errors if error not in new]
        return new

    def _start(self, states: dict[str, str], report: Report) -> tuple[list[Finding], list[Finding]]:
        """What fails in a trial boot, and the part of it that is new."""
        context, earlier = self._context, profiles_of(self.before)
        fatal = [error for error in (*self._report.errors, *report.errors) if error.fatal]
        changed = [name for name, state in states.items() if name not in earlier or earlier[name][0] != state]
        # Where the start was already impossible, no failure can be laid to this change.
        if not (profiles := [name for name in changed if not any(error.affects(name) for error in fatal)]):
            return [], []
        from snapstore.operations.boot import trial_boot, trial_of_state

        boot, version = trial_boot(context, profiles), report.host[0] if report.host else ""
        self.unchecked = [*report.unchecked, *boot.unchecked]
        found = Report(boot.findings, [], None, profiles)
        context.record_boots(states, boot.started)
        with context.session() as session:
            suspects = [name for name in found.broken_profiles if name in earlier]
            suspects = [name for name in suspects if not session.states.boots(earlier[name][0]).get(version)]
            step = (
                step_to(session, [Pick(self.before, whole(session.trees, self.before.tree))])
                if suspects
                else None
            )
            session.store.commit()
        if not step:
            return found.errors, found.errors
        old = trial_of_state(context, step.before, step.after, step.scope, suspects)
        context.record_boots({name: earlier[name][0] for name in suspects}, old.started)
        return found.errors, found.errors_beyond(Report(old.findings, [], None, suspects))

    def _roots(self, now: bytes) -> list[str]:
        with self._context.session() as session:
            return sorted({*whole(session.trees, self.before.tree), *whole(session.trees, now)})

    def keep(self) -> None:
        with self._context.session() as session:
            after = take_snapshot(self._context, f"after {self._label}", "change")
            self.after = after.id
            self.changes = compare(session, self.before.tree, after.tree, scope_of(after))
            if not self.changes.same:
                self.before = session.by_id(self.before.id) or self.before
                old, new = (
                    {state for state, _ in profiles_of(each).values()} for each in (self.before, after)
                )
                record = {"roots": self._roots(after.tree), "made": sorted(new - old)}
                session.snapshots.mark(self.before, undo=record)
                session.states.set_abandoned(new, False)
                session.record("change", f"{self._label}; the state before is {self.before.id}")

    def take_back(self, errors: Sequence[Finding] = ()) -> None:
        with self._context.session() as session:
            roots = self._roots(session.scan(session.present_scope(), keep=True))
            step = step_to(session, [Pick(self.before, roots)])
            self.changes = compare(session, step.after, step.before, step.scope)
            if not self.changes.same:
                self.after = take_step(session, step, "take back", self._label, abandon=()).id
            remaining = self._context.check_home().errors_beyond(self._report)
            sources = {
                source
                for folder, source in linked_sources(session.trees, step.after).items()
                if any(error.path.startswith(folder) for error in errors)
            }
            self.not_put_back = sorted({error.path for error in remaining} | sources)


@contextmanager
def transaction(context: Context, label: str = "a change", boot: bool = True) -> Iterator[Trial]:
    # Without the packages, an upgrade could be neither told from an old fault nor taken back.
    trial = Trial(context.with_packages(), label, boot)
    try:
        yield trial
        if errors := trial.new_errors():
            raise Rejected(errors)
    except BaseException as cause:
        try:
            trial.take_back(cause.findings if isinstance(cause, Rejected) else ())
        except (SnapstoreError, OSError) as failure:
            advice = f"`snapstore restore {trial.before.id}` tries again"
            raise SnapstoreError(
                f"the change failed, and could not be taken back: {failure}; {advice}"
            ) from cause
        raise
    trial.keep()
