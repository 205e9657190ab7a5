"""The code pages that UTF-8 gets misread as, with the quirks of Windows' own decoders."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

# Neither byte occurs in UTF-8, so they can stand among the bytes that a text is turned back into.
LOST = "\xff"
FOREIGN = "\xfe"


class CodePage(NamedTuple):
    name: str
    codecs: tuple[str, ...]  # the first is closest to Windows; the others add characters
    handicap: int  # bits: how much rarer this accident is than the commonest
    lead_bytes: bytes = b""  # a character class; empty for a single-byte page
    placeholder: str = "?"  # what Windows writes for bytes that it cannot decode


GBK = CodePage("GBK", ("gbk", "gb18030"), 0, rb"\x81-\xfe")
DOUBLE_BYTE = (
    GBK,
    CodePage("GBK", ("gb18030",), 1, rb"\x81-\xfe"),
    CodePage("Big5", ("cp950", "big5"), 2, rb"\x81-\xfe"),
    CodePage("Shift-JIS", ("cp932", "shift_jis"), 2, rb"\x81-\x9f\xe0-\xfc", "・"),
    CodePage("Windows-949", ("cp949",), 4, rb"\x81-\xfe"),
)
SINGLE_BYTE = (
    CodePage("Windows-1252", ("cp1252", "latin-1"), 0),
    CodePage("Windows-1251", ("cp1251",), 2),
    CodePage("Windows-1250", ("cp1250",), 3),
    CodePage("code page 437", ("cp437",), 3),
    CodePage("code page 850", ("cp850",), 4),
    CodePage("code page 866", ("cp866",), 5),
    CodePage("code page 852", ("cp852",), 6),
    CodePage("Windows-1254", ("cp1254",), 5),
    CodePage("Windows-1253", ("cp1253",), 6),
    CodePage("Windows-1255", ("cp1255",), 6),
    CodePage("Windows-1256", ("cp1256",), 6),
    CodePage("Windows-1257", ("cp1257",), 6),
    CodePage("Windows-874", ("cp874",), 6),
    CodePage("Mac Roman", ("mac_roman",), 6),
)


class _ByteTable(dict[int, str]):
    """A table for `str.translate` that fills itself, since building one whole takes too long."""

    def __init__(self, page: CodePage) -> None:
        self.page = page

    def __missing__(self, point: int) -> str:
        self[point] = encoded = _encode(self.page, chr(point))
        return encoded


_byte_table = cache(_ByteTable)


def to_bytes(text: str, page: CodePage) -> str:
    """Return the bytes that `page` reads as `text`, one character each, with LOST and FOREIGN among them."""
    return text.translate(_byte_table(page))


def _encode(page: CodePage, char: str) -> str:
    if char in ("?", "\ufffd", page.placeholder):
        return LOST
    if char == "€" and page is GBK:
        return "\x80"
    if "\ue000" <= char <= "\uf8ff" and char in _private_use(page):
        return _private_use(page)[char].decode("latin-1")
    for codec in page.codecs:
        if 0 < len(encoded := char.encode(codec, "ignore")) <= 2:
            return encoded.decode("latin-1").replace(LOST, FOREIGN)
    # Windows passes a byte that has no character through as a control character.
    return char if "\x80" <= char <= ("\x80" if page.lead_bytes else "\x9f") else FOREIGN


@cache
def _private_use(page: CodePage) -> dict[str, bytes]:
    """Return the private-use characters of Windows' version of `page` that Python's codecs lack."""
    if page is GBK:
        table = {chr(0xE7E7 + index): bytes((0xA9, 0x89 + index)) for index in range(13)}
        return table | {"\ue76c": b"\xa2\xe3", "\ue7c7": b"\xa8\xbc", "\ue7c8": b"\xa8\xbf"}
    if page.name == "Big5":
        leads = (*range(0xFA, 0xFF), *range(0x8E, 0xA1), *range(0x81, 0x8E), *range(0xC6, 0xC9))
        trails = (*range(0x40, 0x7F), *range(0xA1, 0xFF))
        pairs = [bytes((lead, trail)) for lead in leads for trail in trails if lead != 0xC6 or trail > 0xA0]
        return {chr(point): pair for point, pair in enumerate(pairs, 0xE000)}
    return {}


def decoders(page: CodePage) -> Iterator[Callable[[bytes], str]]:
    """Yield the ways in which programs decode `page`. They differ in what they do with invalid bytes."""
    for codec in page.codecs:
        yield partial(_decode_like_python, codec, "?")
        yield partial(_decode_like_python, codec, "\ufffd")
        yield partial(_decode_like_python, codec, "")
    for placeholder in dict.fromkeys((page.placeholder, "?", "\ufffd")):
        yield partial(_decode_like_windows, page, placeholder, True)
    if page.lead_bytes:
        yield partial(_decode_like_windows, page, "\ufffd", False)  # browsers and Node


def _decode_like_python(codec: str, placeholder: str, data: bytes) -> str:
    return data.decode(codec, "replace").replace("\ufffd", placeholder)


def _decode_like_windows(page: CodePage, placeholder: str, swallows_ascii: bool, data: bytes) -> str:
    pair = b"[" + page.lead_bytes + b"].|" if page.lead_bytes else b""
    pieces = []
    for unit in re.findall(rb"[\x00-\x7f]+|" + pair + b".", data, re.DOTALL):
        if unit.isascii():
            pieces.append(unit.decode())
        elif char := _windows_character(page, unit):
            pieces.append(char)
        else:
            pieces.append(placeholder if swallows_ascii else placeholder + unit.decode("ascii", "ignore"))
    return "".join(pieces)


@cache
def _private_use_by_bytes(page: CodePage) -> dict[bytes, str]:
    return {pair: char for char, pair in _private_use(page).items()}


@cache
def _windows_character(page: CodePage, unit: bytes) -> str | None:
    if unit in _private_use_by_bytes(page):
        return _private_use_by_bytes(page)[unit]
    for codec in page.codecs:
        try:
            return unit.decode(codec)
        except UnicodeDecodeError:
            continue
    if unit == b"\x80":
        return "€" if page.name == "GBK" else "\x80"
    return None if page.lead_bytes or unit > b"\x9f" else unit.decode("latin-1")
