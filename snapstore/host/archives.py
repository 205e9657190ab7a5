"""Read a host's files from a folder, a single executable or an app.asar alike."""

import json
import mmap
import os
from collections.abc import Callable
from typing import Any

# Gives a file's bytes, or None. Paths use `/`.
Read = Callable[[str], bytes | None]
_PACKAGE = "node_modules/@deepseek-ai/dsh"


def _read_disk(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return None


def _mapped(path: str) -> mmap.mmap:
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _executable(path: str) -> tuple[Read, list[str]]:
    """A Node single executable lists assets as (length, name, length, bytes); two hold pkg's file system."""
    image = _mapped(path)

    def asset(name: bytes) -> tuple[int, int]:
        key = len(name).to_bytes(8, "little") + name
        if (found := image.rfind(key)) < 0:
            raise ValueError("it embeds no file system")
        start = found + len(key) + 8
        return start, start + int.from_bytes(image[start - 8 : start], "little")

    offsets = json.loads(image[slice(*asset(b"__pkg_manifest__"))])["offsets"]
    base = asset(b"__pkg_archive__")[0]
    spans = {
        name.replace("\\", "/"): (base + start, base + start + size)
        for name, (start, size) in offsets.items()
    }
    return lambda name: image[slice(*spans[name])] if name in spans else None, list(spans)


def _asar(path: str) -> tuple[Read, list[str]]:
    """An asar is four lengths, a JSON tree of offsets, then the files; some lie unpacked beside it."""
    image = _mapped(path)
    base = 8 + int.from_bytes(image[4:8], "little")
    files: dict[str, Any] = {}
    folders = [("", json.loads(image[16 : 16 + int.from_bytes(image[12:16], "little")]))]
    for prefix, folder in folders:
        for name, node in folder["files"].items():
            if "files" in node:
                folders.append((f"{prefix}/{name}", node))
            else:
                files[f"{prefix}/{name}"] = node

    def read(name: str) -> bytes | None:
        if "offset" not in (node := files.get(name, {})):
            return _read_disk(f"{path}.unpacked{name}")
        start = base + int(node["offset"])
        return image[start : start + node["size"]]

    return read, list(files)


def open_installation(location: str) -> tuple[Read, str]:
    """A reader, and the folder of the dsh package for that reader."""
    if os.path.isdir(location):
        return _read_disk, location.replace(os.sep, "/")
    read, names = (_asar if location.endswith(".asar") else _executable)(location)
    manifests = [name for name in names if name.endswith(f"/{_PACKAGE}/package.json")]
    if not manifests:
        raise ValueError("it holds no @deepseek-ai/dsh package")
    return read, min(manifests, key=len).removesuffix("/package.json")
