"""The records that shaders read, each defined once as a NumPy type, from which its WGSL follows.

Every field is made of 32-bit words, and an unsigned one is an address in the heap.
"""

import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from keeneye.core.arrays import Records
from keeneye.spatial import blas, bvh, light_sets, light_tables, material_table, probe_volume

Layout: TypeAlias = np.dtype[Any]

ADDRESS = np.dtype("u4")
# A point of the world, as whole metres and the rest. Shaders have no float64.
PLACE = np.dtype([("whole", "i4", 3), ("part", "f4", 3)])
FARTHEST_PLACE = 1e9  # metres: the difference of two still fits an int32
_VECTOR = np.dtype(("f4", 3))


def _record(**fields: Any) -> Layout:
    """A record of whole quads, which is how shaders load it."""
    packed = np.dtype(list(fields.items()))
    size = -(-packed.itemsize // 16) * 16
    return np.dtype({"names": list(fields), "formats": list(fields.values()), "itemsize": size})


def _each(kind: Any, names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), kind)


def _narrowed(source: Layout, **replaced: Any) -> Layout:
    """A record of the CPU's in 32-bit words."""
    fields = {name: source[name] for name in source.names or ()}
    words = {k: ("f4" if v.base.kind == "f" else "i4", v.shape) for k, v in fields.items()}
    return _record(**words | replaced)


TEXTURES = [name for name in material_table.MATERIAL.names or () if re.search("ture|map", name)]
MATERIAL = _narrowed(material_table.MATERIAL, **dict.fromkeys(TEXTURES, ADDRESS))
MIPMAP = _record(
    **_each("i4", "width height wrap_u wrap_v is_smooth coarsest"),
    **_each(ADDRESS, "starts texels"),
)
MATERIAL_TABLE = _record(**dict.fromkeys(material_table.MaterialTable._fields, ADDRESS))
GEOMETRY = _record(
    **_each(ADDRESS, "solid_nodes solid_leaves clear_nodes clear_leaves"),
    **_each(ADDRESS, "material_table vertices normals velocities"),
)
# An instance with its appearance, which is blank in a frame that has no `lighting`.
INSTANCE = _record(
    **_each("i4", "id layers row first_triangle"),
    position=PLACE,
    geometry=ADDRESS,
    opacity="f4",
    scale=_VECTOR,
    axes=("f4", (3, 3)),
    **_each(_VECTOR, "shadow_low shadow_high"),  # in the world; inside out if it has no shadow
    **_each("f4", "shadow_length grid_scale"),
    **_each("i4", "has_kind first_finish"),
    **_each(_VECTOR, "velocity angular_velocity"),
    **_each(_VECTOR, "color emission"),  # linear; the colour is negative where it has none
    **_each(_VECTOR, "ambient_level directed_level toward ambient directed"),
)
TLAS = _record(
    **_each(ADDRESS, "instances solid clear lighting casters"),
    **_each(PLACE, "solid_origin clear_origin"),
    **_each("i4", "count caster_count"),
)

LIGHT = _narrowed(light_tables.LIGHT, position=PLACE)
FOG = _narrowed(light_tables.FOG, low=PLACE, high=PLACE)
TONE_CURVE = _record(**_each(("f4", (3, 3)), "inset outset"), values=ADDRESS)
BEAM, FINISH = _narrowed(light_sets.BEAM), _narrowed(light_sets.FINISH)
LIGHT_SETS = _record(
    **_each(ADDRESS, "beams on ambients finishes"),
    **_each("i4", "beam_count set_count finish_count"),
)
CELL, REFLECTION = _narrowed(probe_volume.CELL), _narrowed(probe_volume.REFLECTION)
PIECE = _narrowed(probe_volume.PIECE, centre=PLACE, anchor=PLACE)
PROBE_VOLUME = _record(
    origin=PLACE,
    **_each("f4", "size split"),
    counts=("i4", 3),
    piece_count="i4",
    **_each(ADDRESS, "tlas nodes cells light reflections pieces"),
)
LIGHTING = _record(
    **_each(_VECTOR, "ambient sky"),
    gain="f4",
    **_each("i4", "gamma light_count baked_light_count fog_count"),
    **_each(ADDRESS, "lights fogs sky_texture probes light_sets curve"),
)

# A frame as one task sees it. The entity `target_id` is passed over, and the instance at `stand_in`
# takes its place, if there is one. `absent` has a bit for each row that is left out.
SCENE = _record(**_each(ADDRESS, "tlas absent stand_in"), **_each("i4", "target_id owner"))
CAMERA = _record(
    **_each(_VECTOR, "right down forward"),
    **_each("f4", "focal far left top"),
    **_each("i4", "width height panorama"),
)
VIEW_TASK = _record(
    scene=SCENE,
    camera=CAMERA,
    base=PLACE,
    start="i4",  # its first pixel in each plane
    **_each("f4", "slack max_speed"),
    palette=ADDRESS,
)
DIFF_TASK = _record(
    **_each(SCENE, "first second"),
    **_each(CAMERA, "grid eye"),
    base=PLACE,
    **_each("i4", "kind tally part_count"),
    **_each(_VECTOR, "reach_low reach_high"),  # from the eye: no ray that misses this box differs
    **_each("f4", "half_fov cos_half_fov threshold dark edge_falloff half_distance"),
    **_each(ADDRESS, "face_parts part_weights moved"),
    # A grid from a source has its cells' sides as `right` and `down`.
    **_each(_VECTOR, "light_origin light_corner"),
    light_past="f4",
    lamp="i4",  # the index of that source, or -1 for the light grid
)

_LAYOUTS = {"NODE": bvh.NODE, "LEAF": blas.LEAF} | {
    name: value for name, value in vars().items() if isinstance(value, np.dtype) and value.names
}


def fill(records: Records, name: str, values: ArrayLike) -> None:
    """Sets one field. A shader may assume that no float is infinite, so none is."""
    field = records[name]
    if field.dtype == PLACE:
        places = np.clip(values, -FARTHEST_PLACE, FARTHEST_PLACE)
        field["whole"] = whole = np.rint(places)
        field["part"] = places - whole
    elif field.dtype.kind == "f":
        field[...] = np.clip(values, -material_table.NO_CLAMP, material_table.NO_CLAMP)
    else:
        field[...] = values


def converted(source: Records, layout: Layout) -> Records:
    """`source` in another layout. Addresses, and fields that it lacks, are left 0."""
    records, shared = np.zeros(len(source), layout), source.dtype.names or ()
    for name in layout.names or ():
        if name in shared and layout[name] != ADDRESS:
            fill(records, name, source[name])
    return records


def declarations() -> str:
    """For each record, such as `LIGHT`: `struct Light`, `LIGHT_SIZE` and `light_at(address)`."""
    return "\n".join(line for each in _LAYOUTS.items() for line in _declared(*each))


def _declared(name: str, layout: Layout) -> Iterator[str]:
    members = ", ".join(f"{field}: {_type_of(kind)}" for field, kind, _ in _fields_of(layout))
    yield f"struct {_type_of(layout)} {{ {members} }}"
    yield f"const {name}_SIZE = {layout.itemsize // 4}u;"
    if layout.itemsize % 16 == 0:
        value = _loaded(layout, 0)
        used = sorted(set(re.findall(r"\bq(\d+)\.", value)), key=int)
        loads = " ".join(f"let q{quad} = quad_at(address + {4 * int(quad)});" for quad in used)
        signature = f"{name.lower()}_at(address: u32) -> {_type_of(layout)}"
        yield f"fn {signature} {{ {loads} return {value}; }}"


def _fields_of(layout: Layout) -> Iterator[tuple[str, Layout, int]]:
    """Each name, type and offset in words, but for a node's float64 origin."""
    for name, (kind, offset, *_) in (layout.fields or {}).items():
        if kind.base != np.float64:
            yield name, kind, offset // 4


def _is_inline(kind: Layout) -> bool:
    """A longer array is not loaded: its member is its address."""
    return kind.shape in ((), (2,), (3,), (4,), (3, 3))


def _type_of(kind: Layout) -> str:
    if kind.names:
        return next(k for k, v in _LAYOUTS.items() if v == kind).title().replace("_", "")
    if not _is_inline(kind):
        return "u32"
    prefix = "mat" if len(kind.shape) == 2 else "vec"
    sizes = "x".join(map(str, kind.shape))
    return f"{prefix}{sizes}{kind.base.kind}" if sizes else f"{kind.kind}32"


def _loaded(kind: Layout, offset: int) -> str:
    """An expression for the value `offset` words into a record whose quads are q0, q1, ..."""
    if not _is_inline(kind):
        return f"address + {offset}"
    if kind.names:
        parts = [_loaded(each, offset + at) for _, each, at in _fields_of(kind)]
    elif kind.shape:
        parts = [_loaded(kind.base, offset + at) for at in range(kind.itemsize // 4)]
    else:
        return f"bitcast<{_type_of(kind)}>(q{offset // 4}.{'xyzw'[offset % 4]})"
    return f"{_type_of(kind)}({', '.join(parts)})"
