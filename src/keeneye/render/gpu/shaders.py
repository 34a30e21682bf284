"""Puts the WGSL together: the CPU's constants, the records, and the files of an entry point."""

from importlib import resources

from keeneye.geometry.texture import WRAPS
from keeneye.render.channels import _FLOOR_NORMAL
from keeneye.render.difference import contrast
from keeneye.render.difference.shadow_sampling import _COLUMNS, _GRAZING, _PROBES, _ROWS
from keeneye.render.gpu import heap
from keeneye.render.gpu.records import declarations
from keeneye.render.motion_colors import _STILL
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
CHANNELS = ("offsets", "velocity", "dynamic", "static", "color", "radiance")
PIXELS, CLUTTER, PARALLEL_LIGHT, LAMP_LIGHT = range(4)  # the kinds of a `DIFF_TASK`
TALLY_FIELDS = contrast.TALLY.itemsize // 8

_SHARED = ("launch", "scene", "ray_query", "baked_light", "shading")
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
    "HEAP_SIDE": heap.SIDE,
    "DEEPEST_BVH": bvh.STACK_SIZE // 7 + 2,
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


def source_of(module: str) -> str:
    """All the WGSL of "views" or "difference"."""
    folder = resources.files("keeneye.render.gpu")
    files = [(folder / f"{name}.wgsl").read_text("utf-8") for name in (*_SHARED, module)]
    constants = [f"const {name} = {value!r};" for name, value in _CONSTANTS.items()]
    return "\n".join([*files, *constants, declarations()])
