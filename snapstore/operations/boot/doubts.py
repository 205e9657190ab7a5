"""Failures that the trial itself may have caused."""

import os
import re
from collections.abc import Iterator
from typing import Any

from snapstore.composition.files import Files
from snapstore.composition.parsed import JS, is_js
from snapstore.host.probe import Trouble
from snapstore.operations.boot.copy import HomeCopy
from snapstore.operations.boot.dummies import DUMMY
from snapstore.operations.boot.seal import left_out

_PORT_TAKEN = re.compile(r"EADDRINUSE(?!.*taken by another row)")
_REJECTED_KEY = re.compile(
    r"\b40[13]\b|unauthori[sz]ed|authenticat|forbidden"
    r"|(invalid|bad|malformed|wrong|expired) (\w+ )?(key|token|secret|credential)",
    re.IGNORECASE,
)
# No value of any key leads to these.
_CERTAIN = re.compile(
    r"ERR_(MODULE|PACKAGE)_|Cannot find (module|package)|ReferenceError"
    r"|provide an export|is not a (function|constructor)|only the launching environment"
)
_NEEDS_TERMINAL = re.compile(r"\b(is)?tty\b|raw ?mode|(interactive|a) terminal", re.IGNORECASE)


def _expressions(value: Any) -> Iterator[str]:
    if is_js(value):
        yield str(value[JS])
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _expressions(inner)


def doubt_about_row(copy: HomeCopy, trouble: Trouble, config: Any, code_file: str) -> str:
    """Why this failure may not happen in a real start; empty if it will."""
    message, dummies = trouble.message, copy.dummies
    if _PORT_TAKEN.search(message):
        return "its port is in use, perhaps by a running DSH"
    if path := left_out(copy, trouble.detail):
        return f"it needs {path}, which a trial leaves out"
    if _NEEDS_TERMINAL.search(message):
        return "it needs a terminal"
    if _CERTAIN.search(message):
        return ""
    if DUMMY in trouble.detail or (dummies.names and _REJECTED_KEY.search(message)):
        return "it may have rejected a dummy credential"
    code = Files().text_or_nothing(code_file) if os.path.isabs(code_file) else ""
    if name := dummies.named_in("\n".join([message, code, *_expressions(config)])):
        return f"it reads {name}, which has a dummy value in a trial"
    return ""


def doubt_about_exit(app: str, exit_code: int | None, reason: str) -> str:
    if "managed exclusively" in reason:
        return "only the desktop application can start it"
    if re.search("task is required|required (argument|option)", reason) or (not app and exit_code == 0):
        return "its app needs arguments, or ends by itself"
    return ""
