"""Open each document once, and know who owns it."""

import os
from typing import Any

from snapstore.composition import layout
from snapstore.composition.document import HOST, LAYER, PACKAGE, PACKAGE_MANIFEST, USER, Document, Role, parse
from snapstore.composition.files import Files, Unreadable
from snapstore.composition.parsed import Parsed
from snapstore.folders import inside
from snapstore.host.behaviour import Behaviour
from snapstore.host.installed import Host


class Reader:
    def __init__(
        self, root: str, files: Files, host: Host | None, known: dict[bytes, Any] | None = None
    ) -> None:
        """`known` maps a document's digest to the value and spans that it parses to without a fault."""
        self.root = root
        self.files = files
        self.host = host
        self.behaviour = host.behaviour if host else Behaviour()
        self.documents: dict[tuple[str, str], Document] = {}
        self._known = known or {}

    def shown(self, path: str) -> str:
        return path[len(self.root) + 1 :].replace(os.sep, "/") or "." if inside(path, self.root) else path

    def _keep(self, key: tuple[str, str], document: Document) -> None:
        self.documents[key] = document
        if not document.unreadable and document.role.syntax == "yaml" and document.digest in self._known:
            value, spans = self._known[document.digest]
            document.parsed = Parsed(True, value, [], spans)

    def open(self, path: str, role: Role, effect: str, profile: str | None = None) -> Document:
        real = self.files.real(path) or path
        if (key := (real, role.syntax)) not in self.documents:
            try:
                data, reason = self.files.read(path, role.most_mib << 20), ""
            except Unreadable as error:
                data, reason = b"", str(error)
            installed = layout.PACKAGES in real.removeprefix(self.files.real(self.root)).split(os.sep)
            self._keep(
                key, Document(path, self.shown(path), role, PACKAGE if installed else USER, data, reason)
            )
            self.documents[key].effect = effect
        if profile:
            self.documents[key].profiles.add(profile)
        return self.documents[key]

    def optional(self, path: str, role: Role, effect: str, profile: str | None = None) -> Document | None:
        return self.open(path, role, effect, profile) if self.files.kind(path) else None

    def peek(self, path: str) -> Any:
        """The value of a manifest that the host does not depend on, so that its faults are no findings."""
        return parse(self.files.text_or_nothing(path), PACKAGE_MANIFEST).value

    def host_layers(self, bundle: str) -> list[Document]:
        layers = self.host.bundles[bundle] if self.host else []
        for path, data in layers:
            if (bundle, path) not in self.documents:
                self._keep((bundle, path), Document("", f"{bundle}/{path}", LAYER, HOST, data))
        return [self.documents[bundle, path] for path, _ in layers]
