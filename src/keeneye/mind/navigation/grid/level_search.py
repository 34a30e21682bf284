"""Plans a route on a map that knows its level, with a bounded amount of work.

A straight line is tried first. Failing that, the places that a search of the regions finds are
joined by lines or by short searches of cells, and the path is pulled taut.

Most of a map's own marks are small obstacles, which those short searches go round. So the search of
regions ignores them at first. Where they prove to bar the way, it is run again with those blocks
cell by cell.
"""

import threading
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Longs, Triple
from keeneye.jit.kernel import entry, i64, kernel, subroutine
from keeneye.jit.pinned import Pinned, PinnedLayout
from keeneye.jit.vec3 import triple_of
from keeneye.mind.navigation.grid.astar import (
    ARRIVES,
    EXPLORES,
    NONE,
    search_cells,
    trace_back,
)
from keeneye.mind.navigation.grid.block_sets import WORDS, add_block, add_blocks_round, holds
from keeneye.mind.navigation.grid.level_tiles import (
    BLOCK,
    MISSED,
)
from keeneye.mind.navigation.grid.region_search import (
    MOST_NODES,
    Trip,
    cost_of_ending,
    search_regions,
)
from keeneye.mind.navigation.grid.search_nodes import (
    PathQuery,
    SearchScratch,
    distance,
    finish,
    is_crowded,
    new_workspace,
    workspace_at,
)
from keeneye.mind.navigation.grid.string_pulling import straighten, walk_line, walk_to, write_row
from keeneye.mind.navigation.grid.voxels import (
    Voxels,
    cell_at,
    is_touched,
    scale_in,
    voxels_at,
)
from keeneye.mind.navigation.grid.walkable import KNOWN, built_ground_at, footing_at

# Nodes in a search between two places of the path; and in one that may well be barred.
_MOST_NEAR, _MOST_IN_DOUBT = 2048, 384
_ROUNDS = 6  # of searching, the last of which heeds every mark
_AHEAD = 1  # of those places that a line may pass over
_CROWD_RANGE = 25  # cells: a little farther than a navigator watches its path for people
_LONGEST = 2048  # cells of a path. The rest is planned on the way.
_GREED, _NEAR_GREED, _MISS, _LAST_MISS = 1.25, 3.0, 3.0, 100.0  # as in `PathQuery`
_BARRED = -2  # an ending: the places that were found could not be joined
_MOST_BOXES = 64  # of a crowd


class _PlanScratch(NamedTuple):
    waypoints: Doubles
    places: Doubles
    pulled: Doubles
    crowd: Doubles
    fine: Longs


_NO_ROWS = np.zeros((0, 3))
_LAYOUT = PinnedLayout(_PlanScratch(_NO_ROWS, _NO_ROWS, _NO_ROWS, _NO_ROWS, np.zeros(0, np.int64)))
_scratch_at = _LAYOUT.reader


class _ThreadScratch(threading.local):
    def __init__(self) -> None:
        rows = 4 * (_LONGEST + 2 * _MOST_NEAR) + 8  # Each pass of pulling may double the places.
        lists = np.empty((2 * MOST_NODES, 3)), np.empty((rows, 3)), np.empty((rows, 3))
        self.scratch: Pinned[_PlanScratch]
        self.scratch = _LAYOUT.pin(
            _PlanScratch(*lists, np.empty((_MOST_BOXES, 6)), np.empty(WORDS, np.int64))
        )
        self.spaces = new_workspace(2 * MOST_NODES), new_workspace(2 * MOST_NODES)
        self.addresses = self.scratch.address, self.spaces[0].address, self.spaces[1].address


_per_thread = _ThreadScratch()


def plan(
    address: int, start: Triple, goal: Triple, within: float, trusted: int, crowd: Doubles
) -> tuple[int, Doubles, int]:
    """How the path ends, a view of its points that the next plan overwrites, and the work done.

    With a negative `within`, it leads to the reachable place that is nearest to the goal.
    """
    own = _per_thread
    ending, rows, work = _plan(address, *own.addresses, *start, *goal, within, trusted, crowd)
    return ending, own.scratch.arrays.places[:rows], work


@subroutine
def _ignored_marks(voxels: Voxels, trip: Trip, a: Triple, b: Triple, heed: bool) -> bool:
    """Whether the search ignores marks between two points. With `heed`, it no longer will."""
    scale, found = scale_in(voxels), False
    west, south = cell_at(scale, min(a[0], b[0])) - 2, cell_at(scale, min(a[1], b[1])) - 2
    east, north = cell_at(scale, max(a[0], b[0])) + 2, cell_at(scale, max(a[1], b[1])) + 2
    for x in range(west & -BLOCK, min(east + 1, west + WORDS * BLOCK), BLOCK):
        for y in range(south & -BLOCK, min(north + 1, south + WORDS * BLOCK), BLOCK):
            if is_touched(voxels, x, y) and not holds(trip.fine, x, y):
                found = True
                if heed:
                    add_block(trip.fine, x, y)
    return found


@subroutine
def _search_near(
    voxels: Voxels,
    space: SearchScratch,
    trip: Trip,
    goal: Triple,
    within: float,
    places: Doubles,
    row: int,
) -> tuple[int, int]:
    """Appends the cells of a short path to `goal`. Returns the next row or -1, and the work."""
    query, start, work = trip.query, triple_of(places[row - 1]), 0
    # A search for the nearest cell of all goes on until it has used its nodes.
    miss = _LAST_MISS if within == np.inf else _MISS
    in_doubt = within == np.inf or _ignored_marks(voxels, trip, start, goal, False)
    for attempt in range(0 if len(query.crowd) else 1, 2):  # It may have to push past people.
        crowd = query.crowd[:0] if attempt else query.crowd
        near = PathQuery(
            start, goal, True, within, 1.0, query.trusted, crowd, row == 1, _NEAR_GREED, miss
        )
        most = _MOST_IN_DOUBT if in_doubt or not attempt else _MOST_NEAR
        _, last, length = search_cells(voxels, space, near, most)
        work += space.counts[0]
        if last >= 0:
            trace_back(voxels, space, last, places[row : row + length - 1])
            return row + length - 1, work
    _ignored_marks(voxels, trip, start, goal, True)
    return -1, work


@kernel
def _is_taken(voxels: Voxels, trip: Trip, place: Triple) -> bool:
    """Whether a mark that the search ignored leaves no room there."""
    x, y = cell_at(scale_in(voxels), place[0]), cell_at(scale_in(voxels), place[1])
    ignored = is_touched(voxels, x, y) and not holds(trip.fine, x, y)
    return ignored and footing_at(voxels, place, trip.query.trusted).kind != KNOWN


@subroutine
def _join(
    voxels: Voxels, space: SearchScratch, trip: Trip, waypoints: Doubles, places: Doubles
) -> tuple[int, bool, int]:
    """Writes a point for each cell. Returns how many, whether the way was clear, and the work."""
    scale, query, at, row, work = scale_in(voxels), trip.query, 1, 1, 0
    while at < len(waypoints) and row < _LONGEST:
        here, end, after = triple_of(places[row - 1]), triple_of(waypoints[at]), -1
        if distance(here, end) < 3 * BLOCK * scale.cell and _is_taken(voxels, trip, end):
            at += 1
            continue
        if distance(here, end) < 1.5 * scale.cell and abs(end[2] - here[2]) <= scale.step:
            write_row(places, row, end)
            after = row + 1
        ahead = min(at + _AHEAD, len(waypoints) - 1)
        while after < 0 and ahead >= at:
            end = triple_of(waypoints[ahead])
            after = walk_to(voxels, query.trusted, query.crowd, here, end, places, row)
            at, ahead = ahead if after >= 0 else at, ahead - 1
        if after < 0:
            at += at + 1 < len(waypoints) and is_crowded(query.crowd, end)
            after, nodes = _search_near(
                voxels, space, trip, triple_of(waypoints[at]), 0.0, places, row
            )
            work += nodes
        if after < 0:
            return row, False, work
        at, row = at + 1, after
    return row, True, work


@kernel
def _walk_to_goal(voxels: Voxels, query: PathQuery, places: Doubles, row: int) -> int:
    """Appends a straight line to the goal. Returns the next row, or -1."""
    scale, start, goal = scale_in(voxels), triple_of(places[row - 1]), query.goal
    if distance(start, goal) >= (_LONGEST if row == 1 else 2 * BLOCK) * scale.cell:
        return -1
    row = walk_line(voxels, query.trusted, query.crowd, start, goal, places, row)
    return row if row > 0 and -scale.step <= goal[2] - places[row - 1, 2] <= scale.height else -1


@subroutine
def _approach(
    voxels: Voxels, space: SearchScratch, trip: Trip, places: Doubles, row: int
) -> tuple[int, int]:
    """Goes on from the middle of the last region. Returns the next row or -1, and the work."""
    query, end = trip.query, triple_of(places[row - 1])
    after = _walk_to_goal(voxels, query, places, row)
    if after >= 0:
        return after, after - row
    # The nearest place is on this storey, whatever the height of the goal.
    goal = query.goal[0], query.goal[1], end[2] if trip.nearest else query.goal[2]
    after, work = _search_near(voxels, space, trip, goal, query.within, places, row)
    if after < 0:
        return -1, work
    before, end = cost_of_ending(voxels, trip, end), triple_of(places[after - 1])
    if cost_of_ending(voxels, trip, end) > before:
        return row, work
    if distance(end, goal) <= 0.75 * scale_in(voxels).cell:
        ground = footing_at(voxels, (goal[0], goal[1], end[2]), query.trusted)
        if ground.kind == KNOWN:
            write_row(places, after, (goal[0], goal[1], ground.height))
            after += 1
    return after, work


@kernel
def _find_path(
    voxels: Voxels, space: SearchScratch, flood: SearchScratch, trip: Trip, scratch: _PlanScratch
) -> tuple[int, int, int]:
    """One round. Returns the ending, the number of places, and the work."""
    ending, last = search_regions(voxels, space, flood, trip)
    work, length = i64(space.counts[0] + flood.counts[0]), finish(space, last)
    finish(flood, -1)
    if last < 0 or voxels.level[MISSED]:
        return min(ending, NONE), 0, work
    trace_back(voxels, space, last, scratch.waypoints[:length])
    rows, clear, nodes = _join(voxels, space, trip, scratch.waypoints[:length], scratch.places)
    work += nodes + rows
    if not clear or ending == EXPLORES or rows >= _LONGEST:
        return EXPLORES if clear else _BARRED, rows, work
    after, nodes = _approach(voxels, space, trip, scratch.places, rows)
    return ARRIVES if after >= 0 else _BARRED, max(after, rows), work + nodes


@kernel
def _reverse(places: Doubles, rows: int) -> None:
    for row in range(rows // 2):
        first, last = triple_of(places[row]), triple_of(places[rows - 1 - row])
        write_row(places, row, last)
        write_row(places, rows - 1 - row, first)


@kernel
def _in_the_way(crowd: Doubles, start: Triple, goal: Triple, reach: float, out: Doubles) -> int:
    """Copies the boxes of the people who are worth avoiding, and counts them.

    Those beyond `reach` will have moved, and no path can keep clear of someone at the goal.
    """
    count = 0
    for row in range(len(crowd)):
        box = crowd[row]
        gap = max(box[0] - start[0], start[0] - box[3], box[1] - start[1], start[1] - box[4])
        if gap < reach and count < len(out) and not is_crowded(crowd[row : row + 1], goal):
            for side in range(6):
                out[count, side] = box[side]
            count += 1
    return count


@entry
def _plan(
    address: int,
    scratch_address: int,
    search_address: int,
    flood_address: int,
    x: float,
    y: float,
    z: float,
    goal_x: float,
    goal_y: float,
    goal_z: float,
    within: float,
    trusted: int,
    people: Doubles,
) -> tuple[int, int, int]:
    voxels, scratch = voxels_at(address), _scratch_at(scratch_address)
    space, flood = workspace_at(search_address), workspace_at(flood_address)
    places, start, goal = scratch.places, (x, y, z), (goal_x, goal_y, goal_z)
    reach = _CROWD_RANGE * scale_in(voxels).cell
    crowd = scratch.crowd[: _in_the_way(people, start, goal, reach, scratch.crowd)]
    query = PathQuery(
        start,
        goal,
        True,
        np.inf if within < 0 else within,
        1.0,
        trusted,
        crowd,
        True,
        _GREED,
        _MISS,
    )
    write_row(places, 0, start)
    rows = _walk_to_goal(voxels, query, places, 1)
    if rows > 0:
        return ARRIVES, rows, rows
    trip = Trip(query, within < 0, scratch.fine)
    for word in range(WORDS):
        trip.fine[word] = voxels.openings[word]
    column, row = cell_at(scale_in(voxels), x), cell_at(scale_in(voxels), y)
    if not built_ground_at(voxels, column, row, z)[1]:  # It is too near a wall, or on an object.
        add_blocks_round(trip.fine, column, row, 2)
    ending, work, rounds = _BARRED, 0, 0
    while ending == _BARRED and rounds < _ROUNDS:
        rounds += 1
        for word in range(WORDS if rounds == _ROUNDS else 0):
            trip.fine[word] |= voxels.touched[word]
        ending, rows, nodes = _find_path(voxels, space, flood, trip, scratch)
        work += nodes
    if ending == _BARRED:
        ending = EXPLORES if rows > 1 else NONE
    if ending <= NONE:
        return ending, 0, work
    for source, out in ((places, scratch.pulled), (scratch.pulled, places)):
        rows = straighten(voxels, trusted, crowd, source[:rows], out, True)
        _reverse(out, rows)
    return ending, rows, work
