"""Draws two versions of a scene, and lists the samples whose colour the target may change.

Those are where it shows, and where its shadows fall. The rest of the scene is drawn only once.
"""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Floats, Ints, Record, Triple
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.jit.simd import (
    I8,
    LANES,
    M8,
    bits_of,
    gather,
    gather_int,
    greatest,
    lane,
    lane_numbers,
    least,
    load,
    load_int,
    local_floats,
    lowest_bit,
    mask_of,
    maximum,
    minimum,
    select,
    splat,
    splat_int,
    store,
    to_float,
)
from keeneye.jit.vec3 import plus3
from keeneye.jit.vec3x8 import grey, highest, lowest, scale, taxicab
from keeneye.render.camera import Camera, rays_through
from keeneye.render.channels import Samples
from keeneye.render.difference.scene_pair import ScenePair, is_among, versions
from keeneye.render.difference.shadow_volume import (
    VOLUME_SIZE,
    crosses_volume,
    light_view_of,
    open_rays_to_source,
    shadow_region,
    source_count,
    write_volume,
)
from keeneye.render.raster.framebuffer import (
    RasterTarget,
    Rect,
    append_pixels,
    background_inv_depth,
    eight_listed,
    join_rects,
    no_rect,
    raster_index,
    raster_length,
    reset_pixels,
    strip_count,
    strips_of,
)
from keeneye.render.raster.projection import MARGIN, Region, instance_rect
from keeneye.render.raster.traversal import RasterScratch, draw_instance, rasterise
from keeneye.render.shading.direct_light import LitScene, has_layers
from keeneye.render.shading.lit_view import sight_lines
from keeneye.spatial.ray_query import (
    SHADOW,
    SIGHT,
    Hits,
    RayQuery,
    Rays,
    no_hits,
    only_hits,
    sight_query,
    trace,
    trace_instance,
    trace_on,
    with_span,
)
from keeneye.spatial.tlas import CLEAR_LAYER, SOLID_LAYER

DIFF_RASTERS = 4  # render targets that scratch must hold


class DiffScope(NamedTuple):
    """Which of the samples that may differ are wanted."""

    body: bool  # False leaves out those that show a solid instance
    sources: int  # bits, as in a `JOB`, for the sources whose shadows are wanted
    until_recognized: bool  # True stops as soon as the body is sure to be recognised
    elsewhere: int  # with that, the most samples of the body that may lie outside the grid


class DiffBuffers(NamedTuple):
    first: RasterTarget
    second: RasterTarget
    layers: RasterTarget  # the nearest see-through layer, where there is one
    marks: Ints  # laid out as a render target: above 0 where a sample is to be compared
    listed: Ints  # samples, each as row << 16 | column


class _Shadow(NamedTuple):
    """The shadow that the target casts from one source."""

    scene: LitScene
    source: int
    target: Record
    owner: int  # of the eye


@kernel
def _nth_raster(raster: RasterTarget, index: int, size: int) -> RasterTarget:
    start, stop = index * size, (index + 1) * size
    return RasterTarget(
        raster.inv_depth[start:stop], raster.ids[start:stop], raster.triangle_ids[start:stop]
    )


@kernel
def diff_buffers_in(scratch: RasterScratch, camera: Camera) -> DiffBuffers:
    raster, size = scratch.raster, raster_length(camera)
    layers, spare = _nth_raster(raster, 2, size), _nth_raster(raster, 3, size)
    first, second = _nth_raster(raster, 0, size), _nth_raster(raster, 1, size)
    return DiffBuffers(first, second, layers, spare.ids, spare.triangle_ids)


@kernel
def _version(pair: ScenePair, index: int) -> LitScene:
    return pair.second if index else pair.first


@subroutine
def affected_rect(pair: ScenePair, camera: Camera, sources: int) -> Rect:
    """The pixels that the instance, and its shadows from these sources, can change."""
    rect = no_rect()
    for index in range(versions(pair)):
        scene = _version(pair, index)
        instance = scene.tlas.instances[pair.row]
        rect = join_rects(rect, instance_rect(camera, instance))
        for source in range(source_count(scene) if sources else 0):
            if is_among(sources, scene, source):
                rect = join_rects(rect, shadow_region(camera, scene, source, instance).rect)
    return rect


@subroutine
def draw(
    scratch: RasterScratch, raster: RasterTarget, scene: LitScene, camera: Camera, query: RayQuery
) -> None:
    """Draws a layer of the scene on a cleared render target."""
    for at in range(0, raster_length(camera), LANES):
        reset_pixels(raster, at, splat(background_inv_depth(camera.far)), 0)
    rasterise(RasterScratch(raster, scratch.outer, scratch.inner), scene.tlas, camera, query, -1)


@kernel
def _draw_versions(
    scratch: RasterScratch, buffers: DiffBuffers, pair: ScenePair, camera: Camera
) -> None:
    entity = i64(pair.first.tlas.instances[pair.row]["id"])
    if camera.panorama:
        for index in range(2):
            scene, raster = _version(pair, index), buffers.second if index else buffers.first
            query = sight_query(SOLID_LAYER, pair.owner, scene.without)
            draw(scratch, raster, scene, camera, query)
        return
    draw(scratch, buffers.first, pair.first, camera, sight_query(SOLID_LAYER, pair.owner, entity))
    for at in range(0, len(buffers.marks), LANES):
        store(buffers.second.inv_depth, at, load(buffers.first.inv_depth, at))
        store(buffers.second.ids, at, load_int(buffers.first.ids, at))
        store(buffers.second.triangle_ids, at, load_int(buffers.first.triangle_ids, at))
    for index in range(versions(pair)):
        instance = _version(pair, index).tlas.instances[pair.row]
        if instance["layers"] & SOLID_LAYER:
            raster = buffers.second if index else buffers.first
            draw_instance(RasterScratch(raster, scratch.outer, scratch.inner), camera, instance)


@kernel
def _raster_indices(camera: Camera, pixels: I8) -> I8:
    """`raster_index`, plus the lane, of eight listed pixels."""
    columns, rows = pixels & 0xFFFF, pixels >> 16
    return ((columns >> 3) * camera.height + rows << 3) + (columns & 7)


@kernel
def samples_at(raster: RasterTarget, camera: Camera, pixels: I8) -> Samples:
    at = _raster_indices(camera, pixels)
    ids = gather_int(raster.ids, at)
    return Samples(
        to_float(pixels & 0xFFFF) + camera.left,
        to_float(pixels >> 16) + camera.top,
        select(ids != 0, 1.0 / gather(raster.inv_depth, at), np.inf),
        ids,
        gather_int(raster.triangle_ids, at),
    )


@kernel
def list_marked(buffers: DiffBuffers, camera: Camera) -> int:
    count = 0
    for strip in range(strip_count(camera.width)):
        inside = lane_numbers() + strip * LANES < camera.width
        for row in range(camera.height):
            marked = load_int(buffers.marks, raster_index(strip, row, camera.height)) > 0
            count = append_pixels(buffers.listed, count, strip, row, marked & inside)
    return count


@kernel
def shows_body(buffers: DiffBuffers) -> bool:
    """Whether any sample was left out for showing the instance."""
    left_out = mask_of(0)
    for at in range(0, len(buffers.marks), LANES):
        left_out |= load_int(buffers.marks, at) < 0
    return bits_of(left_out) != 0


@kernel
def box_round_listed(buffers: DiffBuffers, camera: Camera, count: int) -> tuple[Triple, Triple]:
    """A box in the world that holds the eye, and all that the listed samples show."""
    low = high = grey(splat(0.0))
    for start in range(0, count, LANES):
        pixels, _ = eight_listed(buffers.listed, start, count)
        for raster in (buffers.first, buffers.second):
            samples = samples_at(raster, camera, pixels)
            # This reaches a sky face, or far off where nothing is met: layers may lie before it.
            inv_depth = maximum(gather(raster.inv_depth, _raster_indices(camera, pixels)), 1e-12)
            points = scale(rays_through(camera, samples.x, samples.y), 1.0 / inv_depth)
            low, high = lowest(low, points), highest(high, points)
    margin = MARGIN + 2e-4 * greatest(taxicab(low) + taxicab(high))
    first = least(low.x) - margin, least(low.y) - margin, least(low.z) - margin
    last = greatest(high.x) + margin, greatest(high.y) + margin, greatest(high.z) + margin
    return plus3(camera.position, first), plus3(camera.position, last)


@kernel
def _draw_layers(
    scratch: RasterScratch, buffers: DiffBuffers, scene: LitScene, camera: Camera, owner: int
) -> bool:
    """Leaves ids on `buffers.layers` where a layer lies before the solid surface, if anywhere."""
    if not has_layers(scene.tlas):
        return False
    draw(scratch, buffers.layers, scene, camera, sight_query(CLEAR_LAYER, owner, 0))
    found = splat_int(0)
    for at in range(0, len(buffers.marks), LANES):
        solid = minimum(load(buffers.first.inv_depth, at), load(buffers.second.inv_depth, at))
        before = load(buffers.layers.inv_depth, at) >= solid * (1 - 3e-4)
        ids = select(before, load_int(buffers.layers.ids, at), 0)
        store(buffers.layers.ids, at, ids)
        found |= ids
    return bits_of(found != 0) != 0


@kernel
def on_target(scene: LitScene, row: int, rays: Rays, solid: Hits) -> Hits:
    """Where the rays meet the instance, as the solid surface or as a layer before it."""
    target = scene.tlas.instances[row]
    ids = select(solid.ids == target["id"], solid.ids, 0)
    hits = Hits(minimum(solid.distance * (1 + 1e-4), rays.far), ids, solid.triangle_ids)
    if target["layers"] & CLEAR_LAYER:
        hits = trace_instance(target, rays, hits, False, SIGHT)
        if target["opacity"] < 1:
            hits = trace_instance(target, rays, hits, True, SIGHT)
    return hits


@kernel
def _mark_see_through(buffers: DiffBuffers, scene: LitScene, camera: Camera, row: int) -> None:
    """Marks the instance's layers, by the same rays that will shade them."""
    rect = instance_rect(camera, scene.tlas.instances[row])
    for strip in strips_of(rect):
        for y in range(rect.top, rect.bottom + 1):
            pixels = lane_numbers() + (y << 16 | strip * LANES)
            rays, solid, _ = sight_lines(camera, samples_at(buffers.first, camera, pixels))
            at, ids = raster_index(strip, y, camera.height), on_target(scene, row, rays, solid).ids
            store(buffers.marks, at, load_int(buffers.marks, at) | ids)


@kernel
def _list_in_volume(
    buffers: DiffBuffers, camera: Camera, region: Region, volume: Floats, layers: bool
) -> int:
    """Lists the unmarked samples whose surface, or else whose layers, may lie within `volume`."""
    rect, count = region.rect, 0
    for strip in strips_of(rect):
        columns = lane_numbers() + strip * LANES
        x = to_float(columns) + camera.left
        for row in range(rect.top, rect.bottom + 1):
            at = raster_index(strip, row, camera.height)
            farther = load(buffers.first.inv_depth, at)
            if not bits_of(farther <= region.inv_depth):
                continue
            shown = load_int((buffers.layers if layers else buffers.first).ids, at) != 0
            shown &= (load_int(buffers.marks, at) == 0) & (columns < camera.width)
            if bits_of(shown):
                nearer = farther
                if layers:
                    nearer, farther = load(buffers.layers.inv_depth, at), farther * (1 - 3e-4)
                rays = rays_through(camera, x, splat(row + camera.top))
                within = shown & crosses_volume(volume, rays, nearer, farther)
                count = append_pixels(buffers.listed, count, strip, row, within)
    return count


@subroutine
def _in_shadow(shadow: _Shadow, sight: Rays, hits: Hits) -> M8:
    """Whether the instance stands between each hit and a source that would otherwise reach it."""
    scene, source, target, _ = shadow
    rays = open_rays_to_source(scene, source, i64(target["id"]), sight, hits)
    if not bits_of(rays.far > 0.0):
        return mask_of(0)
    shaded = trace_instance(target, rays, no_hits(rays), True, SHADOW).ids != 0
    if target["layers"] & CLEAR_LAYER:
        shaded |= trace_instance(target, rays, no_hits(rays), False, SHADOW).ids != 0
    return shaded


@kernel
def _layer_in_shadow(shadow: _Shadow, volume: Floats, sight: Rays, solid: Hits) -> M8:
    far = select(solid.ids != 0, solid.distance * (1 + 1e-4), sight.far)
    rays = with_span(sight, sight.near, far)
    tlas, query = shadow.scene.tlas, sight_query(CLEAR_LAYER, shadow.owner, 0)
    hits, shaded = trace(tlas, rays, query), mask_of(0)
    while bits_of(hits.ids != 0):
        inv_depth = 1.0 / hits.distance
        within = (hits.ids != 0) & crosses_volume(volume, rays.direction, inv_depth, inv_depth)
        if bits_of(within):
            shaded |= _in_shadow(shadow, sight, only_hits(hits, within))
        hits = trace_on(tlas, rays, query, hits)
    return shaded


@subroutine
def _mark_shadow(buffers: DiffBuffers, camera: Camera, shadow: _Shadow, layered: bool) -> None:
    scene, source, target, _ = shadow
    region, volume = shadow_region(camera, scene, source, target), local_floats(VOLUME_SIZE)
    if region.rect.left > region.rect.right:
        return
    write_volume(light_view_of(scene, source, target), camera.position, volume)
    for layers in range(1 + layered):
        count = _list_in_volume(buffers, camera, region, volume, layers > 0)
        for first in range(0, count, LANES):
            pixels, _ = eight_listed(buffers.listed, first, count)
            sight, solid, _ = sight_lines(camera, samples_at(buffers.first, camera, pixels))
            if layers:
                shaded = _layer_in_shadow(shadow, volume, sight, solid)
            else:
                shaded = _in_shadow(shadow, sight, solid)
            waiting = bits_of(shaded)
            while waiting:
                buffers.marks[lane(_raster_indices(camera, pixels), lowest_bit(waiting))] = 1
                waiting &= waiting - 1


@subroutine
def list_candidates(
    scratch: RasterScratch, buffers: DiffBuffers, pair: ScenePair, camera: Camera, scope: DiffScope
) -> int:
    """Draws both versions on `buffers`, lists the samples that may differ, and counts them."""
    _draw_versions(scratch, buffers, pair, camera)
    entity = pair.first.tlas.instances[pair.row]["id"]
    for at in range(0, len(buffers.marks), LANES):
        shown = load_int(buffers.first.ids, at) == entity
        shown |= load_int(buffers.second.ids, at) == entity
        # Its sky faces have no id, but they change the depth.
        deeper = load(buffers.first.inv_depth, at) != load(buffers.second.inv_depth, at)
        mark = select(deeper, splat_int(1), 0)
        store(buffers.marks, at, select(shown, splat_int(1 if scope.body else -1), mark))
    for index in range(versions(pair)):
        scene = _version(pair, index)
        target = scene.tlas.instances[pair.row]
        # Layers matter only to shadows.
        layered = not scope.until_recognized and _draw_layers(
            scratch, buffers, scene, camera, pair.owner
        )
        if target["layers"] & CLEAR_LAYER:
            _mark_see_through(buffers, scene, camera, pair.row)
        for source in range(source_count(scene) if scope.sources else 0):
            if is_among(scope.sources, scene, source):
                _mark_shadow(buffers, camera, _Shadow(scene, source, target, pair.owner), layered)
    return list_marked(buffers, camera)
