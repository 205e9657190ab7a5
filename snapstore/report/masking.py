"""The one place that hides secrets. It searches text, so it also works on files that do not parse."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

Span = tuple[int, int]
HIDDEN = "***"
_NAME = (
    r"(?i:(?:token|secret|passw|passphrase|pwd|credential|cookie|bearer|signature|webhook|auth(?!or(?!i[sz]))"
    r"|(?:api|access|private|app|licen[sc]e)[ _-]?key|密钥|密鑰|秘钥|密码|密碼|令牌|口令)[\w-]{0,40}+"
    r"|keys?|(?<![a-z])(?:pass|pat|sig|dsn|sk|ak|session_?id))"
)
_QUOTED = (
    r""""(?:[^"\\\r\n]|\\.)*+"(?=[ \t]*(?:[,}\]#\r\n]|\Z))|'(?:[^'\r\n]|'')*+'(?=[ \t]*(?:[,}\]#\r\n]|\Z))"""
)
_ASSIGNMENT = rf"""({_NAME})["']?[ \t]*[:=：](?!`)[ \t]*({_QUOTED}|[^\r\n]*)"""
_SHAPES = (
    # Command-line options, as one string or as the items of a list.
    rf"""(?<![\w-])--?[\w-]{{0,40}}?{_NAME}["']?(?:,|\s{{1,80}}-(?=\s))?\s{{0,80}}(?<=[\s,])["']?(?!-)([^\s"',\]]+)""",
    # A pair such as `name: API_KEY` and `value: ...`, and a key that has lost its colon.
    rf"""{_NAME}["']?,?\s{{1,80}}["']?value["']?\s?:[ \t]*([^\r\n]+)""",
    rf"""(?m:^)[ \t"'-]{{0,80}}[\w-]{{0,40}}?{_NAME}["']?[ \t;]+([^\s:=]{{6,}})[ \t]*\r?(?m:$)""",
    r"(?i:\b(?:bearer|basic)[ \t]+)([\w.~+/=-]{8,})",
    r"://(?:[^\s/:@]*+:([^\s/]{1,200})|([^\s/:@]{16,200}))@",
    r"(-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*-----|\Z))",
    r"(?<![A-Za-z0-9])((?:sk|rk|pk|gh[pousr]|github_pat|glpat|xox[a-z]|npm|hf|gsk|tvly|pypi)[-_][\w-]{12,})",
    r"(?<![A-Za-z0-9])((?:AKIA|ASIA|AIza|LTAI|AKID)[\w-]{12,}|eyJ[\w-]{8,}+\.[\w.-]{8,})",
    r"(?<![\w-])([0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})",
)
_CHECKSUM_OR_RUN = r"sha\d+-[\w+/=]+|[A-Za-z0-9]{20,}[\w+=.-]*"
_HARMLESS = r"""["']?(?:true|false|null|~|\[\]|\{\}|[\^~]?\d+\.\d+\.\d+(?:-[a-z]+\.?\d*)?)?["']?,?"""
_COUNT = r"(?i:tokens|budget|limit|count|max|ttl|ms|seconds|length)$"
_UNPRINTABLE = "[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]"


def _lines_below(text: str, key: int, start: int, keep_keys: bool, brackets: bool) -> Iterator[Span]:
    """What a value spreads over: the lines indented deeper than its key, or a list at the same depth."""
    head = text[max(0, key - 400) : key].rpartition("\n")[2]
    depth = len(head) - len(head.lstrip(" \t-"))
    for line in re.compile(r"\n([ \t]*)(- +)?((?:[\w.-]+|\"[^\"\n]+\"):[ \t]*)?([^\r\n]*)").finditer(
        text, start
    ):
        indent, dash, name, rest = line.groups()
        inside = len(indent) > depth or (dash and keep_keys and len(indent) == depth)
        if (dash or name or rest) and not inside and not (brackets and not name and not dash):
            return
        yield line.start(3 if name and not keep_keys else 4), line.end()


def _assigned(text: str) -> Iterator[Span]:
    covered = 0
    for match in re.finditer(_ASSIGNMENT, text):
        name, value = match[1], match[2].rstrip()
        if match.start() < covered or (value.rstrip(",").isdigit() and re.search(_COUNT, name)):
            continue
        if value and re.fullmatch(_HARMLESS, value):
            continue
        if re.fullmatch(_QUOTED, value):
            yield match.start(2) + 1, match.end(2) - 1
            continue
        opens_block = bool(re.fullmatch(r"(?:[&!]\S+\s*)*(?:[|>][-+\d]*|[\[{])?(?:\s*#.*)?", value))
        if not opens_block:
            yield match.start(2), match.start(2) + len(value)
        keep_keys = opens_block and not re.search("[|>]", value)
        for span in _lines_below(text, match.start(), match.end(), keep_keys, not value or value[0] in "\"'"):
            covered = span[1]
            yield span


def _looks_random(run: str) -> bool:
    head = re.split(r"[\W_]", run)[0]
    if re.fullmatch(r"[0-9a-fA-F]{32,}", head):
        return True
    switches = len(re.findall(r"\d+|[a-z]+|[A-Z]+", head))
    return not re.match(r"sha\d+-", run) and bool(re.search(r"\d", head)) and switches * 5 >= len(head) + 10


def secret_spans(text: str) -> list[Span]:
    """Where secrets lie, by key name and by shape; in order, and never overlapping."""
    found = list(_assigned(text))
    for shape in _SHAPES:
        found += [match.span(match.lastindex or 0) for match in re.finditer(shape, text)]
    found += [match.span() for match in re.finditer(_CHECKSUM_OR_RUN, text) if _looks_random(match[0])]
    # A value that an alias carries to a secret key is a secret where it is written, too.
    if aliases := {text[start + 1 : end] for start, end in found if text[start : start + 1] == "*"}:
        anchors = re.finditer(r"&([\w-]+)[ \t]+([^\r\n]+)", text)
        found += [anchor.span(2) for anchor in anchors if anchor[1] in aliases]
    merged: list[Span] = []
    for start, end in sorted(span for span in found if span[0] < span[1]):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _replace(text: str, stand_in: Callable[[str], str]) -> str:
    pieces, position = [], 0
    for start, end in secret_spans(text):
        pieces += [text[position:start], stand_in(text[start:end])]
        position = end
    return "".join([*pieces, text[position:]])


def mask(text: str) -> str:
    return _replace(text, lambda secret: HIDDEN)


def mask_command(argv: list[str] | tuple[str, ...]) -> str:
    import shlex

    return mask(shlex.join(argv))


class Source:
    """A file's text, from which excerpts and messages are drawn without its secrets."""

    def __init__(self, text: str, all_secret: bool = False) -> None:
        self._text = text
        self._all_secret = all_secret
        self._spans = [(0, len(text))] if all_secret else secret_spans(text)

    def excerpt(self, start: int, end: int) -> str:
        """Stars take the place of a secret one for one, so that columns stay right."""
        characters = list(self._text[start:end])
        for first, last in self._spans:
            for at in range(max(first, start), min(last, end)):
                characters[at - start] = "*"
        return "".join(characters)

    def message(self, message: str, offset: int) -> str:
        """A message may repeat a secret, or quote a piece of the one that it points at."""
        if any(start <= offset <= end for start, end in self._spans):
            message = re.sub(r'"[^"]*"', f'"{HIDDEN}"', message)
        for start, end in () if self._all_secret else self._spans:
            if end - start > 5:
                message = message.replace(self._text[start:end], HIDDEN)
        return mask(message)


class Numbering:
    """Gives each secret its own number, which shows that one changed and nothing else about it."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def _stand_in(self, secret: str) -> str:
        return f"<secret {self._numbers.setdefault(secret, len(self._numbers) + 1)}>"

    def text(self, text: str) -> str:
        """Line ends stay, so line numbers do."""
        return _replace(
            text, lambda secret: re.sub(r"[^\r\n]+", lambda line: self._stand_in(line[0]), secret)
        )

    def value(self, value: Any, key: str = "", secret: bool = False) -> Any:
        """A parsed value, as found under `key`, with its secrets replaced."""
        named = bool(re.search(rf"{_NAME}$", key))
        if isinstance(value, dict):
            pair = str(value.get("name", ""))
            return {
                self.text(name): self.value(item, pair if name == "value" else name, secret or named)
                for name, item in value.items()
            }
        if isinstance(value, list):
            options = ["", *(item if isinstance(item, str) and item[:1] == "-" else "" for item in value)]
            return [
                self.value(item, option, secret or named)
                for item, option in zip(value, options, strict=False)
            ]
        if value is None or isinstance(value, bool) or value == "":
            return value
        if not isinstance(value, str):
            return (
                self._stand_in(json.dumps(value))
                if (secret or named) and not re.search(_COUNT, key)
                else value
            )
        return self._stand_in(value) if secret or named else self.text(value)


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or reorder its line. An invalid byte shows as `\\xNN`."""

    def escape(match: re.Match[str]) -> str:
        code = ord(match[0])
        return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else ascii(match[0])[1:-1]

    return text if text.isprintable() else re.sub(_UNPRINTABLE, escape, text)
