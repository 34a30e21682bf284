"""Occlusion query: how many pixels of a view would remembered instances have covered?

Kuffner and Latombe (1999) find what has gone by rendering memory a second time. Whatever is still
there is already in the view's depth, so only the missing instances are drawn, over a copy of it.
Most of those are behind a wall, so their boxes are tried first, and little or nothing is copied.
Light is worked out only at the pixels where one of them would show.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Bools, Floats, Ints, Record, Records, read_only
from keeneye.jit.kernel import entry, kernel
from keeneye.jit.simd import (
    F8,
    LANES,
    bits_of,
    lane,
    lane_numbers,
    load,
    load_int,
    local_floats,
    lowest_bit,
    maximum,
    select,
    splat,
    store,
    to_float,
)
from keeneye.jit.vec3 import dot3, minus3, triple_of
from keeneye.render.camera import Camera, camera_of, rays_through
from keeneye.render.draw_views import raster_size, scratch_at, scratch_for
from keeneye.render.raster.framebuffer import (
    RasterTarget,
    Rect,
    background_inv_depth,
    join_rects,
    no_rect,
    raster_index,
    reset_pixels,
    strips_of,
)
from keeneye.render.raster.projection import box_of, boxes_region, instance_rect
from keeneye.render.raster.traversal import draw_instance
from keeneye.spatial.ray_query import SIGHT, no_hits, rays_from, trace_instance
from keeneye.spatial.tlas import CLEAR_LAYER, SOLID_LAYER, centre_of

_USUAL = 4096  # pixels that are listed at the first try


class _OcclusionView(NamedTuple):
    """A percept's depth, flat."""

    depth: Floats
    margin: float  # the share by which an instance must be nearer than `depth`


@kernel
def _inv_depth_to_beat(view: _OcclusionView, camera: Camera, strip: int, row: int) -> F8:
    """Lanes past the end of the row are made infinitely near, so that nothing is drawn on them."""
    pixel = row * camera.width + strip * LANES
    if pixel + LANES <= len(view.depth):
        depth = load(view.depth, pixel)
    else:
        last = local_floats(LANES)
        store(last, 0, 0.0)
        for at in range(pixel, len(view.depth)):
            last[at - pixel] = view.depth[at]
        depth = load(last, 0)
    inv_depth = maximum((1.0 + view.margin) / depth, background_inv_depth(camera.far))
    return select(lane_numbers() + strip * LANES < camera.width, inv_depth, np.inf)


@kernel
def _shows(view: _OcclusionView, camera: Camera, rect: Rect, inv_depth: float) -> bool:
    """Whether something as near as `inv_depth` could be drawn anywhere in the strips of `rect`."""
    for row in range(rect.top, rect.bottom + 1):
        for strip in strips_of(rect):
            if bits_of(_inv_depth_to_beat(view, camera, strip, row) <= inv_depth):
                return True
    return False


@kernel
def _copy_depth(raster: RasterTarget, view: _OcclusionView, camera: Camera, rect: Rect) -> None:
    for strip in strips_of(rect):
        for row in range(rect.top, rect.bottom + 1):
            at = raster_index(strip, row, camera.height)
            reset_pixels(raster, at, _inv_depth_to_beat(view, camera, strip, row), 0)


@kernel
def _may_be_in_view(camera: Camera, instance: Record) -> bool:
    """Tests its bounding sphere against the left and right planes of the frustum."""
    size = minus3(triple_of(instance["bounds"][3:]), triple_of(instance["bounds"]))
    offset = minus3(centre_of(instance), camera.position)
    tangent = camera.width / 2 / camera.focal
    outside = abs(dot3(offset, camera.right)) - dot3(offset, camera.forward) * tangent
    return camera.panorama or outside <= 0 or 4 * outside**2 <= dot3(size, size) * (1 + tangent**2)


@kernel
def _trace_onto(raster: RasterTarget, camera: Camera, instance: Record, solid: bool) -> None:
    """Draws its solid faces, or else its see-through ones."""
    rect = instance_rect(camera, instance)
    for strip in strips_of(rect):
        x = to_float(lane_numbers() + strip * LANES) + camera.left
        for row in range(rect.top, rect.bottom + 1):
            at = raster_index(strip, row, camera.height)
            inv_depth, ids = load(raster.inv_depth, at), load_int(raster.ids, at)
            directions = rays_through(camera, x, splat(row + camera.top))
            rays = rays_from(camera.position, directions, 1.0 / inv_depth)
            hits = trace_instance(instance, rays, no_hits(rays), solid, SIGHT)
            store(raster.inv_depth, at, select(hits.ids != 0, 1.0 / hits.distance, inv_depth))
            store(raster.ids, at, select(hits.ids != 0, hits.ids, ids))


@kernel
def _list_drawn(raster: RasterTarget, camera: Camera, rect: Rect, counts: Ints, out: Ints) -> int:
    count = 0
    for strip in strips_of(rect):
        for row in range(rect.top, rect.bottom + 1):
            ids = load_int(raster.ids, raster_index(strip, row, camera.height))
            waiting = bits_of(ids != 0)
            while waiting:
                slot = lowest_bit(waiting)
                waiting &= waiting - 1
                if count < out.shape[1]:
                    out[0, count] = row * camera.width + strip * LANES + slot
                    out[1, count] = lane(ids, slot) - 1
                counts[lane(ids, slot) - 1] += 1
                count += 1
    return count


@entry
def _find_unoccluded(
    scratch_address: int,
    eye: Records,
    depth: Floats,
    margin: float,
    see_through: bool,
    instances: Records,
    pixels: Ints,
    out: Ints,
) -> int:
    """Counts the pixels where instances would show, and lists in `out` (2, n) each with its row."""
    scratch, camera = scratch_at(scratch_address), camera_of(eye[0])
    view, window = _OcclusionView(depth, margin), no_rect()
    for row in range(len(pixels)):
        if pixels[row] == 0:
            pixels[row] = -1
            drawn = see_through or instances[row]["layers"] & SOLID_LAYER
            if drawn and _may_be_in_view(camera, instances[row]):
                low, high = box_of(instances[row], camera.position)
                rect, inv_depth = boxes_region(camera, low, high)
                if _shows(view, camera, rect, inv_depth):
                    pixels[row], window = 0, join_rects(window, rect)
    _copy_depth(scratch.raster, view, camera, window)
    for row in range(len(pixels)):
        if pixels[row] == 0:
            if camera.panorama:
                _trace_onto(scratch.raster, camera, instances[row], True)
            else:
                draw_instance(scratch, camera, instances[row])
            if see_through and instances[row]["layers"] & CLEAR_LAYER:
                _trace_onto(scratch.raster, camera, instances[row], False)
    return _list_drawn(scratch.raster, camera, window, pixels, out)


class Backdrop(NamedTuple):
    """What a percept shows, for instances to be drawn over."""

    eye: Records  # one `EYE`
    depth: Floats
    readable_at: Callable[[Ints], Bools]  # as `Percept._readable_at`
    margin: float = 0.0  # the share by which an instance must be nearer than `depth`
    see_through: bool = True  # whether see-through faces count, as if they were solid


def unoccluded_rows(
    backdrop: Backdrop,
    instances: Records,
    most_nodes: int,
    counts: Ints,
    least: Callable[[], float],
) -> list[int]:
    """The rows of the instances that would be seen in at least `least()` readable pixels, >= 1.

    An instance's id is its row plus 1. `counts` has 0 for each row that is to be drawn, and -1 for
    the others. It is overwritten.
    """
    eye, depth, readable_at, margin, see_through = backdrop
    scratch = scratch_for(raster_size(*depth.shape[::-1]), most_nodes).address
    # Contiguous and read-only, so that the kernel is compiled for one type of array.
    flat, drawn = read_only(np.asarray(depth, np.float32).ravel()), np.empty((2, _USUAL), np.int32)
    count = _find_unoccluded(scratch, eye, flat, margin, see_through, instances, counts, drawn)
    if not count or count < (needed := least()):
        return []
    if count > _USUAL:
        counts, drawn = np.minimum(counts, 0), np.empty((2, count), np.int32)
        _find_unoccluded(scratch, eye, flat, margin, see_through, instances, counts, drawn)
    found = []
    for row in np.flatnonzero(counts >= needed).tolist():
        pixels = drawn[0, :count][drawn[1, :count] == row]
        # Most are in good light, which some of their pixels are enough to show.
        some = pixels[: math.ceil(needed)]
        if readable_at(some).all() or np.count_nonzero(readable_at(pixels)) >= needed:
            found.append(row)
    return found


def ids_in_view(backdrop: Backdrop, instances: Records, most_nodes: int) -> frozenset[int]:
    """The ids of the instances that lie over any readable pixel. They do not hide each other."""
    numbered, found = instances.copy(), np.zeros(len(instances), bool)
    numbered["id"] = np.arange(len(instances)) + 1
    # Each pass peels off the front ones.
    while rows := unoccluded_rows(
        backdrop, numbered, most_nodes, -found.astype(np.int32), lambda: 1
    ):
        found[rows] = True
    return frozenset(instances["id"][found].tolist())
