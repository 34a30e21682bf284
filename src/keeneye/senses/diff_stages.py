"""Runs the stages of differential rendering, for percepts and for `visibility`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from keeneye.core.arrays import Bools, Doubles, Records
from keeneye.core.cached_property import lazy
from keeneye.percepts.keenness import Keenness
from keeneye.render.difference.broad_phase import Candidates, find_jobs
from keeneye.render.difference.contrast import TALLY
from keeneye.render.difference.diff_batch import (
    COUNTS,
    MOTION,
    STILL,
    DiffBatch,
    Motion,
    find_left_out,
    measure,
)
from keeneye.render.difference.jobs import APART, FOE
from keeneye.render.difference.stimulus import MEASURES, counted_share
from keeneye.scene.entity_table import Identity
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.targets import TargetSet, is_greybox, keenness_table, target_set
from keeneye.spatial.frame import Frame

MOTION_SECONDS = 0.1
_NO_TALLIES = np.zeros(0, TALLY)


# Runs one stage on some back end. It takes the arguments of `diff_batch.measure`.
Measure: TypeAlias = Callable[..., None]


class Watching(NamedTuple):
    """Eyes, and all that is judged for them."""

    snapshot: Snapshot
    eyes: Records
    keenness: Records  # one `KEENNESS` for all the eyes, or one for each
    size: tuple[int, int]  # their greatest width and height
    threads: int | None


def judge(watching: Watching, targets: TargetSet, jobs: Records) -> Bools:
    """Finishes `jobs` in place, and says which eyes they stir.

    A job that comes marked as deferred stays so if its target is plainly recognised.
    """
    _, eyes, keenness, _, _ = watching
    measures, parts = np.zeros((len(jobs), 2), MEASURES), np.empty((len(jobs), 0), np.int32)
    stirred = np.zeros(len(eyes), bool)
    tables = jobs, measures, _NO_TALLIES, parts, stirred
    _run(watching, DiffBatch(eyes, keenness, targets.records, 0, *tables))
    return stirred


def _run(watching: Watching, batch: DiffBatch, measure: Measure = measure) -> None:
    """The frame as it just was is made only if something that moves has been noticed."""
    snapshot, _, keenness, size, threads = watching
    if not len(batch.jobs):
        return
    measure(STILL, snapshot.frame, batch, size, threads)
    if True in batch.jobs["noticed"].tolist():
        noticed, moving = batch.jobs["row"][batch.jobs["noticed"]], snapshot.moving(MOTION_SECONDS)
        if moving[noticed].any() and keenness["motion_gain"].any():
            motion = Motion(snapshot.earlier(MOTION_SECONDS), moving)
            measure(MOTION, snapshot.frame, batch, size, threads, motion)


def largest_size(eyes: Records) -> tuple[int, int]:
    """The greatest width and height."""
    return max(eyes["width"].tolist(), default=1), max(eyes["height"].tolist(), default=1)


class Subject(NamedTuple):
    """A target of `visibility`."""

    snapshot: Snapshot
    row: int

    @property
    def frame(self) -> Frame:
        return self.snapshot.frame

    @property
    def identity(self) -> Identity:
        identity: Identity = self.snapshot.identities[self.row]
        return identity

    @property
    def is_placeholder(self) -> bool:
        """Whether it has a kind but was never given a look, as in a greybox."""
        return bool(self.frame.instances["color"][self.row, 0] < 0 and is_greybox(self.identity))


class Pairing(NamedTuple):
    """Which pairs are compared, and how. The fields are as the arguments of `visibility`."""

    among: Sequence[Subject] | None = None
    paired: bool = False
    in_turn: bool = False
    apart: bool = False  # Each target is judged with none of the others there.


@dataclass(frozen=True, eq=False)
class Stimuli:
    """For each pair, the `PATCH`es that make up its stimulus."""

    body: Records
    shadow: Records
    moving_body: Records
    moving_shadow: Records
    motion_share: Doubles  # the target's share of all that moves near it
    motion_factor: Doubles  # that, times the watcher's gain
    threshold: Doubles  # the watcher's
    of_body: Doubles  # the stimulus, with its motion
    of_shadow: Doubles
    places: Doubles  # (pairs, 2, 3): the middle of each of those
    recognized: Bools

    def counted(self, patches: Records, size: Doubles | float = 1.0) -> Doubles:
        """The stimulus that one of its patches gives, were its area `size` times as large."""
        given: Doubles = patches["stimulus"] * size * counted_share(patches, self.threshold, size)
        return given

    def magnified(self, size: Doubles) -> Doubles:
        """The whole stimulus, were every area `size` times as large."""
        body = self._with_motion(self.body, self.moving_body, size)
        return body + self._with_motion(self.shadow, self.moving_shadow, size)

    def _with_motion(self, still: Records, moving: Records, size: Doubles | float) -> Doubles:
        return self.counted(still, size) + self.motion_factor * self.counted(moving, size)


class Comparison:
    """Pair i is the eye `eyes[watchers[i]]` judging `subjects[watched[i]]`, all in one snapshot.

    It counts pixels at once, and measures the stimuli when they are first read. `keenness` has one
    for all the eyes, or one for each.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        eyes: Records,
        keenness: Sequence[Keenness],
        subjects: Sequence[Subject],
        pairing: Pairing,
        threads: int | None,
        measure: Measure,
    ) -> None:
        self.subjects, self.keenness, self._measure = subjects, keenness, measure
        frame, count = snapshot.frame, len(subjects)
        table = keenness_table(keenness, frame.environment.display)
        self._watching = Watching(snapshot, eyes, table, largest_size(eyes), threads)
        rows = np.array([each.row for each in (*subjects, *(pairing.among or ()))], np.intp)
        self._targets = targets = target_set(snapshot, rows, FOE, pairing.among is not None)
        if pairing.apart:
            targets.records["group"] = APART
        candidates = Candidates(targets.records[:count], targets.rows, paired=pairing.paired)
        jobs = find_jobs(frame, eyes, np.arange(len(eyes), dtype=np.int32), candidates, threads)
        self.watchers = self.watched = np.arange(len(eyes))
        self._pairs: NDArray[np.intp] = jobs["eye"].astype(np.intp)
        if not pairing.paired:
            self.watchers, self.watched = np.indices((len(eyes), count)).reshape(2, -1)
            self._pairs = self._pairs * count + jobs["target"]
        most_parts = max([len(each.arrays.weights) for each in self._targets.parts], default=0)
        self._batch = batch = DiffBatch(
            eyes,
            table,
            targets.records,
            count * pairing.in_turn,
            jobs,
            np.zeros((len(jobs), 2), MEASURES),
            np.zeros(len(jobs), TALLY),
            np.zeros((len(jobs), most_parts), np.int32),
            np.zeros(len(eyes), bool),
        )
        if len(jobs):
            measure(COUNTS, frame, batch, self._watching.size, threads)
        self.tallies, self.parts = self._by_pair(batch.tallies), self._by_pair(batch.parts)

    @lazy
    def stimuli(self) -> Stimuli:
        """Those of a placeholder are of whichever grey gave the larger stimulus."""
        jobs = self._batch.jobs.copy()  # Two threads may get here at once.
        batch = self._batch._replace(jobs=jobs, measures=np.zeros((len(jobs), 2), MEASURES))
        _run(self._watching, batch, self._measure)
        chosen = batch.measures.reshape(-1).take(2 * np.arange(len(jobs)) + jobs["painted"])
        measures, share = self._by_pair(chosen), np.ones(len(self.watchers))
        share[self._pairs] = chosen["motion_share"]
        keenness = batch.keenness.take(self.watchers % len(batch.keenness))
        return Stimuli(
            measures["body"],
            measures["shadow"],
            measures["moving_body"],
            measures["moving_shadow"],
            share,
            keenness["motion_gain"] * share,
            keenness["threshold"],
            self._by_pair(jobs["stimuli"][:, 0]),
            self._by_pair(jobs["stimuli"][:, 1]),
            self._by_pair(jobs["places"]),
            self._by_pair(jobs["recognized"]),
        )

    def left_out_of(self, pair: int) -> list[int]:
        """The rows of the other targets that a pair was judged without."""
        batch, frame, eye = self._batch, self._watching.snapshot.frame, int(self.watchers[pair])
        absent, index = np.zeros(len(frame.instances), bool), int(self.watched[pair])
        find_left_out(frame.tlas, batch.eyes[eye:], batch.targets, batch.in_turn, index, absent)
        return np.flatnonzero(absent).tolist()

    def _by_pair(self, by_job: Records) -> Records:
        """The pairs that were ruled out get zeros."""
        values = np.zeros((len(self.watchers), *by_job.shape[1:]), by_job.dtype)
        values[self._pairs] = by_job
        return values
