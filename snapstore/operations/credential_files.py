"""Change how a credential file is encoded. No snapshot holds one, so `undo` works from a note."""

import os

from snapstore.composition import layout
from snapstore.composition.document import BOM
from snapstore.composition.parsed import mapping
from snapstore.composition.writable import MARKED_ENCODINGS
from snapstore.folders import write_private


def recode(home: str, name: str, encoding: str, marked: bool) -> None:
    """Go between plain UTF-8 and `encoding` with a BOM. A file that is not in the other form is left."""
    path = os.path.realpath(os.path.join(home, name))
    try:
        with open(path, "rb") as file:
            text = file.read().decode("utf-8" if marked else encoding)
    except FileNotFoundError, UnicodeDecodeError:
        return
    if text.startswith(BOM) == marked:
        return
    mode = os.stat(path).st_mode & 0o777
    write_private(path, (BOM + text).encode(encoding) if marked else text[1:].encode(), durable=True)
    os.chmod(path, mode)


def undo_recoding(home: str, note: object) -> None:
    for name, encoding in mapping(note).items():
        if name in (layout.ENV, layout.CREDENTIALS) and encoding in MARKED_ENCODINGS:
            recode(home, name, encoding, marked=True)
