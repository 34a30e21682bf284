"""A batch of visibility buffers on the device, and the channels derived from them there."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keeneye.core.arrays import Floats, Ints, Records
from keeneye.render.camera import axes_of_each
from keeneye.render.gpu import records, shaders
from keeneye.render.gpu.device import Dispatch, Lease, groups_over, the_gpu
from keeneye.render.gpu.readback import BufferSpan, new_array
from keeneye.render.gpu.records import converted, fill
from keeneye.render.gpu.shaders import CHANNELS, PACKERS, TILE, Shader
from keeneye.render.gpu.upload import lights_of, sent_frames
from keeneye.spatial.frame import Frame

# A view is drawn in bands of rows that have at most this many pixels, or fewer if the device's
# buffers are small. A chunk has the bands that start in one such span.
SPAN = 1 << 23
IDS = 1  # the number of that plane
_WORTH_PACKING = 1 << 21  # ids, whose bytes then save more time than a dispatch takes
_LIT = ("color", "radiance")
_ONE_TASK = np.zeros(1, records.SCENE)
_BYTE, _INT, _FLOAT = map(np.dtype, (np.uint8, np.int32, np.float32))


class _Chunk(NamedTuple):
    bands: range
    first: int  # pixel, in the whole batch
    size: int
    planes: Lease


class _Piece(NamedTuple):
    """Some bands of a chunk."""

    chunk: _Chunk
    bands: range
    start: int  # pixel, in the chunk
    size: int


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

        span = min(SPAN, self._gpu.most_bytes // 24)
        rows = np.maximum(span // widths, 1)
        self._first_bands = np.append(0, np.cumsum(-(-heights // rows)))
        self._views = views = np.repeat(np.arange(len(eyes)), np.diff(self._first_bands))
        tops = (np.arange(len(views)) - self._first_bands[views]) * rows[views]
        self._tasks = tasks = np.zeros(len(views), records.VIEW_TASK)
        bands = eyes if len(views) == len(eyes) else eyes[views]
        tasks["camera"], tasks["scene"]["owner"] = cameras_of(bands), bands["owner"]
        tasks["camera"]["top"] += tops
        tasks["camera"]["height"] = np.minimum(rows[views], heights[views] - tops)
        tasks["slack"] = 1e-6 * (widths + heights)[views]  # as `camera_of` gives
        fill(tasks, "base", bands["position"])
        fill(tasks, "max_speed", bands["max_speed"])

        self._pixels = pixels = np.append(0, np.cumsum(widths[views] * tasks["camera"]["height"]))
        ends = [*np.flatnonzero(np.diff(pixels[:-1] // span, prepend=-1)).tolist(), len(views)]
        with self._gpu.working():
            self._chunks = []
            for own in map(range, ends, ends[1:]):
                first, last = pixels[[own.start, own.stop]].tolist()
                tasks["start"][own.start : own.stop] = pixels[own.start : own.stop] - first
                size = last - first
                self._chunks.append(_Chunk(own, first, size, self._gpu.lease(12 * size)))
            passes = [Shader("raster", "draw_tile"), Shader("views", "draw_panorama")]
            if not eyes["panorama"].any():
                passes.pop()
            self._run(passes, self._pieces(range(len(eyes))))

    def planes(self, numbers: Sequence[int], views: range) -> Ints:
        """A row for each number: the bits of depth, the entity ids or the triangle ids of some
        views, end to end."""
        out = new_array((len(numbers), self._size_of(views)), _INT)
        are_small = all(not len(each.ids) or each.ids[-1] < 256 for each in self._frames)

        def spans() -> Iterator[BufferSpan]:
            for number in numbers:
                for chunk, _, start, size in self._pieces(views):
                    span = BufferSpan(chunk.planes.buffer, number * chunk.size + start, size, _INT)
                    is_packed = number == IDS and are_small and size >= _WORTH_PACKING
                    yield self._packed("pack_ids", span) if is_packed else span

        with self._gpu.working():
            self._gpu.read(spans(), out)
        return out

    def channel(
        self, name: str, views: range, palette_of: Callable[[int], Floats], as_bytes: bool = False
    ) -> NDArray[Any]:
        """One of `CHANNELS` for some views, end to end, as (pixels, 3). Only "static" asks for the
        palette of each frame: the colours of a floor, a wall and a ceiling, and of each row."""
        out = new_array((self._size_of(views), 3), _BYTE if as_bytes else _FLOAT)
        with self._gpu.working():
            spans = self.derived(name, views, palette_of)
            self._gpu.read((self._packed("pack_colors", e) if as_bytes else e for e in spans), out)
        return out

    def derived(
        self, name: str, views: range, palette_of: Callable[[int], Floats] | None = None
    ) -> Iterator[BufferSpan]:
        """Queues a channel piece by piece. Each span holds until the next is asked for."""
        passes = [Shader("views", "derive_channel")]
        if name in _LIT:
            shade = Shader("views", "shade_picture", lights_of(self._frames))
            passes = [Shader("raster", "find_layers"), shade]
        pieces = self._pieces(views)
        picture = self._gpu.lease(12 * max([each.size for each in pieces], default=1))
        for piece in pieces:
            self._run(passes, [piece], picture, name, palette_of if name == "static" else None)
            yield BufferSpan(picture.buffer, 0, 3 * piece.size, _FLOAT)

    def _size_of(self, views: range) -> int:
        return self.starts[views.stop] - self.starts[views.start]

    def _pieces(self, views: range) -> list[_Piece]:
        """One for each chunk that has some of these views."""
        (first, last), pieces = self._first_bands[[views.start, views.stop]].tolist(), []
        for chunk in self._chunks:
            if bands := _overlap(chunk.bands, first, last):
                start, stop = self._pixels[[bands.start, bands.stop]].tolist()
                pieces.append(_Piece(chunk, bands, start - chunk.first, stop - start))
        return pieces

    def _packed(self, function: str, span: BufferSpan) -> BufferSpan:
        """Queues the making of a byte from each word. They hold until the next lease."""
        words = -(-span.length // 4)
        packed, groups = self._gpu.lease(4 * words), (-(-words // PACKERS), 1)
        buffers, numbers = (span.buffer, packed.buffer), (words, span.first, 0)
        dispatch = Dispatch(Shader("pack", function), _ONE_TASK, groups, buffers, numbers)
        self._gpu.in_parts(0, 1, lambda *_: self._gpu.submit([dispatch]))
        return BufferSpan(packed.buffer, 0, span.length, _BYTE)

    def _run(
        self,
        passes: Sequence[Shader],
        pieces: Sequence[_Piece],
        picture: Lease | None = None,
        channel: str = CHANNELS[0],
        palette_of: Callable[[int], Floats] | None = None,
    ) -> None:
        """Runs each pass on each piece."""
        heap, frames, tasks = self._gpu.heap, self._frames, self._tasks

        def submit(start: int, stop: int) -> None:
            views = self._views[start:stop]
            used = range(1) if len(frames) == 1 else range(views[0], views[-1] + 1)
            which = views % len(frames) - used.start
            sent = sent_frames(heap, frames[used.start : used.stop], channel in _LIT)
            tasks["scene"]["tlas"][start:stop] = np.array([each.tlas for each in sent])[which]
            if palette_of:
                palettes = [palette_of(each) for each in used]
                sizes, block = [e.size for e in palettes], heap.put(np.concatenate(palettes))
                tasks["palette"][start:stop] = block.address + np.cumsum([0, *sizes])[which]
            dispatches = []
            for chunk, bands, first, _ in pieces:
                if some := _overlap(bands, start, stop):
                    own = tasks[some.start : some.stop]
                    buffers = chunk.planes.buffer, *([picture.buffer] if picture else [])
                    numbers = chunk.size, first, CHANNELS.index(channel)
                    for shader in passes:
                        tile = shaders.RASTER_TILE if shader.module == "raster" else (TILE, TILE)
                        groups = groups_over(own["camera"], *tile)
                        dispatches.append(Dispatch(shader, own, groups, buffers, numbers))
            self._gpu.submit(dispatches)

        if pieces:
            self._gpu.in_parts(pieces[0].bands.start, pieces[-1].bands.stop, submit)


def _overlap(bands: range, start: int, stop: int) -> range:
    return range(max(bands.start, start), min(bands.stop, stop))
