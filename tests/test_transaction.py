import json
import os
import shlex
import sys

import pytest
from conftest import IN_BOX, PATCH, WEB, cli, cli_json, contents, write

from snapstore import Rejected

THROWS = "export function apply() { throw new Error('no database') }\n"


def writing(path, text, then=""):
    return [
        sys.executable,
        "-c",
        f"import os; open(os.environ['DSH_HOME'] + '/{path}', 'w').write({text!r}); {then}",
    ]


def test_a_good_change_is_kept_and_can_be_undone(home, snapstore):
    before = contents(home)
    with snapstore.transaction("mine") as trial:
        write(home / PATCH, "[]\n")
    assert snapstore.snapshots()[0].id == trial.after and (home / PATCH).read_text() == "[]\n"
    snapstore.undo()
    assert contents(home) == before


def test_new_errors_take_back_the_change_with_its_new_profile(home, snapstore):
    before = contents(home)
    with pytest.raises(Rejected) as rejection, snapstore.transaction():
        write(home / "profiles/lab/package.json", json.dumps({"dsh": {"profile": {"bundles": IN_BOX}}}))
        write(home / PATCH, "[")
    assert [finding.rule for finding in rejection.value.findings] == ["yaml/syntax"]
    assert contents(home) == before


def test_an_exception_takes_back_a_sound_change_which_is_then_not_good(home, snapstore):
    before = contents(home)
    with pytest.raises(KeyboardInterrupt), snapstore.transaction():
        write(home / PATCH, "[]\n")
        raise KeyboardInterrupt
    assert contents(home) == before and snapstore.snapshots()[0].good == []


def test_an_earlier_fault_does_not_count_even_if_it_moves(make_home, snapstore):
    faulty = "- insert:\n    - id: gone\n      name: not-installed\n"
    home = make_home(patch=faulty)
    with snapstore.transaction():
        write(home / PATCH, "# a comment\n" + faulty)
    assert (home / PATCH).read_text().startswith("#")


def test_exec_passes_on_a_failure_and_holds_no_lock(home):
    before = contents(home)
    result = cli_json("exec", "--", *writing(PATCH, "[]", "print('noise'); exit(7)"), code=7)
    assert not result["ok"] and contents(home) == before
    cli("exec", "--", sys.executable, "-m", "snapstore", "snapshot")
    assert "no such program" in cli("exec", "--", "no-such-program", code=2).stderr


@pytest.mark.parametrize(("text", "code"), [("[]", 0), ("[", 1)])
def test_edit_keeps_only_a_sound_edit(home, text, code):
    editor = [
        sys.executable.replace(os.sep, "/"),
        "-c",
        f"__import__('pathlib').Path(__import__('sys').argv[1]).write_text('{text}')",
    ]
    named = " ".join(f'"{word}"' for word in editor) if os.name == "nt" else shlex.join(editor)
    cli("edit", code=code, env=os.environ | {"VISUAL": named})
    assert ((home / PATCH).read_text() == text) == (not code)


def test_exec_around_real_installs(host, tarball, tmp_path):
    def add(package, code):
        return cli("exec", "--", host, "plugin", "--profile", "web", "add", package, code=code).stdout

    def composition():
        found = contents(tmp_path / "home" / WEB).items()
        return {path: entry for path, entry in found if not path.startswith(".plugin-manager")}

    add(tarball("notes"), 0)
    assert cli_json("list")["snapshots"][0]["state"] == "booted"
    before = composition()
    assert "no database" in add(tarball("notes", "2.0.0", code=THROWS), 1)
    assert composition() == before


@pytest.mark.usefixtures("hosts_that_run")
def test_a_row_that_already_failed_does_not_count(make_home, new_host):
    make_home(package={"notes": {"code": THROWS}})
    output = cli("exec", "--", *writing(PATCH, "[] # edited")).stdout
    assert "Kept" in output and "no database" in output and "1 error from before" in output


@pytest.mark.usefixtures("hosts_that_run")
def test_packages_go_back_even_if_snapshots_leave_them_out(home, new_host):
    before, upgrade = contents(home), writing(WEB + "node_modules/notes/index.js", THROWS)
    assert "no database" in cli("exec", "--no-packages", "--", *upgrade, code=1).stdout
    assert contents(home) == before and "No change since" in cli("status").stdout
    assert "did not start" in cli("undo").stderr and "did not start" in cli("status").stdout
