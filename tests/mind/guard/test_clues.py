"""`Clues` without a guard's legs, and the clues that a guard goes to look at."""

import copy
import math

import pytest

import keeneye as ke
from benchmarks.false_alarms import office, patrolled, tally
from tests.mind.guard.scenes import GuardRun, room, wall


class Sentry:
    """A game's own character, with only the senses."""

    def __init__(self, world, eye=(0, 0, 1.6)):
        self.world, self.eye, self.time = world, ke.Eye(eye), 0.0
        self.suspicion = ke.Suspicion(friends=["guard"])
        self.clues = ke.Clues(self.suspicion)

    def look(self, **heard):
        self.time += 0.5
        self.world.update(0.5)
        (percept,) = ke.perceive(self.world, self.eye, self.suspicion)
        moment = ke.Moment(time=self.time, percept=percept, position=(0, 0, 0), **heard)
        clues, self.sounds = self.clues.update(moment)
        self.suspicion.update(percept, self.time, clues=clues, sounds=self.sounds)
        return [each.tag for each in clues]


class Study:
    def __init__(self):
        self.world = world = room(-3, -5, 9, 5, ambient=0.2)
        self.door = world.add(ke.Mesh.box((0.06, 1, 2)), kind="door", position=(6, 3, 1))
        self.gold = world.add(ke.Mesh.box(0.6), kind="treasure", position=(5, -2, 1))
        self.lamp = world.add_light(ke.PointLight(position=(5, 0, 2.5), intensity=8))
        self.ally = world.add(ke.figure(), kind="guard", position=(4, -0.8, 0), color=(0, 0, 1))

    def mischief(self, tag):
        match tag:
            case "door":
                self.world.open_door(self.door)
            case "theft":
                self.world.remove(self.gold)
            case "lamp":
                self.lamp.intensity = 0
            case "fallen":
                self.ally.kind = "fallen guard"
            case "vanished":
                self.world.remove(self.ally)


TAGS = ["door", "theft", "lamp", "fallen", "vanished"]


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("tag", TAGS)
def test_each_clue_is_found_once_if_it_is_in_view(tag, hidden):
    study = Study()
    if hidden:
        wall(study.world, 1, -5, 1.2, 5)
    sentry = Sentry(study.world)
    assert sentry.look() == sentry.look() == []
    study.mischief(tag)
    assert [each for _ in range(4) for each in sentry.look()] == ([] if hidden else [tag])
    assert (sentry.suspicion.level == "unaware") == hidden


@pytest.mark.parametrize("tag", TAGS)
def test_what_it_knows_can_be_saved(tag):
    study = Study()
    sentry = Sentry(study.world)
    sentry.look()

    def reload():
        data = copy.deepcopy(sentry.clues.to_data())
        sentry.clues = ke.Clues(sentry.suspicion, memory=sentry.clues.memory)
        sentry.clues.from_data(data)

    reload()
    study.mischief(tag)
    assert sentry.look() == [tag]
    reload()
    assert sentry.look() == []


@pytest.mark.parametrize("told", [True, False])
def test_a_door_that_a_friend_has_opened_is_no_clue_to_those_who_were_told(told):
    study = Study()
    opener, other = Sentry(study.world), Sentry(study.world, (0, 2, 1.6))
    assert opener.look() == other.look() == []
    assert opener.clues.tell() == ()
    opener.clues.opens((6, 3, 1), opener.time)
    study.mischief("door")
    assert opener.look() == []
    assert opener.clues.open_doors == {study.door.id: pytest.approx((6, 3, 1))}
    assert other.look(messages=opener.clues.tell() * told) == ([] if told else ["door"])


def test_a_body_that_gets_up_and_falls_again_is_a_new_clue():
    study = Study()
    sentry, found = Sentry(study.world), []
    for kind in ("fallen guard", "fallen guard", "guard", "fallen guard"):
        study.ally.kind = kind
        found.append(sentry.look())
    assert found == [["fallen"], [], [], ["fallen"]]


def test_a_friend_explains_the_steps_beside_it_but_not_a_shot_or_steps_elsewhere():
    sentry = Sentry(Study().world)
    steps, shot = (ke.Cue((4, -1, 0), 3, tag=tag) for tag in ("footstep", "gunshot"))
    elsewhere = ke.Cue((4, 4, 0), 3, tag="footstep")
    sentry.look(sounds=[steps, shot, elsewhere])
    assert sentry.sounds == [shot, elsewhere]


@pytest.mark.parametrize("case", ["put out", "left on", "never seen lit"])
def test_the_guard_goes_to_look_at_a_lamp_that_was_put_out_behind_its_back(case):
    world = room(-12, -4, 12, 4, ambient=0.05)
    lamp = world.add_light(ke.PointLight(position=(10, 0, 2.6), intensity=6, range=5))
    lamp.intensity *= case != "never seen lit"
    run = GuardRun(world, ke.Guard([(1, 0, 0), (-4, 0, 0)], pause=1)).run(5)
    lamp.intensity *= case == "left on"
    assert run.run(0.5).states == ["patrolling"]
    run.run(32)
    assert run.states.count("investigating") == (case == "put out")
    assert (min(math.dist(each, (10, 0, 0)) for each in run.places) < 1.5) == (case == "put out")


def test_allies_with_torches_who_go_through_doors_alarm_nobody_but_a_strangers_door_does():
    simulation = patrolled(office())
    counts, peak = tally(simulation, 25)
    assert counts["opened"] > 15
    assert counts["shut"] > counts["opened"] - 10
    assert (counts["alarms"], peak) == (0, 0)
    for door in [each for each in simulation.world.entities if each.kind == "door"]:
        simulation.world.open_door(door)
    assert tally(simulation, 4)[0]["clue", "door"] > 0


@pytest.mark.parametrize(
    ("call", "word"),
    [
        (lambda clues: ke.Clues(None), "suspicion"),
        (lambda clues: ke.Clues(clues.suspicion, memory=3), "memory"),
        (lambda clues: ke.Clues(clues.suspicion, valuables=[3]), "valuables"),
        (lambda clues: clues.update(None), "Moment"),
        (lambda clues: clues.opens((1, 2), 0), "point"),
        (lambda clues: clues.from_data({"doorways": {1: (0, 0)}}), "doorways"),
    ],
)
def test_a_bad_argument_is_named(call, word):
    with pytest.raises(ke.InputError, match=word):
        call(ke.Clues(ke.Suspicion()))
