"""One thought of a navigator: what he learns, whether he plans again, and how he then moves."""

import math
from collections.abc import Container

import numpy as np
from numpy.typing import NDArray

from keeneye.geometry import checks
from keeneye.geometry.arrays import Ints, Triple
from keeneye.mind.journey import Journey, same_goal
from keeneye.mind.map import Map
from keeneye.mind.memory import Memory
from keeneye.mind.obstacles import box_of, obstacles_in, touching
from keeneye.mind.terrain import footing, search, voxels
from keeneye.percepts.intent import Intent
from keeneye.percepts.moment import Moment

# Seconds.
_MAP_SOONEST, _MAP_LATEST = 0.15, 0.45
_PLAN_SOONEST, _PLAN_LATEST = 0.25, 2.0
_PATIENCE = 1.5  # without headway, or at a door that stays shut
_SWEEP = 2.6  # for the head to look both ways
# Cells of the map.
_URGENT = 10  # ahead, where a spoilt path must be mended at once
_ATTENTION = 20  # ahead, where he watches unseen ground
_STRAYED = 5

_PLACES_A_SECOND = 30_000  # that he can consider, when he plans without need
_CORNERED = 200  # places: a search that ends sooner has not left the spot
_NEW_VIEW = math.cos(math.radians(20))
_WARY = 1.6  # metres a second, just before unseen ground
_GLANCE, _STOOP = math.radians(45), math.radians(15)  # to either side, and down


class Pilot:
    """It lasts for one moment. What must outlast that is in the `journey`."""

    def __init__(
        self, journey: Journey, map: Map, memory: Memory, passable: Container[str], moment: Moment
    ) -> None:
        self._journey, self._map, self._memory, self._moment = journey, map, memory, moment
        self._obstacles = obstacles_in(memory, passable, moment.time)
        self._crowd = self._obstacles.crowd(moment.build)

    def learn(self) -> None:
        """Brings the map up to date with what he sees, stands on and has bumped into."""
        journey, moment, eye = self._journey, self._moment, self._moment.percept.eye
        waited, forward = moment.time - journey.mapped_at, checks.direction("forward", eye.forward)
        turned = sum(a * b for a, b in zip(forward, journey.mapped_toward, strict=True)) < _NEW_VIEW
        moved = math.dist(eye.position, journey.mapped_from) > 3 * self._map.cell
        if waited >= (_MAP_SOONEST if turned or moved else _MAP_LATEST):
            self._map.observe(moment.percept)
            journey.mapped_at, journey.mapped_from = moment.time, eye.position
            journey.mapped_toward = forward
        self._map._place_things(self._obstacles.instances())
        x, y, z = moment.velocity
        if abs(z) <= math.hypot(x, y) * math.tan(math.radians(moment.build.slope)) + 1e-6:
            self._map._tread(moment.position)
        self._extend_trail()
        for bump in moment.bumps:
            self._feel(bump)

    def steer(self) -> Intent:
        journey = self._journey
        self._advance()
        kinds = self._judge()
        if self._must_plan(kinds):
            self._plan()
            self._advance()
            kinds = self._judge()
        if not len(journey.path):
            lost = journey.status != "arrived"
            return Intent(look_at=self._gaze(self._heading() + 2 * _GLANCE) if lost else None)
        unseen = np.flatnonzero(kinds[1:_ATTENTION] != footing.KNOWN) + 1
        wary = len(unseen) > search.GAP and unseen[search.GAP] < _URGENT
        door = self._door_to_open()
        return Intent(
            path=journey.path[1:],
            speed=min(journey.speed, _WARY) if wary else journey.speed,
            look_at=self._focus(unseen),
            action=None if door is None else "open",
            at=door,
        )

    def _extend_trail(self) -> None:
        journey, here, cell = self._journey, self._moment.position, self._map.cell
        apart = math.dist(here, journey.trail[-1]) if journey.trail else math.inf
        if apart > _URGENT * cell:  # He was put here, and cannot walk back.
            journey.trail = [here]
        elif apart >= cell and not journey.retreating:
            journey.trail = [*journey.trail[-_URGENT:], here]

    def _feel(self, point: Triple) -> None:
        """A bump teaches him about an object that is there, or else about the place."""
        obstacles, margin = self._obstacles, self._moment.build.radius
        if any(touching(obstacles.moving + obstacles.doors + obstacles.swinging, point, margin)):
            return
        for held in touching(obstacles.passable, point, margin / 10):
            self._memory.learn(held.id, solid=True)
            return
        self._bump_at(point[0], point[1])

    def _bump_at(self, x: float, y: float) -> None:
        build = self._moment.build
        waist = self._moment.position[2] + (build.step + build.height) / 2
        self._map._bump((x, y, waist), firmly=self._journey.doubting)

    def _advance(self) -> None:
        """Drops the part of the path that he has walked, and notices arriving or being stuck."""
        journey, moment, cell = self._journey, self._moment, self._map.cell
        if not len(journey.path):
            return
        offsets = (journey.path[: 2 * _URGENT] - moment.position) * (1, 1, 0.5)
        apart = np.linalg.norm(offsets, axis=1)
        nearest = min(int(apart.argmin()), max(len(journey.path) - 2, 0))
        journey.path = journey.path[nearest:]
        left = math.dist(journey.path[-1, :2], moment.position[:2])
        if len(journey.path) <= 3 and left <= 0.75 * cell:
            arrived = journey.reaches and same_goal(journey.goal, journey.planned_for)
            journey.stop("arrived" if arrived else journey.status)
        elif apart[nearest] > _STRAYED * cell:
            journey.stop(journey.status)
        elif (
            math.dist(moment.position, journey.moved_to) > cell
            or not 0 < journey.speed * _PATIENCE / 2 > cell
            or journey.moved_at > moment.time
        ):
            journey.moved_at, journey.moved_to = moment.time, moment.position
        elif moment.time - journey.moved_at > _PATIENCE:
            self._bump_at(*journey.path[min(2, len(journey.path) - 1), :2])
            journey.stop(journey.status)

    def _judge(self) -> Ints:
        trusted = voxels.FIRM if self._journey.doubting else voxels.FELT
        return self._map._judge_way(self._journey.path, trusted)

    def _must_plan(self, kinds: Ints) -> bool:
        journey, moment = self._journey, self._moment
        rested, stale = moment.time >= journey.rested_at, moment.time - journey.planned_at
        if journey.retreating:
            return False
        if not len(kinds):
            if journey.status == "arrived" and journey.goal is not None:
                apart = np.subtract(journey.goal, moment.position)
                moved_off = math.hypot(*apart[:2]) > journey.within + 2 * self._map.cell
                return bool(moved_off or abs(apart[2]) > moment.build.height + moment.build.step)
            return journey.status in ("going", "exploring") or (
                rested and stale >= _PLAN_LATEST / 2
            )
        # The first places may be nearer to a wall than whole cells allow.
        spoilt = np.flatnonzero(kinds[2:] >= footing.DROP)
        if len(spoilt) and (rested or spoilt[0] < _URGENT):
            return True
        if not same_goal(journey.goal, journey.planned_for):
            if journey.goal is None or journey.planned_for is None:
                return True
            return rested or math.dist(journey.goal, journey.planned_for) > _URGENT * self._map.cell
        seen = not journey.reaches and (kinds[-search.GAP - 1 :] == footing.KNOWN).any()
        if seen and len(kinds) < _URGENT:
            return True
        return rested and (stale >= _PLAN_LATEST or bool(seen) or self._crowd_ahead())

    def _crowd_ahead(self) -> bool:
        ahead = self._journey.path[:_ATTENTION, None]
        inside = (self._crowd[:, :3] <= ahead) & (ahead <= self._crowd[:, 3:])
        return bool(inside.all(axis=2).any())

    def _plan(self) -> None:
        """With no other way, he tries again what he only bumped into: it may have moved."""
        journey, moment, map = self._journey, self._moment, self._map
        if journey.doubting and not same_goal(journey.goal, journey.planned_for):
            map._erase(voxels.FIRM)
        quest = moment.position, journey.goal, journey.caution, journey.within, self._crowd
        route, work = map._route(*quest)
        journey.doubting = route is None and map._has(voxels.FELT)
        if journey.doubting:
            route, more = map._route(*quest, voxels.FIRM)
            work += more
        journey.planned_for, journey.planned_at = journey.goal, moment.time
        journey.rested_at = moment.time + max(work / _PLACES_A_SECOND, _PLAN_SOONEST)
        journey.status = "exploring" if journey.goal is None else "going"
        if route is None and work < _CORNERED and len(journey.trail) > 2:
            # Cells are coarser than the ground, so he can get to places with no way out on the map.
            journey.path, journey.trail = np.array([moment.position, *journey.trail[::-1]]), []
            journey.reaches, journey.retreating = False, True
        elif route is None:
            journey.stop("explored" if journey.goal is None else "unreachable")
        else:
            journey.path, journey.reaches = route.points, route.reaches

    def _door_to_open(self) -> Triple | None:
        """One that is just ahead on his path. If it stays shut, he takes it to be locked."""
        journey, moment, build = self._journey, self._moment, self._moment.build
        tried, journey.door = journey.door, None
        for x, y, z in journey.path[:4].tolist() if self._obstacles.doors else ():
            for door in touching(self._obstacles.doors, (x, y, z + build.step), build.radius):
                low, high = box_of(door).reshape(2, 3)
                middle = journey.door = checks.triple("a door", (low + high) / 2)
                journey.moved_at = moment.time
                if middle != tried:
                    journey.door_tried_at = moment.time
                elif moment.time - journey.door_tried_at > _PATIENCE:
                    self._memory.learn(door.id, locked=True)
                return checks.triple("a door", np.clip((x, y, z + build.height / 2), low, high))
        return None

    def _heading(self) -> float:
        return math.radians(self._moment.yaw)

    def _focus(self, unseen: NDArray[np.intp]) -> Triple:
        """He watches ground that he is about to trust, and otherwise looks about as he goes."""
        path, moment = self._journey.path, self._moment
        if len(unseen) > search.GAP or (len(unseen) and unseen[0] < _URGENT):
            far_enough = unseen[unseen >= 3]
            return checks.triple("a place", path[far_enough[0] if len(far_enough) else unseen[-1]])
        x, y, _ = path[min(_URGENT, len(path) - 1)] - moment.position
        bearing = math.atan2(y, x) if len(path) > 3 else self._heading()
        return self._gaze(bearing + _GLANCE * math.sin(math.tau * moment.time / _SWEEP))

    def _gaze(self, bearing: float) -> Triple:
        (x, y, z), reach = self._moment.percept.eye.position, 10 * self._moment.build.height
        drop = reach * math.tan(_STOOP)
        return x + reach * math.cos(bearing), y + reach * math.sin(bearing), z - drop
