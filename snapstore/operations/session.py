"""A turn at the store: locked, bound to its home, and with no restore left half done."""

import os
import sqlite3
from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from snapstore import folders
from snapstore.composition.files import Files
from snapstore.composition.scope import Scope, is_litter, named_code
from snapstore.errors import SnapstoreError
from snapstore.operations.context import Context
from snapstore.operations.known_links import KnownLinks
from snapstore.operations.states import States
from snapstore.report.masking import mask
from snapstore.store.database import Store, open_store
from snapstore.store.lock import locked
from snapstore.store.snapshots import Snapshot
from snapstore.worktree import unfinished
from snapstore.worktree.scan import Scanner

if TYPE_CHECKING:
    from snapstore.worktree.transaction import Transaction


class Session:
    def __init__(self, context: Context, store: Store) -> None:
        self.context, self.store = context, store
        self.trees, self.snapshots = store.trees, store.snapshots
        self.states = States(store.snapshots)
        self.links = KnownLinks()
        self._known: bytes | None = None

    def present_scope(self) -> Scope:
        return self.context.scope._replace(named=named_code(Files(), self.context.home))

    def scanner(self) -> Scanner:
        newest = self.snapshots.newest_tree()
        known = self.store.get("scan") if self._known is None else self._known
        return Scanner(self.trees, newest, known, self.context.progress)

    def scan(self, scope: Scope, keep: bool = False) -> bytes:
        """The home's tree. With `keep` it rests on verified objects only, and may go into a snapshot."""
        self.context.refuse_dangling_home()
        if keep and self.store.scrub_if_doubtful():
            self.forget_scans(but=())
        scanner = self.scanner()
        tree = scanner.scan(self.context.home, scope)
        self._known = scanner.known
        self.links.add(scanner.links)
        if keep:
            self.store.set("scan", self._known)
        return tree

    def forget_scans(self, but: Container[bytes]) -> None:
        """Needed once objects are deleted or found damaged. `but` holds the trees that are still whole."""
        self._known = self.scanner().known_of(but)
        self.store.set("scan", self._known)

    def record(self, action: str, detail: str) -> None:
        """Add a journal line, and commit it with whatever it describes."""
        self.store.journal.add(action, mask(detail))
        self.store.commit()

    def by_id(self, id: object) -> Snapshot | None:
        return next((snapshot for snapshot in self.snapshots.newest_first() if snapshot.id == id), None)

    def transaction(self) -> Transaction:
        from snapstore.worktree.transaction import Transaction

        return Transaction(
            self.context.home,
            self.store.folder,
            self.trees,
            is_litter,
            self.links.may_create,
            self.context.progress,
        )

    def conclude(self, note: dict[str, Any]) -> None:
        """Book a step whose files are all in place. After a crash this may run twice."""
        if (save := self.by_id(note.get("save"))) and note.get("undo"):
            self.snapshots.mark(save, undo=note["undo"])
        if undone := self.by_id(note.get("undoes")):
            self.snapshots.mark(undone, undo=None)
        self.states.set_abandoned(note.get("left", ()), True)
        self.states.set_abandoned(note.get("reached", ()), False)
        self.record(str(note.get("action")), str(note.get("detail")))

    def _recover(self) -> None:
        transaction = self.transaction()
        if not (outcome := transaction.recover(Scope())):
            return
        if outcome.completed:
            self.conclude(outcome.note)
        news = (
            f"an interrupted {outcome.note.get('action')} was {'finished' if outcome.completed else 'undone'}"
        )
        if outcome.kept:
            news += f"; edits made in the meantime were kept in {', '.join(outcome.kept[:5])}"
        self.record("recover", news)
        transaction.close()
        self.context.notify(news)

    def prepare(self, adopt: bool) -> None:
        home = self.context.home
        served = self.store.get("home").decode("utf-8", "surrogatepass")
        if os.path.normcase(served) != os.path.normcase(home):
            if served and not adopt:
                raise SnapstoreError(
                    f"the store in {self.store.folder} serves the home {served}; "
                    f"`snapstore adopt` makes it serve {home} instead"
                )
            self.store.set("home", home.encode("utf-8", "surrogatepass"))
            if served:
                self.store.journal.add("adopt", f"now serves {home}, not {served}")
            self.store.commit()
        if unfinished(self.store.folder):
            self._recover()


@contextmanager
def store_lock(context: Context) -> Iterator[None]:
    folder = context.store_folder
    if folders.inside(os.path.realpath(folder), os.path.realpath(context.home)):
        raise SnapstoreError(f"the store must outlive the home, and {folder} lies inside it")
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        with locked(os.path.join(folder, "lock"), lambda: context.progress("waiting for another snapstore")):
            yield
    except sqlite3.Error as error:
        raise SnapstoreError(f"cannot lock the store in {folder}: {error}") from error


@contextmanager
def open_session(context: Context, adopt: bool) -> Iterator[Session]:
    with store_lock(context), open_store(context.store_folder) as store:
        session = Session(context, store)
        session.prepare(adopt)
        yield session
