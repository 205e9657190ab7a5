"""The places whose loss is a disaster."""

import os
import re

from snapstore.folders import inside
from snapstore.guard.zones import Zones

NORMAL, ELEVATED, DISASTER = "normal", "elevated", "disaster"

# Matched against a path in lower case, with `/` for either slash and none at the end.
_DRIVE = r"(?:[a-z]:|/mnt/[a-z]|/cygdrive/[a-z])"
_ROOTS = re.compile(rf"|{_DRIVE}|//[^/]+(/[^/]+)?|/(volumes|mnt)/[^/]+|(/run)?/media/[^/]+(/[^/]+)?")
_HOMES = re.compile(rf"/root|(/home|{_DRIVE}?/users)(/[^/]+)?")
_SHARED_FOLDERS = re.compile(
    r"(/private)?(/(var|tmp|opt|srv|mnt|media|run|volumes|applications)|/var/(lib|log|tmp|db|www))?"
)
_SYSTEM_TREES = re.compile(
    r"((/private)?/etc|/(usr|s?bin|boot|lib(32|64)?|sys|proc|dev(?!/shm/)|system|library)"
    rf"|{_DRIVE}/(windows|program files( \(x86\))?|programdata))(/.*)?"
)


def _plain(path: str) -> str:
    return re.sub(r"(/\*(\.\*)?)*/*$", "", path.lower().replace("\\", "/").removeprefix("//?/"))


def vital(path: str, zones: Zones) -> str:
    """What `path` is, if it is a folder that must never go as a whole."""
    plain = _plain(path)
    if _ROOTS.fullmatch(plain):
        return "a drive root"
    for folder, what in (
        (zones.user_home, "the user's home"),
        (zones.home, "DSH's home"),
        (zones.workspace, "the workspace root"),
    ):
        if folder and inside(_plain(folder).replace("/", os.sep), plain.replace("/", os.sep)):
            return what if _plain(folder) == plain else f"a folder that holds {what}"
    if _HOMES.fullmatch(plain):
        return "a home"
    system = _SYSTEM_TREES.fullmatch(plain)
    return "a system folder" if _SHARED_FOLDERS.fullmatch(plain) or (system and system[1] == plain) else ""


def in_system_folder(path: str, zones: Zones) -> bool:
    """Containers keep projects and homes in such places as /usr/src/app; those are not the system's."""
    if not _SYSTEM_TREES.fullmatch(_plain(path)):
        return False
    own = (folder for folder in (zones.workspace, zones.user_home) if _plain(folder).count("/") > 1)
    return not any(inside(path, folder) for folder in own)
