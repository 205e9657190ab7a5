"""Word expansion in bash: braces, `~`, variables, splitting, globs and quotes.

It works on a word's text, because the grammar cuts words such as `$a/$b/c` in the wrong places.
"""

import glob
import os
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Literal

from . import paths
from .findings import Findings
from .model import Scope, TooLarge, Unknown, concat, derived, known

MAX_BRACE_WORDS = 5000
Piece = tuple[str, Literal["quoted", "bare", "split", "next word"]]

# "\0 number \0" stands for a substitution that the parser has found.
_DOLLAR = r"\0\d+\0|`(?:\\.|[^`\\])*`|\$\([^()]*\)|\$\{(?:[^{}]|\{[^{}]*\})*\}|\$(?:[A-Za-z_]\w*|[\d@*#?$!-])"
_QUOTED = rf"""\$?'[^']*'|"(?:\\.|{_DOLLAR}|[^"\\])*+"|\\."""
_TOKEN = re.compile(rf"""{_QUOTED}|{_DOLLAR}|[^\\'"$`\0]+|.""", re.DOTALL)
_TOKEN_IN_QUOTES = re.compile(rf"""\\[$`"\\\n]|{_DOLLAR}|[^\\$`\0]+|.""", re.DOTALL)
_OPAQUE = re.compile(f"{_QUOTED}|{_DOLLAR}", re.DOTALL)
_BRACES = re.compile(
    r"\{(?:([^{},]*,[^{}]*)|(-?\d{1,9}|[a-zA-Z])\.\.(-?\d{1,9}|[a-zA-Z])(?:\.\.([1-9]\d{0,8}))?)\}"
)
_PARAMETER = re.compile(
    r"([A-Za-z_]\w*|\d{1,9}|[@*])(?:\[([@*]|\d{1,9})\])?(?:(:?[-+?]|##?|%%?)(.*))?", re.DOTALL
)
_SET_BY_BASH = re.compile(
    r"S?RANDOM|\w*SECONDS|LINENO|E?UID|PPID|HOSTNAME|\w+TYPE|BASH\w*|OLDPWD|REPLY|OPTARG|_"
)
PLAIN = re.compile(r"[\w./:=,+@%^-]+")


class Words:
    def __init__(self, scope: Scope, findings: Findings, substitute: Callable[[str], str]) -> None:
        self.scope, self.findings, self.substitute = scope, findings, substitute

    def fields(self, raw: str) -> list[str]:
        if PLAIN.fullmatch(raw) or re.match(r"[A-Za-z]:\\[^$`\0]*$", raw):
            return [raw.rstrip()]
        return [field for word in self._braces(raw) for field in self._split(word)]

    def string(self, raw: str, quoted: bool = False) -> str:
        """Expand without splitting or globs, as in an assignment or (`quoted`) a here-document."""
        return concat(" " if kind == "next word" else text for text, kind in self._pieces(raw, quoted))

    def _braces(self, raw: str) -> list[str]:
        pending, words = [raw], []
        while pending:
            word = pending.pop()
            masked = _OPAQUE.sub(lambda quoted: "_" * len(quoted[0]), word) if "{" in word else ""
            if not known(word) or not (match := _BRACES.search(masked)):
                words.append(word)
                continue
            if match[1] is None:
                choices = self._range(match[2], match[3], int(match[4] or 1))
            else:
                cuts = [
                    match.start(),
                    *(i for i in range(*match.span()) if masked[i] == ","),
                    match.end() - 1,
                ]
                choices = [word[start + 1 : end] for start, end in pairwise(cuts)]
            self.findings.spend(len(choices))
            pending += [
                concat([word[: match.start()], choice, word[match.end() :]]) for choice in choices[::-1]
            ]
            if len(pending) + len(words) > MAX_BRACE_WORDS:
                raise TooLarge("its braces expand to too many words")
        return words

    def _range(self, first: str, last: str, step: int) -> list[str]:
        start, end = (ord(bound) if bound.isalpha() else int(bound) for bound in (first, last))
        numbers = range(start, end + 1, step) if start <= end else range(start, end - 1, -step)
        if len(numbers) > MAX_BRACE_WORDS or (len(numbers) > 3 and not self.findings.may_look()):
            return [Unknown(f"{{{first}..{last}}}")]
        if first.isalpha() and last.isalpha():
            return [chr(number) for number in numbers]
        width = max(len(first), len(last)) if re.match(r"0\d", first) else 0
        return [str(number).zfill(width) for number in numbers]

    def _split(self, raw: str) -> list[str]:
        fields: list[list[Piece]] = [[]]
        for text, kind in self._pieces(raw, False):
            if kind == "next word":
                fields.append([])
            elif kind == "split" and known(text):
                separators = concat(self.scope.variables.get("IFS", [" \t\n"]))
                for index, part in enumerate(re.split(f"[\0{re.escape(separators)}]", text)):
                    fields += [[]] if index else []
                    fields[-1] += [(derived(part, separators), "bare")] if part else []
            else:
                fields[-1].append((text, kind))
        words = [word for field in fields if field for word in self._glob(field)]
        return words if known(raw) else [Unknown(raw)]

    def _glob(self, field: list[Piece]) -> list[str]:
        word = concat(text for text, _ in field)
        bare = "".join(text if kind != "quoted" else "_" for text, kind in field)
        if not known(word) or not paths.WILDCARD.search(bare) or paths.foreign(word):
            return [word]
        pattern = "".join(glob.escape(text) if kind == "quoted" else text for text, kind in field)
        shopt = self.scope.variables.get("shopt", [])
        found = paths.glob(
            pattern,
            self.scope.cwd,
            self.findings,
            hidden="dotglob" in shopt,
            fold="nocaseglob" in shopt,
            deep="globstar" in shopt,
        )
        return found if found or "nullglob" in shopt else [word]

    def _pieces(self, raw: str, quoted: bool) -> Iterator[Piece]:
        if not quoted and (tilde := re.match(r"~([\w+-]*)(?=/|$)", raw)):
            other = Unknown(tilde[0]) if tilde[1] in ("+", "-") else os.path.expanduser(tilde[0])
            yield (other if tilde[1] else self.scope.home), "quoted"
            raw = raw[tilde.end() :]
        for token in (_TOKEN_IN_QUOTES if quoted else _TOKEN).findall(raw):
            if len(token) > 1 and (token[0] in "\0`" or (token[0] == "$" and token[1] != "'")):
                is_code = token[0] != "$" or token[1] == "("
                for index, value in enumerate(
                    [self.substitute(token)] if is_code else self._parameter(token)
                ):
                    if index:
                        yield "", "next word"
                    yield value, "quoted" if quoted else "split"
            elif token[0] == "\\" and len(token) == 2:
                yield token[1].strip("\n"), "quoted"
            elif quoted or len(token) == 1 or token[0] not in "$'\"":
                yield token, "quoted" if quoted else "bare"
            elif token == '""':
                yield "", "quoted"
            elif token[0] == '"':
                yield from self._pieces(token[1:-1], True)
            elif token[0] == "$":
                text = token[2:-1].replace("\\n", "\n").replace("\\t", "\t")
                yield (Unknown(token) if "\\" in text else text), "quoted"
            else:
                yield token[1:-1], "quoted"

    def _lookup(self, name: str) -> list[str]:
        scope = self.scope
        if name == "*" or (name.isdecimal() and name != "0"):
            arguments = self._lookup("@")
            return arguments if name == "*" or not known(*arguments) else arguments[int(name) - 1 : int(name)]
        if name in scope.variables:
            return scope.variables[name]
        if name == "PWD" or name in scope.env:
            return [scope.cwd if name == "PWD" else scope.env[name]]
        return [Unknown(f"${name}")] if scope.sourced or name == "0" or _SET_BY_BASH.fullmatch(name) else []

    def _parameter(self, token: str) -> list[str]:
        if not (match := _PARAMETER.fullmatch(token[2:-1] if token[1] == "{" else token[1:])):
            return [Unknown(token.replace("\0", ""))]
        name, index, operator, operand = match.groups("")
        values = self._lookup(name)
        if not known(*values):
            return [concat(values, " ") if not operator else Unknown(token.replace("\0", ""))]
        if name not in ("@", "*") and index not in ("@", "*"):
            values = values[int(index or 0) :][:1]
        is_set = any(values) if operator[:1] == ":" else bool(values)
        if operator[-1:] == "+" or (operator[-1:] == "-" and not is_set):
            return [self.string(operand) if is_set or operator[-1] == "-" else ""]
        if operator[-1:] == "?" and not is_set:
            return [Unknown(token)]
        if operator[:1] in ("#", "%"):
            values = [self._trim(value, operator, self.string(operand)) for value in values]
        return values if "@" in (name, index) else [concat(values, " ")]

    def _trim(self, value: str, operator: str, pattern: str) -> str:
        self.findings.spend(len(value) // 10)
        cuts = range(len(value) + 1)
        for cut in cuts if operator in ("#", "%%") else reversed(cuts):
            removed, kept = (value[:cut], value[cut:])[:: 1 if operator[0] == "#" else -1]
            if paths.matches(removed, pattern):
                return derived(kept, pattern)
        return derived(value, pattern)
