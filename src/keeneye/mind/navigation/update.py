"""One thought of a navigator: update the map, plan again if need be, and follow the path."""

import math
from collections.abc import Container

import numpy as np

from keeneye.core import checks
from keeneye.core.arrays import Doubles, Triple
from keeneye.mind.memory.memory import Memory
from keeneye.mind.navigation.give_way import GiveWay
from keeneye.mind.navigation.grid import astar, voxels, walkable
from keeneye.mind.navigation.grid.voxel_map import LARGEST_OBJECT, Route, VoxelMap
from keeneye.mind.navigation.obstacles import box_of, crowd_of, obstacles_in, touching
from keeneye.mind.navigation.planner import Planner
from keeneye.mind.navigation.polyline import nearest_point, points_before, waypoints_of
from keeneye.mind.navigation.state import FIRST_RETRY, NavState, same_goal
from keeneye.mind.navigation.stuck_recovery import BlockedMarks
from keeneye.percepts.intent import STILL, Intent, points_of
from keeneye.percepts.moment import Moment

# Seconds.
_MAP_SOONEST, MAP_LATEST = 0.15, 0.45
_PLAN_SOONEST, _PLAN_LATEST = 0.25, 2.0
_PATIENCE = 1.5  # without progress, or at a door that stays shut
_LONGEST_STALL = 6.0  # without progress, even while turning or among people
_PUSHING = 0.8  # at an unseen obstacle, in case it is a door
_DOUBT = 3.0  # of mapping by sight, after a level's map has proved wrong
_RECHECK = 2.0  # between checks of that map, when it is not in doubt
_RECHECK_DETOUR = 60.0  # and for a walker that has a long way round
_KNOWN_PLAN_LATEST = 8.0  # on a level's map, where little can be learnt on the way
_SWEEP = 2.6  # for the head to look both ways
# Cells of the map.
_URGENT = 10  # ahead, where a blocked path is planned again at once
_ATTENTION = 20  # ahead, where unseen ground is watched
_COAST, _KNOWN_COAST = 8, 18  # that may be walked without steering; on a level's map
_AT_DOOR = 4  # ahead, where a door is opened
_STRAYED = 5  # from the path, at which it is dropped

_DRIFT = 0.25  # of the distance to a goal
_DETOUR = 2.0  # times the straight line
_NODES_A_SECOND = 30_000  # the budget for plans that are not urgent
_NEW_VIEW = 2 * math.sin(math.radians(20) / 2)  # between two unit directions
_CAREFUL_SPEED = 1.6  # metres a second, just before unseen ground
_ENDLESS_FALL = 25.0  # metres a second, after a fall of 32 m
UNDER_WAY = 0.25  # of the speed that was asked for
_TURNED = 20.0  # degrees
_GLANCE, _LOOK_DOWN = math.radians(45), math.radians(15)  # to either side, and down


class NavUpdate:
    """It lasts for one moment. What must outlast that is in `nav`."""

    def __init__(
        self,
        nav: NavState,
        grid: VoxelMap,
        memory: Memory,
        passable: Container[str],
        moment: Moment,
    ) -> None:
        self._nav, self._grid, self._memory, self._moment = nav, grid, memory, moment
        self._passable, self._on_ground, self._falling = passable, True, False
        self._sort_obstacles()

    def learn(self) -> None:
        """Brings the map up to date with the view, the ground underfoot and the bumps."""
        nav, moment = self._nav, self._moment
        if moment.time - nav.mapped_at >= _MAP_SOONEST:
            self._map_by_sight()
        self._grid.set_objects(self._obstacles.instances(), moment.position)
        self._sense_ground()
        self._extend_trail()
        for bump in moment.bumps:
            self._marks.mark_bump(bump)
        if self._marks.unseen or (nav.goes_nearest and 0 < len(nav.path) < 2 * _ATTENTION):
            # A way may have opened.
            nav.doubts_until = moment.time + _DOUBT
        self._marks.review()

    def steer(
        self, *, nearest: bool = False, short: float = 0.0, swerves: bool | None = None
    ) -> Intent:
        """With `nearest`, it goes as near as it can to a goal before reporting it unreachable.

        `short` is the metres before the end of the path at which it must steer again. A walk that
        stops short is after something, and checks the map as it sets off. It `swerves` from those
        who walk toward it: by default, only on a level's map.
        """
        nav, moment = self._nav, self._moment
        nav.coasts_until = -math.inf
        if self._falling:
            if moment.velocity[2] < -_ENDLESS_FALL:
                nav.stop("explored" if nav.goal is None else "unreachable")
            nav.moved_at = nav.stalled_at = math.inf
            return STILL
        self._advance()
        if nav.gives_way_to is not None and not len(nav.path) and self._give_way().waits():
            x, y, _ = nav.gives_way_to
            return Intent(look_at=(x, y, moment.percept.eye.position[2]))
        passers = []
        if self._obstacles.moving and (self._grid.knows_level if swerves is None else swerves):
            passers = self._give_way().passers()
        self._crowd = [
            held for held in self._obstacles.moving if not any(held is e for e in passers)
        ]
        kinds = self._classify_path()
        if self._must_plan(kinds):
            self._plan(nearest, is_routine=not short)
            self._advance()
            kinds = self._classify_path()
        if passers and not nav.retreating:
            self._give_way().swerve(passers)
        if not len(nav.path):
            aside = _gaze(moment, math.radians(moment.yaw) + 2 * _GLANCE)
            return STILL if nav.status == "arrived" else Intent(look_at=aside)
        unseen = [at for at, kind in enumerate(kinds[:_ATTENTION]) if at and kind != walkable.KNOWN]
        careful = len(unseen) > astar.GAP and unseen[astar.GAP] < _URGENT
        door = self._door_to_open() or self._marks.unseen
        nav.pace = float(min(nav.speed, _CAREFUL_SPEED) if careful else nav.speed)
        if not (unseen or door or nav.retreating or nav.bumps):
            nav.coasts_until = moment.time + self._plain_metres(short) / max(nav.pace, 1e-3)
        return STILL._with(
            path=waypoints_of(nav.path),
            speed=nav.pace,
            look_at=self._marks.unseen or self._look_target(unseen),
            action=None if door is None else "open",
            at=door,
        )

    def _map_by_sight(self) -> None:
        """A level's map lacks only the objects too large to voxelize, unless it is in doubt."""
        nav, moment, grid = self._nav, self._moment, self._grid
        large = self._obstacles.larger_than(LARGEST_OBJECT * grid.cell)
        if grid.knows_level and not large and moment.time >= nav.doubts_until:
            return
        eye = moment.percept.eye
        (x, y, z), length = eye.forward, math.hypot(*eye.forward)
        forward = x / length, y / length, z / length
        turned = math.dist(forward, nav.mapped_toward) > _NEW_VIEW
        moved = math.dist(eye.position, nav.mapped_from) > 3 * grid.cell
        if turned or moved or moment.time - nav.mapped_at >= MAP_LATEST:
            self._integrate(large)
            nav.mapped_from, nav.mapped_toward = eye.position, forward

    def _integrate(self, large: set[int]) -> None:
        """A gap in a level's map makes the plan stale. A gap, or a new wall on the path, puts the
        map in doubt, since more may come into view."""
        nav, grid, time = self._nav, self._grid, self._moment.time
        cleared = grid.count(voxels.CLEARED) if grid.knows_level else 0
        grid.observe(self._moment.percept, large)
        nav.mapped_at = time
        if grid.knows_level and grid.count(voxels.CLEARED) > cleared:
            nav.planned_at, nav.saw_through = -math.inf, nav.saw_through or not len(nav.path)
            nav.doubts_until = time + _DOUBT
        elif grid.knows_level and max(self._classify_path()[2:], default=0) >= walkable.DROP:
            nav.doubts_until = time + _DOUBT

    def _plain_metres(self, short: float) -> float:
        """How far it can walk on before the path ends, or a door may be in the way."""
        path, cell, build = self._nav.path, self._grid.cell, self._moment.build
        cells = _KNOWN_COAST if self._grid.knows_level else _COAST
        reach = (cells + 2 * _AT_DOOR) * cell + build.radius
        if doors := list(touching(self._obstacles.doors, self._moment.position, reach)):
            side, ahead = build.radius + _AT_DOOR * cell, path[: cells + _AT_DOOR]
            margins = -side, -side, -build.height, side, side, side
            cells = (
                points_before(ahead, np.add([box_of(each) for each in doors], margins)) - _AT_DOOR
            )
        return min(cells * cell, (len(path) - 1) * cell - short)

    def _sort_obstacles(self) -> None:
        nav, moment = self._nav, self._moment
        self._obstacles = obstacles_in(self._memory, self._passable, moment.time, nav.untried)
        self._marks = BlockedMarks(nav, self._grid, self._memory, self._obstacles, moment)

    def _give_way(self) -> GiveWay:
        return GiveWay(self._nav, self._grid, self._marks, self._obstacles, self._moment)

    def _sense_ground(self) -> None:
        """A body may be in the air if it has just been placed, or moves straight up or down."""
        moment, before, cell = self._moment, self._nav.last_feet, self._grid.cell
        here = self._nav.last_feet = moment.position
        if before is None:
            self._on_ground = False
            return
        x, y, z = moment.velocity
        airborne = abs(z) > math.hypot(x, y) * math.tan(math.radians(moment.build.slope)) + 1e-6
        along, rise = math.dist(before[:2], here[:2]), here[2] - before[2]
        self._falling = airborne and rise < -cell / 100
        if along > _URGENT * cell:
            self._on_ground = any(moment.velocity)
        else:
            self._on_ground = along > cell / 100 or abs(rise) < cell / 100
        if self._on_ground and not airborne:
            self._grid.stand_at(here)

    def _extend_trail(self) -> None:
        nav, here, cell = self._nav, self._moment.position, self._grid.cell
        apart = math.dist(here, nav.trail[-1]) if nav.trail else math.inf
        if apart > _URGENT * cell:  # It was teleported, and cannot walk back.
            nav.trail = [here]
        elif apart >= cell and not nav.retreating:
            nav.trail = [*nav.trail[-_URGENT:], here]

    def _advance(self) -> None:
        """Drops the part of the path that is behind, and detects arrival or being stuck."""
        nav, moment, cell = self._nav, self._moment, self._grid.cell
        if not len(nav.path):
            return
        within = 2 * _URGENT + _KNOWN_COAST * self._grid.knows_level
        nearest, apart = nearest_point(nav.path[:within], moment.position)
        nearest = min(nearest, max(len(nav.path) - 2, 0))
        if nearest > _URGENT and len(nav.trail) == 1:  # It has coasted, and was not teleported.
            nav.trail = [*points_of(nav.path[nearest - _URGENT : nearest]), *nav.trail]
        nav.path = nav.path[nearest:]
        if len(nav.path) <= 3 and self._is_at_the_end():
            self._end_path()
        elif apart > _STRAYED * cell:
            nav.stop(nav.status)
        elif nav.speed * _PATIENCE / 2 <= cell:  # It is too slow to tell.
            nav.moved_at = nav.stalled_at = math.inf
        else:
            self._check_progress()

    def _is_at_the_end(self) -> bool:
        """The last point may be too near a wall, and then touching the wall counts."""
        nav, here = self._nav, self._moment.position[:2]
        near = nav.goes_nearest or math.dist((nav.goal or here)[:2], here) <= nav.within
        if self._moment.bumps and nav.reaches and near:
            return True
        return math.dist(nav.path[-1, :2], here) <= 0.75 * self._grid.cell

    def _end_path(self) -> None:
        nav = self._nav
        if nav.gives_way_to is not None:
            self._give_way().begin_waiting()
        elif not (nav.reaches and same_goal(nav.goal, nav.planned_for)):
            nav.stop(nav.status)
        elif nav.goes_nearest:
            nav.stop("unreachable")
        else:
            nav.stop("arrived")
            nav.retry_after = FIRST_RETRY

    def _check_progress(self) -> None:
        """Gives way if held up by someone, and marks the place if stopped for no known reason."""
        nav, moment, cell = self._nav, self._moment, self._grid.cell
        time, here = moment.time, moment.position
        if nav.stalled_at > time or math.dist(here, nav.stalled_to) > 2 * cell:
            nav.stalled_at, nav.stalled_to = time, here
        stalled = time - nav.stalled_at > _LONGEST_STALL
        turned = abs(math.remainder(moment.yaw - nav.moved_yaw, 360)) > _TURNED and not stalled
        if nav.moved_at > time or turned or math.dist(here, nav.moved_to) > cell:
            nav.moved_at, nav.moved_to, nav.moved_yaw = time, here, moment.yaw
        if self._obstacles.moving and nav.stalled_at < time:
            give_way = self._give_way()
            give_way.step_aside()
            if give_way.is_held_up():
                nav.moved_at = time
        if time - nav.moved_at > _PATIENCE:
            self._marks.mark_stuck(checks.triple("a place", nav.path[min(2, len(nav.path) - 1)]))
            nav.stop(nav.status)

    def _classify_path(self) -> list[int]:
        nav = self._nav
        trusted = voxels.REBUMPED if nav.retries_bumps else voxels.BUMPED
        return self._grid.classify(nav.path, trusted, True).tolist() if len(nav.path) else []

    def _must_plan(self, kinds: list[int]) -> bool:
        nav, moment = self._nav, self._moment
        may_plan, stale = moment.time >= nav.may_plan_at, moment.time - nav.planned_at
        if nav.retreating:
            return False
        if not kinds:
            if nav.status == "arrived" and nav.goal is not None:
                apart = [a - b for a, b in zip(nav.goal, moment.position, strict=True)]
                moved_off = math.hypot(*apart[:2]) > nav.within + 2 * self._grid.cell
                return bool(moved_off or abs(apart[2]) > moment.build.height + moment.build.step)
            return nav.status in ("going", "exploring") or (may_plan and stale >= _PLAN_LATEST / 2)
        pushing = moment.time - nav.pushed_at < _PUSHING
        if pushing and math.dist(moment.position, nav.pushed_from) < 2 * self._grid.cell:
            return False
        # The first places may be nearer to a wall than whole cells allow.
        if max(kinds[2 : None if may_plan else 2 + _URGENT], default=0) >= walkable.DROP:
            return True
        if not (same_goal(nav.goal, nav.planned_for) or self._is_much_the_same_goal()):
            if nav.goal is None or nav.planned_for is None:
                return True
            return may_plan or math.dist(nav.goal, nav.planned_for) > _URGENT * self._grid.cell
        seen = not nav.reaches and walkable.KNOWN in kinds[-astar.GAP - 1 :]
        if seen and len(kinds) < _URGENT:
            return True
        latest = _KNOWN_PLAN_LATEST if self._grid.knows_level and nav.reaches else _PLAN_LATEST
        return may_plan and (stale >= latest or seen or self._crowd_ahead())

    def _is_much_the_same_goal(self) -> bool:
        """On a level's map, a far goal may move some way before its route is planned again."""
        goal, planned = self._nav.goal, self._nav.planned_for
        if not self._grid.knows_level or goal is None or planned is None:
            return False
        return math.dist(goal, planned) < _DRIFT * math.dist(goal, self._moment.position)

    def _crowd_ahead(self) -> bool:
        reach = (_ATTENTION + _STRAYED) * self._grid.cell
        if not any(touching(self._crowd, self._moment.position, reach)):
            return False
        ahead = self._nav.path[:_ATTENTION]
        return points_before(ahead, crowd_of(self._crowd, self._moment.build)) < len(ahead)

    def _plan(self, nearest: bool, is_routine: bool) -> None:
        nav, moment, grid = self._nav, self._moment, self._grid
        if nav.retries_bumps and not same_goal(nav.goal, nav.planned_for):
            grid.erase(voxels.REBUMPED)
        may_check = (
            grid.knows_level and moment.time >= nav.mapped_at + _RECHECK and not len(nav.path)
        )
        if may_check and nav.speed > _CAREFUL_SPEED:
            self._integrate(self._obstacles.larger_than(LARGEST_OBJECT * grid.cell))
        planner = Planner(nav, grid, moment.position, crowd_of(self._crowd, moment.build))
        route = planner.path(nearest)
        if route is None and self._marks.retry_if_due():
            self._sort_obstacles()
            grid.set_objects(self._obstacles.instances(), moment.position)
            route = planner.path(nearest)
        if (
            may_check
            and nav.speed <= _CAREFUL_SPEED
            and (not is_routine or self._suspects_a_way(route))
        ):
            # A walker checks on its next thought, so that no step pays for both.
            nav.doubts_until = max(nav.doubts_until, moment.time + _MAP_SOONEST)
        # From close by, it cannot see the foot of a wall that has gone.
        cornered = route is None and (planner.is_cornered() or nav.saw_through)
        cornered, nav.saw_through = cornered and len(nav.trail) > 2, False
        nav.goes_nearest = route is None and nearest and not cornered and nav.goal is not None
        if nav.goes_nearest:
            route = planner.path_to_nearest()
        nav.planned_for, nav.planned_at = nav.goal, moment.time
        nav.may_plan_at = moment.time + max(planner.work / _NODES_A_SECOND, _PLAN_SOONEST)
        # The status stays "unreachable" while the path only retries an obstacle.
        if nav.status != "unreachable" or not (route is None or self._is_retry(route)):
            nav.status = "exploring" if nav.goal is None else "going"
        if cornered:
            # Cells are coarse, so the body can reach places with no way out on the map.
            nav.path, nav.trail = np.array([moment.position, *nav.trail[::-1]]), []
            nav.reaches, nav.retreating = False, True
        elif route is not None:
            nav.path, nav.reaches = route.points, route.reaches
        elif self._on_ground:
            nav.stop("explored" if nav.goal is None else "unreachable")
        else:
            nav.stop(nav.status)

    def _suspects_a_way(self, route: Route | None) -> bool:
        """Whether it has no route or, now and then, one that a new gap could make far shorter."""
        nav, moment = self._nav, self._moment
        if route is None or moment.time < nav.mapped_at + _RECHECK_DETOUR:
            return route is None
        straight = math.dist(moment.position, nav.goal or moment.position)
        return len(route.points) > _DETOUR * straight / self._grid.cell + _ATTENTION

    def _is_retry(self, route: Route) -> bool:
        nav, build = self._nav, self._moment.build
        locked = [door for door in self._obstacles.doors if door.id in nav.locked]
        shins = [(x, y, z + build.step) for x, y, z in route.points.tolist()] if locked else []
        barred = any(any(touching(locked, each, build.radius)) for each in shins)
        return nav.retries_bumps or nav.goes_nearest or barred

    def _door_to_open(self) -> Triple | None:
        """A point on a shut door just ahead on the path. One that stays shut is marked locked."""
        nav, moment, build = self._nav, self._moment, self._moment.build
        tried, nav.door = nav.door, None
        for x, y, z in nav.path[:_AT_DOOR].tolist() if self._obstacles.doors else ():
            for door in touching(self._obstacles.doors, (x, y, z + build.step), build.radius):
                low, high = np.reshape(box_of(door), (2, 3))
                middle = nav.door = checks.triple("a door", (low + high) / 2)
                nav.moved_at = nav.stalled_at = moment.time
                if middle != tried:
                    nav.door_tried_at = moment.time
                elif moment.time - nav.door_tried_at > _PATIENCE:
                    self._marks.mark_locked(door.id)
                    nav.door = None
                return checks.triple("a door", np.clip((x, y, z + build.height / 2), low, high))
        return None

    def _look_target(self, unseen: list[int]) -> Triple:
        """Where to look: at unseen ground on the path, or else from side to side."""
        path = self._nav.path
        if len(unseen) > astar.GAP or (unseen and unseen[0] < _URGENT):
            x, y, z = path[next((at for at in unseen if at >= 3), unseen[-1])].tolist()
            return x, y, z
        return glance_along(path, self._moment)


def can_coast(nav: NavState, moment: Moment) -> bool:
    """Whether the body is walking on as it was last steered, and may go on doing so."""
    x, y, _ = moment.velocity
    return moment.time < nav.coasts_until and math.hypot(x, y) > UNDER_WAY * nav.pace


def glance_along(path: Doubles, moment: Moment) -> Triple:
    """A point to look at, which swings from side to side of the path."""
    x, y, _ = path[min(_URGENT, len(path) - 1)].tolist()
    x, y = x - moment.position[0], y - moment.position[1]
    bearing = math.atan2(y, x) if len(path) > 3 else math.radians(moment.yaw)
    return _gaze(moment, bearing + _GLANCE * math.sin(math.tau * moment.time / _SWEEP))


def _gaze(moment: Moment, bearing: float) -> Triple:
    (x, y, z), reach = moment.percept.eye.position, 10 * moment.build.height
    drop = reach * math.tan(_LOOK_DOWN)
    return x + reach * math.cos(bearing), y + reach * math.sin(bearing), z - drop
