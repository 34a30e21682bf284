"""A character's memory of objects, built from percepts alone.

After Kuffner and Latombe, "Fast Synthetic Vision, Memory, and Learning Models for Virtual
Humans", 1999.
"""

import copy
import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any, TypeAlias

from keeneye.core import checks
from keeneye.core.errors import InputError
from keeneye.core.locking import Lock
from keeneye.core.settings import Setting, Strict, unchecked
from keeneye.mind.memory.observation import Change, Observation
from keeneye.mind.memory.store import ObjectStore, StoredObject
from keeneye.percepts.eye import Eye, Projection, pixel_area, rows_of
from keeneye.percepts.percept import ALTERED, HasPercept, Percept, as_percept
from keeneye.percepts.seal import NEWS_RANGE, Columns

__internal__ = ("Memory._has_news", "Memory._lock", "Memory._store", "Memory._time")

Rule: TypeAlias = Callable[["Memory", float], object]

_MOVED = 0.1  # metres that a still object must have shifted to have changed
_TURNED = math.cos(math.radians(5) / 2)  # and likewise for turning, as a quaternion's w
STILL = 0.05  # metres a second
# An object counts as gone only if it would be this many times the least recognisable area, since
# low contrast and distance weaken its stimulus.
_RECOGNITION_MARGIN = 4.0
_MOVING_SHARE = 1 / 8  # of the capacity, for objects that were moving when last seen


def _checked_rules(name: str, rules: Any) -> tuple[Rule, ...]:
    listed = tuple(rules) if isinstance(rules, Iterable) else (rules,)
    for rule in listed:
        if isinstance(rule, type):
            raise InputError(f"a rule must be made first, as in {rule.__name__}(...)")
        if not callable(rule):
            raise InputError(f"a rule must be callable as rule(memory, time), not {rule!r}")
    return listed


class Memory(Strict):
    """The objects that one character remembers: the entities with a kind, as last seen.

    Each argument is also an attribute, which can be set at any time.

    Args:
        rules: Each is called as `rule(memory, time)` after every observation, in order. `Forget`
            is one. Your own may read `objects`, and call `forget` and `learn`.
        margin: The readable pixels, >= 1, that an object must be missing from to count as gone.
        capacity: The most objects, >= 1 or inf, of which an eighth may have been moving when last
            seen. Beyond either limit, the longest unseen of the commonest kind is forgotten.
    """

    rules = Setting(_checked_rules, doc="Called after every observation.")
    margin = Setting(checks.whole, 1, 2**31 - 1, doc="Pixels needed to find an object gone.")
    capacity = Setting(checks.number, 1, math.inf, doc="The most objects that are kept.")

    def __init__(
        self, *, rules: Iterable[Rule] = (), margin: int = 4, capacity: float = 1024
    ) -> None:
        self.rules, self.margin, self.capacity = rules, margin, capacity
        self._lock = Lock()  # A kernel reads the objects' shapes by address.
        self._store = ObjectStore()
        self._time = -math.inf

    @property
    def objects(self) -> Mapping[int, Observation]:
        """The remembered objects by id, as a live, read-only mapping."""
        return _Objects(self._store)

    def observe(self, percept: Percept | HasPercept, time: float) -> list[Change]:
        """Adds or updates what is seen, keeps what is hidden, and drops what has gone.

        Args:
            percept: A percept, or a view. A view costs more, since a percept is made from it.
            time: Absolute seconds, which must never fall.

        Returns:
            What is new, changed or gone. An object has changed if its kind or observable
            properties differ, or if it was still both times but has moved by 0.1 m or 5 degrees.
        """
        percept = as_percept(percept)
        time = checks.number("time", time, -1e12, 1e12)
        if time < self._time:
            raise InputError(
                f"time must never fall, but {time:g} comes after {self._time:g}; a mind that was "
                f"restored, or used before, needs Simulation(time={math.ceil(self._time)}) or later"
            )
        columns = _checked_columns(percept)
        with self._lock:
            self._time = time
            changes = []
            for old, new in self._store.update(columns, percept._attachments, time):
                if old is None or _differs(old, new):
                    before = None if old is None else old.observation()
                    changes.append(
                        unchecked(Change, time=time, before=before, after=new.observation())
                    )
            for missing in self._gone_from(percept, columns[0]):
                changes.append(
                    unchecked(Change, time=time, before=missing.observation(), after=None)
                )
                self._store.drop(missing.id)
            for rule in self.rules:
                rule(self, time)
            if changes or len(self._store.by_id) > self.capacity:
                self._make_room(time)
        return changes

    def _has_news(self, percept: Percept, kinds: Set[str]) -> bool:
        """Whether `observe` would find an object of these kinds changed, moving, gone, or new and
        within `NEWS_RANGE`.

        It changes nothing. It draws no picture if they are as they were, or are out of sight.
        """
        store = self._store
        with self._lock:
            watched = store.of_kinds(kinds)
            if percept._is_surely_as(watched):
                return False
            seen, sighted_kinds, _, distances = _checked_columns(percept)
            for key, kind, distance in zip(seen, sighted_kinds, distances, strict=True):
                is_new = key not in store.by_id or store.by_id[key].kind != kind
                if kind in kinds and is_new and distance <= NEWS_RANGE:
                    return True
            for new in store.as_sighted(percept, kinds):
                old = store.by_id[new.id]
                if old.is_moving(STILL) or new.is_moving(STILL) or _differs(old, new):
                    return True
            gone = self._gone_from(percept, seen) if watched.shapes else ()
            return any(each.kind in kinds for each in gone)

    def learn(self, object_id: int, /, **properties: Any) -> None:
        """Notes a deduction, such as `locked=True`. It holds until that property is seen."""
        self._remembered(object_id).learnt.update(copy.deepcopy(properties))

    def forget(self, object_id: int) -> None:
        """Drops an object, with all that was learnt about it."""
        with self._lock:
            self._store.drop(self._remembered(object_id).id)

    def _remembered(self, object_id: int) -> StoredObject:
        key = checks.whole("an object's id (entity.id)", object_id, 0, 2**31 - 1)
        if key not in self._store.by_id:
            raise InputError(f"no object with the id {object_id!r} is remembered")
        return self._store.by_id[key]

    def _gone_from(self, percept: Percept, seen: list[int]) -> list[StoredObject]:
        def least() -> float:
            eye, recognition = percept.eye, percept._attachments.recognition
            area = _pixel_area(eye.fov, eye.size, eye.projection)
            return max(self.margin, _RECOGNITION_MARGIN * recognition / area)

        # A cue there may well be the object itself, glimpsed but not recognised.
        return [
            missing
            for missing in self._store.absent_from(percept, seen, least)
            if not any(self._store.contains(missing, cue.position) for cue in percept.cues)
        ]

    def _make_room(self, time: float) -> None:
        """Moving objects go first, since their last places are seldom looked at again."""
        objects, most_moving = self._store.by_id.values(), self.capacity * _MOVING_SHARE
        if len(objects) > most_moving:
            moving = [each for each in objects if each.time < time and each.is_moving(STILL)]
            self._evict(moving, len(moving) - most_moving)
        if len(objects) > self.capacity:
            unseen = [each for each in objects if each.time < time]
            self._evict(unseen, len(objects) - self.capacity)

    def _evict(self, unseen: list[StoredObject], surplus: float) -> None:
        """Takes from the commonest kind, so that many arrows cannot push out one treasure."""
        if surplus <= 0:
            return
        kinds = defaultdict(list)
        for each in sorted(unseen, key=lambda each: (each.time, each.pose), reverse=True):
            kinds[each.kind].append(each.id)
        for _ in range(min(math.ceil(surplus), len(unseen))):
            self._store.drop(max(kinds.values(), key=len).pop())

    def __repr__(self) -> str:
        return f"<Memory of {len(self._store.by_id)} objects>"


class _Objects(Mapping[int, Observation]):
    def __init__(self, store: ObjectStore) -> None:
        self._store = store

    def __getitem__(self, object_id: int) -> Observation:
        return self._store.by_id[object_id].observation()

    def __contains__(self, object_id: object) -> bool:
        return object_id in self._store.by_id

    def __iter__(self) -> Iterator[int]:
        return iter(list(self._store.by_id))  # so that a rule may forget as it goes

    def __len__(self) -> int:
        return len(self._store.by_id)

    def __repr__(self) -> str:
        return repr(dict(self))


def _checked_columns(percept: Percept) -> Columns:
    columns = percept._columns()
    if percept._source()[0] is None:
        percept._eye_and_depth()  # which checks their sizes
    if len(percept._attachments.shapes) != len(columns[0]):
        raise InputError(ALTERED)
    return columns


@functools.lru_cache(maxsize=64)
def _pixel_area(fov: float, size: tuple[int, int], projection: Projection) -> float:
    """The area of the middle pixel, in square degrees."""
    return float(pixel_area(rows_of([Eye(fov=fov, size=size, projection=projection)]))[0])


def _differs(before: StoredObject, after: StoredObject) -> bool:
    """Whether it looks different, or has been moved although it was still on both occasions."""
    if before.kind != after.kind or before.seen != after.seen:
        return True
    if after.is_moving(STILL) or before.is_moving(STILL):
        return False
    old, new = before.pose, after.pose
    allowed = _MOVED + before.uncertainty + after.uncertainty
    agreement = abs(sum(a * b for a, b in zip(old[3:7], new[3:7], strict=True)))
    return math.dist(old[:3], new[:3]) > allowed or agreement < _TURNED
