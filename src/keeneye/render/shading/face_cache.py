"""What is the same for every sample of one face, worked out once and kept in a small cache.

Textures are filtered by ray cones: the footprint of a pixel's cone on the surface (Akenine-Möller
and others, "Texture Level of Detail Strategies for Real-Time Ray Tracing", 2019).
"""

import numpy as np

from keeneye.core.arrays import Floats, Record, Records, Triple
from keeneye.jit.kernel import f64, i64, kernel, subroutine
from keeneye.jit.simd import F8, maximum, splat, sqrt
from keeneye.jit.vec3 import dot3, plus3, scale3, triple_of
from keeneye.jit.vec3x8 import Vec3x8, dot, splat3
from keeneye.render.triangle_fetch import WorldTriangle, fetch_triangle
from keeneye.spatial.blas import geometry_at
from keeneye.spatial.material_table import Barycentric, MaterialTable, material_of
from keeneye.spatial.tlas import Tlas

# A face as it is seen from one base point.
FACE = np.dtype(
    [
        *[(name, "i4") for name in ("entity", "triangle_id")],  # Entity 0 marks an empty row.
        *[(name, "i4") for name in ("row", "face", "material")],
        ("plain", "i4"),  # whether it is a texture under a lightmap, and nothing more
        *[(name, "i8") for name in ("geometry", "texture", "lightmap")],  # addresses, or 0
        *[(name, "f4", 3) for name in ("corner", "normal", "second", "third")],  # `WorldTriangle`
        *[(name, "f4", 3) for name in ("color", "emission", "glow")],  # The last is the entity's.
        # Each coordinate at the first corner, and its steps to the second and the third.
        *[(name, "f4", 3) for name in ("u", "v", "lightmap_u", "lightmap_v")],
        *[(name, "f4", 4) for name in ("u_gradient", "v_gradient")],  # with the squared length
    ],
    align=True,
)
FACE_INTS = FACE.itemsize // 4


@kernel
def own_color(instance: Record, appearance: Record, material: Record) -> Triple:
    """The linear colour before textures and vertex colours."""
    if instance["color"][0] < 0:
        return triple_of(material["color"])
    return triple_of(appearance["color"])


@kernel
def _steps(table: MaterialTable, face: int, uvs: Floats, column: int) -> Triple:
    """One texture coordinate at a face's first corner, and its steps to the other two."""
    corners = table.faces[face]
    first = uvs[corners[0], column]
    return f64(first), f64(uvs[corners[1], column] - first), f64(uvs[corners[2], column] - first)


@kernel
def _gradient(triangle: WorldTriangle, steps: Triple) -> Triple:
    return plus3(scale3(triangle.second, steps[1]), scale3(triangle.third, steps[2]))


@kernel
def _change_across(normal: Triple, gradient: Triple, square: float, direction: Vec3x8) -> F8:
    """How much a coordinate with this gradient, of this squared length, changes in a metre across.

    A step s across the ray moves the hit by s - d (n.s) / (n.d), so a coordinate with gradient g
    changes by s . (g - n (g.d) / (n.d)). As g is perpendicular to n, that vector's length follows.
    """
    slant = 1.0 / maximum(abs(dot(direction, splat3(normal))), 1e-4)
    stretch = dot(direction, splat3(gradient)) * slant
    return sqrt(stretch * stretch + square)


@kernel
def blur_across(
    triangle: WorldTriangle, table: MaterialTable, uvs: Floats, column: int, direction: Vec3x8
) -> F8:
    """How much one column of `uvs` changes in a metre across rays that meet the triangle."""
    gradient = _gradient(triangle, _steps(table, triangle.face, uvs, column))
    return _change_across(triangle.normal, gradient, dot3(gradient, gradient), direction)


@kernel
def _write3(out: Floats, values: Triple) -> None:
    out[0], out[1], out[2] = values


@kernel
def _write_mapping(triangle: WorldTriangle, steps: Triple, out: Floats, gradient: Floats) -> None:
    x, y, z = _gradient(triangle, steps)
    gradient[0], gradient[1], gradient[2], gradient[3] = x, y, z, x * x + y * y + z * z
    _write3(out, steps)


@kernel
def _is_plain(face: Record, material: Record) -> bool:
    plain = face["texture"] != 0 and face["lightmap"] != 0
    for channel in range(3):
        plain &= face["color"][channel] == 1
        plain &= face["emission"][channel] + face["glow"][channel] == 0
    return bool(plain and not (material["has_colors"] or material["unlit"]))


@subroutine
def _set_up(
    tlas: Tlas, appearances: Records, entity: int, triangle_id: int, base: Triple, face: Record
) -> None:
    triangle = fetch_triangle(tlas, entity, triangle_id, base)
    instance, appearance = tlas.instances[triangle.row], appearances[triangle.row]
    table, index = geometry_at(instance["geometry"]).material_table, triangle.face
    material = material_of(table, index)
    face["entity"], face["triangle_id"] = entity, triangle_id
    face["row"], face["face"], face["material"] = triangle.row, index, table.face_materials[index]
    face["geometry"] = instance["geometry"]
    face["texture"], face["lightmap"] = material["texture"], material["lightmap"]
    _write3(face["corner"], triangle.corner)
    _write3(face["normal"], triangle.normal)
    _write3(face["second"], triangle.second)
    _write3(face["third"], triangle.third)
    _write3(face["color"], own_color(instance, appearance, material))
    _write3(face["emission"], triple_of(material["emission"]))
    _write3(face["glow"], triple_of(appearance["emission"]))
    face["plain"] = _is_plain(face, material)
    if material["texture"]:
        _write_mapping(triangle, _steps(table, index, table.uvs, 0), face["u"], face["u_gradient"])
        _write_mapping(triangle, _steps(table, index, table.uvs, 1), face["v"], face["v_gradient"])
    if material["lightmap"]:
        _write3(face["lightmap_u"], _steps(table, index, table.lightmap_uvs, 0))
        _write3(face["lightmap_v"], _steps(table, index, table.lightmap_uvs, 1))


@kernel
def cached_face(
    faces: Records, tlas: Tlas, appearances: Records, entity: int, triangle_id: int, base: Triple
) -> Record:
    """The `FACE` with these ids, which holds until the next call.

    All of `faces` share one `base`. Their number is a power of two: an id's low bits choose a row.
    """
    face = faces[triangle_id & len(faces) - 1]
    if face["entity"] != entity or face["triangle_id"] != triangle_id:
        _set_up(tlas, appearances, i64(entity), i64(triangle_id), base, face)
    return face


@kernel
def triangle_of(face: Record) -> WorldTriangle:
    corner, normal = triple_of(face["corner"]), triple_of(face["normal"])
    second, third = triple_of(face["second"]), triple_of(face["third"])
    return WorldTriangle(i64(face["row"]), i64(face["face"]), corner, normal, second, third)


@kernel
def _coordinate(steps: Floats, bary: Barycentric) -> F8:
    return bary.second * splat(steps[1]) + bary.third * splat(steps[2]) + splat(steps[0])


@kernel
def texture_patch(
    face: Record, bary: Barycentric, direction: Vec3x8, width: F8
) -> tuple[F8, F8, F8, F8]:
    """The texture's u and v, and how much of each is under a cone `width` metres across."""
    normal, u, v = triple_of(face["normal"]), face["u_gradient"], face["v_gradient"]
    blur_u = _change_across(normal, triple_of(u), u[3], direction) * width
    blur_v = _change_across(normal, triple_of(v), v[3], direction) * width
    return _coordinate(face["u"], bary), _coordinate(face["v"], bary), blur_u, blur_v


@kernel
def lightmap_coordinates(face: Record, bary: Barycentric) -> tuple[F8, F8]:
    return _coordinate(face["lightmap_u"], bary), _coordinate(face["lightmap_v"], bary)
