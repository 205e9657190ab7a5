"""Which file the host would import for a row."""

import os
import re
from typing import TYPE_CHECKING, NamedTuple

from snapstore.composition import effects, layout, packages
from snapstore.composition.document import BOM, CODE, PACKAGE_MANIFEST, Document
from snapstore.composition.files import FILE, FOLDER
from snapstore.composition.parsed import mapping
from snapstore.composition.rows import Row
from snapstore.folders import inside, rooted

if TYPE_CHECKING:
    from snapstore.composition.profile import Profile


class Module(NamedTuple):
    # Why the import fails: "no-package", "not-exported", "no-file", "folder", "typescript", "extension",
    # "empty", "scheme", "built-in" or "no-alias".
    problem: str = ""
    # The package that was asked for; empty for a path.
    package: str = ""
    path: str = ""
    # The manifest that the version gate reads; None for the host's own packages.
    manifest: Document | None = None


class Resolver:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._reader = profile.reader
        self._files = profile.reader.files
        host = self._reader.host
        # The single executable's Node applies neither the `imports` nor the `exports` of the profile.
        self._sees_own_manifest = not host or os.path.isdir(host.location) or host.location.endswith(".asar")

    def resolve(self, row: Row, included_from: str = "") -> Module:
        module = self._find(row, included_from)
        if module.problem or not module.path:
            return module
        root, path = self._reader.root, module.path
        local = not module.package and inside(path, root) and layout.PACKAGES not in path.removeprefix(root)
        return module._replace(problem=self._problem_in_code(row, path, local))

    def _find(self, row: Row, included_from: str) -> Module:
        name: str = row.name
        if name.startswith(("cordis:", "node:")):
            return Module("" if name in ("cordis:group", "cordis:include") else "built-in")
        if name.startswith(("./", "../", "file:")) or rooted(name):
            return self._by_path(row, included_from)
        if name.startswith("#"):
            return self._by_alias(name)
        if re.match(r"[A-Za-z][\w+.-]*:", name):
            return Module("" if name.startswith("data:") else "scheme")
        return self._by_name(*packages.split_specifier(name), included_from)

    def _by_alias(self, name: str) -> Module:
        target = self._sees_own_manifest and packages.mapped(mapping(self._profile.fields, "imports"), name)
        if not target:
            return Module("" if self._profile.is_plugin else "no-alias")
        if target.startswith("./"):
            return self._first_of([packages.path_of_import(self._profile.folder, target)])
        return self._by_name(*packages.split_specifier(target))

    def _manifest(self, folder: str) -> Document | None:
        effect = effects.failed_row(self._reader.behaviour)
        return self._reader.optional(
            os.path.join(folder, layout.MANIFEST), PACKAGE_MANIFEST, effect, self._profile.name
        )

    def _problem_with(self, path: str) -> str:
        if (kind := self._files.kind(path)) != FILE:
            return "folder" if kind == FOLDER else "no-file"
        if os.path.splitext(self._files.real(path))[1] not in ("", ".wasm", *layout.CODE_ENDINGS):
            return "extension"
        # Node strips types everywhere but in installed packages.
        installed = layout.PACKAGES in self._files.real(path).split(os.sep)
        return "typescript" if installed and path.endswith((".ts", ".mts", ".cts")) else ""

    def _problem_in_code(self, row: Row, path: str, local: bool) -> str:
        """Show validators the user's own code, and other code only if it starts wrongly."""
        if path.endswith(".wasm") or (not local and self._files.starts_as_text(path)):
            return ""
        effect = effects.failed_row(self._reader.behaviour, row.id)
        code = self._reader.open(path, CODE, effect, self._profile.name)
        return "" if code.unreadable or code.text.removeprefix(BOM).strip() else "empty"

    def _by_path(self, row: Row, included_from: str) -> Module:
        anchored = row.inserted and not included_from and not row.name.startswith("file:")
        at_patch = self._reader.behaviour.names_start_at_patch if anchored else False
        if at_patch is False and re.match(r"[A-Za-z]:", row.name):
            return Module("scheme")
        # A host that anchors the name takes it as a path; otherwise it is a URL.
        as_path = os.path.normpath(os.path.join(os.path.dirname(row.place.document.path), row.name))
        as_url = packages.path_of_import(included_from or self._profile.folder, row.name)
        return self._first_of([as_path] * (at_patch is not False) + [as_url] * (not at_patch))

    def _first_of(self, paths: list[str]) -> Module:
        path = next((path for path in paths if not self._problem_with(path)), paths[0])
        if problem := self._problem_with(path):
            return Module(problem, "", path)
        folder = os.path.dirname(self._files.real(path))
        while not (manifest := self._manifest(folder)) and os.path.dirname(folder) != folder:
            folder = os.path.dirname(folder)
        return Module("", "", path, manifest)

    def _by_name(self, package: str, subpath: str, included_from: str = "") -> Module:
        profile, host = self._profile, self._reader.host
        folder: str | None = os.path.join(profile.folder, layout.PACKAGES, *package.split("/"))
        if package == profile.self_name and (profile.is_plugin or self._sees_own_manifest):
            folder = profile.folder
        elif not package or self._files.kind(folder or "") != FOLDER:
            if host and package in host.packages:
                exports = host.packages[package].get("exports")
                hidden = exports is not None and not packages.exported(exports, subpath)
                return Module("not-exported" if hidden else "", package)
            folder = profile.bundle_dependencies.get(package) or packages.find_package(
                self._files, included_from or profile.folder, package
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
