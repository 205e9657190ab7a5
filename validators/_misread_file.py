"""Repair a misread file so that no damage is left which a check would then pass."""

import re
from collections.abc import Iterable, Iterator

from snapstore.check.api import Document, Edit, is_silenced

from ._misreading import Misreading, find_misreadings, find_suspects
from ._recovery import recover

_WINDOW = r"(?s).{1,32000}[^\n]{0,32000}"


def stretches(text: str) -> Iterator[list[Misreading]]:
    """The misreadings of each damaged stretch in turn, since judging damaged text is slow."""
    for window in re.finditer(_WINDOW, text):
        if found := find_misreadings(window[0]):
            at = window.start()
            yield [each._replace(start=each.start + at, end=each.end + at) for each in found]


class MisreadFile:
    def __init__(self, document: Document, runs: list[Misreading]) -> None:
        self._document, self._runs = document, runs
        self._damaged = self._lines(run.start for run in runs)
        # Lines that may be damaged, or may have been typed since: 1920脳1080 is 1920×1080, but 路 is a word.
        suspect = self._lines(find_suspects(document.text, runs)) if self._damaged else set()
        self.doubtful = sorted(suspect - self._damaged)
        self._unsure = suspect | self._lines(run.start for run in runs if not run.reversible)

    def _lines(self, offsets: Iterable[int]) -> set[int]:
        lines = {self._document.position(offset)[0] for offset in offsets}
        return {line for line in lines if not is_silenced(self._document, line, "mojibake/misread")}

    def _text(self, line: int) -> str:
        return self._document.text[slice(*self._document.line_span(line))]

    def _recovered(self, earlier: Iterable[bytes]) -> dict[int, str]:
        """Each line that is exactly the misreading of a piece of an earlier version, with that piece."""
        originals: dict[int, str] = {}
        lines = self._lines(match.start() for match in re.finditer(r"[^\0-\x7f]+|\?\?", self._document.text))
        for data in earlier:
            version = data.decode(errors="surrogateescape")
            for line in lines - originals.keys():
                if (original := recover(self._text(line), version)) and original != self._text(line):
                    originals[line] = re.sub(r"\r?\n", self._document.line_end, original)
            if self._unsure <= originals.keys():
                break
        return originals

    def edits(self, earlier: Iterable[bytes] = ()) -> list[Edit]:
        """None at all unless each line that they leave damaged or in doubt is reported afterwards."""
        document = self._document
        originals = self._recovered(earlier) if self._unsure else {}
        undone = self._damaged - self._unsure - originals.keys()
        edits = [Edit(*document.line_span(line), original) for line, original in originals.items()]
        edits += [
            Edit(run.start, run.end, run.original)
            for run in self._runs
            if document.position(run.start)[0] in undone
        ]
        if not edits or not (left := self._unsure - originals.keys()):
            return edits
        if left - self._damaged:
            return []
        # Faint damage shows only by the plain damage around it.
        after = document.with_edits(edits)
        reported = {after.position(run.start)[0] for found in stretches(after.text) for run in found}
        texts = {after.text[slice(*after.line_span(line))] for line in reported}
        return edits if texts.issuperset(map(self._text, left)) else []
