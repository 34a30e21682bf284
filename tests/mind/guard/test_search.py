"""`Search` without a guard's legs, and how searchers share out the ground."""

import copy
import math

import numpy as np
import pytest

import keeneye as ke
from benchmarks.searching import Taciturn, Talkative, search
from tests.mind.guard.scenes import EYE, junction, room


def moment_at(world, time, feet, forward, messages=()):
    eye = ke.Eye(np.add(feet, (0, 0, 1.65)), forward, size=EYE.size)
    (percept,) = ke.perceive(world, eye, [])
    return ke.Moment(time=time, percept=percept, position=feet, messages=messages)


def navmesh():
    """The junction's floor, drawn in from its walls as a navigation mesh is."""
    corners = [(-1.7, -0.7), (8.3, -0.7), (8.3, 0.7), (-1.7, 0.7)]
    corners += [(8.3, -11.7), (9.7, -11.7), (9.7, 11.7), (8.3, 11.7)]
    ground, faces = ke.World(), [(0, 1, 2), (0, 2, 3), (4, 5, 6), (4, 6, 7)]
    ground.add(ke.Mesh([(x, y, 0) for x, y in corners], faces))
    return ke.level_map(ground)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("make_map", [lambda: ke.level_map(junction()), navmesh])
def test_it_leads_a_character_that_walks_by_itself_down_the_way_that_the_target_went(
    make_map, side
):
    world, hunt, feet = junction(), ke.Search(make_map()), np.array([9.0, 0, 0])
    hunt.begin((9, side, 0), 0, velocity=(0, 3 * side, 0))
    for tick in range(10):
        goal = hunt.update(moment_at(world, 1 + tick / 2, feet, (0, side, -1.5)))
        assert 8 < goal[0] < 10 or abs(goal[1]) < 1
        feet[1] += np.clip(goal[1] - feet[1], -0.7, 0.7)
    assert feet[1] * side > 3
    assert hunt.likelihood[1].sum() == pytest.approx(1, abs=1e-4)


def test_without_a_map_it_searches_the_ground_that_it_has_seen():
    world, hunt = junction(), ke.Search()
    hunt.begin((9, 0, 0), 0, velocity=(0, 2, 0))
    for tick in range(6):
        x, y, _ = hunt.update(moment_at(world, tick / 2, (0, 0, 0), (1, 0, -0.2)))
    assert x > 7
    assert y > 0


def begun(map, seconds=6):
    """A search from the middle of the junction, by someone who has looked only at the sky."""
    hunt, world = ke.Search(map), junction()
    hunt.begin((9, 0, 0), 0)
    for time in range(seconds + 1):
        hunt.update(moment_at(world, time, (7, 0, 0), (0, 0, 1)))
    return hunt


@pytest.mark.parametrize("told", [True, False])
def test_ground_that_an_ally_has_looked_at_is_ruled_out_only_if_it_says_so(told):
    world, map = junction(), ke.level_map(junction())
    own, ally = begun(map), begun(map)
    ally.update(moment_at(world, 6.5, (9, 0, 0), (0, 1, -0.2)))
    own.update(moment_at(world, 6.5, (7, 0, 0), (0, 0, 1), ally.tell((9, 0, 0)) * told))
    places, chances = own.likelihood
    north, south = (chances[places[:, 1] * side > 2].sum() for side in (1, -1))
    assert north < south / 10 if told else north == pytest.approx(south, rel=0.25)


@pytest.mark.parametrize("told", [True, False])
def test_of_two_with_the_same_goal_the_farther_goes_elsewhere(told):
    world = room(-12, -12, 12, 12)
    hunts, feet = [ke.Search(ke.level_map(world)) for _ in range(2)], [(-7.5, 0, 0), (-8, 0, 0)]
    for hunt, own in zip(hunts, feet, strict=True):
        hunt.begin((0, 0, 0), 0, velocity=(1, 0, 0))
        for time in range(5):
            hunt.update(moment_at(world, time, own, (0, 0, 1)))
    first = hunts[0].goal
    assert math.dist(first, hunts[1].goal) < 1
    said = [hunt.tell(own) * told for hunt, own in zip(hunts, feet, strict=True)]
    for hunt, own, heard in zip(hunts, feet, said[::-1], strict=True):
        hunt.update(moment_at(world, 4.5, own, (0, 0, 1), heard))
    assert math.dist(first, hunts[0].goal) < 1
    assert (math.dist(first, hunts[1].goal) > 3) == told


def test_guards_who_share_see_more_ground_and_keep_apart():
    (shared, together), (unshared, following) = (search(k, 0, 15) for k in (Talkative, Taciturn))
    assert np.isfinite(shared).mean() > 1.15 * np.isfinite(unshared).mean()
    assert together < following


def test_a_place_that_is_ruled_out_is_not_chosen_again_and_a_saved_search_goes_on():
    world, hunt = junction(), begun(ke.level_map(junction()))
    hunt.rule_out(refused := hunt.goal)
    twin = ke.Search(hunt.map)
    twin.from_data(copy.deepcopy(hunt.to_data()))
    goals = [each.update(moment_at(world, 6.1, (7, 0, 0), (1, 0, 0))) for each in (hunt, twin)]
    assert goals[0] == goals[1]
    assert math.dist(goals[0], refused) > 1
    hunt.end()
    assert hunt.update(moment_at(world, 7, (7, 0, 0), (1, 0, 0))) is None
    assert (hunt.tell((0, 0, 0)), len(hunt.likelihood[0])) == ((), 0)


@pytest.mark.parametrize(
    ("call", "word"),
    [
        (lambda: ke.Search(junction()), "level_map"),
        (lambda: ke.Search().begin((0, 0), 0), "position"),
        (lambda: ke.Search().begin((0, 0, 0), math.nan), "time"),
        (lambda: ke.Search().update(None), "Moment"),
        (lambda: ke.Search().from_data({"untold": b"123"}), "untold"),
    ],
)
def test_a_bad_argument_is_named(call, word):
    with pytest.raises(ke.InputError, match=word):
        call()
