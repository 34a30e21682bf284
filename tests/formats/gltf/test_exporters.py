import base64
import json
import math
from pathlib import Path

import numpy as np
import pytest

import keeneye as ke
from keeneye.formats.gltf.reader import read_level
from keeneye.formats.options import Options
from tests.formats.gltf.builder import turn

# Godot 4.6.3's own exports and pictures, from measure.gd.
GODOT = json.loads((Path(__file__).parent / "godot/measured.json").read_text())
GLTFAST = "Unity 6000.0.23f1 glTFast 6.8.0"


@pytest.fixture
def floor(gltf):
    corners = [(-20, 0, -20), (-20, 0, 20), (20, 0, 20), (20, 0, -20)]
    gltf.node(mesh=gltf.mesh(corners, [0, 1, 2, 0, 2, 3]))
    return gltf


def light_at(world, x):
    grey = ke.see(world, ke.Eye((x, 0, 1), (0, 0, -1), size=(1, 1)))[0].color[0, 0, 0]
    return grey / 12.92 if grey <= 0.04045 else ((grey + 0.055) / 1.055) ** 2.4


def godot_differences(case, folder):
    """Between keeneye's picture and Godot's, in levels of 255."""
    (folder / "level.glb").write_bytes(base64.b64decode(GODOT[case]["glb"]))
    world = ke.load(folder / "level.glb")
    steps = np.linspace(-4, 4, 9) * 8 / 9
    eyes = [ke.Eye((0, 0, 4), (x, -y, -4), size=(1, 1)) for y in steps for x in steps]
    seen = np.array([view.color[0, 0] for view in ke.see(world, eyes)]) * 255
    return np.abs(seen - [list(bytes.fromhex(each)) for each in GODOT[case]["pixels"]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", GODOT)
def test_godots_export_looks_as_it_does_in_godot(case, tmp_path):
    differences = godot_differences(case, tmp_path)
    assert differences.mean() < 3
    assert differences.max() < 7


@pytest.mark.parametrize(("version", "green"), [("4.3.stable", 0.6), ("4.5.stable", 0.7977)])
def test_older_godot_wrote_colours_in_srgb(floor, version, green):
    floor.json["asset"]["generator"] = f"Godot Engine v{version}.official@77dcf97d8"
    floor.light(type="point", color=[1, 0.6, 0], range=5)
    assert floor.load().lights[0].color == pytest.approx((1, green, 0), abs=1e-3)


@pytest.mark.parametrize("generator", ["Godot Engine v4.6.stable", GLTFAST])
def test_an_engines_level_is_not_baked(floor, generator):
    floor.json["asset"]["generator"] = generator
    floor.light(type="spot", spot={"innerConeAngle": 0.5, "outerConeAngle": 0.5})
    world, _ = read_level(floor.glb(), Options())
    assert (world._wants_bake, world.ambient, world.display) == (False, (0, 0, 0), ke.Display())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pipeline", ["urp", "built-in"])
@pytest.mark.parametrize("typed", [0.35, 1, 1.27])
def test_unitys_lamp_fades_as_in_its_pipeline(floor, pipeline, typed):
    floor.json["asset"]["generator"] = GLTFAST
    stored = np.float32(typed) * np.float32(1 if pipeline == "urp" else math.pi)
    floor.light(node={"translation": [0, 2, 0]}, type="point", intensity=float(stored), range=10)
    world = floor.load()
    for x in (0, 2, 5, 9, 10):
        distance = math.hypot(x, 2)
        square = (distance / 10) ** 2
        if pipeline == "urp":
            share = max(1 - square**2, 0) ** 2 / distance**2
        else:
            share = np.clip((1 - square) / 0.36, 0, 1) / (1 + 25 * square)
        expected = typed * share * 2 / distance
        assert light_at(world, x) == pytest.approx(expected, rel=0.02, abs=3e-3)


@pytest.mark.parametrize("stored", [0.5, 0.5 * math.pi], ids=["urp", "built-in"])
def test_unitys_sun_is_as_bright_in_either_pipeline(floor, stored):
    floor.json["asset"]["generator"] = GLTFAST
    floor.light(node={"rotation": turn((1, 0, 0), -90)}, type="directional", intensity=stored)
    assert light_at(floor.load(), 0) == pytest.approx(0.5, rel=0.01)


@pytest.mark.parametrize(
    ("generator", "kind", "intensity", "doubt"),
    [
        (GLTFAST, "point", 600 / (4 * math.pi), "HDRP"),
        (GLTFAST, "directional", 100_000, "HDRP"),
        (GLTFAST, "point", 1.2345678, "read as URP"),
        ("Godot Engine v3.5.stable", "point", 1, "Godot 3"),
    ],
)
def test_what_the_file_does_not_settle_is_said(floor, generator, kind, intensity, doubt):
    floor.json["asset"]["generator"] = generator
    floor.light(type=kind, intensity=intensity)
    with pytest.warns(ke.KeeneyeWarning, match=doubt):
        floor.load()
