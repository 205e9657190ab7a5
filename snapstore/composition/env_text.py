"""The names that a `.env` file sets, as Node's parseEnv finds them."""

import re
from collections.abc import Iterator

_ASSIGNMENT = r"""(?m)^[ \t]*(?:export +)?([^\s#=][^=\n]*+)=(?:\r?\n|\s*(?:"[^"]*"|'[^']*'|`[^`]*`|.*))"""


def assignments(text: str) -> Iterator[tuple[str, int]]:
    """Each name with its offset. A quoted value may span lines, and after `= ` Node takes the next line."""
    return ((match[1].rstrip(), match.start(1)) for match in re.finditer(_ASSIGNMENT, text))
