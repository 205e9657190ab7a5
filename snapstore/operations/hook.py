"""Put the gate into a repository's pre-commit hook, and take it out again."""

import os
import re
import shlex
import sys

from snapstore.errors import Refused
from snapstore.folders import write_private
from snapstore.operations.git import git_path

_BEGIN, _END = "# snapstore: begin\n", "# snapstore: end\n"
_BLOCK = re.escape(_BEGIN.encode()) + b"(?s:.*?)" + re.escape(_END.encode())
_SHEBANG = b"#!/bin/sh\n"
_SET_ASIDE = ".before-snapstore"
_CHAIN = f'[ ! -x "$0{_SET_ASIDE}" ] || exec "$0{_SET_ASIDE}" "$@"\n'.encode()


def _block(dsh: str | None) -> bytes:
    # -P keeps the repository's own files from being imported in place of our libraries.
    python = shlex.quote(sys.executable.replace(os.sep, "/"))
    check = shlex.join(["check", "--staged", *(["--dsh", dsh] if dsh else [])])
    run = f"if [ -x {python} ]; then {python} -P -m snapstore {check}; else snapstore {check}; fi || exit 1\n"
    return (_BEGIN + run + _END).encode("utf-8", "surrogateescape")


def _hook_path(folder: str) -> str:
    """Git knows about core.hooksPath, and that worktrees share their hooks."""
    return git_path(git_path(folder, "--show-toplevel"), "--git-path", "hooks") + os.sep + "pre-commit"


def _read(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read()


def _write(path: str, script: bytes) -> None:
    mode = os.stat(path).st_mode & 0o777 if os.path.exists(path) else 0o755
    write_private(path, script, durable=True)
    os.chmod(path, mode)


def install_hook(folder: str, dsh: str | None = None) -> str:
    """A shell hook gets our lines at its top, since husky and its like go by its name. Others are chained."""
    script = _read(path := _hook_path(folder))
    os.makedirs(os.path.dirname(path), exist_ok=True)
    first_line = re.match(rb"#!\S*(?:/env +|/)(?:ba|da|z)?sh\b.*\n", script)
    if first_line and not os.path.islink(path) and os.access(path, os.X_OK):
        _write(path, first_line[0] + _block(dsh) + re.sub(_BLOCK, b"", script[first_line.end() :]))
        return path
    if os.path.lexists(path) and os.path.lexists(path + _SET_ASIDE):
        raise Refused(f"{path}{_SET_ASIDE} is in the way; merge it with {path}, or remove it")
    if os.path.lexists(path):
        os.rename(path, path + _SET_ASIDE)
    _write(path, _SHEBANG + _block(dsh) + _CHAIN * os.path.lexists(path + _SET_ASIDE))
    return path


def uninstall_hook(folder: str) -> str | None:
    """None if the hook did not have the gate."""
    script = _read(path := _hook_path(folder))
    if (rest := re.sub(_BLOCK, b"", script)) == script:
        return None
    if rest == _SHEBANG + _CHAIN and os.path.lexists(path + _SET_ASIDE):
        os.replace(path + _SET_ASIDE, path)
    elif rest in (_SHEBANG, _SHEBANG + _CHAIN):
        os.unlink(path)
    else:
        _write(path, rest)
    return path
