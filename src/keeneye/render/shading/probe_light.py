"""Baked light at eight points: a trilinear blend of the probes that each point can see.

A plain blend leaks light through walls. Majercik and others ("Dynamic Diffuse Global Illumination
with Ray-Traced Irradiance Fields", 2019) weigh probes by a statistical test of visibility. Here
the test is exact, so no wall is too thin: it uses a cell's planes where they decide, and rays
elsewhere. Both know only the baked geometry, so nothing that moves can change the result.
"""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Floats, Ints, Triple
from keeneye.jit.kernel import entry, i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    I8,
    LANES,
    M8,
    bits_of,
    floor,
    lane,
    lane_numbers,
    load,
    local_floats,
    lowest_bit,
    maximum,
    minimum,
    select,
    splat,
    splat_int,
    sqrt,
    store,
    to_float,
    to_int,
)
from keeneye.jit.vec3 import minus3, plus3, scale3, triple_of
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    choose,
    clamp,
    dot,
    grey,
    highest,
    scale,
    splat3,
    subtract,
)
from keeneye.spatial.probe_volume import COEFFICIENTS, LitVolume, ProbeVolume, volume_at
from keeneye.spatial.ray_query import Rays, bounce_query, trace
from keeneye.spatial.tlas import tlas_at

CLEARANCE = 0.002  # metres that a point is lifted off its surface
_SLIDE = 0.25  # the most metres that it moves along the line of sight to get there
_DEEPEST = 23  # levels of an octree; no bake makes more than 20
_RETREATS = 4  # times that a point which sees no probe is moved toward the eye


class Neighbours(NamedTuple):
    """The probes round eight points."""

    cell: I8
    fraction: Vec3x8  # where the point is in its cell, 0 to 1
    size: F8  # of the cell, in metres
    usable: I8  # a bit for each corner that may light the point


@kernel
def _root_along(place: F8, count: int) -> tuple[I8, F8]:
    place = clamp(place, 0.0, float(count))
    root = minimum(floor(place), count - 1.0)
    return to_int(root), place - root


@kernel
def _corner_offsets(corners: I8) -> Vec3x8:
    return Vec3x8(to_float(corners >> 2), to_float(corners >> 1 & 1), to_float(corners & 1))


@kernel
def _in_roots(volume: ProbeVolume, base: Triple, points: Vec3x8) -> tuple[I8, Vec3x8]:
    """Each point's root, and its place there. A point outside the volume is taken to its edge."""
    grid = volume.grid[0]
    offset, counts = splat3(minus3(base, triple_of(grid["origin"]))), grid["counts"]
    places = scale(add(points, offset), splat(1 / grid["size"]))
    i, x = _root_along(places.x, counts[0])
    j, y = _root_along(places.y, counts[1])
    k, z = _root_along(places.z, counts[2])
    return (i * counts[1] + j) * counts[2] + k, Vec3x8(x, y, z)


@kernel
def _path_along(place: F8) -> I8:
    """A bit for each level, from the highest: whether `place` is in the upper half of its node."""
    return minimum(to_int(place * (1 << _DEEPEST)), (1 << _DEEPEST) - 1)


@kernel
def _descend(nodes: Ints, root: int, x: int, y: int, z: int) -> tuple[int, int]:
    """The cell at the end of three paths, and how many of their bits were not needed."""
    node, left = i64(nodes[root]), _DEEPEST
    while node >= 0:
        left -= 1
        node = i64(nodes[node + ((x >> left & 1) << 2 | (y >> left & 1) << 1 | z >> left & 1)])
    return ~node, left


@kernel
def _by_planes(volume: ProbeVolume, base: Triple, points: Vec3x8, wanted: M8) -> Neighbours:
    """No corner is usable where the planes cannot tell.

    Eight points are mostly in one cell, so one walks down the octree and the rest are compared.
    """
    roots, places = _in_roots(volume, base, points)
    x, y, z = _path_along(places.x), _path_along(places.y), _path_along(places.z)
    cells, fraction, size = splat_int(0), places, splat(0.0)
    usable, waiting = splat_int(0), bits_of(wanted)
    while waiting:
        slot = lowest_bit(waiting)
        root, a, b, c = lane(roots, slot), lane(x, slot), lane(y, slot), lane(z, slot)
        index, left = _descend(volume.nodes, i64(root), i64(a), i64(b), i64(c))
        same = wanted & (roots == root) & (((x ^ a) | (y ^ b) | (z ^ c)) >> left == 0)
        waiting &= ~bits_of(same)
        across = splat(1 << _DEEPEST - left)  # cells of this size in a root
        corner = Vec3x8(to_float(x >> left), to_float(y >> left), to_float(z >> left))
        fraction = choose(same, subtract(scale(places, across), corner), fraction)
        cells, cell, code = select(same, splat_int(index), cells), volume.cells[index], splat_int(0)
        size = select(same, volume.grid[0]["size"] / across, size)
        for number in range(cell["plane_count"]):
            plane = cell["planes"][number]
            code |= select(dot(fraction, splat3(plane)) > plane[3], splat_int(1 << number), 0)
        for region in range(cell["region_count"]):
            inside = same & (code == i64(cell["codes"][region]))
            usable = select(inside, splat_int(i64(cell["usable"][region])), usable)
    return Neighbours(cells, fraction, size, usable)


@subroutine
def _by_rays(
    volume: ProbeVolume, base: Triple, points: Vec3x8, normals: Vec3x8, near: Neighbours, wanted: M8
) -> I8:
    """Tries the corners in front of each point, the nearest first, until a ray gets to one."""
    tlas, usable, tried = tlas_at(volume.grid[0]["tlas"]), near.usable, splat_int(0)
    for _ in range(8):
        best, nearest = splat_int(-1), splat(4.0)
        for corner in range(8):
            way = subtract(_corner_offsets(splat_int(corner)), near.fraction)
            better = ((tried >> corner & 1) == 0) & (dot(way, normals) > 0.0)
            better &= dot(way, way) < nearest
            best = select(better, splat_int(corner), best)
            nearest = select(better, dot(way, way), nearest)
        asking = wanted & (usable == 0) & (best >= 0)
        if not bits_of(asking):
            break
        best, length = maximum(best, 0), maximum(sqrt(nearest), 1e-9)
        tried |= splat_int(1) << best
        way = scale(subtract(_corner_offsets(best), near.fraction), 1.0 / length)
        rays = Rays(base, points, way, splat(0.0), select(asking, length * near.size, -1.0))
        arrived = bits_of(asking & (trace(tlas, rays, bounce_query()).ids == 0))
        while arrived:
            slot = lowest_bit(arrived)
            arrived &= arrived - 1
            links = i64(volume.cells[lane(near.cell, slot)]["links"][lane(best, slot)])
            usable = select(lane_numbers() == slot, splat_int(links), usable)
    return usable


@kernel
def _toward_eye(points: Vec3x8, metres: F8) -> Vec3x8:
    return scale(points, maximum(1.0 - metres / sqrt(dot(points, points)), 0.0))


@subroutine
def _search(
    volume: ProbeVolume, base: Triple, points: Vec3x8, normals: Vec3x8, near: Neighbours, wanted: M8
) -> Neighbours:
    """In a crevice no corner is seen, so the point retreats along the line of sight."""
    for _ in range(_RETREATS):
        usable = _by_rays(volume, base, points, normals, near, wanted)
        lost = wanted & (usable == 0)
        if not bits_of(lost):
            return Neighbours(near.cell, near.fraction, near.size, usable)
        points = choose(lost, _toward_eye(points, near.size * 0.5), points)
        new = _by_planes(volume, base, points, lost)
        near = Neighbours(
            select(lost, new.cell, near.cell),
            choose(lost, new.fraction, near.fraction),
            select(lost, new.size, near.size),
            select(lost, new.usable, usable),
        )
    return near


@kernel
def find_neighbours(
    volume: ProbeVolume, base: Triple, points: Vec3x8, normals: Vec3x8, wanted: M8
) -> Neighbours:
    """`points` are relative to `base`, from where they are seen, and `normals` are of faces."""
    # Only the line of sight is known to be clear: in an acute corner, the normal enters a wall.
    height = maximum(-dot(points, normals), 1e-12)  # of the eye above the surface
    back = minimum(CLEARANCE / height, minimum(_SLIDE / sqrt(dot(points, points)), 0.5))
    points = add(scale(points, 1.0 - back), scale(normals, CLEARANCE - back * height))
    near = _by_planes(volume, base, points, wanted)
    if bits_of(wanted & (near.usable == 0)):
        return _search(volume, base, points, normals, near, wanted)
    return near


@kernel
def corner_weights(fraction: Vec3x8, usable: I8, out: Floats) -> F8:
    """Writes a vector of trilinear weights for each corner, and returns what normalises them."""
    total = splat(1e-30)
    for corner in range(8):
        weight = fraction.x if corner & 4 else 1.0 - fraction.x
        weight *= fraction.y if corner & 2 else 1.0 - fraction.y
        weight *= fraction.z if corner & 1 else 1.0 - fraction.z
        weight = select((usable & 1 << corner) != 0, weight + 1e-5, 0.0)
        store(out, corner * LANES, weight)
        total += weight
    return 1.0 / total


@kernel
def normal_weights(normal: Vec3x8, out: Floats) -> int:
    """Writes a vector of weights for each coefficient, and returns a bit for each that is used."""
    x, y, z = normal
    east, north, up = (x * x + x) * 0.5, (y * y + y) * 0.5, (z * z + z) * 0.5
    weights = east, east - x, north, north - y, up, up - z, x * y, y * z, z * x
    used = 0
    for index in range(COEFFICIENTS):
        counts = abs(weights[index]) > 1e-4  # Rounding must not make a level face read them all.
        store(out, index * LANES, select(counts, weights[index], 0.0))
        used |= (bits_of(counts) != 0) << index
    return used


@subroutine
def probe_light(
    address: int, base: Triple, points: Vec3x8, faces: Vec3x8, normals: Vec3x8, wanted: M8
) -> Vec3x8:
    """The linear light on surfaces with these face normals and shading normals."""
    volume = volume_at(address)
    near = find_neighbours(volume, base, points, faces, wanted)
    by_corner = local_floats(64)
    normaliser = corner_weights(near.fraction, near.usable, by_corner)
    return blended_light(volume, near, by_corner, normaliser, normals, wanted)


@subroutine
def light_in_place(
    address: int, base: Triple, points: Vec3x8, faces: Vec3x8, normals: Vec3x8, wanted: M8
) -> tuple[Vec3x8, M8]:
    """`probe_light` for points that are clear of their surfaces, and have no line of sight to
    retreat along. Also says which of them see a probe."""
    volume, by_corner = volume_at(address), local_floats(64)
    near = _by_planes(volume, base, points, wanted)
    usable = _by_rays(volume, base, points, faces, near, wanted)
    normaliser = corner_weights(near.fraction, usable, by_corner)
    return blended_light(volume, near, by_corner, normaliser, normals, wanted), usable != 0


@kernel
def blended_light(
    volume: ProbeVolume,
    near: Neighbours,
    by_corner: Floats,
    normaliser: F8,
    normals: Vec3x8,
    wanted: M8,
) -> Vec3x8:
    """The light of the probes, with the weights that `corner_weights` gave."""
    by_normal = local_floats(72)
    used, total, waiting = normal_weights(normals, by_normal), grey(splat(0.0)), bits_of(wanted)
    while waiting:
        index = lane(near.cell, lowest_bit(waiting))
        same, probes = near.cell == index, volume.cells[index]["probes"]
        waiting &= ~bits_of(same)
        terms = used
        while terms:
            term = lowest_bit(terms)
            terms &= terms - 1
            blend = grey(splat(0.0))
            for corner in range(8):
                light = splat3(volume.light[probes[corner]][3 * term :])
                blend = add(blend, scale(light, load(by_corner, corner * LANES)))
            total = add(total, scale(blend, select(same, load(by_normal, term * LANES), 0.0)))
    return highest(scale(total, normaliser), grey(splat(0.0)))


def light_at(volume: ProbeVolume, points: Doubles, normals: Doubles) -> Doubles:
    """The linear light on surfaces at `points` that face `normals`. All three are (..., 3)."""
    pinned, light = LitVolume(volume, None), np.empty(points.shape)
    places, ways = np.array([points, normals], np.float64, order="C").reshape(2, -1, 3)
    _light_at(pinned.address, places, ways, light.reshape(-1, 3))
    return light


@entry
def _light_at(address: int, points: Doubles, normals: Doubles, out: Doubles) -> None:
    for index in range(len(points)):
        normal, step = splat3(normals[index]), scale3(triple_of(normals[index]), 0.01)
        base, point = plus3(triple_of(points[index]), step), splat3(scale3(step, -1.0))
        light = probe_light(address, base, point, normal, normal, lane_numbers() == 0)
        for channel in range(3):
            out[index, channel] = lane(light[channel], 0)
