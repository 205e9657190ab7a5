"""What users type to name a snapshot or a path."""

import os

from snapstore.composition import layout
from snapstore.errors import SnapstoreError
from snapstore.folders import absolute, inside, rooted
from snapstore.operations.session import Session
from snapstore.operations.states import SAVE, profiles_of
from snapstore.store.snapshots import Snapshot
from snapstore.store.tree import is_safe_path


def latest(session: Session) -> Snapshot | None:
    """A save for undo holds what a step replaced, which is not what anyone means by the latest."""
    return next((each for each in session.snapshots.newest_first() if each.kind != SAVE), None)


def last_good(session: Session, profile: str | None = None) -> Snapshot | None:
    host, scope = session.context.host, session.context.scope
    for snapshot in session.snapshots.newest_first():
        good = session.states.good_profiles(snapshot, scope, host.version if host else None)
        if profile in good or (good and not profile and len(good) == len(profiles_of(snapshot))):
            return snapshot
    return None


def resolve(session: Session, reference: str, profile: str | None = None) -> Snapshot:
    """An id or its prefix, a label, `latest` or `good`."""
    snapshots = session.snapshots.newest_first()
    if not snapshots:
        raise SnapstoreError("there are no snapshots of this home yet; `snapstore snapshot` takes one")
    if reference in ("latest", "good"):
        found = latest(session) if reference == "latest" else last_good(session, profile)
    else:
        found = session.by_id(reference) or next(
            (each for each in snapshots if each.label == reference != ""), None
        )
    matches = (
        [found] if found else [each for each in snapshots if reference and each.id.startswith(reference)]
    )
    if len(matches) > 1:
        raise SnapstoreError(
            f"{reference!r} could be {' or '.join(each.id for each in matches[:4])}; give more of it"
        )
    if not matches and reference == "good":
        advice = "`snapstore list` shows each profile's state"
        raise SnapstoreError(f"no snapshot is good for {profile or 'every profile at once'}; {advice}")
    if not matches:
        raise SnapstoreError(f"no snapshot matches {reference!r}; `snapstore list` shows them")
    return matches[0]


def home_path(home: str, given: str, profile: str | None = None) -> str:
    """A path from the home's root, or with `profile` from that profile's folder, or an absolute one."""
    if rooted(given):
        roots = [root for root in (home, os.path.realpath(home)) if inside(absolute(given), root)]
        path = os.path.relpath(absolute(given), roots[0]) if roots else given
    elif profile and not given.replace("\\", "/").startswith(layout.PROFILES + "/"):
        path = f"{layout.profile_path(profile)}/{given}"
    else:
        path = given
    path = os.path.normpath(path.replace("\\", "/")).replace(os.sep, "/")
    if not is_safe_path(path):
        raise SnapstoreError(f"{given} is not a path inside the home {home}")
    return path
