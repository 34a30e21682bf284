import warnings

import numpy as np
import pytest

import keeneye as ke

BLENDER = "Khronos glTF Blender I/O v4.5.51"
LIGHT = 51  # of 255: a linear 0.2
SHOWN = 89  # in sRGB, half of that


def add_box(gltf, size, at=(0, 0, 0), uvs=(0.5, 0.5), **material):
    """`at` is the middle of its base, and both it and `size` have Y up."""
    box = ke.Mesh.box((1, 1, 1))
    points = (box.vertices - box.vertices.mean(axis=0) + (0, 0.5, 0)) * size + at
    attributes = {"TEXCOORD_0": [(0, 0)] * len(points), "TEXCOORD_1": [uvs] * len(points)}
    index = gltf.add("materials", **material)
    gltf.node(mesh=gltf.mesh(points, box.faces.ravel(), attributes, material=index))


def baked(gltf, way):
    """A material with an albedo of 0.5, under a light of 0.2."""
    grey = {"baseColorFactor": [0.5, 0.5, 0.5, 1], "metallicFactor": 0}
    matte = {"KHR_materials_specular": {"specularFactor": 0}}
    use = {"index": gltf.texture([[LIGHT if way == "occlusion" else SHOWN]]), "texCoord": 1}
    glow = {"emissiveFactor": [1, 1, 1], "emissiveTexture": use}
    return {
        "occlusion": {"pbrMetallicRoughness": grey, "occlusionTexture": use, "extensions": matte},
        "emission": {"pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0, 1]}, **glow},
        "emission over colour": {"pbrMetallicRoughness": grey, **glow},
        "unlit": {
            "pbrMetallicRoughness": {"baseColorTexture": use},
            "extensions": {"KHR_materials_unlit": {}},
        },
    }[way]


def radiance(world, position, direction):
    return ke.see(world, ke.Eye(position, direction, size=(1, 1)))[0].radiance[0, 0]


def light_on_a_card(world, facing, at=(0, 0, 1)):
    card = world.add(ke.Mesh.sphere(0.01), position=at, color=(1, 1, 1), kind="card")
    light = radiance(world, np.add(at, np.multiply(facing, 0.3)), np.negative(facing))
    world.remove(card)
    return light.mean()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("way", ["occlusion", "emission", "emission over colour", "unlit"])
def test_baked_light_is_counted_once_on_the_level_and_reaches_what_stands_in_it(gltf, way):
    add_box(gltf, (4, 3, 4), **baked(gltf, way))
    world = gltf.load()
    assert radiance(world, (0, 0, 1), (1, 0, 0)) == pytest.approx(0.1, rel=0.03)
    assert light_on_a_card(world, (0, 0, -1)) == pytest.approx(0.1, rel=0.1)  # from the floor
    assert light_on_a_card(world, (0, 0, 1)) == pytest.approx(0.2, rel=0.1)  # as on the floor


@pytest.mark.parametrize("way", ["occlusion", "emission"])
def test_open_ground_passes_on_the_sky_that_it_was_baked_under(gltf, way):
    add_box(gltf, (60, 0.1, 60), **baked(gltf, way))
    # Half of what an upright face sees is sky, at 0.2, and half is ground, at 0.1.
    assert light_on_a_card(gltf.load(), (1, 0, 0), (0, 0, 0.5)) == pytest.approx(0.15, rel=0.1)


def test_a_dark_room_stays_dark_beside_a_bright_one(gltf):
    use = {"index": gltf.texture([[0, 0, 255, 255]]), "texCoord": 1}
    add_box(gltf, (4, 3, 4), (-2.04, 0, 0), (0.25, 0.5), occlusionTexture=use)
    add_box(gltf, (4, 3, 4), (2.04, 0, 0), (0.75, 0.5), occlusionTexture=use)
    world = gltf.load()
    assert light_on_a_card(world, (0, 1, 0), (-0.3, 0, 1)) < 0.001
    assert light_on_a_card(world, (0, 1, 0), (0.3, 0, 1)) == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize(
    ("packed", "strength", "expected"),
    [(False, 1, (0.8, 0.4, 0.2)), (True, 1, (0.8, 0.8, 0.8)), (False, 0.5, (0.9, 0.7, 0.6))],
)
def test_a_lightmap_is_coloured_unless_it_is_packed_with_roughness(
    gltf, packed, strength, expected
):
    index = gltf.texture([[(204, 102, 51), (0, 0, 0)]])
    add_box(
        gltf,
        (4, 3, 4),
        uvs=(0.25, 0.5),
        occlusionTexture={"index": index, "texCoord": 1, "strength": strength},
        pbrMetallicRoughness={"metallicRoughnessTexture": {"index": index}} if packed else {},
    )
    world = gltf.load(bake=False)
    assert radiance(world, (0, 0, 1), (1, 0, 0)) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("way", ["occlusion", "emission"])
@pytest.mark.parametrize("with_room", [False, True])
def test_a_prop_is_no_baked_level(gltf, way, with_room):
    add_box(gltf, (1, 1, 1), **baked(gltf, way))
    if with_room:
        add_box(gltf, (8, 3, 8))
    assert gltf.load().ambient == (1, 1, 1)


def test_an_animated_part_keeps_its_lightmap(gltf):
    add_box(gltf, (4, 3, 4), **baked(gltf, "occlusion"))
    gltf.animation("rise", (0, "translation", [0, 1], [(0, 0, 0), (0, 1, 0)]))
    assert radiance(gltf.load(bake=False), (0, 0, 1), (1, 0, 0)) == pytest.approx(0.1, rel=0.03)


def test_a_model_never_keeps_a_lightmap(gltf):
    add_box(gltf, (4, 3, 4), **baked(gltf, "occlusion"))
    world = ke.World()
    world.add(ke.load_model(gltf.glb()))
    assert radiance(world, (0, 0, 1), (1, 0, 0)) == pytest.approx(0.5, rel=0.01)


def test_lights_come_before_an_occlusion_map_unless_they_are_scaled_to_nothing(gltf):
    add_box(gltf, (4, 3, 4), **baked(gltf, "occlusion"))
    gltf.light(node={"translation": [0, 1, 0]}, type="point", intensity=np.pi)
    with pytest.warns(ke.KeeneyeWarning, match="light_scale=0"):
        by_lamp = gltf.load(bake=False)
    by_map = gltf.load(bake=False, light_scale=0)
    assert radiance(by_lamp, (1, 0, 1), (1, 0, 0)) == pytest.approx(0.5 / 4, rel=0.01)
    assert radiance(by_map, (1, 0, 1), (1, 0, 0)) == pytest.approx(0.1, rel=0.03)


@pytest.mark.parametrize("ground", [8, 60])
def test_a_room_from_blender_without_lights_says_how_to_export_them(gltf, ground):
    gltf.json["asset"]["generator"] = BLENDER
    add_box(gltf, (ground, 0.1, ground), (0, -0.1, 0))
    add_box(gltf, (8, 3, 8))
    add_box(gltf, (0.1, 0.1, 0.1), emissiveFactor=[1, 0, 0])
    with pytest.warns(ke.KeeneyeWarning, match="nowhere is dark.*Punctual Lights"):
        assert gltf.load().ambient == (1, 1, 1)


def test_a_room_from_blender_is_lit_by_a_glow_that_is_strong_enough(gltf):
    gltf.json["asset"]["generator"] = BLENDER
    add_box(gltf, (4, 3, 4), pbrMetallicRoughness={"baseColorFactor": [0, 0, 0, 1]})
    add_box(gltf, (2, 0.02, 2), (0, 2.9, 0), emissiveFactor=[1, 1, 1])
    with pytest.warns(ke.KeeneyeWarning, match="only its glowing surfaces"):
        world = gltf.load()
    side = 1 / np.hypot(1, 1.9)  # The form factor of a square, from 1.9 m along its axis.
    expected = 4 / np.pi * side * np.arctan(side)
    assert light_on_a_card(world, (0, 0, 1)) == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize(
    ("size", "scene"),
    [
        ((1, 2, 1), ""),
        ((30, 0.2, 30), ""),
        ((8, 3, 8), "ambient = 0.2"),
        ((8, 3, 8), '[[lights]]\ntype = "sun"'),
    ],
    ids=["a prop", "open ground", "given ambient", "given lights"],
)
def test_nothing_is_said_where_no_light_is_missing(gltf, size, scene):
    gltf.json["asset"]["generator"] = BLENDER
    add_box(gltf, size)
    path = gltf.write("level.toml", f'version = 1\nlevel = "{gltf.glb().name}"\n{scene}'.encode())
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ke.load(path)
