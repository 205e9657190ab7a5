"""Scan a folder, or make it equal to a tree in a transaction. Knows nothing of DSH or SQL."""

import os

# While one of these files is in the store's folder, a restore is unfinished.
INTENT, RETREAT = "intent.json", "retreat.json"


def unfinished(log_folder: str) -> str | None:
    """Which of the two is there. `os.path.exists` would take a failing disk for a finished restore."""
    try:
        names = os.listdir(log_folder)
    except FileNotFoundError, NotADirectoryError, PermissionError:
        return None
    return next((name for name in (INTENT, RETREAT) if name in names), None)
