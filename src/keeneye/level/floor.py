"""The walkable floor of a level, as a graph of places.

The floor is flooded on a lattice of nodes that is finer than the places, so that what can be
reached does not depend on their spacing. A place stands for the nodes of one square that are
connected within it: a square with a wall through it has a place on each side.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from keeneye.core.arrays import Bools, Doubles, Records, Triple
from keeneye.core.errors import InputError
from keeneye.level import drop_to_floor, flood_fill
from keeneye.level.graphs import Indices, groups_of
from keeneye.level.storeys import storeys_of
from keeneye.percepts.build import Build
from keeneye.scene.colliders import Solids
from keeneye.scene.entity import Entity
from keeneye.scene.world import World

Corners: TypeAlias = tuple[Triple, Triple]  # of a box: the lowest, and the highest

_MOST_PLACES = 250_000
_OPEN_CLEARANCE = 0.3  # metres from the body's side to the nearest face
_EVERYWHERE = ((-math.inf,) * 3, (math.inf,) * 3)


class NoFloorError(InputError):
    """There is no floor where some is needed. After a "; " the message says what to do."""


@dataclass(frozen=True, eq=False)
class Floor:
    """Places are in order of storey, then y, then x."""

    feet: Doubles  # (n, 3), to the millimetre
    stands: Bools  # whether there is room to stand up at each
    storeys: Indices  # from 0 for the lowest; the places of one never lie over each other
    links: Indices  # (m, 2): from and to. A drop goes one way, and all else both
    walks: Bools  # whether each link goes both ways
    cell: float  # metres between nodes
    nodes: Records  # of `flood_fill.NODE`
    owners: Indices  # the place that each node belongs to

    @property
    def areas(self) -> Doubles:
        """For each place, the square metres in which the body's centre can be."""
        return np.asarray(np.bincount(self.owners) * self.cell**2, np.float64)

    def open_places(self) -> Doubles:
        """The feet (n, 3) of the nodes that are clear of walls and edges, or else of all."""
        feet: Doubles = self.nodes["feet"]
        interior = (self.nodes["links"] >= 0).all(axis=1)
        for chosen in (interior & (self.nodes["clearance"] >= _OPEN_CLEARANCE), interior):
            if chosen.any():
                return feet.compress(chosen, axis=0)
        return feet

    def holds(self, points: Doubles) -> Bools:
        """Whether each of `points` (n, 3) is in a node's cell, at about its height."""
        cells = np.floor(points[:, :2] / self.cell + 0.5).astype(np.int64)
        own, keys = (each @ (2**32, 1) for each in (self.nodes["cell"], cells))
        shared = np.flatnonzero(np.isin(own, keys))
        rise = np.abs(self.nodes["feet"][shared, 2] - points[:, 2:])
        held: Bools = ((own[shared] == keys[:, None]) & (rise <= 2 * self.cell)).any(axis=1)
        return held


class Ground:
    """Answers where a body of this `build` can walk and stand in `world`, as it is now.

    Unlocked doors are no obstacle, and nor are the entities whose ids are in `without`.
    """

    def __init__(
        self, world: World, build: Build | None = None, without: Collection[int] = ()
    ) -> None:
        doors = [each.id for each in world.entities if _can_be_opened(each)]
        self._solids, self.build = Solids(world._table, [*doors, *without]), build or Build()
        self.cell = self.build.radius * 5 / 6  # metres: a round size near the lattice's widest

    def floor(self, seeds: Doubles, spacing: float, box: Corners | None = None) -> Floor | None:
        """All that is reached from `seeds` (n, 3) within `box`, with crouching and drops."""
        (cell, across), most = self._lattice(spacing), flood_fill.MOST_NODES
        for limit in sorted({min(size, most) for size in (2**16, 2**19, most)}):
            nodes, complete = flood_fill.flood(
                self._solids.obstacles, self.build, cell, seeds, box or _EVERYWHERE, limit, False
            )
            if complete:
                return _coarsened(nodes, cell, across) if len(nodes) else None
        raise flood_fill.TooMuchFloorError(
            f"there are over {most * cell**2:,.0f} square metres of floor; check the "
            "level's scale, or choose a part of it with box under [audit] in a scene file"
        )

    def region(self, start: ArrayLike, area: float, spacing: float | None = None) -> Floor | None:
        """The nearest `area`, in square metres, that is reached upright from `start`."""
        cell, across = self._lattice(spacing or 3 * self.cell)
        limit = min(round(area / cell**2), flood_fill.MOST_NODES)
        nodes, _ = flood_fill.flood(
            self._solids.obstacles, self.build, cell, start, _EVERYWHERE, limit, True
        )
        return _coarsened(nodes, cell, across) if len(nodes) else None

    def most_area(self, spacing: float) -> float:
        """The square metres of floor that can be held at this `spacing`."""
        return min(
            flood_fill.MOST_NODES * self._lattice(spacing)[0] ** 2, _MOST_PLACES * spacing**2
        )

    def _lattice(self, spacing: float) -> tuple[float, int]:
        """The lattice's cell, and how many make the `spacing`: an odd number, to centre a node."""
        across = math.ceil(spacing / (flood_fill.WIDEST_CELL * self.build.radius)) | 1
        return spacing / across, across

    def floor_under(self, point: Triple) -> Triple | None:
        """The floor at or below `point`, or that which it is sunk in by under half a step."""
        return drop_to_floor.floor_under(self._solids.obstacles, self.build, point)

    def fit(self, feet: Triple) -> tuple[Triple, bool] | None:
        """The feet of a body that crouches there, or a step up or down, and if it can stand."""
        return flood_fill.fit(self._solids.obstacles, self.build, feet)


def _can_be_opened(entity: Entity) -> bool:
    """Whether it is an unlocked, upright door. A hatch is left shut, to be walked on."""
    if entity.kind != "door" or entity.properties.get("locked"):
        return False
    corners = entity.triangles().reshape(-1, 3)
    sides = np.ptp(corners, axis=0) if len(corners) else np.zeros(3)
    return bool(sides[2] > sides[:2].min())


def _coarsened(nodes: Records, cell: float, across: int) -> Floor:
    """Merges the connected nodes of each square, `across` cells wide, into one place."""
    squares = (nodes["cell"] + across // 2) // across
    sources, ways = np.nonzero(nodes["links"] >= 0)
    pairs = np.stack([sources, nodes["links"][sources, ways]], axis=1)
    both_ways = nodes["links"][pairs[:, 1], (ways + 2) % 4] == sources
    inside = both_ways & (squares[pairs[:, 0]] == squares[pairs[:, 1]]).all(axis=1)
    patches = groups_of(len(nodes), pairs[inside])
    if (count := int(patches.max()) + 1) > _MOST_PLACES:
        raise flood_fill.TooMuchFloorError(
            f"there are {count:,} places, and the limit is {_MOST_PLACES:,}; give a wider --spacing"
        )
    off_middle = np.hypot(*(nodes["feet"][:, :2] - squares * across * cell).T)
    off_middle = off_middle.round(5)  # Or rounding would settle ties, differently in each region.
    # A node with room to stand is preferred, so that the audit measures both stances there.
    ranked = np.lexsort((off_middle + (nodes["stands"] == 0) * across * cell, patches))
    chosen = ranked[np.unique(patches[ranked], return_index=True)[1]]
    feet = nodes["feet"][chosen].round(3) + 0.0
    steps = patches[pairs[both_ways & ~inside]]
    storeys = storeys_of(feet[:, 2], _overlaps(nodes, patches), steps)
    order = np.lexsort((feet[:, 0], squares[chosen, 1], storeys))
    owners, chosen = np.argsort(order)[patches], chosen[order]
    walks = _distinct(owners[pairs[both_ways]], count)
    walks = np.concatenate([walks, _diagonals(walks, squares[chosen])])
    drops = _distinct(owners[pairs[~both_ways]], count)
    links = np.concatenate([walks, drops])
    stands, is_walk = nodes["stands"][chosen] != 0, np.arange(len(links)) < len(walks)
    return Floor(feet[order], stands, storeys[order], links, is_walk, cell, nodes, owners)


def _distinct(pairs: Indices, count: int) -> Indices:
    """Each pair of two different places once, in order."""
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    return np.stack(np.divmod(np.unique(pairs[:, 0] * count + pairs[:, 1]), count), axis=1)


def _overlaps(nodes: Records, patches: Indices) -> Indices:
    """Pairs of patches of which the second lies over the first."""
    order = np.lexsort((nodes["feet"][:, 2], *nodes["cell"].T))
    stacked = (np.diff(nodes["cell"][order], axis=0) == 0).all(axis=1)
    pairs: Indices = patches[np.stack([order[:-1][stacked], order[1:][stacked]], axis=1)]
    return pairs


def _diagonals(walks: Indices, squares: Indices) -> Indices:
    """Links across a corner of four squares, where a body can go round it on either side."""
    count = len(squares)
    starts = np.searchsorted(walks[:, 0], np.arange(count + 1))
    fans = np.diff(starts)[walks[:, 1]]
    first = np.repeat(np.arange(len(walks)), fans)
    second = starts[walks[first, 1]] + np.arange(len(first)) - np.repeat(fans.cumsum() - fans, fans)
    start, middle, end = walks[first, 0], walks[first, 1], walks[second, 1]
    diagonal = (np.abs(squares[end] - squares[start]) == 1).all(axis=1)
    x_first = squares[middle, 0] != squares[start, 0]
    keys = start * count + end
    both = np.intersect1d(keys[diagonal & x_first], keys[diagonal & ~x_first])
    return np.stack(np.divmod(both, count), axis=1)
