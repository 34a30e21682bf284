"""A surface's finish at eight ray hits: all that makes it more than matte."""

from typing import NamedTuple

from keeneye.core.arrays import Record
from keeneye.jit.kernel import kernel, subroutine
from keeneye.jit.simd import F8, M8, bits_of, mask_of, select, splat
from keeneye.jit.vec3 import cross3
from keeneye.jit.vec3x8 import add, dot, scale, splat3
from keeneye.render.shading.specular import Gloss, gloss_of
from keeneye.render.shading.surface_sample import (
    Footprint,
    SurfaceSamples,
    layer_alpha,
    next_footprint,
    texel_over,
)
from keeneye.render.triangle_fetch import next_triangle
from keeneye.spatial.blas import geometry_at
from keeneye.spatial.material_table import NO_CLAMP, material_of
from keeneye.spatial.ray_query import Hits, Rays
from keeneye.spatial.tlas import Tlas, face_of, is_mirrored, row_of


class FinishSamples(NamedTuple):
    """The fields of `Material` that have these names."""

    specular: F8
    metallic: F8
    roughness: F8
    frosting: F8
    translucency: F8
    clamp: F8
    cover: F8  # a layer's alpha, or 1
    transmission: F8  # of a layer
    shadows: M8
    front: M8  # whether a layer is met from its front


@kernel
def _plain(material: Record) -> FinishSamples:
    return FinishSamples(
        splat(material["specular"]),
        splat(material["metallic"]),
        splat(material["roughness"]),
        splat(material["frosting"]),
        splat(material["translucency"]),
        splat(material["clamp"]),
        splat(1.0),
        splat(0.0),
        mask_of(-1 if material["shadows"] else 0),
        mask_of(0),
    )


@subroutine
def _textured(instance: Record, material: Record, at: Footprint, layer: bool) -> FinishSamples:
    specular, metallic, roughness, frosting, translucency, clamp, cover, clear, shadows, front = (
        _plain(material)
    )
    if material["metallic_roughness_texture"]:
        texel = texel_over(at, material["metallic_roughness_texture"], at.table.uvs)
        metallic, roughness = metallic * texel.blue, roughness * texel.green
    if material["transmission_texture"] and material["frosting"]:
        address = material["transmission_texture"]
        frosting *= texel_over(at, address, at.table.transmission_uvs).green
    if layer:
        cover, clear = layer_alpha(instance, at)
        outward = splat3(cross3(at.triangle.second, at.triangle.third))
        front = (dot(outward, at.direction) < 0.0) ^ is_mirrored(instance)
    return FinishSamples(
        specular, metallic, roughness, frosting, translucency, clamp, cover, clear, shadows, front
    )


@kernel
def finishes_at(
    tlas: Tlas, rays: Rays, hits: Hits, spread_angle: F8, layer: bool, wanted: M8
) -> FinishSamples:
    """It is matte but for the `wanted` lanes, each of which must have a hit."""
    zero, waiting = splat(0.0), bits_of(wanted)
    found = FinishSamples(
        zero,
        zero,
        splat(1.0),
        zero,
        zero,
        splat(NO_CLAMP),
        splat(1.0),
        zero,
        mask_of(-1),
        mask_of(0),
    )
    while waiting:
        entity, triangle_id, same = next_triangle(hits.ids, hits.triangle_ids, waiting)
        instance = tlas.instances[row_of(tlas.instances, entity)]
        table = geometry_at(instance["geometry"]).material_table
        material = material_of(table, face_of(instance, triangle_id))
        new = _plain(material)
        if layer or material["metallic_roughness_texture"] or material["transmission_texture"]:
            distance = select(wanted, hits.distance, 0.0)
            points = add(rays.origin, scale(rays.direction, distance))
            at, _ = next_footprint(tlas, rays, hits, points, distance * spread_angle, waiting)
            new = _textured(instance, material, at, layer)
        waiting &= ~bits_of(same)
        found = FinishSamples(
            select(same, new.specular, found.specular),
            select(same, new.metallic, found.metallic),
            select(same, new.roughness, found.roughness),
            select(same, new.frosting, found.frosting),
            select(same, new.translucency, found.translucency),
            select(same, new.clamp, found.clamp),
            select(same, new.cover, found.cover),
            select(same, new.transmission, found.transmission),
            (same & new.shadows) | (~same & found.shadows),
            found.front | (same & new.front),
        )
    return found


@kernel
def gloss_at(rays: Rays, sampled: SurfaceSamples, finish: FinishSamples) -> Gloss:
    specular, metallic, alpha = (
        finish.specular,
        finish.metallic,
        finish.roughness * finish.roughness,
    )
    sight = rays.direction
    return gloss_of(sampled.normal, sight, sampled.albedo, specular, metallic, alpha, finish.cover)
