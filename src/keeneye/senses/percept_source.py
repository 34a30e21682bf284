"""Answers for the percepts of a batch, and draws each picture when it is first needed."""

import functools
import math
from collections.abc import Iterable, Mapping, Set
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from keeneye.core import thread_pool
from keeneye.core.arrays import Bools, Floats, Ints, Longs, Records
from keeneye.percepts.evidence import EVIDENCE, Concern, kind_named
from keeneye.percepts.eye import eye_of
from keeneye.percepts.seal import Columns, Remembered, Seal
from keeneye.percepts.sighting import LampSighting
from keeneye.render.queries.noticed_views import (
    GLANCE,
    PIXELS_A_RUN,
    ROWS_OF_EVIDENCE,
    WHOLE,
    Lookout,
    NoticedViews,
    absent_in,
    draw_noticed,
)
from keeneye.render.raster.framebuffer import VisibilityBuffer
from keeneye.senses.judgement import Judgement
from keeneye.senses.light_cues import lamps_in_sight
from keeneye.senses.noise import is_noisy, shake_sightings
from keeneye.senses.picture import Picture, Rendering, with_strengths

# Roughly what a frame holds for each entity and for each figure, and a picture for each pixel.
_ENTITY_BYTES, _FIGURE_BYTES, _PIXEL_BYTES = 1 << 10, 1 << 14, 12

_Place: TypeAlias = tuple[NoticedViews, list[int], list[int]]  # as `draw_noticed` gives it


class BatchSource:
    """The `PerceptSource` of one batch."""

    def __init__(self, batch: Judgement, rendering: Rendering, stirred: Bools) -> None:
        self._batch, self._rendering = batch, rendering
        self._stirred: list[bool] = stirred.tolist()
        self._drawn = [True] * len(stirred)
        self._places: dict[int, _Place] = {}
        self._glances: dict[int, Records] = {}  # the evidence of each that was enough
        self._pictures: dict[int, Picture] = {}
        self._watched: Mapping[int, Remembered] = {}
        self._unsure: Set[int] = frozenset()  # of those

    def prepare(
        self,
        stirred: Bools,
        wanted: Bools,
        concerns: Mapping[int, Concern],
        watched: Mapping[int, Remembered],
        threads: int | None,
    ) -> None:
        """Works out all that is expected to be read. The arguments are as for `sense`."""
        batch, chosen = self._batch, stirred | wanted
        self._drawn = chosen.tolist()
        needed = wanted
        if watched:
            self._watched, self._unsure = watched, batch.unsure_of(watched, threads)
            if self._unsure:
                needed, unsure = wanted.copy(), list(self._unsure)
                chosen[unsure] = needed[unsure] = True
        hasty = [
            row
            for row, concern in concerns.items()
            if self._stirred[row]
            and not (needed[row] or row in batch.changes)
            and self._will_a_glance_do(concern)
        ]
        if hasty and not any(map(is_noisy, batch.keenness)):
            self._draw(np.array(hasty, np.int32), threads, GLANCE)
            chosen[list(self._glances)] = False
        if len(rows := chosen.nonzero()[0]):
            self._draw(rows.astype(np.int32), threads, WHOLE)

    def adopt(self, buffer: VisibilityBuffer) -> None:
        """Takes the picture of its only eye, which notices everything."""
        batch, rows = self._batch, np.zeros(1, np.int32)
        lookout = self._lookout(batch.jobs)
        (self._places[0],) = draw_noticed(batch.frame, lookout, rows, batch.size, None, buffer)

    def sealed(self) -> Seal:
        batch, (width, height) = self._batch, self._batch.size
        frame = _ENTITY_BYTES * len(batch.frame.ids) + _FIGURE_BYTES * len(batch.snapshot.figures)
        pictures = _PIXEL_BYTES * width * height * len(batch.eyes)  # All may yet be drawn.
        return Seal(self, batch.frame, (frame, pictures))

    def read(self, row: int, name: str) -> Any:
        if name == "eye":
            return eye_of(self._batch.eyes[row : row + 1].tobytes())
        if name == "lamps":
            return self._lamps(row)
        if name == "cues" and (row in self._glances or not self._stirred[row]):
            return ()
        return self._picture(row).read(name)

    def is_drawn(self, row: int) -> bool:
        return self._drawn[row]

    def draw_ahead(self, rows: Iterable[int], threads: int) -> None:
        if missing := sorted({row for row in rows if row not in self._places}):
            self._draw(np.array(missing, np.int32), threads, WHOLE)

    def eye_and_depth(self, row: int) -> tuple[Records, Floats]:
        return self._batch.eyes[row : row + 1], self._picture(row).depth()

    def columns(self, row: int) -> Columns:
        return self._picture(row).columns()

    def evidence(self, row: int, concern: Concern) -> bytes:
        settled, glance = concern.settled, self._glances.get(row)
        if glance is not None and self._will_a_glance_do(concern):
            return with_strengths(bytearray(glance.tobytes()), settled, self._batch, row)
        return self._picture(row).evidence(settled)

    def all_evidence(self) -> tuple[Longs, Records]:
        batch, rows = self._batch, np.flatnonzero(self._drawn)
        counts = np.zeros(len(self._drawn) + 1, np.int64)
        if self._glances or batch.changes or batch.jobs["deferred"].any():
            blocks = [self._picture(row).evidence() for row in rows.tolist()]
            counts[rows + 1] = [len(each) // EVIDENCE.itemsize for each in blocks]
        else:
            blocks, first = [], 0
            while first < len(rows):  # Each run starts where the last one ended.
                run = self._places[int(rows[first])][0]
                starts = run.starts[: 1 + np.count_nonzero(run.starts[:, 0]), ROWS_OF_EVIDENCE]
                counts[rows[first : first + len(starts) - 1] + 1] = starts[1:] - starts[:-1]
                blocks.append(run.evidence[: starts[-1]].tobytes())
                first += len(starts) - 1
        return counts.cumsum(), np.frombuffer(bytearray().join(blocks), EVIDENCE)

    def readable_at(self, row: int, pixels: NDArray[Any]) -> Bools:
        return self._picture(row).readable_at(pixels)

    def is_quiet(self, row: int, kinds: Set[str]) -> bool | None:
        keenness = self._batch.keenness
        if not self._were_sought(kinds) or (kinds and keenness[row % len(keenness)] is None):
            return None
        if not self._stirred[row]:
            return True
        if (glance := self._glances.get(row)) is None:
            return None
        return kinds.isdisjoint(map(kind_named, glance["kind"].tolist()))

    def unstirred(self, rows: Iterable[int]) -> list[int]:
        keenness, stirred = self._batch.keenness, self._stirred
        return [row for row in rows if not stirred[row] and keenness[row % len(keenness)]]

    def is_surely_as(self, row: int, remembered: Remembered) -> bool:
        if self._watched.get(row) is remembered:
            return row not in self._unsure
        return row not in self._pictures and not self._batch.unsure_of({row: remembered}, 1)

    def _lamps(self, row: int) -> tuple[LampSighting, ...]:
        """No target hides a lamp, since the eye may not have noticed it."""
        batch = self._batch
        keenness = batch.keenness[row % len(batch.keenness)]
        periphery = math.radians(keenness.periphery) if keenness else 0.0
        absent = absent_in(batch.frame, batch.targets.rows)
        return lamps_in_sight(batch.snapshot, absent, batch.eyes[row:], periphery)

    def _will_a_glance_do(self, concern: Concern) -> bool:
        return self._were_sought(concern.kinds) and concern.ids <= self._batch.targets.ids

    def _were_sought(self, kinds: Set[str] | None) -> bool:
        foes, clues, *_ = self._batch.sought
        return kinds is not None and (kinds <= foes or kinds - foes <= clues)

    def _picture(self, row: int) -> Picture:
        if (picture := self._pictures.get(row)) is None:
            if row not in self._places:
                self._draw(np.array([row], np.int32), 1, WHOLE)
            picture = Picture(self._batch, self._rendering, row, self._places[row])
            picture = self._pictures.setdefault(row, picture)
        return picture

    def _draw(self, rows: Ints, threads: int | None, extent: int) -> None:
        batch, count, (width, height) = self._batch, len(rows), self._batch.size
        jobs = batch.jobs if extent == GLANCE else batch.jobs_for_pictures(rows, threads)
        lookout, step = self._lookout(jobs), max(PIXELS_A_RUN // (width * height), 1)
        weigh = functools.partial(batch.weigh, jobs=jobs) if any(batch.keenness) else None
        keep = self._keep_glance if extent == GLANCE else self._keep_picture

        def work(start: int, stop: int) -> None:
            for first in range(start, stop, step):
                own = rows[first : min(first + step, stop)]
                places = draw_noticed(batch.frame, lookout, own, batch.size, weigh, extent=extent)
                for row, place in zip(own.tolist(), places, strict=True):
                    keep(row, place)

        if threads == 1:
            work(0, count)
        else:
            thread_pool.deal(
                work, count, thread_pool.thread_count(threads, count, count * width * height)
            )

    def _keep_picture(self, row: int, place: _Place) -> None:
        batch = self._batch
        if is_noisy(keenness := batch.keenness[row % len(batch.keenness)]):
            shake_sightings(place, batch.eyes[row:], keenness, self._rendering.seed)
        self._places[row] = place

    def _keep_glance(self, row: int, place: _Place) -> None:
        run, start, end = place
        if start != end:
            self._glances[row] = run.evidence[start[ROWS_OF_EVIDENCE] : end[ROWS_OF_EVIDENCE]]

    def _lookout(self, jobs: Records) -> Lookout:
        batch = self._batch
        return Lookout(batch.eyes, batch.table, jobs, batch.targets.rows, batch.snapshot.kind_codes)
