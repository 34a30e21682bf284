"""Proves, without drawing a picture, that an eye would learn nothing of some objects.

An object that is new, or has changed, must be behind the level both where it is and where it was.
One that is as remembered must be behind the level too, or else show in a lit pixel: in the dark it
would be left out of the picture, and could be taken to have gone.
"""

from typing import Any, NamedTuple

import numpy as np

from keeneye.core.arrays import Bools, Ints, Longs, Record, Records
from keeneye.jit.kernel import entry, i64, kernel, subroutine
from keeneye.jit.simd import LANES, bits_of, load, load_int, local_floats, local_ints, select, splat
from keeneye.render.camera import Camera, camera_of
from keeneye.render.difference.hidden_boxes import (
    SIDES_FLOATS,
    is_hidden,
    is_out_of_frustum,
    write_padded,
    write_sides,
)
from keeneye.render.draw_views import scratch_at
from keeneye.render.queries.noticing import (
    draw_onto,
    is_screened,
    job_for,
    own_row,
    span_of,
    view_scratch_at,
)
from keeneye.render.raster.framebuffer import (
    Rect,
    VisibilityBuffer,
    background_inv_depth,
    passes_depth_test,
    raster_length,
    reset_pixels,
    window_of,
)
from keeneye.render.raster.projection import box_of, boxes_region, instance_rect
from keeneye.render.raster.traversal import RasterScratch, draw_instance, rasterise
from keeneye.render.shading.light_mask import graded_view, shows_lit
from keeneye.spatial.ray_query import sight_query
from keeneye.spatial.tlas import SOLID_LAYER, Tlas, tlas_at

_PROBE = 4 * LANES  # pixels of one row, in which an object is looked for
_PROBE_FLOATS = _PROBE + LANES
_FARTHER = 1 - 1e-5  # The level is set back by more than rounding, so that it loses every tie.


class Survey(NamedTuple):
    """What is the same for all the eyes of a batch."""

    eyes: Records
    keenness: Records  # one for all the eyes, or one for each
    jobs: Records  # of its targets, judged
    watched: Records  # a `JOB` for each eye and each object of the watched kinds that it may see
    targets: Bools  # by row, as is the next
    things: Bools  # whatever has a kind
    watchers: Ints  # the eyes in question
    remembered: Records  # their objects of the watched kinds, as instances with ids
    starts: Longs  # of each watcher's objects, and the end of the last's
    # The results: for each object its row if it may be sighted, and otherwise -1.
    rows: Ints
    unsure: Bools  # by watcher, whether the proof failed


@kernel
def _is_at_rest_as_it_was(now: Record, then: Record) -> bool:
    same = now["geometry"] == then["geometry"] and now["layers"] == then["layers"]
    same &= now["rotation"][3] == then["rotation"][3] and now["opacity"] == then["opacity"]
    for axis in range(3):
        same &= now["position"][axis] == then["position"][axis]
        same &= now["rotation"][axis] == then["rotation"][axis]
        same &= now["scale"][axis] == then["scale"][axis]
        same &= now["velocity"][axis] == 0 and now["angular_velocity"][axis] == 0
        same &= then["velocity"][axis] == 0 and then["angular_velocity"][axis] == 0
    return bool(same)


@kernel
def _is_in_frustum(camera: Camera, instance: Record) -> bool:
    box, sides = local_floats(12).view(np.float64), local_floats(SIDES_FLOATS).view(np.float64)
    write_padded(instance["bounds"], box)
    return not is_out_of_frustum(camera, sides[: write_sides(camera, sides)], box)


@subroutine
def _may_show(
    scratch: RasterScratch, level: Tlas, camera: Camera, owner: int, instance: Record
) -> bool:
    """Whether any pixel of it may be before the level. A percept has no depth where the sky is."""
    if not instance["layers"] & SOLID_LAYER:  # It is judged, and may be seen between the pixels.
        box, sides = local_floats(12).view(np.float64), local_floats(SIDES_FLOATS).view(np.float64)
        write_padded(instance["bounds"], box)
        if not is_hidden(level, camera, sides[: write_sides(camera, sides)], box, owner):
            return True
    low, high = box_of(instance, camera.position)
    rect, nearest = boxes_region(camera, low, high)
    if rect.left > rect.right:
        return False
    window, raster = window_of(camera, rect), scratch.raster
    nothing, shown = splat(background_inv_depth(camera.far)), 0
    for at in range(0, raster_length(window), LANES):
        reset_pixels(raster, at, nothing, 0)
    rasterise(scratch, level, window, sight_query(SOLID_LAYER, owner, 0), -1)
    for at in range(0, raster_length(window), LANES):
        inv_depth = select(load_int(raster.ids, at) != 0, load(raster.inv_depth, at), nothing)
        reset_pixels(raster, at, inv_depth * _FARTHER, 0)
    whole = Rect(0, window.width - 1, 0, window.height - 1)
    if not passes_depth_test(raster, window.height, whole, nearest):
        return False
    if camera.panorama or instance["layers"] != SOLID_LAYER:
        return True
    draw_instance(scratch, window, instance)
    for at in range(0, raster_length(window), LANES):
        shown |= bits_of(load_int(raster.ids, at) != 0)
    return shown != 0


@subroutine
def _is_seen_lit(
    addresses: tuple[int, int, int, int],
    tlas: Tlas,
    eye: Record,
    keenness: Record,
    instance: Record,
) -> bool:
    """Whether it shows in a lit pixel near its middle."""
    scratch, camera, owner = scratch_at(addresses[0]), camera_of(eye), i64(eye["owner"])
    left, right, top, bottom = instance_rect(camera, instance)
    if left > right:
        return False
    ids, triangle_ids = local_ints(_PROBE_FLOATS), local_ints(_PROBE_FLOATS)
    buffer = VisibilityBuffer(local_floats(_PROBE_FLOATS), ids, triangle_ids)
    start, row = max(left, (left + right - _PROBE) // 2) & -LANES, (top + bottom) // 2
    window = window_of(camera, Rect(start, min(start + _PROBE - 1, right), row, row))
    draw_onto(scratch, tlas, -1, window, owner, buffer)
    view, grades = (
        graded_view(tlas, addresses[3], window, buffer, owner, keenness),
        view_scratch_at(addresses[1]).grades,
    )
    return shows_lit(scratch, view, i64(instance["id"]), Rect(0, window.width - 1, 0, 0), grades)


@entry
def find_unchanged(
    addresses: tuple[int, int, int, int],
    arrays: tuple[Any, ...],
    absent: Bools,
    start: int,
    stop: int,
) -> None:
    """Tries the proof for a run of a `Survey`'s watchers, whose percepts have no noise.

    `addresses` are of the two scratches, the TLAS and its light tables. `absent` is the thread's
    own copy of `targets`. An object that may be sighted is where it was, and at rest.
    """
    survey, instances = Survey(*arrays), tlas_at(addresses[2]).instances
    for index in range(start, stop):
        watcher = i64(survey.watchers[index])
        first, last = span_of(survey.jobs, watcher)
        jobs = survey.jobs[first:last]
        own = own_row(instances, i64(survey.eyes[watcher]["owner"]))
        for job in jobs:
            absent[job["row"]] &= not job["recognized"]
        if own >= 0:
            absent[own] = False
        first, last = survey.starts[index], survey.starts[index + 1]
        memory = survey.remembered[first:last], survey.rows[first:last]
        survey.unsure[index] = not _prove(addresses, survey, watcher, jobs, absent, memory)
        for job in jobs:
            absent[job["row"]] = survey.targets[job["row"]]
        if own >= 0:
            absent[own] = survey.targets[own]


@kernel
def _prove(
    addresses: tuple[int, int, int, int],
    survey: Survey,
    watcher: int,
    jobs: Records,
    left_out: Bools,
    memory: tuple[Records, Ints],
) -> bool:
    (remembered, out), whole, scratch = memory, tlas_at(addresses[2]), scratch_at(addresses[0])
    eye, keenness = survey.eyes[watcher], survey.keenness[watcher % len(survey.keenness)]
    instances, camera, owner = whole.instances, camera_of(eye), i64(eye["owner"])
    level = Tlas(instances, whole.solid, whole.clear, survey.things)
    noticed, is_plain = Tlas(instances, whole.solid, whole.clear, left_out), not is_screened(jobs)
    for index in range(len(remembered)):
        then, row = remembered[index], own_row(instances, i64(remembered[index]["id"]))
        is_same = row >= 0 and _is_at_rest_as_it_was(instances[row], then)
        if job_for(jobs, row) >= 0:
            return False
        if _is_in_frustum(camera, then):
            is_usual = is_same and is_plain and survey.things[row] and not survey.targets[row]
            if is_usual and _is_seen_lit(addresses, noticed, eye, keenness, instances[row]):
                out[index] = row
            elif _may_show(scratch, level, camera, owner, then):
                return False
        has_changed = row >= 0 and not is_same and _is_in_frustum(camera, instances[row])
        if has_changed and _may_show(scratch, level, camera, owner, instances[row]):
            return False
    first, last = span_of(survey.watched, watcher)
    for index in range(first, last):
        row, is_new = i64(survey.watched[index]["row"]), True
        for other in range(len(remembered)):
            is_new &= remembered[other]["id"] != instances[row]["id"]
        if is_new and (
            job_for(jobs, row) >= 0 or _may_show(scratch, level, camera, owner, instances[row])
        ):
            return False
    return True
