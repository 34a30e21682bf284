import copy
import math

import numpy as np
import pytest

import keeneye as ke

WALK = ke.Intent(path=[(6, 0, 0)], speed=1.2)


class Feeler:
    def __init__(self, intent=None, suspicion=None):
        self.intent, self.suspicion, self.touches = intent or ke.Intent(), suspicion, []

    def think(self, moment):
        self.touches += moment.touches
        return self.intent


def dark_floor(**options):
    world = ke.World(ambient=0.002, sky=(0, 0, 0))
    world.add(ke.Mesh.box((80, 80, 0.2)), position=(0, 0, -0.1))
    return world, ke.Simulation(world, **options)


def felt_on_a_walk(place):
    world, simulation = dark_floor()
    feeler = Feeler(WALK, ke.Suspicion(foes=["player", "monster"]))
    simulation.add(feeler, (0, 0, 0))
    place(world, simulation)
    simulation.run(3)
    return feeler.touches


def body(kind, at=(2, 0, 0)):
    return lambda _, simulation: simulation.add(Feeler(ke.Intent(crouch=True)), at, kind=kind)


def model(mesh, at=(2, 0, 0), **options):
    return lambda world, _: world.add(mesh, position=at, **options)


CRATE = ke.Mesh.box((0.6, 0.6, 2))


@pytest.mark.parametrize(
    "place",
    [
        body("player"),
        model(ke.figure(), kind="player"),
        model(ke.figure(), kind="player", solid=False),
        model(CRATE, kind="monster", yaw=20),
    ],
)
def test_walking_into_a_foe_is_felt_where_the_foe_is(place):
    first, *_ = felt_on_a_walk(place)
    assert first.cause == "touch"
    assert math.dist(first.position[:2], (2, 0)) < first.radius


@pytest.mark.parametrize(
    "place",
    [
        body("guard"),
        body("civilian"),
        body("player", (2, 0.7, 0)),
        model(CRATE),
        model(CRATE, kind="crate"),
        model(ke.figure()),
        model(ke.figure(), kind="guard"),
        model(ke.figure(), (2, 0.8, 0), kind="player"),
        model(ke.figure(), (2, 0, 1.9), kind="player"),
    ],
)
def test_walls_props_friends_and_near_misses_are_not_felt(place):
    assert felt_on_a_walk(place) == []


def test_a_mind_with_no_foes_feels_anyone_but_no_prop():
    for place, is_felt in [(body("guard"), True), (model(CRATE, kind="crate"), False)]:
        world, simulation = dark_floor()
        simulation.add(feeler := Feeler(WALK), (0, 0, 0))
        place(world, simulation)
        simulation.run(2)
        assert bool(feeler.touches) == is_felt


@pytest.mark.parametrize("walled", [False, True])
def test_nobody_is_felt_through_a_wall_of_one_face(walled):
    world, simulation = dark_floor()
    if walled:
        corners = [(0, -3, 0), (0, 3, 0), (0, 3, 3), (0, -3, 3)]
        world.add(ke.Mesh(corners, [(0, 1, 2), (0, 2, 3)]))
    simulation.add(feeler := Feeler(WALK), (-1, 0, 0))
    simulation.add(Feeler(ke.Intent(path=[(-6, 0, 0)], speed=1.2)), (1, 0, 0), yaw=180)
    simulation.run(2)
    assert bool(feeler.touches) != walled


@pytest.mark.parametrize("thief_first", [False, True])
def test_a_walker_feels_a_bump_from_behind_whoever_moves_first(thief_first):
    _, simulation = dark_floor()
    feeler, thief = Feeler(WALK), Feeler(ke.Intent(path=[(6, 0, 0)], speed=2))
    for mind, x in [(feeler, 0), (thief, -1.5)][:: -1 if thief_first else 1]:
        simulation.add(mind, (x, 0, 0))
    simulation.run(3)
    assert feeler.touches
    assert thief.touches


@pytest.mark.parametrize("step", range(30, 33))
@pytest.mark.parametrize(("aside", "is_felt"), [(0.6, True), (1.0, False)])
def test_a_resting_guard_feels_a_figure_that_brushes_past_on_any_step(step, aside, is_felt):
    """The figure passes behind the guard within one step, and is clear of it at both ends."""
    world, simulation = dark_floor()
    simulation.add(guard := ke.Guard(), (0, 0, 0))
    thief = world.add(ke.figure(), kind="player", position=(-aside, -0.19, 0))
    for now in range(50):
        thief.position = -aside, -0.19 if now < step else 0.19, 0
        simulation.step()
    assert (guard.suspicion.level != "unaware") == is_felt


def test_contacts_in_a_crowd_are_those_of_a_full_table():
    random, (_, simulation) = np.random.default_rng(0), dark_floor()
    places = np.c_[random.uniform(-12, 12, (120, 2)), np.zeros(120)]
    feelers = [Feeler() for _ in places]
    for feeler, place in zip(feelers, places, strict=True):
        simulation.add(feeler, place, eye=ke.Eye(size=(1, 1))).entity.solid = False
    simulation.step()
    twin = copy.deepcopy(simulation)
    near = (np.linalg.norm(places[:, None] - places, axis=2) <= 0.62).sum(axis=1) - 1
    assert near.sum() > 16
    for each in (simulation, twin):
        each.run(0.2)
        assert [len(who.moment.touches) for who in each.characters] == near.tolist()


@pytest.mark.parametrize("rate", [4, 10, 60])
@pytest.mark.parametrize(("seconds", "level"), [(0.3, "searching"), (2.0, "alert")])
def test_a_contact_that_lasts_alerts_a_guard_and_a_bump_does_not(rate, seconds, level):
    guard, reached = ke.Suspicion(), []
    for tick in range(4 * rate):
        touches = [ke.Cue((1, 0, 1), 10, cause="touch")] * (tick < seconds * rate)
        events = guard.update(None, tick / rate, touches=touches)
        reached += [each.level for each in events if each.kind == "level" and each.rising]
    assert reached[-1] == level
