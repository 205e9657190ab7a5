"""Move a folder from one saved tree to another so that a crash can always be finished or undone."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from snapstore.errors import Damaged, SnapstoreError
from snapstore.folders import write_private
from snapstore.store.tree import Trees
from snapstore.worktree import INTENT, RETREAT, system
from snapstore.worktree.converge import Convergence
from snapstore.worktree.plan import COPY, Plan, make_plan
from snapstore.worktree.scan import Progress, Scope


class Outcome(NamedTuple):
    completed: bool
    # The caller's own record of what the step was for.
    note: dict[str, Any]
    # Paths that somebody edited in the meantime.
    kept: list[str]


class Transaction:
    """The intent file in `log_folder` exists from before the first write until `close`."""

    def __init__(
        self, root: str, log_folder: str, trees: Trees, is_litter: Callable[[str], bool], progress: Progress
    ) -> None:
        self._root, self._log_folder, self._trees = root, log_folder, trees
        self._is_litter, self._progress = is_litter, progress
        self._intent, self._retreat = os.path.join(log_folder, INTENT), os.path.join(log_folder, RETREAT)

    def verify(self, plan: Plan) -> None:
        """Both sides must be readable: one to go forward, the other to go back."""
        self._progress("verifying")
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
        token = os.urandom(4).hex()
        intent = {
            "before": before.hex(),
            "after": after.hex(),
            "token": token,
            "links": plan.lost_links,
            "note": note,
        }
        write_private(self._intent, json.dumps(intent).encode(), durable=True)
        try:
            system.sync_folders([self._log_folder])
            os.makedirs(self._root, 0o700, exist_ok=True)
            self._converge(plan, token, strict=True)
        except (OSError, SnapstoreError, KeyboardInterrupt) as error:
            self._go_back(plan, token, error)
            self.close()
            if isinstance(error, KeyboardInterrupt):
                raise
            raise SnapstoreError(f"{_describe(error)}; nothing was changed") from error

    def _converge(self, plan: Plan, token: str, strict: bool) -> list[str]:
        if not os.path.isdir(self._root):
            return []
        convergence = Convergence(self._root, self._trees, plan, token, strict, self._is_litter)
        if not strict:
            convergence.discard_drafts()
        convergence.run(self._progress)
        return convergence.kept

    def _go_back(self, plan: Plan, token: str, cause: BaseException | None) -> list[str]:
        try:
            if os.path.exists(self._intent):
                # A rename needs no free space.
                os.replace(self._intent, self._retreat)
                system.sync_folders([self._log_folder])
            return self._converge(plan.reversed(), token, strict=False)
        except (OSError, SnapstoreError) as error:
            raise SnapstoreError(
                f"a restore is half done: {_describe(cause or error)}. Nothing is lost; "
                "remove the cause, and the next snapstore command will finish it"
            ) from error

    def recover(self, scope: Scope) -> Outcome | None:
        """Finish an interrupted step, or failing that undo it."""
        forward = os.path.exists(self._intent)
        if not forward and not os.path.exists(self._retreat):
            return None
        with open(self._intent if forward else self._retreat, "rb") as file:
            try:
                intent = json.load(file)
                before, after = bytes.fromhex(intent["before"]), bytes.fromhex(intent["after"])
                token, links, note = (
                    bytes.fromhex(intent["token"]).hex(),
                    dict(intent["links"]),
                    intent["note"],
                )
            except (ValueError, KeyError, TypeError):
                raise Damaged(f"{file.name} is damaged; `snapstore salvage` sets it aside") from None
        plan = make_plan(self._trees, before, after, scope, lambda path, *_: links.get(path, COPY))
        if not forward:
            return Outcome(False, note, self._go_back(plan, token, None))
        try:
            return Outcome(True, note, self._converge(plan, token, strict=False))
        except (OSError, SnapstoreError) as error:
            return Outcome(False, note, self._go_back(plan, token, error))

    def close(self) -> None:
        for path in (self._intent, self._retreat):
            with suppress(FileNotFoundError):
                os.unlink(path)
        system.sync_folders([self._log_folder])


def _describe(error: BaseException) -> str:
    if isinstance(error, OSError) and (name := error.filename2 or error.filename):
        return f"cannot write {system.plain(str(name))}: {error.strerror}"
    return str(error) or "interrupted"
