"""Barriers too wide to go round, so that only the straight line counts."""

import math

import numpy as np
import pytest

import keeneye as ke
from keeneye.spatial.passable import Passable

EAR = ke.Eye((0, 0, 1.5))
SHOUT = ke.Sound((10, 0, 1.5), 400)
CORNERS = 200.0 * np.array([(0, -1, -1), (0, 1, -1), (0, 1, 1), (0, -1, 1)])
FACES = np.array([(0, 1, 2), (0, 2, 3)])


def slab(thickness, **options):
    return ke.Mesh.box((thickness, 400, 400), **options)


def sheet(**material):
    return ke.Mesh(CORNERS, FACES, uvs=CORNERS[:, 1:] / 3, material=ke.Material(**material))


def weight(world, listener=EAR, sound=SHOUT):
    """Each shut door's worth leaves a quarter of the strength."""
    (cue,) = ke.hear(world, listener, sound, threshold=0)
    unmuffled = (sound.loudness / math.dist(listener.position, sound.position)) ** 2
    return pytest.approx(math.log(unmuffled / cue.strength, 4), abs=1e-3)


NETTING = np.ones((32, 32, 4))
NETTING[4:, 4:, 3] = 0
SPECKED = np.ones((32, 32, 4))
SPECKED[0, 0, 3] = 0


@pytest.mark.parametrize(
    ("model", "options", "expected"),
    [
        (slab(0.05), {}, 1.25),
        (slab(0.2), {}, 2),
        (slab(1.0), {}, 6),
        (slab(0.2), {"scale": (3, 1, 1), "yaw": 30}, 4),
        (slab(0.2), {"scale": (-3, 1, 1)}, 4),
        (slab(0.2), {"kind": "door"}, 1),
        (slab(0.2), {"opacity": 0.2}, 1),
        (slab(0.2), {"opacity": 0}, 0),
        *[(sheet(one_sided=sided), {"yaw": yaw}, 2) for sided in (False, True) for yaw in (0, 180)],
        (sheet(transmission=1), {}, 1),
        (sheet(alpha_mode="mask", texture=ke.Texture(NETTING)), {}, 0),
        (sheet(alpha_mode="blend", texture=ke.Texture(NETTING)), {}, 0),
        (sheet(alpha_mode="mask", texture=ke.Texture(SPECKED)), {}, 2),
        (slab(0.2, material=Passable(opacity=0.3, alpha_mode="blend")), {}, 0),
    ],
)
def test_what_a_barrier_takes_depends_on_what_it_is(model, options, expected):
    world = ke.World()
    world.add(model, position=(5, 0, 1.5), **options)
    assert weight(world) == expected


@pytest.mark.parametrize(("model", "each"), [(slab(0.4), 3), (sheet(), 2)])
def test_walls_add_up_whether_apart_or_in_one_mesh(model, each):
    apart, joined = ke.World(), ke.World()
    for x in (2, 5, 8, 12, -1):
        apart.add(model, position=(x, 0, 1.5))
    corners = apart.triangles().reshape(-1, 3)
    joined.add(ke.Mesh(corners, np.arange(len(corners)).reshape(-1, 3)))
    assert weight(apart) == 3 * each
    assert weight(joined) == 3 * each


def test_the_two_skins_of_a_hollow_wall_are_one_wall():
    world = ke.World()
    world.add(sheet(), position=(5, 0, 0), yaw=180)
    world.add(sheet(), position=(5.4, 0, 0))
    assert weight(world) == 3


def test_a_wall_can_silence_a_sound():
    world, step = ke.World(), ke.Sound((10, 0, 1.5), 20)
    world.add(slab(0.2), position=(5, 0, 1.5))
    assert ke.hear(world, EAR, step) == []
    assert ke.hear(world, EAR, step, muffling=0.2)[0].strength == pytest.approx((2 * 0.64) ** 2)
    assert ke.hear(world, EAR, SHOUT, muffling=1, threshold=0) == []


def test_neither_the_two_bodies_nor_a_bystander_nor_the_floor_muffle_a_step():
    world = ke.World()
    world.add(ke.Mesh.box((400, 400, 1)), position=(0, 0, -0.5))
    guard = world.add(ke.Mesh.box((1, 1, 4)), kind="robot")
    thief = world.add(ke.Mesh.box((1, 1, 4)), kind="robot", position=(10, 0, 0))
    world.add(ke.figure(), position=(5, 0, 0))
    ear, step = ke.Eye(EAR.position, owner=guard), ke.Sound(thief.position, 400, maker=thief)
    assert weight(world, ear, ke.Sound(thief.position, 400)) == 2
    assert weight(world, ear, step) == 0
    assert weight(world, ke.Eye((10, 0, -3), owner=0), step) == 6
    assert ke.hear(world, ear, ke.Sound((0, 0, 0), 9, maker=guard.id)) == []
