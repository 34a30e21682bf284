"""Turns the triangles over a square of columns into solid spans, by clipping each to each column.

After Mononen's Recast. The spans do not depend on the order of the triangles.
"""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Ints, Records, Triple
from keeneye.jit.kernel import f32, i64, kernel, subroutine
from keeneye.jit.vec3 import cross3, dot3, minus3, plus3, rotate3, scale3, triple_of
from keeneye.mind.navigation.grid.level_shapes import LevelShapes, ShapeIndex
from keeneye.mind.navigation.grid.level_tiles import TILE
from keeneye.mind.navigation.grid.voxels import VoxelScale, middle_of

# Portals lead to a ring of columns round the tile, and the room in those depends on another ring.
HALO = 2
WIDTH = TILE + 2 * HALO
LINKED_SPAN = np.dtype(
    [("low", "f4"), ("high", "f4"), ("floor", "f4"), ("see_through", "i4"), ("next", "i4")]
)


class Heightfield(NamedTuple):
    """Each column is a linked list of spans, from the lowest."""

    heads: Ints  # (WIDTH, WIDTH): the first span, or -1
    pool: Records  # of LINKED_SPAN
    used: Ints  # one number: how many spans were needed, which may be more than fit
    polygon: Doubles  # (8, 3): scratch


class TileSite(NamedTuple):
    scale: VoxelScale
    west: int  # the first column of the heightfield
    south: int
    datum: float


class _Face(NamedTuple):
    is_floor: bool
    see_through: bool
    gap: float  # metres between two spans, below which they are merged


@kernel
def _add_span(field: Heightfield, x: int, y: int, low: float, high: float, face: _Face) -> None:
    pool, low, high = field.pool, f32(low), f32(high)
    before, at = -1, i64(field.heads[x, y])
    while at >= 0 and pool[at]["high"] + face.gap < low:
        before, at = at, i64(pool[at]["next"])
    if at < 0 or high + face.gap < pool[at]["low"]:
        after, at = at, i64(field.used[0])
        field.used[0] += 1
        if at >= len(pool):
            return
        span = pool[at]
        span["low"], span["high"], span["floor"] = low, high, -np.inf
        span["see_through"], span["next"] = 0, after
        if before < 0:
            field.heads[x, y] = at
        else:
            pool[before]["next"] = at
    span = pool[at]
    span["low"], span["high"] = min(span["low"], low), max(span["high"], high)
    span["see_through"] |= face.see_through
    if face.is_floor:
        span["floor"] = max(span["floor"], high)
    while span["next"] >= 0 and pool[span["next"]]["low"] <= span["high"] + face.gap:
        above = pool[span["next"]]
        span["high"] = max(span["high"], above["high"])
        span["floor"] = max(span["floor"], above["floor"])
        span["see_through"] |= above["see_through"]
        span["next"] = above["next"]


@kernel
def _clipped(a: Triple, b: Triple, axis: int, low: float) -> tuple[bool, Triple, Triple]:
    """Whether an edge meets the strip from `low` to `low + 1`, and the ends of its part in it."""
    if max(a[axis], b[axis]) < low or min(a[axis], b[axis]) > low + 1:
        return False, a, b
    edge, start, end = minus3(b, a), a, b
    if not low <= a[axis] <= low + 1:
        start = plus3(a, scale3(edge, (min(max(a[axis], low), low + 1) - a[axis]) / edge[axis]))
    if not low <= b[axis] <= low + 1:
        end = plus3(b, scale3(edge, (min(max(b[axis], low), low + 1) - b[axis]) / edge[axis]))
    return True, start, end


@kernel
def _heights_in(polygon: Doubles, corners: int, y: int) -> tuple[float, float]:
    """The lowest and highest of a polygon in one column. Both lie on its outline."""
    low, high, before = np.inf, -np.inf, triple_of(polygon[corners - 1])
    for corner in range(corners):
        meets, start, end = _clipped(before, triple_of(polygon[corner]), 1, float(y))
        if meets:
            low, high = min(low, start[2], end[2]), max(high, start[2], end[2])
        before = triple_of(polygon[corner])
    return low, high


@kernel
def _covered(low: float, high: float) -> range:
    return range(math.floor(max(low, 0.0)), math.floor(min(high, WIDTH - 1.0)) + 1)


@subroutine
def _add_triangle(field: Heightfield, a: Triple, b: Triple, c: Triple, face: _Face) -> None:
    """The corners' x and y are in columns of the heightfield."""
    polygon, level = field.polygon, a[2] == b[2] == c[2]
    for x in _covered(min(a[0], b[0], c[0]), max(a[0], b[0], c[0])):
        corners, south, north = 0, np.inf, -np.inf
        for one, other in ((a, b), (b, c), (c, a)):
            meets, start, end = _clipped(one, other, 0, float(x))
            if meets:
                polygon[corners, 0], polygon[corners, 1], polygon[corners, 2] = start
                polygon[corners + 1, 0], polygon[corners + 1, 1], polygon[corners + 1, 2] = end
                south, north = min(south, start[1], end[1]), max(north, start[1], end[1])
                corners += 2
        for y in _covered(south, north):
            low, high = (a[2], a[2]) if level else _heights_in(polygon, corners, y)
            _add_span(field, x, y, low, high, face)


@kernel
def _placed(matrix: Doubles, point: Triple) -> Triple:
    return plus3(rotate3(matrix, point), (matrix[0, 3], matrix[1, 3], matrix[2, 3]))


@kernel
def _reaches(site: TileSite, middle: Triple, east: float, north: float) -> bool:
    """Whether a box that extends so far from its middle may be over the heightfield."""
    scale, reach = site.scale, (WIDTH / 2 + 1) * site.scale.cell
    x, y = middle_of(scale, site.west + WIDTH // 2), middle_of(scale, site.south + WIDTH // 2)
    return abs(middle[0] - x) <= reach + east and abs(middle[1] - y) <= reach + north


@kernel
def _extent(matrix: Doubles, axis: int, box: Doubles) -> float:
    row = matrix[axis]
    return dot3((abs(row[0]), abs(row[1]), abs(row[2])), (box[3], box[4], box[5]))


@kernel
def _in_columns(site: TileSite, point: Triple) -> Triple:
    scale = site.scale
    x, y = point[0] - middle_of(scale, site.west), point[1] - middle_of(scale, site.south)
    return x / scale.cell + 0.5, y / scale.cell + 0.5, point[2] - site.datum


@kernel
def _add_face(
    field: Heightfield, site: TileSite, shapes: LevelShapes, part: int, index: int
) -> None:
    """As for a body, a face is floor by its slope alone, whichever way it is wound."""
    matrix, corners, scale = shapes.part_matrices[part], shapes.faces[index], site.scale
    a = _placed(matrix, triple_of(shapes.vertices[corners[0]]))
    b = _placed(matrix, triple_of(shapes.vertices[corners[1]]))
    c = _placed(matrix, triple_of(shapes.vertices[corners[2]]))
    normal = cross3(minus3(b, a), minus3(c, a))
    is_floor = abs(normal[2]) > (scale.flat - 1e-6) * math.sqrt(dot3(normal, normal))
    # No body fits in such a gap, so to fill it changes no route.
    gap = min(2 * scale.layer, (scale.height - scale.step) / 2)
    face = _Face(is_floor, shapes.clear_faces[index] or shapes.clear_parts[part], gap)
    _add_triangle(field, _in_columns(site, a), _in_columns(site, b), _in_columns(site, c), face)


@subroutine
def rasterize(field: Heightfield, site: TileSite, shapes: LevelShapes, index: ShapeIndex) -> None:
    field.heads[:], field.used[0] = -1, 0
    for part in range(len(shapes.part_meshes)):
        box, matrix = index.part_boxes[part], shapes.part_matrices[part]
        if not _reaches(site, triple_of(box), box[3], box[4]):
            continue
        mesh = shapes.part_meshes[part]
        for cluster in range(index.mesh_starts[mesh], index.mesh_starts[mesh + 1]):
            box = index.cluster_boxes[cluster]
            middle = _placed(matrix, triple_of(box))
            if _reaches(site, middle, _extent(matrix, 0, box), _extent(matrix, 1, box)):
                for face in index.members[cluster]:
                    if face >= 0 and field.used[0] <= len(field.pool):
                        _add_face(field, site, shapes, part, i64(face))
