"""The rasteriser's render target, the visibility buffer that it becomes, and lists of pixels.

The target is stored in strips eight pixels wide, top to bottom, so that a row of a strip is one
vector and a small triangle touches few cache lines. It holds 1 / depth, which is linear on screen.
"""

from typing import NamedTuple

from keeneye.core.arrays import Floats, Ints
from keeneye.jit.kernel import i64, kernel
from keeneye.jit.simd import (
    F8,
    I8,
    LANES,
    M8,
    bits_of,
    gather_int,
    lane_numbers,
    load,
    lowest_bit,
    minimum,
    select,
    splat,
    store,
)
from keeneye.render.camera import Camera

NO_TRIANGLE = 2**31 - 1  # wins every tie, so that nothing is drawn at exactly `far`


class RasterTarget(NamedTuple):
    inv_depth: Floats
    ids: Ints
    triangle_ids: Ints


class VisibilityBuffer(NamedTuple):
    """A finished visibility buffer: flat arrays, row by row."""

    depth: Floats  # inf where the id is 0
    ids: Ints
    triangle_ids: Ints  # meaningless where the id is 0


class Rect(NamedTuple):
    """Columns and rows, both ends included."""

    left: int
    right: int
    top: int
    bottom: int


@kernel
def join_rects(a: Rect, b: Rect) -> Rect:
    return Rect(
        min(a.left, b.left), max(a.right, b.right), min(a.top, b.top), max(a.bottom, b.bottom)
    )


@kernel
def no_rect() -> Rect:
    """The empty rectangle, which adds nothing when joined."""
    return Rect(1 << 20, -1, 1 << 20, -1)


@kernel
def window_of(camera: Camera, rect: Rect) -> Camera:
    """Part of a camera's grid. Its samples come out as they do in the whole, to the bit."""
    return Camera(
        camera.position, camera.right, camera.down, camera.forward, camera.focal, camera.far,
        camera.left + rect.left, camera.top + rect.top,
        rect.right - rect.left + 1, rect.bottom - rect.top + 1,
        camera.panorama, camera.slack,
    )  # fmt: skip


@kernel
def raster_index(strip: int, row: int, height: int) -> int:
    """The index in a `RasterTarget` of one row of a strip."""
    return (strip * height + row) * LANES


@kernel
def background_inv_depth(far: float) -> float:
    """The inverse depth of a pixel on which nothing is drawn."""
    return max(1 / far, 1e-30)


@kernel
def strip_count(width: int) -> int:
    return (width + LANES - 1) // LANES


@kernel
def strips_of(rect: Rect) -> range:
    return range(rect.left >> 3, (rect.right >> 3) + 1)


@kernel
def raster_length(camera: Camera) -> int:
    return raster_index(strip_count(camera.width), 0, camera.height)


@kernel
def reset_pixels(raster: RasterTarget, at: int, inv_depth: F8, entity: int) -> None:
    """Readies one row of a strip, so that only what is nearer than `inv_depth` is drawn on it."""
    store(raster.inv_depth, at, inv_depth)
    store(raster.ids, at, entity)
    store(raster.triangle_ids, at, NO_TRIANGLE)


@kernel
def passes_depth_test(raster: RasterTarget, height: int, rect: Rect, inv_depth: float) -> bool:
    """Whether any pixel of `rect` is still at `inv_depth`, or farther away."""
    drawn = raster.inv_depth
    for strip in strips_of(rect):
        columns = lane_numbers() + strip * LANES
        within = (columns >= rect.left) & (columns <= rect.right)
        limit = select(within, splat(inv_depth), -1.0)
        at, last = raster_index(strip, rect.top, height), raster_index(strip, rect.bottom, height)
        while at <= last:
            # Four rows a step, repeating the last, since a branch costs more than a load.
            upper = minimum(load(drawn, at), load(drawn, min(at + 8, last)))
            lower = minimum(load(drawn, min(at + 16, last)), load(drawn, min(at + 24, last)))
            if bits_of(minimum(upper, lower) <= limit):
                return True
            at += 32
    return False


@kernel
def rect_at(rects: Ints, at: int) -> Rect:
    """One lane of four stored vectors: left, right, top and bottom."""
    return Rect(i64(rects[at]), i64(rects[at + 8]), i64(rects[at + 16]), i64(rects[at + 24]))


@kernel
def append_pixels(listed: Ints, count: int, strip: int, row: int, chosen: M8) -> int:
    """Lists the chosen pixels of a strip's row, each packed as `row << 16 | column`."""
    waiting = bits_of(chosen)
    while waiting:
        listed[count] = row << 16 | strip * LANES + lowest_bit(waiting)
        waiting &= waiting - 1
        count += 1
    return count


@kernel
def eight_listed(listed: Ints, first: int, count: int) -> tuple[I8, M8]:
    """Eight of the listed pixels, the last repeated as needed, and which are not repeats."""
    slots = lane_numbers() + first
    return gather_int(listed, minimum(slots, count - 1)), slots < count
