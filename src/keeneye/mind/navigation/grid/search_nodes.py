"""What every search of a map shares: its query, its table of nodes, its heap, and one step."""

import math
import threading
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Floats, Ints, Records, Triple
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.jit.pinned import Pinned, PinnedLayout
from keeneye.mind.navigation.grid.level_tiles import BLOCK_BITS
from keeneye.mind.navigation.grid.voxels import (
    Voxels,
    cell_at,
    layer_at,
    middle_of,
    scale_in,
)
from keeneye.mind.navigation.grid.walkable import (
    STEP_DOWN,
    column_is_clear,
    ground_at,
    has_room,
)

STEPPED_DOWN = 100  # a node's "unseen" after a STEP_DOWN: only known ground may follow
REGION_KEYS = -(2**31)  # added to a region's number, in place of a node's layer
NEW, OPEN, CLOSED, _NO_ROOM = range(4)

_NODE = np.dtype(
    [
        *[(name, "i4") for name in ("x", "y", "layer", "parent", "slot")],
        ("cost", "f4"),
        ("height", "f8"),
        # "unseen" counts the cells of unknown ground in a row that lead to the node.
        *[(name, "i2") for name in ("unseen", "state", "crowded")],
        ("region", "i2"),  # in its tile, if it stands for a whole region of a level; or -1
    ],
    align=True,
)


class PathQuery(NamedTuple):
    start: Triple
    goal: Triple
    has_goal: bool
    within: float  # metres from the goal that count as arriving
    caution: float  # the cost of a metre of unknown ground
    trusted: int  # the plane of bumps that count as obstacles
    crowd: Doubles  # boxes (n, 6) round moving obstacles, which cost more but do not block
    lenient: bool = True  # whether the cells beside the start need not have room for the body
    greed: float = 1.0  # the estimate's weight: a path may be longer by this, and is found sooner
    miss: float = 3.0  # the cost of each metre by which a path ends short of the goal


class SearchScratch(NamedTuple):
    nodes: Records
    slots: Ints  # of nodes, by place; all -1 between searches
    priorities: Floats  # of the nodes in the heap
    heap: Ints  # binary
    counts: Ints  # of nodes, and of the heap


def _workspace(nodes: int) -> SearchScratch:
    heap = np.empty(nodes, np.float32), np.empty(nodes, np.int32)
    slots = np.full(2 * nodes, -1, np.int32)
    return SearchScratch(np.empty(nodes, _NODE), slots, *heap, np.zeros(2, np.int32))


_LAYOUT = PinnedLayout(_workspace(0))
workspace_at = _LAYOUT.reader
_per_thread = threading.local()


def new_workspace(nodes: int) -> Pinned[SearchScratch]:
    return _LAYOUT.pin(_workspace(nodes))


def own_workspace() -> Pinned[SearchScratch]:
    if not hasattr(_per_thread, "space"):
        _per_thread.space = new_workspace(1 << 14)
    space: Pinned[SearchScratch] = _per_thread.space
    return space


def grow_workspace() -> None:
    _per_thread.space = new_workspace(2 * len(own_workspace().arrays.nodes))


@kernel
def push(space: SearchScratch, priority: float, node: int) -> None:
    at = i64(space.counts[1])
    space.counts[1] += 1
    while at and space.priorities[(at - 1) // 2] > priority:
        parent = (at - 1) // 2
        space.priorities[at], space.heap[at] = space.priorities[parent], space.heap[parent]
        at = parent
    space.priorities[at], space.heap[at] = priority, node


@kernel
def pop(space: SearchScratch) -> int:
    first, size, at = i64(space.heap[0]), space.counts[1] - 1, 0
    priority, node = space.priorities[size], space.heap[size]
    space.counts[1] = size
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and space.priorities[child + 1] < space.priorities[child]
        if space.priorities[child] >= priority:
            break
        space.priorities[at], space.heap[at] = space.priorities[child], space.heap[child]
        at = child
    space.priorities[at], space.heap[at] = priority, node
    return first


@kernel
def _slot_of(space: SearchScratch, x: int, y: int, layer: int) -> int:
    """Each square of 4x4 cells, or of 4x4 regions, hashes to 16 slots in a row, for the cache."""
    mask, (i, j, k) = len(space.slots) - 1, (x, y, layer)
    if layer < REGION_KEYS + 2**15:
        i, j, k = x >> BLOCK_BITS, y >> BLOCK_BITS, REGION_KEYS
    square = ((i >> 2) * 73856093 ^ (j >> 2) * 19349663 ^ k * 83492791) * 40503 >> 8
    slot = square * 16 + (i & 3) * 4 + (j & 3) & mask
    while space.slots[slot] >= 0:
        node = space.nodes[space.slots[slot]]
        if node["x"] == x and node["y"] == y and node["layer"] == layer:
            break
        slot = slot + 17 & mask
    return slot


@kernel
def find_node(space: SearchScratch, x: int, y: int, layer: int) -> int:
    return i64(space.slots[_slot_of(space, x, y, layer)])


@kernel
def node_at(space: SearchScratch, x: int, y: int, layer: int) -> int:
    """Finds or adds a node."""
    slot = _slot_of(space, x, y, layer)
    if space.slots[slot] >= 0:
        return i64(space.slots[slot])
    index = space.slots[slot] = i64(space.counts[0])
    space.counts[0] += 1
    node = space.nodes[index]
    node["x"], node["y"], node["layer"], node["slot"] = x, y, layer, slot
    node["cost"], node["unseen"], node["state"] = np.inf, STEPPED_DOWN, NEW
    node["region"] = -1
    return index


@kernel
def is_crowded(crowd: Doubles, point: Triple) -> bool:
    for box in crowd:
        inside = box[0] <= point[0] <= box[3] and box[1] <= point[1] <= box[4]
        if inside and box[2] <= point[2] <= box[5]:
            return True
    return False


@kernel
def place_of(voxels: Voxels, space: SearchScratch, index: int) -> Triple:
    scale, node = scale_in(voxels), space.nodes[index]
    return middle_of(scale, node["x"]), middle_of(scale, node["y"]), node["height"]


@kernel
def neighbour(
    voxels: Voxels, space: SearchScratch, query: PathQuery, x: int, y: int, height: float
) -> int:
    """Four times the node that a step into a column leads to, plus its kind of ground; or -1."""
    ground, origin = ground_at(voxels, x, y, height), space.nodes[0]
    if ground.kind > STEP_DOWN:
        return -1
    # The start may be nearer to a wall than whole cells allow. A path may leave it, not climb it.
    cells = max(abs(x - origin["x"]), abs(y - origin["y"]))
    climbs = cells <= 2 and query.lenient and ground.height > height
    if climbs and not column_is_clear(voxels, x, y, height, query.trusted):
        return -1
    index = node_at(space, x, y, layer_at(scale_in(voxels), ground.height))
    node = space.nodes[index]
    if node["state"] == NEW:
        if cells <= 1 and query.lenient:
            fits = column_is_clear(voxels, x, y, ground.height, query.trusted)
        else:
            fits = has_room(voxels, x, y, ground.height, query.trusted)
        node["height"], node["state"] = ground.height, OPEN if fits else _NO_ROOM
        node["crowded"] = is_crowded(query.crowd, place_of(voxels, space, index))
    if node["state"] == _NO_ROOM:
        return -1
    return index * 4 + ground.kind


@subroutine
def step_to(
    voxels: Voxels, space: SearchScratch, query: PathQuery, x: int, y: int, height: float
) -> int:
    """One compiled copy of `neighbour`, for the floods and the search of a known level."""
    return neighbour(voxels, space, query, x, y, height)


@kernel
def begin(voxels: Voxels, space: SearchScratch, query: PathQuery) -> None:
    """Makes the start node 0."""
    scale, (x, y, height) = scale_in(voxels), query.start
    space.counts[0] = space.counts[1] = 0
    node_at(space, cell_at(scale, x), cell_at(scale, y), layer_at(scale, height))
    first = space.nodes[0]
    first["cost"], first["height"], first["parent"] = 0.0, height, -1
    first["unseen"], first["state"] = 0, OPEN
    push(space, 0.0, 0)


@kernel
def finish(space: SearchScratch, last: int) -> int:
    """Frees the slots, and returns how many places the path to the node `last` has."""
    for index in range(space.counts[0]):
        space.slots[space.nodes[index]["slot"]] = -1
    length, index = 0, last
    while index >= 0:
        length, index = length + 1, i64(space.nodes[index]["parent"])
    return length


@kernel
def distance(a: Triple, b: Triple) -> float:
    return math.hypot(a[0] - b[0], a[1] - b[1])
