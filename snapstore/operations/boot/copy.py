"""A copy of a home from which no link leads back into the original."""

import os
import shutil
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from snapstore.composition import layout
from snapstore.composition.files import Files
from snapstore.composition.scope import Scope, named_code
from snapstore.folders import inside
from snapstore.operations.boot.dummies import Dummies
from snapstore.operations.boot.lazy import Laziness
from snapstore.worktree import system

_NEVER_COPIED = (*layout.RUN_TIME_DATA, "logs", ".git")
# For files that are no part of the composition, of which a home may hold any amount.
_SPARE_BYTES, _BYTES_PER_ENTRY = 64 << 20, 32 << 10


class HomeCopy:
    def __init__(self, root: str, live: str, profiles: Collection[str], lazy: Laziness | None) -> None:
        """A `lazy` copy leaves the plugins' dependencies for later."""
        self.root, self.live, self.user = root, live, os.path.join(root, "user")
        real_user = os.path.expanduser("~")
        # So that `~/.dsh` in a layer means the copy.
        in_user = inside(live, real_user) and live != real_user
        self.home = (
            os.path.join(self.user, os.path.relpath(live, real_user))
            if in_user
            else os.path.join(root, "around", "home")
        )
        # Each original folder or file with its copy, innermost first.
        self.pairs = [(os.path.realpath(live), self.home)]
        self.surroundings = [(real_user, self.user), (os.path.dirname(live), os.path.dirname(self.home))]
        # The name and the original folder of each package that was left out, by its path.
        self.deferred: dict[str, tuple[str, str]] = {}
        self.dummies = Dummies()
        self._files, self._lazy, self._spare = Files(), lazy, _SPARE_BYTES
        self._scope = Scope(named=named_code(self._files, live))
        self._profiles = {*profiles, *map(layout.profile_of, self._scope.named)}
        self._links: list[tuple[str, str]] = []
        os.makedirs(self.home, 0o700)
        if os.path.isdir(live):
            self._folder(system.native(live), "")
        self._make_links()
        self._link_packages_above()

    def place(self, path: str) -> str:
        return system.native(self.home, path)

    def open_folder(self, path: str, create: bool) -> bool:
        """Whether real folders lead all the way to `path`. `create` puts them in place of anything else."""
        if not path:
            return True
        if not self.open_folder(path.rpartition("/")[0], create):
            return False
        if path in self.deferred:
            source, self._lazy = self.deferred[path][1], None
            self.remove(path)
            self._subfolder(source, path)
            self._make_links()
        with suppress(FileNotFoundError):
            if stat.S_ISDIR((status := os.lstat(self.place(path))).st_mode) and not system.is_link(status):
                return True
        if create:
            system.remove_tree(self.place(path))
            os.mkdir(self.place(path))
        return create

    def remove(self, path: str) -> None:
        if self.deferred and os.path.isdir(system.native(self.live, path)):
            for package in [each for each in self.deferred if f"{each}/".startswith(f"{path}/")]:
                del self.deferred[package]
        system.remove_tree(self.place(path))

    def _make_links(self) -> None:
        """Last, when it is known which targets have a copy."""
        while self._links:
            self.link(*self._links.pop())

    def holds_profile(self, path: str) -> bool:
        return layout.profile_of(path) in (None, *self._profiles)

    def _link_packages_above(self) -> None:
        """Node also looks for a package in every folder above the home."""
        above = (folder / layout.PACKAGES for folder in Path(self.live).parents)
        if nearest := next((folder for folder in above if os.path.isdir(folder)), None):
            system.make_link(str(nearest), os.path.join(self.root, layout.PACKAGES), system.FOLDER_LINK)

    def _wanted(self, entry: os.DirEntry[str], path: str) -> bool:
        if entry.name == ".git" or path in _NEVER_COPIED or not self.holds_profile(path):
            return False
        is_folder = entry.is_dir()
        if self._scope.holds(path, is_folder) or layout.is_credential_file(entry.name):
            return True
        cost = _BYTES_PER_ENTRY + entry.stat(follow_symlinks=False).st_size
        if wanted := cost <= self._spare and system.plain(entry.path) != self.root:
            self._spare -= cost
        return wanted

    def _folder(self, source: str, folder: str) -> None:
        installed = layout.PACKAGES in folder.split("/")
        # Files first, so that a large cache does not use up the room for them.
        for entry in sorted(
            os.scandir(source), key=lambda entry: (entry.is_dir(follow_symlinks=False), entry.name)
        ):
            path = f"{folder}/{entry.name}".lstrip("/")
            # What cannot be read, or has just gone, is missing from the copy; a full disk is an error.
            with suppress(FileNotFoundError, PermissionError):
                if not (installed or entry.name == layout.PACKAGES or self._wanted(entry, path)):
                    continue
                if entry.is_symlink() or (system.WINDOWS and system.is_link(os.lstat(entry.path))):
                    self._take_link(entry.path, path, installed)
                elif entry.is_dir():
                    self._subfolder(entry.path, path)
                elif entry.is_file():
                    self._file(entry.path, path, installed)

    def _subfolder(self, source: str, path: str) -> None:
        if not (self._lazy and (name := self._lazy.can_wait(source, path))):
            os.makedirs(self.place(path), exist_ok=True)
            self._folder(source, path)
            return
        self.deferred[path] = name, source
        if self._lazy.needs_manifest(name):
            os.makedirs(self.place(path))
            shutil.copyfile(os.path.join(source, layout.MANIFEST), self.place(f"{path}/{layout.MANIFEST}"))
        if os.path.isdir(nested := os.path.join(source, layout.PACKAGES)):
            self._subfolder(nested, f"{path}/{layout.PACKAGES}")

    def _file(self, source: str, path: str, installed: bool) -> None:
        if installed or not layout.is_credential_file(name := path.rpartition("/")[2]):
            shutil.copy(source, self.place(path))
        elif (dummy := self.dummies.file(name, Path(source).read_bytes())) is not None:
            Path(self.place(path)).write_bytes(dummy)
            os.chmod(self.place(path), stat.S_IMODE(os.stat(source).st_mode))

    def _take_link(self, source: str, path: str, installed: bool) -> None:
        target = system.plain(os.path.realpath(source))
        is_folder = os.path.isdir(target)
        # Node finds a module's imports from its real place, so code stays where it is.
        is_code = (
            installed
            or path.endswith(layout.CODE_ENDINGS)
            or os.path.isfile(os.path.join(target, layout.MANIFEST))
        )
        is_own = (
            self._scope.follows(path, True) or path.endswith(f"/{layout.PACKAGES}") if is_folder else False
        )
        if not is_own and (is_code or self.counterpart(target) or inside(self.live, target)):
            self._links.append((path, target))
        elif is_folder and not inside(system.plain(os.path.realpath(os.path.dirname(source))), target):
            if not self.counterpart(target):
                self.pairs.insert(0, (target, system.plain(self.place(path))))
            self._subfolder(source, path)
        elif os.path.isfile(target):
            self._file(source, path, installed)

    def counterpart(self, original: str) -> str | None:
        """The place in the copy for a real path in the home."""
        return next(
            (copy + original[len(real) :] for real, copy in self.pairs if inside(original, real)), None
        )

    def link(self, path: str, target: str) -> None:
        """Link `path` to the copy of the real path `target`; to `target` itself if it lies elsewhere."""
        copy = self.counterpart(target)
        if not copy and any(inside(real, target) for real, _ in self.pairs):
            return
        if copy and (other := layout.profile_of(copy[len(self.home) + 1 :].replace(os.sep, "/"))):
            self._add_profile(other)
        is_folder = os.path.isdir(copy or target) or not os.path.isfile(target)
        try:
            system.make_link(
                copy or target, self.place(path), system.FOLDER_LINK if is_folder else system.FILE_LINK
            )
        except OSError:
            # Windows grants few users the right to link to a file.
            if is_folder or not system.WINDOWS:
                raise
            shutil.copy(target, self.place(path))

    def _add_profile(self, name: str) -> None:
        path = layout.profile_path(name)
        if os.path.isdir(source := system.native(self.live, path)) and not os.path.lexists(self.place(path)):
            self._profiles.add(name)
            self._subfolder(source, path)
