"""What nobody has tied to a foe draws one guard, and not all."""

import math

import pytest

import keeneye as ke
from tests.mind.guard.scenes import GuardRun, room, wall


def posts(world, *places):
    run = GuardRun(world, position=places[0])
    guards = [run.character] + [run.post(ke.Guard(), place) for place in places[1:]]
    run.run(1)
    return run, guards


def who_left(guards):
    return [each.body.travelled > 1 for each in guards]


@pytest.mark.parametrize("delay", [0.25, 0])
@pytest.mark.parametrize(("tag", "left"), [("bottle", [0, 1, 0]), ("gunshot", [1, 1, 1])])
def test_of_those_who_hear_a_noise_only_the_nearest_goes_unless_it_is_an_alarm(tag, left, delay):
    run, guards = posts(room(-9, -9, 9, 9), (-5, 4, 0), (0, 0, 0), (-6, -3, 0))
    for each in guards:
        each.mind.suspicion.reaction_delay = delay
    run.sim.sound(ke.Sound((2, -6, 0.2), 60, tag=tag))
    run.run(3.5)
    assert who_left(guards) == left
    if tag == "bottle":
        assert run.guard.state == "turning"
        assert abs(run.character.body.yaw + 55) < 20
        assert ("investigating" in run.states) == (delay == 0)


def test_the_one_who_heard_it_loudest_goes_although_another_is_nearer_to_an_opening():
    world = room(-9, -9, 9, 9)
    world.add(ke.Mesh.box((19, 19, 0.2)), position=(0, 0, 3.1))
    wall(world, -4.2, -9, -4, 5)
    run, guards = posts(world, (-6, 4, 0), (-2, -1, 0))
    run.sim.sound(ke.Sound((6, -6, 0.2), 80))
    assert run.run(3).guard.state == "turning"
    assert who_left(guards) == [False, True]


def test_noises_at_two_places_draw_a_guard_each():
    run, guards = posts(room(-12, -9, 12, 9), (-3, 0, 0), (3, 0, 0))
    run.sim.sound(ke.Sound((-8, 0, 0.2), 14))
    run.run(0.8).sim.sound(ke.Sound((8, 0, 0.2), 14))
    run.run(3)
    assert guards[0].body.position[0] < -5
    assert guards[1].body.position[0] > 5


@pytest.mark.parametrize(("what", "comes"), [("noise", False), ("door", False), ("theft", True)])
def test_an_ally_who_sensed_nothing_is_called_only_for_an_intruder(what, comes):
    world = room(-14, -5, 9, 5)
    door = world.add(ke.Mesh.box((0.06, 1, 2)), kind="door", position=(5, 2, 1))
    gold = world.add(ke.Mesh.box(0.6), kind="treasure", position=(5, -2, 1))
    run = GuardRun(world)
    ally = run.post(ke.Guard(), (-12, 0, 0), yaw=180)
    run.run(1)
    match what:
        case "noise":
            run.sim.sound(ke.Sound((4, 0, 1), 14))
        case "door":
            world.open_door(door)
        case "theft":
            world.remove(gold)
    states = {run.run(0.5) and ally.mind.state for _ in range(6)}
    assert "investigating" in run.states
    assert (states != {"patrolling"}) == comes


def test_at_a_pool_of_light_that_keeps_moving_it_looks_all_round():
    world = room(-3, -8, 12, 8, ambient=0.005)
    torch = world.add_light(ke.SpotLight(position=(5, 6, 1.4), intensity=40, outer_angle=12))
    run, bearings = GuardRun(world), set()
    for tick in range(110):
        torch.direction = (0.8 * math.sin(tick / 4), -6, -1.4)
        x, y, _ = run.run(0.1).character.eye.forward
        bearings.add(round(math.atan2(y, x) / (math.pi / 2)) % 4)
    assert "investigating" in run.states
    assert len(bearings) >= 3
