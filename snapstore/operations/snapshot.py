"""Save the home as it is now."""

from typing import Any

from snapstore.check.findings import Report
from snapstore.composition.files import Files
from snapstore.composition.scope import Scope
from snapstore.errors import SnapstoreError
from snapstore.operations.context import Context
from snapstore.operations.prune import apply_retention
from snapstore.operations.session import Session
from snapstore.operations.states import MANUAL, SAVE, profiles_of, verdicts
from snapstore.store.snapshots import Snapshot

_ATTEMPTS = 5
_MOST_LABEL_CHARACTERS = 200


def facts_about(session: Session, tree: bytes, scope: Scope, report: Report) -> dict[str, Any]:
    facts = {
        "host": report.host and report.host[0],
        "errors": len(report.errors),
        "scope": scope.to_record(),
        "profiles": verdicts(session.trees, tree, scope, report),
    }
    return {key: value for key, value in facts.items() if value}


def scan_and_check(session: Session) -> tuple[bytes, Scope, Report]:
    """A tree, and a verdict on exactly those bytes."""
    for _ in range(_ATTEMPTS):
        report = session.context.check_home(files=(files := Files()))
        tree = session.scan(scope := session.present_scope(), keep=True)
        if Files().confirms(files.observed):
            return tree, scope, report
    raise SnapstoreError("the home keeps changing; try again when its writer has finished")


def take_snapshot(context: Context, label: str = "", kind: str = MANUAL) -> Snapshot:
    """An automatic snapshot that would only repeat the newest one returns that one."""
    if label in ("latest", "good") or len(label) > _MOST_LABEL_CHARACTERS:
        raise SnapstoreError(
            f"a label cannot be `latest` or `good`, or over {_MOST_LABEL_CHARACTERS} characters"
        )
    with context.session() as session:
        tree, scope, report = scan_and_check(session)
        facts = facts_about(session, tree, scope, report)
        newest = session.snapshots.newest_first()[:1] if kind not in (MANUAL, SAVE) else []
        for same in (each for each in newest if each.tree == tree and each.kind != SAVE):
            if all(same.facts.get(key) == facts.get(key) for key in ("host", "errors")):
                session.store.commit()
                return same
        snapshot = session.snapshots.add(tree, label, kind, facts)
        if kind == MANUAL:
            session.states.set_abandoned([state for state, _ in profiles_of(snapshot).values()], False)
        session.record("snapshot", f"{snapshot.id} {label}".strip())
        apply_retention(session, at_once=False)
        return snapshot
