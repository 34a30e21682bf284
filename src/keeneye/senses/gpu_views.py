"""Views whose channels stay on the GPU until they are read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keeneye.core import thread_pool
from keeneye.core.arrays import Doubles, Floats, Ints, read_only
from keeneye.core.cached_property import lazy
from keeneye.jit.simd import LANES
from keeneye.percepts.eye import Eye, Eyes, rows_of
from keeneye.render.gpu.drawing import Drawing
from keeneye.render.raster.framebuffer import VisibilityBuffer
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.view import View, Views, palette_of


def see_on_gpu(
    eyes: Sequence[Eye] | Eyes, snapshots: Sequence[Snapshot], threads: int | None
) -> Views:
    thread_pool.thread_count(threads, 1, 0)  # checks it
    return _GpuViews(eyes, snapshots, _Readback(eyes, snapshots))


class _Readback:
    """Reads a plane, by its number, or a channel. What was read for the batch serves its views."""

    def __init__(self, eyes: Sequence[Eye] | Eyes, snapshots: Sequence[Snapshot]) -> None:
        self._snapshots, self._whole = snapshots, dict[int | str, NDArray[Any]]()
        self._drawing = Drawing([each.frame for each in snapshots], rows_of(eyes))
        self.shape = self._drawing.shape

    def of_batch(self, what: int | str) -> NDArray[Any]:
        if what not in self._whole:
            self._whole.setdefault(what, self._read(what, range(len(self._drawing.starts) - 1)))
        return self._whole[what]

    def of_view(self, what: int | str, index: int) -> NDArray[Any]:
        if what in self._whole:
            return self._whole[what][slice(*self._drawing.starts[index : index + 2])]
        return self._read(what, range(index, index + 1))

    def _read(self, what: int | str, views: range) -> NDArray[Any]:
        if isinstance(what, int):
            return read_only(self._drawing.planes([what], views).reshape(-1))
        return read_only(self._drawing.channel(what, views, self._palette_of))

    def _palette_of(self, index: int) -> Floats:
        snapshot = self._snapshots[index]
        return palette_of(snapshot, range(len(snapshot.identities)))


class _GpuView(View):
    def __init__(self, eye: Eye, snapshot: Snapshot, readback: _Readback, index: int) -> None:
        self._eye, self._snapshot, self._readback, self._index = eye, snapshot, readback, index
        self._planes: dict[int, Ints] = {}

    @lazy
    def _visibility_buffer(self) -> VisibilityBuffer:
        """The CPU lists the sightings, and makes a percept."""
        depth, ids, triangle_ids = (np.pad(self._plane(each), (0, LANES)) for each in range(3))
        return VisibilityBuffer(depth.view(np.float32), ids, triangle_ids)

    def _plane(self, number: int) -> Ints:
        if number not in self._planes:
            self._planes.setdefault(number, self._readback.of_view(number, self._index))
        return self._planes[number]

    def _derive(self, channel: str) -> Floats:
        return self._readback.of_view(channel, self._index).reshape(*self._eye.size[::-1], 3)


class _GpuViews(Views):
    def __init__(
        self, eyes: Sequence[Eye] | Eyes, snapshots: Sequence[Snapshot], readback: _Readback
    ) -> None:
        self._eyes, self._snapshots, self._readback = eyes, snapshots, readback
        self._views, self._common_shape = [None] * len(eyes), readback.shape

    def _view_at(self, index: int, snapshot: Snapshot) -> View:
        return _GpuView(self._eyes[index], snapshot, self._readback, index)

    def _plane(self, number: int) -> Ints:
        return self._readback.of_batch(number)

    def _stack(self, channel: str, kind: type = np.float32) -> NDArray[Any]:
        shape = *self._shape(), 3
        if channel != "points":
            return self._readback.of_batch(channel).reshape(shape)
        positions = rows_of(self._eyes)["position"][:, None, None]
        points: Doubles = self._readback.of_batch("offsets").reshape(shape) + positions
        return read_only(points)
