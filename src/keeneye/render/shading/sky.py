"""The sky's radiance in eight directions."""

import math

from keeneye.core.arrays import Record
from keeneye.jit.kernel import kernel, subroutine
from keeneye.jit.simd import F8, splat, sqrt
from keeneye.jit.vec3x8 import Vec3x8, add, atan2, grey, multiply, scale, splat3
from keeneye.spatial import mipmap


@kernel
def _patch(direction: Vec3x8, spread_angle: F8) -> tuple[F8, F8, F8, F8]:
    """The texture's u and v, and how much of each is under a cone."""
    x, y, z = direction
    u, v = 0.5 - atan2(y, x) * (0.5 / math.pi), atan2(sqrt(x * x + y * y), z) * (1 / math.pi)
    blur = spread_angle * (1 / math.pi)
    return u, v, blur * 0.5, blur


@subroutine
def sky_toward(background: Record, direction: Vec3x8, spread_angle: F8) -> Vec3x8:
    """As an eye sees it."""
    if not background["sky_texture"]:
        return splat3(background["sky"])
    texel = mipmap.sample(background["sky_texture"], *_patch(direction, spread_angle))
    return multiply(mipmap.linear_color(texel), splat3(background["sky"]))


@subroutine
def sky_light(background: Record, direction: Vec3x8, spread_angle: F8) -> Vec3x8:
    """For wide cones. Texels are blended in linear light, or a bright one would lose half of it."""
    address, total = background["sky_texture"], grey(splat(0.0))
    if not address:
        return splat3(background["sky"])
    upper, lower, across, down = mipmap.quads_over(address, *_patch(direction, spread_angle)).finer
    for corner in range(4):
        alone = mipmap.Quad(upper, lower, splat(corner & 1), splat(corner >> 1))
        weight = (across if corner & 1 else 1.0 - across) * (down if corner & 2 else 1.0 - down)
        total = add(total, scale(mipmap.linear_color(mipmap.bilinear(address, alone)), weight))
    return multiply(total, splat3(background["sky"]))
