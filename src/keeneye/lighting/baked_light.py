"""A bake in use: weighs its layers by the lamps, sky, doors and glowing things as they are now."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Floats, Ints, Record, Records, Triple
from keeneye.core.color import to_linear
from keeneye.geometry.texture import Texture
from keeneye.jit.kernel import entry, f32
from keeneye.lighting.bake import Layers, bake
from keeneye.lighting.static_scene import FIRST_GLOWER, GLOW, SKY, StaticScene, glow_of
from keeneye.lighting.vacated import Refill, are_joined, are_props, refill_of
from keeneye.spatial.frame import Frame
from keeneye.spatial.light_tables import Environment
from keeneye.spatial.probe_volume import COEFFICIENTS, PROBE_FLOATS, LitVolume, ProbeVolume
from keeneye.spatial.tlas import row_of

# A source that has moved this far, or turned by this much, has left its baked light behind. It
# keeps all of it for the first fifth of the way, so that a torch can flicker and a lamp can sway.
_LEFT_METRES, _LEFT_RADIANS = 0.5, math.radians(25)
_DOORS_IN_A_ROW = 4  # that light is followed through
_NUDGE = 0.02  # metres that a prop may move and still be in its place


class EntityChanges(NamedTuple):
    """What has happened to the baked entities. These are arrays as bytes, so that they compare."""

    shares: bytes  # (glowing entities and doors, 3)
    gone: bytes  # the rows of the props that have left their places


class BakedLight:
    """Immutable, so any number of worlds may share it."""

    def __init__(self, scene: StaticScene, gain: float, seed: int, threads: int | None) -> None:
        frame = scene.frame()
        self._set_up(scene, bake(scene, frame, gain, seed, threads), frame)

    def _set_up(self, scene: StaticScene, layers: Layers, frame: Frame) -> None:
        self._scene, self._layers, self._frame = scene, layers, frame
        self._grid = layers.grid.copy()
        self._grid["tlas"], self._grid["lighting"] = frame.tlas, frame.lighting()
        glowers = scene.glowers()
        doors = frame.ids.searchsorted(scene.doorways["id"])
        self._props = np.setdiff1d(np.flatnonzero(are_props(frame.instances)), doors)
        self._watched = frame.instances[np.concatenate([glowers, doors])]
        self._prop_ids = frame.ids[self._props]
        self._baked_ids = np.union1d(self._prop_ids, self._watched["id"])
        self._prop_bounds = frame.instances["bounds"][self._props]
        self._refills: tuple[bytes, list[Refill]] = b"", []
        self._glows = glow_of(scene.instances[glowers], scene.shapes[glowers])
        self._first_lamp = FIRST_GLOWER + len(glowers)
        self._portal_areas = scene.portals()["area"][:, None]
        numbered = enumerate(_settings_of(scene.lamps), self._first_lamp)
        self._unmoved = {setting: (source, 1.0) for source, setting in numbered}
        self._usual = np.zeros((len(layers.starts) - 1, 3))
        self._usual[GLOW] = self._usual[FIRST_GLOWER : self._first_lamp] = 1
        self._usual[self._first_lamp :][: len(scene.lamps)] = scene.lamps["power"]
        blank = np.zeros((len(layers.positions), PROBE_FLOATS), np.float32)
        self._usual_light = self._plus(blank, self._usual)
        self._latest: tuple[object, LitVolume | None] = None, None

    def __getstate__(self) -> tuple[StaticScene, Layers]:
        return self._scene, self._layers

    def __setstate__(self, state: tuple[StaticScene, Layers]) -> None:
        layers = Layers._make(np.require(each, requirements="W") for each in state[1])
        self._set_up(state[0], layers, state[0].frame())

    def __deepcopy__(self, _memo: Any) -> "BakedLight":
        return self

    def is_alike_in(self, first: Frame, second: Frame) -> bool:
        """Whether both frames surely have the same `changes_in`. This is far quicker."""
        return _are_alike(self._baked_ids, first.instances, second.instances)

    def changes_in(self, frame: Frame) -> EntityChanges:
        return EntityChanges(self._shares_in(frame), self._gone_from(frame))

    def _gone_from(self, frame: Frame) -> bytes:
        if not len(frame.ids):
            return self._props.tobytes()
        rows = frame.ids.searchsorted(self._prop_ids).clip(max=len(frame.ids) - 1)
        moved = np.abs(frame.instances["bounds"][rows] - self._prop_bounds).max(axis=1)
        gone = (frame.ids[rows] != self._prop_ids) | (frame.instances["opacity"][rows] == 0)
        return bytes(self._props[gone | (moved > _NUDGE)])

    def _shares_in(self, frame: Frame) -> bytes:
        """How much of its glow each glowing entity gives in `frame`, and how open each door is."""
        then, count = self._watched, len(self._glows)
        if not len(then):
            return b""
        instances = frame.instances if len(frame.ids) else np.zeros_like(then)
        now = instances[instances["id"].searchsorted(then["id"]).clip(max=len(instances) - 1)]
        present = ((now["id"] == then["id"]) * now["opacity"] / then["opacity"]).clip(max=1)
        shift = now["bounds"] - then["bounds"]
        moved = np.linalg.norm(shift[:, :3] + shift[:, 3:], axis=1) / 2
        shares = np.empty((len(then), 3))
        glows = (
            self._glows + to_linear(now["emission"][:count]) - to_linear(then["emission"][:count])
        )
        shares[:count] = glows.clip(min=0) / np.maximum(self._glows, 1e-12)
        shares[:count] *= (present * _kept(moved / _LEFT_METRES))[:count, None]
        # The middle of a door that has swung wide open has moved by 0.7 of its width.
        widths = np.linalg.norm(self._scene.doorways["axes"][:, 0], axis=1)
        shut = present[count:] * (1 - moved[count:] / (0.7 * widths)).clip(min=0)
        shares[count:] = 1 - shut[:, None]
        return shares.tobytes()

    def applied(self, environment: Environment, changes: EntityChanges) -> Environment:
        """`environment` with its probes. An area light leaves the lamps as far as it is in them."""
        shares, glowers = np.frombuffer(changes.shares).reshape(-1, 3), len(self._glows)
        powers, lamps = np.zeros_like(self._usual), environment.lights.copy()
        powers[GLOW], powers[FIRST_GLOWER : self._first_lamp] = 1, shares[:glowers]
        sky = _mean_of(environment.sky) / np.maximum(_mean_of(self._scene.sky or (1, 1, 1)), 1e-12)
        powers[SKY] = sky * environment.sky_intensity
        for lamp, setting in zip(lamps, _settings_of(lamps), strict=True):
            source, share = self._unmoved.get(setting) or self._source_of(lamp)
            powers[source] += lamp["power"] * share
            if lamp["area"]:
                lamp["power"] *= 1 - share
        if shares[glowers:].any():
            # A matte surface that shows the light L has the intensity L x area / π.
            openings = shares[glowers:].repeat(2, axis=0) * self._portal_areas / math.pi
            for _ in range(_DOORS_IN_A_ROW):
                powers[-len(openings) :] = openings * (self._layers.at_portals * powers).sum(axis=1)
        key, volume = self._latest
        if key != (powers.tobytes(), changes.gone):
            # Not from the latest mix: rounding would then depend on what had gone before.
            light = self._plus(self._usual_light, powers - self._usual)
            light = self._refilled(light, changes.gone) if changes.gone else light
            pieces = self._layers.pieces.copy()
            pieces["intensity"] *= powers[pieces["source"]]
            shining = self._layers.reflections, pieces[pieces["intensity"].any(axis=1)]
            arrays = ProbeVolume(self._grid, *self._layers[1:3], light, *shining)
            volume = LitVolume(arrays, self._frame)
            self._latest = (powers.tobytes(), changes.gone), volume
        shaded = lamps["power"].any(axis=1) | (lamps["area"] == 0)
        return environment._replace(lights=lamps[shaded], probes=volume)

    def _refilled(self, light: Floats, gone: bytes) -> Floats:
        key, refills = self._refills
        if key != gone:
            rows = np.frombuffer(gone, np.int64)
            refills = [refill_of(self._frame, row, rows, self._layers.positions) for row in rows]
            self._refills = gone, refills
        light = light.copy()
        for probes, donors, weights in refills:
            light[probes] = np.einsum("pd,df->pf", weights, light[donors])
        return light

    def _source_of(self, lamp: Record) -> tuple[int, float]:
        """The baked lamp of the same sort that `lamp` is nearest to, and how well that fits."""
        baked = self._scene.lamps
        away = np.linalg.norm(baked["position"] - lamp["position"], axis=1) / _LEFT_METRES
        away += np.linalg.norm(baked["direction"] - lamp["direction"], axis=1) / _LEFT_RADIANS
        away[(baked["sun"] != lamp["sun"]) | ((baked["area"] > 0) != (lamp["area"] > 0))] = math.inf
        if not (away < 1).any():
            return GLOW, 0.0
        best = int(away.argmin())
        then, now = baked["position"][best], lamp["position"]
        if (then != now).any() and not are_joined(self._frame, then, now):
            return GLOW, 0.0
        return self._first_lamp + best, float(_kept(away[best]))

    def _plus(self, light: Floats, powers: Doubles) -> Floats:
        starts, probes, rows = self._layers[3:6]
        changed = np.flatnonzero(powers.any(axis=1) & (np.diff(starts) > 0))
        total = light.copy() if len(changed) else light
        for source in changed:
            run = slice(starts[source], starts[source + 1])
            _add_layer(total, probes[run], rows[run], powers[source])
        return total


def _kept(away: Doubles) -> Doubles:
    return np.clip((1 - away) / 0.8, 0, 1)


def _settings_of(lamps: Records) -> list[bytes]:
    """Everything about each lamp but its power."""
    rows = lamps.copy()
    rows["power"] = 0
    return [each.tobytes() for each in rows]


@functools.lru_cache(4)
def _mean_of(sky: Triple | Texture) -> Doubles:
    if not isinstance(sky, Texture):
        return to_linear(sky)
    step = -(-max(sky.pixels.shape) // 256)
    rows = to_linear(sky.pixels[::step, ::step, :3] / 255).mean(axis=1)
    mean: Doubles = np.average(rows, 0, np.sin((np.arange(len(rows)) + 0.5) * np.pi / len(rows)))
    return mean


@entry
def _are_alike(ids: Ints, first: Records, second: Records) -> bool:
    """Whether each of these entities has the same box, opacity and glow in both, or is in none."""
    if not (len(first) and len(second)):
        return False
    for each in ids:
        a, b = first[row_of(first, each)], second[row_of(second, each)]
        if a["id"] != each and b["id"] != each:
            continue
        alike = a["id"] == b["id"] and a["opacity"] == b["opacity"]
        for side in range(6):
            alike &= a["bounds"][side] == b["bounds"][side]
            alike &= a["emission"][side % 3] == b["emission"][side % 3]
        if not alike:
            return False
    return True


@entry
def _add_layer(total: Floats, probes: Ints, rows: Floats, power: Doubles) -> None:
    for row in range(len(probes)):
        for term in range(COEFFICIENTS):
            for channel in range(3):
                at = 3 * term + channel
                total[probes[row], at] += rows[row, at] * f32(power[channel])
