"""Apply the repairs that are certain, as one step that `undo` reverts."""

import codecs
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from snapstore.check.api import CAUSE, RUIN, USER, Edit, Evidence
from snapstore.check.cached import Memory
from snapstore.check.findings import ERROR, Finding, Report
from snapstore.check.registry import all_validators
from snapstore.check.runner import Found, Run
from snapstore.check.selection import Selection
from snapstore.composition import layout
from snapstore.composition.document import Document
from snapstore.composition.files import FILE, Files, Overlay, Probe
from snapstore.composition.target import Target
from snapstore.composition.writable import dropped_encoding, stored_path
from snapstore.errors import Damaged, SnapstoreError
from snapstore.operations.compare import Comparison, FileChange, compare
from snapstore.operations.context import Context
from snapstore.operations.credential_files import recode
from snapstore.operations.session import Session
from snapstore.operations.states import profiles_of
from snapstore.operations.steps import take_step
from snapstore.operations.tree_files import read_bytes
from snapstore.operations.write_files import step_writing
from snapstore.store.snapshots import Snapshot
from snapstore.store.tree import Entry

# One repair can uncover the next, as a parser stops at its first fault.
_MOST_ROUNDS = 200
_MOST_EARLIER_VERSIONS = 20


class Fixed(NamedTuple):
    repaired: list[Finding]
    changes: Comparison
    # The id of the save of what was there; None if nothing was written.
    saved: str | None
    # What remains.
    report: Report
    # For each file that still has an error, the last snapshot in which it was good.
    last_good: dict[str, str]


def _versions(session: Session, path: str) -> Iterator[tuple[Snapshot, Entry]]:
    for snapshot in session.snapshots.newest_first():
        with suppress(Damaged):
            if (entry := session.trees.find(snapshot.tree, path)) and entry.is_file:
                yield snapshot, entry


def _earlier(session: Session, path: str) -> Iterator[bytes]:
    distinct = {entry.id: entry for _, entry in _versions(session, path)}
    for entry in islice(distinct.values(), _MOST_EARLIER_VERSIONS):
        with suppress(Damaged):
            yield read_bytes(session.trees, entry)


def _edits(session: Session, found: Found, path: str, encoding: str | None) -> list[Edit]:
    validator = next(each for each in all_validators() if found.finding.rule.startswith(each.name + "/"))
    repair = getattr(validator.module, "repair", lambda *_: ())
    evidence = Evidence(encoding, lambda: _earlier(session, path))
    return list(repair(found.problem.document, evidence)) or list(found.problem.edits)


class _Repairs:
    """Repairs made on an overlay, one for each file in a round, until none is left."""

    def __init__(self, session: Session, profile: str | None, encoding: str | None) -> None:
        root, memory = session.context.home, Memory(session.context.home, session.context.host)
        self.contents: dict[str, bytes] = {}
        self.originals: dict[str, bytes] = {}
        self.repaired: list[Finding] = []
        self.credentials_mode: int | None = None
        # The former encoding of each credential file.
        self.encodings: dict[str, str] = {}
        replaced: dict[str, bytes | Probe] = {}
        modes: dict[str, bytes | Probe] = {}
        for _ in range(_MOST_ROUNDS):
            files = Overlay(Overlay(Files(), modes), replaced)
            home = memory.open(Target(root, profile), files)
            run = Run(home, Selection(), memory.clean)
            done: set[Document] = set()
            # Encodings first: what looks like a syntax error may go with them.
            for found in sorted(run.found, key=lambda found: found.problem.relation not in (RUIN, CAUSE)):
                problem, document = found.problem, found.problem.document
                if not document or document in done or found.finding.rule.startswith("check/"):
                    continue
                if problem.mode is not None and document.shown == layout.CREDENTIALS:
                    self.credentials_mode = problem.mode
                    modes[files.real(document.path)] = FILE, problem.mode, ""
                elif document.shown not in self.encodings and (
                    was := dropped_encoding(document, problem.edits)
                ):
                    self.encodings[document.shown] = was
                    replaced[files.real(document.path)] = document.with_edits(problem.edits).data
                elif (
                    (path := stored_path(home, document))
                    and (found.finding.severity == ERROR or document.owner == USER)
                    and (edits := _edits(session, found, path, encoding))
                ):
                    self.originals.setdefault(path, document.data)
                    data = document.with_edits(edits).data
                    self.contents[path] = replaced[files.real(document.path)] = data
                else:
                    continue
                done.add(document)
                self.repaired.append(found.finding)
            if not done:
                break
        self.report = run.report()


def _last_good(session: Session, errors: list[Finding]) -> dict[str, str]:
    found = {}
    present = session.scan(session.present_scope()) if errors and session.snapshots.count() else None
    for error in {error.path: error for error in errors}.values():
        now = present and session.trees.find(present, error.path)
        for snapshot, entry in _versions(session, error.path):
            passed = [passed for name, (_, passed) in profiles_of(snapshot).items() if error.affects(name)]
            if passed and all(passed) and not (now and now.id == entry.id):
                found[error.path] = snapshot.id
                break
    return found


def fix(
    context: Context, profile: str | None = None, encoding: str | None = None, dry_run: bool = False
) -> Fixed:
    try:
        b"a".decode(codecs.lookup(encoding or "utf-8").name, "replace")
    except LookupError:
        raise SnapstoreError(f"{encoding!r} is not an encoding; try gbk, big5, shift_jis or cp1252") from None
    context.require_home()
    with context.session() as session:
        repairs = _Repairs(session, profile, encoding)
        last_good = _last_good(session, repairs.report.errors)
        if not repairs.repaired:
            return Fixed([], Comparison([], []), None, repairs.report, last_good)
        step = step_writing(session, repairs.contents, keep=not dry_run)
        for path, original in repairs.originals.items():
            if (
                not (entry := session.trees.find(step.before, path))
                or read_bytes(session.trees, entry) != original
            ):
                raise SnapstoreError(f"{path} changed just now, so nothing was written; try again")
        changes = compare(session, step.before, step.after, step.scope, with_text=True)
        record: dict[str, object] = {"roots": list(step.roots), "encodings": repairs.encodings}
        for name, was in repairs.encodings.items():
            changes.files.append(FileChange(name, "changed", f"{was} with a BOM -> utf-8"))
        credentials = os.path.join(context.home, layout.CREDENTIALS)
        if mode := repairs.credentials_mode:
            record["credentials_mode"] = old_mode = os.stat(credentials).st_mode & 0o777
            changes.files.append(FileChange(layout.CREDENTIALS, "changed", f"mode {old_mode:o} -> {mode:o}"))
        if dry_run:
            return Fixed(repairs.repaired, changes, None, repairs.report, last_good)
        detail = ", ".join(dict.fromkeys(f"{each.rule} in {each.path}" for each in repairs.repaired))
        saved = take_step(session, step, "fix", detail, undo=record).id
        for name, was in repairs.encodings.items():
            recode(context.home, name, was, marked=False)
        if mode:
            os.chmod(credentials, mode)
        return Fixed(repairs.repaired, changes, saved, context.check_home(profile), last_good)
