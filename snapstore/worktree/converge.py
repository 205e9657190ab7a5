"""Carry out a plan from wherever an earlier attempt stopped."""

import errno
import os
from collections.abc import Callable
from contextlib import suppress

from snapstore.errors import SnapstoreError
from snapstore.store.tree import FOLDER, LINK, SPECIAL, Change, Entry, Trees, is_folder
from snapstore.worktree import system
from snapstore.worktree.plan import Plan
from snapstore.worktree.reading import look
from snapstore.worktree.scan import Progress
from snapstore.worktree.writing import write_entries

_MOST_SINGLE_SYNCS = 64


def _same(place: str, found: Entry | None, wanted: Entry | None) -> bool:
    if found is None or wanted is None or found.kind != wanted.kind:
        return found is wanted
    if found.kind == LINK:
        return system.same_target(place, found.link, wanted.link)
    return found.kind == FOLDER or (found.id == wanted.id and found.mode == system.permissions(wanted.mode))


def _needs_a_gap(old: Entry | None, new: Entry | None) -> bool:
    """True where no single rename can put `new` in place of `old`."""
    kinds = {entry.kind for entry in (old, new) if entry}
    return bool(old and new) and (FOLDER in kinds or (system.WINDOWS and LINK in kinds))


def _is_saved(place: str, found: Entry | None, old: Entry | None, new: Entry | None) -> bool:
    """True if `found` is the old state, or what an interrupted switch leaves of it."""
    if system.WINDOWS and found and found.is_file:
        # A file loses its read-only flag just before it is replaced.
        return any(entry and entry.id == found.id for entry in (old, new))
    return _same(place, found, old) or (found is None and _needs_a_gap(old, new))


def _open_up(place: str, folder: Entry) -> int:
    """Let the owner write in a folder whose mode the plan sets anyway. Returns the mode that it now has."""
    if folder.mode & 0o700 != 0o700:
        os.chmod(place, folder.mode | 0o700)
    return folder.mode | 0o700


class Convergence:
    """One pass: look at each path, stage what is new beside its place, then switch by renames.

    A path in neither the old nor the new state holds somebody's unsaved edit. A strict pass
    stops at it; any other leaves it alone and lists it in `kept`.
    """

    def __init__(
        self, root: str, trees: Trees, plan: Plan, token: str, strict: bool, is_litter: Callable[[str], bool]
    ) -> None:
        self._root, self._trees, self._plan = root, trees, plan
        self._token, self._strict, self._is_litter = token, strict, is_litter
        self._listings: dict[str, set[str] | None] = {}
        self._removed_folders: set[str] = set()
        self.kept: list[str] = []

    def _place(self, path: str) -> str:
        place = system.native(self._root, path)
        return os.path.realpath(place) if path in self._plan.through else place

    def _draft(self, number: int, place: str) -> str:
        return os.path.join(os.path.dirname(place), f".snapstore-{self._token}-{number}")

    def _link_holds(self, path: str) -> bool:
        if path not in self._plan.through:
            return True
        found = look(system.native(self._root, path))
        return found is not None and found.link == self._plan.through[path]

    def _listing(self, folder: str) -> set[str] | None:
        """Exact names, as case may differ; None unless the way here leads through real folders."""
        if folder not in self._listings:
            parent, _, name = folder.rpartition("/")
            reachable = not folder or (
                name in (self._listing(parent) or ())
                and self._link_holds(folder)
                and is_folder(look(self._place(folder)))
            )
            self._listings[folder] = set(os.listdir(self._place(folder))) if reachable else None
        return self._listings[folder]

    def _leave(self, path: str) -> None:
        if self._strict:
            raise SnapstoreError(
                f"{path} is in the way: it changed just now, or holds files that were not saved"
            )
        self.kept.append(path)

    def discard_drafts(self) -> None:
        for number, (path, _, _) in enumerate(self._plan.changes):
            listing = self._listing(path.rpartition("/")[0])
            if listing is not None and (
                path in self._plan.through or f".snapstore-{self._token}-{number}" in listing
            ):
                system.remove_tree(self._draft(number, self._place(path)))

    def _survey(self) -> tuple[list[tuple[Change, str]], list[tuple[str, Entry, str]]]:
        """The changes still to make, each with its draft, and everything to write into the drafts."""
        steps: list[tuple[Change, str]] = []
        staged: list[tuple[str, Entry, str]] = []
        new_folders: dict[str, str] = {}
        for number, (path, old, new) in enumerate(self._plan.changes):
            parent, _, name = path.rpartition("/")
            place = self._place(path)
            if parent in new_folders:
                draft = new_folders[parent] + os.sep + name
            elif (listing := self._listing(parent)) is None or not self._link_holds(path):
                if new:
                    self._leave(path)
                continue
            else:
                found = look(place) if name in listing else None
                if _same(place, found, new):
                    if found and new and new.kind == FOLDER and _open_up(place, found) != new.mode:
                        steps.append((Change(path, found, new), ""))
                    continue
                if not _is_saved(place, found, old, new):
                    self._leave(path)
                    continue
                if found and found.kind == FOLDER:
                    _open_up(place, found)
                # A FIFO or socket has no content to bring back.
                new = None if new and new.kind == SPECIAL else new
                draft = self._draft(number, place) if new else ""
                steps.append((Change(path, found, new), draft))
            if new:
                staged.append((draft, new, place))
                if new.kind == FOLDER:
                    new_folders[path] = draft
        return steps, staged

    def _remove_folder(self, path: str, place: str) -> bool:
        names = os.listdir(place)
        if all(self._is_litter(f"{path}/{name}") for name in names):
            for name in names:
                os.unlink(os.path.join(place, name))
        try:
            system.patiently(os.rmdir, place)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
            return False
        self._removed_folders.add(place)
        return True

    def _switch(self, change: Change, draft: str) -> None:
        path, old, new = change
        place = self._place(path)
        # Staging can take seconds, so look once more.
        if not _same(place, found := look(place), old):
            # Two links may lead to one file, which has then been switched already.
            return None if _same(place, found, new) else self._leave(path)
        if new and not draft:
            return os.chmod(place, new.mode)
        if old and old.kind == FOLDER:
            if not self._remove_folder(path, place):
                os.chmod(place, old.mode)
                return self._leave(path) if new else None
        elif old and (not new or _needs_a_gap(old, new)):
            system.patiently(os.unlink, place)
        return system.patiently(os.replace, draft, place) if new else None

    def run(self, progress: Progress) -> None:
        steps, staged = self._survey()
        folders = {os.path.dirname(self._place(change.path)) for change, _ in steps}
        in_bulk = system.CAN_SYNC_VOLUME and len(staged) > _MOST_SINGLE_SYNCS
        try:
            write_entries(self._trees, staged, not in_bulk, progress)
            if in_bulk:
                system.sync_volumes(folders)
            # Children go before their folder, and removals before a name that differs only in case.
            steps.reverse()
            for change, draft in sorted(steps, key=lambda step: step[0].new is not None):
                self._switch(change, draft)
        finally:
            for _, draft in steps:
                with suppress(OSError):
                    if draft:
                        system.remove_tree(draft)
        folders.update(self._place(change.path) for change, draft in steps if change.new and not draft)
        if not self._strict:
            # A killed attempt may have left renames that have not reached the disk.
            folders.update(self._place(path) for path, names in self._listings.items() if names is not None)
        # A link may now stand where a removed folder was.
        system.sync_folders(folders - self._removed_folders)
