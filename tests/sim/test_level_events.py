"""Changes of level as events, and what `explain` draws of them."""

import copy
import io
import json
import pickle

import numpy as np
import pytest

import keeneye as ke
from keeneye.sim.trace import Trace
from keeneye.viewer.sheets import event_sheet


def room(ambient=0.3):
    world = ke.World(ambient=ambient)
    world.add(ke.Mesh.box((30, 20, 0.2)), position=(5, 0, -0.1), color=(0.5, 0.5, 0.5))
    world.add(ke.Mesh.box((0.2, 20, 3)), position=(14, 0, 1.5), color=(0.6, 0.6, 0.6))
    world.add(ke.Mesh.box((6, 0.3, 3)), position=(3, 2.5, 1.5))
    return world


def thief_at(world, place):
    return world.add(ke.figure(), kind="player", name="thief", position=place, color=(0, 0, 0))


def posted(world, mind=None):
    simulation = ke.Simulation(world)
    simulation.add(mind or ke.Guard(), (0, 0, 0), name="Ann")
    return simulation


def changes(simulation, seconds):
    found = []
    for _ in range(round(30 * seconds)):
        simulation.step()
        found += [each for each in simulation.events if "cause" in each]
    return found


class Sentry:
    """It is no `Mind`, and throws its events away."""

    def __init__(self):
        self.suspicion = ke.Suspicion(memory=2)

    def think(self, moment):
        self.suspicion.update(moment.percept, moment.time, sounds=moment.sounds)
        return ke.Intent()


def test_any_mind_with_a_suspicion_has_each_change_told_and_a_calm_one_has_none():
    simulation = posted(world := room(), Sentry())
    thief = thief_at(world, (-5, 0, 0))
    assert changes(simulation, 1) == []
    thief.teleport((8, 0, 0))
    rises = changes(simulation, 2)
    thief.teleport((-5, 0, 0))
    events = rises + changes(simulation, 3)
    names = "curious searching alert searching curious unaware"
    assert [each["event"] for each in events] == names.split()
    assert [each["rising"] for each in events] == [True] * 3 + [False] * 3
    told = {(e["character"], e["target"], e["target_id"], e["cause"]) for e in events}
    assert told == {("Ann", "thief", thief.id, "sight")}
    assert all(0 <= each["time"] - each["reacted_at"] < 0.14 for each in events)


def test_a_second_foe_is_told_of_without_changing_the_guards_level():
    simulation = posted(world := room(), Sentry())
    thief_at(world, (8, 0, 0))
    changes(simulation, 2)
    second = thief_at(world, (8, -4, 0))
    told = [(e["event"], e["level"], e["target_id"]) for e in changes(simulation, 2)]
    assert told == [("meter", level, second.id) for level in ("curious", "searching", "alert")]


def test_a_rules_own_update_is_told_too_and_all_reach_the_trace():
    simulation, file = posted(room(), sentry := Sentry()), io.BytesIO()
    trace = Trace(file, simulation)
    simulation.rules.append(lambda _: trace.follow())
    sentry.suspicion.reaction_delay = 0
    simulation.run(0.5)
    sentry.suspicion.update(None, simulation.time, clues=[ke.Cue((3, 0, 0), 3, tag="blood")])
    simulation.run(0.2)
    lines = [json.loads(line) for line in file.getvalue().splitlines()[1:]]
    (event,) = [each for line in lines for each in line["events"]]
    told = event["event"], event["cause"], event["tag"], event["at"]
    assert told == ("curious", "clue", "blood", [3, 0, 0])


def by_sight(world, _simulation):
    thief_at(world, (8, -1, 0))


def by_shadow(world, simulation):
    world.ambient = 0.02
    thief_at(world, (7, 5.5, 0))


def by_light(world, _simulation):
    world.ambient = 0.02
    world.remove_light(world.lights[0])


def by_sound(_world, simulation):
    simulation.sound(ke.Sound((-4, -3, 0.5), 30, tag="bottle"))


def by_touch(world, simulation):
    class Barger:
        def think(self, moment):
            return ke.Intent(path=[(1, 0, 0)], speed=0.7, crouch=True)

    simulation.add(Barger(), (-0.8, 0, 0), kind="player")


def by_clue(world, _simulation):
    world.add(ke.figure(), kind="fallen guard", position=(6, -1, 0), color=(0, 0, 0))


def by_ally(_world, simulation):
    simulation.add(ally := ke.Guard(), (-4, -4, 0), yaw=180)
    ally.suspicion.raise_alarm((-8, -8, 0))


def by_order(_world, simulation):
    simulation.characters[0].mind.suspicion.investigate((-4, -5, 0))


CAUSES = by_sight, by_shadow, by_light, by_sound, by_touch, by_clue, by_ally, by_order


def event_caused(make):
    (world := room(0.02)).add_light(ke.PointLight(position=(6, 8, 2.2), intensity=150))
    world.ambient = 0.02 if make in (by_shadow, by_light) else 0.3
    simulation = posted(world)
    assert changes(simulation, 0.5) == []
    make(world, simulation)
    for _ in range(60):
        for event in changes(simulation, 1 / 30):
            if event["character"] == "Ann":
                return simulation, event
    raise AssertionError("the guard did not react")


@pytest.mark.parametrize("make", CAUSES)
def test_each_cause_is_named_and_drawn_the_same_after_the_world_has_moved_on(make):
    simulation, event = event_caused(make)
    assert event["cause"] == make.__name__.removeprefix("by_")
    first = event_sheet.marks_of(event.event, event.sensed, event.scene.sought.foes)[0]
    assert (first.is_cause, first.cause) == (True, event["cause"])
    picture, world = np.asarray(ke.explain(event)), simulation.world
    world.ambient = 1
    for entity in world.entities[1:]:
        world.remove(entity)
    simulation.run(0.5)
    assert (np.asarray(ke.explain(copy.deepcopy(event))) == picture).all()


def test_a_clue_is_told_in_words():
    _, event = event_caused(by_clue)
    marks = event_sheet.marks_of(event.event, event.sensed, event.scene.sought.foes)
    table = event_sheet.evidence_table(event.event, event.sensed, marks, None, event.scene)
    assert table[0][-1].startswith("A friend's body was found")


@pytest.mark.parametrize(("ambient", "title"), [(0.3, "Corner of the eye"), (0, "Not seen")])
def test_a_foe_at_the_feet_is_drawn_as_seen_unless_it_was_only_felt(ambient, title):
    simulation = posted(world := room(ambient))
    world.add(ke.Mesh.box(0.6), kind="player", position=(0.8 if ambient else 0.5, 0, 0.3))
    event = changes(simulation, 1)[0]
    marks = event_sheet.marks_of(event.event, event.sensed, event.scene.sought.foes)
    eye = event_sheet.eye_in(event.scene)
    assert event_sheet.turned_panel(event.scene.snapshot, eye, event["at"], marks)[0].startswith(
        title
    )


@pytest.mark.parametrize("loop", ["simulation", "watchers", "suspicion"])
def test_the_picture_is_of_the_cause_though_the_foe_left_during_the_reaction_delay(loop):
    world, guard, events = room(), ke.Suspicion(reaction_delay=0.8), []
    thief, eye = thief_at(world, (3, -1, 0)), ke.Eye((0, 0, 1.65), owner=0)
    if loop == "simulation":
        simulation = posted(world, ke.Mind(suspicion=guard))
    (watchers := ke.Watchers(world)).add(1, eye, suspicion=guard)
    for step in range(36):
        if step == 9:
            world.remove(thief)
        if loop == "simulation":
            events += changes(simulation, 1 / 30)
        elif loop == "watchers":
            events += watchers.update(step / 30).level_events
        else:
            events += guard.update(ke.perceive(world, eye, guard)[0], step / 30)
    event = events[0]
    if loop == "suspicion":
        assert [each.id for each in event._sensed.percept.sightings] == [thief.id]
    else:
        assert event["reacted_at"] > 0.8 > 0.3 > event.sensed.time
        assert (event["target"], thief.id in event.scene.snapshot.frame.ids) == ("thief", True)
    assert ke.explain(event).width > 1000


def test_a_flash_between_two_thoughts_is_drawn_lit():
    simulation = posted(world := room(0.01))
    simulation.run(0.5)
    while simulation.characters[0].moment.time < simulation.time - 0.05:
        simulation.step()
    flash = world.add_light(ke.PointLight(position=(8, 0, 2), intensity=200))
    simulation.step()
    world.remove_light(flash)
    event = changes(simulation, 1)[0]
    assert (event["cause"], event["tag"]) == ("light", "flash")
    eye = event_sheet.eye_in(event.scene)
    before, after = event_sheet.change_panels(event.scene, eye, event["at"], [])
    assert np.mean(after.pixels) > np.mean(before.pixels) + 0.1


@pytest.mark.parametrize("lens", [{}, {"fov": 300, "projection": "panorama", "size": (300, 60)}])
def test_a_mark_is_put_on_the_pixels_of_its_place(lens):
    world, place = ke.World(), (4, 2, 1)
    ball = world.add(ke.Mesh.box((0.3, 0.3, 0.3)), position=place)
    eye = ke.Eye((0, 0, 1.7), (1, 0.1, -0.1), **lens)
    middle = np.argwhere(ke.see(world, eye)[0].ids == ball.id).mean(axis=0)[::-1] + 0.5
    assert event_sheet.on_screen(eye, place)[:2] == pytest.approx(middle, abs=1)
    assert event_sheet.on_screen(eye, (-4, -0.4, 1)) is None


def test_an_event_that_has_lost_its_scene_is_refused_clearly():
    _, event = event_caused(by_sound)
    stored = pickle.loads(pickle.dumps(event))
    assert (type(stored), stored) == (dict, event)
    for given, words in ((stored, "no longer has its scene"), ({"event": "opened"}, "a cause")):
        with pytest.raises(ke.InputError, match=words):
            ke.explain(given)


def test_watchers_take_orders_and_tell_changes_as_a_simulation_does():
    watchers = ke.Watchers(world := room())
    for key in (5, 6, 7):
        watchers.add(key, ke.Eye((0, key - 6, 1.65), owner=0))
    watchers.investigate(5, (-5, 0, 0))
    watchers.stun([6], 10)
    assert watchers.suspicion(6).stunned == 10
    told = [(e["watcher"], e["event"], e["cause"]) for e in watchers.update(0).level_events]
    assert told == [(5, "curious", "order"), (5, "searching", "order")]
    watchers.blind(5, 10)
    thief_at(world, (8, 0, 0))
    events = [each for step in range(1, 60) for each in watchers.update(step / 30).level_events]
    assert {each["watcher"] for each in events} == {7}
    watchers.raise_alarm(5, (1, 1, 0))
    watchers.stand_down(watchers.ids)
    watchers.blind(7, 1)
    assert not len(watchers.update(2).meters)
    with pytest.raises(ke.InputError, match="no watcher has the id 9"):
        watchers.stand_down([5, 9])


@pytest.mark.parametrize("habituation", [0.25, 0])
def test_a_real_guard_stops_walking_to_the_same_bottle(habituation):
    guard = ke.Guard(suspicion=ke.Suspicion(habituation=habituation))
    simulation, went = posted(room(), guard), []
    for _ in range(4):
        simulation.sound(ke.Sound((4, -3, 0.3), 40, tag="bottle"))
        simulation.run(2)
        went.append(guard.state == "investigating")
        simulation.run(20)
    assert went == ([True, True, False, False] if habituation else [True] * 4)


def test_a_guard_whose_faint_meter_has_drained_keeps_no_frame():
    world = ke.World()
    world.add(ke.Mesh.box((20, 20, 0.2)), position=(0, 0, -0.1))
    simulation = ke.Simulation(world)
    guard = simulation.add(ke.Guard(), (0, 0, 0), eye=ke.Eye(size=(16, 12))).mind
    simulation.sound(ke.Sound((5, 0, 1), 5.2))
    simulation.run(0.2)
    assert guard.suspicion.level == "unaware"
    assert len(guard.suspicion.meters) == len(simulation._scenes._scenes) == 1
    simulation.run(10)
    assert not simulation._scenes._scenes
