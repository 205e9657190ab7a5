"""What every operation works on: one home, its store and its host."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from snapstore import folders
from snapstore.errors import SnapstoreError
from snapstore.worktree import unfinished

if TYPE_CHECKING:
    from snapstore.check.findings import Report
    from snapstore.composition.files import Files
    from snapstore.composition.scope import Scope
    from snapstore.host.installed import Host
    from snapstore.operations.session import Session

Path = str | os.PathLike[str]
KEEP_SNAPSHOTS = 200


def _silent(text: str) -> None:
    pass


class Context:
    def __init__(
        self,
        home: Path | None = None,
        *,
        store: Path | None = None,
        dsh: Path | None = None,
        exclude: Iterable[str] = (),
        include: Iterable[str] = (),
        packages: bool = True,
        keep_snapshots: int | None = None,
        progress: Callable[[str], None] = _silent,
        notify: Callable[[str], None] = _silent,
    ) -> None:
        """`progress` gets passing states of long work; `notify` gets what the user should read."""
        self.home = folders.absolute(os.fspath(home or os.environ.get("DSH_HOME", "").strip() or "~/.dsh"))
        store = store or os.environ.get("SNAPSTORE_DIR")
        self.store_folder = folders.absolute(os.fspath(store)) if store else folders.default_store(self.home)
        self.progress, self.notify = progress, notify
        self._dsh = dsh and os.fspath(dsh)
        self._exclude, self._include = tuple(exclude), tuple(include)
        # None leaves it to the settings file.
        self._packages = None if packages else False
        self._keep_snapshots = keep_snapshots
        self._session: Session | None = None

    @property
    def host(self) -> Host | None:
        """Looked up each time, since a host can be upgraded while a process lives."""
        from snapstore.host.installed import find_host, host_at

        if self._dsh:
            return host_at(self._dsh)
        if not (named := os.environ.get("SNAPSTORE_DSH")):
            return find_host(self.home)
        try:
            return host_at(named)
        except SnapstoreError:
            # A variable outlives the installation that it names, and must not block a rescue.
            return None

    @property
    def scope(self) -> Scope:
        """What the settings file and the options say that a snapshot holds."""
        from snapstore.composition.scope import Scope
        from snapstore.config import read_config

        def patterns(*given: str) -> tuple[str, ...]:
            cleaned = (pattern.replace("\\", "/").removeprefix("./").rstrip("/") for pattern in given)
            return tuple(sorted(set(filter(None, cleaned))))

        config = read_config()
        return Scope(
            patterns(*config.get("exclude", ()), *self._exclude),
            patterns(*config.get("include", ()), *self._include),
            config.get("packages", True) if self._packages is None else self._packages,
        )

    def with_packages(self) -> Context:
        """The same, but its snapshots hold the installed packages whatever the settings say."""
        from copy import copy

        (wider := copy(self))._packages = True
        return wider

    @property
    def keep_snapshots(self) -> int:
        from snapstore.config import read_config

        return self._keep_snapshots or read_config().get("keep-snapshots", KEEP_SNAPSHOTS)

    @contextmanager
    def session(self, adopt: bool = False) -> Iterator[Session]:
        """Hold the store's lock, with any interrupted restore finished. Run no child or prompt inside."""
        if self._session:
            yield self._session
            return
        from snapstore.operations.session import open_session

        try:
            with open_session(self, adopt) as self._session:
                yield self._session
        finally:
            self._session = None

    def record_boots(self, states: Mapping[str, str], started: Mapping[str, bool | None]) -> None:
        """Remember, for the installed host, whether each profile started in the state given for it."""
        if host := self.host:
            with self.session() as session:
                session.states.record_boots(states, host.version, started)
                session.store.commit()

    def finish_interrupted(self) -> None:
        if unfinished(self.store_folder):
            with self.session():
                pass

    def refuse_dangling_home(self) -> None:
        """The target may be on a disk that is not mounted, so it is not ours to create."""
        if os.path.islink(self.home) and not os.path.exists(self.home):
            raise SnapstoreError(
                f"the home {self.home} is a link to {os.path.realpath(self.home)}, which is gone; "
                "mount it, or create that folder and run `snapstore rollback`"
            )

    def require_home(self) -> None:
        self.finish_interrupted()
        self.refuse_dangling_home()
        if not os.path.isdir(self.home):
            advice = (
                "`snapstore rollback` brings it back"
                if os.path.isdir(self.store_folder)
                else "name it with --home"
            )
            raise SnapstoreError(f"there is no DSH home at {self.home}; {advice}")

    def check_home(
        self, profile: str | None = None, files: Files | None = None, patches: Sequence[str] = ()
    ) -> Report:
        """The static check with every validator, of the disk or of other `files`."""
        from snapstore.check.cached import check
        from snapstore.check.selection import Selection
        from snapstore.composition.target import Target

        self.finish_interrupted()
        return check(Target(self.home, profile), self.host, Selection(), patches, files)
