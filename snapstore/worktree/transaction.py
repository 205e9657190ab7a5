"""Move a folder from one saved tree to another so that a crash can always be finished or undone."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from blake3 import blake3

from snapstore.errors import Damaged, SnapstoreError
from snapstore.folders import write_private
from snapstore.store.tree import LINK, Trees
from snapstore.worktree import INTENT, RETREAT, system, unfinished
from snapstore.worktree.converge import Convergence
from snapstore.worktree.plan import COPY, Plan, make_plan
from snapstore.worktree.scan import Progress, Scope


class Outcome(NamedTuple):
    completed: bool
    # The caller's own record of what the step was for.
    note: dict[str, Any]
    # Paths that somebody edited in the meantime.
    kept: list[str]


class _Intent(NamedTuple):
    before: bytes
    after: bytes
    # Part of the name of every draft.
    token: bytes
    links: dict[str, str]
    note: dict[str, Any]

    def encode(self) -> bytes:
        checksum = blake3(json.dumps(self, default=bytes.hex).encode()).digest(8)
        return json.dumps(self._asdict() | {"checksum": checksum}, default=bytes.hex).encode()


def _read_intent(path: str) -> _Intent:
    with open(path, "rb") as file:
        data = file.read()
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        record = json.loads(data)
        before, after, token = (bytes.fromhex(record[key]) for key in ("before", "after", "token"))
        intent = _Intent(before, after, token, dict(record["links"]), dict(record["note"]))
        if intent.encode() == data:
            return intent
    raise Damaged(f"{path} is damaged; `snapstore salvage` sets it aside")


class Transaction:
    """The intent file in `log_folder` exists from before the first write until `close`."""

    def __init__(
        self,
        root: str,
        log_folder: str,
        trees: Trees,
        is_litter: Callable[[str], bool],
        may_link: Callable[[str, str], bool],
        progress: Progress,
    ) -> None:
        self._root, self._log_folder, self._trees = root, log_folder, trees
        self._is_litter, self._may_link, self._progress = is_litter, may_link, progress
        self._intent, self._retreat = os.path.join(log_folder, INTENT), os.path.join(log_folder, RETREAT)

    def verify(self, plan: Plan) -> None:
        """Both sides must be readable: one to go forward, the other to go back."""
        self._progress("verifying")
        for path, _, new in plan.changes:
            try:
                os.fsencode(path + new.link if new else path)
            except UnicodeEncodeError:
                raise SnapstoreError(
                    f"this system cannot spell {path!a} or its target, so nothing was changed"
                ) from None
        files = [(path, entry) for path, *sides in plan.changes for entry in sides if entry and entry.is_file]
        paths = {id: path for path, entry in files for id in self._trees.chunks(entry)}
        if damaged := self._trees.objects.find_damaged(paths):
            self._trees.objects.met_damage = True
            raise Damaged(
                f"the stored copy of {paths[min(damaged)]} is damaged, so nothing was changed; "
                "`snapstore verify` names the snapshots that are affected"
            )

    def run(self, plan: Plan, before: bytes, after: bytes, note: dict[str, Any]) -> None:
        """Apply a verified plan whose trees are committed. On failure the folder is as it was."""
        token = os.urandom(4)
        write_private(
            self._intent, _Intent(before, after, token, plan.lost_links, note).encode(), durable=True
        )
        try:
            system.sync_folders([self._log_folder])
            if not self._has_root():
                os.makedirs(self._root, 0o700)
                system.sync_folders([os.path.dirname(self._root)])
            self._converge(plan, token, strict=True)
        except BaseException as error:
            self._go_back(plan, token, error)
            self.close()
            if not isinstance(error, OSError | SnapstoreError):
                raise
            raise SnapstoreError(f"{_describe(error)}; nothing was changed") from error

    def _has_root(self) -> bool:
        """`os.path.isdir` would take a failing disk for a missing folder."""
        try:
            os.stat(self._root)
        except FileNotFoundError, NotADirectoryError:
            return False
        return True

    def _converge(self, plan: Plan, token: bytes, strict: bool) -> list[str]:
        for path, _, new in plan.changes:
            if new and new.kind == LINK and not self._may_link(path, new.link):
                raise SnapstoreError(
                    f"{path} would become a link to {new.link}, which it has never been here"
                )
        convergence = Convergence(self._root, self._trees, plan, token.hex(), strict, self._is_litter)
        if not strict:
            convergence.discard_drafts()
        convergence.run(self._progress)
        return convergence.kept

    def _go_back(self, plan: Plan, token: bytes, cause: BaseException | None) -> list[str]:
        try:
            with suppress(FileNotFoundError):
                # A rename needs no free space.
                os.replace(self._intent, self._retreat)
            system.sync_folders([self._log_folder])
            return self._converge(plan.reversed(), token, strict=False) if self._has_root() else []
        except Damaged as error:
            raise Damaged(
                "a restore is half done, and the store has lost what it takes to undo it; "
                "`snapstore salvage` sets it aside"
            ) from error
        except (OSError, SnapstoreError) as error:
            raise SnapstoreError(
                f"a restore is half done: {_describe(cause or error)}. Nothing is lost; "
                "remove the cause, and the next snapstore command will finish it"
            ) from error

    def recover(self, scope: Scope) -> Outcome | None:
        """Finish an interrupted step, or failing that undo it."""
        if not (name := unfinished(self._log_folder)):
            return None
        before, after, token, links, note = _read_intent(os.path.join(self._log_folder, name))
        try:
            plan = make_plan(self._trees, before, after, scope, lambda path, *_: links.get(path, COPY))
        except Damaged as error:
            raise Damaged(
                "the store has lost part of an interrupted restore; `snapstore salvage` sets it aside"
            ) from error
        if name == RETREAT or not self._has_root():
            return Outcome(False, note, self._go_back(plan, token, None))
        try:
            return Outcome(True, note, self._converge(plan, token, strict=False))
        except (OSError, SnapstoreError) as error:
            return Outcome(False, note, self._go_back(plan, token, error))

    def close(self) -> None:
        for name in os.listdir(self._log_folder):
            # The last is what a kill leaves of an intent file that was still being written.
            if name in (INTENT, RETREAT) or (name.startswith(INTENT) and name.endswith(".tmp")):
                os.unlink(os.path.join(self._log_folder, name))
        system.sync_folders([self._log_folder])


def _describe(error: BaseException) -> str:
    if isinstance(error, OSError) and (name := error.filename2 or error.filename):
        return f"cannot write {system.plain(str(name))}: {error.strerror}"
    return str(error) or "interrupted"
