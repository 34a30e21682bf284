"""The frames since each watcher last looked, so that what happens between two looks is not lost."""

import copy
from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from keeneye.core.arrays import Records
from keeneye.scene.light_changes import LightChange, LightTracker
from keeneye.scene.snapshot import Snapshot

LONGEST = 2.05  # seconds between two looks, after which the second starts afresh


@dataclass(eq=False, slots=True)
class LoggedFrame:
    """One frame, and how its lights differ from those before. It never changes."""

    number: int
    time: float
    snapshot: Snapshot
    bake: Any
    lights: list[LightChange]
    derived: dict[Any, Any] = field(default_factory=dict)  # for its readers to keep things in

    def __deepcopy__(self, _memo: Any) -> "LoggedFrame":
        return self


@dataclass(eq=False, slots=True)
class _LoggedLook:
    """That of some watchers together."""

    frame: LoggedFrame
    keys: Sequence[Hashable]
    eyes: Records


class Interval(NamedTuple):
    """What some of the eyes of a batch have not yet seen."""

    rows: list[int]  # of those eyes
    earlier: LoggedFrame  # at the look before their last, if they had one
    frames: list[LoggedFrame]  # from that of their last look to the latest
    look: _LoggedLook
    keys: Sequence[Hashable]  # of the whole batch

    def to_keep(self) -> "Interval":
        """Only its `frames`, for pictures. Nothing that the senses made of them is kept alive."""
        frames = [
            replace(each, snapshot=each.snapshot._replace(pasts={}), derived={})
            for each in self.frames
        ]
        return self._replace(
            earlier=frames[0], frames=frames, look=replace(self.look, frame=frames[0])
        )

    def eyes_then(self) -> Records:
        """As they were at their last look."""
        if self.look.keys == self.keys:
            return self.look.eyes.take(self.rows)
        places = {key: index for index, key in enumerate(self.look.keys)}
        return self.look.eyes.take(np.array([places[self.keys[row]] for row in self.rows]))


class FrameLog:
    """`frame_of` may run on one thread while the other methods run on another."""

    def __init__(self) -> None:
        self._tracker, self._count = LightTracker(), 0
        self._frames: deque[LoggedFrame] = deque()
        self._new: dict[tuple[Hashable, ...], _LoggedLook] = {}  # since the latest frame
        self._last: dict[Hashable, _LoggedLook] = {}
        self._before: dict[Hashable, _LoggedLook | None] = {}

    @property
    def is_wanted(self) -> bool:
        """Whether anyone has looked lately."""
        return bool(self._new or self._last)

    def frame_of(self, snapshot: Snapshot, time: float) -> LoggedFrame:
        """The next frame, for `add`. Hold the table's lock."""
        self._count += 1
        lights, bake = self._tracker.changes_in(snapshot, time), snapshot.lighting[-1]
        return LoggedFrame(self._count, time, snapshot, bake, lights)

    def add(self, frame: LoggedFrame) -> None:
        """Frames must come in order, but may come again."""
        frames, last = self._frames, self._last
        if frames and frame.number <= frames[-1].number:
            return
        for look in self._new.values():
            self._before.update(zip(look.keys, map(last.get, look.keys), strict=True))
        for look in self._new.values():
            last.update(dict.fromkeys(look.keys, look))
        self._new = {}
        frames.append(frame)
        wanted = {look.frame for look in set(last.values())}
        while frames[0] is not frame:
            if frames[0] in wanted:
                if frames[0].time >= frame.time - LONGEST:
                    break
                self.forget([key for key, look in last.items() if look.frame is frames[0]])
            frames.popleft()

    def record(self, snapshot: Snapshot, time: float) -> None:
        """Adds the next frame."""
        self.add(self.frame_of(snapshot, time))

    def intervals(self, keys: Sequence[Hashable]) -> list[Interval]:
        """For the watchers with these keys, apart from those that have not looked lately."""
        pairs = list(zip(map(self._last.get, keys), map(self._before.get, keys), strict=True))
        groups: dict[Any, list[int]] = {}
        if pairs and pairs.count(pairs[0]) == len(pairs):
            groups[pairs[0]] = list(range(len(pairs)))
        else:
            for row, pair in enumerate(pairs):
                groups.setdefault(pair, []).append(row)
        found, frames = [], list(self._frames)
        for (look, before), rows in groups.items():
            if look is not None:
                since = frames[frames.index(look.frame) :]
                found.append(Interval(rows, (before or look).frame, since, look, keys))
        return found

    def note_looks(self, keys: Sequence[Hashable], eyes: Records) -> None:
        """These watchers have seen the latest frame. That counts once there is a newer one."""
        if len(keys):
            self._new[tuple(keys)] = _LoggedLook(self._frames[-1], keys, eyes)

    def forget(self, keys: Iterable[Hashable]) -> None:
        """Lets go of the frames that were kept for these watchers."""
        for key in keys:
            self._last.pop(key, None)
            self._before.pop(key, None)

    def __deepcopy__(self, memo: Any) -> "FrameLog":
        twin = memo[id(self)] = FrameLog()
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        """Frames are tied to addresses in this process, so a pickled log starts afresh."""
        return FrameLog, ()
