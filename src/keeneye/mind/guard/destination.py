"""Turns the position of a guard's evidence into a place on its map that it can walk to."""

import math

import numpy as np

from keeneye.core.arrays import Doubles, Triple
from keeneye.jit.kernel import entry, kernel, subroutine
from keeneye.mind.awareness.readings import Meter
from keeneye.mind.guard.search_floor import WAYS, SearchFloor, flooded
from keeneye.mind.memory.memory import Memory
from keeneye.mind.navigation.grid.map_queries import barriers_between
from keeneye.mind.navigation.grid.voxels import BUMPED, Voxels, scale_in, voxels_at
from keeneye.mind.navigation.grid.walkable import ASSUMED, KNOWN, footing_at
from keeneye.mind.navigation.map import Map
from keeneye.mind.navigation.obstacles import box_of, touching

_PAST, _DEEPEST = 0.8, 8  # heights of its body
_PEEK = 4  # links of a search's floor
# Offsets in cells, the nearest first. The first _NEAR are within two cells.
_AROUND = [(x, y, 0.0) for x in range(-4, 5) for y in range(-4, 5)]
_OFFSETS, _NEAR = np.array(sorted(_AROUND, key=lambda at: at[0] ** 2 + at[1] ** 2)), 13


def floor_under(map: Map, point: Triple, own: Triple) -> Triple:
    """Room for feet below or beside `point`, for a guard that stands at `own`.

    Seen floor is preferred, then the guard's side of a wall, and then its height.
    """
    place: Triple = map._grid.read(_floor_under, point, own, map.build.step, _OFFSETS)
    return place


def floor_beyond_barrier(map: Map, memory: Memory, own: Triple, meter: Meter) -> Triple | None:
    """Room for feet beside a target, if `floor_under` would be on or across a barrier from it.

    A meter's position is the target's nearest visible point. That may be on an arm that reaches
    through a door, or share a cell with a fence, so the side is taken from the remembered body.
    """
    body = None if meter.target is None else memory._store.by_id.get(meter.target)
    if body is None or not any(touching([body], meter.position, map.build.radius)):
        return None
    (x, y, *_), (west, south, bottom, east, north, _) = body.pose, box_of(body)
    if not (west <= x <= east and south <= y <= north):  # The model is not round its origin.
        x, y = (west + east) / 2, (south + north) / 2
    question = meter.position, own, map.build.step, (x, y, bottom)
    nearer, place = map._grid.read(_least_barred, *question, _OFFSETS)
    return place if nearer else None


def floor_past(map: Map, point: Triple, own: Triple) -> Triple:
    """Room for feet a little beyond a sound, which may have come out of an opening there."""
    x, y, z = start = _floor_far_under(map, point, own)
    share = _PAST * map.build.height / max(math.dist(start[:2], own[:2]), map.cell)
    end = x + (x - own[0]) * share, y + (y - own[1]) * share, z
    place = map._grid.last_known_along(start, end, 8)
    if z > own[2] + map.build.height / 2 and math.dist(place, end) > map.cell:
        below = end[0], end[1], own[2]  # It has come over the top of a wall.
        return below if map._grid.kind_at(below) <= ASSUMED else place
    return place


def _floor_far_under(map: Map, point: Triple, own: Triple) -> Triple:
    """As `floor_under`, for a point that may be in the air over a drop."""
    (x, y, z), first = point, floor_under(map, point, own)
    for storey in range(_DEEPEST if map._knows_level else 0):
        place = floor_under(map, (x, y, z - storey * map.build.height), own) if storey else first
        if map._grid.kind_at(place) == KNOWN:
            return place
    return first


def floor_round_corner(map: Map, point: Triple, radius: float, own: Triple) -> Triple | None:
    """The middle of the ground that is a short walk from `point`, but out of sight from `own`.

    None unless some of that is about `radius` metres from `point` or less.
    """
    start = np.array([floor_under(map, point, own)])
    floor = SearchFloor(start, np.zeros((1, WAYS), np.int32), np.zeros(1, np.int32))
    places = map._grid.read(flooded, floor, 0, _PEEK)[0].places.tolist()
    hidden = [(x, y, z) for x, y, z in places if map._grid.is_barred(own, (x, y, z))]
    reach = radius + _PAST * map.build.height
    if not any(math.dist(each[:2], point[:2]) <= reach for each in hidden):
        return None
    middle = np.mean(hidden, axis=0).tolist()
    return min(hidden, key=lambda each: math.dist(each, middle))


@kernel
def _beside(voxels: Voxels, point: Triple, offset: Doubles) -> Triple:
    cell = scale_in(voxels).cell
    return point[0] + offset[0] * cell, point[1] + offset[1] * cell, point[2]


@subroutine
def _first_of_kind(
    voxels: Voxels,
    kind: int,
    start: Triple,
    offsets: Doubles,
    top: float,
    spacing: float,
    heights: int,
) -> tuple[bool, Triple]:
    """At each offset it tries the height of `start`, and then so many `heights` down from `top`."""
    for row in range(len(offsets)):
        x, y, z = _beside(voxels, start, offsets[row])
        for down in range(-1, heights):
            place = x, y, z if down < 0 else top - down * spacing
            if footing_at(voxels, place, BUMPED).kind == kind:
                return True, place
    return False, start


@entry
def _floor_under(address: int, point: Triple, own: Triple, step: float, offsets: Doubles) -> Triple:
    return _floor_near(voxels_at(address), point, own, step, offsets)


@subroutine
def _floor_near(
    voxels: Voxels, point: Triple, own: Triple, step: float, offsets: Doubles
) -> Triple:
    scale, (x, y, top) = scale_in(voxels), point
    east, north = own[0] - x, own[1] - y
    share = scale.cell / max(math.sqrt(east * east + north * north), scale.cell)
    spacing = max(step, scale.height / 8)
    heights = math.ceil((1.2 * scale.height + spacing) / spacing)
    level = top - (heights - 1) * spacing <= own[2] <= top + spacing
    start = x + east * share, y + north * share, own[2] if level else top - scale.height / 2
    for attempt in range(4):
        kind, count = ASSUMED if attempt & 1 else KNOWN, _NEAR if attempt < 2 else len(offsets)
        found, place = _first_of_kind(
            voxels, kind, start, offsets[:count], top, spacing, heights * (kind == KNOWN)
        )
        if found:
            return place
    return start


@entry
def _least_barred(
    address: int, point: Triple, own: Triple, step: float, feet: Triple, offsets: Doubles
) -> tuple[bool, Triple]:
    """Whether a place beside `feet` is less barred from them than the floor under `point`.

    Counts are compared, since a target that is not a person is itself an obstacle on the map.
    """
    voxels = voxels_at(address)
    x, y, z = _floor_near(voxels, point, own, step, offsets)
    if abs(z - feet[2]) > step and footing_at(voxels, feet, BUMPED).kind == KNOWN:
        return True, feet  # That floor is another storey, or the inside of what it stands on.
    least, found, best = barriers_between(voxels, feet, (x, y, feet[2])), False, feet
    for row in range(len(offsets) if least else 0):
        place = _beside(voxels, feet, offsets[row])
        if least and footing_at(voxels, place, BUMPED).kind <= ASSUMED:
            count = barriers_between(voxels, feet, place)
            if count < least:
                least, found, best = count, True, place
    return found, best
