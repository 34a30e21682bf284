"""What the eyes of one batch make of their targets, and what can be told without a picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from keeneye.core.arrays import Bools, Ints, Records
from keeneye.core.cached_property import lazy
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.kinds import Sought
from keeneye.percepts.seal import NEWS_RANGE, Remembered
from keeneye.render.difference.broad_phase import Candidates, find_jobs
from keeneye.render.difference.jobs import JOB, NO_JOBS, OBJECT
from keeneye.render.queries.noticing import view_scratch
from keeneye.render.queries.remembered import UNCERTAIN, Survey, find_unchanged
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.diff_stages import Watching, judge, largest_size
from keeneye.senses.noise import is_noisy
from keeneye.senses.targets import (
    TargetSet,
    keenness_table,
    objects_of_kinds,
    target_set,
    targets_sought,
)
from keeneye.spatial.tlas import CLEAR_LAYER


class Judgement:
    """The arguments are as for `sense`.

    Attributes:
        jobs: A `JOB` for each eye and each target that the broad phase did not rule out.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        eyes: Records,
        keenness: Keenness | Sequence[Keenness | None] | None,
        sought: Sought,
    ) -> None:
        # A light may lead back to its world, which would then be kept for ever.
        self.snapshot = snapshot._replace(disguised=True, lighting=())
        self.frame, self.eyes, self.sought = snapshot.frame, eyes, sought
        shared = keenness is None or isinstance(keenness, Keenness)
        self.keenness: list[Any] = [keenness] if shared else list(keenness) or [None]  # type: ignore[arg-type]
        self.table = keenness_table(self.keenness, self.frame.environment.display)
        self.targets, self.size = targets_sought(snapshot, sought), largest_size(eyes)
        self.jobs = NO_JOBS
        self._weighed: dict[tuple[int, int], float] = {}
        self._surveys: dict[frozenset[str], tuple[tuple[Any, ...], set[int]]] = {}

    def judge(self, weigh: Bools | None, threads: int | None) -> Bools:
        """Judges the targets for every eye, and says which are stirred."""
        targets = self.targets
        if len(targets.records):
            watchers = self._judging(np.arange(len(self.eyes), dtype=np.int32))
            candidates = Candidates(targets.records, targets.rows)
            self.jobs = find_jobs(self.frame, self.eyes, watchers, candidates, threads)
        if not len(self.jobs):
            return np.zeros(len(self.eyes), bool)
        return judge(self._watching(threads), targets, self.jobs, weigh)

    def stimulus_of(self, row: int, target: int) -> float:
        """That of a deferred job, by its eye and its target's id."""
        if (row, target) not in self._weighed:
            jobs = self.jobs
            job = jobs.take(
                np.flatnonzero((jobs["eye"] == row) & (self.frame.ids[jobs["row"]] == target))
            )
            judge(self._watching(1), self.targets, job)
            body, shadow = job["stimuli"][0].tolist()
            self._weighed[row, target] = body + shadow
        return self._weighed[row, target]

    def weigh(self, row: int, jobs: Records) -> None:
        """Finishes an eye's deferred jobs, in a copy of `self.jobs`."""
        chosen = np.flatnonzero((jobs["eye"] == row) & jobs["deferred"])
        own = jobs.take(chosen)
        judge(self._watching(1), self.targets, own)
        jobs[chosen] = own

    def jobs_for_pictures(self, rows: Ints, threads: int | None) -> Records:
        """A copy of `jobs`, and for these eyes those of the objects that are wholly see-through."""
        jobs = self.jobs
        if any(self.keenness) and (objects := self.see_through[1]) is not None:
            candidates = Candidates(objects.records, objects.rows)
            more = find_jobs(self.frame, self.eyes, self._judging(rows), candidates, threads)
            judge(self._watching(threads), objects, more)
            jobs = np.concatenate([jobs, more], dtype=JOB)
            return jobs.take(jobs["eye"].argsort(kind="stable"))
        return np.frombuffer(bytearray(jobs.tobytes()), JOB) if len(jobs) else jobs

    @lazy
    def see_through(self) -> tuple[Records, TargetSet | None]:
        """The objects with see-through faces, apart from foes. And those of them that are judged
        when a picture is drawn, since they have no solid face to put them in its ids."""
        instances = self.frame.instances
        layers = instances["layers"] * instances["has_kind"]
        if not len(rows := (layers & CLEAR_LAYER).nonzero()[0]):
            return instances[:0], None
        rows = rows[~self.targets.foes[rows]]
        wholly = rows[(layers[rows] == CLEAR_LAYER) & ~self.targets.rows[rows]]
        objects = target_set(self.snapshot, wholly, OBJECT, False) if len(wholly) else None
        return instances.take(rows), objects

    def is_surely_as(self, row: int, remembered: Remembered) -> bool:
        """As `PerceptSource.is_surely_as`, for an eye that judges with mild noise at most."""
        known, frame = remembered.rows_and_ids, self.frame
        survey, may_see = self._surveys.get(remembered.kinds) or self._survey(remembered.kinds)
        if not (len(known) or row in may_see):
            return True
        addresses = (
            *view_scratch(frame, *self.size, remembered.most_nodes),
            frame.tlas,
            frame.lighting(),
        )
        listed = np.empty(len(known), np.int32)
        count = find_unchanged(addresses, survey, row, remembered.instances, known, listed)
        if count and is_noisy(self.keenness[row % len(self.keenness)]):
            return False  # What is in sight may seem to have moved.
        for at in listed[:count].tolist() if count > 0 else ():
            key, kind = int(frame.ids[at]), self.snapshot.label(at)[1]
            if not remembered.appears_as(key, kind, self.snapshot.properties(key, kind)):
                return False
        return count != UNCERTAIN

    def _survey(self, kinds: frozenset[str]) -> tuple[tuple[Any, ...], set[int]]:
        """A `Survey` as a tuple, and the eyes that may see an object of these kinds."""
        objects, things = objects_of_kinds(self.snapshot, kinds)
        everyone, candidates = (
            np.arange(len(self.eyes), dtype=np.int32),
            Candidates(objects, things, False),
        )
        near = np.frombuffer(bytearray(self.eyes.tobytes()), self.eyes.dtype)
        np.minimum(near["far"], NEWS_RANGE, out=near["far"])
        watched = find_jobs(self.frame, near, everyone, candidates, 1)
        survey = Survey(self.eyes, self.table, self.jobs, watched, self.targets.rows, things)
        return self._surveys.setdefault(kinds, ((*survey,), set(watched["eye"].tolist())))

    def _judging(self, rows: Ints) -> Ints:
        """Those of these eyes that have a keenness."""
        return (
            rows if all(self.keenness) else rows[self.table["judges"].take(rows, mode="wrap") != 0]
        )

    def _watching(self, threads: int | None) -> Watching:
        return Watching(self.snapshot, self.eyes, self.table, self.size, threads)
