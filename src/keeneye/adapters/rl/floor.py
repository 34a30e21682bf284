"""The places of a level that can be walked between, found by walking real bodies over it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from keeneye.adapters.rl.walkers import Walkers, ghosts
from keeneye.errors import InputError
from keeneye.geometry.arrays import Doubles, Ints, Triple
from keeneye.percepts.build import Build
from keeneye.scene.world import World
from keeneye.sim.body import HUMAN
from keeneye.sim.standing import EYE_HEIGHT
from keeneye.sim.starting import over_floors, place_to_start

SPACING = 0.5  # metres between neighbouring places

_CELL = np.array([SPACING, SPACING, 1.0])  # A cell holds one place, so storeys stay apart.
_WAYS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
_LEAST, _MOST = 64, 20_000  # places: 16 and 5,000 square metres
_SCOUTS = 64
_STRIDE_SECONDS, _FALL_SECONDS = 1 / 30, 1.5
_FAR = 0.6  # of the longest walk that there is


@dataclass(frozen=True, eq=False)
class Floor:
    """One connected stretch."""

    places: Doubles  # (n, 3), for the feet
    links: Ints  # (n, 4): the place that a stride each way leads to, which may be the same one

    def anywhere(self, random: np.random.Generator) -> int:
        """One of the places."""
        return int(random.integers(len(self.places)))

    def nearest(self, point: Triple) -> int:
        """The place nearest to `point`, as the crow flies."""
        return int(np.linalg.norm(self.places - point, axis=1).argmin())

    def far_from(self, places: Sequence[int]) -> Ints:
        """The places that are a long walk from all of these. There is always one."""
        strides = np.full(len(self.places), -1)
        wave, count = np.array(places), 0
        while len(wave):
            strides[wave], count = count, count + 1
            wave = np.unique(self.links[wave])
            wave = wave[strides[wave] < 0]
        return np.flatnonzero(strides >= _FAR * strides.max()).astype(np.int32)

    def spots(self) -> Doubles:
        """Places (n, 3) that are about a metre apart: at least a quarter of them."""
        lattices = np.round(self.places[:, :2] / SPACING).astype(int) % 2 @ (1, 2)
        spots: Doubles = self.places[lattices == np.bincount(lattices).argmax()]
        return spots


def floor_of(level: World, start: Triple | None = None, build: Build = HUMAN) -> Floor:
    """The stretch round `start`, or else the largest that has a spawn on it.

    Of a vast one, only the part nearest to that point is taken.
    """
    scouts = ghosts(level, _SCOUTS, build)
    for points in [[start]] if start is not None else _points_to_try(level):
        starts = np.array(points, np.float64).reshape(-1, 3)
        landings = scouts.try_ways(starts, np.zeros((len(starts), 2)), _FALL_SECONDS)
        floors: list[Floor] = []
        visited: set[tuple[int, ...]] = set()
        for feet in landings[~np.isnan(landings[:, 0])]:
            if _cells(feet[None])[0] not in visited:
                floors.append(_flood(scouts, feet))
                visited.update(_cells(floors[-1].places))
                if len(floors[-1].places) >= _MOST:
                    break
        if floors := [each for each in floors if len(each.places) >= _LEAST]:
            return max(floors, key=lambda each: len(each.places))
    where = "anywhere in this level" if start is None else f"round the start at {start}"
    raise InputError(
        f"there are not {_LEAST * SPACING**2:g} square metres of floor to walk on {where}; "
        "check the level's scale and up axis with `keeneye look`"
    )


def _points_to_try(level: World) -> Iterator[list[Triple]]:
    """The spawns. A level without any is tried from inside, and then from its open floors."""
    if level.spawns:
        yield [each.position for each in level.spawns]
    elif len(level.triangles()):
        yield [place_to_start(level, 0).position]
        yield [(x, y, z - EYE_HEIGHT) for x, y, z in over_floors(level)[:_SCOUTS]]


def _cells(places: Doubles) -> list[tuple[int, ...]]:
    return list(map(tuple, np.round(places / _CELL).astype(int).tolist()))


def _flood(scouts: Walkers, start: Doubles) -> Floor:
    """Each place is where a body did arrive, so one that slid through a narrow door is kept."""
    index = {_cells(start[None])[0]: 0}
    waves, links = [start[None]], []
    while len(wave := waves[-1]):
        starts = np.repeat(wave, len(_WAYS), axis=0)
        aims = (np.round(starts[:, :2] / SPACING) + np.tile(_WAYS, (len(wave), 1))) * SPACING
        ends = scouts.try_ways(starts, aims - starts[:, :2], _STRIDE_SECONDS)
        ends = np.where(np.isnan(ends), starts, ends)
        fresh = []
        for row, (cell, origin) in enumerate(zip(_cells(ends), _cells(starts), strict=True)):
            if cell not in index and len(index) < _MOST:
                index[cell] = len(index)
                fresh.append(row)
            links.append(index.get(cell, index[origin]))
        waves.append(ends[fresh])
    return Floor(np.concatenate(waves), np.array(links, np.int32).reshape(-1, len(_WAYS)))
