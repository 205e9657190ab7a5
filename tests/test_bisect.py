"""`bisect`: the search by itself, then with the real hosts."""

import itertools
import json
import subprocess
from functools import cache

import pytest
from conftest import IN_BOX, MANIFEST, PATCH, WEB, cli, cli_json, contents, write

from snapstore.operations.bisect import layers
from snapstore.operations.bisect.search import smallest_failing

pytestmark = pytest.mark.usefixtures("hosts_that_run")
THROWS = "export function apply() { throw new Error('no database') }\n"
PROVIDES = "export function apply(ctx) { ctx.provide('ledger', {}) }\n"


def names(result):
    return [[change["name"] for change in culprit] for culprit in result["culprits"]]


def search(groups, culprit):
    fails = cache(lambda kept: kept >= set(culprit))
    return set(smallest_failing(groups, lambda kept: fails(frozenset(kept)))), fails.cache_info().misses


def test_one_bundle_among_40_takes_seven_trials():
    groups = [[bundle, f"entry for {bundle}"] for bundle in range(40)]
    for bundle in range(40):
        found, trials = search(groups, [bundle])
        assert found == {bundle} and trials <= 7


@pytest.mark.parametrize("size", [1, 2, 3])
def test_any_small_set_is_found(size):
    for culprit in itertools.combinations("abcdefg", size):
        assert search(["abc", "d", "ef", "g"], culprit)[0] == set(culprit)


def test_one_entry_goes_back_and_the_rest_stays_byte_for_byte():
    old = layers.split(b"- id: a\n  config: {n: 1}\n- id: b\n")
    head, new = layers.split(b"# mine\r\n- id: a\r\n  config: {n: 2}\r\n\r\n# why\r\n- id: c  # new\r\n")
    steps = layers.align(old[1], new)
    assert [(step.old and step.old.line, step.new and step.new.line) for step in steps] == [
        (1, 2),
        (None, 6),
        (3, None),
    ]
    assert (
        layers.render(head, steps, {0}, False)
        == b"# mine\r\n- id: a\n  config: {n: 1}\n\r\n# why\r\n- id: c  # new\r\n"
    )
    assert layers.render(head, steps, {0, 1}, True).endswith(b"# why\r\n# - id: c  # new\r\n[]\n")


@pytest.mark.parametrize(
    ("now", "groups"),
    [
        ("- insert: [{id: a}, {id: new}]\n- insert: [{id: b}]\n- id: c\n", 1),
        ("- insert: [{id: a}, {id: b}, {id: new}]\n- id: c\n- id: d\n", 2),
        ("- {id: c, disabled: true}\n- insert: [{id: a}]\n- insert: [{id: b}]\n", 1),
    ],
)
def test_taking_back_an_edit_loses_and_repeats_no_earlier_row(now, groups):
    earlier = layers.split(b"- insert: [{id: a}]\n- insert: [{id: b}]\n- id: c\n")[1]
    steps = layers.align(earlier, layers.split(now.encode())[1])
    assert len(layers.edits(steps)) == groups
    for edit in layers.edits(steps):
        text = layers.render("", steps, edit, False).decode()
        assert [text.count(f"id: {id}") for id in "abc"] == [1, 1, 1]


@pytest.mark.parametrize("text", [b"[{id: a}]", b"- &a {id: a}\n- *a\n", b"- id: [", b"id: a"])
def test_a_layer_whose_entries_cannot_stand_alone_is_not_split(text):
    assert layers.split(text) is None


def test_one_unnamed_culprit_among_40_bundles(host, make_home):
    package = {f"plugin-{number}": {} for number in range(40)}
    package["plugin-26"] = {"code": "export function apply() { process.exit(3) }\n"}
    home = make_home(package=package, patch="".join(f"- id: {name}\n  config: {{}}\n" for name in package))
    before = contents(home)
    result = cli_json("bisect", code=1)
    assert (names(result), result["base"]) == ([["plugin-26"]], None) and result["boots"] <= 9
    assert contents(home) == before


def test_a_pair_that_only_clashes_together(host, make_home):
    home = make_home(package={"one": {"code": PROVIDES}, "quiet": {}, "two": {"code": PROVIDES}})
    assert names(cli_json("bisect", "--disable")) == [["one", "two"]]
    assert json.loads((home / MANIFEST).read_text())["dsh"]["profile"]["bundles"] == [*IN_BOX, "one", "quiet"]


def test_a_package_version_is_reverted_and_the_rest_kept(host, tarball, tmp_path):
    def add(*paths):
        subprocess.run([host, "plugin", "--profile", "web", "add", *paths], check=True, capture_output=True)

    add(tarball("notes"))
    cli("snapshot")
    add(tarball("notes", "2.0.0", code=THROWS), tarball("clock"))
    output = cli("bisect", "--revert").stdout
    assert "package notes went from 1.0.0 to 2.0.0" in output
    manifest = json.loads((tmp_path / "home" / MANIFEST).read_text())
    assert (
        "notes-1.0.0" in manifest["dependencies"]["notes"]
        and "clock" in manifest["dsh"]["profile"]["bundles"]
    )
    assert "nothing to bisect" in cli("bisect").stdout
    cli("undo", code=None)
    assert (tmp_path / "home" / WEB / "node_modules/notes/index.js").read_text() == THROWS


def test_two_separate_faults_are_both_found(new_host, home):
    cli("snapshot")
    kept = "# mine\n- id: notes\n  config:\n    folder: other\n"
    write(home / PATCH, kept + "- id: tools\n  disabled: true\n")
    write(home / "cordis.patch.yml", "broken: [")
    assert sorted(names(cli_json("bisect", "--revert"))) == [["cordis.patch.yml"], ["tools"]]
    assert (home / PATCH).read_text() == kept and not (home / "cordis.patch.yml").exists()


def test_a_snapshot_that_never_started_is_not_trusted(new_host, make_home):
    home = make_home(package={"notes": {"code": THROWS}})
    cli("snapshot")
    write(home / PATCH, "- id: tool-todo\n  disabled: true\n")
    result = cli_json("bisect", code=1)
    assert (names(result), result["base"]) == ([["notes"]], None)


def test_the_profile_that_fails_is_chosen(new_host, make_home):
    lab = json.dumps({"dsh": {"profile": {"bundles": IN_BOX[:1]}}})
    make_home(package={"notes": {"code": THROWS}}, files={"profiles/lab/package.json": lab})
    result = cli_json("bisect", code=1)
    assert (result["profile"], names(result)) == ("web", [["notes"]])


def test_a_fault_outside_the_snapshots_changes_nothing(new_host, home):
    write(home / ".env", "DSH_TOOLS_MODE=code\n")
    before = contents(home)
    assert "outside the snapshots" in cli("bisect", "--revert", code=1).stdout
    assert contents(home) == before


def test_bisect_needs_a_host(home):
    assert "--dsh" in cli("bisect", code=2).stderr
