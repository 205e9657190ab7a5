"""Bring a scratch copy to a stored state."""

import os
from collections.abc import Iterable

from snapstore.composition.scope import Scope
from snapstore.operations.boot.copy import HomeCopy
from snapstore.operations.context import Context
from snapstore.store.tree import LINK, Change, Entry, Trees, is_folder
from snapstore.worktree import system
from snapstore.worktree.plan import COPY, make_plan
from snapstore.worktree.writing import write_entries


def _changes_between(trees: Trees, present: bytes, candidate: bytes, scope: Scope) -> list[Change]:
    """Parents first. What was saved through a link comes as a plain file or folder."""
    changes = make_plan(trees, present, candidate, scope, lambda *_: COPY).changes
    return [change for change in changes if change.new or scope.holds(change.path, is_folder(change.old))]


def _apply(copy: HomeCopy, trees: Trees, changes: Iterable[Change]) -> None:
    files: list[tuple[str, Entry, str]] = []
    links: list[tuple[str, str]] = []
    for path, _, new in changes:
        if not copy.holds_profile(path) or not copy.open_folder(path.rpartition("/")[0], create=bool(new)):
            continue
        if is_folder(new):
            copy.open_folder(path, create=True)
            continue
        copy.remove(path)
        if new and new.kind == LINK:
            # A relative target counts from where the link would lie in the live home.
            folder = os.path.realpath(os.path.dirname(os.path.join(copy.live, path)))
            links.append((path, os.path.realpath(os.path.join(folder, system.plain(new.link)))))
        elif new:
            files.append((copy.place(path), new, copy.place(path)))
    write_entries(trees, files, False, lambda _: None)
    for path, target in links:
        copy.link(path, target)


def bring_to_state(context: Context, present: bytes, candidate: bytes, scope: Scope, copy: HomeCopy) -> None:
    with context.session() as session:
        _apply(copy, session.trees, _changes_between(session.trees, present, candidate, scope))
