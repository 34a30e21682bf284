"""Where instances would have shown in a view that does not show them.

Kuffner and Latombe (1999) find what has gone by rendering memory a second time. Whatever is still
there is already in the view's depth, so only the missing instances are drawn, over a copy of it.
"""

import numpy as np

from keeneye.geometry.arrays import Bools, Floats, Ints, Record, Records
from keeneye.geometry.kernel import entry, kernel
from keeneye.geometry.lanes import (
    LANES,
    bits_of,
    count_bits,
    lane,
    lane_numbers,
    load,
    load_flags,
    load_int,
    lowest_bit,
    maximum,
    select,
    splat,
    store,
    to_float,
)
from keeneye.geometry.rays import SIGHT, Rays, no_hits, trace_instance
from keeneye.geometry.triples import dot3, minus3, plus3, scale3, triple_of
from keeneye.geometry.vectors import grey
from keeneye.render.buffers import scratch_at
from keeneye.render.canvas import NO_SURFACE, Canvas, place
from keeneye.render.lens import Lens, lens_of, rays_through
from keeneye.render.raster import draw_instance
from keeneye.render.regions import body_rect


@kernel
def _copy_depth(canvas: Canvas, lens: Lens, depth: Floats, readable: Bools, margin: float) -> None:
    """Pixels that cannot be read are made infinitely near, so that nothing is drawn on them."""
    farthest = max(1 / lens.far, 1e-30)
    for strip in range((lens.width + LANES - 1) // LANES):
        inside = lane_numbers() + strip * LANES < lens.width
        for row in range(lens.height):
            pixel, at = row * lens.width + strip * LANES, place(strip, row, lens.height)
            nearness = maximum((1.0 + margin) / load(depth, pixel), farthest)
            store(
                canvas.nearness, at, select(inside & load_flags(readable, pixel), nearness, np.inf)
            )
            store(canvas.ids, at, 0)
            store(canvas.surfaces, at, NO_SURFACE)


@kernel
def _may_be_in_view(lens: Lens, instance: Record) -> bool:
    low, high = triple_of(instance["bounds"]), triple_of(instance["bounds"][3:])
    size, offset = minus3(high, low), minus3(scale3(plus3(low, high), 0.5), lens.position)
    tangent = lens.width / 2 / lens.focal
    outside = abs(dot3(offset, lens.right)) - dot3(offset, lens.forward) * tangent
    return lens.panorama or outside <= 0 or 4 * outside**2 <= dot3(size, size) * (1 + tangent**2)


@kernel
def _trace_onto(canvas: Canvas, lens: Lens, instance: Record) -> None:
    rect, zero = body_rect(lens, instance), splat(0.0)
    for strip in range(rect.left >> 3, (rect.right >> 3) + 1):
        x = to_float(lane_numbers() + strip * LANES) + lens.left
        for row in range(rect.top, rect.bottom + 1):
            at = place(strip, row, lens.height)
            nearness, ids = load(canvas.nearness, at), load_int(canvas.ids, at)
            directions = rays_through(lens, x, splat(row + lens.top))
            rays = Rays(lens.position, grey(zero), directions, zero, 1.0 / nearness)
            hits = trace_instance(instance, rays, no_hits(rays), True, SIGHT)
            store(canvas.nearness, at, select(hits.ids != 0, 1.0 / hits.distance, nearness))
            store(canvas.ids, at, select(hits.ids != 0, hits.ids, ids))


@kernel
def _count(canvas: Canvas, lens: Lens, pixels: Ints) -> None:
    for at in range(0, place((lens.width + LANES - 1) // LANES, 0, lens.height), LANES):
        ids = load_int(canvas.ids, at)
        waiting = bits_of(ids != 0)
        while waiting:
            number = lane(ids, lowest_bit(waiting))
            same = bits_of(ids == number)
            pixels[number - 1] += count_bits(same)
            waiting &= ~same


@entry
def count_absent(
    scratch_address: int,
    eye: Records,
    depth: Floats,
    readable: Bools,
    margin: float,
    instances: Records,
    pixels: Ints,
) -> None:
    """Adds to each of `pixels` that is 0 the readable pixels where its instance would be seen.

    An instance's id is its row plus 1. It must be nearer than `depth` by the share `margin`.
    `depth` and `readable` are flat, with a vector's worth of padding.
    """
    scratch, lens, copied = scratch_at(scratch_address), lens_of(eye[0]), False
    for row in range(len(pixels)):
        if pixels[row] == 0 and _may_be_in_view(lens, instances[row]):
            if not copied:
                _copy_depth(scratch.canvas, lens, depth, readable, margin)
                copied = True
            if lens.panorama:
                _trace_onto(scratch.canvas, lens, instances[row])
            else:
                draw_instance(scratch, lens, instances[row], True)
    if copied:
        _count(scratch.canvas, lens, pixels)
