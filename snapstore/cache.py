"""Values kept between runs in the user's cache folder. Losing one costs time, never correctness."""

import marshal
import os
import sys
from contextlib import suppress
from functools import cache
from typing import Any

from blake3 import blake3

from snapstore.folders import cache_folder, write_private

_MOST_FILES = 400


@cache
def _code_stamp() -> bytes:
    """Changes whenever snapstore or anything installed beside it does."""
    from importlib import import_module

    package = os.path.dirname(__file__)
    folders = [os.path.join(package, part) for part in ("check", "composition", "host", "report")]
    validators = import_module("snapstore.validators").__path__[0]
    folders += [validators, os.path.join(validators, "schemas")]
    files = [entry.path for folder in folders for entry in os.scandir(folder) if entry.is_file()]
    # Without -P the first entry is the script's or the current folder, which changes for other reasons.
    installed = [folder for folder in sys.path[not sys.flags.safe_path :] if os.path.isdir(folder)]
    stamps = [(path, os.stat(path).st_mtime_ns) for path in sorted(files) + installed]
    return ascii((sys.version, stamps)).encode()


def _path(key: object) -> str:
    return os.path.join(cache_folder(), blake3(ascii(key).encode()).hexdigest(12))


def load(key: object) -> Any:
    """The value saved under `key` by this very code, or None."""
    try:
        with open(_path(key), "rb") as file:
            checksum, body = file.read(32), file.read()
    except OSError:
        return None
    return marshal.loads(body) if checksum == blake3(_code_stamp() + body).digest() else None


def save(key: object, value: Any) -> None:
    body = marshal.dumps(value)
    with suppress(OSError):
        os.makedirs(cache_folder(), 0o700, exist_ok=True)
        write_private(_path(key), blake3(_code_stamp() + body).digest() + body)
        entries = [entry for entry in os.scandir(cache_folder()) if entry.is_file()]
        if len(entries) > _MOST_FILES:
            for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime)[: _MOST_FILES // 2]:
                os.unlink(entry.path)
