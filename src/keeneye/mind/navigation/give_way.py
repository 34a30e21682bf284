"""Giving way: of two characters that block each other, one steps aside or backs out, and waits.

Walkers with room to pass swerve instead. They do not communicate.
 Each waits longer the farther it would have to go, so the one with the
nearer passing place moves first. So that both never move at once, characters that face east and
those that face west decide in different time slots.
"""

import math
import struct
import zlib

import numpy as np

from keeneye.core.arrays import Triple
from keeneye.mind.memory.store import StoredObject
from keeneye.mind.navigation.grid.voxel_map import VoxelMap
from keeneye.mind.navigation.grid.walkable import KNOWN
from keeneye.mind.navigation.obstacles import Obstacles, approach_of, crowd_of, touching
from keeneye.mind.navigation.state import NavState
from keeneye.mind.navigation.stuck_recovery import BlockedMarks
from keeneye.percepts.moment import Moment

# Seconds.
_TURNING = 0.7  # in which a body can turn about and set off
_PERIOD, _SLOT = 1.4, 0.3  # from one time slot to the next, and how long each lasts
_FOR_A_CELL = 0.07  # of delay for each cell of the path to the passing place
_QUEUEING = 3.0  # of delay behind someone's back, or while the other turns
_PRESSING = 3.0  # of trying to back out past someone
_IMMOVABLE = 10.0  # after which someone is taken never to make way
_SHORTEST_WAIT, _LINGER, _LONGEST_WAIT = 0.8, 0.5, 8.0
_FORESIGHT = 2.5
# Body radii.
CLEARANCE = 2.8  # between the middles of two that pass
_AGAINST, _PASSING, _COMING = 2.5, 4.0, 14.0

# Cells of the map.
_LANE, _AT_THE_END = 24, 3  # of a path that move aside; and its last, which never do
_SIDESTEPS = np.arange(1, 7) / 2

_WALKING = 0.3  # metres a second
_ACROSS = math.cos(math.radians(45))
_SPINNING = 90.0  # degrees a second
_EAST = 0.4  # radians: askew, since walls and paths tend to follow the axes


class GiveWay:
    """It lasts for one moment. What must outlast that is in `nav`."""

    def __init__(
        self,
        nav: NavState,
        grid: VoxelMap,
        marks: BlockedMarks,
        obstacles: Obstacles,
        moment: Moment,
    ) -> None:
        self._nav, self._grid, self._marks = nav, grid, marks
        self._obstacles, self._moment = obstacles, moment

    def is_held_up(self) -> bool:
        """Whether the obstacle is someone who may still move."""
        other = self._in_the_way() if len(self._nav.path) else None
        return other is not None and other.id not in self._nav.immovable

    def step_aside(self) -> None:
        """For when there is a path, but has been no progress since `nav.stalled_at`."""
        nav, moment = self._nav, self._moment
        stalled = moment.time - nav.stalled_at - _TURNING - 2 * self._grid.cell / nav.speed
        if stalled < 0 or (other := self._in_the_way()) is None:
            return
        if nav.gives_way_to is not None:
            if stalled > _PRESSING:
                nav.stop(nav.status)
            return
        x, y, z = other.pose[:3]
        if nav.held_up is None or nav.held_up[0] != other.id:
            nav.held_up = other.id, (x, y, z), moment.time
        if other.id in nav.immovable or moment.time - nav.held_up[2] > _IMMOVABLE:
            self._marks.mark_immovable(other.id, nav.immovable.get(other.id, (x, y, z)))
            return
        facing, bearing = _facing_of(other), self._bearing_of(x, y)
        stalled -= _QUEUEING * (math.cos(facing - bearing) > 0.7 or abs(other.pose[15]) > _SPINNING)
        eastward = math.cos(bearing - _EAST) > 0
        if stalled < 0 or (moment.time + eastward * _PERIOD / 2) % _PERIOD >= _SLOT:
            return
        people = np.array([held.pose[:3] for held in self._obstacles.moving])
        crowd = crowd_of(self._obstacles.moving, moment.build)
        way = self._grid.passing_place(moment.position, (x, y, z), crowd, people)
        if len(way) > 1 and stalled >= _FOR_A_CELL * len(way):
            nav.stop(nav.status)
            nav.path, nav.reaches, nav.retreating = way, False, True
            nav.gives_way_to = x, y, z

    def passers(self) -> list[StoredObject]:
        """Those who walk toward or across its way. A plan round where they are now is no use."""
        yaw = math.radians(self._moment.yaw)
        return [
            held
            for held in self._obstacles.moving
            if math.hypot(*(course := held.pose[10:12])) > _WALKING
            and math.cos(math.atan2(course[1], course[0]) - yaw) < _ACROSS
        ]

    def swerve(self, passers: list[StoredObject]) -> None:
        """Moves the path aside from the first of them that it would run into.

        Both find the same closest approach, and so move apart. Head on, both keep to the right.
        """
        nav, moment, cell = self._nav, self._moment, self._grid.cell
        stop, radius = min(_LANE, len(nav.path) - _AT_THE_END), moment.build.radius
        level = [e for e in passers if abs(e.pose[2] - moment.position[2]) < moment.build.height]
        approaches = [approach_of(held, moment, _FORESIGHT) for held in level]
        near = [a for a in approaches if a.seconds and math.hypot(*a[1:]) < CLEARANCE * radius]
        if not near or stop < 2:
            return
        (_, x, y), yaw, lane = min(near), math.radians(moment.yaw), nav.path[1:stop]
        side = -1 if x * math.sin(yaw) - y * math.cos(yaw) > radius / 2 else 1
        east, north, _ = (nav.path[2 : stop + 1] - nav.path[: stop - 1]).T
        aside = (
            side * np.c_[north, -east, 0 * east] / np.maximum(np.hypot(east, north), 1e-9)[:, None]
        )
        tries = lane[:, None] + _SIDESTEPS[:, None] * cell * aside[:, None]
        kinds = self._grid.classify(tries.reshape(-1, 3)).reshape(len(lane), -1)
        room = np.logical_and.accumulate(kinds == KNOWN, axis=1).sum(axis=1)
        # It moves over and back by half a cell for each cell that it walks.
        room = np.r_[1, room, 0]
        order = np.arange(len(room))
        room = (room + abs(order - order[:, None])).min(axis=1)[1:-1]
        nav.path = nav.path.copy()
        nav.path[1:stop] += _SIDESTEPS[0] * cell * room[:, None] * aside

    def begin_waiting(self) -> None:
        """For when the passing place is reached."""
        nav, moment = self._nav, self._moment
        other = nav.gives_way_to
        nav.stop(nav.status)
        nav.gives_way_to, nav.waiting_since = other, moment.time
        nav.waits_until = moment.time + _SHORTEST_WAIT * (1 + 2 * _hash_of(moment.position))

    def waits(self) -> bool:
        """Whether to stay at the passing place: for a while, and then while others pass."""
        nav, moment = self._nav, self._moment
        (here_x, here_y, _), radius = moment.position, moment.build.radius
        for held in self._obstacles.moving:
            pose = held.pose
            x, y, (east, north) = here_x - pose[0], here_y - pose[1], pose[10:12]
            reach = _COMING if x * east + y * north > 0 else _PASSING
            in_view = held.time == moment.time
            if in_view and held.is_moving(_WALKING) and math.hypot(x, y) < reach * radius:
                nav.waits_until = max(nav.waits_until, moment.time + _LINGER)
        if moment.time < min(nav.waits_until, nav.waiting_since + _LONGEST_WAIT):
            return True
        nav.stop(nav.status)
        return False

    def _in_the_way(self) -> StoredObject | None:
        """The nearest moving obstacle that is not behind."""
        path, here, build = self._nav.path, self._moment.position, self._moment.build
        shins = here[0], here[1], here[2] + build.step
        onward = self._bearing_of(*path[min(3, len(path) - 1), :2])
        ahead = [
            held
            for held in touching(self._obstacles.moving, shins, _AGAINST * build.radius)
            if math.cos(self._bearing_of(*held.pose[:2]) - onward) > -0.3
        ]
        return min(ahead, key=lambda h: (math.dist(h.pose[:3], here), h.pose), default=None)

    def _bearing_of(self, x: float, y: float) -> float:
        return math.atan2(y - self._moment.position[1], x - self._moment.position[0])


def _facing_of(held: StoredObject) -> float:
    """The yaw of its quaternion, in radians."""
    i, j, k, w = held.pose[3:7]
    return math.atan2(2 * (i * j + k * w), 1 - 2 * (j * j + k * k))


def _hash_of(place: Triple) -> float:
    """From 0 to 1. It breaks ties between two characters, and is the same in every run."""
    return zlib.crc32(struct.pack("<3d", *place)) / 2**32
