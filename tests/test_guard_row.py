"""The guard's row goes into any layer, and comes out without a trace."""

import random

import pytest

from snapstore.composition import document
from snapstore.errors import Refused
from snapstore.guard.row import read_row, with_row, without_row

CONFIG = {"python": 'C:\\用户\\a "b": #c\\python.exe', "settings": {"write_roots": ["/x"]}}
ROW = {"id": "snapstore-guard", "name": "./guard.mjs", "config": CONFIG}
ENTRIES = [
    "- id: a\n  disabled: !!js process.env.X  # why\n",
    "- insert:\n    - id: b\n      name: ./b.mjs\n",
    "- id: c\n  config:\n    text: |\n      一\n      - two\n",
    "- {id: d, config: {list: [1, 2]}}\n",
    "- id: e\n  config:\n",
]


def layers():
    yield from (
        "[]",
        "[]\n",
        "[ ]\n",
        "[\n  # none yet\n]\n",
        "# notes\n[] # none\n",
        "\ufeff[]\r\n",
        "---\n[]\n...\n",
        "[{id: a}, {id: b},]\n",
    )
    chance = random.Random(6)
    for _ in range(150):
        text = chance.choice(["", "\n", "# between\n"]).join(chance.sample(ENTRIES, chance.randint(1, 3)))
        indent = chance.choice(["", "  "])
        text = "".join(indent + line for line in text.splitlines(keepends=True))
        text = (
            chance.choice(["", "\ufeff", "# top\n", "---\n"])
            + text
            + chance.choice(["", "# end", "\n\n", "...\n"])
        )
        text = text if "|" in text else text.removesuffix(chance.choice(["", "\n"]))
        yield text.replace("\n", chance.choice(["\n", "\r\n"]))


def test_a_round_trip_keeps_every_byte():
    for text in layers():
        mounted = with_row(text, "./guard.mjs", CONFIG)
        before, after = (document.parse(each, document.LAYER).value for each in (text, mounted))
        assert after == [*before, {"insert": [ROW]}], text
        assert read_row(mounted) == ROW
        assert with_row(mounted, "./guard.mjs", CONFIG) == mounted
        assert without_row(mounted) == text


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("- insert:\n  - id: snapstore-guard\n  - id: b\n", "- insert:\n  - id: b\n"),
        ("- insert: [{id: snapstore-guard}, {id: b}]\n", "- insert: [ {id: b}]\n"),
        ("- insert:\n  - id: snapstore-guard\n- id: a\n", "- id: a\n"),
    ],
)
def test_a_row_that_was_moved_is_still_removed_alone(text, left):
    assert without_row(text) == left


@pytest.mark.parametrize("text", ["", "a: b\n", "- [\n", "- id: a\n  id: b\n"])
def test_a_broken_layer_is_refused(text):
    with pytest.raises(Refused):
        with_row(text, "./guard.mjs", CONFIG)
