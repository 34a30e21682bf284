"""Many watchers in one table, and what a `Suspicion` may skip."""

import dataclasses
import math
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import keeneye as ke
from keeneye.mind.awareness.meter_table import MeterTable
from keeneye.mind.awareness.suspicion_state import cue_evidence, percept_evidence
from keeneye.percepts import evidence
from keeneye.percepts.evidence import CLUED, EVIDENCE, SOUNDED
from keeneye.percepts.eye import rows_of as eye_rows
from keeneye.percepts.kinds import Sought
from keeneye.scene.snapshot import snapshot_of
from keeneye.senses.sense import sense
from tests.mind.awareness.percepts import HERE, NOTHING, figure, percept, play, seen, story
from tests.mind.awareness.test_suspicion import busy_day, busy_guard, live

_HERE = "tests.mind.awareness.test_meter_table"


def rows_of(look, sounds, clues):
    rows = b"" if look is None else percept_evidence(look)
    return cue_evidence("", CLUED, clues) + rows + cue_evidence("", SOUNDED, sounds)


def test_each_watcher_of_a_table_lives_as_it_would_alone():
    table, guards, days, compared = MeterTable(), [], [], 0
    for step in range(100):
        if step % 5 == 0:
            guards.append(busy_guard())
            guards[-1].observance = 1 + step % 3
            days.append(busy_day(step))
            table.append(guards[-1]._state.rows())
        if step % 17 == 16:
            table.keep(np.arange(len(guards)) != 1)
            del guards[1], days[1]
        given, time = [(p, s, c) for p, _, s, c in map(next, days)], step * 0.2
        blocks = [rows_of(*each) for each in given]
        offsets = np.cumsum([0] + [len(each) // EVIDENCE.itemsize for each in blocks])
        looks = np.array([look is not None for look, _, _ in given])
        events = table.update(
            time, looks, offsets, np.frombuffer(bytearray().join(blocks), EVIDENCE)
        )
        alone = [
            (row, event.time, event.target or -1)
            for row, (guard, (look, sounds, clues)) in enumerate(zip(guards, given, strict=True))
            for event in guard.update(look, time, sounds=sounds, clues=clues)
        ]
        assert alone == ([] if events is None else events[["row", "time", "target"]].tolist())
        values = [(row, m.value) for row, guard in enumerate(guards) for m in guard.meters]
        assert table.readings(1000)[["row", "value"]].tolist() == values
        compared += len(alone)
    assert compared > 500


def test_a_watcher_can_hold_hundreds_of_meters_and_gives_them_all_up():
    guard, crashes = ke.Suspicion(), [ke.Cue((10.0 * n, 0, 0), 50) for n in range(300)]
    guard.update(None, 0, sounds=crashes, clues=crashes)
    assert len(guard.meters) == 300
    assert story(guard.update(None, 100)).count("forgotten") == 300
    assert guard.meters == ()
    assert guard._state.idle


def strain_the_kernels():
    """Long steps between many changes, with events that wait, and settings that flip."""
    test_each_watcher_of_a_table_lives_as_it_would_alone()
    test_a_watcher_can_hold_hundreds_of_meters_and_gives_them_all_up()
    for seed in range(10):
        guard = busy_guard()
        guard.observance, guard.memory, guard.reaction_delay = 50, 0.1, seed
        for number, step in enumerate(busy_day(seed)):
            guard.thresholds = [(0.2, 0.3, 0.4), (0.8, 0.9, 1)][number % 2]
            for _ in range(number % 7 * (seed % 2)):
                guard.stand_down()
                guard.raise_alarm(HERE, target=7)
                guard.investigate(HERE)
                guard.stun(0.01)
            live(guard, [step])
            assert len(guard.reports()) <= len(guard.meters)
    guard = ke.Suspicion()
    for time in range(5):
        guard.update(None, time, sounds=[ke.Cue((9 * n, 9 * time, 0), 9) for n in range(50)])


def test_the_kernels_stay_within_their_arrays():
    subprocess.run(
        [sys.executable, "-c", f"from {_HERE} import strain_the_kernels as run; run()"],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        check=True,
    )


def test_guards_on_other_threads_do_not_disturb_each_other():
    days, results = [list(busy_day(seed)) for seed in range(4)], {}

    def run(index):
        results[index] = [live(busy_guard(), days[index]) for _ in range(3)]

    threads = [threading.Thread(target=run, args=(index,)) for index in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {index: [live(busy_guard(), days[index])] * 3 for index in range(4)}


def test_friends_and_props_leave_no_trace_unless_something_was_glimpsed():
    blind, keen = busy_guard(), busy_guard()
    bystanders = percept(seen(5, 1, "guard", at=(30, 0, 0)), seen(5, 2, "crate"))
    for time, sounds in enumerate([[], [ke.Cue(HERE, 9)], [], [], [], [], [], []]):
        blind.update(NOTHING, time, sounds=sounds)
        keen.update(bystanders, time, sounds=sounds)
        assert keen._state.to_data() == blind._state.to_data()


def sensed(world, draw):
    eyes, sought = eye_rows([ke.Eye((0, 0, 1.6), size=(64, 48))]), Sought(frozenset(["player"]))
    keenness = ke.Keenness(recognition=40)
    return sense(snapshot_of(world), eyes, sought, keenness, frozenset(), 0, 1, np.array([draw]))[0]


def test_state_is_the_same_whether_or_not_quiet_percepts_were_drawn():
    world, stories = ke.World(), []
    thief = world.add(ke.figure(), kind="player", color=(1, 1, 1))
    friend = world.add(ke.figure(), kind="guard")
    lazy, eager = (ke.Suspicion(foes=["player"], friends=["guard"]) for _ in range(2))
    lazy.reaction_delay = eager.reaction_delay = 0
    # A glimpse proves to be a friend who has come; the next does not, since the friend was there.
    script = [(-9, 9), (9, -9), (9, -9), (-9, 9), (-9, 9), (9, 9), (9, 9), (-9, 9), (3, 9), (-9, 9)]
    for time, (thief_at, friend_at) in enumerate(script):
        thief.position, friend.position = (thief_at, 0, 0), (friend_at, 1, 0)
        events = lazy.update(sensed(world, False), time / 5)
        assert events == eager.update(sensed(world, True), time / 5)
        assert lazy._state.to_data() == eager._state.to_data()
        stories.append(story(events))
    assert [time for time, each in enumerate(stories) if "forgotten" in each] == [3]


def test_a_guard_with_no_news_neither_draws_nor_runs_the_kernel(monkeypatch):
    world, guard = ke.World(), ke.Suspicion(foes=["player"])
    world.add(ke.figure(), kind="player", position=(-5, 0, 0))
    world.add(ke.Mesh.box(1), kind="crate", position=(5, 0, 1))
    quiet = sensed(world, False)
    for kind, name in ((ke.Percept, "_evidence"), (ke.Percept, "_columns"), (MeterTable, "update")):
        monkeypatch.setattr(kind, name, None)
    assert guard.update(quiet, 3.0) == []
    assert guard._state.to_data()["looked"] == 3


def test_pickles_hold_in_a_process_that_numbers_kinds_otherwise(monkeypatch):
    guard = ke.Suspicion()
    play(guard, figure(20), [0, 1, 2])
    ke.Suspicion().update(None, 2, reports=guard.reports())
    stored, readings = pickle.dumps((guard, guard.reports())), guard.meters
    others = [None, *(f"other {number}" for number in range(len(evidence._kinds)))]
    monkeypatch.setattr(evidence, "_kinds", others)
    monkeypatch.setattr(evidence, "_codes", {kind: code for code, kind in enumerate(others)})
    (twin, reports), ally = pickle.loads(stored), ke.Suspicion()
    assert twin.meters == readings
    assert story(play(twin, figure(20), [3, 4])) == []
    ally.update(None, 2, reports=reports)
    assert [meter.kind for meter in ally.meters] == ["npc"]


@pytest.mark.parametrize(
    "fault", [{"position": (0, math.nan, 0)}, {"velocity": (1, 2)}, {"time": None}, {"target": -1}]
)
def test_a_damaged_report_is_refused(fault):
    guard = ke.Suspicion()
    play(guard, figure(20), [0, 1, 2])
    with pytest.raises(ke.InputError, match="report"):
        ke.Suspicion().update(None, 2, reports=[dataclasses.replace(guard.meters[0], **fault)])
