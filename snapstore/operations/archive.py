"""A snapshot as an ordinary .tar.gz: `snapstore.json`, then the files under `home/`."""

import gzip
import io
import json
import tarfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from blake3 import blake3

from snapstore.errors import Refused
from snapstore.store.tree import CHUNK_BYTES, FOLDER, LINK, SPECIAL, Entry, Folder, Trees, is_safe_path
from snapstore.worktree.scan import Progress

FORMAT = 1
MOST_BYTES, MOST_MEMBERS = 8 << 30, 2_000_000
_MANIFEST, _PREFIX = "snapstore.json", "home/"


def _members(trees: Trees, tree: bytes) -> Iterator[tuple[str, Entry]]:
    """What was saved through a link becomes a plain file or folder."""
    for path, entry in trees.walk(tree):
        if entry.kind != SPECIAL:
            yield path, entry if entry.kind == LINK else entry._replace(link="")


def _checksum(trees: Trees, tree: bytes) -> str:
    digest = blake3()
    for path, entry in _members(trees, tree):
        digest.update(
            ascii((path, entry.kind, entry.mode, entry.is_file and entry.id.hex(), entry.link)).encode()
        )
    return digest.hexdigest()


def write_archive(
    file: IO[bytes], trees: Trees, tree: bytes, facts: dict[str, Any], progress: Progress
) -> None:
    def add(name: str, entry: Entry, data: bytes = b"") -> None:
        member = tarfile.TarInfo(name)
        member.type = {FOLDER: tarfile.DIRTYPE, LINK: tarfile.SYMTYPE}.get(entry.kind, tarfile.REGTYPE)
        member.mode, member.size, member.linkname, member.mtime = (
            entry.mode,
            len(data),
            entry.link,
            int(facts["time"]),
        )
        archive.addfile(member, io.BytesIO(data))

    with (
        gzip.GzipFile("", "wb", 3, file) as packed,
        tarfile.open(fileobj=packed, mode="w|", encoding="utf-8") as archive,
    ):
        manifest = facts | {"format": FORMAT, "checksum": _checksum(trees, tree)}
        add(_MANIFEST, Entry("f", 0o644), json.dumps(manifest, indent=2).encode())
        add(_PREFIX, Entry(FOLDER, 0o700))
        for count, (path, entry) in enumerate(_members(trees, tree), 1):
            add(_PREFIX + path, entry, b"".join(trees.content(entry)) if entry.is_file else b"")
            if not count % 256:
                progress(f"packing files: {count}")


def _entry(trees: Trees, archive: tarfile.TarFile, member: tarfile.TarInfo) -> Entry:
    mode = member.mode & 0o7777
    if member.isdir() or (member.issym() and "\0" not in member.linkname):
        return Entry(FOLDER, mode) if member.isdir() else Entry(LINK, mode, link=member.linkname)
    if not member.isreg() or not (file := archive.extractfile(member)):
        raise ValueError(f"{member.name} is neither a file, a folder nor a link")
    return trees.put_file(iter(lambda: file.read(CHUNK_BYTES), b""), mode)


def _read(trees: Trees, archive: tarfile.TarFile, progress: Progress) -> tuple[bytes, dict[str, Any]]:
    first = archive.next()
    if (
        not first
        or first.name != _MANIFEST
        or first.size > 1 << 24
        or not (file := archive.extractfile(first))
    ):
        raise ValueError(f"it does not start with {_MANIFEST}")
    manifest = dict(json.load(file))
    if manifest["format"] != FORMAT:
        raise ValueError(f"it has format {manifest['format']}; upgrade snapstore to read it")
    folders: dict[str, Folder] = {"": {}}
    total = count = 0
    while member := archive.next():
        total, count = total + member.size, count + 1
        if total > MOST_BYTES or count > MOST_MEMBERS:
            raise ValueError(f"it unpacks to more than {MOST_BYTES >> 30} GiB or {MOST_MEMBERS:,} files")
        if member.isdir() and member.name + "/" == _PREFIX:
            continue
        parent, _, name = (path := member.name.removeprefix(_PREFIX)).rpartition("/")
        if path == member.name or not is_safe_path(path) or parent not in folders or name in folders[parent]:
            raise ValueError(f"the path {member.name} escapes the home, lies behind a link, or is repeated")
        folders[parent][name] = _entry(trees, archive, member)
        if member.isdir():
            folders[path] = {}
        if not count % 256:
            progress(f"reading files: {count}")
    for path in list(folders)[:0:-1]:
        parent, _, name = path.rpartition("/")
        folders[parent][name] = folders[parent][name]._replace(id=trees.write(folders[path]))
    if _checksum(trees, tree := trees.write(folders[""])) != manifest["checksum"]:
        raise ValueError("its files do not match its checksum")
    return tree, manifest


def read_archive(file: IO[bytes], trees: Trees, progress: Progress) -> tuple[bytes, dict[str, Any]]:
    """The tree and the manifest. Nothing is unpacked to disk."""
    try:
        with (
            gzip.GzipFile(fileobj=file) as packed,
            tarfile.open(fileobj=packed, mode="r|", encoding="utf-8") as archive,
        ):
            result = _read(trees, archive, progress)
            # gzip checks its sum only at the very end.
            packed.read(1 << 20)
            return result
    except (
        tarfile.TarError,
        gzip.BadGzipFile,
        zlib.error,
        EOFError,
        ValueError,
        KeyError,
        TypeError,
        RecursionError,
    ) as error:
        raise Refused(f"the archive is damaged, or is no export of snapstore: {error}") from error
