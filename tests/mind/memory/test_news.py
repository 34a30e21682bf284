"""`Memory._has_news` says what `observe` would find, and seldom needs a picture to say it."""

import copy
from dataclasses import replace

import numpy as np
import pytest

import keeneye as ke
from keeneye.senses.noise import MILD_NOISE
from tests.senses.rooms import eyes_in, place_in, rooms
from tests.senses.stealth import BLACK, GUARD, wall, yard
from tests.senses.test_sense import KEENNESS, is_drawn, sensed

KINDS = frozenset({"door", "treasure"})


def found_by_observing(memory, percept, time):
    trial = copy.deepcopy(memory)
    for change in trial.observe(percept, time):
        if any(each and each.kind in KINDS for each in (change.before, change.after)):
            return True
    seen = [each.id for each in percept.sightings if each.kind in KINDS]
    known = [held.objects[key] for held in (memory, trial) for key in seen]
    return any(np.linalg.norm(each.velocity) > 0.05 for each in known)


def disturb(random, world):
    things = [each for each in world.entities if each.kind in (*KINDS, "crate")]
    thing = things[random.integers(len(things))]
    match random.integers(9):
        case 0:
            thing.position = place_in(random, 1)
        case 1:
            thing.position = np.add(thing.position, (0.01, 0, 0))
        case 2:
            thing.properties["open"] = bool(random.integers(2))
        case 3:
            thing.velocity = (random.choice([0, 1]), 0, 0)
        case 4:
            thing.disguise = random.choice([None, "crate", "treasure"])
        case 5:
            thing.opacity = random.choice([0, 0.5, 1])
        case 6:
            world.remove(thing)
            world.add(ke.Mesh.box(0.5), kind="treasure", position=place_in(random, 1))
        case 7:
            world.ambient = random.choice([0, 0.2])


@pytest.mark.parametrize("first", [0, 12])
def test_news_is_what_observing_would_find(first):
    answers = []
    for seed in range(first, first + 12):
        world, random, memory = (
            rooms(seed, figures=seed % 4),
            np.random.default_rng(seed),
            ke.Memory(),
        )
        eyes, keenness = eyes_in(random, 8, size=(64, 48)), KEENNESS[seed % len(KEENNESS)]
        eyes[0] = replace(eyes[0], projection="panorama", fov=300)
        for time in range(6):
            for percept in sensed(world, eyes, keenness):
                news = memory._has_news(percept, KINDS)
                answers.append((news, is_drawn(percept)))
                assert news == found_by_observing(memory, percept, time)
                assert news == memory._has_news(copy.copy(percept), KINDS)
                if random.random() < 0.7:
                    memory.observe(percept, time)
            disturb(random, world)
    assert answers.count((True, True)) > 20
    assert answers.count((False, False)) > 100


def test_news_is_the_same_if_the_batch_was_told_what_would_be_asked():
    answers = []
    for seed in range(8):
        world, random = rooms(seed, figures=seed % 3), np.random.default_rng(seed)
        eyes = eyes_in(random, 9, size=(64, 48))
        minds = [(ke.Memory(), [KINDS, frozenset({"door"})][row % 2]) for row in range(9)]
        keenness = [KEENNESS[row % len(KEENNESS)] for row in range(9)]
        for time in range(4):
            watched = {row: held._store.of_kinds(kinds) for row, (held, kinds) in enumerate(minds)}
            batch = sensed(world, eyes, keenness, threads=2, watched=watched)
            for percept, (memory, kinds) in zip(batch, minds, strict=True):
                was_drawn, news = is_drawn(percept), memory._has_news(percept, kinds)
                assert is_drawn(percept) == was_drawn
                assert news == memory._has_news(copy.copy(percept), kinds)
                memory.observe(percept, time)
                answers.append((news, was_drawn))
            disturb(random, world)
    assert answers.count((True, True)) > 10
    assert answers.count((False, False)) > 30


def test_no_picture_is_drawn_for_a_door_that_is_as_it_was_or_changes_out_of_sight():
    world, memory = yard(), ke.Memory()
    world.add(ke.Mesh.box((0.1, 1, 2)), kind="door", position=(4, 2, 1))
    far = world.add(ke.Mesh.box((0.1, 1, 2)), kind="door", position=(9, -3, 1))
    memory.observe(sensed(world, [GUARD])[0], 0)
    wall(world, (6, -9, 0), (6.1, 0, 5))
    far.yaw, far.properties["open"] = 90, True
    percept = sensed(world, [GUARD])[0]
    assert len(memory.objects) == 2
    assert not memory._has_news(percept, KINDS)
    assert not is_drawn(percept)


def test_unchanged_thing_that_goes_dark_before_a_lit_wall_is_not_gone():
    world, memory = yard(ambient=0.3, sky=BLACK), ke.Memory()
    wall(world, (9, -9, 0), (10, 9, 5))
    world.add_light(ke.PointLight(position=(8, 0, 2), intensity=20))
    world.add(ke.Mesh.box(), kind="treasure", position=(4, 0, 1.7))
    memory.observe(sensed(world, [GUARD])[0], 0)
    world.ambient = 0
    percept = sensed(world, [GUARD])[0]
    assert not memory._has_news(percept, KINDS)
    assert memory.observe(percept, 1) == []
    world.remove(world.entities[-1])
    percept = sensed(world, [GUARD])[0]
    assert memory._has_news(percept, KINDS)
    assert [each.kind for each in memory.observe(percept, 2)] == ["gone"]


def test_with_mild_noise_news_is_still_what_observing_would_find_and_may_need_no_picture():
    keenness, answers = ke.Keenness(depth_noise=MILD_NOISE, velocity_noise=0.2), []
    for seed in range(6):
        world, random, memory = rooms(seed, figures=1), np.random.default_rng(seed), ke.Memory()
        eyes = eyes_in(random, 8, size=(64, 48))
        for time in range(6):
            for percept in sensed(world, eyes, keenness):
                answers.append((memory._has_news(percept, KINDS), is_drawn(percept)))
                assert answers[-1][0] == found_by_observing(memory, percept, time)
                memory.observe(percept, time)
            disturb(random, world)
    assert answers.count((True, True)) > 5
    assert answers.count((False, False)) > 30
