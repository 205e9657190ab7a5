"""Which file the host would import for a row."""

import os
import re
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from snapstore.composition import effects, layout, packages
from snapstore.composition.document import CODE, PACKAGE_MANIFEST, Document
from snapstore.composition.files import FILE, FOLDER
from snapstore.composition.parsed import mapping
from snapstore.composition.rows import Row
from snapstore.composition.scope import path_of_url
from snapstore.folders import inside

if TYPE_CHECKING:
    from snapstore.composition.profile import Profile


class Module(NamedTuple):
    # Why the import fails: "no-package", "not-exported", "no-file", "folder", "typescript", "scheme".
    problem: str = ""
    # The package that was asked for; empty for a path.
    package: str = ""
    path: str = ""
    # The manifest that the version gate reads; None for the host's own packages.
    manifest: Document | None = None


class Resolver:
    def __init__(self, profile: "Profile") -> None:
        self._profile = profile
        self._reader = profile.reader
        self._files = profile.reader.files

    def resolve(self, row: Row) -> Module:
        name: str = row.name
        if name.startswith("cordis:"):
            return Module("" if name in ("cordis:group", "cordis:include") else "scheme")
        if name.startswith(("./", "../", "file:")) or os.path.isabs(name):
            return self._by_path(row)
        if name.startswith(("data:", "node:", "#")):
            return Module()
        if re.match(r"[A-Za-z][\w+.-]*:", name):
            return Module("scheme")
        return self._by_name(*packages.split_specifier(name))

    def _manifest(self, folder: str) -> Document | None:
        effect = effects.failed_row(self._reader.behaviour)
        return self._reader.optional(
            os.path.join(folder, layout.MANIFEST), PACKAGE_MANIFEST, effect, self._profile.name
        )

    def _problem_with(self, path: str) -> str:
        if (kind := self._files.kind(path)) != FILE:
            return "folder" if kind == FOLDER else "no-file"
        # Node strips types everywhere but in installed packages.
        installed = layout.PACKAGES in self._files.real(path).split(os.sep)
        return "typescript" if installed and path.endswith((".ts", ".mts", ".cts")) else ""

    def _by_path(self, row: Row) -> Module:
        at_patch = self._reader.behaviour.names_start_at_patch if row.inserted else False
        if at_patch is False and re.match(r"[A-Za-z]:", row.name):
            return Module("scheme")
        from_patch = os.path.join(os.path.dirname(row.place.document.path), path_of_url(row.name))
        # Unanchored, the name is a URL, in which a query is no part of the path.
        url = re.sub(r"[?#].*", "", row.name)
        from_profile = os.path.join(
            self._profile.folder, path_of_url(url if url.startswith("file:") else "file://" + url)
        )
        choices = [from_patch] * (at_patch is not False) + [from_profile] * (not at_patch)
        paths = [os.path.normpath(choice) for choice in choices]
        path = next((path for path in paths if not self._problem_with(path)), paths[0])
        if problem := self._problem_with(path):
            return Module(problem, "", path)
        if inside(path, self._reader.root) and layout.PACKAGES not in path.removeprefix(self._reader.root):
            self._reader.open(path, CODE, effects.DAMAGED_TEXT, self._profile.name)
        folder = os.path.dirname(self._files.real(path))
        while not (manifest := self._manifest(folder)) and os.path.dirname(folder) != folder:
            folder = os.path.dirname(folder)
        return Module("", "", path, manifest)

    @cached_property
    def _bundle_dependencies(self) -> dict[str, str]:
        """A host that resolves without links also offers whatever the bundles depend on."""
        found: dict[str, str] = {}
        queue = [
            bundle.folder for bundle in self._profile.bundles if bundle.folder and bundle.state == "loaded"
        ]
        for folder in queue if self._reader.behaviour.resolves_without_links is not False else ():
            manifest = self._reader.peek(os.path.join(folder, layout.MANIFEST))
            for name in (*mapping(manifest, "dependencies"), *mapping(manifest, "peerDependencies")):
                if name not in found and (
                    package := packages.find_package(self._files, self._files.real(folder), name)
                ):
                    found[name] = package
                    queue.append(package)
        return found

    def _by_name(self, package: str, subpath: str) -> Module:
        profile, host = self._profile, self._reader.host
        folder: str | None = os.path.join(profile.folder, layout.PACKAGES, *package.split("/"))
        if package == profile.self_name:
            folder = profile.folder
        elif not package or self._files.kind(folder or "") != FOLDER:
            if host and package in host.packages:
                exports = host.packages[package].get("exports")
                hidden = exports is not None and not packages.exported(exports, subpath)
                return Module("not-exported" if hidden else "", package)
            folder = self._bundle_dependencies.get(package) or packages.find_package(
                self._files, profile.folder, package
            )
        if not folder or not package:
            return Module("no-package", package)
        manifest = self._manifest(folder)
        if manifest and not manifest.parsed.ok:
            return Module("", package, "", manifest)
        fields = mapping(manifest and manifest.value)
        if fields.get("exports") is not None:
            if not (target := packages.exported(fields["exports"], subpath)):
                return Module("not-exported", package, "", manifest)
            path = os.path.normpath(os.path.join(folder, target))
        elif subpath == ".":
            path = packages.main_file(self._files, folder, fields.get("main"))
        else:
            path = os.path.normpath(os.path.join(folder, subpath))
        return Module(self._problem_with(path), package, path, manifest)
