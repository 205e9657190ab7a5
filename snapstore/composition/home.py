"""Everything that the host reads from a home at start."""

import os
from collections.abc import Sequence

from snapstore.composition import document, effects, layout
from snapstore.composition.document import HOST, Document
from snapstore.composition.files import FOLDER
from snapstore.composition.parsed import mapping
from snapstore.composition.profile import Profile
from snapstore.composition.reader import Reader
from snapstore.composition.scope import profile_names
from snapstore.composition.target import Target
from snapstore.errors import SnapstoreError
from snapstore.host.behaviour import STOCK_PROFILES


class Home:
    def __init__(self, reader: Reader, target: Target, patches: Sequence[str] = ()) -> None:
        self.reader, self.root, self.files = reader, reader.root, reader.files
        self.host, self.behaviour = reader.host, reader.behaviour
        self.is_plugin = target.plugin
        self.env: Document | None = None
        self.credentials: Document | None = None
        self.settings: Document | None = None
        self.presets: list[Document] = []
        layers = [reader.open(os.path.abspath(path), document.LAYER, effects.WONT_START) for path in patches]
        if target.plugin:
            self.profiles = [Profile(reader, self.root, layers, checkout=True, plugin=True)]
        else:
            layers[:0] = filter(None, [self._optional(layout.LAYER, document.LAYER, effects.WONT_START)])
            self.profiles = [self._profile(name, layers, target) for name in self._names(target.profile)]
            self._read_shared_files()

    def _optional(self, path: str, role: document.Role, effect: str) -> Document | None:
        return self.reader.optional(os.path.join(self.root, path), role, effect)

    def _names(self, chosen: str | None) -> list[str]:
        names = profile_names(self.files, self.root)
        if chosen and chosen not in names and chosen not in STOCK_PROFILES:
            raise SnapstoreError(
                f"there is no profile {chosen!r}; this home has: {', '.join(names) or 'none'}"
            )
        return [chosen] if chosen else names

    def _profile(self, name: str, layers: list[Document], target: Target) -> Profile:
        folder = os.path.join(self.root, layout.PROFILES, name)
        never_started = not self.files.kind(os.path.join(folder, layout.GENERATED))
        return Profile(self.reader, folder, layers, target.checkout or (never_started and self._is_in_git()))

    def _is_in_git(self) -> bool:
        folders = (self.root, os.path.dirname(self.root), os.path.dirname(os.path.dirname(self.root)))
        return any(self.files.kind(os.path.join(folder, ".git")) for folder in folders)

    def _uses_default_file(self, id: str) -> bool:
        """False if every profile points that row at a file of its own."""

        def is_redirected(profile: Profile) -> bool:
            # Without a host the row is unknown, and only the patches for it can tell.
            unknown = [patch.values for patch in profile.patches if not patch.target and not self.host]
            return any(
                values.get("id") == id and {"path", "dshHome"} & mapping(values, "config").keys()
                for values in (*(row.values for row in profile.all_rows), *unknown)
            )

        return not (self.profiles and all(map(is_redirected, self.profiles)))

    def _read_shared_files(self) -> None:
        # The host passes over a folder of this name, such as a Python environment.
        if self.files.kind(os.path.join(self.root, layout.ENV)) != FOLDER:
            self.env = self._optional(layout.ENV, document.ENV, "DSH starts without these variables")
        if self._uses_default_file("credentials"):
            self.credentials = self._optional(layout.CREDENTIALS, document.CREDENTIALS, effects.WONT_START)
        if self.behaviour.imports_settings or self._uses_default_file("settings"):
            effect = effects.bad_settings(self.behaviour)
            self.settings = self._optional(layout.SETTINGS, document.SETTINGS, effect)
        for name in self.files.listing(os.path.join(self.root, layout.PRESETS)):
            folder = os.path.join(layout.PRESETS, name)
            self._optional(
                os.path.join(folder, layout.PRESET), document.PRESET, "the preset loses its description"
            )
            rows = self._optional(
                os.path.join(folder, layout.PRESET_ROWS), document.PRESET_ROWS, effects.PRESET_UNUSABLE
            )
            self.presets += filter(None, [rows])

    @property
    def documents(self) -> list[Document]:
        """Every file read, but for the host's own."""
        for profile in self.profiles:
            # Resolving rows opens their manifests and code, which validators then see as documents.
            _ = profile.modules
        return [found for found in self.reader.documents.values() if found.owner != HOST]
