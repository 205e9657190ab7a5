"""`check --format sarif` against the SARIF 2.1.0 schema, whose file SARIF_SCHEMA names (see .ci/run)."""

import json
import os
from pathlib import Path

import jsonschema
import pytest
from conftest import MANIFEST, cli

HOMES = {
    "healthy": ({}, set()),
    "places": ({"patch": "- id: [\n", "damage": {MANIFEST: "saved-as:utf-8-sig"}}, {"error"}),
    "odd name": ({"files": {"profiles/我的 配置/package.json": ""}}, {"error"}),
    "warning": ({"package": {"notes": {"listed": False}}}, {"warning"}),
}


@pytest.fixture(scope="module")
def schema():
    if not (path := os.environ.get("SARIF_SCHEMA")):
        pytest.skip("SARIF_SCHEMA is not set")
    return json.loads(Path(path).read_bytes())


@pytest.mark.parametrize("start", ["home", "user"], ids=["relative paths", "absolute paths"])
@pytest.mark.parametrize("name", HOMES)
def test_the_report_is_valid(schema, make_home, tmp_path, name, start):
    case, levels = HOMES[name]
    make_home(**case)
    log = json.loads(
        cli("check", "--format", "sarif", code=int("error" in levels), cwd=tmp_path / start).stdout
    )
    jsonschema.validate(log, schema)
    results = log["runs"][0]["results"]
    assert {result["level"] for result in results} == levels
    for result in results:
        # jsonschema passes over the format `uri-reference` unless a further package is installed.
        uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        assert uri.isascii() and not set(uri) & set(" \\") and uri.startswith("file:") == (start == "user")


def test_the_schema_rejects_a_faulty_report(schema, make_home):
    make_home(patch="- id: [\n")
    log = json.loads(cli("check", "--format", "sarif", code=1).stdout)
    log["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"] = 0
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(log, schema)
