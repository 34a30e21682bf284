"""Guards shut doors, and account for them to each other."""

import math

import pytest

import keeneye as ke
from tests.mind.guard.scenes import GuardRun, room, wall

DOORS = {"swings": (0.06, 1.2, 2.2), "is wide": (0.06, 1.55, 2.2), "rises": (0.2, 2.4, 2.2)}


def with_door(kind="swings", **properties):
    world, size = room(-3, -5, 11, 5), DOORS[kind]
    wall(world, 4, -5, 4.2, -size[1] / 2)
    wall(world, 4, size[1] / 2, 4.2, 5)
    place = {"position": (4.1, 0, 1.1), "color": (0.5, 0.2, 0.1), "properties": properties}
    return world, world.add(ke.Mesh.box(size), kind="door", **place)


def door_events(run, seconds):
    told = []
    for _ in range(round(10 * seconds)):
        told += [each["event"] for each in run.run(0.1).sim.events]
    return told


@pytest.mark.parametrize("beyond", [(9, 0, 0), (5, 0, 0), (4.8, 3, 0), (4.8, -3, 0)], ids=str)
@pytest.mark.parametrize("kind", DOORS)
def test_the_guard_shuts_a_door_behind_it_and_goes_on(kind, beyond):
    world, door = with_door(kind)
    run = GuardRun(world, ke.Guard([beyond]))
    assert door_events(run, 16) == ["opened", "shut"]
    assert door.position == pytest.approx((4.1, 0, 1.1))
    assert math.dist(run.places[-1], beyond) < 0.5


def test_it_leaves_a_door_that_has_always_stood_open_or_if_it_is_told_to():
    world, _ = with_door()
    world.open_door(world.entities[-1])
    assert door_events(GuardRun(world, ke.Guard([(9, 0, 0)])), 10) == []
    run = GuardRun(with_door()[0], ke.Guard([(9, 0, 0)], shuts_doors=False))
    assert door_events(run, 10) == ["opened"]


@pytest.mark.parametrize("kind", ["swings", "rises"])
@pytest.mark.parametrize("side", [(0, 0, 0), (9, 0, 0)])
def test_it_looks_into_a_door_that_someone_else_has_opened_and_then_shuts_it(kind, side):
    world, door = with_door(kind)
    run = GuardRun(world, ke.Guard(patience=1), position=(-1, 0, 0)).run(1)
    world.open_door(door, away_from=side)
    run.run(1, until="investigating").run(20)
    assert not door.properties["open"]
    assert run.states[-1] == "patrolling"
    assert math.dist(run.places[-1], (-1, 0, 0)) < 0.5


def test_it_does_not_stop_to_shut_a_door_in_a_hurry_and_that_door_alarms_no_ally():
    world, door = with_door()
    run = GuardRun(world, ke.Guard(patience=30)).run(0.5)
    ally = ke.Clues(ke.Suspicion(friends=["guard"]))

    def found(heard, eye):
        (percept,) = ke.perceive(world, eye, [])
        told = {"time": run.sim.time, "position": (0, 0, 0), "messages": heard}
        return ally.update(ke.Moment(percept=percept, **told))[0]

    found((), ke.Eye((0, 3, 1.6)))
    run.guard.raise_alarm((9, 0, 0))
    assert "shut" not in door_events(run, 9)
    assert door.properties["open"]
    heard = [each for *_, intent in run.log[-12:] for each in intent.say]
    assert found(heard, ke.Eye((0, 3, 1.6))) == []
    assert list(ally.open_doors) == [door.id]


@pytest.mark.parametrize("gap", [1.0, 2.0, 3.5])
def test_of_two_in_file_the_last_shuts_the_door(gap):
    world, door = with_door()
    run = GuardRun(world, ke.Guard([(10, 1, 0)]), position=(1.5, 0, 0))
    second = run.post(ke.Guard([(9, -1, 0)]), (1.5 - gap, 0, 0))
    assert set(door_events(run, 20)) == {"opened", "shut"}
    assert not door.properties["open"]
    assert run.places[-1][0] > 9.5
    assert second.body.position[0] > 8.5


def test_a_door_that_an_ally_has_opened_and_shut_is_a_clue_when_a_stranger_opens_it():
    world, door = with_door()
    run = GuardRun(world, position=(-2, 0, 0))
    ally = run.post(ke.Guard([(9, 4, 0)]), (2, 1, 0))
    assert door_events(run, 14) == ["opened", "shut"]
    run.sim.remove(ally)
    world.open_door(door)
    run.run(1, until="investigating")


def test_a_locked_door_that_it_has_tried_needs_no_shutting_and_is_still_a_clue():
    world, door = with_door(locked=True)
    run = GuardRun(world, ke.Guard([(8, 0, 0), (-2, 0, 0), (0, 0, 0)], pause=0.3)).run(14)
    assert all(intent.action != "shut" for *_, intent in run.log)
    door.properties["locked"] = False
    world.open_door(door)
    run.run(6, until="investigating")


def test_it_tries_only_once_at_a_door_that_will_not_shut():
    world, door = with_door()
    run = GuardRun(world, ke.Guard([(8, 0, 0)]))
    run.sim.rules.append(lambda _: run.places and run.places[-1][0] > 4 and world.open_door(door))
    assert door_events(run, 20).count("shut") == 1
    assert math.dist(run.places[-1], (8, 0, 0)) < 0.5
