import math

import numpy as np
import pytest

import keeneye as ke
from keeneye.mind.awareness.readings import LEVELS
from tests.mind.awareness.percepts import FAR, HERE, NOTHING, percept, play, reached, seen, ticks

FOE, CRASH = percept(seen(20)), ke.Cue(FAR, 40)


@pytest.mark.parametrize("time", [0.1, 0.3, 1e9 + 0.7])
def test_orders_show_in_the_next_update_with_no_reaction_delay(time):
    sent, alarmed, hunting, idle = guards = [ke.Suspicion() for _ in range(4)]
    sent.investigate(HERE, radius=2)
    alarmed.raise_alarm(HERE)
    hunting.raise_alarm(HERE, target=7)
    events = [event for each in guards for event in each.update(NOTHING, time)]
    assert [each.level for each in guards] == ["searching", "alert", "alert", "unaware"]
    assert {(event.cause, event.position) for event in events} == {("order", HERE)}
    assert (sent.meters[0].radius, sent.on_edge, alarmed.on_edge) == (2, 0, 1)
    idle.update(None, time, reports=hunting.reports())
    assert idle.meter(7).cause == "ally"


def test_standing_down_ends_an_alarm_and_old_reports_do_not_bring_it_back():
    guard, ally = ke.Suspicion(), ke.Suspicion()
    for each in (guard, ally):
        play(each, FOE, ticks(0, 2))
    guard.stand_down()
    ally.update(NOTHING, 2)
    events = guard.update(NOTHING, 2, reports=ally.reports())
    assert [e.level for e in events if e.kind == "level"] == ["searching", "curious", "unaware"]
    assert (guard.meters, guard.on_edge, ally.level) == ((), 0, "alert")
    ally.update(FOE, 2.1)
    guard.update(NOTHING, 2.1, reports=ally.reports())
    assert guard.meter(7).value > 0.7


def test_a_blind_guard_hears_and_a_stunned_one_senses_nothing_until_it_wears_off():
    blind, stunned, control = guards = [ke.Suspicion() for _ in range(3)]
    blind.blind(3)
    stunned.stun(3)
    assert [(each.blinded, each.stunned) for each in guards] == [(3, 0), (3, 3), (0, 0)]
    for each in guards:
        each.update(FOE, 0, sounds=[CRASH])
        play(each, FOE, ticks(0.1, 2.1, 10))
    assert [each.level for each in guards] == ["searching", "unaware", "alert"]
    assert stunned.stunned == pytest.approx(1)
    assert (blind.meter(7), control.meter(7).value) == (None, 1)
    for each in (blind, stunned):
        assert reached(play(each, FOE, ticks(2.5, 5, 10)), "alert") == pytest.approx(4)


def test_a_guard_who_is_struck_before_he_reacts_raises_no_alarm_and_tells_nobody():
    guard, control = ke.Suspicion(), ke.Suspicion()
    for each in (guard, control):
        play(each, FOE, ticks(0, 0.9, 10))
    guard.stun(math.inf)
    late = [reached(play(each, FOE, ticks(0.9, 2, 10)), "alert") for each in (guard, control)]
    assert late == [math.inf, pytest.approx(1)]
    assert (guard.level, guard.reports(), guard.stunned) == ("searching", (), math.inf)
    guard.stun(1)
    assert guard.stunned == math.inf
    guard.stun(0)
    assert reached(play(guard, FOE, ticks(2, 3, 10)), "alert") < 3


@pytest.mark.parametrize("seed", range(6))
def test_whatever_is_ordered_each_level_is_told_in_turn(seed):
    random, guard, level = np.random.default_rng(seed), ke.Suspicion(memory=2), 0
    orders = [
        guard.stand_down,
        lambda: guard.stun(0.2),
        lambda: guard.blind(0.2),
        lambda: guard.raise_alarm(HERE, target=7),
    ]
    for step in range(600):
        if random.random() < 0.15:
            random.choice(orders)()
        for event in guard.update(percept(seen(60)) if step % 20 < 11 else NOTHING, step / 20):
            if event.kind == "level":
                level += 1 if event.rising else -1
                assert event.level == LEVELS[level]
        assert guard.level == LEVELS[level]


@pytest.mark.parametrize(
    "order",
    [
        lambda guard: guard.stun(-1),
        lambda guard: guard.blind(math.nan),
        lambda guard: guard.investigate((1, 2)),
        lambda guard: guard.investigate(HERE, radius=-1),
        lambda guard: guard.raise_alarm(HERE, target="thief"),
    ],
)
def test_a_bad_order_is_refused_at_once(order):
    with pytest.raises(ke.InputError):
        order(guard := ke.Suspicion())
    assert guard.update(NOTHING, 0) == []
