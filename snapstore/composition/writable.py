"""Which documents `fix` may rewrite: those that `undo` can bring back."""

import os
from collections.abc import Iterable

from snapstore.composition import layout
from snapstore.composition.document import BOM, Document
from snapstore.composition.home import Home
from snapstore.composition.scope import Scope
from snapstore.folders import inside

MARKED_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be")


def stored_path(home: Home, document: Document) -> str | None:
    """Where a snapshot holds the document. None for a credential file, or one outside a home."""
    real, names = home.files.real(document.path), document.shown.split("/")
    if document.role.secret or home.is_plugin:
        return None
    if inside(document.path, home.root) and Scope().follows(document.shown, False):
        return document.shown
    for depth in (0, 1, 2) if names[0] == layout.PROFILES else (0,):
        if inside(real, root := home.files.real(os.path.join(home.root, *names[:depth]))):
            return "/".join([*names[:depth], *real[len(root) + 1 :].split(os.sep)])
    return None


def dropped_encoding(document: Document, edits: Iterable[tuple[int, int, str]]) -> str | None:
    """The encoding that, with a BOM, turns a repaired credential file back into this one."""
    if not document.role.secret:
        return None
    text = BOM + document.edited(edits)
    return next((name for name in MARKED_ENCODINGS if text.encode(name, "replace") == document.data), None)
