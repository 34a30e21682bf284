"""Routes on a known level, against the search of every cell that other maps use."""

import itertools
import math

import numpy as np
import pytest

import keeneye as ke
from keeneye.mind.navigation.grid.region_search import MOST_NODES
from keeneye.mind.navigation.grid.voxel_map import NO_CROWD
from keeneye.mind.navigation.grid.voxels import BUMPED
from keeneye.mind.navigation.grid.walkable import KNOWN
from keeneye.scene.snapshot import snapshot_of
from tests.mind.levels import level, merged, room, slab, stair, wall


def remember_objects(map, world):
    frame = snapshot_of(world).frame
    map._grid.set_objects(
        frame.instances[frame.instances["has_kind"] != 0].tobytes(), (0.0, 0.0, 0.0)
    )


def cluttered(random):
    """Two storeys with walls, ledges, ramps and crates at all angles, and rows of bumps."""
    world = level(*room(0, 24, 0, 24, 6), *stair(3, 20, 22, 0.2, 0.3, 15), slab(7.5, 24, 14, 24, 3))
    for _ in range(30):
        size = random.uniform(0.02, 2), random.uniform(2, 10), random.choice([0.8, 1.4, 5])
        place = *random.uniform(0, 24, 2), 0
        tilt = 0, random.choice([0, 0, 0.2]), *random.normal(size=2)
        world.add(ke.Mesh.box(size), position=place, rotation=tilt)
    map = ke.level_map(world)
    for x, y, yaw in random.uniform(0, 24, (12, 3)):
        size = random.uniform(0.3, 3), random.uniform(0.1, 1), random.choice([0.8, 4])
        world.add(ke.Mesh.box(size), kind="crate", position=(x, y, 0), yaw=15 * yaw)
    remember_objects(map, world)
    for (x, y), along in itertools.product(random.uniform(0, 24, (3, 2)), np.arange(0, 6, 0.4)):
        map.bump((x + along, y, 1.1))
    return map


@pytest.mark.parametrize("seed", range(8))
def test_regions_give_a_sound_route_exactly_where_cells_do(seed):
    random = np.random.default_rng(seed)
    map, ratios = cluttered(random), []
    grid, places = map._grid, map.points()
    for start, goal in random.choice(places[places[:, 2] < 3.5], (40, 2)).tolist():
        start, goal = tuple(start), tuple(np.add(goal, random.uniform(-0.3, 0.3, 3)).tolist())
        route = grid.route(start, goal, 1.0, 0.5).route
        full = grid._route_by_cells(start, goal, 1.0, 0.5, NO_CROWD, BUMPED).route
        if route is None and full is not None:
            # Cells round an object's top down to a step, so some ways lead up and not back.
            back = tuple(full.points[-1].tolist()), start
            full = grid._route_by_cells(*back, 1.0, 0.0, NO_CROWD, BUMPED).route
        assert (route is None) == (full is None), (start, goal)
        if route is not None:
            assert route.reaches
            assert tuple(route.points[0]) == start
            assert math.dist(route.points[-1, :2], goal[:2]) <= 0.5
            # The first step may be nearer to a wall than whole cells allow.
            assert (grid.classify(route.points, as_path=True)[2:] == KNOWN).all()
            assert np.abs(np.diff(route.points[:, :2], axis=0)).max(initial=0) < 2 * map.cell
            ratios.append((route.length + 2) / (full.length + 2))
    assert np.mean(ratios) < 1.06
    assert max(ratios) < 1.6


@pytest.fixture(scope="module")
def plain():
    """Five kilometres of ground, with a shut yard on it and a long wall."""
    world = ke.World()
    world.add(ke.Mesh.box((5000, 5000, 1)), position=(0, 0, -0.5))
    world.add(merged([*room(20, 40, -10, 10)[1:], wall(-20, -19, -1000, 1000)]))
    return ke.level_map(world)._grid


@pytest.mark.parametrize("goal", [(30.0, 0.0, 0.0), (0.0, 0.0, 50.0), (1e6, 0.0, 0.0)])
def test_a_goal_that_is_shut_in_or_off_the_ground_is_refused_with_little_work(plain, goal):
    plan = plain.route((0.0, 0.0, 0.0), goal, 1.5, 0.5)
    assert (plan.route, plan.cornered) == (None, False)
    assert plan.work < 300


def test_the_nearest_place_to_a_goal_that_is_shut_in_takes_little_work(plain):
    plan = plain.route((0.0, 0.0, 0.0), (24.0, 0.0, 0.0), 1.5, -1.0)
    assert math.dist(plan.route.points[-1], (24, 0, 0)) < 4.6  # The wall keeps it 4.5 m off.
    assert plan.work < 900


def test_a_far_goal_gets_the_first_part_of_a_route(plain):
    route = plain.route((0.0, 0.0, 0.0), (2000.0, 0.0, 0.0), 1.5, 0.5).route
    assert not route.reaches
    assert route.points[-1, 0] > 300


def test_the_work_of_a_hopeless_search_is_bounded(plain):
    assert plain.route((0.0, 0.0, 0.0), (-40.0, 0.0, 0.0), 1.5, 0.5).work < 2 * MOST_NODES


def test_a_route_goes_round_someone_near_and_past_someone_who_fills_a_passage():
    start, goal, box = (1.0, 0.0, 0.0), (9.0, 0.0, 0.0), np.array([(3, -0.7, -2, 4.4, 0.7, 1.2)])
    for width, clear in ((3, True), (0.6, False)):
        grid = ke.level_map(level(*room(0, 10, -width, width)))._grid
        route = grid.route(start, goal, 1.5, 0.5, box).route
        inside = ((box[:, :3] <= route.points) & (route.points <= box[:, 3:])).all(axis=1)
        assert (tuple(route.points[-1]), inside.any()) == (goal, not clear)


def test_a_start_that_is_too_near_a_wall_is_left_and_one_with_no_way_out_is_cornered():
    grid = ke.level_map(level(*room(0, 10, 0, 10), *room(12, 13, 0, 1)))._grid
    assert grid.route((0.3, 0.3, 0.0), (9.0, 9.0, 0.0), 1.5, 0.5).route.reaches
    for x, y in itertools.product((0.3, 9.7), repeat=2):
        assert grid.route((x, y, 0.0), (5.0, 5.0, 0.0), 1.5, 0.5).route.reaches
    assert grid.route((12.5, 0.5, 0.0), (5.0, 5.0, 0.0), 1.5, 0.5).cornered


@pytest.mark.parametrize(
    ("boxes", "goal"),
    [([slab(9, 21, -1, 1)], (25, 0, 0)), (stair(0, 1, 3, 0.2, 0.6, 15), (9.6, -3, 3))],
    ids=["bridge", "stair"],
)
def test_a_remembered_object_makes_a_way_that_the_level_lacks(boxes, goal):
    world = level(slab(-9, 10, -4, 4), slab(20, 30, -4, 4), slab(9, 11, -4, 4, 3))
    map = ke.level_map(world)
    assert map.route((-8, 0, 0), goal) is None
    world.add(merged(boxes), kind="scaffold")
    remember_objects(map, world)
    assert map.route((-8, 0, 0), goal).reaches


def test_crates_beside_the_way_add_little_work():
    walls = [wall(x, x + 0.2, -10 + x % 20 / 2, 5 + x % 20 / 2) for x in range(10, 60, 10)]
    world, ends = level(*room(0, 60, -10, 10), *walls), ((2.0, 0.0, 0.0), (58.0, 0.0, 0.0))
    bare = ke.level_map(world)._grid.route(*ends, 1.5, 0.5)
    for x, y in itertools.product(range(5, 60, 10), range(-8, 9, 3)):
        world.add(ke.Mesh.box((0.8, 0.8, 2)), kind="crate", position=(x, y, 0))
    remember_objects(map := ke.level_map(world), world)
    plan = map._grid.route(*ends, 1.5, 0.5)
    assert plan.route.reaches
    assert plan.work < 2 * bare.work
