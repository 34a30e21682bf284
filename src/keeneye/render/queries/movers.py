"""Finds what has moved since a look, and the eyes that may have seen it, without drawing."""

import math

import numpy as np

from keeneye.core.arrays import Bools, Doubles, Ints, Longs, Record, Records, Triple
from keeneye.jit.indirect import ints_at
from keeneye.jit.kernel import entry, i64, kernel, subroutine
from keeneye.jit.simd import local_floats
from keeneye.jit.vec3 import dot3, minus3, scale3, triple_of, unit3
from keeneye.render.camera import Camera, camera_of
from keeneye.render.difference.hidden_boxes import is_hidden, write_padded
from keeneye.render.queries.noticing import own_row
from keeneye.render.queries.wide_field import widest_angle
from keeneye.spatial.tlas import SOLID_LAYER, centre_of, tlas_at

# What an entity is to some watchers. Nothing that the first two do is news.
ALLIED, BYSTANDER, ENEMY, THING, DOOR = range(5)
# Each entity has these numbers: one of the above, the id of whoever moves it, and its kind's code.
ROLE, KEEPER, KIND, ROLE_INTS = range(4)

# How a mover is to be looked at. It is GOING now; it was PASSING in an earlier frame, at a place
# where it is at neither end; it has RETURNED from there; or it is a foe that may be UNDERFOOT.
GOING, PASSING, RETURNED, UNDERFOOT = range(4)
MOVER = np.dtype([(name, "i4") for name in ("frame", "row", "id", "way", "role", "keeper", "kind")])

NEAR_FEET = 3.0  # metres from the eye
_SLOWEST, _SLOWEST_SPIN = 0.05, 10.0  # metres and degrees a second
_FIDGET = 0.04  # metres that a side of a box moves between looks, in more than breathing
_AWAY = 0.1  # metres from both of its ends, at which a passing box shows something new
_STEP = 0.25  # metres
_SIZES_AWAY, _FARTHEST = 100.0, 200.0  # how far movement is seen: in its own sizes, and in metres
_BY_A_DOOR, _IN_HAND, _PUSHED = 2.0, 0.5, 0.3  # metres from a figure
_HAZE = 1.0  # metres across, above which a wholly see-through thing is smoke or water
_HEADROOM = 2.5  # metres above a thing, within which an eye rides on it


@kernel
def _length(vector: Triple) -> float:
    return math.sqrt(dot3(vector, vector))


@kernel
def _diagonal(box: Doubles) -> float:
    return _length(minus3(triple_of(box[3:]), triple_of(box)))


@kernel
def _gap(box: Doubles, low: Triple, high: Triple) -> float:
    x = max(box[0] - high[0], low[0] - box[3], 0.0)
    y = max(box[1] - high[1], low[1] - box[4], 0.0)
    return _length((x, y, max(box[2] - high[2], low[2] - box[5], 0.0)))


@subroutine
def _shift(instance: Record, frame: int) -> float:
    """The most that a side of its box differs in another frame; inf if it is not to be seen."""
    others = tlas_at(frame).instances
    row, most = own_row(others, i64(instance["id"])), 0.0
    if row < 0 or not others[row]["layers"]:
        return math.inf
    for side in range(6):
        most = max(most, abs(others[row]["bounds"][side] - instance["bounds"][side]))
    return most


@kernel
def _has_rate(instance: Record) -> bool:
    speed, spin = triple_of(instance["velocity"]), triple_of(instance["angular_velocity"])
    return dot3(speed, speed) > _SLOWEST**2 or dot3(spin, spin) > _SLOWEST_SPIN**2


@kernel
def _is_scenery(instance: Record) -> bool:
    """Whether it is a haze, or only spins about its own middle, as a fan or a wheel does."""
    size = _diagonal(instance["bounds"])
    if not instance["layers"] & SOLID_LAYER and size > _HAZE:
        return True
    axis = unit3(triple_of(instance["angular_velocity"]))
    arm = minus3(centre_of(instance), triple_of(instance["position"]))
    off_axis = _length(minus3(arm, scale3(axis, dot3(arm, axis))))
    in_place = _length(triple_of(instance["velocity"])) <= _SLOWEST
    return in_place and dot3(axis, axis) > 0 and off_axis < 0.125 * size


@kernel
def _handler_of(instances: Records, roles: Ints, row: int) -> int:
    """The row of the figure that seems to be moving a thing that nobody is known to, or -1."""
    thing, best, least = instances[row], -1, math.inf
    low, high, middle = triple_of(thing["bounds"]), triple_of(thing["bounds"][3:]), centre_of(thing)
    velocity = triple_of(thing["velocity"])
    for other in range(len(instances)):
        if roles[ROLE_INTS * other + ROLE] in (BYSTANDER, ENEMY):
            box = instances[other]["bounds"]
            gap, slip = (
                _gap(box, low, high),
                minus3(triple_of(instances[other]["velocity"]), velocity),
            )
            handles = gap < _PUSHED and _length(slip) < _length(velocity) / 2
            handles |= _gap(box, middle, middle) < _IN_HAND and _diagonal(thing["bounds"]) < 1.5
            handles |= gap < _BY_A_DOOR and roles[ROLE_INTS * row + ROLE] == DOOR
            if handles and gap < least:
                best, least = other, gap
    return best


@subroutine
def _list(frames: Longs, frame: int, row: int, way: int, out: Records, count: int) -> int:
    """Lists a mover, unless it is of no account. It is counted even if there is no room."""
    instances = tlas_at(frames[frame, 0]).instances
    roles = ints_at(frames[frame, 1], ROLE_INTS * len(instances))
    role, keeper = roles[ROLE_INTS * row + ROLE], i64(roles[ROLE_INTS * row + KEEPER])
    if role == THING and _is_scenery(instances[row]):
        return count
    if role != ENEMY and not keeper:
        handler = _handler_of(instances, roles, row)
        if handler >= 0 and roles[ROLE_INTS * handler + ROLE] == BYSTANDER:
            return count
        keeper = i64(instances[handler]["id"]) if handler >= 0 else 0
    if count < len(out):
        mover = out[count]
        mover["frame"], mover["row"], mover["id"] = frame, row, instances[row]["id"]
        mover["way"], mover["role"], mover["keeper"] = way, role, keeper
        mover["kind"] = roles[ROLE_INTS * row + KIND]
    return count + 1


@kernel
def _has_stepped(instance: Record, frame: int) -> bool:
    """Whether it has jumped since another frame, or a side of its box has crossed a line of a
    grid. So the work follows the distance that it covers, and not the frame rate."""
    others = tlas_at(frame).instances
    row = own_row(others, i64(instance["id"]))
    if row < 0 or not others[row]["layers"]:
        return True
    stepped = False
    for side in range(6):
        now, then = instance["bounds"][side], others[row]["bounds"][side]
        if now != then:
            stepped |= abs(now - then) > _AWAY or now // _STEP != then // _STEP
    return stepped


@kernel
def _is_near_any(eyes: Records, box: Doubles) -> bool:
    is_near = False
    for index in range(len(eyes)):
        place = triple_of(eyes[index]["position"])
        is_near |= _gap(box, place, place) < NEAR_FEET
    return is_near


@entry
def find_movers(frames: Longs, eyes: Records, out: Records) -> int:
    """Lists each `MOVER` in the order of their frames, and counts them even if `out` is too short.

    `frames` (n, 2) has the addresses of a TLAS and of its roles: for the look before the last, the
    last look, each frame since, and the present. The first three may be the same.
    """
    last, count = len(frames) - 1, 0
    for frame in range(1, last + 1):
        start = frames[0 if frame == 1 else 1, 0]
        if frame < last and frames[frame, 0] == start:
            continue
        instances = tlas_at(frames[frame, 0]).instances
        roles = ints_at(frames[frame, 1], ROLE_INTS * len(instances))
        for row in range(len(instances)):
            role, instance = roles[ROLE_INTS * row + ROLE], instances[row]
            if role <= BYSTANDER or not instance["layers"]:
                continue
            if frame == last:
                gestures = role == ENEMY and _FIDGET < _shift(instance, frames[1, 0]) < math.inf
                if _has_rate(instance) or gestures:
                    count = _list(frames, frame, row, GOING, out, count)
                if role == ENEMY and _is_near_any(eyes, instance["bounds"]):
                    count = _list(frames, frame, row, UNDERFOOT, out, count)
            elif _has_stepped(instance, frames[frame - 1, 0]):
                # What was in the frame of the last look was not yet known to be passing.
                was_missed = frame > 1 or role != ENEMY or not _has_rate(instance)
                ends = _shift(instance, start), _shift(instance, frames[last, 0])
                if was_missed and min(ends) > _AWAY:
                    count = _list(frames, frame, row, PASSING, out, count)
                    if role != ENEMY and abs(ends[0] - ends[1]) < _FIDGET:
                        count = _list(frames, frame, row, RETURNED, out, count)
    return count


@kernel
def _is_in_reach(eye: Camera, periphery: float, box: Doubles, mover: Record) -> bool:
    distance, size = _gap(box, eye.position, eye.position), _diagonal(box)
    if mover["way"] == UNDERFOOT:
        return periphery > 0 and distance < NEAR_FEET
    if distance > min(_SIZES_AWAY * size, _FARTHEST):
        return False
    x, y, z = eye.position
    is_over = box[0] < x < box[3] and box[1] < y < box[4] and box[2] < z < box[5] + _HEADROOM
    if is_over and mover["role"] == THING:
        return False
    middle = (box[0] + box[3]) / 2 - x, (box[1] + box[4]) / 2 - y, (box[2] + box[5]) / 2 - z
    ahead, aside = dot3(middle, eye.forward), dot3(middle, eye.right)
    level = math.sqrt(ahead * ahead + aside * aside)
    if level <= size / 2:
        return True
    nearest = math.atan2(abs(aside), ahead) - math.asin(size / 2 / level)
    return nearest < widest_angle(eye, periphery) + 1e-3


@entry
def pair_movers(
    frame: int, roles: Ints, eyes: Records, periphery: Doubles, movers: Records, out: Bools
) -> int:
    """Marks (eyes, movers) unless that one is surely out of sight, or is the eye's own affair.

    The movers are all of this frame. Returns the number of marks.
    """
    tlas, box, count = tlas_at(frame), local_floats(12).view(np.float64), 0
    for index in range(len(eyes)):
        camera, owner = camera_of(eyes[index]), i64(eyes[index]["owner"])
        own = own_row(tlas.instances, owner)
        kind = roles[ROLE_INTS * own + KIND] if own >= 0 else 0
        for at in range(len(movers)):
            mover = movers[at]
            is_own = owner != 0 and (mover["id"] == owner or mover["keeper"] == owner)
            is_own |= kind != 0 and mover["kind"] == kind and mover["role"] != ENEMY
            write_padded(tlas.instances[mover["row"]]["bounds"], box)
            shows = not is_own and _is_in_reach(camera, periphery[index], box, mover)
            shows = shows and not is_hidden(tlas, camera, box[:0], box, owner)
            out[index, at] = shows
            count += shows
    return count
