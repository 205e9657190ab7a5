"""Open the store's SQLite file. docs/store.md describes the format."""

import os
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from snapstore.errors import Damaged, SnapstoreError
from snapstore.store.journal import Journal
from snapstore.store.objects import Objects
from snapstore.store.snapshots import Snapshots
from snapstore.store.tree import Trees

FORMAT = 1
DATABASE, SEAL = "store.db", "seal"
PAGE_BYTES = 2048
_APPLICATION_ID = int.from_bytes(b"snps")
_SCRUB_EVERY_SECONDS = 7 * 86400
_SCHEMA = f"""
PRAGMA page_size = {PAGE_BYTES};
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE meta (key TEXT PRIMARY KEY, value BLOB) WITHOUT ROWID;
CREATE TABLE packs (id INTEGER PRIMARY KEY, base BLOB, depth INT, size INT, frame BLOB);
CREATE TABLE objects (id BLOB PRIMARY KEY, pack INT, start INT, size INT) WITHOUT ROWID;
CREATE TABLE snapshots (number INTEGER PRIMARY KEY, id TEXT, tree BLOB, record TEXT, marks TEXT);
CREATE TABLE trials (state TEXT, judge TEXT, passed INT, PRIMARY KEY (state, judge)) WITHOUT ROWID;
CREATE TABLE journal (number INTEGER PRIMARY KEY, time INT, action TEXT, detail TEXT);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_DISK_TROUBLE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)


class Unusable(SnapstoreError):
    """The database cannot be read or written: the disk is at fault, or its header is."""


class Store:
    """An open store. Nothing lasts until `commit`."""

    def __init__(self, folder: str, connection: sqlite3.Connection, sealed: bool) -> None:
        self.folder = folder
        self.connection = connection
        # True while nothing but snapstore has touched the file since its objects were last verified.
        self.sealed = sealed
        # Outside a transaction SQLite would lock and re-examine the file for every single read.
        connection.execute("BEGIN")
        self.objects = Objects(connection, self.get("damaged"))
        self.trees = Trees(self.objects)
        self.snapshots = Snapshots(connection)
        self.journal = Journal(connection)

    def get(self, key: str) -> bytes:
        row = self.connection.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return row[0] if row and isinstance(row[0], bytes) else b""

    def set(self, key: str, value: bytes) -> None:
        if value != self.get(key):
            self.connection.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))

    def commit(self) -> None:
        self.objects.flush()
        self.set("damaged", b"".join(sorted(self.objects.damaged)))
        self.connection.commit()
        self.connection.execute("BEGIN")

    def scrub(self) -> None:
        """Re-hash every object, so that the next scan saves the damaged ones afresh."""
        if (problem := self.connection.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(problem)
        tables = self.connection.execute("SELECT sql || ';' FROM sqlite_master WHERE type = 'table'")
        if not {table for (table,) in tables}.issuperset(re.findall("CREATE TABLE .*", _SCHEMA)):
            raise sqlite3.DatabaseError("its tables are not those of its format")
        self.objects.damaged = self.objects.find_damaged(self.objects.all_ids())
        if self.objects.damaged or self.objects.met_damage or not self.sealed:
            self.set("scan", b"")
        # Always a write, so that a database which refuses writes does not pass for sound.
        self.connection.execute("DELETE FROM meta WHERE key = 'scrubbed'")
        self.set("scrubbed", b"%d" % time.time())
        self.commit()
        self.sealed = True

    def scrub_if_doubtful(self) -> bool:
        last = self.get("scrubbed")
        doubtful = not self.sealed or not last.isdigit() or time.time() - int(last) > _SCRUB_EVERY_SECONDS
        if doubtful:
            self.scrub()
        return doubtful


def _stamp(path: str) -> str:
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _read_seal(path: str) -> str:
    with suppress(OSError), open(path, encoding="latin-1") as file:
        return file.read()
    return ""


def _prepare(connection: sqlite3.Connection, path: str, used_before: bool) -> None:
    connection.execute("PRAGMA trusted_schema = OFF")
    # EXTRA also syncs the folder, without which a power cut can revive the journal and undo a commit.
    connection.execute("PRAGMA synchronous = EXTRA")
    connection.execute("PRAGMA fullfsync = ON")
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    # Setting auto_vacuum commits a first page by itself, and a crash may leave just that.
    if not version and os.path.getsize(path) <= PAGE_BYTES and not used_before:
        connection.executescript(_SCHEMA)
    elif connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID or version < 1:
        raise sqlite3.DatabaseError("it is empty, or not a snapstore database")
    elif version > FORMAT:
        raise SnapstoreError(
            f"{path} has store format {version}, and this snapstore reads up to format {FORMAT}; "
            "upgrade snapstore to open it"
        )


@contextmanager
def open_store(folder: str) -> Iterator[Store]:
    """Open or create the store in `folder`, whose lock the caller holds."""
    path, seal_path = os.path.join(folder, DATABASE), os.path.join(folder, SEAL)
    if DATABASE not in os.listdir(folder):
        with suppress(FileNotFoundError):
            os.unlink(seal_path)
    seal = _read_seal(seal_path)
    os.close(os.open(path, os.O_RDONLY | os.O_CREAT, 0o600))
    store = None
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            sealed = seal == _stamp(path)
            _prepare(connection, path, bool(seal))
            store = Store(folder, connection, sealed)
            yield store
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        store = None
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DISK_TROUBLE:
            raise Unusable(
                f"cannot use the store in {folder}: {error}; "
                "if the disk is writable and has room, run `snapstore salvage`"
            ) from error
        raise Damaged(
            f"the store's database {path} is damaged ({error}); `snapstore salvage` saves what is readable"
        ) from error
    finally:
        with suppress(OSError):
            if store and (store.sealed or store.objects.met_damage):
                # A broken seal stays in place: it tells an emptied database from a new one.
                fresh = "broken" if store.objects.met_damage else _stamp(path)
                if fresh != seal:
                    with open(seal_path, "w", encoding="ascii") as file:
                        file.write(fresh)
