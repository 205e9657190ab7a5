"""Where snapstore keeps its own files."""

import os
import sys

from blake3 import blake3


def _user_folder(variable: str, posix: str, macos: str, windows: str) -> str:
    # platformdirs would add a tenth to the time of a cached check.
    if os.path.isabs(chosen := os.environ.get(variable, "")):
        return os.path.join(chosen, "snapstore")
    if sys.platform == "win32":
        local = os.environ.get("LOCALAPPDATA") or os.path.expanduser(r"~\AppData\Local")
        return os.path.join(local, "snapstore", windows)
    return os.path.expanduser(f"~/{macos if sys.platform == 'darwin' else posix}/snapstore")


def state_folder() -> str:
    return _user_folder("XDG_STATE_HOME", ".local/state", "Library/Application Support", "state")


def cache_folder() -> str:
    return _user_folder("XDG_CACHE_HOME", ".cache", "Library/Caches", "cache")


def config_file() -> str:
    folder = _user_folder("XDG_CONFIG_HOME", ".config", "Library/Application Support", "config")
    return os.environ.get("SNAPSTORE_CONFIG") or os.path.join(folder, "config.toml")


def default_store(home: str) -> str:
    digest = blake3(os.fsencode(os.path.normcase(home))).hexdigest(8)
    return os.path.join(state_folder(), f"{os.path.basename(home).strip('.') or 'home'}-{digest}")


def absolute(path: str) -> str:
    """One spelling for a folder that stays the same after the folder, or a link to it, is deleted."""
    parent, name = os.path.split(os.path.abspath(os.path.expanduser(path)))
    return os.path.join(os.path.realpath(parent), name)


def rooted(path: str) -> bool:
    """Absolute as Node sees it: on Windows `\\x` is, though for `os.path.isabs` it needs a drive."""
    return path.startswith(("/", os.sep)) or os.path.isabs(path)


def inside(path: str, folder: str) -> bool:
    path, folder = os.path.normcase(path), os.path.normcase(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def write_private(path: str, data: bytes, *, durable: bool = False) -> None:
    """Replace a file in one step with one that only its owner can read."""
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)
