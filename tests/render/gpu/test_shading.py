"""Each feature of the CPU's picture, held to the GPU's."""

import numpy as np
import pytest

import keeneye as ke
from keeneye.geometry.mesh import assemble
from keeneye.geometry.surface import surface
from keeneye.scene.lights import LightGrid
from tests.lighting.rooms import room, two_rooms
from tests.render.scenery import QUAD, UVS, WHITE, busy_eyes, busy_world, floor, pane
from tests.senses.literal import random_cases

pytestmark = pytest.mark.usefixtures("gpu")

RANDOM = np.random.default_rng(2)
NOISE = ke.Texture(RANDOM.random((13, 22, 3)), wrap=("mirror", "repeat"))
LEAVES = ke.Texture(RANDOM.random((5, 7, 4)))
EYES = [
    ke.Eye((-3, 0.3, 2), (1, 0, -0.4), size=(40, 28)),
    ke.Eye((2.5, 1, 1.5), (-1, -0.4, -0.3), size=(40, 28), fov=200, projection="panorama"),
]


def share_alike(cpu, gpu, tolerance=2e-3):
    """Of pixels. Where a ray grazes an edge, the two may round either way."""
    return np.isclose(gpu, cpu, rtol=tolerance, atol=tolerance, equal_nan=True).all(-1).mean()


def assert_same_pictures(world, eyes=EYES):
    cpu, gpu = ke.see(world, eyes), ke.see(world, eyes, device="gpu")
    assert share_alike(cpu.color, gpu.color) > 0.995
    assert share_alike(cpu.radiance, gpu.radiance, 5e-3) > 0.995


def stage():
    world = ke.World(ambient=0.1)
    world.add(floor(12, color=(0.7, 0.6, 0.5)))
    world.add(ke.Mesh.box(0.7), kind="crate", position=(0.5, -1, 0.35), yaw=30)
    world.add_light(ke.PointLight(position=(-1, 0.5, 2.5), intensity=5))
    return world


def screen(**material):
    """A pane that shades the floor from the lamp, and is seen from both sides."""
    return lambda world: world.add(pane(2.5, UVS * 1.5, **material), position=(0, 0, 1.3), yaw=10)


def ball(**material):
    mesh = ke.Mesh.sphere(0.9, segments=12, material=ke.Material(**material))
    return lambda world: world.add(mesh, position=(0, 0.3, 0.9), scale=(1, -1.3, 0.9))


def light(lamp):
    return lambda world: world.add_light(lamp)


def setting(name, value):
    return lambda world: setattr(world, name, value)


def rug(**baked):
    return lambda world: world.add(floor(5, baked=baked, texture=NOISE), position=(0, 0, 0.02))


def posed_figure(world):
    world.add(ke.figure(), kind="npc", yaw=70, color=(0.9, 0.2, 0.1), scale=1.4).play("run", 0.3)


def light_grid(world):
    rug(lightmap=NOISE, lightmap_uvs=UVS)(world)
    posed_figure(world)
    ambient, directed = np.random.default_rng(1).random((2, 3, 3, 2, 3), np.float32) * 0.5
    toward = np.broadcast_to(np.float32([0.6, 0, 0.8]), ambient.shape)
    lit = {"ambient": ambient + 0.1, "directed": directed, "toward": toward}
    world.add_light(LightGrid(origin=(-4, -4, 0), spacing=(4, 4, 4), **lit))


def lantern(**material):
    def add(world):
        glass = ke.Mesh.box(0.6, material=ke.Material(specular=0.04, clamp=10, **material))
        world.add(glass, position=(0, 1, 1))
        world.add_light(ke.PointLight(position=(0, 1, 1), intensity=3, diameter=0.1))

    return add


def clamped_panes(world):
    """A lamp, a glow and the sky, behind one face of Cycles' glass or two."""
    glass = ke.Material(color=WHITE, transmission=1, specular=0.04, roughness=0.3, clamp=0.1)
    world.add(ke.Mesh.box((0.02, 3, 3), material=glass), position=(-2, 1, 1.5))
    world.add(pane(**vars(glass)), position=(-2, -1, 1))
    world.add(ke.Mesh.box(), position=(1, 1, 1), emission=WHITE)
    world.sky = WHITE


def light_sets(**finish):
    def add(world):
        corners = np.array([(-2, 2, 0.1), (2, 2, 0.1), (-2, -2, 0.1), (2, -2, 0.6)])
        colors, material = np.random.default_rng(3).random((4, 4)), ke.Material(texture=NOISE)
        sheet = assemble([surface(corners, QUAD, material, uvs=UVS, colors=colors)])
        lamps = [
            ke.SpotLight(position=(0, 0, 3), intensity=6, outer_angle=60, shadows=False),
            ke.SunLight(direction=(1, 0.3, -1), intensity=0.4),
            ke.PointLight(position=(1, 1, 1), shadows=False),
        ]
        world.light_sets = ke.LightSets(
            ambients=[(0.1, 0.1, 0.1), (0.3, 0.2, 0.1)],
            lamps=[world.add_light(each) for each in lamps],
            on=[[1, 0, 1], [1, 1, 0]],
            exponents=[7.5, 0, 0],
            linear=[False, False, True],
        )
        for mesh, height in ((sheet, 0), (ke.Mesh.sphere(0.6, segments=6), 1)):
            entity = world.add(mesh, position=(0, 0, height), scale=(1, -1, 1))
            entity.finishes = [ke.Finish(light_set=1, **finish)]

    return add


FEATURES = {
    "posed figure": posed_figure,
    "texture": screen(texture=NOISE),
    "unfiltered texture": screen(texture=ke.Texture(NOISE.pixels, smooth=False, wrap="clamp")),
    "distant texture": lambda world: world.add(
        floor(60, UVS * 40, texture=NOISE), yaw=9, position=(0, 0, 0.1)
    ),
    "cut-out": screen(texture=LEAVES, alpha_mode="mask"),
    "blended": screen(texture=LEAVES),
    "faded entity": lambda world: setattr(ball()(world), "opacity", 0.5),
    "glass": screen(transmission=0.9, color=(1, 0.5, 0.2), transmission_texture=NOISE),
    "glossy glass": screen(transmission=0.9, specular=0.04, roughness=0.2),
    "added": screen(alpha_mode="add", emission=WHITE, emission_texture=NOISE),
    "glowing entity": lambda world: setattr(ball()(world), "emission", (0.5, 0.1, 0)),
    "unlit": screen(unlit=True, texture=NOISE),
    "one-sided": screen(one_sided=True),
    "shadowless": screen(shadows=False),
    "sky face": screen(alpha_mode="sky"),
    "sky texture": setting("sky", NOISE),
    "fog": setting(
        "fog", [ke.Fog(density=0.05), ke.Fog(color=(1, 0, 0), box=((-2, -2, 0), (1, 2, 1)))]
    ),
    "lightmap": rug(lightmap=NOISE, lightmap_uvs=UVS),
    "vertex light": rug(vertex_light=RANDOM.random((4, 3))),
    "light grid": light_grid,
    "sun": light(ke.SunLight(direction=(1, 0.3, -0.5), intensity=0.5)),
    "spot": light(ke.SpotLight(position=(0, -1, 3), intensity=9, range=5)),
    "area light": light(ke.AreaLight(position=(0, -1, 2), direction=(0, 0, -1))),
    "own falloff": light(
        ke.SpotLight(
            position=(0, 0, 3),
            range=8,
            falloff=ke.Falloff(
                constant=0.5,
                linear=0.2,
                quadratic=0,
                range_exponent=2,
                cone_exponent=0.7,
                rim_exponent=1.5,
            ),
        )
    ),
    "gloss": ball(specular=0.04, roughness=0.3),
    "metal": ball(metallic=1, roughness=0.4, color=(1, 0.7, 0.2)),
    "textured metal": screen(metallic=1, metallic_roughness_texture=NOISE),
    "translucent sheet": screen(translucency=0.6),
    "translucent slab": lambda world: world.add(
        ke.Mesh.box((0.02, 2, 2), material=ke.Material(translucency=0.6)), position=(0, 0, 1)
    ),
    "frosted": screen(frosting=0.8, roughness=0.7),
    "lantern": lantern(transmission=1),
    "clamped panes": clamped_panes,
    "frosted lantern": lantern(frosting=1, shadows=False),
    "light sets": light_sets(glow=(0.1, 0, 0), diffuse_by_vertex=False),
    "light sets at corners": light_sets(
        per_vertex=True, ambient=(0.2, 0.9, 0.4), ambient_by_vertex=False
    ),
    "exposure": setting("display", ke.Display(exposure=1.5)),
    **{
        curve: setting("display", ke.Display(curve=curve))
        for curve in ("agx", "filmic", "reinhard", "aces")
    },
}


@pytest.mark.parametrize("name", FEATURES)
def test_feature_shows_as_on_the_cpu(name):
    FEATURES[name](world := stage())
    assert share_alike(ke.see(stage(), EYES).color, ke.see(world, EYES).color) < 0.97
    assert_same_pictures(world)


def test_baked_light_follows_lamps_and_doors_as_on_the_cpu(gpu):
    world, door, lamp = two_rooms()
    for y, finish in enumerate(({"metallic": 1, "roughness": 0.2}, {"translucency": 0.5})):
        sphere = ke.Mesh.sphere(0.5, segments=8, material=ke.Material(**finish))
        world.add(sphere, position=(-1.5, 1.2 * y - 0.6, 0.5))
    world.add(ke.Mesh.box(0.3), position=(2, 1, 2), emission=WHITE)
    world.bake_light()
    posed_figure(world)
    assert_same_pictures(world)
    world.open_door(door)
    lamp.intensity = 10
    assert_same_pictures(world)


@pytest.mark.parametrize("outdoors", [False, True])
def test_polished_surfaces_reflect_the_bake_as_on_the_cpu(outdoors):
    world = ke.World(sky=NOISE) if outdoors else room()
    world.add(floor(4, metallic=1, roughness=0.15, color=(1, 0.8, 0.5)), position=(0, 0, 0.02))
    ball(specular=0.04, roughness=0.2)(world)
    for y, material in enumerate(({"translucency": 0.6}, {"transmission": 0.8, "specular": 0.04})):
        world.add(pane(1.5, texture=NOISE, **material), position=(1.5, 2 * y - 1.2, 1))
    world.add(ke.Mesh.box(0.3), position=(1, -1, 2), emission=WHITE)
    world.add_light(ke.AreaLight(position=(2, 1, 2.5), direction=(-1, 0, -1), intensity=3))
    world.add_light(ke.PointLight(position=(3, -1, 1), intensity=3))
    world.bake_light()
    assert_same_pictures(world)


@pytest.mark.parametrize("side", [1, -1])
def test_one_face_of_glass_bends_the_sky_and_mirrors_as_on_the_cpu(side):
    world = ke.World(sky=NOISE)
    world.add(floor(4), position=(0, 0, 0.02))
    glass = {"color": WHITE, "transmission": 1, "specular": 0.04, "roughness": 0, "clamp": 10}
    world.add(floor(4, **glass), position=(0, 0, 2.6), scale=(2, 2, side))
    world.bake_light()
    assert_same_pictures(world)


def test_every_channel_and_sighting_of_a_busy_world():
    world, eyes = busy_world(), busy_eyes()
    cpu, gpu = ke.see(world, eyes), ke.see(world, eyes, device="gpu")
    np.testing.assert_array_equal(gpu.ids, cpu.ids)
    np.testing.assert_allclose(gpu.depth, cpu.depth, rtol=1e-4)
    for name in ("points", "velocity", "static", "dynamic", "color", "radiance"):
        ours, theirs = getattr(gpu, name), getattr(cpu, name)
        assert (ours.dtype, ours.shape, ours.flags.writeable) == (theirs.dtype, theirs.shape, False)
        assert share_alike(theirs, ours) > 0.998, name
    for ours, theirs in zip(gpu, cpu, strict=True):
        found, expected = ({each.id: each for each in view.sightings} for view in (ours, theirs))
        assert found.keys() == expected.keys()
        for each in found.values():
            assert (each.covered, each.box) == (expected[each.id].covered, expected[each.id].box)
            assert each.distance == pytest.approx(expected[each.id].distance, rel=1e-4)
    np.testing.assert_array_equal(gpu[0].percept().ids, cpu[0].percept().ids)


@pytest.mark.parametrize("seed", range(12))
def test_random_scenes_from_any_eye(seed):
    worlds, eyes, _, _ = zip(*random_cases(seed), strict=True)
    for cpu, gpu in zip(ke.see(worlds, eyes), ke.see(worlds, eyes, device="gpu"), strict=True):
        assert (cpu.ids == gpu.ids).mean() > 0.998
        assert share_alike(cpu.color, gpu.color, 0.01) > 0.995


@pytest.mark.parametrize("in_mesh", [False, True])
def test_precision_holds_far_from_the_origin(in_mesh):
    world, far = (
        ke.World(ambient=0.1),
        np.array([2**16, -(2**16), 64] if in_mesh else [9e6, -7e6, 1e3]),
    )
    for size, middle in (((12, 12, 1), (0, 0, -0.5)), ((1, 1, 1), (0, 0, 1))):
        box = ke.World().add(ke.Mesh.box(size), position=middle).triangles().reshape(-1, 3)
        mesh = ke.Mesh(box + far * in_mesh, np.arange(36).reshape(-1, 3))
        world.add(mesh, position=far * (not in_mesh))
    world.add_light(ke.PointLight(position=far + np.array([-1.1, 0.53, 2.7]), intensity=5))
    assert_same_pictures(
        world, [ke.Eye(far + each.position, each.forward, size=(40, 28)) for each in EYES]
    )


def test_a_software_driver_never_gives_up_on_a_pixel_in_silence():
    world, eye = stage(), ke.Eye((0, 0, 2), (0, 0, -1), size=(2, 2))
    for step in range(5000):
        world.add_light(ke.PointLight(position=(0, step / 9000, 3), intensity=1e-4))
    try:
        assert_same_pictures(world, [eye])
    except ke.DeviceError as error:
        assert "too many steps" in str(error)  # noqa: PT017 - a real GPU finishes
    assert_same_pictures(stage())


def test_no_shadow_of_a_crowd_is_culled():
    """There are more casters than a workgroup has bits for."""
    light_grid(world := ke.World())
    pebble = ke.Mesh.box(0.12)
    for place in np.random.default_rng(0).uniform((-2.5, -2.5, 0.1), (2.5, 2.5, 0.2), (300, 3)):
        world.add(pebble, kind="crate", position=place)
    assert_same_pictures(world)
