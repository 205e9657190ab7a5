import json
import shutil
import subprocess

import pytest
from conftest import IN_BOX, MANIFEST, PATCH, WEB, cli, cli_json, contents, posix_only, use_host, write

from snapstore import Refused, Snapstore

LAB_PATCH = "profiles/lab/cordis.patch.yml"
LAB = {"profiles/lab/package.json": json.dumps({"dsh": {"profile": {"bundles": IN_BOX}}}), LAB_PATCH: "[]\n"}
THROWS = "export function apply() { throw new Error('no database') }\n"


def history(home, snapstore, *comments, path=PATCH):
    for comment in comments:
        write(home / path, f"[] # {comment}\n")
        snapstore.snapshot(comment)


def test_repeated_rollbacks_go_back_and_never_forth(home, snapstore):
    history(home, snapstore, "a", "b", "c")
    write(home / PATCH, "[")
    snapstore.snapshot("broken")
    for comment in "cba":
        assert snapstore.rollback().ok
        assert (home / PATCH).read_text() == f"[] # {comment}\n"
    assert "nothing changed" in cli("rollback", code=1).stdout
    assert (home / PATCH).read_text() == "[] # a\n"


def test_undo_makes_the_abandoned_state_good_again(home, snapstore):
    history(home, snapstore, "a", "b")
    snapstore.rollback()
    snapstore.undo()
    write(home / PATCH, "[")
    snapstore.rollback()
    assert (home / PATCH).read_text() == "[] # b\n"


def test_healthy_profiles_and_what_they_share_are_left_alone(make_home, snapstore):
    home = make_home(files=LAB)
    snapstore.snapshot()
    newer = {LAB_PATCH: "[] # newer\n", "cordis.patch.yml": "[] # shared\n"}
    for path, text in (newer | {PATCH: "["}).items():
        write(home / path, text)
    assert list(snapstore.rollback().sources) == ["web"]
    assert {path: (home / path).read_text() for path in newer} == newer


def test_each_profile_goes_to_its_own_last_good_snapshot(make_home, snapstore):
    home = make_home(files=LAB)
    first = snapstore.snapshot()
    write(home / LAB_PATCH, "[")
    write(home / PATCH, "[] # newer\n")
    second = snapstore.snapshot()
    write(home / PATCH, "[")
    result = snapstore.rollback()
    assert result.ok and result.sources == {"web": second.id, "lab": first.id}


def test_a_broken_home_layer_goes_and_migrated_settings_return(make_home, snapstore):
    home = make_home(files=LAB | {"settings.yaml": "theme: dark\n"})
    snapstore.snapshot()
    saved = contents(home)
    (home / "settings.yaml").rename(home / "settings.yaml.imported")
    write(home / "cordis.patch.yml", "")
    assert cli_json("rollback", "--dry-run")["saved"] is None and (home / "cordis.patch.yml").exists()
    assert "snapstore undo" in cli("rollback").stdout
    assert contents(home) == saved


@pytest.mark.parametrize("gone", [".", "profiles/web"])
def test_what_was_deleted_comes_back(make_home, snapstore, gone):
    home = make_home(files=LAB)
    snapstore.snapshot()
    saved = contents(home)
    shutil.rmtree(home / gone)
    assert snapstore.rollback().ok and contents(home) == saved


def test_a_deleted_home_gets_every_profile_back_from_its_own_good_snapshot(make_home, snapstore):
    home = make_home(files=LAB)
    first = snapstore.snapshot()
    write(home / LAB_PATCH, "[")
    write(home / "profiles/never/package.json", "{")
    second = snapstore.snapshot()
    shutil.rmtree(home)
    result = snapstore.rollback()
    assert result.sources == {"web": second.id, "lab": first.id}
    assert any(f"restore {second.id} --profile never" in note for note in result.notes)


@posix_only
def test_a_linked_home_whose_target_is_gone_has_a_way_back(home, snapstore, tmp_path):
    home.symlink_to(target := home.rename(tmp_path / "dotfiles"))
    snapstore.snapshot()
    shutil.rmtree(target)
    assert "create that folder" in cli("rollback", code=2).stderr
    target.mkdir()
    assert snapstore.rollback().ok and (target / PATCH).exists()


def test_a_change_that_was_undone_does_not_come_back(home, snapstore):
    history(home, snapstore, "a")
    with snapstore.transaction("regretted", boot=False):
        write(home / PATCH, "[] # b\n")
    snapstore.undo()
    write(home / PATCH, "[")
    snapstore.rollback()
    assert (home / PATCH).read_text() == "[] # a\n"


def test_a_fault_outside_the_snapshots_remains_and_costs_nothing(home, snapstore):
    history(home, snapstore, "a", "b")
    write(home / ".env", "DSH_MODE=x\n")
    assert "outside the snapshots, in .env" in cli("rollback", code=1).stdout
    assert (home / PATCH).read_text() == "[] # b\n"
    write(home / PATCH, "[")
    assert "launcher-only" in cli("rollback", code=1).stdout
    assert (home / PATCH).read_text() == "[] # b\n"


def test_a_narrow_or_broken_snapshot_is_never_chosen(home, snapstore):
    narrow = Snapstore(packages=False).snapshot()
    write(home / PATCH, "[")
    snapstore.snapshot()
    with pytest.raises(Refused, match=f"no good snapshot.*restore {narrow.id} --profile web"):
        snapstore.rollback()


@pytest.mark.usefixtures("hosts_that_run")
def test_rollback_walks_past_a_snapshot_that_does_not_start(home, host, snapstore):
    works = snapstore.snapshot()
    write(home / WEB / "node_modules/notes/index.js", THROWS)
    throws = snapstore.snapshot()
    write(home / PATCH, "[")
    assert snapstore.rollback(dry_run=True, boot=False).sources == {"web": throws.id}
    assert snapstore.rollback().sources == {"web": works.id}
    states = {each.id: each.state for each in snapstore.snapshots()}
    assert (states[works.id], states[throws.id]) == ("booted", "broken")


@posix_only
def test_a_broken_linked_source_costs_no_edit_and_no_good_snapshot(make_home, new_host, snapstore, tmp_path):
    source = tmp_path / "home/../notes"
    home = make_home(
        package={"notes": {"at": "../notes"}},
        links={WEB + "node_modules/notes": source},
        manifest={"dependencies": {"notes": f"link:{source}"}},
    )
    good = snapstore.snapshot()
    assert snapstore.check(boot=True).ok
    write(home / PATCH, "[] # innocent")
    write(source / "index.js", THROWS)
    result = snapstore.rollback()
    assert not result.ok and not result.saved and "outside the snapshots" in result.notes[0]
    assert [each.good for each in snapstore.snapshots() if each.id == good.id] == [["web"]]


def test_after_a_host_upgrade_nothing_changes_and_the_host_is_named(make_home, snapstore, monkeypatch):
    home = make_home(package={"notes": {"manifest": {"engines": {"dsh": "<0.2.0-0"}}}})
    use_host("0.1.0-rc.8", monkeypatch)
    best = snapstore.snapshot()
    write(home / PATCH, "[] # later\n")
    snapstore.snapshot()
    use_host("0.2.1-rc.2", monkeypatch)
    before = contents(home)
    output = cli("rollback", code=1).stdout
    assert f"best candidate is {best.id}" in output and "the host is now 0.2.1-rc.2" in output
    assert contents(home) == before


def test_the_main_job_on_a_real_host(host, tarball, tmp_path):
    def add(package):
        subprocess.run([host, "plugin", "--profile", "web", "add", package], check=True, capture_output=True)

    home = tmp_path / "home"
    add(tarball("notes"))
    cli("snapshot")
    add(tarball("notes", "2.0.0", code=THROWS))
    write(home / PATCH, "[]\n- id: notes\n  disabled: false\n")
    assert f"{PATCH}:2" in cli("check", code=1).stdout
    assert "package notes 2.0.0 -> 1.0.0" in cli("rollback").stdout
    assert "notes-1.0.0" in (home / MANIFEST).read_text()
    argv = [host, "--profile", "web", "--host", "127.0.0.1", "--port", "0", "--no-open"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as started:
        try:
            output = ""
            while "dsh web: http" not in output and (line := started.stdout.readline()):
                output += line
            with pytest.raises(subprocess.TimeoutExpired):
                started.wait(1.5)
        finally:
            started.terminate()
    assert "dsh web: http" in output and "notes" not in output
