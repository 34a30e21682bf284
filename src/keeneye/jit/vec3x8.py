"""Arithmetic on eight 3-vectors at once, and approximations of a few functions of eight floats."""

import math
from typing import NamedTuple

from keeneye.core.arrays import Doubles, Floats, Triple
from keeneye.jit.kernel import f64, kernel
from keeneye.jit.simd import (
    F8,
    LANES,
    M8,
    floor,
    from_bits,
    lane,
    load,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
    store,
    to_int,
)


class Vec3x8(NamedTuple):
    """Eight points, directions or colours."""

    x: F8
    y: F8
    z: F8


@kernel
def splat3(triple: Triple | Floats | Doubles) -> Vec3x8:
    """One vector, from a tuple or an array of three, in every lane."""
    return Vec3x8(splat(triple[0]), splat(triple[1]), splat(triple[2]))


@kernel
def grey(value: F8) -> Vec3x8:
    return Vec3x8(value, value, value)


@kernel
def load_vec(rows: Floats, first: int) -> Vec3x8:
    """Three rows of an (n, 8) array."""
    return Vec3x8(load(rows, first), load(rows, first + 1), load(rows, first + 2))


@kernel
def store_vec(array: Floats, at: int, vector: Vec3x8) -> None:
    """Writes the x lanes, then the y, then the z."""
    store(array, at, vector.x)
    store(array, at + LANES, vector.y)
    store(array, at + 2 * LANES, vector.z)


@kernel
def load_stored(array: Floats, at: int) -> Vec3x8:
    """What `store_vec` wrote."""
    return Vec3x8(load(array, at), load(array, at + LANES), load(array, at + 2 * LANES))


@kernel
def splat_stored(array: Floats, at: int) -> Vec3x8:
    """One of the eight vectors that `store_vec` wrote, in every lane."""
    return Vec3x8(splat(array[at]), splat(array[at + LANES]), splat(array[at + 2 * LANES]))


@kernel
def add(a: Vec3x8, b: Vec3x8) -> Vec3x8:
    return Vec3x8(a.x + b.x, a.y + b.y, a.z + b.z)


@kernel
def subtract(a: Vec3x8, b: Vec3x8) -> Vec3x8:
    return Vec3x8(a.x - b.x, a.y - b.y, a.z - b.z)


@kernel
def multiply(a: Vec3x8, b: Vec3x8) -> Vec3x8:
    return Vec3x8(a.x * b.x, a.y * b.y, a.z * b.z)


@kernel
def scale(a: Vec3x8, factor: F8) -> Vec3x8:
    return Vec3x8(a.x * factor, a.y * factor, a.z * factor)


@kernel
def dot(a: Vec3x8, b: Vec3x8) -> F8:
    return a.x * b.x + a.y * b.y + a.z * b.z


@kernel
def cross(a: Vec3x8, b: Vec3x8) -> Vec3x8:
    return Vec3x8(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@kernel
def rotate(axes: Doubles, a: Vec3x8) -> Vec3x8:
    """A 3x3 matrix times `a`."""
    return Vec3x8(dot(splat3(axes[0]), a), dot(splat3(axes[1]), a), dot(splat3(axes[2]), a))


@kernel
def taxicab(a: Vec3x8) -> F8:
    """The L1 norm, which is from 1 to 1.73 times the length."""
    return abs(a.x) + abs(a.y) + abs(a.z)


@kernel
def mean_of(color: Vec3x8) -> F8:
    return (color.x + color.y + color.z) * (1 / 3)


@kernel
def lane_total(vector: F8) -> float:
    total = 0.0
    for slot in range(LANES):
        total += f64(lane(vector, slot))
    return total


@kernel
def unit(a: Vec3x8) -> Vec3x8:
    """`a` at length 1; a zero vector stays zero."""
    a = scale(a, 1.0 / maximum(taxicab(a), 1e-37))  # so that squaring cannot overflow or vanish
    return scale(a, 1.0 / sqrt(maximum(dot(a, a), 1e-37)))


@kernel
def lowest(a: Vec3x8, b: Vec3x8) -> Vec3x8:
    return Vec3x8(minimum(a.x, b.x), minimum(a.y, b.y), minimum(a.z, b.z))


@kernel
def highest(a: Vec3x8, b: Vec3x8) -> Vec3x8:
    return Vec3x8(maximum(a.x, b.x), maximum(a.y, b.y), maximum(a.z, b.z))


@kernel
def choose(mask: M8, a: Vec3x8, b: Vec3x8) -> Vec3x8:
    return Vec3x8(select(mask, a.x, b.x), select(mask, a.y, b.y), select(mask, a.z, b.z))


@kernel
def clamp(value: F8, low: float, high: float) -> F8:
    """`value` within the limits. NaN becomes `low`."""
    return minimum(maximum(value, low), high)


@kernel
def exp2(value: F8) -> F8:
    """To within 3e-7 of itself, for values from -126 to 127."""
    value = clamp(value, -126.0, 127.0)
    whole = floor(value + 0.5)
    x = (value - whole) * 0.6931471805599453  # 2**f = exp(f ln 2), by its Taylor series
    series = 1.0 + x * (1.0 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
    return series * from_bits((to_int(whole) + 127) << 23)  # 2**whole, as a float32's exponent


@kernel
def sine_and_cosine(angle: F8) -> tuple[F8, F8]:
    """To within 2e-7, for a few turns each way, by Taylor series at the nearest right angle."""
    quarters = floor(angle * (2 / math.pi) + 0.5)
    # The first part of the right angle has few bits, so its multiples are exact.
    x = angle - quarters * 1.5703125 - quarters * (math.pi / 2 - 1.5703125)
    s, turn = x * x, to_int(quarters)
    odd = x + x * s * (-1 / 6 + s * (1 / 120 + s * (-1 / 5040 + s * (1 / 362880))))
    even = 1.0 + s * (-1 / 2 + s * (1 / 24 + s * (-1 / 720 + s * (1 / 40320))))
    sine, cosine = select((turn & 1) == 0, odd, even), select((turn & 1) == 0, even, -odd)
    return select((turn & 2) == 0, sine, -sine), select((turn & 2) == 0, cosine, -cosine)


@kernel
def atan2(y: F8, x: F8) -> F8:
    """To within 1e-6, by Abramowitz and Stegun's polynomial 4.4.49."""
    ratio = minimum(abs(x), abs(y)) / maximum(maximum(abs(x), abs(y)), 1e-37)
    s = ratio * ratio
    tail = -0.0752896400 + s * (0.0429096138 + s * (-0.0161657367 + s * 0.0028662257))
    series = -0.3333314528 + s * (
        0.1999355085 + s * (-0.1420889944 + s * (0.1065626393 + s * tail))
    )
    angle = ratio * (1.0 + s * series)
    angle = select(abs(y) > abs(x), math.pi / 2 - angle, angle)
    angle = select(x < 0.0, math.pi - angle, angle)
    return select(y < 0.0, -angle, angle)


@kernel
def decode_srgb(value: F8) -> F8:
    """Linear light from sRGB in 0..1, by a least-squares fit good to 6e-5 in sRGB."""
    square = value * value
    low = 0.00089126 + 0.03388517 * value + square * (0.50425432 + 0.74604035 * value)
    high = -0.48977951 + 0.27576953 * value - 0.07106112 * square
    return select(value <= 0.04045, value * (1 / 12.92), low + square * square * high)


@kernel
def encode_srgb(linear: F8) -> F8:
    """sRGB from linear light, clipped to 0..1, by a fit in its fourth root good to 2e-5."""
    value = clamp(linear, 0.0, 1.0)
    x = sqrt(sqrt(value)) - 1.0
    tail = -0.09223597 + x * (-0.03770401 - 0.06068683 * x)
    curve = 1.0 + x * (1.75801384 + x * (0.58095896 + x * tail))
    return select(value <= 0.0031308, value * 12.92, curve)
