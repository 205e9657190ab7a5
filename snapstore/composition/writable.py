"""Which documents `fix` may rewrite: those that a snapshot can hold, so that `undo` brings them back."""

import os

from snapstore.composition import layout
from snapstore.composition.document import Document
from snapstore.composition.home import Home
from snapstore.composition.scope import Scope
from snapstore.folders import inside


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
