"""Lures that wear off, tags, and being on edge."""

import copy
import math

import numpy as np
import pytest

import keeneye as ke
from tests.mind.awareness.percepts import FAR, HERE, NOTHING, percept, play, reached, seen, ticks


def peaks(guard, cues, given="sounds", start=0, gap=40):
    """The meter's value just after each cue."""
    found = []
    for number, cue in enumerate(cues):
        guard.update(None, start + gap * number, **{given: [cue]})
        found.append(max([meter.value for meter in guard.meters], default=0))
    return np.array(found)


def bottle(at=HERE, tag="bottle", strength=40):
    return ke.Cue(at, strength, tag=tag)


@pytest.mark.parametrize("tag", ["bottle", None])
@pytest.mark.parametrize("apart", [0, 15])
def test_the_same_lure_works_less_each_time(tag, apart):
    lures = [bottle((10, apart * number, 1), tag) for number in range(6)]
    found = peaks(ke.Suspicion(), lures)
    assert (np.diff(found) < -0.02).all()
    assert found[0] > 0.5 > found[3]
    assert peaks(ke.Suspicion(habituation=0), lures) == pytest.approx([found[0]] * 6)


def test_each_repetition_takes_a_quarter_less_what_has_been_forgotten():
    first, second = peaks(ke.Suspicion(), [bottle()] * 2, gap=60)
    assert second == pytest.approx(first * 0.75 ** math.exp(-60 / 600))
    assert peaks(ke.Suspicion(), [bottle()] * 2, gap=7200)[1] == pytest.approx(first, abs=1e-4)


def test_a_bottle_that_bounces_is_one_lure_and_a_faint_one_hardly_counts():
    bounced, once, faint = ke.Suspicion(), ke.Suspicion(), ke.Suspicion()
    peaks(bounced, [bottle()] * 4, gap=0.4)
    peaks(once, [bottle()])
    peaks(faint, [bottle(strength=0.05)])
    later = [peaks(each, [bottle()], start=60)[0] for each in (bounced, once, faint)]
    assert later[0] == later[1] < 0.55 < 0.68 < later[2]


def jaded():
    guard = ke.Suspicion()
    for number in range(12):
        noises = [bottle(), bottle(tag=None), bottle(tag="gunshot"), bottle(tag="footstep")]
        guard.update(None, 40 * number, sounds=noises, touches=[ke.Cue(HERE, 40)])
    guard.stand_down()
    play(guard, percept(ke.Cue(HERE, 30, tag="movement")), ticks(500, 560, 10))
    assert guard.meters == ()
    return guard


@pytest.mark.parametrize(
    ("given", "cue"),
    [
        ("touches", ke.Cue(HERE, 40)),
        ("sounds", bottle(tag="gunshot")),
        ("sounds", bottle(tag="footstep")),
        ("sounds", bottle(tag="whistle")),
    ],
)
def test_habit_takes_nothing_from_a_touch_a_gunshot_a_footstep_or_a_new_sound(given, cue):
    assert peaks(jaded(), [cue], given, 600) == peaks(ke.Suspicion(), [cue], given, 600)
    assert peaks(jaded(), [bottle()], start=600) < 0.15


@pytest.mark.parametrize(
    "thing",
    [
        seen(5),
        ke.Cue(HERE, 0.9),
        ke.Cue(HERE, 5, cause="shadow"),
        ke.Cue(FAR, 5, tag="movement"),
    ],
)
def test_a_fan_hides_no_foe_glimpse_or_shadow_and_no_movement_elsewhere(thing):
    times, fan = ticks(560, 570, 10), ke.Cue(HERE, 30, tag="movement")
    fresh = play(ke.Suspicion(), percept(thing), times)
    assert reached(fresh, "curious") < 565
    assert play(jaded(), percept(fan, thing), times)[:3] == fresh[:3]


@pytest.mark.parametrize("cue", [{"tag": "movement"}, {"cause": "light", "tag": "beam"}])
def test_what_always_moves_or_flickers_goes_quiet_but_a_shadow_does_not(cue):
    guard, control = ke.Suspicion(), ke.Suspicion()
    events = play(guard, percept(ke.Cue(HERE, 30, **cue)), ticks(0, 120, 10))
    play(control, percept(ke.Cue(HERE, 30, cause="shadow")), ticks(0, 120, 10))
    assert reached(events, "curious") < 1
    assert events[-1].time < 30
    assert (guard.meters, control.level) == ((), "searching")


def test_untagged_steps_that_go_from_place_to_place_count_in_full():
    guard = ke.Suspicion()
    peaks(guard, [bottle((50, 10 * number, 0), None) for number in range(6)])
    walk = [ke.Cue((0, 0.7 * step, 0), 40) for step in range(40)]
    assert peaks(guard, walk, start=300, gap=0.5)[6:].min() > 0.65


def test_a_gunshot_is_not_a_bottle_and_a_designer_can_say_otherwise():
    def level_after(tag, **settings):
        guard = ke.Suspicion(reaction_delay=0, **settings)
        guard.update(None, 0, sounds=[bottle(tag=tag, strength=3)])
        return guard.level

    assert [level_after(tag) for tag in ("gunshot", "bottle", None)] == ["alert", *["curious"] * 2]
    own = {"gunshot": ke.Meaning(weight=0), "bottle": {"weight": 3}, "horn": {"level": "alert"}}
    levels = [level_after(tag, tags=own) for tag in ("gunshot", "bottle", "horn", "scream")]
    assert levels == ["unaware", "searching", "alert", "alert"]
    assert level_after("gunshot", observance=0) == "unaware"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"tags": ["gunshot"]}, "must map"),
        ({"tags": {"horn": 3}}, "'horn': expected a keeneye.Meaning"),
        ({"tags": {"horn": {"wieght": 3}}}, "weight"),
        ({"tags": {"horn": {"level": "panic"}}}, "level must be"),
        ({"tags": {None: {}}}, "keys such as"),
        ({"habituation": 2}, "habituation"),
        ({"wariness": math.nan}, "wariness"),
    ],
)
def test_bad_settings_are_refused(settings, words):
    with pytest.raises(ke.InputError, match=words):
        ke.Suspicion(**settings)


def test_a_friends_body_raises_the_alarm_once_and_a_foes_does_not():
    guard, body = ke.Suspicion(friends=["guard"]), percept(seen(5, kind="fallen guard"))
    assert play(guard, percept(seen(5, id=8, kind="fallen npc")), ticks(0, 1)) == []
    events = play(guard, body, ticks(1, 60, 10))
    assert [(e.cause, e.tag) for e in events if e.level == "alert"] == [("clue", "fallen")]
    assert guard.level == "unaware"


def seconds_to_alert(guard, start):
    guard = copy.deepcopy(guard)
    return reached(play(guard, percept(seen(3)), ticks(start, start + 6, 10)), "alert") - start


def alarmed(**settings):
    guard = ke.Suspicion(**settings)
    play(guard, percept(seen(100)), ticks(0, 1))
    play(guard, NOTHING, ticks(1, 30, 5))
    assert guard.meters == ()
    return guard


def test_after_an_alarm_every_stimulus_counts_double_for_minutes():
    calm, wary = (0.25 + 0.9 * (1 / 3 + 10 / stimulus) for stimulus in (3, 6))
    assert alarmed().on_edge == 1
    assert seconds_to_alert(alarmed(), 140) == pytest.approx(wary)
    assert wary + 0.1 < seconds_to_alert(alarmed(), 240) < calm - 0.1
    assert seconds_to_alert(alarmed(), 310) == pytest.approx(calm)
    assert seconds_to_alert(alarmed(wariness=0), 40) == pytest.approx(calm)


def test_an_allys_alarm_puts_a_guard_on_edge_but_a_lure_does_not():
    lured, caller, told, bored = (ke.Suspicion(reaction_delay=0) for _ in range(4))
    lured.update(None, 0, sounds=[bottle()])
    caller.update(None, 0, sounds=[bottle(tag="gunshot")])
    told.update(None, 0, reports=caller.reports())
    bored.update(None, 0, reports=lured.reports())
    assert [each.on_edge for each in (lured, caller, told, bored)] == [0, 1, 1, 0]


@pytest.mark.parametrize("seed", range(2))
def test_habits_edge_and_orders_go_on_alike_after_saving(seed, tmp_path):
    random = np.random.default_rng(seed)
    mind, twin = (ke.Mind(suspicion=ke.Suspicion()) for _ in range(2))
    for step in range(250):
        place = (*random.choice(40, 2) * 4.0, 0)
        tag = random.choice(["bottle", None, "gunshot"], p=[0.6, 0.39, 0.01])
        look = percept(ke.Cue(HERE, 5, tag="movement"), *[seen(9)] * (step % 90 < 9))
        order = random.choice(["stun", "blind", "investigate", None], p=[0.02, 0.02, 0.02, 0.94])
        for each in (mind, twin) if order else ():
            getattr(each.suspicion, order)(place if order == "investigate" else 1.3)
        if order or step % 50 == 0:
            twin.save(tmp_path / "mind")
            (twin := ke.Mind(suspicion=ke.Suspicion())).restore(tmp_path / "mind")
        news = [
            (each.update(look, step / 5, sounds=[bottle(place, tag)]), each.meters, each.on_edge)
            for each in (mind.suspicion, twin.suspicion)
        ]
        assert news[0] == news[1]
