"""Find the row that a host's report means, and the place to blame for it."""

import os
import re
from urllib.parse import unquote

from snapstore.check.api import Span
from snapstore.composition.document import HOST, Document, Place
from snapstore.composition.modules import Module
from snapstore.composition.profile import Profile
from snapstore.composition.rows import Row
from snapstore.host.probe import Trouble


class Suspects:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._manifest = profile.manifest.at("dsh", "profile", "bundles") if profile.manifest else None
        self.modules: dict[Row | None, Module] = dict(profile.modules)

    def find(self, id: str, name: str = "") -> Row | None:
        """The host makes up an id for a row without one, and may turn its name into a URL."""
        rows = self._profile.all_rows[::-1]
        unnamed = (row for row in rows if not row.id and name.endswith(str(row.name).lstrip("./")))
        return next((row for row in rows if row.id == id), None) or next(unnamed, None)

    def row_of(self, trouble: Trouble) -> Row | None:
        return self.find(trouble.id, trouble.name)

    def is_the_hosts(self, row: Row | None) -> bool:
        return not row or row.place.document.owner == HOST

    def place(self, row: Row | None) -> Place | None:
        """Where the row was inserted; for one of the host's own, what was done to it."""
        if not row or not self.is_the_hosts(row):
            return row.place if row else self._manifest
        if (module := self.modules.get(row)) and module.manifest:
            return module.manifest.at("name")
        changes = [place for place in row.overridden.values() if place.document.owner != HOST]
        return changes[-1] if changes else self._manifest

    def named_file(self, message: str) -> Span | Document | None:
        """The file that the host's own words name, at the YAML parser's position if they give one."""
        for document in self._profile.reader.documents.values():
            if re.search(rf"(?<![^\s'\"]){re.escape(document.shown)}(?![\w./])", message.replace("\\", "/")):
                at = re.search(r"\((\d+):\d+\)", message)
                if at and 0 < int(at[1]) <= document.position(len(document.text))[0]:
                    return Span(document, *document.line_span(int(at[1])))
                return document
        return None

    def label(self, trouble: Trouble) -> str:
        row = self.row_of(trouble)
        return row.label if row else trouble.name

    def thrower(self, stack: str) -> Row | None:
        """The row whose code comes first in a stack trace."""
        stack, found = unquote(stack).replace("\\", "/"), []
        for row, module in self._profile.modules:
            code = (
                os.path.dirname(module.manifest.path) + os.sep
                if module.package and module.manifest
                else module.path
            )
            real = os.path.realpath(code).replace("\\", "/") + "/" * code.endswith(os.sep)
            if code and real in stack:
                found.append((stack.index(real), row))
        return min(found, key=lambda match: match[0])[1] if found else None
