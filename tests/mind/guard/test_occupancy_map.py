import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keeneye as ke
from keeneye.mind.guard.occupancy_map import HIDING, WAYS, OccupancyMap, WalkRates, spread_once
from tests.mind.guard.scenes import mapped, room, wall

EAST, NORTH_EAST, NORTH, WEST, SOUTH = 0, 1, 2, 4, 6
STRAIGHT_ON = WalkRates(0.0, 0.0, 0.0)


def stepped(links, chances, rates=STRAIGHT_ON):
    """`links` is {cell: {way: cell}}, and `chances` and the result are {(cell, way): chance}."""
    table = np.full((4, WAYS), -1, np.int32)
    before, after = np.zeros((2, 4, WAYS + 1), np.float32)
    for cell, ways in links.items():
        table[cell, list(ways)] = list(ways.values())
    for key, chance in chances.items():
        before[key] = chance
    spread_once(table, before, rates, after)
    return pytest.approx({tuple(key): after[tuple(key)] for key in np.argwhere(after).tolist()})


def test_a_runner_crosses_one_cell_in_a_step():
    assert stepped({0: {EAST: 1, NORTH: 2}}, {(0, EAST): 1}) == {(1, EAST): 1}


def test_a_diagonal_takes_longer():
    crossed = 1 / math.sqrt(2)
    expected = {(1, NORTH_EAST): crossed, (0, NORTH_EAST): 1 - crossed}
    assert stepped({0: {NORTH_EAST: 1}}, {(0, NORTH_EAST): 1}) == expected


def test_at_a_junction_the_target_goes_either_way_and_not_back():
    links = {0: {NORTH: 1, SOUTH: 2, WEST: 3}}
    assert stepped(links, {(0, EAST): 1}) == {(1, NORTH): 0.5, (2, SOUTH): 0.5}


def test_at_a_dead_end_the_target_turns_round():
    assert stepped({0: {WEST: 1}}, {(0, EAST): 1}) == {(1, WEST): 1}


def test_runners_stop_and_hiders_start():
    chances = {(0, EAST): 0.6, (0, HIDING): 0.4}
    # 0.6 x 0.1 stop, and 0.4 x 0.5 start; the one way out takes all who run.
    expected = {(0, HIDING): 0.06 + 0.2, (1, EAST): 0.54 + 0.2}
    assert stepped({0: {EAST: 1}}, chances, WalkRates(0.2, 0.1, 0.5)) == expected


@given(st.integers(0, 2**32))
def test_no_chance_is_made_or_lost_on_any_floor(seed):
    random = np.random.default_rng(seed)
    links = np.maximum(random.integers(-30, 12, (12, WAYS)), -1).astype(np.int32)
    before = random.random((12, WAYS + 1), np.float32)
    after = np.zeros_like(before)
    spread_once(links, before, WalkRates(*random.uniform(0, 0.3, 3)), after)
    assert after.min() >= 0
    assert after.sum() == pytest.approx(before.sum(), rel=1e-5)


@pytest.fixture(scope="module", params=["seen", "known"])
def hall(request):
    world, eyes = room(-10, -10, 10, 10), [(x, y, 1.7) for x in (-4, 4) for y in (-4, 4)]
    return mapped(world, *eyes) if request.param == "seen" else ke.level_map(world)


def fled(map, origin, velocity, seconds, rate=10):
    search = OccupancyMap(origin, velocity, 0.0)
    for tick in range(round(seconds * rate) + 1):
        search.spread(map, tick / rate, origin)
    return search.places, search.by_place()


@pytest.mark.parametrize(
    ("velocity", "speed"), [((3, 0, 0), 3), ((-2, 2, 0), 2.83), ((0, 0, 0), 1.4)]
)
def test_it_spreads_at_the_targets_speed_or_at_least_at_a_walk(hall, velocity, speed):
    places, chances = fled(hall, (0, 0, 0), velocity, 2)
    apart = np.linalg.norm(places, axis=1)
    assert chances[apart > 1.3 * 2 * speed].sum() < 0.01
    assert chances[apart > 0.75 * 2 * speed].sum() > 0.4


def test_it_favours_the_last_heading_and_without_one_no_way(hall):
    places, chances = fled(hall, (0, 0, 0), (0, 2, 0), 2)
    x, y, _ = chances @ places
    assert abs(x) < 0.2
    assert y > 1.5
    places, chances = fled(hall, (0, 0, 0), (0, 0, 0), 2)
    assert np.linalg.norm(chances @ places) < 0.2


def test_it_is_the_same_at_any_rate_of_thought(hall):
    slow, fast = (fled(hall, (0, 0, 0), (2, 0, 0), 3, rate)[1] for rate in (2, 30))
    np.testing.assert_allclose(slow, fast, atol=1e-6)


def test_it_goes_round_a_wall_and_not_through_it():
    world = room(-3, -3, 3, 6)
    wall(world, -0.1, -3, 0.1, 4)
    map = mapped(world, (-1.5, 0, 1.7), (1.5, 0, 1.7), (0, 5, 1.7))

    def behind(seconds):
        places, chances = fled(map, (-1.0, 0, 0), (2, 0, 0), seconds)
        return chances[(places[:, 0] > 0) & (places[:, 1] < 1)].sum()

    assert behind(3) == 0  # The way round is over 7 m.
    assert behind(8) > 0.01


def left_after_a_look(world, *places, eye=None, seconds=0.2):
    """Of the chance of each place, beside that of one which is far out of sight."""
    eye = eye or ke.Eye((0, 0, 1.7))
    search = OccupancyMap((0, 0, 0), (0, 0, 0), 0.0, looked_at=0.0)
    search.places = np.array([*places, (0, 0, -500)], float)
    search.chances = np.full((len(places) + 1, WAYS + 1), 0.01, np.float32)
    (percept,) = ke.perceive(world, eye, [])
    search.clear(ke.Moment(time=seconds, percept=percept, position=(0, 0, 0)), ke.Map())
    chances = search.by_place()
    assert chances.sum() == pytest.approx(1)
    return chances[:-1] / chances[-1]


def test_a_look_clears_the_open_and_not_what_is_hidden_or_behind_the_guard():
    world = room(-8, -8, 12, 8)
    wall(world, 4, 1, 4.2, 5)
    wall(world, 4, -5, 4.2, -1, height=0.9)
    places = (6, 0, 0), (6, -3, 0), (6, 3, 0), (-4, 0, 0), (-0.5, 0, 0)
    open_floor, low_cover, hidden, behind, very_near = left_after_a_look(world, *places)
    # 10 a second, for 0.2 s, over 1 + (distance / 10)²; low cover hides half of the target.
    assert open_floor == pytest.approx(math.exp(-2 / 1.376), rel=0.01)
    assert low_cover == pytest.approx(math.exp(-1 / 1.458), rel=0.01)
    assert (hidden, behind, very_near) == (1, 1, 0)


def test_darkness_clears_less_and_mostly_what_is_near():
    near, far = left_after_a_look(room(-8, -8, 12, 8, ambient=0.001), (2.5, 0, 0), (6, 0, 0))
    # The same, over 1 + distance², to the shins and to the chest.
    assert near == pytest.approx(math.exp(-1 / 9.67 - 1 / 8.04), rel=0.01)
    assert far == pytest.approx(math.exp(-2 / 38.6), rel=0.01)


def test_a_panorama_clears_behind_the_guard_too():
    eye = ke.Eye((0, 0, 1.7), fov=360, size=(240, 60), projection="panorama")
    ahead, behind = left_after_a_look(room(-8, -8, 8, 8), (6, 1, 0), (-6, 1, 0), eye=eye)
    assert ahead == pytest.approx(behind)
    assert ahead < 0.3


def spread_widely(map, origin=(-1.0, 0.0, 0.0)):
    search = OccupancyMap(origin, (0.0, 0.0, 0.0), 0.0, looked_at=0.0)
    for time in range(20):
        search.spread(map, time, origin)
    return search


@pytest.mark.parametrize("seed", range(12))
def test_it_never_crosses_a_thin_wall_at_any_angle(seed):
    random, world = np.random.default_rng(seed), room(-5, -5, 5, 5)
    yaw, shift = random.uniform(0, 360), random.uniform(-0.4, 0.4)
    world.add(ke.Mesh.box((0.01, 20, 3)), position=(shift, 0, 1.5), yaw=yaw)
    normal = np.array([math.cos(math.radians(yaw)), math.sin(math.radians(yaw)), 0])
    search = spread_widely(ke.level_map(world), tuple((2 * normal).tolist()))
    assert ((search.places - (shift, 0, 0)) @ normal).min() > 0
    assert len(search.places) > 50  # of 0.64 square metres, in about 45


@pytest.mark.parametrize("middle", [0, 0.13, 0.31, 0.5, 0.68])
def test_it_passes_any_doorway_that_a_route_does(middle):
    world = room(-3, -3, 3, 3)
    wall(world, 0, -3, 0.9, middle - 0.4)
    wall(world, 0, middle + 0.4, 0.9, 3)
    search = spread_widely(ke.level_map(world))
    assert search.by_place()[search.places[:, 0] > 1].sum() > 0.05


def test_the_far_side_of_a_thin_wall_is_not_ruled_out():
    world = room(-3, -3, 3, 4)
    wall(world, 0, -3, 0.02, 2.5)
    map = ke.level_map(world)
    (percept,) = ke.perceive(world, ke.Eye((-0.31, -1, 1.7)), [])
    for origin in np.linspace(-1.0, -1.6, 4).tolist():  # each way that the blocks can lie
        reached, looked = (spread_widely(map, (origin, -1.0, 0.0)) for _ in range(2))
        apart = np.linalg.norm(reached.places - (-0.31, -1, 0), axis=1)
        beyond = reached.places[:, 0] > 0
        reached.rule_out((-0.31, -1.0, 0.0), 1.5)
        looked.clear(ke.Moment(time=0.2, percept=percept, position=(-0.31, -1, 0)), map)
        for search, radius in ((reached, 1.5), (looked, 0.9)):
            assert search.by_place()[beyond].all()
            assert not search.by_place()[~beyond & (apart < radius)].any()


def test_a_search_that_starts_late_catches_up_over_several_thoughts():
    map, origin = ke.level_map(room(-30, -30, 30, 30)), (0.0, 0.0, 0.0)
    late, steps = OccupancyMap(origin, origin, 0.0), []
    for tick in range(40):
        late.spread(map, 20 + tick / 10, origin)
        steps.append(late.steps)
    assert steps[0] < steps[-1] / 5
    np.testing.assert_allclose(late.by_place(), fled(map, origin, origin, 23.9)[1], atol=1e-6)


def test_the_best_place_is_the_likeliest_for_its_distance_and_a_fair_one_is_kept():
    map = ke.level_map(room(-6, -6, 6, 6))
    search = spread_widely(map)
    near, far = (np.linalg.norm(search.places - (x, 0, 0), axis=1).argmin() for x in (-4, 4))
    goals, own = [tuple(search.places[each].tolist()) for each in (near, far)], (-5.0, 0.0, 0.0)
    search.chances[:] = 0
    assert search.best(map, own, None) is None
    search.chances[[near, far], HIDING] = 0.4, 0.6
    assert [search.best(map, own, each) for each in (None, goals[1])] == goals
    search.chances[[near, far], HIDING] = 0.9, 0.1
    assert search.best(map, own, goals[1]) == goals[0]
