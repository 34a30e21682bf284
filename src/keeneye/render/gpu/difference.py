"""The stages of `render/difference/diff_batch.py` on the device, which sends back only tallies.

A stage is one submission. Where the CPU uses a finer grid only if a coarser one found too little,
the device tallies both, and the choice is made afterward.
"""

import functools
import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from keeneye.core.arrays import Bools, Doubles, Ints, Records
from keeneye.render.difference.contrast import PARTS_LAYOUT, TALLY
from keeneye.render.difference.diff_batch import (
    _LINEAR_PAINT,
    COUNTS,
    STILL,
    DiffBatch,
    Motion,
    find_left_out,
)
from keeneye.render.difference.grids import _FINE, FINEST, TOO_FEW
from keeneye.render.difference.jobs import APART, GRID_SOURCE, lamp_source
from keeneye.render.difference.stimulus import conclude_all
from keeneye.render.gpu import records
from keeneye.render.gpu.device import Dispatch, Gpu, groups_over, the_gpu
from keeneye.render.gpu.diff_tasks import aimed_at, clutter_round, from_sources, set_reach
from keeneye.render.gpu.drawing import cameras_of
from keeneye.render.gpu.heap import HeapBlock
from keeneye.render.gpu.readback import BufferSpan
from keeneye.render.gpu.records import fill
from keeneye.render.gpu.shaders import TALLY_FIELDS, TILE, Shader
from keeneye.render.gpu.upload import instances_of, lights_of, sent_frames
from keeneye.spatial.frame import Frame
from keeneye.spatial.tlas import SOLID_LAYER

Indices: TypeAlias = NDArray[np.intp]
Grids: TypeAlias = tuple[Records, Bools]  # tasks, and which of them are wanted

MOST_SUMS = 1 << 22  # in one submission. They take 32 MB, which every device can bind.
_IS_COUNT = np.zeros(1, TALLY)
_IS_COUNT["covered"] = _IS_COUNT["pixels"] = 1
_IS_COUNT["body"]["samples"] = _IS_COUNT["shadow"]["samples"] = 1


def measure(
    stage: int,
    frame: Frame,
    batch: DiffBatch,
    size: tuple[int, int],
    threads: int | None,
    motion: Motion | None = None,
) -> None:
    """As the CPU's `measure`, for a batch that has tallies and defers nothing."""
    gpu = the_gpu()

    def work(start: int, stop: int) -> None:
        submission, jobs = _Submission(gpu, frame, batch), np.arange(start, stop)
        if stage == COUNTS:
            submission.count(jobs)
        elif stage == STILL:
            submission.measure_still(jobs)
        elif motion:
            submission.measure_motion(jobs, motion)

    # Each of a job's two looks has at most four grids, and one more for each lamp.
    grids = 1 if stage == COUNTS else 2 * (4 + len(frame.environment.lights))
    most = max(MOST_SUMS // (grids * (TALLY_FIELDS + batch.parts.shape[1])), 1)
    with gpu.working():
        for start in range(0, len(batch.jobs), most):
            gpu.in_parts(start, min(start + most, len(batch.jobs)), work)
    if stage != COUNTS:
        conclude_all(batch.jobs, batch.measures, batch.keenness, batch.eyes)


class _Submission:
    """Some jobs of a batch. `jobs` index the batch's, and a look is 1 for a painted placeholder."""

    def __init__(self, gpu: Gpu, frame: Frame, batch: DiffBatch) -> None:
        self._gpu, self._frame, self._batch = gpu, frame, batch
        self._held: list[HeapBlock] = []

    def count(self, jobs: Indices) -> None:
        tasks = self._tasks(jobs, np.zeros_like(jobs))
        ((self._batch.tallies[jobs], self._batch.parts[jobs]),) = self._tally(
            (tasks, np.ones(len(jobs), bool))
        )

    def measure_still(self, some: Indices) -> None:
        batch, (jobs, looks) = self._batch, self._with_looks(some)
        tasks, counted = self._tasks(jobs, looks), batch.tallies[jobs]
        boxes, rows = self._boxes(jobs, self._frame), batch.jobs["row"][jobs]
        finer = [aimed_at(tasks, boxes, half) for half in (_FINE, FINEST)]
        finer = [(grids, wanted & batch.jobs["body"][jobs]) for grids, wanted in finer]
        is_solid = self._frame.instances["layers"][rows] == SOLID_LAYER
        may_be_few = is_solid & ((looks > 0) | (counted["shadow"]["samples"] < TOO_FEW))
        casters, lamps, sources, parallel = self._sources(jobs, may_be_few)
        rays = from_sources(tasks[casters], boxes[casters], sources, parallel)
        rays[0]["lamp"] = lamps
        painted, *refined, by_rays = (t for t, _ in self._tally((tasks, looks > 0), *finer, rays))
        own = np.where(looks > 0, painted, counted)

        shadow, landed = np.zeros(len(jobs), TALLY)["shadow"].copy(), by_rays["covered"] > 0
        for name in shadow.dtype.names or ():
            join = np.maximum if name == "peak" else np.add
            join.at(shadow[name], casters[landed], by_rays["shadow"][name][landed])
        is_finer = (own["shadow"]["samples"] < TOO_FEW) & (shadow["samples"] > 0)
        measures = batch.measures
        measures["shadow"][jobs, looks] = np.where(is_finer, shadow, own["shadow"])
        measures["body"][jobs, looks] = _refined_body(own, refined, finer)
        measures["motion_share"][jobs, looks] = 1
        batch.jobs["noticed"][some] = _is_noticed(measures[some]).any(axis=1)

    def measure_motion(self, some: Indices, motion: Motion) -> None:
        batch, (earlier, moving) = self._batch, motion
        gains = batch.keenness["motion_gain"][batch.jobs["eye"][some] % len(batch.keenness)]
        some = some[moving[batch.jobs["row"][some]] & (gains != 0)]
        at, looks = np.nonzero(_is_noticed(batch.measures[some]))
        jobs = some[at]
        tasks, now, then = (
            self._tasks(jobs, looks),
            *(self._boxes(jobs, each) for each in (self._frame, earlier)),
        )
        boxes = np.hstack([np.minimum(now, then)[:, :3], np.maximum(now, then)[:, 3:]])
        tasks["second"]["stand_in"] = self._stand_ins(earlier, jobs, looks)
        tasks["reach_low"], tasks["reach_high"] = -records.FARTHEST_PLACE, records.FARTHEST_PLACE
        finer = [aimed_at(tasks, boxes, half) for half in (_FINE, FINEST)]

        whole = tasks.copy()  # Everything is set back, and no group is left out.
        plain = np.zeros_like(looks)
        whole["first"]["stand_in"] = self._stand_ins(self._frame, jobs, plain)
        whole["second"]["stand_in"] = self._stand_ins(earlier, jobs, plain)
        whole["second"]["tlas"] = sent_frames(self._gpu.heap, [earlier], True)[0].tlas
        whole["first"]["absent"] = whole["second"]["absent"] = self._absent(jobs, False)
        changed = [
            (self._frame.instances[name] != earlier.instances[name]).reshape(len(moving), -1)
            for name in ("geometry", "position", "rotation")
        ]
        whole["moved"] = self._put(np.asarray(np.hstack(changed).any(axis=1), np.uint32))
        windows, is_in_view = clutter_round(whole, boxes)
        round_them = windows, is_in_view & (moving.sum() > 1)

        every = np.ones(len(jobs), bool)
        own, *refined, others = (t for t, _ in self._tally((tasks, every), *finer, round_them))
        body, measures = _refined_body(own, refined, finer), batch.measures
        clutter = others["body"]["area"] + others["shadow"]["area"]
        measures["moving_body"][jobs, looks] = body
        measures["moving_shadow"][jobs, looks] = own["shadow"]
        total = body["area"] + own["shadow"]["area"] + clutter
        measures["motion_share"][jobs, looks] = 1 - clutter / np.maximum(total, 1e-300)

    def _with_looks(self, jobs: Indices) -> tuple[Indices, Indices]:
        chosen = self._batch.jobs[jobs]
        unpainted = self._frame.instances["color"][chosen["row"], 0] < 0
        twice = jobs[unpainted & (self._batch.targets["placeholder"][chosen["target"]] != 0)]
        return np.concatenate([jobs, twice]), np.repeat([0, 1], [len(jobs), len(twice)])

    def _tasks(self, jobs: Indices, looks: Indices) -> Records:
        """With and without each target, on the eye's own grid."""
        batch, chosen = self._batch, self._batch.jobs[jobs]
        eyes, tasks = batch.eyes[chosen["eye"]], np.zeros(len(jobs), records.DIFF_TASK)
        scenes = tasks["second"]
        scenes["tlas"] = sent_frames(self._gpu.heap, [self._frame], True)[0].tlas
        scenes["target_id"], scenes["owner"] = self._frame.ids[chosen["row"]], eyes["owner"]
        scenes["absent"] = self._absent(jobs, True)
        tasks["first"] = scenes
        tasks["first"]["stand_in"] = self._stand_ins(self._frame, jobs, looks)
        tasks["grid"] = tasks["eye"] = cameras_of(eyes)
        half_fov = np.radians(eyes["fov"]) / 2
        tasks["half_fov"], tasks["cos_half_fov"] = half_fov, np.cos(half_fov)
        fill(tasks, "base", eyes["position"])
        set_reach(tasks, chosen["reach"] - np.tile(eyes["position"], 2))
        for name in ("threshold", "dark", "edge_falloff", "half_distance"):
            fill(tasks, name, batch.keenness[name][chosen["eye"] % len(batch.keenness)])
        addresses = batch.targets["parts"][chosen["target"]]
        for address in np.unique(addresses).tolist():
            heap, pinned = self._gpu.heap, PARTS_LAYOUT.by_address[address]
            (of_face, weights), own = pinned.arrays, addresses == address
            if len(of_face):
                block = heap.kept(of_face, functools.partial(heap.put, of_face))
                tasks["face_parts"][own] = block.address
            tasks["part_weights"][own], tasks["part_count"][own] = (
                self._put(weights),
                len(weights) - 1,
            )
        return tasks

    def _stand_ins(self, frame: Frame, jobs: Indices, looks: Indices) -> NDArray[np.int64]:
        """The address of each target's instance as it is in `frame`, or as it would be painted."""
        heap, rows = self._gpu.heap, self._batch.jobs["row"][jobs].astype(np.int64)
        tables = [sent_frames(heap, [frame], True)[0].instances]
        if looks.any():
            painted = instances_of(heap, [frame], True)[0]
            painted["color"] = _LINEAR_PAINT
            tables.append(self._put(painted))
        addresses: NDArray[np.int64] = (
            np.array(tables)[looks] + rows * records.INSTANCE.itemsize // 4
        )
        return addresses

    def _absent(self, jobs: Indices, by_group: bool) -> NDArray[np.int64] | int:
        """The address of the bits of the rows that each job leaves out, or 0 if none can."""
        batch, targets = self._batch, self._batch.targets.copy()
        words = math.ceil(len(self._frame.ids) / 32)
        if (targets["group"] == APART).all():  # A job's own target is there as its stand-in.
            absent = np.zeros(32 * words, bool)
            absent[targets["row"]] = True
            return self._put(np.packbits(absent, bitorder="little"))
        targets["group"] *= by_group
        if not (batch.in_turn or targets["group"].any()):
            return 0
        bits = np.empty((len(jobs), 4 * words), np.uint8)
        for row, (eye, target) in zip(
            bits, batch.jobs[["eye", "target"]][jobs].tolist(), strict=True
        ):
            absent = np.zeros(32 * words, bool)
            find_left_out(
                self._frame.tlas, batch.eyes[eye:], targets, batch.in_turn, target, absent
            )
            row[:] = np.packbits(absent, bitorder="little")
        return self._put(bits) + words * np.arange(len(jobs))

    def _boxes(self, jobs: Indices, frame: Frame) -> Doubles:
        chosen = self._batch.jobs[jobs]
        eyes = self._batch.eyes["position"][chosen["eye"]]
        boxes: Doubles = frame.instances["bounds"][chosen["row"]] - np.tile(eyes, 2)
        return boxes

    def _sources(self, jobs: Indices, wanted: Bools) -> tuple[Indices, Indices, Doubles, Bools]:
        """For each shadow that may be in sight: which of `jobs` casts it, its lamp or -1, and its
        source as `from_sources` takes it."""
        tables, chosen = self._frame.light_tables(), self._batch.jobs[jobs]
        lamps, sought = tables.lights, chosen["sources"] * wanted
        bits = lamp_source.py_func(np.arange(len(lamps)))  # type: ignore[attr-defined]
        casters, lamp = np.nonzero(sought[:, None] & bits * (lamps["shadows"] != 0))
        is_sun, eyes = lamps["sun"][lamp] != 0, self._batch.eyes["position"][chosen["eye"][casters]]
        sources = np.where(
            is_sun[:, None], lamps["direction"][lamp], lamps["position"][lamp] - eyes
        )
        gridded = np.flatnonzero(
            (sought & GRID_SOURCE != 0) & np.isin(chosen["row"], tables.casters)
        )
        return (
            np.concatenate([casters, gridded]),
            np.concatenate([lamp, np.full(len(gridded), -1)]),
            np.concatenate([sources, -tables.appearances["toward"][chosen["row"][gridded]]]),
            np.concatenate([is_sun, np.ones(len(gridded), bool)]),
        )

    def _put(self, array: NDArray[np.generic]) -> int:
        self._held.append(self._gpu.heap.put(array))
        return self._held[-1].address

    def _tally(self, *groups: Grids) -> list[tuple[Records, Ints]]:
        """For each group, a `TALLY` and the pixels by part of each task, or 0 if unwanted."""
        gpu, fields = self._gpu, TALLY_FIELDS + self._batch.parts.shape[1]
        wanted = np.concatenate([each for _, each in groups])
        fixed = np.zeros((np.count_nonzero(wanted), fields), np.int64)
        if len(fixed):
            lease, dispatches, first = gpu.lease(fixed.nbytes), [], 0
            gpu.device.queue.write_buffer(buffer := lease.buffer, 0, fixed)
            shader = Shader("difference", "compare", lights_of([self._frame]))
            for tasks in (tasks[own] for tasks, own in groups if own.any()):
                tasks["tally"], first = (first + np.arange(len(tasks))) * fields, first + len(tasks)
                tiles = groups_over(tasks["grid"], TILE, TILE)
                dispatches.append(Dispatch(shader, tasks, tiles, (buffer,)))
            gpu.submit(dispatches)
            gpu.read([BufferSpan(buffer, 0, fixed.size, fixed.dtype)], fixed)
        every = np.zeros((len(wanted), fields), np.int64)
        every[wanted] = fixed
        counts, sums = every >> 32, (every[:, :TALLY_FIELDS] * 2.0**-32).view(np.int64)
        tallies = np.where(_IS_COUNT.view(np.int64), counts[:, :TALLY_FIELDS], sums).view(TALLY)[
            :, 0
        ]
        ends = np.cumsum([len(tasks) for tasks, _ in groups[:-1]], dtype=np.intp)
        parts = counts[:, TALLY_FIELDS:].astype(np.int32)
        return list(zip(np.split(tallies, ends), np.split(parts, ends), strict=True))


def _is_noticed(measures: Records) -> Bools:
    noticed: Bools = measures["body"]["samples"] + measures["shadow"]["samples"] > 0
    return noticed


def _refined_body(own: Records, refined: Sequence[Records], grids: Sequence[Grids]) -> Records:
    """The fine grid replaces the eye's own, and the finest replaces that if it has too few."""
    body = np.where(grids[0][1], refined[0]["body"], own["body"])
    return np.where(grids[1][1] & (body["samples"] < TOO_FEW), refined[1]["body"], body)
