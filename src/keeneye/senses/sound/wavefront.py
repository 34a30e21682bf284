"""A breadth-first flood of the lattice from one source, 256 nodes at a time (Lee 1961).

Each phase steps along two of the three axes in turn, so the front is nearer to a sphere than to an
octahedron. A flood leaves out the tiles through which no ear could be reached in time. That changes
no path, so a path depends neither on the other ears nor on anything that does not cut it.
"""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Ints, Longs, Record, Records, Triple
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.jit.pinned import aligned
from keeneye.jit.simd import (
    I8,
    bits_of,
    gather_int,
    lane_numbers,
    load_int,
    local_ints,
    select,
    splat_int,
    store,
)
from keeneye.jit.vec3 import minus3, plus3, triple_of
from keeneye.senses.sound.barriers import PANE, WALL
from keeneye.senses.sound.lattice import (
    SIDE,
    Lattice,
    Node,
    build_tile,
    exits_of,
    find_tile,
    flip,
    holds,
    key_of,
    node_below,
    place_of,
    stepped,
    tile_at,
)
from keeneye.senses.sound.transmission import Link, distance_between, is_clear
from keeneye.spatial.bvh import outer_bound
from keeneye.spatial.tlas import row_of, tlas_at

GOAL = np.dtype(
    [
        ("ear", "f8", 3),
        ("owner", "i8"),
        ("nodes", "i8", 6),  # as `nodes_round` gives
        ("limit", "i8"),  # the last phase in which it may be reached; below 0 if it is not sought
        ("arrival", "i8"),  # the phase in which it was, or -1
        ("node", "i8", 3),  # at which it was
        ("route", "i8"),  # for the caller's use, as is the next
        ("last", "i8"),
    ]
)
PHASES_A_CELL = 1.5  # along an axis. It is 1.34 to 1.5 on the level, and at most 1.74.

_LARGEST_BODY = 5.0  # metres
_REFUSED, _UNKNOWN = -1, -2  # in place of the index of a visit
_WEST = 0x01010101  # the nodes on that side of a lane

# A flood's state in one tile. The sets are as in the lattice.
_VISIT = np.dtype(
    [
        *[(name, "i4", (2, SIDE)) for name in ("reached", "incoming")],
        ("phases", "i4", (6, SIDE)),  # the three lowest bits of the phase that reached each node
        ("key", "i8", 3),
        ("neighbours", "i4", 6),
        *[(name, "i4") for name in ("exits", "is_active")],
        ("changed", "i8"),  # the latest phase in which it gained a node
    ]
)
_FLOODS, _VISITS, _ACTIVE = range(3)  # the entries of `Wave.counts`


class Wave(NamedTuple):
    """The scratch of floods."""

    visits: Records
    active: Ints  # the visits that the front is passing through
    counts: Longs


def new_wave(room: int, old: Wave | None = None) -> Wave:
    """For a lattice with room for so many tiles. It goes on numbering from the floods of `old`."""
    counts = np.zeros(_ACTIVE + 1, np.int64) if old is None else old.counts
    return Wave(aligned(room, _VISIT), np.empty(room, np.int32), counts)


class Flood(NamedTuple):
    link: Link  # whose ear is of no account
    lattice: Lattice
    wave: Wave
    goals: Records
    layer: int  # of the lattice's exits
    low: Node  # No shortest path leaves the box between these.
    high: Node


@kernel
def stops_of(layer: int) -> int:
    """The last of the roles that a path in this layer may not cross."""
    return PANE if layer else WALL


@kernel
def link_to(link: Link, goal: Record) -> Link:
    ear, owner = triple_of(goal["ear"]), i64(goal["owner"])
    return Link(link.barriers, link.crossings, ear, link.source, owner, link.maker)


@subroutine
def nodes_round(link: Link, point: Triple, body: int) -> tuple[Node, Node]:
    """The lowest and highest node by which a point may join the lattice: the corners of its cell,
    or if its own body is in the lattice, enough to reach out of that."""
    instances, low, high = tlas_at(link.barriers.tlas).instances, point, point
    if body and len(instances) and instances[row_of(instances, body)]["id"] == body:
        bounds = instances[row_of(instances, body)]["bounds"]
        a, b = _lower(triple_of(bounds), point), _higher(triple_of(bounds[3:]), point)
        size = minus3(b, a)
        if max(size[0], size[1], size[2]) < _LARGEST_BODY:
            low, high = a, b
    x, y, z = node_below(high)
    return node_below(low), (x + 1, y + 1, z + 1)


@kernel
def least_phases(low: Node, high: Node, goal: Record) -> int:
    """A lower bound on the phases from a box of nodes to a goal."""
    total = longest = 0
    for axis in range(3):
        gap = max(goal["nodes"][axis] - high[axis], low[axis] - goal["nodes"][axis + 3], 0)
        total, longest = total + gap, max(longest, gap)
    return max(total, 3 * longest // 2 - 1)


@kernel
def _lower(a: Triple, b: Triple) -> Triple:
    return min(a[0], b[0]), min(a[1], b[1]), min(a[2], b[2])


@kernel
def _higher(a: Triple, b: Triple) -> Triple:
    return max(a[0], b[0]), max(a[1], b[1]), max(a[2], b[2])


@subroutine
def new_flood(link: Link, lattice: Lattice, wave: Wave, goals: Records, layer: int) -> Flood:
    tlas, low, high = tlas_at(link.barriers.tlas), link.source, link.source
    for index in range(len(goals)):
        ear = triple_of(goals[index]["ear"])
        low, high = _lower(low, ear), _higher(high, ear)
    for nodes in (tlas.solid, tlas.clear):
        if nodes[0]["used"]:
            box, origin = nodes[0]["bounds"], triple_of(nodes[0]["origin"])
            a = outer_bound(box, 0) + 0.0, outer_bound(box, 1) + 0.0, outer_bound(box, 2) + 0.0
            b = outer_bound(box, 3) + 0.0, outer_bound(box, 4) + 0.0, outer_bound(box, 5) + 0.0
            low, high = _lower(low, plus3(a, origin)), _higher(high, plus3(b, origin))
    margin = 1.0, 1.0, 1.0
    low, high = minus3(low, margin), plus3(high, margin)
    return Flood(link, lattice, wave, goals, layer, node_below(low), node_below(high))


@kernel
def _visit_of(flood: Flood, key: Node) -> int:
    index = find_tile(flood.lattice, key)
    if index < 0 or flood.lattice.tiles[index]["flood"] != flood.wave.counts[_FLOODS]:
        return _REFUSED
    return i64(flood.lattice.tiles[index]["visit"])


@kernel
def _may_help(flood: Flood, key: Node, phase: int) -> bool:
    """Whether a goal could be reached in time through this tile. With no goals, any tile may."""
    low = SIDE * key[0], SIDE * key[1], SIDE * key[2]
    high = low[0] + SIDE - 1, low[1] + SIDE - 1, low[2] + SIDE - 1
    for axis in range(3):
        if low[axis] > flood.high[axis] or high[axis] < flood.low[axis]:
            return False
    for index in range(len(flood.goals)):
        goal = flood.goals[index]
        is_sought = goal["arrival"] < 0 and phase <= goal["limit"]
        if is_sought and phase + least_phases(low, high, goal) <= goal["limit"]:
            return True
    return len(flood.goals) == 0


@subroutine
def _enter(flood: Flood, key: Node, phase: int) -> int:
    """The index of the flood's visit to a tile, which begins now if it is new; or `_REFUSED`."""
    found, counts = _visit_of(flood, key), flood.wave.counts
    index = tile_at(flood.lattice, key) if found < 0 and _may_help(flood, key, phase) else -1
    if index < 0:
        return found
    tile, visit = flood.lattice.tiles[index], flood.wave.visits[counts[_VISITS]]
    if not tile["is_built"]:
        build_tile(flood.link.barriers, flood.lattice, tile)
    tile["flood"], tile["visit"] = counts[_FLOODS], counts[_VISITS]
    visit["exits"], visit["is_active"] = tile["exits"], 0
    for row in range(6):
        visit["key"][row >> 1], visit["neighbours"][row] = key[row >> 1], _UNKNOWN
        store(visit["phases"], row, splat_int(0))
    for row in range(2):
        store(visit["reached"], row, splat_int(0))
        store(visit["incoming"], row, splat_int(0))
    counts[_VISITS] += 1
    return i64(tile["visit"])


@kernel
def _wake(wave: Wave, index: int) -> None:
    if not wave.visits[index]["is_active"]:
        wave.visits[index]["is_active"] = 1
        wave.active[wave.counts[_ACTIVE]] = index
        wave.counts[_ACTIVE] += 1


@kernel
def _stepped_sets(low: I8, high: I8, direction: int) -> tuple[I8, I8, I8, I8]:
    """A set after a step: the two vectors that stay in the tile, and the two in the next tile."""
    none = splat_int(0)
    if direction == 0:
        return (
            low >> 1 & 0x7F7F7F7F,
            high >> 1 & 0x7F7F7F7F,
            (low & _WEST) << 7,
            (high & _WEST) << 7,
        )
    if direction == 1:
        return low << 1 & ~_WEST, high << 1 & ~_WEST, low >> 7 & _WEST, high >> 7 & _WEST
    if direction == 2:
        return low >> 8 & 0xFFFFFF | high << 24, high >> 8 & 0xFFFFFF, none, low << 24
    if direction == 3:
        return low << 8, high << 8 | low >> 24 & 0xFF, high >> 24 & 0xFF, none
    both, order = local_ints(16), lane_numbers() + (9 - 2 * direction) & 7
    store(both, 0, low)
    store(both, SIDE, high)
    low, high = gather_int(both, order), gather_int(both, order + SIDE)
    wraps = lane_numbers() == (SIDE - 1) * (5 - direction)
    return (
        select(wraps, none, low),
        select(wraps, none, high),
        select(wraps, low, none),
        select(wraps, high, none),
    )


@kernel
def _add_incoming(visit: Record, low: I8, high: I8) -> None:
    store(visit["incoming"], 0, load_int(visit["incoming"], 0) | low)
    store(visit["incoming"], 1, load_int(visit["incoming"], 1) | high)


@kernel
def _spread(flood: Flood, visit: Record, direction: int, phase: int) -> None:
    """It is inlined with a constant direction."""
    row, exits = exits_of(i64(visit["exits"]), flood.layer, direction), flood.lattice.exits
    low = load_int(visit["reached"], 0) & load_int(exits, row)
    high = load_int(visit["reached"], 1) & load_int(exits, row + 1)
    low, high, next_low, next_high = _stepped_sets(low, high, direction)
    _add_incoming(visit, low, high)
    index, key = i64(visit["neighbours"][direction]), visit["key"]
    if index == _UNKNOWN and bits_of((next_low | next_high) != 0):
        index = _enter(flood, stepped((key[0], key[1], key[2]), direction), phase)
        visit["neighbours"][direction] = index
    if index >= 0:
        other = flood.wave.visits[index]
        _add_incoming(other, next_low, next_high)
        if not other["is_active"]:
            next_low &= load_int(other["reached"], 0) ^ -1
            next_high &= load_int(other["reached"], 1) ^ -1
            if bits_of((next_low | next_high) != 0):
                _wake(flood.wave, index)


@kernel
def _settle_half(visit: Record, half: int, phase: int) -> I8:
    reached, phases = load_int(visit["reached"], half), visit["phases"]
    new = load_int(visit["incoming"], half) & (reached ^ -1)
    store(visit["reached"], half, reached | new)
    store(phases, half, load_int(phases, half) | new & -(phase & 1))
    store(phases, half + 2, load_int(phases, half + 2) | new & -(phase >> 1 & 1))
    store(phases, half + 4, load_int(phases, half + 4) | new & -(phase >> 2 & 1))
    return new


@kernel
def _settle(wave: Wave, phase: int) -> None:
    """Adds the incoming nodes. A tile rests once it has stepped along every axis with no gain."""
    kept = 0
    for at in range(wave.counts[_ACTIVE]):
        visit = wave.visits[wave.active[at]]
        gained = _settle_half(visit, 0, phase) | _settle_half(visit, 1, phase)
        visit["changed"] = phase if bits_of(gained != 0) else visit["changed"]
        visit["is_active"] = phase - visit["changed"] < 2
        wave.active[kept] = wave.active[at]
        kept += visit["is_active"]
    wave.counts[_ACTIVE] = kept


@subroutine
def begin(flood: Flood, point: Triple, body: int) -> None:
    """Starts at the nodes that `point` sees, in phase 0."""
    wave, (low, high) = flood.wave, nodes_round(flood.link, point, body)
    wave.counts[_FLOODS] += 1
    wave.counts[_VISITS] = wave.counts[_ACTIVE] = 0
    for x in range(low[0], high[0] + 1):
        for y in range(low[1], high[1] + 1):
            for z in range(low[2], high[2] + 1):
                index, place = _enter(flood, key_of((x, y, z)), 0), place_of((x, y, z))
                if index >= 0 and is_clear(flood.link, point, place, stops_of(flood.layer)):
                    flip(wave.visits[index]["incoming"], 0, (x, y, z))
                    _wake(wave, index)
    _settle(wave, 0)


@subroutine
def advance(flood: Flood, phase: int) -> bool:
    """Takes one phase, and returns whether the flood goes on. Axis `phase % 3` sits it out."""
    wave, idle = flood.wave, phase % 3
    for at in range(wave.counts[_ACTIVE]):
        visit = wave.visits[wave.active[at]]
        if idle != 0:
            _spread(flood, visit, 0, phase)
            _spread(flood, visit, 1, phase)
        if idle != 1:
            _spread(flood, visit, 2, phase)
            _spread(flood, visit, 3, phase)
        if idle != 2:
            _spread(flood, visit, 4, phase)
            _spread(flood, visit, 5, phase)
    _settle(wave, phase)
    return bool(wave.counts[_ACTIVE] > 0)


@kernel
def _age_of(wave: Wave, index: int, node: Node, phase: int) -> int:
    """The phases since a node of this visit was reached, modulo 8; or -1 if it was not."""
    if index < 0 or not holds(wave.visits[index]["reached"], 0, node):
        return -1
    planes = wave.visits[index]["phases"]
    return (
        phase - (holds(planes, 0, node) + 2 * holds(planes, 2, node) + 4 * holds(planes, 4, node))
        & 7
    )


@subroutine
def _look_for(flood: Flood, goal: Record, phase: int) -> None:
    """Notes the earliest of the nodes that its ear sees, and of those the nearest."""
    box, link, best = goal["nodes"], link_to(flood.link, goal), math.inf
    for x in range(box[0], box[3] + 1):
        for y in range(box[1], box[4] + 1):
            for z in range(box[2], box[5] + 1):
                age = _age_of(flood.wave, _visit_of(flood, key_of((x, y, z))), (x, y, z), phase)
                if age < 0 or phase - age > goal["limit"]:
                    continue
                place = place_of((x, y, z))
                rank = distance_between(link.ear, place) - 100 * age
                if rank < best and is_clear(link, link.ear, place, stops_of(flood.layer)):
                    best, goal["arrival"] = rank, phase - age
                    goal["node"][0], goal["node"][1], goal["node"][2] = x, y, z


@subroutine
def reach_goals(flood: Flood) -> None:
    """Floods from the source until each goal has its `arrival`, or its `limit` has passed."""
    goals, phase, goes_on, waiting = flood.goals, 0, True, 1
    begin(flood, flood.link.source, flood.link.maker)
    low, high = nodes_round(flood.link, flood.link.source, flood.link.maker)
    while goes_on and waiting:
        for _ in range(6):  # Fewer than 8, so that the age of a new node is known.
            phase += 1
            goes_on = advance(flood, phase)
        waiting = 0
        for index in range(len(goals)):
            goal = goals[index]
            if goal["arrival"] < 0 and least_phases(low, high, goal) <= phase <= goal["limit"] + 5:
                _look_for(flood, goal, phase)
            waiting += goal["arrival"] < 0 and phase < goal["limit"]


@subroutine
def trace_back(flood: Flood, goal: Record, points: Doubles) -> tuple[int, int]:
    """Writes the path from a goal's ear to the source, after the flood that reached it.

    Returns the number of points, or 0 if there is no path; and of the doors and panes on it.
    """
    exits, source, phase = flood.lattice.exits, flood.link.source, i64(goal["arrival"])
    node, count, crossed, since = (goal["node"][0], goal["node"][1], goal["node"][2]), 2, 0, 9
    put(points, 0, triple_of(goal["ear"]))
    put(points, 1, place_of(node))
    own = _visit_of(flood, key_of(node))
    while phase > 0:
        nearest, chosen, chosen_tile, back, is_barred = math.inf, node, own, 0, False
        for direction in range(6):
            before, index = stepped(node, direction), own
            if direction >> 1 == phase % 3:
                continue
            if before[direction >> 1] >> 3 != node[direction >> 1] >> 3:
                index = _visit_of(flood, key_of(before))
            age = _age_of(flood.wave, index, before, phase)
            if not 0 < age <= 2:  # Nodes that are joined are reached within two phases.
                continue
            first = i64(flood.wave.visits[index]["exits"])
            far = distance_between(place_of(before), source)
            if holds(exits, exits_of(first, flood.layer, direction ^ 1), before) and far < nearest:
                nearest, chosen, chosen_tile, back = far, before, index, age
                is_barred = not holds(exits, exits_of(first, 1, direction ^ 1), before)
        if not back:
            return 0, 0
        crossed += is_barred and since > 2  # The two faces of a door may cut two edges.
        node, own, phase, since = chosen, chosen_tile, phase - back, 1 if is_barred else since + 1
        put(points, count, place_of(node))
        count += 1
    put(points, count, source)
    return count + 1, crossed


@kernel
def put(points: Doubles, index: int, point: Triple) -> None:
    points[index, 0], points[index, 1], points[index, 2] = point
