"""Turns changes in a guard's memory into clues, and filters out the sounds of its allies."""

import math
from bisect import bisect_left
from collections.abc import Container, Sequence
from typing import NamedTuple, TypeAlias

from keeneye.core.arrays import Triple
from keeneye.mind.awareness.suspicion import Suspicion
from keeneye.mind.guard.blackboard import ROUSED, Blackboard
from keeneye.mind.memory.memory import STILL, Memory
from keeneye.mind.memory.observation import Change, Observation
from keeneye.mind.navigation.obstacles import touching
from keeneye.percepts.cue import Cue
from keeneye.percepts.intent import Intent
from keeneye.percepts.moment import Moment

_DOOR, _THEFT = 10.0, 40.0  # strengths; by default either makes a guard investigate
_CALL_INTERVAL = 0.5  # seconds
_ALLY_FRESH = 1.5  # seconds for which an ally is taken to keep its course
_BESIDE = 1.5  # metres from there, within which a sound is that ally's
_QUIET = 1.5  # metres a second, under which steps are heard only by those who are passed
_PASSING = 3.5  # metres
_MURMUR = 12.0  # metres that a call carries if it is only for those who are passed
_HAIL = 160.0  # metres for a call at a door: past the door and a wall, as far as other calls
_OTHER_LEAF = 2.0  # metres from where a door is pushed, within which another leaf may open too
_IN_DOORWAY = 3.0  # metres from a door, within which a friend is taken to have opened it
_SWING = 1.0  # seconds, that a door may take to start opening
_MOVED = 0.5  # metres that a valuable may shift

_Course: TypeAlias = tuple[Triple, Triple, float]  # an ally's position and velocity, and when


class AllyCall(NamedTuple):
    """A call that keeps allies from being alarmed by the caller's own footsteps and doors."""

    position: Triple
    velocity: Triple
    time: float
    doors: tuple[int, ...]  # the ids of the doors that it is opening


def are_calls(messages: Sequence[object]) -> bool:
    return all(type(each) is AllyCall for each in messages)


def note_calls(board: Blackboard, messages: Sequence[object], time: float) -> None:
    """Notes the allies' calls, and forgets those that are stale."""
    allies = board.allies
    for call in messages:
        if type(call) is AllyCall:
            allies += (call[:3],)
            if call.doors:
                board.doors |= dict.fromkeys(call.doors, call.time)
    if allies and time - allies[0][2] > _ALLY_FRESH:  # They are in the order of their times.
        allies = allies[bisect_left(allies, True, key=lambda e: time - e[2] <= _ALLY_FRESH) :]
    board.allies = allies


def unexplained_sounds(board: Blackboard, moment: Moment) -> list[Cue]:
    """Those that come from beside no ally that has just called."""
    return [each for each in moment.sounds if not _is_beside(each, board.allies, moment.time)]


def not_of_friends(
    sounds: list[Cue], memory: Memory, suspicion: Suspicion, time: float
) -> list[Cue]:
    """The sounds that do not come from beside a friend that was just seen."""
    friends = _friends_seen(memory, suspicion, time)
    return [each for each in sounds if not _is_beside(each, friends, time)]


def with_messages(
    board: Blackboard,
    memory: Memory,
    suspicion: Suspicion,
    moment: Moment,
    intent: Intent,
    has_looked: bool,
) -> Intent:
    """Adds what the guard says. A call is work for all who hear it, so it makes few."""
    doors = _doors_at(memory, intent.at) if intent.action == "open" and intent.at else ()
    alarmed = board.state in ROUSED
    murmurs = not (doors or alarmed or intent.speed > _QUIET)
    if doors:
        board.doors |= dict.fromkeys(doors, moment.time)
    elif moment.time < board.called_at + _CALL_INTERVAL - 1e-6 or not (alarmed or intent.path):
        return intent
    elif murmurs:
        friends = _friends_seen(memory, suspicion, moment.time) if has_looked else ()
        if not _is_within(_PASSING, moment.position, friends, moment.time):
            return intent
    board.called_at = moment.time
    reports = suspicion.reports() if alarmed else ()
    said = *reports, AllyCall(moment.position, moment.velocity, moment.time, doors)
    return intent._with(say=said, _carry=_MURMUR if murmurs else _HAIL if doors else Intent._carry)


def silent_until(board: Blackboard, intent: Intent) -> float:
    """Before this time, a calm guard that keeps this intent and does not look says nothing."""
    is_loud = intent.path and intent.speed > _QUIET
    return board.called_at + _CALL_INTERVAL - 1e-6 if is_loud else math.inf


def thefts(
    board: Blackboard, changes: Sequence[Change], memory: Memory, valuables: Container[str]
) -> list[Cue]:
    """A clue at the old place of each valuable that has left it.

    Memory finds no change in what is moving, so `homes` has where each last lay still.
    """
    homes, board.homes, places = board.homes, {}, []
    for change in changes:
        before, after = change.before, change.after
        if before is not None and before.kind in valuables:
            place, _ = homes.pop(before.id, (before.position, 0.0))
            if after is None or math.dist(place, after.position) > _MOVED:
                places.append(place)
    for stored in [each for each in memory._store.by_id.values() if each.kind in valuables]:
        x, y, z, *_ = pose = stored.pose
        place, uncertainty = homes.get(stored.id, ((x, y, z), math.inf))
        if math.dist(place, (x, y, z)) > _MOVED + uncertainty + stored.uncertainty:
            places.append(place)
        elif stored.uncertainty < uncertainty and math.hypot(*pose[10:13]) <= STILL:
            board.homes[stored.id] = (x, y, z), stored.uncertainty
        elif stored.id in homes:
            board.homes[stored.id] = place, uncertainty
    return [Cue(place, _THEFT) for place in places]


def opened_doors(
    board: Blackboard, changes: Sequence[Change], memory: Memory, suspicion: Suspicion
) -> list[Cue]:
    """A clue for each door that was shut and is not, unless the guard opened it, heard an ally do
    so, or sees one beside it. Memory reports a door that has swung out of sight as gone.
    """
    clues = [
        Cue(change.before.position, _DOOR)
        for change in changes
        if change.before is not None
        and _is_shut(change.before)
        and (change.after is None or not _is_shut(change.after))
        and change.before.id not in board.doors
        and not _is_within(
            _IN_DOORWAY,
            change.before.position,
            _friends_seen(memory, suspicion, change.time),
            change.time,
        )
    ]
    # Once a door has been seen after its swing, its next opening is a clue again.
    board.doors = {
        key: time
        for key, time in board.doors.items()
        if key in memory.objects and memory.objects[key].time <= time + _SWING
    }
    return clues


def _doors_at(memory: Memory, point: Triple) -> tuple[int, ...]:
    doors = [stored for stored in memory._store.by_id.values() if stored.kind == "door"]
    return tuple([stored.id for stored in touching(doors, point, _OTHER_LEAF)])


def _is_shut(thing: Observation) -> bool:
    return thing.kind == "door" and not thing.properties.get("open")


def _friends_seen(memory: Memory, suspicion: Suspicion, time: float) -> list[_Course]:
    """Those that were just seen."""
    config, since = suspicion._state.config, time - _ALLY_FRESH
    fresh = [each for each in memory._store.by_id.values() if each.time >= since]
    poses = [(each.pose, each.time) for each in fresh if config.is_friend(each.kind)]
    return [((p[0], p[1], p[2]), (p[10], p[11], p[12]), seen_at) for p, seen_at in poses]


def _is_beside(sound: Cue, allies: Sequence[_Course], time: float) -> bool:
    return _is_within(_BESIDE + sound.radius, sound.position, allies, time)


def _is_within(metres: float, place: Triple, allies: Sequence[_Course], time: float) -> bool:
    """Whether any of them is that near `place`, if it has kept its course."""
    for (x, y, z), (east, north, up), then in reversed(allies):
        ahead = time - then
        if math.dist(place, (x + east * ahead, y + north * ahead, z + up * ahead)) <= metres:
            return True
    return False
