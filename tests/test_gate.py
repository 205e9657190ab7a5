import json
import random
from typing import Any

import pytest
from differential import SCALE, ask, noise, samples

from snapstore.composition.gate import Unmet, satisfies, unmet_requirements

RELEASES = ["0.0.0", "0.0.1", "0.1.0", "0.2.0", "0.2.1", "0.2.2", "0.3.0", "1.0.0", "1.2.1", "2.0.0"]
VERSIONS = [release + tail for release in RELEASES for tail in ("", "-rc.2", "-rc.10", "-alpha.1", "-0")]
PARTIAL = ["*", "x", "0", "1", "0.0", "0.2", "0.3", "1.2", "0.x", "1.X", "0.2.x", "0.2.*", "1.x.x", "0.0.x"]
ODD = [
    "latest",
    "workspace:*",
    "workspace:^0.2.0",
    "catalog:",
    "npm:a@1",
    "0.2-rc.1",
    "0.2.x-rc.1",
    "00.2.1",
    ",",
]
OPERATORS = ["", "", "=", "^", "^", "~", "~>", ">", ">=", ">=", "<", "<", "<="]


def random_range(dice: random.Random) -> str:
    def version() -> str:
        (pool,) = dice.choices([RELEASES, VERSIONS, PARTIAL, ODD], [10, 10, 10, 1])
        return "v" * (dice.random() < 0.05) + dice.choice(pool) + "+build.5" * (dice.random() < 0.03)

    def alternative() -> str:
        if dice.random() < 0.15:
            return f"{version()} - {version()}"
        count = dice.choice([1, 1, 2])
        return " ".join(
            dice.choice(OPERATORS) + " " * (dice.random() < 0.1) + version() for _ in range(count)
        )

    return dice.choice([" || ", "||"]).join(alternative() for _ in range(dice.choice([1, 1, 1, 2, 3])))


def differences(ranges: list[str], versions_each: int) -> list[tuple[str, str]]:
    dice = random.Random(3)
    pairs = [(version, wanted) for wanted in ranges for version in dice.sample(VERSIONS, versions_each)]
    answers = ask("range", pairs)
    print(f"{len(pairs)} pairs, {answers.count([True])} satisfied")
    return [pair for pair, answer in zip(pairs, answers, strict=True) if [satisfies(*pair)] != answer]


def test_generated_ranges_match_as_in_npm() -> None:
    dice = random.Random(4)
    assert differences([random_range(dice) for _ in range(500 * SCALE)], 10) == []


def test_real_ranges_match_as_in_npm() -> None:
    peers = [json.loads(text).get("peerDependencies", {}) for text in samples("package.json")]
    ranges = {"", " ", "^0.2.1 ||", *(wanted for table in peers for wanted in table.values())}
    assert differences(sorted(ranges), len(VERSIONS)) == []


def test_noise_matches_as_in_npm() -> None:
    texts = noise(
        [*OPERATORS, *PARTIAL, *RELEASES, *" " * 9, " - ", "||", ".", "-rc", "\n", "٣", "(", "9" * 20], 2000
    )
    found = differences(texts, 1)
    assert len(found) <= len(texts) // 200, found


TOOLS = "@deepseek-ai/dsh-tools"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"engines": {"dsh": "*"}, "peerDependencies": {TOOLS: "^9"}}, []),
        ({"engines": {"dsh": "workspace:*"}}, [Unmet(("engines", "dsh"), "workspace:*")]),
        ({"engines": ["node"]}, [Unmet(("engines",), None)]),
        ({"peerDependencies": {TOOLS: "workspace:*", "@deepseek-ai/dshx": "^9"}}, []),
        ({"peerDependencies": {TOOLS: "^0.2.1"}}, [Unmet(("peerDependencies", TOOLS), "^0.2.1")]),
        ({"peerDependencies": {"react": 18}}, [Unmet(("peerDependencies", "react"), None)]),
    ],
)
def test_engines_outrank_the_hosts_peers(fields: dict[str, Any], expected: list[Unmet]) -> None:
    assert unmet_requirements(fields, "0.2.1-rc.2", {}) == expected


@pytest.mark.parametrize(
    ("name", "version", "hosts", "exempt"),
    [
        ("@acme/notes", "1.0.0+b", ["0.1.0", "0.2.1-rc.2"], True),
        ("notes", "1.0.0", ["0.2.1"], False),
        ("notes", "1.0.0", ["0.2.1-rc.2", "^0.3.0"], False),
        ("notes", "1.0.0", "0.2.1-rc.2", False),
        ("notes", "1.0", ["0.2.1-rc.2"], False),
        ("Notes", "1.0.0", ["0.2.1-rc.2"], False),
    ],
)
def test_only_an_exact_record_exempts(name: str, version: str, hosts: Any, exempt: bool) -> None:
    manifest = {"name": name, "version": version, "engines": {"dsh": ">=9"}}
    assert (unmet_requirements(manifest, "0.2.1-rc.2", {f"{name}@{version}": hosts}) == []) == exempt
