"""find. A test that is not modelled (-regex, -perm ...) may go either way, which makes a match doubtful."""

import math
import os
import posixpath
import re
import sys
import time
from collections.abc import Callable

from snapstore.folders import inside

from . import paths
from .call import Call, Output, program, program_name
from .model import Unknown, known
from .wrappers import substitute

Test = Callable[[str], bool | None]  # None: it may go either way
_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_ALWAYS = ("-true", "-depth", "-xdev", "-mount", "-noleaf", "-daystart", "-follow")
_NO_VALUE = ("-false", "-readable", "-writable", "-executable", "-nouser", "-nogroup", "-quit")
# Any other program that find runs may be meant as a test, as grep often is.
_SUCCEED = ("echo", "printf", "ls", "rm", "chmod", "cp")
_UNITS = {"c": 1, "w": 2, "b": 512, "": 512, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30}


def _measured(word: str, value: str, path: str) -> bool | None:
    """-size, -mtime or -mmin, rounded as GNU find rounds each."""
    if not (match := re.fullmatch(r"([+-]?)([0-9]{1,18})([cwbkMG]?)", value)):
        return None
    try:
        status = os.lstat(path)
    except OSError:
        return None
    sign, number, age = match[1], int(match[2]), time.time() - status.st_mtime
    if word == "-size":
        amount = math.ceil(status.st_size / _UNITS[match[3]])
    elif match[3]:
        return None
    else:
        amount = math.floor(age / 86400) if word == "-mtime" else math.floor(age / 60) + (sign != "-")
    return amount > number if sign == "+" else amount < number if sign else amount == number


def _not(test: Test) -> Test:
    return lambda path: None if (result := test(path)) is None else not result


def _all(tests: list[Test]) -> Test:
    def evaluate(path: str) -> bool | None:
        outcome: bool | None = True
        for test in tests:
            if (result := test(path)) is False:
                return False
            outcome = outcome and result
        return outcome

    return evaluate


class _Find:
    def __init__(self, call: Call, words: list[str]) -> None:
        self.call, self.words = call, words[::-1]
        self.depths = {"-mindepth": 0, "-maxdepth": 1000}
        self.output: list[str] = []
        self.deleted: set[str] = set()
        self.has_action = self.pruned = self.doubtful = False
        # -delete implies -depth, which turns -prune off.
        self.depth_first = "-delete" in words or "-depth" in words
        # BSD's find rounds in other ways, and the disk does not show what the command has yet to write.
        self.can_measure = sys.platform in ("linux", "win32") and "-daystart" not in words
        self.written = [effect.path for effect in call.findings.effects if effect.action == "write"]

    def take(self) -> str:
        return self.words.pop() if self.words else ""

    def expression(self) -> Test:
        choices: list[list[Test]] = [[]]
        while self.words and (word := self.take()) != ")":
            if word in ("-o", "-or"):
                choices.append([])
            elif word not in ("-a", "-and"):
                choices[-1].append(self.primary(word))
        return _not(_all([_not(_all(tests)) for tests in choices]))

    def primary(self, word: str) -> Test:
        if word in ("!", "-not"):
            return _not(self.primary(self.take()))
        if word == "(":
            return self.expression()
        if word in (*_RUNS, "-delete", "-print", "-print0", "-prune", "-ls", "-printf"):
            self.has_action |= word != "-prune"
            argv = [self.take()] if word == "-printf" else []
            while word in _RUNS and self.words and (part := self.take()) not in (";", "+"):
                argv.append(part)
            return lambda path: self.act(word, argv, path)
        value = "" if word in (*_ALWAYS, *_NO_VALUE, "-empty") else self.take()
        if word in self.depths and re.fullmatch("[0-9]{1,9}", value):
            self.depths[word] = int(value)
        return lambda path: self.test(word, value, path) if known(path) else None

    def test(self, word: str, value: str, path: str) -> bool | None:
        full = self.call.path(path)
        if word in _ALWAYS or word in self.depths:
            return True
        if word in ("-name", "-iname", "-path", "-ipath", "-wholename") and not re.search(r"\\|\[:", value):
            return paths.matches(
                paths.basename(path) if word[-5:] in ("-name", "iname") else path, value, word[1] == "i"
            )
        if word == "-type" and value in ("f", "d", "l"):
            return value == ("l" if os.path.islink(full) else "d" if os.path.isdir(full) else "f")
        if word == "-xtype" and value in ("f", "d", "l"):
            return value == ("d" if os.path.isdir(full) else "f" if os.path.exists(full) else "l")
        if word in ("-size", "-mtime", "-mmin") and self.can_measure:
            is_stale = any(inside(paths.real(full, "", follow=False), other) for other in self.written)
            if not is_stale and (result := _measured(word, value, full)) is not None:
                return result
        if word == "-empty" and os.path.isdir(full):
            children = (posixpath.join(path, name) for name in paths.names(full, self.call.findings))
            return all(child in self.deleted for child in children)
        if word == "-empty":
            return os.path.isfile(full) and not os.path.getsize(full)
        self.doubtful = True
        return None

    def is_left_out(self) -> bool:
        return self.doubtful and not self.call.findings.guess()

    def act(self, word: str, argv: list[str], path: str) -> bool | None:
        if self.is_left_out():
            return None
        if word == "-prune":
            self.pruned = not self.doubtful
        elif word == "-delete":
            self.deleted.add(path)
            self.call.add("delete", [path])
        elif word in _RUNS:
            scope = self.call.scope
            if word.endswith("dir"):
                scope = scope._replace(cwd=self.call.path(paths.dirname(path)))
                path = paths.slashed(paths.join(".", paths.basename(path)))
            self.output += self.call.run(substitute(argv, "{}", path), scope)
            self.call.is_wrapper = False
            self.doubtful |= program_name("".join(argv[:1])) not in _SUCCEED
            return None
        else:
            self.output.append(path if word in ("-print", "-print0") else Unknown(word))
        return True

    def visit(self, path: str, depth: int, test: Test) -> None:
        def descend() -> None:
            if depth < self.depths["-maxdepth"] and paths.is_folder(full := self.call.path(path)):
                for name in paths.names(full, self.call.findings):
                    self.visit(posixpath.join(path, name), depth + 1, test)

        if self.depth_first:
            descend()
        self.pruned = self.doubtful = False
        matches = depth >= self.depths["-mindepth"] and test(path) is not False
        if matches and not self.has_action and not self.is_left_out():
            self.output.append(path)
        if not self.depth_first and not self.pruned:
            descend()


@program("find")
def _find(call: Call) -> Output:
    words = [word for word in call.args if word not in ("-P", "-E")]
    follows = words[:1] in (["-L"], ["-H"])
    words = words[follows:]
    count = next((i for i, word in enumerate(words) if word[:1] in ("-", "(", "!")), len(words))
    search = _Find(call, words[count:])
    test = search.expression()
    for root in words[:count] or ["."]:
        full = call.path(root)
        if follows or "-follow" in words or not known(full, *words) or not call.findings.may_look():
            test(unknown := Unknown(f"what find matches in {root}"))
            search.output.append(unknown)
        elif paths.foreign(full):
            test(root)
        elif os.path.lexists(full):
            search.visit(paths.slashed(root), 0, test)
        else:
            call.findings.arrivals.note_listing(full)
    return search.output
