"""What one analysis has found so far, and the bounds on its work."""

import importlib
import os
import re
import time

from . import paths
from .arrivals import Arrivals
from .model import MAX_TEXT, Action, Effect, Language, Scope, TooLarge, known

MAX_STEPS = 100_000
MAX_SECONDS = 2.0
MAX_NESTING = 12

_READERS = {"python": "scripts", "javascript": "scripts"}
_DESTRUCTIVE = re.compile(
    # Programs, but not Python's `del table[key]`.
    r"(?<![\w-])(rm|rmdir|rd|ri|del(?! \w+\[)|erase|unlink|shred|rimraf|remove-item|mkfs|wipefs|diskpart"
    r"|format-volume|clear-disk)(?![\w-])"
    # Functions. A bare "remove" or "delete" is mostly prose, or acts on a list.
    r"|\b(rmtree|removedirs|rm_r?f?|remove_(tree|dir|entry)\w*|(rm|rmdir|unlink|remove)Sync)\b"
    r"|\b(os|fs\w*|deno|file\w*|dir|directory)['\")\]]*(\.|::)(remove|delete)|\bimport\b.{0,80}\bremove\b"
    r"|[.:]delete(file|folder|directory|\((\)|\$true))"
    # Options.
    r"|\s-(rf|fr)\b|\s--?delete\b|\bgit\b.{0,200}\s(clean|--hard|restore)\b|/(mir|purge)\b|\bof=/dev/",
    re.IGNORECASE,
)
_STREAM = re.compile(r"/dev/(null|zero|full|tty\w*|std(in|out|err)|(fd|pts|tcp|udp)/.*)|/proc/self/fd/.*")
_DISK = re.compile(r"/dev/((sd|hd|vd|xvd|nvme|mmcblk|r?disk|loop|md|dm-|mapper/).*)|\\\\\.\\.+")


class Findings:
    def __init__(self, thorough: bool, guesses: bool = True) -> None:
        # Dictionaries serve as ordered sets.
        self.effects: dict[Effect, None] = {}
        self.unresolved: dict[str, None] = {}
        self.programs: dict[tuple[str, ...], None] = {}
        self.new_folders: set[str] = set()
        self.arrivals = Arrivals()
        # The stand-ins for what mktemp has made.
        self.temporary: list[str] = []
        # What is done to paths that are not known in advance.
        self.blind_actions: set[Action] = set()
        self.thorough = thorough
        self._guesses = guesses
        self.guessed = False
        self.postponed = False
        self.met_unknown = False
        self.deadline = time.monotonic() + MAX_SECONDS
        self._steps = 0
        self._nesting = 0

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS or time.monotonic() > self.deadline:
            raise TooLarge("it covers too many files or steps")

    def may_look(self) -> bool:
        """Whether slow work is allowed. If not, the caller answers with an unknown value."""
        self.postponed = not self.thorough
        return self.thorough

    def guess(self) -> bool:
        """Whether to go on with a file that a filter may or may not let through."""
        self.guessed = True
        return self._guesses

    def give_up(self, sentence: str) -> None:
        self.met_unknown = True
        self.unresolved[sentence] = None

    def unreadable(self, source: str, reason: str) -> None:
        """Code that cannot be followed needs a human only if it looks destructive."""
        self.met_unknown = True
        if _DESTRUCTIVE.search(source):
            self.give_up(f"`{_excerpt(source)}` looks destructive, and {reason}.")

    def add(
        self,
        action: Action,
        word: str,
        cwd: str,
        program: str,
        recursive: bool = False,
        replaces: bool = False,
    ) -> None:
        """Record an effect. A write goes through a link, unless it `replaces` the link."""
        self.spend()
        if not word or (action in ("write", "format") and _STREAM.fullmatch(word)):
            return
        path = paths.real(word, cwd, follow=action in ("write", "format") and not replaces)
        if not known(path):
            self.met_unknown = True
            self.blind_actions.add(action)
            if action in ("delete", "format"):
                self.give_up(f"{program} would {action} `{_excerpt(path)}`, which is not known in advance.")
            return
        if action == "write" and _DISK.fullmatch(path):
            action = "format"
        if action == "delete":
            path = self.arrivals.origin(path, follow=word.endswith(("/", "/.")))
            recursive &= not path.startswith(tuple(self.temporary))
        if recursive and action != "write" and os.path.lexists(path):
            recursive = paths.is_folder(path)
        self.effects[Effect(action, path, recursive, program)] = None

    def interpret(self, language: Language, source: str, scope: Scope) -> list[str]:
        """Follow `source` in a process of its own, and return the lines that it prints."""
        if len(source) > MAX_TEXT:
            raise TooLarge("it is too long")
        if self._nesting >= MAX_NESTING:
            raise TooLarge("it is nested too deeply")
        if not known(source):
            self.unreadable(source, "part of it is not known in advance")
            return [source]
        # Imported here because the readers call each other, and most processes need only one.
        reader = importlib.import_module(f".{_READERS.get(language, language)}", __package__)
        self._nesting += 1
        output: list[str] = reader.run(language, source.replace("\0", ""), scope, self)
        self._nesting -= 1
        return output


def _excerpt(text: str) -> str:
    return " ".join(text[:120].split()) + ("..." if len(text) > 120 else "")
