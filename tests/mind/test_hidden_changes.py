"""The one rule: worlds that differ only in what a mind cannot sense give the same life."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import keeneye as ke
from tests.mind.levels import merged, room, slab, wall

HALL = [*room(-2, 12, -5, 5), wall(5, 5.2, -5, 1), slab(-2.2, 12.2, -5.2, 5.2, top=3.2)]
VAULT = [*room(13, 30, -5, 5), slab(12.8, 30.2, -5.2, 5.2, top=3.2)]  # shut on every side
MINDS = {
    "navigator": lambda: ke.Navigator((10, -3, 0), speed=3),
    "explorer": lambda: ke.Navigator(speed=3),
    "reactive": lambda: ke.Reactive(seed=1),
    "reactive with memory": lambda: ke.Reactive(seed=1, remembers=True),
    "guard": lambda: ke.Guard([(3, 3, 0), (9, 3, 0)]),
    "guard without a map": lambda: ke.Guard([(3, 3, 0), (9, 3, 0)], map=ke.Map()),
}


def in_vault(random, z=0.0):
    return random.uniform(17, 28), random.uniform(-4, 4), z


def add_secrets(simulation, random, walls=True):
    """Things, lamps and people in the vault, too far in for their steps to be heard."""
    world = simulation.world
    for _ in range(random.integers(1, 4)):
        kind = random.choice(["health", "ammo", "npc", "treasure", "door", None][: 5 + walls])
        world.add(ke.Mesh.box(random.uniform(0.2, 2)), kind=kind, position=in_vault(random, 1.2))
    world.add_light(ke.PointLight(position=in_vault(random, 2.6), intensity=random.uniform(5, 90)))
    if random.random() < 0.5:
        simulation.add(ke.Navigator(in_vault(random)), in_vault(random), kind="guard")


def life(mind, layout, secrets=None, intruder=None):
    """All that a mind senses, believes and does in three seconds, with ids renamed as they come."""
    scene, random = np.random.default_rng(layout), np.random.default_rng(secrets)
    simulation = ke.Simulation(world := ke.World(ambient=0.4), seed=layout)
    boxes, label = HALL + VAULT, {}
    if secrets is not None:
        add_secrets(simulation, random, walls=mind != "guard")  # This changes every id.
        x, y, _ = in_vault(random)
        if mind != "guard":  # which is given the walls that stand at its first thought
            boxes = [*boxes, wall(x, x + 0.3, y, y + 0.5)]  # in the very mesh that it sees
        label = {"name": f"thing {secrets}", "properties": {"worth": secrets}}
    world.add(merged(boxes))
    world.add_light(ke.PointLight(position=(3, 0, 2.5), intensity=10))
    for kind in ("health", "ammo", "crate", "treasure"):
        place = (*scene.uniform((1.5, -4), (11, 4)), 0.3)
        world.add(ke.Mesh.box(0.6), kind=kind, position=place, solid=kind == "crate", **label)
    if intruder:
        world.add(ke.Mesh.box(0.6), kind="crate", position=intruder)
    simulation.add(ke.Navigator((9, 4, 0)), (4, -2, 0), color=(1, 1, 1), name=label.get("name"))
    character = simulation.add(
        MINDS[mind](),
        (0, 0, 0),
        kind="guard",
        eye=ke.Eye(size=(64, 48)),
        keenness=ke.Keenness(depth_noise=0.002, velocity_noise=0.05) if layout % 2 else None,
        targets=["npc"],
        stats={"health": 0.5, "ammo": 0.9},
    )
    names, history = {0: 0, None: None}, []
    for tick in range(30):
        simulation.run(0.1)
        if secrets is not None and tick == 12:
            add_secrets(simulation, random)
        history.append(_snapshot(character, lambda key: names.setdefault(key, len(names))))
    map = character.mind.map
    return history, None if map is None else (
        map.points().tobytes(),
        map.points("blocked").tobytes(),
    )


def _snapshot(character, rename):
    moment, percept, memory = character.moment, character.moment.percept, character.mind.memory
    ids, first, pixels = np.unique(percept.ids, return_index=True, return_inverse=True)
    renamed = {key: rename(key) for key in ids[first.argsort()].tolist()}
    said = [
        replace(each, target=rename(each.target)) if hasattr(each, "target") else each
        for each in character.intent.say
    ]
    return {
        "ids": np.array([renamed[key] for key in ids.tolist()])[pixels].tobytes(),
        "pictures": (percept.depth.tobytes(), percept.readable.tobytes()),
        "sightings": [replace(each, id=rename(each.id)) for each in percept.sightings],
        "felt": (moment.position, moment.yaw, moment.bumps, moment.sounds, percept.cues),
        "memory": memory and [replace(o, id=rename(o.id)) for o in memory.objects.values()],
        "intent": replace(character.intent, say=said),
    }


@pytest.mark.parametrize("mind", MINDS)
@settings(max_examples=5)
@given(st.integers(0, 2**20), st.integers(0, 2**20))
def test_what_a_mind_cannot_sense_changes_no_percept_memory_or_action(mind, layout, secrets):
    plain, other = life(mind, layout), life(mind, layout, secrets)
    for tick, (a, b) in enumerate(zip(plain[0], other[0], strict=True)):
        assert not [name for name in a if a[name] != b[name]], f"at thought {tick}"
    assert plain[1] == other[1]


@pytest.mark.parametrize("mind", MINDS)
def test_what_a_mind_can_sense_does_change_its_life(mind):
    plain, other = life(mind, 2), life(mind, 2, intruder=(2, 0.5, 0.9))
    assert plain[0][0]["sightings"] != other[0][0]["sightings"]
    assert len({each["felt"][0] for each in plain[0]}) > 5
