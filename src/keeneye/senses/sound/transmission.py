"""Straight lines through barriers: whether one is clear, and how much stands on it.

A barrier's *weight* is the number of shut doors that would muffle a sound as much.
"""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Record, Records, Triple
from keeneye.jit.kernel import f64, i64, kernel, subroutine
from keeneye.jit.simd import bits_of, lane, lowest_bit, minimum
from keeneye.jit.vec3 import dot3, minus3, plus3, scale3
from keeneye.jit.vec3x8 import cross, dot, splat3, subtract
from keeneye.senses.sound.barriers import (
    DOOR,
    NO_BARRIER,
    WALL,
    Barriers,
    corners_of,
    leaf_of,
    list_leaves,
    role_of,
)
from keeneye.spatial.tlas import is_mirrored, tlas_at

# "facing" is the cosine between the line and the face's normal: below 0 at the face's front.
CROSSING = np.dtype([("distance", "f8"), ("facing", "f8"), ("row", "i4"), ("role", "i4")])
MOST_CROSSINGS = 64  # on one line; by then no sound is left

CLEARANCE = 0.005  # metres round the ear and the source, so that a floor does not muffle a footstep
_GRAZE = 0.001  # metres round any other end, so that no path turns inside a wall of one face
_SKIN = 0.5  # metres: two faces of one entity this close are one wall, whichever way they face
_DOUBLING = 0.2  # metres of thickness that add 1 to a wall's weight
_ONE_FACE = 2.0  # the weight of a wall whose thickness is not modelled


class Link(NamedTuple):
    """An ear and a source, and what stands between them."""

    barriers: Barriers
    crossings: Records  # scratch, of CROSSING: one more than MOST_CROSSINGS
    ear: Triple
    source: Triple
    owner: int  # the ids of the two bodies, which muffle nothing
    maker: int


@kernel
def distance_between(a: Triple, b: Triple) -> float:
    span = minus3(b, a)
    return math.sqrt(dot3(span, span))


@kernel
def between(a: Triple, b: Triple, share: float) -> Triple:
    return plus3(a, scale3(minus3(b, a), share))


@kernel
def _margin_at(link: Link, point: Triple) -> float:
    is_end = distance_between(point, link.ear) == 0 or distance_between(point, link.source) == 0
    return CLEARANCE if is_end else -_GRAZE


@kernel
def _precedes(a: Record, b: Record) -> bool:
    """Ties are broken, so that the order does not depend on the hierarchy."""
    if a["distance"] != b["distance"]:
        return bool(a["distance"] < b["distance"])
    return bool(a["facing"] < b["facing"] or (a["facing"] == b["facing"] and a["row"] < b["row"]))


@kernel
def _insert(crossings: Records, count: int) -> int:
    """Sorts the one at `count` into those before it, and returns the new count."""
    at = count
    while at and _precedes(crossings[at], crossings[at - 1]):
        a, b = crossings[at], crossings[at - 1]
        a["distance"], b["distance"] = b["distance"], a["distance"]
        a["facing"], b["facing"] = b["facing"], a["facing"]
        a["row"], b["row"], a["role"], b["role"] = b["row"], a["row"], b["role"], a["role"]
        at -= 1
    return min(count + 1, MOST_CROSSINGS)


@subroutine
def list_crossings(link: Link, a: Triple, b: Triple, stops: int) -> int:
    """Lists the faces from `a` to `b` in order, and counts them (Möller and Trumbore 1997).

    Returns -1 at once at a face whose role is at most `stops`.
    """
    barriers, length, count = link.barriers, distance_between(a, b), 0
    if length == 0:
        return 0
    instances, span = tlas_at(barriers.tlas).instances, minus3(b, a)
    direction = splat3(scale3(span, 1 / length))
    nearest, farthest = _margin_at(link, a), length - _margin_at(link, b)
    for index in range(list_leaves(barriers, a, span, 2 * _GRAZE)):
        near = barriers.leaves[index]
        instance = instances[near["row"]]
        if instance["id"] == link.owner or instance["id"] == link.maker:
            continue
        leaf = leaf_of(instance, near)
        first, second, third = corners_of(instance, leaf, a)
        second, third = subtract(second, first), subtract(third, first)
        normal, moment = cross(second, third), cross(first, direction)
        approach = dot(normal, direction)
        inverse = 1.0 / approach
        distance, u, v = dot(normal, first) * inverse, dot(moment, third), dot(moment, second)
        u, v = u * inverse, -v * inverse
        inside = minimum(minimum(u, v), 1.0 - u - v) >= -2e-5  # No line slips between neighbours.
        waiting = bits_of(inside & (distance > nearest) & (distance < farthest)) & i64(leaf["used"])
        while waiting:
            slot = lowest_bit(waiting)
            waiting &= waiting - 1
            role = role_of(barriers, instance, near, leaf, slot)
            if role == NO_BARRIER:
                continue
            if role <= stops:
                return -1
            facing = lane(approach, slot) / math.sqrt(f64(lane(dot(normal, normal), slot)))
            found = link.crossings[count]
            found["facing"] = -facing if is_mirrored(instance) else facing
            found["distance"], found["row"], found["role"] = lane(distance, slot), near["row"], role
            count = _insert(link.crossings, count)
    return count


@kernel
def is_clear(link: Link, a: Triple, b: Triple, stops: int) -> bool:
    return list_crossings(link, a, b, stops) >= 0


@kernel
def _repeats(face: Record, before: Record) -> bool:
    """Whether it is the neighbour at an edge, the back of a doubled face, or a poster."""
    return bool(face["distance"] - before["distance"] < 1e-3 and face["role"] == before["role"])


@kernel
def _ends(face: Record, entry: Record) -> bool:
    """Whether a line that entered a barrier at `entry` leaves it at `face`."""
    is_thin = face["distance"] - entry["distance"] <= _SKIN
    if face["role"] != entry["role"]:
        return False
    if face["row"] == entry["row"]:
        return bool(is_thin or entry["facing"] < 0 < face["facing"])
    return bool(is_thin and entry["facing"] < 0 < face["facing"])


@subroutine
def weight_of(crossings: Records) -> float:
    """The weight of the barriers on a line, in quarters. It overwrites the roles.

    A door or a pane weighs 1, and a wall 1 more than its thickness in `_DOUBLING`s.
    """
    weight, kept, door = 0.0, 0, -1
    for index in range(len(crossings)):
        face = crossings[index]
        if kept and _repeats(face, crossings[kept - 1]):
            before = crossings[kept - 1]
            if face["row"] == before["row"] and face["facing"] * before["facing"] > 0:
                continue
        crossings[kept] = face
        kept += 1
    for index in range(kept):
        entry = crossings[index]
        if entry["role"] == DOOR:  # Its parts and its other leaf count once.
            gap = entry["distance"] - crossings[max(door, 0)]["distance"]
            weight += door < 0 or (gap > _SKIN and entry["row"] != crossings[door]["row"])
            door = index
        elif entry["role"] != NO_BARRIER:
            thickness = _thickness(entry, crossings[index + 1 : kept])
            is_sheet = entry["role"] == WALL and thickness < 1e-3
            weight += _ONE_FACE if is_sheet else 1 + (entry["role"] == WALL) * thickness / _DOUBLING
    return math.floor(4 * weight + 0.51) / 4


@kernel
def _thickness(entry: Record, later: Records) -> float:
    """Of the barrier that begins at `entry`, whose other face is struck out; or 0 with none."""
    for own in range(2):  # A face of its own entity is preferred.
        for index in range(len(later)):
            face = later[index]
            if face["role"] == entry["role"] and (own or face["row"] == entry["row"]):
                if not _ends(face, entry):
                    break
                face["role"] = NO_BARRIER
                squareness = max(abs(face["facing"]), abs(entry["facing"]))
                return f64((face["distance"] - entry["distance"]) * squareness)
    return 0.0


@kernel
def share_through(weight: float, muffling: float) -> float:
    """(1 - muffling) to the power `weight`, without `pow`, whose last bit may vary."""
    quarter, share = math.sqrt(math.sqrt(1 - muffling)), 1.0
    for _ in range(i64(min(weight, 1000.0))):
        share *= 1 - muffling
    for _ in range(i64(4 * (weight - np.floor(weight)))):
        share *= quarter
    return share
