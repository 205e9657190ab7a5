"""The guard's small state files. Each carries a checksum, so that damage is never read as data."""

import json
import os
from contextlib import suppress
from typing import Any

from blake3 import blake3

from snapstore.errors import Damaged
from snapstore.folders import write_private


def guard_folder(store: str, part: str = "") -> str:
    return os.path.join(store, "guard", part)


def make_folder(folder: str) -> None:
    """Unlike os.makedirs, which leaves the parents that it makes readable by everyone."""
    folder = os.path.normpath(folder)
    if not os.path.isdir(folder):
        if (parent := os.path.dirname(folder)) != folder and not os.path.lexists(parent):
            make_folder(parent)
        os.makedirs(folder, 0o700, exist_ok=True)


def _checksum(body: bytes) -> bytes:
    return blake3(body).hexdigest(8).encode()


def save(path: str, value: object) -> None:
    make_folder(os.path.dirname(path))
    body = json.dumps(value).encode()
    write_private(path, _checksum(body) + b" " + body)


def load(path: str) -> Any:
    """None if there is no such record."""
    if not os.path.lexists(path):
        return None
    with suppress(OSError, ValueError), open(path, "rb") as file:
        checksum, _, body = file.read().partition(b" ")
        if checksum == _checksum(body):
            return json.loads(body)
    raise Damaged(f"{path} is damaged")
