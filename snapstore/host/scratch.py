"""A private folder that is gone afterwards, however snapstore is told to stop."""

import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from snapstore.worktree import system

# What a service manager, a closed terminal and Ctrl-Break send.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@contextmanager
def handling(numbers: Iterable[int], handler: Callable[[int], object]) -> Iterator[None]:
    """Only the main thread can handle signals. One that is ignored, as under nohup, stays so."""
    in_main = threading.current_thread() is threading.main_thread()
    previous = {
        number: signal.signal(number, lambda received, _: handler(received))
        for number in numbers
        if in_main and signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Finish cleaning up before a signal takes effect."""
    received: list[int] = []
    with handling([signal.SIGINT, *STOP_SIGNALS], received.append):
        yield
    for number in received[:1]:
        signal.raise_signal(number)


def _leave(number: int) -> None:
    raise SystemExit(128 + number)


@contextmanager
def private_folder() -> Iterator[str]:
    with handling(STOP_SIGNALS, _leave):
        folder = os.path.realpath(tempfile.mkdtemp(prefix="snapstore-trial-"))
        try:
            yield folder
        finally:
            with uninterrupted():
                system.remove_tree(system.native(folder))
