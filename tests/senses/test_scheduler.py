import math
import pickle
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import keeneye as ke
from keeneye.senses.scheduler import LookSchedule, Pace


def longest_wait(scheduler, ticks, budget, costs=None):
    """The most ticks in a row that anyone went unserved. Checks the budget on the way."""
    waits, longest = {}, 0
    for relevance in ticks:
        served = scheduler.choose(relevance, costs)
        assert len(set(served)) == len(served)
        assert [relevance[key] for key in served] == sorted(map(relevance.get, served))[::-1]
        spent = sum((costs or {}).get(key, 1) for key in served)
        assert spent <= budget
        assert all(spent + (costs or {}).get(k, 1) > budget for k in set(relevance) - set(served))
        waits = {key: 0 if key in served else waits.get(key, 0) + 1 for key in relevance}
        longest = max([longest, *waits.values()])
    return longest


def comings_and_goings(seed, most):
    """Usually full, with favourites that last a while."""
    chance, present, born = random.Random(seed), {}, 0
    for _ in range(60):
        leaving = chance.choice([0, 0, 0, 0.1, 0.6])
        present = {key: rank for key, rank in present.items() if chance.random() >= leaving}
        while len(present) < most and chance.random() < 0.95:
            present[born], born = chance.randrange(5), born + 1
        if chance.random() < 0.2:
            present = {key: chance.randrange(5) for key in present}
        yield present


@settings(max_examples=150)
@given(st.integers(1, 5), st.integers(1, 8), st.integers(0, 10**6))
def test_equal_costs_keep_the_bound_right_up_to_capacity(budget, period, seed):
    ticks = comings_and_goings(seed, budget * period)
    assert longest_wait(ke.Scheduler(budget, period), ticks, budget) < period


@settings(max_examples=150)
@given(st.integers(4, 13), st.integers(1, 8), st.integers(0, 10**6))
def test_unequal_costs_keep_the_bound_if_the_costliest_would(budget, period, seed):
    costs = dict(enumerate(random.Random(seed).choices([1, 2, 3, 4], k=1500)))
    ticks = comings_and_goings(seed, budget // 4 * period)
    assert longest_wait(ke.Scheduler(budget, period), ticks, budget, costs) < period


def test_costs_that_fit_only_in_pairs_are_paired():
    costs = {"a": 2, "b": 2, "c": 1, "d": 1}
    ticks = [{"a": 4, "b": 3, "c": 2, "d": 1}] * 20
    assert longest_wait(ke.Scheduler(3, 2), ticks, 3, costs) == 1


def test_the_most_relevant_are_served_on_every_tick_while_the_rest_take_turns():
    scheduler, relevance = ke.Scheduler(10, 30), {guard: -guard for guard in range(100)}
    for _ in range(200):
        assert scheduler.choose(relevance)[:6] == [0, 1, 2, 3, 4, 5]
        assert scheduler.overdue == []


def test_a_budget_of_one_still_favours_the_most_relevant():
    scheduler = ke.Scheduler(1, 10)
    served = [scheduler.choose({"far": 0, "near": 5, "mid": 1})[0] for _ in range(100)]
    assert [served.count(key) for key in ("near", "mid", "far")] == [80, 10, 10]


def test_equally_relevant_guards_take_turns():
    scheduler = ke.Scheduler(2, 100)
    served = [key for _ in range(6) for key in scheduler.choose(dict.fromkeys("abcd", 1))]
    assert "".join(served) == "abcd" * 3


def test_overload_keeps_the_budget_starves_nobody_and_is_reported():
    scheduler, relevance = ke.Scheduler(2, 3), {guard: guard for guard in range(10)}
    assert longest_wait(scheduler, [relevance] * 40, 2) == 4
    assert len(scheduler.overdue) == 4
    fewer = [{guard: guard for guard in range(6)}]
    longest_wait(scheduler, fewer * 3, 2)
    assert longest_wait(scheduler, fewer * 20, 2) == 2
    assert scheduler.overdue == []


def test_a_guard_costlier_than_the_budget_is_served_alone():
    scheduler = ke.Scheduler(2, 2)
    ticks = [scheduler.choose({"a": 2, "b": 1, "boss": 0}, {"boss": 9}) for _ in range(4)]
    assert ticks == [["a", "b"], ["boss"]] * 2


def test_rounding_does_not_waste_the_budget():
    assert (
        len(ke.Scheduler(0.3, 9).choose(dict.fromkeys("abcd", 1), dict.fromkeys("abcd", 0.1))) == 3
    )


def test_a_copy_continues_identically_with_keys_that_have_no_order():
    scheduler, relevance = ke.Scheduler(2, 4), {None: 1, "a": 1, (2, 3): 1, 4: 2, 0.5: 0}
    assert scheduler.choose({}) == []
    scheduler.choose(relevance)
    twin = pickle.loads(pickle.dumps(scheduler))
    for _ in range(12):
        assert twin.choose(relevance) == scheduler.choose(relevance)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ke.Scheduler(0, 3), "budget"),
        (lambda: ke.Scheduler(1, 0.5), "max_staleness"),
        (lambda: ke.Scheduler(1, 3).choose(["a"]), "relevance"),
        (lambda: ke.Scheduler(1, 3).choose({"a": math.nan}), "relevance"),
        (lambda: ke.Scheduler(1, 3).choose({"a": 1}, {"a": 0}), "cost"),
        (lambda: ke.Scheduler(1, 3).choose({"a": 1}, [1]), "costs"),
    ],
)
def test_bad_input_is_refused_by_name(call, cause):
    with pytest.raises(ke.InputError, match=cause):
        call()


@pytest.mark.parametrize("seed", range(30))
def test_a_look_that_is_due_comes_in_time_right_up_to_capacity(seed):
    chance = np.random.default_rng(seed)
    budget, ticks = chance.integers(1, 7, 2).tolist()
    pace = Pace(chance.choice([10, 30, math.inf]), ticks, budget)
    schedule, waits, time, longest = LookSchedule(), np.zeros(0, int), 0.0, 0
    for _ in range(80):
        staying = chance.random(len(waits)) >= chance.choice([0, 0, 0, 0.4])
        schedule.keep(staying)
        waits = waits[staying]
        while len(waits) < budget * ticks and chance.random() < 0.95:
            schedule.add()
            waits = np.append(waits, 0)
        time += chance.choice([0, 0.01, 0.03, 0.5])
        relevance = np.arange(len(waits)) % 3
        due = schedule.choose(time, pace._replace(budget=999), relevance)
        looks = schedule.choose(time, pace, relevance)
        assert (looks.sum(), (looks & ~due).any()) == (min(due.sum(), budget), False)
        assert not schedule.advance(time, pace, looks).any()
        waits = (waits + due) * ~looks
        longest = max(longest, waits.max(initial=0))
    assert longest < ticks


def test_a_faster_rate_is_taken_up_at_once():
    schedule, slow, relevance = LookSchedule(), Pace(0.01, 5, 9), np.zeros(1, int)
    schedule.add()
    schedule.advance(0, slow, schedule.choose(0, slow, relevance))
    assert not schedule.choose(1, slow, relevance).any()
    assert schedule.choose(1, slow._replace(rate=10), relevance).all()
