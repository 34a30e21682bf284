"""A guard does its slow work only now and then, and must be none the worse for it."""

import copy
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import keeneye as ke
from keeneye.geometry import transform
from keeneye.sim.turns import Turns
from tests.mind.levels import merged, room, wall

EYE = ke.Eye(size=(64, 48))


class Tireless(ke.Guard):
    """A moment that a game makes is always a turn."""

    def think(self, moment):
        return super().think(replace(moment))


class Eager(ke.Guard):
    """Its percepts are finished before it reads them, so no test can skip anything."""

    def think(self, moment):
        vars(moment)["percept"] = copy.deepcopy(moment.percept)
        return super().think(moment)


def hall(**options):
    world = ke.World(ambient=0.5)
    world.add(merged([*room(-2, 16, -8, 8), wall(7, 7.2, -8, -2)]))
    return ke.Simulation(world, **options)


def mischief(kind, seed, what):
    """Something happens in front of a guard. Returns its state and position after each step."""
    simulation, random = hall(), np.random.default_rng(seed)
    world, start = simulation.world, (random.uniform(-1, 0), random.uniform(-0.5, 0.5), 0)
    door = world.add(ke.Mesh.box((0.1, 1, 2)), kind="door", position=(9, 1, 1), color=(1, 0, 0))
    gold = world.add(ke.Mesh.box(0.8), kind="treasure", position=(9, -0.8, 0.4), color=(1, 1, 0))
    guard = simulation.add(kind([(5, 0, 0), start]), start, eye=EYE)
    simulation.run(random.uniform(0.7, 1.7))
    match what:
        case "door":
            world.open_door(door)
        case "theft":
            world.remove(gold)
        case "shift":
            gold.teleport((10, -4, 0.4))
        case "foe":
            world.add(ke.figure(), kind="player", position=(8, 0, 0), color=(0, 0, 0))
        case "sound":
            simulation.sound(ke.Sound((3, 5, 1), 30))
    life = []
    for _ in range(75):
        simulation.step()
        life.append((guard.mind.state, guard.body.position))
    return life


EVENTS = ["door", "theft", "shift", "foe", "sound"]


@pytest.mark.parametrize("what", EVENTS)
@settings(max_examples=4)
@given(st.integers(0, 2**20))
def test_a_guard_reacts_as_soon_as_one_that_reviews_everything_on_every_thought(what, seed):
    usual, tireless = (
        [state != "patrolling" for state, _ in mischief(kind, seed, what)].index(True)
        for kind in (ke.Guard, Tireless)
    )
    assert usual <= tireless


@pytest.mark.parametrize("what", EVENTS)
@settings(max_examples=3)
@given(st.integers(0, 2**20))
def test_what_a_guard_skips_changes_nothing(what, seed):
    assert mischief(ke.Guard, seed, what) == mischief(Eager, seed, what)


def meddle(simulation, character, random, folder):
    """One of the things that a game may do to a guard between its thoughts."""
    guard, place = character.mind, (*random.uniform(0, 6, 2), 0)
    match random.integers(11):
        case 0:
            guard.speed = random.choice([0.8, 2.0])
        case 1:
            guard.patrol = [place][: random.integers(2)]
        case 2:
            guard.suspicion.update(None, simulation.time, clues=[ke.Cue(place, 0.3)])
        case 3:
            guard.suspicion.clues = {"crate": 0.0} if random.random() < 0.5 else {}
        case 4:
            guard.suspicion = ke.Suspicion()
        case 5:
            for key in guard.memory.objects:
                guard.memory.forget(key)
        case 6:
            character.entity.teleport(place, random.uniform(0, 360))
        case 7:
            character.body.follow(ke.Intent(crouch=True))
        case 8:
            guard.save(folder / "guard.mind")
            guard.restore(folder / "guard.mind")
        case 9:
            guard.pause = random.choice([0.2, 4.0])
        case 10:
            character.stats["health"] = random.random()


@pytest.mark.parametrize("seed", range(6))
def test_guards_that_rest_live_as_those_that_think_every_time(seed, monkeypatch, tmp_path):
    thoughts, act = [], Turns.think
    monkeypatch.setattr(Turns, "think", lambda *given: thoughts.append(1) or act(*given))

    def life(kind):
        simulation, random, told = hall(), np.random.default_rng(seed), []
        simulation.world.add(ke.Mesh.box((0.1, 1, 2)), kind="door", position=(9, 1, 1))
        simulation.world.add(ke.Mesh.box(0.6), kind="crate", position=(8, 4, 0.3))
        for places in random.uniform((0, -1, 0), (6, 6, 0), (3, 2, 3)):
            simulation.add(kind(places), places[1], eye=ke.Eye(size=(32, 24)))
        thoughts.clear()
        for _ in range(360):
            simulation.step()
            if random.random() < 0.04:
                meddle(simulation, simulation.characters[random.integers(3)], random, tmp_path)
            for each in simulation.characters:
                moment, guard = each.moment, each.mind
                felt = moment.time, moment.position, moment.messages, moment.stats
                told.append(
                    (each.eye._row, guard.suspicion.meters, dict(guard.memory.objects), felt)
                )
        return told, len(thoughts)

    (usual, few), (eager, every) = life(ke.Guard), life(Eager)
    assert usual == eager
    assert few < 0.8 * every


def test_code_that_wraps_a_guards_think_gets_every_thought():
    simulation, times, guard = hall(), [], ke.Guard()
    guard.think = lambda moment: times.append(moment.time) or ke.Guard.think(guard, moment)
    simulation.add(guard, (0, 0, 0), eye=EYE)
    simulation.run(2)
    assert np.diff(times[1:]) == pytest.approx([0.1] * (len(times) - 2))
    assert len(times) >= 20


def test_a_crowd_does_the_same_when_threads_share_out_its_eyes():
    ends = []
    for threads in (1, 2):
        simulation = hall(threads=threads, think_rate=30)
        for n in range(70):
            place = n % 7 - 1, n // 7 - 3, 0
            simulation.add(ke.Guard([(14, n / 10, 0)]), place, eye=ke.Eye(size=(16, 12)))
        simulation.world.add(ke.figure(), kind="player", position=(9, 3, 0), color=(0, 0, 0))
        simulation.run(1.2)
        ends.append([(c.body.position, c.mind.suspicion.meters) for c in simulation.characters])
    assert ends[0] == ends[1]
    assert sum(bool(meters) for _, meters in ends[0]) > 10


def test_a_guard_goes_round_a_crate_that_it_first_sees_while_coasting():
    simulation = hall()
    guard = simulation.add(ke.Guard([(14, 4, 0)]), (0, 4, 0), eye=EYE)
    simulation.run(0.3)
    simulation.world.add(ke.Mesh.box(1), kind="crate", position=(3.5, 4, 0.5))
    bumps = []
    simulation.rules.append(lambda _: bumps.extend(guard.body.bumps))
    simulation.run(6)
    assert guard.body.position[0] > 5
    assert not bumps


@pytest.mark.parametrize("start", [0, 0.4, 0.8, 1.2])
def test_a_guard_searches_on_for_a_foe_that_vanished_within_reach(start):
    simulation = hall()
    guard = simulation.add(ke.Guard(patience=5), (start, 4, 0), eye=EYE)
    foe = simulation.world.add(ke.figure(), kind="player", position=(5, 4, 0), color=(0, 0, 0))
    simulation.run(3)
    assert math.dist(guard.body.position, foe.position) < 1.5
    simulation.world.remove(foe)
    simulation.run(5)
    assert guard.mind.state == "searching"
    assert guard.body.travelled > 8
    simulation.run(1.5)
    assert guard.mind.state in ("returning", "patrolling")


def squad(count, **options):
    simulation = hall(**options)
    for n in range(count):
        y = n - 1.5
        simulation.add(ke.Guard([(6, y, 0), (0, y, 0)]), (0, y, 0), eye=EYE)
    return simulation, simulation.characters


@pytest.mark.parametrize("budget", [1, 2])
def test_no_more_guards_than_the_budget_do_slow_work_on_a_step(budget, monkeypatch):
    (simulation, guards), workers, learn = squad(9, budget=budget), [], ke.Guard._learn
    monkeypatch.setattr(ke.Guard, "_learn", lambda *given: workers.append(1) or learn(*given))
    most = 0
    for step in range(300):
        if step == 120:
            assert all(each.body.position[0] > 3 for each in guards)
            simulation.world.add(ke.figure(), kind="player", position=(14, 3, 0), color=(0, 0, 0))
        workers.clear()
        simulation.step()
        most = max(most, len(workers))
    assert most == budget
    assert all(math.dist(each.body.position, (14, 3, 0)) < 5 for each in guards)


def test_a_budget_does_not_delay_the_sight_of_a_foe():
    def meters(budget):
        simulation = hall(budget=budget)
        guards = [simulation.add(ke.Guard(), (0, n - 3, 0), eye=EYE) for n in range(9)]
        simulation.run(0.5)
        simulation.world.add(ke.figure(), kind="player", position=(6, 1, 0), color=(0, 0, 0))
        simulation.run(0.25)
        return [each.mind.suspicion.meters[0].value for each in guards]

    assert meters(1) == meters(None)


@pytest.mark.parametrize("budget", [None, 2])
def test_a_roused_squad_does_the_same_on_any_number_of_threads_and_in_a_copy(budget):
    simulation, _ = squad(6, budget=budget)
    simulation.world.add(ke.figure(), kind="player", position=(12, 3, 0), color=(0, 0, 0))
    simulation.run(1)
    twin = copy.deepcopy(simulation)
    twin.threads = 3
    ends = []
    for each in (simulation, twin):
        each.run(3)
        ends.append([(c.body.position, c.mind.suspicion.meters) for c in each.characters])
    assert ends[0] == ends[1]
    assert simulation.characters[0].mind.state == "chasing"


@pytest.mark.parametrize(
    ("ally", "interval"), [(None, 1.5), ((14, -1, 0), 1.5), ((5.5, 5.5, 0), 0.5)]
)
def test_a_calm_guard_reviews_its_view_more_often_when_it_will_meet_someone(ally, interval):
    times, simulation = [], hall()
    memory = ke.Memory(rules=[lambda _, time: times.append(time)])
    simulation.add(ke.Guard([(14, 4, 0)], memory=memory), (0, 4, 0), eye=EYE)
    if ally:
        simulation.add(ke.Guard(), ally, eye=EYE)
    simulation.run(3.5 if interval < 1 else 5.5)
    assert len(times) > 3
    assert np.diff(times[1:]) == pytest.approx(interval)


def test_a_guard_misses_a_valuable_that_it_saw_for_only_one_thought():
    simulation = hall()
    guard = simulation.add(ke.Guard(), (0, 0, 0), eye=EYE).mind
    simulation.run(0.3)
    gold = simulation.world.add(ke.Mesh.box(0.8), kind="treasure", position=(5, 0, 0.4))
    simulation.run(0.1)
    simulation.world.remove(gold)
    simulation.run(0.5)
    assert guard.state == "investigating"


@pytest.mark.parametrize("budget", [0, -1, 1.5, "3"])
def test_a_bad_budget_is_named(budget):
    with pytest.raises(ke.InputError, match="budget"):
        hall(budget=budget)


def test_a_guard_knows_the_way_round_a_wall_before_it_has_seen_it():
    walked = {}
    for name, map in (("default", None), ("by sight", ke.Map())):
        simulation = hall()
        guard = simulation.add(ke.Guard([(9, -7, 0)], map=map), (0, -7, 0), yaw=180, eye=EYE)
        simulation.step()
        walked[name] = max(y for _, y, _ in guard.mind.path)
    assert walked["default"] > -2 > walked["by sight"]


@pytest.mark.parametrize("change", ["built", "removed"])
def test_a_guard_copes_with_a_wall_that_its_map_has_wrong(change):
    simulation = hall()
    world, length = simulation.world, 16 if change == "removed" else 6
    barrier = {"model": ke.Mesh.box((0.2, length, 3)), "position": (3, 0, 1.5)}
    standing = world.add(**barrier) if change == "removed" else None
    guard = simulation.add(ke.Guard(), (0, 0, 0), eye=EYE)
    simulation.run(0.5)
    world.remove(standing) if standing else world.add(**barrier)
    guard.mind.patrol = [(6, 0, 0)]
    simulation.run(20)
    assert math.dist(guard.body.position, (6, 0, 0)) < 1


def test_a_guard_patrols_on_a_floor_that_has_a_kind():
    world = ke.World(ambient=0.5)
    world.add(ke.Mesh.box((12, 12, 0.2)), kind="deck", position=(0, 0, -0.1))
    simulation = ke.Simulation(world)
    guard = simulation.add(ke.Guard([(4, 0, 0)]), (0, 0, 0), eye=EYE)
    simulation.run(6)
    assert math.dist(guard.body.position, (4, 0, 0)) < 1


@pytest.mark.parametrize("x", [4, 9])
def test_a_guard_runs_straight_through_where_a_wall_stood(x):
    simulation = hall()
    world, length = simulation.world, 16 if x > 8 else 12
    standing = world.add(ke.Mesh.box((0.2, length, 3)), position=(x, 0, 1.5))
    guard = simulation.add(ke.Guard(), (0, 0, 0), eye=ke.Eye())
    simulation.run(2.5)
    world.remove(standing)
    world.add(ke.figure(), kind="player", position=(x + 3, 0, 0), color=(0, 0, 0))
    simulation.run(6)
    assert guard.body.position[0] > x + 1
    assert guard.body.travelled < x + 4


@pytest.mark.parametrize("start", [0, 0.3, 0.7])
def test_guards_pass_each_other_in_a_corridor_with_room_for_two(start):
    world = ke.World(ambient=0.5)
    world.add(merged([*room(-3, 11, -4, 4), wall(0, 8, -4, -0.7), wall(0, 8, 0.7, 4)]))
    simulation, ends = ke.Simulation(world), []
    for n in range(4):
        route = [(-1.2 - start, n - 1.5, 0), (9.5 + start, n - 1.2, 0)][:: 1 if n % 2 else -1]
        ends.append((simulation.add(ke.Guard(route[1:]), route[0], eye=EYE), route[1]))
    simulation.run(17)
    assert all(math.dist(guard.body.position, end) < 1 for guard, end in ends)


@settings(max_examples=12)
@given(st.floats(7, 12), st.sampled_from([180, 150, -150, 90, -90]), st.floats(-0.5, 0.5))
def test_guards_whose_ways_meet_on_open_ground_never_touch(apart, heading, aside):
    world, way = ke.World(), np.array(transform.heading(heading))
    world.add(ke.Mesh.box((60, 60, 0.2)), position=(0, 0, -0.1))
    simulation, meeting = ke.Simulation(world), np.array([apart / 2, aside, 0])
    first = simulation.add(ke.Guard([(20, 0, 0)]), (0, 0, 0))
    second = simulation.add(ke.Guard([meeting + 15 * way]), meeting - apart / 2 * way, yaw=heading)
    for _ in range(round(30 * apart / 1.2)):
        simulation.step()
        assert math.dist(first.body.position, second.body.position) > 0.61
    assert first.body.position[0] > apart - 1


def test_a_guard_that_waits_at_a_wall_goes_on_when_that_has_gone():
    simulation = hall()
    barrier = simulation.world.add(ke.Mesh.box((0.2, 16, 3)), position=(3, 0, 1.5))
    guard = simulation.add(ke.Guard([(6, 0, 0)]), (0, 0, 0))
    simulation.run(6)
    assert 2 < guard.body.position[0] < 3
    simulation.world.remove(barrier)
    simulation.run(20)
    assert math.dist(guard.body.position, (6, 0, 0)) < 1


@pytest.mark.parametrize(("opener", "state"), [("guard", "patrolling"), (None, "investigating")])
def test_a_door_that_opens_beside_a_friend_is_no_clue(opener, state):
    simulation = hall()
    door = simulation.world.add(ke.Mesh.box((0.1, 1, 2)), kind="door", position=(12, 3, 1))
    if opener:
        simulation.world.add(ke.figure(), kind=opener, position=(11, 1.8, 0))
    guard = simulation.add(ke.Guard(), (0, 3, 0)).mind
    simulation.run(1)
    simulation.world.open_door(door)
    simulation.run(1.5)
    assert guard.state == state


def test_a_chase_does_not_starve_a_patrol_of_turns():
    simulation = hall(budget=1)
    calm = simulation.add(ke.Guard([(4, -7, 0), (0, -7, 0)], pause=0), (0, -7, 0), kind="other")
    calm.eye = ke.Eye(size=(8, 6), far=3)
    for n in range(14):
        simulation.add(ke.Guard(), (8 + n % 7, n // 7, 0), yaw=90, eye=ke.Eye(size=(16, 12)))
    simulation.world.add(ke.figure(), kind="player", position=(11, 7, 0), color=(0, 0, 0))
    simulation.run(14)
    assert sum(each.mind.state == "chasing" for each in simulation.characters) > 11
    assert calm.body.travelled > 9


def test_a_chase_does_not_wait_behind_idle_guards():
    simulation = hall(budget=1)
    for n in range(40):
        simulation.add(ke.Guard(), (8 + n % 8, -7 + n // 8, 0), yaw=-90, eye=ke.Eye(size=(8, 6)))
    guard = simulation.add(ke.Guard(), (0, 5, 0), eye=EYE)
    simulation.world.add(ke.figure(), kind="player", position=(5, 5, 0), color=(0, 0, 0))
    while guard.mind.state != "chasing" and simulation.time < 5:
        simulation.step()
    simulation.run(0.6)
    assert guard.body.position[0] > 0.5
