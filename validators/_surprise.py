"""How unlikely a piece of text is as something a person wrote, in rough bits.

Only differences mean anything: of two readings of the same bytes, the less surprising is the likelier.
"""

import unicodedata
from functools import lru_cache
from typing import NamedTuple

from ._common_characters import (
    COMMON_HAN,
    COMMON_HANGUL,
    COMMONEST_HAN,
    COMMONEST_HANGUL,
    LATIN_ALPHABETS,
    LETTERS_BY_FREQUENCY,
)

ASCII_BITS = 5

COMMON_CJK_PUNCTUATION = "，。、：；！？（）「」《》【】"
_COMMON_PUNCTUATION = "\xa0\u3000«»‘’“”„–—…·•¿¡°€→『』～・\ufeff\ufe0f"
_FAMILIAR_SYMBOLS = "©®™§±×÷£¥²³µ←↑↓⇒≤≥≠≈✓✔✗✅❌⚠★☆●○■□※№‹›\u200b\u200c\u200d\u200e\u200f\u202f"
_LATIN_LETTERS = "".join(LATIN_ALPHABETS)

# The price of starting a word in a script. Kinds that are not scripts are in lower case.
_SCRIPT_ENTRY = {"LATIN": 0, "CJK": 2, "HANGUL": 3, "CYRILLIC": 4, "GREEK": 6, "HALFWIDTH": 8}
_OTHER_SCRIPT_ENTRY = 9


class _Character(NamedTuple):
    kind: str
    bits: float


def surprise(text: str, before: str = " ", after: str = " ") -> float:
    """Return the bits of `text` where it stands between the characters `before` and `after`."""
    return sum(map(_step, before + text, text + after, strict=False))


@lru_cache(maxsize=1 << 16)
def _step(previous: str, current: str) -> float:
    bits = _describe(current).bits
    if previous == current:
        return min(bits, ASCII_BITS)
    return bits + _transition(previous, current)


def _transition(previous: str, current: str) -> float:
    if previous.isascii() and current.isascii():
        return 0
    left, right = _describe(previous).kind, _describe(current).kind
    bits = 0
    if current in "ÃÂÐÑ" and not previous.isupper():
        bits += 8  # next to no word starts with these
    if previous == "Â" and not right.isupper():
        bits += 8  # or ends with this
    if left.isupper() and right.isupper():
        return bits + _between_letters(previous, current)
    if right.isupper():
        bits += _SCRIPT_ENTRY.get(right, _OTHER_SCRIPT_ENTRY)
    kinds = {left, right}
    if right == "mark":
        return 0 if previous.isascii() and previous.isalpha() else 10
    if left.isupper() or right.isupper():
        if "box" in kinds:
            return bits + 7
        if "symbol" in kinds or ("?" in (previous, current) and kinds & {"CJK", "HANGUL", "HALFWIDTH"}):
            return bits + 4
    return bits


def _between_letters(previous: str, current: str) -> float:
    scripts = {_describe(previous).kind, _describe(current).kind}
    beside_ascii = previous.isascii() or current.isascii()
    if len(scripts) == 2:
        return 5 if beside_ascii and scripts & {"CJK", "HANGUL"} else 11
    bits = 6 if previous.islower() and current.isupper() else 0
    if scripts == {"LATIN"} and not beside_ascii:
        pair = previous.lower(), current.lower()
        bits += 3 if any(pair[0] in alphabet and pair[1] in alphabet for alphabet in LATIN_ALPHABETS) else 7
    return bits


@lru_cache(maxsize=1 << 15)
def _describe(char: str) -> _Character:
    if char.isascii():
        return _Character("LATIN" if char.isalpha() else "ascii", ASCII_BITS)
    if "\u4e00" <= char <= "\u9fff":
        return _Character("CJK", _han_bits(char))
    if "\uac00" <= char <= "\ud7a3":
        return _Character("HANGUL", _hangul_bits(char))
    if "ぁ" <= char <= "ん" or "ァ" <= char <= "ヴ" or char in "ー々":
        return _Character("CJK", 13 if char in "ぁぃぅぇぉぢゎゐゑヂヮヰヱヲ" else 7)
    if "\uff61" <= char <= "\uff9f":
        return _Character("HALFWIDTH", 7.5)
    if char in COMMON_CJK_PUNCTUATION:
        return _Character("punctuation", 6)
    if char in _COMMON_PUNCTUATION:
        return _Character("punctuation", 7.5)
    if char == "\ufffd":
        return _Character("ascii", 10)
    if "\u2500" <= char <= "\u259f":
        return _Character("box", 6 if char in "─│├└┌┐┘┤┬┴┼═║█" else 9)
    if char in _FAMILIAR_SYMBOLS or "\uff01" <= char <= "\uff5e":
        return _Character("symbol", 11)
    if "\U0001f300" <= char <= "\U0001faff":
        return _Character("punctuation", 13)
    if "\u0300" <= char <= "\u036f":
        return _Character("mark", 12)
    category = unicodedata.category(char)
    if category[0] in "LM" and char not in "ªº":
        return _describe_letter(char)
    return _Character("symbol", 24 if category[0] == "C" else 14)


def _describe_letter(char: str) -> _Character:
    script = unicodedata.name(char, "UNNAMED").partition(" ")[0]
    lower = char if char == "İ" else char.lower()
    capital = 1.5 if char.isupper() else 0
    if script == "LATIN":
        in_use = lower in _LATIN_LETTERS or "\u1ea0" <= char <= "\u1ef9"
        return _Character(script, (7 if in_use else 15) + capital)
    if script in ("CYRILLIC", "GREEK", "HEBREW", "ARABIC", "THAI"):
        rank = max(letters.find(lower) for letters in LETTERS_BY_FREQUENCY)
        return _Character(script, (13 if rank < 0 else 3.6 + rank / 7) + capital)
    if script in ("CJK", "HANGUL", "HIRAGANA", "KATAKANA"):
        return _Character("HANGUL" if script == "HANGUL" else "CJK", 13 if "ㄱ" <= char <= "ㅣ" else 21)
    if "\u0900" <= char <= "\u13ff" or "\u1780" <= char <= "\u17ff" or script == "ARMENIAN":
        return _Character(script, 7)
    return _Character(script, 15)


def _han_bits(char: str) -> float:
    if char in COMMONEST_HAN:
        return 8
    if char in COMMON_HAN:
        return 10.5
    # Each national standard puts its frequent characters in a first level and rarer ones in a second.
    simplified = char.encode("gb2312", "ignore")
    if b"\xb0" <= simplified < b"\xd8":
        return 14
    traditional = char.encode("big5", "ignore")
    if b"\xa4" <= traditional < b"\xc6\x80" or b"\x88" <= char.encode("shift_jis", "ignore") < b"\x98\x73":
        return 15
    return 17.5 if simplified else 19.5


def _hangul_bits(char: str) -> float:
    if char in COMMONEST_HANGUL:
        return 6.5
    if char in COMMON_HANGUL:
        return 9
    return 14 if len(char.encode("euc_kr")) == 2 else 25
