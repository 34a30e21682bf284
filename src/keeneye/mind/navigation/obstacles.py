"""Sorts remembered objects by how they obstruct a walking character."""

import struct
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Triple
from keeneye.mind.memory.memory import STILL, Memory
from keeneye.mind.memory.observation import Change
from keeneye.mind.memory.store import StoredObject
from keeneye.mind.navigation.grid.voxel_map import NO_CROWD
from keeneye.percepts.build import Build
from keeneye.percepts.moment import Moment
from keeneye.spatial.tlas import INSTANCE, SOLID_LAYER

_FLEETING = 1.5  # seconds for which something that moves is taken to be where it was
_BOUNDS = INSTANCE.fields["bounds"][1]  # type: ignore[index]
_SHAPE = INSTANCE.fields["geometry"][1]  # type: ignore[index]
_VELOCITY = INSTANCE.fields["velocity"][1]  # type: ignore[index]
_LAYERS = INSTANCE.fields["layers"][1]  # type: ignore[index]
_BOX, _ADDRESS, _MOTION = struct.Struct("6d"), struct.Struct("q"), struct.Struct("6d")
_AT_REST = bytes(_MOTION.size)
_PEOPLE = frozenset(["npc", "guard", "player"])  # as well as everything with a rig


class Obstacles(NamedTuple):
    fixed: list[StoredObject]  # planned round, by their shapes
    moving: list[StoredObject]  # people, and what was moving: avoided where there is room
    doors: list[StoredObject]  # shut, and not known to be locked
    swinging: list[StoredObject]  # doors, which will soon be out of the way
    passable: list[StoredObject]  # walked through

    def instances(self) -> bytes:
        """The `INSTANCE` rows of the fixed ones, with the addresses of their shapes."""
        pieces: list[bytes] = []
        for held in self.fixed:
            row, address = held.instance, _ADDRESS.pack(held.shape.address)
            pieces += row[:_SHAPE], address, row[_SHAPE + _ADDRESS.size :]
        return b"".join(pieces)

    def larger_than(self, size: float) -> set[int]:
        """The ids of the fixed ones whose box has a side longer than `size` metres."""
        boxes = ((held.id, box_of(held)) for held in self.fixed)
        return {key for key, b in boxes if max(b[3] - b[0], b[4] - b[1], b[5] - b[2]) > size}


def crowd_of(moving: list[StoredObject], build: Build) -> Doubles:
    """The boxes (n, 6) in which feet would bring the body against a moving obstacle."""
    if not moving:
        return NO_CROWD
    side, boxes = 1.3 * build.radius, []
    for x, y, z, east, north, top in map(box_of, moving):
        low = x - side, y - side, z - build.height
        boxes.append((*low, east + side, north + side, top - build.step))
    return np.array(boxes)


def obstacles_in(
    memory: Memory, passable: Container[str], time: float, untried: Container[int] = ()
) -> Obstacles:
    """`untried` are doors that were found locked, but are due for a retry."""
    obstacles = Obstacles([], [], [], [], [])
    for held in memory._store.by_id.values():
        properties = held.learnt | held.seen if held.learnt else held.seen
        # What is see-through may be smoke as well as glass, so it is tried.
        solid = held.instance[_LAYERS] & SOLID_LAYER or held.kind == "door" or held.kind in _PEOPLE
        if not properties.get("solid", solid and held.kind not in passable):
            obstacles.passable.append(held)
        elif held.kind == "door" and _moves(held):
            obstacles.swinging.append(held)
        elif (
            held.kind == "door"
            and not properties.get("open")
            and not (held.seen if held.id in untried else properties).get("locked")
        ):
            obstacles.doors.append(held)
        elif not _is_alive(held):
            obstacles.fixed.append(held)
        elif time - held.time <= _FLEETING:
            obstacles.moving.append(held)
    return obstacles


def company_in(memory: Memory, time: float) -> list[StoredObject]:
    """The people, and whatever else moves, that it has just seen."""
    since = time - _FLEETING
    return [held for held in memory._store.by_id.values() if held.time >= since and _is_alive(held)]


class Approach(NamedTuple):
    """The closest that someone comes, as seen from above, if both keep their courses."""

    seconds: float  # from now, >= 0
    east: float  # metres to the other, then
    north: float


def approach_of(held: StoredObject, moment: Moment, horizon: float) -> Approach:
    """Within `horizon` seconds."""
    (here_x, here_y, _), (own_east, own_north, _) = moment.position, moment.velocity
    x, y, *_, east, north, _, _, _, _ = held.pose
    age = moment.time - held.time
    x, y = x + east * age - here_x, y + north * age - here_y
    east, north = east - own_east, north - own_north
    ahead = min(max(-(x * east + y * north) / (east * east + north * north + 1e-9), 0), horizon)
    return Approach(ahead, x + east * ahead, y + north * ahead)


def may_block(changes: Iterable[Change], passable: Container[str]) -> bool:
    """Whether any of them is in an object that a path must go round or through."""
    things = [each for change in changes for each in (change.before, change.after) if each]
    return any(
        each.kind not in _PEOPLE and each.properties.get("solid", each.kind not in passable)
        for each in things
    )


def _is_alive(held: StoredObject) -> bool:
    return held.kind in _PEOPLE or held.shape.base is not None or _moves(held)


def _moves(held: StoredObject) -> bool:
    return not held.instance.startswith(_AT_REST, _VELOCITY) and held.is_moving(STILL)


def box_of(held: StoredObject) -> tuple[float, ...]:
    """Its lowest corner and its highest, as six numbers."""
    return _BOX.unpack_from(held.instance, _BOUNDS)


def touching(objects: list[StoredObject], point: Triple, margin: float) -> Iterator[StoredObject]:
    """Those whose boxes come within `margin` metres of `point`."""
    x, y, z = point
    for held in objects:
        west, south, bottom, east, north, top = box_of(held)
        if max(west - x, x - east, south - y, y - north, bottom - z, z - top) <= margin:
            yield held
