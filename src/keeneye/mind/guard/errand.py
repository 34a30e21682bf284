"""A calm guard's errand: shutting a door that should be shut, once it has gone through."""

import math

import numpy as np

from keeneye.core.arrays import Triple
from keeneye.mind.guard.clues import Clues
from keeneye.mind.guard.destination import floor_under
from keeneye.mind.guard.doors import Box, DoorLedger, gap_to, middle_of, nearest_in
from keeneye.mind.guard.friends import FRESH, place_at
from keeneye.mind.guard.legs import AT_ARMS_LENGTH, ON_THE_SPOT, Legs
from keeneye.mind.navigation.polyline import nearest_point, points_before
from keeneye.percepts.intent import Intent

# Metres from the doorway.
_REACH = 1.4  # beyond the side of its body, a little under what a `Simulation` allows
_PASSING = 3.0  # within which it knows of an open door without a look
_DETOUR = 12.0  # that it will go out of its way
_CLEAR = 0.2  # beyond the width of a leaf, where it is out of the leaf's way
# Seconds.
_LONGEST = 25.0  # of one errand
_WATCH = 1.0  # that it watches a door swing to


def take_up_door(legs: Legs, clues: Clues) -> None:
    """Chooses the nearest open door that nobody else is seeing to, if there is one."""
    doors, time, chest = clues._doors, legs.moment.time, _chest(legs)
    near = []
    for key in doors.ajar:
        if (box := doors.doorways.get(key)) is None or doors.is_tended(key, time):
            continue
        if key in doors.stuck:
            continue
        stored = clues.memory._store.by_id.get(key)
        is_known = key in doors.left or (stored is not None and stored.time >= time - FRESH)
        if box[2] <= chest[2] <= box[5] + legs.moment.build.height / 2 and (
            gap_to(box, chest) <= (_DETOUR if is_known else _PASSING)
        ):
            near.append((gap_to(box, chest), box, key))
    for _, box, key in sorted(near):
        if not _is_left_to_a_friend(legs, clues, box):
            legs.board.take_up(key, time)
            return


def shut_door(legs: Legs, clues: Clues) -> Intent | None:
    """None while the guard should go on with its round."""
    board, moment, doors, key = legs.board, legs.moment, clues._doors, legs.board.door or 0
    box, time, chest = doors.doorways.get(key), moment.time, _chest(legs)
    if key in legs.nav.locked:  # It never opened.
        doors.note_shut(key)
    if box is not None and time < board.shut_at + _WATCH:
        return legs.turn_to(middle_of(box))
    if box is None or key not in doors.ajar or board.shut_at > -math.inf:
        if key in doors.ajar and board.shut_at > -math.inf:
            _judge(clues, key, board.shut_at)
        board.take_up(None, time)
        return None
    if time > board.door_at + _LONGEST:
        _give_up(legs, doors, key)
        return None
    gap, reach = gap_to(box, chest), _REACH + moment.build.radius
    clear = min(max(box[3] - box[0], box[4] - box[1]) + _CLEAR, reach - _CLEAR)
    if not board.is_at_door:
        is_walking = board.stopped_at is None
        if is_walking and (gap < clear or _goes_through(legs, box)):
            return None
        board.is_at_door = True
    if _is_left_to_a_friend(legs, clues, box):
        doors.left.setdefault(key, doors.ajar[key])
        doors.tended[key] = time
        board.take_up(None, time)
        return None
    if gap > reach:
        goal = floor_under(legs.map, nearest_in(box, chest), moment.position)
        if intent := legs.walk(goal, legs.nav.speed, AT_ARMS_LENGTH):
            legs.nav.coasts_until = -math.inf
            return legs.with_gaze_on(intent, middle_of(box))
        _give_up(legs, doors, key)
        return None
    if gap < clear - 2 * _CLEAR and (
        intent := legs.walk(_out_of_the_way(legs, box, clear), legs.nav.speed, ON_THE_SPOT)
    ):
        return intent
    intent = legs.turn_to(middle_of(box))
    if math.cos(legs.bearing_of(middle_of(box)) - math.radians(moment.yaw)) < 0.7:
        return intent
    board.shut_at = time
    return intent._with(action="shut", at=middle_of(box))


def _chest(legs: Legs) -> Triple:
    x, y, z = legs.moment.position
    return x, y, z + legs.moment.build.height / 2


def _goes_through(legs: Legs, box: Box) -> bool:
    """Whether the rest of its path crosses the doorway. Without a path, it has yet to plan one."""
    path, build = legs.nav.path, legs.moment.build
    if not len(path):
        return True
    ahead = path[nearest_point(path, legs.moment.position)[0] :]
    side = build.radius
    wide = np.add([box], (-side, -side, -build.height, side, side, 0))
    return points_before(ahead, wide) < len(ahead)


def _is_left_to_a_friend(legs: Legs, clues: Clues, box: Box) -> bool:
    """Whether one is nearer to the doorway, or is about to be."""
    time, rise = legs.moment.time, legs.moment.build.height / 2
    limit = min(gap_to(box, _chest(legs)), _PASSING)
    places = [place_at(each, time + ahead) for each in clues._friends(time) for ahead in (0, 1)]
    return any(gap_to(box, (x, y, z + rise)) < limit for x, y, z in places)


def _out_of_the_way(legs: Legs, box: Box, clear: float) -> Triple:
    """A place straight out from the doorway, on the guard's side."""
    (x, y, _), (own_x, own_y, z) = middle_of(box), legs.moment.position
    if box[3] - box[0] < box[4] - box[1]:
        x += math.copysign(clear + (box[3] - box[0]) / 2, own_x - x)
    else:
        y += math.copysign(clear + (box[4] - box[1]) / 2, own_y - y)
    return legs.map._grid.last_known_along((own_x, own_y, z), (x, y, z), 10)


def _judge(clues: Clues, key: int, shut_at: float) -> None:
    """A door that it has seen stay open is left so. In the dark it trusts its hand."""
    stored, doors = clues.memory._store.by_id.get(key), clues._doors
    if doors.tended.get(key, -math.inf) > shut_at:  # An ally has opened it again.
        doors.note_shut(key)
    elif stored is not None and stored.time > shut_at and stored.seen.get("open"):
        doors.left.setdefault(key, doors.ajar[key])
        doors.stuck.append(key)
    else:
        doors.note_shut(key)
        doors.tended[key] = shut_at


def _give_up(legs: Legs, doors: DoorLedger, key: int) -> None:
    doors.stuck.append(key)
    legs.board.take_up(None, legs.moment.time)
    legs.halt()
