"""Baked light against answers worked out by hand."""

import math

import numpy as np
import pytest

import keeneye as ke
from tests.lighting.rooms import ALBEDO, GREY, all_round, room, shown, slab

DOWN = (0, 0, -1)


def test_a_lamp_in_a_sphere_bounces_as_a_geometric_series():
    world = ke.World()
    world.add(ke.Mesh.sphere(2.5, segments=48), color=(GREY,) * 3)
    world.add_light(ke.PointLight(position=(0, 0, 0), intensity=2))
    world.bake_light()
    expected = 2 / 2.5**2 * sum(ALBEDO**bounce for bounce in range(1, 6))
    assert all_round(world, (0.3, 0.2, 0.1)) == pytest.approx(expected, rel=0.06)


@pytest.mark.parametrize("size", [(3, 3, 3), (20, 16, 4)])
def test_a_room_that_glows_all_over_lights_a_figure_evenly(size):
    """The large room has more glowing surface than the clusters hold."""
    world = room(size, color=0.0, emission=(GREY,) * 3)
    world.bake_light()
    world.add(ke.Mesh.sphere(0.3), kind="ball", position=(0.2, 0.1, 1.4), color=(1, 1, 1))
    view = ke.see(world, ke.Eye((-1, 0.1, 1.4), fov=20, size=(16, 16)))[0]
    assert view.radiance == pytest.approx(ALBEDO, rel=0.08)


def test_the_sky_lights_open_ground_fully_and_the_foot_of_a_black_wall_by_half():
    world = ke.World(sky=(GREY, GREY, 0))
    slab(world, (-40, -40, -1), (40, 40, 0), color=1)
    slab(world, (-40, -40, 0), (-39, 40, 6), color=0)
    world.bake_light()
    assert shown(world, (30, 0, 1), DOWN) == pytest.approx((ALBEDO, ALBEDO, 0), rel=0.04)
    open_share = (1 + 1 / math.hypot(1, 6)) / 2
    assert shown(world, (-38, 0, 1), DOWN)[0] == pytest.approx(ALBEDO * open_share, rel=0.12)
    before = shown(world, (30, 0, 1), DOWN)
    world.sky_intensity = 0.25
    assert shown(world, (30, 0, 1), DOWN) == pytest.approx(before / 4, rel=1e-4)


def _white_card(world, place):
    """It is added after the bake, so it bounces nothing."""
    slab(world, np.subtract(place, (0.05, 0.05, 0.01)), np.add(place, (0.05, 0.05, 0)), 1, kind="a")
    return shown(world, np.add(place, (0, 0, 0.2)), DOWN)[0]


def test_an_area_light_gives_the_form_factor_of_a_rectangle():
    world = room((8, 8, 4), color=0.0)
    world.add_light(ke.AreaLight(position=(0, 0, 3.5), size=(3, 2), up=(0, 1, 0), intensity=6))
    world.bake_light()
    a, b = 1.5 / 2, 1 / 2  # the half sides, over the distance
    over_a, over_b = math.hypot(1, a), math.hypot(1, b)
    form = 2 / math.pi * (a / over_a * math.atan(b / over_a) + b / over_b * math.atan(a / over_b))
    assert _white_card(world, (0, 0, 1.5)) == pytest.approx(math.pi * 6 / 6 * form, rel=0.08)


@pytest.mark.parametrize("seed", range(3))
def test_a_small_bulb_lights_a_room_without_speckle(seed):
    random, world = np.random.default_rng(seed), room((8, 8, 4), color=0.0)
    radius, place = random.uniform(0.01, 0.06), np.array([*random.uniform(-1, 1, 2), 3.5])
    glow = ke.Material(color=(0, 0, 0), emission=(1, 1, 1), emission_strength=1 / radius**2)
    world.add(ke.Mesh.sphere(radius, segments=24, material=glow), position=place)
    world.bake_light(seed=seed)
    for card in random.uniform((-2, -2, 0.5), (2, 2, 1.5), (8, 3)):
        distance = math.dist(card, place)
        assert _white_card(world, card) == pytest.approx((3.5 - card[2]) / distance**3, rel=0.15)


@pytest.mark.parametrize("thickness", [0, 1e-4, 0.02])
def test_a_glowing_sheet_shines_once_from_each_side(thickness):
    world, box = room((8, 8, 4), color=0.0), ke.Mesh.box(1)
    sheet = ke.Mesh(box.vertices * (0.4, 0.4, thickness), box.faces)
    world.add(sheet, position=(0, 0, 3.5), color=(0, 0, 0), emission=(1, 1, 1))
    world.bake_light()
    assert _white_card(world, (0, 0, 1)) == pytest.approx(0.4**2 / math.pi / 2.5**2, rel=0.1)


@pytest.mark.parametrize("glowing", [False, True])
def test_a_strip_just_under_a_ceiling_lights_the_room_by_its_bounce(glowing):
    """All its upward light is bounced, so the ceiling acts as a dimmer strip that shines down."""
    world, size = room((8, 8, 4), color=0.0), (1.0, 0.1)
    slab(world, (-3, -3, 3.7), (3, 3, 3.8))
    if glowing:
        corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * (*size, 0) / 2
        strip = ke.Mesh(corners, [(0, 1, 2), (0, 2, 3)])
        world.add(strip, position=(0, 0, 3.55), color=(0, 0, 0), emission=(1, 1, 1))
    else:
        options = {"direction": (0, 0, 1), "size": size, "up": (0, 1, 0)}
        world.add_light(ke.AreaLight(position=(0, 0, 3.55), intensity=0.1 / math.pi, **options))
    world.bake_light()
    hidden = glowing * 0.05 / math.hypot(0.05, 0.15)  # the share of the bounce behind the strip
    expected = 0.1 / math.pi * ((1 - hidden) * ALBEDO / 3.2**2 + glowing / 3.05**2)
    assert _white_card(world, (0, 0, 0.5)) == pytest.approx(expected, rel=0.12)


@pytest.mark.parametrize("seed", range(4))
def test_a_ceiling_is_brightest_just_above_a_tube(seed):
    """A long tube of radius r, at a depth h, fills r h / (h² + x²) of the ceiling's view."""
    world, random = ke.World(), np.random.default_rng(seed)
    slab(world, (-2, -2, 3), (2, 2, 3.1))
    slab(world, (-2, -2, random.uniform(0, 0.5)), (2, 2, 0.6), color=0)
    radius, depth, y = 0.02, random.uniform(0.1, 0.2), random.uniform(-0.5, 0.5)
    turns = np.arange(16) * np.pi / 8
    ring = np.column_stack([np.zeros(16), np.cos(turns), np.sin(turns)]) * radius
    faces = [(i, (i + 1) % 16, i + 16) for i in range(16)]
    faces += [((i + 1) % 16, (i + 1) % 16 + 16, i + 16) for i in range(16)]
    tube = ke.Mesh(np.concatenate([ring - (1.5, 0, 0), ring + (1.5, 0, 0)]), faces)  # noqa: RUF005
    world.add(tube, position=(0, y, 3 - depth), color=(0, 0, 0), emission=(1, 1, 1))
    world.bake_light(seed=seed)
    for aside in (0, 0.1, -0.2, 0.35):
        lit = [shown(world, (x, y + aside, 2.95), (0, 0, 1))[0] for x in np.linspace(-0.5, 0.5, 9)]
        expected = ALBEDO * radius * depth / (depth**2 + aside**2)
        assert np.mean(lit) == pytest.approx(expected, rel=0.3)


def test_a_small_bright_cloud_gives_all_its_light():
    pixels = np.zeros((64, 128))
    pixels[12:16, 8::16] = 1
    world = ke.World(sky=ke.Texture(pixels))
    slab(world, (-20, -20, -1), (20, 20, 0), color=1)
    world.bake_light()
    angles = (np.arange(64) + 0.5) * np.pi / 64
    expected = pixels.mean(axis=1) @ np.sin(2 * angles).clip(min=0) * np.pi / 64
    view = ke.see(world, ke.Eye((0, 0, 10), DOWN, size=(16, 16)))[0]
    assert view.radiance.mean() == pytest.approx(expected, rel=0.1)
