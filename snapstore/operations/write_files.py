"""Write some files of the home as one step that `undo` reverts."""

from collections.abc import Mapping

from snapstore.composition.scope import Scope
from snapstore.errors import SnapstoreError
from snapstore.operations.context import Context
from snapstore.operations.session import Session
from snapstore.operations.steps import Step, take_step
from snapstore.store.snapshots import Snapshot
from snapstore.store.tree import Trees


def with_files(trees: Trees, tree: bytes, contents: Mapping[str, bytes | None]) -> bytes:
    for path, data in contents.items():
        if trees.is_behind_link(tree, path):
            raise SnapstoreError(f"{path} lies behind a link, which snapstore does not write through")
        if data is None:
            tree = trees.replace(tree, path, None)
        else:
            tree = trees.replace_content(tree, path, trees.put_bytes(data, 0o644, trees.find(tree, path)))
    return tree


def step_writing(session: Session, contents: Mapping[str, bytes | None], keep: bool = True) -> Step:
    scope = session.present_scope()
    if not all(scope.holds(path, False) for path in contents):
        scope = scope.widened(Scope(named=tuple(contents)))
    before = session.scan(scope, keep)
    return Step(scope, before, with_files(session.trees, before, contents), sorted(contents))


def write_files(context: Context, contents: Mapping[str, bytes | None], action: str) -> Snapshot | None:
    """Paths are relative to the home, and None deletes one. Returns the save, if anything changed."""
    with context.session() as session:
        step = step_writing(session, contents)
        return None if step.after == step.before else take_step(session, step, action, ", ".join(step.roots))
