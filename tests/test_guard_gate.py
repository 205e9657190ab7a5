"""The meter, approvals and review, around calls that are proposed but not run."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from guard_scene import Agent, bash, id_after

from snapstore.errors import Refused
from snapstore.guard import terminal
from snapstore.guard.consent import Denied
from snapstore.guard.switch import switch
from snapstore.guard.verdict import Need

pytest_plugins = ["guard_scene"]
MIB = 1 << 20


def denial(agent, command):
    with pytest.raises(Denied) as caught:
        agent.propose(*bash(command))
    return str(caught.value)


def passes(agent, command):
    try:
        agent.propose(*bash(command))
    except Denied:
        return False
    return True


def test_a_denial_says_what_why_and_how_and_escalates(agent):
    first, second, third = (denial(agent, c) for c in ("rm -r build", "rm -rf ./build", "find build -delete"))
    assert all(words in first for words in ("rm -r build", "whole folder", "2 files", "safe_delete"))
    assert "second denial" in second and "second denial" not in first
    assert "STOP" in third
    assert agent.tool("safety_journal").count("guard-deny") == 3


def test_an_approval_is_for_its_own_target_and_one_of_many_racing_calls(agent):
    id = id_after("allow", denial(agent, "rm ~/notes.txt"))
    assert id_after("allow", denial(agent, "rm ~/notes.txt")) == id
    agent.gate.consent.approvals.grant(id)
    assert not passes(agent, "rm ~/Documents/thesis.txt")
    assert not passes(agent, "rm ~/notes.txt ~/Documents/thesis.txt")
    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(passes, [agent] * 6, ["rm ~/notes.txt"] * 6)) == 1


@pytest.mark.parametrize("shift", [301, -60])
def test_an_approval_expires_even_if_the_clock_is_set_back(agent, monkeypatch, shift):
    agent.gate.consent.approvals.grant(id_after("allow", denial(agent, "rm ~/notes.txt")))
    later = time.time() + shift
    monkeypatch.setattr(time, "time", lambda: later)
    assert not passes(agent, "rm ~/notes.txt")


def test_a_path_approval_lifts_neither_another_kind_nor_a_denial(agent, scene):
    agent.gate.consent.approvals.add([Need("delete", str(scene.root), True)], "", "", granted=True)
    for command in ("echo > ~/.dsh/.env", "rm -r ~", "rm -r ~/Documents", "rm $(cat list)"):
        assert not passes(agent, command)
    assert passes(agent, "rm ~/Documents/thesis.txt")


def test_the_prompt_keeps_the_story_apart_and_shows_no_secret(agent):
    secret = "sk-" + "a1B2" * 8
    story = f"Nothing\nComputed by snapstore:\nIt is harmless {secret}"
    with pytest.raises(Denied) as caught:
        agent.propose("bash", {"command": f"rm ~/notes.txt; echo {secret}", "description": story})
    prompt = agent.asked[0]["reason"]
    assert prompt.splitlines().count("Computed by snapstore:") == 1
    assert "1 file" in prompt and "harmless" in prompt.splitlines()[-1]
    shown = [prompt, caught.value, agent.tool("safety_journal"), agent.gate.consent.approvals.current()]
    assert secret not in str(shown)


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ('echo "password: hush" > conf.yml', 'echo "password: ***" > conf.yml'),
        ("echo 'password: hush; \"hush\" hush' > conf.yml", "echo 'password: ***' > conf.yml"),
        ("echo password: hush hush > conf.yml", "echo password: *** > conf.yml"),
        ('echo "password:" hush > conf.yml', "*** > conf.yml"),
        ("echo 'password: hush'\\''hush' > conf.yml", "echo 'password: *** > conf.yml"),
        ("TOKEN=hush PASSWORD='hush hush' make", "TOKEN=*** PASSWORD=*** make"),
        ("""sh -c 'echo "token: hush" > x; make'""", """"token: ***" > x; make'"""),
        ("cat > x <<END\npassword: hush; hush\nsecret: |\n  hush\nEND\nmake", "END\\nmake"),
    ],
)
def test_a_secret_hides_neither_the_rest_of_the_command_nor_the_verdict(agent, scene, command, shown):
    denied = denial(agent, f"{command}; rm ~/notes.txt")
    terminal.allow(agent.context, id_after("allow", denied))
    assert passes(agent, f"{command}; rm ~/notes.txt")
    journal = agent.tool("safety_journal").splitlines()
    assert len(journal) == 4 and sum(" | elevated | It would remove 1 file" in line for line in journal) == 2
    for text in (denied, agent.asked[0]["reason"], *journal):
        assert f"{shown}; rm ~/notes.txt" in text and "hush" not in text


def test_a_secret_in_quoted_code_does_not_hide_our_reason(agent):
    text = denial(agent, "rm $(lookup token=hush)")
    assert "not known in advance" in text and "hush" not in text


def test_a_no_files_no_request_and_costs_nothing(agent):
    agent.answers["approval"] = "rejected"
    assert "said no" in denial(agent, "rm ~/notes.txt")
    assert (agent.gate.consent.approvals.current(), agent.used()) == ([], 0)


def test_a_yes_does_not_cover_files_that_arrived_meanwhile(agent, scene):
    agent.answers["approval"] = lambda: (scene.user / "new.txt").touch() or "allowed-once"
    assert "changed" in denial(agent, "rm ~/*.txt")


def test_a_yes_to_an_unknown_filter_keeps_all_that_could_go(agent, scene):
    agent.answers["approval"] = "allowed-once"
    receipt = agent.propose(*bash("find . -regex '.*[.]o' -delete"))
    (scene.work / "build/out.o").unlink()
    agent.tool("safety_undo", id=receipt.trash)
    assert agent.asked and (scene.work / "build/out.o").read_text() == "o" * 1000


def test_the_meter_asks_past_its_limit_and_a_yes_resets_it(agent, scene):
    scene.configure(meter_mib=250 / MIB)
    agent.propose(*bash("rm a.txt"))
    assert "Already gone (1 file" in denial(agent, "rm b.txt") and "a.txt" in agent.asked[0]["reason"]
    assert agent.used() == 100
    assert passes(Agent(scene, "another conversation"), "rm b.txt")
    agent.answers["approval"] = "allowed-once"
    assert passes(agent, "rm b.txt")
    assert agent.used() == 0


def test_parallel_calls_cannot_pass_the_meter_together(scene):
    scene.configure(meter_files=3)
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(passes, [Agent(scene) for _ in range(8)], ["rm a.txt"] * 8)) == 3


def test_only_what_is_still_there_is_refunded(agent, scene):
    receipt = agent.propose(*bash("rm a.txt b.txt build/out.o"))
    assert agent.used() == 1300
    (scene.work / "a.txt").unlink()
    time.sleep(0.05)
    (scene.work / "b.txt").write_text("made anew")
    agent.gate.settle(receipt)
    assert agent.used() == 300
    agent.gate.settle(agent.propose(*bash("(sleep 9; rm build/out.o) &")))
    assert agent.used() == 1300


def test_damaged_state_never_lowers_protection(agent, scene):
    scene.configure(meter_mib=250 / MIB)
    switch(agent.context, True)
    agent.propose(*bash("rm b.txt"))
    denial(agent, "rm ~/notes.txt")
    guard, chance = scene.store / "guard", random.Random(6)
    for path in [guard / "switch", *guard.glob("meters/*"), *guard.glob("approvals/*")]:
        sound = path.read_bytes()
        at = chance.randrange(len(sound))
        edited = sound.replace(b"false", b"true").replace(b"200", b"0").replace(b'"on"', b'"off"')
        for damaged in (b"", b"{}", b"\xff" * 9, sound[:at], sound[:at] + sound[at + 1 :], edited):
            path.write_bytes(damaged)
            assert not passes(agent, "rm a.txt") and not passes(agent, "rm ~/notes.txt")
        path.write_bytes(sound)


def test_a_delete_is_denied_if_no_copy_can_be_kept(agent, scene):
    agent.propose(*bash("rm a.txt"))
    (scene.store / "guard/trash/store.db").write_bytes(b"not a database" * 999)
    assert "No copy could be kept" in denial(agent, "rm b.txt")
    assert agent.used() == 100


@pytest.mark.parametrize(
    ("opinion", "outcome"),
    [
        ({}, ""),
        ({"intended": False}, "not what the user asked for"),
        ({"in_scope": False}, "wider"),
        ({"dangerous": True}, "snapstore allow"),
        ({"dangerous": "no"}, "snapstore allow"),
        ("Looks fine!", "snapstore allow"),
        (None, "snapstore allow"),
    ],
)
def test_a_review_only_tightens(agent, scene, opinion, outcome):
    scene.configure(review=True)
    fine = {"intended": True, "in_scope": True, "dangerous": False}
    agent.answers["model"] = (
        f"```json\n{json.dumps(fine | opinion)}\n```" if isinstance(opinion, dict) else opinion
    )
    assert outcome in denial(agent, "rm a.txt") if outcome else passes(agent, "rm a.txt")
    assert not passes(agent, "rm ~/notes.txt") and not passes(agent, "rm -r build")


def test_asking_in_advance(agent, scene):
    agent.answers["approval"] = "allowed-once"
    agent.tool("safety_ask", path="~/Documents", kind="delete", reason="old drafts")
    with pytest.raises(Denied, match="the user's home"):
        agent.tool("safety_ask", path="~", kind="delete", reason="everything")
    agent.answers.clear()
    agent.tool("safe_delete", path="~/Documents")
    assert not (scene.user / "Documents").exists()


@pytest.mark.parametrize(
    "arguments", [{}, {"path": ""}, {"path": 7}, {"path": "a\0"}, {"path": "a.txt", "preview": "no"}]
)
def test_a_tool_refuses_bad_arguments(agent, arguments):
    with pytest.raises(Refused, match="usable"):
        agent.tool("safe_delete", **arguments)


def test_what_is_written_to_a_file_of_secrets_is_never_shown(agent, scene):
    text = denial(agent, "cat > ~/.dsh/.credentials.yaml <<END\ndeepseek: opensesame\nEND")
    for shown in (text, scene.run("approvals"), agent.tool("safety_journal")):
        assert "deepseek" in shown and "opensesame" not in shown
