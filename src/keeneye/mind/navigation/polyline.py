"""Questions about a path alone, which is points (n, 3) about a cell apart."""

import math

import numpy as np

from keeneye.core.arrays import Doubles, Triple
from keeneye.jit.kernel import entry, kernel
from keeneye.jit.vec3 import cross3, dot3, minus3, triple_of
from keeneye.percepts.intent import points_of

_STRAIGHT = 1e-3  # radians
_JOINED = 5  # points at the start, among which a body joins the path


def waypoints_of(path: Doubles) -> tuple[Triple, ...]:
    """What a body needs of a path that it stands at the start of: the ends, and each corner with
    its neighbours. Python would spend more on the other points than planning did."""
    kept = np.array(path[1:])
    return points_of(kept[: _drop_straights(kept)])


def points_before(path: Doubles, boxes: Doubles) -> int:
    """How many of its points come before the first that is in any of the boxes (m, 6)."""
    return _points_before(np.array(path), boxes) if len(boxes) else len(path)


def nearest_point(path: Doubles, feet: Triple) -> tuple[int, float]:
    """Its index and its distance, in which height counts half."""
    return _nearest_point(np.array(path), *feet)


@kernel
def _bends_at(points: Doubles, index: int) -> bool:
    if not 0 < index < len(points) - 1:
        return True
    here = triple_of(points[index])
    arrives = minus3(here, triple_of(points[index - 1]))
    leaves = minus3(triple_of(points[index + 1]), here)
    aside, along = cross3(arrives, leaves), dot3(arrives, leaves)
    return along <= 0 or dot3(aside, aside) > (_STRAIGHT * along) ** 2


@entry
def _drop_straights(points: Doubles) -> int:
    """Moves the points that are kept to the front, and counts them."""
    count, before, here = 0, True, True
    for index in range(len(points)):
        after = _bends_at(points, index + 1)
        if before or here or after or index < _JOINED:
            points[count, 0], points[count, 1], points[count, 2] = triple_of(points[index])
            count += 1
        before, here = here, after
    return count


@entry
def _points_before(points: Doubles, boxes: Doubles) -> int:
    for point in range(len(points)):
        for box in range(len(boxes)):
            inside = True
            for axis in range(3):
                inside &= boxes[box, axis] <= points[point, axis] <= boxes[box, axis + 3]
            if inside:
                return point
    return len(points)


@entry
def _nearest_point(points: Doubles, x: float, y: float, z: float) -> tuple[int, float]:
    nearest, least = 0, math.inf
    for index in range(len(points)):
        offset = points[index, 0] - x, points[index, 1] - y, (points[index, 2] - z) / 2
        if dot3(offset, offset) < least:
            nearest, least = index, dot3(offset, offset)
    return nearest, math.sqrt(least)
