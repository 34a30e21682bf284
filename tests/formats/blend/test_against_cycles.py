"""Levels lit as artists light them, against Cycles' own picture of each."""

from textwrap import dedent

import numpy as np
import pytest
from PIL import Image

import keeneye as ke

pytestmark = pytest.mark.filterwarnings("error::keeneye.KeeneyeWarning")

EYE = ke.Eye((6, 0, 1.7), (-1, 0, 0), fov=90, size=(160, 120))

# Each is compared without bounced light.
DIRECT = {
    "habits": """
        room()
        lamp("POINT", (1, 0, 2.3), 100)
        box("Shade", (1, 0, 2.3), (0.3, 0.3, 0.4), 0.8, visible_shadow=False)
        lamp("POINT", (3, 0, 2.3), 1000).hide_render = True
        lamp("POINT", (2, -3, 1), 1.5, color=(1, 0.5, 0.2)).hide_viewport = True
        box("Bare", (2, 2, 0.5), look=None)
        shade_of = lambda m: node(
            m,
            "MixShader",
            node(m, "LightPath", output="Is Shadow Ray"),
            node(m, "BsdfDiffuse", 0.3),
            node(m, "BsdfTransparent"),
        )
        lamp("POINT", (-3, -2, 2), 60)
        box("Lantern", (-3, -2, 2), (0.3, 0.3, 0.3), material(shade_of))
    """,
    "lamps": """
        room()
        lamp("SPOT", (2, -2, 2.9), 200, spot_size=1.3, spot_blend=0.8)
        lamp("SPOT", (-2, 2, 2.9), 200, (20, 10, 0), spot_size=0.7).scale = (1.5, 1.5, 1)
        warm = lamp("POINT", (2, 3, 2), 15, color=(1, 1, 0.5))
        shade(warm.data, lambda l: node(l, "Emission", node(l, "Blackbody", 3000), 2))
        lamp("POINT", (-5, -2, 1.5), 30, shadow_soft_size=0.15)
        box("Bulb", (-5, -2, 1.5), (0.02, 0.02, 0.02))
    """,
    "area_lamps": """
        room()
        lamp("AREA", (2, -2, 2.9), 30, shape="RECTANGLE", size=0.2, size_y=0.3)
        lamp("AREA", (-2, 0, 1.5), 30, (70, 0, 20), shape="DISK", size=0.2).scale = (1, 2, 1)
        lamp("AREA", (0, -1, 1), 10, size=0.1).scale = (1, 1, -1)
        lamp("AREA", (2, 2, 2.9), 10, size=0.1, spread=1.2)
        glow = material(lambda m: node(m, "Emission", (0.2, 0.5, 1), 300))
        plane("Softbox", (-4, -2, 1.5), (0.2, 0.2, 1), glow, turn=(0, 80, 0), visible_camera=False)
    """,
    "procedural": """
        bricks = lambda m: node(m, "TexBrick", Color1=(0.08, 0.04, 0.03), Color2=(0.05, 0.03, 0.02))
        box("Room", (0, 0, 1.5), (14, 8, 3), matte(bricks))
        place = lambda m: node(m, "NewGeometry", output="Position")
        checks = lambda m: node(m, "TexChecker", place(m), (0.8, 0.1, 0.1), 0.02, 0.7)
        crate = box("Crate", (2.1, -1.3, 1.1), (1, 2, 2), matte(checks))
        crate.modifiers.new("", "BEVEL").width = 0.05
        crate.data.materials.append(matte(lambda m: node(m, "TexChecker", Color1=(0, 0.6, 0))))
        crate.data.polygons[3].material_index = 1
        lamp("POINT", (5, 0, 2.3), 300)
    """,
    "shaders": """
        room()
        lamp("POINT", (5.5, 0, 2.3), 300)
        group = bpy.data.node_groups.new("Paint", "ShaderNodeTree")
        if bpy.app.version < (4, 0):
            group.outputs.new("NodeSocketShader", "Out")
        else:
            group.interface.new_socket("Out", in_out="OUTPUT", socket_type="NodeSocketShader")
        inside = type("Owner", (), {"node_tree": group})
        end = group.nodes.new("NodeGroupOutput")
        feed(end.inputs[0], node(inside, "BsdfDiffuse", (0, 0.2, 0.6)))
        quarters = bpy.data.images.load("quarters.png")
        quarters.pack()
        image = lambda m, **more: node(m, "TexImage", image=quarters, **more)
        tiled = lambda m: node(m, "Mapping", node(m, "TexCoord", output="UV"), Scale=(2, 1, 1))
        red = lambda m: node(m, "BsdfDiffuse", (0.7, 0, 0))
        clear = lambda m: node(m, "BsdfTransparent")
        looks = [
            material(lambda m: node(m, "Group", node_tree=group)),
            material(lambda m: node(m, "MixShader", 0.25, red(m), node(m, "BsdfDiffuse", 0.3))),
            matte(image),
            matte(lambda m: node(m, "Invert", 1, image(m, Vector=tiled(m)))),
            material(lambda m: node(m, "MixShader", image(m, output="Alpha"), clear(m), red(m))),
            material(lambda m: node(m, "MixShader", 0.5, clear(m), red(m))),
        ]
        for index, look in enumerate(looks):
            at = (3, index % 3 * 1.5 - 1.5, index // 3 * 1.5 + 0.7)
            plane("Card", at, (1.2, 1.2, 1), look, turn=(90, 0, 90))
    """,
    "vertex_colors": """
        lamp("POINT", (5, 0, 2.3), 300)
        used = matte(lambda m: node(m, "VertexColor", layer_name="Paint"))
        for at, look in [((2, -1.5, 1.5), used), ((2, 1.5, 1.5), matte(0.5))]:
            mesh = box("Painted", at, (1, 2.5, 3), look).data
            for corner in mesh.color_attributes.new("Paint", "FLOAT_COLOR", "CORNER").data:
                corner.color = (0.1, 0.6, 0.2, 1)
    """,
    "instances": """
        room()
        kit = collection("Kit")
        lamp("POINT", (0, 0, 2), 40, into=kit)
        box("Table", (0, 0, 0.5), (1, 0.5, 1), (0.6, 0.1, 0.1), into=kit)
        box("Shade", (0, 0, 2), (0.2, 0.2, 0.2), into=kit, visible_shadow=False)
        box("Proxy", (0, 0, 1), (2, 2, 2), into=kit, hide_render=True)
        bpy.context.view_layer.layer_collection.children["Kit"].exclude = True
        for at, turn in [((2, -2, 0), 30), ((0, 2, 0), 90)]:
            add("Desk", None, at, (0, 0, turn), instance_type="COLLECTION", instance_collection=kit)
        text = add("Sign", bpy.data.curves.new("Sign", "FONT"), (-1, -2, 1), (90, 0, 90))
        text.data.body, text.data.size = "EXIT", 1.5
        grid = plane("Grid", (-3, 0, 0.5), instance_type="VERTS", show_instancer_for_render=False)
        box("Post", (0, 0, 0), (0.2, 0.2, 1), (0.1, 0.1, 0.8), parent=grid)
    """,
    "sun_through_smoke": """
        box("Ground", (0, 0, -0.1), (30, 24, 0.2))
        lamp("SUN", (0, 0, 9), 3, (20, 0, 0))
        smoke = material(lambda m: node(m, "VolumeAbsorption", 0, 0.1), "Volume")
        box("Smoke", (0, 0, 4), (60, 60, 8.1), smoke)
    """,
    "sun_in_the_sky": """
        box("Ground", (0, 0, -0.1), (30, 24, 0.2))
        box("Wall", (0, 0, 1.5), (1, 4, 3))
        tall = np.zeros((128, 256, 4), np.float32)
        tall[88:90, 100:102] = (2000, 1500, 1000, 1)
        image = bpy.data.images.new("sky", 256, 128, float_buffer=True)
        image.pixels = tall.ravel()
        image.pack()
        sky(lambda w: node(w, "Background", node(w, "TexEnvironment", image=image), 0.5))
    """,
}


@pytest.fixture(scope="module")
def folder(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cycles")
    quarters = [[(200, 30, 30, 255), (30, 200, 30, 0)], [(30, 30, 200, 255), (99, 99, 99, 255)]]
    Image.fromarray(np.uint8(quarters).repeat(16, 0).repeat(16, 1)).save(folder / "quarters.png")
    return build("".join(f"{dedent(code)}shoot({name!r})" for name, code in DIRECT.items()), folder)


def ratios(level, **options):
    """Of keeneye's light to Cycles', for each colour of each block of 10 x 10 pixels."""
    ours = ke.see(ke.load(level, **options), EYE)[0].radiance
    theirs = np.load(level.with_suffix(".npy"))
    ours, theirs = (each.reshape(12, 10, 16, 10, 3).mean((1, 3)) for each in (ours, theirs))
    black = 0.1 * theirs.mean()
    return (ours + black) / (theirs + black)


@pytest.mark.parametrize("name", DIRECT)
def test_direct_light_is_as_in_cycles(folder, name):
    errors = np.abs(np.log(ratios(folder / f"{name}.blend", bake=False)))
    assert errors.mean() < 0.04
    assert np.percentile(errors, 98) < 0.25


def test_fog_cube_is_fog_that_glows_as_in_cycles(build):
    folder = build("""
        box("Room", (0, 0, 1.5), (14, 8, 3), 0.0)
        box("Partition", (0, 0, 1.5), (10, 0.2, 3), 0.0)
        for x in (-3, 0, 3):
            lamp("POINT", (x, 2.5, 2.9), 30, color=(1, 0.5, 0.2))
        mist = material(lambda m: node(m, "VolumeScatter", 0.8, 0.02), "Volume")
        box("Mist", (0, 0, 1), (8, 7, 2), mist)
        shoot(samples=16)
    """)
    world = ke.load(folder / "level.blend", bake=False)
    assert {each.name for each in world.entities} == {"Room", "Partition"}
    assert np.allclose([fog.density for fog in world.fog], 0.8 * 0.02)
    assert sum(np.ptp(fog.box, axis=0).prod() for fog in world.fog) == pytest.approx(8 * 7 * 2)
    ours, theirs = ke.see(world, EYE)[0].radiance, np.load(folder / "level.npy")
    lit, dark = np.s_[:, 80:], np.s_[:, :80]
    assert ours[lit].mean((0, 1)) == pytest.approx(theirs[lit].mean((0, 1)), rel=0.25)
    assert ours[dark].mean() < 0.15 * ours[lit].mean()
    assert ke.load(folder / "level.blend", hide="Mist", bake=False).fog == ()


def test_daylight_is_as_in_cycles(build):
    """The sky's gradient, its sun, and all that they bounce."""
    folder = build("""
        box("Ground", (0, 0, -0.1), (30, 24, 0.2), 0.3)
        box("Wall", (0, 1, 1.5), (1, 4, 3))
        daylight = lambda w: node(w, "TexSky", sun_elevation=0.5, sun_rotation=0.4)
        sky(lambda w: node(w, "Background", daylight(w), 0.05))
        shoot(bounces=4, samples=16)
    """)
    errors = np.abs(np.log(ratios(folder / "level.blend")))
    assert errors[:3].mean() < 0.02  # the sky itself
    assert errors.mean() < 0.08


# Each is compared with all its bounces. `plastic` is Blender's default material.
FINISHED = {
    "gloss": """
        box("Ground", (0, 0, -0.1), (30, 24, 0.2), plastic(0.03))
        rough = lambda m: node(m, "Math", node(m, "TexNoise"), 0.8, operation="MULTIPLY")
        steel = material(lambda m: node(m, "BsdfPrincipled", 0.5, Metallic=1, Roughness=rough(m)))
        box("Deck", (2, -2, 0), (4, 3, 0.02), steel)
        box("Wall", (-2, 2, 1), (1, 4, 2), plastic(0.1))
        lamp("POINT", (0, 0, 3), 200)
        sky(lambda w: node(w, "Background", 0.3))
    """,
    "lantern_and_shade": """
        box("Room", (4, 0, 1.5), (5, 4, 3), plastic(0.4))
        box("Lantern", (5.5, 1, 2), (0.5, 0.5, 0.5), material(lambda m: node(m, "BsdfGlass", 1, 0)))
        lamp("POINT", (5.5, 1, 2), 60)
        sides = lambda m: (node(m, "BsdfDiffuse", 0.8), node(m, "BsdfTranslucent", 0.8))
        paper = material(lambda m: node(m, "MixShader", 0.6, *sides(m)))
        box("Shade", (5.5, -1, 1), (0.5, 0.5, 0.5), paper)
        lamp("POINT", (5.5, -1, 1), 40)
    """,
}


@pytest.mark.parametrize("name", FINISHED)
def test_gloss_glass_and_shades_are_as_in_cycles(build, name):
    plastic = 'plastic = lambda grey: material(lambda m: node(m, "BsdfPrincipled", grey))'
    folder = build(f"{plastic}{dedent(FINISHED[name])}shoot(bounces=12, samples=24, clamp=10)")
    errors = np.log(ratios(folder / "level.blend"))
    assert abs(np.median(errors)) < 0.1
    assert np.mean(np.abs(errors) < np.log(1.3)) > 0.85


def test_lamp_in_a_glowing_shade_bounces_as_in_cycles(build):
    """The inside of the shade is very bright, and none of that light gets out."""
    folder = build("""
        room()
        lamp("POINT", (1, 0, 2.3), 100)
        glow = "Emission_Color" if bpy.app.version >= (4, 0) else "Emission"
        paper = matte(0.8, Emission_Strength=2, **{glow: 0.8})
        box("Shade", (1, 0, 2.3), (0.3, 0.3, 0.4), paper, visible_shadow=False)
        shoot(bounces=6)
    """)
    assert np.median(ratios(folder / "level.blend")) == pytest.approx(1, abs=0.05)
