"""Marks the places and doors that stopped a navigator, and takes the marks back when due."""

import math

from keeneye.core.arrays import Triple
from keeneye.mind.memory.memory import Memory
from keeneye.mind.navigation.grid import voxels, walkable
from keeneye.mind.navigation.grid.voxel_map import VoxelMap
from keeneye.mind.navigation.obstacles import Obstacles, touching
from keeneye.mind.navigation.state import FIRST_RETRY, NavState
from keeneye.percepts.moment import Moment

# Seconds.
_FRESH = 2.0  # for which a bump may yet turn out to have been on someone, or on a door
_STUCK = 20.0  # for which a place is avoided after sticking there without a bump
_LATEST_RETRY = 60.0

_MOST_STUCK = 16  # places that are remembered
_SAME_PUSH = 5  # cells


class BlockedMarks:
    """It lasts for one moment. The marks are in the map, and their reasons in `nav`."""

    def __init__(
        self, nav: NavState, grid: VoxelMap, memory: Memory, obstacles: Obstacles, moment: Moment
    ) -> None:
        self._nav, self._grid, self._memory = nav, grid, memory
        self._obstacles, self._moment = obstacles, moment
        self.unseen: Triple | None = None  # a bump where nothing is seen, which may be a door

    def mark_bump(self, point: Triple) -> None:
        """Learns from a bump: about an object that is there, or else about the place."""
        nav, moment, obstacles = self._nav, self._moment, self._obstacles
        margin, near = moment.build.radius, _SAME_PUSH * self._grid.cell
        doors = obstacles.doors + [held for held in obstacles.fixed if held.kind == "door"]
        if any(touching(obstacles.moving + obstacles.swinging + doors, point, margin)):
            return
        for held in touching(obstacles.passable, point, margin / 10):
            self._memory.learn(held.id, solid=True)
            return
        feet = point[0], point[1], moment.position[2]
        if self._looks_clear(feet, voxels.REBUMPED) and not any(touching(doors, point, near)):
            self.unseen = point
            surprised = nav.retries_bumps or self._looks_clear(feet, voxels.BUMPED)
            tried = math.dist(moment.position, nav.pushed_from) < near
            if surprised and not (tried and moment.time - nav.pushed_at < 2 * _FRESH):
                nav.pushed_at, nav.pushed_from = moment.time, moment.position
        nav.bumps = [*nav.bumps, (self._mark(feet, nav.retries_bumps), moment.time)]

    def mark_stuck(self, place: Triple) -> None:
        """There was no bump, so the mark is temporary, unless it is the second at this place."""
        nav, moment = self._nav, self._moment
        mark = self._mark((place[0], place[1], moment.position[2]), nav.retries_bumps)
        others = [each for each in nav.stuck if math.dist(each[0], mark) > 2 * self._grid.cell]
        until = moment.time + _STUCK if len(others) == len(nav.stuck) else math.inf
        nav.stuck = [*others, (mark, until)]

    def mark_immovable(self, someone: int, feet: Triple) -> None:
        """Someone who will not make way is planned round, until seen to have left."""
        for place in self._cells_under(feet):
            self._mark(place, again=True)
        self._nav.immovable = {someone: feet} | self._nav.immovable

    def review(self) -> None:
        """Takes back the marks whose reasons have gone."""
        nav, moment = self._nav, self._moment
        if nav.bumps:
            self._review_bumps()
        if nav.stuck:
            for mark, until in nav.stuck:
                if until <= moment.time:
                    self._grid.clear_bumps(mark)
            kept = [(at, until if until > moment.time else math.inf) for at, until in nav.stuck]
            pending = any(until < math.inf for _, until in kept[:-_MOST_STUCK])
            nav.stuck = kept if pending else kept[-_MOST_STUCK:]
        if nav.held_up is not None and self._has_left(*nav.held_up[:2]):
            nav.held_up = None
        for someone, feet in nav.immovable.items():
            if self._has_left(someone, feet):
                for place in self._cells_under(feet):
                    self._grid.clear_bumps(self._waist(place))
                nav.immovable = {key: at for key, at in nav.immovable.items() if key != someone}
        for door in nav.locked:
            held = self._memory._store.by_id.get(door)
            if held is None or held.seen.get("open") or not held.learnt.get("locked"):
                nav.locked = [each for each in nav.locked if each != door]
                nav.untried = [each for each in nav.untried if each != door]
                if held is not None:
                    held.learnt.pop("locked", None)

    def mark_locked(self, door: int) -> None:
        nav = self._nav
        self._memory.learn(door, locked=True)
        nav.locked = [*(each for each in nav.locked if each != door), door]
        nav.untried = [each for each in nav.untried if each != door]

    def retry_if_due(self) -> bool:
        """For when no path is left. Whether it is time to try the doors and the bumps again."""
        nav, time = self._nav, self._moment.time
        if not (nav.locked or self._grid.has_bumps(voxels.REBUMPED)):
            nav.retry_at, nav.retry_after = math.inf, FIRST_RETRY
        elif nav.retry_at == math.inf:
            nav.retry_at = time + nav.retry_after
        elif time >= nav.retry_at:
            self._grid.erase(voxels.REBUMPED)
            nav.untried, nav.retry_at = nav.locked, math.inf
            nav.retry_after = min(2 * nav.retry_after, _LATEST_RETRY)
            return True
        return False

    def _looks_clear(self, feet: Triple, trusted: int) -> bool:
        return bool(self._grid.classify([feet], trusted, as_path=True)[0] <= walkable.ASSUMED)

    def _has_left(self, someone: int, feet: Triple) -> bool:
        held = self._memory._store.by_id.get(someone)
        return held is None or math.dist(held.pose[:3], feet) > self._moment.build.radius

    def _review_bumps(self) -> None:
        """Takes back a bump if someone is seen there, or if the body has walked into it."""
        nav, moment = self._nav, self._moment
        radius, waist = moment.build.radius, self._waist(moment.position)
        gave_way = any(math.dist(mark, waist) < 0.7 * radius for mark, _ in nav.bumps)
        kept = []
        for mark, time in nav.bumps:
            if gave_way or any(touching(self._obstacles.moving, mark, radius)):
                self._grid.clear_bumps(mark)
            elif moment.time - time < _FRESH:
                kept.append((mark, time))
        nav.bumps = kept

    def _mark(self, feet: Triple, again: bool) -> Triple:
        self._grid.bump(mark := self._waist(feet), again)
        return mark

    def _waist(self, feet: Triple) -> Triple:
        build = self._moment.build
        return feet[0], feet[1], feet[2] + (build.step + build.height) / 2

    def _cells_under(self, feet: Triple) -> list[Triple]:
        (x, y, z), cell = feet, self._grid.cell
        return [(x + i * cell, y + j * cell, z) for i in (-1, 0, 1) for j in (-1, 0, 1)]
