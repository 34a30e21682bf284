"""The walkable places of a level, and the ways between them.

The floor is flooded on a lattice that is finer than the places, so that what can be reached does
not depend on their spacing. A place stands for the nodes of one square that are joined within it:
a square with a wall through it has a place on each side.
"""

import math
from dataclasses import dataclass

import numpy as np

from keeneye.audit import flooding
from keeneye.audit.graphs import Indices, groups_of, least_of_each
from keeneye.audit.storeys import storeys_of
from keeneye.errors import InputError
from keeneye.geometry.arrays import Bools, Doubles, Records, Triple
from keeneye.percepts.build import Build
from keeneye.scene.entity import Entity
from keeneye.scene.solids import Solids
from keeneye.scene.world import World
from keeneye.sim.expectations import Corners

MOST_PLACES = 250_000
_EVERYWHERE = ((-math.inf,) * 3, (math.inf,) * 3)


@dataclass(frozen=True, eq=False)
class Floor:
    """Places are in order of storey, then y, then x."""

    feet: Doubles  # (n, 3), to the millimetre
    stands: Bools  # whether there is room to stand up at each
    storeys: Indices  # from 0 for the lowest; the places of one never lie over each other
    links: Indices  # (m, 2): from and to. A drop goes one way, and all else both
    walks: Bools  # whether each link goes both ways
    cell: float  # metres between nodes
    nodes: Records  # of `flooding.NODE`
    owners: Indices  # the place that each node belongs to

    @property
    def areas(self) -> Doubles:
        """The square metres, open to his middle, that each place stands for."""
        return np.asarray(np.bincount(self.owners) * self.cell**2, np.float64)


class Ground:
    """What a body of this `build` meets in `world` as it is now. He opens doors that he can."""

    def __init__(self, world: World, build: Build) -> None:
        doors = [each.id for each in world.entities if _gives_way(each)]
        self._solids, self.build = Solids(world._table, doors, None), build

    def floor(self, seeds: Doubles, spacing: float, box: Corners | None = None) -> Floor | None:
        """What can be reached from `seeds` (n, 3) without leaving `box`, if anything."""
        # An odd number puts a node in the middle of each square.
        across = math.ceil(spacing / (flooding.WIDEST_CELL * self.build.radius)) | 1
        cell, bounds = spacing / across, np.array(box or _EVERYWHERE)
        nodes = flooding.flood(self._solids.obstacles, self.build, cell, seeds, bounds)
        return _coarsened(nodes, cell, across) if len(nodes) else None

    def fit(self, feet: Triple) -> tuple[Triple, bool] | None:
        """His feet, if he can crouch exactly there or a step up or down, and if he can stand."""
        node = flooding.fit(self._solids.obstacles, self.build, feet)
        return None if node is None else (tuple(node["feet"].tolist()), bool(node["stands"]))


def _gives_way(entity: Entity) -> bool:
    """A hatch is left shut, to be walked on."""
    if entity.kind != "door" or entity.properties.get("locked"):
        return False
    corners = entity.triangles().reshape(-1, 3)
    sides = np.ptp(corners, axis=0) if len(corners) else np.zeros(3)
    return bool(sides[2] > sides[:2].min())


def _coarsened(nodes: Records, cell: float, across: int) -> Floor:
    squares = (nodes["cell"] + across // 2) // across
    sources, ways = np.nonzero(nodes["links"] >= 0)
    pairs = np.stack([sources, nodes["links"][sources, ways]], axis=1)
    both_ways = nodes["links"][pairs[:, 1], (ways + 2) % 4] == sources
    inside = both_ways & (squares[pairs[:, 0]] == squares[pairs[:, 1]]).all(axis=1)
    patches = groups_of(len(nodes), pairs[inside])
    if (count := int(patches.max()) + 1) > MOST_PLACES:
        raise InputError(
            f"there are {count:,} places, and the limit is {MOST_PLACES:,}; give a wider --spacing"
        )
    off_middle = np.hypot(*(nodes["feet"][:, :2] - squares * across * cell).T)
    # Where he can stand in some of a patch, it is measured in both stances.
    chosen = least_of_each(patches, off_middle + (nodes["stands"] == 0) * across * cell)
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
    """Links across a corner of four squares, where he can go round it on either side."""
    count = len(squares)
    starts = np.searchsorted(walks[:, 0], np.arange(count + 1))
    fans = np.diff(starts)[walks[:, 1]]
    first = np.repeat(np.arange(len(walks)), fans)
    second = starts[walks[first, 1]] + np.arange(len(first)) - np.repeat(fans.cumsum() - fans, fans)
    start, middle, end = walks[first, 0], walks[first, 1], walks[second, 1]
    aslant = (np.abs(squares[end] - squares[start]) == 1).all(axis=1)
    x_first = squares[middle, 0] != squares[start, 0]
    keys = start * count + end
    both = np.intersect1d(keys[aslant & x_first], keys[aslant & ~x_first])
    return np.stack(np.divmod(both, count), axis=1)
