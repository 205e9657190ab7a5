"""Find UTF-8 that was misread as a legacy code page and saved again.

Each run of non-ASCII text is turned back into the bytes that each code page would have read it from.
Where those are UTF-8, and that UTF-8 is far likelier as text than the run itself, the run is damaged.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ._common_characters import COMMON_HAN, COMMONEST_HAN
from ._recovery import recover
from ._surprise import COMMON_CJK_PUNCTUATION
from ._unreading import Unreading, unreadings

__all__ = ["Misreading", "find_misreadings", "find_suspects", "recover"]

# Bits of evidence that it takes for a run to be:
_CERTAIN = 28  # repaired
_CONVINCING = 15  # reported by itself
_NOTABLE = 10  # counted towards the other runs around it
_POSSIBLE = -4  # reported where those around it are certain together
_CONCEIVABLE = -12  # in doubt, where the file is known to be damaged
# A rival original that comes this close makes the best one a guess.
_CLOSE = 8
_MAX_LAYERS = 4

# Written as a negated class, which compiles far faster than ranges that span the BMP.
_RUN = r"[^\x00-\x7f][^\x00-\x3e\x40-\x7f]*"
_ERASING = "Big5|Shift-JIS|949"  # these pages may leave nothing of a character but question marks


class Misreading(NamedTuple):
    start: int
    end: int
    codec: str  # for people: "GBK", "Windows-1252, twice"
    original: str  # probable original of text[start:end], with U+FFFD where something was lost
    reversible: bool  # replacing the run with `original` is certainly exact


class _Run(NamedTuple):
    start: int
    line: int
    text: str
    unreadings: list[Unreading]


def find_misreadings(text: str) -> list[Misreading]:
    """Return the damaged runs of `text`, in order.

    No run is reversible on a line that also holds one that is not: a half-repaired line would hide
    the rest of the damage, and `recover` could no longer explain it.
    """
    return [] if text.isascii() else _find(text, _MAX_LAYERS)


def find_suspects(text: str, misreadings: list[Misreading]) -> list[int]:
    """Return where else the accident behind `misreadings` may have struck, too faintly to tell."""
    codecs = " ".join({misreading.codec for misreading in misreadings})
    known = {misreading.start for misreading in misreadings}
    suspects = [
        run.start
        for run in _runs(text, everyday=True)
        if any(
            found.whole
            and found.page.name in codecs
            and found.evidence >= _CONCEIVABLE
            and run.start + found.start not in known
            for found in run.unreadings
        )
    ]
    erased = re.finditer(r"\?\?", text) if re.search(_ERASING, codecs) else ()
    return suspects + [match.start() for match in erased]


def _find(text: str, layers: int) -> list[Misreading]:
    runs = list(_runs(text))
    lines = defaultdict(list)
    for run in runs:
        lines[run.line].append(run)
    in_file = _support(runs)
    misreadings = []
    for line in lines.values():
        if any(run.unreadings for run in line):
            # Sound text nearby leaves a page out altogether, which is not the same as no evidence.
            support = Counter(in_file)
            support.update(
                {
                    name: max(0, bits - support[name])
                    for name, bits in _support(line).items()
                    if bits >= _CERTAIN
                }
            )
            misreadings += _judge_line(line, support, text, layers)
    return misreadings


def _judge_line(line: list[_Run], support: Counter[str], text: str, layers: int) -> list[Misreading]:
    verdicts = [(run, list(_judge(run, support, text, layers))) for run in line]
    misreadings = [misreading for _, found in verdicts for misreading in found]
    if not misreadings:
        return []
    codecs = " ".join({misreading.codec for misreading in misreadings})
    # Damage too faint to report by itself is likely beside damage that is plain.
    faint = any(
        found.whole and found.page.name in codecs
        for run, reported in verdicts
        if not reported
        for found in unreadings(run.text, " ", " ")
    )
    start = text.rfind("\n", 0, line[0].start) + 1
    end = text.find("\n", line[-1].start)
    erased = bool(re.search(_ERASING, codecs)) and "??" in text[start : end if end >= 0 else None]
    reversible = not (faint or erased) and all(misreading.reversible for misreading in misreadings)
    return [misreading._replace(reversible=reversible) for misreading in misreadings]


@cache
def _everyday_characters() -> frozenset[str]:
    return frozenset(COMMONEST_HAN + COMMON_HAN + COMMON_CJK_PUNCTUATION + "?")


def _runs(text: str, everyday: bool = False) -> Iterator[_Run]:
    """Runs of the commonest characters are taken as sound, unless `everyday` asks to weigh them too."""
    # Invalid bytes and a true BOM separate runs.
    text = _blank_separators(text)
    known: dict[tuple[str, str, str], list[Unreading]] = {}
    line = position = 0
    for match in re.finditer(_RUN, text):
        start, end = match.span()
        while start > position and text[start - 1] == "?":
            start -= 1
        line += text.count("\n", position, start)
        position = end
        key = run, _, _ = text[start:end], text[start - 1 : start] or " ", text[end : end + 1] or " "
        if key not in known:
            known[key] = unreadings(*key) if everyday or not _everyday_characters().issuperset(run) else []
        yield _Run(start, line, run, known[key])


def _blank_separators(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        text = re.sub("[\ud800-\udfff]", " ", text)
    return text.replace("\ufeff", " ")


def _support(runs: list[_Run]) -> dict[str, int]:
    """Return the evidence for each code page that explains most of `runs`, as one accident would."""
    evidence: Counter[str] = Counter()
    explained: Counter[str] = Counter()
    seen = set()
    for run in runs:
        weights = {found.page.name: _weight(found) for found in run.unreadings if found.whole}
        explained.update(weights.keys())
        # A sound word that happens to look damaged gains nothing by being repeated.
        if run.text not in seen:
            seen.add(run.text)
            evidence.update({name: int(bits) for name, bits in weights.items() if bits >= _NOTABLE})
    return {name: evidence[name] for name, count in explained.items() if count >= 0.6 * len(runs)}


def _weight(found: Unreading) -> float:
    """Discount Han and Hangul that give only two-byte UTF-8: many real words do, such as 谢芯 for ло."""
    if found.page.lead_bytes and max(found.original) < "\u0800" and not found.original.isascii():
        return found.evidence if max(found.original) < "\u0180" else found.evidence * 0.6 - 4
    return found.evidence


def _judge(run: _Run, support: Counter[str], text: str, layers: int) -> Iterator[Misreading]:
    def supported(found: Unreading) -> bool:
        return found.whole and support[found.page.name] >= _CERTAIN

    def is_credible(found: Unreading) -> bool:
        if supported(found):
            return found.evidence >= _POSSIBLE
        # A rare character before a real question mark gives nothing but lost characters too.
        if not found.original.strip("\ufffd?") and found.page.name not in support:
            return found.evidence >= _CERTAIN
        return _weight(found) >= _CONVINCING

    credible = list(filter(is_credible, run.unreadings))
    if not credible:
        return
    most = max(found.evidence for found in credible)
    contenders = [found for found in credible if found.evidence > most - _CLOSE]
    best = max(contenders, key=lambda found: (support[found.page.name], found.evidence))
    unrivalled = all(
        found.original == best.original
        or found.evidence <= best.evidence - _CLOSE
        or support[found.page.name] + _CERTAIN <= support[best.page.name]
        for found in run.unreadings
    )
    sure = _weight(best) >= _CERTAIN or (supported(best) and best.evidence > 0)
    for found in credible:
        if found.page is best.page:
            start, end = run.start + found.start, run.start + found.end
            misreading = Misreading(
                start, end, found.page.name, found.original, found.exact and sure and unrivalled
            )
            yield _peel(misreading, text, layers - 1)


def _peel(outer: Misreading, text: str, layers: int) -> Misreading:
    """Undo the earlier misreadings that the original of `outer` shows."""
    before, after = text[outer.start - 1 : outer.start] or " ", text[outer.end : outer.end + 1] or " "
    original = f"{before if before.isalpha() and before.isascii() else ' '}{outer.original}"
    original += after if after.isascii() else " "
    inner = _find(original, layers) if layers else []
    if not inner:
        # What is still suspect may be a layer too faint to report.
        suspect = any(
            found.whole and _weight(found) >= _NOTABLE for run in _runs(original) for found in run.unreadings
        )
        return outer._replace(reversible=outer.reversible and not suspect)
    pieces, position = [], 1
    for found in inner:
        pieces += [original[position : found.start], found.original]
        position = found.end
    pieces.append(original[position:-1])
    codec = _name_layers(inner[0].codec, outer.codec)
    return outer._replace(
        codec=codec,
        original="".join(pieces),
        reversible=outer.reversible and all(found.reversible for found in inner),
    )


def _name_layers(first: str, then: str) -> str:
    if first == then:
        return f"{then}, twice"
    if first in (f"{then}, twice", f"{then}, several times"):
        return f"{then}, several times"
    return f"{first}, then {then}"
