"""The commands that would let an agent lift the guard, or approve its own request."""

import re
from itertools import pairwise

from snapstore.guard import ROW_ID
from snapstore.guard.effects.call import program_name

_VALUED_OPTIONS = ("--home", "--store", "--dsh", "--format", "--exclude", "--include")
# Any command that is not listed is a human's, so a new one is safe before anyone thinks of it.
_HARMLESS = (
    "check", "compose", "diff", "explain", "journal", "list", "log", "policy", "show", "snapshot", "status",
    "trash", "verify", "guard status", "guard test",
)  # fmt: skip
_PREVIEWS = {"fix": "--dry-run", "rollback": "--dry-run", "prune": "--dry-run", "delete": "--preview"}
_SWITCHES = ("--no-boot", "--force", "--no-home-confirm")
_CHANGING_OPTIONS = ("--to", "--keep")
_NAMES = re.compile(r"(dsh[-_])?snapstore(\[\w+\]|[=<>~@.].*)?")
_IMPORT = re.compile(r"\b(import|from)\s+snapstore\b")


def _is_harmless(args: list[str]) -> bool:
    args = args[: args.index("--")] if "--" in args else args
    words = [
        word
        for before, word in zip(["", *args], args, strict=False)
        if word[:1] != "-" and before not in _VALUED_OPTIONS
    ]
    if not words or args == [*words, "--help"]:
        return True
    name = " ".join(words[: 2 if words[0] == "guard" else 1])
    # After an option that takes a value, `--dry-run` is that value.
    is_preview = any(
        word == _PREVIEWS.get(name) and (before[:1] != "-" or "=" in before or before in _SWITCHES)
        for before, word in pairwise(args)
    )
    return (is_preview or name in _HARMLESS) and not any(a.startswith(_CHANGING_OPTIONS) for a in args)


def forbidden(programs: list[list[str]], source: str) -> str:
    """The first command that only a human may run."""
    for argv in programs:
        name = program_name(argv[0])
        is_looked_up = argv[0][:1] in "$`(" and "snapstore" in argv[0]
        if (_NAMES.fullmatch(name) or is_looked_up) and not _is_harmless(argv[1:]):
            return " ".join(argv)
        if name in ("pip", "pipx", "uv") and "uninstall" in argv and any(map(_NAMES.fullmatch, argv)):
            return " ".join(argv)
        if name == "plugin_manager" and any(ROW_ID in word for word in argv):
            return " ".join(argv)
        if name in ("python", "py") and (found := _IMPORT.search(source)):
            return found[0]
    return ""
