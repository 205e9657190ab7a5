"""Find a whole file of GBK that passes for UTF-8: by chance, or because it was read as Windows-1252."""

import re
from typing import NamedTuple

from ._common_characters import COMMON_HAN, COMMONEST_HAN
from ._surprise import surprise

# Bits by which the Chinese must be the likelier text. Real words in other scripts stay below.
_LEADS = {"utf-8": 8, "cp1252": 20}


class MisreadGbk(NamedTuple):
    codec: str
    original: str  # the whole file
    words: dict[tuple[int, int], str]  # the runs that give it away, with their originals


def _is_chinese(original: str) -> bool:
    """Whether it has several characters, most of them everyday ones. Almost any bytes give rare ones."""
    everyday = sum(each in COMMONEST_HAN or each in COMMON_HAN for each in original)
    return everyday >= max(2, 0.7 * len(original))


def misread_gbk(text: str) -> MisreadGbk | None:
    # Real Chinese beside it would not have survived the accident.
    if max(body := text.removeprefix("\ufeff"), default="") >= "\u3000":
        return None
    for codec, lead in _LEADS.items():
        try:
            original = text[: len(text) - len(body)] + body.encode(codec).decode("gbk")
        except UnicodeError:
            continue
        words = {}
        for run in re.finditer(r"[^\0-\x7f\ufeff]{2,}", text):
            word = run[0].encode(codec).decode("gbk", "ignore")
            around = text[run.start() - 1 : run.start()] or " ", text[run.end() : run.end() + 1] or " "
            if _is_chinese(word) and surprise(run[0], *around) - surprise(word, *around) >= lead:
                words[run.span()] = word
        if words:
            return MisreadGbk(codec, original, words)
    return None
