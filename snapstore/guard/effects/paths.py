"""From words to real paths: links, wildcards and bounded walks."""

import ntpath
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from snapstore.folders import rooted

from .model import Unknown, concat, derived, known

if TYPE_CHECKING:
    from .findings import Findings

WILDCARD = re.compile(r"[*?]|\[[^\[]+\]")
_WINDOWS = re.compile(r"[A-Za-z]:([\\/]|$)|\\\\[^\\]")


def foreign(path: str) -> bool:
    """A Windows path on another system: it can be classified, but not looked at."""
    return os.name != "nt" and _WINDOWS.match(path) is not None


def absolute(word: str, cwd: str) -> str:
    if not known(word) or foreign(word):
        return word
    if os.name == "nt" and (drive := re.match(r"/([a-z])(/|$)", word)):  # as Git Bash spells it
        return f"{drive[1].upper()}:/{word[3:]}"
    # On Windows a path with no drive takes that of the current folder, if that is known.
    if os.path.isabs(word) or (rooted(word) and not known(cwd)):
        return word
    return derived(ntpath.normpath(ntpath.join(cwd, word)) if foreign(cwd) else os.path.join(cwd, word), cwd)


def real(word: str, cwd: str, follow: bool = True) -> str:
    path = absolute(word, cwd)
    if not known(path) or foreign(path):
        return path
    parent, name = os.path.split(path)
    try:
        # A trailing slash or dot makes the system go through a link.
        if follow or name in ("", ".", ".."):
            return os.path.realpath(path)
        return os.path.join(os.path.realpath(parent), name)
    except OSError, ValueError:
        return Unknown(path)


def from_windows(word: str) -> str:
    """PowerShell and cmd take either slash, and drop `..` without looking at links."""
    if not word or not known(word) or foreign(word):
        return word
    return os.path.normpath(word.replace("\\", "/"))


def slashed(text: str) -> str:
    """As Git Bash spells paths on Windows. A backslash before a space or a quote stays, as an escape."""
    return re.sub(r"""\\(?![\s'"])""", "/", text) if os.name == "nt" and known(text) else text


def join(*parts: str) -> str:
    return derived((ntpath if foreign(parts[0]) else os.path).join(*parts), *parts)


def basename(path: str) -> str:
    return derived(os.path.basename(path.rstrip("/" + os.sep)), path)


def dirname(path: str) -> str:
    return derived(os.path.dirname(path.rstrip("/" + os.sep) or path) or ".", path)


def parents(path: str) -> Iterator[str]:
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def expand_home(word: str, home: str) -> str:
    return concat([home, word[1:]]) if known(word) and re.match(r"~($|[\\/])", word) else word


def is_folder(path: str) -> bool:
    """A real folder: neither a link nor a Windows junction."""
    if not os.path.isdir(path) or os.path.islink(path):
        return False
    return os.name != "nt" or real(path, "") == real(path, "", follow=False)


def names(folder: str, findings: Findings, sought: str = "*") -> list[str]:
    """All the names in `folder`. `sought` is the pattern of those that the caller will use."""
    findings.arrivals.note_listing(folder, sought)
    try:
        entries = os.listdir(folder)
    except OSError, ValueError:
        return []
    findings.spend(1 + len(entries))
    return sorted(entries)


def walk(folder: str, findings: Findings) -> Iterator[str]:
    """Everything below `folder`, relative to it, without going through links."""
    for name in names(folder, findings):
        yield name
        if is_folder(child := os.path.join(folder, name)):
            yield from (os.path.join(name, below) for below in walk(child, findings))


def matches(name: str, pattern: str, fold: bool = False) -> bool:
    pattern = pattern.replace("[^", "[!")
    return fnmatchcase(name.lower(), pattern.lower()) if fold else fnmatchcase(name, pattern)


def glob(
    pattern: str,
    cwd: str,
    findings: Findings,
    *,
    hidden: bool = False,
    fold: bool = False,
    deep: bool = False,
) -> list[str]:
    """The matches, spelt as the pattern is. `deep` lets `**` cross folders."""
    start = absolute(pattern, cwd)
    if foreign(start) or not WILDCARD.search(pattern):
        return [pattern]
    if not known(start) or "[:" in pattern or not findings.may_look():
        return [Unknown(pattern)]
    found = [""]
    parts = pattern.replace(os.sep, "/").split("/")
    for index, part in enumerate(parts, 1):
        slash = "/" if index < len(parts) else ""
        bases, found = found, []
        for base in bases:
            folder = absolute(base, cwd)
            if deep and part == "**":
                found += [base] if slash else []
                below = [
                    name for name in walk(folder, findings) if hidden or os.sep + "." not in os.sep + name
                ]
            elif WILDCARD.search(part):
                below = [name for name in names(folder, findings, part) if matches(name, part, fold)]
                below = [name for name in below if hidden or name[0] != "." or part[0] == "."]
            else:
                below = [part]
            found += [base + name + slash for name in below]
    return [path for path in found if path and os.path.lexists(absolute(path, cwd))]
