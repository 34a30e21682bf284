"""What stands in a sound's way: a TLAS of its own, and the faces near a line or a box.

Figures, open doors, openwork and mist are no barriers. Every face has two sides.
"""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Bools, Doubles, Ints, Longs, Record, Records, Triple
from keeneye.jit.kernel import entry, f64, i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    LANES,
    bits_of,
    count_bits,
    floor,
    lane_numbers,
    load,
    local_ints,
    lowest_bit,
    maximum,
    minimum,
    select,
    to_float,
)
from keeneye.jit.vec3 import dot3, minus3, plus3, triple_of
from keeneye.jit.vec3x8 import Vec3x8, add, load_vec, multiply, rotate, splat3, subtract
from keeneye.percepts.evidence import kind_code
from keeneye.scene.snapshot import Snapshot
from keeneye.spatial.blas import geometry_at
from keeneye.spatial.bvh import STACK_SIZE, outer_bound
from keeneye.spatial.material_table import SOLID, Barycentric, alpha_and_transmission, no_blur
from keeneye.spatial.passable import passable_materials
from keeneye.spatial.tlas import (
    CLEAR_LAYER,
    INSTANCE,
    BuiltTlas,
    build_tlas,
    from_origin,
    scaled_and_rotated,
    tlas_at,
)

# What a face is to a sound. A path through the air may cross a door or a pane, but no wall.
NO_BARRIER, WALL, DOOR, PANE = range(4)
DOOR_OVERLAP = 0.05  # metres that a door is widened on each side, to seal the gap round it

NEAR_LEAF = np.dtype([("row", "i4"), ("layer", "i4"), ("leaf", "i4")])

_SAMPLES, _LEAST_HOLES = 32, 4  # A cut-out face with holes at this many of its samples is openwork.
_NO_BOXES = np.zeros((0, 6))


class Barriers(NamedTuple):
    """As kernels read them."""

    tlas: int  # its address
    roles: Ints  # by row: NO_BARRIER, WALL or DOOR
    first_materials: Ints  # by row: where its materials start in `passable`, if it has clear faces
    passable: Bools
    leaves: Records  # scratch, of NEAR_LEAF
    needed: Longs  # one number: the most leaves that there ever were to list


class _SweptCube(NamedTuple):
    """A cube that moves along a line, in the axes of a hierarchy."""

    start: Triple
    span: Triple
    half: float  # of its side


class BarrierSet:
    """Follows the snapshots of a world, and keeps alive what `barriers` points to."""

    def __init__(self) -> None:
        self.barriers: Barriers
        self._last: Snapshot | None = None
        self._built: BuiltTlas | None = None
        self._rows: Longs = np.zeros(0, np.int64)  # in the last snapshot
        self._roles: Ints = np.zeros(0, np.int32)
        self._leaves, self._needed = np.empty(256, NEAR_LEAF), np.zeros(1, np.int64)

    def follow(self, snapshot: Snapshot) -> Doubles:
        """Returns boxes (n, 6) that hold all that has changed, then and now."""
        last, frame, rows, roles = self._last, snapshot.frame, self._rows, self._roles
        same_cast = last is not None and last.kind_codes is snapshot.kind_codes
        if not same_cast:
            rows = np.flatnonzero(~np.isin(frame.ids, snapshot.figures))
        if last is None or not same_cast or last.observed is not snapshot.observed:
            roles = _roles_of(snapshot, rows)
        elif last.frame is frame:
            return _NO_BOXES
        then = np.zeros(0, INSTANCE) if last is None else last.frame.instances
        boxes = np.empty((len(self._rows) + len(rows), 6))
        count = _list_changes(then, self._rows, self._roles, frame.instances, rows, roles, boxes)
        if count or last is None:
            self._place(snapshot, rows, roles)
        self._last, self._rows, self._roles = snapshot, rows, roles
        return boxes[:count]

    def make_room(self) -> bool:
        """Enlarges the scratch if a kernel has found it too small, and returns whether it had."""
        if self._needed[0] <= len(self._leaves):
            return False
        self._leaves = np.empty(2 * self._needed[0], NEAR_LEAF)
        self.barriers = self.barriers._replace(leaves=self._leaves)
        return True

    def _place(self, snapshot: Snapshot, rows: Longs, roles: Ints) -> None:
        instances = snapshot.frame.instances.take(rows)
        _widen_doors(instances, roles)
        self._built, self._shapes = build_tlas(instances, self._built), snapshot.frame.shapes
        clear = np.flatnonzero(instances["layers"] & CLEAR_LAYER)
        flags = [passable_materials(each.mesh) for each in snapshot.identities[rows[clear]]]
        starts = np.zeros(len(rows), np.int32)
        starts[clear] = np.cumsum([0, *map(len, flags)])[:-1]
        passable = np.concatenate([np.zeros(0, np.bool_), *flags])
        address = self._built.tlas.address
        self.barriers = Barriers(address, roles, starts, passable, self._leaves, self._needed)


def _roles_of(snapshot: Snapshot, rows: Longs) -> Ints:
    roles = np.full(len(rows), WALL, np.int32)
    doors = np.flatnonzero(snapshot.kind_codes[rows, 0] == kind_code("door"))
    told = [snapshot.observed.get(each, {}) for each in snapshot.frame.ids[rows[doors]].tolist()]
    roles[doors] = [NO_BARRIER if each.get("open") else DOOR for each in told]
    return roles


@kernel
def _differ(then: Record, now: Record) -> bool:
    differs = then["geometry"] != now["geometry"] or then["opacity"] != now["opacity"]
    differs |= then["rotation"][3] != now["rotation"][3]
    for axis in range(3):
        differs |= then["position"][axis] != now["position"][axis]
        differs |= then["rotation"][axis] != now["rotation"][axis]
        differs |= then["scale"][axis] != now["scale"][axis]
    return bool(differs)


@entry
def _list_changes(
    then: Records,
    old_rows: Longs,
    old_roles: Ints,
    now: Records,
    rows: Longs,
    roles: Ints,
    boxes: Doubles,
) -> int:
    """Merges two lists in the order of their ids, and lists the bounds of whatever differs."""
    old = new = count = 0
    while old < len(old_rows) or new < len(rows):
        before = i64(then[old_rows[old]]["id"]) if old < len(old_rows) else 2**31
        after = i64(now[rows[new]]["id"]) if new < len(rows) else 2**31
        differs = before != after or old_roles[old] != roles[new]
        if differs or (roles[new] != NO_BARRIER and _differ(then[old_rows[old]], now[rows[new]])):
            for side in range(6):
                if before <= after:
                    boxes[count, side] = then[old_rows[old]]["bounds"][side]
                if after <= before:
                    boxes[count + (before == after), side] = now[rows[new]]["bounds"][side]
            count += 1 + (before == after)
        old, new = old + (before <= after), new + (after <= before)
    return count


@entry
def _widen_doors(instances: Records, roles: Ints) -> None:
    for row in range(len(instances)):
        door = instances[row]
        if roles[row] != DOOR or not len(geometry_at(door["geometry"]).solid.leaves):
            continue
        bounds = geometry_at(door["geometry"]).solid.nodes[0]["bounds"]
        for axis in range(3):
            low, high = f64(outer_bound(bounds, axis)), f64(outer_bound(bounds, axis + 3))
            size = (high - low) * abs(door["scale"][axis])
            growth = door["scale"][axis] * 2 * DOOR_OVERLAP / size if size > 0.3 else 0.0
            door["scale"][axis] += growth
            for outer in range(3):
                door["position"][outer] -= door["axes"][outer, axis] * growth * (low + high) / 2


@kernel
def _slab(node: Record, sweep: _SweptCube, scale: Triple, axis: int) -> tuple[F8, F8]:
    """The shares of the sweep between which it overlaps each child along one axis."""
    start, span = sweep.start[axis], sweep.span[axis]
    reach = sweep.half + 1e-6 * (abs(start) + abs(span))  # more than float32 rounding
    a, b = load(node["bounds"], axis) * scale[axis], load(node["bounds"], axis + 3) * scale[axis]
    slope = 1 / span if abs(span) > 1e-12 else 1e12
    low, high = (minimum(a, b) - (start + reach)) * slope, (maximum(a, b) - (start - reach)) * slope
    return minimum(low, high), maximum(low, high)


@kernel
def _push_children(node: Record, sweep: _SweptCube, scale: Triple, stack: Ints, size: int) -> int:
    x, y, z = (
        _slab(node, sweep, scale, 0),
        _slab(node, sweep, scale, 1),
        _slab(node, sweep, scale, 2),
    )
    enters = maximum(maximum(x[0], y[0]), maximum(z[0], 0.0))
    leaves = minimum(minimum(x[1], y[1]), minimum(z[1], 1.0))
    waiting = bits_of(enters <= leaves) & i64(node["used"])
    while waiting:
        stack[size] = node["children"][lowest_bit(waiting)]
        waiting &= waiting - 1
        size += 1
    return size


@kernel
def _taxicab(axis: Triple) -> float:
    return abs(axis[0]) + abs(axis[1]) + abs(axis[2])


@kernel
def _list_instance(barriers: Barriers, row: int, layer: int, sweep: _SweptCube, count: int) -> int:
    instance = tlas_at(barriers.tlas).instances[row]
    geometry, axes = geometry_at(instance["geometry"]), instance["axes"]
    x, y, z = triple_of(axes[:, 0]), triple_of(axes[:, 1]), triple_of(axes[:, 2])
    start, span = minus3(sweep.start, triple_of(instance["position"])), sweep.span
    half = sweep.half * max(_taxicab(x), _taxicab(y), _taxicab(z))
    own = _SweptCube(
        (dot3(x, start), dot3(y, start), dot3(z, start)),
        (dot3(x, span), dot3(y, span), dot3(z, span)),
        half,
    )
    scale, stack = triple_of(instance["scale"]), local_ints(STACK_SIZE)
    nodes = geometry.clear.nodes if layer else geometry.solid.nodes
    stack[0], size = 0, 1
    while size:
        size -= 1
        child = stack[size]
        if child >= 0:
            size = _push_children(nodes[child], own, scale, stack, size)
            continue
        if count < len(barriers.leaves):
            near = barriers.leaves[count]
            near["row"], near["layer"], near["leaf"] = row, layer, ~child
        count += 1
    return count


@subroutine
def list_leaves(barriers: Barriers, start: Triple, span: Triple, half: float) -> int:
    """Lists the leaves that a cube may meet as it moves by `span`, and counts those that fit."""
    tlas, stack, count = tlas_at(barriers.tlas), local_ints(STACK_SIZE), 0
    sweep = _SweptCube(start, span, half)
    for layer in range(2):
        nodes = tlas.clear if layer else tlas.solid
        own = _SweptCube(from_origin(nodes, start), span, sweep.half)
        stack[0], size = 0, 1
        while size:
            size -= 1
            child = i64(stack[size])
            if child >= 0:
                size = _push_children(nodes[child], own, (1.0, 1.0, 1.0), stack, size)
            elif barriers.roles[~child] != NO_BARRIER:
                # A faded entity is only in the clear layer, with its solid faces too.
                first = 0 if tlas.instances[~child]["opacity"] < 1 else layer
                for faces in range(first, layer + 1):
                    count = _list_instance(barriers, ~child, faces, sweep, count)
    barriers.needed[0] = max(barriers.needed[0], count)
    return min(count, len(barriers.leaves))


@kernel
def leaf_of(instance: Record, near: Record) -> Record:
    geometry = geometry_at(instance["geometry"])
    return (geometry.clear.leaves if near["layer"] else geometry.solid.leaves)[near["leaf"]]


@kernel
def corners_of(instance: Record, leaf: Record, base: Triple) -> tuple[Vec3x8, Vec3x8, Vec3x8]:
    """Those of a leaf's faces in the world, relative to `base`."""
    corners, axes, stretch = leaf["corners"], instance["axes"], splat3(instance["scale"])
    anchor = triple_of(corners[:, 0])
    placed = plus3(scaled_and_rotated(instance, anchor), triple_of(instance["position"]))
    shift, origin = splat3(minus3(placed, base)), splat3(anchor)
    return (
        add(rotate(axes, multiply(subtract(load_vec(corners, 0), origin), stretch)), shift),
        add(rotate(axes, multiply(subtract(load_vec(corners, 3), origin), stretch)), shift),
        add(rotate(axes, multiply(subtract(load_vec(corners, 6), origin), stretch)), shift),
    )


@subroutine
def _role_of_cutout(address: int, face: int) -> int:
    """Judged by the whole face, since exporters mark many a solid wall as cut out."""
    table, holes, solids = geometry_at(address).material_table, 0, 0
    for first in range(0, _SAMPLES, LANES):
        # Roberts' R2 sequence, folded into the triangle.
        number = to_float(lane_numbers() + (first + 1))
        u, v = number * 0.7548777, number * 0.5698403
        u, v = u - floor(u), v - floor(v)
        beyond = u + v > 1.0
        points = Barycentric(face, select(beyond, 1.0 - u, u), select(beyond, 1.0 - v, v))
        alpha, transmission = alpha_and_transmission(table, points, no_blur())
        holes += count_bits(bits_of(alpha < 0.05))
        solids += count_bits(bits_of(alpha * (1.0 - transmission) >= SOLID))
    return NO_BARRIER if holes >= _LEAST_HOLES else WALL if 2 * solids > _SAMPLES else PANE


@kernel
def role_of(barriers: Barriers, instance: Record, near: Record, leaf: Record, slot: int) -> int:
    face, role = i64(leaf["faces"][slot]), WALL
    if near["layer"]:
        table = geometry_at(instance["geometry"]).material_table
        material = table.face_materials[face]
        is_mist = barriers.passable[barriers.first_materials[near["row"]] + material]
        # A cut-out is in the solid layer too.
        role = NO_BARRIER if is_mist or table.materials[material]["cutout"] else PANE
    elif leaf["cutout"] >> slot & 1:
        role = _role_of_cutout(i64(instance["geometry"]), face)
    if role == NO_BARRIER:
        return role
    if barriers.roles[near["row"]] == DOOR:
        return DOOR
    return PANE if instance["opacity"] < 1 or leaf["frosted"] >> slot & 1 else role
