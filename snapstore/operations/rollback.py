"""Return broken profiles to the newest state that is known, or now shown, to start."""

from collections.abc import Iterator
from typing import NamedTuple

from snapstore.check.findings import Finding, Report
from snapstore.errors import Refused
from snapstore.operations.compare import Comparison, compare
from snapstore.operations.context import Context
from snapstore.operations.rollback_search import Search, Situation
from snapstore.operations.states import covers, profiles_of, states_of
from snapstore.operations.steps import step_to, take_step

_WITHOUT_A_SNAPSHOT = (
    "`snapstore check` names the faults, `snapstore fix` mends the common ones, `snapstore bisect` finds a "
    "plugin that breaks the start, and `snapstore start --safe` starts without plugins"
)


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


def _outside_faults(now: Situation, search: Search) -> Iterator[str]:
    for name in now.broken:
        if now.version and (earlier := now.other_host_that_passed(name)):
            yield (
                f"the profile {name} passed as it is on DSH {earlier}, so the fault lies outside the "
                f"snapshots: the host is now {now.version}. Going back to {earlier} would mend it too"
            )
        elif name in search.present_as:
            yield (
                f"the profile {name} equals a good snapshot, so the fault may lie outside the snapshots: "
                "in the host, the environment or a linked plugin's source"
            )
    if paths := sorted({error.path for error in now.outside}):
        yield f"a fault lies outside the snapshots, in {', '.join(paths)}; mend it there"


def _beyond_reach(context: Context, now: Situation, profile: str | None) -> Iterator[str]:
    """For each profile that needs a good snapshot and has none, the next best thing."""
    for name in now.broken if now.states else now.gone:
        if name in now.restorable or profile not in (None, name):
            continue
        held = [each for each in now.snapshots if name in profiles_of(each)]
        narrow = [each for each in held if profiles_of(each)[name][1] and not covers(each, context.scope)]
        if narrow:
            yield f"`snapstore restore {narrow[0].id} --profile {name}` takes a partial snapshot that passed"
        elif name not in now.states:
            yield f"{name} has no good snapshot; `snapstore restore {held[0].id} --profile {name}` takes one"
        elif now.candidates:
            yield f"{name} has no good snapshot; try `snapstore fix` or `snapstore edit --profile {name}`"


def rollback(
    context: Context, profile: str | None = None, dry_run: bool = False, boot: bool = True
) -> RolledBack:
    now = Situation(context, profile, boot)
    now.notes += _beyond_reach(context, now, profile)
    if not now.candidates:
        raise Refused("; ".join(["there is no good snapshot to go back to", *now.notes, _WITHOUT_A_SNAPSHOT]))
    search = Search(context, now, profile)
    notes = list(dict.fromkeys([*now.notes, *_outside_faults(now, search)]))
    if not search.picks:
        return RolledBack({}, Comparison([], []), None, now.report, notes, search.best)
    with context.session() as session:
        step = step_to(session, search.picks, scanned=now.scanned)
        changes = compare(session, step.before, step.after, step.scope)
        if dry_run:
            return RolledBack(
                search.sources, changes, None, context.check_home(profile, step.files(session)), notes
            )
        old, new = states_of(session.trees, step.before), states_of(session.trees, step.after)
        left = [
            state for name in old if old[name] != new.get(name) for state in search.present_as.get(name, ())
        ]
        detail = ", ".join(f"{name} to {id}" for name, id in search.sources.items())
        saved = take_step(session, step, "rollback", detail, abandon=left).id
        report = context.check_home(profile)
    unmended = [
        each
        for each in now.report.errors
        if each.rule.startswith("boot/") and each.profile not in search.sources
    ]
    return RolledBack(search.sources, changes, saved, report.plus(unmended), notes)
