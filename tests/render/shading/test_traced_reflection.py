"""What polished surfaces reflect, against mirror images and sums over the source."""

import numpy as np
import pytest

import keeneye as ke
from tests.lighting.rooms import all_round, room, shown, slab

MIRROR = ke.Material(color=(1, 1, 1), metallic=1, roughness=0.02)


def pixel(world, eye, target):
    return ke.see(world, ke.Eye(eye, np.subtract(target, eye), size=(1, 1)))[0].radiance[0, 0]


def mirrored_room():
    """Its east wall is red on one side and green on the other. The floor's top is at z = 0.01."""
    world = room(color=0.5)
    world.add(ke.Mesh.box((8, 5, 0.02), material=MIRROR))
    for y, color in ((-1.25, (0.9, 0.1, 0.1)), (1.25, (0.1, 0.9, 0.1))):
        world.add(ke.Mesh.box((0.1, 2.5, 3)), position=(3.95, y, 1.5), color=color)
    world.add_light(ke.PointLight(position=(1, 0, 2), intensity=5))
    world.bake_light()
    return world


def test_a_mirror_shows_each_point_of_a_wall_in_its_own_place_and_colour():
    world, random = mirrored_room(), np.random.default_rng(0)
    for _ in range(12):
        eye = random.uniform((-3, -2, 0.5), (2, 2, 2))
        y, z = random.uniform(0.2, 2.2) * random.choice([-1, 1]), random.uniform(0.4, 2.6)
        expected = pixel(world, eye, (3.9, y, z))
        assert pixel(world, eye, (3.9, y, 0.02 - z)) == pytest.approx(expected, rel=0.03)


def test_a_mirror_shows_no_shadow_of_a_figure():
    world, eye = mirrored_room(), (2.8, 1.5, 0.3)
    before = pixel(world, eye, (3.9, 0.1, 0.8)), pixel(world, eye, (3.9, 0.1, -0.78))
    world.add(ke.figure(), kind="player", position=(3, 0.05, 0))
    world.add(ke.Mesh.box(0.3), kind="ball", position=(1.6, 0, 1.75))
    assert pixel(world, eye, (3.9, 0.1, 0.8)).sum() < 0.7 * before[0].sum()
    assert np.array_equal(pixel(world, eye, (3.9, 0.1, -0.78)), before[1])


@pytest.mark.parametrize("source", ["area light", "sheet", "slab"])
def test_a_panel_shows_in_steel_as_the_sum_of_its_highlights_and_follows_its_power(source):
    world, square = ke.World(), 0.35**4
    steel = ke.Material(color=(1, 1, 1), metallic=1, roughness=0.35)
    world.add(ke.Mesh.box((8, 8, 0.2), material=steel), position=(0, 0, -0.1))
    if source == "area light":
        lamp = ke.AreaLight(position=(0, 0, 2), size=(1, 1), up=(0, 1, 0), intensity=1 / np.pi)
        world.add_light(lamp)
    else:
        corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) / 2
        sheet = ke.Mesh(corners, [(0, 1, 2), (0, 2, 3)])
        mesh = sheet if source == "sheet" else ke.Mesh.box((1, 1, 0.01))
        panel = world.add(mesh, position=(0, 0, 2), color=(0, 0, 0), emission=(1, 1, 1))
    world.bake_light()
    points = np.insert(np.indices((40, 40)).reshape(2, -1).T / 40 - 0.4875, 2, 2, axis=1)
    for place in np.array([(1.5, 0, 0), (1.2, 0.3, 0), (2.2, -0.2, 0)]):
        to_eye, distances = np.array([0.6, 0, 0.8]), np.linalg.norm(points - place, axis=1)
        to_light = (points - place) / distances[:, None]
        half = (to_light + to_eye) / np.linalg.norm(to_light + to_eye, axis=1)[:, None]
        facets = square / (np.pi * (half[:, 2] ** 2 * (square - 1) + 1) ** 2)
        expected = np.mean(facets / (4 * to_eye[2]) * to_light[:, 2] / distances**2)
        assert pixel(world, place + to_eye, place) == pytest.approx(expected, rel=0.15)
    if source == "area light":
        lamp.intensity = 0
    else:
        world.remove(panel)
    assert pixel(world, place + to_eye, place) == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_steel_shows_nothing_of_the_next_room_even_if_wall_and_glow_are_one_mesh(seed):
    world, random = room(), np.random.default_rng(seed)
    steel = ke.Material(metallic=1, roughness=random.uniform(0.05, 0.6))
    world.add(ke.Mesh.box((8, 5, 0.02), material=steel))
    wall, strip = ke.Mesh.box((0.08, 20, 20)), ke.Mesh.box((0.01, 1, 0.3))
    glow = ke.Material(emission=(1, 1, 1), emission_strength=50)
    strip = ke.Mesh(strip.vertices + np.array([-0.05, 0, 1]), strip.faces, material=glow)
    world.add(ke.Mesh.join([wall, strip]), yaw=random.uniform(-20, 20))
    world.add_light(ke.AreaLight(position=(-2, 0, 1), direction=(1, 0, 0), intensity=50))
    world.add_light(ke.PointLight(position=(-1.5, 0, 1), intensity=50))
    world.bake_light(seed=seed)
    slab(world, (1.5, 1, 0), (2, 1.5, 1), kind="crate")
    assert shown(world, (-3, 0, 1), (1, 0, -1)).min() > 0.1
    assert all_round(world, (2.5, 0, 1.5)).max() == 0
