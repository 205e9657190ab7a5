"""From a command's effects to what would be lost."""

import os
from contextlib import suppress

from snapstore.folders import inside
from snapstore.guard.effects import Effect
from snapstore.guard.effects.paths import is_folder, parents


def _children(folder: str) -> list[str]:
    with suppress(OSError, ValueError):
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    return []


def is_visible(path: str) -> bool:
    return not os.path.basename(path).startswith(".")


def is_emptied(folder: str, deleted: set[str]) -> bool:
    """Whether nothing but hidden names, links and empty folders would be left in it."""
    left = (path for path in filter(is_visible, _children(folder)) if path not in deleted)
    return all(is_emptied(path, deleted) if is_folder(path) else os.path.islink(path) for path in left)


def deletes(effects: list[Effect]) -> list[Effect]:
    """The outermost deletes. A folder that goes after everything in it, as with `find`, is recursive."""
    found = {e.path: e for e in sorted(effects, key=lambda e: e.recursive) if e.action == "delete"}
    moves = [effect for effect in effects if effect.action == "move"]
    # What is moved to a place that is then deleted is lost from where it is now.
    movers = {move.program for move in moves}
    written = [effect.path for effect in effects if effect.action == "write" and effect.program in movers]
    if any(path in found or any(parent in found for parent in parents(path)) for path in written):
        found |= {move.path: move._replace(action="delete") for move in moves}
    for path in sorted(found, key=len, reverse=True):
        below = _children(path) if not found[path].recursive and is_folder(path) else []
        if below and all(child in found for child in below):
            found[path] = found[path]._replace(recursive=True)
    trees = {path for path, effect in found.items() if effect.recursive}
    return [effect for path, effect in found.items() if trees.isdisjoint(parents(path))]


def overwrites(effects: list[Effect], deleted: list[Effect]) -> list[Effect]:
    """The files that git would put back, or a rename replace: as lost as deleted ones."""
    movers = {effect.program for effect in effects if effect.action == "move"}
    replacing = (e for e in effects if e.action == "write" and (e.program in movers or e.is_by_git))
    return [
        effect
        for effect in replacing
        if os.path.isfile(effect.path) and not any(inside(effect.path, other.path) for other in deleted)
    ]
