"""What a guard knows of doors: which should be shut, and who accounts for those that are not."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from keeneye.core.arrays import Triple
from keeneye.mind.guard.friends import Course, is_within
from keeneye.mind.memory.memory import Memory
from keeneye.mind.memory.observation import Change
from keeneye.mind.navigation.obstacles import box_of, touching
from keeneye.mind.storage.schema import Finite, SavedState, Time, saved

Box: TypeAlias = tuple[Finite, Finite, Finite, Finite, Finite, Finite]  # two corners

_OTHER_LEAF = 2.0  # metres from where a door is pushed, within which another leaf may open too
_IN_DOORWAY = 3.0  # metres from a door, within which a friend is taken to have opened it
_SWINGING = 0.5  # metres a second, which noise does not reach
# Seconds.
_SWING = 1.0  # that a door may take to start opening
TENDED = 2.5  # for which an ally's word that it is at a door holds


class DoorNews(NamedTuple):
    """What a guard tells its allies, so that its own doors do not alarm them."""

    tended: tuple[tuple[int, Box], ...] = ()  # that it is about to shut
    left: tuple[tuple[int, Box, float], ...] = ()  # that it has left open, and when it opened them
    shut: tuple[int, ...] = ()  # that it is shutting now
    pushed: Triple | None = None  # where it is opening something, which may have unseen leaves


class DoorLedger(SavedState):
    """A door should be shut once it has been seen shut. Each mapping is by the door's id."""

    doorways: dict[int, Box] = saved("doorways", dict)  # the box of each, when it is shut
    ajar: dict[int, Time] = saved("doors", dict)  # since when it is open, with no clue due
    left: dict[int, Time] = saved("left_open", dict)  # those of them that it answers for
    stuck: list[int] = saved("unshut", list)  # and those that it has failed to shut
    tended: dict[int, Time] = saved("tended", dict)  # when an ally last said that it was at it

    def review(
        self,
        memory: Memory,
        sighted: Iterable[int],
        changes: Sequence[Change],
        friends: Callable[[], list[Course]],
        time: float,
    ) -> list[Triple]:
        """The doorways that are open for no known reason. `sighted` are the doors in view.

        Memory reports a door that has swung out of sight as gone.
        """
        opened = []
        for change in changes:
            if (door := change.before) and door.kind == "door" and not door.properties.get("open"):
                is_still = not any(door.angular_velocity) and math.hypot(*door.velocity) < _SWINGING
                if is_still:  # It may have been in the memory from the start.
                    self.doorways.setdefault(door.id, (*door.position, *door.position))
                if is_still and change.after is None:
                    opened.append(door.id)
        for key in sighted:
            if (stored := memory._store.by_id.get(key)) is None:  # A rule has forgotten it.
                continue
            if stored.seen.get("open"):
                opened.append(key)
            elif time > self.ajar.get(key, -math.inf) + _SWING:
                self.note_shut(key)
                if not stored.is_moving(_SWINGING):
                    self.doorways[key] = _box(box_of(stored))
        places = []
        for key in opened:
            if key in self.doorways and key not in self.ajar and not self.is_tended(key, time):
                self.ajar[key], place = time - _SWING, middle_of(self.doorways[key])
                if not is_within(_IN_DOORWAY, place, friends(), time):
                    places.append(place)
        return places

    def is_tended(self, key: int, time: float) -> bool:
        return time <= self.tended.get(key, -math.inf) + TENDED

    def note_opening(self, memory: Memory, point: Triple, time: float) -> list[int]:
        """The guard itself pushes at `point`. Returns the doors that may open, nearest first."""
        doors = [stored for stored in memory._store.by_id.values() if stored.kind == "door"]
        for door in touching(doors, point, _OTHER_LEAF):
            if not (door.seen.get("open") or door.is_moving(_SWINGING)):
                self.doorways[door.id] = _box(box_of(door))
        near = self._near(point)
        for key in near:
            self.ajar[key] = self.left[key] = time
        return near

    def note_shut(self, key: int) -> None:
        if key in self.ajar:
            del self.ajar[key]
            self.left.pop(key, None)
            self.stuck = [each for each in self.stuck if each != key]

    def news(self, tending: int | None = None) -> DoorNews:
        """The leaves beside a door that it is `tending` are tended too."""
        box = self.doorways.get(tending or 0)
        near = [] if box is None else self._near(middle_of(box))
        tended = [(key, self.doorways[key]) for key in near if key in self.ajar]
        left = [
            (key, self.doorways[key], since)
            for key, since in self.left.items()
            if key in self.doorways and key not in near
        ]
        return DoorNews(tuple(tended), tuple(left))

    def hear(self, news: DoorNews, memory: Memory, time: float) -> None:
        for key, box in news.tended:
            self.tended[key] = time
            self.doorways.setdefault(key, box)
        for key, box, since in news.left:
            stored = memory._store.by_id.get(key)
            if stored is None or stored.seen.get("open") or stored.time <= since + _SWING:
                self.ajar.setdefault(key, since)
                self.doorways.setdefault(key, box)
                self.tended.pop(key, None)
        for key in news.shut:
            self.note_shut(key)
            self.tended[key] = time
        if news.pushed is not None:
            told = {each[0] for each in (*news.tended, *news.left)}
            for key in self._near(news.pushed):
                if key not in told:
                    self.ajar.setdefault(key, time)

    def _near(self, point: Triple) -> list[int]:
        gaps = [(gap_to(box, point), box, key) for key, box in self.doorways.items()]
        return [key for gap, _, key in sorted(gaps) if gap <= _OTHER_LEAF]


def _box(corners: Sequence[float]) -> Box:
    west, south, bottom, east, north, top = corners
    return west, south, bottom, east, north, top


def middle_of(box: Sequence[float]) -> Triple:
    return (box[0] + box[3]) / 2, (box[1] + box[4]) / 2, (box[2] + box[5]) / 2


def nearest_in(box: Box, point: Triple) -> Triple:
    (west, south, bottom, east, north, top), (x, y, z) = box, point
    return min(max(x, west), east), min(max(y, south), north), min(max(z, bottom), top)


def gap_to(box: Box, point: Triple) -> float:
    return math.dist(point, nearest_in(box, point))
