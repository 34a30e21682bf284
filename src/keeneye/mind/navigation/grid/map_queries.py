"""The short questions that minds ask of a map, and the marks that a body leaves in it."""

import numpy as np

from keeneye.core.arrays import Bools, Doubles, Ints, Longs, Triple
from keeneye.jit.kernel import entry, f64, i64, kernel, subroutine
from keeneye.jit.simd import count_bits, lowest_bit
from keeneye.jit.vec3 import minus3, plus3, scale3
from keeneye.mind.navigation.grid.block_sets import add_block, spread_within
from keeneye.mind.navigation.grid.level_tiles import DATUM, TILE, column_at, overlaps
from keeneye.mind.navigation.grid.voxels import (
    BUMPED,
    CHUNKS,
    CLEARED,
    COLUMNS,
    FLOOR,
    LAYERS,
    OBJECT,
    REBUMPED,
    SIDE,
    STEEP,
    Voxels,
    bits,
    cell_at,
    clear_bits,
    height_of,
    knows_level,
    layer_at,
    mark,
    middle_of,
    scale_in,
    voxels_at,
    window,
)
from keeneye.mind.navigation.grid.walkable import (
    DROP,
    KNOWN,
    STEP_DOWN,
    built_ground_at,
    column_is_clear,
    footing_at,
    ground_at,
    has_room,
    level_blocks,
    level_floor,
)


@entry
def classify(address: int, points: Doubles, trusted: int, as_path: bool, kinds: Ints) -> None:
    """Writes the kind of ground at each point. On a path, each is stepped onto from the last."""
    voxels, kind = voxels_at(address), KNOWN
    for row in range(len(points)):
        point = points[row, 0], points[row, 1], points[max(row - 1, 0) if as_path else row, 2]
        ground = footing_at(voxels, point, trusted)
        lost = kind == STEP_DOWN and ground.kind != KNOWN
        strayed = abs(ground.height - points[row, 2]) > scale_in(voxels).step
        kind = DROP if as_path and ground.kind < DROP and (lost or strayed) else ground.kind
        kinds[row] = kind


@entry
def kind_at(address: int, x: float, y: float, z: float, trusted: int) -> int:
    return footing_at(voxels_at(address), (x, y, z), trusted).kind


@entry
def last_known_along(address: int, start: Triple, end: Triple, points: int) -> Triple:
    voxels, last = voxels_at(address), start
    for index in range(points):
        point = plus3(start, scale3(minus3(end, start), index / max(points - 1, 1)))
        if footing_at(voxels, point, BUMPED).kind != KNOWN:
            break
        last = point
    return last


@subroutine
def barriers_between(voxels: Voxels, start: Triple, end: Triple) -> int:
    """How many columns obstruct the line, over the higher of the two feet.

    The column of `start` is left out. A step is along one axis, so none slips through a diagonal.
    """
    scale = scale_in(voxels)
    x, y = cell_at(scale, start[0]), cell_at(scale, start[1])
    east, north = cell_at(scale, end[0]) - x, cell_at(scale, end[1]) - y
    height, across, along, count = max(start[2], end[2]), 0, 0, 0
    for _ in range(abs(east) + abs(north)):
        # The line next leaves a column at (across + 1/2) / east, or (along + 1/2) / north.
        if (2 * across + 1) * abs(north) < (2 * along + 1) * abs(east):
            x, across = x + (1 if east > 0 else -1), across + 1
        else:
            y, along = y + (1 if north > 0 else -1), along + 1
        count += not column_is_clear(voxels, x, y, height, BUMPED)
    return count


@entry
def count_barriers(address: int, start: Triple, end: Triple) -> int:
    return barriers_between(voxels_at(address), start, end)


@entry
def list_voxels(address: int, plane: int, out: Doubles) -> None:
    """Writes the top of each voxel of a plane. `out` must have a row for each."""
    voxels, count = voxels_at(address), 0
    scale = scale_in(voxels)
    for chunk in range(voxels.counts[CHUNKS]):
        place = voxels.places[chunk]
        for column in range(COLUMNS):
            remaining = i64(voxels.planes[chunk, column, plane])
            while remaining:
                bit = lowest_bit(remaining)
                remaining &= remaining - 1
                top = voxels.tops[chunk, column, bit] if plane <= STEEP else 127.5
                out[count, 0] = middle_of(scale, place[0] * SIDE + column // SIDE)
                out[count, 1] = middle_of(scale, place[1] * SIDE + column % SIDE)
                out[count, 2] = height_of(scale, place[2] * LAYERS + bit + (top + 0.5) / 256)
                count += 1


@kernel
def _emit(out: Doubles, count: int, point: Triple) -> int:
    if count < len(out):
        out[count, 0], out[count, 1], out[count, 2] = point
    return count + 1


@subroutine
def _list_obstacles(voxels: Voxels, x: int, y: int, out: Doubles, count: int) -> int:
    """A point for each of the level's spans in a column that is in the way over a floor nearby."""
    scale, datum, own = scale_in(voxels), voxels.level[DATUM], column_at(voxels.level, x, y)
    for index in range(own.first, own.end):
        span, listed = own.spans[index], -np.inf
        for near in range(9):
            column = column_at(voxels.level, x + near // 3 - 1, y + near % 3 - 1)
            for other in range(column.first, column.end):
                floor = f64(column.spans[other]["floor"])
                low, high = floor + scale.step, floor + scale.height
                if low > listed and overlaps(own.spans, index, low, high):
                    middle, listed = (max(span["low"], low) + min(span["high"], high)) / 2, high
                    if level_blocks(voxels, x, y, low + datum, high + datum):
                        point = middle_of(scale, x), middle_of(scale, y), middle + datum
                        count = _emit(out, count, point)
    return count


@entry
def list_level(address: int, tiles: Longs, obstacles: bool, out: Doubles) -> int:
    """Writes the floors or the obstacles of these tiles. Returns how many, even if too many."""
    voxels, count = voxels_at(address), 0
    scale, datum = scale_in(voxels), voxels.level[DATUM]
    for tile in tiles:
        for at in range(TILE * TILE):
            x, y = tile[0] * TILE + at // TILE, tile[1] * TILE + at % TILE
            if obstacles:
                count = _list_obstacles(voxels, x, y, out, count)
                continue
            column = column_at(voxels.level, x, y)
            for index in range(column.first, column.end):
                floor = f64(column.spans[index]["floor"]) + datum
                if floor > -np.inf:
                    count = _emit(out, count, (middle_of(scale, x), middle_of(scale, y), floor))
    return count


@entry
def find_obstacles(address: int, points: Doubles, out: Bools) -> None:
    """Whether each point is at body height over floor that was seen in or beside its column."""
    voxels = voxels_at(address)
    scale = scale_in(voxels)
    for row in range(len(points)):
        x, y, top = cell_at(scale, points[row, 0]), cell_at(scale, points[row, 1]), points[row, 2]
        first, last = layer_at(scale, top - scale.height) + 1, layer_at(scale, top - scale.step) - 1
        out[row] = False
        for near in range(9 if first <= last else 0):
            at = window(voxels, x + near // 3 - 1, y + near % 3 - 1, first, last)
            out[row] |= bits(voxels, at, FLOOR) != 0
            if knows_level(voxels):
                floor = level_floor(voxels, x + near // 3 - 1, y + near % 3 - 1, top - scale.step)
                out[row] |= floor > top - scale.height


@entry
def clear_bumps(address: int, point: Triple, height: float) -> bool:
    """Clears any bumps in one column, up to `height` over `point`. Returns whether it had any."""
    voxels = voxels_at(address)
    scale, (x, y, z) = scale_in(voxels), point
    first, last = layer_at(scale, z), layer_at(scale, z + height)
    at, cleared = window(voxels, cell_at(scale, x), cell_at(scale, y), first, last), 0
    for plane in (BUMPED, REBUMPED):
        count = count_bits(bits(voxels, at, plane))
        voxels.counts[plane], cleared = voxels.counts[plane] - count, cleared + count
        clear_bits(voxels, at, plane)
    return cleared > 0


@entry
def bump(address: int, point: Triple, again: bool) -> None:
    voxels = voxels_at(address)
    scale = scale_in(voxels)
    x, y, layer = cell_at(scale, point[0]), cell_at(scale, point[1]), layer_at(scale, point[2])
    for plane in range(BUMPED, REBUMPED + again):
        before = bits(voxels, window(voxels, x, y, layer, layer), plane)
        mark(voxels, point, 1 << plane)
        voxels.counts[plane] += bits(voxels, window(voxels, x, y, layer, layer), plane) - before


@entry
def mark_floor(address: int, x: float, y: float, z: float) -> None:
    """Marks floor under a body that stands there, unless it is known already."""
    voxels = voxels_at(address)
    scale = scale_in(voxels)
    if ground_at(voxels, cell_at(scale, x), cell_at(scale, y), z).kind != KNOWN:
        mark(voxels, (x, y, z), 1 << FLOOR)


@subroutine
def _extends_ground(voxels: Voxels, x: int, y: int, height: float) -> bool:
    """Whether an object's top can be stepped onto from a place where the level's ground ends."""
    for near in range(9):
        beside, fits = built_ground_at(voxels, x + near // 3 - 1, y + near % 3 - 1, height)
        if fits and not built_ground_at(voxels, x, y, beside.height)[1]:
            return has_room(voxels, x, y, height, REBUMPED)
    return False


@entry
def find_openings(address: int) -> None:
    """Most marks only obstruct. New floor, a wall that has gone, or a bridge with a kind do not."""
    voxels = voxels_at(address)
    voxels.openings[:] = 0
    for chunk in range(voxels.counts[CHUNKS]):
        place = voxels.places[chunk]
        for column in range(COLUMNS):
            planes = voxels.planes[chunk, column]
            x, y = place[0] * SIDE + column // SIDE, place[1] * SIDE + column % SIDE
            opens, tops = planes[FLOOR] | planes[CLEARED] != 0, i64(planes[OBJECT])
            tops &= ~(tops >> 1)
            while tops and not opens:
                height = height_of(scale_in(voxels), place[2] * LAYERS + lowest_bit(tops) + 0.5)
                opens, tops = _extends_ground(voxels, x, y, height), tops & tops - 1
            if opens:
                add_block(voxels.openings, x, y)
    spread_within(voxels.openings, voxels.touched)
