"""The air as a cubic lattice, whose edges are cut where a face crosses them.

Edges are tested exactly, so a wall of any thickness is tight. The lattice is kept in tiles of 8x8x8
nodes, built when a sound first reaches them and again after something in them has changed. No
answer depends on what is kept.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from keeneye.core.arrays import Doubles, Ints, Longs, Record, Records, Triple
from keeneye.jit.kernel import entry, f64, i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    bits_of,
    ceil,
    lane,
    load_int,
    lowest_bit,
    maximum,
    minimum,
    splat_int,
    store,
)
from keeneye.jit.vec3 import minus3, plus3, scale3
from keeneye.jit.vec3x8 import Vec3x8
from keeneye.senses.sound.barriers import (
    DOOR_OVERLAP,
    NO_BARRIER,
    WALL,
    Barriers,
    corners_of,
    leaf_of,
    list_leaves,
    role_of,
)
from keeneye.spatial.tlas import tlas_at

Node: TypeAlias = tuple[int, int, int]

# Metres between nodes, and the first node's place in those. Neither fits the round numbers at which
# levels put their walls and bars.
CELL, _OFFSET = 0.47, 0.3719
SIDE = 8
_CRACK = 0.01 / CELL  # Faces are widened by this, which seals the seams of a level.
_ON_NODE = 0.002 / CELL  # A face this near a node cuts the edges on both sides of it.

# A set of a tile's nodes is two vectors, for y below 4 and for the rest. Each has a lane for each
# z, with the bit x + 8 * (y % 4). Direction 2 * axis is down that axis, and the next is up it.
TILE = np.dtype(
    [
        ("key", "i8", 3),  # its first node, over SIDE
        ("is_built", "i4"),
        ("exits", "i4"),  # its first row of `Lattice.exits`. Empty tiles share row 0.
        ("flood", "i8"),  # the number of the latest that came to it
        ("visit", "i8"),  # and its index among the visits of that flood
    ]
)
_EXIT_ROWS = 24
USED, EXITS_USED, IS_FULL = range(3)  # the entries of `Lattice.counts`


class Lattice(NamedTuple):
    tiles: Records
    slots: Ints  # a hash table of the tiles' indices, or -1. Its length is a power of 2.
    # The set of the nodes that can be left in each direction. In layer 0 only walls cut an edge,
    # and in layer 1 every barrier does.
    exits: Ints
    counts: Longs


def new_lattice(room: int, old: Lattice | None = None) -> Lattice:
    """It has room for a power of 2 of tiles, and keeps those of `old`."""
    slots, exits = (
        np.full(2 * room, -1, np.int32),
        np.empty(((room + 1) * _EXIT_ROWS, SIDE), np.int32),
    )
    lattice = Lattice(np.empty(room, TILE), slots, exits, np.array([0, _EXIT_ROWS, 0], np.int64))
    exits[:_EXIT_ROWS] = -1
    if old is not None:
        used, rows = lattice.counts[:IS_FULL] = old.counts[:IS_FULL]
        lattice.tiles[:used], exits[:rows] = old.tiles[:used], old.exits[:rows]
        _rehash(lattice)
    return lattice


@kernel
def exits_of(first_row: int, layer: int, direction: int) -> int:
    """The first of the two rows of a set."""
    return first_row + 12 * layer + 2 * direction


@kernel
def node_below(point: Triple) -> Node:
    """The lowest corner of the cell that holds `point`."""
    x, y, z = point[0] / CELL - _OFFSET, point[1] / CELL - _OFFSET, point[2] / CELL - _OFFSET
    return i64(np.floor(x)), i64(np.floor(y)), i64(np.floor(z))


@kernel
def place_of(node: Node) -> Triple:
    return (node[0] + _OFFSET) * CELL, (node[1] + _OFFSET) * CELL, (node[2] + _OFFSET) * CELL


@kernel
def key_of(node: Node) -> Node:
    return node[0] >> 3, node[1] >> 3, node[2] >> 3


@kernel
def holds(vectors: Ints, row: int, node: Node) -> int:
    """1 if the set that begins at this row holds the node, or else 0."""
    return i64(
        vectors[row + (node[1] >> 2 & 1), node[2] & 7] >> (node[0] & 7) + 8 * (node[1] & 3) & 1
    )


@kernel
def flip(vectors: Ints, row: int, node: Node) -> None:
    vectors[row + (node[1] >> 2 & 1), node[2] & 7] ^= 1 << (node[0] & 7) + 8 * (node[1] & 3)


@kernel
def stepped(node: Node, direction: int) -> Node:
    axis, sign = direction >> 1, 2 * (direction & 1) - 1
    return node[0] + sign * (axis == 0), node[1] + sign * (axis == 1), node[2] + sign * (axis == 2)


@kernel
def _slot_of(lattice: Lattice, key: Node) -> int:
    """Where the tile is in the hash table, or where it would go."""
    mask = len(lattice.slots) - 1
    slot = ((key[0] * 73856093 + key[1] * 19349663 + key[2] * 83492791) * 2654435761 >> 20) & mask
    while lattice.slots[slot] >= 0:
        own = lattice.tiles[lattice.slots[slot]]["key"]
        if own[0] == key[0] and own[1] == key[1] and own[2] == key[2]:
            break
        slot = (slot + 1) & mask
    return slot


@kernel
def find_tile(lattice: Lattice, key: Node) -> int:
    """Its index, or -1."""
    return i64(lattice.slots[_slot_of(lattice, key)])


@subroutine
def tile_at(lattice: Lattice, key: Node) -> int:
    """The index of a tile, which is added unbuilt if it is new; or -1 if there is no room."""
    slot, used = _slot_of(lattice, key), lattice.counts[USED]
    if lattice.slots[slot] < 0 and used == len(lattice.tiles):
        lattice.counts[IS_FULL] = 1
    elif lattice.slots[slot] < 0:
        tile, lattice.slots[slot], lattice.counts[USED] = lattice.tiles[used], used, used + 1
        tile["is_built"], tile["exits"], tile["flood"] = 0, 0, -1
        tile["key"][0], tile["key"][1], tile["key"][2] = key
    return i64(lattice.slots[slot])


@entry
def _rehash(lattice: Lattice) -> None:
    for index in range(lattice.counts[USED]):
        key = lattice.tiles[index]["key"]
        lattice.slots[_slot_of(lattice, (key[0], key[1], key[2]))] = index


@entry
def forget_boxes(lattice: Lattice, boxes: Doubles) -> None:
    """Has the tiles that these boxes (n, 6) may cut built again."""
    margin, used = CELL + 2 * DOOR_OVERLAP, lattice.counts[USED]
    for box in boxes:
        low = key_of(node_below((box[0] - margin, box[1] - margin, box[2] - margin)))
        high = key_of(node_below((box[3] + margin, box[4] + margin, box[5] + margin)))
        if (high[0] - low[0] + 1.0) * (high[1] - low[1] + 1.0) * (high[2] - low[2] + 1.0) > used:
            for index in range(used):
                tile, inside = lattice.tiles[index], True
                for axis in range(3):
                    inside &= low[axis] <= tile["key"][axis] <= high[axis]
                tile["is_built"] *= not inside
            continue
        for x in range(low[0], high[0] + 1):
            for y in range(low[1], high[1] + 1):
                for z in range(low[2], high[2] + 1):
                    index = find_tile(lattice, (x, y, z))
                    if index >= 0:
                        lattice.tiles[index]["is_built"] = 0


@kernel
def _turned(point: Triple, axis: int) -> Triple:
    """With `axis` last."""
    x, y, z = point
    return (y, z, x) if axis == 0 else (z, x, y) if axis == 1 else (x, y, z)


@kernel
def _shut(exits: Ints, first_layer: int, direction: int, u: int, v: int, along: int) -> None:
    axis = direction >> 1
    node = (along, u, v) if axis == 0 else (v, along, u) if axis == 1 else (u, v, along)
    for layer in range(first_layer, 2 if 0 <= along < SIDE else 0):
        if holds(exits, exits_of(0, layer, direction), node):
            flip(exits, exits_of(0, layer, direction), node)


@kernel
def _is_left_of(a: Triple, b: Triple, u: int, v: int) -> bool:
    across, up = b[0] - a[0], b[1] - a[1]
    return across * (v - a[1]) - up * (u - a[0]) >= -_CRACK * (abs(across) + abs(up))


@kernel
def _nodes_within(a: float, b: float, c: float) -> tuple[int, int]:
    """The range of a tile's nodes that a face spans."""
    low, high = max(min(a, b, c) - _CRACK, 0.0), min(max(a, b, c) + _CRACK, SIDE - 1.0)
    return i64(math.ceil(low)), i64(math.floor(high)) + 1


@subroutine
def _cut(exits: Ints, first_layer: int, axis: int, a: Triple, b: Triple, c: Triple) -> None:
    """Cuts the edges along `axis` that a face crosses. Its corners are turned, and in cells."""
    second, third = minus3(b, a), minus3(c, a)
    area = second[0] * third[1] - second[1] * third[0]
    if abs(area) < 1e-9:
        return
    slope_u = (second[2] * third[1] - third[2] * second[1]) / area
    slope_v = (third[2] * second[0] - second[2] * third[0]) / area
    b, c = (b, c) if area > 0 else (c, b)
    us, vs = _nodes_within(a[0], b[0], c[0]), _nodes_within(a[1], b[1], c[1])
    low, high = min(a[2], b[2], c[2]), max(a[2], b[2], c[2])
    for u in range(us[0], us[1] if low < SIDE + _ON_NODE and high > -1 - _ON_NODE else 0):
        for v in range(vs[0], vs[1]):
            if _is_left_of(a, b, u, v) and _is_left_of(b, c, u, v) and _is_left_of(c, a, u, v):
                at = min(max(a[2] + slope_u * (u - a[0]) + slope_v * (v - a[1]), low), high)
                for below in range(math.floor(at - _ON_NODE), math.floor(at + _ON_NODE) + 1):
                    _shut(exits, first_layer, 2 * axis + 1, u, v, below)
                    _shut(exits, first_layer, 2 * axis, u, v, below + 1)


@kernel
def _span_nodes(a: F8, b: F8, c: F8) -> int:
    """A bit for each face that reaches a node of the tile along one axis. These are in metres."""
    low = maximum(minimum(minimum(a, b), c) * (1 / CELL) - _CRACK, 0.0)
    return bits_of(ceil(low) <= minimum(maximum(maximum(a, b), c) * (1 / CELL) + _CRACK, SIDE - 1))


@kernel
def _in_cells(corners: Vec3x8, slot: int) -> Triple:
    x, y, z = f64(lane(corners.x, slot)), f64(lane(corners.y, slot)), f64(lane(corners.z, slot))
    return scale3((x, y, z), 1 / CELL)


@subroutine
def build_tile(barriers: Barriers, lattice: Lattice, tile: Record) -> None:
    """It stays unbuilt if the barriers' scratch is too small."""
    first_row = i64(tile["exits"]) or lattice.counts[EXITS_USED]
    exits, common = lattice.exits[first_row : first_row + _EXIT_ROWS], splat_int(-1)
    for row in range(_EXIT_ROWS):
        store(exits, row, common)
    key, instances, half = tile["key"], tlas_at(barriers.tlas).instances, (SIDE - 1) / 2 * CELL
    base = place_of((SIDE * key[0], SIDE * key[1], SIDE * key[2]))
    middle = plus3(base, (half, half, half))
    for index in range(list_leaves(barriers, middle, (0.0, 0.0, 0.0), half + 1.05 * CELL)):
        near = barriers.leaves[index]
        instance = instances[near["row"]]
        leaf = leaf_of(instance, near)
        first, second, third = corners_of(instance, leaf, base)
        x, y = _span_nodes(first.x, second.x, third.x), _span_nodes(first.y, second.y, third.y)
        z = _span_nodes(first.z, second.z, third.z)
        waiting = (x & y | y & z | z & x) & i64(leaf["used"])  # Most small faces meet no edge.
        while waiting:
            slot = lowest_bit(waiting)
            waiting &= waiting - 1
            a, b, c = _in_cells(first, slot), _in_cells(second, slot), _in_cells(third, slot)
            role = role_of(barriers, instance, near, leaf, slot)
            for axis, faces in enumerate((y & z, z & x, x & y)):
                if role != NO_BARRIER and faces >> slot & 1:
                    layer = i64(role != WALL)
                    _cut(exits, layer, axis, _turned(a, axis), _turned(b, axis), _turned(c, axis))
    tile["is_built"] = barriers.needed[0] <= len(barriers.leaves)
    for row in range(_EXIT_ROWS):
        common &= load_int(exits, row)
    if bits_of(common != -1) and not tile["exits"]:
        tile["exits"], lattice.counts[EXITS_USED] = first_row, first_row + _EXIT_ROWS
