"""Ask git."""

import os
import subprocess

from snapstore.errors import SnapstoreError
from snapstore.host.find import on_path


def git(folder: str, *arguments: str, given: bytes = b"") -> bytes:
    if not (program := on_path("git")):
        raise SnapstoreError("git is not on PATH")
    # A hook gets these relative to the folder in which it starts.
    paths = {
        name: os.path.abspath(os.environ[name])
        for name in ("GIT_DIR", "GIT_INDEX_FILE")
        if name in os.environ
    }
    if "GIT_DIR" in paths:
        paths["GIT_WORK_TREE"] = os.path.abspath(os.environ.get("GIT_WORK_TREE", "."))
    done = subprocess.run(
        [program, "-C", folder, *arguments], input=given, capture_output=True, env=os.environ | paths
    )
    if done.returncode:
        raise SnapstoreError(f"git failed in {folder}: {os.fsdecode(done.stderr).strip()}")
    return done.stdout


def git_path(folder: str, *question: str) -> str:
    """One absolute path from `git rev-parse`."""
    answer = os.fsdecode(git(folder, "rev-parse", *question)).removesuffix("\n")
    return os.path.abspath(os.path.join(os.path.realpath(folder), answer))
