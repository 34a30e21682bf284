"""The display, against what Blender shows and against the published formulas."""

import json
import math
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import keeneye as ke
from keeneye.core.color import to_linear, to_srgb
from keeneye.spatial.display import light_shown_as

CURVES = ["srgb", "agx", "filmic", "reinhard", "aces", "godot-filmic", "godot-agx"]
EYE = ke.Eye((0, 0, 0), size=(1, 1), fov=1)


def shown(lights, **display):
    """The colour, in levels of 255, of a white wall under each of these linear lights."""
    world = ke.World(display=ke.Display(**display))
    world.add(ke.Mesh.box(1), position=(2, 0, 0), color=(1, 1, 1))
    colors = []
    for light in lights:
        world.ambient = light
        view = ke.see(world, EYE)[0]
        assert np.allclose(view.radiance[0, 0], light, rtol=1e-5)
        colors.append(view.color[0, 0])
    return 255 * np.array(colors)


def random_lights(count, brightest=8):
    rng = np.random.default_rng(0)
    hues = rng.uniform(0.05, 1, (count, 3))
    return hues * 2 ** rng.uniform(-11, math.log2(brightest), (count, 1))


# What Blender 4.5 shows for greys of 2**-12, 2**-10 ... 2**4.
GREYS = {
    "agx": [0.0, 0.8, 6.4, 26.6, 66.1, 135.7, 196.6, 233.0, 254.6],
    "filmic": [0.5, 4.1, 13.1, 34.7, 78.5, 143.9, 205.8, 242.1, 254.9],
}


@pytest.mark.parametrize("curve", GREYS)
def test_greys_show_as_in_blender(curve):
    levels = shown(2.0 ** np.arange(-12, 5, 2), curve=curve)
    assert np.abs(levels - np.array(GREYS[curve])[:, None]).max() < 1


IN_BLENDER = """
import json, sys, bpy
lights, view, path = json.loads(sys.argv[-1])
scene = bpy.context.scene
scene.render.dither_intensity, scene.render.image_settings.color_depth = 0, "16"
scene.view_settings.view_transform, scene.view_settings.exposure = view, -1
image = bpy.data.images.new("lights", len(lights), 1, float_buffer=True)
image.pixels = [value for light in lights for value in (*light, 1)]
image.save_render(path + ".png")
saved = bpy.data.images.load(path + ".png")
saved.colorspace_settings.name = "Non-Color"
with open(path, "w") as file:
    json.dump(saved.pixels[:], file)
"""


@pytest.mark.parametrize(
    ("curve", "view", "mean", "worst"),
    [("srgb", "Standard", 0.02, 0.1), ("agx", "AgX", 0.5, 8), ("filmic", "Filmic", 0.5, 1)],
)
def test_colours_show_as_in_real_blender(tmp_path, curve, view, mean, worst):
    if not (program := os.environ.get("KEENEYE_BLENDER")):
        pytest.skip("set KEENEYE_BLENDER to Blender, or to a Python that has bpy")
    lights, result = random_lights(400, 16), tmp_path / "result"
    is_python = Path(program).name.lower().startswith("python")
    how = ["-c"] if is_python else ["--background", "--factory-startup", "--python-expr"]
    job = json.dumps([lights.tolist(), view, str(result)])
    subprocess.run([program, *how, IN_BLENDER, "--", job], check=True, capture_output=True)
    truth = 255 * np.reshape(json.loads(result.read_text()), (-1, 4))[:, :3]
    errors = np.abs(shown(lights, curve=curve, exposure=-1) - truth)
    assert errors.mean() < mean
    assert errors.max() < worst


@pytest.mark.parametrize("white", [1, 6, math.inf])
def test_reinhard_follows_the_extended_formula(white):
    lights = random_lights(100, 500)
    expected = 255 * to_srgb(lights * (1 + lights / white**2) / (1 + lights))
    assert np.abs(shown(lights, curve="reinhard", white=white) - expected).max() < 0.05


@pytest.mark.parametrize("white", [1, 6])
def test_aces_follows_godot(white):
    def fit(x):
        return (x * x + 0.0245786 * x - 0.000090537) / (0.983729 * x * x + 0.432951 * x + 0.238081)

    into = [[0.59719, 0.076, 0.0284], [0.35458, 0.90834, 0.13383], [0.04823, 0.01566, 0.83777]]
    back = [
        [1.60475, -0.10208, -0.00327],
        [-0.53108, 1.10813, -0.07276],
        [-0.07367, -0.00605, 1.07602],
    ]
    lights = random_lights(100, 50)
    expected = 255 * to_srgb(fit(1.8 * lights @ into) @ back / fit(1.8 * white))
    assert np.abs(shown(lights, curve="aces", white=white) - expected).max() < 0.2


@pytest.mark.parametrize("curve", ["godot-filmic", "godot-agx"])
@pytest.mark.parametrize("white", [2, 16.29])
def test_godots_curves_reach_white_at_their_white_and_no_sooner(curve, white):
    below, at = shown([white / 2, white], curve=curve, white=white)[:, 1]
    assert below < 253
    assert at == pytest.approx(255, abs=0.1)


@pytest.mark.parametrize("contrast", [1, 1.25, 2])
def test_godots_agx_keeps_middle_grey_and_deepens_shadows_by_its_contrast(contrast):
    levels = shown([0.18, 0.01, 0.02], curve="godot-agx", contrast=contrast)[:, 1]
    grey, darker, dark = to_linear(levels / 255)
    assert grey == pytest.approx(0.18, abs=0.001)
    assert math.log2(dark / darker) == pytest.approx(contrast, abs=0.03)


@pytest.mark.parametrize("curve", CURVES)
def test_a_stop_of_exposure_is_twice_the_light(curve):
    lights = random_lights(20)
    assert np.array_equal(shown(lights / 8, curve=curve, exposure=3), shown(lights, curve=curve))


@pytest.mark.parametrize("curve", CURVES)
def test_a_curve_rises_from_black_to_white(curve):
    levels = shown([0, *np.geomspace(1e-6, 1e6, 200)], curve=curve, exposure=2)
    assert (levels[0] == 0).all()
    assert np.diff(levels, axis=0).min() > -0.01
    assert np.allclose(levels[-1], 255, atol=0.05)


@pytest.mark.parametrize("curve", CURVES)
def test_the_light_for_a_level_shows_as_that_level(curve):
    levels, display = np.array([0, 0.005, 0.03, 0.4, 0.9]), ke.Display(curve=curve, exposure=-2)
    lights = [light_shown_as(display, level) for level in levels]
    assert np.allclose(shown(lights, curve=curve, exposure=-2)[:, 1], 255 * levels, atol=0.02)
    assert light_shown_as(display, 1) == math.inf


def dim_room(**display):
    world = ke.World(ambient=0.04, display=ke.Display(**display))
    world.add(ke.Mesh.box((30, 20, 3.5)), position=(0, 0, 1.75), color=(0.35, 0.35, 0.35))
    return world, world.add(ke.figure(), kind="player", position=(4, 0, 0), color=(0, 0, 0))


def test_contrast_and_readability_are_judged_after_the_display():
    world, thief = dim_room()
    eye = ke.Eye((0, 0, 1.7))
    for display, visible in [
        (ke.Display(), True),
        (ke.Display(curve="agx"), False),  # The wall falls from 13 levels to 7.
        (ke.Display(curve="agx", exposure=2), True),
        (ke.Display(exposure=-2), False),
    ]:
        world.display = display
        seen, (percept,) = ke.visibility(world, eye, thief), ke.perceive(world, eye, [thief])
        assert (seen.pixels > 0) == seen.recognized == visible
        assert seen.pixels == (np.linalg.norm(seen.difference, axis=-1) > 0.05).sum()
        assert bool(percept.sightings or percept.cues) == visible
        assert (percept.readable == visible).all()


def test_radiance_is_a_snapshot_that_the_display_leaves_alone():
    world, _ = dim_room(curve="aces", exposure=4)
    world.ambient = 30
    views = ke.see(world, [ke.Eye((0, 0, 1.7), (-1, 0, 0), size=(9, 5))] * 2)
    world.ambient = 0
    assert views.radiance.shape == (2, 5, 9, 3)
    assert np.allclose(views.radiance, 30 * to_linear(0.35))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"curve": "AgX"}, "agx"),
        ({"exposure": math.nan}, "exposure"),
        ({"curve": "aces", "white": 0}, "white"),
        ({"curve": "agx", "white": 6}, "take a white"),
        ({"curve": "aces", "contrast": 1.5}, "takes a contrast"),
    ],
)
def test_a_bad_display_is_refused(settings, message):
    with pytest.raises(ke.InputError, match=message):
        ke.Display(**settings)
