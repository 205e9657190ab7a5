"""The failures that snapstore explains to its user, each with its exit code."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from snapstore.check.findings import Finding


class SnapstoreError(Exception):
    """snapstore could not do its job."""

    exit_code = 2


class Refused(SnapstoreError):
    """The request was understood and turned down; nothing changed."""

    exit_code = 1


class Rejected(Refused):
    """A change brought new errors, and was taken back."""

    def __init__(self, findings: list[Finding]) -> None:
        first = findings[0]
        super().__init__(f"the change was taken back: {first.path}:{first.line or 1}: {first.message}")
        self.findings = findings


class Damaged(SnapstoreError):
    """Stored bytes are missing or differ from what was saved."""
