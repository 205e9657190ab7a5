"""Run the real host as if the user had: with their terminal, their signals and its own exit code."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from snapstore.errors import SnapstoreError
from snapstore.host.process import with_intact_arguments
from snapstore.host.scratch import STOP_SIGNALS, handling

_FROM_KEYBOARD = [
    getattr(signal, name) for name in ("SIGINT", "SIGQUIT", "SIGBREAK") if hasattr(signal, name)
]
_FOR_THE_HOST = [getattr(signal, name) for name in ("SIGUSR1", "SIGUSR2") if hasattr(signal, name)]
# The host gives its rows five seconds to shut down.
_GRACE_SECONDS = 6


def _has_keyboard() -> bool:
    if sys.platform == "win32":
        return True
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


class Foreground:
    def __init__(self, command: Sequence[str], variables: Mapping[str, str]) -> None:
        try:
            self.process = subprocess.Popen(with_intact_arguments(command), env={**os.environ, **variables})
        except OSError as error:
            raise SnapstoreError(f"cannot run {command[0]}: {error.strerror}") from error
        self.told_to_stop = False

    def pass_on(self, number: int) -> None:
        self.told_to_stop |= number not in _FOR_THE_HOST
        # A key press has reached the host already, and a second signal would cut its shutdown short.
        if not (number in _FROM_KEYBOARD and _has_keyboard()):
            self.process.send_signal(number)

    def wait(self) -> int:
        """The exit code as a shell reports it."""
        code = self.process.wait()
        return 128 - code if code < 0 else code

    def end(self) -> None:
        """With its children, since the host may be the child of a launcher."""
        import psutil

        family = []
        with suppress(psutil.Error):
            family = psutil.Process(self.process.pid).children(recursive=True)
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_GRACE_SECONDS)
        self.process.kill()
        for process in family:
            with suppress(psutil.Error):
                process.kill()


@contextmanager
def in_foreground(command: Sequence[str], home: str, **variables: str) -> Iterator[Foreground]:
    host = Foreground(command, {"DSH_HOME": home, **variables})
    with handling({*_FROM_KEYBOARD, *STOP_SIGNALS, *_FOR_THE_HOST}, host.pass_on):
        yield host
