"""Places a rig's joints, and poses its vertices by morphs and linear blend skinning.

It follows the glTF 2.0 specification, section 3.11. Vertices that have the same bones are skinned
eight at a time, as a group.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from keeneye.animation.keyframes import JOINT_SIZE, Keys, dot4, no_keys, pack_keys, require_of_rig
from keeneye.animation.rig import Anatomy
from keeneye.core.arrays import Bools, Doubles, Floats, Ints
from keeneye.geometry.mesh import surfaces_of
from keeneye.jit.kernel import kernel
from keeneye.jit.simd import F8, LANES, lane, load, splat
from keeneye.jit.vec3x8 import Vec3x8, add, grey, scale
from keeneye.spatial.material_table import vertex_data

MATRIX_SIZE = 12  # three rows of four
_Row: TypeAlias = tuple[float, float, float, float]
Matrix: TypeAlias = tuple[_Row, _Row, _Row]


class SkinTables(NamedTuple):
    """A skeleton and a skin, as kernels read them. A group's spare lanes repeat its last vertex."""

    parents: Ints
    bone_joints: Ints
    inverse_binds: Doubles  # a matrix for each bone, flat
    members: Ints  # (groups, 8): the vertices of each
    shown: Ints  # the groups whose vertices are corners of faces
    bone_starts: Ints  # group g has the bones and weights from bone_starts[g] to bone_starts[g + 1]
    bones: Ints
    weights: Floats  # (n, 8)
    grouped_vertices: Floats  # x, y and z of each group in turn, flat
    grouped_normals: Floats  # likewise, or empty
    vertices: Floats  # (n, 3)
    morph_starts: Ints
    morph_vertices: Ints
    morph_offsets: Floats


class SkinnedRig(NamedTuple):
    """A rig as kernels read it."""

    keys: Keys
    tables: SkinTables


def no_rig() -> SkinnedRig:
    """Empty arrays of the right types."""
    ints, flat, rows = np.zeros(0, np.int32), np.zeros(0, "f4"), np.zeros((0, 3), "f4")
    groups = ints.reshape(0, LANES), ints, ints, ints, rows, flat, flat
    return SkinnedRig(
        no_keys(), SkinTables(ints, ints, np.zeros(0), *groups, rows, ints, ints, rows)
    )


def pack(anatomy: Anatomy, shown_faces: Bools | None = None) -> SkinnedRig:
    """The flat arrays that the kernels read, with every index in them checked."""
    skeleton, skin, morphs, mesh = anatomy.skeleton, anatomy.skin, anatomy.morphs, anatomy.mesh
    parents, bone_joints = np.array(skeleton.parents, np.int32), np.array(skin.joints, np.int32)
    bones, weights = np.array(skin.bones, np.int32), np.array(skin.weights, np.float32)
    moved = np.concatenate([np.zeros(0, np.int32), *(m.vertices for m in morphs)], dtype=np.int32)
    offsets = np.concatenate([np.zeros((0, 3)), *(m.offsets for m in morphs)], dtype=np.float32)
    binds, vertices = np.array(skin.inverse_binds[:, :3], np.float64), np.array(mesh.vertices)
    joints = len(parents)
    require_of_rig(skeleton.rest.shape == (joints, JOINT_SIZE), "each joint needs a rest pose")
    require_of_rig(bool((parents < np.arange(joints)).all()), "a joint comes before its parent")
    require_of_rig(binds.shape == (len(bone_joints), 3, 4), "a bone has no matrix")
    require_of_rig(bones.shape == weights.shape, "each bone of a vertex needs a weight")
    require_of_rig(len(bones) == len(vertices), "each vertex needs bones")
    require_of_rig(len(moved) == len(offsets), "a morph lacks offsets")
    require_of_rig(_within(bone_joints, joints), "a bone's joint is out of range")
    require_of_rig(_within(bones, len(bone_joints)), "a vertex's bone is out of range")
    require_of_rig(_within(moved, len(vertices)), "a morph's vertex is out of range")
    shown = np.zeros(len(vertices), np.bool_)
    shown[mesh.faces if shown_faces is None else mesh.faces[shown_faces]] = True
    groups, normals = _groups(bones, weights, shown), vertex_data(surfaces_of(mesh), "normals")
    tables = SkinTables(
        parents,
        bone_joints,
        binds.ravel(),
        *groups,
        vertices[groups[0]].swapaxes(1, 2).ravel(),
        normals[groups[0]].swapaxes(1, 2).ravel() if len(normals) else normals.ravel(),
        vertices,
        np.cumsum([0] + [len(morph.vertices) for morph in morphs], dtype=np.int32),
        moved,
        offsets,
    )
    return SkinnedRig(pack_keys(anatomy), tables)


def _within(indices: Ints, count: int) -> bool:
    return indices.size == 0 or bool(indices.min() >= 0 and indices.max() < count)


def _groups(bones: Ints, weights: Floats, shown: Bools) -> tuple[Ints, Ints, Ints, Ints, Floats]:
    """The fields of `SkinTables` from `members` to `weights`."""
    bones = np.where(weights != 0, bones, -1)
    columns = bones.argsort(axis=1, kind="stable")
    bones, weights = np.take_along_axis(bones, columns, 1), np.take_along_axis(weights, columns, 1)
    marks = np.column_stack([bones, shown])
    order = np.lexsort(marks.T)
    # A run is all the vertices that have the same bones.
    runs = np.flatnonzero(np.diff(marks[order], axis=0, prepend=-2).any(axis=1))
    lengths = np.diff(runs, append=len(order))
    counts = -(-lengths // LANES)
    within = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    lanes = (LANES * within)[:, None] + np.arange(LANES)
    lanes = np.minimum(lanes, lengths.repeat(counts)[:, None] - 1)
    members = order[runs.repeat(counts)[:, None] + lanes].astype(np.int32)
    used = bones[members[:, 0]] >= 0
    return (
        members,
        np.flatnonzero(shown[members[:, 0]]).astype(np.int32),
        np.append(0, used.sum(axis=1).cumsum()).astype(np.int32),
        bones[members[:, 0]][used],
        np.ascontiguousarray(weights[members].swapaxes(1, 2)[used]),
    )


@kernel
def matrix_at(numbers: Doubles, at: int) -> Matrix:
    return (
        (numbers[at], numbers[at + 1], numbers[at + 2], numbers[at + 3]),
        (numbers[at + 4], numbers[at + 5], numbers[at + 6], numbers[at + 7]),
        (numbers[at + 8], numbers[at + 9], numbers[at + 10], numbers[at + 11]),
    )


@kernel
def write_matrix(matrix: Matrix, numbers: Doubles | Floats, at: int) -> None:
    numbers[at], numbers[at + 1], numbers[at + 2], numbers[at + 3] = matrix[0]
    numbers[at + 4], numbers[at + 5], numbers[at + 6], numbers[at + 7] = matrix[1]
    numbers[at + 8], numbers[at + 9], numbers[at + 10], numbers[at + 11] = matrix[2]


@kernel
def _row_times(row: _Row, m: Matrix) -> _Row:
    x, y, z, w = row
    return (
        x * m[0][0] + y * m[1][0] + z * m[2][0],
        x * m[0][1] + y * m[1][1] + z * m[2][1],
        x * m[0][2] + y * m[1][2] + z * m[2][2],
        x * m[0][3] + y * m[1][3] + z * m[2][3] + w,
    )


@kernel
def chained(outer: Matrix, inner: Matrix) -> Matrix:
    return _row_times(outer[0], inner), _row_times(outer[1], inner), _row_times(outer[2], inner)


@kernel
def local_matrix(pose: Doubles, at: int, sx: float, sy: float, sz: float) -> Matrix:
    """Of the translation at `at`, the rotation after it, which has any length, and this scale."""
    x, y, z, w = pose[at + 3], pose[at + 4], pose[at + 5], pose[at + 6]
    k = 2 / max(dot4(pose, at + 3, pose, at + 3), 1e-300)
    xx, yy, zz = 1 - k * (y * y + z * z), 1 - k * (x * x + z * z), 1 - k * (x * x + y * y)
    return (
        (xx * sx, k * (x * y - z * w) * sy, k * (x * z + y * w) * sz, pose[at]),
        (k * (x * y + z * w) * sx, yy * sy, k * (y * z - x * w) * sz, pose[at + 1]),
        (k * (x * z - y * w) * sx, k * (y * z + x * w) * sy, zz * sz, pose[at + 2]),
    )


@kernel
def joint_matrix(pose: Doubles, at: int) -> Matrix:
    """Of the ten numbers at `at`."""
    return local_matrix(pose, at, pose[at + 7], pose[at + 8], pose[at + 9])


@kernel
def _turned(m: Matrix, yaw: float, pitch: float) -> Matrix:
    """About its own origin and the rig's axes."""
    cy, sy, cp, sp = math.cos(yaw), math.sin(yaw), math.cos(pitch), math.sin(pitch)
    turn = (cy * cp, -sy, -cy * sp, 0.0), (sy * cp, cy, -sy * sp, 0.0), (sp, 0.0, cp, 0.0)
    a, b, c = chained(turn, m)
    return (a[0], a[1], a[2], m[0][3]), (b[0], b[1], b[2], m[1][3]), (c[0], c[1], c[2], m[2][3])


@kernel
def place_joints(
    parents: Ints, local_pose: Doubles, turned: int, yaw: float, pitch: float, joints: Doubles
) -> None:
    """Writes each joint's matrix in the rig's space. The joint `turned` gets radians on top."""
    for joint in range(len(parents)):
        matrix = joint_matrix(local_pose, joint * JOINT_SIZE)
        if parents[joint] >= 0:
            matrix = chained(matrix_at(joints, parents[joint] * MATRIX_SIZE), matrix)
        if joint == turned:
            matrix = _turned(matrix, yaw, pitch)
        write_matrix(matrix, joints, joint * MATRIX_SIZE)


@kernel
def place_bones(tables: SkinTables, joints: Doubles, bones: Floats) -> None:
    for bone in range(len(tables.bone_joints)):
        joint, at = matrix_at(joints, tables.bone_joints[bone] * MATRIX_SIZE), bone * MATRIX_SIZE
        write_matrix(chained(joint, matrix_at(tables.inverse_binds, at)), bones, at)


@kernel
def apply_morphs(tables: SkinTables, weights: Doubles, points: Floats) -> bool:
    """Writes the morphed vertices to `points`, flat, unless no morph has a weight."""
    morphed = False
    for morph in range(len(weights)):
        if weights[morph] != 0:
            for vertex in range(0 if morphed else len(tables.vertices)):
                for axis in range(3):
                    points[3 * vertex + axis] = tables.vertices[vertex, axis]
            morphed = True
            for i in range(tables.morph_starts[morph], tables.morph_starts[morph + 1]):
                at = 3 * tables.morph_vertices[i]
                for axis in range(3):
                    points[at + axis] += weights[morph] * tables.morph_offsets[i, axis]
    return morphed


@kernel
def regroup(members: Ints, points: Floats | Doubles, grouped: Floats) -> None:
    """Puts flat `points` in the order of `SkinTables.grouped_vertices`."""
    for group in range(len(members)):
        for slot in range(LANES):
            for axis in range(3):
                grouped[(3 * group + axis) * LANES + slot] = points[3 * members[group, slot] + axis]


@kernel
def _along(bones: Floats, at: int, points: Vec3x8, w: float) -> F8:
    level: F8 = points.x * bones[at] + points.y * bones[at + 1]
    upright: F8 = points.z * bones[at + 2] + splat(bones[at + 3]) * w
    return level + upright


@kernel
def skinned(tables: SkinTables, bones: Floats, grouped: Floats, group: int, w: float) -> Vec3x8:
    """One group of `grouped`: positions if `w` is 1, directions if 0."""
    at, total = 3 * LANES * group, grey(splat(0.0))
    points = Vec3x8(load(grouped, at), load(grouped, at + LANES), load(grouped, at + 2 * LANES))
    for index in range(tables.bone_starts[group], tables.bone_starts[group + 1]):
        at = tables.bones[index] * MATRIX_SIZE
        x, y = _along(bones, at, points, w), _along(bones, at + 4, points, w)
        moved = Vec3x8(x, y, _along(bones, at + 8, points, w))
        total = add(total, scale(moved, load(tables.weights, index)))
    return total


@kernel
def skin(tables: SkinTables, bones: Floats, grouped: Floats, w: float, out: Floats) -> None:
    """Skins every group into `out` (n, 3)."""
    for group in range(len(tables.members)):
        x, y, z = skinned(tables, bones, grouped, group, w)
        for slot in range(LANES):
            vertex = tables.members[group, slot]
            out[vertex, 0], out[vertex, 1] = lane(x, slot), lane(y, slot)
            out[vertex, 2] = lane(z, slot)
