"""One profile: its bundles, its layers and the rows that they compose into."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from snapstore.composition import document, effects, layout
from snapstore.composition.bundle_dependencies import bundle_dependencies
from snapstore.composition.document import HOST, Document, Place
from snapstore.composition.gate import Unmet, unmet_requirements
from snapstore.composition.includes import find_includes
from snapstore.composition.modules import Module, Resolver
from snapstore.composition.packages import find_package, split_specifier
from snapstore.composition.parsed import dig, mapping
from snapstore.composition.reader import Reader
from snapstore.composition.rows import Row, compose, flatten, is_layer
from snapstore.host.behaviour import BASE_BUNDLE, OUTDATED_HEADLESS, RETIRED_BUNDLES, SCOPE, STOCK_PROFILES


class Bundle(NamedTuple):
    name: str
    # Its entry in the profile's list.
    place: Place | None
    # "loaded", or why not: "repeated", "missing", "unknown" (cannot be told here), "damaged" (one of
    # its files has a fault), "not-a-bundle", "patch-list", "no-patch-file" or "gated".
    state: str
    # Empty for the host's own bundles.
    folder: str = ""
    manifest: Document | None = None
    layers: Sequence[Document] = ()


class Profile:
    def __init__(
        self, reader: Reader, folder: str, later_layers: list[Document], checkout: bool, plugin: bool = False
    ) -> None:
        """`checkout` says that absent packages are expected; `plugin` that `folder` is a plugin's source."""
        self.reader, self.folder, self.is_plugin = reader, folder, plugin
        self.name = "" if plugin else os.path.basename(folder)
        role = document.BUNDLE_MANIFEST if plugin else document.PROFILE_MANIFEST
        effect = effects.bad_bundle(reader.behaviour) if plugin else effects.WONT_START
        self.manifest = self._optional(layout.MANIFEST, role, effect)
        self.fields = mapping(self.manifest and self.manifest.value)
        self.self_name = self.fields.get("name") if plugin or self.fields.get("exports") else None
        self.packages_absent = (checkout or not reader.host) and not reader.files.kind(
            self._path(layout.PACKAGES)
        )
        # A host without the version gate never reads this file.
        self.compatibility = (
            self._optional(layout.COMPATIBILITY, document.COMPATIBILITY, "DSH ignores the exemptions")
            if reader.behaviour.gates_versions
            else None
        )
        self.lockfile = self._optional(layout.LOCKFILE, document.LOCKFILE, effects.NO_PLUGIN_COMMANDS)
        self._optional(layout.WORKSPACE, document.WORKSPACE, effects.NO_PLUGIN_COMMANDS)
        self.bundles = self._plugin_bundles() if plugin else self._listed_bundles()
        self.layer = None if plugin else self._optional(layout.LAYER, document.LAYER, effects.WONT_START)
        self.layers = [
            layer for bundle in self.bundles if bundle.state == "loaded" for layer in bundle.layers
        ]
        self.layers += [*filter(None, [self.layer]), *later_layers]
        self._compose()
        self.includes = find_includes(reader, self.all_rows, folder, self.name)
        self.bundle_dependencies = bundle_dependencies(reader, self._offering_bundles(), self.name)
        # False if rows may be missing from this picture, so that a patch's target cannot be judged.
        self.complete = (
            not plugin
            and (self.manifest is None or isinstance(dig(self.fields, "dsh", "profile", "bundles"), list))
            and all(bundle.state in ("loaded", "repeated") for bundle in self.bundles)
            and all(map(is_layer, self.layers))
        )

    def _compose(self) -> None:
        self.rows, self.patches = compose(self.layers, bool(self.reader.behaviour.names_start_at_patch))
        self.all_rows = list(flatten(self.rows))

    def replace_layers(self, contents: Mapping[str, bytes]) -> None:
        """Compose again, with other bytes in the layers at these paths. Only rows and patches follow."""
        self.layers = [
            Document(each.path, each.shown, each.role, each.owner, contents[each.shown])
            if each.shown in contents
            else each
            for each in self.layers
        ]
        self._compose()

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def _optional(self, name: str, role: document.Role, effect: str) -> Document | None:
        return self.reader.optional(self._path(name), role, effect, self.name)

    @property
    def dependencies(self) -> dict[str, Any]:
        return mapping(self.fields, "dependencies")

    def cannot_tell(self, package: str) -> bool:
        """True if a package that is not here may well be there when the host starts."""
        if not self.reader.host and package.startswith(SCOPE):
            return True
        # A plugin is installed beside others; a dependency may bring further packages with it.
        return self.is_plugin or (self.packages_absent and bool(self.dependencies))

    def unmet(self, manifest: Document | None) -> list[Unmet]:
        host = self.reader.host
        if not (host and host.behaviour.gates_versions and manifest and isinstance(manifest.value, dict)):
            return []
        return unmet_requirements(
            manifest.value, host.version, self.compatibility and self.compatibility.value
        )

    def _offering_bundles(self) -> list[str]:
        """A bundle with a BOM counts as loaded, so that its rows are checked too, but the host skips it."""
        return [
            bundle.folder
            for bundle in self.bundles
            if self.reader.behaviour.resolves_without_links is not False
            and bundle.state == "loaded"
            and bundle.manifest
            and not bundle.manifest.text.startswith(document.BOM)
        ]

    def _listed_bundles(self) -> list[Bundle]:
        listed = (
            dig(self.fields, "dsh", "profile", "bundles") if self.manifest else STOCK_PROFILES.get(self.name)
        )
        retired = RETIRED_BUNDLES if self.reader.behaviour.skips_bad_bundles is not False else ()
        if self.name == "headless" and listed == OUTDATED_HEADLESS:
            retired = (OUTDATED_HEADLESS[1],)
        bundles: list[Bundle] = []
        seen: dict[str, Bundle] = {}
        for at, name in enumerate(listed if isinstance(listed, list) else ()):
            place = self.manifest.at("dsh", "profile", "bundles", at) if self.manifest else None
            if isinstance(name, str) and name in seen:
                bundles.append(seen[name]._replace(place=place, state="repeated"))
            elif isinstance(name, str) and name not in retired:
                bundles.append(seen.setdefault(name, self._find_bundle(name, place)))
        return bundles

    def _plugin_bundles(self) -> list[Bundle]:
        own = self._read_bundle(str(self.fields.get("name")), None, self.folder)
        if not own.layers:
            self._optional(layout.LAYER, document.LAYER, effects.bad_bundle(self.reader.behaviour))
        beside_base = self.reader.host and not own.name.startswith(SCOPE)
        return [self._find_bundle(BASE_BUNDLE, None), own] if beside_base else [own]

    def _find_bundle(self, name: str, place: Place | None) -> Bundle:
        host, files = self.reader.host, self.reader.files
        if host and name in host.bundles:
            return Bundle(name, place, "loaded", layers=self.reader.host_layers(name))
        # Any host has these, and prefers its own to a profile's copy.
        if not host and any(name in stock for stock in STOCK_PROFILES.values()):
            return Bundle(name, place, "unknown")
        beside_host = host and os.path.isdir(host.location) and find_package(files, host.location, name)
        if folder := name and (beside_host or find_package(files, self.folder, name)):
            return self._read_bundle(name, place, folder)
        if host and name in host.packages:
            return Bundle(name, place, "not-a-bundle")
        expected = name in self.dependencies or name.startswith(SCOPE)
        return Bundle(name, place, "unknown" if expected and self.cannot_tell(name) else "missing")

    def _read_bundle(self, name: str, place: Place | None, folder: str) -> Bundle:
        reader, effect = self.reader, effects.bad_bundle(self.reader.behaviour)
        manifest = reader.open(
            os.path.join(folder, layout.MANIFEST), document.BUNDLE_MANIFEST, effect, self.name
        )
        bundle = Bundle(name, place, "damaged", folder, manifest)
        if not isinstance(manifest.value, dict):
            return bundle
        if (patch := dig(manifest.value, "dsh", "bundle", "patch")) is None:
            return bundle._replace(state="not-a-bundle")
        declared = patch if isinstance(patch, list) else [patch]
        if not all(isinstance(file, str) for file in declared):
            return bundle
        paths = [os.path.normpath(os.path.join(folder, file.lstrip("/"))) for file in declared]
        layers = [
            reader.open(path, document.LAYER, effect, self.name) for path in paths if reader.files.kind(path)
        ]
        if isinstance(patch, list) and reader.behaviour.takes_patch_lists is False:
            state = "patch-list"
        elif len(layers) < len(paths):
            state = "no-patch-file"
        elif self.unmet(manifest):
            state = "gated"
        else:
            state = "loaded" if all(map(is_layer, layers)) else "damaged"
        return bundle._replace(state=state, layers=layers)

    @cached_property
    def modules(self) -> list[tuple[Row, Module]]:
        """What each row that may start imports. The host's rows count only if a local copy hides them."""
        resolver = Resolver(self)
        local = self.reader.files.listing(self._path(f"{layout.PACKAGES}/{SCOPE[:-1]}"))
        sources = [("", self.all_rows), *((os.path.dirname(each.path), each.rows) for each in self.includes)]
        return [
            (row, resolver.resolve(row, included_from))
            for included_from, rows in sources
            for row in rows
            if isinstance(row.name, str)
            and row.name
            and row.enabled is not False
            and (
                row.place.document.owner != HOST or split_specifier(row.name)[0].removeprefix(SCOPE) in local
            )
        ]
