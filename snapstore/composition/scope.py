"""Which paths of a home a snapshot holds."""

import os
import re
import sys
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from snapstore.composition import layout
from snapstore.composition.files import Files
from snapstore.folders import inside

_LAYER_PATH = r"""(?:name|path)['"]?\s*:\s*(?:'([^'\n]+)'|"([^"\n]+)"|([^\n#,}]+))"""
_DEPENDENCY_PATH = r'"(?:link|file):([^"]+)"'
_IMPORT_PATH = r"""(?:from|import|require|URL)\s*\(?\s*['"](\.\.?/[^'"\n]+)['"]"""


def _matches(path: str, pattern: str) -> bool:
    """As in .gitignore: a pattern without `/` matches a name at any depth; a folder covers its contents."""
    names = path.split("/")
    if "/" not in pattern:
        return any(fnmatchcase(name, pattern) for name in names)
    pattern = pattern.removeprefix("/")
    return any(fnmatchcase("/".join(names[:count]), pattern) for count in range(1, len(names) + 1))


def _leads_to(folder: str, pattern: str) -> bool:
    names, wanted = folder.split("/"), pattern.removeprefix("/").split("/")
    return len(names) < len(wanted) and all(map(fnmatchcase, names, wanted, strict=False))


def _names(path: str) -> list[str]:
    """To compare with the layout's. Where case is ignored, the host also reads `Package.json`."""
    return (path.lower() if sys.platform in ("win32", "darwin") else path).split("/")


def _is_installed(names: list[str]) -> bool:
    return layout.PACKAGES in names[2:] and names[0] == layout.PROFILES


class Scope(NamedTuple):
    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    packages: bool = True
    # Local plugin code that the composition refers to.
    named: tuple[str, ...] = ()
    # If set, nothing else is held: an import from a tool that saves single files.
    only: tuple[str, ...] = ()

    def to_record(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if value != self._field_defaults[key]}

    @staticmethod
    def from_record(record: dict[str, Any]) -> Scope:
        fields: dict[str, Any] = {
            key: tuple(map(str, record.get(key, ()))) for key in Scope._fields if key != "packages"
        }
        return Scope(packages=bool(record.get("packages", True)), **fields)

    def covers(self, other: Scope) -> bool:
        """True if this scope leaves out nothing that `other` would hold."""
        narrower = (
            self.only or set(self.exclude) - set(other.exclude) or set(other.include) - set(self.include)
        )
        return not narrower and (self.packages or not other.packages)

    def widened(self, other: Scope) -> Scope:
        """A scope that holds whatever this one or `other` does."""
        return Scope(
            tuple(pattern for pattern in self.exclude if pattern in other.exclude),
            tuple(sorted({*self.include, *other.include})),
            self.packages or other.packages,
            tuple(
                sorted(
                    {*self.named, *other.named, *(path for path in other.only if not self.holds(path, False))}
                )
            ),
        )

    def holds(self, path: str, is_folder: bool) -> bool:
        names = _names(path)
        if names[-1].startswith(".snapstore-") or any(_matches(path, pattern) for pattern in self.exclude):
            return False
        if self.only:
            return path in self.only or (is_folder and any(file.startswith(path + "/") for file in self.only))
        if any(
            _matches(path, pattern) or (is_folder and _leads_to(path, pattern)) for pattern in self.include
        ):
            return True
        if _is_installed(names) and not self.packages:
            return False
        is_package_content = _is_installed(names[:-2])
        if not is_package_content and (".git" in names or layout.is_credential_file(names[-1])):
            return False
        if any(f"{path}/".startswith(f"{named}/") or named.startswith(f"{path}/") for named in self.named):
            return True
        if names[0] != layout.PROFILES:
            shared = names[0] == layout.LAYER or names[0].startswith(layout.SETTINGS)
            return names[0] == layout.PRESETS or (shared and len(names) == 1)
        if len(names) < 3:
            return is_folder and layout.is_profile_name(names[-1])
        managed = names[2] in layout.PROFILE_FILES or names[2] in layout.PROFILE_FOLDERS
        return managed or (len(names) == 3 and not is_folder and path.endswith(layout.CODE_ENDINGS))

    def holds_all_in(self, folder: str) -> bool:
        return self.packages and not self.exclude and not self.only and _is_installed(folder.split("/")[:-1])

    def is_bulk(self, folder: str) -> bool:
        return _is_installed(folder.split("/"))

    def follows(self, path: str, is_folder: bool) -> bool:
        names = path.split("/")
        if is_folder:
            return names[0] == layout.PROFILES and len(names) <= 2
        if names[0] == layout.PROFILES:
            return len(names) == 3 and (
                names[2] in layout.PROFILE_FILES or path.endswith(layout.CODE_ENDINGS)
            )
        is_preset_file = names[0] == layout.PRESETS and names[-1] in (layout.PRESET, layout.PRESET_ROWS)
        return is_preset_file or (len(names) == 1 and names[0] != layout.PRESETS)


def is_litter(path: str) -> bool:
    """The one file that may go unsaved with its folder: the host rewrites it at every start."""
    return path == f"{layout.PROFILES}/{layout.profile_of(path)}/{layout.GENERATED}"


def profile_names(files: Files, home: str) -> list[str]:
    folder = os.path.join(home, layout.PROFILES)
    return [
        name
        for name in files.listing(folder)
        if layout.is_profile_name(name)
        and files.listing(os.path.join(folder, name)).keys()
        & {layout.MANIFEST, layout.LAYER, layout.PACKAGES}
    ]


def named_code(files: Files, home: str) -> tuple[str, ...]:
    """Code inside the home that layers and manifests point to, and what that imports.

    It searches the text, so that it also works on a file that no longer parses.
    """
    profiles = [os.path.join(home, layout.PROFILES, name) for name in profile_names(files, home)]
    sources = [(os.path.join(home, layout.LAYER), _LAYER_PATH, [home, *profiles])]
    for folder in profiles:
        sources.append((os.path.join(folder, layout.LAYER), _LAYER_PATH, [folder]))
        sources.append((os.path.join(folder, layout.MANIFEST), _DEPENDENCY_PATH, [folder]))
    named: set[str] = set()
    for source, pattern, bases in sources:
        for match in re.finditer(pattern, files.text_or_nothing(source)):
            written = match[match.lastindex or 0].strip()
            for base in bases if "/" in written or "\\" in written or pattern is _DEPENDENCY_PATH else ():
                target = os.path.normpath(os.path.join(base, path_of_url(written)))
                path = target[len(home) + 1 :].replace(os.sep, "/")
                if path in named or not inside(target, home) or not _can_be_code(path, pattern):
                    continue
                if files.kind(target):
                    named.add(path)
                    manifest = os.path.join(os.path.dirname(target), layout.MANIFEST)
                    if path.endswith(layout.CODE_ENDINGS):
                        sources.append((target, _IMPORT_PATH, [os.path.dirname(target)]))
                        # The nearest manifest says whether a .js file is a module.
                        if files.kind(manifest):
                            named.add(manifest[len(home) + 1 :].replace(os.sep, "/"))
    plain = Scope()
    return tuple(sorted(path for path in named if not plain.holds(path, False)))


def _can_be_code(path: str, pattern: str) -> bool:
    names = path.split("/")
    if not path or (names[0] == layout.PROFILES and len(names) < 3) or names[0] in layout.RUN_TIME_DATA:
        return False
    if pattern is _DEPENDENCY_PATH:
        return True
    data = (".json", ".wasm", ".node") if pattern is _IMPORT_PATH else (".cordis.yml",)
    return path.endswith(layout.CODE_ENDINGS + data)


def path_of_url(name: str) -> str:
    if not name.startswith("file://"):
        return name
    from urllib.parse import unquote

    path = unquote(name.removeprefix("file://"))
    return path[1:] if re.match(r"/[A-Za-z]:", path) else path
