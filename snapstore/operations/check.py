"""Say whether a home, a profile or a plugin will start."""

import os
from collections.abc import Sequence
from contextlib import suppress

from snapstore.check import cached
from snapstore.check.findings import Report
from snapstore.check.selection import Selection
from snapstore.composition.target import Target, target_at
from snapstore.errors import SnapstoreError
from snapstore.operations.context import Context


def _present_states(context: Context) -> dict[str, str]:
    """Empty if the store cannot be used: a check does not depend on it."""
    from snapstore.operations.states import states_of

    with suppress(SnapstoreError, OSError), context.session() as session:
        states = states_of(session.trees, session.scan(session.present_scope(), keep=True))
        session.store.commit()
        return states
    return {}


def _with_boot(
    context: Context, target: Target, report: Report, selection: Selection, patches: list[str]
) -> Report:
    from snapstore.operations.boot import trial_boot

    if target.plugin:
        return report.plus([], ["the start: a plugin is only started as part of a profile"])
    doomed = [
        name for name in report.profiles if any(each.fatal and each.affects(name) for each in report.findings)
    ]
    report = report.plus([], [f"the start of {name}: mend its errors first" for name in doomed])
    if not (profiles := [name for name in report.profiles if name not in doomed]):
        return report
    states = _present_states(context) if target.root == context.home and not patches else {}
    boot = trial_boot(context, profiles, patches=patches, home=target.root)
    if states:
        unchanged = dict(states.items() & _present_states(context).items())
        with suppress(SnapstoreError, OSError):
            context.record_boots(unchanged, boot.started)
    findings = [each for each in boot.findings if selection.reports(each.rule, each.path, each.line)]
    return report.plus(findings, boot.unchecked)


def check(
    context: Context,
    path: str | None = None,
    profile: str | None = None,
    selection: Selection | None = None,
    patches: Sequence[str] = (),
    boot: bool = False,
    staged: bool = False,
) -> Report:
    selection, layers = selection or Selection(), [os.path.abspath(patch) for patch in patches]
    for layer in layers:
        if not os.path.lexists(layer):
            raise SnapstoreError(f"{layer} does not exist")
    if staged:
        from snapstore.operations.staged import check_staged

        if boot:
            raise SnapstoreError("--boot starts what is on disk, so it cannot be combined with --staged")
        return check_staged(context, path, profile, selection, layers)
    if path is None:
        context.require_home()
    else:
        context.finish_interrupted()
    target = Target(context.home, profile) if path is None else target_at(path, profile, context.home)
    report = cached.check(target, context.host, selection, layers)
    if not report.profiles and not target.plugin:
        report = report.plus([], [f"any profile: {target.root} has none"])
    return _with_boot(context, target, report, selection, layers) if boot else report
