"""Bounds the shadow of an instance's box: on the screen, and in space by five planes.

A source is whatever an instance can shade a surface from: each lamp in turn, and after those the
light that the grid gives each of its casters.
"""

import math
from typing import NamedTuple

from keeneye.core.arrays import Floats, Record, Records, Triple
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    M8,
    bits_of,
    lane,
    lane_numbers,
    least,
    maximum,
    minimum,
    select,
    splat,
    to_float,
)
from keeneye.jit.vec3 import cross3, dot3, minus3, scale3, triple_of, unit3
from keeneye.jit.vec3x8 import (
    Vec3x8,
    add,
    dot,
    exp2,
    grey,
    highest,
    lowest,
    scale,
    splat3,
    subtract,
    taxicab,
)
from keeneye.render.camera import Camera
from keeneye.render.raster.framebuffer import no_rect
from keeneye.render.raster.projection import MARGIN, Region, box_of, boxes_region, padded
from keeneye.render.shading.direct_light import LitScene, grid_shadow_rays
from keeneye.render.shading.lamps import lamp_rays, sample_light
from keeneye.render.triangle_fetch import origins_and_normals
from keeneye.spatial import bvh
from keeneye.spatial.ray_query import Hits, Rays, only, shadow_query, trace
from keeneye.spatial.tlas import centre_of, from_origin

# A volume is five planes of four floats, n and d. A point p, relative to the eye, is within it
# where every n.p + d >= 0.
_PLANES = 5
VOLUME_SIZE = 4 * _PLANES


class LightView(NamedTuple):
    """An instance's box as a source sees it."""

    origin: Triple  # the lamp, or the middle of the box for parallel light
    axis: Triple  # the way that light travels through the middle
    side: Triple  # level, and square to that
    corners: Vec3x8  # relative to the origin
    parallel: bool
    bounded: bool  # False if the box reaches round the lamp


@kernel
def _root_box(nodes: Records, base: Triple) -> tuple[Vec3x8, Vec3x8]:
    bounds = nodes[0]["bounds"]
    low = (bvh.outer_bound(bounds, 0), bvh.outer_bound(bounds, 1), bvh.outer_bound(bounds, 2))
    high = (bvh.outer_bound(bounds, 3), bvh.outer_bound(bounds, 4), bvh.outer_bound(bounds, 5))
    return padded(low, high, from_origin(nodes, base))


@kernel
def _world_box(scene: LitScene, base: Triple) -> tuple[Vec3x8, Vec3x8]:
    solid, clear = scene.tlas.solid, scene.tlas.clear
    low, high = _root_box(solid if solid[0]["used"] else clear, base)
    if clear[0]["used"]:
        clear_low, clear_high = _root_box(clear, base)
        low, high = lowest(low, clear_low), highest(high, clear_high)
    return low, high


@kernel
def _length(vector: Vec3x8) -> float:
    return math.sqrt(lane(dot(vector, vector), 0))


@kernel
def _lamp_region(camera: Camera, scene: LitScene, light: Record, instance: Record) -> Region:
    """Bounds the shadow by eight boxes along it, each longer than the last, to the world's end."""
    if not light["shadows"]:
        return Region(no_rect(), 0.0)
    low, high = box_of(instance, camera.position)
    world_low, world_high = _world_box(scene, camera.position)
    steps = to_float(lane_numbers())
    if light["sun"]:
        size, direction = _length(subtract(high, low)), splat3(light["direction"])
        growth = math.log2(1 + _length(subtract(world_high, world_low)) / size) / 7.99
        start = scale(direction, (exp2(steps * growth) - 1.0) * size)
        end = scale(direction, (exp2((steps + 1.0) * growth) - 1.0) * size)
        low, high = add(low, lowest(start, end)), add(high, highest(start, end))
    else:
        lamp = splat3(minus3(triple_of(light["position"]), camera.position))
        low, high = subtract(low, lamp), subtract(high, lamp)
        gap = _length(highest(highest(low, scale(high, splat(-1.0))), grey(splat(0.0))))
        if gap >= light["range"]:
            return Region(no_rect(), 0.0)
        if gap < MARGIN:
            return boxes_region(camera, world_low, world_high)
        farthest = _length(highest(subtract(world_high, lamp), subtract(lamp, world_low)))
        growth = math.log2(max(min(farthest, light["range"]) / gap, 1.0)) / 7.99
        start_by, end_by = exp2(steps * growth), exp2((steps + 1.0) * growth)
        low = add(lamp, lowest(scale(low, start_by), scale(low, end_by)))
        high = add(lamp, highest(scale(high, start_by), scale(high, end_by)))
    return boxes_region(camera, highest(low, world_low), lowest(high, world_high))


@kernel
def source_count(scene: LitScene) -> int:
    return len(scene.lighting.lights) + len(scene.lighting.casters)


@kernel
def shadow_region(camera: Camera, scene: LitScene, source: int, instance: Record) -> Region:
    """The pixels that `instance` may shade from one source."""
    lighting = scene.lighting
    if source < len(lighting.lights):
        return _lamp_region(camera, scene, lighting.lights[source], instance)
    # Another caster's shadow matters too, since the instance may catch it before the floor does.
    box, caster = lighting.shadow_bounds, source - len(lighting.lights)
    for axis in range(3):
        own = instance["bounds"]
        if box[axis, caster] > own[axis + 3] or box[axis + 3, caster] < own[axis]:
            return Region(no_rect(), 0.0)
    low, high = padded(triple_of(box[:3, caster]), triple_of(box[3:, caster]), camera.position)
    return boxes_region(camera, low, high)


@kernel
def _rays_to_source(scene: LitScene, source: int, base: Triple, points: Vec3x8, wanted: M8) -> Rays:
    """The shadow rays that shading would cast from `points`."""
    lighting = scene.lighting
    if source < len(lighting.lights):
        return lamp_rays(sample_light(lighting.lights[source], base, points), base, points, wanted)
    row = i64(lighting.casters[source - len(lighting.lights)])
    return grid_shadow_rays(scene, row, base, points, wanted)


@subroutine
def open_rays_to_source(scene: LitScene, source: int, skip: int, sight: Rays, hits: Hits) -> Rays:
    """The shadow rays of those hits that the source reaches, or would but for the entity `skip`."""
    origins, sides = origins_and_normals(scene.tlas, sight, hits)
    rays = _rays_to_source(scene, source, sight.base, origins, hits.ids != 0)
    lit = (rays.far > 0.0) & (dot(rays.direction, sides) > 0.0)
    if source < len(scene.lighting.lights) and bits_of(lit):
        lit &= trace(scene.tlas, only(rays, lit), shadow_query(skip, 0)).ids == 0
    return only(rays, lit)


@kernel
def _write_plane(volume: Floats, index: int, normal: Triple, through: Triple, at: float) -> None:
    """The side of space where normal . (p - through) >= at."""
    volume[4 * index], volume[4 * index + 1], volume[4 * index + 2] = normal
    volume[4 * index + 3] = -at - dot3(normal, through)


@kernel
def _corners(instance: Record, origin: Triple) -> Vec3x8:
    """The corners of its box. Bits 0, 1 and 2 of a lane's number choose the high x, y and z."""
    (low, high), lanes = box_of(instance, origin), lane_numbers()
    return Vec3x8(
        select((lanes & 1) == 0, low.x, high.x),
        select((lanes & 2) == 0, low.y, high.y),
        select((lanes & 4) == 0, low.z, high.z),
    )


@subroutine
def light_view_of(scene: LitScene, source: int, instance: Record) -> LightView:
    lighting, middle = scene.lighting, centre_of(instance)
    origin, parallel = middle, True
    if source >= len(lighting.lights):
        caster = lighting.casters[source - len(lighting.lights)]
        axis = scale3(triple_of(lighting.appearances[caster]["toward"]), -1.0)
    elif lighting.lights[source]["sun"]:
        axis = triple_of(lighting.lights[source]["direction"])
    else:
        origin, parallel = triple_of(lighting.lights[source]["position"]), False
        axis = unit3(minus3(middle, origin))
    corners = _corners(instance, origin)
    side = unit3(cross3(axis, (0.0, 0.0, 1.0) if abs(axis[2]) < 0.999 else (1.0, 0.0, 0.0)))
    bounded = parallel or least(dot(corners, splat3(axis))) >= 1e-3
    return LightView(origin, axis, side, corners, parallel, bounded)


@kernel
def write_volume(light_view: LightView, eye: Triple, volume: Floats) -> None:
    origin, axis, side, corners, parallel, bounded = light_view
    if not bounded:
        for index in range(VOLUME_SIZE):
            volume[index] = 0.0
        return
    along, apex = dot(corners, splat3(axis)), minus3(origin, eye)
    _write_plane(volume, 0, axis, apex, least(along))
    for index in range(1, _PLANES):
        side = cross3(axis, side)
        aside = dot(corners, splat3(side))
        if parallel:
            _write_plane(volume, index, side, apex, least(aside))
        else:
            leaning = unit3(minus3(side, scale3(axis, least(aside / along))))
            _write_plane(volume, index, leaning, apex, 0.0)


@kernel
def crosses_volume(volume: Floats, rays: Vec3x8, nearer: F8, farther: F8) -> M8:
    """Whether stretches of the eye's rays, between two inverse depths, may be in the volume."""
    # At p = ray / inverse depth, n.p + d has the sign of n.ray + d x inverse depth.
    clearance = splat(1.0)
    for index in range(0, VOLUME_SIZE, 4):
        normal = splat3((volume[index], volume[index + 1], volume[index + 2]))
        offset = maximum(nearer * volume[index + 3], farther * volume[index + 3])
        clearance = minimum(clearance, dot(normal, rays) + offset)
    return clearance >= taxicab(rays) * -5e-5  # Shadow rays start a little off far surfaces.
