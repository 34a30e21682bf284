import copy
import dataclasses
import itertools
import json
import math
import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import keeneye as ke
from tests.mind.awareness.percepts import (
    FAR,
    HERE,
    NOTHING,
    figure,
    percept,
    play,
    reached,
    seen,
    story,
    ticks,
)


def alert_time(scene, times, **tuning):
    return reached(play(ke.Suspicion(**tuning), scene, times), "alert")


@pytest.mark.parametrize(("stimulus", "seconds"), [(500, 0.568), (20, 1.0), (3, 3.55), (1e7, 0.55)])
@pytest.mark.parametrize("rate", [0.5, 10, 30, 144])
def test_steady_stimulus_alerts_at_the_same_time_at_any_rate(stimulus, seconds, rate):
    assert alert_time(figure(stimulus), ticks(0, 6, rate)) == pytest.approx(seconds, abs=1e-5)


@pytest.mark.parametrize(
    "stimulus",
    [
        lambda t: 20.0 * (t > 0.503),
        lambda t: 2000 / (45 - 6 * t) ** 2,
        lambda t: 0.2 + t * t,
        lambda t: 8 + 6 * math.sin(9 * t),
    ],
    ids=["steps out", "runs up", "leaves the shadows", "flickers"],
)
def test_changing_stimulus_alerts_within_a_tenth_of_a_second_at_any_rate(stimulus):
    irregular = np.cumsum([0, *np.random.default_rng(1).uniform(0.002, 0.1, 120)]).tolist()
    clocks = [ticks(0, 6, 10), ticks(0, 6, 30), ticks(0, 6, 144), irregular]
    times = [alert_time(lambda t: figure(stimulus(t)), clock) for clock in clocks]
    assert max(times) - min(times) < 0.1


def test_a_whole_encounter_has_each_event_at_its_exact_time():
    guard = ke.Suspicion()
    events = play(guard, lambda t: figure(20) if t < 2 else NOTHING, ticks(0, 25, 10))
    # It fills at 1.2 a second, drains at 0.05 from t = 2, and the guard reacts 0.25 s late.
    expected = [
        ("noticed", 0.25 / 1.2),
        ("curious", 0.25 / 1.2),
        ("searching", 0.5 / 1.2),
        ("alert", 0.75),
        ("lost", 2.5),
        ("searching", 6),
        ("curious", 14),
        ("unaware", 19),
        ("forgotten", 22),
    ]
    assert story(events) == [name for name, _ in expected]
    assert [e.time for e in events] == pytest.approx([time + 0.25 for _, time in expected])
    assert {(e.target, e.position) for e in events} == {(7, HERE)}
    assert guard.meters == ()


def test_the_wait_before_a_first_glimpse_counts_for_nothing():
    guard = ke.Suspicion(reaction_delay=0)
    assert play(guard, lambda t: figure(500) if t else NOTHING, [0, 60]) == []
    assert guard.meter(7).value == 0


def test_one_glimpse_before_a_long_gap_counts_for_a_quarter_of_a_second():
    events = play(ke.Suspicion(), lambda t: NOTHING if t else figure(20), [0, 60])
    assert story(events) == ["noticed", "curious", "lost", "unaware", "forgotten"]
    assert events[-1].time == pytest.approx(0.25 + 0.3 * 20 + 0.25)


def test_ticks_without_a_look_keep_the_last_percept_for_a_second():
    assert alert_time(lambda t: None if t % 1 else figure(3), ticks(0, 5)) == pytest.approx(3.55)
    guard = ke.Suspicion(memory=math.inf)
    play(guard, lambda t: None if t else figure(3), ticks(0, 9))
    assert guard.meter(7).value == pytest.approx(3 / 11)
    assert not guard.meter(7).in_sight


def test_reaction_delay_shifts_every_event_even_after_the_target_has_gone():
    def scene(time):
        return figure(500) if time < 0.4 else NOTHING

    quick = play(ke.Suspicion(reaction_delay=0), scene, ticks(0, 30, 10))
    guard = ke.Suspicion(reaction_delay=3)
    assert play(guard, scene, ticks(0, 3, 10)) == []
    assert (guard.level, guard.reports()) == ("unaware", ())
    slow = play(guard, scene, ticks(3, 30, 10))
    assert story(slow) == story(quick)
    assert [e.time - 3 for e in slow] == pytest.approx([e.time for e in quick])


def test_observance_and_thresholds_set_the_time_to_detection():
    clock = ticks(0, 3)
    assert alert_time(figure(20), clock, observance=2) == pytest.approx(0.25 + 0.375)
    assert alert_time(figure(20), clock, thresholds=(0.2, 0.4, 1)) == pytest.approx(0.25 + 1 / 1.2)
    assert alert_time(figure(500), clock, observance=0) == math.inf


def test_hysteresis_stops_a_level_from_chattering():
    def changes(hysteresis):
        guard = ke.Suspicion(hysteresis=hysteresis, thresholds=(0.25, 0.5, 0.98))
        events = play(guard, lambda t: figure(20) if t % 2 < 1 else NOTHING, ticks(0, 10))
        return story(events).count("alert")

    assert (changes(0.1), changes(0)) == (1, 5)


def test_a_target_is_lost_behind_a_wall_but_not_behind_a_post():
    def events(hidden):
        scene = lambda t: NOTHING if 2 <= t < 2 + hidden else figure(20)  # noqa: E731
        return story(play(ke.Suspicion(), scene, ticks(0, 5)))[4:]

    assert (events(0.3), events(1)) == ([], ["lost", "noticed"])


def test_last_known_place_stays_where_the_target_was_last_seen():
    def scene(time):
        return percept(seen(20, at=(10, time, 1), velocity=(0, 1, 0))) if time <= 2 else NOTHING

    guard = ke.Suspicion()
    play(guard, scene, ticks(0, 5, 10))
    meter = guard.meter(7)
    assert (meter.position, meter.velocity, meter.time) == ((10, 2, 1), (0, 1, 0), 2)
    assert guard.meter(8) is None


@pytest.mark.parametrize(
    ("kind", "tuning", "level"),
    [
        ("player", {}, "alert"),
        ("health", {}, "unaware"),
        ("door", {}, "unaware"),
        ("npc", {"friends": ["npc"]}, "unaware"),
        ("npc", {"foes": {"thief"}}, "unaware"),
        ("thief", {"foes": "thief"}, "alert"),
    ],
)
def test_only_foes_raise_a_meter(kind, tuning, level):
    guard = ke.Suspicion(**tuning)
    play(guard, percept(seen(50, kind=kind)), ticks(0, 2))
    assert guard.level == level


def test_each_target_has_its_own_meter_and_the_level_is_the_highest():
    guard = ke.Suspicion()
    events = play(guard, percept(seen(3, id=1), seen(20, id=2)), ticks(0, 1.5))
    assert [(m.target, m.level) for m in guard.meters] == [(2, "alert"), (1, "curious")]
    assert (events[-1].target, events[-1].level, events[-1].overall) == (1, "curious", "alert")


STIMULI = st.sampled_from([0, 0, 0.1, 0.5, 0.95, 1, 1.5, 5, 40])
GAPS = st.sampled_from([0.03, 0.1, 0.4, 2.0])


@settings(max_examples=150)
@given(st.lists(st.tuples(GAPS, STIMULI, STIMULI), min_size=5, max_size=40))
def test_more_stimulus_never_means_later_detection(steps):
    weak, strong, weak_events, strong_events, time = ke.Suspicion(), ke.Suspicion(), [], [], 0
    for gap, a, b in steps:
        time += gap
        weak_events += weak.update(figure(min(a, b)), time)
        strong_events += strong.update(figure(max(a, b)), time)
        low, high = (max((m.value for m in g.meters), default=0) for g in (weak, strong))
        assert high >= low - 1e-9
    for level in ("curious", "searching", "alert"):
        assert reached(strong_events, level) <= reached(weak_events, level) + 1e-9


def busy_day(seed, ids=(1, 2, 3, 4), order=1):
    """Arguments for `update`. Few values, so that there are many ties."""
    random, time = np.random.default_rng(seed), 0.0

    def place():
        return float(random.integers(4) * 2), float(random.integers(3) * 4), 1.0

    def cues(chance):
        count = random.binomial(2, chance)
        return [ke.Cue(place(), random.choice([0.5, 6]), radius=1) for _ in range(count)][::order]

    for _ in range(120):
        time += random.choice([0, 0.05, 0.3, 0.3, 3])
        kinds = enumerate(["npc", "npc", "guard", "blood"])
        shown = [(n, kind) for n, kind in kinds if random.random() < 0.4]
        things = [seen(20, ids[n], kind, (*place()[:2], n / 8)) for n, kind in shown][::order]
        look = percept(*things, *cues(0.4))
        yield (look if random.random() < 0.9 else None), time, cues(0.1), cues(0.1)


def live(guard, day):
    return [e for p, t, s, c in day for e in guard.update(p, t, sounds=s, clues=c)]


def busy_guard():
    return ke.Suspicion(friends=["guard"], clues={"blood": 6}, memory=5)


@pytest.mark.parametrize("seed", range(8))
def test_neither_ids_nor_the_order_of_input_matter(seed):
    names = {1: 90, 2: 5, 3: 44, 4: 1, None: None}
    first = live(busy_guard(), busy_day(seed))
    second = live(busy_guard(), busy_day(seed, ids=(90, 5, 44, 1), order=-1))
    assert len(first) > 20
    assert [dataclasses.replace(e, target=names[e.target]) for e in first] == second


@pytest.mark.parametrize("seed", range(8))
def test_events_come_in_order_and_account_for_the_level(seed):
    guard, before, overall, initials = busy_guard(), 0, "unaware", {1: "", 2: ""}
    for step in [*busy_day(seed), (NOTHING, 1000, [], [])]:
        events = live(guard, [step])
        times = [before, *(event.time for event in events), step[1]]
        assert times == sorted(times)
        for event in events:
            assert event.target or event.level != "alert"
            if event.target and event.kind != "level":
                initials[event.target] += event.kind[0]
        before, overall = step[1], events[-1].overall if events else overall
        assert guard.level == overall
    assert guard.meters == ()
    for each in initials.values():  # Noticed by a cue, or by sight and then lost; and forgotten.
        assert re.fullmatch("((n|n?(nl)+)f)+", each)


def through_json(guard):
    restored, data = busy_guard(), json.loads(json.dumps(guard._state.to_data()))
    restored._state = restored._state.restored(data)
    return restored


@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda guard: pickle.loads(pickle.dumps(guard)), through_json]
)
def test_a_copy_continues_identically(clone):
    guard, day = busy_guard(), busy_day(3)
    live(guard, itertools.islice(day, 60))
    twin, rest = clone(guard), list(day)
    assert live(twin, rest) == live(guard, rest) != []


@pytest.mark.parametrize(
    "tuning",
    [
        {"observance": -1},
        {"memory": 0},
        {"reaction_delay": math.nan},
        {"thresholds": (0.5, 0.4, 0.9)},
        {"thresholds": (0.5, 0.9)},
        {"hysteresis": 0.25},
        {"trust": 1.5},
        {"reach": "far"},
        {"foes": [3]},
        {"friends": None},
        {"clues": ["blood"]},
        {"clues": {"blood": -1}},
    ],
)
def test_bad_tuning_is_refused_by_name(tuning):
    with pytest.raises(ke.InputError, match=next(iter(tuning))):
        ke.Suspicion(**tuning)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"time": 0.5}, "never fall"),
        ({"time": math.nan}, "time"),
        ({"percept": [NOTHING]}, "Percept"),
        ({"percept": percept(seen(math.nan))}, "stimulus"),
        ({"sounds": [ke.Sound(FAR, 3)]}, "sounds must be keeneye.Cue"),
        ({"clues": 3}, "clues"),
        ({"reports": [{}]}, "reports"),
    ],
)
def test_a_refused_update_changes_nothing(change, cause):
    guard = ke.Suspicion()
    play(guard, figure(5), [0, 1])
    before = guard.meters
    with pytest.raises(ke.InputError, match=cause):
        guard.update(**{"percept": NOTHING, "time": 2, **change})
    assert guard.meters == before
