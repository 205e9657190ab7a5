"""Which paths are protected, which need a confirmation to delete, and which are free.

Every path that is asked about is real: its links and `..` are resolved already.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

from snapstore.composition import layout
from snapstore.composition.files import Files
from snapstore.composition.parsed import mapping
from snapstore.composition.scope import named_code, path_of_url
from snapstore.folders import config_file, inside, rooted, state_folder
from snapstore.guard.installation import installed_paths
from snapstore.guard.settings import Settings

PROTECTED, CONFIRM = "protected", "confirm"
SHIM = "snapstore-guard.mjs"
_HOME_FILES = (layout.LAYER, layout.SETTINGS, layout.CREDENTIALS, layout.ENV, SHIM)
_PROFILE_PARTS = (*layout.PROFILE_FILES, layout.GENERATED, layout.PACKAGES, "patches", ".npmrc", SHIM)


class Root(NamedTuple):
    path: str
    zone: str
    what: str
    is_composition: bool = False


def _key(path: str) -> str:
    # macOS ignores case as Windows does. Elsewhere, folding can only protect more.
    return path.lower()


def _spellings(path: str) -> set[str]:
    """A link and its target both count: deleting acts on the one, and writing on the other."""
    return {path, os.path.realpath(path)} if os.path.islink(path) or os.name == "nt" else {path}


class Zones:
    def __init__(self, home: str, store: str, host: str, settings: Settings, workspace: str = "") -> None:
        self.settings = settings
        self.home = os.path.realpath(home)
        self.user_home = os.path.realpath(os.path.expanduser("~"))
        self.workspace = workspace and os.path.realpath(workspace)
        self._home_link, self._store, self._host = home, store, host
        self._profiles_folder = os.path.realpath(os.path.join(self.home, layout.PROFILES))

    @cached_property
    def _profile_links(self) -> list[str]:
        with suppress(OSError):
            names = filter(layout.is_profile_name, sorted(os.listdir(self._profiles_folder)))
            return [os.path.join(self._profiles_folder, name) for name in names]
        return []

    @cached_property
    def _profiles(self) -> list[str]:
        return [os.path.realpath(path) for path in self._profile_links if os.path.isdir(path)]

    @cached_property
    def protected(self) -> list[Root]:
        parts = [os.path.join(self.home, name) for name in _HOME_FILES]
        parts.append(os.path.join(self._profiles_folder, layout.PACKAGES))
        parts += [profile + os.sep + name for profile in self._profiles for name in _PROFILE_PARTS]
        roots = [
            Root(path, PROTECTED, "DSH's composition", True) for part in parts for path in _spellings(part)
        ]
        links = [self._home_link, os.path.join(self.home, layout.PROFILES), *self._profile_links]
        roots += [Root(link, PROTECTED, "DSH's composition", True) for link in links if os.path.islink(link)]
        others = [(self._store, "snapstore's store"), (state_folder(), "snapstore's store")]
        others.append((config_file(), "snapstore's settings"))
        others += [(path, "a protected root") for path in self.settings.write_roots]
        return [*roots, *_installation(self._host), *_roots(PROTECTED, others)]

    @cached_property
    def confirm(self) -> list[Root]:
        folders = [(path, "a confirm root") for path in self.settings.confirm_roots]
        folders.append((os.path.join(self.home, layout.PRESETS), "the presets"))
        folders += [(path, "plugin source") for path in self._plugin_sources()]
        folders += [(self.user_home, "the user's home")] if self.settings.home_confirm else []
        return list(_roots(CONFIRM, folders))

    def _plugin_sources(self) -> Iterator[str]:
        files = Files()
        yield from (os.path.join(self.home, path) for path in named_code(files, self.home))
        for profile in self._profiles:
            yield os.path.join(profile, "plugins")
            code = [name for name in files.listing(profile) if name.endswith(layout.CODE_ENDINGS)]
            yield from (os.path.join(profile, name) for name in code if name != SHIM)
            with suppress(ValueError, RecursionError):
                manifest = json.loads(files.text_or_nothing(os.path.join(profile, layout.MANIFEST)))
                for source in map(path_of_url, map(str, mapping(manifest, "dependencies").values())):
                    if source.startswith(("link:", "file:")) or rooted(source):
                        yield os.path.join(profile, source.removeprefix("link:").removeprefix("file:"))

    def against_writing(self, path: str, recursive: bool) -> Root | None:
        """The protected root that holds `path` or, if the whole tree is meant, lies in it."""
        if root := _touched(self.protected, path, recursive):
            return root
        # A profile that does not exist yet is on no list.
        if inside(_key(path), _key(self._profiles_folder)):
            names = _key(path[len(self._profiles_folder) + 1 :]).split(os.sep)
            if names[1] in _PROFILE_PARTS if names[1:] else recursive:
                return Root(path, PROTECTED, "DSH's composition", True)
        return None

    def against_deleting(self, path: str, recursive: bool) -> Root | None:
        # What does not exist cannot be lost with the folder around it.
        root = self.against_writing(path, False) or _touched(self._existing_protected, path, recursive)
        roots = self._confirm_within_workspace if self.in_workspace(path) else self._existing_confirm
        return root or _touched(roots, path, recursive)

    @cached_property
    def _existing_protected(self) -> list[Root]:
        return [root for root in self.protected if os.path.lexists(root.path)]

    @cached_property
    def _existing_confirm(self) -> list[Root]:
        return [root for root in self.confirm if os.path.lexists(root.path)]

    @cached_property
    def _confirm_within_workspace(self) -> list[Root]:
        return [r for r in self._existing_confirm if r.what == "a confirm root" or self.in_workspace(r.path)]

    def in_workspace(self, path: str) -> bool:
        """Strictly inside it. A workspace that is or holds the user's home frees nothing."""
        if not self.workspace or inside(self.user_home, self.workspace):
            return False
        return inside(path, self.workspace) and not inside(self.workspace, path)


def _roots(zone: str, folders: Iterable[tuple[str, str]]) -> Iterator[Root]:
    for folder, what in folders:
        with suppress(ValueError):
            link = {os.path.abspath(folder)} if os.path.islink(folder) else set()
            for path in sorted(link | {os.path.realpath(folder)}):
                yield Root(path, zone, what, what in ("plugin source", "the presets"))


@cache
def _installation(host: str) -> list[Root]:
    """Cached, as every write is held against it."""
    return (
        list(_roots(PROTECTED, [(path, "DSH's installation") for path in installed_paths(host)]))
        if host
        else []
    )


def _touched(roots: list[Root], path: str, recursive: bool) -> Root | None:
    below = _key(path).rstrip(os.sep) + os.sep
    for root in roots:
        top = _key(root.path).rstrip(os.sep) + os.sep
        if below.startswith(top) or (recursive and top.startswith(below)):
            return root
    return None
