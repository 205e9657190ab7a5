"""Find the installed DSH without running it."""

import os
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

PACKAGE = os.path.join("node_modules", "@deepseek-ai", "dsh")
_RUNTIME = os.path.join("deepseek_harness_runtime", "runtime")
# Launch scripts are tiny; the single executable embeds all of Node.
_SMALLEST_EXECUTABLE = 30 << 20


class Installation(NamedTuple):
    # The dsh package's folder, a single executable, or a desktop build's app.asar.
    location: str
    # What to run; empty where the host cannot be started from a command line.
    launcher: str


def _children(folder: str) -> list[str]:
    try:
        return sorted(os.path.join(folder, name) for name in os.listdir(folder))
    except OSError:
        return []


def _is_package(folder: str) -> bool:
    try:
        with open(os.path.join(folder, "package.json"), "rb") as file:
            return bool(re.search(rb'"name"\s*:\s*"@deepseek-ai/dsh"', file.read(1 << 16)))
    except OSError:
        return False


def _python_runtime(scripts: str) -> str | None:
    """The executable that a pip-installed `dsh` in the folder `scripts` hands over to."""
    prefix = os.path.dirname(scripts)
    for library in (
        prefix,
        os.path.join(prefix, "Lib"),
        os.path.join(prefix, "lib", "python"),
        *_children(prefix + "/lib"),
    ):
        for packages in ("site-packages", "dist-packages"):
            for path in _children(os.path.join(library, packages, _RUNTIME)):
                if re.search(r"runtime-\w+-(x|arm)64(\.exe)?$", path):
                    return path
    return None


def _desktop_archive(folder: str) -> str | None:
    for resources in (".", "resources", "Contents/Resources", "../Resources"):
        if os.path.isfile(archive := os.path.normpath(os.path.join(folder, resources, "app.asar"))):
            return archive
    return None


def _from_package(folder: str) -> Installation:
    return Installation(os.path.realpath(folder), os.path.join(os.path.realpath(folder), "lib", "bin.js"))


def identify(path: str) -> Installation:
    """The installation behind a launcher or folder; its location is empty for an opaque wrapper script."""
    real = os.path.realpath(path)
    folder = real if os.path.isdir(real) else os.path.dirname(real)
    if real.endswith(".asar"):
        return Installation(real, "")
    if folder == real:
        for package in (real, os.path.join(real, PACKAGE)):
            if _is_package(package):
                return _from_package(package)
        return Installation(_desktop_archive(real) or "", "")
    if os.path.getsize(real) > _SMALLEST_EXECUTABLE:
        archive = _desktop_archive(folder)
        return Installation(archive, "") if archive else Installation(real, path)
    if _is_package(os.path.dirname(folder)):
        return Installation(os.path.dirname(folder), path)
    with open(real, "rb") as file:
        script = file.read(1 << 20)
    if b"deepseek_harness_runtime" in script or real.lower().endswith(".exe"):
        return Installation(_python_runtime(folder) or "", path)
    # npm's and pnpm's shims name the entry file relative to themselves.
    for relative in re.findall(rb'(?:basedir|dp0%?)[\\/]([^"\r\n]*?dsh)[\\/]lib[\\/]bin\.js', script):
        if _is_package(package := os.path.join(folder, os.fsdecode(relative).replace("\\", "/"))):
            # Of the three shims that npm writes, Windows can only run this one.
            batch = os.path.splitext(path)[0] + ".cmd"
            runnable = batch if sys.platform == "win32" and os.path.isfile(batch) else path
            return Installation(os.path.realpath(package), runnable)
    return Installation("", path)


def on_path(name: str) -> str | None:
    """Like shutil.which, which is slow to import and on Windows looks in the current folder first."""
    endings = (".exe", ".cmd", ".bat") if sys.platform == "win32" else ("",)
    if name.lower().endswith(endings):
        endings = ("",)
    for folder in filter(os.path.isabs, os.get_exec_path()):
        for ending in endings:
            if os.path.isfile(path := os.path.join(folder, name + ending)) and os.access(path, os.X_OK):
                return path
    return None


def search(home: str) -> Iterator[Installation]:
    """Installations in the order of how likely each is to be the one that starts this home."""
    if launcher := on_path("dsh"):
        yield identify(launcher)
    if _is_package(linked := os.path.join(home, "profiles", PACKAGE)):
        yield _from_package(linked)
    user = os.path.expanduser("~")
    local = os.environ.get("LOCALAPPDATA", os.path.join(user, "AppData", "Local"))
    npm_cache = os.environ.get("npm_config_cache") or (  # noqa: SIM112 - npm spells it so
        os.path.join(local, "npm-cache") if sys.platform == "win32" else os.path.join(user, ".npm")
    )
    fetched = [os.path.join(folder, PACKAGE) for folder in _children(os.path.join(npm_cache, "_npx"))]
    yield from map(_from_package, sorted(filter(_is_package, fetched), key=os.path.getmtime, reverse=True))
    programs = (os.path.join(local, "Programs"), os.environ.get("PROGRAMFILES", ""), "/Applications", "/opt")
    for folder in filter(None, (*programs, os.path.join(user, "Applications"))):
        for app in _children(folder):
            if re.search("deepseek|dsh", os.path.basename(app), re.I) and (archive := _desktop_archive(app)):
                yield Installation(archive, "")
