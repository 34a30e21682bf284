"""The direction and fall-off of one lamp's light at eight points, before any shadow."""

import math
from typing import NamedTuple

from keeneye.core.arrays import Record, Triple
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    M8,
    maximum,
    select,
    splat,
    sqrt,
)
from keeneye.jit.vec3 import minus3, triple_of
from keeneye.jit.vec3x8 import (
    Vec3x8,
    clamp,
    dot,
    scale,
    splat3,
    subtract,
)
from keeneye.spatial.ray_query import (
    FARTHEST,
    Rays,
)


class LightSample(NamedTuple):
    """From eight points to a lamp."""

    direction: Vec3x8
    distance: F8  # to its edge
    strength: F8  # the share of its power that would arrive square on


@subroutine
def power_of(share: F8, exponent: float) -> F8:
    """`share`, in 0..1, to the nearest 256th of `exponent`. A share of 0 gives 0.

    Each bit of the exponent is a square or a square root, and those round alike on every processor.
    """
    steps = i64(exponent * 256 + 0.5)
    result = select(share > 0.0, splat(1.0), 0.0)
    whole, square = steps >> 8, share
    while whole:
        if whole & 1:
            result *= square
        whole, square = whole >> 1, square * square
    fraction, root = steps & 255, share
    while fraction:
        root = sqrt(root)
        if fraction & 128:
            result *= root
        fraction = fraction << 1 & 255
    return result


@kernel
def sample_light(light: Record, base: Triple, points: Vec3x8) -> LightSample:
    if light["sun"]:
        toward = scale(splat3(light["direction"]), splat(-1.0))
        return LightSample(toward, splat(FARTHEST), splat(1.0))
    offset = subtract(splat3(minus3(triple_of(light["position"]), base)), points)
    square = maximum(dot(offset, offset), 1e-12)
    distance = sqrt(square)
    direction = scale(offset, 1.0 / distance)
    # Range and cone fall off as in glTF's KHR_lights_punctual.
    fade = square * (1 / light["range"] ** 2)
    on_axis = -dot(direction, splat3(light["direction"]))
    cone = clamp(on_axis * light["cone"][0] + light["cone"][1], 0.0, 1.0)
    strength = maximum(1.0 - fade * fade, 0.0) * cone * cone / square
    if light["own_falloff"]:
        terms, exponents = light["attenuation"], light["exponents"]
        cone = 1.0 - power_of(1.0 - cone, exponents[2])
        window = power_of(maximum(1.0 - fade * fade, 0.0), exponents[0])
        window *= power_of(cone, exponents[1])
        strength = window / maximum(distance * terms[1] + square * terms[2] + terms[0], 1e-12)
    if light["area"]:  # exact on the axis of a disc
        strength = maximum(on_axis, 0.0) / (square + light["area"] / math.pi)
    return LightSample(direction, distance - light["radius"], strength)


@kernel
def lamp_width(light: Record, lamp: LightSample) -> F8:
    """The square of its angular radius."""
    if light["sun"]:
        return splat(light["half_width"] ** 2)
    square: float = light["half_width"] ** 2
    return square / maximum(lamp.distance * lamp.distance, square + 1e-12)


@kernel
def lamp_rays(lamp: LightSample, base: Triple, points: Vec3x8, wanted: M8) -> Rays:
    """Shadow rays. They stop 1 mm short, which lets a lamp sit exactly on a wall."""
    far = select(wanted & (lamp.strength > 0.0), lamp.distance * (1 - 1e-5) - 1e-3, -1.0)
    return Rays(base, points, lamp.direction, splat(0.0), far)
