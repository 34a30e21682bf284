"""The whole field of an eye, which is far wider than its picture, and grids of rays across it."""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Longs, Record, Records, Triple
from keeneye.jit.kernel import entry, i64, kernel
from keeneye.jit.simd import F8, M8, floor, lane_numbers, sqrt, to_float
from keeneye.jit.vec3 import dot3, minus3, plus3, scale3, triple_of, unit3
from keeneye.jit.vec3x8 import Vec3x8, add, dot, scale, sine_and_cosine, splat3
from keeneye.render.camera import Camera
from keeneye.render.difference.contrast import in_view
from keeneye.render.queries.noticing import own_row
from keeneye.spatial.tlas import tlas_at

HIGHEST = math.radians(55)  # above the axis: the brow. Downward, the field ends at the feet.
_GOLDEN = (math.sqrt(5) - 1) / 2
_STRIDE = 2.0  # metres between two looks, beyond which an eye with no owner has jumped


class RayGrid(NamedTuple):
    """Directions by azimuth, to the right, and by dip, downward, in radians from `forward`."""

    forward: Triple
    right: Triple
    down: Triple
    left: float  # the least azimuth
    top: float  # the least dip
    across: float  # from one column to the next
    along: float  # from one row to the next


@kernel
def tile_of(left: int, top: int) -> tuple[F8, F8]:
    """The columns and rows of a tile of 4 x 2 samples. Each is shifted within its cell by
    multiples of the golden ratio, so that a thin upright or level strip gets its share."""
    column, row = to_float((lane_numbers() & 3) + left), to_float((lane_numbers() >> 2) + top)
    x, y = row * _GOLDEN + 0.5, column * _GOLDEN + 0.5
    return column + x - floor(x), row + y - floor(y)


@kernel
def directions_in(grid: RayGrid, left: int, top: int) -> tuple[Vec3x8, F8]:
    """Those of one tile, and the solid angle that each stands for, in steradians."""
    column, row = tile_of(left, top)
    aside, ahead = sine_and_cosine(column * grid.across + grid.left)
    below, level = sine_and_cosine(row * grid.along + grid.top)
    flat = add(scale(splat3(grid.forward), ahead), scale(splat3(grid.right), aside))
    direction = add(scale(flat, level), scale(splat3(grid.down), below))
    return direction, abs(level) * (grid.across * grid.along)


@kernel
def bearing_of(eye: Camera, direction: Vec3x8) -> tuple[F8, F8, F8]:
    """How far it runs ahead, in the eye's level plane as a whole, and downward."""
    right, ahead = dot(direction, splat3(eye.right)), dot(direction, splat3(eye.forward))
    return ahead, sqrt(right * right + ahead * ahead), dot(direction, splat3(eye.down))


@kernel
def in_field(eye: Camera, periphery: float, direction: Vec3x8) -> M8:
    """Whether unit directions are in the picture, or within `periphery` radians to either side."""
    if periphery <= 0:
        return in_view(eye, direction)
    ahead, level, down = bearing_of(eye, direction)
    wide = (ahead >= level * math.cos(periphery)) & (down >= -math.sin(HIGHEST))
    return wide | in_view(eye, direction)


@kernel
def widest_angle(eye: Camera, periphery: float) -> float:
    """The azimuth at which the field ends."""
    half = eye.width / 2 / eye.focal
    return max(half if eye.panorama else math.atan(half), periphery)


@kernel
def _put(array: Doubles, vector: Triple) -> None:
    array[0], array[1], array[2] = vector


@kernel
def _owner_shift(frames: Longs, eye: Record) -> tuple[bool, Triple]:
    """Whether its owner is in both frames, and the way from its place in the last to the first."""
    then, now = tlas_at(frames[0]).instances, tlas_at(frames[1]).instances
    a, b = own_row(then, i64(eye["owner"])), own_row(now, i64(eye["owner"]))
    if min(a, b) < 0:
        return False, (0.0, 0.0, 0.0)
    return True, minus3(triple_of(then[a]["position"]), triple_of(now[b]["position"]))


@entry
def _set_eyes_back(frames: Longs, before: Records, share: float, eyes: Records) -> None:
    for index in range(len(eyes)):
        eye, old = eyes[index], before[index]
        place, forward = triple_of(eye["position"]), unit3(triple_of(eye["forward"]))
        is_owned, shift = _owner_shift(frames, eye)
        if not is_owned:
            shift = minus3(triple_of(old["position"]), place)
            is_jump = dot3(shift, shift) > _STRIDE**2
            shift = scale3(shift, (1.0 if share < 0.5 else 0.0) if is_jump else 1 - share)
        _put(eye["position"], plus3(place, shift))
        was = unit3(triple_of(old["forward"]))
        if dot3(was, forward) > 0:
            _put(eye["forward"], plus3(scale3(was, 1 - share), scale3(forward, share)))
        elif share < 0.5:
            _put(eye["forward"], was)
            _put(eye["up"], triple_of(old["up"]))


def eyes_between(before: Records, now: Records, share: float, frames: tuple[int, int]) -> Records:
    """Where each `EYE` was, `share` of the way from its last look to this one. `frames` are the
    addresses of the TLAS then, and of the present one."""
    eyes = np.frombuffer(bytearray(now.tobytes()), now.dtype)
    _set_eyes_back(np.array(frames, np.int64), before, share, eyes)
    return eyes
