"""Programs that tests run in a process with other settings of Numba's."""

import hashlib
import os
import sys
import tempfile
from copy import deepcopy
from dataclasses import replace

import numpy as np

import keeneye as ke
from keeneye.geometry.mesh import assemble
from keeneye.geometry.surface import surface
from keeneye.jit.kernel import entry
from keeneye.jit.simd import least, load
from keeneye.percepts.evidence import Concern
from keeneye.percepts.eye import rows_of
from keeneye.percepts.kinds import Sought
from keeneye.render.camera import axes_of
from keeneye.render.difference.jobs import JOB, KEENNESS
from keeneye.render.difference.stimulus import MEASURES, conclude_all
from keeneye.render.motion_colors import encode_motion
from keeneye.scene.snapshot import snapshot_of
from keeneye.senses.sense import sense
from tests.render.scenery import PROJECTIONS, busy_eyes, busy_world, contents, random_eye, soup
from tests.senses.literal import random_cases


def batches():
    rng, world, crowded = np.random.default_rng(1), busy_world(), ke.World()
    eyes = busy_eyes(4, (83, 61))
    eyes += [random_eye(rng, each, rng.uniform(0, 4, 3)) for each in PROJECTIONS * 20]
    crowded.add(soup([[(2, 1, 0), (2, -1, 0), (2, 0, 3)]] * 3000))
    crowded.add(ke.Mesh([], []))
    for each in (world, ke.World(), crowded):
        yield ke.see(each, eyes, threads=2)
    world.entity("walker").play("run", 0.2)
    yield ke.see(world, eyes[:2])
    world.remove(world.entities[1])
    yield ke.see(world, eyes[::-1])


def digest_of_ids_and_depth():
    buffers = (view.ids.tobytes() + view.depth.tobytes() for views in batches() for view in views)
    return hashlib.sha256(b"".join(buffers)).hexdigest()


def notice_little(world, eyes, memory):
    """Deferred stimuli, glances, and proofs that nothing has changed."""
    kinds, no = (
        frozenset(each.kind for each in world.entities if each.kind),
        np.zeros(len(eyes), bool),
    )
    sought = Sought(frozenset([world.entity("walker").kind]))
    hasty = Concern({world.entity("walker").id}, sought.foes)
    options = frozenset(), 0, 1, no, dict.fromkeys(range(len(eyes)), hasty)
    batch = sense(snapshot_of(world), rows_of(eyes), sought, ke.Keenness(), *options)
    for watched in (kinds, kinds - sought.foes):
        assert sum([memory._has_news(each, watched) for each in batch])
    assert sum([len(each.stimuli) for each in batch])


def notice_everything():
    """Bodies, shadows, motion and clutter, on the eye's own grid and on the finer ones."""
    rng, world = np.random.default_rng(2), busy_world()
    eyes = busy_eyes(4, (83, 61))
    eyes += [random_eye(rng, each, rng.uniform(0, 4, 3)) for each in PROJECTIONS * 10]
    world.add(ke.Mesh([], []), kind="ball", velocity=(1, 0, 0))
    seen = ke.visibility(world, eyes, world.entities, threads=2)
    reasons = [each.breakdown for each in seen[0]]
    assert any(each.shadow > 0 and 0 < each.motion_share < 1 for each in reasons)
    assert ke.visibility(world, eyes[:2], world.entities, in_turn=True).stimulus.any()
    targets = [each for each in world.entities if each.kind]
    memory, impaired = ke.Memory(), ke.Keenness(dark=0.2, depth_noise=0.1)
    for percept in ke.perceive(world, eyes, targets, keenness=impaired):
        memory.observe(deepcopy(percept), 0)
    notice_little(world, eyes, memory)
    assert any(
        memory.observe(view, 1)
        for view in ke.see(ke.World(), [replace(e, owner=None) for e in eyes])
    )
    assert ke.visibility(world, eyes[0], targets[0], among=targets).difference.shape[2] == 3
    assert ke.gauge(world, world.entity("walker")) > 0
    for seed in range(60):
        for scene, eye, target, threshold in random_cases(seed):
            assert ke.visibility(scene, eye, target, threshold=threshold).stimulus >= 0


def notice_changes():
    """Things that pass, and lamps that move, come on and go out, under every sort of eye."""
    rng, world = np.random.default_rng(4), busy_world()
    eyes = [random_eye(rng, each, rng.uniform(0, 4, 3)) for each in PROJECTIONS * 4]
    torch, causes = world.add_torch(world.entity("walker")), set()
    world.add(ke.Mesh([], []), kind="ball", velocity=(1, 0, 0))
    lamp = world.add_light(ke.PointLight(position=(1, 1, 2), intensity=20))
    for frame in range(7):
        world.entity("walker").position = rng.uniform(0, 3, 3)
        torch.direction, lamp.intensity = rng.normal(size=3), 20 * (frame % 2)
        world.update(0.05)
        if frame % 3 == 0:
            for percept in ke.perceive(world, eyes, world.entity("walker")):
                causes |= {each.cause for each in percept.cues} | {len(percept.lamps)}
    assert {"sight", "light"} <= causes


def bake_everything():
    """More than eight sources of every sort, a door, a lightmap, and a prop that is taken away."""
    world, rng = busy_world(), np.random.default_rng(3)
    world._lights = world.lights  # without its light grid
    for number in range(8):
        world.add_light(ke.AreaLight(position=rng.uniform(0, 3, 3), direction=rng.normal(size=3)))
        world.add(ke.Mesh.sphere(0.1), position=rng.uniform(0, 3, 3), emission=(1, 1, number / 8))
    world.add(assemble([surface(np.eye(3) * 3, [(0, 1, 2)], vertex_light=np.ones((3, 3)))]))
    door = world.add(ke.Mesh.box((0.1, 1, 2)), kind="door", position=(1, 1, 1))
    crate = world.add(ke.Mesh.box(1), position=(2, 0, 0.5))
    speckled = ke.Texture(rng.random((4, 4, 3)))
    for finish in ({"translucency": 0.5}, {"frosting": 1, "clamp": 10}, {"metallic": 1}):
        material = ke.Material(specular=0.04, metallic_roughness_texture=speckled, **finish)
        place = rng.uniform(0, 3, 3)
        world.add(ke.Mesh.sphere(0.4, material=material), position=place)
        world.add_light(ke.PointLight(position=place, diameter=0.1))
    world.add_light(ke.SunLight(direction=(1, 0, -1)))
    with tempfile.TemporaryDirectory() as os.environ["KEENEYE_CACHE"]:
        world.bake_light()
    world.open_door(door)
    world.remove(crate)
    eyes = [random_eye(rng, each, rng.uniform(-30, 30, 3)) for each in PROJECTIONS * 5]
    assert ke.see(world, busy_eyes(4, (83, 61)) + eyes)[0].radiance.any()
    world.add(ke.Mesh.box(0.2))
    ke.see(world, eyes[0])  # This frame is compared with the one before.
    axes_of(rows_of(eyes[:1]))
    conclude_all(np.zeros(1, JOB), np.zeros((1, 2), MEASURES), np.ones(1, KEENNESS), rows_of(eyes))


def kernels_left_unreached():
    """Reads every channel and measure, and names the entry points of sight that did not run."""
    notice_everything()
    notice_changes()
    bake_everything()
    for views in batches():
        for view in views:
            contents(view)
            assert np.array_equal(encode_motion(view.velocity, view.eye), view.dynamic)
            assert len(view.sightings) == np.count_nonzero(np.unique(view.ids))
    packages = (
        "keeneye.geometry",
        "keeneye.jit",
        "keeneye.spatial",
        "keeneye.render",
        "keeneye.lighting",
    )
    entries = {
        f"{each.__module__}.{name}": each
        for module in list(sys.modules)
        if module.startswith(packages)
        for name, each in vars(sys.modules[module]).items()
        if hasattr(each, "py_func") and each.targetoptions.get("nogil")
    }
    assert len(entries) > 10
    return [name for name, each in entries.items() if not each.signatures]


@entry
def _least_from(values, start):
    return least(load(values, start))


@entry
def _element(values, index):
    return values[index]


def refused_indices():
    """Which indices are refused for sixteen values."""
    return _refused(_element, (-1, 0, 15, 16))


def refused_vector_loads():
    """Which starts are refused for eight of sixteen values."""
    return _refused(_least_from, (-1, 0, 8, 9))


def _refused(read, places):
    values, refused = np.zeros(64, np.float32)[16:32], []  # in the middle of a larger array
    for place in places:
        try:
            read(values, place)
        except IndexError:
            refused.append(place)
    return refused
