"""Find the lines of an earlier version of a file that a misreading turned into a damaged line."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache

from ._code_pages import DOUBLE_BYTE, FOREIGN, SINGLE_BYTE, CodePage, decoders, to_bytes

_BOM = "\ufeff"


def recover(damaged_line: str, earlier_text: str) -> str | None:
    """Return the whole lines of `earlier_text` whose misreading is exactly `damaged_line`.

    Neither has a final line end. There are several lines where the misreading swallowed a line end.
    None if no piece explains the damage, or if different pieces do.
    """
    line = damaged_line.removeprefix(_BOM)  # the program that saved the damage may have added one
    pieces: set[str] = set()
    for page in DOUBLE_BYTE + SINGLE_BYTE:
        if FOREIGN not in to_bytes(line, page):
            pieces |= _origins(page, earlier_text).get(line, set())
    if len(pieces) != 1:
        return None
    piece = pieces.pop()
    return piece if line == damaged_line else _BOM + piece.removeprefix(_BOM)


# Callers ask about every damaged line of a file in turn.
@lru_cache(maxsize=len(DOUBLE_BYTE + SINGLE_BYTE))
def _origins(page: CodePage, text: str) -> dict[str, set[str]]:
    """Map each line that misreading `text` as `page`, once or twice, can give to the pieces that give it."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    # A reader may skip the BOM or misread it, and `text` may have come without the one that the file had.
    first = lines[0].removeprefix(_BOM) if lines else ""
    variants = [(lines, ""), ([first, *lines[1:]], ""), (lines, "" if text.startswith(_BOM) else _BOM)]
    origins = defaultdict(set)
    for decode in decoders(page):
        for times in (1, 2):
            for index, (variant, prefix) in enumerate(variants):
                for damaged, piece in _misread_lines(variant, prefix, decode, times):
                    if damaged != piece:
                        origins[damaged].add(piece)
                    if index:
                        break  # the later lines are the same in every variant
    return origins


def _misread_lines(
    lines: list[str], prefix: str, decode: Callable[[bytes], str], times: int
) -> Iterator[tuple[str, str]]:
    """Yield each line of the misread text with the piece that it came from."""
    sources: list[str] = []
    results: list[str] = []
    for number, line in enumerate(lines, 1):
        result = prefix + line if number == 1 else line
        for _ in range(0 if result.isascii() else times):
            result = decode(result.encode(errors="surrogateescape"))
        sources.append(line)
        results.append(result)
        if result.endswith("\n") or number == len(lines):
            yield _without_line_end("".join(results)), _without_line_end("".join(sources))
            sources, results = [], []


def _without_line_end(line: str) -> str:
    return line.removesuffix("\n").removesuffix("\r")
