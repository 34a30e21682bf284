"""Builds what a level or a TOML scene file describes: a world, and who is in it."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from keeneye.animation.humanoid import figure
from keeneye.animation.rig import Rig, anatomy_of
from keeneye.core import checks
from keeneye.core.errors import FileError
from keeneye.formats import dispatch, limits
from keeneye.formats.files import ReadScope, read_bytes, reading, warn
from keeneye.formats.options import Options
from keeneye.geometry.mesh import Mesh
from keeneye.geometry.texture import Texture
from keeneye.scene.lights import AreaLight, Fog, Lamp, PointLight, SpotLight, SunLight
from keeneye.scene.world import Spawn, World
from keeneye.scenefile import schema
from keeneye.scenefile.character_spec import CharacterSpec, checked_character, with_positions
from keeneye.scenefile.empties import Empties, names_places
from keeneye.scenefile.expectations import Expectation, checked_expectation, checked_settings
from keeneye.scenefile.load_options import checked_options
from keeneye.scenefile.parsing import read_document, resolve_path
from keeneye.scenefile.schema import Keys, Table, blaming, checked, construct, listed
from keeneye.scenefile.timed_sounds import TimedSound, checked_sound

MAX_SCENE_DEPTH = 16  # scene files, each the level of the one before

_SKY_ADVICE = "give an image's path from the scene file, or a colour such as [0.4, 0.6, 1]"
_LIGHTS = {"point": PointLight, "spot": SpotLight, "sun": SunLight, "area": AreaLight}


class LoadedScene(NamedTuple):
    """A world, the characters to add to it, and the settings and expectations of its audit."""

    world: World
    specs: tuple[CharacterSpec, ...] = ()
    seconds: float | None = None
    audit: Mapping[str, Any] = {}  # the fields of `AuditSettings` that were given
    expectations: tuple[Expectation, ...] = ()
    sounds: tuple[TimedSound, ...] = ()


def read_scene(
    path: Path, given: Table, trust: bool = False, bake: bool | None = None
) -> LoadedScene:
    """The level or scene file at `path`, where `given` holds checked fields of `Options`.

    No code of the user's is imported. With a `bake` of None, the files decide.
    """
    scene, _ = _SceneReader(path, trust, dispatch.scope_of(path, trust)).read(given)
    if scene.world._wants_bake if bake is None else bake:
        with reading(path):
            scene.world.bake_light()
    return scene


def read_model(path: Path, given: Table, turn: float | None, scope: ReadScope) -> Mesh | Rig:
    """The model at `path`, which a scene file cannot be. A `turn` of None makes it face +X."""
    if _is_scene_file(path):
        raise FileError(f"{path}: a scene file is not a model; use `load`")
    options = Options(**given, scope=scope)
    if turn is None:
        turn = dispatch.turn_to_front(path, options)
    return dispatch.read_model(path, options, turn)


class _SceneReader(NamedTuple):
    path: Path
    trust: bool
    scope: ReadScope
    within: tuple[Path, ...] = ()  # the scene files that lead to this one
    relit: bool = False  # whether one of those gives light

    def read(self, given: Table) -> tuple[LoadedScene, Empties | None]:
        """With the empties of the level that it is, or that it builds on."""
        if not _is_scene_file(self.path):
            return self._read_level(given)
        with reading(self.path):
            scene = checked(read_document(self.path), schema.SCENE)
            if any(self.path.samefile(outer) for outer in self.within):
                raise FileError("a scene file cannot be its own level")
            limits.require_within(len(self.within) + 1, MAX_SCENE_DEPTH, "nested scene files")
            # A level may take seconds to load, so if it can wait, mistakes are looked for first.
            level, empties = self._level(scene, given) if names_places(scene) else (None, None)
            if empties:
                empties.resolve(scene)
            lights = [_light(table, where) for table, where in listed(scene, "lights")]
            fog = [construct(Fog, schema.FOG, *each) for each in listed(scene, "fog")]
            spawns = [construct(Spawn, schema.SPAWN, *each) for each in listed(scene, "spawns")]
            props = [(schema.checked_prop(*each), each[1]) for each in listed(scene, "props")]
            colors = schema.checked_colors(scene.get("class_colors", {}))
            specs = [self._character(*each) for each in listed(scene, "characters")]
            seconds = checks.positive("seconds", scene["seconds"]) if "seconds" in scene else None
            audit = checked_settings(scene.get("audit", {}))
            tables = listed(scene, "expectations")
            expected = [checked_expectation(self.path, *each) for each in tables]
            if level is None:
                level, empties = self._level(scene, given)
            world = level.world
            self._set_atmosphere(world, scene, fog)
            for kind, color in colors.items():
                key = schema.key_at("class_colors", kind)
                world.set_class_color(kind, checks.color(key, color))
            for light, _, _ in lights:
                world.add_light(light)
            world.spawns[:0] = spawns
            self._add_props(world, props)
            for light, carrier, where in lights:
                if carrier is not None:
                    with blaming(f"{where}.carrier"):
                        world.carry(light, carrier)
            sounds = *level.sounds, *[checked_sound(world, *e) for e in listed(scene, "sounds")]
            names = {each.body.get("name") for each in specs}
            kept = [e for e in level.specs if _is_scene_file(e.file) or e.body["name"] not in names]
            characters = (*kept, *with_positions(specs, world.spawns, kept))
            audit, expected = {**level.audit, **audit}, [*level.expectations, *expected]
            seconds = seconds or level.seconds
            return LoadedScene(world, characters, seconds, audit, tuple(expected), sounds), empties

    def _read_level(self, given: Table) -> tuple[LoadedScene, Empties | None]:
        options = Options(**given, relit=self.relit, scope=self.scope)
        world, markers = dispatch.read_level(self.path, options)
        if markers is None:
            return LoadedScene(world), None
        with reading(self.path):
            empties = Empties(self.path, markers, [each.name for each in world.entities])
            expected = [checked_expectation(self.path, *each) for each in empties.expectations()]
            specs = [self._character(*each) for each in empties.characters()]
        return LoadedScene(world, tuple(specs), expectations=tuple(expected)), empties

    def _level(self, scene: Table, given: Table) -> tuple[LoadedScene, Empties | None]:
        if "level" not in scene:
            if given:
                warn(f"{self.path}: it has no level, so it ignores {' and '.join(given)}")
            return LoadedScene(World()), None
        level, table = self._named_file(scene["level"], schema.LEVEL, "level")
        with blaming("level", schema.LEVEL):
            options = checked_options(**table)
        with blaming("level"):
            relit = self.relit or not scene.keys().isdisjoint(("lights", "ambient", "bake"))
            inner = self._replace(path=level, within=(*self.within, self.path), relit=relit)
            return inner.read(options | given)

    def _set_atmosphere(self, world: World, scene: Table, fog: list[Fog]) -> None:
        if "ambient" in scene:
            world.ambient = scene["ambient"]
        if "sky" in scene or "sky_intensity" in scene:
            world.sky_intensity = scene.get("sky_intensity", 1.0)
        if "display" in scene:
            changed = functools.partial(dataclasses.replace, world.display)
            world.display = construct(changed, schema.DISPLAY, scene["display"], "display")
        world._wants_bake = scene.get("bake", world._wants_bake)
        if "fog" in scene:
            world.fog = fog
        if isinstance(scene.get("sky"), str):
            with blaming("sky"):
                image = resolve_path(self.path, scene["sky"], self.scope, _SKY_ADVICE)
                with reading(image):
                    data = read_bytes(image)
                world.sky = Texture(data, wrap=("repeat", "clamp"), name=str(image))
        elif "sky" in scene:
            world.sky = scene["sky"]

    def _add_props(self, world: World, props: list[tuple[Table, str]]) -> None:
        models: dict[str, Mesh | Rig] = {}  # Equal props share a model, so its BVH is built once.
        triangles = 0
        for prop, where in props:
            identity = repr([prop.get(key) for key in ("shape", "size", "radius", "model")])
            if identity not in models:
                models[identity] = self._model(prop, where)
            model = models[identity]
            triangles += len((model if isinstance(model, Mesh) else anatomy_of(model).mesh).faces)
            limits.require_within(triangles, limits.MAX_TRIANGLES, "triangles or more in its props")
            placement = {key: prop[key] for key in schema.PLACEMENT if key in prop}
            with blaming(where, schema.PLACEMENT):
                entity = world.add(model, **placement)
            for key in (key for key in schema.APPEARANCE if key in prop):
                with blaming(f"{where}.{key}"):
                    setattr(entity, key, prop[key])
            if "clip" in prop:
                time = checks.number(f"{where}.time", prop.get("time", 0.0))
                speed = checks.number(f"{where}.speed", prop.get("speed", 1.0))
                with blaming(f"{where}.clip"):
                    entity.play(prop["clip"], time, speed=speed, loop=prop.get("loop", True))

    def _character(self, table: Table, where: str) -> CharacterSpec:
        spec = checked_character(self.path, table, where, self.trust)
        if "model" in spec.body:
            spec.body["model"] = self._loaded_model(spec.body["model"], f"{where}.model", None)
        return spec

    def _model(self, prop: Table, where: str) -> Mesh | Rig:
        if "model" in prop:
            return self._loaded_model(prop["model"], f"{where}.model", 0.0)
        if prop["shape"] == "figure":
            return figure()
        make, key = (Mesh.box, "size") if prop["shape"] == "box" else (Mesh.sphere, "radius")
        with blaming(f"{where}.{key}"):
            return make(prop[key]) if key in prop else make()

    def _loaded_model(self, value: str | Table, where: str, turn: float | None) -> Mesh | Rig:
        """`turn` is for a table that gives none."""
        file, table = self._named_file(value, schema.MODEL, where)
        with blaming(where, schema.MODEL):
            if "turn" in table:
                turn = checks.number("turn", table.pop("turn"))
            options = checked_options(**table)
        with blaming(where):
            return read_model(file, options, turn, self.scope)

    def _named_file(self, value: str | Table, keys: Keys, where: str) -> tuple[Path, Table]:
        """The file that a `level` or `model` names, and the rest of its table."""
        table = {"path": value} if isinstance(value, str) else checked(value, keys, where)
        with blaming(where if isinstance(value, str) else f"{where}.path"):
            return resolve_path(self.path, table.pop("path"), self.scope), table


def _is_scene_file(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _light(table: Table, where: str) -> tuple[Lamp, str | None, str]:
    """With the name of its carrier, and its own key."""
    arguments = schema.checked_light(table, where)
    name, carrier = arguments.pop("type"), arguments.pop("carrier", None)
    with blaming(where, schema.LIGHTS[name]):
        light: Lamp = _LIGHTS[name](**arguments)
    return light, carrier, where
