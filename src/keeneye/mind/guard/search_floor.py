"""The floor that a search covers: a coarse graph, flooded outward from where the target was lost.

A place stands for one storey of a block of 4x4 cells. No body fits within a cell of a wall, so the
two sides of a wall never share a block.
"""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Floats, Ints, Longs
from keeneye.jit.kernel import entry, f64, i64, kernel, subroutine
from keeneye.jit.simd import local_floats, local_ints
from keeneye.mind.navigation.grid.voxels import (
    BUMPED,
    Voxels,
    VoxelScale,
    cell_at,
    middle_of,
    scale_in,
    voxels_at,
)
from keeneye.mind.navigation.grid.walkable import ASSUMED, BLOCKED, KNOWN, footing_at

STRIDE = 4  # cells to the side of a block
MOST_PLACES = 1024
WAYS = 8  # anticlockwise from +X. Odd directions are diagonal.

_WAY_TO = (5, 4, 3, 6, -1, 2, 7, 0, 1)  # for each of 3x3 blocks, row by row from the south-west
_SPAN = STRIDE + 2  # cells to the side of a block and the ring round it
_SQUARE = _SPAN * _SPAN
_SLOTS = 2 * MOST_PLACES
_FRINGE = 2  # blocks of unseen ground beyond the known, where the target may have gone
_LONGER_PATH = 3  # blocks by which a path may prove longer, and still count as the same


class SearchFloor(NamedTuple):
    """Places in the order of their depth. The first is the origin, in cell (1, 1) of its block."""

    places: Doubles  # (n, 3)
    # (n, WAYS): the place that lies each way, or -1. Where the ground may go on beyond the graph, a
    # place is linked to itself, so its chance waits there.
    links: Ints
    depths: Ints  # the fewest links from the first


def flooded(address: int, floor: SearchFloor, linked: int, depth: int) -> tuple[SearchFloor, int]:
    """`floor`, of which so many places are `linked`, with links for all up to `depth`."""
    count = len(floor.places)
    links = np.empty((MOST_PLACES, WAYS), np.int32)
    grown = SearchFloor(np.empty((MOST_PLACES, 3)), links, np.empty(MOST_PLACES, np.int32))
    grown.places[:count], grown.links[:count], grown.depths[:count] = floor
    count, linked = _flood(address, *grown, count, linked, depth)
    return SearchFloor(grown.places[:count], grown.links[:count], grown.depths[:count]), linked


@kernel
def _corner_of(scale: VoxelScale, places: Doubles, x: float, y: float) -> tuple[int, int]:
    """The first cell of the block that holds a point."""
    west, south = cell_at(scale, places[0, 0]) - 1, cell_at(scale, places[0, 1]) - 1
    return west + (cell_at(scale, x) - west & -STRIDE), south + (
        cell_at(scale, y) - south & -STRIDE
    )


@kernel
def _slot_of(scale: VoxelScale, places: Doubles, slots: Ints, x: int, y: int, z: float) -> int:
    """Where the place near this height, in the block with this corner, is listed or would be."""
    slot = (x * 73856093 + y * 19349663) * 40503 >> 12 & _SLOTS - 1
    east, north = middle_of(scale, x) + 1.5 * scale.cell, middle_of(scale, y) + 1.5 * scale.cell
    while slots[slot] >= 0:
        place = places[slots[slot]]
        inside = max(abs(place[0] - east), abs(place[1] - north)) < 2 * scale.cell
        if inside and abs(place[2] - z) <= scale.height / 2:
            break
        slot = slot + 1 & _SLOTS - 1
    return slot


@subroutine
def _list_places(scale: VoxelScale, places: Doubles, count: int, slots: Ints) -> None:
    slots[:] = -1
    for index in range(count):
        x, y = _corner_of(scale, places, places[index, 0], places[index, 1])
        slots[_slot_of(scale, places, slots, x, y, places[index, 2])] = index


@kernel
def _side_of(at: int) -> int:
    """0, 1 or 2: whether a row or column of the square is before, in or after the block."""
    return (at + STRIDE - 1) // STRIDE


@subroutine
def _link(
    voxels: Voxels, floor: SearchFloor, slots: Ints, unseen: Ints, index: int, count: int
) -> int:
    """Floods one block, moves its place to the middle, and links it. Returns the new count."""
    scale, (places, links, depths), base = scale_in(voxels), floor, floor.places[index, 2]
    west, south = _corner_of(scale, places, places[index, 0], places[index, 1])
    queue, rises = local_ints(_SQUARE), local_floats(_SQUARE)
    x, y = cell_at(scale, places[index, 0]) - west + 1, cell_at(scale, places[index, 1]) - south + 1
    queue[0], rises[0], links[index] = x * _SPAN + y, 0.0, -1
    tried, at, end, least = 1 << x * _SPAN + y, 0, 1, np.inf
    while at < end:
        x, y, height = queue[at] // _SPAN, queue[at] % _SPAN, base + f64(rises[at])
        at += 1
        if (x - 2.1) ** 2 + (y - 2.1) ** 2 < least:
            least, place = (x - 2.1) ** 2 + (y - 2.1) ** 2, places[index]
            place[0], place[1] = middle_of(scale, west + x - 1), middle_of(scale, south + y - 1)
            place[2] = height
        for near in range(9):
            to_x, to_y = x + near // 3 - 1, y + near % 3 - 1
            cell, way = to_x * _SPAN + to_y, _WAY_TO[3 * _side_of(to_x) + _side_of(to_y)]
            if tried >> cell & 1 or (way >= 0 and links[index, way] >= 0):
                continue
            east, north = middle_of(scale, west + to_x - 1), middle_of(scale, south + to_y - 1)
            ground = footing_at(voxels, (east, north, height), BUMPED)
            if ground.kind > ASSUMED:
                tried |= (ground.kind == BLOCKED) << cell  # A drop may be a step from elsewhere.
                continue
            tried |= 1 << cell
            if way < 0:
                queue[end], rises[end], end = cell, ground.height - base, end + 1
                unseen[index] *= ground.kind != KNOWN
                continue
            corner = west + (_side_of(to_x) - 1) * STRIDE, south + (_side_of(to_y) - 1) * STRIDE
            slot = _slot_of(scale, places, slots, corner[0], corner[1], ground.height)
            further = 0 if ground.kind == KNOWN else unseen[index] + 1
            if slots[slot] < 0 and count < len(places) and further <= _FRINGE:
                places[count, 0], places[count, 1], places[count, 2] = east, north, ground.height
                links[count], depths[count], unseen[count] = count, depths[index] + 1, further
                slots[slot], count = count, count + 1
            links[index, way] = slots[slot] if slots[slot] >= 0 else index
    return count


@entry
def _flood(
    address: int, places: Doubles, links: Ints, depths: Ints, count: int, linked: int, depth: int
) -> tuple[int, int]:
    voxels, slots, unseen = voxels_at(address), local_ints(_SLOTS), local_ints(MOST_PLACES)
    _list_places(scale_in(voxels), places, count, slots)
    unseen[:] = 0
    while linked < count and depths[linked] <= depth:
        count = _link(voxels, SearchFloor(places, links, depths), slots, unseen, linked, count)
        linked += 1
    return count, linked


@entry
def carry_over(
    address: int, old: SearchFloor, chances: Floats, new: SearchFloor, out: Floats
) -> None:
    """Writes the `chances` of an older floor to the places of the same blocks in a new one.

    One that now lies much deeper was reached through what has proved to be a wall.
    """
    scale, slots = scale_in(voxels_at(address)), local_ints(_SLOTS)
    _list_places(scale, new.places, len(new.places), slots)
    out[:] = 0
    for index in range(len(old.places)):
        x, y = _corner_of(scale, new.places, old.places[index, 0], old.places[index, 1])
        place = i64(slots[_slot_of(scale, new.places, slots, x, y, old.places[index, 2])])
        if place >= 0 and new.depths[place] <= old.depths[index] + _LONGER_PATH:
            for way in range(chances.shape[1]):
                out[place, way] += chances[index, way]


@entry
def find_places(address: int, places: Doubles, points: Doubles, out: Longs) -> None:
    """Writes the place whose block holds each point, or -1."""
    scale, slots = scale_in(voxels_at(address)), local_ints(_SLOTS)
    _list_places(scale, places, len(places), slots)
    for row in range(len(points)):
        x, y = _corner_of(scale, places, points[row, 0], points[row, 1])
        out[row] = slots[_slot_of(scale, places, slots, x, y, points[row, 2])]
