"""Which remembered objects are in a walker's way, and how."""

from collections.abc import Container, Iterator
from typing import NamedTuple

import numpy as np

from keeneye.geometry.arrays import Doubles, Records, Triple
from keeneye.geometry.instances import INSTANCE
from keeneye.mind.memory import STILL, Memory
from keeneye.mind.recollection import Recollection
from keeneye.percepts.build import Build

_FLEETING = 1.5  # seconds for which something that moves is taken to be where it was
_BOUNDS = INSTANCE.fields["bounds"][1]  # type: ignore[index]


class Obstacles(NamedTuple):
    """Objects that he takes to be no hindrance are in `passable`."""

    fixed: list[Recollection]  # planned round, by their shapes
    moving: list[Recollection]  # people, and what was moving: avoided where there is room
    doors: list[Recollection]  # shut, and not known to be locked
    swinging: list[Recollection]  # doors, which will soon be out of the way
    passable: list[Recollection]

    def instances(self) -> Records:
        """Of the fixed ones."""
        rows = np.frombuffer(bytearray().join([held.instance for held in self.fixed]), INSTANCE)
        rows["geometry"] = [held.shape.address for held in self.fixed]
        return rows

    def crowd(self, build: Build) -> Doubles:
        """The boxes (n, 6) in which his feet would bring him up against something that moves."""
        side = 1.3 * build.radius
        margin = np.array([-side, -side, -build.height, side, side, -build.step])
        boxes: Doubles = np.array([box_of(held) for held in self.moving]).reshape(-1, 6) + margin
        return boxes


def obstacles_in(memory: Memory, passable: Container[str], time: float) -> Obstacles:
    sorted_out = Obstacles([], [], [], [], [])
    for held in memory._held.by_id.values():
        properties = held.learnt | held.seen
        if not properties.get("solid", held.kind not in passable):
            sorted_out.passable.append(held)
        elif held.kind == "door" and held.is_moving(STILL):
            sorted_out.swinging.append(held)
        elif held.kind == "door" and not (properties.get("open") or properties.get("locked")):
            sorted_out.doors.append(held)
        elif not (held.shape._base is not None or held.is_moving(STILL)):
            sorted_out.fixed.append(held)
        elif time - held.time <= _FLEETING:
            sorted_out.moving.append(held)
    return sorted_out


def box_of(held: Recollection) -> Doubles:
    """Its lowest corner and its highest, as six numbers."""
    return np.frombuffer(held.instance, np.float32, 6, _BOUNDS).astype(np.float64)


def touching(objects: list[Recollection], point: Triple, margin: float) -> Iterator[Recollection]:
    """Those whose boxes come within `margin` metres of `point`."""
    for held in objects:
        box = box_of(held).tolist()
        if all(box[axis] - margin <= point[axis] <= box[axis + 3] + margin for axis in range(3)):
            yield held
