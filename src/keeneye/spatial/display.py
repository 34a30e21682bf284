"""The display transform: exposure and a tone curve take linear light to the screen's sRGB.

Every curve has one form: a matrix that mixes the channels, a function of each channel alone, a
matrix that parts them again, and sRGB's encoding. Kernels read the function from a table.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from keeneye.core import checks
from keeneye.core.arrays import Doubles, Floats
from keeneye.core.color import to_linear
from keeneye.core.errors import InputError, suggest
from keeneye.core.settings import immutable
from keeneye.jit.kernel import kernel, subroutine
from keeneye.jit.simd import F8, as_bits, gather, splat, to_float
from keeneye.jit.vec3x8 import Vec3x8, clamp, dot, encode_srgb, scale, splat3

__internal__ = (
    "_BRIGHTEST",
    "_DIMMEST",
    "_FUNCTION",
    "_INSET",
    "_LOW_BITS",
    "_OUTSET",
)  # for render/gpu

Curve: TypeAlias = Literal["srgb", "agx", "filmic", "reinhard", "aces", "godot-filmic", "godot-agx"]
_WITH_WHITE = "reinhard", "aces", "godot-filmic", "godot-agx"
_USUAL_CONTRAST = 1.25


@immutable
@dataclass(frozen=True, kw_only=True)
class Display:
    """How the player's screen shows linear light. Colours and contrasts are judged after it.

    Attributes:
        curve: The tone curve: "srgb", which clips at 1; Blender's "agx" or "filmic"; or Godot's
            "reinhard", "aces", "godot-filmic" or "godot-agx".
        exposure: Stops, -40 to 40. Light is multiplied by 2 to this power before the curve.
        white: The exposed light that Godot's curves show as white, >= 1. It is `tonemap_white`, or
            `tonemap_agx_white`. The other curves have their own, and take none.
        contrast: For "godot-agx" alone, its `tonemap_agx_contrast`, 1 to 2.
    """

    curve: Curve = "srgb"
    exposure: float = 0.0
    white: float = math.inf
    contrast: float = _USUAL_CONTRAST

    def __post_init__(self) -> None:
        if self.curve not in get_args(Curve):
            raise InputError(
                f"there is no curve {self.curve!r}; {suggest(str(self.curve), get_args(Curve))}"
            )
        vars(self).update(
            exposure=checks.number("exposure", self.exposure, -40, 40),
            white=checks.number("white", self.white, 1, math.inf),
            contrast=checks.number("contrast", self.contrast, 1, 2),
        )
        if self.white < math.inf and self.curve not in _WITH_WHITE:
            raise InputError(f"only Godot's curves take a white, and not {self.curve!r}")
        if self.contrast != _USUAL_CONTRAST and self.curve != "godot-agx":
            raise InputError(f'only "godot-agx" takes a contrast, and not {self.curve!r}')


def _sigmoid(light: Doubles, grey: float, slope: float, toe: float, shoulder: float) -> Doubles:
    """Rises from 0 at 10 stops under middle grey, through `grey` at `slope` a stop, to 1 at 6.5
    stops over it. The greater `toe` and `shoulder`, the later each end bends."""
    stops = np.log2(np.maximum(light, 1e-9) / 0.18).clip(-10, 6.5)
    halves = np.array([(10, grey, toe), (6.5, 1 - grey, shoulder)])
    run, rise, power = halves[(stops >= 0).astype(np.intp)].T
    bend = ((slope * run / rise) ** power - 1) * (np.abs(stops) / run) ** power
    height: Doubles = (grey + slope * stops / (1 + bend) ** (1 / power)).round(12).clip(0, 1)
    return height


def _agx(light: Doubles, _display: Display) -> Doubles:
    """Troy Sobotka's AgX, with the constants that Blender's version was made with."""
    return _sigmoid(light, 0.18 ** (1 / 2.4), 2.4 / 16.5, 1.5, 1.5) ** 2.4


def _filmic(light: Doubles, _display: Display) -> Doubles:
    """A least-squares fit to what Blender 4.5 shows of greys, good to 1 level in 255."""
    return to_linear(_sigmoid(light, 0.5017, 0.1313, 2.4313, 3.1885))


def _reinhard(light: Doubles, display: Display) -> Doubles:
    """Reinhard et al. 2002, "Photographic Tone Reproduction for Digital Images", equation 4."""
    return light * (1 + light / display.white / display.white) / (1 + light)


def _aces(light: Doubles, display: Display) -> Doubles:
    """Stephen Hill's fit to ACES, after the gain of 1.8 that Godot gives it."""
    x = 1.8 * np.append(light, min(display.white, _BRIGHTEST))
    fit = (x * (x + 0.0245786) - 0.000090537) / (x * (0.983729 * x + 0.432951) + 0.238081)
    shown: Doubles = fit[:-1] / fit[-1]
    return shown


def _hable(light: Doubles, display: Display) -> Doubles:
    """John Hable's curve for Uncharted 2, after the gain of 2 that Godot gives it."""
    x = 2 * np.append(light, min(display.white, _BRIGHTEST))
    fit = (x * (0.22 * x + 0.03) + 0.002) / (x * (0.22 * x + 0.3) + 0.06) - 1 / 30
    shown: Doubles = fit[:-1].clip(0) / fit[-1]
    return shown


def _pestaluky(light: Doubles, display: Display) -> Doubles:
    """Allen Pestaluky's curve. A power sigmoid up to middle grey, which it keeps, and then
    Reinhard's shoulder at the same slope, which reaches 1 at white."""
    grey, power = 0.18, display.contrast
    rise, slope = 1 - grey, power * (1 - grey)
    toe, over = (light / grey) ** power, (light - grey).clip(0)
    reach = slope * (display.white - grey) ** 2 / rise
    shoulder = grey + slope * over * (1 + over / reach) / (1 + slope * over / rise)
    return np.where(light < grey, toe / (toe + rise / grey), shoulder).clip(0, 1)


class _ToneCurve(NamedTuple):
    function: Callable[[Doubles, Display], Doubles]  # to the linear light of the screen
    inset: Doubles = np.eye(3)  # Rows sum to 1, so greys stay grey.
    outset: Doubles = np.eye(3)


_CURVES = {
    # Blender also shifts hues. These matrices are fitted to its output, and so take that in.
    "agx": _ToneCurve(
        _agx,
        np.array([(0.5633, 0.3442, 0.0925), (0.1282, 0.7532, 0.1186), (0.0928, 0.1847, 0.7225)]),
        np.array(
            [(1.8693, -0.7312, -0.1381), (-0.2506, 1.2988, -0.0482), (-0.1786, -0.2579, 1.4365)]
        ),
    ),
    "filmic": _ToneCurve(_filmic),
    "reinhard": _ToneCurve(_reinhard),
    "aces": _ToneCurve(
        _aces,
        np.array(
            [(0.59719, 0.35458, 0.04823), (0.076, 0.90834, 0.01566), (0.0284, 0.13383, 0.83777)]
        ),
        np.array(
            [(1.60475, -0.53108, -0.07367), (-0.10208, 1.10813, -0.00605),
             (-0.00327, -0.07276, 1.07602)]
        ),
    ),
    "godot-filmic": _ToneCurve(_hable),
    "godot-agx": _ToneCurve(
        _pestaluky,
        np.array([(0.5448, 0.3738, 0.0814), (0.1404, 0.7542, 0.1054), (0.0888, 0.1789, 0.7323)]),
        np.array(
            [(1.9649, -0.8560, -0.1089), (-0.2993, 1.3264, -0.0271), (-0.1643, -0.2382, 1.4025)]
        ),
    ),
}  # fmt: skip

# A table holds the exposure's gain and then, unless the curve is sRGB, these.
_INSET, _OUTSET, _FUNCTION = 1, 10, 19

# The function is sampled wherever the low bits of the float32 `light + _DIMMEST` are 0, which is
# 32 times a stop. So the high bits are an index, and the low ones the way to the next sample.
_DIMMEST, _BRIGHTEST, _LOW_BITS = 2.0**-12, 2.0**12, 18
_FIRST, _LAST = (np.array([_DIMMEST, _BRIGHTEST], np.float32).view(np.int32) >> _LOW_BITS).tolist()
_SAMPLED_BITS = np.arange(_FIRST, _LAST + 2, dtype=np.int32) << _LOW_BITS
_SAMPLED = _SAMPLED_BITS.view(np.float32).astype(np.float64) - _DIMMEST


@functools.lru_cache(maxsize=64)
def display_table(display: Display) -> Floats:
    """The display as kernels read it."""
    gain = [2.0**display.exposure]
    if display.curve == "srgb":
        return np.array(gain, np.float32)
    function, inset, outset = _CURVES[display.curve]
    parts = gain, inset.ravel(), outset.ravel(), function(_SAMPLED, display)
    return np.concatenate(parts, dtype=np.float32)


def light_shown_as(display: Display, level: float) -> float:
    """The linear light above which a grey shows brighter than this sRGB level; inf if none does."""
    if level >= 1:
        return math.inf
    light = float(to_linear(level))
    if display.curve != "srgb":
        shown = display_table(display)[_FUNCTION:]
        above = int(np.searchsorted(shown, light, side="right"))
        if above == len(shown):
            return math.inf
        between = slice(max(above - 1, 0), above + 1)
        light = float(np.interp(light, shown[between], _SAMPLED[between]))
    return light / math.pow(2, display.exposure)


@kernel
def _mixed(matrix: Floats, color: Vec3x8) -> Vec3x8:
    red, green, blue = splat3(matrix), splat3(matrix[3:]), splat3(matrix[6:])
    return Vec3x8(dot(red, color), dot(green, color), dot(blue, color))


@kernel
def _looked_up(table: Floats, light: F8) -> F8:
    bits = as_bits(clamp(light + _DIMMEST, _DIMMEST, _BRIGHTEST))
    at = (bits >> _LOW_BITS) + (_FUNCTION - _FIRST)
    below, above = gather(table, at), gather(table, at + 1)
    return below + (above - below) * to_float(bits & (1 << _LOW_BITS) - 1) * 2.0**-_LOW_BITS


@subroutine
def _tone_mapped(table: Floats, exposed: Vec3x8) -> Vec3x8:
    x, y, z = _mixed(table[_INSET:], exposed)
    curved = Vec3x8(_looked_up(table, x), _looked_up(table, y), _looked_up(table, z))
    return _mixed(table[_OUTSET:], curved)


@kernel
def displayed(table: Floats, radiance: Vec3x8) -> Vec3x8:
    """The sRGB colours that linear light shows as, given a `display_table`."""
    light = scale(radiance, splat(table[0]))
    if len(table) > 1:
        light = _tone_mapped(table, light)
    return Vec3x8(encode_srgb(light.x), encode_srgb(light.y), encode_srgb(light.z))
