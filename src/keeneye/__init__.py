"""Honest eyes for game characters. The names exported here are the whole public interface."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from keeneye.adapters.panda3d import Panda3DMirror as Panda3DMirror
    from keeneye.animation.humanoid import figure as figure
    from keeneye.animation.rig import Rig as Rig
    from keeneye.audit.level_audit import AuditResult as AuditResult
    from keeneye.audit.level_audit import audit_level as audit_level
    from keeneye.body.body import Body as Body
    from keeneye.core.errors import DeviceError as DeviceError
    from keeneye.core.errors import FileError as FileError
    from keeneye.core.errors import InputError as InputError
    from keeneye.core.errors import KeeneyeError as KeeneyeError
    from keeneye.core.errors import KeeneyeWarning as KeeneyeWarning
    from keeneye.core.errors import MissingExtraError as MissingExtraError
    from keeneye.geometry.material import Material as Material
    from keeneye.geometry.mesh import Mesh as Mesh
    from keeneye.geometry.texture import Texture as Texture
    from keeneye.level.level_map import level_map as level_map
    from keeneye.mind.awareness.meaning import Meaning as Meaning
    from keeneye.mind.awareness.readings import Event as Event
    from keeneye.mind.awareness.readings import Meter as Meter
    from keeneye.mind.awareness.suspicion import Suspicion as Suspicion
    from keeneye.mind.guard import Clues as Clues
    from keeneye.mind.guard import Guard as Guard
    from keeneye.mind.guard import Search as Search
    from keeneye.mind.memory.forgetting import Forget as Forget
    from keeneye.mind.memory.memory import Memory as Memory
    from keeneye.mind.memory.observation import Change as Change
    from keeneye.mind.memory.observation import Observation as Observation
    from keeneye.mind.mind import Mind as Mind
    from keeneye.mind.navigation.grid.voxel_map import Route as Route
    from keeneye.mind.navigation.map import Map as Map
    from keeneye.mind.navigator import Navigator as Navigator
    from keeneye.mind.reactive import Reactive as Reactive
    from keeneye.percepts.build import Build as Build
    from keeneye.percepts.cue import Cue as Cue
    from keeneye.percepts.eye import Eye as Eye
    from keeneye.percepts.eye import Eyes as Eyes
    from keeneye.percepts.intent import Intent as Intent
    from keeneye.percepts.keenness import Keenness as Keenness
    from keeneye.percepts.moment import Moment as Moment
    from keeneye.percepts.percept import Percept as Percept
    from keeneye.percepts.sighting import LampSighting as LampSighting
    from keeneye.percepts.sighting import Sighting as Sighting
    from keeneye.render.motion_colors import decode_motion as decode_motion
    from keeneye.scene.entity import Entity as Entity
    from keeneye.scene.lights import AreaLight as AreaLight
    from keeneye.scene.lights import Falloff as Falloff
    from keeneye.scene.lights import Fog as Fog
    from keeneye.scene.lights import PointLight as PointLight
    from keeneye.scene.lights import SpotLight as SpotLight
    from keeneye.scene.lights import SunLight as SunLight
    from keeneye.scene.world import Spawn as Spawn
    from keeneye.scene.world import World as World
    from keeneye.scenefile.loading import load as load
    from keeneye.scenefile.loading import load_model as load_model
    from keeneye.senses.gauge import gauge as gauge
    from keeneye.senses.hearing import Sound as Sound
    from keeneye.senses.hearing import hear as hear
    from keeneye.senses.perceive import perceive as perceive
    from keeneye.senses.scheduler import Scheduler as Scheduler
    from keeneye.senses.see import see as see
    from keeneye.senses.touch import feel as feel
    from keeneye.senses.view import View as View
    from keeneye.senses.view import Views as Views
    from keeneye.senses.visibility import Breakdown as Breakdown
    from keeneye.senses.visibility import Visibilities as Visibilities
    from keeneye.senses.visibility import Visibility as Visibility
    from keeneye.senses.visibility import visibility as visibility
    from keeneye.sim.character import Character as Character
    from keeneye.sim.forecast import Forecast as Forecast
    from keeneye.sim.forecast import Forecaster as Forecaster
    from keeneye.sim.forecast import forecast as forecast
    from keeneye.sim.simulation import Simulation as Simulation
    from keeneye.sim.tuning import tune as tune
    from keeneye.sim.warmup import compile_ahead as compile_ahead
    from keeneye.sim.watch_result import WatchResult as WatchResult
    from keeneye.sim.watchers import Watchers as Watchers
    from keeneye.spatial.display import Display as Display
    from keeneye.spatial.light_sets import Finish as Finish
    from keeneye.spatial.light_sets import LightSets as LightSets
    from keeneye.viewer.recorder import Recorder as Recorder
    from keeneye.viewer.sheets.explain import explain as explain

__version__ = "0.1.0"

# Names are imported on first use, so that `keeneye --help` does not wait for Numba.
_EXPORTS = {
    "adapters.panda3d": ["Panda3DMirror"],
    "animation.humanoid": ["figure"],
    "animation.rig": ["Rig"],
    "audit.level_audit": ["AuditResult", "audit_level"],
    "body.body": ["Body"],
    "core.errors": [
        "DeviceError",
        "FileError",
        "InputError",
        "KeeneyeError",
        "KeeneyeWarning",
        "MissingExtraError",
    ],
    "geometry.material": ["Material"],
    "geometry.mesh": ["Mesh"],
    "geometry.texture": ["Texture"],
    "level.level_map": ["level_map"],
    "mind.awareness.meaning": ["Meaning"],
    "mind.awareness.readings": ["Event", "Meter"],
    "mind.awareness.suspicion": ["Suspicion"],
    "mind.guard": ["Clues", "Guard", "Search"],
    "mind.memory.forgetting": ["Forget"],
    "mind.memory.memory": ["Memory"],
    "mind.memory.observation": ["Change", "Observation"],
    "mind.mind": ["Mind"],
    "mind.navigation.grid.voxel_map": ["Route"],
    "mind.navigation.map": ["Map"],
    "mind.navigator": ["Navigator"],
    "mind.reactive": ["Reactive"],
    "percepts.build": ["Build"],
    "percepts.cue": ["Cue"],
    "percepts.eye": ["Eye", "Eyes"],
    "percepts.intent": ["Intent"],
    "percepts.keenness": ["Keenness"],
    "percepts.moment": ["Moment"],
    "percepts.percept": ["Percept"],
    "percepts.sighting": ["LampSighting", "Sighting"],
    "render.motion_colors": ["decode_motion"],
    "scene.entity": ["Entity"],
    "scene.lights": ["AreaLight", "Falloff", "Fog", "PointLight", "SpotLight", "SunLight"],
    "scene.world": ["Spawn", "World"],
    "scenefile.loading": ["load", "load_model"],
    "senses.gauge": ["gauge"],
    "senses.hearing": ["Sound", "hear"],
    "senses.perceive": ["perceive"],
    "senses.scheduler": ["Scheduler"],
    "senses.see": ["see"],
    "senses.touch": ["feel"],
    "senses.view": ["View", "Views"],
    "senses.visibility": ["Breakdown", "Visibilities", "Visibility", "visibility"],
    "sim.character": ["Character"],
    "sim.forecast": ["Forecast", "Forecaster", "forecast"],
    "sim.tuning": ["tune"],
    "sim.simulation": ["Simulation"],
    "sim.warmup": ["compile_ahead"],
    "sim.watch_result": ["WatchResult"],
    "sim.watchers": ["Watchers"],
    "spatial.display": ["Display"],
    "spatial.light_sets": ["Finish", "LightSets"],
    "viewer.recorder": ["Recorder"],
    "viewer.sheets.explain": ["explain"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

# Whoever has imported Gymnasium can make the environments. Nobody else waits for it.
if hasattr(sys.modules.get("gymnasium"), "make_vec"):
    import_module("keeneye.rl")

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'keeneye' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"keeneye.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
