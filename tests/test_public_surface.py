"""What `keeneye` exports is kept for good, so a change here must be meant."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import keeneye as ke

ERRORS = {"KeeneyeError", "InputError", "FileError", "MissingExtraError"}
NAMES = {
    *ERRORS,
    "KeeneyeWarning",
    *("Mesh", "Material", "Texture", "Rig", "figure", "load", "load_model"),
    *("World", "Entity", "Spawn", "PointLight", "SpotLight", "SunLight", "Fog"),
    *("Eye", "Eyes", "see", "View", "Views", "Sighting", "decode_motion"),
    *("visibility", "Visibility", "Visibilities", "Breakdown", "Keenness", "gauge", "explain"),
    *("perceive", "Percept", "Cue", "Suspicion", "Sound", "hear", "Scheduler"),
    *("Memory", "Forget", "Map", "Mind", "Navigator", "Guard", "Reactive"),
    *("Build", "Moment", "Intent", "Body", "Simulation"),
    *("Panda3DMirror", "Recorder", "compile_ahead"),
}


def test_exports_are_exactly_these_for_python_and_for_type_checkers():
    tree = ast.parse(Path(ke.__file__).read_text())
    typed = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias)} - {None}
    assert set(ke.__all__) == typed == NAMES
    assert not hasattr(ke, "Frame")


@pytest.mark.parametrize("name", sorted(NAMES))
def test_every_export_has_a_docstring_of_its_own(name):
    assert not getattr(ke, name).__doc__.startswith(f"{name}(")


def test_every_error_derives_from_the_one_base():
    assert all(issubclass(getattr(ke, name), ke.KeeneyeError) for name in ERRORS)


def test_importing_keeneye_does_not_wait_for_numba():
    program = "import sys, keeneye; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
