"""Cycles' glass of one face, which bends light and does not bend it back."""

import numpy as np
import pytest

import keeneye as ke
from tests.lighting.rooms import shown, slab
from tests.lighting.test_fixtures import GLASS, light_on_card, sheet, skylight

WHITE = (1, 1, 1)


def single_face(size, *, facing_down):
    corners = sheet(size, GLASS).vertices * (1, -1 if facing_down else 1, 1)
    return ke.Mesh(corners, [(0, 1, 2), (0, 2, 3)], material=GLASS)


def upward(degrees):
    return np.sin(np.radians(degrees)), 0, np.cos(np.radians(degrees))


def under_glass(sky, *, facing_down):
    """Black ground, with a wide face of glass 1.5 m above it."""
    world = ke.World(sky=sky)
    slab(world, (-12, -12, -0.2), (12, 12, 0), color=0)
    world.add(single_face(24, facing_down=facing_down), position=(0, 0, 1.5))
    world.bake_light()
    return world


def test_from_the_front_the_sky_near_the_normal_fills_the_view_and_gives_more_light():
    pixels = np.zeros((90, 180, 3), np.uint8)
    pixels[:22] = 255  # within 44 degrees of the zenith, which is half of the open sky's light
    world = under_glass(ke.Texture(pixels), facing_down=True)
    assert shown(world, (0, 0, 1), upward(65)) == pytest.approx(1, abs=0.15)
    # The integral of Walter's BTDF over that cap, at Filter Glossy's alpha. Unbent, it is 0.44.
    assert light_on_card(world, (0, 0, 0.5)) == pytest.approx(0.639, rel=0.07)


def test_from_behind_it_is_a_mirror_beyond_the_critical_angle():
    world = under_glass(WHITE, facing_down=False)
    assert shown(world, (0, 0, 1), upward(10)) == pytest.approx(0.96, abs=0.03)
    assert shown(world, (0, 0, 1), upward(45)).max() < 0.02
    # Smooth glass of index 1.5 lets out 0.404 of diffuse light.
    assert light_on_card(world, (0, 0, 0.5)) == pytest.approx(0.404, rel=0.15)


def test_a_thick_pane_is_no_mirror():
    world = ke.World(sky=WHITE)
    world.add(ke.Mesh.box((9, 9, 0.01), material=GLASS), position=(0, 0, 1.5))
    world.add_light(ke.PointLight(position=(0, 0, -9), range=1))
    assert shown(world, (0, 0, 1), upward(60)).min() > 0.8


def test_probes_inside_a_thick_pane_do_not_darken_what_is_beside_it():
    world = ke.World(sky=WHITE)
    slab(world, (-4, -4, -0.2), (4, 4, 0), color=0)
    world.add(ke.Mesh.box((8, 8, 0.3), material=GLASS), position=(0, 0, 1))
    world.bake_light()
    assert light_on_card(world, (0, 0, 1)) > 0.6  # One face alone would leave 0.4.


def test_the_sun_is_bent_away_from_the_normal_on_leaving_glass_and_toward_it_on_entering():
    def brightest(facing_down):
        world = skylight(single_face(1.2, facing_down=facing_down))
        world.lights[0].direction = np.multiply(upward(35), (1, 1, -1))
        world.bake_light()
        places = np.arange(0, 3.5, 0.25)
        light = np.array([light_on_card(world, (x, 0, 0.5)) for x in places])
        return np.degrees(np.arctan2(places[np.argmax(light * np.hypot(places, 2.5) ** 3)], 2.5))

    assert 20 < brightest(False) < 30 < 40 < brightest(True) < 59  # Snell's are 22 and 59.
