"""The broad phase among bodies: a hash of square cells, each with a linked list of its bodies."""

import math

from keeneye.body.state import CELL, LARGEST_RADIUS, BodyScratch
from keeneye.core.arrays import Record
from keeneye.jit.kernel import i64, kernel, subroutine

_CELL_RADII = 8  # A stride's search is then at most two cells wide.
_LEAST_CELL = 0.1  # metres


@kernel
def _cell_of(scratch: BodyScratch, x: float, y: float) -> tuple[int, int]:
    return math.floor(x / scratch.sizes[CELL]), math.floor(y / scratch.sizes[CELL])


@kernel
def _bucket_of(scratch: BodyScratch, i: int, j: int) -> int:
    return ((i * 73856093 + j * 19349663) * 2654435761 >> 16) & (len(scratch.buckets) - 1)


@kernel
def _link(scratch: BodyScratch, slot: int) -> None:
    body = scratch.bodies[slot]
    i, j = _cell_of(scratch, body["x"], body["y"])
    bucket = _bucket_of(scratch, i, j)
    body["cell"][0], body["cell"][1], body["next"] = i, j, scratch.buckets[bucket]
    scratch.buckets[bucket] = slot


@kernel
def hash_bodies(scratch: BodyScratch) -> None:
    """Puts every solid body in its cell."""
    bodies, largest = scratch.bodies, 0.0
    for bucket in range(len(scratch.buckets)):
        scratch.buckets[bucket] = -1
    for slot in range(len(bodies)):
        largest = max(largest, bodies[slot]["radius"] * bodies[slot]["solid"])
    scratch.sizes[LARGEST_RADIUS] = largest
    scratch.sizes[CELL] = max(_CELL_RADII * largest, _LEAST_CELL)
    for slot in range(len(bodies)):
        if bodies[slot]["solid"]:
            _link(scratch, slot)


@kernel
def rehash(scratch: BodyScratch, slot: int) -> None:
    """Follows a body that has moved."""
    body = scratch.bodies[slot]
    i, j = body["cell"][0], body["cell"][1]
    if not body["solid"] or _cell_of(scratch, body["x"], body["y"]) == (i, j):
        return
    before = i64(scratch.buckets[_bucket_of(scratch, i, j)])
    if before == slot:
        scratch.buckets[_bucket_of(scratch, i, j)] = body["next"]
    else:
        while scratch.bodies[before]["next"] != slot:
            before = scratch.bodies[before]["next"]
        scratch.bodies[before]["next"] = body["next"]
    _link(scratch, slot)


@subroutine
def list_neighbours(scratch: BodyScratch, body: Record, reach: float) -> int:
    """Lists, in order, the slots of the other solid bodies that come within `reach` of the axis of
    a solid `body` along both X and Y, and counts them."""
    if not body["solid"]:
        return 0
    x, y, wide, count = body["x"], body["y"], reach + scratch.sizes[LARGEST_RADIUS], 0
    west, south = _cell_of(scratch, x - wide, y - wide)
    east, north = _cell_of(scratch, x + wide, y + wide)
    for i in range(west, east + 1):
        for j in range(south, north + 1):
            slot = i64(scratch.buckets[_bucket_of(scratch, i, j)])
            while slot >= 0:
                other = scratch.bodies[slot]
                near = max(abs(other["x"] - x), abs(other["y"] - y)) < reach + other["radius"]
                if (
                    near
                    and (other["cell"][0], other["cell"][1]) == (i, j)
                    and other["id"] != body["id"]
                ):
                    at = count
                    while at and scratch.neighbours[at - 1] > slot:
                        scratch.neighbours[at], at = scratch.neighbours[at - 1], at - 1
                    scratch.neighbours[at], count = slot, count + 1
                slot = other["next"]
    return count
