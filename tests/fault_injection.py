"""Make the Nth file-system or database call fail or crash, and run work in a forked child."""

import builtins
import errno
import os
import signal
import sqlite3
import traceback
from contextlib import contextmanager
from functools import partial

import pytest

# 1 is the quick run; 50 is the campaign in docs/store.md.
ROUNDS = int(os.environ.get("SNAPSTORE_FAULT_ROUNDS", "1"))
CRASH, ERROR, LASTING_ERROR = "crash", "error", "lasting error"
_WRITES = ("chmod", "fchmod", "fsync", "link", "mkdir", "replace", "rmdir", "symlink", "unlink", "write")
_READS = ("fstat", "listdir", "lstat", "read", "readlink", "scandir", "stat")


def die():
    os.kill(os.getpid(), signal.SIGKILL)


class Fault:
    """Counts the calls that touch `folder`, and strikes at number `step`."""

    def __init__(self, folder, kind, step=-1):
        self.folder, self.kind, self.step = str(folder), kind, step
        self.calls = []

    def _strikes(self, name, subject, writes):
        # A crash before a read leaves what a crash before the next write does.
        if self.kind == CRASH and not writes:
            return False
        self.calls.append(f"{name} {subject}")
        number = len(self.calls) - 1
        return number == self.step or (self.kind == LASTING_ERROR and 0 <= self.step < number)

    def _file_call(self, real, writes, *arguments, **options):
        subject = arguments[real.__name__ == "symlink"]
        place = str(subject).removeprefix("\\\\?\\")
        ours = not os.path.isabs(place) or place.startswith(self.folder)
        writes = writes(*arguments) if callable(writes) else writes
        if ours and self._strikes(real.__name__, subject, writes):
            if real.__name__ == "write":
                real(subject, arguments[1][: len(arguments[1]) // 2])
            if self.kind == CRASH:
                die()
            raise OSError(errno.EIO, "injected I/O error", place)
        return real(*arguments, **options)

    def _database_call(self, real, connection, *arguments):
        statement = arguments[0] if arguments else "COMMIT"
        if self._strikes("sql", statement[:40], not statement.startswith(("SELECT", "PRAGMA"))):
            if self.kind == CRASH:
                die()
            error = sqlite3.OperationalError("injected I/O error")
            error.sqlite_errorcode = sqlite3.SQLITE_IOERR
            raise error
        return real(connection, *arguments)

    @contextmanager
    def armed(self):
        def method(name):
            return lambda *arguments: self._database_call(getattr(sqlite3.Connection, name), *arguments)

        methods = {name: method(name) for name in ("execute", "executemany", "executescript", "commit")}
        with pytest.MonkeyPatch.context() as patch:

            def wrap(module, name, writes):
                patch.setattr(module, name, partial(self._file_call, getattr(module, name), writes))

            for name in filter(partial(hasattr, os), _WRITES + _READS):
                wrap(os, name, name in _WRITES)
            wrap(os, "open", lambda path, flags, *_: bool(flags & os.O_CREAT))
            wrap(builtins, "open", lambda path, mode="r", *_: mode not in ("r", "rb"))
            factory = type("Faulty", (sqlite3.Connection,), methods)
            patch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=factory))
            yield self


def start(work):
    """Fork, which unlike a new interpreter costs next to nothing. Any exception fails the child."""
    if child := os.fork():
        return child
    try:
        work()
        os._exit(0)
    except BaseException:
        os.write(2, traceback.format_exc().encode())
    finally:
        os._exit(1)


def was_killed(child):
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL), "the child failed; see its captured output"
    return bool(code)


def in_child(work):
    assert not was_killed(start(work))


@contextmanager
def on_call(name, ending, action):
    """Run `action` once, just before `os.<name>` is called on a path with this ending."""
    real, pending = getattr(os, name), [action]

    def intercepted(*arguments, **options):
        if pending and any(str(each).replace(os.sep, "/").endswith(ending) for each in arguments):
            pending.pop()()
        return real(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, name, intercepted)
        yield
    assert not pending, f"nothing called {name} on {ending}"


def fail():
    raise OSError(errno.EIO, "injected I/O error")


class _Abandoned(BaseException):
    pass


def interrupt(work, ending):
    """Stop `work` dead before it renames something to `ending`. Unlike a kill, this works on Windows."""
    with pytest.MonkeyPatch.context() as patch:

        def abandon(*_):
            for name in ("replace", "unlink", "rmdir"):
                patch.setattr(os, name, abandon)
            raise _Abandoned

        real = os.replace
        patch.setattr(
            os,
            "replace",
            lambda old, new: abandon() if new.replace(os.sep, "/").endswith(ending) else real(old, new),
        )
        with pytest.raises(_Abandoned):
            work()
