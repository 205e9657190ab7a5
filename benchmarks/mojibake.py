"""How often the mojibake validator is wrong on Debian's manpages-zh and manpages-ja."""

import gzip
import random
from pathlib import Path

from snapstore.validators._misreading import find_misreadings
from snapstore.validators.mojibake import check_document

from snapstore.composition.document import LAYER, USER, Document

ACCIDENTS = {
    "zh_CN": (["gbk"], ["gbk", "gbk"], ["cp1252"], ["cp1251"]),
    "zh_TW": (["cp950"],),
    "ja": (["cp932"], ["gbk"]),
}


def is_reported(line: str) -> bool:
    return any(check_document(Document("", "", LAYER, USER, f"# {line}".encode())))


def misread(line: str, codecs: list[str]) -> str:
    for codec in codecs:
        line = line.encode().decode(codec, "replace").replace("\ufffd", "?")
    return line


def repaired(line: str) -> str:
    for run in reversed(find_misreadings(line)):
        line = line[: run.start] + run.original + line[run.end :] if run.reversible else line
    return line


for language, accidents in ACCIDENTS.items():
    pages = [page for page in Path("/usr/share/man", language).glob("man*/*.gz") if page.is_file()]
    texts = (gzip.decompress(page.read_bytes()).decode(errors="ignore") for page in pages)
    lines = sorted({line for text in texts for line in text.split("\n") if not line.isascii()})
    print(f"{language}: {sum(map(is_reported, lines))} of {len(lines):,} sound lines reported")
    for codecs in accidents:
        damaged = {line: misread(line, codecs) for line in random.Random(0).sample(lines, 1000)}
        found = sum(map(is_reported, damaged.values()))
        wrong = sum(repaired(bad) not in (good, bad) for good, bad in damaged.items())
        print(f"  misread as {', then '.join(codecs)}: {found} of 1,000 reported, {wrong} repaired wrongly")
