"""Finds where someone could stand inside a level, by looking round from points on its floors.

A level face that is wound downward may be the floor of a room built as one box, or the bottom of
a solid. What can be seen from above it tells which: a solid is hollow and convex, and a room has
things in it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from keeneye.geometry.arrays import Bools, Doubles, Triple
from keeneye.percepts.eye import Eyes
from keeneye.scene.world import World
from keeneye.senses.see import see

EYE_HEIGHT = 1.6  # metres above the feet

_BY_AREA, _BY_FACE = 256, 64  # samples; the second sort finds a hut on a plain
_FINALISTS = 24  # for each winding
_RAYS = 128  # in a ring
_RING_DROPS = (0.0, 0.9, 1.3)  # metres below the eye: people, tables and beds
_LEAST_SIGHT_LINE = 3.0  # metres; a space with none longer is better seen from outside
_LEAST_CELL = 2.0  # metres; the same, for one that shuts in an entity with a kind
_LEAST_INSIDE_SHARE = 0.05  # of the floor, so that a nook in a statue does not make it a level


class _Places(NamedTuple):
    """What an eye finds at each of n places above a floor."""

    heads: Doubles  # (n, 3)
    room: Doubles  # higher where there is more of it
    longest: Doubles  # metres, of the sight lines that end on something
    inside: Bools  # walled on most sides
    furnished: Bools  # something stands in front of the walls
    occupied: Bools  # shut in with another entity

    def best(self, among: Bools) -> list[Triple]:
        """The roomiest of those chosen."""
        order = np.flatnonzero(among)[np.argsort(-self.room[among], kind="stable")]
        return [rounded(self.heads[index], 2) for index in order[:_FINALISTS]]


def rounded(point: ArrayLike, digits: int) -> Triple:
    """A point that is short to type."""
    x, y, z = (round(each, digits) + 0.0 for each in np.asarray(point).tolist())  # No -0.
    return x, y, z


def head_above(feet: ArrayLike) -> Triple:
    """Where the eye is of someone standing at `feet`."""
    return rounded(np.add(feet, (0, 0, EYE_HEIGHT)), 2)


def has_headroom(world: World, heads: Doubles) -> Bools:
    """Whether each of `heads` (n, 3) is at eye height above a clear, level floor."""
    below = see(world, Eyes(heads, (0, 0, -1), fov=15, size=(3, 3))).depth
    clear: Bools = (np.abs(below - EYE_HEIGHT) < 0.25).all(axis=(1, 2))
    return clear


def standing_room(world: World, triangles: Doubles) -> list[Triple]:
    """The roomiest places for an eye inside `world`, or none if it has no inside."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    areas = np.linalg.norm(normals, axis=1) / 2
    rise = normals[:, 2] / np.maximum(2 * areas, 1e-300)
    length, width, height = np.ptp(triangles, axis=(0, 1)) if len(triangles) else (0, 0, 0)
    furnished: list[Triple] = []
    bare: list[Triple] = []
    # A face wound downward must be dead level, or the belly of a large animal would be a floor.
    for floors, crate in [(rise >= 0.8, 0), (rise <= -0.999, 1.5 * height)]:
        if floors.any():
            places = _survey(world, _heads_over(triangles[floors], areas[floors]))
            furnished += places.best(_if_common(places.inside & places.furnished) | places.occupied)
            # A bare space is a room if it is most of the level, and is not shaped like a crate.
            wide = places.longest >= max(math.hypot(length, width) / 2, crate)
            bare += places.best(_if_common(places.inside & wide))
    return furnished or bare


def _if_common(chosen: Bools) -> Bools:
    return chosen if chosen[:_BY_AREA].mean() >= _LEAST_INSIDE_SHARE else np.zeros_like(chosen)


def _heads_over(floors: Doubles, areas: Doubles) -> Doubles:
    random = np.random.default_rng(0)
    capped = np.minimum(areas, 4.0)
    chosen = np.concatenate(
        [
            random.choice(floors, _BY_AREA, p=areas / areas.sum()),
            random.choice(floors, _BY_FACE, p=capped / capped.sum()),
        ]
    )
    feet = np.einsum("ij,ijk->ik", random.dirichlet((1, 1, 1), len(chosen)), chosen)
    return np.array([head_above(each) for each in feet])


def _survey(world: World, heads: Doubles) -> _Places:
    eyes = np.concatenate([heads - (0, 0, drop) for drop in _RING_DROPS])
    rings = see(world, Eyes(eyes, fov=360, size=(_RAYS, 1), projection="panorama"))
    shape = (len(_RING_DROPS), len(heads), _RAYS)
    ranges, ids = rings.depth.reshape(shape).astype(np.float64), rings.ids.reshape(shape)
    walled = np.isfinite(ranges[0])
    reach = np.where(walled, ranges[0], 0)
    longest, share = reach.max(axis=1), walled.mean(axis=1)
    # A point under a slab, a step or a rug is not on the floor.
    below = see(world, Eyes(heads, (0, 0, -1), fov=1, size=(1, 1))).depth.ravel()
    clear = has_headroom(world, heads) & (np.abs(below - EYE_HEIGHT) < 0.02)
    jutting = _jutting(ranges)
    backdrop = np.take_along_axis(ids[0], reach.argmax(axis=1)[:, None], axis=1)
    company = (jutting & (ids != backdrop)).any(axis=(0, 2))
    things = [each.id for each in world.entities if each.kind is not None]
    watched = (jutting & (ids != backdrop) & np.isin(ids, things)).any(axis=(0, 2))
    needed = np.where(watched, _LEAST_CELL, _LEAST_SIGHT_LINE)
    return _Places(
        heads,
        room=np.log1p(reach).mean(axis=1) * share**2,
        longest=longest,
        inside=clear & (share > 0.6) & (longest >= _LEAST_SIGHT_LINE),
        furnished=np.asarray(jutting.any(axis=(0, 2))),
        occupied=clear & (share > 0.95) & (longest >= needed) & company,
    )


def _jutting(ranges: Doubles) -> Bools:
    """Which rays of each ring end well short of the chord between their neighbours' ends.

    In a convex space none does. Along a straight line, 1 / range is a sinusoid of the bearing.
    """
    nearness = 1 / np.maximum(ranges, 1e-6)
    neighbours = np.roll(nearness, 1, axis=-1) + np.roll(nearness, -1, axis=-1)
    jutting: Bools = 2 * math.cos(2 * math.pi / _RAYS) * nearness > 1.05 * neighbours
    return jutting
