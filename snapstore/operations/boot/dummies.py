"""Stand-ins for credentials: the same names and shapes, none of the values."""

import json
import re
from collections.abc import Mapping
from typing import Any

from snapstore.composition import document, layout
from snapstore.composition.env_text import assignments

DUMMY = "snapstore-dummy"
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL)S?($|_)", re.IGNORECASE)
_VALUE = re.compile(r"""[^=]*=[ \t]*(?:(["'`])(.*?)\1|([^#\r\n]*))""", re.DOTALL)


def _like(value: str) -> str:
    if value in ("", "true", "false"):
        return value
    if value.isdigit():
        return "0"
    scheme = re.match(r"[a-z][a-z0-9+]{1,15}://", value)
    return f"{scheme[0]}{DUMMY}.invalid" if scheme else DUMMY


class Dummies:
    def __init__(self) -> None:
        # Every name that was given a dummy value.
        self.names: set[str] = set()

    def _value(self, value: Any, key: str) -> Any:
        if isinstance(value, dict):
            # A made-up grant would be rejected by its owner; without one the user is merely signed out.
            return {
                name: self._value(inner, name)
                for name, inner in value.items()
                if not (isinstance(inner, dict) and inner.get("kind") == "grant" and "payload" in inner)
            }
        if isinstance(value, list):
            return [self._value(inner, key) for inner in value]
        if value in (None, "") or (key, value) in (("version", 1), ("kind", "api-key")):
            return value
        self.names.add(key)
        return DUMMY if isinstance(value, str) else 0

    def _credentials(self, text: str) -> str:
        parsed = document.parse(text, document.CREDENTIALS)
        if not parsed.ok or any(fault.kind == "duplicate-key" for fault in parsed.faults):
            return "unreadable: ["
        # As a block mapping, the one flat layout that a newer host migrates.
        if isinstance(dummy := self._value(parsed.value, ""), dict):
            return "".join(f"{json.dumps(name)}: {json.dumps(value)}\n" for name, value in dummy.items())
        return "" if dummy is None else json.dumps(dummy)

    def _env(self, text: str) -> str:
        values = {
            name: (value[2] or value[3] or "").strip()
            for name, offset in assignments(text)
            if (value := _VALUE.match(text, offset))
        }
        self.names.update(name for name, value in values.items() if _like(value) != value)
        return "".join(f"{name}={_like(value)}\n" for name, value in values.items())

    def file(self, name: str, data: bytes) -> bytes | None:
        """What stands in for a credential file; None for one that no start reads."""
        make = {layout.CREDENTIALS: self._credentials, layout.ENV: self._env}.get(name)
        return make(data.decode(errors="replace")).encode() if make else None

    def variables(self, real: Mapping[str, str]) -> dict[str, str]:
        self.names.update(
            name for name, value in real.items() if _SECRET_NAME.search(name) and _like(value) != value
        )
        return {name: _like(value) if name in self.names else value for name, value in real.items()}

    def named_in(self, text: str) -> str | None:
        # Field names such as `key` are ordinary words.
        names = (name for name in sorted(self.names) if name != name.lower() or "_" in name)
        return next((name for name in names if re.search(rf"\b{re.escape(name)}\b", text)), None)
