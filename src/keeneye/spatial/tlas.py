"""The top-level acceleration structure (TLAS): BVHs over instances, each of which places a BLAS.

The faces of all instances are numbered in turn. A face's number is its triangle id, which is what
a visibility buffer or a ray's hit records beside the entity's id.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keeneye.core.arrays import Bools, Doubles, Floats, Ints, Record, Records, Triple
from keeneye.core.checks import LARGEST
from keeneye.core.errors import InputError
from keeneye.jit.indirect import floats_at
from keeneye.jit.kernel import entry, f32, f64, i64, kernel
from keeneye.jit.pinned import Pinned, PinnedLayout
from keeneye.jit.simd import LANES
from keeneye.jit.vec3 import dot3, minus3, plus3, rotate3, scale3, triple_of, write_rotation
from keeneye.spatial import bvh
from keeneye.spatial.blas import BOX, DEFERRED, unposed_at
from keeneye.spatial.material_table import SOLID

INSTANCE = np.dtype(
    [
        ("position", "f8", 3),
        ("rotation", "f8", 4),
        ("scale", "f8", 3),
        ("velocity", "f8", 3),
        ("angular_velocity", "f8", 3),  # degrees a second
        ("color", "f8", 3),  # sRGB; negative where the materials keep their own colours
        ("emission", "f8", 3),  # sRGB
        ("opacity", "f8"),
        ("id", "i4"),
        ("has_kind", "i4"),
        ("geometry", "i8"),  # the address of its BLAS
        # The rest are derived by `build_tlas`.
        ("axes", "f8", (3, 3)),  # the rotation as a matrix
        ("bounds", "f8", 6),  # in the world: the lowest corner, and the highest
        ("first_triangle", "i4"),  # the triangle id of its face 0
        ("layers", "i4"),  # SOLID_LAYER | CLEAR_LAYER, for the BVHs that it is in
    ],
    align=True,
)
SOLID_LAYER, CLEAR_LAYER = 1, 2
SKY_TRIANGLE = -1  # the triangle id of every sky face, so that the sky loses any tie in depth

# Refitted boxes grow loose as things move. A hierarchy is rebuilt when the mean of its nodes has
# this many times the area that it was built with. In a sum of areas, a level would hide a crowd.
_LOOSEST = 2.0
_LEAST_AREA = 1.0  # square metres
# A hierarchy's float32 bounds are relative to a multiple of this many metres, near its instances.
_ORIGIN_STEP = 1024.0
ROUNDING = 3e-7  # a bound on the relative error of a few float32 operations


class Tlas(NamedTuple):
    """Instances in the order of their ids. A leaf of either hierarchy is an instance's row."""

    instances: Records
    solid: Records  # the nodes over what blocks sight
    clear: Records  # the nodes over what has see-through layers
    absent: Bools  # by row, the instances to pass over; empty if there are none


_NONE_ABSENT = np.zeros(0, np.bool_)
_LAYOUT = PinnedLayout(
    Tlas(np.zeros(0, INSTANCE), np.zeros(0, bvh.NODE), np.zeros(0, bvh.NODE), _NONE_ABSENT)
)
tlas_at = _LAYOUT.reader


class BuiltTlas(NamedTuple):
    """A TLAS, with what is needed to size scratch memory for it and to refit it next time."""

    tlas: Pinned[Tlas]
    most_nodes: int  # in any one BVH of a BLAS
    built_areas: tuple[Doubles, Doubles]  # of each node
    largest: int  # the row of the instance with the largest box; -1 if triangle ids wrap around


def build_tlas(instances: Records, previous: BuiltTlas | None = None) -> BuiltTlas:
    """Takes over `instances` and completes it. Hierarchies of `previous` that fit are reused."""
    old = instances[:0] if previous is None else previous.tlas.arrays.instances
    most_nodes, largest, culprit, present, same_layers = _place(instances, old)
    if culprit:
        raise InputError(f"entity {culprit} is scaled or posed to beyond {LARGEST:g} m")
    trees, areas, boxes = [], [], np.empty((len(instances), 6), np.float32)
    for index, layer in enumerate((SOLID_LAYER, CLEAR_LAYER)):
        looseness = math.inf
        if previous is not None and same_layers:
            stale, built = previous.tlas.arrays[1 + index], previous.built_areas[index]
            nodes, looseness = stale, 0.0
            if layer & present:
                nodes = np.empty(len(stale), bvh.NODE)
                looseness = _refit(stale, nodes, instances, boxes, built)
        if looseness > _LOOSEST:
            nodes = _build(instances, np.flatnonzero(instances["layers"] & layer).astype(np.int32))
            built = np.zeros(len(nodes))
            _refit(nodes, nodes, instances, boxes, built)
        trees.append(nodes)
        areas.append(built)
    tlas = _LAYOUT.pin(Tlas(instances, trees[0], trees[1], _NONE_ABSENT))
    return BuiltTlas(tlas, most_nodes, (areas[0], areas[1]), largest)


def hiding(tlas: Pinned[Tlas], rows: NDArray[np.intp]) -> Pinned[Tlas]:
    """The same TLAS with these instances absent too."""
    instances, solid, clear, before = tlas.arrays
    absent = before.copy() if len(before) else np.zeros(len(instances), np.bool_)
    absent[rows] = True
    return _LAYOUT.pin(Tlas(instances, solid, clear, absent))


def _build(instances: Records, rows: Ints) -> Records:
    bounds = instances["bounds"]
    low, high, origin = bounds[rows, :3], bounds[rows, 3:], np.zeros(3)
    if len(rows) and np.abs(low).max() > _ORIGIN_STEP:
        origin = np.round(np.median(low + high, axis=0) / (2 * _ORIGIN_STEP)) * _ORIGIN_STEP
    nodes, leaves = bvh.build((low - origin).astype("f4"), (high - origin).astype("f4"), 1)
    nodes["origin"][0] = origin
    children = nodes["children"]
    is_leaf = children < 0
    children[is_leaf] = ~rows[leaves[~children[is_leaf], 0]]  # ~leaf becomes ~row
    return nodes


@entry
def _refit(
    stale: Records, nodes: Records, instances: Records, boxes: Floats, built_areas: Doubles
) -> float:
    """Fits a copy of `stale` round the instances, in `nodes`, and returns how loose it has grown.

    `built_areas` is filled in where it is 0. `boxes` is scratch.
    """
    origin = triple_of(stale[0]["origin"])
    for index in range(len(nodes)):
        nodes[index] = stale[index]
        for slot in range(LANES):
            row = ~nodes[index]["children"][slot]
            if row >= 0:
                bounds = instances[row]["bounds"]
                for axis in range(3):
                    low, high = bounds[axis] - origin[axis], bounds[axis + 3] - origin[axis]
                    margin = ROUNDING * (abs(low) + abs(high))
                    boxes[row, axis], boxes[row, axis + 3] = low - margin, high + margin
    bvh.refit(nodes, boxes)
    growth = 0.0
    for index in range(1, len(nodes)):
        x, y, z = minus3(_corner_of(nodes[index], 3), _corner_of(nodes[index], 0))
        area = x * y + y * z + z * x + _LEAST_AREA
        if built_areas[index] == 0:
            built_areas[index] = area
        growth += area / built_areas[index]
    return growth / max(len(nodes) - 1, 1)


@kernel
def _corner_of(node: Record, side: int) -> Triple:
    """The lowest corner of the box round a node's children if `side` is 0, or the highest if 3."""
    x, y = bvh.outer_bound(node["bounds"], side), bvh.outer_bound(node["bounds"], side + 1)
    return f64(x), f64(y), f64(bvh.outer_bound(node["bounds"], side + 2))


@kernel
def _enclose(instance: Record, lows: Triple, highs: Triple) -> None:
    """Grows the instance's world box to hold a box in its own space."""
    for axis in range(3):
        low = high = instance["position"][axis]
        for own in range(3):
            factor = instance["axes"][axis, own] * instance["scale"][own]
            a, b = factor * lows[own], factor * highs[own]
            low, high = low + min(a, b), high + max(a, b)
        bounds = instance["bounds"]
        bounds[axis], bounds[axis + 3] = min(bounds[axis], low), max(bounds[axis + 3], high)


@kernel
def _place_one(instance: Record) -> None:
    """Fills in its axes, bounds and layers."""
    address, bounds, layers = instance["geometry"], instance["bounds"], 0
    _, _, _, solid, clear, _ = unposed_at(address)
    write_rotation(instance["rotation"], 2.0, instance["axes"])
    if instance["opacity"] >= SOLID:
        instance["opacity"] = 1.0
    if len(solid.leaves):
        layers |= SOLID_LAYER if instance["opacity"] == 1 else CLEAR_LAYER
    if len(clear.leaves):
        layers |= CLEAR_LAYER
    for axis in range(3):
        bounds[axis] = np.inf if layers else instance["position"][axis]
        bounds[axis + 3] = -np.inf if layers else instance["position"][axis]
    if address & DEFERRED and layers:
        box = floats_at(address - DEFERRED + 8 * BOX, 6)
        _enclose(instance, triple_of(box), triple_of(box[3:]))
    else:
        for tree in (solid, clear):
            if len(tree.leaves):
                _enclose(instance, _corner_of(tree.nodes[0], 0), _corner_of(tree.nodes[0], 3))
    instance["layers"] = layers if instance["opacity"] > 0 else 0


@entry
def _place(instances: Records, old: Records) -> tuple[int, int, int, int, bool]:
    """Fills in the derived fields. Returns `most_nodes`, `largest`, the id of an instance that
    reaches too far or else 0, the layers in use, and whether each row's are as in `old`.
    """
    triangle_ids = most_nodes = culprit = present = 0
    largest, largest_size, same_layers = -1, 0.0, len(old) == len(instances)
    for row in range(len(instances)):
        instance = instances[row]
        geometry, bounds = unposed_at(instance["geometry"]), instance["bounds"]
        instance["first_triangle"] = triangle_ids
        triangle_ids += len(geometry.material_table.faces)
        most_nodes = max(most_nodes, len(geometry.solid.nodes), len(geometry.clear.nodes))
        _place_one(instance)
        present |= instance["layers"]
        same_layers = same_layers and old[row]["layers"] == instance["layers"]
        for side in range(6):
            if not (abs(bounds[side]) <= 4 * LARGEST or culprit):
                culprit = instance["id"] if instance["id"] else -1
        size = minus3(triple_of(bounds[3:]), triple_of(bounds))
        if dot3(size, size) > largest_size:
            largest, largest_size = row, dot3(size, size)
    return most_nodes, largest if triangle_ids < 2**31 else -1, culprit, present, same_layers


@kernel
def scaled_and_rotated(instance: Record, vector: Triple) -> Triple:
    """A vector in a mesh's space, scaled and rotated as its instance is."""
    scale = instance["scale"]
    scaled = vector[0] * scale[0], vector[1] * scale[1], vector[2] * scale[2]
    return rotate3(instance["axes"], scaled)


@kernel
def _anchor_along(instance: Record, root: Record, to_base: Triple, axis: int) -> float:
    axes, stretch = instance["axes"], instance["scale"][axis]
    along = dot3((axes[0, axis], axes[1, axis], axes[2, axis]), to_base) * stretch
    low, high = bvh.outer_bound(root["bounds"], axis), bvh.outer_bound(root["bounds"], axis + 3)
    return f64(f32(min(max(along / max(stretch * stretch, 1e-300), low), high)))


@kernel
def anchor_of(instance: Record, root: Record, base: Triple) -> tuple[Triple, Triple]:
    """The point of a mesh's box nearest to `base`, exact in float32, and its offset from `base`.

    Working relative to it keeps precision from depending on where either origin is.
    """
    to_base = minus3(base, triple_of(instance["position"]))
    x = _anchor_along(instance, root, to_base, 0)
    y = _anchor_along(instance, root, to_base, 1)
    z = _anchor_along(instance, root, to_base, 2)
    return (x, y, z), minus3(scaled_and_rotated(instance, (x, y, z)), to_base)


@kernel
def from_origin(nodes: Records, point: Triple) -> Triple:
    """A point of the world, relative to the origin of one of a TLAS's BVHs."""
    return minus3(point, triple_of(nodes[0]["origin"]))


@kernel
def centre_of(instance: Record) -> Triple:
    """The middle of its box in the world."""
    return scale3(plus3(triple_of(instance["bounds"]), triple_of(instance["bounds"][3:])), 0.5)


@kernel
def is_mirrored(instance: Record) -> bool:
    return bool(instance["scale"][0] * instance["scale"][1] * instance["scale"][2] < 0)


@kernel
def is_present(tlas: Tlas, row: int) -> bool:
    return not (len(tlas.absent) and tlas.absent[row])


@kernel
def row_of(instances: Records, entity_id: int) -> int:
    """The row of the instance with this id, or if there is none, of another."""
    low, high = 0, len(instances) - 1
    guess = entity_id - instances[0]["id"]  # right until an entity is removed
    if 0 <= guess <= high and instances[guess]["id"] == entity_id:
        return int(guess)
    while low < high:
        middle = (low + high) // 2
        if instances[middle]["id"] < entity_id:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def ids_of_face(instance: Record, leaf: Record, slot: int) -> tuple[int, int]:
    """The entity id and the triangle id of one face of a leaf."""
    if leaf["sky"] >> slot & 1:
        return 0, SKY_TRIANGLE
    return i64(instance["id"]), i64(instance["first_triangle"]) + leaf["faces"][slot]


@kernel
def face_of(instance: Record, triangle_id: int) -> int:
    """The instance's face with this triangle id. The mask undoes int32 wrap-around."""
    return int((triangle_id - instance["first_triangle"]) & 0xFFFFFFFF)
