"""Count the files and bytes that a delete would take."""

import math
import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from snapstore.guard.effects import Effect
from snapstore.worktree import system


class Size(NamedTuple):
    files: int = 0
    bytes: int = 0
    # False if time ran out, or a folder could not be listed: the numbers are then lower bounds.
    complete: bool = True


def measure(targets: Iterable[Effect], seconds: float = 20, older_than: float = math.inf) -> Size:
    """A link counts as one file, and is never followed."""
    deadline, files, size, complete = time.monotonic() + seconds, 0, 0, True
    pending = [(system.native(target.path), target.recursive) for target in targets]
    while pending:
        if time.monotonic() > deadline:
            return Size(files, size, False)
        path, recursive = pending.pop()
        try:
            with suppress(FileNotFoundError, NotADirectoryError, ValueError):
                status = os.lstat(path)
                if stat.S_ISDIR(status.st_mode) and not system.is_link(status):
                    pending += [(entry.path, True) for entry in os.scandir(path)] if recursive else []
                elif max(status.st_mtime, status.st_ctime) < older_than:
                    files += 1
                    size += status.st_size if stat.S_ISREG(status.st_mode) else 0
        except OSError:
            complete = False
    return Size(files, size, complete)
