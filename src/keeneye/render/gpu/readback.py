"""Brings results from the device into NumPy arrays, as fast as the bus allows."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import wgpu
from numpy.typing import NDArray

from keeneye.core import thread_pool
from keeneye.render.recycler import Recycler

BYTES_WORTH_A_THREAD = 1 << 21
MOST_THREADS = 8  # More only wait for memory.
_SMALL = 1 << 22  # bytes: an array that is not worth recycling
_arrays = Recycler(2, 1 << 28)  # up to 1 GB each


class BufferSpan(NamedTuple):
    """Items in a buffer. The first is at a multiple of four bytes."""

    buffer: wgpu.GPUBuffer
    first: int
    length: int
    kind: np.dtype[Any]


def new_array(shape: tuple[int, ...], kind: np.dtype[Any]) -> NDArray[Any]:
    """As `np.empty`. Writing to new pages would take longer than the transfer."""
    size = math.prod(shape) * kind.itemsize
    if size <= _SMALL:
        return np.empty(shape, kind)
    return np.ndarray(shape, kind, _arrays.take(-(-size // 4)))


class Reader:
    """Has two buffers that the host can map. The device fills one while the other is emptied."""

    def __init__(self, device: wgpu.GPUDevice) -> None:
        self._device, self._stages = device, list[wgpu.GPUBuffer]()

    def read(self, spans: Iterable[BufferSpan], out: NDArray[Any]) -> None:
        """Copies the spans, end to end, to `out`, whose items may be wider. A span's copy is queued
        before the next span is asked for, so `spans` may queue the work that makes each."""
        room, full = out.reshape(-1), None
        for span in spans:
            size = -(-span.length * span.kind.itemsize // 4) * 4
            stage, encoder = self._stage_of(size), self._device.create_command_encoder()
            start = span.first * span.kind.itemsize
            encoder.copy_buffer_to_buffer(span.buffer, start, stage, 0, size)
            self._device.queue.submit([encoder.finish()])
            mapping = stage.map_async(wgpu.MapMode.READ, 0, size)
            if full:
                self._empty(*full)
            mapping.sync_wait()
            full, room = (stage, span.kind, room[: span.length]), room[span.length :]
        if full:
            self._empty(*full)

    def _stage_of(self, size: int) -> wgpu.GPUBuffer:
        """It leaves the list while in use, so an interrupted read leaves none mapped there."""
        if self._stages and (stage := self._stages.pop()).size >= size:
            return stage
        usage = wgpu.BufferUsage.MAP_READ | wgpu.BufferUsage.COPY_DST
        return self._device.create_buffer(size=size, usage=usage)

    def _empty(self, stage: wgpu.GPUBuffer, kind: np.dtype[Any], out: NDArray[Any]) -> None:
        data = np.frombuffer(stage.read_mapped(copy=False), kind, len(out))
        shares = min(out.nbytes // BYTES_WORTH_A_THREAD, MOST_THREADS)
        threads = thread_pool.thread_count(None, shares, 1 << 40)

        def copy(thread: int) -> None:
            own = slice(len(out) * thread // threads, len(out) * (thread + 1) // threads)
            out[own] = data[own]

        thread_pool.on_threads(copy, threads)
        stage.unmap()
        self._stages.append(stage)
