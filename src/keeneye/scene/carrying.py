"""Lights and entities that follow whoever carries them."""

import math
from dataclasses import dataclass
from typing import Any

from keeneye.core.arrays import Quaternion, Triple
from keeneye.scene.entity import Entity
from keeneye.scene.entity_table import EntityTable
from keeneye.scene.lights import Lamp, Light, light_edits, note_light_edit

_MOST_UNLIT = 256  # carried lights that are off, but keep their carriers
_AIMS = ("direction", "up")


@dataclass
class _Grip:
    """Each pair is a setting of the load, as it was last written and in the carrier's own axes."""

    carrier: Entity
    pose: tuple[Any, ...]  # the carrier's position and rotation then
    held: dict[str, tuple[Any, Any]]


class Carrying:
    """What is carried in one world. Hold the table's lock to use it."""

    def __init__(self, table: EntityTable) -> None:
        self._table = table
        self._grips: dict[Lamp | Entity, _Grip] = {}
        self._followed = -1, -1  # the counts of edits, when it last did

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_followed": (-1, -1)}  # Each process counts its own lights' edits.

    def carrier_of(self, load: Lamp | Entity) -> Entity | None:
        grip = self._grips.get(load)
        return grip.carrier if grip and grip.carrier._present else None

    def loads_of(self, carrier: Entity) -> list[Lamp | Entity]:
        self.follow()
        return [load for load, grip in self._grips.items() if grip.carrier is carrier]

    def give(self, load: Lamp | Entity, carrier: Entity | None, lights: tuple[Light, ...]) -> None:
        self.follow()
        self._grips.pop(load, None)
        if isinstance(load, Entity):
            self._table.keep(load.id, carrier.id if carrier else 0)
        if carrier is not None:
            self._grips[load] = _Grip(carrier, (), {})
        if len(self._grips) > len(lights) + _MOST_UNLIT:
            unlit = [e for e in self._grips if not isinstance(e, Entity) and e not in lights]
            for lamp in unlit[:-_MOST_UNLIT]:
                del self._grips[lamp]
        note_light_edit()
        self.follow()

    def follow(self) -> None:
        """Moves each load with its carrier. One that the game has moved is held where it is now."""
        if not self._grips or self._followed == (self._table.edits, light_edits()):
            return
        for load, grip in sorted(self._grips.items(), key=lambda each: self._depth(each[0])):
            if not (grip.carrier._present and getattr(load, "_present", True)):
                del self._grips[load]
                if isinstance(load, Entity) and load._present:
                    self._table.keep(load.id, 0)
                note_light_edit()
                continue
            pose = origin, turn = grip.carrier.position, grip.carrier.rotation
            back, is_entity = (-turn[0], -turn[1], -turn[2], turn[3]), isinstance(load, Entity)
            for name in ("position", "rotation") if is_entity else ("position", *_AIMS):
                if (value := getattr(load, name, None)) is None:
                    continue
                written, own = grip.held.get(name, (None, None))
                if value != written:
                    own = _turned(
                        back, _shifted(value, origin, -1) if name == "position" else value
                    )
                elif pose != grip.pose:
                    value = _turned(turn, own)
                    value = _shifted(value, origin, 1) if name == "position" else value
                    if is_entity:
                        setattr(load, name, value)
                    else:
                        vars(load)[name] = value
                        note_light_edit()
                grip.held[name] = getattr(load, name), own
            grip.pose = pose
        self._followed = self._table.edits, light_edits()

    def _depth(self, load: Lamp | Entity) -> int:
        """How many carriers are above it. Each must have moved before its own load does."""
        grip = self._grips.get(load)
        return 0 if grip is None else 1 + self._depth(grip.carrier)


def hand_of(carrier: Entity) -> tuple[Triple, Triple]:
    """A place just ahead of an upright figure's chest, and the way that a torch points from it."""
    heights = carrier.triangles()[:, :, 2]
    feet, top = (heights.min(), heights.max()) if heights.size else (carrier.position[2],) * 2
    size, yaw = float(top - feet) / 1.8, math.radians(carrier.yaw)
    (x, y, _), east, north = carrier.position, math.cos(yaw), math.sin(yaw)
    ahead, right = 0.28 * size, 0.08 * size  # within its radius, so never through a wall
    place = x + ahead * east + right * north, y + ahead * north - right * east
    return (*place, float(feet) + 1.35 * size), (east, north, -0.2)


def _shifted(point: Triple, by: Triple, sign: int) -> Triple:
    return point[0] + sign * by[0], point[1] + sign * by[1], point[2] + sign * by[2]


def _turned(turn: Quaternion, value: tuple[float, ...]) -> Any:
    """A vector, or another rotation, after `turn`. NumPy would take twenty times as long."""
    x, y, z, w = turn
    a, b, c, d = (*value, 0.0)[:4]
    a, b, c, d = (
        w * a + x * d + y * c - z * b,
        w * b + y * d + z * a - x * c,
        w * c + z * d + x * b - y * a,
        w * d - x * a - y * b - z * c,
    )
    if len(value) == 4:
        return a, b, c, d
    return (
        a * w - d * x - b * z + c * y,
        b * w - d * y - c * x + a * z,
        c * w - d * z - a * y + b * x,
    )
