"""Look at snapshots without changing anything: status, show and diff."""

from collections.abc import Iterator
from typing import NamedTuple

from snapstore.check.findings import Report
from snapstore.composition.scope import Scope
from snapstore.errors import SnapstoreError
from snapstore.operations.compare import Comparison, compare
from snapstore.operations.context import Context
from snapstore.operations.references import home_path, last_good, latest, resolve
from snapstore.operations.session import Session
from snapstore.operations.states import SAVE, scope_of, verdicts
from snapstore.operations.summary import Summary, summaries
from snapstore.operations.tree_files import out_of_scope
from snapstore.store.tree import FOLDER, LINK, Entry, Trees


class Status(NamedTuple):
    report: Report
    # The present grade of each profile.
    profiles: dict[str, str]
    snapshots: int
    # The snapshot that the home equals, or else the latest.
    base: Summary | None
    good: Summary | None
    changes: Comparison


def status(context: Context) -> Status:
    with context.session() as session:
        report, snapshots = context.check_home(), session.snapshots.newest_first()
        version = report.host[0] if report.host else None
        if not (base := latest(session) or next(iter(snapshots), None)):
            grades = {
                name: session.states.grade("", name not in report.broken_profiles, None)
                for name in report.profiles
            }
            return Status(report, grades, 0, None, None, Comparison([], []))
        tree = session.scan(scope := session.present_scope())
        equal = (each for each in snapshots if each.tree == tree and (each.kind != SAVE or base.kind == SAVE))
        base = next(equal, base)
        changes = _between(session, (base.tree, scope_of(base)), None, False, (tree, scope))
        present = verdicts(session.trees, tree, scope, report).items()
        grades = {
            name: session.states.grade(state, name not in report.broken_profiles, version)
            for name, (state, _) in present
        }
        found = summaries(session, filter(None, (base, last_good(session))))
        return Status(report, grades, len(snapshots), found[0], found[1] if found[1:] else None, changes)


def _within(trees: Trees, tree: bytes, other: bytes, scope: Scope) -> bytes:
    for path, _ in out_of_scope(trees, tree, other, scope):
        tree = trees.replace(tree, path, None)
    return tree


def _between(
    session: Session,
    old: tuple[bytes, Scope],
    new: tuple[bytes, Scope] | None,
    with_text: bool,
    present: tuple[bytes, Scope] | None = None,
) -> Comparison:
    """Without `new`, up to the present. Only what both sides could have held is compared."""
    if not new:
        scope = (present[1] if present else session.present_scope()).widened(old[1])
        new = present if present and present[1] == scope else (session.scan(scope), scope)
    before, after = old[0], new[0]
    # Local code counts as added or removed when a row starts or stops naming it.
    named = tuple(sorted({*old[1].named, *new[1].named}))
    old_scope, new_scope = old[1]._replace(named=named), new[1]._replace(named=named)
    if old_scope != new_scope:
        before, after = (
            _within(session.trees, before, after, new_scope),
            _within(session.trees, after, before, old_scope),
        )
    return compare(session, before, after, old_scope if new_scope.covers(old_scope) else new_scope, with_text)


def diff(
    context: Context, first: str = "latest", second: str | None = None, with_text: bool = False
) -> Comparison:
    with context.session() as session:
        sides = [resolve(session, reference) for reference in (first, second) if reference is not None]
        old, *new = ((each.tree, scope_of(each)) for each in sides)
        return _between(session, old, new[0] if new else None, with_text)


def _listing(trees: Trees, entry: Entry, prefix: str, deep: bool) -> Iterator[str]:
    for name, child in trees.children(entry).items():
        is_package = not deep and "/node_modules/" in f"/{prefix}" and not name.startswith("@")
        if child.kind == FOLDER and not is_package:
            yield from _listing(trees, child, f"{prefix}{name}/", deep)
        else:
            yield (
                prefix
                + name
                + ("/" if child.kind == FOLDER else f" -> {child.link}" if child.kind == LINK else "")
            )


def show(context: Context, reference: str, path: str | None = None) -> tuple[Summary, list[str] | bytes]:
    """A file's true bytes; for a folder, or with no path, the names in it."""
    with context.session() as session:
        snapshot = resolve(session, reference)
        stored = home_path(context.home, path) if path else ""
        if not (entry := session.trees.find(snapshot.tree, stored)):
            raise SnapstoreError(f"snapshot {snapshot.id} does not hold {stored}")
        if not entry.is_file and entry.kind != FOLDER:
            what = f"a link to {entry.link}" if entry.kind == LINK else "a pipe or device"
            raise SnapstoreError(f"{stored} is {what}, which has no bytes of its own")
        summary = summaries(session, [snapshot])[0]
        if entry.is_file:
            return summary, b"".join(session.trees.content(entry))
        return summary, list(
            _listing(session.trees, entry, stored and stored + "/", "node_modules/" in stored)
        )
