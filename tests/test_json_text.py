import time

import pytest
from differential import TYPOS, differences, edits, noise, samples

from snapstore.composition.json_text import MOST_DEPTH, parse_json

VALUES = [
    "NaN", "-Infinity", "undefined", "True", "null", "01", "1.", ".5", "+1", "-0", "1e400", "1E-7", "0x10",
    "٣", "9007199254740993", "1" * 5000, "'a'", '"\\x41"', '"\\ud83d"', '"\\ud83d\\ude00"', '"\\u12"',
    '"\\u+123"', '"C:\\Users"', '"\t"', '"\x7f\u2028"', "[1,]", '{"a": 1, "a": 2}', '{"__proto__": 1}',
    "// note", "\x0c1",
]  # fmt: skip


def test_values_read_as_in_node() -> None:
    assert differences("json", [*VALUES, *(f"[{value}]" for value in VALUES)], parse_json) == []


def test_edited_manifests_read_as_in_node() -> None:
    texts = edits(samples("package.json"), [value + "," for value in VALUES], 1000)
    assert differences("json", texts, parse_json) == []


def test_noise_reads_as_in_node() -> None:
    pieces = [*TYPOS, *VALUES, *'[]{}",:1' * 9, "\0", "\ufeff", "\udcff"]
    assert differences("json", noise(pieces, 2000), parse_json) == []


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ('{"a": [1', ",\n]}", "comma follows"),
        ('{"a": 1', ",}", "comma follows"),
        ('{"NaN": ', "NaN}", "NaN is not"),
        ("{\n", "// note\n}", "no comments"),
        ('{"a": "b', "\n}", "not closed"),
        ('{"a": 1', "\n", "ends in the middle"),
        ("", " \n", "empty"),
    ],
)
def test_fault_points_at_its_cause(before: str, after: str, words: str) -> None:
    (fault,) = parse_json(before + after).faults
    assert fault.offset == len(before)
    assert words in fault.message


def test_nesting_has_a_limit() -> None:
    assert parse_json("[" * MOST_DEPTH + "]" * MOST_DEPTH).ok
    started = time.process_time()
    for depth in (MOST_DEPTH + 1, 2_000_000):
        assert [fault.kind for fault in parse_json("[" * depth + "]" * depth).faults] == ["limit"]
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("[" * 200 + "]" * 200, []),
        ("[" * 201 + "]" * 201, ["limit"]),
        ("[" * 200, ["syntax"]),
        ("[" * 201, ["limit"]),
        ('["\\"' + "[" * 300 + '"]', []),
        ('["' + "[" * 300 + '\n"]', ["syntax"]),
    ],
    ids=range(6),
)
def test_depth_counts_the_brackets_outside_strings(text, kinds):
    assert [fault[0] for fault in parse_json(text).faults] == kinds
