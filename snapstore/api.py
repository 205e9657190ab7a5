"""The library. docs/library.md describes it. Each method imports what it needs, to keep start-up short."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from snapstore.operations.context import Context, Path

if TYPE_CHECKING:
    from snapstore.check.findings import Report
    from snapstore.operations.restore import Restored
    from snapstore.operations.rollback import RolledBack
    from snapstore.operations.summary import Summary
    from snapstore.operations.transaction import Trial


class Snapstore(Context):
    """One DSH home and its store. Failures raise `SnapstoreError` or `OSError`. One instance a thread."""

    def snapshot(self, label: str = "") -> Summary:
        """Save the home, broken or not."""
        from snapstore.operations.snapshot import take_snapshot
        from snapstore.operations.summary import summaries

        self.require_home()
        with self.session() as session:
            return summaries(session, [take_snapshot(self, label)])[0]

    def snapshots(self) -> list[Summary]:
        """Every snapshot, newest first."""
        from snapstore.operations.summary import summaries

        with self.session() as session:
            return summaries(session, session.snapshots.newest_first())

    def check(
        self,
        path: Path | None = None,
        *,
        profile: str | None = None,
        select: Iterable[str] = (),
        ignore: Iterable[str] = (),
        patches: Iterable[Path] = (),
        boot: bool = False,
        staged: bool = False,
    ) -> Report:
        """Judge the home, or the home, profile or plugin at `path`. Faults are findings, not exceptions."""
        from snapstore.check.selection import Selection
        from snapstore.operations.check import check

        selection, layers = Selection(tuple(select), tuple(ignore)), [os.fspath(patch) for patch in patches]
        return check(
            self, None if path is None else os.fspath(path), profile, selection, layers, boot, staged
        )

    def restore(
        self,
        reference: str,
        paths: Iterable[Path] = (),
        *,
        profile: str | None = None,
        plugin: str | None = None,
        preview: bool = False,
    ) -> Restored:
        """Make the home, or part of it, equal to a snapshot. With `preview`, only say what would change."""
        from snapstore.operations.restore import restore

        return restore(self, reference, [os.fspath(path) for path in paths], profile, plugin, preview)

    def rollback(self, *, profile: str | None = None, dry_run: bool = False, boot: bool = True) -> RolledBack:
        """Return to the newest good snapshot that differs from the present."""
        from snapstore.operations.rollback import rollback

        return rollback(self, profile, dry_run, boot)

    def undo(self) -> Restored:
        """Revert the newest restore, rollback, fix or transaction."""
        from snapstore.operations.restore import undo

        return undo(self)

    def transaction(self, label: str = "a change", *, boot: bool = True) -> AbstractContextManager[Trial]:
        """Take the block's changes back if it raises, or if they bring new errors (raising `Rejected`)."""
        from snapstore.operations.transaction import transaction

        return transaction(self, label, boot)
