"""Nothing that can be reached from a percept or a mind tells of an entity that was not seen."""

import gc
import struct
from dataclasses import replace

import numpy as np
import pytest

import keeneye as ke
from keeneye.spatial.blas import blas_of
from tests.percepts.test_honesty import ways_back, world_with_secrets
from tests.senses.stealth import GUARD

FIRST_ID = 0x5A3C0000  # Ids this large are not met by chance.


def reachable(root):
    met, waiting = {}, [root]
    while waiting:
        each = waiting.pop()
        if id(each) not in met and not isinstance(each, type) and not callable(each):
            met[id(each)] = each
            waiting += gc.get_referents(each) + (list(each) if isinstance(each, dict) else [])
            if isinstance(each, np.ndarray):
                waiting += [each.base, *(each.flat if each.dtype == object else ())]
    return list(met.values())


def traces_of(entity, root):
    """Which of the things that belong to `entity` alone can be found from `root`."""
    everything, shape = reachable(root), blas_of(entity.model)
    plain = {each for each in everything if isinstance(each, str | int | float)}
    blocks = [each for each in everything if isinstance(each, bytes)]
    arrays = [each for each in everything if isinstance(each, np.ndarray)]
    for each in arrays:
        blocks += [each[name].tobytes() for name in each.dtype.names or [...]]

    def holds(code, number):
        return number in plain or any(struct.pack(code, number) in each for each in blocks)

    found = {
        "id": holds("i", entity.id),
        "position": holds("d", entity.position[0]),
        "shape": any(each is shape for each in everything) or holds("q", shape.address),
        "kind": entity.kind in plain,
        "name": entity.name in plain,
        "property": entity.properties["told"] in plain,
    }
    return {name for name in found if found[name]}


def split_room(random):
    """Things on both sides of a wall at x = 6, and one target that is the colour of the wall."""
    world, things = ke.World(), []
    world.next_id = FIRST_ID
    world.add(ke.Mesh.box((30, 30, 6)), position=(0, 0, 3))
    world.add(ke.Mesh.box((0.2, 30, 6)), position=(6, 0, 3))
    for number in range(12):
        thing = world.add(
            ke.Mesh.box(random.uniform(0.3, 0.6)),
            name=f"name {number}",
            kind=f"kind {number}",
            position=random.uniform((-9, -4, 1), (12, 4, 2)),
            color=random.uniform(0, 0.4, 3),
            properties={"told": f"property {number}"},
        )
        thing.observable = "told"
        things.append(thing)
    things[0].position, things[0].color = (random.uniform(2, 3), 0, 2.9), ke.Material().color
    things[1].position = (random.uniform(1.5, 2), 1, 1.6)
    return world, things


@pytest.mark.parametrize("seed", range(4))
def test_percept_memory_and_navigator_hold_nothing_of_an_entity_that_was_not_seen(seed, tmp_path):
    random = np.random.default_rng(seed)
    world, things = split_room(random)
    memory, navigator, seen = ke.Memory(), ke.Navigator((10, 0, 0)), set()
    for tick in range(3):
        eye = ke.Eye((0, 0, 1.6), (1, random.uniform(-0.1, 0.1), 0), size=(64, 48))
        view = ke.see(world, eye)[0]
        percept = view.percept() if seed % 2 else ke.perceive(world, eye, things[0])[0]
        memory.observe(percept, tick)
        navigator.think(ke.Moment(time=tick, percept=percept, position=(0, 0, 0)))
        seen |= set(percept.ids.ravel().tolist())
    navigator.save(tmp_path / "saved")
    (restored := ke.Navigator()).restore(tmp_path / "saved")
    unseen = [each for each in things if each.id not in seen]
    assert len(unseen) >= 3
    assert (things[0] in unseen) == (seed % 2 == 0)
    unread = view.percept() if seed % 2 else ke.perceive(world, eye, things[0])[0]
    assert ways_back(unread) == []
    assert [traces_of(each, unread) for each in things] == [set()] * len(things)
    assert percept.sightings
    for root in (percept, memory, navigator, restored):
        assert ways_back(root) == []
        assert [traces_of(each, root) for each in unseen] == [set()] * len(unseen)
        assert traces_of(things[1], root) - {"shape"} == {"id", "position", "kind", "property"}
    assert len(traces_of(unseen[-1], view)) == 6  # The search finds them all where they are.


@pytest.mark.parametrize("seed", range(3))
def test_what_a_mind_cannot_sense_changes_nothing_in_its_memory_but_ids(seed):
    histories, eye, keenness = [], replace(GUARD, size=(96, 54)), ke.Keenness(recognition=30)
    for secret in range(2):
        (world, targets), memory = world_with_secrets(seed, [seed, secret]), ke.Memory()
        histories.append(history := [])
        for tick in range(2):
            (percept,) = ke.perceive(world, eye, targets, keenness=keenness, channels=())
            history += [(c.kind, replace(c.object, id=0)) for c in memory.observe(percept, tick)]
            history += [replace(each, id=0) for each in memory.objects.values()]
            for ball in [each for each in world.entities if each.kind == "ball"]:
                world.remove(ball)
    assert histories[0] == histories[1]
    assert [each[0] for each in histories[0] if isinstance(each, tuple)] == ["new", "new", "gone"]
