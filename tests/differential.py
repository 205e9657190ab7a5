"""Generate edits of sample files, and ask the host's own libraries what they make of them."""

import json
import math
import os
import random
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pytest
from conftest import REAL_FILES, REFERENCE, ROOT

from snapstore.composition.parsed import Parsed

# Multiplies the number of generated inputs.
SCALE = int(os.environ.get("DIFFERENTIAL_SCALE", "1"))
TYPOS = [
    *" \t\n:-,'\"#[]{}\\/@*&!|>%?.=`~0x",
    ": ",
    "- ",
    " #",
    "\r\n",
    "：",
    "，",
    "“",
    "\u3000",
    "\xa0",
    "😀",
]


def ask(kind: str, inputs: Sequence[Any]) -> list[list[Any]]:
    """For each input, `[value]` or, where the library refuses it, `[]`."""
    node, modules = shutil.which("node"), REFERENCE / "npm/node_modules"
    if not node or (kind != "json" and not modules.is_dir()):
        pytest.skip("needs Node and the npm host")
    argv = [node, str(Path(__file__).with_suffix(".mjs")), str(modules.absolute()), kind]
    output = subprocess.run(
        argv, input=json.dumps(inputs).encode(), stdout=subprocess.PIPE, check=True
    ).stdout
    answers = [json.loads(line, parse_int=float) for line in output.splitlines()]
    assert len(answers) == len(inputs)
    return answers


def _as_javascript(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_javascript(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_javascript(item) for item in value]
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    return float(value) + 0.0 if math.isfinite(value) else {"number": json.dumps(value)}


def differences(
    kind: str, texts: Sequence[str], parse: Callable[[str], Parsed]
) -> list[tuple[str, str, str]]:
    """Each text on which verdict or value differs, with our answer and the library's."""
    found, answers = [], ask(kind, texts)
    for text, answer in zip(texts, answers, strict=True):
        parsed = parse(text)
        assert all(0 <= fault.offset <= len(text) for fault in parsed.faults), text
        ours = json.dumps([] if parsed.faults else [_as_javascript(parsed.value)], sort_keys=True)
        if ours != (theirs := json.dumps(answer, sort_keys=True)):
            found.append((text, ours, theirs))
    print(f"{kind}: {len(texts)} texts, {sum(map(bool, answers))} valid, {len(found)} differ")
    return found


def samples(name: str) -> list[str]:
    real = REAL_FILES / "bundles"
    paths = sorted((real if real.is_dir() else ROOT / "fixtures").rglob(name))
    return [path.read_bytes().decode("utf-8-sig") for path in paths]


def edit(text: str, dice: random.Random, phrases: Sequence[str]) -> str:
    """One slip or change of the kind that a person or a tool makes."""
    lines = text.splitlines(keepends=True) or [""]
    content = [number for number, line in enumerate(lines) if line.strip()[:1] not in ("", "#")]
    number = dice.choice(content or range(len(lines)))
    line = lines[number]
    at, body = dice.randint(0, len(line)), line.lstrip(" ")
    margin = line.removesuffix(body)
    lines[number] = dice.choice(
        [
            line[:at] + dice.choice(TYPOS) + line[at:],
            line[:at] + line[at + 1 :],
            "",
            line * 2,
            line.rstrip("\r\n"),
            line + dice.choice(lines),
            " " * max(0, len(margin) + dice.choice([-4, -2, -1, 1, 2, 4])) + body,
            line.replace(dice.choice(["  ", " "]), "\t", dice.randint(1, 3)),
            line.rstrip("\r\n")
            + dice.choice([" ", "\t", ",", " # note", "\t# note", "\n", "\n\t", "\n   "])
            + "\n",
            "# " + line,
            re.sub("['\"]", "", line, count=dice.randint(1, 2)),
            re.sub(r"(?<=: ).*", lambda _: dice.choice(phrases).replace("\n", "\n  " + margin), line),
            margin + dice.choice(phrases) + "\n" + line,
        ]
    )
    whole = "".join(lines)
    return dice.choices(
        [whole, whole.replace("\n", "\r\n"), whole[: dice.randint(0, len(whole))]], [18, 1, 1]
    )[0]


def edits(texts: Sequence[str], phrases: Sequence[str], count: int) -> list[str]:
    dice, edited = random.Random(1), []
    for text in dice.choices(texts, k=count * SCALE):
        for _ in range(dice.choice([1, 1, 2, 3])):
            text = edit(text, dice, phrases)
        edited.append(text)
    return edited


def noise(pieces: Sequence[str], count: int) -> list[str]:
    dice = random.Random(2)
    return ["".join(dice.choices(pieces, k=dice.randint(1, 12))) for _ in range(count * SCALE)]
