"""The failures that snapstore explains to its user, each with its exit code."""


class SnapstoreError(Exception):
    """snapstore could not do its job."""

    exit_code = 2


class Refused(SnapstoreError):
    """The request was understood and turned down; nothing changed."""

    exit_code = 1


class Damaged(SnapstoreError):
    """Stored bytes are missing or differ from what was saved."""
