"""What each exporter means by a light's numbers, and how its own renderer shows a level.

glTF defines candelas and lux, but no exposure, and few exporters keep to its units. Each is read so
that the level looks as it did to its author. The sources are Blender's exporter (`exp/lights.py`),
Godot 4's `gltf_light.cpp` and scene shaders, glTFast's `KhrLightsPunctual.cs`, URP's
`RealtimeLights.hlsl`, and the falloff texture of Unity's Lightweight pipeline.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from keeneye.formats.gltf import schema
from keeneye.scene.lights import Falloff, PointLight, SpotLight
from keeneye.spatial.display import Display

_BLENDER = re.compile(r"Khronos glTF Blender I/O v(\d{1,4})\.(\d{1,4})")
_FIRST_WITH_MODES, _FIRST_WITH_AGX = (3, 4), (4, 0)  # versions of Blender
_GODOT = re.compile(r"Godot Engine v(\d{1,4})\.(\d{1,4})")
_FIRST_WITH_LINEAR_COLORS = (4, 5)  # version of Godot
_GLTFAST = re.compile(r"Unity \S+ glTFast")
_LUMENS_PER_WATT = 683
_CYCLES_CLAMP = 10.0  # Blender's default
_BLENDER_LAMP = 0.2  # metres across the lamp of a new Blender file; an export does not say
_SPHERE = 4 * math.pi  # steradians

# At an exposure of 1 such a sun is 32 times white, and such a lamp saturates all within 25 m.
_MIN_PHOTOMETRIC = {"directional": 100, "point": 2000, "spot": 2000}
# In Blender's Unitless mode this would be a lamp of 1250 W, or 30 times a usual sun.
_BRIGHTEST_UNITLESS = 100


class Units(NamedTuple):
    """The `light_scale` of a file's lamps and of its suns."""

    lamp: float
    sun: float

    def of(self, light: schema.Light) -> float:
        """The one that applies to `light`."""
        return self.sun if light.type == "directional" else self.lamp


# Blender's three lighting modes, the default first.
_STANDARD = Units(1 / _LUMENS_PER_WATT, 1 / _LUMENS_PER_WATT)
_UNITLESS = Units(1.0, 1.0)
_RAW = Units(1 / _SPHERE, 1.0)
# In a game engine, a light of 1 shows a white surface as white.
_ENGINE = Units(math.pi, math.pi)


class Convention(NamedTuple):
    """How to read a file's lights, and what its author's renderer adds to them."""

    units: Units
    display: Display = Display()
    bounces: bool = True
    faded: Callable[[PointLight], PointLight] = lambda lamp: lamp  # gives it its engine's falloff
    linear_colors: bool = True
    doubt: str | None = None  # a warning, if the file does not settle `units`


def blender_version(generator: str) -> tuple[int, int] | None:
    """The version of Blender's exporter, which follows Blender's own since 3.2."""
    found = _BLENDER.search(generator)
    return (int(found[1]), int(found[2])) if found else None


def clamp_of(document: schema.Document) -> float:
    """The indirect clamp of the renderer that the file was made for, or inf if it has none."""
    if lighting := document.extensions.lighting:
        return lighting.clamp or math.inf
    return _CYCLES_CLAMP if blender_version(document.asset.generator or "") else math.inf


def convention_of(generator: str, lights: Sequence[schema.Light]) -> Convention:
    """The convention of the exporter called `generator`, in the mode that wrote `lights`."""
    lit = [each for each in lights if each.intensity]
    if version := blender_version(generator):
        display = Display(curve="agx" if version >= _FIRST_WITH_AGX else "filmic")
        if version < _FIRST_WITH_MODES:
            return Convention(_RAW, display, faded=_as_in_cycles)
        return _from_blender(lit)._replace(display=display, faded=_as_in_cycles)
    if godot := _GODOT.match(generator):
        return _from_godot((int(godot[1]), int(godot[2])))
    if _GLTFAST.match(generator):
        return _from_gltfast(lit)
    # An optimiser replaces the generator's name, but keeps the numbers.
    if lit and all(_is_typed(_watts(each, _STANDARD)) for each in lit):
        return Convention(_STANDARD, Display(curve="agx"), faded=_as_in_cycles)
    return Convention(_STANDARD if _are_photometric(lit) else _UNITLESS)


def _from_blender(lights: Sequence[schema.Light]) -> Convention:
    """The file does not name its lighting mode, but the digits of its intensities show it."""
    votes = Counter(mode for each in lights if (mode := _blender_mode(each)))
    if votes[_RAW] and not votes[_STANDARD]:  # Its suns are the same as Unitless ones.
        return Convention(_RAW)
    if votes:
        return Convention(max((_STANDARD, _UNITLESS), key=votes.__getitem__))
    if not lights or any(each.intensity >= _BRIGHTEST_UNITLESS for each in lights):
        return Convention(_STANDARD)
    doubt = (
        "its lights are faint, and do not show which Lighting Mode Blender exported them in; they "
        "are read as Standard. Load the .blend, or pass light_scale=1 for Unitless or "
        "light_scale=0.001464 for Standard"
    )
    return Convention(_STANDARD, doubt=doubt)


def _blender_mode(light: schema.Light) -> Units | None:
    """The first mode in which `light` had a power that Blender can hold.

    Blender holds a float32, and the exporter converts it in float64. Undoing the wrong conversion
    leaves 29 more bits, which are all zero only by rare chance.
    """
    for mode in (_STANDARD, _UNITLESS, _RAW):
        watts = _watts(light, mode)
        fraction = math.frexp(watts)[0]
        if _is_typed(watts) or math.isclose(fraction, float(np.float32(fraction)), rel_tol=1e-14):
            return mode
    return None


def _as_in_cycles(lamp: PointLight) -> PointLight:
    """The exporter takes a spot's Blend as a share of its angle, and Cycles as a share of the
    cosine's range. A straight ramp over that gives as much light as Cycles' smooth one."""
    lamp = replace(lamp, diameter=_BLENDER_LAMP)
    if not isinstance(lamp, SpotLight):
        return lamp
    edge, blend = math.cos(math.radians(lamp.outer_angle)), 1 - lamp.inner_angle / lamp.outer_angle
    inner = min(math.degrees(math.acos(edge + blend * (1 - edge))), lamp.outer_angle)
    return replace(lamp, inner_angle=inner, falloff=Falloff(cone_exponent=1))


def _from_godot(version: tuple[int, int]) -> Convention:
    doubt = "its lamps are read as Godot 4's, which fade faster than Godot 3's; set their falloff"
    return Convention(
        _ENGINE,
        bounces=False,
        faded=_as_in_godot,
        linear_colors=version >= _FIRST_WITH_LINEAR_COLORS,
        doubt=doubt if version < (4, 0) else None,
    )


def _as_in_godot(lamp: PointLight) -> PointLight:
    """The exporter drops the attenuation with distance, so this is its default: 1 / distance."""
    falloff = Falloff(linear=1, quadratic=0, range_exponent=2)
    if not isinstance(lamp, SpotLight):
        return replace(lamp, falloff=falloff)
    # Godot has no inner cone. It writes inner / outer = 1 - 0.2 / (0.1 + angle attenuation).
    gap = max(1 - lamp.inner_angle / lamp.outer_angle, 1e-3)
    falloff = replace(falloff, cone_exponent=1, rim_exponent=1 / (0.2 / gap - 0.1))
    return replace(lamp, inner_angle=0, falloff=falloff)


def _from_gltfast(lights: Sequence[schema.Light]) -> Convention:
    """The file does not name its render pipeline, but each one converts what the author typed.

    URP leaves it, the built-in pipeline multiplies it by pi, and HDRP turns lumens into candelas.
    """
    urp, built_in, hdrp = (
        sum(_is_typed(each.intensity * factor) for each in lights)
        for factor in (1, 1 / math.pi, _SPHERE)
    )
    if built_in > urp:
        return Convention(_UNITLESS, bounces=False, faded=_as_in_built_in_pipeline)
    if hdrp > urp or _are_photometric(lights):
        doubt = (
            "its lights seem to come from Unity's HDRP, whose exposure is not in the file; pass "
            "light_scale, or set the exposure of world.display, until it looks as in Unity"
        )
        units = _STANDARD if _are_photometric(lights) else _UNITLESS
        return Convention(units, Display(curve="aces"), False, _as_in_urp, doubt=doubt)
    doubt = (
        "its lights do not show which of Unity's render pipelines they come from, and are read as "
        "URP's; round an intensity to three digits in Unity, and export it again"
    )
    settled = urp or not lights
    return Convention(_ENGINE, bounces=False, faded=_as_in_urp, doubt=None if settled else doubt)


def _as_in_urp(lamp: PointLight) -> PointLight:
    return replace(lamp, falloff=Falloff(range_exponent=2))


def _as_in_built_in_pipeline(lamp: PointLight) -> PointLight:
    """Unity fades the last fifth of the range. This smooth fade is within 1.5% of the peak."""
    quadratic = 25 / max(lamp.range, 1e-3) ** 2
    return replace(lamp, falloff=Falloff(constant=1, quadratic=quadratic, range_exponent=0.5))


def _watts(light: schema.Light, mode: Units) -> float:
    """The power or strength that Blender showed for `light`, if it was exported in `mode`."""
    return light.intensity * mode.of(light) * (1 if light.type == "directional" else _SPHERE)


def _is_typed(value: float) -> bool:
    """Whether `value` has three significant digits at most, to the precision of a float32."""
    return math.isclose(value, float(f"{value:.3g}"), rel_tol=3e-7)


def _are_photometric(lights: Sequence[schema.Light]) -> bool:
    return any(each.intensity >= _MIN_PHOTOMETRIC[each.type] for each in lights)
