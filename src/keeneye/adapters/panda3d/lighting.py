"""Panda3D's lights and fog as keeneye's, and which lights are on for each surface.

Panda3D adds and multiplies the values that go to the screen, and so does a world with light sets.
"""

import math
from collections import Counter
from itertools import count
from typing import Any

import numpy as np
from panda3d import core

from keeneye.adapters.panda3d.coordinates import PandaCoordinates
from keeneye.adapters.panda3d.materials import PandaFinish, warn
from keeneye.core.color import to_linear, to_srgb
from keeneye.core.errors import InputError
from keeneye.scene.entity import Entity
from keeneye.scene.lights import Falloff, Fog, PointLight, SpotLight, SunLight
from keeneye.scene.world import World
from keeneye.spatial.light_sets import Finish, LightSets

_GAMMA = 2.2  # A screen value to this power is roughly its linear light.
_BULB_RADIUS = 0.25  # metres around a lamp within which nothing shadows it
_BRIGHTEST = 1e6  # screen values, of an ambient light or a lamp with no attenuation at all
_PLAIN = PandaFinish()


class _Lamp:
    """A light of the scene, and its copy in the world."""

    def __init__(self) -> None:
        self.settings: tuple[Any, ...] = ()
        self.light: PointLight | SunLight | None = None  # None if it cannot be mirrored
        self.beam = (0.0, False)  # its exponent, and whether it is linear


class PandaLights:
    """Copies the scene's lights and fog to a world. The world's other lights are kept."""

    def __init__(self, world: World, root: Any, space: PandaCoordinates) -> None:
        self._world, self._root, self._space = world, root, space
        self._assigned: dict[int, tuple[PandaFinish, ...]] = {}  # by entity id
        self._sets: dict[Any, int] = {}  # the index of each LightAttrib; the root's lights are 0
        self._uses = Counter[Any]()  # how many surfaces have each
        self._reassigned = True
        self._root_lights: Any = None
        self._paths: dict[int, Any] = {}  # the lights that are on anywhere, by key
        self._members: list[list[int]] = []  # the keys in each set
        self._lamps: dict[int, _Lamp] = {}
        self._levels: dict[int, tuple[float, ...]] = {}  # of the ambient lights
        self._ambient: list[float] | None = None
        self._fog: Fog | None = None
        self._fog_settings: tuple[Any, ...] = ()

    def assign(self, entity: Entity, finishes: tuple[PandaFinish, ...]) -> None:
        """Gives an entity the finishes of its surfaces. The next `follow` makes their sets."""
        finishes = () if all(each == _PLAIN for each in finishes) else finishes
        if finishes == (before := self._assigned.get(entity.id, ())):
            return
        self._assigned[entity.id] = finishes
        if not finishes:
            del self._assigned[entity.id]
        for each in finishes:
            self._use(each.lights, 1)
        for each in before:
            self._use(each.lights, -1)
        if entity in self._world:
            entity.finishes = [self._finish(each) for each in finishes]

    def _use(self, lights: Any, change: int) -> None:
        """Counts the uses of a LightAttrib. It keeps its index for as long as it has any."""
        if lights is None:
            return
        self._uses[lights] += change
        if not self._uses[lights]:
            del self._uses[lights], self._sets[lights]
            self._reassigned = True
        elif lights not in self._sets:
            taken = set(self._sets.values())
            self._sets[lights] = next(index for index in count(1) if index not in taken)
            self._reassigned = True

    def _finish(self, finish: PandaFinish) -> Finish:
        settings = finish._asdict()
        return Finish(light_set=self._sets.get(settings.pop("lights"), 0), **settings)

    def follow(self) -> None:
        """Brings the world up to date. A light's own settings are read every time."""
        state = self._root.get_net_state()
        lights = state.get_attrib(core.LightAttrib)
        if changed := self._reassigned or lights != self._root_lights:
            self._lay_out(lights)
            self._reassigned, self._root_lights = False, lights
        for key in self._lamps.keys() - self._paths.keys():
            self._remove(self._lamps.pop(key))
        levels = {}
        for key, path in self._paths.items():
            if isinstance(path.node(), core.AmbientLight):
                levels[key] = tuple(path.node().color.xyz)
            else:
                changed |= self._follow_lamp(key, path)
        if changed or levels != self._levels:
            self._levels = levels
            self._publish()
        self._follow_fog(state)

    def _lay_out(self, root_lights: Any) -> None:
        """Lists the lights that are on in each set."""
        by_index = {0: root_lights} | {index: each for each, index in self._sets.items()}
        attribs = [by_index.get(index) for index in range(max(by_index) + 1)]
        paths = [() if each is None else each.get_on_lights() for each in attribs]
        self._paths = {path.get_key(): path for members in paths for path in members}
        self._members = [[path.get_key() for path in members] for members in paths]
        self._members[0] = self._members[0] or list(self._paths)

    def _publish(self) -> None:
        lamps = {key: each for key, each in self._lamps.items() if each.light is not None}
        columns = {key: column for column, key in enumerate(lamps)}
        on = np.zeros((len(self._members), len(lamps)), np.bool_)
        ambients = np.zeros((len(self._members), 3))
        for row, keys in enumerate(self._members):
            on[row, [columns[key] for key in keys if key in columns]] = True
            for key in filter(self._levels.__contains__, keys):
                ambients[row] += self._levels[key]
        ambients = np.nan_to_num(ambients).clip(0, _BRIGHTEST)
        sets = LightSets(
            ambients=ambients,
            lamps=[each.light for each in lamps.values()],
            on=on,
            exponents=[each.beam[0] for each in lamps.values()],
            linear=[each.beam[1] for each in lamps.values()],
        )
        self._world.light_sets = sets if self._paths else None
        if ambients[0].tolist() != self._ambient:
            self._world.ambient, self._ambient = to_linear(ambients[0]), ambients[0].tolist()

    def _follow_lamp(self, key: int, path: Any) -> bool:
        """Updates one lamp in place, and returns whether the light sets must change too."""
        lamp, settings = self._lamps.setdefault(key, _Lamp()), self._settings(path)
        if settings == lamp.settings:
            return False
        lamp.settings, before = settings, (lamp.light, lamp.beam)
        try:
            light, lamp.beam = self._light(path), _beam(path.node())
        except InputError as error:
            warn(f"the light {path.name!r} is left out: {error}")
            self._remove(lamp)
        else:
            if lamp.light is None:
                lamp.light = self._world.add_light(light)
            else:
                _copy_settings(light, lamp.light)
        return before != (lamp.light, lamp.beam)

    def _remove(self, lamp: _Lamp) -> None:
        if lamp.light is not None and lamp.light in self._world.lights:
            self._world.remove_light(lamp.light)
        lamp.light = None

    def _settings(self, path: Any) -> tuple[Any, ...]:
        node = path.node()
        numbers = [*node.color, *getattr(node, "point", ()), *getattr(node, "direction", ())]
        if isinstance(node, core.PointLight | core.Spotlight):
            numbers += node.attenuation
        if isinstance(node, core.Spotlight):
            numbers += [node.exponent, node.get_lens().get_last_change().get_seq()]
        labels = node.name, node.get_tag("intensity"), node.get_tag("shadows")
        packed = np.array(numbers).tobytes()  # so that a NaN equals itself
        return path.get_transform(self._root), packed, node.is_shadow_caster(), *labels

    def _light(self, path: Any) -> PointLight | SunLight:
        """It has no range, since Panda3D draws light beyond `max_distance` too."""
        node, space, mat = path.node(), self._space, path.get_mat(self._root)
        shadows = node.is_shadow_caster() or node.get_tag("shadows") not in ("", "0", "false")
        common: dict[str, Any] = {"shadows": shadows, "name": node.name or None, **_power(node)}
        if isinstance(node, core.DirectionalLight):
            direction = space.direction(mat.xform_vec(node.direction))
            return SunLight(direction=tuple(direction), **common)
        if not isinstance(node, core.PointLight | core.Spotlight):
            raise InputError(f"keeneye has no {type(node).__name__}")
        common["radius"] = _BULB_RADIUS
        if not node.has_tag("intensity"):
            constant, linear, square = (max(each, 0.0) for each in node.attenuation)
            common["falloff"] = Falloff(
                constant=constant if constant or linear or square else 1 / _BRIGHTEST,
                linear=linear / space.scale,
                quadratic=square / space.scale**2,
            )
        if isinstance(node, core.PointLight):
            return PointLight(position=tuple(space.point(mat.xform_point(node.point))), **common)
        lens = node.get_lens()
        return SpotLight(
            position=tuple(space.point(mat.xform_point(lens.get_nodal_point()))),
            direction=tuple(space.direction(mat.xform_vec(lens.get_view_vector()))),
            inner_angle=lens.get_hfov() / 2,
            outer_angle=lens.get_hfov() / 2,
            **common,
        )

    def _follow_fog(self, state: Any) -> None:
        attrib = state.get_attrib(core.FogAttrib)
        fog = None if attrib is None else attrib.fog
        settings: tuple[Any, ...] = ()
        if fog is not None:  # Other laws are matched where half of the colour is left.
            density = fog.exp_density
            if fog.mode == core.Fog.M_linear:
                middle = (fog.linear_onset_point.length() + fog.linear_opaque_point.length()) / 2
                density = math.log(2) / max(middle, 1e-6)
            elif fog.mode == core.Fog.M_exponential_squared:
                density *= math.sqrt(math.log(2))
            settings = (*fog.color.xyz, density / self._space.scale)
        if settings != self._fog_settings:
            others = [bank for bank in self._world.fog if bank is not self._fog]
            self._fog = (
                Fog(color=np.clip(settings[:3], 0, 1), density=settings[3]) if settings else None
            )
            self._world.fog, self._fog_settings = (
                others + ([self._fog] if self._fog else []),
                settings,
            )


def _power(node: Any) -> dict[str, Any]:
    """A lamp's colour and intensity. Their product is its screen value, unless a tag sets it."""
    level = np.maximum(tuple(node.color.xyz), 0.0)
    if not 0 <= (peak := float(level.max())) < math.inf:
        raise InputError(f"its colour is {tuple(node.color.xyz)}")
    hue = level / (peak or 1.0)
    if not (node.has_tag("intensity") and peak):
        return {"color": tuple(to_srgb(hue)), "intensity": peak}
    try:
        return {"color": tuple(hue), "intensity": float(tag := node.get_tag("intensity"))}
    except ValueError:
        raise InputError(f'its tag "intensity" must be a number, not {tag!r}') from None


def _beam(node: Any) -> tuple[float, bool]:
    """OpenGL takes exponents up to 128."""
    linear, has_beam = node.has_tag("intensity"), isinstance(node, core.Spotlight)
    exponent = min(node.exponent, 128.0) if has_beam and node.exponent > 0 else 0.0
    return exponent * (_GAMMA if linear else 1.0), linear


def _copy_settings(source: PointLight | SunLight, target: PointLight | SunLight) -> None:
    if isinstance(target, SpotLight) and vars(source)["outer_angle"] != target.outer_angle:
        target.inner_angle = 0.0  # It may at no time be wider than the outer one.
        target.outer_angle = vars(source)["outer_angle"]
    for name, value in vars(source).items():
        if value != getattr(target, name):
            setattr(target, name, value)
