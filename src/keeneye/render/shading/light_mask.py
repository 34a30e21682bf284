"""Grades chosen pixels of a view as unlit, lit or readable, without shading them.

Only two levels of light matter, so each pixel takes the first of three ways that settles it: its
baked light alone; probes and lamps, until enough has arrived; or, behind a see-through layer, full
shading. The light grid's soft shadows are left out, since they darken the floor and nothing on it.
"""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Floats, Ints, Record, Triple
from keeneye.jit.kernel import f64, i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    I8,
    LANES,
    M8,
    bits_of,
    gather,
    gather_int,
    lane,
    lane_numbers,
    load_int,
    local_floats,
    local_ints,
    mask_of,
    maximum,
    select,
    splat,
    splat_int,
    store,
    to_float,
)
from keeneye.jit.vec3 import dot3, plus3, scale3, triple_of
from keeneye.jit.vec3x8 import Vec3x8, add, dot, mean_of, splat3
from keeneye.render.camera import Camera
from keeneye.render.channels import Samples, offsets_of, samples_in_row
from keeneye.render.raster.framebuffer import (
    Rect,
    VisibilityBuffer,
    append_pixels,
    background_inv_depth,
    eight_listed,
    join_rects,
    no_rect,
    raster_index,
    raster_length,
    reset_pixels,
    strips_of,
    window_of,
)
from keeneye.render.raster.projection import Region, boxes_region, padded
from keeneye.render.raster.traversal import RasterScratch, rasterise
from keeneye.render.shading.direct_light import LitScene, diffuse_light, has_layers, lamplight_up_to
from keeneye.render.shading.fixed_function import has_light_sets
from keeneye.render.shading.lit_view import fog_between, shade, sight_lines
from keeneye.render.shading.sky import sky_toward
from keeneye.render.shading.surface_sample import sample_surfaces
from keeneye.render.triangle_fetch import WorldTriangle, fetch_triangle, next_triangle
from keeneye.spatial import mipmap
from keeneye.spatial.blas import geometry_at
from keeneye.spatial.light_tables import LightTables, lighting_at
from keeneye.spatial.material_table import material_of
from keeneye.spatial.ray_query import LIGHT, RayQuery
from keeneye.spatial.tlas import CLEAR_LAYER, Tlas

UNGRADED, UNLIT, LIT, READABLE = range(-1, 3)
_HAZIEST = 0.25  # the least share of its light that layers and fog must leave a pixel


class GradedView(NamedTuple):
    scene: LitScene
    camera: Camera
    buffer: VisibilityBuffer
    owner: int  # of the eye
    lit: float  # the linear light that must be exceeded
    readable: float  # >= lit


# A direct-mapped cache of faces, by the low bits of the triangle id. Each has three affine
# functions of the offset from the eye, as four floats: its baked light, and its lightmap u and v.
_CACHE_SIZE = 256
_LIGHT, _U, _V, _FLOATS = 0, 4, 8, 12
_ENTITY, _TRIANGLE, _COMPLETE, _LIGHTMAP, _INTS = 0, 1, 2, 3, 5  # An address takes two ints.


class _FaceCache(NamedTuple):
    floats: Floats
    ints: Ints


@kernel
def _write_affine(triangle: WorldTriangle, corners: Triple, out: Floats, at: int) -> None:
    """Writes the affine function that has these values at the triangle's corners."""
    first, second, third = corners
    slope = plus3(scale3(triangle.second, second - first), scale3(triangle.third, third - first))
    out[at], out[at + 1], out[at + 2] = slope
    out[at + 3] = first - dot3(slope, triangle.corner)


@kernel
def _value(floats: Floats, at: int, offsets: Vec3x8) -> F8:
    return dot(offsets, splat3(floats[at:])) + splat(floats[at + 3])


@kernel
def _mean3(color: Floats) -> float:
    return f64(color[0] + color[1] + color[2]) / 3


@subroutine
def _cache_face(
    scene: LitScene, base: Triple, entity: int, triangle_id: int, kept: _FaceCache
) -> None:
    """Fills one row of the cache. `_COMPLETE` says that only lamps can add to its baked light."""
    triangle = fetch_triangle(scene.tlas, entity, triangle_id, base)
    table = geometry_at(scene.tlas.instances[triangle.row]["geometry"]).material_table
    material, appearance = (
        material_of(table, triangle.face),
        scene.lighting.appearances[triangle.row],
    )
    face = table.faces[triangle.face]
    a, b, c = face[0], face[1], face[2]
    more = _mean3(material["emission"]) + _mean3(appearance["emission"]) + material["unlit"]
    corners = (0.0, 0.0, 0.0)
    if material["lightmap"]:
        for axis in range(2):
            uvs = table.lightmap_uvs[:, axis]
            places = (f64(uvs[a]), f64(uvs[b]), f64(uvs[c]))
            _write_affine(triangle, places, kept.floats, _V if axis else _U)
    elif material["has_vertex_light"]:
        light = table.vertex_light
        corners = (_mean3(light[a]), _mean3(light[b]), _mean3(light[c]))
    else:
        ambient = _mean3(appearance["ambient"])
        corners = (ambient, ambient, ambient)
        more += _mean3(appearance["directed"])
    _write_affine(triangle, corners, kept.floats, _LIGHT)
    kept.ints[_ENTITY], kept.ints[_TRIANGLE], kept.ints[_COMPLETE] = entity, triangle_id, more == 0
    address = material["lightmap"]
    kept.ints[_LIGHTMAP], kept.ints[_LIGHTMAP + 1] = address, address >> 32


@kernel
def _baked_light(
    view: GradedView, faces: _FaceCache, samples: Samples, waiting: int, low: F8, high: F8
) -> tuple[F8, int]:
    """The least baked light on the `waiting` lanes, and a bit for each where that is all.

    It may be less than the truth, but is then on the same side of `low` and of `high`.
    """
    offsets, light, whole = offsets_of(view.camera, samples), splat(0.0), 0
    u = v = splat(0.0)
    while waiting:  # Each pass takes the lanes of one lightmap.
        lightmap = mapped = 0
        untried = waiting
        while untried:
            entity, triangle_id, same = next_triangle(samples.ids, samples.triangle_ids, untried)
            untried &= ~bits_of(same)
            at = triangle_id & _CACHE_SIZE - 1
            kept = _FaceCache(faces.floats[at * _FLOATS :], faces.ints[at * _INTS :])
            if kept.ints[_TRIANGLE] != triangle_id or kept.ints[_ENTITY] != entity:
                _cache_face(view.scene, view.camera.position, entity, triangle_id, kept)
            own = i64(kept.ints[_LIGHTMAP + 1]) << 32 | i64(kept.ints[_LIGHTMAP]) & 0xFFFFFFFF
            if not own:
                light = select(same, _value(kept.floats, _LIGHT, offsets), light)
            elif lightmap and own != lightmap:
                continue
            else:
                lightmap, mapped = own, mapped | bits_of(same)
                u = select(same, _value(kept.floats, _U, offsets), u)
                v = select(same, _value(kept.floats, _V, offsets), v)
            waiting &= ~bits_of(same)
            whole |= bits_of(same) * kept.ints[_COMPLETE]
        if lightmap:
            least, most = mipmap.light_range(lightmap, u, v)
            if bits_of(((least > low) ^ (most > low)) | ((least > high) ^ (most > high))) & mapped:
                least = mean_of(mipmap.linear_color(mipmap.sample_finest(lightmap, u, v)))
            light = select(mask_of(mapped), least, light)
    return light, whole


@kernel
def _grade(view: GradedView, light: F8, clarity: F8) -> I8:
    light = select(clarity >= _HAZIEST, light * clarity, 0.0)
    lit = select(light > view.lit, splat_int(LIT), UNLIT)
    return select(light > view.readable, splat_int(READABLE), lit)


@subroutine
def _draw_layers(scratch: RasterScratch, view: GradedView, rect: Rect) -> None:
    """Leaves ids on the render target wherever a layer may lie before the solid surface. The target
    is laid out for `rect`, which starts a strip."""
    scene, camera, buffer, owner, _, _ = view
    window = window_of(camera, rect)
    for row in range(window.height):
        for column in range(0, window.width, LANES):
            at = raster_index(column // LANES, row, window.height)
            depth = samples_in_row(camera, buffer, rect.top + row, rect.left + column).depth
            inv_depth = maximum((1 - 3e-4) / depth, background_inv_depth(camera.far))
            reset_pixels(scratch.raster, at, inv_depth, 0)
    rasterise(scratch, scene.tlas, window, RayQuery(CLEAR_LAYER, LIGHT, owner, 0), -1)


@subroutine
def _clarity(scene: LitScene, camera: Camera, samples: Samples) -> F8:
    """What fog leaves of the surfaces' light."""
    if not len(scene.lighting.fogs):
        return splat(1.0)
    rays, hits, _ = sight_lines(camera, samples)
    distance = select(hits.ids != 0, hits.distance, 0.0)
    return fog_between(scene.lighting.fogs, rays, splat(0.0), distance)[1]


@kernel
def _foggy_region(scene: LitScene, camera: Camera) -> Region:
    rect, inv_depth = no_rect(), 0.0
    for index in range(len(scene.lighting.fogs)):
        fog = scene.lighting.fogs[index]
        first, last = padded(triple_of(fog["low"]), triple_of(fog["high"]), camera.position)
        region = boxes_region(camera, first, last)
        rect, inv_depth = join_rects(rect, region.rect), max(inv_depth, region.inv_depth)
    return Region(rect, inv_depth)


@kernel
def _may_reach(region: Region, samples: Samples, row: int, column: int) -> bool:
    left, right, top, bottom = region.rect
    within = top <= row <= bottom and left - LANES < column <= right
    return within and bits_of(samples.depth * region.inv_depth >= 1.0) != 0


@subroutine
def _skylight(scene: LitScene, camera: Camera, samples: Samples) -> F8:
    rays, _, spread_angle = sight_lines(camera, samples)
    return mean_of(sky_toward(scene.lighting.background[0], rays.direction, spread_angle))


@kernel
def _grade_by_baked(
    view: GradedView, faces: _FaceCache, samples: Samples, wanted: M8, low: F8, high: F8
) -> tuple[I8, M8]:
    """Grades by whether baked light, or the sky's, exceeds `low` and `high`. Also says which of
    `wanted` other light may change."""
    wanted &= (high >= 0.0) & (low < np.inf)
    sky = samples.ids == 0
    light, whole = _baked_light(view, faces, samples, bits_of(wanted & ~sky), low, high)
    if bits_of(wanted & sky):
        light = select(sky, _skylight(view.scene, view.camera, samples), light)
    grades = select(light > high, splat_int(READABLE), select(light > low, splat_int(LIT), UNLIT))
    has_more = len(view.scene.lighting.lights) or view.scene.lighting.background[0]["probes"]
    settled = (light > high) | sky | mask_of(0 if has_more or has_light_sets(view.scene) else whole)
    return grades, wanted & ~settled


@subroutine
def _grade_by_lamps(view: GradedView, samples: Samples) -> I8:
    """Grades surfaces that have no layer before them."""
    scene, (rays, hits, spread_angle) = view.scene, sight_lines(view.camera, samples)
    sampled = sample_surfaces(
        scene.tlas, scene.lighting.appearances, rays, hits, spread_angle, False
    )
    ambient = diffuse_light(scene, rays.base, sampled, hits.ids != 0)
    clarity = _clarity(scene, view.camera, samples)
    light = mean_of(add(ambient, add(sampled.baked, sampled.emitted)))
    low, high = view.lit / clarity, view.readable / clarity
    return _grade(view, lamplight_up_to(scene, rays.base, sampled, light, low, high), clarity)


@kernel
def _grade_listed(view: GradedView, listed: Ints, layered: bool, grades: Ints) -> None:
    scene, camera, buffer, owner, _, _ = view
    for first in range(0, len(listed), LANES):
        pixels, _ = eight_listed(listed, first, len(listed))
        columns, rows = pixels & 0xFFFF, pixels >> 16
        at = rows * camera.width + columns
        samples = Samples(
            to_float(columns) + camera.left,
            to_float(rows) + camera.top,
            gather(buffer.depth, at),
            gather_int(buffer.ids, at),
            gather_int(buffer.triangle_ids, at),
        )
        if layered or has_light_sets(scene):
            shaded = shade(scene, camera, owner, samples)
            found = _grade(view, shaded.light, shaded.clarity)
        else:
            found = _grade_by_lamps(view, samples)
        for slot in range(LANES):
            grades[lane(at, slot)] = lane(found, slot)


@kernel
def _without_grid_shadows(lighting: LightTables) -> LightTables:
    background, lights, fogs, appearances, casters, bounds, display = lighting
    return LightTables(background, lights, fogs, appearances, casters[:0], bounds, display)


@kernel
def graded_view(
    tlas: Tlas,
    lighting: int,
    camera: Camera,
    buffer: VisibilityBuffer,
    owner: int,
    keenness: Record,
) -> GradedView:
    """`keenness` has the light that a white thing must exceed to be "lit", and to be "readable"."""
    scene = LitScene(tlas, _without_grid_shadows(lighting_at(lighting)), 0)
    return GradedView(scene, camera, buffer, owner, keenness["lit"], keenness["readable"])


@subroutine
def grade_within(scratch: RasterScratch, view: GradedView, within: Rect, grades: Ints) -> None:
    """Grades the pixels of a rectangle that are `UNGRADED`. No grade depends on which those are.

    The scratch must hold two render targets, and `grades` a vector's worth of padding.
    """
    scene, camera, buffer, _, lit, readable = view
    right = min(within.right | LANES - 1, camera.width - 1)
    rect, layers = (
        Rect(within.left & -LANES, right, within.top, within.bottom),
        has_layers(scene.tlas),
    )
    faces = _FaceCache(local_floats(3072), local_ints(1280))  # _CACHE_SIZE rows of each
    for at in range(_CACHE_SIZE):
        faces.ints[at * _INTS + _ENTITY] = 0
    if layers:
        _draw_layers(scratch, view, rect)
    raster, spare, height = scratch.raster, raster_length(camera), rect.bottom - rect.top + 1
    unsettled, behind_layers = raster.ids[spare:], raster.triangle_ids[spare:]
    foggy, ambient = _foggy_region(scene, camera), _mean3(scene.lighting.background[0]["ambient"])
    open_count = layered_count = 0
    for row in range(rect.top, rect.bottom + 1):
        for strip in strips_of(rect):
            column, hazy, clarity = strip * LANES, mask_of(0), splat(1.0)
            before = load_int(grades, row * camera.width + column)
            wanted = (before == UNGRADED) & (lane_numbers() + column < camera.width)
            if not bits_of(wanted):
                continue
            samples = samples_in_row(camera, buffer, row, column)
            if layers:
                at = raster_index(strip - rect.left // LANES, row - rect.top, height)
                hazy = load_int(raster.ids, at) != 0
            if _may_reach(foggy, samples, row, column):
                hazy |= samples.ids == 0  # The distance to the sky needs a ray.
                clarity = _clarity(scene, camera, samples)
            low = select(clarity >= _HAZIEST, lit / clarity - ambient, np.inf)
            high = select(clarity >= _HAZIEST, readable / clarity - ambient, np.inf)
            found, undecided = _grade_by_baked(view, faces, samples, wanted & ~hazy, low, high)
            store(grades, row * camera.width + column, select(wanted, found, before))
            open_count = append_pixels(unsettled, open_count, strip, row, undecided)
            layered_count = append_pixels(behind_layers, layered_count, strip, row, wanted & hazy)
    for layered in range(2):
        listed = behind_layers[:layered_count] if layered else unsettled[:open_count]
        _grade_listed(view, listed, layered > 0, grades)


@subroutine
def shows_lit(
    scratch: RasterScratch, view: GradedView, entity: int, box: Rect, grades: Ints
) -> bool:
    """Whether any pixel of an entity within `box` is lit. It stops soon after the first.

    `grades` is scratch, in which nothing is `UNGRADED`.
    """
    width, ids, most = view.camera.width, view.buffer.ids, LANES
    marked, count = no_rect(), 0
    for row in range(box.top, box.bottom + 1):
        for column in range(box.left, box.right + 1):
            if ids[row * width + column] == entity:
                grades[row * width + column], count = UNGRADED, count + 1
                marked = join_rects(marked, Rect(column, column, row, row))
            is_last = row == box.bottom and column == box.right
            if count == most or (count and (is_last or (most == LANES and column == box.right))):
                grade_within(scratch, view, marked, grades)
                if _any_lit(view, entity, marked, row * width + column, grades):
                    return True
                marked, count, most = no_rect(), 0, 8 * most
    return False


@kernel
def _any_lit(view: GradedView, entity: int, rect: Rect, last: int, grades: Ints) -> bool:
    """Of the entity's pixels up to `last`, which have all been graded."""
    for row in range(rect.top, rect.bottom + 1):
        start = row * view.camera.width
        for at in range(start + rect.left, min(start + rect.right, last) + 1):
            if view.buffer.ids[at] == entity and grades[at] != UNLIT:
                return True
    return False
