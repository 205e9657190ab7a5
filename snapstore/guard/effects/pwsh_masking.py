"""Make PowerShell readable for its tree-sitter grammar.

The grammar rejects everyday arguments such as `./x.ps1`, `--format=%h` and `$env:TEMP\\x`. So bare words
and strings are overwritten with filler of the same length: the tree then gives the structure, and its
offsets give the words in the original.
"""

import re

SUBEXPRESSION = r"\$\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)"
STRING = rf"""@'\r?\n.*?\n'@|@"\r?\n.*?\n"@|'(?:''|[^'])*+'|"(?:`.|""|{SUBEXPRESSION}|[^"`])*+\""""
VARIABLE = r"\$(?:\{[^{}]*\}|(?:\w+:)?\w+|[?$^])"
_END = r"(?![^\s;|&(){},>])"
_TOKEN = re.compile(
    rf"""(?P<blank>[ \t\r]+|`\r?\n|<#.*?#>|#[^\n]*)|(?P<pipe>(?:\|\|?|&&)\s*)|(?P<end>[;\n])
    |(?P<open>[$@]?\(|@?\{{)|(?P<close>[)}}](?:\.\w+|\[-?\d+\])*)|(?P<redirect>[\d*]?>(?:&\d|>)?)
    |(?P<string>{STRING})""".replace("\n    ", "").encode(),
    re.DOTALL,
)
_BARE = re.compile(
    rf"""(?:{STRING}|{SUBEXPRESSION}|\$\{{[^{{}}]*\}}|`.|[^\s;|&(){{}},'"])++""".encode(), re.DOTALL
)
_VALUE = re.compile(rf"{VARIABLE}(?:\.\w+|\[-?\d+\])*+{_END}".encode())
_ATOM = re.compile(rf"{VARIABLE}|-?\w+|,\s*|.".encode(), re.DOTALL)
_CHOICE = re.compile(rb"\?\?|(?<=\s)[?:](?=\s)")
_EXPRESSION = re.compile(
    rb"[$\[!+,-]|[\d.]*\d(?:[kmg]b)?(?![\w/])|(?:if|else|elseif|foreach(?=\s*\()|for|while|do|until|switch|try"
    rb"|catch|finally|function|filter|param|begin|process|end|trap|class|enum)(?![\w.-])",
    re.IGNORECASE,
)


def mask(source: bytes) -> bytes:
    masked = bytearray()
    # "start" of a statement, "arguments" of a command, or inside an "expression".
    mode, in_table = "start", False
    outer: list[tuple[str, bool]] = []
    switches: list[int] = []  # the depth at which each open switch has its clauses
    while (position := len(masked)) < len(source):
        match = _TOKEN.match(source, position)
        kind = match.lastgroup if match else None
        token = (match or _ATOM.match(source, position) or [b" "])[0]
        if kind == "blank":
            token = b" " * len(token)
        elif kind == "pipe":
            token, mode = token.strip().ljust(len(token)), "start"
        elif kind == "end":
            mode = "expression" if in_table else "start"
        elif kind == "open":
            outer.append(("expression" if mode == "start" else mode, in_table))
            in_table = token == b"@{"
            mode = "expression" if in_table else "start"
        elif kind == "close":
            mode, in_table = outer.pop() if outer else (mode, False)
            if token == b"}" and switches[-1:] == [len(outer) + 1]:
                switches.pop()
            elif token == b"}" and switches[-1:] == [len(outer)] and source.startswith(b"} ", position):
                token, mode = b"};", "expression"  # the grammar wants an end after each clause
        elif kind == "redirect":
            mode = "arguments"
        elif mode == "expression" and (choice := _CHOICE.match(source, position)):
            token = b"+".rjust(len(choice[0]))  # the grammar has neither `??` nor `? :`
        elif mode == "expression" or (mode == "start" and (kind or _EXPRESSION.match(source, position))):
            switches += [len(outer) + 1] if mode == "start" and token.lower() == b"switch" else []
            mode = "start" if token == b"=" or token.lower() == b"in" else "expression"
            token = b"'" + b"x" * (len(token) - 2) + b"'" if kind else token
        elif token[:1] in b",&" or (mode == "start" and source[position : position + 2] == b". "):
            # Commas are read back from the original, and a final & only sends the command to the background.
            token = token if mode == "start" else b" " * len(token) if token != b"&" else b";"
            mode = "start" if token == b";" else "arguments"
        elif value := _VALUE.match(source, position):
            token = value[0]
        elif bare := _BARE.match(source, position):
            token, mode = (
                b"x" * len(bare[0]),
                "start" if bare[0].lower() == b"return" and mode == "start" else "arguments",
            )
            token = b"return" if mode == "start" else token
        masked += token
    return bytes(masked)
