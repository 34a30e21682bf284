"""What the eyes of one batch make of their targets, and what can be told without a picture."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from keeneye.core import thread_pool
from keeneye.core.arrays import Bools, Ints, Records
from keeneye.core.cached_property import lazy
from keeneye.percepts.evidence import Concern
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.kinds import Sought
from keeneye.percepts.seal import NEWS_RANGE, Remembered
from keeneye.render.difference.broad_phase import Candidates, find_jobs
from keeneye.render.difference.jobs import JOB, NO_JOBS, OBJECT
from keeneye.render.queries.noticing import view_scratch
from keeneye.render.queries.remembered import Survey, find_unchanged
from keeneye.scene.frame_log import Interval
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.diff_stages import Watching, judge, largest_size
from keeneye.senses.glare import Glare, add_to_jobs, foes_lamps, glares_of
from keeneye.senses.light_cues import light_changes_in, light_cues
from keeneye.senses.movement_cues import movement_cues, movers_since
from keeneye.senses.noise import MILD_NOISE, is_noisy
from keeneye.senses.targets import (
    TargetSet,
    keenness_table,
    objects_of_kinds,
    target_set,
    targets_sought,
)
from keeneye.senses.unrest import Onlookers
from keeneye.spatial.tlas import CLEAR_LAYER, INSTANCE

_SURVEY_PIXELS = 1500  # Drawing this many takes about as long as one eye's survey.


class Judgement:
    """The arguments are as for `sense`.

    Attributes:
        jobs: A `JOB` for each eye and each target that the broad phase did not rule out.
        changes: By eye, the `EVIDENCE` of the movements and changes of light that it has noticed.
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
        self.jobs, self.changes = NO_JOBS, dict[int, bytes]()
        self._weighed: dict[tuple[int, int], float] = {}
        self._glares: list[Glare] = []

    def judge(self, concerns: Mapping[int, Concern], threads: int | None) -> Bools:
        """Judges the targets for every eye, and says which are stirred."""
        targets = self.targets
        if len(targets.records):
            watchers = self._judging(np.arange(len(self.eyes), dtype=np.int32))
            candidates = Candidates(targets.records, targets.rows)
            self.jobs = find_jobs(self.frame, self.eyes, watchers, candidates, threads)
        if not len(self.jobs):
            return np.zeros(len(self.eyes), bool)
        if concerns:
            pairs = zip(
                self.jobs["eye"].tolist(), self.frame.ids[self.jobs["row"]].tolist(), strict=True
            )
            self.jobs["deferred"] = [
                eye in concerns and target in concerns[eye].settled for eye, target in pairs
            ]
        return judge(self._watching(threads), targets, self.jobs)

    def notice_changes(self, intervals: Sequence[Interval], threads: int | None) -> list[int]:
        """Fills in `changes` once the targets are judged, and returns the eyes that this stirs.

        Without foes, nothing is a cue.
        """
        if not ((self.sought.foes or self.sought.ids) and any(self.keenness)):
            return []
        movers = movers_since(self.snapshot, self.sought, self.eyes, intervals)
        switches = light_changes_in(intervals, self.sought)
        bearers = foes_lamps(self.snapshot, self.sought)
        if not (movers or switches or bearers):
            return []
        angles = [math.radians(each.periphery) if each else 0.0 for each in self.keenness]
        periphery = np.array(angles * (len(self.eyes) // len(angles)))
        onlookers = Onlookers(self.snapshot, self.sought, self.eyes, self.table, periphery, threads)
        glares = glares_of(onlookers, bearers)
        self._glares = [each for each in glares if self.keenness[each.eye % len(self.keenness)]]
        cues = [each.as_cue() for each in add_to_jobs(self._glares, self.jobs, self.table)]
        cues += movement_cues(onlookers, movers, self.jobs) + light_cues(onlookers, switches)
        for cue in sorted(cues, key=lambda each: (-each.strength, *each.position)):
            if self.keenness[cue.eye % len(self.keenness)]:
                self.changes[cue.eye] = self.changes.get(cue.eye, b"") + cue.packed()
        return [*self.changes, *[each.eye for each in self._glares]]

    def stimulus_of(self, row: int, target: int) -> float:
        """That of a deferred job, by its eye and its target's id."""
        if (row, target) not in self._weighed:
            jobs = self.jobs
            job = jobs.take(
                np.flatnonzero((jobs["eye"] == row) & (self.frame.ids[jobs["row"]] == target))
            )
            job["deferred"] = False
            judge(self._watching(1), self.targets, job)
            add_to_jobs(self._glares, job, self.table)
            body, shadow = job["stimuli"][0].tolist()
            self._weighed[row, target] = body + shadow
        return self._weighed[row, target]

    def weigh(self, row: int, jobs: Records) -> None:
        """Finishes an eye's deferred jobs, in a copy of `self.jobs`."""
        chosen = np.flatnonzero((jobs["eye"] == row) & jobs["deferred"])
        own = jobs.take(chosen)
        own["deferred"] = False
        judge(self._watching(1), self.targets, own)
        add_to_jobs(self._glares, own, self.table)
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

    def unsure_of(self, watched: Mapping[int, Remembered], threads: int | None) -> set[int]:
        """Those of these eyes, in rising order, that fail `PerceptSource.is_surely_as`."""
        unsure, groups = set(), defaultdict(list)
        for row, remembered in watched.items():
            groups[remembered.kinds].append(row)
        for kinds, rows in groups.items():
            unsure |= self._survey(kinds, rows, [watched[row] for row in rows], threads)
        if None in self.keenness or any(each.depth_noise > MILD_NOISE for each in self.keenness):
            own = ((row, self.keenness[row % len(self.keenness)]) for row in watched)
            unsure.update(row for row, each in own if not each or each.depth_noise > MILD_NOISE)
        return unsure

    def _survey(
        self,
        kinds: frozenset[str],
        rows: list[int],
        memories: list[Remembered],
        threads: int | None,
    ) -> set[int]:
        (objects, things), frame = objects_of_kinds(self.snapshot, kinds), self.frame
        if not (len(objects) or any(each.shapes for each in memories)):
            return set()
        watchers, near = np.array(rows, np.int32), bytearray(self.eyes.tobytes())
        eyes = np.frombuffer(near, self.eyes.dtype)
        np.minimum(eyes["far"], NEWS_RANGE, out=eyes["far"])
        in_range = find_jobs(frame, eyes, watchers, Candidates(objects, things, False), threads)
        known = np.frombuffer(bytearray().join([each.instances for each in memories]), INSTANCE)
        starts = np.array([0, *accumulate([len(each.shapes) for each in memories])])
        sighted, unsure = np.full(len(known), -1, np.int32), np.empty(len(rows), bool)
        tables = self.eyes, self.table, self.jobs, in_range, self.targets.rows, things
        survey = Survey(*tables, watchers, known, starts, sighted, unsure)
        nodes, lighting = max([each.most_nodes for each in memories]), frame.lighting()

        def work(start: int, stop: int) -> None:
            addresses = *view_scratch(frame, *self.size, nodes), frame.tlas, lighting
            find_unchanged(addresses, (*survey,), self.targets.rows.copy(), start, stop)

        count = len(rows)
        thread_pool.deal(
            work, count, thread_pool.thread_count(threads, count, count * _SURVEY_PIXELS)
        )
        if len(found := (sighted >= 0).nonzero()[0]):
            owners = starts.searchsorted(found, "right") - 1
            places = owners.tolist(), (found - starts[owners]).tolist(), sighted[found].tolist()
            for owner, index, row in zip(*places, strict=True):
                # With noise, what is in sight may seem to have moved.
                noisy = is_noisy(self.keenness[rows[owner] % len(self.keenness)])
                if noisy or not self.snapshot.appears_as(row, *memories[owner].looks[index]):
                    unsure[owner] = True
        return set(watchers[unsure].tolist())

    def _judging(self, rows: Ints) -> Ints:
        """Those of these eyes that have a keenness."""
        return (
            rows if all(self.keenness) else rows[self.table["judges"].take(rows, mode="wrap") != 0]
        )

    def _watching(self, threads: int | None) -> Watching:
        return Watching(self.snapshot, self.eyes, self.table, self.size, threads)
