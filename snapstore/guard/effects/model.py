"""The answer, and the values from which it is worked out."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

Action = Literal["delete", "write", "move", "format"]
Language = Literal["bash", "pwsh", "cmd", "python", "javascript"]
MAX_TEXT = 256 * 1024


class Effect(NamedTuple):
    action: Action  # "move" is the source of a rename; its destination is a "write"
    path: str  # absolute and real: a delete of a link names the link, a write names its target
    recursive: bool  # a whole tree goes
    program: str

    @property
    def is_by_git(self) -> bool:
        return self.program.startswith("git ")


class Analysis(NamedTuple):
    effects: list[Effect]
    unresolved: list[str]  # a sentence for each destructive step of unknown scope
    programs: list[list[str]]  # the argv of each simple command, wrappers peeled
    doubtful: frozenset[Effect] = frozenset()  # the deletes that hang on a filter which cannot be worked out


class TooLarge(Exception):
    """A bound was passed; the message names it."""


class Unknown(str):
    """A value that only running the command would reveal. Its text is its source."""


class Scope(NamedTuple):
    """One state that a shell may be in. Never changed in place, so branches can share it."""

    cwd: str
    env: Mapping[str, str]
    variables: Mapping[str, list[str]] = {}
    ok: bool | None = None  # whether the last command succeeded, where that is known
    jump: str = ""  # exit, return, break or continue, until something catches it
    sourced: bool = False  # code that we cannot see may have set variables

    def assign(self, name: str, values: list[str]) -> Scope:
        return self._replace(variables={**self.variables, name: values})

    def export(self, name: str, value: str) -> Scope:
        return self._replace(env={**self.env, name: value})

    def getenv(self, name: str) -> str | None:
        """Look up a variable as Windows does, in any case."""
        folded = (value for key, value in self.env.items() if key.lower() == name.lower())
        return self.env[name] if name in self.env else next(folded, None)

    @property
    def home(self) -> str:
        return self.getenv("HOME") or self.getenv("USERPROFILE") or Unknown("~")

    @property
    def dsh_home(self) -> str:
        return self.getenv("DSH_HOME") or concat([self.home, ".dsh"], "/")


def known(*words: str) -> bool:
    return not any(isinstance(word, Unknown) for word in words)


def derived(text: str, *origins: str) -> str:
    """`text`, which is unknown if anything that it was made from is."""
    if len(text) > MAX_TEXT:
        raise TooLarge("a value is too long")
    return text if known(*origins) else Unknown(text)


def concat(words: Iterable[str], separator: str = "") -> str:
    parts = list(words)
    return derived(separator.join(parts), *parts)
