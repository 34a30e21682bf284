"""Finds the pairs of an eye and a target that may differ in any sample, without drawing.

A target can change only what lies in its own box, or in a box round one of its shadows. Those are
found once for all the eyes. Each eye then rejects the boxes that are outside its frustum, or that
level geometry surely hides. A triangle that hides one box is tried on all the others.
"""

import threading
from typing import Any, NamedTuple

import numpy as np

from keeneye.core import thread_pool
from keeneye.core.arrays import Bools, Doubles, Floats, Ints, Record, Records, Triple
from keeneye.jit.kernel import entry, f64, i64, kernel, subroutine
from keeneye.jit.pinned import Pinned, PinnedLayout
from keeneye.jit.simd import LANES, bits_of, load, load_int, local_floats, lowest_bit
from keeneye.jit.vec3 import minus3, triple_of
from keeneye.jit.vec3x8 import Vec3x8, splat3, subtract
from keeneye.render.camera import camera_of
from keeneye.render.difference.beam_cover import cover, is_narrow, sight_beam
from keeneye.render.difference.hidden_boxes import (
    OCCLUDERS_FLOATS,
    SIDES_FLOATS,
    out_of_frustum,
    umbra_of,
    widened,
    within_umbra,
    write_padded,
    write_sides,
)
from keeneye.render.difference.jobs import GRID_SOURCE, JOB, NO_JOBS, lamp_source
from keeneye.render.difference.shadow_reach import (
    is_grid_shadow_hidden,
    is_lamp_shadow_hidden,
    join_boxes,
    make_empty,
    write_grid_shadow,
    write_lamp_shadow,
    write_world_box,
)
from keeneye.spatial.frame import Frame
from keeneye.spatial.light_tables import lighting_at
from keeneye.spatial.tlas import Tlas, tlas_at

_BOX = np.dtype(
    [
        ("bounds", "f8", 6),
        ("source", "i8"),  # the bit of a shadow's source, or 0 for a body
        ("casters", "i8"),  # of the light grid's shadow: what `write_grid_shadow` returned
        ("lamp", "i8"),  # of a lamp's shadow: its index
        ("target", "i4"),
        ("body", "i4"),  # the index of that target's first box
        ("reach", "f8", 6),  # of a body: a box round all the target's boxes
    ]
)
_EYES_WORTH_A_THREAD = 128
_NO_ROOM_FOR_BOXES, _NO_ROOM_FOR_JOBS = -1, -2
_MOST_REUSED = 4  # of the triangles of one proof


class Candidates(NamedTuple):
    """The targets of a broad phase."""

    targets: Records  # of `TARGET`
    absent: Bools  # by row, what must not be taken to hide anything
    shadows: bool = True
    paired: bool = False  # whether eye i is given only target i


class _PairingScratch(NamedTuple):
    boxes: Records  # one target after another
    # (6, boxes, padded): their middles, from the first one's low corner, and their half sizes
    lanes: Floats
    groups: Floats  # likewise, a box round each eight
    owners: Ints  # the target of each, padded
    left: Ints  # for each eight boxes, a bit for each that may be in sight
    jobs: Records  # The last stays blank.


def _new_scratch(boxes: int, jobs: int) -> _PairingScratch:
    lanes, ints = (
        np.zeros((2, 6, boxes + LANES), np.float32),
        np.zeros((2, boxes + LANES), np.int32),
    )
    return _PairingScratch(
        np.zeros(boxes, _BOX), lanes[0], lanes[1], ints[0], ints[1], np.zeros(jobs, JOB)
    )


_LAYOUT = PinnedLayout(_new_scratch(0, 0))
_scratch_at = _LAYOUT.reader


class _ThreadsPairingScratch(threading.local):
    scratch: Pinned[_PairingScratch]

    def __init__(self) -> None:
        self.scratch = _LAYOUT.pin(_new_scratch(64, 64))


_per_thread = _ThreadsPairingScratch()


def find_jobs(
    frame: Frame, eyes: Records, watchers: Ints, candidates: Candidates, threads: int | None
) -> Records:
    """A `JOB` for each of `watchers`, which index `eyes`, and each target that it may notice.

    They are in the order of the watchers, and then of the targets.
    """
    if not (len(watchers) and len(candidates.targets)):
        return NO_JOBS
    lighting, shares = (
        frame.lighting() if candidates.shadows else 0,
        len(watchers) // _EYES_WORTH_A_THREAD,
    )
    if shares < 2 or (count := thread_pool.thread_count(threads, shares, shares << 20)) == 1:
        return _jobs_of(frame, lighting, eyes, watchers, candidates)
    found: list[Any] = np.array_split(watchers, count)

    def work(thread: int) -> None:
        found[thread] = _jobs_of(frame, lighting, eyes, found[thread], candidates)

    thread_pool.on_threads(work, count)
    return np.concatenate(found, dtype=JOB)


def _jobs_of(
    frame: Frame, lighting: int, eyes: Records, watchers: Ints, candidates: Candidates
) -> Records:
    targets, absent, _, paired = candidates
    while True:
        scratch = _per_thread.scratch
        count = _pair_up(
            scratch.address, frame.tlas, lighting, eyes, watchers, targets, absent, paired
        )
        if count == 0:
            return NO_JOBS
        boxes, *_, jobs = scratch.arrays
        if count > 0:
            return np.frombuffer(bytearray(jobs[:count].tobytes()), JOB)
        more = (4, 1) if count == _NO_ROOM_FOR_BOXES else (1, 4)
        _per_thread.scratch = _LAYOUT.pin(_new_scratch(len(boxes) * more[0], len(jobs) * more[1]))


@subroutine
def _bound(tlas: Tlas, lights: int, targets: Records, scratch: _PairingScratch) -> int:
    """Returns the number of boxes. Without `lights`, there are none for shadows."""
    boxes, lanes, groups, owners, _, _ = scratch
    world, count = local_floats(12).view(np.float64), 0
    write_world_box(tlas, world)
    lamps = len(lighting_at(lights).lights) if lights else -1
    for index in range(len(targets)):
        instance, body = tlas.instances[targets[index]["row"]], count
        for source in range(-1, lamps + 1 if instance["layers"] else -1):
            if count == len(boxes):
                return _NO_ROOM_FOR_BOXES
            box, out, own = boxes[count], boxes[count]["bounds"], boxes[body]["bounds"]
            box["target"], box["body"], box["source"] = index, body, 0
            if source < 0:
                write_padded(instance["bounds"], out)
                make_empty(box["reach"])
            elif source < lamps:
                box["source"], box["lamp"] = lamp_source(source), source
                write_lamp_shadow(tlas, lighting_at(lights).lights[source], own, world, out)
            else:
                box["source"] = GRID_SOURCE
                box["casters"] = write_grid_shadow(tlas, lighting_at(lights), own, out)
            if out[0] <= out[3]:
                join_boxes(boxes[body]["reach"], out)
                for axis in range(3):
                    half = (out[axis + 3] - out[axis]) / 2
                    middle = out[axis] + half - boxes[0]["bounds"][axis]
                    lanes[axis, count], lanes[axis + 3, count] = middle, half + 1e-6 * abs(middle)
                owners[count] = index
                count += 1
    _bound_groups(lanes, count, groups)
    return count


@kernel
def _bound_groups(lanes: Floats, count: int, groups: Floats) -> None:
    """Things that were added together are usually near each other, and out of view together."""
    for first in range(0, count, LANES):
        for axis in range(3):
            low, high = np.inf, -np.inf
            for box in range(first, min(first + LANES, count)):
                # `out_of_frustum` may take a box for the sphere round it, which this holds.
                middle, half = f64(lanes[axis, box]), 0.0
                for side in range(3, 6):
                    half += f64(lanes[side, box])
                low, high = min(low, middle - half), max(high, middle + half)
            groups[axis, first // LANES] = (low + high) / 2
            groups[axis + 3, first // LANES] = (high - low) / 2 + 1e-6 * (abs(low) + abs(high))


@kernel
def _eight_boxes(lanes: Floats, first: int, eye: Triple) -> tuple[Vec3x8, Vec3x8]:
    """Their middles from the eye, and their half sizes."""
    middles = Vec3x8(load(lanes[0], first), load(lanes[1], first), load(lanes[2], first))
    halves = Vec3x8(load(lanes[3], first), load(lanes[4], first), load(lanes[5], first))
    middles = subtract(middles, splat3(eye))
    return middles, widened(middles, halves)


@kernel
def _reject_behind(occluders: Doubles, lanes: Floats, eye: Triple, left: Ints, first: int) -> None:
    for at in range(0, len(occluders), 9):
        umbra = umbra_of(occluders[at:])
        for group in range(first, len(left)):
            if left[group]:
                middles, halves = _eight_boxes(lanes, group * LANES, eye)
                left[group] &= ~bits_of(within_umbra(umbra, middles, halves))


@subroutine
def _reject_hidden(
    tlas: Tlas, lights: int, eye: Record, only: int, targets: Records, scratch: _PairingScratch
) -> None:
    """Fills in `scratch.left`."""
    boxes, lanes, groups, owners, left, _ = scratch
    camera, owner = camera_of(eye), i64(eye["owner"])
    sides = local_floats(SIDES_FLOATS).view(np.float64)
    sides = sides[: write_sides(camera, sides)]
    occluders = local_floats(OCCLUDERS_FLOATS).view(np.float64)
    origin, in_sight = minus3(camera.position, triple_of(boxes[0]["bounds"])), -1
    near = last = 0
    for group in range(len(left)):
        if group % LANES == 0:
            middles, halves = _eight_boxes(groups, group, origin)
            near = bits_of(~out_of_frustum(camera, sides, middles, halves))
        if not near >> group % LANES & 1:
            left[group] = 0
            continue
        middles, halves = _eight_boxes(lanes, group * LANES, origin)
        left[group] = bits_of(~out_of_frustum(camera, sides, middles, halves))
        left[group] &= (1 << min(len(boxes) - group * LANES, LANES)) - 1
        if only >= 0:
            left[group] &= bits_of(load_int(owners, group * LANES) == only)
        last = group + 1 if left[group] else last
    for group in range(last):
        untried = i64(left[group])
        while untried:
            slot = lowest_bit(untried)
            untried &= untried - 1
            box, hidden, used = boxes[group * LANES + slot], False, 0
            beam, body = sight_beam(camera.position, box["bounds"], owner), boxes[box["body"]]
            if tlas.instances[targets[box["target"]]["row"]]["id"] == owner:
                hidden = True
            elif box["source"] != GRID_SOURCE or box["target"] != in_sight:
                if is_narrow(beam):
                    hidden, used = cover(tlas, beam, sides, occluders)
                if box["source"] == GRID_SOURCE and not hidden:
                    lighting = lighting_at(lights)
                    hidden = is_grid_shadow_hidden(
                        tlas, lighting, camera, sides, body["bounds"], owner, box["casters"]
                    )
                elif box["source"] and not hidden and box["target"] != in_sight:
                    light = lighting_at(lights).lights[box["lamp"]]
                    hidden = is_lamp_shadow_hidden(
                        tlas, light, camera, sides, body["bounds"], owner, box["bounds"]
                    )
            if not (hidden or box["source"]):
                in_sight = i64(box["target"])
            left[group] &= ~(hidden << slot)
            reused = occluders[: 9 * min(used, _MOST_REUSED)]
            _reject_behind(reused, lanes, origin, left[:last], group if untried else group + 1)
            untried &= left[group]


@entry
def _pair_up(
    scratch: int,
    frame: int,
    lights: int,
    eyes: Records,
    watchers: Ints,
    targets: Records,
    absent: Bools,
    paired: bool,
) -> int:
    """Returns the number of jobs."""
    whole, (boxes, lanes, groups, owners, left, jobs) = tlas_at(frame), _scratch_at(scratch)
    tlas = Tlas(whole.instances, whole.solid, whole.clear, absent)
    count = _bound(tlas, lights, targets, _scratch_at(scratch))
    if count <= 0:
        return count
    used = _PairingScratch(
        boxes[:count], lanes, groups, owners, left[: (count + LANES - 1) // LANES], jobs
    )
    count = 0
    for index in range(len(watchers)):
        watcher, last = i64(watchers[index]), -1
        _reject_hidden(tlas, lights, eyes[watcher], watcher if paired else -1, targets, used)
        for group in range(len(used.left)):
            waiting = i64(left[group])
            while waiting:
                box = boxes[group * LANES + lowest_bit(waiting)]
                waiting &= waiting - 1
                if box["target"] != last:
                    if count == len(jobs) - 1:
                        return _NO_ROOM_FOR_JOBS
                    jobs[count] = jobs[len(jobs) - 1]
                    job, last, count = jobs[count], i64(box["target"]), count + 1
                    job["eye"], job["target"] = watcher, last
                    job["row"], job["role"] = targets[last]["row"], targets[last]["role"]
                    for side in range(6):
                        job["reach"][side] = boxes[box["body"]]["reach"][side]
                jobs[count - 1]["sources"] |= box["source"]
                jobs[count - 1]["body"] |= box["source"] == 0
    return count
