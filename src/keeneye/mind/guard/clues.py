"""`Clues`: what is amiss in a guard's view, and which sounds its friends do not explain."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from keeneye.core import checks
from keeneye.core.arrays import Triple
from keeneye.core.errors import InputError
from keeneye.core.settings import Setting, Strict
from keeneye.mind.awareness.suspicion import Suspicion
from keeneye.mind.guard.doors import DoorLedger, DoorNews, middle_of
from keeneye.mind.guard.friends import (
    Course,
    InView,
    friends_in,
    friends_seen,
    is_within,
    vanished,
)
from keeneye.mind.memory.memory import STILL, Memory
from keeneye.mind.memory.observation import Change
from keeneye.mind.navigation.obstacles import box_of
from keeneye.mind.navigation.state import Point
from keeneye.mind.storage.schema import Amount, Index, SavedState, checked, saved
from keeneye.percepts.cue import Cue
from keeneye.percepts.kinds import checked_kinds
from keeneye.percepts.moment import LATEST, Moment, check_moment
from keeneye.percepts.percept import Percept

__internal__ = (
    "Clues._amiss",
    "Clues._call",
    "Clues._doors",
    "Clues._friends",
    "Clues._has_news",
    "Clues._hear",
    "Clues._unexplained",
    "Clues._vanished",
)

# By tag. By default each makes a guard investigate, and the last two raise the alarm.
_STRENGTHS = {"door": 10.0, "lamp": 10.0, "theft": 40.0, "fallen": 40.0, "vanished": 40.0}
_EVERYDAY = frozenset([None, "footstep", "door", "speech"])  # sounds that a friend may well make
_BESIDE = 1.5  # metres from a friend, within which such a sound is that friend's
_MOVED = 0.5  # metres that a valuable may shift
_MOST_BODIES = 256  # that it remembers


class ClueCall(NamedTuple):
    """What a guard tells its allies, so that they are not alarmed by what it accounts for."""

    doors: DoorNews
    bodies: tuple[int, ...]  # the ids of those that have raised their alarm


class _ClueState(SavedState):
    # Where each valuable belongs, and the metres by which noise may have misplaced that.
    homes: dict[int, tuple[Point, Amount]] = saved("homes", dict)
    bodies: list[Index] = saved("bodies", list)  # as in `ClueCall`, the oldest first
    lamps: list[Point] = saved("lamps", list)  # those that were lit when last seen
    in_view: list[InView] = saved("in_view", list)  # friends, if it is given every view
    heard: tuple[Course, ...] = saved("allies", ())  # allies' calls, which only older files have


def _instance_of(name: str, value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise InputError(f"{name} must be a keeneye.{kind.__name__}, not {type(value).__name__}")
    return value


class Clues(Strict):
    """Finds clues for a `Suspicion`, from a character's percepts. `Guard` uses one.

    A clue's tag is "door" (open, and no friend accounts for it), "theft", "lamp" (out, and it was
    lit), "fallen" (a friend's body) or "vanished" (a friend, in plain view). Each counts once.
    Each argument is also an attribute, which can be set at any time.

    Args:
        suspicion: Tells who the friends are. It then leaves their bodies to this object.
        valuables: The kinds that are missed when they have gone, or have moved by over 0.5 m.
        memory: The memory that `update` keeps up to date. None gives it an empty one.
    """

    suspicion = Setting[Suspicion](_instance_of, Suspicion, doc="Tells who the friends are.")
    valuables = Setting(checked_kinds, doc="The kinds that are missed when they have gone.")
    memory = Setting[Memory](_instance_of, Memory, doc="The objects that it has seen.")
    _suspicion: Suspicion
    _valuables: frozenset[str]
    _memory: Memory

    def __init__(
        self,
        suspicion: Suspicion,
        *,
        valuables: Iterable[str] = ("treasure",),
        memory: Memory | None = None,
    ) -> None:
        self.suspicion, self.valuables = suspicion, valuables
        self.memory = Memory() if memory is None else memory
        self._state, self._doors = _ClueState(), DoorLedger()

    def update(self, moment: Moment) -> tuple[list[Cue], list[Cue]]:
        """Takes in the moment's view, sounds and messages. Call it at least twice a second.

        Returns:
            The new clues, and the sounds that do not come from beside a friend. They are the
            `clues` and `sounds` of `Suspicion.update`.
        """
        check_moment("update", moment)
        percept, time = moment.percept, moment.time
        self._suspicion._leave_fallen()
        changes = self._memory.observe(percept, time)
        self._hear(moment.messages, time)
        clues = self._amiss(percept, time, changes) + self._vanished(percept, time)
        return clues, self._unexplained(moment.sounds, time)

    def opens(self, point: Any, time: float) -> None:
        """Notes that the character itself opens the door at `point`, which is then no clue.

        `tell` passes this on, until the door is seen shut.
        """
        time = checks.number("time", time, -LATEST, LATEST)
        self._doors.note_opening(self._memory, checks.triple("point", point), time)

    @property
    def open_doors(self) -> dict[int, Triple]:
        """The doors that should be shut but are believed open: each doorway's middle, by id."""
        doorways = self._doors.doorways
        return {key: middle_of(doorways[key]) for key in self._doors.ajar if key in doorways}

    def tell(self) -> tuple[object, ...]:
        """Messages for the allies in earshot: the doors that it has opened, and known bodies."""
        return (self._call(self._doors.news()),) if self._has_news() else ()

    def to_data(self) -> dict[str, Any]:
        """Its state without the memory, as `Mind.to_data` may hold it."""
        return self._state.to_data() | self._doors.to_data()

    def from_data(self, data: dict[str, Any]) -> None:
        """Takes back what `to_data` gave."""
        both = checked("clues", data, _ClueState), checked("clues", data, DoorLedger)
        self._state, self._doors = both

    def _has_news(self) -> bool:
        return bool(self._doors.left or self._state.bodies)

    def _call(self, doors: DoorNews) -> ClueCall:
        return ClueCall(doors, tuple(self._state.bodies))

    def _hear(self, messages: Iterable[object], time: float) -> None:
        for call in messages:
            if type(call) is ClueCall:
                self._doors.hear(call.doors, self._memory, time)
                self._note_bodies(call.bodies)

    def _friends(self, time: float) -> list[Course]:
        return friends_seen(self._memory, self._suspicion._state.config, time)

    def _unexplained(self, sounds: Sequence[Cue], time: float) -> list[Cue]:
        friends = self._friends(time) if sounds else []
        return [
            each
            for each in sounds
            if each.tag not in _EVERYDAY
            or not is_within(_BESIDE + each.radius, each.position, friends, time)
        ]

    def _amiss(self, percept: Percept, time: float, changes: Sequence[Change]) -> list[Cue]:
        """For a percept that the memory has just observed."""
        ids, kinds, _, _ = percept._columns()
        doors = [key for key, kind in zip(ids, kinds, strict=True) if kind == "door"]
        opened = self._doors.review(self._memory, doors, changes, lambda: self._friends(time), time)
        found = {
            "door": opened,
            "theft": self._thefts(changes),
            "lamp": self._lamps_out(percept),
            "fallen": self._new_bodies(ids, kinds),
        }
        return [_clue(tag, place) for tag, places in found.items() for place in places]

    def _vanished(self, percept: Percept, time: float) -> list[Cue]:
        """For a character that is given every view."""
        state = self._state
        before = state.in_view
        state.in_view = friends_in(percept, self._suspicion._state.config, time)
        return vanishing_clues(before, percept, time)

    def _thefts(self, changes: Sequence[Change]) -> list[Triple]:
        """The old place of each valuable that has left it.

        Memory finds no change in what is moving, so `homes` has where each last lay still.
        """
        state, valuables = self._state, self._valuables
        homes, state.homes, places = state.homes, {}, []
        for change in changes:
            before, after = change.before, change.after
            if before is not None and before.kind in valuables:
                place, _ = homes.pop(before.id, (before.position, 0.0))
                if after is None or math.dist(place, after.position) > _MOVED:
                    places.append(place)
        for stored in [e for e in self._memory._store.by_id.values() if e.kind in valuables]:
            x, y, z, *_ = pose = stored.pose
            place, uncertainty = homes.get(stored.id, ((x, y, z), math.inf))
            if math.dist(place, (x, y, z)) > _MOVED + uncertainty + stored.uncertainty:
                places.append(place)
            elif stored.uncertainty < uncertainty and math.hypot(*pose[10:13]) <= STILL:
                state.homes[stored.id] = (x, y, z), stored.uncertainty
            elif stored.id in homes:
                state.homes[stored.id] = place, uncertainty
        return places

    def _lamps_out(self, percept: Percept) -> list[Triple]:
        lit, places = self._state.lamps, []
        for lamp in percept.lamps:
            if lamp.lit and lamp.position not in lit:
                lit.append(lamp.position)
            elif not lamp.lit and lamp.position in lit:
                lit.remove(lamp.position)
                places.append(lamp.position)
        return places

    def _new_bodies(self, ids: list[int], kinds: list[str | None]) -> list[Triple]:
        """One that is seen on its feet again is forgotten, so that it can fall again."""
        config, known, places = self._suspicion._state.config, self._state.bodies, []
        if known or not self._suspicion._sought.clues.isdisjoint(kinds):
            for key, kind in zip(ids, kinds, strict=True):
                stored = self._memory._store.by_id.get(key)
                if kind in config.fallen and key not in known and stored is not None:
                    places.append(middle_of(box_of(stored)))
                    self._note_bodies([key])
                elif key in known and config.is_friend(kind):
                    known.remove(key)
        return places

    def _note_bodies(self, ids: Iterable[int]) -> None:
        known = self._state.bodies
        known += [key for key in ids if key not in known]
        del known[:-_MOST_BODIES]

    def __repr__(self) -> str:
        return f"<Clues: {len(self.open_doors)} open doors, {len(self._state.bodies)} bodies>"


def vanishing_clues(before: Sequence[InView], percept: Percept, time: float) -> list[Cue]:
    """One for each of these friends that has vanished."""
    return [_clue("vanished", place) for place in vanished(before, percept, time)] if before else []


def _clue(tag: str, place: Triple) -> Cue:
    return Cue(place, _STRENGTHS[tag], cause="clue", tag=tag)
