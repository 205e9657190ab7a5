"""Run the user's own command, or their editor, on the home."""

import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Sequence
from shutil import which

from snapstore.composition import layout
from snapstore.errors import SnapstoreError
from snapstore.host.find import on_path
from snapstore.host.process import command_for, with_intact_arguments
from snapstore.operations.compose import chosen_profile
from snapstore.operations.context import Context


def find_program(context: Context, argv: Sequence[str]) -> list[str]:
    name, *arguments = argv
    program = name if os.path.dirname(name) and os.path.isfile(name) else on_path(name) or which(name)
    host = context.host if not program and os.path.splitext(os.path.basename(name))[0] == "dsh" else None
    if not (command := [program] if program else command_for(host.launcher if host else "")):
        raise SnapstoreError(f"cannot run {name}: there is no such program")
    return with_intact_arguments([*command, *arguments])


def layer_to_edit(context: Context, profile: str | None) -> tuple[str, str]:
    """The profile's name, and the path of its layer."""
    context.require_home()
    name = chosen_profile(context, profile)
    if not os.path.isdir(folder := os.path.join(context.home, layout.PROFILES, name)):
        raise SnapstoreError(f"there is no profile {name!r}; start DSH once to create it")
    return name, os.path.join(folder, layout.LAYER)


def editor_command(path: str) -> list[str]:
    named = (
        os.environ.get("VISUAL")
        or os.environ.get("EDITOR")
        or ("notepad" if sys.platform == "win32" else "vi")
    )
    try:
        words = [named] if os.path.isfile(named) else shlex.split(named, posix=sys.platform != "win32")
    except ValueError as error:
        raise SnapstoreError(f"cannot read the editor's command {named!r}: {error}") from None
    return [*(word.strip('"') for word in words), path]


def run_command(context: Context, command: Sequence[str], output_to_stderr: bool = False) -> int:
    """Its exit code. A signal goes to the command, which is always waited for: it may still be writing."""
    child = subprocess.Popen(
        command, env=os.environ | {"DSH_HOME": context.home}, stdout=2 if output_to_stderr else None
    )
    received = []

    def pass_on(number: int, frame: object) -> None:
        received.append(number)
        # A terminal sends Ctrl-C to the command itself.
        if number != signal.SIGINT or not os.isatty(0):
            child.terminate()

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handlers = {number: signal.signal(number, pass_on) for number in numbers}
    try:
        code = child.wait()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return (
        128 - code
        if code < 0
        else code or next((128 + number for number in received if number != signal.SIGINT), 0)
    )
