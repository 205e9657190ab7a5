"""Undo one misreading of one run of text, and weigh the result against the run as it stands."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from ._code_pages import DOUBLE_BYTE, GBK, LOST, SINGLE_BYTE, CodePage, to_bytes
from ._common_characters import COMMON_HAN, COMMON_HANGUL, COMMONEST_HAN, COMMONEST_HANGUL
from ._surprise import surprise

# These patterns match the result of `to_bytes`.
_WHOLE = (
    "[\xc2-\xdf][\x80-\xbf]|(?!\xe0[\x80-\x9f]|\xed[\xa0-\xbf])[\xe0-\xef][\x80-\xbf]{2}"
    "|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2}"
)
_UNFINISHED = "(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|\xf0[\x80-\xbf]{0,2})"
_BROKEN_SINGLE = "[\xc2-\xdf]\xff|[\xe0-\xef][\x80-\xbf\xff]{2}|\xf0[\x80-\xbf\xff]{3}"
# A placeholder of a double-byte page stands for one byte or two, and the second may start a character.
_BROKEN_DOUBLE = f"{_UNFINISHED}?\xff[\x80-\xbf]{{0,3}}"

# Wreckage that is known on sight, even in the middle of sound text.
_GBK_SIGNATURE = "锟斤拷|[鈥锘][?\ufffd]|鈥[斺濄滄]"
_SINGLE_BYTE_SIGNATURE = "ï»¿|ï¿½|â€"
_SIGNATURE_BITS = 36
# Damage seldom begins or ends in the middle of a run, while sound text often looks like UTF-8 in part.
_INNER_EDGE_BITS = 15
_DROPPED_BYTE_BITS = 14
# Shift-JIS has two codes for each of these, and both are possible inside UTF-8.
_TWO_CODES = frozenset("∪∩")


class Unreading(NamedTuple):
    start: int  # offsets in the run
    end: int
    page: CodePage
    original: str
    evidence: float  # bits in favour of the misreading
    whole: bool  # it accounts for the whole run
    exact: bool  # and no byte is missing or in doubt


class _Piece(NamedTuple):
    start: int  # offsets in the bytes
    end: int
    text: str  # for a broken character, one like it
    lost_bits: float | None  # the price of the bytes that remain of a broken character


def unreadings(run: str, before: str, after: str) -> list[Unreading]:
    """Return the ways in which `run`, or a part of it, may be misread UTF-8."""
    pages: tuple[CodePage, ...] = ()
    if max(run) >= "\u3000":
        pages += DOUBLE_BYTE if "€" in run else (GBK, *DOUBLE_BYTE[2:])
    if len(run) > 1 and (max(run) < "\u3000" or any(map(_may_start_utf8, run))):
        pages += SINGLE_BYTE
    return [found for page in pages for found in _unread(run, before, after, page)]


def _may_start_utf8(char: str) -> bool:
    """Tell whether `char` is what single-byte pages make of a first byte: a letter or a line drawing."""
    return "\xc0" <= char <= "\u0e7f" or "\u2500" <= char <= "\u25ff"


@cache
def _piece_pattern(double_byte: bool) -> re.Pattern[str]:
    # The second byte of a pair may be ASCII.
    whole, broken = (_WHOLE + "|[@-~]", _BROKEN_DOUBLE) if double_byte else (_WHOLE, _BROKEN_SINGLE + "|\xff")
    return re.compile(f"({whole})|{broken}|{_UNFINISHED}\\Z")


@cache
def _promising() -> re.Pattern[str]:
    """Match bytes that are worth weighing: UTF-8 at the start, or more of it than chance gives further on."""
    return re.compile(
        "^(?:(?:[\xc2-\xdf][\x80-\xbf])+(?:[@-~]?\\Z|[\xe0-\xf0\xff]|.\xff)|[\xe0-\xf0][\x80-\xbf]{2}|\xff)"
        "|[\xc2-\xf0][\x80-\xbf]{0,2}\xff[^\xfe]|^[\xc2-\xf0][\x80-\xbf]{0,2}\xff|[\xe2\xef][\x80\xbb]\xff"
        "|\xe2\x80[\x80-\xbf]|\xef\xbb\xbf|(?:[\xe0-\xf0][\x80-\xbf]{2,3}){2}|(?:[\xc2-\xdf][\x80-\xbf]){4}"
        "|\xc3[\x80-\xbf](?:\xfe|\\Z)"
    )


def _unread(run: str, before: str, after: str, page: CodePage) -> Iterator[Unreading]:
    data = to_bytes(run, page)
    if not _promising().search(data):
        return
    widths = (len(to_bytes(char, page)) for char in run)
    offsets = {position: index for index, position in enumerate(accumulate(widths, initial=0))}
    first, last = len(run) - len(run.lstrip("?")), len(run.rstrip("?"))
    for pieces in _chains(run, data, page, offsets):
        start, end = offsets[pieces[0].start], offsets[pieces[-1].end]
        damaged = run[start:end]
        if not damaged.strip("?\ufffd" + page.placeholder):
            continue
        left, right = run[start - 1 : start] or before, run[end : end + 1] or after
        inner_edges = (start > first) + (end < last)
        evidence = surprise(damaged, left, right) - _original_bits(pieces, left, right)
        evidence -= page.handicap + inner_edges * _INNER_EDGE_BITS
        original = "".join(piece.text if piece.lost_bits is None else "\ufffd" for piece in pieces)
        if _has_signature(damaged, page) or (original.startswith("\ufeff") and not inner_edges):
            evidence += _SIGNATURE_BITS
        beside_loss = _loses_first_bytes(page) and damaged != run
        exact = not (inner_edges or beside_loss or "\ufffd" in original) and _TWO_CODES.isdisjoint(damaged)
        yield Unreading(start, end, page, original, evidence, not inner_edges, exact)


def _loses_first_bytes(page: CodePage) -> bool:
    """Tell whether `page` can lose the first byte of a character, and so all of one."""
    return bool(page.lead_bytes) and page.name != "GBK"


def _has_signature(damaged: str, page: CodePage) -> bool:
    if page.lead_bytes:
        return page.name == "GBK" and bool(re.search(_GBK_SIGNATURE, damaged))
    return bool(re.search(_SINGLE_BYTE_SIGNATURE, damaged))


def _chains(run: str, data: str, page: CodePage, offsets: dict[int, int]) -> Iterator[list[_Piece]]:
    """Yield the stretches of adjoining UTF-8 characters that begin and end where a misread character does."""
    chains: list[list[_Piece]] = []
    for match in _piece_pattern(bool(page.lead_bytes)).finditer(data):
        start, end = match.span()
        adjoins = bool(chains) and chains[-1][-1].end == start
        if match[1]:
            piece = _Piece(start, end, match[1].encode("latin-1").decode(), None)
        elif match[0] == LOST and not _loses_first_bytes(page):
            if not adjoins:
                continue
            piece = _Piece(start, end, run[offsets[start]], None)  # the original's own question mark
        else:
            piece = _Piece(start, end, *_remains(match[0]))
        if adjoins:
            chains[-1].append(piece)
        elif start in offsets:
            chains.append([piece])
    for chain in chains:
        while chain and chain[-1].end not in offsets:
            last = chain.pop()
            # Sound text after a placeholder can look like the rest of the broken character.
            if last.lost_bits is not None and (end := data.rfind(LOST, last.start, last.end) + 1):
                chain.append(_Piece(last.start, end, *_remains(data[last.start : end])))
        if chain:
            yield chain


def _remains(data: str) -> tuple[str, float]:
    """Return a character like the one that `data` is left of, and the bits of what is left."""
    known = data.replace(LOST, "")
    bits = 3 * data.count(LOST) or _DROPPED_BYTE_BITS
    if data.startswith(("\xe2\x80", "\xe3\x80", "\xef\xbc", "\xef\xbb", "\xef\xb8", "\xef\xbf", "\xf0\x9f")):
        return "—", bits + 2 * len(known)
    if "\xe3" <= data < "\xee":
        familiarity = 3 + _familiar_starts().get(data[:2], 0)
        return ("中" if data < "\xea" else "이"), bits + 5.5 * len(known) - familiarity
    if "\xc2" <= data < "\xc6":
        return "é", bits + 5 * len(known)
    if "\xd0" <= data < "\xd2":
        return "о", bits + 2 * len(known)
    return ("", bits + 2 + 6 * len(known)) if not "\xc2" <= data < LOST else ("—", bits + 7 * len(known))


@cache
def _familiar_starts() -> dict[str, float]:
    """Return the bits saved by the first two UTF-8 bytes of frequent characters."""
    tiers = ((COMMON_HAN + COMMON_HANGUL, 1), (COMMONEST_HAN + COMMONEST_HANGUL, 2.5), ("あアン", 4))
    encoded = ((chars.encode().decode("latin-1"), bits) for chars, bits in tiers)
    return {data[index : index + 2]: bits for data, bits in encoded for index in range(0, len(data), 3)}


def _original_bits(pieces: list[_Piece], before: str, after: str) -> float:
    """Price the original. A stand-in pays for joining its neighbours, and for the bytes that remain."""
    if pieces[-1].lost_bits is not None and after.isascii():
        after = " "  # a swallowed character may have stood between them
    bits = surprise("".join(piece.text for piece in pieces), before, after)
    previous = before
    for piece in pieces:
        if piece.lost_bits is not None:
            bits += piece.lost_bits - (0 if not piece.text else 4 if piece.text == previous else 7)
        previous = piece.text or previous
    return bits
