"""The camera of an eye: its axes, and the ray through each pixel, in perspective or panorama."""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Record, Records, Triple
from keeneye.jit.kernel import entry, i64, kernel
from keeneye.jit.simd import F8, splat
from keeneye.jit.vec3 import cross3, triple_of, unit3
from keeneye.jit.vec3x8 import Vec3x8, add, scale, sine_and_cosine, splat3, unit


class Camera(NamedTuple):
    """A grid of samples. Screen coordinates are in pixels from the middle, right and down."""

    position: Triple
    right: Triple
    down: Triple
    forward: Triple
    focal: float  # pixels to a radian, at the middle of the screen
    far: float
    left: float  # the screen coordinates of the first sample
    top: float
    width: int
    height: int
    panorama: bool
    slack: float  # pixels by which triangles are widened, which is more than rounding can lose


@kernel
def camera_of(eye: Record) -> Camera:
    """The camera of an `EYE` record."""
    forward, up = unit3(triple_of(eye["forward"])), triple_of(eye["up"])
    if up[0] == 0 and up[1] == 0 and up[2] == 0:
        vertical = abs(forward[0]) + abs(forward[1]) < 1e-12
        up = (-forward[2], 0.0, 0.0) if vertical else (0.0, 0.0, 1.0)
    right = unit3(cross3(forward, unit3(up)))
    width, height, angle = i64(eye["width"]), i64(eye["height"]), math.radians(eye["fov"])
    panorama = eye["panorama"] != 0
    return Camera(
        triple_of(eye["position"]),
        right,
        cross3(forward, right),
        forward,
        width / angle if panorama else width / 2 / math.tan(angle / 2),
        eye["far"],
        (1 - width) / 2,
        (1 - height) / 2,
        width,
        height,
        panorama,
        1e-6 * (width + height),
    )


@kernel
def rays_through(camera: Camera, x: F8, y: F8) -> Vec3x8:
    """The directions in the world through screen coordinates, scaled to reach depth 1."""
    across, down, ahead = x * (1 / camera.focal), y * (1 / camera.focal), splat(1.0)
    if camera.panorama:
        across, ahead = sine_and_cosine(across)
    level = add(scale(splat3(camera.forward), ahead), scale(splat3(camera.right), across))
    rays = add(level, scale(splat3(camera.down), down))
    return unit(rays) if camera.panorama else rays


def axes_of(eye: Records) -> Doubles:
    """The unit forward, right and up directions (3, 3) of one `EYE` in an array."""
    axes: Doubles = axes_of_each(eye[:1])[0]
    return axes


def axes_of_each(eyes: Records) -> Doubles:
    """The `axes_of` each `EYE`, as (n, 3, 3)."""
    axes = np.empty((len(eyes), 3, 3))
    _write_axes(eyes, axes)
    return axes


@entry
def _write_axes(eyes: Records, out: Doubles) -> None:
    for index in range(len(eyes)):
        camera = camera_of(eyes[index])
        for axis in range(3):
            out[index, 0, axis], out[index, 1, axis] = camera.forward[axis], camera.right[axis]
            out[index, 2, axis] = -camera.down[axis]
