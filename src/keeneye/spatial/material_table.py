"""A mesh's materials and per-vertex data as kernels read them, and where they block sight."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from keeneye.core.arrays import Bools, Floats, Ints, Record, Records
from keeneye.core.color import to_linear
from keeneye.geometry.material import ALPHA_MODES, TEXTURES
from keeneye.geometry.surface import VERTEX_DATA, Surface
from keeneye.jit.kernel import f32, kernel, subroutine
from keeneye.jit.simd import F8, M8, select, splat
from keeneye.jit.vec3x8 import Vec3x8
from keeneye.spatial import mipmap

BLEND, MASK, OPAQUE, ADD, SKY = map(ALPHA_MODES.index, ("blend", "mask", "opaque", "add", "sky"))

# A blended surface blocks sight where it stops at least this share of what lies behind. It is
# just under 1 since exporters mark whole opaque models as blended, and images are lossy.
SOLID = 0.98
NO_CLAMP = 1e18  # for infinity, whose product with zero would be NaN

_FINISH = "specular", "metallic", "roughness", "frosting", "translucency", "clamp"

MATERIAL = np.dtype(
    [
        *[(name, "i8") for name in ("texture", "transmission_texture")],  # addresses, or 0
        *[(name, "i8") for name in ("emission_texture", "lightmap")],
        ("color", "f4", 3),  # linear
        ("emission", "f4", 3),  # linear
        *[(name, "f4") for name in ("opacity", "cutoff", "transmission")],
        *[(name, "i4") for name in ("mode", "unlit", "cutout", "has_colors", "has_vertex_light")],
        *[(name, "f4") for name in _FINISH],
        ("finished", "i4"),  # whether any of those has an effect
        ("shadows", "i4"),
        ("metallic_roughness_texture", "i8"),
    ],
    align=True,
)

Blur: TypeAlias = tuple[F8, F8]  # how much of u, and of v, a sample averages over


class MaterialTable(NamedTuple):
    """An array of vertex data is empty if no surface of the mesh has that data."""

    faces: Ints
    face_materials: Ints
    materials: Records
    uvs: Floats
    colors: Floats
    emission_uvs: Floats
    transmission_uvs: Floats
    lightmap_uvs: Floats
    vertex_light: Floats


class Barycentric(NamedTuple):
    """Eight points on one face, as the weights of its second and third corners."""

    face: int
    second: F8
    third: F8


class FaceFlags(NamedTuple):
    """How each face affects sight. A partly solid face is both `solid` and `clear`."""

    solid: Bools  # some of it blocks sight
    cutout: Bools  # but not all of it
    clear: Bools  # some of it is a see-through layer
    sky: Bools
    one_sided: Bools
    adds: Bools  # it only adds light, and takes none from what lies behind
    casts: Bools  # it casts a shadow
    frosted: Bools  # it may block sight, but is a layer to light


def pack(surfaces: Sequence[Surface], faces: Ints) -> MaterialTable:
    """The table of a mesh, as yet without textures: see `link_textures`."""
    materials = np.zeros(len(surfaces), MATERIAL)
    given = [each.material for each in surfaces]
    materials["color"] = to_linear([each.color for each in given])
    materials["emission"] = to_linear([each.emission for each in given])
    materials["emission"] *= np.array([[each.emission_strength] for each in given])
    for name in ("opacity", "cutoff", "transmission", "unlit", "shadows"):
        materials[name] = [getattr(each, name) for each in given]
    for name in _FINISH:
        materials[name] = [min(getattr(each, name), NO_CLAMP) for each in given]
    materials["finished"] = [_is_finished(each) for each in surfaces]
    materials["mode"] = [ALPHA_MODES.index(each.alpha_mode) for each in given]
    materials["has_colors"] = [each.colors is not None for each in surfaces]
    materials["has_vertex_light"] = [each.vertex_light is not None for each in surfaces]
    counts = [len(each.faces) for each in surfaces]
    textured = any(getattr(each, name) for each in given for name in TEXTURES)
    uvs = vertex_data(surfaces, "uvs", always=textured)
    lightmapped = any(each.lightmap for each in surfaces)
    return MaterialTable(
        faces,
        np.repeat(np.arange(len(surfaces), dtype=np.int32), counts),
        materials,
        uvs,
        vertex_data(surfaces, "colors"),
        _other_uvs(surfaces, "emission_uvs", uvs),
        _other_uvs(surfaces, "transmission_uvs", uvs),
        vertex_data(surfaces, "lightmap_uvs", always=lightmapped),
        vertex_data(surfaces, "vertex_light"),
    )


def _is_finished(surface: Surface) -> bool:
    """A surface that has its own baked light shows just that."""
    material = surface.material
    if material.unlit or surface.lightmap or surface.vertex_light is not None:
        return False
    clamps = material.transmission > 0 and material.clamp < np.inf
    shares = material.specular, material.metallic, material.frosting, material.translucency
    return clamps or any(shares)


def vertex_data(surfaces: Sequence[Surface], name: str, always: bool = False) -> Floats:
    """One kind of data for every vertex, zero where a surface has none; or empty if none has."""
    width = VERTEX_DATA[name]
    pieces = [getattr(each, name) for each in surfaces]
    if not always and all(piece is None for piece in pieces):
        return np.zeros((0, width), np.float32)
    filled = [
        np.zeros((len(each.vertices), width)) if piece is None else piece
        for each, piece in zip(surfaces, pieces, strict=True)
    ]
    return np.concatenate(filled, dtype=np.float32)


def _other_uvs(surfaces: Sequence[Surface], name: str, uvs: Floats) -> Floats:
    """A further set of uvs, for which the first set stands in where a surface has none."""
    own = vertex_data(surfaces, name)
    if not len(own) or not len(uvs):
        return uvs
    counts = [len(each.vertices) for each in surfaces]
    has_own = np.repeat([getattr(each, name) is not None for each in surfaces], counts)
    return np.where(has_own[:, None], own, uvs)


def link_textures(table: MaterialTable, surfaces: Sequence[Surface], chosen: Sequence[int]) -> None:
    """Decodes the textures of the `chosen` surfaces, and notes their addresses in the table."""
    for index in chosen:
        row, each = table.materials[index], surfaces[index]
        row["lightmap"] = mipmap.lightmap_address(each.lightmap)
        by_alpha = each.material.alpha_mode in ("blend", "mask", "add")
        row["texture"] = mipmap.address_of(each.material.texture, by_alpha)
        for name in ("transmission_texture", "emission_texture", "metallic_roughness_texture"):
            row[name] = mipmap.address_of(getattr(each.material, name))


def face_flags(surfaces: Sequence[Surface]) -> FaceFlags:
    """How each face of these surfaces affects sight."""
    return FaceFlags(*np.concatenate([_flags_of(each) for each in surfaces], axis=1))


def _flags_of(surface: Surface) -> Bools:
    material = surface.material
    mode = material.alpha_mode
    low, high = np.ones((2, len(surface.faces)))  # bounds on the alpha within each face
    if mode in ("blend", "mask"):
        least, most = material.texture._alpha_range() if material.texture else (1.0, 1.0)
        low, high = low * least * material.opacity, high * most * material.opacity
        if surface.colors is not None:
            corners = surface.colors[surface.faces, 3]
            low, high = low * corners.min(axis=1), high * corners.max(axis=1)
        if mode == "mask":
            low, high = np.where(np.array([low, high]) >= material.cutoff, 1.0, 0.0)
    least = most = material.transmission
    if material.transmission_texture and material.transmission:
        red = material.transmission_texture.pixels[..., 0]
        least, most = least * int(red.min()) / 255, most * int(red.max()) / 255
    solid = (high * (1 - least) >= SOLID) & (mode != "add")
    whole = solid & (low * (1 - most) >= SOLID)
    holes_only = mode == "mask" and 1 - most >= SOLID
    frosted = material.frosting > 0 and _is_finished(surface)
    clear = ((~whole & (not holes_only)) | frosted) & (high > 0)
    # Cycles' glass has a caustic even if it casts no shadow, so shadow rays must still meet it.
    is_glass = frosted or (material.transmission > 0 and not solid.any())
    casts = bool(material.shadows) or (
        is_glass and material.clamp < np.inf and _is_finished(surface)
    )
    uniform = mode == "sky", material.one_sided, mode == "add", casts, frosted
    return np.array([solid, solid & ~whole, clear, *(np.full(len(solid), x) for x in uniform)])


@kernel
def interpolate(table: MaterialTable, data: Floats, column: int, bary: Barycentric) -> F8:
    """One column of per-vertex `data` at `bary`."""
    first = f32(data[table.faces[bary.face, 0], column])
    second = f32(data[table.faces[bary.face, 1], column])
    third = f32(data[table.faces[bary.face, 2], column])
    return bary.second * (second - first) + bary.third * (third - first) + first


@kernel
def interpolate_vec(table: MaterialTable, data: Floats, bary: Barycentric) -> Vec3x8:
    """The first three columns of per-vertex `data` at `bary`."""
    x, y = interpolate(table, data, 0, bary), interpolate(table, data, 1, bary)
    return Vec3x8(x, y, interpolate(table, data, 2, bary))


@kernel
def texel_at(
    table: MaterialTable, address: int, uvs: Floats, bary: Barycentric, blur: Blur
) -> mipmap.Texel:
    u, v = interpolate(table, uvs, 0, bary), interpolate(table, uvs, 1, bary)
    return mipmap.sample(address, u, v, blur[0], blur[1])


@kernel
def no_blur() -> Blur:
    return splat(0.0), splat(0.0)


@kernel
def material_of(table: MaterialTable, face: int) -> Record:
    return table.materials[table.face_materials[face]]


@subroutine
def alpha_and_transmission(table: MaterialTable, bary: Barycentric, blur: Blur) -> tuple[F8, F8]:
    """Both at `bary`. Cut-outs are never blurred, so a gap in leaves is a gap at any distance."""
    material = material_of(table, bary.face)
    if material["cutout"] or material["mode"] == MASK:
        blur = no_blur()
    alpha, transmission = splat(1.0), splat(material["transmission"])
    if material["mode"] != OPAQUE:
        alpha = splat(material["opacity"])
        if material["has_colors"]:
            alpha *= interpolate(table, table.colors, 3, bary)
        if material["texture"]:
            alpha *= texel_at(table, material["texture"], table.uvs, bary, blur).alpha
        if material["mode"] == MASK:
            alpha = select(alpha >= material["cutoff"], splat(1.0), 0.0)
    if material["transmission_texture"]:
        address = material["transmission_texture"]
        transmission *= texel_at(table, address, table.transmission_uvs, bary, blur).red
    return alpha, transmission


@kernel
def blocks_sight(table: MaterialTable, bary: Barycentric) -> M8:
    """Where a cut-out face is solid."""
    alpha, transmission = alpha_and_transmission(table, bary, no_blur())
    return alpha * (1.0 - transmission) >= SOLID
