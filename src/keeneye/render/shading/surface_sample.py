"""Evaluates materials at eight ray hits, before any light falls on them."""

from typing import NamedTuple

from keeneye.core.arrays import Floats, Record, Records
from keeneye.jit.kernel import kernel, subroutine
from keeneye.jit.simd import F8, M8, bits_of, local_ints, mask_of, maximum, select, splat
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    choose,
    dot,
    grey,
    multiply,
    rotate,
    scale,
    splat3,
    unit,
)
from keeneye.render.shading.face_cache import (
    FACE,
    FACE_INTS,
    blur_across,
    cached_face,
    lightmap_coordinates,
    own_color,
    texture_patch,
    triangle_of,
)
from keeneye.render.shading.gamma_space import linear_of
from keeneye.render.triangle_fetch import (
    WorldTriangle,
    barycentric_on,
    fetch_triangle,
    next_triangle,
    shadow_origins,
)
from keeneye.spatial import mipmap
from keeneye.spatial.blas import BlasGeometry, geometry_at
from keeneye.spatial.material_table import (
    ADD,
    Barycentric,
    MaterialTable,
    alpha_and_transmission,
    interpolate_vec,
    no_blur,
    texel_at,
)
from keeneye.spatial.ray_query import Hits, Rays
from keeneye.spatial.tlas import Tlas


class SurfaceSamples(NamedTuple):
    """A surface shows `albedo` x (`baked` + other light) + `emitted`, and passes `through`."""

    point: Vec3x8  # relative to the rays' base, and just clear of the surface, for shadow rays
    face_normal: Vec3x8  # toward the viewer
    normal: Vec3x8  # for shading
    albedo: Vec3x8
    emitted: Vec3x8
    baked: Vec3x8
    through: Vec3x8
    mapped: M8  # whether `baked` is the surface's own, and not the light grid's
    finished: M8  # whether it is more than matte: see `finish`
    levels: Vec3x8  # of a `plain` face: texture x lightmap, as screen values; else negative


class Footprint(NamedTuple):
    """Where eight pixels' ray cones meet one triangle."""

    table: MaterialTable
    triangle: WorldTriangle
    bary: Barycentric
    direction: Vec3x8
    width: F8  # metres across a pixel


@kernel
def _blur(at: Footprint, uvs: Floats, column: int) -> F8:
    return blur_across(at.triangle, at.table, uvs, column, at.direction) * at.width


@kernel
def vertex_normal(instance: Record, geometry: BlasGeometry, bary: Barycentric) -> Vec3x8:
    """The mesh's own normal in world axes. It is reversed if the scale is a reflection."""
    x, y, z = instance["scale"][0], instance["scale"][1], instance["scale"][2]
    # A normal scales by the cofactors of the scale, which stay finite where a scale is 0.
    own = interpolate_vec(geometry.material_table, geometry.normals, bary)
    return unit(rotate(instance["axes"], multiply(own, splat3((y * z, z * x, x * y)))))


@kernel
def _shading_normal(instance: Record, at: Footprint) -> Vec3x8:
    geometry, side = geometry_at(instance["geometry"]), splat3(at.triangle.normal)
    if not len(geometry.normals):
        return side
    normal = vertex_normal(instance, geometry, at.bary)
    agreement = dot(normal, side)
    normal = scale(normal, select(agreement < 0.0, splat(-1.0), 1.0))
    return choose(agreement != 0.0, normal, side)


@kernel
def texel_over(at: Footprint, address: int, uvs: Floats) -> mipmap.Texel:
    """A texture's stored values, averaged over the footprint."""
    return texel_at(at.table, address, uvs, at.bary, (_blur(at, uvs, 0), _blur(at, uvs, 1)))


@subroutine
def texture_color(at: Footprint, address: int, uvs: Floats) -> Vec3x8:
    """A texture's linear colour, averaged over the footprint."""
    return mipmap.linear_color(texel_over(at, address, uvs))


@kernel
def _without_lightmap(
    material: Record, instance: Record, appearance: Record, at: Footprint
) -> Vec3x8:
    """The baked light of a face's corners, or else of the light grid."""
    if material["has_vertex_light"]:
        return interpolate_vec(at.table, at.table.vertex_light, at.bary)
    if appearance["grid_scale"] == 0:
        return grey(splat(0.0))
    facing = maximum(dot(_shading_normal(instance, at), splat3(appearance["toward"])), 0.0)
    directed = scale(splat3(appearance["directed_level"]), facing)
    light = linear_of(add(splat3(appearance["ambient_level"]), directed))
    return scale(light, splat(appearance["grid_scale"]))


@kernel
def base_color(instance: Record, appearance: Record, material: Record) -> Vec3x8:
    """The linear colour before textures and vertex colours."""
    return splat3(own_color(instance, appearance, material))


@kernel
def layer_alpha(instance: Record, at: Footprint) -> tuple[F8, F8]:
    """The alpha and the transmission of a see-through layer."""
    uvs = at.table.uvs
    blur = (_blur(at, uvs, 0), _blur(at, uvs, 1)) if len(uvs) else no_blur()
    alpha, transmission = alpha_and_transmission(at.table, at.bary, blur)
    return alpha * instance["opacity"], transmission


@kernel
def _emission(face: Record, material: Record, at: Footprint) -> Vec3x8:
    emission = splat3(face["emission"])
    if material["emission_texture"]:
        uvs = at.table.emission_uvs
        emission = multiply(emission, texture_color(at, material["emission_texture"], uvs))
    return add(emission, splat3(face["glow"]))


@kernel
def _sample_face(
    face: Record, instance: Record, appearance: Record, at: Footprint, points: Vec3x8, layer: bool
) -> SurfaceSamples:
    material, albedo = at.table.materials[face["material"]], splat3(face["color"])
    emitted, levels, through = _emission(face, material, at), grey(splat(1.0)), grey(splat(0.0))
    if material["has_colors"]:
        albedo = multiply(albedo, interpolate_vec(at.table, at.table.colors, at.bary))
    if face["texture"]:
        u, v, blur_u, blur_v = texture_patch(face, at.bary, at.direction, at.width)
        texel = mipmap.sample(face["texture"], u, v, blur_u, blur_v)
        albedo, levels = multiply(albedo, mipmap.linear_color(texel)), mipmap.screen_color(texel)
    if face["lightmap"]:  # Blurring would mix an atlas's unrelated tiles.
        u, v = lightmap_coordinates(face, at.bary)
        texel = mipmap.sample_finest(face["lightmap"], u, v)
        baked, levels = mipmap.linear_color(texel), multiply(levels, mipmap.screen_color(texel))
    else:
        baked = _without_lightmap(material, instance, appearance, at)
    if layer or not face["plain"]:
        levels = grey(splat(-1.0))
    if layer:
        alpha, transmission = layer_alpha(instance, at)
        through = add(grey(1.0 - alpha), scale(albedo, alpha * transmission))
        albedo, emitted = scale(albedo, alpha * (1.0 - transmission)), scale(emitted, alpha)
        if material["mode"] == ADD:
            through = grey(splat(1.0))
    if material["unlit"]:
        albedo, emitted = grey(splat(0.0)), add(emitted, albedo)
    mapped = mask_of(-1 if material["lightmap"] or material["has_vertex_light"] else 0)
    finished = mask_of(-1 if material["finished"] else 0)
    origins = shadow_origins(at.triangle, points, at.direction)
    side, normal = splat3(at.triangle.normal), _shading_normal(instance, at)
    return SurfaceSamples(
        origins, side, normal, albedo, emitted, baked, through, mapped, finished, levels
    )


@kernel
def next_footprint(
    tlas: Tlas, rays: Rays, hits: Hits, points: Vec3x8, width: F8, waiting: int
) -> tuple[Footprint, M8]:
    """The footprint on the triangle of the first `waiting` lane, and every lane that shows it."""
    entity, triangle_id, same = next_triangle(hits.ids, hits.triangle_ids, waiting)
    triangle = fetch_triangle(tlas, entity, triangle_id, rays.base)
    table = geometry_at(tlas.instances[triangle.row]["geometry"]).material_table
    return Footprint(table, triangle, barycentric_on(triangle, points), rays.direction, width), same


@subroutine
def sample_surfaces(
    tlas: Tlas, appearances: Records, rays: Rays, hits: Hits, spread_angle: F8, layer: bool
) -> SurfaceSamples:
    """The surfaces that `rays` hit; black and fully open where they hit nothing.

    `spread_angle` is a pixel's, in radians. Only a `layer` lets anything through.
    """
    faces = local_ints(FACE_INTS).view(FACE)
    faces[0]["entity"] = 0
    return sample_with(faces, tlas, appearances, rays, hits, spread_angle, layer)


@kernel
def sample_with(
    faces: Records,
    tlas: Tlas,
    appearances: Records,
    rays: Rays,
    hits: Hits,
    spread_angle: F8,
    layer: bool,
) -> SurfaceSamples:
    """`sample_surfaces`, with a cache of faces that serves all rays of one base."""
    distance = select(hits.ids != 0, hits.distance, 0.0)
    points = add(rays.origin, scale(rays.direction, distance))
    width, zero = distance * spread_angle, grey(splat(0.0))
    one, none = grey(splat(1.0)), grey(splat(-1.0))
    found = SurfaceSamples(points, zero, zero, zero, zero, zero, one, mask_of(0), mask_of(0), none)
    waiting = bits_of(hits.ids != 0)
    while waiting:
        entity, triangle_id, same = next_triangle(hits.ids, hits.triangle_ids, waiting)
        waiting &= ~bits_of(same)
        face = cached_face(faces, tlas, appearances, entity, triangle_id, rays.base)
        triangle, table = triangle_of(face), geometry_at(face["geometry"]).material_table
        at = Footprint(table, triangle, barycentric_on(triangle, points), rays.direction, width)
        row = triangle.row
        new = _sample_face(face, tlas.instances[row], appearances[row], at, points, layer)
        found = SurfaceSamples(
            choose(same, new.point, found.point),
            choose(same, new.face_normal, found.face_normal),
            choose(same, new.normal, found.normal),
            choose(same, new.albedo, found.albedo),
            choose(same, new.emitted, found.emitted),
            choose(same, new.baked, found.baked),
            choose(same, new.through, found.through),
            found.mapped | (same & new.mapped),
            found.finished | (same & new.finished),
            choose(same, new.levels, found.levels),
        )
    return found
