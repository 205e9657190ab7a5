"""Wait, at no cost, until the home has changed and come to rest."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from threading import Event

from snapstore.composition import layout
from snapstore.composition.files import Files
from snapstore.composition.scope import Scope, named_code
from snapstore.folders import inside
from snapstore.operations.context import Context
from snapstore.worktree import system

# Only inotify pays for each folder below a watched one. Windows cannot rename a folder above a watched one.
_RECURSIVE = sys.platform != "linux"


def _identity(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


class _Places:
    """The real folders in which a change can matter. Sessions and caches are not among them."""

    def __init__(self, home: str, configured: Scope) -> None:
        self._scope = configured._replace(named=named_code(Files(), home))
        self._folders: dict[str, str] = {}
        self._linked_files: set[str] = set()
        self._visit(os.path.realpath(home), "")
        self.identities = {
            path: _identity(path) for path in {*self._folders, *map(os.path.dirname, self._linked_files)}
        }

    def _visit(self, folder: str, path: str) -> None:
        with suppress(OSError):
            entries = list(os.scandir(folder))
            self._folders[folder] = path
            for entry in entries:
                inner, is_folder = f"{path}/{entry.name}".lstrip("/"), entry.is_dir()
                if not (is_folder or entry.is_symlink()) or not self._scope.holds(inner, is_folder):
                    continue
                if not system.is_link(os.lstat(entry.path)):
                    self._visit(entry.path, inner)
                elif self._scope.follows(inner, is_folder):
                    real = os.path.realpath(entry.path)
                    if is_folder:
                        self._visit(real, inner)
                    else:
                        self._linked_files.add(real)

    def roots(self) -> list[str]:
        roots: list[str] = []
        for folder in sorted(path for path, identity in self.identities.items() if identity is not None):
            if not (_RECURSIVE and any(inside(folder, root) for root in roots)):
                roots.append(folder)
        return roots

    def matters(self, _: object, changed: str) -> bool:
        folder, name = os.path.split(changed)
        if changed in self._linked_files or folder not in self._folders:
            return changed in self._linked_files or changed in self._folders
        path = f"{self._folders[folder]}/{name}".lstrip("/")
        return (
            path in (layout.ENV, layout.CREDENTIALS)
            or self._scope.holds(path, False)
            or self._scope.holds(path, True)
        )


def _is_installing(home: str) -> bool:
    """pnpm can be silent for a long time while it downloads or builds."""
    import psutil

    profiles = os.path.realpath(os.path.join(home, layout.PROFILES))
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            words = process.cmdline()
            is_pnpm = any(os.path.basename(word).split(".")[0] == "pnpm" for word in words[:2])
            if (
                is_pnpm
                and not {"run", "exec", "dlx", "dev", "start"} & set(words)
                and inside(process.cwd(), profiles)
            ):
                return True
    return False


def settled_changes(context: Context, quiet: float, stop: Event) -> Iterator[None]:
    """Yields once at first, then whenever `quiet` seconds have passed since a change."""
    from watchfiles import watch

    polling = None
    while not stop.is_set():
        places, home = _Places(context.home, context.scope), _identity(context.home)
        if not (roots := places.roots()):
            yield
            while not os.path.isdir(context.home) and not stop.wait(quiet):
                continue
            continue
        changed_at: float | None = time.monotonic()
        replaced = False
        batches = watch(
            *roots,
            watch_filter=places.matters,
            step=250,
            debounce=int(quiet * 1000),
            rust_timeout=int(quiet * 1000),
            yield_on_timeout=True,
            stop_event=stop,
            recursive=_RECURSIVE,
            force_polling=polling,
            poll_delay_ms=2000,
            ignore_permission_denied=True,
        )
        try:
            for batch in batches:
                if batch:
                    changed_at = time.monotonic()
                    # A folder made anew can get its old number back, but not its watch.
                    replaced |= any(path in places.identities for _, path in batch)
                elif _identity(context.home) != home:
                    break
                elif (
                    changed_at and time.monotonic() - changed_at >= quiet and not _is_installing(context.home)
                ):
                    # Writes in a new folder have gone unseen, so the quiet starts over.
                    if replaced or _Places(context.home, context.scope).identities != places.identities:
                        break
                    changed_at = None
                    yield
        except FileNotFoundError:
            stop.wait(quiet)
        except OSError as error:
            if polling:
                raise
            context.notify(f"the system will not watch these folders ({error}), so they are polled")
            polling = True
        finally:
            batches.close()
