"""The examples under examples/engines, played off screen."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.adapters.panda3d import scenery

ROOT = Path(__file__).resolve().parents[3]
GAME = ROOT / "examples" / "engines" / "panda3d_guard.py"


def python(*arguments):
    without_display = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT, env=without_display)


def played(name):
    scenery.require_opengl()
    run = python("-m", "tests.adapters.panda3d.players", name)
    assert run.returncode == 0, run.stderr
    assert "KeeneyeWarning" not in run.stderr
    return json.loads(run.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def teapot():
    return played("teapot")


def test_game_writes_in_its_window_before_it_loads(teapot):
    assert teapot["loading_contrast"] > 20


def test_game_is_won_by_stealth_and_lost_by_boldness(teapot):
    assert (teapot["stealthy"], teapot["bold"]) == ("You got away!", "Caught!")


def test_game_has_pandas_depth_with_the_guard_in_mid_stride(teapot):
    assert teapot["frame"] > 0
    assert teapot["near"]["actor's share"] > 0.1
    assert min(teapot["near"]["all"], teapot["far"]["all"]) > 0.99
    assert teapot["near"]["actor"] > 0.98


@pytest.mark.skipif(find_spec("ursina") is None, reason="needs `pip install ursina`")
def test_ursina_scene_is_mirrored_with_its_own_axes():
    sentry = played("sentry")
    assert sentry["before"].startswith("Hidden")
    assert sentry["after"].startswith("Seen at 8.")
    assert sentry["place"] == pytest.approx([4, -3, 0.5], abs=1e-3)
    assert sentry["velocity"] == pytest.approx([4, 0, 0], abs=1e-3)
    assert min(sentry["depth"]["all"], sentry["depth"]["actor"]) > 0.99
    assert sentry["color error"] < 0.02


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_game_without_a_display_says_so():
    run = python(str(GAME))
    assert run.returncode == 1
    assert "needs a display" in run.stderr
    assert "Traceback" not in run.stderr
