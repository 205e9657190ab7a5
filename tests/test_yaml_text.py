import json
import time

import pytest
from differential import TYPOS, differences, edits, noise, samples

from snapstore.composition.parsed import Parsed
from snapstore.composition.yaml_text import MOST_DEPTH, parse_yaml

VALUES = [
    "no", "on", "~", "Null", "TRUE", "tRUE", "010", "0o17", "-0x1F", "0b11", "1_000", "1e3", "1.", ".5",
    "-.5", "1e400", "-.inf", ".NaN", "1:30", "2026-01-02", "12345678901234567890", "=", "- a", "? a", ":a",
    "a:", "@scope/name", "`a`", "%TEMP%", "*.js", "${HOME}/a", "{{name}}", "a: b", "a #b", "a#b", "'a'#b",
    "'it''s'", '"C:\\Users"', '"C:\\temp\\new"', "C:\\Users", '"\\ud83d\\ude00"', '"\\x41\\/\\e"',
    '"a\\\n\nb"', "'a\n\nb'", "a\nb", "a\n\nb", "a\n# note\nb", "a\tb", "a\x1bb", "'a\x1bb'", "'a\x7f'",
    "a\x85b", "a\u2028b", "a\ufeffb", "[]", "{}", "[a, b,]", "[a,,b]", "[a b]", "[a: b]", "[a:b]", "{a}",
    "{a:1}", '{"a":1}', "{a: 1, a: 2}", "{url: http://x:1/y?z}", "[http://x:1]", "[\na,\nb\n]",
    "{\na: 1 # note\n}", "{a: 1\nb: 2}", "[-1, -a]", '{"a"\n: 1}', "[a, [b], {c: d}]", "[@a/b]", "[*.js]",
    "{a: }", "{a:}", "[- a]", "{a: [b]c}", "[a]#b", "|\na\n b\n", "|-\na", "|+\na\n\n", ">\na\nb\n\n c",
    ">- # note\na", "|\t\na", "|2\n  a", "|", "| a", "|\n\n a\nb", "!!js a ? b : c", "!!js a ?? 'b'",
    "!!js '`${a}`'", "!!js >-\na\nb", "!!js", "!!js ''", "!!js [a]", "!!js !a", "!!js\ta", "!js a",
    "!!str 1", "!!int '1'", "!!float 1", "!!bool no", "!!null", "!!set {a}", "!!binary YQ==", "[!!js a, b]",
    "{a: !!js b}", "! a", "!important", "&a b", "&a", "*a", "[&a b, *a]", "&a\nb: c", "&a !!js b",
    "<<: {a: 1}", "---", "...", "<<<<<<< HEAD", "=======", "{1: a, '1': b}", "{1.0: a, ~: b, true: c}",
    "{[a]: b}",
]  # fmt: skip
DOCUMENTS = [
    "", "\n", "# note", "---", "--- []", "---\n[]\n...\n", "[]\n---\n", "[]\n...\n[]", "[]\n- a", "[]\n[]",
    " - a\n- b", "%YAML 1.1\n---\n- no", "%YAML 1.2\n---\n- 010", "%YAML 2.0\n---\n[]", "- a\r- b\r",
    "-\n\ta", "-\ta", "- \ta: b", "a:\n\t\n  b: c", "a:\n\t# note\n  b: c", "a:\n  \tb: c", "a:\n\tb: c",
    "a:\n  \tb", "a\t: b", "\t[]", "a:\n- b\nc: d", "? a\n: b\n? c", "a: 1\n: b", "a: [\n\tb,\n\tc\n]",
    "a:\n  b: 'c\nd'", "a:\n  b: [\n  c\n]", "a: b\n\tc", "a: 1\0", "a: &x {b: 1}\nc:\n  <<: *x",
    "a: &x 1\nb: &x 2\nc: *x", "- - a\n  - b", "a:\n|\n b", "a: -", "a:\n[]", "-\n[]", "a:\n'b'",
]  # fmt: skip
PLACES = ["key: {}\nnext: 1\n", "- {}\n- 1\n", "- id: a\n  config:\n    key: {}"]
SETTINGS = """\
ui-theme:
  preference: dark # chosen in the browser
llm:
  providers:
    - id: "local"
      url: http://localhost:8080/v1
      models: [small, large]
      prompt: |
        Be brief.
locale: {preference: 'zh'}
"""


def placed(value: str, place: str) -> str:
    return place.format(value.replace("\n", "\n      "))


def test_values_read_as_in_js_yaml() -> None:
    texts = [placed(value, place) for value in VALUES for place in PLACES]
    assert differences("layer", texts + DOCUMENTS, parse_yaml) == []


def test_real_layers_read_as_in_js_yaml() -> None:
    assert differences("layer", samples("*.yml"), parse_yaml) == []


def test_edited_layers_read_as_in_js_yaml() -> None:
    texts = edits([*samples("*.yml"), SETTINGS], VALUES, 1000)
    found = differences("layer", texts, parse_yaml)
    # Several slips together now and then make one of the exotic texts in docs/yaml.md.
    assert len(found) <= len(texts) // 2000, found[:3]


def test_edited_settings_get_the_verdict_of_the_yaml_package() -> None:
    def parse(text: str) -> Parsed:
        return parse_yaml(text, any_tag=True, strict=True)

    texts = edits([SETTINGS], VALUES, 1000)
    found = [text for text, *answers in differences("settings", texts, parse) if "[]" in answers]
    print(len(found), "differ in verdict")
    assert len(found) <= len(texts) // 100, found[:3]


def test_json_reads_as_yaml_with_positions() -> None:
    for manifest in samples("package.json")[:20]:
        value = json.loads(manifest)
        for text in (manifest, json.dumps(value, separators=(",", ":")), json.dumps(value, indent="\t")):
            parsed = parse_yaml(text)
            assert parsed.value == value
            key, start, end = parsed.spans["name",]
            assert text.startswith('"name"', key)
            assert json.loads(text[start:end]) == value["name"]


@pytest.mark.parametrize("options", [{}, {"strict": True}, {"lockfile": True, "fast": True}])
def test_noise_gets_a_value_or_a_fault(options: dict[str, bool]) -> None:
    pieces = [*TYPOS * 4, *VALUES, *DOCUMENTS, "\udcff", "\U0010ffff", "%TAG ", "!<", "!%ff", '"\\U99999999"']
    for text in noise(pieces, 2000):
        parsed = parse_yaml(text, **options)
        assert parsed.ok or parsed.faults, text
        assert all(0 <= fault.offset <= len(text) for fault in parsed.faults), text


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("[]\n", "- id: a\n", "line up"),
        ("- name: ", "@scope/a\n", "@"),
        ("- id: a\n  ", "id: b\n", "repeated"),
        ("- id: a\n", "\tname: b\n", "tab"),
        ("- id: a\n  ", "disabled：true\n- id: b\n", "neither"),
        ("- id: ", "'a\n- id: b\n", "never closed"),
        ("- id: ", "[a,\n", "never closed"),
        ('- path: "C:\\', 'Work"\n', "backslash"),
        ("- a: ", "!js b\n", "tag"),
        ("[]\n", "---\n", "second document"),
    ],
)
def test_fault_points_at_its_cause(before: str, after: str, words: str) -> None:
    (fault,) = parse_yaml(before + after).faults
    assert fault.offset == len(before)
    assert words in fault.message


def test_nesting_ends_where_js_yaml_ends_it() -> None:
    texts = ["a: " + "[" * depth + "]" * depth for depth in range(MOST_DEPTH - 3, MOST_DEPTH + 3)]
    assert differences("layer", texts, parse_yaml) == []


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
PAST_A_LIMIT = {
    "brackets": "[" * 1_000_000,
    "dashes": "- " * 500_000,
    "aliases": BOMB,
    "faults": "a: 1\n" * 200_000,
    "values": "[" + "1," * 500_000 + "]",
    "cycle": "&a [*a]",
    "aliased text": f"- &a {'x' * 500_000}\n" + "- *a\n" * 100_000,
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_limits_are_reached_quickly(name: str) -> None:
    started = time.process_time()
    assert parse_yaml(PAST_A_LIMIT[name]).faults[-1].kind == "limit"
    assert time.process_time() - started < 10


SHAPES = {
    "rows": ("", "- id: a\n  config: {b: 'c'}\n", ""),
    "one line": ("[", '"abcdefgh", ', "]"),
    "deep": ("[", "[" * 90 + " " * 200 + "]" * 90 + ",", "]"),
    "tabs": ("", "- !!js\t|\t\n  a\n", ""),
    "explicit keys": ("", "- ? a\n  : b\n", ""),
    "folded": ("- a\n", "  b\n\n", ""),
    "quoted": ('"', "a \\n\n", '"'),
    "spaces": ("a", " " * 20, "\nb"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_time_is_linear(shape: str) -> None:
    def seconds(size: int) -> float:
        head, piece, tail = SHAPES[shape]
        started = time.process_time()
        assert not parse_yaml(head + piece * (size // len(piece)) + tail).faults
        return time.process_time() - started

    # The constant covers the clock's steps on Windows.
    assert seconds(80_000) < 24 * seconds(10_000) + 0.4
