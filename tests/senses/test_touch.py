import math

import numpy as np
import pytest

import keeneye as ke


def pair(kind="player", at=(-0.65, 0, 0)):
    world = ke.World(ambient=0.002, sky=(0, 0, 0))
    return (
        world,
        world.add(ke.figure(), kind="guard"),
        world.add(ke.figure(), kind=kind, position=at),
    )


def test_figures_touch_where_their_cylinders_do():
    random, (world, guard, thief) = np.random.default_rng(0), pair()
    for place in random.uniform((-1, -1, -2.5), (1, 1, 2.5), (200, 3)):
        thief.position, thief.yaw, apart = place, random.uniform(0, 360), math.hypot(*place[:2])
        if not (0.7 < apart < 0.8 or 1.7 < abs(place[2]) < 1.9):
            assert len(ke.feel(world, guard, "player")) == (apart < 0.7 and abs(place[2]) < 1.8)


@pytest.mark.parametrize(("kind", "level"), [("player", "searching"), ("guard", "unaware")])
def test_a_game_feels_foes_for_its_own_suspicion(kind, level):
    (world, guard, _), suspicion = pair(kind), ke.Suspicion()
    suspicion.update(None, 0, touches=ke.feel(world, guard.id, suspicion))
    suspicion.update(None, 0.5)
    assert suspicion.level == level


def test_nobody_is_felt_through_a_door_or_beyond_the_reach():
    world, guard, _ = pair()
    assert ke.feel(world, guard, "player", reach=0) == []
    world.add(ke.Mesh.box((0.04, 1, 2)), kind="door", position=(-0.3, 0, 1))
    assert ke.feel(world, guard, "player") == []


def watching(world, guard):
    watchers = ke.Watchers(world)
    watchers.add(1, ke.Eye((0, 0, 1.6), size=(8, 6), owner=guard))
    return watchers


@pytest.mark.parametrize(
    ("kind", "aside", "causes"), [("player", 0.5, ["touch"]), ("player", 1, []), ("guard", 0.5, [])]
)
def test_a_watcher_feels_a_foe_that_brushes_past_between_two_frames(kind, aside, causes):
    world, guard, other = pair(kind, (-aside, -0.9, 0))
    watchers = watching(world, guard)
    watchers.update(0)
    watchers.start(0.2, entities={"ids": [other.id], "positions": [(-aside, 0.9, 0)]})
    assert watchers.update(0.4).meters["cause"].tolist() == causes


def test_a_game_gives_its_watchers_the_touches_that_it_finds():
    watchers = watching(*pair(at=(-9, 0, 0))[:2])
    assert not len(watchers.update(0).meters)
    (meter,) = watchers.update(1, touches={"watchers": [1], "positions": [(0, 1, 1)]}).meters
    assert (meter["cause"], meter["position"].tolist()) == ("touch", [0, 1, 1])
    with pytest.raises(ke.InputError, match="no watcher has the id 2"):
        watchers.update(2, touches={"watchers": [2], "positions": [(0, 1, 1)]})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"world": None}, "World"),
        ({"feeler": 99}, "99"),
        ({"feeler": (0, 0, 0)}, "id"),
        ({"targets": "playre"}, "player"),
        ({"targets": 3}, "targets"),
        ({"seconds": -1}, "seconds"),
        ({"reach": math.nan}, "reach"),
    ],
)
def test_bad_input_is_refused_by_name(change, cause):
    world, guard, _ = pair()
    with pytest.raises(ke.InputError, match=cause):
        ke.feel(**{"world": world, "feeler": guard, "targets": "player"} | change)
