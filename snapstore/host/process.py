"""Run a host so that nothing it starts is left behind."""

import errno
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from snapstore.host.find import identify, on_path
from snapstore.host.scratch import uninterrupted

# Inherited by every descendant, so that it finds one that detached itself and lost its parent.
_MARK = "SNAPSTORE_TRIAL"


def command_for(launcher: str) -> list[str]:
    """How to run a launcher; empty if it cannot be run here."""
    if not launcher.endswith((".js", ".mjs")):
        return [launcher] if launcher else []
    return [node, launcher] if (node := on_path("node")) else []


def with_intact_arguments(command: Sequence[str]) -> list[str]:
    """cmd.exe takes some characters in a batch file's arguments for its own syntax, so go round it."""
    program, *arguments = command
    if not program.lower().endswith((".cmd", ".bat")) or not re.search(r'[&|<>^%"\r\n]', "".join(arguments)):
        return [*command]
    package = identify(program).location
    if os.path.isdir(package) and (direct := command_for(os.path.join(package, "lib", "bin.js"))):
        return [*direct, *arguments]
    raise OSError(errno.EINVAL, "a batch file cannot take & | < > ^ % or quotes safely", program)


def _end_tree(child: subprocess.Popen[bytes], mark: str) -> None:
    import psutil

    family = []
    with suppress(psutil.Error):
        if child.returncode is None:
            family = psutil.Process(child.pid).children(recursive=True)
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    born = psutil.Process().create_time()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.create_time() >= born and process.environ().get(_MARK) == mark:
                family.append(process)
    for process in family:
        with suppress(psutil.Error):
            process.kill()
    child.wait()
    if sys.platform == "win32":
        # A folder cannot be deleted while a process still has it open.
        psutil.wait_procs(family, timeout=5)


@contextmanager
def contained(
    command: Sequence[str], folder: str, variables: Mapping[str, str], log: str
) -> Iterator[subprocess.Popen[bytes]]:
    """Its input stays open and silent, since the sdk and acp apps leave when theirs ends."""
    mark, child = os.urandom(8).hex(), None
    try:
        with uninterrupted(), open(log, "wb") as output:
            child = subprocess.Popen(
                with_intact_arguments(command),
                cwd=folder,
                env={**variables, _MARK: mark},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        yield child
    finally:
        if child:
            with uninterrupted():
                _end_tree(child, mark)
                if child.stdin:
                    child.stdin.close()
