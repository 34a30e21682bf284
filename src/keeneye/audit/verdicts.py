"""Finds the places that an expectation covers, and decides whether it holds."""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Bools, Doubles, Records, Triple
from keeneye.core.errors import InputError
from keeneye.formats.files import reading
from keeneye.level.floor import Floor, Ground, NoFloorError
from keeneye.level.graphs import Indices
from keeneye.level.placement import rounded
from keeneye.mind.awareness.readings import LEVELS
from keeneye.scene.world import World
from keeneye.scenefile.expectations import STANCES, Expectation
from keeneye.scenefile.instantiate import distance_beside, point_of
from keeneye.scenefile.schema import blaming

_ADVICE = "if it gets there by a lift or a jump, add a spawn there"


class Scope(NamedTuple):
    """Some of the floor's places, or else one spot that is measured for this alone."""

    places: Indices
    spot: tuple[Triple, bool] | None = None  # its feet, and whether there is room to stand


class Verdict(NamedTuple):
    """An expectation, and the place and stance that come nearest to breaking it, or do so most."""

    expectation: Expectation
    places: Indices  # all that were judged, as rows of the readings
    broken: int  # how many of them break it
    worst: int  # a row of the readings
    stance: int
    seconds: float  # there: the soonest for `hidden_for`, else the latest; inf for never
    guard: int | None  # whose time that is; for inf, the first that can react there, if any can

    @property
    def holds(self) -> bool:
        """Whether no place breaks it."""
        return not self.broken


def points_of(expected: Expectation, world: World) -> list[Triple]:
    """The expectation's point, or the corners of its box."""
    with reading(expected.file), blaming(expected.where):
        return list(expected.box or ()) if expected.at is None else [point_of(world, expected.at)]


def scope_of(expected: Expectation, world: World, ground: Ground, floor: Floor) -> Scope:
    """The places that it covers. With none it would always hold, so that is an error."""
    with reading(expected.file), blaming(expected.where):
        scope = _scope(expected, world, ground, floor)
        stands = floor.stands[scope.places].any() if scope.spot is None else scope.spot[1]
        if not stands and expected.stances == STANCES[:1]:
            raise InputError('there is no room to stand there; give stance = "crouching"')
    return scope


def _scope(expected: Expectation, world: World, ground: Ground, floor: Floor) -> Scope:
    build = ground.build
    if expected.at is None:
        low, high = np.array(expected.box)
        # A box that is drawn on the floor holds the feet on it, though the floor is uneven.
        low[2], high[2] = low[2] - build.step, high[2] + build.step
        inside, where = ((floor.feet >= low) & (floor.feet <= high)).all(axis=1), "in that box"
    else:
        point, radius = point_of(world, expected.at), expected.radius
        if radius is None and not isinstance(expected.at, str):
            return Scope(np.zeros(0, np.intp), _spot(ground, floor, point))
        radius = radius or distance_beside(world.entity(str(expected.at)), build)
        inside = _within_radius(floor.feet, point, radius, ground)
        where = f"within {radius:.2g} m of {rounded(point, 2)}"
    if not inside.any():
        advice = f"widen it, give a smaller spacing, or {_ADVICE}"
        raise NoFloorError(f"the figure can reach no place {where}; {advice}")
    return Scope(np.flatnonzero(inside))


def _within_radius(feet: Doubles, point: Triple, radius: float, ground: Ground) -> Bools:
    """Which of `feet` are within `radius` horizontally, with `point` between feet and head."""
    offsets, build = point - feet, ground.build
    level = (offsets[:, 2] >= -build.step) & (offsets[:, 2] < build.height)
    near: Bools = level & (np.hypot(*offsets[:, :2].T) <= radius)
    return near


def _spot(ground: Ground, floor: Floor, point: Triple) -> tuple[Triple, bool]:
    """Exactly at `point` if the figure fits there, or else as near as a wall allows."""
    feet = floor.nodes["feet"]
    near = np.flatnonzero(_within_radius(feet, point, ground.build.radius + floor.cell, ground))
    if not len(near):
        nearest = rounded(feet[np.linalg.norm(feet - point, axis=1).argmin()], 2)
        raise NoFloorError(
            f"the figure cannot reach {point}, and the nearest is {nearest}; {_ADVICE}"
        )
    node = floor.nodes[near[np.linalg.norm(feet[near] - point, axis=1).argmin()]]
    exact = ground.fit((point[0], point[1], float(node["feet"][2])))
    place, stands = exact or (node["feet"], bool(node["stands"]))
    return rounded(place, 3), stands


def verdict_on(expected: Expectation, places: Indices, readings: Records) -> Verdict:
    """Judges an expectation at `places`, which are rows of `readings` (rows, stances)."""
    level, own = LEVELS.index(expected.alarm) - 1, readings[places]
    counted = own["fits"] & np.isin(STANCES, expected.stances)
    if expected.hidden:
        seconds = own["soonest"][..., level]
        breaks, keys = seconds < expected.seconds, (-own["best_stimulus"], seconds)
    else:
        seconds = own["latest"][..., level]
        breaks = np.isinf(seconds) | (seconds > expected.seconds)
        keys = own["best_stimulus"], -seconds
    row, stance = divmod(int(np.lexsort([each.ravel() for each in (*keys, ~counted)])[0]), 2)
    worst, time = own[row, stance], float(seconds[row, stance])
    whose = "first" if expected.hidden or math.isinf(time) else "surest"
    guard = int(worst[whose][level]) if worst["soonest"][level] < math.inf else None
    broken = int((breaks & counted).any(axis=1).sum())
    return Verdict(expected, places, broken, int(places[row]), stance, time, guard)
