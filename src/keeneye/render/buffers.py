"""Renders a batch of eyes into visibility buffers: depth, and which face of which entity.

Every other channel is derived from these, so this is the seam for any other back end.
"""

import threading
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keeneye.geometry.arrays import Floats, Ints, Records
from keeneye.geometry.instances import SOLID_LAYER, Stage, stage_at
from keeneye.geometry.kernel import entry, i64, kernel
from keeneye.geometry.lanes import LANES
from keeneye.geometry.pinned import Layout, Pinned, aligned
from keeneye.geometry.rays import Query, sight_query
from keeneye.render import workers
from keeneye.render.canvas import Canvas, Picture
from keeneye.render.exposure import Exposure, as_drawn, develop, develop_past_cache, expose
from keeneye.render.frame import Frame
from keeneye.render.lens import Lens, lens_of
from keeneye.render.panorama import trace_panorama
from keeneye.render.planes import LARGE, planes_of
from keeneye.render.raster import INTS_PER_NODE, Scratch


class Buffers(NamedTuple):
    """The pictures of a batch, end to end. Each array has a vector's worth of padding after it."""

    depth: Floats
    ids: Ints
    surfaces: Ints
    starts: list[int]  # picture i is starts[i] to starts[i + 1]

    def picture(self, index: int) -> Picture:
        """One picture, and the padding that lets kernels load whole vectors from it."""
        span = slice(self.starts[index], self.starts[index + 1] + LANES)
        return Picture(self.depth[span], self.ids[span], self.surfaces[span])


class _Batch(NamedTuple):
    """It crosses into kernels as a plain tuple, whose type Numba finds far sooner."""

    stages: NDArray[np.int64]  # made by `stages_of`
    eyes: Records
    starts: NDArray[np.int64]
    depth: Floats
    ids: Ints
    surfaces: Ints


def _new_scratch(pixels: int, nodes: int) -> Scratch:
    canvas = Canvas(aligned(pixels, np.float32), *(aligned(pixels, np.int32) for _ in range(2)))
    return Scratch(canvas, *(aligned(nodes * INTS_PER_NODE, np.int32) for _ in range(2)))


_LAYOUT = Layout(_new_scratch(0, 0))
scratch_at = _LAYOUT.reader


class _PerThread(threading.local):
    pixels = nodes = 0
    scratch: Pinned[Scratch]


_per_thread = _PerThread()


def scratch_for(pixels: int, nodes: int) -> Pinned[Scratch]:
    """The calling thread's scratch, grown to hold a canvas and hierarchies of these sizes."""
    own = _per_thread
    if pixels > own.pixels or nodes > own.nodes:
        pixels, nodes = max(pixels, own.pixels), max(nodes, own.nodes)
        own.scratch = _LAYOUT.pin(_new_scratch(pixels, nodes))
        own.pixels, own.nodes = pixels, nodes
    return own.scratch


def canvas_size(width: int, height: int) -> int:
    """The pixels in a canvas of whole strips."""
    return (width + LANES - 1) // LANES * LANES * height


def stages_of(frames: Sequence[Frame]) -> NDArray[np.int64]:
    """A row for each frame: the address of its stage, and the row of its largest instance."""
    return np.array([(frame.stage, frame.arrangement.largest) for frame in frames], np.int64)


def render(frames: Sequence[Frame], eyes: Records, threads: int | None) -> Buffers:
    """What each of `eyes` sees of its frame; one frame serves them all."""
    sizes = list(zip(eyes["width"].tolist(), eyes["height"].tolist(), strict=True))
    starts = list(accumulate([width * height for width, height in sizes], initial=0))
    threads = workers.thread_count(threads, len(eyes), starts[-1])
    depth, ids, surfaces = planes_of(starts[-1] + LANES)
    buffers = Buffers(depth.view(np.float32), ids, surfaces, starts)
    if not sizes:
        return buffers
    pixels = max([canvas_size(*size) for size in set(sizes)])
    nodes = max([frame.most_nodes for frame in frames])
    batch = (stages_of(frames), eyes, np.array(starts), *buffers[:3])
    panoramas = eyes["panorama"].tolist()
    # Two kernels, so that whoever uses only one projection compiles only that one.
    kernels = [_draw] * (not all(panoramas)) + [_trace] * any(panoramas)

    def work(start: int, stop: int) -> None:
        scratch = scratch_for(pixels, nodes)
        for run in kernels:
            run(scratch.address, batch, start, stop)

    workers.deal(work, len(eyes), threads)
    return buffers


@kernel
def _develop(exposure: Exposure, lens: Lens, batch: _Batch, index: int) -> None:
    at = batch.starts[index]
    picture = Picture(batch.depth[at:], batch.ids[at:], batch.surfaces[at:])
    if batch.starts[len(batch.eyes)] > LARGE and (at | lens.width) % LANES == 0:
        develop_past_cache(exposure, lens.width, lens.height, picture)
    else:
        develop(exposure, lens.width, lens.height, picture)


@kernel
def _job(batch: _Batch, index: int) -> tuple[Stage, int, Lens, Query]:
    eye, stage = batch.eyes[index], batch.stages[index % len(batch.stages)]
    return (
        stage_at(stage[0]),
        stage[1],
        lens_of(eye),
        sight_query(SOLID_LAYER, i64(eye["owner"]), 0),
    )


@entry
def _draw(scratch: int, arrays: tuple[Any, ...], start: int, stop: int) -> None:
    batch = _Batch(*arrays)
    for index in range(start, stop):
        stage, largest, lens, query = _job(batch, index)
        if not lens.panorama:
            _develop(expose(scratch_at(scratch), stage, largest, lens, query), lens, batch, index)


@entry
def _trace(scratch: int, arrays: tuple[Any, ...], start: int, stop: int) -> None:
    batch = _Batch(*arrays)
    for index in range(start, stop):
        stage, _, lens, query = _job(batch, index)
        if lens.panorama:
            trace_panorama(scratch_at(scratch).canvas, stage, lens, query)
            _develop(as_drawn(scratch_at(scratch).canvas), lens, batch, index)
