"""A* over the regions of a known level, and over the cells of chosen blocks.

After Botea, Müller and Schaeffer, "Near Optimal Hierarchical Path-Finding" (2004). A flood from the
goal runs beside a long search, and ends it if the goal is shut in.
"""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Longs, Record, Triple
from keeneye.jit.kernel import f64, i64, kernel, subroutine
from keeneye.jit.simd import local_ints
from keeneye.mind.navigation.grid.astar import (
    ARRIVES,
    CLIMB,
    CROWD_COST,
    EDGE_COST,
    EXPLORES,
    NONE,
    heuristic,
)
from keeneye.mind.navigation.grid.block_sets import holds
from keeneye.mind.navigation.grid.level_tiles import (
    BLOCK,
    BLOCK_BITS,
    DATUM,
    MISSED,
    TILE,
    column_in,
    span_within,
    tile_of,
)
from keeneye.mind.navigation.grid.search_nodes import (
    CLOSED,
    NEW,
    OPEN,
    REGION_KEYS,
    PathQuery,
    SearchScratch,
    begin,
    distance,
    find_node,
    node_at,
    place_of,
    pop,
    push,
    step_to,
)
from keeneye.mind.navigation.grid.voxels import (
    Voxels,
    cell_at,
    middle_of,
    scale_in,
)

CORNERED = -1  # an ending: there is no path, since hardly a step leads away from the start
MOST_NODES = 8192  # in a search. It then gives the path to the most promising one.

_ALONE = 32  # nodes that a search adds before the flood starts, which then adds one for each two
_NOOK = 200  # cells, fewer than which are no way out


class Trip(NamedTuple):
    query: PathQuery
    nearest: bool  # whether any place will do, the nearer to the goal the better
    fine: Longs  # the set of the blocks whose nodes are cells; elsewhere marks are ignored


@kernel
def _region_node(voxels: Voxels, space: SearchScratch, x: int, y: int, middle: Record) -> int:
    """The node of a region of the tile that holds this column."""
    x, y = (x & -TILE) + middle["x"], (y & -TILE) + middle["y"]
    index = node_at(space, x, y, REGION_KEYS + middle["region"])
    node = space.nodes[index]
    if node["state"] == NEW:
        node["height"], node["state"] = f64(middle["floor"]) + voxels.level[DATUM], OPEN
        node["region"], node["crowded"] = middle["region"], False
    return index


@subroutine
def _node_of_place(
    voxels: Voxels, space: SearchScratch, x: int, y: int, above: float, step: float
) -> int:
    """The node of the region with a place within `step` of a height `above` the datum, or -1."""
    tile = tile_of(voxels.level, x, y)
    span = span_within(column_in(tile, x, y), above, step)
    if span < 0 or tile.spans[span]["region"] < 0:
        return -1
    return _region_node(voxels, space, x, y, tile.regions[tile.spans[span]["region"]])


@kernel
def _node_after_step(
    voxels: Voxels, space: SearchScratch, trip: Trip, x: int, y: int, height: float
) -> int:
    if holds(trip.fine, x, y):
        return step_to(voxels, space, trip.query, x, y, height) >> 2
    return _node_of_place(voxels, space, x, y, height - voxels.level[DATUM], scale_in(voxels).step)


@kernel
def _relax(
    voxels: Voxels, space: SearchScratch, trip: Trip, index: int, other: int, weight: float
) -> None:
    node = space.nodes[other]
    if node["state"] == OPEN:
        here = space.nodes[index]
        cells = math.sqrt(f64((node["x"] - here["x"]) ** 2 + (node["y"] - here["y"]) ** 2))
        weight = CROWD_COST if node["crowded"] else weight
        cost = here["cost"] + cells * scale_in(voxels).cell * weight
        if cost < node["cost"]:
            node["cost"], node["parent"] = cost, index
            push(space, cost + heuristic(trip.query, place_of(voxels, space, other)), other)


@subroutine
def _expand_cell(voxels: Voxels, space: SearchScratch, trip: Trip, index: int) -> None:
    here, others, weight = space.nodes[index], local_ints(9), 1.0
    for way in range(9):
        x, y = here["x"] + way // 3 - 1, here["y"] + way % 3 - 1
        others[way] = (
            index if way == 4 else _node_after_step(voxels, space, trip, x, y, here["height"])
        )
        weight = EDGE_COST if others[way] < 0 else weight
    for other in others:
        if other >= 0:
            _relax(voxels, space, trip, index, i64(other), weight)


@subroutine
def _enter_cells(
    voxels: Voxels, space: SearchScratch, trip: Trip, index: int, east: int, north: int
) -> None:
    """Steps from each of a region's places that lie beside the block in this direction."""
    here = space.nodes[index]
    west, south = here["x"] & -BLOCK, here["y"] & -BLOCK
    tile, last_x, last_y = tile_of(voxels.level, west, south), west + BLOCK - 1, south + BLOCK - 1
    for x in range(last_x if east > 0 else west, (west if east < 0 else last_x) + 1):
        for y in range(last_y if north > 0 else south, (south if north < 0 else last_y) + 1):
            column = column_in(tile, x, y)
            for span in range(column.first, column.end):
                if tile.spans[span]["region"] != here["region"] or _is_full(space):
                    continue
                height = f64(tile.spans[span]["floor"]) + voxels.level[DATUM]
                for aside in range(-1, 2):
                    to_x, to_y = x + (east or aside), y + (north or aside)
                    if (to_x - west >> BLOCK_BITS, to_y - south >> BLOCK_BITS) == (east, north):
                        other = step_to(voxels, space, trip.query, to_x, to_y, height) >> 2
                        if other >= 0:
                            _relax(voxels, space, trip, index, other, 1.0)


@kernel
def _expand_region(voxels: Voxels, space: SearchScratch, trip: Trip, index: int) -> None:
    here = space.nodes[index]
    x, y = i64(here["x"]), i64(here["y"])
    tile = tile_of(voxels.level, x, y)
    region = tile.regions[here["region"]]
    for at in range(region["first"], region["end"]):
        portal = tile.portals[at]
        to_x, to_y = (x & -TILE) + portal["x"], (y & -TILE) + portal["y"]
        if holds(trip.fine, to_x, to_y) or _is_full(space):
            continue
        if portal["region"] >= 0:
            other = _region_node(voxels, space, x, y, portal)
        else:
            other = _node_of_place(voxels, space, to_x, to_y, f64(portal["floor"]), 0.0)
        if other >= 0:
            _relax(voxels, space, trip, index, other, 1.0)
    for east in range(-1, 2):
        for north in range(-1, 2):
            if holds(trip.fine, x + east * BLOCK, y + north * BLOCK):
                _enter_cells(voxels, space, trip, index, east, north)


@subroutine
def _expand_next(voxels: Voxels, space: SearchScratch, trip: Trip) -> int:
    """Returns the node that it closed, or -1."""
    index = pop(space)
    node = space.nodes[index]
    if node["state"] == CLOSED:
        return -1
    node["state"] = CLOSED
    if node["region"] < 0:
        _expand_cell(voxels, space, trip, index)
    else:
        _expand_region(voxels, space, trip, index)
    return index


@kernel
def cost_of_ending(voxels: Voxels, trip: Trip, point: Triple) -> float:
    """Of ending a path at `point`, or inf if that is not arriving."""
    scale, goal = scale_in(voxels), trip.query.goal
    apart, rise = distance(point, goal), goal[2] - point[2]
    beyond = max(-scale.step - rise, rise - scale.height, 0.0)
    if trip.nearest:
        return trip.query.miss * math.hypot(apart, CLIMB * beyond)
    arrives = not beyond and apart <= max(trip.query.within, 0.75 * scale.cell)
    return trip.query.miss * apart if arrives else np.inf


@subroutine
def _seed_flood(voxels: Voxels, flood: SearchScratch, trip: Trip) -> None:
    """Puts each node with a place that counts as the goal in the heap, at the cost of ending so."""
    scale, query = scale_in(voxels), trip.query
    (goal_x, goal_y, goal_z), spacing = query.goal, max(scale.step, scale.layer)
    reach = min(max(query.within, 0.75 * scale.cell), BLOCK * scale.cell)
    for x in range(cell_at(scale, goal_x - reach), cell_at(scale, goal_x + reach) + 1):
        for y in range(cell_at(scale, goal_y - reach), cell_at(scale, goal_y + reach) + 1):
            apart = math.hypot(middle_of(scale, x) - goal_x, middle_of(scale, y) - goal_y)
            # Each height finds floor within a step, and the last reaches a body's height below.
            for down in range(math.ceil(scale.height / spacing) if apart <= reach else 0):
                height = goal_z - min(down * spacing, scale.height - scale.step)
                index = _node_after_step(voxels, flood, trip, x, y, height)
                if index < 0:
                    continue
                node = flood.nodes[index]
                if node["cost"] == np.inf:
                    push(flood, 0.0, index)
                rest = (
                    distance(place_of(voxels, flood, index), query.goal) + (query.miss - 1) * apart
                )
                node["cost"] = min(node["cost"], rest)
                break


@kernel
def _twin(space: SearchScratch, node: Record) -> int:
    """The same node in another search, or -1."""
    return find_node(space, i64(node["x"]), i64(node["y"]), i64(node["layer"]))


@kernel
def _is_full(space: SearchScratch) -> bool:
    """The workspace is twice as large, which leaves room for a cell's expansion, or the seeds."""
    return bool(max(space.counts[0], space.counts[1]) >= MOST_NODES)


@subroutine
def search_regions(
    voxels: Voxels, space: SearchScratch, flood: SearchScratch, trip: Trip
) -> tuple[int, int]:
    """The ending and the last node. The caller must `finish` both workspaces."""
    scale, start = scale_in(voxels), trip.query.start
    begin(voxels, space, trip.query)
    begin(voxels, flood, trip.query)
    flood.nodes[pop(flood)]["cost"] = np.inf
    _seed_flood(voxels, flood, trip)
    # Where the goal is wide, not all of its places are seeds, and any node within it will do.
    wide = trip.query.within > BLOCK * scale.cell
    seeds, may_flood = i64(flood.counts[0]), not wide
    if may_flood and not flood.counts[1]:
        return NONE, -1
    x, y = cell_at(scale, start[0]), cell_at(scale, start[1])
    if not holds(trip.fine, x, y):
        space.nodes[pop(space)]["state"] = CLOSED
        own = _node_after_step(voxels, space, trip, x, y, start[2])
        _relax(voxels, space, trip, 0, own, 1.0)
    last, best, cells, limit = -1, np.inf, 0, MOST_NODES
    while space.counts[1] and space.priorities[0] < best:
        if voxels.level[MISSED]:  # It will be run again, and goes on only to find more tiles.
            limit = min(limit, space.counts[0] * 5 // 4)
        if _is_full(space) or space.counts[0] > limit:
            return (
                (ARRIVES, last)
                if last >= 0 and not trip.nearest
                else (EXPLORES, i64(space.heap[0]))
            )
        index = _expand_next(voxels, space, trip)
        if index < 0:
            continue
        node = space.nodes[index]
        cells += 1 if node["region"] < 0 else BLOCK * BLOCK // 2
        twin = _twin(flood, node)
        rest = f64(flood.nodes[twin]["cost"]) if 0 <= twin < seeds else np.inf
        if wide:
            rest = min(rest, cost_of_ending(voxels, trip, place_of(voxels, space, index)))
        if node["cost"] + rest < best:
            last, best = index, node["cost"] + rest
        may_flood &= not (twin >= 0 and flood.nodes[twin]["cost"] < np.inf)
        if may_flood and space.counts[0] > _ALONE + 2 * (flood.counts[0] - seeds):
            if not flood.counts[1]:
                return NONE, -1
            index = _expand_next(voxels, flood, trip)
            twin = _twin(space, flood.nodes[index]) if index >= 0 else -1
            may_flood = not (_is_full(flood) or (twin >= 0 and space.nodes[twin]["cost"] < np.inf))
    return ARRIVES if last >= 0 else CORNERED if cells < _NOOK else NONE, last
