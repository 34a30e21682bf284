"""The colour code of the dynamic viewport, after Enrique, Watt, Maddock and Policarpo.

With a the angle from the eye's forward direction to the velocity: R = speed / max speed,
G = (1 - cos a) / 2 and B = (1 + sin a) / 2. The paper's text has G the other way round, but its
one example, (0.5, 0.02, 0.65) for a ball that recedes at half speed, needs this one.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from keeneye.core.arrays import Floats, Records
from keeneye.core.errors import InputError
from keeneye.jit.kernel import entry, kernel
from keeneye.jit.vec3 import dot3, triple_of
from keeneye.percepts.eye import Eye, rows_of
from keeneye.render.camera import Camera, axes_of, camera_of

__internal__ = ("_STILL",)  # for render/gpu

STILL_COLOR = 0.0, 0.5, 0.5
_STILL = 1e-4  # metres a second, below which a direction is only rounding


def encode_motion(velocity: Floats, eye: Eye) -> Floats:
    """The colours (..., 3) of world velocities (..., 3). A still surface is (0, 0.5, 0.5)."""
    colors = np.array(velocity, np.float32, order="C")
    _encode_all(rows_of([eye]), colors.reshape(-1))
    return colors


@entry
def _encode_all(eye: Records, values: Floats) -> None:
    camera = camera_of(eye[0])
    for at in range(0, len(values), 3):
        encode_in_place(camera, eye[0]["max_speed"], values[at:])


@kernel
def encode_in_place(camera: Camera, max_speed: float, values: Floats) -> None:
    """Turns the velocity in the first three `values` into its colour."""
    velocity = triple_of(values)
    square = dot3(velocity, velocity)
    values[0], values[1], values[2] = STILL_COLOR
    if square > _STILL * _STILL:
        speed = math.sqrt(square)
        values[0] = min(speed / max_speed, 1.0)
        values[1] = min(max((1 - dot3(velocity, camera.forward) / speed) / 2, 0.0), 1.0)
        values[2] = min(max((1 + dot3(velocity, camera.right) / speed) / 2, 0.0), 1.0)


def decode_motion(colors: ArrayLike, eye: Eye) -> Floats:
    """Turns the colours of a dynamic viewport back into velocities.

    The code cannot tell up from down, so motion along the eye's up axis always comes back as up.
    Speeds are capped at `eye.max_speed`.

    Args:
        colors: Colours (..., 3) in 0..1, from `View.dynamic`.
        eye: The eye that saw them.

    Returns:
        Velocities in the world, float32 (..., 3) in metres a second.
    """
    if not isinstance(eye, Eye):
        raise InputError(f"decode_motion needs the Eye that saw the colours, not {eye!r}")
    try:
        code = np.asarray(colors, dtype=np.float64)
    except (TypeError, ValueError):
        code = np.zeros(0)
    if code.shape[-1:] != (3,) or not ((code >= 0) & (code <= 1)).all():
        raise InputError("colors must have shape (..., 3), and values from 0 to 1")
    ahead, rightward = 1 - 2 * code[..., 1], 2 * code[..., 2] - 1
    remainder = 1 - ahead**2 - rightward**2
    # The square root would turn float32 rounding into a noticeable climb.
    upward = np.sqrt(np.where(remainder > 1e-6, remainder, 0.0))
    heading = np.stack([ahead, rightward, upward], axis=-1) @ axes_of(rows_of([eye]))
    velocity: Floats = (heading * code[..., :1] * eye.max_speed).astype(np.float32)
    return velocity
