"""One simple command, as the handlers in the table of programs see it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from snapstore.folders import inside

from . import paths
from .findings import Findings
from .model import Action, Language, Scope, Unknown, derived, known

Output = list[str] | None  # the lines printed, or None if they cannot be known
Handler = Callable[["Call"], Output]
PROGRAMS: dict[str, Handler] = {}


def program(names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        PROGRAMS.update(dict.fromkeys(names.split(), handler))
        return handler

    return register


def program_name(word: str) -> str:
    name = re.sub(r"\.(exe|com|cmd)$", "", word.replace("\\", "/").rpartition("/")[2].lower())
    return (
        name
        if name in PROGRAMS
        else re.sub(r"((?<=python)|(?<=pip))[\d.]+$|(?<=mkfs)\..*|(?<=.)@.*", "", name)
    )


class Mark(str):
    """Syntax among the arguments of a cmdlet: the comma of an array, or the place of a `$null`."""


class Options(dict[str, list[str]]):
    def has(self, names: str) -> bool:
        return any(name in self for name in names.split())

    def all(self, names: str) -> list[str]:
        return [value for name in names.split() for value in self.get(name, [])]

    def last(self, names: str, default: str = "") -> str:
        return [default, *self.all(names)][-1]


@dataclass
class Call:
    name: str
    args: list[str]
    scope: Scope
    stdin: list[str]
    findings: Findings
    is_wrapper: bool = False
    outcomes: list[Scope] | None = None  # set by the few commands that change their shell

    def options(self, valued: str = "", stop: bool = False) -> tuple[Options, list[str]]:
        """Split as getopt does. `valued` names the options that take a value; `stop` ends at an operand."""
        options, takes_value = Options(), valued.split()
        operands: list[str] = []
        words = iter(self.args)
        for word in words:
            if word == "--":
                operands += words
            elif word[:1] != "-" or word == "-":
                operands += [word, *words] if stop else [word]
            elif word[1] == "-":
                name, equals, value = word[2:].partition("=")
                value = next(words, "") if name in takes_value and not equals else derived(value, word)
                options.setdefault(name, []).append(value)
            else:
                for end, letter in enumerate(word[1:], 2):
                    values = options.setdefault(letter, [])
                    if letter in takes_value:
                        values.append(derived(word[end:], word) if word[end:] else next(words, ""))
                        break
        return options, operands

    def path(self, word: str) -> str:
        return paths.absolute(word, self.scope.cwd)

    def add(self, action: Action, words: Iterable[str], recursive: bool = False) -> None:
        for word in words:
            self.findings.add(action, word, self.scope.cwd, self.name, recursive)

    def write_into(self, folder: str) -> None:
        """Write files of unknown names. That is taken to hit the composition only within DSH's home."""
        is_at_home = inside(paths.real(folder, self.scope.cwd), paths.real(self.scope.dsh_home, ""))
        self.add("write", [folder], is_at_home)

    def run(self, argv: list[str], scope: Scope | None = None) -> list[str]:
        self.is_wrapper = bool(argv)
        return execute(argv, scope or self.scope, self.stdin, self.findings)[1]

    def interpret(self, language: Language, source: str, arguments: Iterable[str] = ()) -> list[str]:
        self.is_wrapper = known(source)
        first, *rest = list(arguments) or [self.name]
        child = Scope(self.scope.cwd, self.scope.env, {"0": [first], "@": rest}, sourced=self.scope.sourced)
        return self.findings.interpret(language, source, child)


def execute(
    argv: list[str], scope: Scope, stdin: list[str], findings: Findings
) -> tuple[list[Scope], list[str]]:
    """Look the command up in the table. Return the states of its shell afterwards, and what it prints."""
    if not argv:
        return [scope], []
    findings.spend()
    call = Call(program_name(argv[0]), argv[1:], scope, stdin, findings)
    handler = PROGRAMS.get(call.name)
    if not handler and not known(argv[0]):
        findings.unreadable(" ".join(argv), "the program that it names is not known in advance")
    output = handler(call) if handler else None
    if not call.is_wrapper:
        findings.programs[tuple(str(word) for word in argv if not isinstance(word, Mark))] = None
    return call.outcomes or [scope._replace(ok=None)], [Unknown(" ".join(argv))] if output is None else output
