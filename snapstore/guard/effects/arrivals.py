"""What a command moves or links before it goes on: the disk does not show that yet."""

import os
from collections import defaultdict

from . import paths
from .model import known


class Arrivals:
    def __init__(self) -> None:
        self._sources: dict[str, str] = {}
        self._names: defaultdict[str, list[str]] = defaultdict(list)
        # Whether a listing was taken that lacks one of them.
        self.were_missed = False

    def add(self, source: str, destination: str) -> None:
        if known(source, destination):
            self._sources[destination] = self._sources.get(source) or self.origin(source)
            self._names[os.path.dirname(destination)].append(os.path.basename(destination))

    def origin(self, path: str, follow: bool = False) -> str:
        """Where the file is now that will be at `path`, if that lies in a folder which has yet to arrive."""
        for folder in (*[path] * follow, *paths.parents(path)) if self._sources else ():
            if folder in self._sources:
                return paths.real(self._sources[folder] + path[len(folder) :], "", follow)
        return path

    def note_listing(self, folder: str, pattern: str = "*") -> None:
        if self._sources:
            folder = paths.real(folder, "")
            self.were_missed |= any(path in self._sources for path in (folder, *paths.parents(folder)))
            self.were_missed |= any(paths.matches(name, pattern, True) for name in self._names[folder])
