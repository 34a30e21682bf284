"""What gloss reflects of baked light: a blend of the small panoramas that probes hold.

A panorama is grey, and holds radiance as a multiple of the probe's own light from above and below.
So it takes its colour from the probe, and follows a lamp that is dimmed (Lazarov, "Getting More
Physical in Call of Duty: Black Ops II", 2013). It shows only what was baked, and never a figure.
"""

import math

from keeneye.core.arrays import Floats
from keeneye.jit.kernel import kernel
from keeneye.jit.simd import (
    F8,
    I8,
    LANES,
    M8,
    bits_of,
    floor,
    gather_int,
    lane,
    load,
    lowest_bit,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
    to_float,
    to_int,
)
from keeneye.jit.vec3x8 import Vec3x8, add, atan2, clamp, dot, grey, scale, splat3
from keeneye.render.shading.probe_light import Neighbours
from keeneye.spatial.probe_volume import BANDS, DOWN, TURNS, UP, ProbeVolume


@kernel
def place_in_panorama(way: Vec3x8) -> tuple[F8, F8]:
    """A unit vector's band and turn. A texel runs from one whole number to the next."""
    return (way.z + 1.0) * (BANDS / 2), atan2(way.y, way.x) * (TURNS / 2 / math.pi) + TURNS / 2


@kernel
def _band_weight(offset: F8, sharpness: F8, height: F8, slope: F8) -> F8:
    """A tent filter, which all but leaves out the bands that lie under the surface."""
    weight = maximum(1.0 - abs(offset) * sharpness, 0.0)
    return weight * clamp((height + slope * offset) * 10.0, 1e-3, 1.0)


@kernel
def _filtered(texels: I8, weights: tuple[F8, F8, F8, F8]) -> F8:
    a, b = to_float(texels & 255), to_float(texels >> 8 & 255)
    c, d = to_float(texels >> 16 & 255), to_float(texels >> 24 & 255)
    return a * a * weights[0] + b * b * weights[1] + c * c * weights[2] + d * d * weights[3]


@kernel
def mirrored_light(
    volume: ProbeVolume,
    near: Neighbours,
    by_corner: Floats,
    normal: Vec3x8,
    toward: Vec3x8,
    alpha: F8,
    wanted: M8,
) -> Vec3x8:
    """The radiance from about `toward`, summed over the probes with the weights `by_corner`."""
    toward = scale(toward, 1.0 / sqrt(maximum(dot(toward, toward), 1e-12)))
    band, turn = place_in_panorama(toward)
    band, turn = clamp(band - 0.5, 0.0, BANDS - 1.0), clamp(turn, 0.0, TURNS) + (TURNS - 0.5)
    lowest, left = clamp(floor(band) - 1.0, 0.0, BANDS - 4.0), floor(turn)
    sharpness, offset = 1.0 / minimum(1.0 + 5.0 * alpha, 2.0), lowest - band
    height, slope = dot(normal, toward), normal.z * (2 / BANDS)
    weights = (
        _band_weight(offset, sharpness, height, slope),
        _band_weight(offset + 1.0, sharpness, height, slope),
        _band_weight(offset + 2.0, sharpness, height, slope),
        _band_weight(offset + 3.0, sharpness, height, slope),
    )
    row, across = to_int(lowest) * TURNS, turn - left
    first, second = row + (to_int(left) & TURNS - 1), row + (to_int(left) + 1 & TURNS - 1)
    total, waiting = grey(splat(0.0)), bits_of(wanted)
    while waiting:
        index = lane(near.cell, lowest_bit(waiting))
        same, probes = wanted & (near.cell == index), volume.cells[index]["probes"]
        waiting &= ~bits_of(same)
        for corner in range(8):
            weight = select(same, load(by_corner, corner * LANES), 0.0)
            if bits_of(weight > 0.0):
                panorama, light = volume.reflections[probes[corner]], volume.light[probes[corner]]
                a = _filtered(gather_int(panorama["texels"], first), weights)
                b = _filtered(gather_int(panorama["texels"], second), weights)
                color = add(splat3(light[3 * UP :]), splat3(light[3 * DOWN :]))
                total = add(total, scale(color, (a + (b - a) * across) * weight * panorama["unit"]))
    return scale(total, 1.0 / (weights[0] + weights[1] + weights[2] + weights[3]))
