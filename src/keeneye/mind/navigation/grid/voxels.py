"""Sparse voxels: columns of bits, in chunks that exist only where something is known.

A column's voxels are bits of one word, so a body's whole height is tested at once. Sizes follow
the body, which is three cells wide and nine layers tall.

If a map knows its level, its voxels hold only what differs from the level's tiles.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keeneye.core.arrays import Bytes, Doubles, Ints, Longs, Triple
from keeneye.jit.kernel import entry, i64, kernel, subroutine
from keeneye.jit.pinned import Pinned, PinnedLayout
from keeneye.jit.simd import count_bits
from keeneye.mind.navigation.grid.block_sets import WORDS, add_blocks_round, holds
from keeneye.percepts.build import Build

# What may be known of a voxel. Saved maps hold these planes in this order.
SOLID = 0  # some surface of the level was seen in it
FLOOR = 1  # there is ground in it that is level enough to stand on
STEEP = 2  # there is a slope in it that is too steep for that
EMPTY = 3  # a line of sight passed through it
CLEARED = 4  # it was solid, and has been seen through
BUMPED = 5  # the body bumped into something there
REBUMPED = 6  # and did so again when it retried, for lack of another way
OBJECT = 7  # a remembered object is in it
PLANES = 8

SIDE, LAYERS = 8, 32  # of a chunk
COLUMNS = SIDE * SIDE
_SPAN = 2.0**31 - 2**20  # cells either side of the origin: an int32, with room for neighbours
# Levels are built on round numbers. A face on a voxel's boundary would fill both sides of it.
_OFFSET, _LIFT = 0.3137, 8.3137
CHUNKS, FULL = 0, 1  # in `Voxels.counts`: how many chunks, and whether one more was refused
NO_LEVEL: Longs = np.zeros(0, np.int64)


class VoxelScale(NamedTuple):
    """A build, in the units of the voxels."""

    cell: float  # metres, the side of a column
    layer: float  # metres, the height of a voxel
    step: float  # metres that the ground may rise or fall between neighbouring columns
    height: float
    flat: float  # the least z of a floor's unit normal


class Voxels(NamedTuple):
    """The chunks, and a hash table with open addressing that finds them by place."""

    slots: Ints  # a chunk's index, or -1; a power of two of them
    counts: Longs  # CHUNKS and FULL; and at BUMPED and REBUMPED, the voxels in those planes
    places: Ints  # (chunks, 3)
    planes: NDArray[np.uint32]  # (chunks, COLUMNS, PLANES), with a bit for each layer
    tops: Bytes  # (chunks, COLUMNS, LAYERS): the highest surface, in 256ths of a layer
    scale: Doubles
    level: Longs  # the header of the level's tiles, or NO_LEVEL
    # With a level, sets of its blocks: those with a voxel within a column of them, and those of
    # them where the voxels may make a way that the level lacks, as `find_openings` last found.
    touched: Longs
    openings: Longs


def scale_of(build: Build) -> VoxelScale:
    cell, slope = 2 * build.radius / 3, math.radians(build.slope)
    climb = min(math.sqrt(2) * cell * math.tan(slope), build.height / 2)
    return VoxelScale(cell, build.height / 9, max(build.step, climb), build.height, math.cos(slope))


def _blank(chunks: int, scale: VoxelScale, level: Longs) -> Voxels:
    return Voxels(
        np.full(1 << (2 * chunks).bit_length(), -1, np.int32),
        np.zeros(PLANES, np.int64),
        np.zeros((chunks, 3), np.int32),
        np.zeros((chunks, COLUMNS, PLANES), np.uint32),
        np.zeros((chunks, COLUMNS, LAYERS), np.uint8),
        np.array(scale),
        level,
        *np.zeros((2, WORDS if len(level) else 0), np.int64),
    )


_LAYOUT = PinnedLayout(_blank(0, scale_of(Build()), NO_LEVEL))
voxels_at = _LAYOUT.reader


def no_chunks() -> tuple[NDArray[Any], ...]:
    return _blank(0, scale_of(Build()), NO_LEVEL)[2:5]


def pinned_voxels(
    scale: VoxelScale, level: Longs, room: int, *chunks: NDArray[Any]
) -> Pinned[Voxels]:
    """A copy of these places, planes and tops, with `room` for more. The places are distinct."""
    places, planes, tops = chunks
    count = len(places)
    voxels = _blank(count + room, scale, level)
    voxels.places[:count], voxels.planes[:count], voxels.tops[:count] = places, planes, tops
    pinned = _LAYOUT.pin(voxels)
    _index(pinned.address, count)
    recount(pinned.address)
    return pinned


@kernel
def scale_in(voxels: Voxels) -> VoxelScale:
    sizes = voxels.scale
    return VoxelScale(sizes[0], sizes[1], sizes[2], sizes[3], sizes[4])


@kernel
def knows_level(voxels: Voxels) -> bool:
    return len(voxels.level) > 0


@kernel
def is_touched(voxels: Voxels, x: int, y: int) -> bool:
    """With a level, whether the map's own voxels may matter to a body in this column."""
    return holds(voxels.touched, x, y)


@kernel
def _whole(value: float) -> int:
    return math.floor(min(max(value, -_SPAN), _SPAN))


@kernel
def cell_at(scale: VoxelScale, coordinate: float) -> int:
    return _whole(coordinate / scale.cell + _OFFSET)


@kernel
def layer_at(scale: VoxelScale, height: float) -> int:
    return _whole(height / scale.layer + _LIFT)


@kernel
def middle_of(scale: VoxelScale, cell: int) -> float:
    return (cell + 0.5 - _OFFSET) * scale.cell


@kernel
def height_of(scale: VoxelScale, layer: float) -> float:
    """The height of the bottom of a layer."""
    return (layer - _LIFT) * scale.layer


@kernel
def _column_of(x: int, y: int) -> int:
    return (x & SIDE - 1) * SIDE + (y & SIDE - 1)


@kernel
def _slot_of(voxels: Voxels, x: int, y: int, z: int) -> int:
    """Where the chunk at this place is listed, or would be."""
    mask = len(voxels.slots) - 1
    slot = (x * 73856093 ^ y * 19349663 ^ z * 83492791) * 40503 >> 8 & mask
    while voxels.slots[slot] >= 0:
        place = voxels.places[voxels.slots[slot]]
        if place[0] == x and place[1] == y and place[2] == z:
            break
        slot = slot + 1 & mask
    return slot


@kernel
def _chunk_of(voxels: Voxels, x: int, y: int, layer: int) -> int:
    """The chunk that holds a voxel, or -1. The shifts divide by `SIDE` and `LAYERS`."""
    return i64(voxels.slots[_slot_of(voxels, x >> 3, y >> 3, layer >> 5)])


@subroutine
def _claim(voxels: Voxels, x: int, y: int, layer: int) -> int:
    """The chunk that holds a voxel, which is made if need be; or -1 if there is no room."""
    slot, chunk = _slot_of(voxels, x >> 3, y >> 3, layer >> 5), voxels.counts[CHUNKS]
    if voxels.slots[slot] < 0 and chunk < len(voxels.places):
        place = voxels.places[chunk]
        place[0], place[1], place[2] = x >> 3, y >> 3, layer >> 5
        voxels.slots[slot], voxels.counts[CHUNKS] = chunk, chunk + 1
    voxels.counts[FULL] |= voxels.slots[slot] < 0
    return i64(voxels.slots[slot])


@entry
def _index(address: int, count: int) -> None:
    voxels = voxels_at(address)
    for chunk in range(count):
        place = voxels.places[chunk]
        voxels.slots[_slot_of(voxels, i64(place[0]), i64(place[1]), i64(place[2]))] = chunk
    voxels.counts[CHUNKS] = count


@entry
def recount(address: int) -> None:
    """Works out the counts of bumps and the touched blocks again, after voxels were cleared."""
    voxels = voxels_at(address)
    voxels.touched[:], voxels.counts[BUMPED], voxels.counts[REBUMPED] = 0, 0, 0
    for chunk in range(voxels.counts[CHUNKS]):
        place = voxels.places[chunk]
        for column in range(COLUMNS):
            planes, anything = voxels.planes[chunk, column], 0
            voxels.counts[BUMPED] += count_bits(i64(planes[BUMPED]))
            voxels.counts[REBUMPED] += count_bits(i64(planes[REBUMPED]))
            for plane in range(PLANES if knows_level(voxels) else 0):
                anything |= planes[plane]
            if anything:
                x, y = place[0] * SIDE + column // SIDE, place[1] * SIDE + column % SIDE
                add_blocks_round(voxels.touched, x, y, 1)


@kernel
def mark(voxels: Voxels, point: Triple, planes: int) -> None:
    """Sets the voxel at `point` in each plane that has a bit in `planes`, if there is room."""
    scale = scale_in(voxels)
    x, y, layer = cell_at(scale, point[0]), cell_at(scale, point[1]), layer_at(scale, point[2])
    chunk = _chunk_of(voxels, x, y, layer)
    if chunk < 0:
        chunk = _claim(voxels, x, y, layer)
        if chunk < 0:
            return
    column, bit = _column_of(x, y), layer & LAYERS - 1
    if knows_level(voxels):
        add_blocks_round(voxels.touched, x, y, 1)
    for plane in range(PLANES):
        if planes >> plane & 1:
            voxels.planes[chunk, column, plane] |= 1 << bit
    if planes & (1 << SOLID | 1 << FLOOR):
        top = min(max(int((point[2] - height_of(scale, layer)) * (256 / scale.layer)), 0), 255)
        voxels.tops[chunk, column, bit] = max(voxels.tops[chunk, column, bit], top)


class VoxelWindow(NamedTuple):
    """Up to `LAYERS` voxels of one column, which may lie in two chunks."""

    lower: int
    upper: int
    column: int
    first: int  # layer
    mask: int  # with a bit for each layer


@kernel
def window(voxels: Voxels, x: int, y: int, first: int, last: int) -> VoxelWindow:
    upper = _chunk_of(voxels, x, y, last) if last >> 5 != first >> 5 else -1
    lower = _chunk_of(voxels, x, y, first)
    return VoxelWindow(lower, upper, _column_of(x, y), first, (2 << last - first) - 1)


@kernel
def bits(voxels: Voxels, at: VoxelWindow, plane: int) -> int:
    """One plane of a window, with its first layer in the lowest bit."""
    word = i64(voxels.planes[at.lower, at.column, plane]) if at.lower >= 0 else 0
    word >>= at.first & LAYERS - 1
    if at.upper >= 0:
        word |= i64(voxels.planes[at.upper, at.column, plane]) << LAYERS - (at.first & LAYERS - 1)
    return word & at.mask


@kernel
def clear_bits(voxels: Voxels, at: VoxelWindow, plane: int) -> None:
    shift = at.first & LAYERS - 1
    if at.lower >= 0:
        voxels.planes[at.lower, at.column, plane] &= ~(at.mask << shift)
    if at.upper >= 0:
        voxels.planes[at.upper, at.column, plane] &= ~(at.mask >> LAYERS - shift)


@kernel
def top_of(voxels: Voxels, at: VoxelWindow, bit: int) -> float:
    """The height of the highest surface in a voxel of a window."""
    layer = at.first + bit
    chunk = at.lower if layer >> 5 == at.first >> 5 else at.upper
    top = voxels.tops[chunk, at.column, layer & LAYERS - 1]
    return height_of(scale_in(voxels), layer + (top + 0.5) / 256)
