"""Renders a batch of eyes into visibility buffers: depth, and which face of which entity.

Every other channel is derived from these.
"""

import functools
import struct
import threading
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from keeneye.core import thread_pool
from keeneye.core.arrays import Ints, Longs, Records
from keeneye.jit.kernel import entry, i64, kernel
from keeneye.jit.pinned import LINE_INTS, Pinned, PinnedLayout, aligned
from keeneye.jit.simd import LANES
from keeneye.percepts.eye import EYE
from keeneye.render.camera import Camera, camera_of
from keeneye.render.raster.framebuffer import RasterTarget, VisibilityBuffer
from keeneye.render.raster.traversal import INTS_PER_NODE, RasterScratch
from keeneye.render.raster.visibility_pass import (
    VisibilityPass,
    draw_view,
    resolve_view,
    stream_view,
)
from keeneye.render.recycler import Recycler
from keeneye.spatial.frame import Frame
from keeneye.spatial.ray_query import RayQuery, sight_query
from keeneye.spatial.tlas import SOLID_LAYER, Tlas, tlas_at

LARGE = 1 << 19  # pixels, or 6 MB: a batch that would push the scene out of the cache
_batches = Recycler(1, 1 << 26)  # up to 256 MB


class Buffers(NamedTuple):
    """A batch's visibility buffers, end to end, with one vector of padding after the last."""

    planes: Ints  # three rows: the bits of depth, entity ids and triangle ids
    starts: list[int]  # buffer i is starts[i] to starts[i + 1]
    shape: tuple[int, int, int] | None  # (n, height, width), if all are of one size

    def picture(self, index: int) -> VisibilityBuffer:
        """One buffer, and the padding that lets kernels load whole vectors from it."""
        planes, span = self.planes, slice(self.starts[index], self.starts[index + 1] + LANES)
        return VisibilityBuffer(planes[0, span].view(np.float32), planes[1, span], planes[2, span])


class _BatchPlan(NamedTuple):
    """What follows from the sizes of a batch's eyes."""

    starts: list[int]
    starts_array: Longs
    shape: tuple[int, int, int] | None
    raster_size: int  # of the largest view


_GRID = struct.Struct("=2i")  # an eye's width and height
_GRID_FIELD = np.dtype(f"V{_GRID.size}"), EYE.fields["width"][1]  # type: ignore[index]


def _allocate_planes(pixels: int) -> Ints:
    """Three uninitialised rows of at least `pixels`. A `LARGE` batch's start cache lines."""
    if pixels <= LARGE:
        return np.empty((3, pixels), np.int32)
    return _batches.take(3 * -(-pixels // LINE_INTS) * LINE_INTS).reshape(3, -1)


def _new_scratch(pixels: int, nodes: int) -> RasterScratch:
    raster = RasterTarget(*(aligned(pixels, dtype) for dtype in ("f4", "i4", "i4")))
    return RasterScratch(raster, *(aligned(nodes * INTS_PER_NODE, np.int32) for _ in range(2)))


_LAYOUT = PinnedLayout(_new_scratch(0, 0))
scratch_at = _LAYOUT.reader


class _PerThread(threading.local):
    pixels = nodes = 0
    scratch: Pinned[RasterScratch]


_per_thread = _PerThread()


def scratch_for(pixels: int, nodes: int) -> Pinned[RasterScratch]:
    """The calling thread's scratch, grown to hold a render target and BVHs of these sizes."""
    own = _per_thread
    if pixels > own.pixels or nodes > own.nodes:
        pixels, nodes = max(pixels, own.pixels), max(nodes, own.nodes)
        own.scratch = _LAYOUT.pin(_new_scratch(pixels, nodes))
        own.pixels, own.nodes = pixels, nodes
    return own.scratch


def raster_size(width: int, height: int) -> int:
    """The pixels in a `RasterTarget`, which has whole strips."""
    return (width + LANES - 1) // LANES * LANES * height


def _tlas_addresses(frames: Sequence[Frame]) -> Longs:
    """For each frame, the address of its TLAS and then the row of its largest instance."""
    return np.array([n for each in frames for n in (each.tlas, each.built_tlas.largest)], np.int64)


@functools.lru_cache(maxsize=16)
def _plan_for(packed: bytes) -> _BatchPlan:
    grids = list(_GRID.iter_unpack(packed))
    starts = list(accumulate([width * height for width, height in grids], initial=0))
    sizes = {(height, width) for width, height in grids}
    raster = max([raster_size(width, height) for height, width in sizes], default=0)
    shape = (len(grids), *sizes.pop()) if len(sizes) == 1 else None
    return _BatchPlan(starts, np.array(starts, np.int64), shape, raster)


def render(frames: Sequence[Frame], eyes: Records, threads: int | None) -> Buffers:
    """What each of `eyes` sees of its frame; one frame serves them all."""
    starts, starts_array, shape, pixels = _plan_for(eyes.getfield(*_GRID_FIELD).tobytes())
    threads = thread_pool.thread_count(threads, len(eyes), starts[-1])
    planes, tlases = _allocate_planes(starts[-1] + LANES), _tlas_addresses(frames)
    nodes = max([frame.most_nodes for frame in frames], default=0)

    def work(start: int, stop: int) -> None:
        scratch = scratch_for(pixels, nodes)
        _draw(scratch.address, tlases, eyes, starts_array, planes, start, stop)

    thread_pool.deal(work, len(eyes), threads)
    return Buffers(planes, starts, shape)


@kernel
def _resolve(drawn: VisibilityPass, camera: Camera, planes: Ints, at: int) -> None:
    buffer = VisibilityBuffer(planes[0, at:].view(np.float32), planes[1, at:], planes[2, at:])
    if planes.shape[1] > LARGE and (at | camera.width) % LINE_INTS == 0:  # Both are whole lines.
        stream_view(drawn, camera.width, camera.height, buffer)
    else:
        resolve_view(drawn, camera.width, camera.height, buffer)


@kernel
def _job_of(tlases: Longs, eyes: Records, index: int) -> tuple[Tlas, int, Camera, RayQuery]:
    """The TLAS, its largest instance, the camera and the query for one eye of a batch."""
    at, query = 2 * index % len(tlases), sight_query(SOLID_LAYER, i64(eyes[index]["owner"]), 0)
    return tlas_at(tlases[at]), tlases[at + 1], camera_of(eyes[index]), query


@entry
def _draw(
    scratch: int, tlases: Longs, eyes: Records, starts: Longs, planes: Ints, start: int, stop: int
) -> None:
    for index in range(start, stop):
        tlas, largest, camera, query = _job_of(tlases, eyes, index)
        drawn = draw_view(scratch_at(scratch), tlas, largest, camera, query)
        _resolve(drawn, camera, planes, starts[index])
