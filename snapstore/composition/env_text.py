"""The names that a `.env` file sets, as Node's parseEnv finds them."""

import re
from collections.abc import Iterator

_ASSIGNMENT = r"""(?m)^[ \t]*(?:export +)?([^\s#=][^=\n]*+)=[ \t]*(?:"[^"]*"|'[^']*'|`[^`]*`)?"""


def assignments(text: str) -> Iterator[tuple[str, int]]:
    """Each name with its offset. A quoted value may span lines."""
    return ((match[1].rstrip(), match.start(1)) for match in re.finditer(_ASSIGNMENT, text))
