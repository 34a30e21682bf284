import codecs
import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import keeneye as ke
from keeneye.formats import dispatch, limits
from keeneye.formats.options import Options
from keeneye.scenefile import build_world, schema
from tests.formats.gltf.builder import Gltf
from tests.formats.obj.mutation import loads_or_is_refused, mutated

pytestmark = pytest.mark.filterwarnings("error::keeneye.core.errors.KeeneyeWarning")

ROOM = "v 0 0 0\nv 1 0 0\nv 0 1 0\no floor\nf 1 2 3\no Medkit.1\nf 1 2 3\no helper\nf 1 2 3\n"

# A stored version 1 file. It must always load and mean what it means now: add to it, never edit.
VERSION_1 = """\
version = 1
ambient = 0.25
sky = [0, 0, 0.5]

[level]
path = "niveaux é/room.obj"
scale = 2
up = "z"
kinds = { "Medkit.*" = "health" }
hide = ["help*"]
light_scale = 1
cull_backfaces = false

[fog]
color = [1, 1, 1]
density = 0.125
box = [[0, 0, 0], [4, 4, 1]]

[class_colors]
crate = [0.5, 0.25, 0]

[[lights]]
type = "point"
name = "lampe é"
position = [0, 0, 3]
intensity = 20
color = [1, 0.5, 0]
range = 9
shadows = false

[[lights]]
type = "spot"
position = [1, 0, 3]
direction = [2, 0, 0]
inner_angle = 10
outer_angle = 30

[[lights]]
type = "sun"
direction = [0, 3, -4]

[[props]]
shape = "box"
size = [1, 2, 3]
name = "crate"
kind = "crate"
position = [5, 0, 1.5]
yaw = 90
color = [1, 0, 0]
properties = { loot = 3 }

[[props]]
shape = "sphere"
radius = 2
name = "ball"
scale = 0.5
rotation = [0, 0, 1, 0]
velocity = [1, 0, 0]
angular_velocity = [0, 0, 90]
opacity = 0.5
emission = [0, 1, 0]

[[props]]
shape = "figure"
name = "thief"
clip = { walk = 1, run = 1 }
time = 0.25
loop = false

[[props]]
name = "copy"
model = { path = "niveaux é/room.obj", scale = 3, up = "y", hide = "Med*", cull_backfaces = true }

[[spawns]]
position = [1, 1, 0]
yaw = 180
"""


@pytest.fixture
def save(tmp_path):
    folder = tmp_path / "Scènes"
    (folder / "niveaux é").mkdir(parents=True)
    (folder / "niveaux é/room.obj").write_text(ROOM)
    (folder / "room.obj").write_text(ROOM)

    def save(text, name="scene.toml"):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return folder / name

    return save


def extent(entity):
    return np.ptp(entity.triangles(), axis=(0, 1))


def summary(world):
    names = [(each.name, each.kind) for each in world.entities]
    return names, world.triangles().tolist(), repr(world.lights), repr(world.fog), world.spawns


def test_version_1_gives_its_level(save):
    world = ke.load(save(VERSION_1))
    assert summary(world)[0][:3] == [("floor", None), ("Medkit.1", "health"), ("crate", "crate")]
    assert extent(world.entity("floor")).tolist() == [2, 2, 0]
    assert world.spawns == [ke.Spawn((1, 1, 0), 180)]


def test_version_1_gives_its_light_sky_and_fog(save):
    world = ke.load(save(VERSION_1))
    assert (world.ambient, world.sky) == ((0.25,) * 3, (0, 0, 0.5))
    assert repr(world.fog) == repr(
        (ke.Fog(color=(1, 1, 1), density=0.125, box=((0, 0, 0), (4, 4, 1))),)
    )
    assert repr(world.lights) == repr(
        (
            ke.PointLight(
                name="lampe é",
                position=(0, 0, 3),
                intensity=20,
                color=(1, 0.5, 0),
                range=9,
                shadows=False,
            ),
            ke.SpotLight(position=(1, 0, 3), direction=(1, 0, 0), inner_angle=10, outer_angle=30),
            ke.SunLight(direction=(0, 0.6, -0.8)),
        )
    )


def test_version_1_gives_its_props(save):
    world = ke.load(save(VERSION_1))
    crate, ball = world.entity("crate"), world.entity("ball")
    assert extent(crate) == pytest.approx([2, 1, 3])
    assert (crate.position, crate.color, crate.properties) == ((5, 0, 1.5), (1, 0, 0), {"loot": 3})
    assert extent(ball) == pytest.approx([2, 2, 2])
    assert (ball.velocity, ball.angular_velocity) == ((1, 0, 0), (0, 0, 90))
    assert (ball.rotation, ball.opacity, ball.emission) == ((0, 0, 1, 0), 0.5, (0, 1, 0))
    twin = ke.World().add(ke.figure())
    twin.play({"walk": 0.5, "run": 0.5}, 0.25)
    assert world.entity("thief").joints() == twin.joints()
    assert extent(world.entity("copy")).tolist() == [3, 0, 3]
    assert len(world.entity("copy").triangles()) == 2


def test_class_colours_reach_the_static_viewport(save):
    eye = ke.Eye(position=(8, 0, 1.5), forward=(-1, 0, 0), size=(9, 9))
    assert ke.see(ke.load(save(VERSION_1)), [eye])[0].static[4, 4].tolist() == [0.5, 0.25, 0]


def test_props_take_every_argument_of_world_add():
    arguments = set(inspect.signature(ke.World.add).parameters) - {"self", "model"}
    assert set(schema.PLACEMENT) == arguments


def test_a_version_alone_is_an_empty_world(save):
    world = ke.load(save("version = 1"))
    assert (world.entities, world.ambient) == ((), (1, 1, 1))
    with pytest.warns(ke.KeeneyeWarning, match="no level, so it ignores scale"):
        ke.load(save("version = 1"), scale=2)


def test_props_that_are_alike_share_a_model(save):
    text = 'version = 1\nprops = [{model = "room.obj"}, {model = "room.obj"}, {shape = "box"}]'
    first, second, box = ke.load(save(text)).entities
    assert first.model is second.model
    assert extent(box).tolist() == [1, 1, 1]


def test_a_turn_is_applied_to_the_model_of_a_prop(save):
    text = 'version = 1\nprops = [{model = {path = "room.obj", turn = 90}}, {model = "room.obj"}]'
    turned, plain = ke.load(save(text)).entities
    assert turned.rotation == plain.rotation
    assert extent(plain) == pytest.approx([1, 0, 1])
    assert extent(turned) == pytest.approx([0, 1, 1])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('props = [{model = "room.obj", turn = 90}]', "turn; it belongs inside the model"),
        ('props = [{model = {path = "room.obj", turn = inf}}]', "props[0].model.turn must"),
        ('level = {path = "room.obj", turn = 90}', "there is no key level.turn"),
    ],
)
def test_a_wrong_or_misplaced_turn_is_named(save, line, message):
    with pytest.raises(ke.FileError, match=re.escape(message)):
        ke.load(save(f"version = 1\n{line}"))


def test_the_sky_may_be_an_image(save):
    path = save('version = 1\nsky = "Dusk.png"')
    Image.new("RGB", (2, 1), "red").save(path.parent / "dusk.png")
    assert ke.load(path).sky.pixels[0, 0].tolist() == [255, 0, 0, 255]


def test_arguments_of_load_replace_the_keys_of_level(save, monkeypatch):
    calls = []
    monkeypatch.setattr(
        dispatch, "read_level", lambda *call: calls.append(call) or (ke.World(), None)
    )
    stored = {"map": "a", "scale": 2, "up": "z", "kinds": {"a": "b"}, "hide": ("c",)}
    stored |= {"light_scale": 3, "cull_backfaces": True}
    path = save(
        'version = 1\n[level]\npath = "niveaux é"\nmap = "a"\nscale = 2\nup = "Z"\n'
        'kinds.a = "b"\nhide = "c"\nlight_scale = 3\ncull_backfaces = true'
    )
    given = {"map": "b", "scale": 4, "up": "y", "kinds": {"d": "e"}, "hide": ("f",)}
    given |= {"light_scale": 0, "cull_backfaces": False}
    for arguments in ({}, {"scale": 5, "hide": ()}, given):
        ke.load(path, **arguments, trust=True)
    expected = [stored, stored | {"scale": 5}, given]
    assert calls == [(path.parent / "niveaux é", Options(**each)) for each in expected]


def test_a_scene_file_may_build_on_another(save):
    save(VERSION_1, "day.toml")
    text = (
        'version = 1\nlevel = "day.toml"\nambient = 0\nfog = []\n[[spawns]]\nposition = [7, 0, 0]'
    )
    world = ke.load(save(text), scale=5)
    assert (world.ambient, world.sky, world.fog) == ((0, 0, 0), (0, 0, 0.5), ())
    assert [spawn.position[0] for spawn in world.spawns] == [7, 1]
    assert extent(world.entity("floor")).tolist() == [5, 5, 0]


def test_scene_files_cannot_form_a_cycle_or_nest_too_deeply(save):
    for index in range(20):
        last = save(f'version = 1\nlevel = "{(index - 1) % 20}.toml"', f"{index}.toml")
    with pytest.raises(ke.FileError, match="nested scene files; the limit is 16"):
        ke.load(last)
    with pytest.raises(ke.FileError, match="cannot be its own level"):
        ke.load(save('version = 1\nlevel = "18.toml"', "17.toml"))


@pytest.mark.parametrize(
    ("saved", "name"),
    [
        (codecs.BOM_UTF8 + VERSION_1.encode(), "a.toml"),
        (VERSION_1.replace("\n", "\r\n").encode("cp1252"), "a.TOML"),
        (VERSION_1.replace("\n", "\r\n").encode("utf-16"), "é.Toml"),
        (VERSION_1.replace("é/room", "é\\\\room"), "a.toml"),
        (VERSION_1.replace('"niveaux é/room.obj"', "'.\\NIVEAUX É\\Room.OBJ'"), "a.toml"),
    ],
    ids=["bom", "windows", "utf-16", "escaped", "literal"],
)
def test_files_as_people_save_them_give_the_same_world(save, saved, name):
    assert summary(ke.load(save(saved, name))) == summary(ke.load(save(VERSION_1)))


def test_a_path_from_another_machine_falls_back_with_a_warning(save):
    with pytest.warns(ke.KeeneyeWarning, match="was not found; using .*room.obj"):
        world = ke.load(save("version = 1\nlevel = 'C:\\Levels\\room.obj'"))
    assert len(world.entities) == 3


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("version = 1", "", "version is missing"),
        ("version", "verison", "version is missing (it has 'verison')"),
        ("version = 1", 'version = "1"', "version must be a whole number"),
        ("version = 1", "version = 2\nnovelty = 1", "version 2 scene file"),
        ("ambient", "ambeint", "no key ambeint; did you mean 'ambient'?"),
        ("intensity", "intensty", "no key lights[0].intensty; did you mean 'intensity'?"),
        ("opacity", "transmission", "transmission; choose from 'shape', 'name', "),
        ("rotation", "location", "'time', 'speed', 'loop', 'model'"),
        ("opacity", "speed", "speed needs a clip; to move a prop"),
        ("time = 0.25", "speed = nan", "props[2].speed must be from"),
        ('"health"', '""', "level.kinds gives 'Medkit.*' a blank kind"),
        ("[0, 0, 0.5]", '"blue"', "no file 'blue'; give an image's path from the scene file, or"),
        ('room.obj", scale', 'tomb.obj", scale', "tomb.obj'; paths are relative to the scene"),
        ("[[spawns]]", "[[spawn]]", "did you mean 'spawns'?"),
        ("[[spawns]]", "[spawns]", "spawns must be a list of tables"),
        ("density", "densty", "fog.densty; did you mean 'density'?"),
        ('type = "sun"', 'tpye = "sun"', "lights[2].tpye; did you mean 'type'?"),
        ('type = "sun"', "", "lights[2].type is missing"),
        ('"spot"', '"spto"', "lights[1].type cannot be 'spto'; did you mean 'spot'?"),
        (
            '"spot"',
            '"sun"',
            "lights[1].position does not apply to a sun light, which takes direction",
        ),
        ("position = [0, 0, 3]", "", "lights[0].position is missing"),
        ("position = [0, 0, 3]", "position = [0, 3]", "lights[0].position must be three numbers"),
        ("intensity = 20", "intensity = -1", "lights[0].intensity must be from 0"),
        ("intensity = 20", "intensity = true", "intensity must be a number, not true"),
        ('"sphere"', '"shpere"', "props[1].shape cannot be 'shpere'; did you mean 'sphere'?"),
        ('shape = "sphere"', "", "props[1] needs either a shape"),
        ("radius = 2", "size = 2", "props[1].size does not apply to a sphere, which takes radius"),
        ("radius = 2", "radius = 0", "props[1].radius"),
        ("walk = 1", "wlak = 1", "props[2].clip: there is no clip 'wlak'; did you mean 'walk'?"),
        ("clip = { walk = 1, run = 1 }", "", "props[2].loop needs a clip"),
        ("color = [1, 0, 0]", "color = [255, 0, 0]", "props[0].color must have red, green"),
        ("scale = 3", "scael = 3", "props[3].model.scael; did you mean 'scale'?"),
        ("crate = [0.5,", "crate = [5,", "class_colors.crate must have red"),
        ('up = "z"', 'up = "x"', "level.up cannot be 'x'; choose from 'y', 'z'"),
        ("scale = 2", "scale = nan", "level.scale must be from"),
        ("scale = 2", "ambient = 2", "level.ambient; move ambient above the first [table]"),
        ("ambient = 0.25", "scale = 2", "no key scale; it belongs under [level]"),
        (
            "room.obj",
            "rom.obj",
            "level.path: there is no file 'niveaux é/rom.obj'; did you mean 'room.obj'?",
        ),
        ("niveaux é/room.obj", "./scene.toml", "cannot be its own level"),
        ("niveaux é/room.obj", "file:///room.obj", "opens only local files"),
        ("niveaux é/room.obj", r"C:\Users\room.obj", "forward slashes, or in 'single quotes'"),
        ("niveaux é/room.obj", r"niveaux é\room.obj", "forward slashes, or in 'single quotes'"),
        ('"box"', "box", "put text in quotes"),
        ('"box"', "\u201cbox\u201d", "straight quotes"),
        ("false", "False", "lower case"),
        ("= 0.25", "=\xa00.25", "no-break space"),
        ("[0, 0, 3]", "(0, 0, 3)", "square brackets"),
        ("yaw = 180\n", "yaw =", "truncated"),
        ("0.25", "[" * 5000, "nests too deeply"),
        ("ambient", "a." * 5000 + "a", "nests too deeply"),
    ],
    ids=lambda value: value[:16],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(save, right, wrong, message):
    path = save(VERSION_1.replace(right, wrong, 1))
    with pytest.raises(ke.FileError, match=f"^{re.escape(str(path))}: .*{re.escape(message)}"):
        ke.load(path)


def test_a_broken_level_is_named_after_its_scene_file(save):
    save("v 0 0 0\nf 1 2 3\n", "room.obj")
    with pytest.raises(ke.FileError, match=r"scene.toml: level: .*room.obj: line 2"):
        ke.load(save('version = 1\nlevel = "room.obj"'))


def test_every_copy_of_a_prop_counts_toward_the_limit(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TRIANGLES", 30)
    with pytest.raises(ke.FileError, match="36 triangles or more in its props"):
        ke.load(save("version = 1\n" + '[[props]]\nshape = "box"\n' * 3))


def test_seeded_damage_never_crashes_the_reader(save):
    outcomes = [loads_or_is_refused(save(mutated(VERSION_1, seed))) for seed in range(500)]
    assert 10 < sum(outcomes) < 400


def test_speed_scales_the_velocity_of_limbs(save):
    prop = 'version = 1\n[[props]]\nshape = "figure"\nclip = "walk"\ntime = 0.2\n'
    eye = ke.Eye((-2, 0, 1), size=(40, 40))
    usual, fast = (ke.see(ke.load(save(prop + more)), eye)[0] for more in ("", "speed = 2"))
    assert usual.velocity.any()
    np.testing.assert_allclose(fast.velocity, 2 * usual.velocity, atol=1e-4)


def test_a_prop_can_be_disguised_and_a_misspelt_part_is_named(tmp_path):
    path = tmp_path / "spy.toml"
    text = """version = 1
[[props]]
shape = "figure"
kind = "player"
disguise = "guard"
observable = ["armed"]
part_weights = { boots = 0 }
"""
    path.write_text(text)
    (spy,) = ke.load(path).entities
    assert (spy.disguise, spy.observable, spy.part_weights) == ("guard", ("armed",), {"boots": 0})
    path.write_text(text.replace("boots", "bots"))
    with pytest.raises(ke.FileError, match=r"spy.toml.*part_weights.*did you mean 'boots'"):
        ke.load(path)


@pytest.mark.parametrize(
    ("model", "nose"),
    [("'scene.glb'", (1, 0, 0)), ("{ path = 'scene.glb', turn = 0 }", (0, -1, 0))],
)
def test_a_characters_gltf_model_faces_forward_and_a_props_is_left_alone(tmp_path, model, nose):
    gltf = Gltf(tmp_path)
    gltf.node(mesh=gltf.mesh([(0, 0, 1), (0, 0, 0), (0, 1, 0)]))  # glTF's front is +Z.
    gltf.glb()
    text = f"[[props]]\nmodel = {model}\n[[characters]]\nposition = [0, 0, 0]\nmodel = {model}"
    (tmp_path / "a.toml").write_text(f"version = 1\n{text}")
    scene = build_world.read_scene(tmp_path / "a.toml", {}, False)
    assert scene.specs[0].body["model"].vertices[0] == pytest.approx(nose, abs=1e-6)
    assert scene.world.entities[0].model.vertices[0] == pytest.approx((0, -1, 0))


def test_the_format_page_lists_every_key():
    page = (Path(__file__).parents[2] / "docs/formats/scene-file.md").read_text("utf-8")
    tables = [schema.SCENE, schema.LEVEL, schema.MODEL, schema.FOG, schema.SPAWN, schema.CHARACTER]
    tables += [schema.BUILD, schema.EYE, schema.FORGET, schema.AUDIT, schema.EXPECTATION]
    tables += [*schema.LIGHTS.values(), *schema.PROPS.values(), schema.SOUND, schema.TORCH]
    assert set().union(*tables) - set(re.findall(r"`\[*(\w+)\]*`", page)) == set()
