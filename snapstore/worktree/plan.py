"""The steps that turn one tree into another on disk."""

import os
from collections.abc import Callable
from typing import NamedTuple

from snapstore.store.tree import FOLDER, LINK, SPECIAL, Change, Entry, Trees, child_path, is_folder
from snapstore.worktree import system
from snapstore.worktree.reading import look
from snapstore.worktree.scan import Scanner, Scope


class Plan(NamedTuple):
    # Parents come first, and no entry but a link's has a `link`.
    changes: list[Change]
    # Links that are written through, with the target that each must still have.
    through: dict[str, str]
    # For each path that was saved through a link which is now gone: what stands in for it.
    lost_links: dict[str, str]

    def reversed(self) -> Plan:
        return self._replace(changes=[Change(path, new, old) for path, old, new in self.changes])


RELINK, REFILL, COPY = "relink", "refill", "copy"
Decide = Callable[[str, Entry | None, Entry], str]


def decide_from_disk(root: str, scope: Scope, scanner: Scanner) -> Decide:
    """Choose how to bring back something saved through a link that is no longer as it was.

    A stored target alone never directs a write: that would let a tampered store reach outside the root.
    """

    def decide(path: str, old: Entry | None, new: Entry) -> str:
        place = system.native(root, path)
        target = os.path.realpath(os.path.join(system.plain(os.path.dirname(place)), new.link))
        if not scope.follows(path, is_folder(new)):
            return COPY
        if not os.path.lexists(target):
            still_linked = old is not None and old.kind == LINK and old.link == new.link
            return REFILL if still_linked and os.path.isdir(os.path.dirname(target)) else COPY
        found = look(target)
        if is_folder(found) and is_folder(new):
            return RELINK if scanner.scan(target, scope, path) == new.id else COPY
        return RELINK if found and found.id == new.id else COPY

    return decide


def _as_link(entry: Entry) -> Entry:
    flavour = system.FOLDER_LINK if system.WINDOWS and is_folder(entry) else system.FILE_LINK
    return Entry(LINK, flavour, link=entry.link)


def make_plan(trees: Trees, before: bytes, after: bytes, scope: Scope, decide: Decide) -> Plan:
    plan = Plan([], {}, {})

    def unlinked(path: str, old: Entry | None, new: Entry | None) -> tuple[Entry | None, Entry | None]:
        if old and old.link and old.kind != LINK:
            same_link = new is not None and new.link == old.link
            if new and same_link and new.kind == LINK:
                return None, None
            if new and same_link and is_folder(new) == is_folder(old) and scope.follows(path, is_folder(new)):
                plan.through[path] = new.link
                return old._replace(link=""), new._replace(link="")
            old = _as_link(old)
        if new and new.link and new.kind != LINK:
            choice = plan.lost_links[path] = decide(path, old, new)
            if choice == REFILL and scope.follows(path, is_folder(new)):
                plan.through[path] = new.link
                old = None
            return old, _as_link(new) if choice == RELINK else new._replace(link="")
        return old, new

    def visit(folder: str, old_folder: Entry | None, new_folder: Entry | None) -> None:
        was, now = trees.children(old_folder), trees.children(new_folder)
        for name in sorted(was.keys() | now.keys()):
            old, new = was.get(name), now.get(name)
            if old == new:
                continue
            path = child_path(folder, name)
            # A FIFO or socket has no content to bring back.
            old, new = unlinked(path, old, None if new and new.kind == SPECIAL else new)
            if old != new and not (old and new and old.kind == new.kind == FOLDER and old.mode == new.mode):
                plan.changes.append(Change(path, old, new))
            if is_folder(old) or is_folder(new):
                visit(path, old, new)

    visit("", Entry(FOLDER, 0, before), Entry(FOLDER, 0, after))
    return plan
