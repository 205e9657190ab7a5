"""Which installed packages a trial can do without until something imports them."""

import os
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from snapstore.composition import layout
from snapstore.composition.files import Files

_PACKAGE = re.compile(r"(?:^|/)node_modules/((?:@[^/]+/)?[^/@.][^/]*)$")


class Laziness:
    def __init__(self, live: str, host_packages: Collection[str]) -> None:
        self._live, self._host_packages = live, host_packages
        self._text = cache(Files().text_or_nothing)

    def can_wait(self, source: str, path: str) -> str | None:
        """The package's name, if the folder `source` at `path` in the home is a mere dependency."""
        if not (package := _PACKAGE.search(path)) or not os.path.isfile(
            manifest := os.path.join(source, layout.MANIFEST)
        ):
            return None
        if f'"{package[1]}"' in self._text(os.path.join(self._live, *path.split("/")[:2], layout.MANIFEST)):
            return None
        # The host reads the files of a profile's plugins without importing them.
        is_plugin = path.count(layout.PACKAGES) == 1 and b'"dsh"' in Path(manifest).read_bytes()
        return None if is_plugin else package[1]

    def needs_manifest(self, name: str) -> bool:
        """A host that finds no local copy of one of its own packages supplies its own version."""
        return name in self._host_packages
