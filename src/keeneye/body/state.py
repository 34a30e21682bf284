"""A body as kernels read it, and the scratch in which they move it. Angles are radians."""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Ints, Records
from keeneye.jit.kernel import kernel
from keeneye.spatial.overlap_query import NearbyTriangles

CROUCHED, EYE_HEIGHT = 0.62, 0.92  # shares of the full height, and of the present height
MOST_BUMPS = 16
GAITS = ("stand", "walk", "run", "crouch", "sneak")

BODY = np.dtype(
    [
        ("id", "i8"),  # of its entity; 0 in a free slot
        ("row", "i8"),  # of its entity, in the world's table
        *[(name, "i8") for name in ("solid", "careful")],
        *[(name, "f8") for name in ("radius", "full_height", "step", "slope")],
        *[(name, "f8") for name in ("max_speed", "acceleration", "turn_rate")],
        # What it has been asked to do.
        *[(name, "i8") for name in ("path_start", "path_room", "points", "fresh")],
        ("wanted_speed", "f8"),  # From here to `bump_count` is written as one block.
        ("look_at", "f8", 3),
        *[(name, "i8") for name in ("looks", "crouch", "bump_count")],
        # As in a `Sweep`, which overrides `look_at` unless its reach is 0.
        *[(f"sweep_{name}", "f8") for name in ("reach", "pitch", "rate", "phase")],
        # Where it is. `speed` is what its legs make, and `pace` what comes of it.
        *[(name, "f8") for name in ("x", "y", "z", "yaw", "height", "speed", "pace", "falling")],
        *[(name, "f8") for name in ("head_yaw", "head_pitch", "travelled", "progress")],
        ("cell", "i8", 2),  # in the spatial hash
        ("next", "i8"),  # the slot of the next body in its bucket, or -1
        # The feet and height at which it is known to stand clear on the ground. The height is 0 if
        # nothing is known.
        ("settled", "f8", 4),
        ("rotation", "f8", 2),  # the z and w last given to its entity
        *[(name, "i8") for name in ("leg", "arrived", "grounded", "supported")],
        ("bumps", "f8", (MOST_BUMPS, 3)),
        # Its gait. The arrays follow `GAITS`.
        *[(name, "f8", len(GAITS)) for name in ("travels", "durations", "weights")],
        ("clips", "i8", len(GAITS)),
        *[(name, "f8") for name in ("phase", "cadence")],
        *[(name, "i8") for name in ("has_clips", "head")],  # the joint, or -1
        ("stepped", "i8"),  # since its playback was written
        ("footstep", "f8", 4),  # the place and loudness of the latest that nobody has heard
    ],
    align=True,
)

# The columns of a path. Its first point is where the body was when it got the path.
X, Y, Z, ALONG, LIMIT = range(5)
# The entries of `BodyScratch.counts`.
TRIANGLES, NEIGHBOURS, TOUCHES, NEEDED = range(4)
# Those of `BodyScratch.sizes`, in metres.
CELL, LARGEST_RADIUS = range(2)


class BodyScratch(NamedTuple):
    """What is near the body that is being moved."""

    obstacles: NearbyTriangles
    bodies: Records
    triangles: Doubles  # (n, 3, 3)
    neighbours: Ints  # the slots of other bodies
    touches: Doubles  # (n, 5): a point of contact, and the level direction toward it
    counts: Ints  # NEEDED is the most triangles that there ever were to gather
    # The spatial hash, which a body that is not solid does without.
    buckets: Ints = np.zeros(0, np.int32)  # the first slot in each, or -1; a power of two of them
    sizes: Doubles = np.zeros(0)


@kernel
def wrapped(angle: float) -> float:
    """The same direction, from -pi to pi."""
    return (angle + math.pi) % math.tau - math.pi


@kernel
def clamped(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@kernel
def length2(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)
