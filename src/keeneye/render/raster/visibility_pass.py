"""Draws a whole view with as few stores as possible, and resolves it into a visibility buffer.

Stores are most of a view's time. So only depth is cleared, and the largest instance, which is
usually the level, writes no entity id: its range of triangle ids tells where it is.
"""

from typing import NamedTuple

import numpy as np

from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.jit.simd import (
    F8,
    I8,
    LANES,
    end_streaming,
    lane,
    load,
    load_int,
    select,
    splat,
    splat_int,
    store,
    stream,
)
from keeneye.render.camera import Camera
from keeneye.render.raster.framebuffer import (
    RasterTarget,
    VisibilityBuffer,
    background_inv_depth,
    raster_index,
    raster_length,
    reset_pixels,
    strip_count,
)
from keeneye.render.raster.traversal import OUTLINE, RasterScratch, rasterise
from keeneye.spatial.blas import geometry_at
from keeneye.spatial.ray_query import RayQuery
from keeneye.spatial.tlas import Tlas

_LEAST_INT = -(2**31)


class VisibilityPass(NamedTuple):
    """A drawn view, which only `pixels_at` can read."""

    raster: RasterTarget
    background: F8  # where inverse depth is no more than this, ids are left from an earlier view
    implicit_id: I8  # the entity id that was not written
    # Its triangle ids. Both are offset by -2**31, which makes the signed `id - first < length` act
    # as an unsigned comparison, and so test both ends of the range at once.
    first: I8
    length: I8


@kernel
def draw_layer(scratch: RasterScratch, tlas: Tlas, camera: Camera, query: RayQuery) -> None:
    """Draws ids, on a target that has been reset, wherever `query`'s rays may meet its layer.

    Cut-outs are drawn whole, since at the edge of a gap a ray may round the other way.
    """
    rasterise(
        scratch, tlas, camera, RayQuery(query.layer, OUTLINE, query.skip, query.also_skip), -1
    )


@kernel
def draw_view(
    scratch: RasterScratch, tlas: Tlas, largest: int, camera: Camera, query: RayQuery
) -> VisibilityPass:
    """Rasterises a view. `largest` is `BuiltTlas.largest`."""
    raster, nothing = scratch.raster, splat(background_inv_depth(camera.far))
    if camera.panorama:  # Rescaling rounds the background's depth, so only ids can tell of it.
        for at in range(0, raster_length(camera), LANES):
            reset_pixels(raster, at, nothing, 0)
        nothing, largest = splat(-1.0), -1
    else:
        for at in range(0, raster_length(camera), LANES):
            store(raster.inv_depth, at, nothing)
    rasterise(scratch, tlas, camera, query, largest)
    entity = first = count = 0
    if largest >= 0:
        instance = tlas.instances[largest]
        entity, first = i64(instance["id"]), i64(instance["first_triangle"])
        count = len(geometry_at(instance["geometry"]).material_table.faces)
    offset = splat_int(first + _LEAST_INT), splat_int(count + _LEAST_INT)
    return VisibilityPass(raster, nothing, splat_int(entity), *offset)


@kernel
def pixels_at(drawn: VisibilityPass, at: int) -> tuple[F8, I8, I8]:
    """The depth in metres, the entity ids and the triangle ids of one row of a strip."""
    raster = drawn.raster
    inv_depth, triangle_ids = load(raster.inv_depth, at), load_int(raster.triangle_ids, at)
    is_implicit = triangle_ids - drawn.first < drawn.length
    ids = select(is_implicit, drawn.implicit_id, load_int(raster.ids, at))
    ids = select(inv_depth > drawn.background, ids, 0)
    return select(ids != 0, 1.0 / inv_depth, np.inf), ids, triangle_ids


@subroutine
def resolve_view(drawn: VisibilityPass, width: int, height: int, out: VisibilityBuffer) -> None:
    """Copies the strips out row by row."""
    for row in range(height):
        for strip in range(strip_count(width)):
            depth, ids, triangle_ids = pixels_at(drawn, raster_index(strip, row, height))
            at = row * width + strip * LANES
            if at + LANES <= width * height:  # Any excess is overwritten by the next row.
                store(out.depth, at, depth)
                store(out.ids, at, ids)
                store(out.triangle_ids, at, triangle_ids)
            else:
                for slot in range(min(width - strip * LANES, LANES)):
                    out.depth[at + slot] = lane(depth, slot)
                    out.ids[at + slot] = lane(ids, slot)
                    out.triangle_ids[at + slot] = lane(triangle_ids, slot)


@subroutine
def stream_view(drawn: VisibilityPass, width: int, height: int, out: VisibilityBuffer) -> None:
    """`resolve_view` past the cache, for rows that start on whole cache lines.

    Each line is written in one go. Some processors send a half-written one to memory as it is,
    which takes four times as long.
    """
    for row in range(height):
        for strip in range(0, width // LANES, 2):
            left = pixels_at(drawn, raster_index(strip, row, height))
            right = pixels_at(drawn, raster_index(strip + 1, row, height))
            at = row * width + strip * LANES
            stream(out.depth, at, left[0])
            stream(out.depth, at + LANES, right[0])
            stream(out.ids, at, left[1])
            stream(out.ids, at + LANES, right[1])
            stream(out.triangle_ids, at, left[2])
            stream(out.triangle_ids, at + LANES, right[2])
    end_streaming()
