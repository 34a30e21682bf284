"""Friends who have fallen, or who vanish."""

import math

import numpy as np
import pytest

import keeneye as ke
from tests.mind.guard.scenes import GuardRun, room, wall


class Walker:
    def __init__(self, *path, speed=1.4):
        self.intent = ke.Intent(path=path, speed=speed)

    def think(self, moment):
        return self.intent


def pair(place=(6, 0, 0), mind=None, **light):
    run = GuardRun(room(-4, -8, 14, 8, **light), ke.Guard(patience=3), eye=ke.Eye())
    return run, run.sim.add(mind or Walker(), place, kind="guard", color=(0.1, 0.2, 0.6))


def alarms(run, seconds):
    """The cause and tag of each time that a guard became alert."""
    found = []
    for _ in range(round(10 * seconds)):
        events = run.run(0.1).sim.events
        found += [(each["cause"], each["tag"]) for each in events if each["event"] == "alert"]
    return found


def test_a_body_raises_the_alarm_and_a_search_but_only_once():
    run, ally = pair()
    run.run(1).sim.fell(ally)
    assert alarms(run, 45) == [("clue", "fallen")]
    assert run.states[-4:] == ["investigating", "searching", "returning", "patrolling"]
    assert min(math.dist(each, (6, 0, 0)) for each in run.places) < 1.5
    assert run.guard.suspicion.level == "unaware"


@pytest.mark.parametrize(
    ("kind", "ambient", "place", "found"),
    [
        ("guard", 1, (6, 0, 0), True),
        ("guard", 0.004, (6, 0, 0), False),
        ("guard", 1, (-2.5, 0, 0), False),
        ("player", 1, (6, 0, 0), False),
    ],
)
def test_a_body_must_be_a_friends_and_be_made_out(kind, ambient, place, found):
    run = GuardRun(room(-4, -8, 14, 8, ambient=ambient), eye=ke.Eye())
    run.sim.fell(run.sim.add(Walker(), place, kind=kind, color=(0.1, 0.2, 0.6)))
    assert bool(alarms(run, 2)) == found
    assert (run.states != ["patrolling"]) == found


@pytest.mark.parametrize("ambient", [0.003, 0.01, 0.03, 0.1])
def test_a_body_is_as_hard_to_make_out_as_a_foe_who_lies_there(ambient):
    run, ally = pair((9, 0, 0), ambient=ambient)
    body, eye = run.sim.fell(ally), run.character.eye
    stimulus = ke.visibility(run.world, eye, body).stimulus
    assert bool(alarms(run, 1)) == (stimulus >= ke.Keenness().recognition)


@pytest.mark.parametrize(("told", "count"), [(True, 0), (False, 1)])
def test_a_guard_who_was_told_of_a_body_is_not_alarmed_by_it(told, count):
    run, ally = pair()
    run.sim.fell(ally)
    alarms(run, 25)
    second = run.post(ke.Guard(), (3, 2, 0) if told else (13, 7, 0), yaw=90, eye=ke.Eye())
    if not told:
        run.sim.remove(run.character)
        run.character = second
    run.run(3.5).guard.suspicion.stand_down()
    second.body.place((9, 0, 0), 180)
    second.mind.patrol = [(7.5, 0, 0)]
    assert len(alarms(run, 1.5)) == count


def test_the_alarm_brings_an_ally_who_has_seen_nothing_to_search():
    run, ally = pair()
    other = run.post(ke.Guard(), (-2, 5, 0), yaw=180)
    run.sim.fell(ally)
    states = {run.run(0.5) and other.mind.state for _ in range(22)}
    assert {"investigating", "searching"} <= states


@pytest.mark.parametrize("yaw", [0, 40, 90, 180])
def test_a_body_lies_on_the_floor_and_pokes_through_no_wall(yaw):
    simulation = ke.Simulation(room(-0.4, -3, 3, 0.4))
    character = simulation.add(ke.Guard(), (0, 0, 0), yaw=yaw, name="sentry")
    key, body = character.entity.id, simulation.fell(character)
    corners = body.triangles().reshape(-1, 3)
    assert (body.id, body.name, body.kind, body.solid) == (key, "sentry", "fallen guard", False)
    assert corners[:, 2].min() == pytest.approx(0, abs=1e-4)
    assert corners[:, 2].max() < 0.5
    assert corners[:, 0].min() > -0.55
    assert corners[:, 1].max() < 0.55
    assert simulation.characters == ()
    with pytest.raises(ke.InputError, match="not a character"):
        simulation.fell(character)


VANISHINGS = {
    "removed": lambda run, ally: run.sim.remove(ally),
    "teleported": lambda run, ally: ally.body.place((-3, 6, 0)),
    "made invisible": lambda run, ally: setattr(ally.entity, "opacity", 0),
}


@pytest.mark.parametrize("when", [1.0, 2.3])
@pytest.mark.parametrize("how", VANISHINGS)
def test_an_ally_who_vanishes_in_plain_view_raises_the_alarm_at_once(how, when):
    run, ally = pair((9, -2, 0), Walker((9, 6, 0)))
    VANISHINGS[how](run.run(when), ally)
    assert alarms(run, 0.5) == [("clue", "vanished")]
    run.run(9, until="searching")


@pytest.mark.parametrize("where", ["behind him", "behind a wall", "in the dark"])
def test_an_ally_who_is_removed_unseen_changes_nothing(where):
    logs = []
    for removed in (False, True):
        place = (-3, 0, 0) if where == "behind him" else (6, 0, 0)
        run, ally = pair(place, ambient=0.001 if where == "in the dark" else 1)
        if where == "behind a wall":
            wall(run.world, 4, -2, 4.2, 2)
        run.run(1)
        if removed:
            run.sim.remove(ally)
        logs.append(run.run(2).log)
    assert logs[0] == logs[1]
    assert run.states == ["patrolling"]


def watched_by_clues(world, ally, places, rate=10):
    """The tags of the clues that are found while an ally is moved through these places."""
    suspicion, eye, tags = ke.Suspicion(friends=["guard"]), ke.Eye((0, 0, 1.65), (1, 0, -0.2)), []
    clues = ke.Clues(suspicion)
    for tick, place in enumerate(places):
        if place is None:
            world.remove(ally)
        else:
            ally.position = place
        world.update(1 / rate)
        (percept,) = ke.perceive(world, eye, suspicion)
        found, _ = clues.update(ke.Moment(time=tick / rate, percept=percept, position=(0, 0, 0)))
        tags += [each.tag for each in found]
    return tags


@pytest.mark.parametrize("seed", range(12))
def test_an_ally_who_goes_behind_things_into_the_dark_or_out_of_view_has_not_vanished(seed):
    random, world = np.random.default_rng(seed), room(-4, -12, 20, 12, ambient=0.002)
    world.add_light(ke.SpotLight(position=(6, 0, 2.9), intensity=30, outer_angle=60))
    world.add_light(ke.PointLight(position=(18, 6, 2), intensity=10, range=6))
    for x, y in random.uniform((3, -6), (10, 6), (4, 2)):
        wall(world, x, y, x + 0.3, y + random.uniform(0.4, 2), random.choice([1.2, 3]))
    ally, rate = world.add(ke.figure(), kind="guard", position=(6, 0, 0)), random.choice([3, 10])
    speed, headings = random.uniform(1, 5), random.normal(0, 0.3, 40).cumsum() + seed
    steps = np.c_[np.cos(headings), np.sin(headings), 0 * headings] * speed / rate
    assert watched_by_clues(world, ally, steps.cumsum(axis=0) + ally.position, rate) == []


@pytest.mark.parametrize("light", ["day", "a lamp at night"])
def test_a_game_with_its_own_loop_finds_a_vanishing_too(light):
    world = ke.World(ambient=1 if light == "day" else 0.001, sky=(0, 0, 0))
    world.add(ke.Mesh.box((40, 40, 0.2)), position=(0, 0, -0.1))
    world.add_light(ke.SpotLight(position=(5.5, 0, 3), intensity=20, outer_angle=40))
    ally = world.add(ke.figure(), kind="guard", position=(6, 0, 0))
    assert watched_by_clues(world, ally, [(6, 0, 0), (6, 0.1, 0), None]) == ["vanished"]
