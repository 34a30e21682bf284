"""A playback: a flat run of numbers that says how a rig is posed, and how that is changing.

It has one of three forms. CLIPS blends clips, which keep in step: each is the same share of the way
through its own cycle. JOINTS holds a matrix for each joint, and VERTICES a place for each vertex.
"""

from collections.abc import Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from keeneye.animation.keyframes import JOINT_SIZE, Keys, add_moved, sample_clip, set_moved
from keeneye.animation.rig import Rig, anatomy_of, clip_index
from keeneye.animation.skinning import (
    MATRIX_SIZE,
    SkinnedRig,
    apply_morphs,
    no_rig,
    pack,
    place_bones,
    place_joints,
    regroup,
    skin,
)
from keeneye.core import checks
from keeneye.core.arrays import Doubles, Floats
from keeneye.core.errors import InputError
from keeneye.geometry.mesh import surfaces_of
from keeneye.jit.indirect import doubles_at, floats_at
from keeneye.jit.kernel import entry, i64, kernel, subroutine
from keeneye.jit.pinned import Pinned, PinnedLayout
from keeneye.spatial.material_table import face_flags

CLIPS, JOINTS, VERTICES = range(3)
# The entries of a playback. TIME is in seconds, and SPEED is its seconds to one of the world's.
# TURNED is a joint, or -1. It turns by YAW and PITCH radians on top of any clip.
FORM, LENGTH, COUNT, TIME, SPEED, LOOP, TURNED, YAW, PITCH, DATA = range(10)
# From DATA on, CLIPS has the index, duration and weight of each of COUNT clips. The others have
# COUNT numbers as they are at TIME 0, and then their rates. VERTICES ends with normals, if any.
REST = (CLIPS, DATA, 0, 0.0, 1.0, True, -1, 0.0, 0.0)

_VELOCITY_STEP = 1e-3  # seconds of clip over which the velocity of limbs is measured

_LAYOUT = PinnedLayout(no_rig())
skinned_rig_at = _LAYOUT.reader
_packed: WeakKeyDictionary[Rig, Pinned[SkinnedRig]] = WeakKeyDictionary()


class Pose(NamedTuple):
    """A posed rig, in the rig's own space."""

    joints: Doubles  # (j, 3, 4)
    vertices: Floats  # (n, 3)
    normals: Floats  # (n, 3), or (0, 3) for a mesh without any


class _PoseScratch(NamedTuple):
    blend: Doubles  # a local pose
    sample: Doubles  # and another
    joints: Doubles
    bones: Floats
    points: Floats
    grouped: Floats


def playback(
    rig: Rig, clips: str | Mapping[str, float] | None, time: float, speed: float, loop: bool
) -> list[float]:
    """The checked form of `Entity.play`'s arguments."""
    if clips is None:
        return list(REST)
    if not isinstance(clips, str | Mapping):
        raise InputError(f"play takes a clip's name, or names with weights, not {clips!r}")
    chosen, total = [], 0.0
    for name, weight in [(clips, 1.0)] if isinstance(clips, str) else clips.items():
        index = clip_index(rig, name)
        if share := checks.number(f"the weight of {name!r}", weight, 0):
            chosen.append((index, anatomy_of(rig).clips[index].duration, share))
            total += share
    if total == 0:
        raise InputError("at least one clip must have a weight above 0")
    time, speed = checks.number("time", time, -1e12, 1e12), checks.number("speed", speed)
    numbers = [CLIPS, DATA + 3 * len(chosen), len(chosen), time, speed, bool(loop), *REST[TURNED:]]
    for index, duration, share in chosen:
        numbers += index, duration, share / total
    return numbers


def pinned_rig(rig: Rig) -> Pinned[SkinnedRig]:
    """The packed arrays of `rig`, which the first call makes."""
    if rig not in _packed:
        flags = face_flags(surfaces_of(anatomy_of(rig).mesh))
        _packed.setdefault(rig, _LAYOUT.pin(pack(anatomy_of(rig), flags.solid | flags.clear)))
    return _packed[rig]


def pose(rig: Rig, numbers: Doubles | list[float]) -> Pose:
    """`rig` as a playback poses it."""
    pinned = pinned_rig(rig)
    tables = pinned.arrays.tables
    normals = np.empty((len(tables.vertices) if len(tables.grouped_normals) else 0, 3), np.float32)
    result = Pose(np.empty((len(tables.parents), 3, 4)), np.empty_like(tables.vertices), normals)
    scratch = np.empty(scratch_bytes(pinned.arrays) // 8)
    _pose(pinned.address, np.array(numbers, np.float64), scratch, *result)
    return result


def scratch_bytes(rig: SkinnedRig) -> int:
    """How much memory `pose_scratch_at` needs."""
    keys, tables = rig
    doubles = 2 * len(keys.rest) + MATRIX_SIZE * len(tables.parents)
    floats = len(tables.inverse_binds) + tables.vertices.size + len(tables.grouped_vertices)
    return 8 * (doubles + floats // 2 + 1)


@kernel
def pose_scratch_at(rig: SkinnedRig, address: int) -> _PoseScratch:
    keys, tables = rig
    local, joints = len(keys.rest), MATRIX_SIZE * len(tables.parents)
    bones, points = len(tables.inverse_binds), tables.vertices.size
    floats = address + 8 * (2 * local + joints)
    return _PoseScratch(
        doubles_at(address, local),
        doubles_at(address + 8 * local, local),
        doubles_at(address + 16 * local, joints),
        floats_at(floats, bones),
        floats_at(floats + 4 * bones, points),
        floats_at(floats + 4 * (bones + points), len(tables.grouped_vertices)),
    )


@kernel
def _cycle_of(numbers: Doubles) -> float:
    """Seconds in one cycle of a blend of clips."""
    cycle = 0.0
    for at in range(DATA, i64(numbers[LENGTH]), 3):
        cycle += numbers[at + 1] * numbers[at + 2]
    return cycle


@kernel
def _position_at(numbers: Doubles, time: float) -> float:
    """Seconds into the cycle, at a `TIME`."""
    if numbers[FORM] != CLIPS:
        return time
    cycle = _cycle_of(numbers)
    if 0 <= time < cycle:
        return time
    return time % cycle if numbers[LOOP] and cycle > 0 else min(max(time, 0.0), cycle)


@kernel
def was_different(numbers: Doubles, seconds: float) -> bool:
    """Whether the pose was different this many seconds of world time ago."""
    earlier = _position_at(numbers, numbers[TIME] - numbers[SPEED] * seconds)
    return earlier != _position_at(numbers, numbers[TIME])


@kernel
def has_velocities(numbers: Doubles) -> bool:
    runs = numbers[LOOP] != 0 or numbers[TIME] == _position_at(numbers, numbers[TIME])
    return bool(numbers[COUNT] != 0 and numbers[SPEED] != 0 and runs)


@kernel
def _blend(keys: Keys, numbers: Doubles, ahead: float, scratch: _PoseScratch) -> None:
    """A jump between keys is not a velocity, so stepped channels do not go `ahead`."""
    cycle, position = _cycle_of(numbers), _position_at(numbers, numbers[TIME])
    for at in range(DATA, i64(numbers[LENGTH]), 3):
        clip, share = i64(numbers[at]), numbers[at + 1] / cycle if cycle > 0 else 0.0
        if at > DATA:
            set_moved(keys, keys.rest, 1.0, scratch.sample)
        into = scratch.sample if at > DATA else scratch.blend
        sample_clip(keys, clip, (position + ahead) * share, position * share, into)
        if at > DATA:
            add_moved(keys, into, numbers[at + 2], scratch.blend)
        elif numbers[at + 2] != 1:
            set_moved(keys, into, numbers[at + 2], into)


@subroutine
def prepare_skin(address: int, numbers: Doubles, ahead: float, memory: int) -> bool:
    """Places the bones, `ahead` seconds of clip on. Returns whether the vertices to skin are the
    scratch's `grouped`, and not the rig's own.

    `address` is that of the rig, and `memory` that of the scratch.
    """
    rig = skinned_rig_at(address)
    (keys, tables), scratch, count = rig, pose_scratch_at(rig, memory), i64(numbers[COUNT])
    time, form = numbers[TIME] + ahead, numbers[FORM]
    for index in range(len(keys.rest)):
        scratch.blend[index] = keys.rest[index]
    if form == JOINTS:
        for index in range(count):
            scratch.joints[index] = numbers[DATA + index] + time * numbers[DATA + count + index]
    else:
        if form == CLIPS:
            _blend(keys, numbers, ahead, scratch)
        turned, yaw, pitch = i64(numbers[TURNED]), numbers[YAW], numbers[PITCH]
        place_joints(tables.parents, scratch.blend, turned, yaw, pitch, scratch.joints)
    place_bones(tables, scratch.joints, scratch.bones)
    if form == VERTICES:
        for index in range(len(scratch.bones)):  # Each matrix becomes the identity.
            scratch.bones[index] = index % MATRIX_SIZE % 5 == 0
        for index in range(count):
            scratch.points[index] = numbers[DATA + index] + time * numbers[DATA + count + index]
    elif not apply_morphs(
        tables, scratch.blend[len(tables.parents) * JOINT_SIZE :], scratch.points
    ):
        return False
    regroup(tables.members, scratch.points, scratch.grouped)
    return True


@subroutine
def _skin_vertices(address: int, numbers: Doubles, ahead: float, memory: int, out: Floats) -> None:
    rig, moved = skinned_rig_at(address), prepare_skin(address, numbers, ahead, memory)
    tables, scratch = rig.tables, pose_scratch_at(rig, memory)
    skin(tables, scratch.bones, scratch.grouped if moved else tables.grouped_vertices, 1.0, out)


@subroutine
def write_pose(
    address: int, numbers: Doubles, memory: int, vertices: Floats, normals: Floats, rates: Floats
) -> None:
    """Poses the vertices, and the normals and the vertices' velocities unless they are empty."""
    rig = skinned_rig_at(address)
    tables, scratch, step = rig.tables, pose_scratch_at(rig, memory), _VELOCITY_STEP
    if len(rates):
        # Looking back at the end of a cycle avoids the jump to the start of the next.
        loops = numbers[FORM] == CLIPS and numbers[LOOP] != 0
        if loops and _position_at(numbers, numbers[TIME]) + step > _cycle_of(numbers):
            step = -step
        _skin_vertices(address, numbers, step, memory, rates)
    _skin_vertices(address, numbers, 0.0, memory, vertices)
    factor = numbers[SPEED] / step
    for vertex in range(len(rates)):  # The later pose becomes velocities, by finite difference.
        for axis in range(3):
            rates[vertex, axis] = (rates[vertex, axis] - vertices[vertex, axis]) * factor
    if len(normals):
        grouped, given = tables.grouped_normals, DATA + 2 * i64(numbers[COUNT])
        if numbers[FORM] == VERTICES and numbers[LENGTH] > given:
            grouped = scratch.grouped
            regroup(tables.members, numbers[given:], grouped)
        skin(tables, scratch.bones, grouped, 0.0, normals)


@entry
def _pose(
    rig: int, numbers: Doubles, memory: Doubles, joints: Doubles, vertices: Floats, normals: Floats
) -> None:
    address = i64(memory.ctypes.data)
    write_pose(rig, numbers, address, vertices, normals, normals[:0])
    placed, flat = pose_scratch_at(skinned_rig_at(rig), address).joints, joints.reshape(-1)
    for index in range(len(placed)):
        flat[index] = placed[index]
