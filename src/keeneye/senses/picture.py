"""One eye's picture of what it noticed, and the fields of its percept that follow from that."""

import functools
import math
import struct
from collections.abc import Callable, Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keeneye.core.arrays import Bools, Floats, Ints, frozen_copy, read_only
from keeneye.jit.simd import LANES
from keeneye.percepts.attachments import PerceptAttachments
from keeneye.percepts.cue import Cue
from keeneye.percepts.evidence import (
    CAUSE_NAMES,
    EVIDENCE,
    SETTLED,
    kind_named,
)
from keeneye.percepts.eye import Eye, eye_of
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.seal import Columns
from keeneye.percepts.sighting import SightingTable
from keeneye.render.draw_views import render
from keeneye.render.motion_colors import encode_motion
from keeneye.render.queries.noticed_views import (
    FLIPS,
    PIXELS,
    ROWS_OF_EVIDENCE,
    SIGHTINGS,
    NoticedViews,
    absent_in,
    grades_at,
)
from keeneye.render.queries.occlusion_query import Backdrop, ids_in_view
from keeneye.render.raster.framebuffer import VisibilityBuffer
from keeneye.render.shading.light_mask import READABLE
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.judgement import Judgement
from keeneye.senses.noise import noisy_depth, noisy_velocity

# The target and the strength of a row of `EVIDENCE`.
_STIMULUS = struct.Struct(f"=8xqd{EVIDENCE.itemsize - 24}x")
_STRENGTH, _STRENGTH_AT = struct.Struct("=d"), 16


class Rendering(NamedTuple):
    """How the channels of a batch's percepts are made."""

    channels: frozenset[str]
    seed: int
    make_view: Callable[[Eye, Snapshot, VisibilityBuffer], Any]  # `View`, which derives them


def with_strengths(rows: bytearray, settled: Set[int], batch: Judgement, eye: int) -> bytes:
    """An eye's `EVIDENCE`, with the strengths that were deferred or are settled filled in."""
    for index, (target, strength) in enumerate(list(_STIMULUS.iter_unpack(rows))):
        at = index * EVIDENCE.itemsize + _STRENGTH_AT
        if target in settled and strength:
            _STRENGTH.pack_into(rows, at, SETTLED)
        elif math.isnan(strength):
            _STRENGTH.pack_into(rows, at, batch.stimulus_of(eye, target))
    return bytes(rows)


def _cues_of(evidence: bytes) -> list[Cue]:
    rows = np.frombuffer(evidence, EVIDENCE)
    columns = (rows[name].tolist() for name in ("position", "strength", "radius", "cause", "tag"))
    return [
        Cue(position, strength, radius=radius, cause=CAUSE_NAMES[cause], tag=kind_named(tag))
        for position, strength, radius, cause, tag in zip(*columns, strict=True)
    ]


class Picture:
    """The part of a run that lies between two rows of its `starts`."""

    def __init__(
        self,
        batch: Judgement,
        rendering: Rendering,
        row: int,
        place: tuple[NoticedViews, list[int], list[int]],
    ) -> None:
        self._batch, self._rendering, self._row = batch, rendering, row
        self._run, self._start, self._end = run, start, end = place
        self._keenness: Keenness | None = batch.keenness[row % len(batch.keenness)]
        self._sighted = slice(start[SIGHTINGS], end[SIGHTINGS])
        self._labels: list[tuple[int, int, int, float]] = run.labels[self._sighted].tolist()
        self._columns: Columns | None = None
        self._view: Any = None
        self._depth: Floats | None = None

    def read(self, name: str) -> Any:
        """A field of `Percept`, other than the eye."""
        match name:
            case "_attachments":
                return self._attachments()
            case "cues":
                return tuple(_cues_of(self._rows()[len(self._labels) * EVIDENCE.itemsize :]))
            case "stimuli":
                return dict(list(_STIMULUS.iter_unpack(self.evidence()))[: len(self._labels)])
            case "sightings":
                (ids, kinds, told, _), records = self.columns(), self._run.sightings[self._sighted]
                return SightingTable(records, [None] * len(ids), kinds, told).sightings()
            case "depth":
                return frozen_copy(self.depth())
            case "ids":
                return frozen_copy(self._shaped(self._run.ids))
            case "readable":
                height, width = self._shaped(self._run.ids).shape
                if self._keenness is None:
                    return _everywhere(width, height)
                pixels = np.arange(width * height, dtype=np.int32).reshape(height, width)
                return frozen_copy(self.readable_at(pixels))
        if name not in self._rendering.channels:
            return None
        if name in ("velocity", "dynamic") and self._keenness and self._keenness.velocity_noise:
            view, noise = self._as_view(), self._keenness.velocity_noise
            eye, seed = self._batch.eyes[self._row :], self._rendering.seed
            velocity = noisy_velocity(view.velocity, view.ids, eye, noise, seed)
            return frozen_copy(encode_motion(velocity, view.eye) if name == "dynamic" else velocity)
        return frozen_copy(self._color() if name == "color" else getattr(self._as_view(), name))

    def depth(self) -> Floats:
        """The field, without a copy."""
        if self._depth is None:
            depth = self._shaped(self._run.depth)
            if self._keenness and (noise := self._keenness.depth_noise):
                depth = noisy_depth(
                    depth, self._batch.eyes[self._row :], noise, self._rendering.seed
                )
            self._depth = depth
        return self._depth

    def columns(self) -> Columns:
        if self._columns is None:
            ids, kinds = (
                [each[0] for each in self._labels],
                [kind_named(each[2]) for each in self._labels],
            )
            told = list(map(self._batch.snapshot.properties, ids, kinds))
            self._columns = ids, kinds, told, [each[3] for each in self._labels]
        return self._columns

    def evidence(self, settled: Set[int] = frozenset()) -> bytes:
        """As `Percept._evidence`."""
        return with_strengths(bytearray(self._rows()), settled, self._batch, self._row)

    def readable_at(self, pixels: NDArray[Any]) -> Bools:
        """As `Percept._readable_at`."""
        flat, batch, row = np.array(pixels, np.int32).ravel(), self._batch, self._row
        if len(flat) and flat.view(np.uint32).max() >= self._end[PIXELS] - self._start[PIXELS]:
            raise IndexError("a pixel is outside the picture")
        if self._keenness is None:
            return np.ones(pixels.shape, bool)
        eye, keenness = batch.eyes[row:], batch.table[row % len(batch.table) :]
        grades = grades_at(batch.frame, self._absent(), eye, keenness, self._buffer(), flat)
        readable: Bools = grades == READABLE
        return readable.reshape(pixels.shape)

    def _rows(self) -> bytes:
        """Its `EVIDENCE`, with the changes that the eye has noticed among its cues."""
        span = slice(self._start[ROWS_OF_EVIDENCE], self._end[ROWS_OF_EVIDENCE])
        rows: bytes = self._run.evidence[span].tobytes()
        if (changes := self._batch.changes.get(self._row)) is None:
            return rows
        split = len(self._labels) * EVIDENCE.itemsize
        cues = np.frombuffer(rows[split:] + changes, EVIDENCE)
        return rows[:split] + cues.take((-cues["strength"]).argsort(kind="stable")).tobytes()

    def _attachments(self) -> PerceptAttachments:
        batch, keenness, instances = self._batch, self._keenness, self._run.instances
        own = np.frombuffer(instances[self._sighted].tobytes(), instances.dtype)
        shapes = tuple([batch.frame.shapes[each[1]] for each in self._labels])
        colors = tuple(batch.snapshot.class_colors.items())
        if keenness is None:
            return PerceptAttachments(own, shapes, colors)
        shown: frozenset[int] = frozenset()
        clear = batch.see_through[0]
        if len(unlit := self._unlit()):
            clear = np.concatenate([clear, batch.frame.instances.take(unlit)], dtype=clear.dtype)
        if len(clear):
            backdrop = Backdrop(
                batch.eyes[self._row :], self._shaped(self._run.depth), self.readable_at
            )
            shown = ids_in_view(backdrop, clear, batch.frame.most_nodes)
        noise, recognition = keenness.depth_noise, keenness.recognition
        return PerceptAttachments(own, shapes, colors, noise, recognition, shown)

    def _unlit(self) -> Ints:
        """The rows of the things that were left out for lack of light. Others were left out because
        an unrecognised target wholly hid them."""
        batch, rows = self._batch, self._run.flips[self._start[FLIPS] : self._end[FLIPS]]
        if len(rows) and len(rows := rows[~batch.targets.rows[rows]]):
            jobs = batch.jobs
            if ((jobs["eye"] == self._row) & jobs["screens"] & ~jobs["recognized"]).any():
                whole = render([batch.frame], batch.eyes[self._row : self._row + 1], 1).picture(0)
                rows = rows[np.isin(batch.frame.ids[rows], whole.ids[: len(whole.ids) - LANES])]
        return rows

    def _color(self) -> Floats:
        keenness, batch = self._keenness, self._batch
        if keenness is None:
            return read_only(self._as_view().color)  # type: ignore[no-any-return]
        frame, buffer = batch.frame.hiding(np.flatnonzero(self._absent())), self._buffer()
        if keenness.dark:  # The picture has lost its dark pixels, which still have a colour.
            buffer = render([frame], batch.eyes[self._row : self._row + 1], 1).picture(0)
        snapshot = batch.snapshot._replace(frame=frame)
        view = self._rendering.make_view(self._as_view().eye, snapshot, buffer)
        color: Floats = np.maximum(view.color, np.float32(keenness.dark))
        return color

    def _as_view(self) -> Any:
        """Its frame leaves nothing out, which matters only to light."""
        if self._view is None:
            eye = eye_of(self._batch.eyes[self._row : self._row + 1].tobytes())
            self._view = self._rendering.make_view(eye, self._batch.snapshot, self._buffer())
        return self._view

    def _absent(self) -> Bools:
        """The rows of the frame that were left out."""
        absent = absent_in(self._batch.frame, self._batch.targets.rows)
        for row in self._run.flips[self._start[FLIPS] : self._end[FLIPS]].tolist():
            absent[row] = not absent[row]
        return absent

    def _buffer(self) -> VisibilityBuffer:
        run, span = self._run, slice(self._start[PIXELS], self._end[PIXELS] + LANES)
        return VisibilityBuffer(run.depth[span], run.ids[span], run.triangle_ids[span])

    def _shaped(self, plane: NDArray[Any]) -> NDArray[Any]:
        own = plane[self._start[PIXELS] : self._end[PIXELS]]
        return own.reshape(-1, self._batch.eyes["width"][self._row])


@functools.lru_cache(maxsize=8)
def _everywhere(width: int, height: int) -> Bools:
    """Percepts can share it, since an array over `bytes` cannot be made writable."""
    return np.frombuffer(b"\1" * (width * height), np.bool_).reshape(height, width)
