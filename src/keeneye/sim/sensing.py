"""The senses of the characters that are due to think, in batches, and the moments made of them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from keeneye.body.body_table import BodyTable
from keeneye.core import thread_pool
from keeneye.core.arrays import Triple
from keeneye.core.settings import unchecked
from keeneye.mind.guard import Guard
from keeneye.percepts.batch import PerceptBatch
from keeneye.percepts.cue import Cue
from keeneye.percepts.evidence import Concern
from keeneye.percepts.eye import EYE
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.kinds import Sought
from keeneye.percepts.moment import Moment
from keeneye.percepts.seal import Remembered
from keeneye.scene.frame_log import FrameLog
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.hearing import Occlusion
from keeneye.senses.sense import sense
from keeneye.sim.character import Character
from keeneye.sim.level_events import WatchedScene
from keeneye.sim.sound_log import SoundLog
from keeneye.sim.turns import Turns

_EYES_WORTH_A_THREAD = 32


def is_crowd(eyes: int, threads: int) -> bool:
    """Whether there are enough for each of several threads to take a share."""
    return threads > 1 and eyes >= _EYES_WORTH_A_THREAD * threads


def get_ahead(snapshot: Snapshot, last: Snapshot | None) -> None:
    """Has another thread make what the senses needed of the `last` snapshot, while this one
    prepares a crowd's moments. They make for themselves whatever is not ready."""
    pasts = list(last.pasts) if last else []

    def work() -> None:
        snapshot.frame.lighting()
        for seconds in pasts:
            snapshot.earlier(seconds).lighting()

    thread_pool.in_background(work)


class _Cohort(NamedTuple):
    """Characters that have the same targets and channels, and the arguments of `sense` for them."""

    members: list[int]
    keenness: list[Keenness | None]
    draw: list[bool]
    concerns: dict[int, Concern]
    watched: dict[int, Remembered]


class Moments:
    """Those of some characters at one time. Each is made only if it is asked for.

    Hold the table's lock to make it. `sense` needs no lock, and reads nothing that a mind changes.
    """

    def __init__(
        self,
        bodies: BodyTable,
        characters: Sequence[Character],
        turns: Turns,
        time: float,
        threads: int,
    ) -> None:
        self._time, self.characters, self._threads = time, characters, threads
        # Waking a thread can take as long as several views. So in a crowd each takes a share of
        # the eyes through every stage.
        self._shares = shares = threads if is_crowd(len(characters), threads) else 1
        slots = np.array([each._body._slot for each in characters], np.int32)
        lenses = np.frombuffer(b"".join([each._lens._row for each in characters]), EYE)
        self._eyes, self._motions = bodies.eyes(slots, lenses), bodies.motions(slots)
        bumped = self._motions[:, -1].nonzero()[0].tolist()
        self._bumps = {index: bodies.bumps(slots[index]) for index in bumped}
        self._stats = {index: dict(e.stats) for index, e in enumerate(characters) if e.stats}
        self.touches: dict[int, tuple[Cue, ...]] = {}
        self._groups: defaultdict[tuple[tuple[Sought, frozenset[str]], int], _Cohort]
        self._groups = defaultdict(lambda: _Cohort([], [], [], {}, {}))
        self._late = turns.late
        for index, (each, turn) in enumerate(zip(characters, turns.planned, strict=True)):
            members, keenness, draw, concerns, watched = self._groups[each._wants, index % shares]
            if each._suspicion is not None and each._suspicion._state.level == "alert":
                concerns[len(members)] = each._suspicion._state.concern(time)
            looks = turn == "due" and index not in turns.late
            if not (looks or turn == "always"):
                watched[len(members)] = cast(Guard, each._mind)._watched()
            members.append(index)
            keenness.append(each._keen)
            # On one thread, a picture may as well be drawn when its mind reads it.
            is_read = turn == "always" and (threads > 1 or each._keen is not None)
            draw.append(is_read or looks or index in self._bumps)

    def sense(
        self,
        snapshot: Snapshot,
        frames: FrameLog,
        log: SoundLog,
        seed: int,
        occlusion: Occlusion | None,
    ) -> None:
        """The senses mix `seed` with each eye's position."""
        count, groups = len(self.characters), self._groups
        self._batches: list[PerceptBatch] = [cast(PerceptBatch, None)] * count
        self._rows, self._quiet = [0] * count, dict[int, Remembered]()

        def hear() -> None:
            self._heard = log.hear(snapshot, self.characters, self._eyes, seed, occlusion)

        def run(start: int, stop: int) -> None:
            for task in tasks[start:stop]:
                task()

        tasks: list[Callable[[], None]] = [
            partial(self._see, snapshot, frames, seed, *wants, group)
            for (wants, _), group in groups.items()
        ]
        tasks.append(hear)
        thread_pool.deal(run, len(tasks), self._shares)
        for index in (*self._heard.sounds, *self.touches):
            self._quiet.pop(index, None)
        del self._groups

    def _see(
        self,
        snapshot: Snapshot,
        frames: FrameLog,
        seed: int,
        sought: Sought,
        channels: frozenset[str],
        group: _Cohort,
    ) -> None:
        members, keenness, draw, concerns, watched = group
        eyes = self._eyes if len(self._groups) == 1 else self._eyes.take(members)
        owners = eyes["owner"].tolist() if sought.foes and any(keenness) else []
        batch = sense(
            snapshot,
            eyes,
            sought,
            keenness[0] if keenness.count(keenness[0]) == len(keenness) else keenness,
            channels,
            seed,
            self._threads // self._shares,
            np.array(draw),
            concerns,
            watched,
            frames.intervals(owners),
        )
        frames.note_looks(owners, eyes)
        for row, index in enumerate(members):
            self._batches[index], self._rows[index] = batch, row
        for row in batch.unstirred(watched):
            self._quiet[members[row]] = watched[row]

    def rests(self, index: int) -> bool:
        """Lets a guard go without this thought, if it has no news and would only go on as it is."""
        if (watched := self._quiet.get(index)) is None or index in self._late:
            return False
        character = self.characters[index]
        guard, batch, row = character._mind, self._batches[index], self._rows[index]
        if not isinstance(guard, Guard) or guard._slow_work.rest is None:
            return False
        # Hidden things may have spoilt the proof, and must not decide whether the guard thinks.
        is_proved = guard._watched() is watched and batch.is_surely_as(row, watched)
        if not is_proved and guard.memory._has_news(batch[row], watched.kinds):
            return False
        motion, messages = self._motions[index].tolist(), self._heard.messages.get(index, ())
        return guard._rests_through(self._time, motion, character._body._intent, messages)

    def scene(self, index: int, snapshot: Snapshot, frames: FrameLog | None) -> WatchedScene:
        character = self.characters[index]
        past = (
            [each.to_keep() for each in frames.intervals([character._entity.id])] if frames else ()
        )
        own = character._keen, character._wants[0], past
        return WatchedScene(snapshot, self._eyes, index, *own)

    def picture(self, index: int) -> tuple[PerceptBatch, int]:
        """The batch and the row of a character's percept."""
        return self._batches[index], self._rows[index]

    def mouth(self, index: int) -> Triple:
        """Where a character's speech comes from."""
        x, y, z = self._eyes["position"][index].tolist()
        return x, y, z

    def __getitem__(self, index: int) -> Moment:
        x, y, z, yaw, east, north, up, _ = self._motions[index].tolist()
        return unchecked(
            Moment,
            time=self._time,
            percept=self._batches[index][self._rows[index]],
            position=(x, y, z),
            yaw=yaw,
            velocity=(east, north, up),
            build=self.characters[index]._body.build,
            bumps=self._bumps.get(index, ()),
            sounds=self._heard.sounds.get(index, ()),
            touches=self.touches.get(index, ()),
            messages=self._heard.messages.get(index, ()),
            stats=self._stats.get(index) or {},
        )
