"""The searches that make up one plan: for a path, one through old bumps, or the nearest place."""

import math

from keeneye.core import checks
from keeneye.core.arrays import Doubles, Triple
from keeneye.mind.navigation.grid import voxels
from keeneye.mind.navigation.grid.voxel_map import Route, VoxelMap
from keeneye.mind.navigation.state import NavState

_NEAREST = -1.0  # in place of `within`
_CORNERED = 200  # nodes: a search that visits fewer has not left the start
# Cells of the map.
_IN_SIGHT = 30  # from a goal, within which it is checked for being enclosed
_BESIDE = 4  # from the edge of an enclosure
_NEARER = 1.5  # that must be gained, to be worth setting off again


class Planner:
    """It lasts for one plan. `crowd` is the boxes (n, 6) round moving obstacles."""

    def __init__(self, nav: NavState, grid: VoxelMap, start: Triple, crowd: Doubles) -> None:
        self._nav, self._grid, self._start, self._crowd = nav, grid, start, crowd
        self._enclosure = math.inf  # metres round the goal that are enclosed
        self._cornered = False
        self.work = 0  # nodes visited

    def path(self, nearest: bool) -> Route | None:
        """With no other path, it retries places that were bumped into once: they may be clear.

        With `nearest`, there is no exploring for a goal that is seen to be enclosed.
        """
        nav, grid, goal = self._nav, self._grid, self._nav.goal
        route = self._route(goal, nav.within)
        nav.retries_bumps = route is None and grid.has_bumps()
        if nav.retries_bumps:
            route = self._route(goal, nav.within, voxels.REBUMPED)
        self._enclosure = math.inf
        in_doubt = nearest and not (grid.knows_level or (route and route.reaches))
        if in_doubt and goal and (nav.goes_nearest or self._cells_left(self._start) < _IN_SIGHT):
            self._enclosure = grid.enclosure(self._start, goal, nav.within)
        return route if self._enclosure == math.inf else None

    def is_cornered(self) -> bool:
        """Whether `path` found none because no step leads away from the start."""
        if self._grid.knows_level:
            return self._cornered
        return self.work < _CORNERED and self._enclosure == math.inf

    def path_to_nearest(self) -> Route | None:
        """For when `path` found none. None if there is too little to gain."""
        goal = self._nav.goal
        assert goal is not None
        route = self._route(goal, _NEAREST) if self._grid.knows_level else self._explore_near(goal)
        if route is None or not route.reaches:
            return route
        end = checks.triple("a place", route.points[-1])
        return route if self._cells_left(self._start) - self._cells_left(end) > _NEARER else None

    def _explore_near(self, goal: Triple) -> Route | None:
        (x, y, z), route, build = goal, None, self._grid.build
        if not -build.step <= z - self._start[2] <= build.height and self._enclosure < math.inf:
            route = self._route((x, y, z), self._enclosure + _BESIDE * self._grid.cell)
        if route is None:
            z = min(max(z, self._start[2]), self._start[2] + build.height / 2)
            route = self._route((x, y, z), self._enclosure + _BESIDE * self._grid.cell)
        if route is None and self._enclosure < math.inf:
            route = self._route((x, y, z), math.inf)
        return route

    def _cells_left(self, place: Triple) -> float:
        """Cells from there to the goal."""
        return math.dist(place, self._nav.goal or place) / self._grid.cell

    def _route(
        self, goal: Triple | None, within: float, trusted: int = voxels.BUMPED
    ) -> Route | None:
        caution = self._nav.caution
        plan = self._grid.route(self._start, goal, caution, within, self._crowd, trusted)
        self.work, self._cornered = self.work + plan.work, plan.cornered
        return plan.route
