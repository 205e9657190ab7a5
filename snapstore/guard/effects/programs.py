"""The table of programs that all shells share. Importing a module enters its programs."""

from . import cmdlets, file_tools, find, git, mirrors, printers, wrappers
from .call import execute

__all__ = ["cmdlets", "execute", "file_tools", "find", "git", "mirrors", "printers", "wrappers"]
