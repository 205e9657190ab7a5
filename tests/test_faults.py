"""Crashes and I/O errors at every step, kills at random times, and processes that run at once."""

import math
import os
import random
import signal
import time
from collections import Counter

import pytest
from conftest import contents, posix_only
from fault_injection import CRASH, ERROR, LASTING_ERROR, ROUNDS, Fault, start, was_killed
from fault_scene import OPERATIONS, Scene, Trial, held, without_modes

from snapstore import SnapstoreError
from snapstore.errors import Damaged
from snapstore.operations.prune import prune
from snapstore.operations.upkeep import verify
from snapstore.worktree import unfinished

# For each operation.
STEPS_IN_A_ROUND, KILLS_IN_A_ROUND = 14, 2
# Enough for a restore to sync in bulk.
MANY_FILES = 80


def steps(trial, kind):
    """Evenly spread numbers of calls; with enough rounds, all of them."""
    with Fault(trial.scene.folder, kind).armed() as dry:
        trial.work()
    numbers = range(len(dry.calls))[:: -math.ceil(len(dry.calls) / (STEPS_IN_A_ROUND * ROUNDS))]
    print(f"\n{trial.name}, {kind}: {len(numbers)} of {len(dry.calls)} steps")
    for number in numbers:
        trial.scene.reset()
        yield Fault(trial.scene.folder, kind, number)


def judge(trial, fault):
    try:
        return trial.assert_recovers()
    except Exception as error:
        error.add_note(f"after {fault.kind} at step {fault.step}: {fault.calls[fault.step :][:1]}")
        raise


@posix_only
@pytest.mark.parametrize("name", OPERATIONS)
def test_a_crash_at_any_step_loses_nothing(tmp_path, name):
    trial, crashes = Trial(tmp_path, name), 0
    for fault in steps(trial, CRASH):
        crashes += was_killed(start(fault.armed()(trial.work)))
        judge(trial, fault)
    assert crashes > 2


@pytest.mark.parametrize("kind", [ERROR, LASTING_ERROR])
@pytest.mark.parametrize("name", OPERATIONS)
def test_an_io_error_at_any_step_loses_nothing(tmp_path, name, kind):
    trial, failures = Trial(tmp_path, name), 0
    for fault in steps(trial, kind):
        failure = None
        try:
            with fault.armed():
                trial.work()
        except (SnapstoreError, OSError) as error:
            failure, failures = error, failures + 1
        found, where = contents(trial.scene.home), fault.calls[fault.step :][:1]
        assert not isinstance(failure, Damaged), f"a failing disk passed for damage: {where}"
        if "nothing was changed" in str(failure):
            assert found == trial.old, where
        elif failure is None and name.startswith("restore"):
            assert found == trial.new, where
        judge(trial, fault)
    assert failures > 2


@posix_only
@pytest.mark.parametrize("name", OPERATIONS)
def test_a_kill_at_a_random_time_loses_nothing(tmp_path, name):
    trial, chance, seen = Trial(tmp_path, name, MANY_FILES), random.Random(name), Counter()
    longest = 0.05
    while seen["kills"] < KILLS_IN_A_ROUND * ROUNDS:
        trial.scene.reset()
        child = start(trial.work)
        time.sleep(chance.uniform(0, longest))
        os.kill(child, signal.SIGKILL)
        killed = was_killed(child)
        # Settles where one kill in five comes too late, so that kills reach the end of the work.
        longest *= 1.05 if killed else 0.8
        seen["kills"] += killed
        seen["left an intent file"] += bool(unfinished(str(trial.scene.store)))
        seen["left a home between states"] += contents(trial.scene.home) not in trial.ends
        trial.assert_recovers()
    print(f"\n{name}: {dict(seen)}")


@posix_only
def test_eight_processes_take_turns(tmp_path):
    scene = Scene(tmp_path)
    scene.open().snapshot("two")

    def work(number):
        for turn in range(1 + ROUNDS // 5):
            scene.open().restore(("one", "two")[(number + turn) % 2])
            scene.open().snapshot(f"by {number}")
            (prune, verify)[number % 2](scene.open())

    children = [start(lambda number=number: work(number)) for number in range(8)]
    assert [was_killed(child) for child in children] == [False] * 8
    assert contents(scene.home) in (scene.one, scene.two)
    with scene.open().session() as session:
        snapshots, whole = session.snapshots.newest_first(), list(map(without_modes, (scene.one, scene.two)))
        assert all(held(session.trees, each.tree) in whole for each in snapshots)
        assert {each.label for each in snapshots} >= {f"by {number}" for number in range(8)}
