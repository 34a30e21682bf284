import copy
import math
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import keeneye as ke
from keeneye.mind.navigation.grid import shared_level
from keeneye.spatial.passable import Passable
from tests.mind.levels import eye_at, level, look_round, merged, ramp, room, slab, stair, wall
from tests.mind.saving import mutate, unpack

EYE = ke.Eye(size=(64, 48))


def divided(gap=True):
    """A room with a wall across x = 5, which has a doorway at its north end or none."""
    world = level(*room(0, 10, -4, 4))
    return world, world.add(merged([wall(5, 5.1, -4, 2.5 if gap else 4)]))


def walk(world, start, goal, map=None, seconds=30):
    mind = ke.Navigator(goal, speed=3, map=map or ke.level_map(world))
    sim = ke.Simulation(world, rate=10)
    walker = sim.add(mind, start, eye=EYE)
    while mind.status == "going" and sim.time < seconds:
        sim.step()
    return mind, walker.body


def test_it_knows_floor_walls_and_voids_with_no_look():
    map = ke.level_map(divided()[0])
    places = (2, 0, 0), (8, 0, 0), (5, 0, 0), (20, 0, 0), (2, 0, 1.5), (1e6, 0, 0)
    states = ["walkable", "walkable", "blocked", "drop", "drop", "drop"]
    assert [map.state(each) for each in places] == states
    route = map.route((2, 0, 0), (8, 0, 0))
    assert (route.reaches, route.known) == (True, True)
    assert route.length == pytest.approx(2 * math.hypot(3, 2.9), rel=0.06)
    assert map.route((2, 0, 0)) is None  # Nothing is left to explore.


def test_its_points_are_the_floor_with_room_and_the_walls_beside_it():
    map = ke.level_map(level(*room(0, 4, 0, 4)))
    floor, walls = map.points(), map.points("blocked")
    assert np.abs(floor - (2, 2, 0))[floor[:, 2] < 1].max(axis=0) == pytest.approx(
        (1.6, 1.6, 0), abs=0.1
    )
    assert np.abs(np.abs(walls[:, :2] - 2).max(axis=1) - 2.1).max() < 0.25
    assert 0.55 < walls[:, 2].min() <= walls[:, 2].max() < 1.8


@pytest.mark.parametrize(
    ("material", "options", "blocks"),
    [
        (ke.Material(), {}, True),
        (ke.Material(opacity=0.2), {}, True),
        (ke.Material(), {"opacity": 0}, True),
        (Passable(opacity=0.2), {}, False),
        (ke.Material(), {"solid": False}, False),
    ],
)
def test_what_stops_a_body_blocks_the_map(material, options, blocks):
    world = level(*room(0, 10, -4, 4))
    world.add(ke.Mesh.box((0.1, 8, 3), material=material), position=(5, 0, 1.5), **options)
    assert (ke.level_map(world).route((2, 0, 0), (8, 0, 0)) is None) == blocks
    body = ke.Body(world, world.add(ke.figure(), position=(2, 0, 0)))
    body.follow(ke.Intent(path=((8, 0, 0),), speed=4))
    for _ in range(30):
        body.step(0.1)
    assert (body.position[0] < 5) == blocks


def test_it_holds_nothing_of_what_has_a_kind_a_body_or_a_velocity():
    world, _ = divided()
    plain = pickle.dumps(ke.level_map(world))
    world.add(ke.Mesh.box(1), kind="crate", position=(2, 0, 0.5))
    world.add(ke.Mesh.box((0.1, 1.5, 2)), kind="door", position=(5, 3.25, 1))
    world.add(ke.figure(), position=(3, 0, 0))
    world.add(ke.Mesh.box(1), position=(7, 0, 0.5), velocity=(0, 0, 1))
    ke.Simulation(world).add(ke.Mind(), (8, 0, 0), kind=None, model=ke.Mesh.box(1))
    assert pickle.dumps(ke.level_map(world)) == plain


@pytest.mark.parametrize("change", ["remove", "move", "shrink", "kind", "soften"])
def test_a_change_to_the_level_reaches_later_maps_only(change):
    world, divider = divided(gap=False)
    before = ke.level_map(world)
    match change:
        case "remove":
            world.remove(divider)
        case "move":
            divider.teleport((0, 3, 0))
        case "shrink":
            divider.scale = (1, 1, 0.1)
        case "kind":
            divider.kind = "curtain"
        case "soften":
            divider.solid = False
    assert ke.level_map(world).route((2, 0, 0), (8, 0, 0)).reaches
    assert before.route((2, 0, 0), (8, 0, 0)) is None


def test_each_build_has_its_own_map():
    world = level(*room(0, 10, -4, 4), slab(5, 6, -4, 4, 3, 1.2))
    small = ke.Build(radius=0.15, height=1, step=0.3)
    assert ke.level_map(world, small).build == small
    assert ke.level_map(world, small).route((2, 0, 0), (8, 0, 0)).reaches
    assert ke.level_map(world).route((2, 0, 0), (8, 0, 0)) is None


def test_bad_arguments_are_named():
    with pytest.raises(ke.InputError, match="world"):
        ke.level_map("level.glb")
    with pytest.raises(ke.InputError, match="build"):
        ke.level_map(ke.World(), 0.3)
    assert ke.level_map(ke.World()).state((0, 0, 0)) == "drop"


def test_what_one_map_learns_is_its_own():
    world, _ = divided()
    one, other = ke.level_map(world), ke.level_map(world)
    for y in (2.9, 3.3, 3.7):
        one.bump((5, y, 1))
    assert one.route((2, 0, 0), (8, 0, 0)) is None
    assert all(map.route((2, 0, 0), (8, 0, 0)).reaches for map in (other, ke.level_map(world)))


def test_maps_and_their_copies_take_little_memory():
    world = level(*room(0, 40, 0, 40))
    ke.level_map(world)._grid.stand_at((3.0, 3.0, 0.0))  # This loads the kernel.
    tracemalloc.start()
    maps = [ke.level_map(world) for _ in range(100)]
    for map in maps:
        map._grid.stand_at((3.0, 3.0, 0.0))
        map._grid.set_objects(b"", (3.0, 3.0, 0.0))
    maps += copy.deepcopy(maps) + pickle.loads(pickle.dumps(maps))
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert used < 2000 * len(maps)
    assert len({map._grid.level for map in maps}) == 1


def test_seeing_the_level_as_it_is_adds_nothing():
    world = level(*room(0, 10, -4, 4), *stair(4, -1, 1, 0.2, 0.3, 6))
    world.add(ramp(2, 6, 2, 4, 1.5))
    world.add(ke.Mesh.box((0.1, 3, 3), material=ke.Material(opacity=0.2)), position=(3, -2.5, 1.5))
    map = look_round(ke.level_map(world), world, (1, 0, 0), (8, 0, 0))
    assert not len(map._grid.chunks()[0])
    assert map.state((3, -2.5, 0)) == "blocked"


def test_sight_finds_a_wall_that_was_built_and_one_that_was_removed():
    world, divider = divided(gap=False)
    shut = ke.level_map(world)
    world.remove(divider)
    free = ke.level_map(world)
    assert look_round(shut, world, (2, 0, 0)).route((2, 0, 0), (8, 0, 0)).length < 6.3
    world.add(merged([wall(5, 5.1, -4, 4)]))
    for map in (shut, free):
        assert look_round(map, world, (2, -2, 0), (2, 2, 0)).route((2, 0, 0), (8, 0, 0)) is None


def test_sight_finds_a_bridge_that_was_built_and_one_that_was_removed():
    world = level(slab(0, 4, -2, 2), slab(6, 10, -2, 2))
    apart = ke.level_map(world)
    bridge = world.add(merged([slab(4, 6, -1, 1)]))
    joined = ke.level_map(world)
    assert apart.route((2, 0, 0), (8, 0, 0)) is None
    assert look_round(apart, world, (3, 0, 0)).route((2, 0, 0), (8, 0, 0)).reaches
    world.remove(bridge)
    assert look_round(joined, world, (3, 0, 0)).route((2, 0, 0), (8, 0, 0)) is None


def test_a_one_sided_floor_seen_from_below_stays():
    world, corners = (
        level(slab(0, 10, -4, 4)),
        [(3, -2, 2.5), (7, -2, 2.5), (7, 2, 2.5), (3, 2, 2.5)],
    )
    world.add(ke.Mesh(corners, [(0, 1, 2), (0, 2, 3)], material=ke.Material(one_sided=True)))
    map = ke.level_map(world)
    map.observe(ke.see(world, eye_at((1, 0, 0), pitch=10))[0])
    assert map.state((5, 0, 2.5)) == "walkable"


@pytest.mark.parametrize("height", [0, 9000.3])
def test_a_navigator_climbs_a_stair_to_the_storey_over_its_head(height):
    storeys = [*room(0, 12, -4, 4, 6), *stair(2, 2, 4, 0.2, 0.3, 15), slab(6.5, 12, -4, 4, 3)]
    (world := ke.World()).add(merged(storeys), position=(0, 0, height))
    mind, body = walk(world, (10, -2, height), (10, -2, 3 + height))
    assert mind.status == "arrived"
    assert body.position == pytest.approx((10, -2, 3 + height), abs=0.3)
    assert body.travelled < 24


@pytest.mark.parametrize(("ledge", "climbs"), [(0.55, True), (0.57, False)])
def test_a_ledge_of_exactly_a_step_is_the_highest_that_is_climbed(ledge, climbs):
    map = ke.level_map(level(slab(0, 5, -2, 2), slab(5, 10, -2, 2, ledge, 0)))
    assert (map.route((2, 0, 0), (8, 0, ledge)) is not None) == climbs


@pytest.mark.parametrize(("lintel", "fits"), [(1.8, True), (1.78, False)])
def test_a_doorway_of_exactly_its_height_is_the_lowest_that_is_passed(lintel, fits):
    map = ke.level_map(level(slab(0, 10, -2, 2), slab(5, 5.2, -2, 2, 3, lintel)))
    assert (map.route((2, 0, 0), (8, 0, 0)) is not None) == fits


def test_a_navigator_goes_as_near_as_it_can_to_a_goal_that_is_shut_off():
    mind, body = walk(divided(gap=False)[0], (1, -3, 0), (8, 1, 0))
    assert mind.status == "unreachable"
    assert math.dist(body.position, (4.6, 1, 0)) < 0.3


def plain_with_huts():
    world = ke.World()
    world.add(ke.Mesh.box((5000, 5000, 1)), position=(0, 0, -0.5))
    hut = merged(room(-5, 5, -5, 5)[1:])
    for x, y in np.random.default_rng(0).uniform(-60, 60, (12, 2)):
        world.add(hut, position=(x, y, 0), yaw=x)
    return world


def test_answers_on_a_vast_level_do_not_depend_on_who_asked_first(monkeypatch):
    ends = np.random.default_rng(1).uniform(-50, 50, (12, 2, 3)) * (1, 1, 0)

    def answer(pair):
        plan = ke.level_map(world)._grid.route(*map(tuple, pair.tolist()), 1.5, 0.5)
        return plan.work, plan.route and plan.route.points.tolist()

    world = plain_with_huts()
    first = [answer(pair) for pair in ends]
    assert len(ke.level_map(world)._grid.level._addresses) < 1000  # of 600,000
    monkeypatch.setattr(shared_level, "_MOST_TILES", 40)
    ke.level_map(world).state((2000, 0, 0))  # This drops every tile.
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(answer, ends[::-1]))[::-1] == first


def test_a_restored_navigator_needs_no_world_and_continues_identically(tmp_path):
    walks = []
    for restores in (False, True):
        world, _ = divided()
        world.add(ke.Mesh.box(0.9), kind="crate", position=(3.5, 1.5, 0.45))
        mind, sim = ke.Navigator((8, 0, 0), map=ke.level_map(world)), ke.Simulation(world)
        world.add(merged([wall(6.5, 6.6, 1, 4)]))
        walker, steps = sim.add(mind, (1, 0, 0), eye=EYE), []
        for _ in range(12):
            sim.run(1)
            steps.append((walker.body.position, walker.intent))
            if restores:
                walker.mind.save(tmp_path / "mind")
                walker.mind = ke.Navigator()
                walker.mind.restore(tmp_path / "mind")
        assert walker.mind.status == "arrived"
        assert walker.mind.map._grid.level is mind.map._grid.level
        walks.append(steps)
    assert walks[0] == walks[1]
    assert unpack(tmp_path / "mind")[0]["version"] == 2


def test_a_mutated_file_is_refused_or_gives_a_map_that_works(tmp_path):
    (mind := ke.Mind(map=ke.level_map(divided()[0]))).map.bump((5, 3, 1))
    mind.save(path := tmp_path / "mind")
    random, contents, outcomes = np.random.default_rng(0), unpack(path), set()
    for _ in range(100):
        mutate(random, path, *contents)
        try:
            (mind := ke.Mind()).restore(path)
        except ke.FileError:
            outcomes.add("refused")
        else:
            if mind.map is not None:
                mind.map.route((2, 0, 0), (8, 0, 0))
                outcomes.add("opened")
    assert outcomes == {"refused", "opened"}
