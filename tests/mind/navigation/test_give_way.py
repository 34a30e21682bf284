"""Navigators who are in each other's way."""

import math

import numpy as np
import pytest

import keeneye as ke
from keeneye.geometry import transform
from keeneye.mind.navigation.grid import voxels
from tests.mind.levels import level, room, wall

EYE = ke.Eye(size=(80, 60))


def passage(width, length):
    """Two rooms, joined along +X from the origin."""
    sides = wall(0, length, -4, -width / 2), wall(0, length, width / 2, 4)
    return level(*room(-6, length + 6, -4, 4), *sides)


def walk(world, trips, seconds, **options):
    """The statuses that each had, until all had arrived."""
    simulation, statuses = ke.Simulation(world, rate=10), set()
    minds = [ke.Navigator(goal) for _, goal in trips]
    for mind, (start, goal) in zip(minds, trips, strict=True):
        yaw = 0 if goal[0] > start[0] else 180
        simulation.add(mind, start, yaw=yaw, eye=EYE, gaits={}, **options)
    while simulation.time < seconds and any(mind.status != "arrived" for mind in minds):
        simulation.step()
        statuses |= {mind.status for mind in minds}
    for each, (_, goal) in zip(simulation.characters, trips, strict=True):
        assert math.dist(each.body.position, goal) < 0.7
    return statuses


def head_on(length, seed, pairs=1):
    shifts = np.random.default_rng(seed).uniform(-0.5, 0.5, (pairs, 4)) * (seed > 0)
    trips = []
    for number, (a, b, c, d) in enumerate(shifts):
        west, east = -2.5 - 2 * number, length + 2.5 + 2 * number
        trips.append(((west + a, b, 0), (east + 1, 2, 0)))
        trips.append(((east + c, d, 0), (west - 1, -2, 0)))
    return trips


def abreast(length, seed, count=4):
    shifts = np.random.default_rng(seed).uniform(-0.3, 0.3, count) * (seed > 0)
    ys = np.linspace(-2, 2, count)
    return [((-3 + x, y, 0), (length + 4, y, 0)) for x, y in zip(shifts, ys, strict=True)]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("width", "length"), [(1.0, 0.2), (1.2, 6.0)])
def test_two_who_meet_where_only_one_fits_both_get_through(width, length, seed):
    assert "unreachable" not in walk(passage(width, length), head_on(length, seed), 40)


def test_people_with_a_plain_mesh_for_a_model_give_way_too():
    box = ke.Mesh.box((0.5, 0.5, 1.8))
    model = ke.Mesh(np.add(box.vertices, (0, 0, 0.9)), box.faces)
    assert "unreachable" not in walk(passage(1.2, 3), head_on(3, 1), 40, model=model)


@pytest.mark.parametrize("seed", range(2))
def test_walkers_abreast_file_into_a_corridor(seed):
    assert "unreachable" not in walk(passage(1.0, 4), abreast(4, seed), 40)


def stood_in_doorway(world, seconds):
    simulation, mind = ke.Simulation(world, rate=10), ke.Navigator((3, 0, 0), speed=2)
    idler = simulation.add(ke.Mind(), (0.1, 0, 0), yaw=180, eye=EYE, gaits={})
    simulation.add(mind, (-3, 0, 0), eye=EYE, gaits={})
    simulation.run(seconds)
    return simulation, mind, idler


@pytest.mark.parametrize(("seconds", "status"), [(7, "going"), (25, "unreachable")])
def test_someone_who_stood_in_the_only_doorway_leaves_no_mark(seconds, status):
    simulation, mind, idler = stood_in_doorway(passage(1.0, 0.2), seconds)
    assert mind.status == status
    simulation.remove(idler)
    simulation.run(12)
    assert mind.status == "arrived"
    assert all(abs(y) > 0.45 for _, y, _ in mind.map._grid.points(voxels.BUMPED))


def test_someone_who_never_moves_is_walked_round_however_far_it_is():
    walls = wall(0, 0.2, -3, -0.5), wall(0, 0.2, 0.5, 12)
    _, mind, _ = stood_in_doorway(level(*room(-4, 4, -3, 14), *walls), 36)
    assert mind.status == "arrived"


def test_mind_saved_while_it_gives_way_continues_identically(tmp_path):
    simulation, mind, _ = stood_in_doorway(passage(1.0, 0.2), 0)
    while mind._nav.gives_way_to is None and simulation.time < 10:
        simulation.step()
    assert mind._nav.gives_way_to is not None
    mind.save(tmp_path / "polite.mind")
    (twin := ke.Navigator()).restore(tmp_path / "polite.mind")
    walker = simulation.characters[1]
    for _ in range(130):
        simulation.step()
        assert twin.think(walker.moment) == walker.intent


@pytest.mark.parametrize("heading", [180, 150, 90])
def test_guards_that_learn_the_ground_by_sight_swerve_past_each_other(heading):
    world, way = ke.World(), np.array(transform.heading(heading))
    world.add(ke.Mesh.box((60, 60, 0.2)), position=(0, 0, -0.1))
    simulation, meeting, eye = ke.Simulation(world), np.array([4, 0, 0]), ke.Eye(size=(80, 60))
    first = simulation.add(ke.Guard([(20, 0, 0)], map=ke.Map()), (0, 0, 0), eye=eye)
    other = ke.Guard([meeting + 15 * way], map=ke.Map())
    second = simulation.add(other, meeting - 4 * way, yaw=heading, eye=eye)
    for _ in range(160):
        simulation.step()
        assert math.dist(first.body.position, second.body.position) > 0.75
    assert first.body.position[0] > 5
