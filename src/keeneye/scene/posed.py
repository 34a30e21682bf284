"""The shape of a rig at one moment of its clips, made by a single call to a kernel."""

import numpy as np

from keeneye.geometry.arrays import Doubles, Floats
from keeneye.geometry.kernel import entry
from keeneye.geometry.shape import Shape, fit, geometry_at, shape_of
from keeneye.scene.playback import Playback
from keeneye.scene.posing import Pose, deform, mix_clips, packed, puppet_at
from keeneye.scene.rig import Rig, anatomy_of

_MOMENT = 1e-3  # seconds of clip over which the velocity of limbs is measured


def posed_shape(rig: Rig, playback: Playback) -> Shape:
    """The shape of `rig` at this point of its clips, with the velocity of its limbs."""
    puppet, cycle, position = packed(rig), playback.duration, playback.position
    keys, body = puppet.arrays
    moving = playback.clips and playback.speed and (playback.loop or playback.time == position)
    # Looking back at the end of a cycle avoids the jump to the start of the next.
    step = -_MOMENT if playback.loop and position + _MOMENT > cycle else _MOMENT
    rows: list[float] = []
    # A jump between keys is not a velocity, so stepped channels are held.
    for time in (position, position + step):
        for clip, duration, weight in playback.clips:
            share = duration / cycle if cycle > 0 else 0.0
            rows += clip, time * share, weight, position * share
    shape = shape_of(anatomy_of(rig).mesh).copy(len(body.normals) > 0, bool(moving))
    _write_pose(
        shape.address,
        puppet.address,
        np.array(rows, np.float64).reshape(2, len(playback.clips), 4),
        *playback.turn,
        playback.speed / step,
        np.empty((2, len(keys.rest))),
        np.empty((len(body.parents) + len(body.bone_joints), 3, 4)),
        shape.new_bounds(),
    )
    return shape


@entry
def _write_pose(
    shape: int,
    puppet: int,
    mixes: Doubles,
    turned: int,
    yaw: float,
    pitch: float,
    per_second: float,
    stances: Doubles,
    matrices: Doubles,
    bounds: Floats,
) -> None:
    """Poses a copy of the rig's unposed shape by the first mix. The last three are scratch."""
    geometry, (keys, body) = geometry_at(shape), puppet_at(puppet)
    now, later, joints = geometry.vertices, geometry.velocities, len(body.parents)
    for index in range(2 if len(later) else 1):
        normals = geometry.normals[: 0 if index else len(geometry.normals)]
        mix_clips(keys, mixes[index], joints, stances)
        out = Pose(matrices[:joints], later if index else now, normals)
        deform(body, stances[0], matrices[joints:], out, turned, yaw, pitch)
    for vertex in range(len(later)):
        for axis in range(3):
            later[vertex, axis] = (later[vertex, axis] - now[vertex, axis]) * per_second
    fit(geometry, bounds)
