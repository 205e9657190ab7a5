"""Read bytes that are not valid UTF-8, and tell how sure the reading is.

Every encoding that decodes the bytes is priced by how unlikely its text is. General detectors
need more text than a patch file has: they name short GBK as cp949 or Big5.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from ._common_characters import LATIN_ALPHABETS
from ._surprise import ASCII_BITS, surprise

# Bits by which each encoding is rarer among users than GBK. The rarest are here mainly as rivals,
# so that their text is not taken for certain as something else.
_HANDICAPS = {
    "gbk": 0, "cp1252": 1, "cp950": 3, "cp932": 3, "cp949": 4, "cp1251": 4, "gb18030": 6, "cp1250": 6,
    "cp1254": 7, "euc_jp": 8, "cp850": 8, "cp437": 8, "cp866": 8, "cp1253": 9, "cp1255": 9, "cp1256": 9,
    "cp1257": 9, "cp874": 9, "cp852": 10, "koi8_r": 10, "big5hkscs": 10, "iso8859_2": 10, "iso8859_15": 10,
    "mac_roman": 10, "koi8_u": 11, "cp1258": 11, "iso8859_5": 12, "iso8859_7": 12, "mac_cyrillic": 12,
}  # fmt: skip

# What an encoding can hold but its users seldom write, and the extra bits for each such character.
_UNUSUAL = {
    "gbk": ("[ぁ-ヶА-я]", 2),
    "gb18030": ("[ぁ-ヶА-я]", 2),
    "cp950": ("[ぁ-ヶА-я]", 5),
    "big5hkscs": ("[ぁ-ヶА-я]", 5),
    "cp949": ("[ぁ-ヶА-я一-鿿]", 4),
}

_DOUBLE_BYTE = ("gbk", "gb18030", "cp950", "big5hkscs", "cp932", "euc_jp", "cp949")
_LATIN = ("cp1250", "cp1252", "cp1254", "cp1257", "cp850", "cp852")

# The most bits that real text takes for each byte outside ASCII.
_DOUBLE_BYTE_TEXT_BITS = 7
_LATIN_TEXT_BITS = 9
# Bits by which the best reading must beat every other to be certain, and may beat one that is still offered.
_CERTAIN_LEAD = 20
_CERTAIN_LEAD_PER_BYTE = 0.3
_CERTAIN_MIN_BYTES = 6
_PLAUSIBLE_LEAD = 30
_MAX_READINGS = 4
# Bits that decide a line which is valid in both UTF-8 and the encoding, whatever its neighbours are.
_CLEAR = 12


class Reading(NamedTuple):
    encoding: str  # a Python codec name
    text: str  # the whole file


class _Candidate(NamedTuple):
    reading: Reading
    bits: float
    line_bits: list[float]  # of each line that is not UTF-8
    doubtful: bool


def read_as(data: bytes, encoding: str, known: Collection[str] = ()) -> str | None:
    """Return `data` as text in `encoding`, with its UTF-8 lines kept; None if it does not decode.

    A line that can be read both ways is read as one of the `known` lines, if it can be.
    """
    try:
        if b"\r\n#".decode(encoding, "replace") != "\r\n#":
            return data.decode(encoding)  # UTF-16 and the like cannot share a file with UTF-8
        candidate = _read(_segments(data), encoding, known)
    except LookupError, ValueError:
        return None
    return candidate.reading.text if candidate else None


def plausible_readings(data: bytes) -> tuple[list[Reading], bool]:
    """Return the likely readings of `data`, best first, and whether the first is certain.

    There are none for UTF-8 that is sound, or that has merely lost some bytes.
    """
    segments = _segments(data)
    invalid = [segment for segment in segments if _decode(segment, "utf-8") is None]
    if not invalid:
        return [], False
    by_text: dict[str, _Candidate] = {}
    for encoding in _HANDICAPS:
        if candidate := _read(segments, encoding):
            by_text.setdefault(candidate.reading.text, candidate)
    ranked = sorted(by_text.values(), key=_total_bits)
    best = ranked[0]  # some code pages decode any bytes
    amid_utf8 = any(not segment.isascii() and _is_clearly_utf8(segment) for segment in segments)
    lead_over_utf8 = sum(_damaged_utf8_bits(segment, amid_utf8) for segment in invalid) - _total_bits(best)
    if lead_over_utf8 <= 0:
        return [], False
    size = sum(byte > 0x7F for segment in invalid for byte in segment)
    rivals = [*map(_total_bits, ranked[1:]), *_damaged_double_byte_bits(invalid)]
    lead = min([lead_over_utf8, *(bits - _total_bits(best) for bits in rivals)])
    certain = (
        size >= _CERTAIN_MIN_BYTES
        and lead >= _CERTAIN_LEAD + size * _CERTAIN_LEAD_PER_BYTE
        and not best.doubtful
        and _reads_as_text(best, invalid, size)
        and _every_line_agrees(best, invalid)
    )
    close = [found for found in ranked if _total_bits(found) - _total_bits(best) < _PLAUSIBLE_LEAD + size]
    return [found.reading for found in close[:_MAX_READINGS]], certain


def _total_bits(candidate: _Candidate) -> float:
    return candidate.bits + _HANDICAPS[candidate.reading.encoding]


def _damaged_double_byte_bits(lines: list[bytes]) -> Iterator[float]:
    """Price the encodings that one bad byte rules out, lest some code page win by default."""
    for encoding in _DOUBLE_BYTE:
        if any(_decode(line, encoding) is None for line in lines):
            yield _HANDICAPS[encoding] + sum(
                _bits(line.decode(encoding, "replace"), encoding) for line in lines
            )


def _reads_as_text(best: _Candidate, lines: list[bytes], size: int) -> bool:
    """Tell whether the best reading is a good one. The true encoding may be none of those that were tried."""
    encoding = best.reading.encoding
    # Cyrillic, Greek, Hebrew and Thai pages make letters of almost any bytes, so letters prove little there.
    if encoding not in _DOUBLE_BYTE + _LATIN or "\0" in best.reading.text:
        return False
    ascii_size = sum(map(len, lines)) - size + len(lines)
    per_byte = _LATIN_TEXT_BITS if encoding in _LATIN else _DOUBLE_BYTE_TEXT_BITS
    return best.bits - ASCII_BITS * ascii_size <= size * per_byte


def _every_line_agrees(best: _Candidate, lines: list[bytes]) -> bool:
    """Tell whether no line looks like another encoding, or like damaged UTF-8, when taken alone."""
    for line, bits in zip(lines, best.line_bits, strict=True):
        if _damaged_utf8_bits(line, False) < bits or _holds_utf8(line):
            return False
    rivals = [encoding for encoding in _HANDICAPS if encoding != best.reading.encoding]
    return not any(
        _bits(text, encoding) + _HANDICAPS[encoding] + _CLEAR < bits
        for line, bits in zip(lines, best.line_bits, strict=True)
        for encoding in rivals
        if (text := _decode(line, encoding)) is not None
    )


def _holds_utf8(line: bytes) -> bool:
    stretches = re.findall(rb"(?:[\xe2-\xef][\x80-\xbf]{2}){2,}", line)
    return any(map(_is_clearly_utf8, stretches))


def _segments(data: bytes) -> list[bytes]:
    """Split `data` into lines, and again where legacy text was appended to an unfinished UTF-8 line."""
    segments = []
    for line in data.splitlines(keepends=True):
        try:
            line.decode()
        except UnicodeDecodeError as error:
            cut = len(line[: error.start].rstrip(bytes(range(0x80, 0x100))))
            if not cut and line.startswith(b"\xef\xbb\xbf"):
                cut = 3
            if _is_clearly_utf8(line[:cut]):
                segments.append(line[:cut])
                line = line[cut:]
        segments.append(line)
    return segments


@lru_cache(maxsize=1 << 12)
def _is_clearly_utf8(data: bytes) -> bool:
    text = _decode(data, "utf-8")
    if text is None or text.isascii():
        return False
    rivals = (_decode(data, encoding) for encoding in ("gbk", "cp950", "cp932", "cp949", "cp1251", "cp1252"))
    bits = _bits(text) + _CLEAR / 2
    return text.startswith("\ufeff") or all(rival is None or _bits(rival) > bits for rival in rivals)


def _read(segments: list[bytes], encoding: str, known: Collection[str] = ()) -> _Candidate | None:
    pieces, legacy_lines = [], []
    # The advantage that a legacy reading needs. Files mix by appending, so a line is likely as the last was.
    bar: float = _CLEAR if any(map(_is_clearly_utf8, segments)) else 0
    doubtful = False
    for segment in segments:
        if segment.isascii():
            pieces.append(segment.decode())
            continue
        utf8, legacy = _decode(segment, "utf-8"), _decode(segment, encoding)
        if utf8 is None:
            if legacy is None:
                return None
            pieces.append(legacy)
            legacy_lines.append(legacy)
            bar = -_CLEAR / 3
        elif legacy is None:
            pieces.append(utf8)
            bar = _CLEAR
        elif proven := [text for text in (legacy, utf8) if text.rstrip("\r\n") in known]:
            pieces.append(proven[0])
        else:
            # Short legacy text can be valid UTF-8 by chance: GBK's 目录 is Ŀ¼.
            advantage = _bits(utf8) - _bits(legacy, encoding)
            pieces.append(legacy if advantage >= bar else utf8)
            doubtful |= abs(advantage - bar) < _CLEAR
            bar = _CLEAR if advantage <= -_CLEAR else bar
    legacy_text = "".join(legacy_lines)
    line_bits = [_bits(line, encoding) for line in legacy_lines]
    bits = sum(line_bits) + _alphabet_bits(legacy_text)
    doubtful |= bool(re.search("[\x80-\x9f\ue000-\uf8ff]", legacy_text))
    return _Candidate(Reading(encoding, "".join(pieces)), bits, line_bits, doubtful)


def _decode(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        if error.encoding == "gbk" and b"\x80" in data:
            return _decode_with_euro(data)
        return None


def _decode_with_euro(data: bytes) -> str | None:
    """Decode Windows' GBK, in which a lone 0x80 is the euro sign."""
    units = re.findall(rb"\x80|(?:[\x81-\xff].?|[\x00-\x7f])+", data, re.DOTALL)
    try:
        return "".join("€" if unit == b"\x80" else unit.decode("gbk") for unit in units)
    except UnicodeDecodeError:
        return None


def _bits(text: str, encoding: str = "utf-8") -> float:
    bits = surprise(text)
    if encoding in _UNUSUAL:
        pattern, extra = _UNUSUAL[encoding]
        bits += extra * len(re.findall(pattern, text))
    return bits


def _alphabet_bits(text: str) -> float:
    """Charge for Latin letters that no one language has together, which tells the Latin pages apart."""
    letters = Counter(re.findall("[ß-öø-ɏ]", text.replace("İ", "ı").lower()))
    return 6 * min(
        sum(count for letter, count in letters.items() if letter not in alphabet)
        for alphabet in LATIN_ALPHABETS
    )


def _damaged_utf8_bits(line: bytes, amid_utf8: bool) -> float:
    """Price `line` as UTF-8 in which characters were cut short."""
    text = line.decode(errors="replace")
    cuts = text.count("\ufffd")
    stray = len(
        re.findall(
            "(?<![\udcc2-\udcf4])[\udc80-\udcc1]|[\udcf5-\udcff]", line.decode(errors="surrogateescape")
        )
    )
    expected = cuts == 1 and (amid_utf8 or text.endswith("\ufffd"))
    return surprise(text.replace("\ufffd", "中")) + (-3 if expected else 8 * cuts + 4 * stray)
