import json
import random
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from snapstore.validators._json_schema import FOLDER, faults

SCHEMAS = {path.stem: json.loads(path.read_bytes()) for path in Path(FOLDER).glob("*.json")}


def value_near(schema, chance):
    """Mostly what the schema describes, with a wrong kind or a missing key here and there."""
    schema = schema | schema.get("else", {})
    if chance.random() < 0.12:
        return chance.choice([None, True, 0, 1.5, "", "text", [], {}, {"__jsExpr": "x"}, {"group": 1}, [1]])
    if "properties" in schema:
        return {
            key: value_near(inner, chance)
            for key, inner in schema["properties"].items()
            if chance.random() < 0.9
        }
    return (
        [value_near(schema["items"], chance) for _ in range(chance.randrange(3))]
        if "items" in schema
        else "text"
    )


@pytest.mark.parametrize("name", SCHEMAS)
def test_remembered_shapes_never_change_the_verdict(name):
    Draft7Validator.check_schema(SCHEMAS[name])
    chance, library = random.Random(4), Draft7Validator(SCHEMAS[name])
    values = [value_near(SCHEMAS[name], chance) for _ in range(500)]
    verdicts = [library.is_valid(value) for value in values]
    assert [not faults(value, name) for value in values] == verdicts and len(set(verdicts)) == 2


def test_keys_that_passed_apart_do_not_pass_when_both_are_missing():
    assert not faults([{"name": "a"}, {"disabled": True}], "preset-rows")
    assert faults([{}], "preset-rows")


def parts(schema):
    yield schema
    for inner in filter(None, [*schema.get("properties", {}).values(), schema.get("items")]):
        yield from parts(inner)


def test_the_schemas_ask_only_what_a_shape_can_answer():
    in_conditions = {"description", "required"}
    allowed = in_conditions | {"$schema", "title", "type", "properties", "items", "if", "else"}
    assert len(SCHEMAS) == 5
    for part in (part for schema in SCHEMAS.values() for part in parts(schema)):
        assert set(part) <= allowed and {*part.get("if", ()), *part.get("else", ())} <= in_conditions
