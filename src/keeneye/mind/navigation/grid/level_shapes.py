"""`LevelShapes`: the triangles that a level's map is made from, and a copy of nothing else."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keeneye.core import checks
from keeneye.core.arrays import Bools, Doubles, Floats, Ints
from keeneye.core.errors import InputError
from keeneye.spatial import bvh

CLUSTER = 64  # triangles
_MOST_PLACED = 2**30  # triangles in a file, with each placement counted


class LevelShapes(NamedTuple):
    """Meshes, and where each is placed. The fields are keys of a saved mind."""

    vertices: Floats  # (n, 3), of all the meshes
    faces: Ints  # (n, 3), mesh by mesh
    clear_faces: Bools  # whether a line of sight may pass through each
    mesh_ends: Ints  # the face after the last of each mesh
    part_meshes: Ints  # the mesh of each part
    part_matrices: Doubles  # (n, 3, 4)
    clear_parts: Bools  # whether a line of sight may pass through all of each


class ShapeIndex(NamedTuple):
    """Finds the triangles near a place. A box is its middle and then half of its size."""

    members: Ints  # (clusters, CLUSTER): faces that are near each other, then -1
    cluster_boxes: Doubles  # in the space of the mesh
    mesh_starts: Ints  # each mesh's first cluster, and the end of the last
    part_boxes: Doubles  # in the world


_KINDS: dict[str, tuple[type, tuple[int, ...]]] = {
    "vertices": (np.float32, (3,)),
    "faces": (np.int32, (3,)),
    "clear_faces": (np.bool_, ()),
    "mesh_ends": (np.int32, ()),
    "part_meshes": (np.int32, ()),
    "part_matrices": (np.float64, (3, 4)),
    "clear_parts": (np.bool_, ()),
}


def checked_shapes(arrays: Mapping[str, NDArray[Any]]) -> LevelShapes:
    """Shapes from a file, whose indices kernels will follow unchecked."""
    for name, (kind, shape) in _KINDS.items():
        array = arrays[name]
        if array.dtype != kind or not array.ndim or array.shape[1:] != shape:
            raise InputError(f"a map's {name} have the wrong type or shape")
    shapes = LevelShapes(*(np.require(arrays[name], requirements=["C", "W"]) for name in _KINDS))
    sizes, parts = np.diff(shapes.mesh_ends.astype(np.int64), prepend=0), len(shapes.part_meshes)
    fits = {
        "vertices": np.isfinite(shapes.vertices).all(),
        "faces": ((shapes.faces >= 0) & (shapes.faces < len(shapes.vertices))).all(),
        "clear_faces": len(shapes.clear_faces) == len(shapes.faces),
        "mesh_ends": (sizes > 0).all() and sizes.sum() == len(shapes.faces),
        "part_meshes": ((shapes.part_meshes >= 0) & (shapes.part_meshes < len(sizes))).all(),
        "part_matrices": len(shapes.part_matrices) == parts
        and (np.abs(shapes.part_matrices) <= 1e30).all(),
        "clear_parts": len(shapes.clear_parts) == parts,
    }
    for name, fit in fits.items():
        if not fit:
            raise InputError(f"a map's {name} are out of range")
    if sizes[shapes.part_meshes].sum() > _MOST_PLACED:
        raise InputError(f"a map's level has over {_MOST_PLACED:,} triangles")
    return shapes


def index_of(shapes: LevelShapes) -> ShapeIndex:
    a, b, c = (shapes.vertices[shapes.faces[:, corner]] for corner in range(3))
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    ends = shapes.mesh_ends.tolist()
    groups = [_clusters(low, high, *each) for each in zip([0, *ends], ends, strict=False)]
    members = np.concatenate([np.zeros((0, CLUSTER), np.int32), *groups])
    starts = np.cumsum([0, *map(len, groups)], dtype=np.int32)
    used = members >= 0
    faces, sizes = members[used], used.sum(axis=1)
    low, high = _joined(low[faces], high[faces], np.cumsum(sizes) - sizes)
    own = _boxes(*_joined(low, high, starts[:-1]))[shapes.part_meshes, None]
    linear, shift = shapes.part_matrices[:, :, :3], shapes.part_matrices[:, :, 3]
    middle, half = (linear * own[..., :3]).sum(2) + shift, (np.abs(linear) * own[..., 3:]).sum(2)
    if not (np.abs(middle) + half <= 4 * checks.LARGEST).all():
        raise InputError(f"the level reaches beyond {checks.LARGEST:g} m")
    return ShapeIndex(members, _boxes(low, high), starts, np.hstack([middle, half]))


def _clusters(low: Floats, high: Floats, first: int, end: int) -> Ints:
    if end - first <= CLUSTER:
        members = np.full((1, CLUSTER), -1, np.int32)
        members[0, : end - first] = np.arange(first, end)
        return members
    leaves = bvh.build(low[first:end], high[first:end], CLUSTER).leaves
    return np.where(leaves < 0, leaves, leaves + np.int32(first))


def _joined(low: Floats, high: Floats, starts: NDArray[Any]) -> tuple[Floats, Floats]:
    """The corners of the box round each run of boxes."""
    return np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)


def _boxes(low: Floats, high: Floats) -> Doubles:
    wide = high.astype(np.float64)
    return np.hstack([(wide + low) / 2, (wide - low) / 2])
