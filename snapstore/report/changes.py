"""A comparison as text or JSON, with each secret replaced by a number."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from snapstore.composition.parsed import as_flow
from snapstore.composition.wide_text import wide_text
from snapstore.report.lines import Line
from snapstore.report.masking import Numbering

if TYPE_CHECKING:
    from snapstore.composition.differences import Difference
    from snapstore.operations.compare import Comparison, FileChange

_SIGNS = {
    "added": ("+", "green"),
    "removed": ("-", "red"),
    "disabled": ("-", "red"),
    "enabled": ("+", "green"),
}
_MOST_VALUE_CHARACTERS = 80
# difflib is quadratic at worst; past this many differing lines the file shows as one hunk.
_MOST_LINES_TO_ALIGN = 5000


def masked(difference: Difference, numbering: Numbering) -> Difference:
    def hide(value: Any) -> Any:
        for key in reversed(difference.key):
            value = {key: value}
        value = numbering.value(value)
        for _ in difference.key:
            (value,) = value.values()
        return value

    key = tuple(map(numbering.text, difference.key))
    name = numbering.text(difference.name)
    return difference._replace(name=name, key=key, old=hide(difference.old), new=hide(difference.new))


def _all_masked(meaning: list[Difference], numbering: Numbering) -> list[Difference]:
    """In two passes, since an alias may show a value to be a secret only further down."""
    for difference in meaning:
        masked(difference, numbering)
    return [masked(difference, numbering) for difference in meaning]


def _short(value: Any) -> str:
    text = as_flow(value)
    return text if len(text) <= _MOST_VALUE_CHARACTERS else text[:_MOST_VALUE_CHARACTERS] + "..."


def describe(difference: Difference) -> str:
    _, subject, name, change, key, old, new = difference
    if change == "reordered":
        return f"bundles reordered: {', '.join(old)} -> {', '.join(new)}"
    if key:
        values = {"added": _short(new), "removed": f"was {_short(old)}"}.get(
            change, f"{_short(old)} -> {_short(new)}"
        )
        return f"row {name}: {'.'.join(key)} {change}: {values}"
    if change == "changed":
        return f"{subject} {name} {old}: files changed" if old == new else f"{subject} {name} {old} -> {new}"
    return f"{subject} {name} {change}" + (f" ({old or new})" if old or new else "")


def _lines(data: bytes, numbering: Numbering, crlf: bool) -> list[str]:
    text = numbering.text(data.decode(errors="surrogateescape"))
    return re.findall(r"[^\n]*\n|[^\n]+", text.replace("\r\n", "\n") if crlf else text)


def _narrow(data: bytes) -> bytes:
    """UTF-16 as UTF-8, in which lines can be compared and secrets found."""
    wide = wide_text(data) if b"\0" in data else None
    return data[: wide[0]] + wide[1].removeprefix("\ufeff").encode() if wide else data


def unified(file: FileChange, numbering: Numbering) -> Iterator[str]:
    from difflib import unified_diff

    if not file.contents or file.contents[0] == file.contents[1]:
        return
    contents = [_narrow(data) for data in file.contents]
    if any(b"\0" in data for data in contents):
        yield f"Binary files a/{file.path} and b/{file.path} differ"
        return
    for side, data, narrow in zip("ab", file.contents, contents, strict=True):
        if data != narrow:
            yield f"{side}/{file.path} holds UTF-16, shown here as text"
    crlf = all(data.count(b"\n") == data.count(b"\r\n") for data in contents)
    old, new = (_lines(data, numbering, crlf) for data in contents)
    names = [
        "/dev/null" if file.change == absent else f"{side}/{file.path}"
        for side, absent in (("a", "added"), ("b", "removed"))
    ]
    if len(set(old) ^ set(new)) > _MOST_LINES_TO_ALIGN:
        heading = [
            f"--- {names[0]}\n",
            f"+++ {names[1]}\n",
            f"@@ -{min(1, len(old))},{len(old)} +{min(1, len(new))},{len(new)} @@\n",
        ]
        lines = [*heading, *("-" + line for line in old), *("+" + line for line in new)]
    else:
        lines = list(unified_diff(old, new, names[0], names[1]))
    for line in lines:
        yield line.removesuffix("\n")
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"


def comparison_lines(comparison: Comparison, most: int | None = None) -> Iterator[Line]:
    """`most` bounds each of the three parts: meaning, files and text."""
    numbering, profile = Numbering(), None
    for difference in _all_masked(comparison.meaning[:most], numbering):
        if difference.profile != profile:
            yield f"profile {(profile := difference.profile)}:"
        sign, colour = _SIGNS.get(difference.change, ("~", "yellow"))
        yield f"  {sign} {describe(difference)}", colour
    yield from _rest(len(comparison.meaning), most)
    if comparison.files:
        yield "files:"
    for file in comparison.files[:most]:
        sign, colour = _SIGNS.get(file.change, ("~", "yellow"))
        yield f"  {sign} {file.path}" + f" ({file.note})" * bool(file.note), colour
    yield from _rest(len(comparison.files), most)
    text = [line for file in comparison.files for line in unified(file, numbering)]
    yield from ((line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], "")) for line in text[:most])
    yield from _rest(len(text), most)


def _rest(total: int, most: int | None) -> Iterator[Line]:
    if most and total > most:
        yield f"  ... and {total - most:,} more; `snapstore diff` shows everything"


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    numbering = Numbering()
    return {
        "same": comparison.same,
        "meaning": [difference._asdict() for difference in _all_masked(comparison.meaning, numbering)],
        "files": [
            {
                "path": file.path,
                "change": file.change,
                "note": file.note,
                "patch": "\n".join(unified(file, numbering)),
            }
            for file in comparison.files
        ],
    }
