"""Cut the last ties between a scratch copy and the live home, and turn scratch paths back for reports."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote

from snapstore.composition import layout
from snapstore.composition.files import Files
from snapstore.host.trial import Stage
from snapstore.operations.boot.copy import HomeCopy
from snapstore.worktree import system

_MOST_TEXT_BYTES = 1 << 20
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    lambda path: quote(path.replace("\\", "/"), "/:@$", errors="surrogateescape"),
    lambda path: path.replace("\\", "/"),
    lambda path: path.replace("\\", "\\\\"),
    lambda path: path,
)


def _replacer(pairs: list[tuple[str, str]]) -> Callable[[str], str]:
    """Replaces whole folder names, as plain paths, in quoted strings and in URLs."""
    fold = str.lower if system.WINDOWS else str
    table = {fold(spell(old)): spell(new) for old, new in pairs for spell in _SPELLINGS}
    choices = "|".join(map(re.escape, sorted(table, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w.~-])(?:{choices})(?![\w.-])", re.IGNORECASE if system.WINDOWS else 0)
    return lambda text: pattern.sub(lambda match: table.get(fold(match[0]), match[0]), text)


def _retargeter(copy: HomeCopy) -> Callable[[str], str]:
    return _replacer([*copy.pairs, (copy.live, copy.home)])


def _entries(folder: str, path: str = "") -> Iterator[tuple[os.DirEntry[str], str, bool]]:
    """Every file and link, with its path in the home and whether it is a link."""
    for entry in list(os.scandir(folder)):
        is_link = entry.is_symlink() or (system.WINDOWS and system.is_link(os.lstat(entry.path)))
        if entry.is_dir(follow_symlinks=False) and not is_link:
            yield from _entries(entry.path, f"{path}{entry.name}/")
        else:
            yield entry, path + entry.name, is_link


def _rewrite(file: str, data: bytes | None) -> None:
    """As a new file, in case this one is a hard link."""
    mode = os.stat(file).st_mode
    system.remove_tree(file)
    if data is not None:
        Path(file).write_bytes(data)
        os.chmod(file, mode & 0o777)


def seal(copy: HomeCopy, prepared: bool) -> Stage:
    """Point absolute paths at the copy. What was `prepared` may also have brought links and credentials."""
    retarget = _retargeter(copy)
    for entry, path, is_link in _entries(copy.place("")):
        installed = layout.PACKAGES in path.split("/")
        if is_link:
            if prepared and not (target := system.plain(os.path.realpath(entry.path))).startswith(copy.root):
                system.remove_tree(entry.path)
                copy.link(path, target)
        elif not entry.is_file() or (installed and entry.name != layout.LAYER):
            continue
        elif layout.is_credential_file(entry.name):
            if prepared:
                _rewrite(entry.path, copy.dummies.file(entry.name, Path(entry.path).read_bytes()))
        elif entry.stat().st_size <= _MOST_TEXT_BYTES and entry.name != layout.LOCKFILE:
            text = Path(entry.path).read_bytes().decode(errors="surrogateescape")
            if "\0" not in text and (changed := retarget(text)) != text:
                _rewrite(entry.path, changed.encode(errors="surrogateescape"))
    # The search path may lead to a host that is installed inside the home.
    variables = {
        name: value if name.upper() in ("PATH", "HOME", "USERPROFILE", "NODE_OPTIONS") else retarget(value)
        for name, value in copy.dummies.variables(os.environ).items()
    }
    deferred: dict[str, list[tuple[str, str]]] = {}
    for path, (name, source) in copy.deferred.items():
        deferred.setdefault(name, []).append((source, copy.place(path)))
    return Stage(copy.root, copy.home, copy.user, variables, deferred)


def sealed_patch_file(copy: HomeCopy, path: str) -> str:
    """A --patch file stays where it is if it can, since its rows may be named from there."""
    inner = copy.counterpart(os.path.realpath(path))
    if inner and os.path.isfile(inner):
        return inner
    text = Files().text_or_nothing(path := os.path.abspath(path))
    if (changed := _retargeter(copy)(text)) == text:
        return path
    sealed = Path(copy.root, f"patch-{os.urandom(4).hex()}.yml")
    sealed.write_bytes(changed.encode(errors="surrogateescape"))
    return str(sealed)


def relative(copy: HomeCopy, text: str) -> str:
    """`text` with paths in the copy made relative to the home, so that it reads the same in every trial."""
    text = _replacer([(copy.home, "$DSH_HOME"), *((scratch, real) for real, scratch in copy.surroundings)])(
        text
    )
    text = re.sub(r"(?:file:///?)?\$DSH_HOME[\\/]+", "", text)
    return re.sub(rf"{re.escape(copy.root)}[^\s'\"]*", "(a scratch file)", text)


def left_out(copy: HomeCopy, text: str) -> str | None:
    """A path that `text` names, which the copy lacks although the user has it."""
    for real, scratch in (*copy.pairs, *copy.surroundings):
        for rest in re.findall(rf"{re.escape(scratch)}([\\/][^'\"\n]*?)(?=['\"\n]|$| imported from)", text):
            if not os.path.exists(scratch + rest) and os.path.exists(real + rest):
                return f"{real}{rest}"
    return None
