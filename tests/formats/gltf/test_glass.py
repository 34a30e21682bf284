"""What shows through metal and rough glass (KHR_materials_transmission)."""

import math

import numpy as np
import pytest

import keeneye as ke
from keeneye.core.color import to_linear

# A wall at x = 2. Its u runs from 0 at y = 2 to 1 at y = -2.
WALL = [(2, -2, -2), (2, -2, 2), (2, 2, 2), (2, 2, -2)]
UVS = {"TEXCOORD_0": [(0, 1), (1, 1), (1, 0), (0, 0)], "TEXCOORD_1": [(0.5, 0.5)] * 4}
QUARTERS = (1.5, 0.5, -0.5, -1.5)


def glazed(gltf, glass=None, ior=1.5, **physical):
    extensions = {
        "KHR_materials_transmission": {"transmissionFactor": 1} | (glass or {}),
        "KHR_materials_ior": {"ior": ior},
    }
    return gltf.add("materials", pbrMetallicRoughness=physical, extensions=extensions)


def wall(gltf, *args, **physical):
    material = glazed(gltf, *args, **physical)
    gltf.node(mesh=gltf.mesh(WALL, [0, 1, 2, 0, 2, 3], UVS, material=material))
    return gltf.load()


def shown(world):
    """For each quarter of the wall, the share of a white sky that is seen through it."""
    world.ambient, world.sky = 0, (1, 1, 1)
    eyes = [ke.Eye((1.99, y, 0), (1, 0, 0), fov=1, size=(1, 1)) for y in QUARTERS]
    return [float(to_linear(view.color[0, 0, 0])) for view in ke.see(world, eyes)]


def row(gltf, *texels):
    return {"index": gltf.texture([texels], sampler=gltf.add("samplers", magFilter=9728))}


def within_four_degrees(roughness):
    """By summing the specification's distribution over the tilts of its facets."""
    tilts = (np.arange(400_000) + 0.5) / 400_000 * np.pi / 2
    square = roughness**4
    density = square / (np.pi * (np.cos(tilts) ** 2 * (square - 1) + 1) ** 2)
    weights = density * np.cos(tilts) * np.sin(tilts)
    return weights[2 * tilts < np.radians(4)].sum() / weights.sum()


@pytest.mark.parametrize(
    ("physical", "is_seen"),
    [
        ({}, False),
        ({"metallicFactor": 1, "roughnessFactor": 0}, False),
        ({"metallicFactor": 0}, False),
        ({"metallicFactor": 0, "roughnessFactor": 0.5}, False),
        ({"metallicFactor": 0, "roughnessFactor": 0.1}, True),
        ({"metallicFactor": 0, "roughnessFactor": 0}, True),
    ],
)
def test_a_figure_is_seen_only_through_smooth_glass(gltf, physical, is_seen):
    world = wall(gltf, **physical)
    thief = world.add(ke.figure(), kind="npc", position=(6, 0, -1))
    assert (ke.visibility(world, ke.Eye((0, 0, 0)), thief).pixels > 0) == is_seen


@pytest.mark.parametrize("roughness", [0.05, 0.1, 0.2, 0.3, 0.4])
def test_what_shows_is_what_is_neither_metal_nor_scattered(gltf, roughness):
    glass = {"transmissionFactor": 0.9}
    world = wall(gltf, glass, metallicFactor=0.25, roughnessFactor=roughness)
    expected = 0.9 * 0.75 * within_four_degrees(roughness)
    assert shown(world) == pytest.approx([expected] * 4, abs=0.005)


@pytest.mark.parametrize(("ior", "share"), [(1, 1), (0, 0), (2.4, 0)])
def test_a_rough_surface_that_bends_no_light_is_clear(gltf, ior, share):
    assert shown(wall(gltf, ior=ior, metallicFactor=0)) == pytest.approx([share] * 4, abs=0.005)


def test_one_texture_makes_a_pane_a_metal_frame_and_frosting(gltf):
    finish = row(gltf, (9, 0, 0), (9, 0, 255), (9, 255, 0), (9, 102, 51))
    world = wall(gltf, roughnessFactor=0.5, metallicRoughnessTexture=finish)
    assert shown(world) == pytest.approx([1, 0, 0, 0.8 * within_four_degrees(0.2)], abs=0.005)
    eyes = [ke.Eye((1, y, 0), (1, 0, 0), size=(1, 1)) for y in QUARTERS]
    assert [view.ids[0, 0] for view in ke.see(world, eyes)] == [0, 1, 1, 0]


def test_textures_of_different_sizes_multiply(gltf):
    mask = row(gltf, (255, 0, 0), (51, 0, 0), (255, 0, 0), (0, 0, 0))
    finish = row(gltf, (0, 0, 0), (0, 0, 102))
    world = wall(gltf, {"transmissionTexture": mask}, metallicRoughnessTexture=finish)
    assert shown(world) == pytest.approx([1, 0.2, 0.6, 0], abs=0.005)


def test_a_roughness_texture_with_other_uvs_than_the_mask_counts_by_its_mean(gltf):
    mask = row(gltf, (255, 0, 0), (0, 0, 0))
    finish = row(gltf, (0, 0, 0), (0, 0, 102)) | {"texCoord": 1}
    world = wall(gltf, {"transmissionTexture": mask}, metallicRoughnessTexture=finish)
    assert shown(world) == pytest.approx([0.8, 0.8, 0, 0], abs=0.005)


def test_a_wall_whose_panes_cannot_be_read_is_solid(gltf):
    mask = {"index": gltf.add("textures", source=gltf.add("images", uri="gone.png"))}
    with pytest.warns(ke.KeeneyeWarning, match="left out"):
        world = wall(gltf, {"transmissionTexture": mask}, metallicFactor=0, roughnessFactor=0)
    assert shown(world) == [0] * 4


@pytest.mark.parametrize(("metallic", "light"), [(0, 0.25 * 0.96), (1, 0)])  # Glass mirrors 4%.
def test_a_lamp_shines_out_of_a_frosted_globe_but_not_a_metal_one(gltf, metallic, light):
    ball, material = ke.Mesh.sphere(0.1), glazed(gltf, metallicFactor=metallic)
    globe = gltf.mesh(ball.vertices, ball.faces.ravel(), material=material)
    gltf.node(mesh=globe, translation=[0, 2, 0])
    gltf.light("lamp", {"translation": [0, 2, 0]}, type="point", intensity=math.pi)
    world = gltf.load()
    world.ambient = 0
    world.add(ke.Mesh.box((4, 4, 0)), color=(1, 1, 1))
    floor = ke.see(world, ke.Eye((0, 0, 1), (0, 0, -1), size=(1, 1)))[0].color
    assert to_linear(floor[0, 0, 0]) == pytest.approx(light, abs=0.005)


@pytest.mark.parametrize(("metallic", "light"), [(0, 0.96), (1, 0)])
def test_the_sun_shines_through_a_frosted_wall_that_hides_what_is_behind_it(gltf, metallic, light):
    world = wall(gltf, metallicFactor=metallic)
    assert shown(world) == pytest.approx([0] * 4, abs=0.005)
    world.ambient = 0
    world.add_light(ke.SunLight(direction=(1, 0, 0)))
    world.add(ke.Mesh.box(0.2), position=(5, 0, 0), color=(1, 1, 1))
    assert ke.see(world, ke.Eye((4.5, 0, 0), fov=2))[0].radiance == pytest.approx(light)
