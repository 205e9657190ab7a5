"""The paths that make up DSH's installation."""

import glob
import os
from contextlib import suppress

from snapstore.composition.layout import PACKAGES
from snapstore.guard.effects.paths import parents
from snapstore.host.find import identify

_PYTHON_PACKAGE = "deepseek_harness_runtime"
_LAUNCHERS = ("bin/dsh", "Scripts/dsh.exe", "dsh", "dsh.cmd", "dsh.ps1")


def installed_paths(location: str) -> list[str]:
    """`location` is the host's package folder or executable."""
    return [*_folders(location), *_launchers(location)]


def _folders(location: str) -> list[str]:
    head, found, _ = location.partition(os.sep + _PYTHON_PACKAGE + os.sep)
    if found:
        return glob.glob(os.path.join(glob.escape(head), _PYTHON_PACKAGE + "*"))
    # Installed locally, the host's own packages are its neighbours rather than its children.
    head, found, _ = location.partition(os.sep + PACKAGES + os.sep)
    is_hoisted = (
        found and os.path.isdir(location) and not os.path.isdir(f"{location}/{PACKAGES}/@deepseek-ai")
    )
    return [os.path.join(head, PACKAGES) if is_hoisted else location]


def _launchers(location: str) -> list[str]:
    """pip and npm put them outside the package, under the same prefix."""
    found = []
    for path in (os.path.join(prefix, name) for prefix in parents(location) for name in _LAUNCHERS):
        with suppress(OSError):
            if os.path.isfile(path) and os.path.samefile(identify(path).location, location):
                found.append(path)
    return found
