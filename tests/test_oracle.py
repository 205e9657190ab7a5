"""`check` against what the real hosts did with each home in fixtures/oracle."""

import csv
import os
import re
import tomllib

import pytest
from conftest import HOSTS, ROOT, use_host

from snapstore import Snapstore

FOLDER = ROOT / "fixtures/oracle"
CASES = tomllib.loads((FOLDER / "cases.toml").read_text(encoding="utf-8"))
OUTCOMES = {
    (row["case"], row["host"]): row["outcome"]
    for row in csv.DictReader(
        (FOLDER / "verdicts.tsv").read_text(encoding="utf-8").split("\n"), delimiter="\t"
    )
}


def test_every_case_was_recorded_on_every_host():
    assert set(OUTCOMES) == {(name, version) for name in CASES for version in HOSTS}


def case_or_skip(name):
    if os.name == "nt" and CASES[name].keys() & {"links", "modes"}:
        pytest.skip("needs POSIX modes or links")
    return CASES[name]


@pytest.mark.parametrize(("name", "version"), OUTCOMES)
def test_check_agrees_with_the_host(name, version, make_home, monkeypatch):
    case, outcome = case_or_skip(name), OUTCOMES[name, version]
    use_host(version, monkeypatch)
    make_home(**case)
    report = Snapstore().check()
    broken = outcome != "clean" or case.get("harmful")
    assert [error.fatal for error in report.errors] == ([outcome == "fatal"] if broken else []), report.errors
    for error in report.errors if "blame" in case else ():
        assert re.search(re.escape(case["blame"]) + "(:|$)", f"{error.path}:{error.line}"), error
    if case.get("warns"):
        assert len(report.findings) > len(report.errors)


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, case in CASES.items()
        if not case.get("harmful") and any(OUTCOMES.get((name, version)) == "clean" for version in HOSTS)
    ],
)
def test_no_false_alarm_without_a_host(name, make_home):
    make_home(**case_or_skip(name))
    report = Snapstore().check()
    assert report.host is None
    assert report.errors == []
