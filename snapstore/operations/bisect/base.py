"""What a broken profile is compared with: its last good state, else a stock profile."""

from typing import NamedTuple

from snapstore.composition import layout, manifests
from snapstore.composition.scope import Scope
from snapstore.errors import Refused
from snapstore.host.behaviour import BASE_BUNDLE, STOCK_PROFILES
from snapstore.host.installed import Host
from snapstore.operations.bisect.packages import Installed
from snapstore.operations.session import Session
from snapstore.operations.states import profiles_of
from snapstore.operations.steps import SHARED, Pick, step_to
from snapstore.operations.tree_files import read_file
from snapstore.operations.write_files import with_files
from snapstore.store.snapshots import Snapshot


class Base(NamedTuple):
    # None for a stock profile.
    snapshot: str | None
    tree: bytes
    present: bytes
    scope: Scope


def good_snapshots(session: Session, host: Host, profile: str) -> list[Snapshot]:
    """Newest first, one for each state."""
    configured, found = session.context.scope, dict[str, Snapshot]()
    for snapshot in session.snapshots.newest_first():
        if profile in session.states.good_profiles(snapshot, configured, host.version):
            found.setdefault(profiles_of(snapshot)[profile][0], snapshot)
    return list(found.values())


def base_at(session: Session, snapshot: Snapshot, profile: str) -> Base:
    step = step_to(session, [Pick(snapshot, [SHARED, layout.profile_path(profile)])])
    return Base(snapshot.id, step.after, step.before, step.scope)


def stock_bundles(host: Host, profile: str, listed: list[str]) -> list[str]:
    """Those of the stock profile with this name, else of the one with the same app."""
    same_app = (bundles for bundles in STOCK_PROFILES.values() if bundles[-1] in listed)
    return [
        name for name in STOCK_PROFILES.get(profile) or next(same_app, [BASE_BUNDLE]) if name in host.bundles
    ]


def stock_base(session: Session, host: Host, profile: str) -> Base:
    trees, folder = session.trees, layout.profile_path(profile)
    tree = present = session.scan(scope := session.present_scope(), keep=True)
    if not trees.find(present, folder):
        raise Refused(
            f"the profile {profile} is as DSH ships it, so the fault lies in the host or its surroundings"
        )
    manifest = manifests.parse(read_file(trees, present, f"{folder}/{layout.MANIFEST}"))
    bundles = stock_bundles(host, profile, manifests.bundles(manifest))
    stock = manifests.with_packages(manifest or {"private": True, "dsh": {"profile": {}}}, bundles, {})
    installed = Installed(trees, present, f"{folder}/{layout.PACKAGES}")
    hiding = [f"{installed.folder}/{name}" for name in installed.entries if name in host.packages]
    for path in (
        layout.LAYER,
        layout.SETTINGS,
        f"{folder}/{layout.LAYER}",
        f"{folder}/{layout.COMPATIBILITY}",
        *hiding,
    ):
        tree = trees.replace(tree, path, None)
    return Base(
        None, with_files(trees, tree, {f"{folder}/{layout.MANIFEST}": manifests.dump(stock)}), present, scope
    )
