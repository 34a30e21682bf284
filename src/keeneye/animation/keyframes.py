"""Samples and blends clips into a local pose, as in the glTF 2.0 specification, appendix C.

A local pose is a flat array: ten numbers a joint (translation, rotation, scale), then morphs.
"""

import math
from typing import NamedTuple, get_args

import numpy as np

from keeneye.animation.clip import Interpolation
from keeneye.animation.rig import Anatomy
from keeneye.core.arrays import Doubles, Ints, Record, Records
from keeneye.core.errors import InputError
from keeneye.jit.kernel import i64, kernel

JOINT_SIZE = 10
AT_REST = -1  # in place of a clip's index

_SLOTS = {"translation": (0, 3), "rotation": (3, 4), "scale": (7, 3)}
_STEP, _LINEAR, _CUBIC = range(3)
_CHANNEL = np.dtype(
    [(name, "i8") for name in ("slot", "width", "interpolation", "times", "keys", "values")]
)
_NEAR_KEYS = 0.98  # the cosine above which the series for slerp is right to 1e-10


class Keys(NamedTuple):
    """The clips of a rig, as kernels read them."""

    rest: Doubles  # the local pose that no clip has moved
    clip_starts: Ints  # clip c has channels clip_starts[c] to clip_starts[c + 1]
    channels: Records
    times: Doubles  # Channels with equal times share them.
    values: Doubles
    rotations: Ints  # where each rotation that any clip moves starts in a local pose
    others: Ints  # and each other number that any clip moves


class _Span(NamedTuple):
    """The two keys that a time lies between."""

    before: int
    after: int
    seconds: float
    share: float  # of the way from one to the other


def no_keys() -> Keys:
    ints, doubles = np.zeros(0, np.int32), np.zeros(0)
    return Keys(doubles, ints, np.zeros(0, _CHANNEL), doubles, doubles, ints, ints)


def pack_keys(anatomy: Anatomy) -> Keys:
    """The clips as flat arrays, with every index in them checked."""
    joints = len(anatomy.skeleton.parents)
    channels = [channel for clip in anatomy.clips for channel in clip.channels]
    table, starts = np.zeros(len(channels), _CHANNEL), dict[bytes, int]()
    times = values = 0
    for row, channel in enumerate(channels):
        if channel.path == "weight":
            slot, width, targets = joints * JOINT_SIZE + channel.target, 1, len(anatomy.morphs)
        else:
            offset, width = _SLOTS[channel.path]
            slot, targets = channel.target * JOINT_SIZE + offset, joints
        interpolation = get_args(Interpolation).index(channel.interpolation)
        count = len(channel.times)
        size = count * width * (3 if interpolation == _CUBIC else 1)
        require_of_rig(0 <= channel.target < targets, "a channel's target is out of range")
        require_of_rig(count > 0 and channel.values.size == size, "a channel's keys lack values")
        start = starts.setdefault(np.asarray(channel.times, np.float64).tobytes(), times)
        table[row] = slot, width, interpolation, start, count, values
        times, values = times + count * (start == times), values + size
    slots, widths = table["slot"], table["width"]
    others = np.append(slots[widths == 1], slots[widths == 3, None] + np.arange(3))
    return Keys(
        np.concatenate([anatomy.skeleton.rest.ravel(), [m.weight for m in anatomy.morphs]]),
        np.cumsum([0] + [len(clip.channels) for clip in anatomy.clips], dtype=np.int32),
        table,
        np.frombuffer(bytearray().join(starts), np.float64),
        np.concatenate([np.zeros(0), *(channel.values.ravel() for channel in channels)]),
        np.unique(slots[widths == 4]).astype(np.int32),
        np.unique(others).astype(np.int32),
    )


def require_of_rig(holds: bool, fault: str) -> None:
    if not holds:
        raise InputError(f"the rig is malformed: {fault}")


@kernel
def dot4(a: Doubles, at_a: int, b: Doubles, at_b: int) -> float:
    first = a[at_a] * b[at_b] + a[at_a + 1] * b[at_b + 1]
    return float(first + (a[at_a + 2] * b[at_b + 2] + a[at_a + 3] * b[at_b + 3]))


@kernel
def _span_at(keys: Keys, channel: Record, time: float) -> _Span:
    first, before, after = channel["times"], 0, i64(channel["keys"] - 1)
    if time >= keys.times[first + after]:
        before = after
    while after - before > 1:
        middle = (before + after) >> 1
        passed = keys.times[first + middle] <= time
        before, after = (middle if passed else before), (after if passed else middle)
    seconds = keys.times[first + after] - keys.times[first + before]
    share = max(time - keys.times[first + before], 0.0) / seconds if seconds > 0 else 0.0
    return _Span(before, after, seconds, share)


@kernel
def _slerp_share(t: float, cosine: float) -> float:
    """sin(t x angle) / sin(angle). Near keys use a series in cos(angle) - 1, which is from
    Eberly, "A Fast and Accurate Algorithm for Computing SLERP", 2011."""
    if cosine < _NEAR_KEYS:
        return math.sin(t * math.acos(cosine)) / math.sqrt(1 - cosine * cosine)
    x, square = min(cosine - 1, 0.0), t * t
    tail = 1 + (square - 9) * (1 / 21) * x * (1 + (square - 16) * (1 / 36) * x)
    return t * (1 + (square - 1) * (1 / 3) * x * (1 + (square - 4) * (1 / 10) * x * tail))


@kernel
def _sample_channel(values: Doubles, channel: Record, span: _Span, local_pose: Doubles) -> None:
    width, slot, t = channel["width"], channel["slot"], span.share
    if channel["interpolation"] == _CUBIC:  # Hermite; a key is in-tangent, value, out-tangent
        a = channel["values"] + (3 * span.before + 1) * width
        b = channel["values"] + (3 * span.after + 1) * width
        ease = t * t * (3 - 2 * t)
        for i in range(width):
            tangents = (1 - t) * values[a + width + i] - t * values[b - width + i]
            straight = (1 - ease) * values[a + i] + ease * values[b + i]
            local_pose[slot + i] = straight + span.seconds * t * (1 - t) * tangents
        return
    a, b = channel["values"] + span.before * width, channel["values"] + span.after * width
    if channel["interpolation"] == _STEP:
        t = 0.0
    if width == 4:  # a rotation: slerp, the short way round
        cosine = dot4(values, a, values, b)
        share_a = _slerp_share(1 - t, abs(cosine))
        share_b = math.copysign(_slerp_share(t, abs(cosine)), cosine)
        for i in range(4):
            local_pose[slot + i] = share_a * values[a + i] + share_b * values[b + i]
    else:
        for i in range(width):
            local_pose[slot + i] = (1 - t) * values[a + i] + t * values[b + i]


@kernel
def sample_clip(keys: Keys, clip: int, time: float, held: float, local_pose: Doubles) -> None:
    """Writes what the clip moves. Channels that jump from key to key are read at `held`."""
    span, times, jumped = _Span(0, 0, 0.0, 0.0), -1, False
    for index in range(
        0 if clip == AT_REST else keys.clip_starts[clip], keys.clip_starts[clip + 1]
    ):
        channel = keys.channels[index]
        jumps = channel["interpolation"] == _STEP
        if channel["times"] != times or jumps != jumped:
            span, times = _span_at(keys, channel, held if jumps else time), channel["times"]
            jumped = jumps
        _sample_channel(keys.values, channel, span, local_pose)


@kernel
def set_moved(keys: Keys, source: Doubles, weight: float, local_pose: Doubles) -> None:
    """Sets all that any clip moves to `weight` times its value in `source`."""
    for at in keys.rotations:
        for i in range(4):
            local_pose[at + i] = weight * source[at + i]
    for at in keys.others:
        local_pose[at] = weight * source[at]


@kernel
def add_moved(keys: Keys, source: Doubles, weight: float, total: Doubles) -> None:
    """Adds a share of one clip's pose to a blend."""
    for at in keys.rotations:
        # q and -q are one rotation; the mean needs the one nearer to the rest of the blend.
        share = -weight if dot4(total, at, source, at) < 0 else weight
        for i in range(4):
            total[at + i] += share * source[at + i]
    for at in keys.others:
        total[at] += weight * source[at]
