"""A breadth-first flood of the lattice from one source, 64 nodes at a time (Lee 1961).

Each phase steps along two of the three axes in turn, so the front is nearer to a sphere than to an
octahedron. A flood leaves out the tiles through which no ear could be reached in time. That changes
no path, so a path depends neither on the other ears nor on anything that does not cut it.
"""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Record, Records, Triple
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.jit.vec3 import minus3, plus3, triple_of
from keeneye.senses.sound.barriers import PANE, WALL
from keeneye.senses.sound.lattice import (
    ACTIVE,
    FLOODS,
    SIDE,
    Lattice,
    Node,
    bit_of,
    build_tile,
    find_tile,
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
_REFUSED, _IDLE, _SPREADING = range(3)  # the `state` of a tile
_WEST, _SOUTH = 0x0101010101010101, 0xFF  # the nodes on those sides of a word
_EAST, _NORTH = ~0x7F7F7F7F7F7F7F7F, ~0x00FFFFFFFFFFFFFF


class Flood(NamedTuple):
    link: Link  # whose ear is of no account
    lattice: Lattice
    goals: Records
    layer: int  # of `open` in a tile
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
def new_flood(link: Link, lattice: Lattice, goals: Records, layer: int) -> Flood:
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
    return Flood(link, lattice, goals, layer, node_below(low), node_below(high))


@subroutine
def _admit(flood: Flood, tile: Record, phase: int) -> None:
    """Decides, as the flood first comes to a tile, whether it goes in. With no goals, it does."""
    key, goals = tile["key"], flood.goals
    low = SIDE * key[0], SIDE * key[1], SIDE * key[2]
    high, helps = (low[0] + SIDE - 1, low[1] + SIDE - 1, low[2] + SIDE - 1), len(goals) == 0
    for index in range(len(goals)):
        goal = goals[index]
        if goal["arrival"] < 0 and phase + least_phases(low, high, goal) <= goal["limit"]:
            helps = True
            break
    for axis in range(3):
        helps &= low[axis] <= flood.high[axis] and high[axis] >= flood.low[axis]
    tile["flood"], tile["state"] = flood.lattice.counts[FLOODS], _IDLE if helps else _REFUSED
    for z in range(SIDE):
        tile["reached"][z] = tile["incoming"][z] = 0
        tile["phases"][0, z] = tile["phases"][1, z] = tile["phases"][2, z] = 0
    if helps and not tile["is_built"]:
        build_tile(flood.link.barriers, tile)


@kernel
def _wake(flood: Flood, index: int) -> None:
    lattice = flood.lattice
    lattice.tiles[index]["state"], lattice.tiles[index]["changed"] = _SPREADING, -2
    lattice.active[lattice.counts[ACTIVE]] = index
    lattice.counts[ACTIVE] += 1


@kernel
def _across(word: int, direction: int, z: int) -> int:
    """Of a word's nodes that step in a direction, those in the next tile, as that tile has them."""
    if direction >= 4:
        return word if z == (SIDE - 1) * (direction - 4) else 0
    if direction < 2:
        return (word >> 7) & _WEST if direction else (word & _WEST) << 7
    return (word >> 56) & _SOUTH if direction == 3 else word << 56


@kernel
def _spread(flood: Flood, tile: Record, direction: int, phase: int) -> None:
    """Inlined with a constant direction, so that its loops are a few vector operations."""
    reached, exits, incoming = (
        tile["reached"],
        tile["open"][flood.layer, direction],
        tile["incoming"],
    )
    crosses = 0
    for z in range(SIDE):
        word = reached[z] & exits[z]
        if direction == 0:
            incoming[z] |= (word >> 1) & ~_EAST
        elif direction == 1:
            incoming[z] |= (word << 1) & ~_WEST
        elif direction == 2:
            incoming[z] |= (word >> 8) & ~_NORTH
        elif direction == 3:
            incoming[z] |= word << 8
        elif z != (SIDE - 1) * (direction - 4):
            incoming[z + 2 * direction - 9] |= word
        crosses |= _across(word, direction, z)
    if not crosses:
        return
    lattice, key = flood.lattice, tile["key"]
    if tile["neighbours"][direction] < 0:
        beyond = stepped((key[0], key[1], key[2]), direction)
        tile["neighbours"][direction] = tile_at(lattice, beyond)
    index = i64(tile["neighbours"][direction])
    if index < 0:
        return
    other, news = lattice.tiles[index], 0
    if other["flood"] != lattice.counts[FLOODS]:
        _admit(flood, other, phase)
    for z in range(SIDE):
        to = SIDE - 1 - z if direction >= 4 else z
        word = _across(reached[z] & exits[z], direction, z) & ~other["reached"][to]
        other["incoming"][to] |= word
        news |= word
    if news and other["state"] == _IDLE:
        _wake(flood, index)


@kernel
def _settle(lattice: Lattice, phase: int) -> None:
    """Adds the incoming nodes. A tile rests once it has stepped along every axis with no gain."""
    kept = 0
    for at in range(lattice.counts[ACTIVE]):
        tile, gained = lattice.tiles[lattice.active[at]], 0
        for z in range(SIDE):
            new = tile["incoming"][z] & ~tile["reached"][z]
            tile["reached"][z] |= new
            gained |= new
            for plane in range(3):
                tile["phases"][plane, z] |= new & -(phase >> plane & 1)
        if gained:
            tile["changed"] = phase
        if phase - tile["changed"] < 2:
            lattice.active[kept] = lattice.active[at]
            kept += 1
        else:
            tile["state"] = _IDLE
    lattice.counts[ACTIVE] = kept


@subroutine
def begin(flood: Flood, point: Triple, body: int) -> None:
    """Starts at the nodes that `point` sees, in phase 0."""
    lattice, (low, high) = flood.lattice, nodes_round(flood.link, point, body)
    lattice.counts[FLOODS] += 1
    lattice.counts[ACTIVE] = 0
    for x in range(low[0], high[0] + 1):
        for y in range(low[1], high[1] + 1):
            for z in range(low[2], high[2] + 1):
                index = tile_at(lattice, key_of((x, y, z)))
                if index < 0:
                    continue
                tile = lattice.tiles[index]
                if tile["flood"] != lattice.counts[FLOODS]:
                    _admit(flood, tile, 0)
                if is_clear(flood.link, point, place_of((x, y, z)), stops_of(flood.layer)):
                    tile["incoming"][z & 7] |= 1 << bit_of((x, y, z))
                    if tile["state"] == _IDLE:
                        _wake(flood, index)
    _settle(lattice, 0)


@subroutine
def advance(flood: Flood, phase: int) -> bool:
    """Takes one phase, and returns whether the flood goes on. Axis `phase % 3` sits it out."""
    lattice = flood.lattice
    for at in range(lattice.counts[ACTIVE]):
        tile = lattice.tiles[lattice.active[at]]
        if phase % 3 != 0:
            _spread(flood, tile, 0, phase)
            _spread(flood, tile, 1, phase)
        if phase % 3 != 1:
            _spread(flood, tile, 2, phase)
            _spread(flood, tile, 3, phase)
        if phase % 3 != 2:
            _spread(flood, tile, 4, phase)
            _spread(flood, tile, 5, phase)
    _settle(lattice, phase)
    return bool(lattice.counts[ACTIVE] > 0)


@kernel
def _age_of(lattice: Lattice, index: int, node: Node, phase: int) -> int:
    """The phases since a node of this tile was reached, modulo 8; or -1 if it was not."""
    tile, z, bit = lattice.tiles[max(index, 0)], node[2] & 7, bit_of(node)
    if index < 0 or tile["flood"] != lattice.counts[FLOODS] or not tile["reached"][z] >> bit & 1:
        return -1
    then = 0
    for plane in range(3):
        then |= (tile["phases"][plane, z] >> bit & 1) << plane
    return (phase - then) & 7


@subroutine
def _look_for(flood: Flood, goal: Record, phase: int) -> None:
    """Notes the earliest of the nodes that its ear sees, and of those the nearest."""
    lattice, box, link, best = flood.lattice, goal["nodes"], link_to(flood.link, goal), math.inf
    for x in range(box[0], box[3] + 1):
        for y in range(box[1], box[4] + 1):
            for z in range(box[2], box[5] + 1):
                age = _age_of(lattice, find_tile(lattice, key_of((x, y, z))), (x, y, z), phase)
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
    lattice, source, phase = flood.lattice, flood.link.source, i64(goal["arrival"])
    node, count, crossed, since = (goal["node"][0], goal["node"][1], goal["node"][2]), 2, 0, 9
    put(points, 0, triple_of(goal["ear"]))
    put(points, 1, place_of(node))
    own = find_tile(lattice, key_of(node))
    while phase > 0:
        nearest, chosen, chosen_tile, back, is_barred = math.inf, node, own, 0, False
        for direction in range(6):
            before, index = stepped(node, direction), own
            if direction >> 1 == phase % 3:
                continue
            if before[direction >> 1] >> 3 != node[direction >> 1] >> 3:
                index = find_tile(lattice, key_of(before))
            age = _age_of(lattice, index, before, phase)
            if not 0 < age <= 2:  # Nodes that are joined are reached within two phases.
                continue
            exits = lattice.tiles[index]["open"][:, direction ^ 1, before[2] & 7]
            far = distance_between(place_of(before), source)
            if exits[flood.layer] >> bit_of(before) & 1 and far < nearest:
                nearest, chosen, chosen_tile, back = far, before, index, age
                is_barred = not exits[1] >> bit_of(before) & 1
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
