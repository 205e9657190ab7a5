"""Respell here-documents as `< <(printf ...)`. The grammar rejects `<<END; more`, and two on one line."""

import re
import shlex

_START = re.compile(r"""(?<!<)<<(-?)[ \t]*(['"\\]?)(\w+)['"]?""")


def without_heredocs(source: str) -> str:
    lines = iter(source.split("\n"))

    def inline(start: re.Match[str]) -> str:
        body: list[str] = []
        for line in lines:
            if (line := line.lstrip("\t") if start[1] else line) == start[3]:
                text = "\n".join(body)
                word = shlex.quote(text) if start[2] else '"' + text.replace('"', '\\"') + '"'
                return f"< <(printf %s {word})"
            body.append(line)
        raise EOFError

    try:
        return "\n".join([_START.sub(inline, line) for line in lines])
    except EOFError:
        return source
