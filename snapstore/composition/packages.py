"""Node's rules for finding a package, and a module inside it."""

import os
import re
from collections.abc import Iterator
from typing import Any

from snapstore.composition import layout
from snapstore.composition.files import FILE, LOOP, Files
from snapstore.composition.scope import path_of_url

_CONDITIONS = ("node", "import", "module-sync", "node-addons", "default")


def search_folders(start: str) -> Iterator[str]:
    """Every node_modules that Node tries from the folder `start`, nearest first."""
    while True:
        if os.path.basename(start) != layout.PACKAGES:
            yield os.path.join(start, layout.PACKAGES)
        if (parent := os.path.dirname(start)) == start:
            return
        start = parent


def find_package(files: Files, start: str, name: str) -> str | None:
    for folder in [start] if name.startswith(("./", "../")) else search_folders(start):
        package = os.path.normpath(os.path.join(folder, name.lstrip("/")))
        if files.kind(os.path.join(package, layout.MANIFEST)) not in ("", LOOP):
            return package
    return None


def installed_packages(files: Files, profile_folder: str) -> Iterator[str]:
    """The names at the top of a node_modules."""
    folder = os.path.join(profile_folder, layout.PACKAGES)
    for name in files.listing(folder):
        if name.startswith("@"):
            yield from (f"{name}/{inner}" for inner in files.listing(os.path.join(folder, name)))
        elif not name.startswith("."):
            yield name


def path_of_import(base: str, url: str) -> str:
    """The file behind a relative or `file:` URL: escapes are undone, and a query is no part of it."""
    path = re.sub(r"^file:(//(localhost)?/|(?!/))", "/", re.sub(r"(?s)[?#].*", "", url)).removeprefix("file:")
    return os.path.normpath(os.path.join(base, path_of_url("file://" + path)))


def split_specifier(specifier: str) -> tuple[str, str]:
    """`@a/b/c` is the package `@a/b` and the subpath `./c`."""
    names = specifier.split("/")
    count = 2 if specifier.startswith("@") else 1
    return "/".join(names[:count]), "/".join([".", *names[count:]])


def _target(value: Any, star: str, bare: bool) -> str | None:
    """A path; empty where the subpath is blocked or the target invalid; None where no condition applies."""
    if isinstance(value, str):
        if bare and not value.startswith((".", "/")):
            return value.replace("*", star)
        valid = value.startswith("./") and not {".", "..", layout.PACKAGES} & set(
            re.split(r"[\\/]", value[2:])
        )
        return value.replace("*", star) if valid else ""
    if isinstance(value, list):
        return next(filter(None, (_target(item, star, bare) for item in value)), None if value else "")
    if isinstance(value, dict):
        found = (_target(item, star, bare) for condition, item in value.items() if condition in _CONDITIONS)
        return next((target for target in found if target is not None), None)
    return ""


def exported(exports: Any, subpath: str) -> str | None:
    """The file that a manifest's `exports` gives to an `import` of `subpath`."""
    dotted = [key.startswith(".") for key in exports] if isinstance(exports, dict) else []
    if any(dotted) and not all(dotted):
        return None
    return mapped(exports if any(dotted) else {".": exports}, subpath)


def mapped(table: dict[str, Any], subpath: str) -> str | None:
    """Look up `exports` or, for a `#name`, `imports`, whose targets may also be packages."""
    bare = subpath.startswith("#")
    if subpath in table and not subpath.endswith("/"):
        return _target(table[subpath], "*", bare) or None
    for key in sorted(
        (key for key in table if key.count("*") == 1), key=lambda key: (-key.index("*"), -len(key))
    ):
        head, _, tail = key.partition("*")
        if subpath.startswith(head) and subpath.endswith(tail) and len(subpath) >= len(key):
            return _target(table[key], subpath[len(head) : len(subpath) - len(tail)], bare) or None
    return None


def main_file(files: Files, folder: str, main: Any) -> str:
    """The entry of a package without `exports`: the first guess that exists, else the first guess."""
    endings = ("", ".js", ".json", ".node", "/index.js", "/index.json", "/index.node")
    guesses = [main + ending for ending in endings] if isinstance(main, str) and main else []
    paths = (os.path.normpath(os.path.join(folder, guess.lstrip("/"))) for guess in (*guesses, *endings[4:]))
    first = next(paths)
    return (
        first
        if files.kind(first) == FILE
        else next((path for path in paths if files.kind(path) == FILE), first)
    )
