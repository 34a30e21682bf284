"""A foe who cannot be reached is watched from where he can be seen."""

import math

import pytest

import keeneye as ke
from tests.mind.guard.scenes import GuardRun, wall

BLACK = (0.1, 0.1, 0.1)


def slab(world, west, south, east, north, top):
    size, middle = (east - west, north - south, 8), ((west + east) / 2, (south + north) / 2)
    world.add(ke.Mesh.box(size), position=(*middle, top - 4), color=(0.6, 0.5, 0.4))


def yard(perch):
    """A world in daylight, and where the foe stands in it. The guard is at the origin."""
    world, (name, size) = ke.World(sky=(0.6, 0.7, 0.9)), perch
    slab(world, -15, -15, 6 if name in ("pit", "gap") else 20, 15, 0)
    match name:
        case "ground":
            return world, (9, 0, 0)
        case "crate":
            slab(world, 8.3, -0.7, 9.7, 0.7, size)
            return world, (9, 0, size)
        case "ledge":  # He stands so far back that the edge hides him from nearer than 4 m.
            slab(world, 7, -15, 20, 15, size)
            return world, (9.5, 0, size)
        case "pit":
            slab(world, 6, -15, 20, 15, -size)
            return world, (13, 0, -size)
        case "gap":
            slab(world, 6 + size, -15, 20, 15, 0)
            return world, (7 + size, 0, 0)
        case "bars":
            for step in range(-50, 51):
                wall(world, 6, step * size - 0.02, 6.04, step * size + 0.02)
            return world, (9, 0.1, 0)


def watch(perch, seconds=16, **options):
    world, place = yard(perch)
    run = GuardRun(world, ke.Guard(**options), eye=ke.Eye())
    foe = world.add(ke.figure(), kind="player", position=place, yaw=180, color=BLACK)
    run.run(6, until="chasing").run(6)
    seen = [run.run(0.5).guard.suspicion.meter(foe.id).in_sight for _ in range(2 * seconds)]
    return run, foe, sum(seen) / len(seen)


PERCHES = [
    *[("crate", height) for height in (1.0, 2.4, 4.0)],
    *[("ledge", height) for height in (2.2, 3.0)],
    ("pit", 3),
    ("gap", 3),
    ("bars", 0.3),
]


@pytest.mark.parametrize("perch", PERCHES, ids=str)
def test_the_guard_keeps_a_foe_in_sight_whom_it_cannot_reach_and_goes_on_calling(perch):
    run, foe, seen = watch(perch, 5)
    assert seen == 1
    assert run.states[-1] == "chasing"
    assert "searching" not in run.states
    assert math.dist(run.places[-1], run.places[-40]) < 0.3
    assert math.dist(run.places[-1][:2], foe.position[:2]) < 8.5
    said = [each for *_, intent in run.log[-10:] for each in intent.say]
    assert any(isinstance(each, ke.Meter) and each.target == foe.id for each in said)


@pytest.mark.parametrize("perch", [("crate", 2.4), ("ledge", 2.2)], ids=str)
def test_so_does_a_guard_that_learns_the_ground_by_sight(perch):
    run, _, seen = watch(perch, 8, map=ke.Map())
    assert seen > 0.85
    assert run.guard.state == "chasing"


def test_it_does_not_stand_off_from_a_foe_on_the_ground_or_up_some_stairs():
    run, foe, _ = watch(("ground", 0), 1)
    assert math.dist(run.places[-1], foe.position) < 1.3
    world, place = yard(("crate", 2.4))
    for step in range(5):
        slab(world, 7.7 - 0.6 * step, -0.7, 8.3 - 0.6 * step, 0.7, 2 - 0.4 * step)
    run = GuardRun(world, eye=ke.Eye())
    world.add(ke.figure(), kind="player", position=place, color=BLACK)
    assert math.dist(run.run(7).places[-1], place) < 1.3


def test_it_stands_back_from_a_high_perch():
    run, foe, _ = watch(("crate", 2.4), 1)
    assert min(math.dist(each[:2], foe.position[:2]) for each in run.places) > 2.5


def test_it_closes_in_when_the_foe_comes_down():
    run, foe, _ = watch(("crate", 2.4), 1)
    foe.teleport((8, 2.5, 0))
    assert math.dist(run.run(3).places[-1], foe.position) < 1.3


def test_it_follows_a_foe_who_walks_along_a_ledge():
    run, foe, _ = watch(("ledge", 2.2), 1)
    foe.velocity = (0, 1.2, 0)
    run.run(9)
    assert run.guard.suspicion.level == "alert"
    assert run.places[-1][1] > 6


def test_an_ally_comes_and_watches_too():
    world, place = yard(("crate", 2.4))
    run = GuardRun(world, position=(-6, 6, 0), yaw=180, eye=ke.Eye())
    run.post(ke.Guard(), (0, 0, 0), eye=ke.Eye())
    foe = world.add(ke.figure(), kind="player", position=place, color=BLACK)
    assert run.run(12).guard.suspicion.meter(foe.id).in_sight
    assert run.guard.state == "chasing"


def test_it_searches_round_the_perch_and_then_gives_up_if_the_foe_has_gone():
    run, foe, _ = watch(("crate", 2.4), 1, patience=8)
    run.world.remove(foe)
    walked = run.run(4, until="searching").character.body.travelled
    run.run(8.5, until="returning")
    assert run.character.body.travelled > walked + 4
