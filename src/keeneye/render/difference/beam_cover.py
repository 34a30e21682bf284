"""Covers a beam with level geometry, which proves that a box is hidden or that a shadow ends.

This is beam tracing (Heckbert and Hanrahan, 1984) with few reads of the BVH. The part of the beam
that is still open is a list of convex polygons. A ray through the middle of one finds a triangle,
which is subtracted from it. The ray only chooses triangles: each is then tested in float64.

A beam runs along the axis of the world that best separates its apex from its box. In the beam's
coordinates that axis is z, the depth. A ray is (u, v): the direction (u, v, 1) from the apex or, in
a parallel beam, the place where it has depth 0.
"""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Floats, Ints, Record, Triple
from keeneye.jit.kernel import f64, i64, kernel, subroutine
from keeneye.jit.simd import (
    bits_of,
    lane,
    local_floats,
    local_ints,
    lowest_bit,
    maximum,
    minimum,
    splat,
)
from keeneye.jit.vec3 import cross3, dot3, minus3, plus3, scale3, triple_of
from keeneye.jit.vec3x8 import Vec3x8, add, cross, dot, load_vec, multiply, splat3, subtract
from keeneye.spatial.blas import geometry_at
from keeneye.spatial.bvh import STACK_SIZE
from keeneye.spatial.tlas import Tlas, from_origin, is_mirrored, is_present, scaled_and_rotated

MOST_OCCLUDERS = 24  # The rest of a beam is taken to be open.
# Renderers work in float32. A beam is widened by this tangent, and depths differ by this share.
SLACK = 1e-3
CLEARANCE = 0.02  # metres; the edges of a plane nearer the apex than this are too uncertain
_TOLERANCE = 1e-9  # closes the seam between two triangles that share an edge, and no more

# A polygon is its number of corners, and then the u and v of each. The first two are being cut.
_POLYGON, _MOST_CORNERS, _MOST_POLYGONS = 32, 11, 40
_POLYGON_FLOATS = 2 * _POLYGON * _MOST_POLYGONS
# An occluder is triples: its corners from the apex, four lines a u + b v + c >= 0 that bound what
# it covers, and two more whose ratio is its depth.
_CORNERS, _LINES, _DEPTH, _OCCLUDER_FLOATS = 0, 9, 21, 54


# What stops a beam. Sight is stopped by the front of any solid face, sky included. Light is stopped
# by either side of one that casts shadows: anywhere, or only once it has passed the whole box.
_SIGHT, _LIGHT, _LIGHT_PAST_BOX = range(3)


class BoxBeam(NamedTuple):
    """The rays of sight, or of light, that pass through a box."""

    apex: Triple
    axis: int
    sign: float  # -1 if depth grows toward the low end of the axis
    slant: Triple  # (du, dv, 1) of a parallel beam, and else zeros
    low: Triple  # the box, in the beam's coordinates
    high: Triple
    first: float  # the depths between which occluders are sought
    last: float
    clearance: float
    mode: int
    skip: int  # the id of an entity that does not stop it


@kernel
def _to_beam(axis: int, sign: float, a: Triple) -> Triple:
    if axis == 2:
        return a[0], a[1], sign * a[2]
    return (a[1], a[2], sign * a[0]) if axis == 0 else (a[2], a[0], sign * a[1])


@kernel
def _to_world(beam: BoxBeam, a: Triple) -> Triple:
    depth = beam.sign * a[2]
    if beam.axis == 2:
        return a[0], a[1], depth
    return (depth, a[0], a[1]) if beam.axis == 0 else (a[1], depth, a[0])


@kernel
def _box_in(axis: int, sign: float, apex: Triple, box: Doubles) -> tuple[Triple, Triple]:
    a = _to_beam(axis, sign, minus3(triple_of(box), apex))
    b = _to_beam(axis, sign, minus3(triple_of(box[3:]), apex))
    return (a[0], a[1], min(a[2], b[2])), (b[0], b[1], max(a[2], b[2]))


@kernel
def _widest_gap(apex: Triple, box: Doubles) -> tuple[int, float]:
    """The axis, and the way along it, on which the box is farthest from the apex."""
    best, sign, widest = 0, 1.0, -np.inf
    for axis in range(3):
        ahead, behind = box[axis] - apex[axis], apex[axis] - box[axis + 3]
        if max(ahead, behind) > widest:
            best, sign, widest = axis, 1.0 if ahead > behind else -1.0, max(ahead, behind)
    return best, sign


@kernel
def sight_beam(eye: Triple, box: Doubles, owner: int) -> BoxBeam:
    axis, sign = _widest_gap(eye, box)
    (low, high), slant = _box_in(axis, sign, eye, box), (0.0, 0.0, 0.0)
    return BoxBeam(eye, axis, sign, slant, low, high, 0.0, high[2], CLEARANCE, _SIGHT, owner)


@kernel
def _along(way: Triple) -> tuple[int, float, Triple]:
    """The axis, the sign and the slant of parallel light."""
    x, y, z = abs(way[0]), abs(way[1]), abs(way[2])
    axis = 2 if z >= max(x, y) else 0 if x >= y else 1
    sign = math.copysign(1.0, way[axis])
    return axis, sign, scale3(_to_beam(axis, sign, way), 1 / abs(way[axis]))


@kernel
def light_beam(light: Record, box: Doubles, world: Doubles) -> BoxBeam:
    """The light that passes through `box`, out to its range or the end of the box `world`."""
    apex, slant = triple_of(light["position"]), (0.0, 0.0, 0.0)
    axis, sign = _widest_gap(apex, box)
    if light["sun"]:
        apex = triple_of(box)
        axis, sign, slant = _along(triple_of(light["direction"]))
    low, high = _box_in(axis, sign, apex, box)
    start, end = _box_in(axis, sign, apex, world)
    first, last = (start[2], end[2]) if light["sun"] else (0.0, min(end[2], light["range"]))
    clearance = CLEARANCE + light["radius"] + 1e-4 * last  # Shadow rays stop short of their lamp.
    return BoxBeam(apex, axis, sign, slant, low, high, first, last, clearance, _LIGHT, 0)


@kernel
def swept_beam(box: Doubles, sweep: Triple) -> BoxBeam:
    """The parallel light that leaves `box`, for as far as `sweep`, which is not zero."""
    apex, (axis, sign, slant) = triple_of(box), _along(sweep)
    low, high = _box_in(axis, sign, apex, box)
    last = high[2] + abs(sweep[axis])
    return BoxBeam(apex, axis, sign, slant, low, high, low[2], last, 0.0, _LIGHT_PAST_BOX, 0)


@kernel
def _is_parallel(beam: BoxBeam) -> bool:
    return beam.slant[2] != 0


@kernel
def is_narrow(beam: BoxBeam) -> bool:
    """Whether its apex is far enough from its box for it to be traced."""
    return _is_parallel(beam) or beam.low[2] > CLEARANCE


@kernel
def _projected(beam: BoxBeam, a: Triple) -> Triple:
    """The ray through a point of the beam's space, as (u w, v w, w)."""
    if _is_parallel(beam):
        return a[0] - beam.slant[0] * a[2], a[1] - beam.slant[1] * a[2], 1.0
    return a


@kernel
def _point_on(beam: BoxBeam, u: float, v: float, depth: float) -> Triple:
    """In the world's axes, from the apex."""
    if _is_parallel(beam):
        return _to_world(beam, plus3((u, v, 0.0), scale3(beam.slant, depth)))
    return _to_world(beam, (u * depth, v * depth, depth))


@kernel
def _put(array: Doubles, at: int, values: Triple) -> None:
    array[at], array[at + 1], array[at + 2] = values


@kernel
def _normalised(line: Triple) -> Triple:
    return scale3(line, 1 / (abs(line[0]) + abs(line[1]) + abs(line[2])))


@kernel
def _corner(instance: Record, leaf: Record, slot: int, index: int, apex: Triple) -> Triple:
    corners, at = leaf["corners"], 3 * index
    own = f64(corners[at, slot]), f64(corners[at + 1, slot]), f64(corners[at + 2, slot])
    return plus3(scaled_and_rotated(instance, own), minus3(triple_of(instance["position"]), apex))


@kernel
def _least_along(beam: BoxBeam, normal: Triple) -> float:
    """The least normal . p in the box."""
    (x, y, z), low, high = _to_beam(beam.axis, beam.sign, normal), beam.low, beam.high
    least = min(x * low[0], x * high[0]) + min(y * low[1], y * high[1])
    return least + min(z * low[2], z * high[2])


@subroutine
def _try_face(
    beam: BoxBeam, instance: Record, leaf: Record, slot: int, ray: Triple, out: Doubles
) -> bool:
    """Writes a face as an occluder, if it surely stops the ray (u, v, 1)."""
    a, b = _corner(instance, leaf, slot, 0, beam.apex), _corner(instance, leaf, slot, 1, beam.apex)
    c = _corner(instance, leaf, slot, 2, beam.apex)
    normal = cross3(minus3(b, a), minus3(c, a))
    height, size = dot3(normal, a), math.sqrt(dot3(normal, normal))
    if _is_parallel(beam):
        approach = dot3(normal, _to_world(beam, beam.slant))
        facing = -math.copysign(1.0, approach)
        is_past = _least_along(beam, scale3(normal, facing)) > facing * height
        if not (abs(approach) > SLACK * size and (is_past or beam.mode == _LIGHT)):
            return False
    elif not abs(height) > beam.clearance * size:
        return False
    if (
        beam.mode == _SIGHT
        and leaf["one_sided"] >> slot & 1
        and (height < 0) == is_mirrored(instance)
    ):
        return False
    p, q = _to_beam(beam.axis, beam.sign, a), _to_beam(beam.axis, beam.sign, b)
    r = _to_beam(beam.axis, beam.sign, c)
    depths = p[2], q[2], r[2]
    p, q, r = _projected(beam, p), _projected(beam, q), _projected(beam, r)
    # Each of these, times a ray, is the weight of one corner where the ray meets the face.
    inverse = 1 / dot3(p, cross3(q, r))
    weights = (
        scale3(cross3(q, r), inverse),
        scale3(cross3(r, p), inverse),
        scale3(cross3(p, q), inverse),
    )
    above = below = (0.0, 0.0, 0.0)
    for index in range(3):
        if not dot3(_normalised(weights[index]), ray) >= -_TOLERANCE:
            return False
        above = plus3(above, scale3(weights[index], depths[index]))
        below = plus3(below, weights[index])
    before = (0.0, 0.0, 1.0)  # where it is nearer than the box
    nearest = _least_along(beam, scale3(normal, math.copysign(1.0, height)))
    if beam.mode == _SIGHT and not nearest > abs(height) * (1 + SLACK):
        before = _normalised(minus3(scale3(below, beam.low[2] * (1 - SLACK)), above))
        if not dot3(before, ray) > _TOLERANCE:
            return False
    for index in range(3):
        _put(out, _CORNERS + 3 * index, (a, b, c)[index])
        _put(out, _LINES + 3 * index, _normalised(weights[index]))
    _put(out, _LINES + 9, before)
    _put(out, _DEPTH, above)
    _put(out, _DEPTH + 3, below)
    return True


@kernel
def _slopes(way: Triple) -> Vec3x8:
    return splat3((1 / (way[0] + 1e-20), 1 / (way[1] + 1e-20), 1 / (way[2] + 1e-20)))


@kernel
def _push_entered(
    node: Record, start: Vec3x8, slopes: Vec3x8, far: float, stack: Ints, entries: Floats, size: int
) -> int:
    """Stacks the children that one ray enters, the nearest on top, and returns the new size."""
    margin = splat3((1e-4, 1e-4, 1e-4))
    a = multiply(subtract(load_vec(node["bounds"], 0), add(start, margin)), slopes)
    b = multiply(subtract(load_vec(node["bounds"], 3), subtract(start, margin)), slopes)
    enters = maximum(maximum(minimum(a.x, b.x), minimum(a.y, b.y)), minimum(a.z, b.z))
    leaves = minimum(minimum(maximum(a.x, b.x), maximum(a.y, b.y)), maximum(a.z, b.z))
    waiting = bits_of(maximum(enters, 0.0) <= minimum(leaves, splat(far))) & node["used"]
    bottom = size
    while waiting:
        slot = lowest_bit(waiting)
        waiting &= waiting - 1
        entry, at = lane(enters, slot), size
        while at > bottom and entries[at - 1] < entry:
            stack[at], entries[at] = stack[at - 1], entries[at - 1]
            at -= 1
        stack[at], entries[at] = node["children"][slot], entry
        size += 1
    return size


@kernel
def _in_mesh(instance: Record, a: Triple) -> Triple:
    axes, size = instance["axes"], instance["scale"]
    return (
        dot3((axes[0, 0], axes[1, 0], axes[2, 0]), a) / size[0],
        dot3((axes[0, 1], axes[1, 1], axes[2, 1]), a) / size[1],
        dot3((axes[0, 2], axes[1, 2], axes[2, 2]), a) / size[2],
    )


@kernel
def _ray_of(beam: BoxBeam, ray: Triple) -> tuple[Triple, Triple]:
    """Its start in the world, and its step for each metre of depth."""
    start = plus3(beam.apex, _point_on(beam, ray[0], ray[1], beam.first))
    return start, _to_world(beam, beam.slant if _is_parallel(beam) else ray)


@subroutine
def _search_mesh(beam: BoxBeam, instance: Record, ray: Triple, far: float, out: Doubles) -> float:
    """How far along the ray its occluder is, or else `far`. For sight, any occluder will do."""
    tree, (origin, step) = geometry_at(instance["geometry"]).solid, _ray_of(beam, ray)
    start = splat3(_in_mesh(instance, minus3(origin, triple_of(instance["position"]))))
    step = _in_mesh(instance, step)
    way, slopes = splat3(step), _slopes(step)
    stack, entries = local_ints(STACK_SIZE), local_floats(STACK_SIZE)
    stack[0], entries[0], size = 0, 0.0, 1
    while size:
        size -= 1
        child = stack[size]
        if entries[size] > far:
            continue
        if child >= 0:
            size = _push_entered(tree.nodes[child], start, slopes, far, stack, entries, size)
            continue
        leaf = tree.leaves[~child]
        corner = load_vec(leaf["corners"], 0)
        to_second = subtract(load_vec(leaf["corners"], 3), corner)
        to_third, offset = subtract(load_vec(leaf["corners"], 6), corner), subtract(corner, start)
        normal, moment = cross(to_second, to_third), cross(offset, way)
        inverse = 1.0 / dot(normal, way)
        second, third = dot(moment, to_third) * inverse, -dot(moment, to_second) * inverse
        distance = dot(normal, offset) * inverse
        met = (minimum(minimum(second, third), 1.0 - second - third) >= -1e-3) & (distance > 0.0)
        waiting = bits_of(met) & leaf["used"] & ~leaf["cutout"]
        if beam.mode != _SIGHT:
            waiting &= leaf["casts"] & ~(leaf["sky"] | leaf["frosted"])
        while waiting:
            slot = lowest_bit(waiting)
            waiting &= waiting - 1
            if lane(distance, slot) < far and _try_face(beam, instance, leaf, slot, ray, out):
                far = f64(lane(distance, slot))
                if beam.mode == _SIGHT:
                    return far
    return far


@kernel
def _find_occluder(tlas: Tlas, beam: BoxBeam, ray: Triple, out: Doubles) -> bool:
    origin, step = _ray_of(beam, ray)
    start, slopes = splat3(from_origin(tlas.solid, origin)), _slopes(step)
    stack, entries = local_ints(STACK_SIZE), local_floats(STACK_SIZE)
    stack[0], entries[0], size = 0, 0.0, 1
    whole = far = beam.last - beam.first
    while size and not (beam.mode == _SIGHT and far < whole):
        size -= 1
        child = stack[size]
        if entries[size] > far:
            continue
        if child >= 0:
            size = _push_entered(tlas.solid[child], start, slopes, far, stack, entries, size)
            continue
        instance = tlas.instances[~child]
        is_level = not instance["has_kind"] and instance["id"] != beam.skip
        if is_level and is_present(tlas, ~child):
            far = _search_mesh(beam, instance, ray, far, out)
    return far < whole


@kernel
def _ray_at(polygons: Doubles, at: int, corner: int) -> Triple:
    return polygons[at + 1 + 2 * corner], polygons[at + 2 + 2 * corner], 1.0


@kernel
def _append(polygons: Doubles, at: int, count: int, u: float, v: float) -> int:
    polygons[at + 1 + 2 * count], polygons[at + 2 + 2 * count] = u, v
    return count + 1


@subroutine
def _clip(polygons: Doubles, source: int, target: int, line: Triple) -> None:
    """Keeps the part where the line is positive (Sutherland and Hodgman, 1974)."""
    corners, count = i64(polygons[source]), 0
    last = _ray_at(polygons, source, max(corners - 1, 0))
    before = dot3(line, last)
    for corner in range(corners):
        ray = _ray_at(polygons, source, corner)
        side = dot3(line, ray)
        if (side > 0) != (before > 0) and count < _POLYGON // 2 - 1:
            u, v, _ = plus3(last, scale3(minus3(ray, last), before / (before - side)))
            count = _append(polygons, target, count, u, v)
        if side > 0 and count < _POLYGON // 2 - 1:
            count = _append(polygons, target, count, ray[0], ray[1])
        last, before = ray, side
    polygons[target] = count


@kernel
def _crosses(polygons: Doubles, at: int, line: Triple) -> bool:
    least = 0.0
    for corner in range(i64(polygons[at])):
        least = min(least, dot3(line, _ray_at(polygons, at, corner)))
    return least < -_TOLERANCE


@kernel
def _copy(polygons: Doubles, source: int, target: int) -> None:
    for index in range(1 + 2 * i64(polygons[source])):
        polygons[target + index] = polygons[source + index]


@kernel
def _start(beam: BoxBeam, sides: Doubles, polygons: Doubles) -> None:
    """Writes the rectangle round the box as polygon 2, less what is outside `sides`."""
    left = top = np.inf
    right = bottom = -np.inf
    for index in range(4):
        corner, face = beam.high if index & 1 else beam.low, beam.high if index & 2 else beam.low
        u, v, w = _projected(beam, (corner[0], corner[1], face[2]))
        left, right = min(left, u / w - SLACK), max(right, u / w + SLACK)
        top, bottom = min(top, v / w - SLACK), max(bottom, v / w + SLACK)
    at, polygons[0] = 0, 4
    for index in range(4):
        _append(polygons, 0, index, right if 0 < index < 3 else left, bottom if index > 1 else top)
    for first in range(0, len(sides), 3):
        line = _to_beam(beam.axis, beam.sign, triple_of(sides[first:]))
        if _crosses(polygons, at, line):
            _clip(polygons, at, _POLYGON - at, line)
            at = _POLYGON - at
    _copy(polygons, at, 2 * _POLYGON)


@kernel
def _add_end(beam: BoxBeam, polygons: Doubles, at: int, occluder: Doubles, reach: Doubles) -> None:
    """Grows `reach` to hold the place where a polygon's light ends: on `occluder`, unless that is
    empty. Light that ends before the box adds nothing."""
    corners, passes, is_open = i64(polygons[at]), False, not len(occluder)
    for corner in range(0 if is_open else corners):
        depth = _depth_of(occluder, _ray_at(polygons, at, corner))
        passes |= depth > beam.low[2]
        is_open |= not beam.first - 1 <= depth <= beam.last
    for corner in range(corners if passes or is_open else 0):
        ray = _ray_at(polygons, at, corner)
        depth = beam.last if is_open else _depth_of(occluder, ray)
        point = plus3(beam.apex, _point_on(beam, ray[0], ray[1], depth))
        for axis in range(3):
            reach[axis] = min(reach[axis], point[axis])
            reach[axis + 3] = max(reach[axis + 3], point[axis])


@kernel
def _depth_of(occluder: Doubles, ray: Triple) -> float:
    return dot3(triple_of(occluder[_DEPTH:]), ray) / dot3(triple_of(occluder[_DEPTH + 3 :]), ray)


@subroutine
def cover(tlas: Tlas, beam: BoxBeam, sides: Doubles, out: Doubles) -> tuple[bool, int]:
    """Whether level geometry stops all of a narrow beam, and how many triangles were used.

    `sides` are the normals of planes through the apex, outside which rays do not matter. For sight,
    `out` gets the corners of those triangles from the apex, nine numbers each. For light, it is a
    box, which grows to hold every place where a ray that has reached the beam's box ends.
    """
    polygons = local_floats(_POLYGON_FLOATS).view(np.float64)
    occluder = local_floats(_OCCLUDER_FLOATS).view(np.float64)
    _start(beam, sides, polygons)
    top, used, closed = 3 * _POLYGON, 0, True
    while top > 2 * _POLYGON:
        top -= _POLYGON
        corners, middle = i64(polygons[top]), (0.0, 0.0, 0.0)
        if not corners:
            continue
        for corner in range(corners):
            middle = plus3(middle, _ray_at(polygons, top, corner))
        middle = middle[0] / corners, middle[1] / corners, 1.0
        has_room = corners <= _MOST_CORNERS and top + 4 * _POLYGON <= len(polygons)
        if not (
            has_room and used < MOST_OCCLUDERS and _find_occluder(tlas, beam, middle, occluder)
        ):
            if beam.mode == _SIGHT:
                return False, used
            closed = False
            _add_end(beam, polygons, top, occluder[:0], out)
            continue
        _copy(polygons, top, 0)
        at = 0
        for first in range(_LINES, _DEPTH, 3):
            line = triple_of(occluder[first:])
            if _crosses(polygons, at, line):
                _clip(polygons, at, top, scale3(line, -1.0))
                _clip(polygons, at, _POLYGON - at, line)
                top, at = top + _POLYGON, _POLYGON - at
        if beam.mode == _SIGHT:
            for index in range(9):
                out[9 * used + index] = occluder[_CORNERS + index]
        else:
            _add_end(beam, polygons, at, occluder, out)
        used += 1
    return closed, used
