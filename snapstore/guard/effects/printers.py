"""Programs whose output can be predicted, for `rm $(...)` and `... | xargs rm`."""

import os
import re

from . import paths
from .call import Call, Output, program
from .findings import Findings
from .model import MAX_TEXT, Unknown, concat, known


def _unescape(text: str) -> str:
    return re.sub(r"\\[n0]", "\n", text).replace("\\t", "\t")


@program("echo printf")
def _echo(call: Call) -> Output:
    args = call.args
    if not args or not known(*args):
        return [concat(args, " ")]
    if call.name == "echo":
        flags = args[0] if re.fullmatch("-[neE]+", args[0]) else ""
        text = " ".join(args[bool(flags) :])
        return (_unescape(text) if "e" in flags else text).split("\n")
    pieces, values = _unescape(args[0]).split("%s"), args[1:]
    if "%" in "".join(pieces):
        return None
    slots, text = len(pieces) - 1, ""
    for start in range(0, len(values), slots) if slots and values else [0]:
        filled = zip(pieces, values[start : start + slots] + [""] * len(pieces), strict=False)
        text = concat([text, *(piece + value for piece, value in filled)])
    return text.splitlines()


@program("pwd")
def _pwd(call: Call) -> Output:
    return [call.scope.cwd]


@program("mktemp")
def _mktemp(call: Call) -> Output:
    """Only where it cannot fail, because an empty answer makes `$folder/*` the root."""
    folder, made = paths.real(call.scope.getenv("TMPDIR") or "/tmp", call.scope.cwd), call.findings.temporary
    if call.args not in ([], ["-d"]) or not known(folder) or not os.access(folder, os.W_OK):
        return None
    made.append(os.path.join(folder, f"tmp.{len(made):X>10}"))
    call.findings.new_folders.update(made[-1:] if call.args else [])
    return made[-1:]


@program("dirname basename realpath readlink")
def _path_part(call: Call) -> Output:
    options, files = call.options()
    if len(files) != 1 or (call.name == "readlink" and not options.has("f e m")):
        return None
    if call.name in ("realpath", "readlink"):
        return [paths.real(files[0], call.scope.cwd)]
    return [paths.dirname(files[0]) if call.name == "dirname" else paths.basename(files[0])]


@program("ls")
def _ls(call: Call) -> Output:
    options, files = call.options()
    files = files or ["."]
    if set(options) - set("1Ad") or not known(call.scope.cwd, *files) or not call.findings.may_look():
        return None
    if options.has("d") or not any(os.path.isdir(call.path(file)) for file in files):
        return files
    names = paths.names(call.path(files[0]), call.findings)
    return [name for name in names if options.has("A") or name[0] != "."] if len(files) == 1 else None


@program("cat")
def _cat(call: Call) -> Output:
    if not call.args:
        return call.stdin
    return read_lines(call.args[0], call.scope.cwd, call.findings) if len(call.args) == 1 else None


def read_lines(file: str, cwd: str, findings: Findings) -> Output:
    path = paths.real(file, cwd) if findings.may_look() else Unknown(file)
    # A file that the command has written by now no longer holds what we would read.
    if not known(path) or not os.path.isfile(path) or any(e.path == path for e in findings.effects):
        return None
    try:
        with open(path, encoding="utf-8") as stream:
            text = stream.read(MAX_TEXT)
    except OSError, ValueError:
        return None
    return text.replace("\0", "\n").splitlines() if len(text) < MAX_TEXT else None
