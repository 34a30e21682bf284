"""The friends that a guard has just seen: where they are now, and whether one has vanished."""

import math
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from keeneye.core.arrays import Longs, Triple
from keeneye.mind.awareness.config import SuspicionConfig
from keeneye.mind.guard.sight_lines import pixels_showing
from keeneye.mind.memory.memory import Memory
from keeneye.mind.navigation.state import Point
from keeneye.mind.storage.schema import Amount, Index, Time
from keeneye.percepts.percept import Percept

Course: TypeAlias = tuple[Point, Point, Time]  # someone's position and velocity, and when
InView: TypeAlias = tuple[Index, Course, Amount]  # an id, the course of its feet, and its height

FRESH = 1.5  # seconds for which a friend is taken to keep its course
_SUDDEN = 0.55  # seconds between two views, beyond which a friend may simply have left
_SWERVE = 5.0  # half of the acceleration that it may have, in metres a second squared
_SAMPLES = np.linspace(-1, 1, 25)  # across a band


class _Band(NamedTuple):
    """A level line across the line of sight, which a figure must cut. Lengths are in heights."""

    up: float
    half_width: float
    least_pixels: float  # of the figure's height, under which it can fall between the pixels


_WAIST, _CHEST, _SHINS = _Band(0.55, 0.08, 7), _Band(0.7, 0.08, 7), _Band(0.1, 0.22, 18)


def friends_seen(memory: Memory, config: SuspicionConfig, time: float) -> list[Course]:
    """Those that were just seen."""
    fresh = [each for each in memory._store.by_id.values() if each.time >= time - FRESH]
    poses = [(each.pose, each.time) for each in fresh if config.is_friend(each.kind)]
    return [((p[0], p[1], p[2]), (p[10], p[11], p[12]), seen_at) for p, seen_at in poses]


def place_at(course: Course, time: float) -> Triple:
    (x, y, z), (east, north, up), then = course
    return x + east * (time - then), y + north * (time - then), z + up * (time - then)


def is_within(metres: float, place: Triple, courses: Iterable[Course], time: float) -> bool:
    """Whether any of them is that near `place`, if it has kept its course."""
    return any(math.dist(place, place_at(each, time)) <= metres for each in courses)


def friends_in(percept: Percept, config: SuspicionConfig, time: float) -> list[InView]:
    ids, kinds, _, _ = percept._columns()
    found = []
    for at, kind in enumerate(kinds):
        if config.is_friend(kind):
            instance = percept._attachments.instances[at]
            west, south, bottom, east, north, top = instance["bounds"].tolist()
            (x, y, _), (vx, vy, vz) = instance["position"].tolist(), instance["velocity"].tolist()
            if not (west <= x <= east and south <= y <= north):  # It is not round its origin.
                x, y = (west + east) / 2, (south + north) / 2
            found.append((ids[at], ((x, y, bottom), (vx, vy, vz), time), top - bottom))
    return found


def vanished(before: Iterable[InView], percept: Percept, time: float) -> list[Triple]:
    """Where each friend stood that was in view a moment ago, and is plainly not there now.

    Wherever its trunk could have got to must be in view, with nothing in front. A friend who has
    only stepped out of the light is still a silhouette, so there must be light behind the trunk,
    or else behind the shins.
    """
    places, present = [], {*percept._columns()[0], *(percept._attachments.see_through or ())}
    for key, course, height in before:
        seconds, feet = time - course[2], place_at(course, time)
        if seconds <= _SUDDEN and key not in present:
            waist, chest, shins = [
                _pixels_of(band, percept, feet, height, _SWERVE * seconds**2)
                for band in (_WAIST, _CHEST, _SHINS)
            ]
            trunk = np.concatenate([waist, chest])
            if trunk.min() >= 0 and (
                percept._readable_at(trunk).all()
                or (shins.min() >= 0 and percept._readable_at(shins).all())
            ):
                places.append((feet[0], feet[1], feet[2] + height / 2))
    return places


def _pixels_of(band: _Band, percept: Percept, feet: Triple, height: float, swerve: float) -> Longs:
    """As `pixels_showing`, for a band that is wider by `swerve` metres each way."""
    eye, (x, y, z) = percept.eye, feet
    angle, width, distance = math.radians(eye.fov), eye.size[0], math.dist(feet, eye.position)
    focal = width / angle if eye.projection == "panorama" else width / 2 / math.tan(angle / 2)
    if height * focal <= band.least_pixels * distance:
        return np.array([-1])
    bearing = math.atan2(y - eye.position[1], x - eye.position[0])
    aside = _SAMPLES * (band.half_width * height + swerve)
    points = np.outer(aside, (-math.sin(bearing), math.cos(bearing), 0))
    slack = height / 8 + 4 * percept._attachments.depth_noise * distance
    return pixels_showing(percept, np.add(points, (x, y, z + band.up * height)), slack)
