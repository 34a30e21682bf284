"""What `keeneye` exports is kept for good, so a change here must be meant.

After adding to it, run this file to rewrite `public_surface.txt`. A line there may only grow, and a
changed default needs its upgrade step in CHANGELOG.md.
"""

import ast
import inspect
import subprocess
import sys
import textwrap
from dataclasses import is_dataclass
from pathlib import Path

import gymnasium
import pytest
import typer
from gymnasium.envs.registration import load_env_creator

import keeneye as ke
import keeneye.rl
from keeneye.cli.main import app

LISTING = Path(__file__).with_name("public_surface.txt")
RETURNED = {"Character", "Meter", "Event", "Route", "Observation", "Change", "WatchResult"}
MADE_BY_KEENEYE = {
    *("Entity", "Percept", "Rig", "View", "Views", "Visibility", "Visibilities", "AuditResult"),
    *RETURNED,
}
ERRORS = {"DeviceError", "KeeneyeError", "InputError", "FileError", "MissingExtraError"}
NAMES = {
    *ERRORS,
    *RETURNED,
    *("KeeneyeWarning", "level_map"),
    *("Mesh", "Material", "Texture", "Rig", "figure", "load", "load_model"),
    *("World", "Entity", "Spawn", "PointLight", "SpotLight", "SunLight", "Fog"),
    *("AreaLight", "Display", "Falloff", "Finish", "LightSets"),
    *("Eye", "Eyes", "see", "View", "Views", "Sighting", "LampSighting", "decode_motion"),
    *("visibility", "Visibility", "Visibilities", "Breakdown", "Keenness", "gauge", "explain"),
    *("perceive", "Percept", "Cue", "Suspicion", "Meaning", "Sound", "hear", "feel", "Scheduler"),
    *("Memory", "Forget", "Map", "Mind", "Navigator", "Guard", "Clues", "Search", "Reactive"),
    *("forecast", "Forecast", "Forecaster", "tune"),
    *("Build", "Moment", "Intent", "Body", "Simulation", "Watchers"),
    *("Panda3DMirror", "Recorder", "compile_ahead", "audit_level", "AuditResult"),
}


def call(name, function):
    """Its arguments and their defaults."""
    bare = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return f"{name}{inspect.Signature(bare)}"


def attributes(kind):
    """What a class declares, and what its methods set on `self`."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(kind)))
    yield from inspect.get_annotations(kind)
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name


def members(name, kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("keeneye")]
    found = {key for base in own for key in (*vars(base), *attributes(base))}
    for key in sorted(key for key in found if not key.startswith("_")):
        value = getattr(kind, key, None)
        is_method = inspect.isfunction(value) or inspect.ismethod(value)
        yield call(f"{name}.{key}", value) if is_method else f"{name}.{key}"


def training_surface():
    for name in sorted(set(keeneye.rl.__all__) - {"IDS"}):
        value = getattr(keeneye.rl, name)
        yield call(f"rl.{name}", value)
    yield f"rl.IDS = {dict(keeneye.rl.IDS)}"
    for name, spec in sorted(gymnasium.registry.items()):
        if spec.namespace == "keeneye":
            yield f"{name} max_episode_steps={spec.max_episode_steps}"
            yield call(name, load_env_creator(spec.entry_point))
            yield call(f"{name} vector", load_env_creator(spec.vector_entry_point))


def surface():
    for name in sorted(NAMES):
        value = getattr(ke, name)
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        yield name if is_error or name in MADE_BY_KEENEYE else call(name, value)
        if inspect.isclass(value):
            yield from members(name, value)
    yield from training_surface()
    for name, command in sorted(typer.main.get_command(app).commands.items()):
        for each in command.params:
            yield f"keeneye {name} {' '.join(each.opts)} = {each.default!r}"


def test_members_arguments_and_flags_are_those_listed():
    assert list(surface()) == LISTING.read_text().splitlines()


def test_exports_are_exactly_these_for_python_and_for_type_checkers():
    tree = ast.parse(Path(ke.__file__).read_text())
    typed = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias)} - {None}
    assert set(ke.__all__) == typed == NAMES
    assert not hasattr(ke, "Frame")


@pytest.mark.parametrize("name", sorted(NAMES))
def test_every_export_has_a_docstring_of_its_own(name):
    assert not getattr(ke, name).__doc__.startswith(f"{name}(")


@pytest.mark.parametrize("name", sorted(n for n in NAMES if is_dataclass(getattr(ke, n))))
def test_setting_an_unknown_attribute_is_one_of_our_errors(name):
    with pytest.raises(ke.KeeneyeError, match="colour"):
        object.__new__(getattr(ke, name)).colour = 1


def test_every_error_derives_from_the_one_base():
    assert all(issubclass(getattr(ke, name), ke.KeeneyeError) for name in ERRORS)


def test_importing_keeneye_does_not_wait_for_numba():
    program = "import sys, keeneye; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


if __name__ == "__main__":
    LISTING.write_text("".join(f"{line}\n" for line in surface()))
