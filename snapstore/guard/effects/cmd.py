"""Follow a cmd.exe command. No tree-sitter grammar is at hand, and the syntax is small."""

import re
from functools import partial

from . import paths
from .findings import Findings
from .flow import Flow
from .model import Language, Scope, Unknown, concat, derived
from .programs import execute

_TOKEN = re.compile(r'&&|\|\||[&|()\n]|\d?>&\d|\d?>>?|<|(?:"[^"\n]*"?|\^.|[^\s&|()<>"^])+', re.DOTALL)
_SEPARATORS = ("&&", "||", "&", "|", "\n", "(", ")")
_CONDITION = re.compile(
    r"(?i)if (/i )?(not )?((exist|defined|errorlevel) \S+|\S+ (==|equ|neq|lss|leq|gtr|geq) \S+|\S+)"
)


def run(language: Language, source: str, scope: Scope, findings: Findings) -> list[str]:
    shell, scopes, operator = _Cmd(findings), [scope], "&"
    words: list[str] = []
    for token in [*_TOKEN.findall(source), "\n"]:
        if token not in _SEPARATORS:
            words.append(token)
            continue
        step = partial(shell.command, words)
        if words and operator in ("&&", "||"):
            scopes = shell.branch(scopes, *((step, None) if operator == "&&" else (None, step)))
        elif words:
            scopes = shell.then(scopes, step)
        words, operator = [], token if words or token != "(" else operator
        if token == "\n":
            scopes = [
                scope._replace(
                    env={**scope.env, **{k: concat(v) for k, v in scope.variables.items() if k.islower()}}
                )
                for scope in scopes
            ]
    return [Unknown(source)]


class _Cmd(Flow):
    def command(self, raws: list[str], scope: Scope) -> list[Scope]:
        argv: list[str] = []
        words = iter(raws)
        for raw in words:
            if re.fullmatch(r"\d?>>?|<", raw):
                file = _expand(next(words, ""), scope)
                if raw != "<" and file.lower() != "nul":
                    self.findings.add("write", file, scope.cwd, "redirection")
            elif not re.fullmatch(r"\d?>&\d", raw):
                argv.append(_expand(raw, scope))
        while argv and argv[0].lower().lstrip("@") in ("if", "else", "do"):
            condition = _CONDITION.match(" ".join(re.sub(r"\s|^$", "_", word) for word in argv).lstrip("@"))
            argv = argv[len(condition[0].split()) if condition else 1 :]
        if not argv:
            return [scope]
        # Switches may be glued to the command: rd/s/q.
        name, *glued = (
            re.split(r"(?=/)", argv[0].lstrip("@"))
            if re.match(r"@?\w+(/\w)+$", argv[0])
            else [argv[0].lstrip("@")]
        )
        args = glued + argv[1:]
        if name.lower() == "set":
            # A whole line is expanded before it runs, so the value shows only on the next one.
            variable, _, value = concat(args, " ").partition("=")
            is_plain = not variable.startswith("/")
            return [
                scope.assign(
                    variable.split(" ")[-1].lower(), [derived(value, *args) if is_plain else Unknown(value)]
                )
            ]
        if name.lower() in ("cd", "chdir", "pushd"):
            args = [paths.from_windows(concat((word for word in args if word.lower() != "/d"), " ")) or "."]
        elif name.lower() == "rmdir":
            name = "rd"
        elif name.lower() in ("forfiles", "start"):
            self.findings.unreadable(" ".join(args), f"{name} is not analysed")
        return execute([derived(name, argv[0]), *args], scope, [], self.findings)[0]


def _expand(raw: str, scope: Scope) -> str:
    pieces = []
    for token in re.findall(r'%\w+%|%[^%\s"]+%|%%?~?\w|!\w+!|\^.|[^%!^]+|.', raw, re.DOTALL):
        if re.fullmatch(r"%\w+%", token):
            name = token[1:-1].lower()
            value = scope.cwd if name == "cd" else scope.env.get(name) or scope.getenv(name)
            pieces.append(Unknown(token) if value is None else value)
        elif len(token) > 1 and token[0] in "%!":
            pieces.append(Unknown(token))
        else:
            pieces.append(token.removeprefix("^").replace('"', ""))
    return concat(pieces)
