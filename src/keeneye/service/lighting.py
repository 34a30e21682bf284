"""A game's lights, environment and bake in a `World`."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from keeneye.core.errors import KeeneyeError
from keeneye.core.thread_pool import MAX_THREADS
from keeneye.geometry.texture import Texture
from keeneye.geometry.transform import normalized
from keeneye.lighting.baked_light import BakedLight
from keeneye.scene.lights import (
    AreaLight,
    Falloff,
    Fog,
    Lamp,
    PointLight,
    SpotLight,
    SunLight,
    note_light_edit,
)
from keeneye.scene.static_part import static_part
from keeneye.scene.world import World
from keeneye.service.assets import Assets, Slot
from keeneye.service.axes import GameAxes
from keeneye.service.entities import MirroredEntities
from keeneye.service.schema import Arguments, EnvironmentText, LightText, built, require_room
from keeneye.service.slow_jobs import SlowJob
from keeneye.spatial.display import Display

MAX_LIGHTS = 4096
_ORIGIN, _AHEAD, _UP = (0.0, 0.0, 0.0), (1.0, 0.0, 0.0), (0.0, 0.0, 1.0)
# Each class, with the arguments that a light's matrix gives.
_TYPES: dict[str, tuple[Callable[..., Lamp], dict[str, Any]]] = {
    "point": (PointLight, {"position": _ORIGIN}),
    "spot": (SpotLight, {"position": _ORIGIN, "direction": _AHEAD}),
    "sun": (SunLight, {"direction": _AHEAD}),
    "area": (AreaLight, {"position": _ORIGIN, "direction": _AHEAD, "up": _UP}),
}
_SETTINGS = "ambient", "sky", "sky_intensity", "fog", "display"


@dataclass(eq=False)
class _MirroredLight:
    lamp: Lamp
    carrier: int
    is_placed: bool = False


class MirroredLighting:
    def __init__(self, axes: GameAxes, assets: Assets, report: Callable[[str], None]) -> None:
        self._axes, self._assets, self._report = axes, assets, report
        self.by_id: dict[int, _MirroredLight] = {}
        self._world = World()
        self._sky: Slot[Texture] | None = None
        self._redefined: dict[int, None] = {}
        self._carried_as_of = -1
        self._has_baked = self._wants_bake = False
        self.bake = SlowJob[BakedLight]()

    def begin(self, world: World) -> None:
        """Starts again in an empty world."""
        for name in _SETTINGS:
            setattr(world, name, getattr(self._world, name))
        self._world, self.bake = world, SlowJob()
        self._wants_bake |= self._has_baked
        for each in self.by_id.values():
            each.is_placed = False

    def define(self, text: LightText, arguments: Arguments) -> None:
        kind, placed = _TYPES[text.type]
        if text.falloff is not None:
            arguments = arguments | {"falloff": built(Falloff, text.falloff)}
        lamp, known = built(kind, arguments, **placed), self.by_id.get(text.id)
        require_room(len(self.by_id) + (known is None), MAX_LIGHTS, "lights")
        if known and type(known.lamp) is kind:  # It stays the same lamp to whoever watches it.
            vars(known.lamp).update({k: v for k, v in vars(lamp).items() if k not in placed})
            known.carrier = text.carrier
            note_light_edit()
        else:
            self.remove(text.id)
            self.by_id[text.id] = _MirroredLight(lamp, text.carrier)
        self._redefined[text.id] = None

    def remove(self, key: int) -> None:
        self._redefined.pop(key, None)
        if (gone := self.by_id.pop(key, None)) and gone.is_placed:
            self._world.remove_light(gone.lamp)
            if self._world.carrier_of(gone.lamp):
                self._world.carry(gone.lamp, None)

    def dim(self, keys: list[int], values: Any) -> None:
        """Each row of `values` is a checked colour and intensity."""
        lamps = [self.by_id[key].lamp for key in keys]
        self._world.set_lights(lamps, colors=values[:, :3], intensities=values[:, 3])

    def set_environment(self, text: EnvironmentText) -> None:
        sky = self._assets.textures[text.sky_texture] if text.sky_texture else None
        volumes = []
        for each in text.fog:
            box: Any = each.box and np.sort(self._axes.points(each.box), axis=0)
            volumes.append(Fog(color=each.color, density=each.density, box=box))
        display = built(Display, text.display)
        checked = World(ambient=text.ambient, sky=text.sky, fog=volumes, display=display)
        checked.sky_intensity = text.sky_intensity
        for name in _SETTINGS:
            setattr(self._world, name, getattr(checked, name))
        self._sky = sky

    def request_bake(self) -> None:
        self._wants_bake = True

    def take_bake(self) -> None:
        """Waits for the bake that is under way, and starts to use it."""
        try:
            self._world._bake = self.bake.take() or self._world._bake
        except KeeneyeError as error:
            self._report(f"the light could not be baked: {error}")

    def apply(
        self, moved: Iterable[int], matrices: Mapping[int, bytes], entities: MirroredEntities
    ) -> None:
        """Brings the world up to date. The entities must already be."""
        if self._sky is not None:
            self._world.sky = self._sky.value
        redefined, self._redefined = self._redefined, {}
        keys = [key for key in (*moved, *redefined) if key in self.by_id and key in matrices]
        arrived = self._move(keys, b"".join([matrices[key] for key in keys])) if keys else False
        if redefined or arrived or self._carried_as_of != entities.cast:
            self._carried_as_of = entities.cast
            for each in self.by_id.values():
                carrier, lamp = entities.entity(each.carrier), each.lamp
                can_be_held = each.is_placed and not isinstance(lamp, SunLight)
                if can_be_held and self._world.carrier_of(lamp) is not carrier:
                    self._world.carry(lamp, carrier)
        if self._wants_bake and self.bake.is_idle:
            self._start_bake()

    def _move(self, keys: list[int], given: bytes) -> bool:
        """Returns whether any has come into the world."""
        lights, matrices = [self.by_id[key] for key in keys], self._axes.matrices(given)
        aims = normalized(matrices[:, :, 0])
        aims[~aims.any(axis=1)] = _AHEAD
        lamps, arrived = [each.lamp for each in lights], False
        self._world.set_lights(lamps, positions=matrices[:, :, 3], directions=aims)
        for each, up in zip(lights, matrices[:, :, 2], strict=True):
            if isinstance(each.lamp, AreaLight) and up.any():
                each.lamp.up = up
            if not each.is_placed:
                each.is_placed = arrived = True
                self._world.add_light(each.lamp)
        return arrived

    def _start_bake(self) -> None:
        """As `World.bake_light`, but a recording must know the step at which the light comes."""
        world, self._wants_bake, self._has_baked = self._world, False, True
        scene = static_part(
            world._table, world._doors, world.lights, world.sky, world.sky_intensity
        )
        gain, threads = 2**world.display.exposure, max((os.cpu_count() or 1) // 2, 1)
        self.bake.start(lambda: BakedLight(scene, gain, 0, min(threads, MAX_THREADS)))
