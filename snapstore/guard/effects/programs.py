"""The table of programs that all shells share. Importing a module enters its programs."""

from . import archives, cmdlets, editors, file_tools, find, git, mirrors, packages, printers, wrappers
from .call import execute

__all__ = [
    "archives", "cmdlets", "editors", "execute", "file_tools", "find", "git", "mirrors", "packages",
    "printers", "wrappers",
]  # fmt: skip
