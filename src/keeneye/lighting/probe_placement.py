"""Places probes: splits a grid of octrees where the level has detail, within a budget of cells."""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Ints, Record, Records, Triple
from keeneye.jit.kernel import entry, f64, i64, kernel
from keeneye.jit.simd import bits_of, lane_numbers, maximum, splat, sqrt, to_float
from keeneye.jit.vec3 import cross3, dot3, minus3, plus3, scale3, triple_of, unit3
from keeneye.jit.vec3x8 import Vec3x8, dot, scale, splat3, subtract
from keeneye.render.shading.probe_light import CLEARANCE
from keeneye.spatial.frame import Frame
from keeneye.spatial.overlap_query import Box, NearbyTriangles, gather
from keeneye.spatial.probe_volume import CELL, GRID, MOST_PLANES
from keeneye.spatial.ray_query import bounce_query, rays_from, trace
from keeneye.spatial.tlas import tlas_at

# Metres along a cell where a small source all but touches a surface. One beside a lamp is twice
# this, one that a surface passes through four times, and an empty one eight times.
_FINEST, _BESIDE_SPOT, _BESIDE_LAMP = 0.125, 0.4, 1.2
_MOST_ROOTS, _MOST_CELLS = 8192, 80_000
_MOST_TRIANGLES = 256  # that are examined in one cell
_HEADROOM = 2.0  # metres above the level, for whoever stands on top of it
# Levels are built on round numbers, and no probe should lie in a wall's surface.
_MARGIN = np.array([0.2371, 0.2593, 0.2437])
# A cell is split sooner the larger it is beside its detail, in metres. That is the size of its
# smallest triangle within these limits, so a sky dome or a ground plane gets few probes.
_DETAIL, _DETAIL_AT_LAMP, _DETAIL_AT_SPOT = (4.0, 256.0), 2.0, 1.0
_CORNERS = np.indices((2, 2, 2)).reshape(3, 8).T


class ProbeLayout(NamedTuple):
    """A `ProbeVolume` that has no light yet."""

    grid: Records
    nodes: Ints
    cells: Records
    positions: Doubles  # (probes, 3)


def place_probes(frame: Frame, lamps: Doubles, spots: Doubles) -> ProbeLayout:
    """Covers the instances of `frame`. `lamps` (n, 3) are places where the light changes fast,
    and `spots` are those of small sources whose direct light the probes hold."""
    bounds = frame.instances["bounds"] if len(frame.ids) else np.zeros((1, 6))
    origin = bounds[:, :3].min(axis=0) - _MARGIN
    extent = bounds[:, 3:].max(axis=0) + _MARGIN + (0, 0, _HEADROOM) - origin
    finest = max(_FINEST, extent.max() / 2**19)  # Three coordinates must fit in 63 bits.
    size = 4 * finest
    while np.ceil(extent / size).prod() > _MOST_ROOTS:
        size *= 2
    counts = np.ceil(extent / size).astype(np.int64)
    # Each row is a node: its lowest corner and its edge, in units of `finest`.
    edge = round(size / finest)
    boxes = np.insert(np.indices(counts).reshape(3, -1).T * edge, 3, edge, axis=1)
    nodes, cells, urgency = np.zeros(0, np.int32), np.zeros(0, CELL), np.zeros(0)
    flags = np.ones(max((len(each.surfaces) for each in frame.shapes), default=0), np.bool_)
    geometry = NearbyTriangles(frame.tlas, np.zeros(len(bounds), np.int32), flags)  # no glass
    scratch = np.empty((_MOST_TRIANGLES, 3, 3))
    while (new := len(boxes) - len(nodes)) > 0:
        cubes = np.ascontiguousarray(boxes[-new:] * finest + (*origin, 0))
        found, detail = np.zeros(new, CELL), np.empty(new)
        _survey(geometry, cubes, lamps, spots, scratch, found, detail)
        kinds = [detail == _DETAIL_AT_SPOT, detail == _DETAIL_AT_LAMP, np.isfinite(detail)]
        smallest = np.select(kinds, [1, 2, 4], 8)
        detail = np.where(np.isfinite(detail), detail, 4 * _DETAIL[1])
        detail[boxes[-new:, 3] <= 4] *= 8  # The last splits wait until most surfaces have theirs.
        urgency = np.append(urgency, (boxes[-new:, 3] > smallest) * cubes[:, 3] / detail)
        nodes, cells = np.append(nodes, np.full(new, -1, np.int32)), np.append(cells, found)
        room = (_MOST_CELLS - np.count_nonzero(nodes < 0)) // 7
        split = np.flatnonzero(urgency > urgency.max() / 2)
        split = split[np.argsort(-urgency[split], kind="stable")[:room]]
        nodes[split], urgency[split] = len(boxes) + 8 * np.arange(len(split)), 0
        halves = boxes[split, None, 3:] // 2
        children = boxes[split, None] * (1, 1, 1, 0) + halves * np.insert(_CORNERS, 3, 1, axis=1)
        boxes = np.concatenate([boxes, children.reshape(-1, 4)])
    leaves = np.flatnonzero(nodes < 0)
    nodes[leaves], cells, boxes = ~np.arange(len(leaves)), cells[leaves], boxes[leaves]
    corners, shape = boxes[:, None, :3] + boxes[:, None, 3:] * _CORNERS, counts * edge + 1
    repeated = np.ravel_multi_index(tuple(corners.reshape(-1, 3).T), shape)
    keys, probes = np.unique(repeated, return_inverse=True)
    cells["probes"] = probes.reshape(-1, 8)
    positions = origin + finest * np.stack(np.unravel_index(keys, shape), axis=1)
    return ProbeLayout(
        np.array([(origin, size, counts, frame.tlas, 0, 0.0)], GRID), nodes, cells, positions
    )


@kernel
def _separates(axis: Triple, a: Triple, b: Triple, c: Triple, half: float) -> bool:
    reach = half * (abs(axis[0]) + abs(axis[1]) + abs(axis[2]))
    first, second, third = dot3(axis, a), dot3(axis, b), dot3(axis, c)
    return min(first, second, third) > reach or max(first, second, third) < -reach


@kernel
def _touches(a: Triple, b: Triple, c: Triple, normal: Triple, half: float) -> bool:
    """The separating axis test against a cube about the origin, less the cube's own three axes."""
    for x, y, z in (minus3(b, a), minus3(c, b), minus3(a, c)):
        for axis in ((0.0, z, -y), (-z, 0.0, x), (y, -x, 0.0)):
            if _separates(axis, a, b, c, half):
                return False
    return not _separates(normal, a, b, c, half)


@kernel
def _height(plane: Doubles, point: Triple) -> float:
    return dot3(triple_of(plane), point) - f64(plane[3])


@kernel
def _add_plane(cell: Record, a: Triple, b: Triple, c: Triple, normal: Triple, slack: float) -> bool:
    """Adds a triangle's plane, unless the cell has it already. False if there is no room."""
    for plane in cell["planes"][: cell["plane_count"]]:
        if max(abs(_height(plane, a)), abs(_height(plane, b)), abs(_height(plane, c))) < slack:
            return True
    if cell["plane_count"] == MOST_PLANES:
        return False
    plane = cell["planes"][cell["plane_count"]]
    plane[0], plane[1], plane[2] = normal
    plane[3] = dot3(normal, a)
    cell["plane_count"] += 1
    return True


@kernel
def _corner(number: int) -> Triple:
    return f64(number >> 2), f64(number >> 1 & 1), f64(number & 1)


@kernel
def _link_corners(tlas: int, low: Triple, size: float, cell: Record) -> None:
    numbers = lane_numbers()
    ends = Vec3x8(to_float(numbers >> 2), to_float(numbers >> 1 & 1), to_float(numbers & 1))
    for corner in range(8):
        way = subtract(ends, splat3(_corner(corner)))
        length = sqrt(dot(way, way))
        way = scale(way, 1.0 / maximum(length, 1.0))
        rays = rays_from(plus3(low, scale3(_corner(corner), size)), way, length * splat(size))
        cell["links"][corner] = bits_of(trace(tlas_at(tlas), rays, bounce_query()).ids == 0)


@kernel
def _list_regions(cell: Record, slack: float) -> None:
    for corner in range(8):
        code, is_clear = 0, True
        for number in range(cell["plane_count"]):
            height = _height(cell["planes"][number], _corner(corner))
            code, is_clear = code | (height > 0) << number, is_clear and abs(height) > slack
        if is_clear:
            region = 0
            while region < cell["region_count"] and cell["codes"][region] != code:
                region += 1
            cell["codes"][region] = code
            cell["usable"][region] |= cell["links"][corner]
            cell["region_count"] = max(i64(cell["region_count"]), region + 1)


@kernel
def _is_near(places: Doubles, point: Triple, metres: float) -> bool:
    for place in places:
        offset = minus3(triple_of(place), point)
        if dot3(offset, offset) < metres * metres:
            return True
    return False


@entry
def _survey(
    geometry: NearbyTriangles,
    cubes: Doubles,
    lamps: Doubles,
    spots: Doubles,
    triangles: Doubles,
    cells: Records,
    details: Doubles,
) -> None:
    """Fills in the cell of each cube (low corner and edge), and its detail, or inf if empty."""
    for index in range(len(cubes)):
        cell, low, size = cells[index], triple_of(cubes[index]), cubes[index, 3]
        middle, half = plus3(low, (size / 2, size / 2, size / 2)), size / 2 + CLEARANCE
        count, slack = gather(geometry, Box(middle, (half, half, half)), triangles), CLEARANCE / 2
        fits, detail = count <= len(triangles), math.inf
        for corners in triangles[: min(count, len(triangles))]:
            a, b = minus3(triple_of(corners[0]), middle), minus3(triple_of(corners[1]), middle)
            c = minus3(triple_of(corners[2]), middle)
            normal = cross3(minus3(b, a), minus3(c, a))
            if dot3(normal, normal) > 0 and _touches(a, b, c, normal, half):
                detail = min(detail, max(min(dot3(normal, normal) ** 0.25, _DETAIL[1]), _DETAIL[0]))
                a, b = _in_unit_cube(a, size), _in_unit_cube(b, size)
                c = _in_unit_cube(c, size)
                fits = fits and _add_plane(cell, a, b, c, unit3(normal), slack / size)
        if fits and not cell["plane_count"]:
            cell["region_count"], cell["usable"][0] = 1, 255
            cell["links"][:] = 255
        else:
            _link_corners(geometry.tlas, low, size, cell)
        if not fits:
            cell["plane_count"], detail = 0, min(detail, _DETAIL[1])
        elif cell["plane_count"]:
            _list_regions(cell, slack / size)
        if detail < math.inf and _is_near(spots, middle, max(1.5 * size, _BESIDE_SPOT)):
            detail = _DETAIL_AT_SPOT
        elif _is_near(lamps, middle, max(1.5 * size, _BESIDE_LAMP)):
            detail = _DETAIL_AT_LAMP
        details[index] = detail


@kernel
def _in_unit_cube(from_middle: Triple, size: float) -> Triple:
    return plus3(scale3(from_middle, 1 / size), (0.5, 0.5, 0.5))
