"""Lamps in shades, cans and glass, and the sun on blinds and panes."""

import math

import numpy as np
import pytest

import keeneye as ke
from keeneye.core.color import to_linear
from tests.lighting.rooms import ALBEDO, GREY, all_round, room, shown, slab

DOWN = (0, 0, -1)
PAPER = ke.Material(color=(0.9, 0.9, 0.9), translucency=0.6)
PASSED, RETURNED = float(to_linear(0.9)) * np.array([0.6, 0.4])
GLASS = ke.Material(color=(1, 1, 1), transmission=1, specular=0.04, roughness=0, clamp=10)


def sheet(size, material):
    corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * size / 2
    return ke.Mesh(corners, [(0, 1, 2), (0, 2, 3)], material=material)


def light_on_card(world, place, grey=1.0):
    """It is added after the bake, so it bounces nothing."""
    low, high = np.subtract(place, (0.05, 0.05, 0.01)), np.add(place, (0.05, 0.05, 0))
    card = slab(world, low, high, grey, kind="a")
    light = shown(world, np.add(place, (0, 0, 0.2)), DOWN)[0] / to_linear(grey)
    world.remove(card)
    return light


def skylight(mesh):
    """A black room under the sun, with `mesh` over a hole of 1 m² at a height of 3 m."""
    world = ke.World()
    slab(world, (-4, -4, -0.2), (4, 4, 0), color=0)
    for low, high in (((-9, -9), (-0.5, 9)), ((0.5, -9), (9, 9))):
        slab(world, (*low, 3.02), (*high, 3.04), color=0)
        slab(world, (*low[::-1], 3.02), (*high[::-1], 3.04), color=0)
    world.add(mesh, position=(0, 0, 3))
    world.add_light(ke.SunLight(direction=DOWN))
    return world


@pytest.mark.parametrize("seed", range(2))
def test_a_paper_ball_lets_out_a_geometric_series_which_follows_its_lamp(seed):
    world, random = room((8, 8, 4), color=0.0), np.random.default_rng(seed)
    world.add(ke.Mesh.sphere(0.3, segments=24, material=PAPER), position=(0, 0, 3))
    lamp = ke.PointLight(position=(0, 0, 3), intensity=1)
    world.add_light(lamp)
    world.bake_light(seed=seed)
    for card in random.uniform((-2, -2, 0.3), (2, 2, 1.2), (4, 3)):
        bare = (3 - card[2]) / math.dist(card, (0, 0, 3)) ** 3
        assert light_on_card(world, card) == pytest.approx(bare * PASSED / (1 - RETURNED), rel=0.15)
    lamp.intensity = 0
    assert light_on_card(world, (0, 0, 1)) == pytest.approx(0, abs=1e-7)


def test_a_glowing_bulb_shines_through_its_paper_ball():
    world = room((8, 8, 4), color=0.0)
    world.add(ke.Mesh.sphere(0.5, segments=24, material=PAPER), position=(0, 0, 3))
    glow = ke.Material(color=(0, 0, 0), emission=(1, 1, 1), emission_strength=1 / 0.04**2)
    world.add(ke.Mesh.sphere(0.04, segments=24, material=glow), position=(0, 0, 3))
    world.bake_light()
    expected = PASSED / (1 - RETURNED) / 2**2
    assert light_on_card(world, (0, 0, 1)) == pytest.approx(expected, rel=0.2)


def test_a_blind_glows_in_the_sun_and_lights_the_room_as_a_panel():
    world = skylight(sheet(1.2, PAPER))
    world.bake_light()
    assert shown(world, (0, 0, 2), (0, 0, 1)) == pytest.approx(PASSED, rel=0.05)
    for x in (0, 2):
        expected = PASSED / math.pi * 2.5**2 / (2.5**2 + x**2 + 1 / math.pi) ** 2
        assert light_on_card(world, (x, 0, 0.5)) == pytest.approx(expected, rel=0.15)


def test_a_thick_blind_passes_what_its_two_faces_do():
    world = skylight(ke.Mesh.box((1.2, 1.2, 0.01), material=PAPER))
    world.bake_light()
    through = PASSED**2 / (1 - RETURNED**2)
    assert shown(world, (0, 0, 2), (0, 0, 1)) == pytest.approx(through, rel=0.05)
    expected = through / math.pi / (2.5**2 + 1 / math.pi)
    assert light_on_card(world, (0, 0, 0.5)) == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize(
    ("material", "share"), [(PAPER, PASSED), (ke.Material(color=(1, 1, 1), frosting=1), 1)]
)
def test_the_sky_shines_through_a_roof_that_hides_it(material, share):
    world = ke.World(sky=(1, 1, 1))
    slab(world, (-15, -15, -0.2), (15, 15, 0), color=0)
    roof = world.add(sheet(30, material), position=(0, 0, 1.3))
    world.bake_light()
    assert light_on_card(world, (0, 0, 0.5)) == pytest.approx(share, rel=0.08)
    assert ke.see(world, ke.Eye((0, 0, 1), (0, 0, 1), size=(1, 1)))[0].ids[0, 0] == roof.id


@pytest.mark.parametrize("material", [PAPER, GLASS, ke.Material(frosting=1)])
def test_no_light_leaks_through_a_wall_with_a_sheet_on_each_side(material):
    world = room()
    slab(world, (-0.04, -2.5, 0), (0.04, 2.5, 3))
    for x in (-0.06, 0.06):
        world.add(ke.Mesh.box((0.002, 2, 2), material=material), position=(x, 0, 1.5))
    world.add_light(ke.PointLight(position=(-0.3, 0, 1.5), intensity=5))
    world.add_light(ke.SunLight(direction=(1, 0, -0.3)))
    world.bake_light()
    assert all_round(world, (-2, 0, 1.5)).mean() > 0.01
    assert all_round(world, (2, 0, 1.5)).max() == 0


def test_a_lamp_in_a_hood_lights_the_floor_as_an_integrating_sphere_does():
    """Every part of a sphere lights every other alike, so each bounce keeps the same share."""
    world, ball = room((8, 8, 4), color=0.0), ke.Mesh.sphere(0.2, segments=32)
    kept = ball.vertices[ball.faces][..., 2].min(axis=1) > -0.17
    rim = -ball.vertices[ball.faces[kept]][..., 2].min() / 0.2
    world.add(ke.Mesh(ball.vertices, ball.faces[kept]), position=(0, 0, 3.5), color=(GREY,) * 3)
    world.add_light(ke.PointLight(position=(0, 0, 3.5), intensity=0.5))
    world.bake_light()
    walls = (1 + rim) / 2
    radiance = 0.5 / 0.2**2 * ALBEDO * sum((ALBEDO * walls) ** each for each in range(4))
    intensity = radiance * 0.2**2 * (1 - rim**2)  # of the opening, as a disc
    for turn in range(3):  # These places are out of the lamp's own beam.
        place = 2.4 * math.cos(2 * turn), 2.4 * math.sin(2 * turn), 0.8
        height = 3.5 - 0.2 * rim - 0.8
        expected = intensity * height**2 / (height**2 + 2.4**2) ** 2
        assert light_on_card(world, place) == pytest.approx(expected, rel=0.25)


# Cycles 4.5 with its defaults: the light 1 m under a lamp in a glass ball of radius 0.2 m, over
# that of the bare lamp. Each row has the ball's faces, the albedo, the watts, and that ratio.
IN_CYCLES = [
    (1, 0.6, 1, 1.76),
    (1, 0.6, 60, 0.30),
    (1, 0.1, 60, 0.72),
    (1, 0.1, 240, 0.36),
    (2, 0.6, 1, 0.76),
    (2, 0.6, 60, 0.15),
    (2, 0.1, 15, 0.44),
]


@pytest.mark.parametrize(("faces", "albedo", "watts", "ratio"), IN_CYCLES)
@pytest.mark.parametrize("eye", [(0, 0, 0.2), (5, 0, 4)])
def test_a_lamp_in_clamped_glass_gives_what_it_does_in_cycles(faces, albedo, watts, ratio, eye):
    world, intensity = ke.World(ambient=0), watts / (4 * math.pi**2)
    for radius in (0.2, 0.195)[:faces]:
        world.add(ke.Mesh.sphere(radius, segments=48, material=GLASS), position=(0.01, 0.02, 1))
    world.add_light(ke.PointLight(position=(0.01, 0.02, 1), intensity=intensity))
    slab(world, (-1, -1, -1), (1, 1, 0), color=1.055 * albedo ** (1 / 2.4) - 0.055)
    radiance = ke.see(world, ke.Eye(eye, np.negative(eye), size=(1, 1)))[0].radiance[0, 0, 0]
    assert radiance / albedo / intensity == pytest.approx(ratio, rel=0.25)


def test_the_sun_passes_plain_glass_as_a_sharp_patch_and_clamped_glass_as_a_soft_one():
    plain = ke.Material(color=(1, 1, 1), transmission=1, specular=0.04)
    worlds = [skylight(ke.Mesh.box((1.2, 1.2, 0.01), material=each)) for each in (plain, GLASS)]
    for world in worlds:
        world.bake_light()
    assert light_on_card(worlds[0], (0, 0, 0.5)) == pytest.approx(0.96**2, rel=0.01)
    assert light_on_card(worlds[0], (1, 0, 0.5)) < 0.001
    radii = np.arange(0.1, 3.5, 0.2)
    rings = np.array([light_on_card(worlds[1], (each, 0, 0.5)) for each in radii])
    assert 0.1 * rings[0] < rings[5] < 0.6 * rings[0]
    assert np.sum(rings * 2 * np.pi * radii * 0.2) == pytest.approx(0.74, rel=0.2)  # as in Cycles


# Cycles 4.5 again: the light on a grey card 1 m from 40 W in a lantern of thick panes, 30 cm wide,
# over that of the bare lamp. Each row has the card's angle up and round, the lamps in the level,
# and that ratio, which for many lamps is a mean over seven layouts.
@pytest.mark.parametrize(
    ("up", "around", "lamps", "ratio"),
    [(0, 3, 1, 0.18), (20, 38, 1, 0.18), (35, 38, 1, 0.16), (0, 22, 6, 0.14), (0, 22, 24, 0.11)],
)
def test_a_lantern_gives_what_it_does_in_cycles(up, around, lamps, ratio):
    world, intensity = ke.World(ambient=0), 40 / (4 * math.pi**2)
    world.add(ke.Mesh.box((0.004, 0.3, 0.4), material=GLASS), position=(0.15, 0, 0))
    world.add_light(ke.PointLight(position=(0, 0, 0), intensity=intensity, diameter=0.06))
    for number in range(1, lamps):
        world.add_light(ke.PointLight(position=(-3 * number, 0, 0), range=1))
    up, around = np.radians([up, around])
    place = np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    world.add(ke.Mesh.sphere(0.01, segments=48), position=1.01 * place, color=(0.797,) * 3)
    radiance = ke.see(world, ke.Eye(0.9 * place, place, size=(1, 1)))[0].radiance[0, 0, 0]
    assert radiance / 0.6 / intensity == pytest.approx(ratio, rel=0.17)


@pytest.mark.parametrize("glowing", [False, True])
def test_an_eye_sees_a_lamp_through_a_thick_pane_no_brighter_than_the_clamp(glowing):
    world = ke.World(ambient=0)
    world.add(ke.Mesh.box((0.004, 0.3, 0.4), material=GLASS), position=(0.15, 0, 0))
    world.add_light(
        ke.PointLight(position=(0, 0, 0), intensity=1e-9 if glowing else 1, diameter=0.06)
    )
    if glowing:
        glow = ke.Material(color=(0, 0, 0), emission=(1, 1, 1), emission_strength=300)
        world.add(ke.Mesh.sphere(0.03, material=glow))
    image = ke.see(world, ke.Eye((2, 0, 0), (-1, 0, 0), fov=6, size=(64, 64)))[0].radiance[..., 0]
    disc = np.pi * (0.03 / 2 / np.tan(np.radians(3)) * 32) ** 2  # in pixels
    assert image.max() == pytest.approx(10, rel=0.05)
    assert image.sum() == pytest.approx(10 * disc, rel=0.3)
