"""Carry a snapshot to another machine."""

import io
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from snapstore.composition import layout
from snapstore.composition.scope import Scope
from snapstore.errors import Refused, SnapstoreError
from snapstore.folders import write_private
from snapstore.operations.archive import read_archive, write_archive
from snapstore.operations.compare import open_tree
from snapstore.operations.context import Context
from snapstore.operations.references import resolve
from snapstore.operations.session import Session
from snapstore.operations.snapshot import facts_about
from snapstore.operations.states import IMPORT, profiles_of
from snapstore.operations.summary import Summary, summaries
from snapstore.operations.tree_files import TreeFiles
from snapstore.report.masking import mask
from snapstore.store.snapshots import Snapshot
from snapstore.store.tree import LINK

_AGE = b"age-encryption.org/"
_ABSOLUTE = r"[\\/]|[A-Za-z]:[\\/]"


class Imported(NamedTuple):
    snapshots: list[Summary]
    # What will not work here as it is, and what to do about it.
    advice: list[str]


def _platform() -> str:
    import platform

    return f"{sys.platform} {platform.machine().lower()}"


def export(context: Context, reference: str, path: str, passphrase: str | None) -> str:
    """With no passphrase the archive is plain. Returns the snapshot's id."""
    if os.path.lexists(path):
        raise Refused(f"{path} exists; choose another name, or remove it")
    if not os.path.isdir(os.path.dirname(os.path.abspath(path))):
        raise SnapstoreError(f"the folder of {path} does not exist")
    with context.session() as session:
        snapshot, archive = resolve(session, reference), io.BytesIO()
        facts = {"id": snapshot.id, "time": snapshot.time, "label": snapshot.label, "platform": _platform()}
        facts |= {key: snapshot.facts.get(key) for key in ("host", "scope")}
        write_archive(archive, session.trees, snapshot.tree, facts, context.progress)
    data = archive.getvalue()
    if passphrase is not None:
        import pyrage

        context.progress("encrypting")
        data = pyrage.passphrase.encrypt(data, passphrase)
    write_private(path, data, durable=True)
    return snapshot.id


def add_imported(session: Session, tree: bytes, scope: Scope, label: str, when: float) -> Snapshot:
    """It is judged here, against this host. Importing it again adds nothing."""
    known = (each for each in session.snapshots.newest_first() if (each.tree, each.label) == (tree, label))
    if snapshot := next(known, None):
        return snapshot
    report = session.context.check_home(files=TreeFiles(session.trees, tree, session.context.home, scope))
    own = [each for each in session.snapshots.newest_first() if each.kind != IMPORT]
    snapshot = session.snapshots.add(tree, label, IMPORT, facts_about(session, tree, scope, report), when)
    if any(session.states.good_profiles(each, session.context.scope, None) for each in own):
        # A rollback must not prefer a state that this home was never in. Restoring it makes it good.
        lived = {state for each in own for state, _ in profiles_of(each).values()}
        session.states.set_abandoned({state for state, _ in profiles_of(snapshot).values()} - lived, True)
    session.record("import", f"{snapshot.id} {label}")
    return snapshot


def _advice(session: Session, tree: bytes, scope: Scope, manifest: dict[str, Any]) -> Iterator[str]:
    trees = session.trees
    for profile in open_tree(session, tree, scope).profiles:
        command = f"dsh plugin --profile {shlex.quote(profile.name)}"
        packages = trees.find(tree, f"{layout.profile_path(profile.name)}/{layout.PACKAGES}")
        installed = dict(trees.walk(packages.id)) if packages and trees.children(packages) else {}
        absent = []
        for name, wanted in profile.dependencies.items():
            kind, _, place = str(wanted).partition(":")
            entry = installed.get(name)
            dangles = not profile.reader.files.kind(os.path.join(profile.folder, layout.PACKAGES, name))
            if kind in ("link", "file") and (
                re.match(_ABSOLUTE, place) or (entry and entry.kind == LINK and dangles)
            ):
                yield (
                    f"{profile.name}: {name} comes from {wanted}; bring that here, then run `{command} "
                    f"add {kind}:PATH`"
                )
            elif not entry:
                absent.append(name)
        if absent:
            yield (
                f"{profile.name}: the archive lacks {', '.join(absent)}; after restoring, run "
                f"`{command} install`"
            )
        elif manifest.get("platform") != _platform() and any(path.endswith(".node") for path in installed):
            yield (
                f"{profile.name}: native modules are for {manifest.get('platform')}; run `{command} "
                "install --force`"
            )
    if not trees.find(tree, layout.CREDENTIALS) and not os.path.exists(
        os.path.join(session.context.home, layout.CREDENTIALS)
    ):
        yield "credential files are not in the archive; enter your keys again in DSH"


def import_archive(context: Context, path: str, passphrase: Callable[[], str]) -> Imported:
    """Add the archive to the store as a snapshot; the home stays as it is."""
    with open(path, "rb") as file:
        data = file.read()
    if data.startswith(_AGE):
        import pyrage

        try:
            data = pyrage.passphrase.decrypt(data, passphrase())
        except pyrage.DecryptError:
            raise Refused(f"cannot decrypt {path}: the passphrase is wrong, or the file is damaged") from None
    with context.session() as session:
        session.store.scrub_if_doubtful()
        tree, manifest = read_archive(io.BytesIO(data), session.trees, context.progress)
        try:
            scope, when = (
                Scope.from_record(manifest["scope"] or {}),
                min(max(1, float(manifest["time"])), 2**32),
            )
            label = str(manifest["label"] or f"imported {manifest['id']}")[:200]
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise Refused(f"the archive's manifest is damaged: {error}") from error
        snapshot = add_imported(session, tree, scope, label, when)
        return Imported(
            summaries(session, [snapshot]), [mask(line) for line in _advice(session, tree, scope, manifest)]
        )
