"""The one place that hides secrets. It searches text, so it also works on files that do not parse."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

Span = tuple[int, int]
HIDDEN = "***"
_IN_A_LIST = "-"
_CHINESE_NAMES = "密钥|密鑰|秘钥|私钥|私鑰|密码|密碼|令牌|口令|凭证|憑證|凭据|憑據|授权码|授權碼"
# A name with bytes that cannot be read may be any name.
_NAME = (
    r"(?i:(?:token|secret|passw|passphrase|pwd|credential|cookie|bearer|signature|webhook|auth(?!or(?!i[sz]))"
    rf"|(?:api|access|private|app|licen[sc]e)[ _-]?key|{_CHINESE_NAMES}|[\ufffd\udc80-\udcff])[\w-]{{0,40}}+"
    r"|key(?:s|[_-]?(?:\d{1,3}|id|value|hex|data|base64))?"
    r"|(?<![a-z])(?:pass|pat|sig|dsn|p?sk|ak|jwt|session_?id))"
)
_QUOTED = (
    r""""(?:[^"\\\r\n]|\\.)*+"(?=[ \t]*(?:[,}\]#\r\n]|\Z))|'(?:[^'\r\n]|'')*+'(?=[ \t]*(?:[,}\]#\r\n]|\Z))"""
)
# The full-width colon as GBK saves it, and as GBK and cp1252 misread it.
_DAMAGED_COLONS = ("\udca3\udcba", "锛", "ï¼š")
_ASSIGNMENT = rf"""({_NAME})\\?["'”’]?[^\S\r\n]*+[:=：](?!`)[ \t]*({_QUOTED}|[^\r\n]*)"""
_ARGUMENT = r"""(?:"([^"\r\n]{1,400})"|'([^'\r\n]{1,400})'|["']?(?!-)((?:[^\s"',\]]|,(?=\w))+))"""
_NAMED_SHAPES = (
    # Command-line options, as one string or as the items of a list.
    rf"""(?<![\w-])--?[\w-]{{0,40}}?{_NAME}["']?(?:,|\s{{1,80}}-(?=\s))?\s{{0,80}}(?<=[\s,]){_ARGUMENT}""",
    rf"""\bset[ \t]\S{{0,80}}?{_NAME}[ \t]+{_ARGUMENT}""",
    # A pair in a list of pairs, as headers are written.
    rf"""(?:[\[-]|\],)\s{{0,80}}+\[ ?["']?[\w-]{{0,40}}?{_NAME}["']?, ?{_ARGUMENT} ?\]""",
    # A pair such as `name: API_KEY` and `value: ...`, and a key that has lost its colon.
    rf"""{_NAME}["']?,?\s{{1,80}}+(?:\w{{1,40}}: .{{0,80}}+\s{{1,80}}+)?"""
    r"""["']?value["']?\s?:[ \t]*([^\r\n]+)""",
    rf"""\bvalue["']?:[ \t]*+(.{{1,400}}+)\s{{1,80}}+["']?(?:name|key)["']?: ["']?[\w-]{{0,40}}?{_NAME}\b""",
    rf"""(?m:^)[ \t"'-]{{0,80}}[\w-]{{0,40}}?{_NAME}["']?[ \t;]+([^\s:=]{{6,}})[ \t]*\r?(?m:$)""",
)
_SHAPES = (
    r"""(?<![\w-])(?:-u|--user)["']?[ ,]{1,2}["']?[^\s:]{0,80}:([^\s"',\]]+)""",
    r"""\b(?:mysql|mariadb)[\w.-]*+ [^\r\n;|&]{0,200}?(?<= )-p["']?([^\s"']+)""",
    r"(?i:\b(?:bearer|basic)[ \t]+)([\w.~+/=-]{8,})",
    r"://(?:([^\s/:@]{16,200}+(?::[^\s/]{1,200})?)|[^\s/:@]*+:(?!\d+/)(\S{1,200}))@",
    r"(?:hooks\.slack\.com/services|/api/webhooks|/bot/v2/hook)/([\w/-]+)",
    r"(-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*-----|\Z))",
    r"(?<![A-Za-z0-9])((?:sk|rk|pk|gh[pousr]|github_pat|glpat|xox[a-z]|npm|hf|gsk|tvly|pypi)[-_][\w-]{12,})",
    r"(?<![A-Za-z0-9])((?:AKIA|ASIA|AIza|LTAI|AKID)[\w-]{12,}|eyJ[\w-]{8,}+\.[\w.-]{8,})",
    r"(?<![\w-])([0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})",
)
_CHECKSUM_OR_RUN = r"sha\d+-[\w+/=]+|[A-Za-z0-9]{20,}[\w+=.-]*"
_HARMLESS = r"""["']?(?:true|false|null|~|\[\]|\{\}|[\^~]?\d+\.\d+\.\d+(?:-[a-z]+\.?\d*)?)?["']?,?"""
_COUNT = r"(?i:tokens|budget|limit|count|max|ttl|ms|seconds|length)$"
_UNPRINTABLE = "[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]"


def _unreadable_if_misread(name: re.Match[str]) -> str:
    """The last byte of a misread name is often lost."""
    wanted = [each.encode()[:-1] for each in _CHINESE_NAMES.split("|")]
    readings = (
        name[0].encode(codec, "ignore") for codec in ("gb18030", "cp950", "cp932", "cp1252", "latin-1")
    )
    return "\ufffd" * len(name[0]) if any(each in data for data in readings for each in wanted) else name[0]


def _searchable(text: str) -> str:
    """Of the same length, with LF for a lone CR, and misread names of secrets marked as unreadable."""
    text = re.sub(r"\r(?!\n)", "\n", text) if "\r" in text else text
    if text.isascii():
        return text
    for colon in _DAMAGED_COLONS:
        text = text.replace(colon, ":".ljust(len(colon)))
    return re.sub(r"""(?<![^\0-\x7f])[^\0-\x7f]{3,}+\??(?=["' ]?[:=])""", _unreadable_if_misread, text)


def _names_a_secret(name: str) -> bool:
    return bool(re.search(rf"{_NAME}:$", _searchable(name + ":")))


def _is_secret_option(argument: object) -> bool:
    return (
        isinstance(argument, str)
        and argument[:1] == "-"
        and "=" not in argument
        and _names_a_secret(argument)
    )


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
        if value and re.fullmatch(_HARMLESS, value) and not value.endswith(("[]", "{}")):
            continue
        if re.fullmatch(_QUOTED, value):
            yield match.start(2) + 1, match.end(2) - 1
            continue
        opens_block = bool(
            re.fullmatch(r"(?:[&!]\S+\s*)*(?:[|>][-+\d]*|[\[{]|\[\],?|\{\},?)?(?:\s*#.*)?", value)
        )
        if not opens_block:
            yield match.start(2), match.start(2) + len(value)
        elif word := re.search(r"(?:^|\s)(?!!!\w+(?:\s|$))([&!#]\S+)", value):
            # YAML takes an unquoted password that starts so for an anchor, a tag or a comment.
            yield match.start(2) + word.start(1), match.start(2) + word.end(1)
        keep_keys = opens_block and not re.search("[|>]", value)
        brackets = not value or value[0] in "\"'" or (value[0] == "[" and "]" not in value)
        for span in _lines_below(text, match.start(), match.end(), keep_keys, brackets):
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
    # Compiling the patterns with a name in them would be a tenth of a snapshot's time.
    has_name = re.search(_NAME, text := _searchable(text))
    found = list(_assigned(text)) if has_name else []
    for shape in _SHAPES + _NAMED_SHAPES if has_name else _SHAPES:
        found += [match.span(match.lastindex or 0) for match in re.finditer(shape, text)]
    found += [match.span() for match in re.finditer(_CHECKSUM_OR_RUN, text) if _looks_random(match[0])]
    # A value that an alias carries to a secret key is a secret where it is written, too.
    if aliases := {name for start, end in found for name in re.findall(r"\*([\w-]+)", text[start:end])}:
        anchors = re.finditer(r"&([\w-]+)\s+([^\r\n]+)", text)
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

    pairs = zip(("", *argv), argv, strict=False)
    return mask(
        " ".join(HIDDEN if _is_secret_option(before) else shlex.quote(mask(each)) for before, each in pairs)
    )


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
        self.secrets: dict[str, int] = {}
        # By identity: an alias carries the very same string to a key that says nothing.
        self._hidden: dict[int, str] = {}

    def _stand_in(self, secret: str) -> str:
        return f"<secret {self.secrets.setdefault(secret, len(self.secrets) + 1)}>"

    def text(self, text: str) -> str:
        """Line ends stay, so line numbers do."""
        return _replace(
            text, lambda secret: re.sub(r"[^\r\n]+", lambda line: self._stand_in(line[0]), secret)
        )

    def value(self, value: Any, key: str = "", secret: bool = False) -> Any:
        """A parsed value, as found under `key`, with its secrets replaced."""
        named = _names_a_secret(key)
        if isinstance(value, dict):
            pair = str(value.get("name", value.get("key", "")))
            return {
                # YAML reads `{word}` as a key with no value.
                self._stand_in(name) if (secret or named) and item is None else self.text(name): self.value(
                    item, pair if name == "value" else name, secret or named
                )
                for name, item in value.items()
            }
        if isinstance(value, list):
            names = ["", *(item if _is_secret_option(item) else "" for item in value)]
            if key == _IN_A_LIST and len(value) == 2:
                names[1] = str(value[0])
            return [
                self.value(item, name or _IN_A_LIST, secret or named)
                for item, name in zip(value, names, strict=False)
            ]
        if value is None or isinstance(value, bool) or value == "":
            return value
        if not isinstance(value, str):
            return (
                self._stand_in(json.dumps(value))
                if (secret or named) and not re.search(_COUNT, key)
                else value
            )
        if (secret or named) and len(value) > 1:
            self._hidden[id(value)] = value
        return self._stand_in(value) if secret or named or id(value) in self._hidden else self.text(value)


def mask_values(text: str, parsed: Any) -> str:
    """`text` without the secrets of a parsed document, which it may repeat with no name beside them."""
    (numbering := Numbering()).value(parsed)
    for secret in sorted(numbering.secrets, key=len, reverse=True):
        text = text.replace(secret, HIDDEN) if len(secret) > 3 else text
    return text


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or reorder its line. An invalid byte shows as `\\xNN`."""

    def escape(match: re.Match[str]) -> str:
        code = ord(match[0])
        return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else ascii(match[0])[1:-1]

    return text if text.isprintable() else re.sub(_UNPRINTABLE, escape, text)
