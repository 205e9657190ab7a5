"""The user's settings file. docs/commands.md lists its keys."""

from typing import Any

from snapstore.errors import SnapstoreError
from snapstore.folders import config_file

_KINDS = {"exclude": list, "include": list, "packages": bool, "keep-snapshots": int, "guard": dict}
_WANTED = {list: "a list of patterns", bool: "true or false", int: "a number above 0", dict: "a table"}


def read_config() -> dict[str, Any]:
    try:
        with open(path := config_file(), "rb") as file:
            data = file.read()
    except FileNotFoundError, NotADirectoryError:
        return {}
    import tomllib

    try:
        config = tomllib.loads(data.decode("utf-8-sig"))
    except ValueError as error:
        raise SnapstoreError(f"{path} is not TOML in UTF-8: {error}") from None
    for key, value in config.items():
        if not (kind := _KINDS.get(key)):
            raise SnapstoreError(f"{path} has the unknown key {key!r}; the keys are {', '.join(_KINDS)}")
        texts = kind is not list or (type(value) is list and all(isinstance(item, str) for item in value))
        if type(value) is not kind or not texts or (type(value) is int and value < 1):
            raise SnapstoreError(f"in {path}, {key} must be {_WANTED[kind]}")
    return config
