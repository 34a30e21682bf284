"""Traces packets of eight rays through a TLAS.

Boxes get the slab test. The triangle test is that of Möller and Trumbore (1997), widened by its
own rounding error so that no ray slips between neighbours.
"""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Floats, Ints, Record, Triple
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    I8,
    LANES,
    M8,
    as_bits,
    bits_of,
    from_bits,
    least,
    local_floats,
    local_ints,
    lowest_bit,
    maximum,
    minimum,
    select,
    splat,
    splat_int,
    store,
)
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    cross,
    dot,
    grey,
    load_vec,
    multiply,
    scale,
    splat3,
    splat_stored,
    store_vec,
    subtract,
    taxicab,
)
from keeneye.spatial.blas import geometry_at
from keeneye.spatial.bvh import STACK_SIZE
from keeneye.spatial.material_table import Barycentric, blocks_sight
from keeneye.spatial.tlas import (
    SKY_TRIANGLE,
    SOLID_LAYER,
    Tlas,
    anchor_of,
    from_origin,
    ids_of_face,
    is_mirrored,
    is_present,
)

FARTHEST = 1e12  # stands for infinity, whose products with zero would be NaN
_ROUNDING = 4e-7  # a few units in the last place of a float32
THINNEST = 1e-5  # metres: a plane this near a ray's origin is edge-on, and is skipped

# SHADOW finds any hit, and the others the nearest. For all but SIGHT, the sky is open, frosted
# glass is only a layer, and every face has two sides. SHADOW and CASTER pass through the faces that
# cast no shadow.
SIGHT, LIGHT, SHADOW, CASTER = range(4)


class Rays(NamedTuple):
    """A lane whose `far` is not above its `near` is idle."""

    base: Triple  # origins are relative to this, which keeps them small
    origin: Vec3x8
    direction: Vec3x8  # of unit length
    near: F8
    far: F8


class Hits(NamedTuple):
    """Where nothing is hit, the distance is the ray's `far` and the id is 0. So is the sky's id."""

    distance: F8
    ids: I8
    triangle_ids: I8


class RayQuery(NamedTuple):
    layer: int  # SOLID_LAYER or CLEAR_LAYER
    mode: int
    skip: int  # entities that are not there, or 0
    also_skip: int


class _Slabs(NamedTuple):
    """A ray meets the plane at a box's bound b at distance b x `slope` - the offset."""

    slope: Vec3x8
    low_offset: Vec3x8
    high_offset: Vec3x8


@kernel
def sight_query(layer: int, skip: int, also_skip: int) -> RayQuery:
    return RayQuery(layer, SIGHT, skip, also_skip)


@kernel
def shadow_query(skip: int, also_skip: int) -> RayQuery:
    return RayQuery(SOLID_LAYER, SHADOW, skip, also_skip)


@kernel
def bounce_query() -> RayQuery:
    """For bounced light, which even a face that casts no shadow stops."""
    return RayQuery(SOLID_LAYER, LIGHT, 0, 0)


@kernel
def admits(query: RayQuery, tlas: Tlas, row: int) -> bool:
    entity = tlas.instances[row]["id"]
    return bool(entity != query.skip and entity != query.also_skip and is_present(tlas, row))


@kernel
def rays_from(base: Triple, direction: Vec3x8, far: F8) -> Rays:
    """Rays that all start at `base`."""
    return Rays(base, grey(splat(0.0)), direction, splat(0.0), far)


@kernel
def with_span(rays: Rays, near: F8, far: F8) -> Rays:
    return Rays(rays.base, rays.origin, rays.direction, near, far)


@kernel
def only(rays: Rays, wanted: M8) -> Rays:
    """The same rays, with the other lanes idle."""
    return with_span(rays, rays.near, select(wanted, rays.far, -1.0))


@kernel
def only_hits(hits: Hits, wanted: M8) -> Hits:
    """The same hits, with the other lanes made misses."""
    return Hits(hits.distance, select(wanted, hits.ids, 0), hits.triangle_ids)


@kernel
def choose_hits(mask: M8, a: Hits, b: Hits) -> Hits:
    distance, ids = select(mask, a.distance, b.distance), select(mask, a.ids, b.ids)
    return Hits(distance, ids, select(mask, a.triangle_ids, b.triangle_ids))


@kernel
def no_hits(rays: Rays) -> Hits:
    return Hits(rays.far, splat_int(0), splat_int(0))


@kernel
def _slab(origin: F8, direction: F8, stretch: F8, margin: F8) -> Vec3x8:
    slope = 1.0 / select(abs(direction) > 1e-18, direction, 1e-18)
    outward = select(stretch < 0.0, -margin, margin)
    return Vec3x8(slope * stretch, slope * (origin + outward), slope * (origin - outward))


@kernel
def _slabs(origin: Vec3x8, direction: Vec3x8, stretch: Vec3x8) -> _Slabs:
    margin = taxicab(origin) * _ROUNDING + 1e-7
    x = _slab(origin.x, direction.x, stretch.x, margin)
    y = _slab(origin.y, direction.y, stretch.y, margin)
    z = _slab(origin.z, direction.z, stretch.z, margin)
    return _Slabs(Vec3x8(x.x, y.x, z.x), Vec3x8(x.y, y.y, z.y), Vec3x8(x.z, y.z, z.z))


@kernel
def _span_in_box(slabs: _Slabs, low: Vec3x8, high: Vec3x8) -> tuple[F8, F8]:
    a = subtract(multiply(low, slabs.slope), slabs.low_offset)
    b = subtract(multiply(high, slabs.slope), slabs.high_offset)
    enters = maximum(maximum(minimum(a.x, b.x), minimum(a.y, b.y)), minimum(a.z, b.z))
    leaves = minimum(minimum(maximum(a.x, b.x), maximum(a.y, b.y)), maximum(a.z, b.z))
    return enters * (1 - 1e-5), leaves * (1 + 1e-5)


@kernel
def _push_children(
    node: Record, slabs: _Slabs, near: F8, far: F8, stack: Ints, entries: Floats, size: int
) -> int:
    """Stacks the children that any ray enters, the nearest on top, and returns the new size."""
    bounds, bottom, waiting = node["bounds"], size, i64(node["used"])
    while waiting:
        slot = lowest_bit(waiting)
        waiting &= waiting - 1
        low = Vec3x8(splat(bounds[0, slot]), splat(bounds[1, slot]), splat(bounds[2, slot]))
        high = Vec3x8(splat(bounds[3, slot]), splat(bounds[4, slot]), splat(bounds[5, slot]))
        enters, leaves = _span_in_box(slabs, low, high)
        enters = maximum(enters, near)
        passes = enters <= minimum(leaves, far)
        if bits_of(passes):
            entry, at = least(select(passes, enters, np.inf)), size
            while at > bottom and entries[at - 1] < entry:
                stack[at], entries[at] = stack[at - 1], entries[at - 1]
                at -= 1
            stack[at], entries[at] = node["children"][slot], entry
            size += 1
    return size


@kernel
def _remaining_range(hits: Hits, mode: int) -> F8:
    """How far each ray still needs to look."""
    return select(hits.ids == 0, hits.distance, -1.0) if mode == SHADOW else hits.distance


@kernel
def _keep_nearer(hits: Hits, found: M8, other: Hits) -> Hits:
    """`other` where it is `found` and nearer. A tie goes to the greater triangle id."""
    tie = (other.distance == hits.distance) & (other.triangle_ids > hits.triangle_ids)
    tie &= (hits.ids != 0) | (hits.triangle_ids == SKY_TRIANGLE)
    return choose_hits(found & ((other.distance < hits.distance) | tie), other, hits)


@kernel
def _hit_leaf(
    instance: Record, leaf: Record, anchor: Vec3x8, rays: Rays, hits: Hits, mode: int
) -> Hits:
    """`rays` are in the instance's axes, unscaled, and relative to the mesh's point `anchor`."""
    stretch, setup = splat3(instance["scale"]), local_floats(112)
    corner = multiply(subtract(load_vec(leaf["corners"], 0), anchor), stretch)
    to_second = subtract(multiply(subtract(load_vec(leaf["corners"], 3), anchor), stretch), corner)
    to_third = subtract(multiply(subtract(load_vec(leaf["corners"], 6), anchor), stretch), corner)
    normal = cross(to_second, to_third)
    # The eight triangles are set up at once. Each is then broadcast and tested against eight rays.
    store_vec(setup, 0, corner)
    store_vec(setup, 3 * LANES, to_second)
    store_vec(setup, 6 * LANES, to_third)
    store_vec(setup, 9 * LANES, normal)
    size = taxicab(to_second) + taxicab(to_third)
    store(setup, 12 * LANES, size * _ROUNDING)
    store(setup, 13 * LANES, taxicab(normal) * THINNEST)
    mirrored = is_mirrored(instance)
    waiting = (
        leaf["used"] & ~(leaf["sky"] | leaf["frosted"]) if mode != SIGHT else i64(leaf["used"])
    )
    if mode >= SHADOW:
        waiting &= leaf["casts"]
    # A face thinner than rounding has no plane to speak of, and its neighbours cover for it.
    waiting &= bits_of(taxicab(normal) > size * (size + taxicab(corner)) * (_ROUNDING / 4))
    while waiting:
        slot = lowest_bit(waiting)
        waiting &= waiting - 1
        offset = subtract(splat_stored(setup, slot), rays.origin)
        normal = splat_stored(setup, 9 * LANES + slot)
        approach, height = dot(normal, rays.direction), dot(normal, offset)
        inverse = 1.0 / approach
        distance = height * inverse
        found = (distance > rays.near) & (distance <= hits.distance)
        if not bits_of(found):  # Most planes in a shadow ray's way lie behind it or past its lamp.
            continue
        moment = cross(offset, rays.direction)
        second = dot(moment, splat_stored(setup, 6 * LANES + slot)) * inverse
        third = -dot(moment, splat_stored(setup, 3 * LANES + slot)) * inverse
        tolerance = minimum(taxicab(offset) * abs(inverse) * setup[12 * LANES + slot], 0.5)
        found &= minimum(minimum(second, third), 1.0 - second - third) >= -tolerance
        if not bits_of(found):
            continue
        face = i64(leaf["faces"][slot])
        if mode == SIGHT:
            found &= abs(height) > setup[13 * LANES + slot]
        if leaf["one_sided"] >> slot & 1 and mode == SIGHT:
            found &= (approach < 0.0) ^ mirrored
        if leaf["cutout"] >> slot & 1:
            table = geometry_at(instance["geometry"]).material_table
            found &= blocks_sight(table, Barycentric(face, second, third))
        entity, triangle_id = ids_of_face(instance, leaf, slot)
        hits = _keep_nearer(hits, found, Hits(distance, splat_int(entity), splat_int(triangle_id)))
    return hits


@kernel
def _unrotate(instance: Record, vector: Vec3x8) -> Vec3x8:
    axes = instance["axes"]
    level = add(scale(splat3(axes[0]), vector.x), scale(splat3(axes[1]), vector.y))
    return add(level, scale(splat3(axes[2]), vector.z))


@subroutine
def trace_instance(instance: Record, rays: Rays, hits: Hits, solid: bool, mode: int) -> Hits:
    """`hits`, improved by the instance's solid faces or else by its clear ones."""
    geometry = geometry_at(instance["geometry"])
    tree = geometry.solid if solid else geometry.clear
    anchor, shift = anchor_of(instance, tree.nodes[0], rays.base)
    origin = _unrotate(instance, subtract(rays.origin, splat3(shift)))
    local = Rays(rays.base, origin, _unrotate(instance, rays.direction), rays.near, rays.far)
    stretch = splat3(instance["scale"])
    slabs = _slabs(add(origin, multiply(splat3(anchor), stretch)), local.direction, stretch)
    stack, entries = local_ints(STACK_SIZE), local_floats(STACK_SIZE)
    stack[0], entries[0], size = 0, 0.0, 1
    reach = _remaining_range(hits, mode)
    while size:
        size -= 1
        child = stack[size]
        if not bits_of(reach >= entries[size]):
            continue
        if child >= 0:
            size = _push_children(tree.nodes[child], slabs, rays.near, reach, stack, entries, size)
        else:
            hits = _hit_leaf(instance, tree.leaves[~child], splat3(anchor), local, hits, mode)
            reach = _remaining_range(hits, mode)
    return hits


@kernel
def _trace_faded(instance: Record, rays: Rays, hits: Hits, mode: int) -> Hits:
    """An entity with an opacity is one layer, where it is first met, however many faces it has."""
    whole = with_span(rays, splat(0.0), rays.far)
    first = trace_instance(instance, whole, no_hits(rays), True, mode)
    return _keep_nearer(hits, (first.ids != 0) & (first.distance > rays.near), first)


@kernel
def trace(tlas: Tlas, rays: Rays, query: RayQuery) -> Hits:
    """The nearest hit of each ray in one layer of the TLAS."""
    return _trace(tlas, rays, query, splat_int(0))


@kernel
def trace_on(tlas: Tlas, rays: Rays, query: RayQuery, last: Hits) -> Hits:
    """The next hit after `last`, for the rays that had one."""
    near = select(last.ids != 0, last.distance, FARTHEST)
    return _trace(tlas, with_span(rays, near, rays.far), query, last.ids)


@kernel
def _resumed(rays: Rays, last: I8, entity: int) -> Rays:
    """Rays that go on from a hit on `last`. That entity is left well behind, so that two faces at
    an edge count once. Another entity at the very same distance still counts, if it lost the tie.
    """
    near = select(last > entity, from_bits(as_bits(rays.near) - 1), rays.near)  # the float below
    near = select(last == entity, rays.near * (1 + 1e-5) + 1e-5, near)
    return with_span(rays, near, rays.far)


@subroutine
def _trace(tlas: Tlas, rays: Rays, query: RayQuery, last: I8) -> Hits:
    solid = query.layer == SOLID_LAYER
    nodes = tlas.solid if solid else tlas.clear
    origin = add(rays.origin, splat3(from_origin(nodes, rays.base)))
    slabs = _slabs(origin, rays.direction, grey(splat(1.0)))
    stack, entries = local_ints(STACK_SIZE), local_floats(STACK_SIZE)
    stack[0], entries[0], size = 0, 0.0, 1
    hits = no_hits(rays)
    while size:
        size -= 1
        child, reach = stack[size], _remaining_range(hits, query.mode)
        if not bits_of(reach >= entries[size]):
            continue
        if child >= 0:
            size = _push_children(nodes[child], slabs, rays.near, reach, stack, entries, size)
            continue
        instance = tlas.instances[~child]
        if admits(query, tlas, ~child):
            own = _resumed(rays, last, instance["id"])
            hits = trace_instance(instance, own, hits, solid, query.mode)
            if instance["opacity"] < 1:
                hits = _trace_faded(instance, own, hits, query.mode)
    return hits
