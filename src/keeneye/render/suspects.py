"""Draws two versions of a scene that differ in one instance, and finds the samples that may differ.

Everything else is drawn once, and only within the window that the instance and its shadows can
reach. A sample is a suspect if either version shows the instance there, or its shadow, or a layer.
"""

from typing import NamedTuple

import numpy as np

from keeneye.geometry.arrays import Ints, Record
from keeneye.geometry.instances import CLEAR_LAYER, SOLID_LAYER
from keeneye.geometry.kernel import i64, kernel, subroutine
from keeneye.geometry.lanes import (
    I8,
    LANES,
    M8,
    bits_of,
    gather,
    gather_int,
    lane,
    lane_numbers,
    load,
    load_int,
    lowest_bit,
    minimum,
    select,
    splat,
    store,
    to_float,
)
from keeneye.geometry.rays import (
    SHADOW,
    Query,
    Rays,
    meets_box,
    no_hits,
    shadow_query,
    sight_query,
    trace,
    trace_instance,
)
from keeneye.geometry.vectors import add, choose, scale, taxicab
from keeneye.render.canvas import Canvas, Rect, clear, join_rects, no_rect, place
from keeneye.render.channels import Samples, offsets_of
from keeneye.render.facets import facet_of, lifted, next_face
from keeneye.render.illumination import Scene, has_layers
from keeneye.render.lens import Lens
from keeneye.render.panorama import trace_panorama
from keeneye.render.raster import Scratch, draw_instance, rasterise
from keeneye.render.regions import MARGIN, body_rect, rays_to_source, shadow_rect, source_count
from keeneye.render.shading import sight_lines

SHEETS = 4  # canvases that scratch must hold


class Pair(NamedTuple):
    """Two scenes that differ in the instance in `row`. The second may be without it."""

    first: Scene
    second: Scene
    row: int
    owner: int  # of the eye


class Sheets(NamedTuple):
    first: Canvas
    second: Canvas
    layers: Canvas  # the nearest see-through layer, where there is one
    marks: Ints  # laid out as a canvas: not 0 at a suspect
    listed: Ints  # samples, each as row << 16 | column


@kernel
def _sheet(canvas: Canvas, index: int, size: int) -> Canvas:
    start, stop = index * size, (index + 1) * size
    return Canvas(canvas.nearness[start:stop], canvas.ids[start:stop], canvas.surfaces[start:stop])


@kernel
def sheets_for(scratch: Scratch, lens: Lens) -> Sheets:
    canvas, size = scratch.canvas, place((lens.width + LANES - 1) // LANES, 0, lens.height)
    spare = _sheet(canvas, 3, size)
    first, second, layers = (
        _sheet(canvas, 0, size),
        _sheet(canvas, 1, size),
        _sheet(canvas, 2, size),
    )
    return Sheets(first, second, layers, spare.ids, spare.surfaces)


@kernel
def versions(pair: Pair) -> int:
    """How many of the two scenes hold the instance."""
    return 1 if pair.second.without else 2


@kernel
def _version(pair: Pair, index: int) -> Scene:
    return pair.second if index else pair.first


@subroutine
def reach_of(pair: Pair, lens: Lens, shadows: bool) -> Rect:
    """The pixels that the instance, and if asked its shadows, can change."""
    rect = no_rect()
    for index in range(versions(pair)):
        scene = _version(pair, index)
        instance = scene.stage.instances[pair.row]
        rect = join_rects(rect, body_rect(lens, instance))
        for source in range(source_count(scene) if shadows else 0):
            rect = join_rects(rect, shadow_rect(lens, scene, source, instance))
    return rect


@subroutine
def draw(scratch: Scratch, canvas: Canvas, scene: Scene, lens: Lens, query: Query) -> None:
    """Draws a layer of the scene on a cleared canvas."""
    clear(canvas, lens.width, lens.height, lens.far)
    if lens.panorama:
        trace_panorama(canvas, scene.stage, lens, query)
    else:
        rasterise(Scratch(canvas, scratch.outer, scratch.inner), scene.stage, lens, query)


@kernel
def _draw_versions(scratch: Scratch, sheets: Sheets, pair: Pair, lens: Lens) -> None:
    entity = i64(pair.first.stage.instances[pair.row]["id"])
    if lens.panorama:
        for index in range(2):
            scene, canvas = _version(pair, index), sheets.second if index else sheets.first
            draw(scratch, canvas, scene, lens, sight_query(SOLID_LAYER, pair.owner, scene.without))
        return
    draw(scratch, sheets.first, pair.first, lens, sight_query(SOLID_LAYER, pair.owner, entity))
    for at in range(0, len(sheets.marks), LANES):
        store(sheets.second.nearness, at, load(sheets.first.nearness, at))
        store(sheets.second.ids, at, load_int(sheets.first.ids, at))
        store(sheets.second.surfaces, at, load_int(sheets.first.surfaces, at))
    for index in range(versions(pair)):
        instance = _version(pair, index).stage.instances[pair.row]
        if instance["layers"] & SOLID_LAYER:
            canvas = sheets.second if index else sheets.first
            draw_instance(Scratch(canvas, scratch.outer, scratch.inner), lens, instance, True)


@kernel
def _mark_layers(scratch: Scratch, sheets: Sheets, scene: Scene, lens: Lens, owner: int) -> None:
    draw(scratch, sheets.layers, scene, lens, sight_query(CLEAR_LAYER, owner, 0))
    for at in range(0, len(sheets.marks), LANES):
        solid = minimum(load(sheets.first.nearness, at), load(sheets.second.nearness, at))
        layered = load_int(sheets.layers.ids, at) != 0
        layered &= load(sheets.layers.nearness, at) >= solid * (1 - 3e-4)
        store(sheets.marks, at, select(~layered, load_int(sheets.marks, at), 1))


@kernel
def _append(listed: Ints, count: int, strip: int, row: int, chosen: M8) -> int:
    waiting = bits_of(chosen)
    while waiting:
        listed[count] = row << 16 | strip * LANES + lowest_bit(waiting)
        waiting &= waiting - 1
        count += 1
    return count


@kernel
def eight_listed(listed: Ints, first: int, count: int) -> tuple[I8, M8]:
    """Eight of the listed samples, the last repeated as needed, and which are not repeats."""
    slots = lane_numbers() + first
    return gather_int(listed, minimum(slots, count - 1)), slots < count


@kernel
def _places(lens: Lens, pixels: I8) -> I8:
    columns, rows = pixels & 0xFFFF, pixels >> 16
    return ((columns >> 3) * lens.height + rows << 3) + (columns & 7)


@kernel
def samples_at(canvas: Canvas, lens: Lens, pixels: I8) -> Samples:
    at = _places(lens, pixels)
    ids = gather_int(canvas.ids, at)
    return Samples(
        to_float(pixels & 0xFFFF) + lens.left,
        to_float(pixels >> 16) + lens.top,
        select(ids != 0, 1.0 / gather(canvas.nearness, at), np.inf),
        ids,
        gather_int(canvas.surfaces, at),
    )


@kernel
def _list_behind_box(sheets: Sheets, scene: Scene, lens: Lens, source: int, target: Record) -> int:
    """Lists the unmarked samples whose way to a source passes through the instance's box."""
    rect, canvas, count = shadow_rect(lens, scene, source, target), sheets.first, 0
    for strip in range(rect.left >> 3, (rect.right >> 3) + 1):
        columns = lane_numbers() + strip * LANES
        x = to_float(columns) + lens.left
        for row in range(rect.top, rect.bottom + 1):
            at = place(strip, row, lens.height)
            ids, depth = load_int(canvas.ids, at), 1.0 / load(canvas.nearness, at)
            wanted = (ids != 0) & (load_int(sheets.marks, at) == 0) & (columns < lens.width)
            points = offsets_of(lens, Samples(x, splat(row + lens.top), depth, ids, ids))
            rays = rays_to_source(scene, source, lens.position, points, wanted)
            near_box = meets_box(rays, target["bounds"], taxicab(points) * 3e-5 + MARGIN)
            count = _append(sheets.listed, count, strip, row, near_box)
    return count


@kernel
def _in_shadow(scene: Scene, lens: Lens, source: int, target: Record, samples: Samples) -> M8:
    """Whether the instance stands between each sample and a source that would reach it."""
    sight, hits, _ = sight_lines(lens, samples)
    points = add(sight.origin, scale(sight.direction, hits.distance))
    origins, waiting = points, 0xFF
    while waiting:
        entity, surface, same = next_face(hits.ids, hits.surfaces, waiting)
        waiting &= ~bits_of(same)
        facet = facet_of(scene.stage, entity, surface, lens.position)
        starts = lifted(scene.stage.instances[facet.row], facet, points, sight.direction)
        origins = choose(same, starts, origins)
    rays = rays_to_source(scene, source, lens.position, origins, hits.ids != 0)
    shaded = trace_instance(target, rays, no_hits(rays), True, SHADOW).ids != 0
    if target["layers"] & CLEAR_LAYER:
        shaded |= trace_instance(target, rays, no_hits(rays), False, SHADOW).ids != 0
    if source < len(scene.lighting.lights) and bits_of(shaded):
        rays = Rays(rays.base, origins, rays.direction, rays.near, select(shaded, rays.far, -1.0))
        shaded &= trace(scene.stage, rays, shadow_query(i64(target["id"]), 0)).ids == 0
    return shaded


@subroutine
def _mark_shadows(sheets: Sheets, scene: Scene, lens: Lens, target: Record) -> None:
    for source in range(source_count(scene)):
        count = _list_behind_box(sheets, scene, lens, source, target)
        for first in range(0, count, LANES):
            pixels, _ = eight_listed(sheets.listed, first, count)
            samples = samples_at(sheets.first, lens, pixels)
            waiting = bits_of(_in_shadow(scene, lens, source, target, samples))
            while waiting:
                sheets.marks[lane(_places(lens, pixels), lowest_bit(waiting))] = 1
                waiting &= waiting - 1


@kernel
def list_marked(sheets: Sheets, lens: Lens) -> int:
    count = 0
    for strip in range((lens.width + LANES - 1) // LANES):
        inside = lane_numbers() + strip * LANES < lens.width
        for row in range(lens.height):
            marked = load_int(sheets.marks, place(strip, row, lens.height)) != 0
            count = _append(sheets.listed, count, strip, row, marked & inside)
    return count


@subroutine
def list_suspects(scratch: Scratch, sheets: Sheets, pair: Pair, lens: Lens, shadows: bool) -> int:
    """Draws both versions on `sheets`, lists the samples that may differ, and counts them."""
    _draw_versions(scratch, sheets, pair, lens)
    entity = pair.first.stage.instances[pair.row]["id"]
    for at in range(0, len(sheets.marks), LANES):
        shown = load_int(sheets.first.ids, at) == entity
        shown |= load_int(sheets.second.ids, at) == entity
        store(sheets.marks, at, select(shown, lane_numbers() + 1, 0))
    for index in range(versions(pair)):
        scene = _version(pair, index)
        target = scene.stage.instances[pair.row]
        if has_layers(scene.stage) and (shadows or target["layers"] & CLEAR_LAYER):
            _mark_layers(scratch, sheets, scene, lens, pair.owner)
        if shadows:
            _mark_shadows(sheets, scene, lens, target)
    return list_marked(sheets, lens)
