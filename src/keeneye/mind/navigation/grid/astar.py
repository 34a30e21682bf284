"""A* over the cells where a body can stand, and two short floods that share its nodes and heap.

Small gaps in the seen floor are crossed. A cell well inside unknown ground is a frontier: the path
may end there, at the cost so far plus an estimate of the rest. The character then goes to look,
and plans again. The floods find whether a goal is enclosed, and where to step aside.
"""

import math

import numpy as np

from keeneye.core.arrays import Doubles, Record, Triple
from keeneye.jit.kernel import entry, i64, kernel, subroutine
from keeneye.jit.simd import local_ints
from keeneye.jit.vec3 import triple_of
from keeneye.mind.navigation.grid.search_nodes import (
    CLOSED,
    OPEN,
    STEPPED_DOWN,
    PathQuery,
    SearchScratch,
    begin,
    distance,
    finish,
    grow_workspace,
    neighbour,
    own_workspace,
    place_of,
    pop,
    push,
    step_to,
    workspace_at,
)
from keeneye.mind.navigation.grid.voxels import (
    Voxels,
    cell_at,
    middle_of,
    scale_in,
    voxels_at,
)
from keeneye.mind.navigation.grid.walkable import (
    ASSUMED,
    KNOWN,
    footing_at,
    ground_at,
)

NONE, ARRIVES, EXPLORES, OVERFLOWED = range(4)
GAP = 2  # cells of unseen ground that are no more than a gap in a floor
_FRONTIER = 5  # cells into unknown ground at which a path may end
_GAP_COST, EDGE_COST, CROWD_COST = 1.5, 1.5, 10.0  # of a metre there
CLIMB = 3.0  # metres of walking that are estimated for each metre of height

_LARGEST_ENCLOSURE, _MOST_PLACES = 600, 3000  # the smallest workspace has room for either
# Cells. A body is three wide.
WIDEST_GOAL = 8
_ROOM_FOR_TWO = 5  # places in a row
_ASIDE = 4.0  # from the line of someone who is to pass
_TOUCHING = 2.8  # between the middles of two bodies
_HEADING = 5  # over which the line of a passage is measured


def search(address: int, query: PathQuery) -> tuple[int, Doubles, int]:
    """How the best path ends, its places (n, 3), and how many nodes were visited."""
    while True:
        space = own_workspace()
        ending, last, length = _search(address, space.address, query)
        if ending != OVERFLOWED:
            return ending, _path(address, last, length), int(space.arrays.counts[0])
        grow_workspace()


def enclosure(address: int, query: PathQuery) -> float:
    return _enclosure(address, own_workspace().address, query)


def passing_place(address: int, query: PathQuery, people: Doubles) -> Doubles:
    return _path(address, *_passing_place(address, own_workspace().address, query, people))


def _path(address: int, last: int, length: int) -> Doubles:
    places = np.empty((length, 3))
    _trace_back(address, own_workspace().address, last, places)
    return places


@kernel
def heuristic(query: PathQuery, point: Triple) -> float:
    """The octile distance to the goal, weighted."""
    if not query.has_goal:
        return 0.0
    x, y = abs(point[0] - query.goal[0]), abs(point[1] - query.goal[1])
    return query.greed * (max(x, y) + (math.sqrt(2) - 1) * min(x, y))


@subroutine
def _expand(voxels: Voxels, space: SearchScratch, query: PathQuery, index: int) -> None:
    here, steps, cell = space.nodes[index], local_ints(9), scale_in(voxels).cell
    at_edge = False
    for way in range(9):  # 3x3 cells: 4 is the middle, and the odd ones are along the axes.
        if way != 4:
            x, y = here["x"] + way // 3 - 1, here["y"] + way % 3 - 1
            steps[way] = neighbour(voxels, space, query, x, y, here["height"])
            at_edge |= steps[way] < 0
    for way in range(9):
        if way == 4 or steps[way] < 0:
            continue
        other, kind = steps[way] >> 2, steps[way] & 3
        if kind != KNOWN and here["unseen"] == STEPPED_DOWN:
            continue
        node = space.nodes[other]
        unseen = 0 if kind == KNOWN else here["unseen"] + 1 if kind == ASSUMED else STEPPED_DOWN
        node["unseen"] = min(node["unseen"], unseen)
        weight = 1.0 if not unseen else _GAP_COST if unseen <= GAP else query.caution
        weight *= CROWD_COST if node["crowded"] else EDGE_COST if at_edge else 1.0
        cost = here["cost"] + weight * cell * (1.0 if way & 1 else math.sqrt(2))
        if node["state"] == OPEN and cost < node["cost"]:
            node["cost"], node["parent"] = cost, index
            push(space, cost + heuristic(query, place_of(voxels, space, other)), other)


@subroutine
def _is_beside_known(voxels: Voxels, node: Record) -> bool:
    """Whether known ground is within a gap. A long unknown path beside it is no frontier."""
    for x in range(node["x"] - GAP, node["x"] + GAP + 1):
        for y in range(node["y"] - GAP, node["y"] + GAP + 1):
            if ground_at(voxels, x, y, node["height"]).kind == KNOWN:
                return True
    return False


@kernel
def _ending_at(
    voxels: Voxels, space: SearchScratch, query: PathQuery, index: int
) -> tuple[int, float]:
    """How a path could end at this node, and the estimated cost of the rest."""
    scale, point = scale_in(voxels), place_of(voxels, space, index)
    apart = distance(point, query.goal)
    rise, unseen = query.goal[2] - point[2], space.nodes[index]["unseen"]
    near = apart <= max(query.within, 0.75 * scale.cell) and -scale.step <= rise <= scale.height
    if query.has_goal and near and unseen != STEPPED_DOWN:
        return ARRIVES, query.miss * apart
    if _FRONTIER <= unseen < STEPPED_DOWN:
        return EXPLORES, query.caution * math.hypot(apart, CLIMB * rise) * query.has_goal
    return NONE, np.inf


@subroutine
def search_cells(
    voxels: Voxels, space: SearchScratch, query: PathQuery, most: int
) -> tuple[int, int, int]:
    """The ending, the last node and the length of the best path found within `most` nodes."""
    begin(voxels, space, query)
    ending, last, best = NONE, -1, np.inf
    while space.counts[1] and space.priorities[0] < best:
        if max(space.counts[0], space.counts[1]) + 8 > most:
            ending = OVERFLOWED
            break
        index = pop(space)
        node = space.nodes[index]
        if node["state"] == CLOSED:
            continue
        node["state"] = CLOSED
        if _FRONTIER <= node["unseen"] < STEPPED_DOWN and _is_beside_known(voxels, node):
            node["unseen"] = _FRONTIER - 1
        here, rest = _ending_at(voxels, space, query, index)
        if node["cost"] + rest < best:
            ending, last, best = here, index, node["cost"] + rest
        if not _FRONTIER <= node["unseen"] < STEPPED_DOWN:
            _expand(voxels, space, query, index)
    return ending, last, finish(space, last)


@entry
def _search(address: int, workspace: int, query: PathQuery) -> tuple[int, int, int]:
    space = workspace_at(workspace)
    return search_cells(voxels_at(address), space, query, len(space.nodes))


@entry
def _trace_back(address: int, workspace: int, last: int, places: Doubles) -> None:
    trace_back(voxels_at(address), workspace_at(workspace), last, places)


@kernel
def trace_back(voxels: Voxels, space: SearchScratch, last: int, places: Doubles) -> None:
    for row in range(len(places) - 1, -1, -1):
        places[row, 0], places[row, 1], places[row, 2] = place_of(voxels, space, last)
        last = i64(space.nodes[last]["parent"])


@kernel
def _add_arrivals(voxels: Voxels, space: SearchScratch, query: PathQuery) -> bool:
    """Adds the nodes that count as the goal. Returns True if there is no need to flood."""
    scale, (goal_x, goal_y, goal_z) = scale_in(voxels), query.goal
    reach, spacing = max(query.within, 0.75 * scale.cell), max(scale.step, scale.layer)
    cells = min(int(reach / scale.cell) + 1, WIDEST_GOAL)
    for x in range(cell_at(scale, goal_x) - cells, cell_at(scale, goal_x) + cells + 1):
        for y in range(cell_at(scale, goal_y) - cells, cell_at(scale, goal_y) + cells + 1):
            if math.hypot(middle_of(scale, x) - goal_x, middle_of(scale, y) - goal_y) <= reach:
                for down in range(int(scale.height / spacing)):
                    step = step_to(voxels, space, query, x, y, goal_z - down * spacing)
                    if step >> 2 == 0:
                        return True
                    if step >= 0 and step & 3 == KNOWN:
                        break
    return reach > WIDEST_GOAL * scale.cell


@entry
def _enclosure(address: int, workspace: int, query: PathQuery) -> float:
    """The flood crosses unknown ground, so it ends only if the whole enclosure was seen."""
    voxels, space = voxels_at(address), workspace_at(workspace)
    begin(voxels, space, query)
    leaks = _add_arrivals(voxels, space, query)
    index, places, extent = 1, 0, query.within
    while index < space.counts[0] and not leaks:
        node = space.nodes[index]
        if node["state"] == OPEN:
            extent = max(extent, distance(place_of(voxels, space, index), query.goal))
            places += 1
            leaks = places > _LARGEST_ENCLOSURE
            for way in range(9):
                x, y = node["x"] + way // 3 - 1, node["y"] + way % 3 - 1
                leaks |= step_to(voxels, space, query, x, y, node["height"]) >> 2 == 0
        index += 1
    finish(space, -1)
    return np.inf if leaks else extent


@subroutine
def _is_narrow(voxels: Voxels, place: Triple, trusted: int) -> bool:
    """Whether along an axis or a diagonal there is no room for two abreast."""
    cell = scale_in(voxels).cell
    for east, north in ((1, 0), (0, 1), (1, 1), (1, -1)):
        room = 1
        for side in (-cell, cell):
            x, y, height = place
            while room < _ROOM_FOR_TWO:
                x, y = x + side * east, y + side * north
                ground = footing_at(voxels, (x, y, height), trusted)
                if ground.kind > ASSUMED:
                    break
                room, height = room + 1, ground.height
        if room < _ROOM_FOR_TWO:
            return True
    return False


@kernel
def _is_aside(voxels: Voxels, space: SearchScratch, query: PathQuery, index: int) -> bool:
    """Whether it is off the line on which the other will leave the last narrow place."""
    mouth = index
    while mouth and not space.nodes[mouth]["crowded"]:
        mouth = i64(space.nodes[mouth]["parent"])
    before = mouth
    for _ in range(_HEADING):
        before = max(i64(space.nodes[before]["parent"]), 0)
    a = place_of(voxels, space, before) if before else query.goal
    b, here = place_of(voxels, space, mouth), place_of(voxels, space, index)
    area = (b[0] - a[0]) * (here[1] - a[1]) - (b[1] - a[1]) * (here[0] - a[0])
    return abs(area) >= _ASIDE * scale_in(voxels).cell * distance(a, b)


@kernel
def _is_taken(voxels: Voxels, people: Doubles, place: Triple) -> bool:
    for row in range(len(people)):
        if distance(triple_of(people[row]), place) < _ASIDE * scale_in(voxels).cell:
            return True
    return False


@entry
def _passing_place(
    address: int, workspace: int, query: PathQuery, people: Doubles
) -> tuple[int, int]:
    """Dijkstra's search. Once a node is closed, its "crowded" says whether it is narrow."""
    voxels, space, last = voxels_at(address), workspace_at(workspace), -1
    begin(voxels, space, query)
    while space.counts[1] and last < 0 and max(space.counts[0], space.counts[1]) < _MOST_PLACES:
        index = pop(space)
        here: Record = space.nodes[index]
        if here["state"] == CLOSED:
            continue
        place = place_of(voxels, space, index)
        here["state"], here["crowded"] = CLOSED, _is_narrow(voxels, place, query.trusted)
        if _is_aside(voxels, space, query, index) and not _is_taken(voxels, people, place):
            last = index
        nearest = min(_TOUCHING * scale_in(voxels).cell, distance(place, query.goal))
        for way in range(9):
            x, y = here["x"] + way // 3 - 1, here["y"] + way % 3 - 1
            step = step_to(voxels, space, query, x, y, here["height"])
            if step < 0 or step & 3 > ASSUMED:
                continue
            node, there = space.nodes[step >> 2], place_of(voxels, space, step >> 2)
            unseen = 0 if step & 3 == KNOWN else here["unseen"] + 1
            weight = 1 + (unseen > GAP) + 2 * node["crowded"]
            cost = here["cost"] + distance(place, there) * weight
            better = node["state"] == OPEN and cost < node["cost"]
            if better and distance(there, query.goal) >= nearest:  # It cannot pass the other.
                node["cost"], node["parent"], node["unseen"] = cost, index, unseen
                push(space, cost, step >> 2)
    return last, finish(space, last)
