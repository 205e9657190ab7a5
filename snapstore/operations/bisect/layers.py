"""A layer as a list of entries that can each be taken back, keeping the rest byte for byte."""

import json
import re
from collections.abc import Collection
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

from snapstore.composition import document


class Entry(NamedTuple):
    text: str
    value: dict[str, Any]
    line: int
    # Comments and blank lines up to the next entry.
    tail: str

    @property
    def inserts(self) -> list[str]:
        rows = self.value.get("insert")
        rows = rows if isinstance(rows, list) else []
        return [str(row.get("id") or row.get("name")) for row in rows if isinstance(row, dict)]

    @property
    def label(self) -> str:
        return f"that inserts {', '.join(self.inserts)}" if self.inserts else f"for {self.value.get('id')}"


class Step(NamedTuple):
    old: Entry | None
    new: Entry | None

    @property
    def differs(self) -> bool:
        return not (self.old and self.new) or _key(self.old) != _key(self.new)


def _key(entry: Entry) -> str:
    return json.dumps(entry.value, sort_keys=True)


def split(data: bytes | None) -> tuple[str, list[Entry]] | None:
    """What precedes the entries, and the entries. None unless each stands on lines of its own and alone."""
    text = "[]" if data is None else data.decode(errors="surrogateescape").removeprefix(document.BOM)
    parsed = document.parse(text, document.LAYER)
    if parsed.faults or not isinstance(parsed.value, list):
        return None
    if not parsed.value:
        return re.sub(r"(?m)^[ \t]*\[\s*\][ \t]*\r?\n?", "", text), []
    head, *chunks = re.split(r"(?m)^(?=-\s)", text if text.endswith("\n") else text + "\n")
    entries, line = [], head.count("\n") + 1
    for chunk, value in zip_longest(chunks, parsed.value):
        if not chunk or not isinstance(value, dict) or document.parse(chunk, document.LAYER).value != [value]:
            return None
        lines = chunk.splitlines(keepends=True)
        end = max(at for at, own in enumerate(lines, 1) if own.strip() and not own.startswith("#"))
        entries.append(Entry("".join(lines[:end]), value, line, "".join(lines[end:])))
        line += chunk.count("\n")
    return head, entries


def align(old: list[Entry], new: list[Entry]) -> list[Step]:
    """Both lists in one order. An entry that was edited is paired with its earlier self."""
    steps = []
    matcher = SequenceMatcher(None, [*map(_key, old)], [*map(_key, new)], autojunk=False)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        earlier = old[old_start:old_end]
        for entry in new[new_start:new_end]:
            at = next((at for at, other in enumerate(earlier) if other.label == entry.label), None)
            if at is not None:
                steps += [Step(gone, None) for gone in earlier[:at]]
            steps.append(Step(None if at is None else earlier[at], entry))
            earlier = earlier if at is None else earlier[at + 1 :]
        steps += [Step(gone, None) for gone in earlier]
    return steps


def edits(steps: list[Step]) -> list[list[int]]:
    """The positions of the steps that differ, in groups that can only be taken back together.

    What left one entry and arrived in another would be lost, or be there twice, if just one went back.
    """
    groups = {at: [at] for at, step in enumerate(steps) if step.differs}
    left: dict[str, int] = {}
    for at in groups:
        if old := steps[at].old:
            left |= dict.fromkeys(old.inserts or [old.label] * (not steps[at].new), at)
    for at in groups:
        new = steps[at].new
        for source in {left[each] for each in (new.inserts or [new.label]) if each in left} if new else ():
            joined = sorted({*groups[at], *groups[source]})
            groups.update(dict.fromkeys(joined, joined))
    return [group for at, group in groups.items() if group[0] == at]


def render(head: str, steps: list[Step], reverted: Collection[int], disable: bool) -> bytes:
    """`disable` turns a reverted entry into a comment, where reverting would bring its earlier text back."""
    pieces, is_empty = [head if head.endswith("\n") or not head else head + "\n"], True
    for at, (old, new) in enumerate(steps):
        if at in reverted and disable and new:
            pieces.append(re.sub(r"(?m)^(?=.)", "# ", new.text))
        elif chosen := old if at in reverted else new:
            pieces.append(chosen.text)
            is_empty = False
        pieces.append(new.tail if new else "")
    # A layer of comments alone stops the host.
    return "".join([*pieces, "[]\n" * is_empty]).encode(errors="surrogateescape")
