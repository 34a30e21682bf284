"""A batch of visibility buffers on the device, and the channels derived from them there."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import wgpu

from keeneye.core.arrays import Floats, Ints, Records
from keeneye.render.camera import axes_of_each
from keeneye.render.gpu import records
from keeneye.render.gpu.device import Dispatch, the_gpu
from keeneye.render.gpu.records import converted, fill
from keeneye.render.gpu.shaders import CHANNELS
from keeneye.render.gpu.upload import frame_block
from keeneye.spatial.frame import Frame

# A view is drawn in bands of rows that have at most this many pixels. A chunk has the bands that
# start in one such span, so its three planes fit the 128 MB that every device can bind.
SPAN = 1 << 22
_LIT = ("color", "radiance")


class _Chunk(NamedTuple):
    bands: range
    first: int  # pixel, in the whole batch
    size: int
    planes: wgpu.GPUBuffer


def cameras_of(eyes: Records) -> Records:
    """A `CAMERA` for each `EYE`, as `camera_of` gives."""
    cameras, axes = converted(eyes, records.CAMERA), axes_of_each(eyes)
    cameras["forward"], cameras["right"], cameras["down"] = axes[:, 0], axes[:, 1], -axes[:, 2]
    half = np.radians(eyes["fov"]) / 2
    cameras["focal"] = eyes["width"] / 2 / np.where(eyes["panorama"], half, np.tan(half))
    cameras["left"], cameras["top"] = (1 - eyes["width"]) / 2, (1 - eyes["height"]) / 2
    return cameras


class Drawing:
    """Queues what each of `eyes` sees of its frame; one frame serves them all. Nothing comes back
    from the device until it is read."""

    def __init__(self, frames: Sequence[Frame], eyes: Records) -> None:
        self._gpu, self._frames = the_gpu(), frames
        widths, heights = eyes["width"].astype(np.int64), eyes["height"].astype(np.int64)
        self.starts: list[int] = [0, *np.cumsum(widths * heights).tolist()]
        alike = len(eyes) and (widths == widths[0]).all() and (heights == heights[0]).all()
        self.shape = (len(eyes), int(heights[0]), int(widths[0])) if alike else None

        rows = np.maximum(SPAN // widths, 1)
        self._first_bands = np.cumsum([0, *-(-heights // rows)])
        self._views = views = np.repeat(np.arange(len(eyes)), np.diff(self._first_bands))
        tops = (np.arange(len(views)) - self._first_bands[views]) * rows[views]
        self._tasks = tasks = np.zeros(len(views), records.VIEW_TASK)
        tasks["camera"], tasks["scene"]["owner"] = cameras_of(eyes)[views], eyes["owner"][views]
        tasks["camera"]["top"] += tops
        tasks["camera"]["height"] = np.minimum(rows[views], heights[views] - tops)
        fill(tasks, "base", eyes["position"][views])
        fill(tasks, "max_speed", eyes["max_speed"][views])

        self._pixels = pixels = np.append(0, np.cumsum(widths[views] * tasks["camera"]["height"]))
        ends = [*np.flatnonzero(np.diff(pixels[:-1] // SPAN, prepend=-1)).tolist(), len(views)]
        with self._gpu.working():
            self._chunks = []
            for bands in map(range, ends, ends[1:]):
                first, size = (
                    int(pixels[bands.start]),
                    int(pixels[bands.stop] - pixels[bands.start]),
                )
                self._chunks.append(_Chunk(bands, first, size, self._gpu.new_buffer(12 * size)))
            self._run("draw", [(each, each.bands, (each.planes,)) for each in self._chunks])

    def plane(self, number: int, views: range) -> Ints:
        """The bits of depth, the entity ids or the triangle ids of some views, end to end."""
        spans = [
            (chunk.planes, 4 * (number * chunk.size + start), 4 * size)
            for chunk, _, start, size in self._pieces(views)
        ]
        out = np.empty(self.starts[views.stop] - self.starts[views.start], np.int32)
        with self._gpu.working():
            self._gpu.read(spans, out)
        return out

    def channel(self, name: str, views: range, palette_of: Callable[[int], Floats]) -> Floats:
        """One of `CHANNELS` for some views, end to end, as (pixels, 3). Only "static" asks for the
        palette of each frame: the colours of a floor, a wall and a ceiling, and of each row."""
        out = np.empty((self.starts[views.stop] - self.starts[views.start], 3), np.float32)
        with self._gpu.working():
            pieces = list(self._pieces(views))
            pictures = [self._gpu.new_buffer(12 * size) for *_, size in pieces]
            work = [
                (chunk, bands, (chunk.planes, picture))
                for (chunk, bands, _, _), picture in zip(pieces, pictures, strict=True)
            ]
            entry = "shade_picture" if name in _LIT else "derive_channel"
            self._run(entry, work, CHANNELS.index(name), palette_of if name == "static" else None)
            self._gpu.read([(each, 0, each.size) for each in pictures], out)
        return out

    def _pieces(self, views: range) -> Iterator[tuple[_Chunk, range, int, int]]:
        """Each chunk that has some of these views, their bands, first pixel in it, and size."""
        first, last = self._first_bands[[views.start, views.stop]].tolist()
        for chunk in self._chunks:
            if bands := _overlap(chunk.bands, first, last):
                start, stop = self._pixels[[bands.start, bands.stop]].tolist()
                yield chunk, bands, start - chunk.first, stop - start

    def _run(
        self,
        entry: str,
        work: Sequence[tuple[_Chunk, range, tuple[wgpu.GPUBuffer, ...]]],
        channel: int = 0,
        palette_of: Callable[[int], Floats] | None = None,
    ) -> None:
        """Runs an entry point on some bands of each chunk, with its buffers."""
        heap, frames, lit = self._gpu.heap, self._frames, entry == "shade_picture"

        def submit(start: int, stop: int) -> None:
            tasks = self._tasks[start:stop].copy()
            used, which = np.unique(self._views[start:stop] % len(frames), return_inverse=True)
            blocks = [frame_block(heap, frames[each], lit) for each in used.tolist()]
            tasks["scene"]["tlas"] = np.array([each.address for each in blocks])[which]
            if palette_of:
                blocks = [heap.put(palette_of(each)) for each in used.tolist()]
                tasks["palette"] = np.array([each.address for each in blocks])[which]
            dispatches = []
            for chunk, bands, buffers in work:
                if some := _overlap(bands, start, stop):
                    own, pixels = tasks[some.start - start :][: len(some)], self._pixels[some]
                    own["start"] = pixels - chunk.first
                    own["picture_start"] = pixels - self._pixels[bands.start]
                    arguments = own, own["camera"], buffers, chunk.size, channel
                    dispatches.append(Dispatch(("views", entry), *arguments))
            self._gpu.submit(dispatches)

        if work:
            self._gpu.in_parts(work[0][1].start, work[-1][1].stop, submit)


def _overlap(bands: range, start: int, stop: int) -> range:
    return range(max(bands.start, start), min(bands.stop, stop))
