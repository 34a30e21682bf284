"""Draws what one eye noticed, and lists the things in it.

The picture is drawn without the targets that were not recognised. Whatever only they hid is left
out too, and so is any object that shows only where even white could not be seen.
"""

import threading
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Bools, Ints, Record, Records
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.jit.pinned import Pinned, PinnedLayout
from keeneye.jit.simd import (
    F8,
    LANES,
    bits_of,
    lane_numbers,
    least,
    load,
    load_int,
    lowest_bit,
    minimum,
    select,
    splat,
    to_float,
)
from keeneye.render.camera import Camera, camera_of
from keeneye.render.channels import Samples
from keeneye.render.difference.jobs import OBJECT
from keeneye.render.draw_views import raster_size, scratch_at, scratch_for
from keeneye.render.queries.id_scan import SIGHTING, list_entities, squared_distance
from keeneye.render.raster.framebuffer import (
    RasterTarget,
    Rect,
    VisibilityBuffer,
    background_inv_depth,
    join_rects,
    no_rect,
    raster_index,
    raster_length,
    reset_pixels,
    strip_count,
    window_of,
)
from keeneye.render.raster.projection import instance_rect
from keeneye.render.raster.traversal import RasterScratch, draw_instance
from keeneye.render.raster.visibility_pass import draw_view, resolve_view
from keeneye.render.shading.light_mask import (
    UNGRADED,
    UNLIT,
    GradedView,
    grade_within,
    graded_view,
    shows_lit,
)
from keeneye.spatial.frame import Frame
from keeneye.spatial.ray_query import sight_query
from keeneye.spatial.tlas import SKY_TRIANGLE, SOLID_LAYER, Tlas, row_of, tlas_at

LOST = SKY_TRIANGLE - 1  # the triangle id of a pixel that a watcher has lost in the dark


class ViewScratch(NamedTuple):
    """One thread's working memory. All but the last two are zeros between uses."""

    slots: Ints
    shown: Bools
    found: Records
    grades: Ints


def _new_scratch(rows: int, pixels: int) -> ViewScratch:
    slots, shown, found = (np.zeros(rows, kind) for kind in (np.int32, np.bool_, SIGHTING))
    return ViewScratch(slots, shown, found, np.zeros(pixels, np.int32))


_LAYOUT = PinnedLayout(_new_scratch(0, 0))
view_scratch_at = _LAYOUT.reader


class _ThreadsViewScratch(threading.local):
    rows = pixels = 0
    scratch: Pinned[ViewScratch]


_per_thread = _ThreadsViewScratch()


def view_scratch(frame: Frame, width: int, height: int, nodes: int = 0) -> tuple[int, int]:
    """The addresses of the calling thread's `RasterScratch` and `ViewScratch`. `nodes` is the
    most in any BLAS to be drawn that is not the frame's."""
    own, rows, pixels = _per_thread, len(frame.ids), width * height + LANES
    if rows > own.rows or pixels > own.pixels:
        rows, pixels = max(2 * rows, own.rows), max(pixels, own.pixels)
        own.scratch = _LAYOUT.pin(_new_scratch(rows, pixels))
        own.rows, own.pixels = rows, pixels
    raster = scratch_for(2 * raster_size(width, height), max(frame.most_nodes, nodes))
    return raster.address, own.scratch.address


@subroutine
def draw_onto(
    scratch: RasterScratch,
    tlas: Tlas,
    largest: int,
    camera: Camera,
    owner: int,
    out: VisibilityBuffer,
) -> None:
    drawn = draw_view(scratch, tlas, largest, camera, sight_query(SOLID_LAYER, owner, 0))
    resolve_view(drawn, camera.width, camera.height, out)


@kernel
def span_of(jobs: Records, eye: int) -> tuple[int, int]:
    """The first of an eye's jobs, and the one after its last."""
    low, high = 0, len(jobs)
    while low < high:
        middle = (low + high) // 2
        if jobs[middle]["eye"] < eye:
            low = middle + 1
        else:
            high = middle
    while high < len(jobs) and jobs[high]["eye"] == eye:
        high += 1
    return low, high


@kernel
def job_for(jobs: Records, row: int) -> int:
    """The job that recognised the instance in `row`, or -1."""
    for index in range(len(jobs)):
        if jobs[index]["row"] == row and jobs[index]["recognized"]:
            return index
    return -1


@kernel
def is_screened(jobs: Records) -> bool:
    """Whether a target that is left out of the picture may have hidden something."""
    screened = False
    for index in range(len(jobs)):
        job = jobs[index]
        screened |= job["screens"] and not job["recognized"] and job["role"] != OBJECT
    return screened


@kernel
def _flip(absent: Bools, row: int, flips: Ints, count: int) -> int:
    """Counts the flip even if there is no room to make it."""
    if count < len(flips):
        absent[row], flips[count] = not absent[row], row
    return count + 1


@kernel
def own_row(instances: Records, owner: int) -> int:
    """The row of an eye's owner, or -1."""
    row = row_of(instances, owner) if len(instances) and owner >= instances[0]["id"] else -1
    return row if row >= 0 and instances[row]["id"] == owner else -1


@kernel
def _lose_the_unlit(scratch: RasterScratch, view: GradedView, jobs: Records, grades: Ints) -> None:
    """A recognised target stays: its outline against the light was enough."""
    camera, (depth, ids, triangle_ids) = view.camera, view.buffer
    for at in range(camera.width * camera.height):
        grades[at] = UNGRADED
    grade_within(scratch, view, Rect(0, camera.width - 1, 0, camera.height - 1), grades)
    for at in range(camera.width * camera.height):
        if not ids[at]:
            triangle_ids[at] = SKY_TRIANGLE
        elif grades[at] == UNLIT and job_for(jobs, row_of(view.scene.tlas.instances, ids[at])) < 0:
            depth[at], ids[at], triangle_ids[at] = np.inf, 0, LOST


@kernel
def _bring_in(tlas: Tlas, whole: Tlas, owner: int, jobs: Records, flips: Ints) -> int:
    """Puts back the recognised targets, and the eye's owner, which still casts shadows."""
    flipped, own = 0, own_row(tlas.instances, owner)
    if own >= 0 and tlas.absent[own] and not (len(whole.absent) and whole.absent[own]):
        flipped = _flip(tlas.absent, own, flips, flipped)
    for index in range(len(jobs)):
        if jobs[index]["recognized"] and jobs[index]["role"] != OBJECT:
            flipped = _flip(tlas.absent, jobs[index]["row"], flips, flipped)
    return flipped


@kernel
def _is_lit(scratch: RasterScratch, view: GradedView, sighting: Record, grades: Ints) -> bool:
    box = sighting["box"]
    rect = Rect(i64(box[0]), i64(box[2]) - 1, i64(box[1]), i64(box[3]) - 1)
    return shows_lit(scratch, view, i64(sighting["id"]), rect, grades)


@kernel
def _squares_at(raster: RasterTarget, camera: Camera, strip: int, row: int) -> F8:
    """The squared distances that `list_entities` would find, or inf where nothing is drawn."""
    at, columns = raster_index(strip, row, camera.height), lane_numbers() + strip * LANES
    ids, x = load_int(raster.ids, at), to_float(columns) + camera.left
    samples = Samples(x, splat(row + camera.top), 1.0 / load(raster.inv_depth, at), ids, ids)
    return select((ids != 0) & (columns < camera.width), squared_distance(camera, samples), np.inf)


@kernel
def _nearest_pixel(scratch: RasterScratch, camera: Camera, instance: Record) -> tuple[int, int]:
    """The row and the column of the instance's nearest pixel if it is drawn alone, or -1."""
    raster, nearest = scratch.raster, splat(np.inf)
    for at in range(0, raster_length(camera), LANES):
        reset_pixels(raster, at, splat(background_inv_depth(camera.far)), 0)
    draw_instance(scratch, camera, instance)
    for strip in range(strip_count(camera.width)):
        for row in range(camera.height):
            nearest = minimum(nearest, _squares_at(raster, camera, strip, row))
    for row in range(camera.height if least(nearest) < np.inf else 0):
        for strip in range(strip_count(camera.width)):
            found = bits_of(_squares_at(raster, camera, strip, row) == least(nearest))
            if found:
                return row, strip * LANES + lowest_bit(found)
    return -1, -1


@subroutine
def _sight_nearest_point(
    addresses: tuple[int, int, int, int],
    spare: ViewScratch,
    tlas: Tlas,
    eye: Record,
    target: int,
    buffer: VisibilityBuffer,
    slot: int,
) -> bool:
    """If nothing hides the nearest pixel of a target, then that is the point of its sighting, which
    goes in `spare.found[slot]`. The rest of the scene is drawn for just that pixel."""
    scratch, camera, instance = scratch_at(addresses[0]), camera_of(eye), tlas.instances[target]
    left, right, top, bottom = instance_rect(camera, instance)
    if camera.panorama or left > right or not instance["layers"] & SOLID_LAYER:
        return False
    row, column = _nearest_pixel(
        scratch, window_of(camera, Rect(left, right, top, bottom)), instance
    )
    if row < 0:
        return False
    first, row = left + column, top + row
    window, found = window_of(camera, Rect(first, first, row, row)), spare.found[slot:]
    draw_onto(scratch, tlas, addresses[2], window, i64(eye["owner"]), buffer)
    is_shown = buffer.ids[0] == instance["id"]
    return is_shown and list_entities(window, buffer, tlas.instances, True, spare.slots, found) == 1


@subroutine
def glance_at_targets(
    addresses: tuple[int, int, int, int],
    spare: ViewScratch,
    tlas: Tlas,
    eye: Record,
    keenness: Record,
    jobs: Records,
    buffer: VisibilityBuffer,
    flips: Ints,
) -> tuple[int, int]:
    """As `draw_picture`, but it draws only round the recognised targets, and finds only those.

    It finds none if there is a cue, or if the rest of the picture could make any difference.
    """
    scratch, camera, owner = scratch_at(addresses[0]), camera_of(eye), i64(eye["owner"])
    rect, wanted, instances = no_rect(), 0, tlas.instances
    for index in range(len(jobs)):
        job = jobs[index]
        if job["recognized"]:
            rect, wanted = (
                join_rects(rect, instance_rect(camera, instances[job["row"]])),
                wanted + 1,
            )
        elif job["stimuli"][0] + job["stimuli"][1] > 0:
            return 0, 0
    if rect.left > rect.right or keenness["dark"] > 0 or is_screened(jobs):
        return 0, 0
    flipped = _bring_in(tlas, tlas_at(addresses[1]), owner, jobs, flips)
    count = 0
    for index in range(len(jobs)):
        if jobs[index]["recognized"]:
            count += _sight_nearest_point(
                addresses, spare, tlas, eye, jobs[index]["row"], buffer, count
            )
    if count == wanted:
        return count, flipped
    window = window_of(camera, Rect(rect.left & -LANES, rect.right, rect.top, rect.bottom))
    draw_onto(scratch, tlas, addresses[2], window, owner, buffer)
    view, count = graded_view(tlas, addresses[3], window, buffer, owner, keenness), 0
    for index in range(list_entities(window, buffer, instances, True, spare.slots, spare.found)):
        if job_for(jobs, row_of(instances, spare.found[index]["id"])) >= 0:
            spare.found[count] = spare.found[index]
            count += 1
        elif not _is_lit(scratch, view, spare.found[index], spare.grades):
            return 0, flipped
    return count if count == wanted else 0, flipped


@subroutine
def draw_picture(
    addresses: tuple[int, int, int, int],
    spare: ViewScratch,
    tlas: Tlas,
    eye: Record,
    keenness: Record,
    jobs: Records,
    buffer: VisibilityBuffer,
    flips: Ints,
) -> tuple[int, int]:
    """Returns how many things it leaves in `spare.found`, and how many flips it needs."""
    scratch, whole, largest = scratch_at(addresses[0]), tlas_at(addresses[1]), addresses[2]
    camera, owner, instances = camera_of(eye), i64(eye["owner"]), tlas.instances
    flipped, screened = _bring_in(tlas, whole, owner, jobs, flips), is_screened(jobs)
    if screened:
        draw_onto(scratch, whole, largest, camera, owner, buffer)
        for index in range(
            list_entities(camera, buffer, instances, True, spare.slots, spare.found)
        ):
            spare.shown[row_of(instances, spare.found[index]["id"])] = True
    count, before, revealing = 0, -1, screened
    while before < flipped <= len(flips):
        draw_onto(scratch, tlas, largest, camera, owner, buffer)
        count, before = (
            list_entities(camera, buffer, instances, True, spare.slots, spare.found),
            flipped,
        )
        for index in range(count if revealing else 0):
            row = row_of(instances, spare.found[index]["id"])
            if not spare.shown[row]:
                flipped = _flip(tlas.absent, row, flips, flipped)
        revealing &= flipped > before
        view, unlit = graded_view(tlas, addresses[3], camera, buffer, owner, keenness), 0
        for index in range(0 if revealing else count):
            judged = job_for(jobs, row_of(instances, spare.found[index]["id"])) >= 0
            if not (judged or _is_lit(scratch, view, spare.found[index], spare.grades)):
                spare.found[index]["covered"], unlit = 0, unlit + 1
        for index in range(count if unlit else 0):  # They go together, since each casts shadows.
            if not spare.found[index]["covered"]:
                flipped = _flip(
                    tlas.absent, row_of(instances, spare.found[index]["id"]), flips, flipped
                )
    if keenness["dark"] > 0 and flipped <= len(flips):
        view = graded_view(tlas, addresses[3], camera, buffer, owner, keenness)
        _lose_the_unlit(scratch, view, jobs, spare.grades)
        count = list_entities(camera, buffer, instances, True, spare.slots, spare.found)
    for row in range(len(instances) if screened else 0):
        spare.shown[row] = False
    return count, flipped
