"""The managed links that this user has really had.

A restore writes through a link that stands in a managed file's place. If a stored tree could put one there,
a tampered store or archive could send the next restore anywhere. So this record lies outside the store.
"""

import os
from collections.abc import Iterable
from contextlib import suppress

from blake3 import blake3

from snapstore.composition.scope import Scope
from snapstore.folders import state_folder


def _marker(path: str, target: str) -> str:
    return os.path.join(state_folder(), "links", blake3(ascii((path, target)).encode()).hexdigest(16))


def _is_managed(path: str) -> bool:
    return Scope().follows(path, False) or Scope().follows(path, True)


class KnownLinks:
    def __init__(self) -> None:
        self._seen: set[tuple[str, str]] = set()

    def add(self, links: Iterable[tuple[str, str]]) -> None:
        """Each is a path in the home and its target, as found on disk."""
        for link in {link for link in links if _is_managed(link[0])} - self._seen:
            self._seen.add(link)
            with suppress(OSError):
                os.makedirs(state_folder(), 0o700, exist_ok=True)
                os.makedirs(_marker(*link), exist_ok=True)

    def may_create(self, path: str, target: str) -> bool:
        return not _is_managed(path) or (path, target) in self._seen or os.path.exists(_marker(path, target))
