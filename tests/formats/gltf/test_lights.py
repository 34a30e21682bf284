import math

import numpy as np
import pytest

import keeneye as ke
from keeneye.formats.gltf.reader import read_level
from keeneye.formats.options import Options
from tests.formats.gltf.builder import turn

BLENDER = "Khronos glTF Blender I/O v"
POINT = 1000 / (4 * math.pi)  # what a 1000 W lamp sends into each steradian


@pytest.fixture
def room(gltf):
    gltf.node(mesh=gltf.mesh())
    return gltf


def test_there_is_no_ambient_light_in_a_file_with_lights(room):
    assert room.load().ambient == (1, 1, 1)
    room.light("lamp", type="point")
    assert room.load().ambient == (0, 0, 0)
    dark = room.load(hide="lamp")
    assert (dark.lights, dark.ambient) == ((), (0, 0, 0))


def test_lights_arrive_in_metres_and_degrees_with_z_up(room):
    down = {"translation": [1, 3, 2], "rotation": turn((1, 0, 0), -90), "scale": [5, 5, 5]}
    room.light("bulb", down, type="point", intensity=40, range=8, color=[1, 0.2140411, 0])
    room.light("torch", down, type="spot", spot={"innerConeAngle": math.pi / 6})
    room.light("sun", type="directional", intensity=3)
    bulb, torch, sun = room.load(scale=2).lights
    assert (type(bulb), bulb.name, bulb.position, bulb.range) == (
        ke.PointLight,
        "bulb",
        (2, -4, 6),
        16,
    )
    assert (bulb.intensity, *bulb.color) == pytest.approx((40 / math.pi, 1, 0.5, 0))
    assert torch.direction == pytest.approx((0, 0, -1))
    assert (torch.inner_angle, torch.outer_angle) == pytest.approx((30, 45))
    assert (sun.intensity, *sun.direction) == pytest.approx((3 / math.pi, 0, 1, 0))


@pytest.mark.parametrize(
    ("generator", "lamp", "sun"),
    [
        (BLENDER + "4.2.57", POINT * 683, 2 * 683),
        (BLENDER + "4.2.57", POINT, 2),
        (BLENDER + "4.2.57", 1000, 2),
        (BLENDER + "3.3.32", 1000, 2),
        (BLENDER + "1.7.33", 1000, 2),
        ("gltfpack 0.22", POINT * 683, 2 * 683),
    ],
    ids=["standard", "unitless", "raw", "watts", "older watts", "standard, then optimised"],
)
def test_one_blender_scene_is_equally_bright_however_it_was_exported(room, generator, lamp, sun):
    room.json["asset"]["generator"] = generator
    room.light(type="point", intensity=lamp)
    room.light(type="directional", intensity=sun)
    intensities = [light.intensity for light in room.load().lights]
    assert intensities == pytest.approx([POINT / math.pi, 2 / math.pi])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["point", "directional"])
@pytest.mark.parametrize("mode", ["standard", "unitless", "raw"])
def test_blenders_lighting_mode_is_found_at_any_power(room, kind, mode):
    room.json["asset"]["generator"] = BLENDER + "4.5.51"
    room.light(type=kind)
    (stored,) = room.json["extensions"]["KHR_lights_punctual"]["lights"]
    spread = 4 * math.pi if kind == "point" else 1
    dragged = 10 ** np.random.default_rng(0).uniform(-2, 5, 12)
    for watts in np.float32([0.1, 1.5, 8, 5000, *dragged]).tolist():
        exported = {"standard": watts / spread * 683, "unitless": watts / spread, "raw": watts}
        stored["intensity"] = exported[mode]
        (light,) = read_level(room.glb(), Options())[0].lights
        assert light.intensity == pytest.approx(watts / spread / math.pi)


def test_moonlight_from_blender_survives_an_optimiser(room):
    room.json["asset"]["generator"] = "gltfpack 0.22"
    room.light(type="directional", intensity=68.3000031)
    assert room.load().lights[0].intensity == pytest.approx(0.1 / math.pi)


def test_faint_blender_lights_in_no_known_mode_are_standard_with_a_warning(room):
    room.json["asset"]["generator"] = BLENDER + "4.5.51"
    room.light(type="point", intensity=1.5 * 2**0.3 * 683 / (4 * math.pi) / 2)
    with pytest.warns(ke.KeeneyeWarning, match="light_scale=1 for Unitless"):
        (light,) = room.load().lights
    assert light.intensity == pytest.approx(0.75 * 2**0.3 / (4 * math.pi**2))


@pytest.mark.parametrize(
    ("generator", "curve"),
    [(BLENDER + "4.0.44", "agx"), (BLENDER + "3.6.27", "filmic"), ("by hand", "srgb")],
)
def test_a_lit_level_takes_its_exporters_display_and_asks_for_a_bake(room, generator, curve):
    room.json["asset"]["generator"] = generator
    unlit, _ = read_level(room.glb(), Options())
    assert (unlit.display, unlit._wants_bake) == (ke.Display(), False)
    room.light(type="point", intensity=40)
    lit, _ = read_level(room.glb(), Options())
    assert (lit.display, lit._wants_bake) == (ke.Display(curve=curve), True)


@pytest.mark.parametrize("scale", [0, 1, 0.01])
def test_a_given_light_scale_replaces_the_files_own(room, scale):
    room.json["asset"]["generator"] = BLENDER + "4.2.57"
    room.light(type="point", intensity=5000)
    (light,) = room.load(light_scale=scale).lights
    assert light.intensity == pytest.approx(5000 / math.pi * scale)


def test_a_spot_without_a_direction_is_left_out_with_a_warning(room):
    room.light(node={"scale": [0, 0, 0]}, type="spot")
    with pytest.warns(ke.KeeneyeWarning, match="light of node 1"):
        assert room.load().lights == ()


@pytest.mark.parametrize(
    ("glow", "height", "radius"),
    [([1, 1, 1], 2, 0.105), ([0, 0, 0], 2, 0), ([1, 1, 1], 1.85, 0)],
    ids=["in a bulb", "in a plain ball", "below a bulb"],
)
def test_light_sealed_in_a_glowing_bulb_shines_through_it(gltf, glow, height, radius):
    ball = ke.Mesh.sphere(0.1)
    material = gltf.add("materials", emissiveFactor=glow)
    gltf.node(
        mesh=gltf.mesh(ball.vertices, ball.faces.ravel(), material=material), translation=[0, 2, 0]
    )
    gltf.light("lamp", {"translation": [0, height, 0]}, type="point", intensity=math.pi)
    world = gltf.load()
    assert world.lights[0].radius == pytest.approx(radius)
    world.ambient = 0
    world.add(ke.Mesh.box((4, 4, 0)), color=(1, 1, 1))
    floor = ke.see(world, ke.Eye((0, 0, 1), (0, 0, -1), size=(1, 1)))[0].color
    assert (floor.min() > 0.5) == any(glow)


@pytest.mark.parametrize("material", [{}, {"emissiveFactor": [1, 1, 1]}])
def test_blender_lamp_in_a_glowing_or_unwritten_shell_shines_out_with_a_warning(gltf, material):
    """A Glass BSDF is exported as a material with nothing in it."""
    gltf.json["asset"]["generator"] = "Khronos glTF Blender I/O v4.5.0"
    ball = ke.Mesh.sphere(0.1)
    gltf.node(
        mesh=gltf.mesh(
            ball.vertices, ball.faces.ravel(), material=gltf.add("materials", **material)
        )
    )
    gltf.light("lamp", {}, type="point", intensity=60 * 683 / (4 * math.pi))
    with pytest.warns(ke.KeeneyeWarning, match="shut in a mesh.*load the .blend"):
        assert gltf.load().lights[0].radius == pytest.approx(0.105)
