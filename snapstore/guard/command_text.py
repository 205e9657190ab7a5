"""A command line without its secrets, and with everything else.

In a file a secret runs to the end of its line. In a command it ends with its word, and what follows may be
the very delete that a human is asked about.
"""

import re

from snapstore.report.masking import HIDDEN, secret_spans

_QUOTED = re.compile(r"""'[^']*+'|"(?:[\\`].|[^"])*+\"""", re.DOTALL)
_TOKEN = re.compile(
    r"""(?P<text>\#[^\n]*|<<-?[ \t]*['"\\]?(\w+).*?(?:\n\t*\2$|\Z)|@(['"])\r?\n.*?(?:\n\3@|\Z))"""
    r"|(?P<operator>[;&|<>\n])"
    rf"""|(?:{_QUOTED.pattern}|['"].*|\$\([^()]*\)|\\.|[^\s;&|<>])++""",
    re.DOTALL | re.MULTILINE,
)


def masked(command: str, most: int) -> str:
    """It stops once it has more than `most` characters, since each secret may cost another search."""
    tokens, shown, position = list(_TOKEN.finditer(command)), "", 0
    while len(shown) <= most:
        offset = position
        for first, last in secret_spans(command[offset:]):
            limit = _limit(command, tokens, offset + first)
            shown += command[position : offset + first] + HIDDEN
            position = min(offset + last, limit)
            if position == limit:
                break  # it may have covered other secrets, so the rest is searched anew
        else:
            return shown + command[position:]
    return shown


def _limit(command: str, tokens: list[re.Match[str]], start: int) -> int:
    """Where a secret that begins at `start` ends at the latest."""
    for token in (token for token in tokens if token.end() > start):
        if token.lastgroup == "operator" and token.start() > start:
            return start + max(1, len(command[start : token.start()].rstrip()))
        # A value that stands apart from its name, as in `echo password: two words`, may go on.
        if token.start() >= start or not command[start : token.end()].strip("'\","):
            continue
        if token.lastgroup or not _QUOTED.fullmatch(token[0]):
            return token.end()
        # The string may be a command itself, as with `sh -c`.
        inner = _QUOTED.finditer(command, token.start() + 1, token.end() - 1)
        return next((each for each in inner if each.start() < start < each.end() - 1), token).end() - 1
    return len(command)
