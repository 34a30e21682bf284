"""Puts the WGSL together: the CPU's constants, the records, and the files of an entry point."""

from importlib import resources
from typing import NamedTuple

from keeneye.geometry.texture import WRAPS
from keeneye.render.channels import _FLOOR_NORMAL
from keeneye.render.difference import contrast
from keeneye.render.difference.shadow_sampling import _COLUMNS, _GRAZING, _PROBES, _ROWS
from keeneye.render.gpu import heap
from keeneye.render.gpu.records import declarations
from keeneye.render.motion_colors import _STILL
from keeneye.render.raster.projection import NEAR
from keeneye.render.shading import back_light, glass, probe_light
from keeneye.render.shading.traced_reflection import (
    _GOLDEN_ANGLE,
    _POLISHED,
    _POLISHED_METAL,
    _RAYS,
)
from keeneye.spatial import bvh, material_table, probe_volume, ray_query, tlas
from keeneye.spatial.display import _BRIGHTEST, _DIMMEST, _LOW_BITS

TILE = 8  # pixels along the side of a workgroup
RASTER_TILE = 32, 16  # the columns and rows of one of the rasteriser's
PACKERS = 256  # threads in one that packs bytes
CHANNELS = ("offsets", "velocity", "dynamic", "static", "color", "radiance")
PIXELS, CLUTTER, PARALLEL_LIGHT, LAMP_LIGHT = range(4)  # the kinds of a `DIFF_TASK`
TALLY_FIELDS = contrast.TALLY.itemsize // 8

# What a shader can light. Each includes those before it.
LIGHTMAPS, LAMPS, BAKES_AND_SETS = range(3)
# Every thread clears a stack for hierarchies, so it is kept short unless one needs more.
_USUAL_LEVELS, _MOST_LEVELS = 10, bvh.STACK_SIZE // 7

_SHADING = (
    *("scene", "ray_query", "surface", "gloss_and_glass", "direct_light", "fixed_function"),
    *("baked_light", "shading"),
)
_FILES = {
    "raster": ("scene", "planes"),
    "views": (*_SHADING, "planes"),
    "difference": _SHADING,
    "pack": (),
}
_BORROWED = {
    ray_query: "FARTHEST THINNEST SIGHT LIGHT SHADOW CASTER",
    tlas: "SOLID_LAYER CLEAR_LAYER SKY_TRIANGLE",
    material_table: "OPAQUE MASK ADD SOLID NO_CLAMP",
    probe_volume: "PROBE_FLOATS UP DOWN BANDS TURNS",
    probe_light: "CLEARANCE",
    glass: "MOST_GAIN FILTERED_ALPHA LAMP SHARP_LIGHT REFLECTION",
    back_light: "THICKEST_SHEET",
    contrast: "CONTRAST_SCALE SQUARE_DEGREES",
}
_CONSTANTS = {
    **{name: getattr(home, name) for home, names in _BORROWED.items() for name in names.split()},
    **{name.upper(): index for names in (WRAPS, CHANNELS) for index, name in enumerate(names)},
    **{
        f"{prefix}_{name.upper()}": field[1] // 8
        for prefix, layout in (("TALLY", contrast.TALLY), ("PATCH", contrast.PATCH))
        for name, field in (layout.fields or {}).items()
    },
    "TALLY_PARTS": TALLY_FIELDS,
    "TILE": TILE,
    "HEAP_ROW": heap.ROW,
    "PACKERS": PACKERS,
    "NEAR": NEAR,
    "DIMMEST": _DIMMEST,
    "BRIGHTEST": _BRIGHTEST,
    "LOW_BITS": _LOW_BITS,
    "FLOOR_NORMAL": _FLOOR_NORMAL,
    "STILL_SPEED": _STILL,
    "CLUTTER": CLUTTER,
    "PARALLEL_LIGHT": PARALLEL_LIGHT,
    "LIGHT_COLUMNS": _COLUMNS,
    "LIGHT_ROWS": _ROWS,
    "LIGHT_PROBES": _PROBES,
    "GRAZING": _GRAZING,
    "POLISHED": _POLISHED,
    "POLISHED_METAL": _POLISHED_METAL,
    "MIRROR_RAYS": _RAYS,
    "GOLDEN_ANGLE": _GOLDEN_ANGLE,
}


class Shader(NamedTuple):
    """An entry point."""

    module: str
    function: str
    lights: int = LIGHTMAPS


def stack_levels(levels: int) -> int:
    """What shaders are compiled for, if the deepest hierarchy has this many levels."""
    return _USUAL_LEVELS if levels <= _USUAL_LEVELS else _MOST_LEVELS


def source_of(shader: Shader, levels: int, is_software: bool) -> str:
    """All of its WGSL. `levels` is from `stack_levels`."""
    folder, own = resources.files("keeneye.render.gpu"), _FILES[shader.module]
    reads = "heap_texture" if is_software and "shading" in own else "heap"
    names = "launch", reads, *own, shader.module
    files = [(folder / f"{name}.wgsl").read_text("utf-8") for name in names]
    values = _CONSTANTS | {
        "RASTER_COLUMNS": RASTER_TILE[0],
        "RASTER_ROWS": RASTER_TILE[1],
        "DEEPEST_BVH": levels + 2,
        "IS_SOFTWARE": is_software,
        "HAS_LAMPS": shader.lights >= LAMPS,
        "HAS_BAKE_OR_SETS": shader.lights >= BAKES_AND_SETS,
    }
    constants = [f"const {name} = {str(value).lower()};" for name, value in values.items()]
    return "\n".join([*files, *constants, declarations()])
