"""Takes a run of eyes from the rasteriser to their sightings, each while it is in the cache."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from keeneye.core.arrays import Bools, Ints, Longs, Record, Records
from keeneye.jit.kernel import entry, i64, kernel
from keeneye.jit.simd import LANES
from keeneye.jit.vec3 import minus3, triple_of
from keeneye.percepts.evidence import (
    BY_SHADOW,
    BY_SIGHT,
    EVIDENCE,
    GLIMPSED,
    NO_KIND,
    NO_TARGET,
    SIGHTED,
)
from keeneye.render.camera import Camera, camera_of
from keeneye.render.difference.contrast import SQUARE_DEGREES
from keeneye.render.difference.jobs import FOE
from keeneye.render.draw_views import scratch_at
from keeneye.render.queries.id_scan import SIGHTING, list_entities, place_sighting
from keeneye.render.queries.noticing import (
    LOST,
    draw_onto,
    draw_picture,
    glance_at_targets,
    job_for,
    span_of,
    view_scratch,
    view_scratch_at,
)
from keeneye.render.raster.framebuffer import Rect, VisibilityBuffer, join_rects, no_rect
from keeneye.render.recycler import Recycler
from keeneye.render.shading.light_mask import (
    UNGRADED,
    UNLIT,
    grade_within,
    graded_view,
)
from keeneye.spatial.frame import Frame
from keeneye.spatial.tlas import INSTANCE, Tlas, row_of, tlas_at

# The columns of `NoticedViews.starts`.
PIXELS, SIGHTINGS, ROWS_OF_EVIDENCE, FLIPS = range(4)
# How much is drawn: the whole picture, nothing because it is given, or a glance. A glance keeps
# only the evidence of the recognised targets, or none where that might not be the whole picture's.
WHOLE, GIVEN, GLANCE = range(3)
# What a memory needs of a sighting: its id, its row in the frame, its kind and its distance.
_LABEL = np.dtype([("id", "i4"), ("row", "i4"), ("kind", "i8"), ("distance", "f8")])
# Of the pictures that share a block of memory. A few are enough to spread the cost of a call.
PIXELS_A_RUN = 8 * 160 * 120
_recycler = Recycler(count=32, largest=4 * PIXELS_A_RUN)


class Lookout(NamedTuple):
    """What the pictures of a batch are drawn from."""

    eyes: Records
    keenness: Records  # one for all the eyes, or one for each
    jobs: Records  # judged, and in the order of their eyes
    targets: Bools  # by row: the foes and the clues
    kinds: Ints  # (rows, 2): the codes of each one's true and apparent kind


class NoticedViews(NamedTuple):
    """The results for a run of eyes. Row i of `starts` says where those of its eye i begin."""

    depth: Any  # these three are a `VisibilityBuffer`
    ids: Ints
    triangle_ids: Ints
    sightings: Records  # the nearest first
    labels: Records  # of each of those
    instances: Records  # likewise, without ids, addresses or triangle numbers
    # A row for each sighting, and then for each cue, the strongest first. The strength of a
    # deferred job's is NaN.
    evidence: Records
    flips: Ints  # the rows of the targets that are in the picture, and of other things that are not
    starts: Longs


def draw_noticed(
    frame: Frame,
    lookout: Lookout,
    watchers: Ints,
    size: tuple[int, int],
    weigh: Callable[[int], None] | None,
    drawn: VisibilityBuffer | None = None,
    extent: int = WHOLE,
) -> list[tuple[NoticedViews, list[int], list[int]]]:
    """For each of `watchers`, the run that holds its results, and where they start and end in it.

    `size` is the largest of their eyes'. `weigh` finishes an eye's deferred jobs in place, and is
    None if none of them judges. A single eye that does not judge may come with its picture `drawn`.
    """
    (scratch, spare), places = view_scratch(frame, *size), []
    absent, room = absent_in(frame, lookout.targets), 16 * len(watchers) + 16
    addresses = scratch, frame.tlas, frame.built_tlas.largest, frame.lighting() if weigh else 0
    while len(watchers):
        pictures = 1 if extent == GLANCE else len(watchers)
        if drawn is None:
            buffer = _new_buffer(size[0] * size[1] * pictures)
        run = NoticedViews(
            *(drawn or buffer),
            np.empty(room, SIGHTING),
            np.empty(room, _LABEL),
            np.empty(room, INSTANCE),
            np.zeros(room, EVIDENCE),
            np.empty(room, np.int32),
            np.zeros((len(watchers) + 1, 4), np.int64),
        )
        done, unweighed = _notice(
            addresses, spare, (*lookout,), watchers, absent, GIVEN if drawn else extent, (*run,)
        )
        starts = run.starts.tolist()
        places += [(run, starts[index], starts[index + 1]) for index in range(done)]
        if done == len(watchers):
            break
        if weigh and unweighed:
            weigh(int(watchers[done]))
        watchers, room = watchers[done:], room if unweighed else 4 * room
    return places


def _new_buffer(pixels: int) -> VisibilityBuffer:
    size, is_run = 3 * (pixels + LANES), PIXELS_A_RUN // 2 < pixels <= PIXELS_A_RUN
    block = _recycler.take(3 * (PIXELS_A_RUN + LANES)) if is_run else np.empty(size, np.int32)
    depth, ids, triangle_ids = block[:size].reshape(3, -1)
    return VisibilityBuffer(depth.view(np.float32), ids, triangle_ids)


def absent_in(frame: Frame, targets: Bools) -> Bools:
    """A new mask of the rows that a watcher leaves out until it recognises them."""
    own = frame.built_tlas.tlas.arrays.absent
    return targets | own if len(own) else targets.copy()


@kernel
def _add_unpictured(
    found: Records, count: int, jobs: Records, camera: Camera, instances: Records
) -> int:
    """A recognised target that has no pixel is sighted at the middle of what showed.

    Returns the new count, or -1 if that place is not known because the job was deferred.
    """
    pictured = count
    for index in range(len(jobs)):
        instance, missing = instances[jobs[index]["row"]], jobs[index]["recognized"]
        for other in range(pictured if missing else 0):
            missing &= found[other]["id"] != instance["id"]
        if missing and jobs[index]["deferred"]:
            return -1
        if missing:
            new = found[count]
            new["id"], new["covered"] = instance["id"], 0
            new["box"][0] = new["box"][1] = new["box"][2] = new["box"][3] = 0
            place = jobs[index]["places"][0]
            place_sighting(new, camera, instance, minus3(triple_of(place), camera.position))
            new["point"][0], new["point"][1], new["point"][2] = triple_of(place)
            count += 1
    return count


@kernel
def _area_of(sighting: Record, camera: Camera) -> float:
    """In square degrees. Off the axis by an angle a, a pixel's solid angle shrinks by cos(a)³."""
    box = sighting["box"]
    x, y = (box[0] + box[2] - camera.width) / 2, (box[1] + box[3] - camera.height) / 2
    secant = math.sqrt(1 + (y * y if camera.panorama else x * x + y * y) / camera.focal**2)
    return float(
        sighting["covered"] * SQUARE_DEGREES / camera.focal**2 / (secant * secant * secant)
    )


@kernel
def _write_sightings(
    found: Records,
    jobs: Records,
    camera: Camera,
    instances: Records,
    kinds: Ints,
    out: NoticedViews,
    at: Longs,
) -> None:
    sightings, first = out.sightings[at[SIGHTINGS] :], at[SIGHTINGS]
    for index in range(len(found)):
        slot = index
        while slot and sightings[slot - 1]["distance"] > found[index]["distance"]:
            sightings[slot] = sightings[slot - 1]
            slot -= 1
        sightings[slot] = found[index]
    for index in range(len(found)):
        sighting, evidence = sightings[index], out.evidence[at[ROWS_OF_EVIDENCE] + index]
        label, row = out.labels[first + index], row_of(instances, sighting["id"])
        label["id"], label["row"] = sighting["id"], row
        label["kind"], label["distance"] = kinds[row, 1], sighting["distance"]
        out.instances[first + index] = instances[row]
        # These would tell of the entities that were not seen.
        copy, job = out.instances[first + index], job_for(jobs, row)
        copy["id"], copy["geometry"], copy["first_triangle"] = 0, 0, 0
        evidence["source"], evidence["kind"], evidence["target"] = (
            SIGHTED,
            kinds[row, 1],
            sighting["id"],
        )
        evidence["strength"] = _area_of(sighting, camera)
        if job >= 0:
            total = jobs[job]["stimuli"][0] + jobs[job]["stimuli"][1]
            evidence["strength"] = np.nan if jobs[job]["deferred"] else total
        for axis in range(3):
            evidence["position"][axis] = sighting["point"][axis]
            evidence["velocity"][axis] = sighting["velocity"][axis]


@kernel
def _write_cues(jobs: Records, out: Records) -> int:
    """The strongest first, and equal ones by their places."""
    count = 0
    for index in range(len(jobs)):
        job = jobs[index]
        for part in range(2 if job["role"] == FOE and not job["recognized"] else 0):
            strength, (x, y, z), slot = job["stimuli"][part], triple_of(job["places"][part]), count
            if strength <= 0:
                continue
            while slot:
                place = out[slot - 1]["position"]
                if (-out[slot - 1]["strength"], place[0], place[1], place[2]) <= (
                    -strength,
                    x,
                    y,
                    z,
                ):
                    break
                out[slot] = out[slot - 1]
                slot -= 1
            cue, count = out[slot], count + 1
            cue["source"], cue["kind"], cue["target"], cue["strength"] = (
                GLIMPSED,
                NO_KIND,
                NO_TARGET,
                strength,
            )
            cue["position"][0], cue["position"][1], cue["position"][2] = x, y, z
            cue["cause"] = BY_SHADOW if part else BY_SIGHT
    return count


@entry
def _notice(
    addresses: tuple[int, int, int, int],
    scratch: int,
    arrays: tuple[Any, ...],
    watchers: Ints,
    absent: Bools,
    extent: int,
    results: tuple[Any, ...],
) -> tuple[int, bool]:
    """Returns how many of the watchers it finished, and whether the next one's jobs must first be
    weighed. Otherwise there was no room for that one."""
    spare, lookout, out = view_scratch_at(scratch), Lookout(*arrays), NoticedViews(*results)
    whole = tlas_at(addresses[1])
    instances, tlas = whole.instances, Tlas(whole.instances, whole.solid, whole.clear, absent)
    for index in range(len(watchers)):
        eye, at, end = lookout.eyes[watchers[index]], out.starts[index], out.starts[index + 1]
        keenness = lookout.keenness[watchers[index] % len(lookout.keenness)]
        low, high = span_of(lookout.jobs, watchers[index])
        jobs, camera, first = lookout.jobs[low:high], camera_of(eye), at[PIXELS]
        buffer = VisibilityBuffer(out.depth[first:], out.ids[first:], out.triangle_ids[first:])
        flips, flipped = out.flips[at[FLIPS] :], 0
        if keenness["judges"]:
            given = addresses, spare, tlas, eye, keenness, jobs, buffer, flips
            count, flipped = glance_at_targets(*given) if extent == GLANCE else draw_picture(*given)
            for flip in range(min(flipped, len(flips))):
                absent[flips[flip]] = not absent[flips[flip]]
            if extent != GLANCE:
                count = _add_unpictured(spare.found, count, jobs, camera, instances)
        else:
            if extent == WHOLE:
                draw_onto(
                    scratch_at(addresses[0]), whole, addresses[2], camera, i64(eye["owner"]), buffer
                )
            count = list_entities(camera, buffer, instances, True, spare.slots, spare.found)
        cues = at[ROWS_OF_EVIDENCE] + count
        if count < 0 or flipped > len(flips) or cues + 2 * len(jobs) > len(out.evidence):
            return index, count < 0 and flipped <= len(flips)
        _write_sightings(spare.found[:count], jobs, camera, instances, lookout.kinds, out, at)
        end[SIGHTINGS], end[ROWS_OF_EVIDENCE] = at[SIGHTINGS] + count, cues
        if extent != GLANCE:
            end[PIXELS], end[FLIPS] = first + camera.width * camera.height, at[FLIPS] + flipped
            end[ROWS_OF_EVIDENCE] += _write_cues(jobs, out.evidence[cues:])
    return len(watchers), False


def grades_at(
    frame: Frame,
    absent: Bools,
    eye: Records,
    keenness: Records,
    buffer: VisibilityBuffer,
    pixels: Ints,
) -> Ints:
    """The grade of light of each of these pixels, by flat index, in a noticed view."""
    scratch, spare = view_scratch(frame, int(eye["width"][0]), int(eye["height"][0]))
    addresses, grades = (scratch, frame.tlas, frame.lighting()), np.empty(len(pixels), np.int32)
    _grade(addresses, absent, eye, keenness, tuple(buffer), pixels, spare, grades)
    return grades


@entry
def _grade(
    addresses: tuple[int, int, int],
    absent: Bools,
    eye: Records,
    keenness: Records,
    arrays: tuple[Any, ...],
    pixels: Ints,
    spare: int,
    out: Ints,
) -> None:
    grades = view_scratch_at(spare).grades
    whole, camera, buffer = tlas_at(addresses[1]), camera_of(eye[0]), VisibilityBuffer(*arrays)
    tlas = Tlas(whole.instances, whole.solid, whole.clear, absent)
    view = graded_view(tlas, addresses[2], camera, buffer, i64(eye[0]["owner"]), keenness[0])
    rect = no_rect()
    for index in range(len(pixels)):
        row = i64(np.uint32(pixels[index]) // np.uint32(camera.width))  # quicker than in 64 bits
        column, grades[pixels[index]] = i64(pixels[index]) - row * camera.width, UNGRADED
        rect = join_rects(rect, Rect(column, column, row, row))
    if len(pixels):
        grade_within(scratch_at(addresses[0]), view, rect, grades)
    for index in range(len(pixels)):
        at = pixels[index]
        lost = keenness[0]["dark"] > 0 and not buffer.ids[at] and buffer.triangle_ids[at] == LOST
        out[index] = UNLIT if lost else grades[at]
