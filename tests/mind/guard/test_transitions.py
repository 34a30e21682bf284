"""How a guard answers orders, the small cues, and being on edge."""

import copy
import math

import pytest

import keeneye as ke
from tests.mind.guard.scenes import GuardRun, room, wall


def nearest(run, place):
    return min(math.dist(each[:2], place[:2]) for each in run.places)


def gaze(run):
    x, y, _ = run.character.eye.forward
    return math.degrees(math.atan2(y, x))


def hall(guard=None, **light):
    return GuardRun(room(-8, -8, 12, 8, **light), guard or ke.Guard(patience=3)).run(1)


def test_ordered_to_investigate_it_walks_there_and_comes_back():
    run = hall()
    run.guard.investigate((-5, 3, 0))
    assert run.run(0.1).guard.state == "investigating"
    run.run(18)
    assert run.states == ["patrolling", "investigating", "returning", "patrolling"]
    assert nearest(run, (-5, 3, 0)) < 1.1


def test_an_order_turns_it_from_another_errand():
    run = hall()
    run.guard.raise_alarm((10, 0, 0))
    run.run(0.5).guard.investigate((-5, 3, 0))
    assert nearest(run.run(4), (-5, 3, 0)) < 1.1


def test_ordered_to_raise_the_alarm_it_runs_calls_and_searches():
    run = hall()
    ally, stranger = run.post(ke.Guard(), (-6, 5, 0)), run.post(ke.Guard(), (-6, -5, 0), kind="orc")
    run.guard.raise_alarm((9, 0, 0))
    run.run(3)
    assert run.places[-1][0] > 7
    assert ally.body.position[0] > -1
    assert stranger.body.position[0] < -3
    run.run(6, until="searching")


@pytest.mark.parametrize("ordered", [True, False])
def test_ordered_to_stand_down_it_returns_although_its_ally_calls_on(ordered):
    run = hall(ke.Guard())
    run.post(ke.Guard(), (0, 3, 0)).mind.raise_alarm((9, 0, 0))
    run.run(2)
    if ordered:
        run.guard.stand_down()
    assert (run.run(7).guard.state == "patrolling") == ordered
    assert (run.guard.suspicion.on_edge == 0) == ordered


@pytest.mark.parametrize("order", ["stun", "blind"])
def test_stunned_or_blinded_it_stands_still_and_learns_nothing_by_sight_until_that_ends(order):
    logs = []
    for with_thief in (False, True):
        run = hall(ke.Guard([(10, 0, 0)]))
        getattr(run.guard, order)(3)
        if with_thief:
            run.thief((8, 0, 0)).color = (0, 0, 0)
            crate = run.world.add(ke.Mesh.box(1), kind="crate", position=(6, 2, 0.5))
        logs.append(list(run.run(2.9).log))
    assert logs[0] == logs[1]
    assert math.dist(run.places[-1], run.places[-25]) < 0.01
    assert crate.id not in run.guard.memory.objects
    run.run(2.5, until="chasing")


@pytest.mark.parametrize(("order", "hears"), [("stun", False), ("blind", True)])
def test_blinded_it_turns_to_a_sound_and_goes_there_afterward_but_not_stunned(order, hears):
    run = hall()
    getattr(run.guard, order)(3)
    run.run(0.2).sim.sound(ke.Sound((0, 6, 1), 40))
    assert (abs(run.run(2).character.body.yaw - 90) < 20) == hears
    assert run.character.body.travelled < 0.1
    assert (nearest(run.run(6), (0, 6, 0)) < 2) == hears


@pytest.mark.parametrize("steps", [0, 4])
@pytest.mark.parametrize(
    "order",
    [
        ("investigate", (3, 3, 0)),
        ("raise_alarm", (3, 3, 0)),
        ("stun", 1),
        ("blind", 1),
        ("stand_down",),
    ],
    ids=lambda order: order[0],
)
def test_an_order_is_saved_before_and_after_it_is_carried_out(order, steps, tmp_path):
    run = hall(ke.Guard([(9, 0, 0)]))
    run.sim.sound(ke.Sound((5, -4, 1), 40))
    plain = copy.deepcopy(run.run(0.6))
    getattr(run.guard, order[0])(*order[1:])
    run.run(steps / 10).guard.save(tmp_path / "guard")
    twin = copy.deepcopy(run)
    twin.character.mind = ke.Guard()
    twin.guard.restore(tmp_path / "guard")
    assert twin.run(2).places == run.run(2).places != plain.run(2 + steps / 10).places


@pytest.mark.parametrize("speed", [0, 1.5])
def test_movement_in_the_corner_of_the_eye_turns_its_head(speed):
    run = hall(ke.Guard([(11, 0, 0)], speed=0.3))
    run.world.add(ke.Mesh.box(0.6), kind="crate", position=(-0.5, 5, 1), color=(0, 0, 0))
    run.world.entities[-1].velocity = (speed, 0, 0)
    assert (max(gaze(run.run(0.1)) for _ in range(8)) > 55) == bool(speed)


@pytest.mark.parametrize("state", ["patrolling", "investigating"])
@pytest.mark.parametrize(("behind", "touches"), [(0.55, True), (1.2, False)])
def test_a_touch_from_behind_turns_it_round(state, behind, touches):
    run = hall(ke.Guard(speed=0), ambient=0.001)
    if state == "investigating":
        run.guard.investigate((9, 0, 0))
    run.thief((-behind, 0, 0))
    assert (abs(run.run(1.3).character.body.yaw) > 150) == touches


@pytest.mark.parametrize("start", [(0, -3, 0), (3.2, -5, 0), (-1, 3, 0)])
@pytest.mark.parametrize("roofed", [True, False])
def test_a_sound_from_an_opening_or_over_a_wall_leads_it_to_the_other_side(start, roofed):
    world = room(-3, -6, 12, 6)
    if roofed:
        world.add(ke.Mesh.box((16, 13, 0.2)), position=(4.5, 0, 3.1))
    wall(world, 4, -6, 4.6, 2.4)
    wall(world, 4, 3.6, 4.6, 6)
    run = GuardRun(world, position=start).run(0.5)
    run.sim.sound(ke.Sound((6, -3, 0.5), 60))
    run.run(30, until="returning")
    assert max(x for x, _, _ in run.places) > 4.9


def test_a_sound_in_the_air_over_a_drop_leads_it_down_by_the_stairs():
    world = room(-3, -6, 14, 6)
    wall(world, -3, -6, 3, 6, height=4)
    for step in range(9):
        wall(world, 3 + 0.6 * step, 4, 3.6 + 0.6 * step, 6, height=3.6 - 0.4 * step)
    run = GuardRun(world, position=(0, -3, 4)).run(0.5)
    run.sim.sound(ke.Sound((6, -3, 5), 40))
    assert math.dist(run.run(16).places[-1], (6, -3, 0)) < 2.5


def alarmed_earlier(guard):
    run = hall(guard)
    run.guard.raise_alarm((2, 0, 0))
    run.run(12, until="returning").run(8, until="patrolling").run(1).log.clear()
    return run


def test_on_edge_it_looks_about_at_its_post_and_goes_to_what_it_would_only_have_turned_to():
    for run, on_edge in ((alarmed_earlier(ke.Guard(patience=1)), True), (hall(), False)):
        assert (max(abs(gaze(run.run(0.2))) for _ in range(15)) > 45) == on_edge
        run.sim.sound(ke.Sound((-6, 0, 1.7), 12))
        assert ("searching" in run.run(12).states) == on_edge
        assert (nearest(run, (-6, 0, 0)) < 2) == on_edge


def test_on_edge_it_walks_faster_until_that_wears_off():
    run = alarmed_earlier(ke.Guard(patience=1, suspicion=ke.Suspicion(wariness=30)))
    run.guard.patrol = [(11, 0, 0), (-7, 0, 0)]
    assert math.hypot(*run.run(3).character.body.velocity) == pytest.approx(1.44, abs=0.03)
    speeds = [math.hypot(*run.run(1).character.body.velocity) for _ in range(32)]
    assert max(speeds[-5:]) == pytest.approx(1.2, abs=0.03)
