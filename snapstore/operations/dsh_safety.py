"""Take over the snapshots of dsh-safety, each of which holds a few single files."""

import hashlib
import json
import os
from datetime import datetime

from snapstore.composition.files import Files, Unreadable
from snapstore.composition.scope import Scope
from snapstore.errors import Refused
from snapstore.folders import inside
from snapstore.operations.context import Context
from snapstore.operations.summary import summaries
from snapstore.operations.transfer import Imported, add_imported
from snapstore.operations.write_files import with_files
from snapstore.store.tree import is_safe_path

_MANIFEST = "manifest.json"


def _read(folder: str) -> tuple[float, str, dict[str, bytes]]:
    files = Files()
    manifest = json.loads(files.read(os.path.join(folder, _MANIFEST)))
    contents = {}
    for listed in manifest["files"]:
        path = listed["rel"].replace("\\", "/")
        if not is_safe_path(path) or not inside(files.real(os.path.join(folder, path)), files.real(folder)):
            raise ValueError(f"the path {path} escapes")
        contents[path] = files.read(os.path.join(folder, path))
        if hashlib.sha256(contents[path]).hexdigest() != listed["sha256"]:
            raise ValueError(f"{path} does not match its checksum")
    if not contents:
        raise ValueError("it lists no file")
    label = str(manifest.get("label") or manifest["id"])[:200]
    return datetime.fromisoformat(manifest["at"]).timestamp(), label, contents


def import_dsh_safety(context: Context, path: str) -> Imported:
    """`path` is one snapshot's folder, or `snapshots`, `.dsh-safety` or the home that holds them."""
    folders = [os.path.abspath(path)]
    for inner in (".dsh-safety/snapshots", "snapshots", "."):
        if os.path.isdir(parent := os.path.abspath(os.path.join(path, inner))):
            folders += [entry.path for entry in os.scandir(parent) if entry.is_dir()]
            break
    found, skipped = [], []
    for folder in (each for each in folders if os.path.exists(os.path.join(each, _MANIFEST))):
        try:
            found.append(_read(folder))
        except (Unreadable, ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
            skipped.append(f"{os.path.basename(folder)} is damaged, and was left out: {error}")
    if not found:
        raise Refused("; ".join(skipped) or f"{path} holds no snapshot of dsh-safety")
    with context.session() as session:
        session.store.scrub_if_doubtful()
        added = [
            add_imported(
                session,
                with_files(session.trees, session.trees.write({}), contents),
                Scope(only=tuple(sorted(contents))),
                label,
                when,
            )
            for when, label, contents in sorted(found, key=lambda each: each[0])
        ]
        return Imported(summaries(session, added), skipped)
