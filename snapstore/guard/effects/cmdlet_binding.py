"""How PowerShell binds a command line: aliases, arrays and abbreviated parameters."""

import re

from . import paths
from .call import PROGRAMS, Call, Mark, Options
from .findings import Findings
from .model import Scope, derived, known

_ALIASES = {
    "remove-item": "ri rm rmdir del erase rd",
    "get-childitem": "gci ls dir",
    "get-item": "gi",
    "get-content": "gc cat type",
    "set-content": "sc",
    "add-content": "ac",
    "clear-content": "clc",
    "tee-object": "tee",
    "new-item": "ni",
    "copy-item": "cpi cp copy",
    "move-item": "mi mv move",
    "rename-item": "rni ren",
    "set-location": "sl cd chdir",
    "push-location": "pushd",
    "pop-location": "popd",
    "get-location": "gl pwd",
    "write-output": "echo write",
    "start-process": "saps start",
    "invoke-webrequest": "iwr",
    "invoke-expression": "iex",
    "foreach-object": "% foreach",
    "where-object": "? where",
    "set-variable": "set sv",
}
_CANONICAL = {alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()}
# An abbreviation takes the first name that it begins.
_SWITCHES = "recurse force whatif confirm verbose debug directory file hidden name append nonewline passthru"
_SWITCHES += " noclobber wait nonewwindow parent leaf resolve followsymlink notypeinformation usebasicparsing"
_VALUED = (
    "path literalpath lp pspath filepath destination newname value filter include exclude depth itemtype"
)
_VALUED += (
    " type encoding erroraction ea errorvariable ev warningaction outvariable childpath argumentlist args"
)
_VALUED += (
    " workingdirectory outfile inputobject attributes target verb windowstyle width variable destinationpath"
)
_SAME = {
    "lp": "literalpath",
    "pspath": "literalpath",
    "filepath": "path",
    "type": "itemtype",
    "args": "argumentlist",
}
_POSIX_PROGRAMS = ("rm", "rmdir", "cp", "mv", "ls", "cat", "tee")


def canonical(word: str) -> str:
    name = word.lower().rpartition("management\\")[2]
    return _CANONICAL.get(name, name)


def _parameter(word: str, name_has_value: bool = False) -> tuple[str, bool]:
    names = [*_SWITCHES.split(), *_VALUED.split()]
    typed = word[1:].partition(":")[0].lower()
    name = typed if typed in names else next((name for name in names if name.startswith(typed)), "")
    return _SAME.get(name, name), name in _VALUED.split() or (name == "name" and name_has_value)


def command_line(groups: list[list[str]], scope: Scope, findings: Findings) -> list[str]:
    """The argv for the table of programs. Each group is one argument: an array, or empty for `$null`."""
    argv = [word for group in groups for word in group]
    name = canonical(argv[0]) if argv and known(argv[0]) else ""
    # Outside Windows `rm` is the program, not the alias; options such as -rf show which one is meant.
    is_posix = (
        argv[:1] and argv[0] in _POSIX_PROGRAMS and any(w[:1] == "-" and not _parameter(w)[0] for w in argv)
    )
    if "-" in name and name in PROGRAMS and not is_posix:
        marked = [word for group in groups[1:] for word in _marked(group)]
        return [name, *marked]
    words = [paths.expand_home(word, scope.home) for word in argv]
    if not is_posix:
        return words
    return [match for word in words for match in paths.glob(word, scope.cwd, findings) or [word]]


def _marked(group: list[str]) -> list[str]:
    return [word for item in group for word in (Mark(","), item)][1:] or [Mark("$null")]


def bind(call: Call, positions: str) -> Options:
    """The arguments by the full name of their parameter. Surplus ones go to the last of `positions`."""
    bound, pending, in_array = Options(), "", False
    unnamed: list[list[str]] = []
    values: list[str] = []
    for word in call.args:
        if isinstance(word, Mark) and word == ",":
            in_array = True
            continue
        if not in_array and re.match("-[A-Za-z]", word):
            name, has_value = _parameter(word, call.name == "new-item")
            given = derived(word.partition(":")[2], word)
            pending = name if has_value and not given else ""
            if has_value or given != "False":
                values = bound.setdefault(name, [])
                values += [given] if given else []
            continue
        if not in_array:
            values = bound[pending] if pending else []
            unnamed += [] if pending else [values]
        values += [] if isinstance(word, Mark) else [word]
        pending, in_array = "", False
    free = [
        name
        for name in positions.split()
        if name not in bound and not (name == "path" and "literalpath" in bound)
    ]
    for index, group in enumerate(unnamed if free else []):
        bound.setdefault(free[min(index, len(free) - 1)], []).extend(group)
    return bound
