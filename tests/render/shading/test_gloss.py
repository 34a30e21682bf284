"""Gloss and metal, against the microfacet model with Fresnel's own equations."""

import numpy as np
import pytest

import keeneye as ke
from keeneye.core.color import to_linear
from tests.lighting.rooms import room, shown, slab

UP = np.array([0.0, 0.0, 1.0])


def fresnel(cosine, ior=1.5):
    inside = np.sqrt(1 - (1 - cosine**2) / ior**2)
    across = (cosine - ior * inside) / (cosine + ior * inside)
    along = (ior * cosine - inside) / (ior * cosine + inside)
    return (across**2 + along**2) / 2


def brdf(to_eye, to_light, roughness):
    """Of black plastic that faces up."""
    square, half = roughness**4, to_eye + to_light
    half = half / np.linalg.norm(half, axis=-1, keepdims=True)
    facets = square / (np.pi * (half[..., 2] ** 2 * (square - 1) + 1) ** 2)
    seen, lit = to_eye[2], to_light[..., 2]
    hidden = sum(np.sqrt(1 + square * (1 / each**2 - 1)) - 1 for each in (seen, lit)) / 2
    return fresnel(half @ to_eye) * facets / (1 + hidden) / (4 * seen * lit)


def toward(height, turn):
    ring = np.sqrt(1 - height**2)
    return np.stack([ring * np.cos(turn), ring * np.sin(turn), height + 0 * turn], axis=-1)


def floor_of(material, **options):
    world = ke.World(ambient=0, **options)
    world.add(ke.Mesh.box((12, 12, 0.2), material=material), position=(0, 0, -0.1))
    return world


def seen_from(world, to_eye):
    return ke.see(world, ke.Eye(to_eye, -to_eye, size=(1, 1)))[0].radiance[0, 0]


@pytest.mark.parametrize("seed", range(12))
def test_a_highlight_is_that_of_rough_plastic(seed):
    random = np.random.default_rng(seed)
    roughness, (to_eye, to_sun) = random.uniform(0.2, 0.8), toward(*random.uniform(0.2, 1, (2, 2)))
    to_sun *= (-1, -1, 1)
    world = floor_of(ke.Material(color=(0, 0, 0), specular=0.04, roughness=roughness))
    world.add_light(ke.SunLight(direction=-to_sun, angle=0))
    expected = np.pi * brdf(to_eye, to_sun, roughness) * to_sun[2]
    assert seen_from(world, to_eye) == pytest.approx(expected, rel=0.08)


@pytest.mark.parametrize("roughness", [0.3, 0.5, 0.9])
def test_an_even_sky_shows_in_black_plastic_as_the_sum_of_its_highlights(roughness):
    world = floor_of(
        ke.Material(color=(0, 0, 0), specular=0.04, roughness=roughness), sky=(1, 1, 1)
    )
    world.bake_light()
    heights, turns = (np.indices((400, 800)) + 0.5) / 400
    sky = toward(heights, turns * np.pi)
    for to_eye in toward(np.array([0.2, 0.5, 0.95]), 0.3):
        expected = 2 * np.pi * np.mean(brdf(to_eye, sky, roughness) * heights)
        assert seen_from(world, to_eye) == pytest.approx(expected, rel=0.12)


@pytest.mark.parametrize("finish", [{"metallic": 1}, {"specular": 0.04}])
def test_a_white_floor_neither_makes_nor_loses_light(finish):
    world = floor_of(ke.Material(color=(1, 1, 1), roughness=0.4, **finish), sky=(1, 1, 1))
    world.bake_light()
    for to_eye in toward(np.array([0.15, 0.5, 0.95]), 1.0):
        assert seen_from(world, to_eye) == pytest.approx(1, rel=0.05)


def test_metal_has_its_own_colour_and_no_diffuse_light():
    world = floor_of(ke.Material(color=(1, 0.7, 0.3), metallic=1, roughness=0.2))
    world.add_light(ke.SunLight(direction=(0, 0, -1)))
    glint = seen_from(world, UP)
    assert glint / glint[0] == pytest.approx(to_linear((1, 0.7, 0.3)), rel=0.01)
    assert seen_from(world, toward(0.5, 0.0)).max() < 1e-4 * glint[0]


def test_a_texture_says_where_the_metal_is():
    halves = ke.Texture([[(1.0, 1.0, 0.0), (1.0, 1.0, 1.0)]], smooth=False)
    material = ke.Material(metallic=1, roughness=0.1, metallic_roughness_texture=halves)
    world = floor_of(material)
    world.add_light(ke.SunLight(direction=(1, 0, -1)))
    places = [(x, y, 1) for x in (-3, 3) for y in (-3, 3)]
    greys = sorted(shown(world, place, -UP)[0] for place in places)
    assert greys == pytest.approx([0, 0, *[to_linear(0.8) * 0.5**0.5] * 2], abs=0.002)


def test_ambient_light_shows_the_colour_of_any_finish():
    material = ke.Material(color=(0.9, 0.5, 0.1), metallic=0.5, specular=0.1, translucency=0.5)
    world = floor_of(material)
    world.ambient = 1
    world.add_light(ke.PointLight(position=(50, 0, 1), range=1))
    assert seen_from(world, toward(0.3, 0.0)) == pytest.approx(to_linear(material.color), rel=1e-5)


def test_gloss_on_a_prop_changes_no_bit_of_the_matte_things_round_it():
    def view_with(material):
        world = room()
        world.add_light(ke.PointLight(position=(0, 1, 2.5), intensity=4))
        world.bake_light()
        ball = world.add(ke.Mesh.sphere(0.4, material=material), kind="a", position=(1, 0, 1))
        view = ke.see(world, ke.Eye((-1, 0, 1), size=(61, 47)))[0]
        return view.radiance, view.ids == ball.id

    (matte, on_ball), (glossy, _) = map(view_with, (ke.Material(), ke.Material(specular=0.04)))
    assert np.array_equal(matte[~on_ball], glossy[~on_ball])
    assert (matte[on_ball] != glossy[on_ball]).all()


def test_a_steel_floor_mirrors_the_lit_wall_and_follows_its_lamp_but_shows_no_figure():
    world = room(color=0.0)
    steel = ke.Material(color=(1, 1, 1), metallic=1, roughness=0.1)
    world.add(ke.Mesh.box((8, 5, 0.02), material=steel))
    slab(world, (3.9, -2.5, 0), (4, 2.5, 3), color=1)
    lamp = ke.AreaLight(position=(1.5, 0, 2), direction=(1, 0, 0), intensity=5)
    world.add_light(lamp)
    world.bake_light()
    wall = shown(world, (3, 0, 0.42), (1, 0, 0.4))
    mirrored = shown(world, (1, 0, 0.4), (1, 0, -0.4))
    assert mirrored == pytest.approx(wall, rel=0.1)
    assert shown(world, (3, 0, 0.4), (-1, 0, -0.4)).max() < 0.05 * wall[0]
    world.add(ke.figure(), kind="player", position=(3, 0, 0))
    assert np.array_equal(shown(world, (1, 0, 0.4), (1, 0, -0.4)), mirrored)
    lamp.intensity /= 4
    assert shown(world, (1, 0, 0.4), (1, 0, -0.4)) == pytest.approx(mirrored / 4, rel=1e-3)


def test_a_low_sun_on_a_dark_polished_floor_bounces_onward_and_not_back():
    world = floor_of(ke.Material(color=(0, 0, 0), specular=0.08, roughness=0.3))
    world.add_light(ke.SunLight(direction=(1, 0, -0.6)))
    world.bake_light()
    world.remove_light(world.lights[0])
    world.add_light(ke.SunLight(direction=(1, 0, -0.6), shadows=False))
    slab(world, (-0.2, -0.2, 0.8), (0.2, 0.2, 1.2), color=1, kind="box")
    direct = 1 / np.hypot(1, 0.6)
    onward, back = shown(world, (-1, 0, 1), (1, 0, 0)) - direct, shown(world, (1, 0, 1), (-1, 0, 0))
    assert onward[0] > 5 * back[0] >= 0
    assert onward[0] > 0.02


@pytest.mark.parametrize("wrong", [{"specular": 2}, {"roughness": -1}, {"clamp": 0}])
def test_a_finish_out_of_range_is_refused(wrong):
    with pytest.raises(ke.InputError, match=next(iter(wrong))):
        ke.Material(**wrong)
