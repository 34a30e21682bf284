import copy
import dataclasses
import gc
import math
import pickle
import tracemalloc

import numpy as np
import pytest

import keeneye as ke
from tests.sim.grounds import block, yard

SMALL = ke.Eye(size=(32, 24))


class Doer:
    """Always wants the same, and keeps its moments."""

    def __init__(self, **intent):
        self.intent, self.moments = ke.Intent(**intent), []

    def think(self, moment):
        self.moments.append(moment)
        return self.intent


class Rover:
    """Goes wherever a digest of all that he senses says, so that any leak shows in his path."""

    def __init__(self):
        self.sum = 0.0

    def think(self, moment):
        depth = moment.percept.depth
        self.sum += float(depth[np.isfinite(depth)].sum()) + len(moment.messages)
        self.sum += np.sum(moment.bumps) + sum(sum(cue.position) for cue in moment.sounds)
        way = np.array([math.cos(self.sum), math.sin(self.sum), 0]) * 3
        return ke.Intent(path=[way + moment.position], speed=3, say=["here"])


def rovers(world, places, **options):
    sim, keenness = ke.Simulation(world, seed=3, **options), ke.Keenness(depth_noise=0.02)
    for place in places:
        sim.add(Rover(), place, eye=SMALL, keenness=keenness if place[1] else None, targets="npc")
    return sim


def state(characters):
    return [(each.body.position, each.body.yaw, each.mind.sum) for each in characters]


def test_minds_think_on_their_first_step_and_then_at_the_think_rate():
    sim = ke.Simulation(yard())
    first = sim.add(Doer(action="wave"), (0, 0, 0), eye=SMALL, stats={"health": 5})
    actions = []
    sim.rules.append(lambda sim: actions.append(first.action))
    sim.step()
    late = sim.add(Doer(), (2, 0, 0), eye=SMALL)  # Its place gives it the second step of three.
    sim.run(0.2)
    assert [each.time for each in first.mind.moments] == pytest.approx([0, 0.1, 0.2])
    assert [each.time for each in late.mind.moments] == pytest.approx([1 / 30, 4 / 30])
    assert actions == [("wave", None), None, None] * 2 + [("wave", None)]
    assert first.moment.stats == {"health": 5}
    assert [each.id for each in first.moment.percept.sightings] == [late.entity.id]


def test_run_is_the_same_on_any_threads_and_in_a_copy():
    places = [(0, 0, 0), (1, 1, 0), (2, -1, 0)]
    sim, threaded = rovers(yard(), places), rovers(yard(), places, threads=3)
    sim.run(0.53)
    copies = [copy.deepcopy(sim), pickle.loads(pickle.dumps(sim))]
    threaded.run(1.53)
    for each in (sim, *copies):
        each.run(1)
        assert state(each.characters) == state(threaded.characters)


def test_characters_beyond_its_senses_change_nothing():
    def run(strangers):
        world = yard(200)
        for x in range(len(strangers) * 20):
            block(world, (150, x, 0), (151, x + 1, 1))
        world.add(ke.Mesh.box((7, 7, 8)))
        sim = rovers(
            world,
            [*strangers, (0, 0, 0), *np.add(strangers, (2, 0, 0) if strangers else 0), (1, 1, 0)],
        )
        sim.run(2)
        return state([each for each in sim.characters if each.body.position[0] < 50])

    assert run([]) == run([(100, 0, 0), (100, 3, 0)])


@pytest.mark.parametrize(
    ("intent", "heard_at"),
    [({"speed": 5}, [2, 8]), ({"speed": 1.4}, [2]), ({"speed": 5, "crouch": True}, [])],
)
def test_running_is_loud_walking_faint_and_sneaking_silent(intent, heard_at):
    sim = ke.Simulation(yard())
    runner = sim.add(Doer(path=[(9, 0, 0)], **intent), (0, 0, 0), eye=SMALL)
    listeners = {y: sim.add(Doer(), (3, y / 1.5, 0), eye=SMALL) for y in (2, 8, 40)}
    sim.run(3)
    heard = [y for y, each in listeners.items() if any(m.sounds for m in each.mind.moments)]
    assert heard == heard_at
    assert not any(each.sounds for each in runner.mind.moments)


def test_sound_is_heard_once_and_speech_only_by_allies_in_earshot():
    sim = ke.Simulation(yard(99))
    speaker = sim.add(Doer(say=["help"]), (0, 0, 0), eye=SMALL)
    ally, far = (sim.add(Doer(), (x, 0, 0), eye=SMALL) for x in (9, 90))
    foe = sim.add(Doer(), (0, 5, 0), kind="player", eye=SMALL)
    sim.sound(ke.Sound((5, 5, 1), 20))
    sim.step()
    speaker.mind = Doer()
    sim.run(0.2)
    assert [(len(m.sounds), m.messages) for m in ally.mind.moments] == [(1, ()), (0, ("help",))]
    assert [each.moment.messages for each in (speaker, far, foe)] == [(), (), ()]


def test_mind_gets_its_channels_and_the_bumps_since_it_last_thought():
    world = yard()
    block(world, (1, -5, 0), (2, 5, 3), opacity=0.0)
    sim, mind = ke.Simulation(world), Doer(path=[(5, 0, 0)])
    mind.channels = ["color"]
    him = sim.add(mind, (0, 0, 0), eye=SMALL)
    sim.run(1)
    assert him.moment.percept.color.shape == (24, 32, 3)
    assert him.moment.percept.static is None
    assert him.moment.bumps[0][:2] == pytest.approx((1, 0))
    him.mind = Doer()
    sim.run(0.3)
    assert him.moment.bumps == ()


def doorway(width=0.8, **properties):
    world = yard()
    for side in (-1, 1):
        block(
            world,
            (2.9, min(side * 9, side * width / 2), 0),
            (3.1, max(side * 9, side * width / 2), 3),
        )
    half = width / 2
    door = block(world, (2.95, -half, 0), (3.05, half, 2.1), kind="door", properties=properties)
    sim, events = ke.Simulation(world), []
    sim.rules.append(lambda sim: events.extend(each["event"] for each in sim.events))
    return sim, door, events


@pytest.mark.parametrize(
    "door", [{}, {"width": 3}, {"classname": "func_door", "angle": "90"}], ids=str
)
@pytest.mark.parametrize("side", [-1, 1])
def test_door_opens_away_from_the_character_and_shuts_again(door, side):
    sim, door, events = doorway(**door)
    shut = door.triangles()
    mind = Doer(path=[(3 + 1.5 * side, 0, 0)], action="open", at=(3, 0, 1))
    him = sim.add(mind, (3 - 3 * side, 0, 0), eye=SMALL)
    sim.run(5)
    assert him.body.position == pytest.approx((3 + 1.5 * side, 0, 0), abs=0.03)
    assert (door.properties["open"], door.observable) == (True, ("open",))
    him.mind = Doer(action="shut", at=(3, 0, 1))
    sim.run(1)
    assert door.triangles() == pytest.approx(shut)
    assert door.velocity == door.angular_velocity == (0, 0, 0)
    assert events == ["opened", "shut"]


@pytest.mark.parametrize(("x", "locked", "told"), [(2, True, ["locked"]), (0, False, [])])
def test_door_stays_shut_if_locked_or_out_of_reach(x, locked, told):
    sim, door, events = doorway(locked=locked)
    sim.add(Doer(action="open", at=(3, 0, 1)), (x, 0, 0), eye=SMALL)
    sim.run(0.1)
    assert not door.properties.get("open")
    assert events == told


def test_things_without_a_body_move_by_their_velocity_and_spin():
    world = ke.World()
    ball = world.add(ke.Mesh.box(), velocity=(1, 2, 3), angular_velocity=(0, 0, 30))
    ke.Simulation(world).run(2)
    assert (*ball.position, ball.yaw) == pytest.approx((2, 4, 6, 60))


@pytest.mark.parametrize(("solid", "x"), [(True, 1.8), (False, 0)])
def test_drifting_crate_shoves_a_body_only_if_it_is_solid(solid, x):
    world = yard()
    block(world, (-1.5, -2, 0), (-0.5, 2, 2), velocity=(1, 0, 0), solid=solid)
    sim = ke.Simulation(world)
    him = sim.add(Doer(), (0, 0, 0), eye=SMALL)
    sim.run(2)
    assert him.body.position == pytest.approx((x, 0, 0), abs=1e-3)


def test_rule_can_remove_a_character_and_events_last_one_step():
    def reap(sim):
        for each in sim.characters:
            if each.stats.get("doomed"):
                sim.remove(each)
                sim.note("died", who=each.name)

    sim = ke.Simulation(yard(), rules=[reap])
    sim.add(Doer(), (1, 0, 0), name="ann", stats={"doomed": 1}, eye=SMALL)
    other = sim.add(Doer(path=[(2, 0, 0)]), (0, 0, 0), eye=SMALL)
    sim.step()
    assert sim.events == [{"time": 1 / 30, "event": "died", "who": "ann"}]
    sim.run(2)
    assert (sim.events, sim.characters) == ([], (other,))
    assert other.body.position[0] > 1.97


def test_faulty_mind_is_named():
    sim = ke.Simulation(yard())
    him = sim.add(Doer(), (0, 0, 0), name="bob", eye=SMALL)
    him.mind.intent = None
    with pytest.raises(ke.InputError, match=r"'bob' must return a keeneye\.Intent"):
        sim.step()
    him.mind.moments = None
    with pytest.raises(ke.KeeneyeError, match="'bob' failed at 0 s: AttributeError") as caught:
        sim.step()
    assert isinstance(caught.value.__cause__, AttributeError)


@pytest.mark.parametrize(
    ("mind", "options", "message"),
    [
        (Doer, {}, "not a class"),
        (print, {}, "think"),
        (Doer(), {"max_sped": 1}, "did you mean 'max_speed'"),
        (Doer(), {"max_speed": -1}, "max_speed"),
        (Doer(), {"targets": [3]}, "kinds"),
    ],
)
def test_refused_character_leaves_nothing_behind(mind, options, message):
    sim = ke.Simulation(ke.World())
    with pytest.raises(ke.InputError, match=message):
        sim.add(mind, (0, 0, 0), **options)
    assert sim.world.entities == sim.characters == ()


def test_memory_stays_flat_as_characters_come_and_go():
    sim = ke.Simulation(yard())

    def held(rounds):
        for _ in range(rounds):
            pair = [sim.add(Rover(), (x, 0, 0), eye=SMALL) for x in (0, 2)]
            sim.run(0.2)
            for each in pair:
                sim.remove(each)
        gc.collect()
        traces = tracemalloc.take_snapshot().traces
        arrays = sum(each.size for each in traces if each.domain == np.lib.tracemalloc_domain)
        return arrays, sum(type(each) is Rover for each in gc.get_objects())

    tracemalloc.start()
    try:
        assert held(10) == held(10)
    finally:
        tracemalloc.stop()


def test_restored_mind_carries_on_in_a_new_simulation_whose_clock_is_set(tmp_path):
    world, mind = ke.World(), ke.Guard([(3, 0, 0), (0, 0, 0)])
    world.add(ke.Mesh.box((20, 20, 1)), position=(0, 0, -0.5))
    first = ke.Simulation(copy.deepcopy(world))
    body = first.add(mind, (0, 0, 0)).body
    first.run(1.5)
    mind.save(tmp_path / "guard.mind")
    (mind := ke.Guard()).restore(tmp_path / "guard.mind")
    unset = ke.Simulation(copy.deepcopy(world))
    unset.add(mind, body.position)
    with pytest.raises(ke.KeeneyeError, match=r"needs Simulation\(time=2\)"):
        unset.step()
    second = ke.Simulation(world, time=first.time)
    body = second.add(mind, body.position).body
    second.run(2)
    assert second.time == pytest.approx(3.5)
    assert body.position[0] == pytest.approx(3, abs=0.2)
    with pytest.raises(ke.KeeneyeError, match="time must be"):
        ke.Simulation(world, time=-2e11)


def test_one_mind_is_refused_for_two_characters():
    simulation, mind = ke.Simulation(ke.World()), ke.Navigator()
    ann = simulation.add(mind, (0, 0, 0), name="ann")
    with pytest.raises(ke.KeeneyeError, match="already character 'ann'"):
        simulation.add(mind, (2, 0, 0))
    assert len(simulation.world.entities) == 1
    bob = simulation.add(ke.Mind(), (2, 0, 0))
    ann.mind, bob.mind = bob.mind, ann.mind
    simulation.step()
    ann.mind = bob.mind
    with pytest.raises(ke.KeeneyeError, match="already character with the id 2"):
        simulation.run(0.2)


def test_unchecked_eye_moment_and_intent_are_what_checking_would_make():
    world, lens = ke.World(), ke.Eye(up=(0, 1, 0), fov=70, size=(40, 30), far=20, owner=9)
    world.add(ke.Mesh.box((20, 20, 1)), position=(0, 0, -0.5))
    simulation = ke.Simulation(world)
    guard = simulation.add(ke.Guard([(3, 2, 0)], speed=2), (0, 0, 0), eye=lens, stats={"a": 1})
    simulation.run(1)
    for made in (guard.body.eye(lens), guard.moment, guard.intent):
        checked = dataclasses.replace(made)
        assert {k: repr(v) for k, v in vars(made).items() if k not in ("_turn", "_sweep")} == {
            k: repr(v) for k, v in vars(checked).items()
        }


def test_small_build_is_told_that_the_default_step_is_too_high():
    with pytest.raises(ke.KeeneyeError, match=r"0\.55, the default.*a step of 0\.12 would"):
        ke.Build(radius=0.1, height=0.4)


@pytest.mark.parametrize("fps", [20, 24, 40, 50, 60, 144])
def test_run_with_the_length_of_each_frame_keeps_real_time(fps):
    simulation = ke.Simulation(ke.World())
    for frame in range(1, 2 * fps + 1):
        simulation.run(1 / fps)
        assert simulation.time == pytest.approx(frame / fps, abs=0.5 / 30 + 1e-9)
