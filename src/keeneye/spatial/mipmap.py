"""Textures as kernels read them: a pyramid of ever smaller copies, and filtered look-ups in it.

After Williams, "Pyramidal Parametrics", 1983. The copies are averaged in linear light. Each has a
border of one texel, filled as the texture wraps, so the four texels round a point are two pairs.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from keeneye.core.arrays import Bytes, Floats, Ints, Record, Records
from keeneye.core.color import to_linear, to_srgb
from keeneye.geometry.texture import WRAPS, Texture
from keeneye.jit.findable import FindableLayout
from keeneye.jit.kernel import entry, kernel, subroutine
from keeneye.jit.pinned import Pinned
from keeneye.jit.shuffle import gather_pairs
from keeneye.jit.simd import (
    F8,
    I8,
    as_bits,
    bits_of,
    floor,
    from_bits,
    gather_int,
    maximum,
    minimum,
    splat_int,
    to_float,
    to_int,
)
from keeneye.jit.vec3x8 import Vec3x8, clamp, decode_srgb

_REPEAT, _MIRROR = WRAPS.index("repeat"), WRAPS.index("mirror")
_HEADER = np.dtype([(name, "i4") for name in ("width", "height", "wrap_u", "wrap_v", "smooth")])
_STEPS = 65535  # of linear light, in the table back to sRGB
_TO_LINEAR = (to_linear(np.arange(256) / 255) * _STEPS).astype(np.float32)
_TO_SRGB = np.rint(to_srgb(np.arange(_STEPS + 2) / _STEPS) * 255).astype(np.uint8)


class Mipmap(NamedTuple):
    header: Records  # one of `_HEADER`
    starts: Ints  # where each level's first texel is, within its border; the last is repeated
    texels: Ints  # red in the lowest byte, alpha in the highest
    ranges: Ints  # of a lightmap, for `light_range`; else empty


class Texel(NamedTuple):
    """Values in 0..1 as the image stores them, so the colours are sRGB."""

    red: F8
    green: F8
    blue: F8
    alpha: F8


class Quad(NamedTuple):
    """The four texels round each of eight points, in one level."""

    upper: I8  # where each pair starts in `Mipmap.texels`
    lower: I8
    across: F8  # the share of the second texel of a pair
    down: F8  # and of the lower pair


class QuadPair(NamedTuple):
    finer: Quad
    coarser: Quad
    share: F8  # of the coarser


_LAYOUT = FindableLayout(Mipmap(np.zeros(1, _HEADER), *[np.zeros(0, np.int32)] * 3))
_mipmap_at, pinned_mipmaps = _LAYOUT.reader, _LAYOUT.by_address
_built: WeakKeyDictionary[Texture, dict[bool, Pinned[Mipmap]]] = WeakKeyDictionary()
_lightmaps: WeakKeyDictionary[Texture, Pinned[Mipmap]] = WeakKeyDictionary()


def address_of(texture: Texture | None, by_alpha: bool = False) -> int:
    """What `sample` takes for `texture`, valid as long as the texture lives. None gives 0.

    `by_alpha` weights colours by their alpha, so that texels which do not show tint nothing.
    """
    if texture is None:
        return 0
    built, by_alpha = _built.setdefault(texture, {}), by_alpha and texture._has_alpha
    if by_alpha not in built:
        built.setdefault(by_alpha, _LAYOUT.pin(_build(texture, by_alpha)))
    return built[by_alpha].address


def lightmap_address(texture: Texture | None) -> int:
    """As `address_of`, and good for `light_range` too."""
    if texture is None:
        return 0
    if texture not in _lightmaps:
        mipmap, (height, width) = _build(texture, False), texture.pixels.shape[:2]
        finest = mipmap.texels[: (height + 2) * (width + 2)].view(np.uint8)
        ranges = _ranges(finest.reshape(height + 2, width + 2, 4)[..., :3])
        _lightmaps.setdefault(texture, _LAYOUT.pin(mipmap._replace(ranges=ranges)))
    return _lightmaps[texture].address


def _ranges(colors: Bytes) -> Ints:
    """For the square between each texel and its next three, the least and the most mean light.

    Each is the top 16 bits of a float32, and the most is in the higher half of the int32. The 2%
    margin outweighs the truncation.
    """
    halves = []
    for extreme, margin in ((np.minimum, 0.98), (np.maximum, 1.02)):
        across = extreme(colors, np.roll(colors, -1, axis=1))
        light = _TO_LINEAR[extreme(across, np.roll(across, -1, axis=0))] @ np.ones(3, np.float32)
        halves.append((light * np.float32(margin / 3 / _STEPS)).view(np.int32).ravel() >> 16)
    ranges: Ints = halves[0] | halves[1] << 16
    return ranges


def _build(texture: Texture, by_alpha: bool) -> Mipmap:
    pixels = texture.pixels
    height, width = pixels.shape[:2]
    levels = range(max(width, height).bit_length())
    shapes = [(max(height >> level, 1) + 2, max(width >> level, 1) + 2) for level in levels]
    starts = np.cumsum([0] + [rows * columns for rows, columns in shapes])
    texels = np.empty((starts[-1], 4), np.uint8)
    images = [texels[starts[i] : starts[i + 1]].reshape(*shapes[i], 4) for i in levels]
    images[0][1:-1, 1:-1] = pixels
    for level in levels[1:]:
        _shrink(images[level - 1], images[level], by_alpha, _TO_LINEAR, _TO_SRGB)
    wraps = [WRAPS.index(each) for each in texture._wrap]
    for image in images:
        for lines, wrap in zip((image.swapaxes(0, 1), image), wraps, strict=True):
            first, last = lines[1], lines[-2]
            lines[0], lines[-1] = (last, first) if wrap == _REPEAT else (first, last)
    firsts = [starts[level] + shapes[level][1] + 1 for level in (*levels, levels[-1])]
    header = np.array([(width, height, *wraps, texture._smooth)], _HEADER)
    words = texels.view(np.int32).ravel()
    return Mipmap(header, np.array(firsts, np.int32), words, words[:0])


@entry
def _shrink(large: Bytes, small: Bytes, by_alpha: bool, to_linear: Floats, to_srgb: Bytes) -> None:
    """Averages blocks of two texels a side; the last of an odd row or column takes in three."""
    rows, columns = small.shape[0] - 2, small.shape[1] - 2
    for row in range(1, rows + 1):
        above, below = 2 * row - 1, large.shape[0] - 1 if row == rows else 2 * row + 1
        for column in range(1, columns + 1):
            before = 2 * column - 1
            beyond = large.shape[1] - 1 if column == columns else 2 * column + 1
            red = green = blue = alpha = weights = 0.0
            for y in range(above, below):
                for x in range(before, beyond):
                    weight = large[y, x, 3] + 1e-3 if by_alpha else 1.0
                    weights += weight
                    red += weight * to_linear[large[y, x, 0]]
                    green += weight * to_linear[large[y, x, 1]]
                    blue += weight * to_linear[large[y, x, 2]]
                    alpha += large[y, x, 3]
            share = 1 / weights
            small[row, column, 0] = to_srgb[int(red * share + 0.5)]
            small[row, column, 1] = to_srgb[int(green * share + 0.5)]
            small[row, column, 2] = to_srgb[int(blue * share + 0.5)]
            small[row, column, 3] = int(alpha / ((below - above) * (beyond - before)) + 0.5)


@kernel
def _wrapped(coordinate: F8, wrap: int) -> F8:
    """A coordinate brought into 0..1."""
    if wrap == _REPEAT:
        coordinate = coordinate - floor(coordinate)
    elif wrap == _MIRROR:
        coordinate = 1.0 - abs(coordinate - 2.0 * floor(coordinate * 0.5) - 1.0)
    return clamp(coordinate, 0.0, 1.0)


@kernel
def _texel_before(wrapped: F8, size: I8, smooth: bool) -> tuple[I8, F8]:
    """Along one axis, from -1, which is the border; and the share of the texel after it."""
    place = wrapped * to_float(size) - 0.5
    before = floor(place)
    return to_int(before), place - before if smooth else floor(place - before + 0.5)


@kernel
def _unpacked(rgba: I8) -> Texel:
    """Green and blue are left where they are in the word, until `_normalized` scales them."""
    red, green = to_float(rgba & 0xFF), to_float(rgba & 0xFF00)
    return Texel(red, green, to_float(rgba & 0xFF0000), to_float(rgba >> 24 & 0xFF))


@kernel
def _mix(a: Texel, b: Texel, share: F8) -> Texel:
    return Texel(
        a.red + (b.red - a.red) * share,
        a.green + (b.green - a.green) * share,
        a.blue + (b.blue - a.blue) * share,
        a.alpha + (b.alpha - a.alpha) * share,
    )


@kernel
def _between_pair(texels: Ints, at: I8, share: F8) -> Texel:
    left, right = gather_pairs(texels, at)
    return _mix(_unpacked(left), _unpacked(right), share)


@kernel
def _quad_in(header: Record, u: F8, v: F8, level: I8, start: I8, smooth: bool) -> Quad:
    """`u` and `v` are wrapped."""
    width = maximum(splat_int(header["width"]) >> level, 1)
    height = maximum(splat_int(header["height"]) >> level, 1)
    (left, across), (top, down) = _texel_before(u, width, smooth), _texel_before(v, height, smooth)
    upper = start + left + top * (width + 2)
    return Quad(upper, upper + width + 2, across, down)


@kernel
def _blended(texels: Ints, quad: Quad) -> Texel:
    upper = _between_pair(texels, quad.upper, quad.across)
    return _mix(upper, _between_pair(texels, quad.lower, quad.across), quad.down)


@kernel
def finest_quad(address: int, u: F8, v: F8) -> Quad:
    mipmap = _mipmap_at(address)
    header, start = mipmap.header[0], splat_int(mipmap.starts[0])
    u, v = _wrapped(u, header["wrap_u"]), _wrapped(v, header["wrap_v"])
    return _quad_in(header, u, v, splat_int(0), start, header["smooth"] != 0)


@kernel
def quads_over(address: int, u: F8, v: F8, blur_u: F8, blur_v: F8) -> QuadPair:
    """The texels to average for a patch at (u, v) that is `blur_u` by `blur_v`."""
    mipmap = _mipmap_at(address)
    header, coarsest = mipmap.header[0], len(mipmap.starts) - 2
    u, v = _wrapped(u, header["wrap_u"]), _wrapped(v, header["wrap_v"])
    texels_across = maximum(blur_u * header["width"], blur_v * header["height"])
    # The level is log2 of that. A float32's bits, less those of 1.0, are 2**23 x its log2: exactly
    # at powers of two, and linearly between them.
    log2 = minimum(as_bits(maximum(texels_across, 1.0)) - 0x3F800000, coarsest << 23)
    level, share = log2 >> 23, to_float(log2 & 0x7FFFFF) * (1 / 0x800000)
    start, next_start = gather_pairs(mipmap.starts, level)
    finer = _quad_in(header, u, v, level, start, header["smooth"] != 0)
    return QuadPair(finer, _quad_in(header, u, v, level + 1, next_start, True), share)


@kernel
def bilinear(address: int, quad: Quad) -> Texel:
    return _normalized(_blended(_mipmap_at(address).texels, quad))


@kernel
def trilinear(address: int, quads: QuadPair) -> Texel:
    texels = _mipmap_at(address).texels
    texel = _blended(texels, quads.finer)
    if bits_of(quads.share > 0.0):
        texel = _mix(texel, _blended(texels, quads.coarser), quads.share)
    return _normalized(texel)


@subroutine
def sample(address: int, u: F8, v: F8, blur_u: F8, blur_v: F8) -> Texel:
    """The texture at (u, v), averaged over a patch `blur_u` by `blur_v` in the same units."""
    return trilinear(address, quads_over(address, u, v, blur_u, blur_v))


@subroutine
def sample_finest(address: int, u: F8, v: F8) -> Texel:
    """`sample` without blur."""
    return bilinear(address, finest_quad(address, u, v))


@kernel
def light_range(address: int, u: F8, v: F8) -> tuple[F8, F8]:
    """Bounds on the mean of a lightmap's linear colour, in a fraction of the time of a sample."""
    mipmap = _mipmap_at(address)
    header = mipmap.header[0]
    left, _ = _texel_before(_wrapped(u, header["wrap_u"]), splat_int(header["width"]), True)
    top, _ = _texel_before(_wrapped(v, header["wrap_v"]), splat_int(header["height"]), True)
    halves = gather_int(mipmap.ranges, top * (header["width"] + 2) + left + mipmap.starts[0])
    return from_bits(halves << 16), from_bits(halves)  # The low half only adds to the upper bound.


@kernel
def _normalized(texel: Texel) -> Texel:
    green, blue = texel.green * (1 / 0xFF00), texel.blue * (1 / 0xFF0000)
    return Texel(texel.red * (1 / 0xFF), green, blue, texel.alpha * (1 / 0xFF))


@kernel
def screen_color(texel: Texel) -> Vec3x8:
    return Vec3x8(texel.red, texel.green, texel.blue)


@kernel
def linear_color(texel: Texel) -> Vec3x8:
    return Vec3x8(decode_srgb(texel.red), decode_srgb(texel.green), decode_srgb(texel.blue))
