"""A level's walkable map as kernels read it: a heightfield in square tiles, after Recast.

Each column is a sorted list of solid spans. A floor with room for the body is a place. The places
that are joined within a block of 16x16 columns are a region, and portals lead to other regions.

Tiles are built on demand. A kernel that meets an unbuilt tile reads it as empty and reports it, so
whoever called that kernel must build the tile and call again.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keeneye.core.arrays import Ints, Longs, Records
from keeneye.jit.kernel import entry, i64, kernel, subroutine
from keeneye.jit.pinned import Pinned, PinnedLayout

TILE_BITS, BLOCK_BITS = 5, 4
TILE, BLOCK = 1 << TILE_BITS, 1 << BLOCK_BITS  # columns along a side
SLACK = 1e-4  # metres allowed for rounding, so that a ledge of exactly a step is climbed

# Heights are metres above the level's datum, which keeps them small enough for float32.
SPAN = np.dtype(
    [
        ("low", "f4"),
        ("high", "f4"),
        ("floor", "f4"),  # the highest in it, or -inf
        ("region", "i2"),  # of the place on that floor, or -1 if the body does not fit
        ("see_through", "?"),  # whether a line of sight may pass through some of it
        ("inland", "?"),  # whether a step leads from its place in each of the eight directions
    ]
)
# A place, in columns from the tile's corner. A portal is one in the region that it leads to: its
# middle, or else, with -1 for the region, some place in the next tile.
PORTAL = np.dtype([("x", "i1"), ("y", "i1"), ("region", "i2"), ("floor", "f4")])
REGION = np.dtype([("first", "i4"), ("end", "i4"), *PORTAL.descr])  # with a range of portals

# The header is an array that all maps of a level share. These are its entries.
DIRECTORY = 0  # the address of the `TileDirectory`
VOID = 1  # the address of an empty tile
DATUM = 2  # whole metres
WEST, SOUTH, EAST, NORTH = 3, 4, 5, 6  # the outermost tiles that can hold anything
MISSED = 7  # how many unbuilt tiles were met. The x and y of each follow.
_MOST_MISSED = 64
HEADER_SIZE = MISSED + 1 + 2 * _MOST_MISSED


class LevelTile(NamedTuple):
    columns: NDArray[np.uint16]  # which list of spans each has; equal neighbours share one
    starts: Ints  # where each list starts, and where the last one ends
    spans: Records
    regions: Records
    portals: Records


class TileDirectory(NamedTuple):
    """A hash table with open addressing."""

    slots: Longs  # (a power of two, 3): a tile's x, y and address, which is 0 in a free slot


_EMPTY = LevelTile(
    np.zeros(TILE * TILE, np.uint16),
    np.zeros(2, np.int32),
    np.zeros(0, SPAN),
    np.zeros(0, REGION),
    np.zeros(0, PORTAL),
)
_TILE_LAYOUT = PinnedLayout(_EMPTY)
_DIRECTORY_LAYOUT = PinnedLayout(TileDirectory(np.zeros((0, 3), np.int64)))
tile_at, _directory_at = _TILE_LAYOUT.reader, _DIRECTORY_LAYOUT.reader
pin_tile = _TILE_LAYOUT.pin
VOID_TILE = pin_tile(_EMPTY)


def new_directory(tiles: int) -> Pinned[TileDirectory]:
    """An empty one, in which so many tiles fill less than half of the slots."""
    slots = np.zeros((2 << tiles.bit_length(), 3), np.int64)
    return _DIRECTORY_LAYOUT.pin(TileDirectory(slots))


@kernel
def _slot_of(slots: Longs, x: int, y: int) -> int:
    """Where the tile at this place is listed, or would be."""
    mask = len(slots) - 1
    at = (x * 73856093 + y * 19349663) * 40503 >> 12 & mask
    while slots[at, 2] and (slots[at, 0] != x or slots[at, 1] != y):
        at = at + 1 & mask
    return at


@entry
def list_tile(header: Longs, x: int, y: int, address: int) -> None:
    slots = _directory_at(header[DIRECTORY]).slots
    at = _slot_of(slots, x, y)
    slots[at, 0], slots[at, 1], slots[at, 2] = x, y, address


@subroutine
def _report_missing(header: Longs, x: int, y: int) -> None:
    count = header[MISSED]
    for at in range(MISSED + 1, MISSED + 1 + 2 * count, 2):
        if header[at] == x and header[at + 1] == y:
            return
    if count < _MOST_MISSED:
        header[MISSED + 1 + 2 * count], header[MISSED + 2 + 2 * count] = x, y
        header[MISSED] = count + 1


@kernel
def tile_of(header: Longs, x: int, y: int) -> LevelTile:
    """The tile that holds a column."""
    x, y = x >> TILE_BITS, y >> TILE_BITS
    slots = _directory_at(header[DIRECTORY]).slots
    address = slots[_slot_of(slots, x, y), 2]
    if not address:
        address = header[VOID]
        if header[WEST] <= x <= header[EAST] and header[SOUTH] <= y <= header[NORTH]:
            _report_missing(header, x, y)
    return tile_at(address)


class SpanColumn(NamedTuple):
    """The spans of one column are `spans[first:end]`, from the lowest."""

    spans: Records
    first: int
    end: int


@kernel
def column_in(tile: LevelTile, x: int, y: int) -> SpanColumn:
    at = i64(tile.columns[(x & TILE - 1) * TILE + (y & TILE - 1)])
    return SpanColumn(tile.spans, i64(tile.starts[at]), i64(tile.starts[at + 1]))


@kernel
def column_at(header: Longs, x: int, y: int) -> SpanColumn:
    return column_in(tile_of(header, x, y), x, y)


@kernel
def span_under(column: SpanColumn, height: float) -> int:
    """The span with the highest floor that is no higher than `height`, or -1."""
    for index in range(column.end - 1, column.first - 1, -1):
        if -np.inf < column.spans[index]["floor"] <= height + SLACK:
            return index
    return -1


@kernel
def span_within(column: SpanColumn, height: float, step: float) -> int:
    """The span that a body would step onto from `height`, or -1."""
    index = span_under(column, height + step)
    return index if index >= 0 and column.spans[index]["floor"] >= height - step - SLACK else -1


@kernel
def overlaps(spans: Records, index: int, low: float, high: float) -> bool:
    return bool(spans[index]["high"] > low + SLACK and spans[index]["low"] < high - SLACK)
