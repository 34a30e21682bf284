"""String pulling: replaces parts of a path by straight lines, where those are as safe."""

import math

import numpy as np

from keeneye.core.arrays import Doubles, Triple
from keeneye.jit.kernel import entry, kernel, subroutine
from keeneye.jit.vec3 import triple_of
from keeneye.mind.navigation.grid.astar import GAP
from keeneye.mind.navigation.grid.search_nodes import is_crowded
from keeneye.mind.navigation.grid.voxels import Voxels, scale_in, voxels_at
from keeneye.mind.navigation.grid.walkable import ASSUMED, KNOWN, footing_at, inland_height

_LONGEST = 64  # cells in one straight line
_MARGIN = 0.35  # cells kept free on either side, for a body that rounds its corners


@kernel
def write_row(out: Doubles, row: int, point: Triple) -> None:
    out[row, 0], out[row, 1], out[row, 2] = point


@subroutine
def walk_line(
    voxels: Voxels, trusted: int, crowd: Doubles, a: Triple, b: Triple, out: Doubles, row: int
) -> int:
    """Writes the places after `a` on the line toward `b`, and returns the next row; or -1."""
    scale, x, y = scale_in(voxels), b[0] - a[0], b[1] - a[1]
    length = max(math.hypot(x, y), 1e-9)
    pieces, aside = math.ceil(length / scale.cell), _MARGIN * scale.cell / length
    height, unseen = a[2], 0
    for piece in range(1, pieces + 1):
        point = a[0] + x * piece / pieces, a[1] + y * piece / pieces, height
        inland = inland_height(voxels, point)
        if inland > -np.inf and not is_crowded(crowd, point):
            height, unseen = inland, 0
            write_row(out, row + piece - 1, (point[0], point[1], height))
            continue
        ground = footing_at(voxels, point, trusted)
        height, unseen = ground.height, 0 if ground.kind == KNOWN else unseen + 1
        if ground.kind > ASSUMED or unseen > GAP or is_crowded(crowd, point):
            return -1
        for side in (-aside, aside):
            beside = point[0] - y * side, point[1] + x * side, height
            if footing_at(voxels, beside, trusted).kind > ASSUMED:
                return -1
        write_row(out, row + piece - 1, (point[0], point[1], height))
    return row + pieces


@kernel
def walk_to(
    voxels: Voxels, trusted: int, crowd: Doubles, a: Triple, b: Triple, out: Doubles, row: int
) -> int:
    """As `walk_line`, but the line must end on the ground of `b`."""
    row = walk_line(voxels, trusted, crowd, a, b, out, row)
    return row if row >= 0 and abs(out[row - 1, 2] - b[2]) <= scale_in(voxels).layer else -1


def straightened(address: int, trusted: int, crowd: Doubles, places: Doubles) -> Doubles:
    """The pulled path, with a point for each cell. A pass overshoots corners, so one runs back."""
    for _ in range(2):
        out = np.empty((2 * len(places) + 2, 3))
        places = out[: _straighten(address, trusted, crowd, places, out)][::-1].copy()
    return places


@entry
def _straighten(address: int, trusted: int, crowd: Doubles, places: Doubles, out: Doubles) -> int:
    return straighten(voxels_at(address), trusted, crowd, places, out, False)


@subroutine
def straighten(
    voxels: Voxels, trusted: int, crowd: Doubles, places: Doubles, out: Doubles, rough: bool
) -> int:
    """One pass. Returns how many places it wrote. A `rough` one tries about half as many lines."""
    first, row = 0, 1
    write_row(out, 0, triple_of(places[0]))
    while first < len(places) - 1:
        start, best, stride = triple_of(places[first]), 1, _LONGEST // 2
        longest, after = min(_LONGEST, len(places) - 1 - first), -1
        if rough:
            after = walk_to(
                voxels, trusted, crowd, start, triple_of(places[first + longest]), out, row
            )
            if after >= 0:
                best, stride = longest, 0
        # Bisection finds a line that is clear, if not always the longest.
        while stride and not (rough and 4 * stride < best):
            if best + stride <= longest - rough:
                end = triple_of(places[first + best + stride])
                after = walk_to(voxels, trusted, crowd, start, end, out, row)
                best += stride * (after >= 0)
            stride //= 2
        first += best
        if best > 1:
            if after < 0:  # The last line that was tried has overwritten it.
                after = walk_to(voxels, trusted, crowd, start, triple_of(places[first]), out, row)
            row = after - 1
        write_row(out, row, triple_of(places[first]))
        row += 1
    return row
