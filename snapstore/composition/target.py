"""Tell a home, a profile and a plugin's own folder apart."""

import os
from typing import NamedTuple

from snapstore.composition import layout
from snapstore.errors import SnapstoreError
from snapstore.folders import absolute


class Target(NamedTuple):
    root: str
    # The one profile to look at; all if None.
    profile: str | None = None
    plugin: bool = False
    # True for a copy that no host runs from, where packages need not be installed.
    checkout: bool = False


def target_at(path: str, profile: str | None, live_home: str) -> Target:
    if not os.path.exists(path):
        raise SnapstoreError(f"{path} does not exist")
    folder = os.path.abspath(path if os.path.isdir(path) else os.path.dirname(path) or ".")
    parent, name = os.path.split(folder)
    if os.path.basename(parent) == layout.PROFILES:
        folder, profile = os.path.dirname(parent), name
    elif not os.path.isdir(os.path.join(folder, layout.PROFILES)):
        if os.path.lexists(os.path.join(folder, layout.MANIFEST)):
            return Target(absolute(folder), plugin=True)
        if absolute(folder) != live_home and not os.path.lexists(os.path.join(folder, layout.LAYER)):
            raise SnapstoreError(f"{path} is not a DSH home, a profile or a plugin's folder")
    return Target(absolute(folder), profile, checkout=absolute(folder) != live_home)
