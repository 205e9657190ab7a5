"""How two trees of a home differ: in meaning, then in files."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from snapstore.composition import layout
from snapstore.composition.scope import Scope
from snapstore.operations.session import Session
from snapstore.operations.tree_files import TreeFiles, read_bytes
from snapstore.store.tree import LINK, Change, Entry, Trees, child_path, is_folder

if TYPE_CHECKING:
    from snapstore.composition.differences import Difference
    from snapstore.composition.home import Home

_MOST_TEXT_BYTES = 2 << 20
_MOST_FILES_OF_A_PACKAGE = 3
_PACKAGE = re.compile(rf"{layout.PROFILES}/([^/]+)/{layout.PACKAGES}/((?:@[^/]+/)?[^/@][^/]*)")


class FileChange(NamedTuple):
    path: str
    # "added", "removed" or "changed".
    change: str
    # A change that is not in the content, such as of the mode.
    note: str = ""
    # Both contents, where a diff of the text is wanted.
    contents: tuple[bytes, bytes] | None = None


class Comparison(NamedTuple):
    """Holds true values; snapstore.report masks them."""

    meaning: list[Difference]
    files: list[FileChange]

    @property
    def same(self) -> bool:
        return not (self.meaning or self.files)

    def to_json(self) -> dict[str, Any]:
        from snapstore.report.changes import comparison_json

        return comparison_json(self)


def _verb(old: object, new: object) -> str:
    return "added" if old is None else "removed" if new is None else "changed"


def _changes(trees: Trees, folder: str, old: Entry | None, new: Entry | None) -> Iterator[Change]:
    """Like Trees.diff, but a package is one change, and a folder is none unless it is empty."""
    was, now = trees.children(old), trees.children(new)
    for name in sorted(was | now):
        change = Change(child_path(folder, name), was.get(name), now.get(name))
        if change.old == change.new:
            continue
        sides = [side for side in change[1:] if isinstance(side, Entry)]
        inner = [] if _PACKAGE.fullmatch(change.path) else list(_changes(trees, *change))
        if not inner or not all(map(is_folder, sides)):
            yield change
        yield from inner


def _version(trees: Trees, package: Entry | None) -> str | None:
    from snapstore.composition.document import PACKAGE_MANIFEST, parse
    from snapstore.composition.parsed import dig

    if not package or package.kind == LINK:
        return package and f"link:{package.link}"
    manifest = trees.children(package).get(layout.MANIFEST)
    text = read_bytes(trees, manifest).decode(errors="replace") if manifest and manifest.is_file else ""
    return str(dig(parse(text, PACKAGE_MANIFEST).value, "version") or "?")


def _file_change(trees: Trees, change: Change, with_text: bool) -> FileChange:
    path, old, new = change
    note, contents = "", None
    if (old and old.link) != (new and new.link) and (link := new.link if new else old and old.link):
        note = f"link to {link}"
    elif old and new and old.mode != new.mode:
        note = "content, and " * (old.is_file and old.id != new.id) + f"mode {old.mode:o} -> {new.mode:o}"
    files = [side if side and side.is_file else None for side in (old, new)]
    if with_text and any(files) and not layout.is_credential_file(path.rpartition("/")[2]):
        before, after = (read_bytes(trees, side, _MOST_TEXT_BYTES) if side else b"" for side in files)
        contents = (before, after) if max(len(before), len(after)) <= _MOST_TEXT_BYTES else None
    return FileChange(path, _verb(old, new), note, contents)


def open_tree(session: Session, tree: bytes, scope: Scope, profile: str | None = None) -> Home:
    from snapstore.check.cached import Memory
    from snapstore.composition.target import Target

    home = session.context.home
    memory = Memory(home, session.context.host)
    return memory.open(Target(home, profile), TreeFiles(session.trees, tree, home, scope))


def compare(session: Session, old: bytes, new: bytes, scope: Scope, with_text: bool = False) -> Comparison:
    """A file that does not parse always comes with its text, since its meaning cannot be told."""
    if old == new:
        return Comparison([], [])
    from snapstore.composition.differences import Difference, differences
    from snapstore.composition.document import LOCKFILE, USER

    trees, homes = session.trees, [open_tree(session, tree, scope) for tree in (old, new)]
    meaning, files = list(differences(*homes)), []
    documents = [
        each
        for home in homes
        for each in home.reader.documents.values()
        if each.owner == USER and each.role != LOCKFILE
    ]
    for change in _changes(trees, "", trees.find(old, ""), trees.find(new, "")):
        if not (package := _PACKAGE.fullmatch(change.path)):
            unparsed = any(each.shown == change.path and not each.parsed.ok for each in documents)
            files.append(_file_change(trees, change, with_text or unparsed))
        elif package[2].startswith("."):
            files.append(FileChange(change.path, _verb(change.old, change.new)))
        else:
            versions = _version(trees, change.old), _version(trees, change.new)
            meaning.append(Difference(package[1], "package", package[2], _verb(*versions), (), *versions))
            edits = list(_changes(trees, *change)) if with_text and change.old and change.new else []
            if len(edits) <= _MOST_FILES_OF_A_PACKAGE:
                files += [_file_change(trees, edit, True) for edit in edits]
    order = ("profile", "bundle", "package", "row")
    return Comparison(sorted(meaning, key=lambda each: (each.profile, order.index(each.subject))), files)
