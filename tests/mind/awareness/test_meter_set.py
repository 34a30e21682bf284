"""Cues, sounds, clues and reports."""

import pytest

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


@pytest.mark.parametrize(
    ("strength", "level"),
    [(0.1, "unaware"), (0.5, "curious"), (2, "searching"), (1e7, "searching")],
)
def test_a_steady_cue_settles_by_its_strength_and_never_alerts(strength, level):
    guard = ke.Suspicion()
    events = play(guard, percept(ke.Cue(HERE, strength)), ticks(0, 120, 5))
    assert guard.level == level
    assert guard.meters[0].value == pytest.approx(0.7 * strength / (strength + 0.4))
    assert all(event.target is None for event in events)


def test_a_moving_cue_keeps_one_meter_and_a_distant_one_has_its_own():
    guard = ke.Suspicion()
    play(guard, lambda t: percept(ke.Cue((10, -4 * t, 1), 5), ke.Cue(FAR, 0.5)), ticks(0, 5.1, 10))
    assert [meter.position for meter in guard.meters] == [(10, -20, 1), FAR]


@pytest.mark.parametrize(("place", "seconds"), [((10, 2, 1), 0.25), (FAR, 0.75)])
def test_a_target_inherits_only_a_meter_near_it(place, seconds):
    guard = ke.Suspicion()
    play(guard, percept(ke.Cue(place, 2.4)), ticks(0, 10))  # settles at 0.6
    events = []
    for time in ticks(10, 12):
        events += guard.update(figure(20), time)
        assert guard.level in ("searching", "alert")
    assert reached(events, "alert") == pytest.approx(10 + seconds + 0.25)
    assert (events[0].kind, events[0].target) == ("noticed", 7)
    assert len(guard.meters) == (2 if place == FAR else 1)


def test_cues_move_a_lost_targets_meter_but_do_not_keep_it_alert():
    guard = ke.Suspicion()
    play(guard, figure(20), ticks(0, 2))
    play(guard, percept(ke.Cue((10, 2, 1), 50)), ticks(2, 30))
    assert [(m.target, m.level, m.position) for m in guard.meters] == [(7, "searching", (10, 2, 1))]


def test_a_glimpse_that_turns_out_to_be_a_friend_is_dropped():
    guard = ke.Suspicion(friends=["guard"])
    play(guard, figure(0.8), ticks(0, 10))
    events = play(guard, percept(seen(5, kind="guard")), ticks(10, 11))
    assert story(events) == ["unaware", "forgotten"]


def test_a_friend_explains_neither_a_noise_nor_a_shadow_beside_it():
    friend = seen(5, kind="guard")
    heard, watching = ke.Suspicion(friends=["guard"]), ke.Suspicion(friends=["guard"])
    heard.update(NOTHING, 9, sounds=[ke.Cue(HERE, 20)])
    play(watching, percept(friend, ke.Cue(HERE, 20)), ticks(0, 10))
    for guard in (heard, watching):
        play(guard, percept(friend), ticks(10, 11))
        assert guard.level == "searching"


@pytest.mark.parametrize("rate", [10, 144])
def test_a_sound_is_a_jump_at_any_rate(rate):
    guard = ke.Suspicion()
    assert guard.update(None, 0, sounds=[ke.Cue(HERE, 15, radius=2)]) == []
    events = play(guard, NOTHING, ticks(0, 15, rate))
    assert story(events) == ["noticed", "curious", "searching", "curious", "unaware", "forgotten"]
    assert events[2].time == 0.25
    assert events[-1].time == pytest.approx(0.25 + 20 * 0.7 * 15 / 15.4)


def test_footsteps_add_up_but_never_alert():
    guard, levels = ke.Suspicion(reaction_delay=0), []
    for step in range(40):
        heard = ke.Cue((10, step % 2 * 5, 0), 2, radius=1.5, tag="footstep")
        guard.update(None, step / 2, sounds=[heard])
        levels.append(guard.level)
    # Each step adds 0.1875, and 0.025 drains before the next.
    assert levels == ["unaware", "curious"] + ["searching"] * 38


def test_a_bloodstain_counts_once_however_long_or_often_it_is_in_view():
    def scene(time):
        return percept(seen(9, kind="blood", at=(10, time / 9, 0))) if time % 30 < 20 else NOTHING

    events = play(ke.Suspicion(clues={"blood": 10}), scene, ticks(0, 70, 10))
    assert story(events) == ["noticed", "curious", "searching", "curious", "unaware", "forgotten"]
    assert events[0].target is None


def test_a_clue_given_every_tick_counts_once_until_it_is_forgotten():
    guard, clue = ke.Suspicion(), ke.Cue(HERE, 5)
    events = [e for t in ticks(0, 60, 10) for e in guard.update(NOTHING, t, clues=[clue])]
    assert story(events) == ["noticed", "curious", "unaware", "forgotten"]
    guard.update(NOTHING, 60, clues=[clue, ke.Cue(FAR, 5)])
    assert [meter.position for meter in guard.meters] == [FAR]
    guard.update(NOTHING, 90, clues=[clue])
    assert [meter.position for meter in guard.meters] == [HERE]


def witness(**tuning):
    guard = ke.Suspicion(**tuning)
    play(guard, percept(seen(20, velocity=(0, 1, 0))), [0, 1, 2])
    return guard


@pytest.mark.parametrize(
    ("tuning", "level"),
    [
        ({"trust": 1}, "alert"),
        ({}, "searching"),
        ({"trust": 0}, "unaware"),
        ({"friends": ["npc"]}, "unaware"),
    ],
)
def test_a_report_is_believed_as_far_as_it_is_trusted(tuning, level):
    ally = ke.Suspicion(**tuning)
    ally.update(None, 2, reports=witness().reports())
    ally.update(None, 2.5)
    assert ally.level == level
    told = [(m.target, m.position, m.velocity, m.time, m.in_sight) for m in ally.meters]
    assert told == ([] if level == "unaware" else [(7, HERE, (0, 1, 0), 2, False)])


def test_an_old_report_counts_for_less_and_overrides_no_later_sighting():
    ally = ke.Suspicion()
    ally.update(percept(seen(1, at=FAR)), 7, reports=witness().reports())
    assert (ally.meter(7).value, ally.meter(7).position) == (pytest.approx(0.5), FAR)


def test_an_anonymous_report_never_alerts():
    teller, ally = ke.Suspicion(), ke.Suspicion(trust=1, thresholds=(0.2, 0.3, 0.4))
    play(teller, percept(ke.Cue(HERE, 100)), [0, 2])
    ally.update(None, 2, reports=teller.reports())
    ally.update(None, 2.5)
    assert ally.level == "searching"


@pytest.mark.parametrize("anonymous", [False, True])
def test_two_guards_who_trust_each_other_wholly_still_calm_down(anonymous):
    a, b = ke.Suspicion(trust=1), ke.Suspicion(trust=1)
    play(a, percept(ke.Cue(HERE, 5) if anonymous else seen(5)), [0, 1.2])
    a.update(NOTHING, 1.2)
    start = a.meters[0].value
    for time in ticks(1.2, 15):
        from_a, from_b = a.reports(), b.reports()
        a.update(NOTHING, time, reports=from_b)
        b.update(NOTHING, time, reports=from_a)
        if time < 10 and from_a:
            values = [meter.value for meter in a.meters + b.meters]
            assert values == pytest.approx([start - (time - 1.2) / 20] * 2)
    assert a.meters == b.meters == ()
