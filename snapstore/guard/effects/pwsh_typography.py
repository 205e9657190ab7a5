"""PowerShell reads typographic quotes, dashes and spaces as plain ones. Its grammar does not."""

import re

from .pwsh_masking import SUBEXPRESSION

_SINGLE, _DOUBLE = "'\u2018-\u201b", '"\u201c-\u201e'
_IN_SINGLE = re.compile(f"[{_SINGLE}]([{_SINGLE}])")
_IN_DOUBLE = re.compile(f"`.|[{_DOUBLE}]([{_DOUBLE}])|{SUBEXPRESSION}", re.DOTALL)
_TOKEN = re.compile(
    rf"`.|<#.*?#>|(?<![^\s;|(){{}}])#[^\n]*"
    rf"|@[{_SINGLE}](?P<here_single>\r?\n.*?\n)[{_SINGLE}]@|@[{_DOUBLE}](?P<here_double>\r?\n.*?\n)[{_DOUBLE}]@"
    rf"|[{_SINGLE}](?P<single>(?:[{_SINGLE}]{{2}}|[^{_SINGLE}])*+)[{_SINGLE}]"
    rf"|[{_DOUBLE}](?P<double>(?:`.|[{_DOUBLE}]{{2}}|{SUBEXPRESSION}|[^{_DOUBLE}`])*+)[{_DOUBLE}]"
    r"|(?<![^\s({])(?P<dash>[\u2013-\u2015])(?=[A-Za-z])|(?P<space>[^\S\0-\x7f])",
    re.DOTALL,
)


def plain(source: str) -> str:
    """Respell them where they are syntax. In a name such as "Ann\u2019s notes" they stand for themselves."""
    return source if source.isascii() else _TOKEN.sub(_respell, source)


def _respell(token: re.Match[str]) -> str:
    kind = token.lastgroup or ""
    text = token[kind or 0]
    # Of a doubled quote, the second is the one that is meant.
    if kind == "single":
        return "'" + _IN_SINGLE.sub(lambda pair: pair[1].replace("'", "''"), text) + "'"
    if kind == "double":
        return '"' + _IN_DOUBLE.sub(lambda m: f"`{m[1]}" if m[1] else plain(m[0]), text) + '"'
    spellings = {"here_single": f"@'{text}'@", "here_double": f'@"{text}"@', "dash": "-", "space": " "}
    return spellings.get(kind, text)
