"""Contacts of a body's cylinder with nearby triangles and bodies: its ground, and pushing out."""

import math

from keeneye.body.spatial_hash import list_neighbours
from keeneye.body.state import (
    MOST_BUMPS,
    NEEDED,
    NEIGHBOURS,
    TOUCHES,
    TRIANGLES,
    BodyScratch,
    clamped,
    length2,
)
from keeneye.core.arrays import Doubles, Record, Records, Triple
from keeneye.core.checks import LARGEST
from keeneye.jit.kernel import entry, kernel, subroutine
from keeneye.spatial.cylinder_overlap import highest_footing, nearest_to_axis, remoteness
from keeneye.spatial.overlap_query import Box, gather

SLACK = 1e-4  # metres allowed for rounding, so that a ledge of exactly `step` is climbed
_SKIN = 1e-5  # metres kept between a body and what it touches
_PUSHES = 8
_MOST_BOXES = 256  # Testing a body against more would cost as much as settling it again.
_SAME_BUMP = 0.1  # metres


@subroutine
def look_around(scratch: BodyScratch, body: Record, reach: float) -> None:
    """The broad phase: gathers all that the body could touch after moving up to `reach`."""
    wide, half = body["radius"] + reach, body["full_height"] / 2
    tall = half + body["step"] + body["radius"]
    box = Box((body["x"], body["y"], body["z"] + half), (wide, wide, tall))
    count = gather(scratch.obstacles, box, scratch.triangles)
    scratch.counts[NEEDED] = max(scratch.counts[NEEDED], count)
    scratch.counts[TRIANGLES] = min(count, len(scratch.triangles))
    scratch.counts[NEIGHBOURS] = list_neighbours(scratch, body, wide)


@subroutine
def footing(
    scratch: BodyScratch, body: Record, x: float, y: float, low: float, high: float
) -> float:
    """The height of the highest ground from `low` to `high` that bears the body, or -inf."""
    best, level = -math.inf, math.cos(body["slope"]) - 1e-6
    for index in range(scratch.counts[TRIANGLES]):
        z = highest_footing(scratch.triangles[index], x, y, body["radius"] / 2, level)
        if low - SLACK / 2 <= z <= high + SLACK / 2:
            best = max(best, z)
    return best


@subroutine
def deepest(
    scratch: BodyScratch, body: Record, feet: Triple, height: float
) -> tuple[float, Triple]:
    """The depth of the deepest penetration of the cylinder, and its point relative to `feet`."""
    low = body["step"] + SLACK
    half, middle = (height - SLACK - low) / 2, (height - SLACK + low) / 2
    centre = feet[0], feet[1], feet[2] + middle
    least, best = math.inf, (math.inf, 0.0, 0.0)
    for index in range(scratch.counts[TRIANGLES]):
        point = nearest_to_axis(scratch.triangles[index], centre, half)
        # Ties go by place, since the order of triangles depends on things far away.
        if remoteness(point) < least or (remoteness(point) == least and point < best):
            least, best = remoteness(point), point
    gap = length2(best[0], best[1])
    for index in range(scratch.counts[NEIGHBOURS]):
        other = scratch.bodies[scratch.neighbours[index]]
        x, y = other["x"] - feet[0], other["y"] - feet[1]
        apart = length2(x, y)
        bottom, top = max(other["z"], feet[2]), min(other["z"] + other["height"], feet[2] + height)
        if bottom < top and apart - other["radius"] < gap:
            gap = apart - other["radius"]
            share = max(gap, 1e-6) / max(apart, 1e-300)
            best = x * share, y * share, (bottom + top) / 2 - centre[2]
    return body["radius"] - gap, (best[0], best[1], best[2] + middle)


@subroutine
def settle(
    scratch: BodyScratch, body: Record, goal: Triple, walks: bool
) -> tuple[Triple, bool, bool]:
    """Returns a clear place near `goal`, whether there is one, and whether it has ground.

    The place is less than a radius from the body, so no wall can lie between. If the body `walks`,
    its feet follow the ground. What it touched on the way is added to `scratch.touches`.
    """
    x, y, z = goal
    for _ in range(_PUSHES):
        ground = -math.inf
        if walks:
            ground = footing(scratch, body, x, y, goal[2] - body["step"], goal[2] + body["step"])
        z = ground if ground > -math.inf else goal[2]
        depth, point = deepest(scratch, body, (x, y, z), body["height"])
        if depth <= 0:
            if ground == goal[2]:  # Settling here again would give the same.
                settled = body["settled"]
                settled[0], settled[1], settled[2], settled[3] = x, y, z, body["height"]
            return (x, y, z), True, ground > -math.inf
        apart = length2(point[0], point[1])
        if apart < 1e-9:
            break
        east, north, count = point[0] / apart, point[1] / apart, scratch.counts[TOUCHES]
        # Deeper than a stride goes, it is a ceiling met by stepping up, and has no side to it.
        if count < len(scratch.touches) and depth < body["radius"] / 2:
            touch = scratch.touches[count]
            touch[0], touch[1], touch[2] = x + point[0], y + point[1], z + point[2]
            touch[3], touch[4] = east, north
            scratch.counts[TOUCHES] += 1
        x, y = x - east * (depth + _SKIN), y - north * (depth + _SKIN)
        if length2(x - body["x"], y - body["y"]) > 0.9 * body["radius"]:
            break
    return goal, False, False


@kernel
def is_settled(scratch: BodyScratch, body: Record) -> bool:
    """Whether `settle` is known to leave a walking body where it is, on the ground.

    It gathers no triangles: `unsettle` is called whenever any move.
    """
    settled, feet = body["settled"], (body["x"], body["y"], body["z"])
    if (settled[0], settled[1], settled[2]) != feet or settled[3] != body["height"]:
        return False
    scratch.counts[TRIANGLES] = 0
    scratch.counts[NEIGHBOURS] = list_neighbours(scratch, body, 2 * body["radius"])
    return not scratch.counts[NEIGHBOURS] or deepest(scratch, body, feet, body["height"])[0] <= 0


@entry
def unsettle(bodies: Records, boxes: Doubles) -> None:
    """Tells the bodies that what is in these boxes (n, 6) has moved."""
    for slot in range(len(bodies)):
        body = bodies[slot]
        x, y, reach = body["settled"][0], body["settled"][1], 2 * body["radius"]
        near = len(boxes) > _MOST_BOXES
        for box in boxes[: 0 if near else len(boxes)]:
            near |= max(box[0] - x, box[1] - y, x - box[3], y - box[4]) <= reach
        if near:
            body["settled"][3] = 0.0


@kernel
def put(body: Record, feet: Triple) -> None:
    body["x"], body["y"], body["z"] = clamped(feet[0], LARGEST), clamped(feet[1], LARGEST), feet[2]


@subroutine
def feel(body: Record, point: Triple) -> None:
    """Records a bump, unless the body has one there already. It replaces the oldest."""
    bumps = body["bumps"]
    for index in range(min(body["bump_count"], MOST_BUMPS)):
        level = length2(bumps[index, 0] - point[0], bumps[index, 1] - point[1])
        if length2(level, bumps[index, 2] - point[2]) < _SAME_BUMP:
            return
    for axis in range(3):
        bumps[body["bump_count"] % MOST_BUMPS, axis] = point[axis]
    body["bump_count"] += 1
