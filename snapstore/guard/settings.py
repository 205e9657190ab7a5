"""The `[guard]` table of the config file."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from snapstore.config import read_config
from snapstore.errors import SnapstoreError
from snapstore.folders import absolute, config_file

MODES = ("strict", "cooperative")
MIB = 1 << 20


class Settings(NamedTuple):
    mode: str = "strict"
    write_roots: tuple[str, ...] = ()
    confirm_roots: tuple[str, ...] = ()
    home_confirm: bool = True
    review: bool = False
    meter_mib: float = 300
    # 0 sets no limit.
    meter_files: int = 0
    keep_trash: int = 200
    keep_trash_mib: float = 4096

    def adjusted(self, changes: Mapping[str, Any], origin: str) -> Settings:
        """These settings with `changes` applied. Roots are added; other values are replaced."""
        values = self._asdict()
        for name, value in changes.items():
            if name not in values:
                raise SnapstoreError(
                    f"{origin}: the guard has no setting {name!r}; it has {', '.join(values)}"
                )
            if wanted := _fault(name, value):
                raise SnapstoreError(f"{origin}: the guard's {name} must be {wanted}")
            is_roots = name.endswith("_roots")
            values[name] = tuple(dict.fromkeys([*values[name], *map(absolute, value)])) if is_roots else value
        return Settings(**values)


def _is_root(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value and os.path.isabs(os.path.expanduser(value))


def _fault(name: str, value: Any) -> str:
    """What the setting must be, if `value` is not that."""
    if name == "mode":
        return "" if value in MODES else " or ".join(MODES)
    if name.endswith("_roots"):
        return (
            ""
            if isinstance(value, list | tuple) and all(map(_is_root, value))
            else "a list of absolute paths"
        )
    if name.endswith("_mib"):
        return "" if type(value) in (int, float) and 0 < value < 1e12 else "a number above 0"
    if isinstance(Settings._field_defaults[name], bool):
        return "" if isinstance(value, bool) else "true or false"
    least = int(name == "keep_trash")
    return "" if type(value) is int and value >= least else f"a whole number, {least} or more"


def read_settings() -> Settings:
    return Settings().adjusted(read_config().get("guard", {}), config_file())
