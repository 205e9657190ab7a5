"""Bring back a snapshot or parts of one, and undo that."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from snapstore.check.findings import Report
from snapstore.composition import layout
from snapstore.errors import Refused, SnapstoreError
from snapstore.operations.compare import Comparison, compare
from snapstore.operations.context import Context
from snapstore.operations.references import home_path, resolve
from snapstore.operations.session import Session
from snapstore.operations.states import profiles_of, scope_of, states_of
from snapstore.operations.steps import SHARED, Pick, Step, step_to, take_step, whole
from snapstore.report.snapshots import failed_start
from snapstore.store.snapshots import Snapshot
from snapstore.store.tree import is_safe_path


class Restored(NamedTuple):
    # The id of the snapshot that the files came from.
    source: str
    changes: Comparison
    # The id of the save of what was there; None if nothing was written.
    saved: str | None = None
    # The check afterwards; None for a preview.
    report: Report | None = None


def _roots(session: Session, snapshot: Snapshot, paths: Sequence[str], profile: str | None) -> list[str]:
    home, trees = session.context.home, session.trees
    if profile and not trees.find(snapshot.tree, layout.profile_path(profile)):
        have = ", ".join(profiles_of(snapshot)) or "none"
        raise SnapstoreError(f"snapshot {snapshot.id} has no profile {profile!r}; it has: {have}")
    roots = []
    for path in (home_path(home, given, profile) for given in paths):
        place = os.path.join(home, path)
        to_remove = os.path.lexists(place) and scope_of(snapshot).holds(path, os.path.isdir(place))
        if not trees.find(snapshot.tree, path) and not to_remove:
            raise SnapstoreError(
                f"snapshot {snapshot.id} does not hold {path}; `snapstore show` lists its files"
            )
        roots += whole(trees, snapshot.tree)[1:] if path == layout.PROFILES else [path]
    return roots or ([layout.profile_path(profile)] if profile else whole(trees, snapshot.tree))


def _check_after(session: Session, step: Step) -> Report:
    """The static check cannot see what an earlier start has shown."""
    report = session.context.check_home()
    for name, state in states_of(session.trees, step.after).items():
        if report.host and session.states.boots(state).get(report.host[0]) is False:
            session.context.notify(failed_start(name))
    return report


def restore(
    context: Context,
    reference: str,
    paths: Sequence[str] = (),
    profile: str | None = None,
    plugin: str | None = None,
    preview: bool = False,
) -> Restored:
    if plugin and paths:
        raise SnapstoreError("name either paths or a plugin, not both")
    with context.session() as session:
        snapshot = resolve(session, reference, profile)
        roots = _roots(session, snapshot, paths, profile)
        if plugin:
            from snapstore.operations.one_plugin import step_for_plugin

            step = step_for_plugin(session, snapshot, plugin, profile, keep=not preview)
        else:
            step = step_to(session, [Pick(snapshot, roots)], keep=not preview)
        changes = compare(session, step.before, step.after, step.scope)
        if preview:
            return Restored(snapshot.id, changes)
        detail = " ".join([snapshot.id, *([plugin] if plugin else roots if paths or profile else [])])
        saved = None if changes.same else take_step(session, step, "restore", detail, abandon=()).id
        return Restored(snapshot.id, changes, saved, _check_after(session, step))


def undo(context: Context) -> Restored:
    """Revert the newest step that has not been undone; each call goes one step further back."""
    from snapstore.operations.credential_files import undo_recoding

    with context.session() as session:
        save = next((each for each in session.snapshots.newest_first() if each.marks.get("undo")), None)
        if not save:
            raise Refused("there is nothing to undo")
        record = save.marks["undo"] if isinstance(save.marks["undo"], dict) else {}
        roots = [root for root in map(str, record.get("roots", ())) if root == SHARED or is_safe_path(root)]
        step = step_to(session, [Pick(save, roots)])
        changes = compare(session, step.before, step.after, step.scope)
        # A rollback must not bring back a change that the user has undone.
        made = list(map(str, record["made"])) if "made" in record else None
        detail = f"back to {save.id}, {save.label}"
        saved = take_step(session, step, "undo", detail, abandon=made, undoes=save.id, undo=None)
        undo_recoding(context.home, record.get("encodings"))
        credentials = os.path.join(context.home, layout.CREDENTIALS)
        if isinstance(mode := record.get("credentials_mode"), int) and os.path.isfile(credentials):
            os.chmod(credentials, mode & 0o777)
        return Restored(save.id, changes, saved.id, _check_after(session, step))
