"""Which hosts are running from a home."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from snapstore.host.arguments import read_arguments

_RUNTIME = re.compile(r"deepseek-harness-[\w-]*runtime[\w-]*|dsh", re.IGNORECASE)
_SCRIPT = re.compile(r"(^|[\\/])dsh([\\/]lib[\\/]bin\.js)?$")


def _host_arguments(command: Sequence[str]) -> Sequence[str] | None:
    program = os.path.basename(command[0]).removesuffix(".exe") if command else ""
    if _RUNTIME.fullmatch(program):
        return command[1:]
    if program.startswith("node"):
        return next((command[at + 1 :] for at, word in enumerate(command) if _SCRIPT.search(word)), None)
    return None


def running_hosts(home: str) -> list[int]:
    """The ids of those processes that this user may inspect. A desktop build's host is not recognised."""
    import psutil

    wanted, found = os.path.normcase(os.path.realpath(home)), []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            arguments = _host_arguments(process.cmdline())
            if arguments is None or not read_arguments(arguments).starts:
                continue
            variables = process.environ()
            user = variables.get("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~")
            chosen = variables.get("DSH_HOME", "").strip() or "~/.dsh"
            path = user + chosen[1:] if chosen.startswith("~") else chosen
            if not os.path.isabs(path):
                path = os.path.join(process.cwd(), path)
            if os.path.normcase(os.path.realpath(path)) == wanted:
                found.append(process.pid)
    return found
