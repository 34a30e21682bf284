"""`perceive`: judges the targets, and builds each watcher's percept from what it noticed."""

import contextlib
import itertools
import math
from collections.abc import Hashable, Iterable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from keeneye.core import checks
from keeneye.core.arrays import Records
from keeneye.core.errors import InputError
from keeneye.core.thread_pool import thread_count
from keeneye.percepts.eye import Eye, Eyes, rows_of
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.kinds import Sought, Watcher, checked_kinds, listed, refuse_slips
from keeneye.percepts.percept import DEFAULT_CHANNELS, Percept, checked_channels
from keeneye.scene.entity import Entity
from keeneye.scene.frame_log import FrameLog, Interval
from keeneye.scene.snapshot import Snapshot, snapshot_of
from keeneye.scene.world import World
from keeneye.senses.eye_owner import with_owners
from keeneye.senses.see import checked_eyes, checked_worlds
from keeneye.senses.sense import sense
from keeneye.senses.visibility import checked_keenness, subjects_of


def perceive(
    world: World,
    eyes: Eye | Iterable[Eye] | Eyes,
    targets: Entity | str | Iterable[Entity | str] | Watcher,
    *,
    keenness: Keenness | Iterable[Keenness] | None = None,
    channels: Iterable[str] = DEFAULT_CHANNELS,
    seed: int = 0,
    threads: int | None = None,
) -> list[Percept]:
    """Returns one percept for each eye, of what that watcher notices.

    Each target is judged as by `visibility`, but without the farther targets of its own kind. One
    that stands out enough to be recognised is a sighting. Any other is rendered out of the percept,
    and leaves at most one cue for its body and one for its shadow. Entities that are not targets
    are sighted wherever they show in any light or, if wholly see-through, when they are recognised.

    Movement, changes of light and a foe at the watcher's feet are cues too. They include all that
    has happened in the frames since its last percept, if that was within 2 s. A frame ends with
    `World.update`, and a watcher is known by its `Suspicion` and its eye's owner.

    Args:
        world: The world that holds the targets.
        eyes: One eye, several, or an `Eyes`.
        targets: Entities that have a kind, or kinds, or a `Suspicion`, which stands for its foes
            and clues. A clue that is not recognised leaves no cue.
        keenness: That of all the watchers, or one for each eye.
        channels: Which of "static", "velocity", "dynamic" and "color" to include.
        seed: >= 0. Noise depends only on this and the eye, so give another each tick.
        threads: As for `see`.
    """
    batch = checked_eyes(eyes)
    checked_worlds([world], batch)
    settings, wanted = checked_keenness(keenness, len(batch)), checked_channels(channels)
    seed = checks.whole("seed", seed, 0, 2**63 - 1)
    thread_count(threads, 1, 0)  # checks it
    with world._table.lock:
        snapshot, sought = _targets_in(world, targets)
        rows, every = rows_of(with_owners(snapshot, batch)), np.ones(len(batch), bool)
        if not isinstance(recorder := world._recorder, _FrameRecorder):
            recorder = world._recorder = _FrameRecorder()
        past = recorder.look(snapshot, rows, sought, targets)
    percepts = sense(snapshot, rows, sought, settings, wanted, seed, threads, every, intervals=past)
    return [percepts[index] for index in range(len(rows))]


class _FrameRecorder:
    """Logs a world's frames for as long as `perceive` is being called on it."""

    def __init__(self) -> None:
        self._log, self._time, self._count = FrameLog(), 0.0, 0
        self._serials = itertools.count(1)
        # For each suspicion: its number, and at its last look, its time and the count of frames.
        self._suspicions: WeakKeyDictionary[Any, tuple[int, float, int]] = WeakKeyDictionary()

    def __call__(self, world: World, seconds: float) -> None:
        if not self._log.is_wanted:
            world._recorder = None
            return
        with contextlib.suppress(InputError):  # The next look will raise it.
            self._record(snapshot_of(world), seconds)

    def look(self, snapshot: Snapshot, eyes: Records, sought: Sought, by: Any) -> list[Interval]:
        """In a world whose clock stands still, that of a suspicion ends the frames."""
        serial = 0
        if not self._count:
            self._record(snapshot, 0.0)
        if hasattr(by, "_sought"):
            time = by._state.time
            serial, then, count = self._suspicions.get(by) or (next(self._serials), time, 0)
            if count == self._count and time > then:
                self._record(snapshot, time - then if then > -math.inf else 0.0)
            self._suspicions[by] = serial, time, self._count
        owners = enumerate(eyes["owner"].tolist())
        keys: list[Hashable] = [(serial, sought, owner or ~index) for index, owner in owners]
        intervals = self._log.intervals(keys)
        self._log.note_looks(keys, eyes)
        return intervals

    def _record(self, snapshot: Snapshot, seconds: float) -> None:
        self._time, self._count = self._time + seconds, self._count + 1
        self._log.record(snapshot, self._time)

    def __reduce__(self) -> tuple[Any, ...]:
        return _FrameRecorder, ()


def _targets_in(
    world: World, targets: Entity | str | Iterable[Entity | str] | Watcher
) -> tuple[Snapshot, Sought]:
    """The world as it is now, and the targets in it."""
    entities: list[Entity] = []
    own: Sought | None = getattr(targets, "_sought", None)
    if isinstance(targets, Watcher):
        foes, clues = checked_kinds("foes", targets.foes), checked_kinds("clues", targets.clues)
        named = {"foes": foes, "clues": clues}
    else:
        given = listed(targets)
        entities = [each for each in given if not isinstance(each, str)]
        foes = checked_kinds("targets", [each for each in given if isinstance(each, str)])
        named, clues = {"targets": foes}, frozenset()
    with world._table.lock:
        snapshot, subjects = snapshot_of(world), subjects_of(world, entities)
        for name, kinds in named.items():
            refuse_slips(name, kinds, world._table.kinds)
    for subject in subjects:
        if subject.identity.kind is None:
            raise InputError(
                f"the target {subject.identity.name or 'without a name'} is level geometry, "
                "which is never sighted; give it a kind"
            )
    return snapshot, own or Sought(foes, clues, frozenset([each.id for each in entities]))
