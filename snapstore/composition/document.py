"""One file of the composition, with its value and the position of everything in it."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from blake3 import blake3

from snapstore.composition.parsed import Parsed, Route, failed, mapping

USER, PACKAGE, HOST = "user", "package", "host"
BOM = "\ufeff"
# For patterns. YAML also ends a line at a lone CR, where `^` does not match.
LINE_START = r"(?<![^\r\n])"


class Role(NamedTuple):
    name: str
    # "json", "yaml" or "text".
    syntax: str
    most_mib: int
    # Its text never appears in a report.
    secret: bool = False


PROFILE_MANIFEST = Role("profile-manifest", "json", 4)
BUNDLE_MANIFEST = Role("bundle-manifest", "json", 4)
PACKAGE_MANIFEST = Role("package-manifest", "json", 4)
COMPATIBILITY = Role("compatibility", "json", 4)
LAYER = Role("layer", "yaml", 1)
PRESET = Role("preset", "yaml", 1)
PRESET_ROWS = Role("preset-rows", "yaml", 1)
SETTINGS = Role("settings", "yaml", 1)
WORKSPACE = Role("workspace", "yaml", 1)
LOCKFILE = Role("lockfile", "yaml", 16)
CREDENTIALS = Role("credentials", "yaml", 1, secret=True)
ENV = Role("env", "text", 1, secret=True)
CODE = Role("code", "text", 16)


def parse(text: str, role: Role) -> Parsed:
    """Parse as the program that reads this kind of file does. A leading BOM is for validators to judge."""
    if text.startswith(BOM):
        parsed = parse(text[1:].replace(BOM, "?", 1) if text.startswith(BOM * 2) else text[1:], role)
        faults = [fault._replace(offset=fault.offset + 1) for fault in parsed.faults]
        spans = {route: (key + 1, start + 1, end + 1) for route, (key, start, end) in parsed.spans.items()}
        return parsed._replace(faults=faults, spans=spans)
    if role.syntax == "text":
        return Parsed(True, None, [], {})
    if role.syntax == "json":
        from snapstore.composition.json_text import parse_json

        return parse_json(text)
    from snapstore.composition.yaml_text import parse_yaml

    if role != LOCKFILE:
        strict = role in (SETTINGS, CREDENTIALS)
        return parse_yaml(text, any_tag=role not in (LAYER, PRESET_ROWS), strict=strict)
    parsed = parse_yaml(text, any_tag=True, lockfile=True, fast=True)
    if not parsed.ok and len(text) <= LAYER.most_mib << 20:
        parsed = parse_yaml(text, any_tag=True, lockfile=True)
    if not isinstance(parsed.value, dict):
        return parsed
    # Only the profile's own dependencies are ever compared.
    return parsed._replace(value=mapping(parsed.value, "importers", ".", "dependencies"))


class Document:
    def __init__(
        self, path: str, shown: str, role: Role, owner: str, data: bytes, unreadable: str = ""
    ) -> None:
        self.path = path
        # The path for reports: relative to the home, with `/`, where it lies inside.
        self.shown = shown
        self.role = role
        # USER, PACKAGE (installed by pnpm) or HOST.
        self.owner = owner
        self.data = data
        self.unreadable = unreadable
        # What happens if the host cannot read this file.
        self.effect = ""
        # The profiles that use it; empty if all do.
        self.profiles: set[str] = set()

    @cached_property
    def digest(self) -> bytes:
        return blake3(self.data, derive_key_context=f"snapstore {self.role.name} {self.owner}").digest(16)

    @cached_property
    def text(self) -> str:
        """Invalid bytes appear as lone surrogates, so the text encodes back to the same bytes."""
        return self.data.decode(errors="surrogateescape")

    @cached_property
    def parsed(self) -> Parsed:
        return failed("unreadable", 0, self.unreadable) if self.unreadable else parse(self.text, self.role)

    @property
    def value(self) -> Any:
        return self.parsed.value

    @cached_property
    def _spans(self) -> dict[Route, tuple[int, int, int]]:
        if self.role.syntax == "json" and self.parsed.ok and len(self.data) <= LAYER.most_mib << 20:
            # JSON is YAML, and that parser knows positions.
            return parse(self.text, PRESET).spans
        return self.parsed.spans

    def span(self, route: Route) -> tuple[int, int, int]:
        """Where a value's key starts, where the value starts and where it ends; else its nearest parent's."""
        while route and route not in self._spans:
            route = route[:-1]
        return self._spans.get(route, (0, 0, 0))

    def at(self, *route: int | str) -> Place:
        return Place(self, route)

    @property
    def is_blank(self) -> bool:
        """True if it has nothing but comments and a document marker."""
        return not re.search(rf"{LINE_START}(?:---(?!\S))?+[ \t]*+[^#\s]", self.text.removeprefix(BOM))

    @property
    def line_end(self) -> str:
        return next((end for end in ("\r\n", "\n", "\r") if end in self.text), "\n")

    def edited(self, edits: Iterable[tuple[int, int, str]]) -> str:
        """The text with each (start, end, replacement) applied. They must not overlap."""
        pieces, position = [], 0
        for start, end, text in sorted(edits):
            pieces += [self.text[position:start], text]
            position = end
        return "".join([*pieces, self.text[position:]])

    def with_edits(self, edits: Iterable[tuple[int, int, str]]) -> Document:
        data = self.edited(edits).encode(errors="surrogateescape")
        return Document(self.path, self.shown, self.role, self.owner, data)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [
            int(self.text.startswith(BOM)),
            *(match.end() for match in re.finditer(r"\r\n?|\n", self.text)),
        ]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and the column in characters, both from 1."""
        line = max(1, bisect_right(self._line_starts, offset))
        return line, max(1, offset - self._line_starts[line - 1] + 1)

    def line_span(self, number: int) -> tuple[int, int]:
        """Where a line starts and ends, without its line end."""
        start, *rest = self._line_starts[number - 1 : number + 1]
        return start, start + len(self.text[start : rest[0] if rest else None].rstrip("\r\n"))


class Place(NamedTuple):
    """A value in a document."""

    document: Document
    route: Route

    def at(self, *route: int | str) -> Place:
        return Place(self.document, self.route + route)

    @property
    def offset(self) -> int:
        return self.document.span(self.route)[0]

    @property
    def line(self) -> int:
        return self.document.position(self.offset)[0]

    def __str__(self) -> str:
        return f"{self.document.shown}:{self.line}"
