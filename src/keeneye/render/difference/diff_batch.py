"""Differential rendering in batches: how much one instance changes what an eye sees.

After superpig and commenters, "Machine Vision", GameDev.net, 2005. The results are those of two
whole lit views, but only the samples that can differ are shaded.
"""

import threading
from typing import Any, NamedTuple

import numpy as np

from keeneye.core import thread_pool
from keeneye.core.arrays import Bools, Ints, Longs, Record, Records, Triple
from keeneye.core.color import to_linear
from keeneye.jit.kernel import entry, i64, kernel, subroutine
from keeneye.jit.simd import LANES
from keeneye.jit.vec3 import dot3, minus3, triple_of
from keeneye.render.camera import camera_of
from keeneye.render.difference.contrast import TALLY, DiffObserver, parts_at
from keeneye.render.difference.diff_mask import DIFF_RASTERS, DiffScope
from keeneye.render.difference.grids import (
    FINEST,
    TOO_FEW,
    compare,
    find_clutter,
    is_plainly_recognized,
    is_small,
    refine,
)
from keeneye.render.difference.jobs import APART, EVERY_SOURCE, FOE
from keeneye.render.difference.scene_pair import (
    CasterLists,
    ScenePair,
    WholePair,
    narrowed,
    relit,
    widen,
)
from keeneye.render.difference.shadow_sampling import sample_shadows
from keeneye.render.difference.stimulus import clear_patch, conclude, stimulus_of_body
from keeneye.render.draw_views import raster_size, scratch_at, scratch_for
from keeneye.render.raster.traversal import RasterScratch
from keeneye.render.shading.direct_light import LitScene
from keeneye.spatial.frame import Frame
from keeneye.spatial.light_tables import lighting_at
from keeneye.spatial.tlas import SOLID_LAYER, Tlas, centre_of, tlas_at

__internal__ = ("_LINEAR_PAINT",)  # for render/gpu

# COUNTS: tallies everything on the eye's own grid.
# STILL: measures each target as it is, finely where it is small. It starts from any tallies. A
#     job that is marked as deferred stays so, if the target is plainly recognised.
# MOTION: after that, compares each moving target that was noticed with itself as it just was.
COUNTS, STILL, MOTION = range(3)

# A placeholder has the same grey as the walls only by default, which must not count as camouflage.
# It is also judged in this sRGB grey, as far from theirs as everyday clothes are.
_PAINT = 0.45
_LINEAR_PAINT = round(float(to_linear(_PAINT)), 9)  # Its last bit varies by processor.
_FINEST_RASTER = raster_size(2 * FINEST, 2 * FINEST)
_NOTHING_MOVES = np.zeros(0, bool)


class DiffBatch(NamedTuple):
    """What the stages read and write, for n jobs."""

    eyes: Records
    keenness: Records  # one for all the eyes, or one for each
    targets: Records
    in_turn: int  # Each of this many targets is judged without the later ones of them.
    jobs: Records
    measures: Records  # (n, 2) of `MEASURES`: as the target is, and as a placeholder is painted
    tallies: Records  # (n,) of `TALLY` on the eye's own grid; empty if they are not wanted
    parts: Ints  # (n, parts): their pixels by part
    stirred: Bools  # by eye, set if it has a cue or has recognised a target


class Motion(NamedTuple):
    """A frame as it just was."""

    earlier: Frame
    moving: Bools  # by row


class _Workspace(NamedTuple):
    """One thread's own copies, of which it changes a row for each job."""

    absent: Bools
    instances: Records  # these two to be painted
    appearances: Records
    earlier_instances: Records  # these two to be painted and set back
    earlier_appearances: Records
    solid: Records  # nodes that hold each instance at both times
    clear: Records
    caster_rows: Ints
    caster_bounds: Any
    tally: Records  # one


def measure(
    stage: int,
    frame: Frame,
    batch: DiffBatch,
    size: tuple[int, int],
    threads: int | None,
    motion: Motion | None = None,
) -> None:
    """Runs one stage of the jobs. The last two also fill in the rest of each `JOB`. `size` is the
    greatest width and height of the eyes."""
    earlier, moving = motion or Motion(frame, _NOTHING_MOVES)
    frames = np.array([frame.tlas, frame.lighting(), earlier.tlas, earlier.lighting()], np.int64)
    largest, count = raster_size(*size), len(frame.instances)
    pixels, nodes = (
        DIFF_RASTERS * max(largest, _FINEST_RASTER),
        max(frame.most_nodes, earlier.most_nodes),
    )
    _, solid, clear, _ = frame.built_tlas.tlas.arrays
    if motion:
        solid, clear, boxes = _copy_of(solid), _copy_of(clear), np.empty((count, 6), np.float32)
        widen(solid, frame.instances, earlier.instances, boxes)
        widen(clear, frame.instances, earlier.instances, boxes)
    present = frame.instances, frame.light_tables().appearances
    painting = stage != COUNTS and _has_placeholder(frame.tlas, batch.targets, batch.jobs)

    spaces: dict[int, tuple[Any, ...]] = {}  # by thread

    def new_workspace() -> tuple[Any, ...]:
        return (
            np.zeros(count, bool),
            *(map(_copy_of, present) if painting else present),
            *(map(_copy_of, present) if motion else present),
            solid,
            clear,
            np.empty((2, count), np.int32),
            np.empty((2, 6, count + LANES), np.float32),
            np.zeros(1, TALLY),
        )

    def work(start: int, stop: int) -> None:
        scratch, thread = scratch_for(pixels, nodes).address, threading.get_ident()
        space = spaces.get(thread) or spaces.setdefault(thread, new_workspace())
        _measure(stage, scratch, frames, tuple(batch), space, moving, start, stop)

    jobs = len(batch.jobs)
    thread_pool.deal(work, jobs, thread_pool.thread_count(threads, jobs, 4 * jobs * largest))


@kernel
def _is_placeholder(tlas: Tlas, target: Record) -> bool:
    return bool(target["placeholder"] and tlas.instances[target["row"]]["color"][0] < 0)


@entry
def _has_placeholder(frame: int, targets: Records, jobs: Records) -> bool:
    found = False
    for index in range(len(jobs)):
        found |= _is_placeholder(tlas_at(frame), targets[jobs[index]["target"]])
    return found


def _copy_of(records: Records) -> Records:
    """NumPy would copy a structured array field by field."""
    return np.frombuffer(records.view(np.uint8).copy(), records.dtype)


@kernel
def _squared_distance(instance: Record, point: Triple) -> float:
    offset = minus3(centre_of(instance), point)
    return dot3(offset, offset)


@kernel
def _leave_out(
    tlas: Tlas, targets: Records, in_turn: int, index: int, eye: Triple, by_group: bool
) -> None:
    row, group = targets[index]["row"], targets[index]["group"]
    group = group if by_group or group == APART else 0
    own = _squared_distance(tlas.instances[row], eye)
    for other in range(len(targets)):
        theirs, farther = targets[other]["row"], False
        if group and targets[other]["group"] == group and theirs != row:
            square = _squared_distance(tlas.instances[theirs], eye)
            farther = group == APART or square > own or (square == own and theirs > row)
        tlas.absent[theirs] = farther
    for other in range(index + 1, in_turn):
        tlas.absent[targets[other]["row"]] = True


@entry
def find_left_out(
    frame: int, eye: Records, targets: Records, in_turn: int, index: int, absent: Bools
) -> None:
    """Marks the instances that one `EYE` in an array judges a target without."""
    whole = tlas_at(frame)
    tlas = Tlas(whole.instances, whole.solid, whole.clear, absent)
    _leave_out(tlas, targets, in_turn, index, triple_of(eye[0]["position"]), True)


@kernel
def _scene_of(tlas: Tlas, lighting: int, appearances: Records, without: int) -> LitScene:
    tables = lighting_at(lighting)
    return LitScene(tlas, relit(tables, appearances, tables.casters, tables.shadow_bounds), without)


@kernel
def _pair_of(frames: Longs, space: _Workspace, row: int, owner: int, stage: int) -> WholePair:
    """The scene with the target and either without it, or with it set back."""
    now = tlas_at(frames[0])
    tlas = Tlas(space.instances, now.solid, now.clear, space.absent)
    first = _scene_of(tlas, frames[1], space.appearances, 0)
    second = LitScene(tlas, first.lighting, i64(now.instances[row]["id"]))
    if stage == MOTION:
        tlas = Tlas(space.earlier_instances, space.solid, space.clear, space.absent)
        second = _scene_of(tlas, frames[1], space.earlier_appearances, 0)
    lists = CasterLists(space.caster_rows, space.caster_bounds)
    return WholePair(ScenePair(first, second, row, owner), lighting_at(frames[3]), lists)


@kernel
def _take_row(frames: Longs, row: int, painted: bool, instances: Records, looks: Records) -> None:
    """Copies one row from the frame whose two addresses start `frames`."""
    instances[row] = tlas_at(frames[0]).instances[row]
    looks[row] = lighting_at(frames[1]).appearances[row]
    for channel in range(3 if painted else 0):
        instances[row]["color"][channel], looks[row]["color"][channel] = _PAINT, _LINEAR_PAINT


@kernel
def _copy_patch(source: Record, target: Record) -> None:
    target["samples"], target["area"] = source["samples"], source["area"]
    target["contrast"], target["peak"] = source["contrast"], source["peak"]
    target["weighted"], target["stimulus"] = source["weighted"], source["stimulus"]
    target["extent"], target["step"] = source["extent"], source["step"]
    for axis in range(3):
        target["moment"][axis] = source["moment"][axis]


@subroutine
def _on_own_grid(
    scratch: RasterScratch, whole: WholePair, observer: DiffObserver, sources: int, body: bool
) -> bool:
    """Starts a tally. It skips a body that is hidden, or that `refine` is going to measure again.

    Returns whether the instance may hide other things.
    """
    tally, pair = observer.tally, whole.pair
    tally["covered"], tally["pixels"], tally["change"] = 0, 0, 0.0
    clear_patch(tally["body"])
    clear_patch(tally["shadow"])
    is_solid = pair.first.tlas.instances[pair.row]["layers"] == SOLID_LAYER
    scope = DiffScope(body and not (is_solid and is_small(pair, observer.eye)), sources, False, 0)
    skipped = compare(scratch, whole, observer.eye, observer, scope)
    return bool(skipped or tally["covered"] or tally["change"] > 0)


@kernel
def _measure_still(
    scratch: RasterScratch,
    whole: WholePair,
    observer: DiffObserver,
    job: Record,
    out: Record,
) -> None:
    """Goes on from the tally of the eye's own grid."""
    tally, pair, reach = observer.tally, whole.pair, job["reach"]
    _copy_patch(tally["shadow"], out["shadow"])
    if job["body"]:
        refine(scratch, whole, observer, False)
    is_solid = pair.first.tlas.instances[pair.row]["layers"] == SOLID_LAYER
    if is_solid and tally["shadow"]["samples"] < TOO_FEW:
        clear_patch(tally["shadow"])
        if job["sources"]:
            x, y, z = observer.eye.position
            low = min(reach[0], x), min(reach[1], y), min(reach[2], z)
            high = max(reach[3], x), max(reach[4], y), max(reach[5], z)
            sample_shadows(narrowed(whole, (low, high)), observer, job["sources"])
    # The finer measure leaves out shadows on layers, and can miss one that is mostly hidden.
    if tally["shadow"]["samples"]:
        _copy_patch(tally["shadow"], out["shadow"])
    _copy_patch(tally["body"], out["body"])
    out["motion_share"] = 1.0


@kernel
def _is_noticed(measures: Record) -> bool:
    """What gives nothing now is not there to be seen, wherever it was a moment ago."""
    return bool(measures["body"]["samples"] + measures["shadow"]["samples"])


@kernel
def _clutter_of(
    scratch: RasterScratch, frames: Longs, whole: WholePair, observer: DiffObserver
) -> float:
    (first, _, row, owner), earlier = whole.pair, tlas_at(frames[2])
    tlas = Tlas(earlier.instances, earlier.solid, earlier.clear, first.tlas.absent)
    pair = ScenePair(first, LitScene(tlas, whole.earlier, 0), row, owner)
    return find_clutter(scratch, WholePair(pair, whole.earlier, whole.lists), observer)


@kernel
def _measure_motion(
    scratch: RasterScratch, whole: WholePair, observer: DiffObserver, clutter: float, out: Record
) -> None:
    _on_own_grid(scratch, whole, observer, EVERY_SOURCE, True)
    _copy_patch(observer.tally["shadow"], out["moving_shadow"])
    refine(scratch, whole, observer, False)
    _copy_patch(observer.tally["body"], out["moving_body"])
    own = out["moving_body"]["area"] + out["moving_shadow"]["area"]
    out["motion_share"] = 1 - clutter / max(own + clutter, 1e-300)


@entry
def _measure(
    stage: int,
    scratch_address: int,
    frames: Longs,
    arrays: tuple[Any, ...],
    workspace: tuple[Any, ...],
    moving: Bools,
    start: int,
    stop: int,
) -> None:
    scratch, batch, space = scratch_at(scratch_address), DiffBatch(*arrays), _Workspace(*workspace)
    movers, earlier = 0, (space.earlier_instances, space.earlier_appearances)
    for row in range(len(moving)):
        movers += moving[row]
    for index in range(start, stop):
        job, measures = batch.jobs[index], batch.measures[index]
        target, eye, row = batch.targets[job["target"]], batch.eyes[job["eye"]], i64(job["row"])
        camera, keenness = camera_of(eye), batch.keenness[job["eye"] % len(batch.keenness)]
        if stage == MOTION and not (job["noticed"] and moving[row] and keenness["motion_gain"]):
            continue
        whole = _pair_of(frames, space, row, i64(eye["owner"]), stage)
        tally = batch.tallies[index] if stage == COUNTS else space.tally[0]
        counts = batch.parts[index][: batch.parts.shape[1] if stage == COUNTS else 0]
        observer = DiffObserver(camera, keenness, parts_at(target["parts"]), tally, counts)
        tlas, clutter = whole.pair.first.tlas, 0.0
        if stage == MOTION and movers > 1:
            _leave_out(tlas, batch.targets, batch.in_turn, job["target"], camera.position, False)
            clutter = _clutter_of(scratch, frames, whole, observer)
        _leave_out(tlas, batch.targets, batch.in_turn, job["target"], camera.position, True)
        if stage == COUNTS:
            compare(scratch, whole, camera, observer, DiffScope(True, job["sources"], False, 0))
            continue
        looks = 1 + _is_placeholder(tlas, target)
        hasty = job["deferred"] and stage == STILL and looks == 1
        job["deferred"] = hasty and job["body"] and is_plainly_recognized(scratch, whole, observer)
        if job["deferred"]:
            job["recognized"] = batch.stirred[job["eye"]] = True
            continue
        for look in range(looks):
            out = measures[look]
            if look:
                _take_row(frames, row, True, space.instances, space.appearances)
            if stage == STILL:
                if len(batch.tallies) and not look:
                    space.tally[0] = batch.tallies[index]
                elif _on_own_grid(scratch, whole, observer, job["sources"], job["body"]):
                    job["screens"] |= not look
                _measure_still(scratch, whole, observer, job, out)
                job["noticed"] |= _is_noticed(out)
            elif _is_noticed(out):
                _take_row(frames[2:], row, look > 0, *earlier)
                _measure_motion(scratch, whole, observer, clutter, out)
                _take_row(frames, row, False, *earlier)
            if look:
                _take_row(frames, row, False, space.instances, space.appearances)
        painted = stimulus_of_body(measures[1], keenness) > stimulus_of_body(measures[0], keenness)
        job["painted"] = painted
        conclude(job, measures[i64(painted)], keenness, camera)
        if job["recognized"] or (job["role"] == FOE and job["stimuli"][0] + job["stimuli"][1] > 0):
            batch.stirred[job["eye"]] = True
