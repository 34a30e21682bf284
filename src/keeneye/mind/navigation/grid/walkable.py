"""Walkability: where the voxels say that a body can stand, or may be able to."""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Triple
from keeneye.jit.kernel import f64, kernel, subroutine
from keeneye.jit.simd import highest_bit, lowest_bit
from keeneye.mind.navigation.grid.level_tiles import (
    DATUM,
    SLACK,
    column_at,
    overlaps,
    span_under,
    span_within,
)
from keeneye.mind.navigation.grid.voxels import (
    CLEARED,
    EMPTY,
    FLOOR,
    OBJECT,
    SOLID,
    STEEP,
    Voxels,
    bits,
    cell_at,
    height_of,
    is_touched,
    knows_level,
    layer_at,
    scale_in,
    top_of,
    window,
)

# The kinds of ground, from the best. KNOWN ground was seen, and ASSUMED ground may be there.
# A STEP_DOWN is unseen ground under an edge, which could hide one step but not a stair.
KNOWN, ASSUMED, STEP_DOWN, DROP, BLOCKED = range(5)


class Footing(NamedTuple):
    """The kind and the height of the ground in one column."""

    kind: int
    height: float


@kernel
def is_as_built(voxels: Voxels, x: int, y: int) -> bool:
    """Whether the level alone decides for a body in this column."""
    return knows_level(voxels) and not is_touched(voxels, x, y)


@kernel
def all_marked(voxels: Voxels, x: int, y: int, low: float, high: float, plane: int) -> bool:
    """Whether every voxel from `low` to `high`, at most a body's height, is in a plane."""
    scale = scale_in(voxels)
    at = window(voxels, x, y, layer_at(scale, low), layer_at(scale, high))
    return bits(voxels, at, plane) == at.mask


@subroutine
def level_floor(voxels: Voxels, x: int, y: int, high: float) -> float:
    """The level's highest floor up to `high` that has not been seen to be gone, or -inf."""
    column, datum = column_at(voxels.level, x, y), voxels.level[DATUM]
    for index in range(column.end - 1, column.first - 1, -1):
        floor = f64(column.spans[index]["floor"]) + f64(datum)
        if -np.inf < floor <= high + SLACK and not all_marked(voxels, x, y, floor, floor, EMPTY):
            return floor
    return -np.inf


@subroutine
def level_blocks(voxels: Voxels, x: int, y: int, low: float, high: float) -> bool:
    """Whether the level has anything from `low` to `high` that has not been seen through."""
    column, datum = column_at(voxels.level, x, y), voxels.level[DATUM]
    for index in range(column.first, column.end):
        if overlaps(column.spans, index, low - datum, high - datum):
            span = column.spans[index]
            bottom, top = max(f64(span["low"]) + datum, low), min(f64(span["high"]) + datum, high)
            if not (is_touched(voxels, x, y) and all_marked(voxels, x, y, bottom, top, CLEARED)):
                return True
    return False


@kernel
def built_ground_at(voxels: Voxels, x: int, y: int, height: float) -> tuple[Footing, bool]:
    """By the level alone, what a body would step onto, and whether it fits there."""
    column, datum = column_at(voxels.level, x, y), voxels.level[DATUM]
    index = span_within(column, height - datum, scale_in(voxels).step)
    if index < 0:
        return Footing(DROP, height), False
    span = column.spans[index]
    return Footing(KNOWN, f64(span["floor"]) + datum), span["region"] >= 0


@kernel
def inland_height(voxels: Voxels, point: Triple) -> float:
    """The height of the level's floor near `point`, if there is room all round it; or else -inf."""
    scale = scale_in(voxels)
    x, y = cell_at(scale, point[0]), cell_at(scale, point[1])
    if is_as_built(voxels, x, y):
        column, datum = column_at(voxels.level, x, y), voxels.level[DATUM]
        index = span_within(column, point[2] - datum, scale.step)
        if index >= 0 and column.spans[index]["inland"]:
            return f64(column.spans[index]["floor"]) + f64(datum)
    return -np.inf


@subroutine
def ground_at(voxels: Voxels, x: int, y: int, height: float) -> Footing:
    """What a body would step onto in a column, from feet at `height`.

    Unseen ground is assumed to continue level, up a stair of which only the risers were seen, or
    down under the lines of sight that pass over an edge. A known level has no unseen ground.
    """
    if is_as_built(voxels, x, y):
        return built_ground_at(voxels, x, y, height)[0]
    scale = scale_in(voxels)
    low, high = height - scale.step, height + scale.step
    at = window(voxels, x, y, layer_at(scale, low) - 2, layer_at(scale, high))
    floor, found, surface = bits(voxels, at, FLOOR), -np.inf, -1
    solid = bits(voxels, at, SOLID) | floor
    while solid:
        bit = highest_bit(solid)
        solid ^= 1 << bit
        top = top_of(voxels, at, bit)
        if top <= high:
            surface = max(surface, bit)
            if floor >> bit & 1:
                found = top
                break
    objects = bits(voxels, at, OBJECT)
    if objects:
        found = max(found, min(height_of(scale, at.first + highest_bit(objects) + 0.5), high))
    if knows_level(voxels):
        built = level_floor(voxels, x, y, high)
        if built >= low - SLACK:
            return Footing(KNOWN, max(found, built))
    if found > -np.inf:
        return Footing(KNOWN if found >= low else DROP, found)
    if surface >= 0:
        if bits(voxels, at, STEEP) >> surface & 1:
            return Footing(BLOCKED, height)
        top = top_of(voxels, at, surface)
        if top >= height - scale.layer:
            return Footing(ASSUMED, top)
    if knows_level(voxels):  # Where a wall has gone, the floor is taken to go on through its foot.
        gone = all_marked(voxels, x, y, high, high, CLEARED)
        foot = gone and level_blocks(voxels, x, y, height - scale.layer, height + scale.layer)
        return Footing(KNOWN if foot else DROP, height)
    assumed = height
    empty = bits(voxels, at, EMPTY)
    if empty:
        assumed = min(height, height_of(scale, at.first + lowest_bit(empty) + 0.99))
    gentle = assumed >= height - 0.45 * scale.layer - max(scale.layer, scale.cell)
    return Footing(DROP if assumed < low else ASSUMED if gentle else STEP_DOWN, assumed)


@kernel
def column_is_clear(voxels: Voxels, x: int, y: int, height: float, trusted: int) -> bool:
    """From a step above `height` up to the head. `trusted` is the plane of bumps that count."""
    scale = scale_in(voxels)
    low, high = height + scale.step, height + scale.height
    if knows_level(voxels):
        if level_blocks(voxels, x, y, low, high):
            return False
        if not is_touched(voxels, x, y):
            return True
    at = window(voxels, x, y, layer_at(scale, low), layer_at(scale, high))
    # The first and last voxels are only partly in that span, so their exact heights decide.
    solid, ends = bits(voxels, at, SOLID), at.mask ^ at.mask >> 1 | 1
    if bits(voxels, at, trusted) or (solid | bits(voxels, at, OBJECT)) & ~ends:
        return False
    if solid & 1 and top_of(voxels, at, 0) > low:
        return False
    return not (solid > 1 and top_of(voxels, at, highest_bit(solid)) < high)


@subroutine
def has_room(voxels: Voxels, x: int, y: int, height: float, trusted: int) -> bool:
    if is_as_built(voxels, x, y):
        column, above = column_at(voxels.level, x, y), height - voxels.level[DATUM]
        index = span_under(column, above)
        if index >= 0 and column.spans[index]["floor"] >= above - SLACK:
            return bool(column.spans[index]["region"] >= 0)
    for near_x in range(x - 1, x + 2):
        for near_y in range(y - 1, y + 2):
            if not column_is_clear(voxels, near_x, near_y, height, trusted):
                return False
    return True


@kernel
def footing_at(voxels: Voxels, point: Triple, trusted: int) -> Footing:
    """The ground near `point`, if the body would fit there."""
    scale = scale_in(voxels)
    x, y = cell_at(scale, point[0]), cell_at(scale, point[1])
    if is_as_built(voxels, x, y):
        ground, fits = built_ground_at(voxels, x, y, point[2])
        if ground.kind == KNOWN:
            return Footing(KNOWN if fits else BLOCKED, ground.height)
    ground = ground_at(voxels, x, y, point[2])
    if has_room(voxels, x, y, point[2] if ground.kind == DROP else ground.height, trusted):
        return ground
    return Footing(BLOCKED, ground.height)
