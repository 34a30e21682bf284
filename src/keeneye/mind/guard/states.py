"""A guard's state machine: which state its meters put it in, and what it does in each."""

import math
from collections.abc import Callable, Sequence

from keeneye.core.arrays import Triple
from keeneye.mind.awareness.readings import LEVELS, Meter
from keeneye.mind.guard.blackboard import ROUSED, Blackboard, State
from keeneye.mind.guard.destination import floor_under
from keeneye.mind.guard.occupancy_map import OccupancyMap
from keeneye.mind.guard.slow_work import SlowWork
from keeneye.mind.navigation.grid.walkable import KNOWN
from keeneye.mind.navigation.map import Map
from keeneye.mind.navigation.state import NavState
from keeneye.mind.navigation.update import NavUpdate, can_coast, glance_along
from keeneye.percepts.intent import STILL, Intent, Sweep
from keeneye.percepts.moment import Moment

_CURIOUS, _SEARCHING, _ALERT = 1, 2, 3  # indices into `LEVELS`
# Seconds.
_LOST = {"chasing": 0.7, "investigating": 1.2}  # without evidence of a foe; allies call more often
_TURN = 2.5  # that the guard faces something which has stopped
_STARE = 4.0  # that it faces something which goes on, before it investigates
_LAG = 2.0  # by which evidence of a higher level may be older than the last, since reports lag
_STALL = 4.0  # without progress, after which it gives up a walk
_LONGEST_APPROACH = 60.0  # on the way to investigate
_LOOK_ROUND = 4.0  # at a place that it has investigated
_LEAD = 0.7  # the most that it aims ahead of its target
_RUN_ON = 5.0  # after losing its target
_REPLAN = 0.5  # between choices of where to search, or tries at a target that is out of reach
_SWEEP_PERIOD = 7.0  # to look both ways on patrol
# Radii of its body.
_ON_THE_SPOT, _AT_ARMS_LENGTH, _CLOSE = 2.0, 3.0, 5.0

_SEARCH_PACE = 1.3  # times the patrol speed
_PIVOT = 0.01  # metres a second: a walk so slow that it only turns the body
_FACING = math.radians(4)
# In heights of its body, from its feet: a point 12 degrees below the level of its eyes.
_GAZE_REACH, _GAZE_PITCH = 10.0, math.radians(-12)
_GAZE_RISE = 0.92 + _GAZE_REACH * math.tan(_GAZE_PITCH)
_IDLE_SWEEP, _PAUSED_SWEEP, _FULL_SWEEP = math.radians(30), math.radians(60), math.radians(130)
_LOOK_AHEAD = 10  # cells of the path


def choose_state(
    board: Blackboard,
    meters: Sequence[Meter],
    reports: Sequence[Meter],
    time: float,
    floor_of: Callable[[Meter], Triple | None],
) -> None:
    """Acts on fresh evidence and never on a level alone, so a draining meter changes nothing."""
    for meter in meters:
        rank = LEVELS.index(meter.level)
        higher = rank > board.rank and meter.time > board.sensed_at - _LAG
        fresh = rank and (higher or meter.time > board.sensed_at)
        if fresh and (state := _state_for(board, meter, rank, time)):
            board.enter(state, time)
            board.last_known, board.last_velocity = meter.position, meter.velocity
            board.last_floor = floor_of(meter)
            board.sensed_at, board.reacted_at, board.rank = meter.time, time, rank
            board.foe, board.stopped_at = meter.target is not None, None
            board.intruder |= board.foe and rank >= _SEARCHING
            board.hurried |= rank == _ALERT or any(each.level == "alert" for each in reports)
            break
    quiet = time - board.reacted_at
    if board.foe and quiet > _LOST.get(board.state, math.inf):
        board.enter("searching", time)
    elif board.state == "turning" and quiet > _TURN:
        board.enter("patrolling", time)


def _state_for(board: Blackboard, meter: Meter, rank: int, time: float) -> State | None:
    """None if the guard is busy with something more urgent."""
    if rank == _ALERT and meter.target is not None:
        return "chasing"
    if board.state == "chasing":
        return None
    if board.state == "investigating":
        return "investigating" if rank >= board.rank or board.stopped_at is not None else None
    stared = board.state == "turning" and time - board.entered_at > _STARE
    return "investigating" if rank > _CURIOUS or stared or board.state == "searching" else "turning"


class StateActions:
    """The actions for one moment. What must last longer is kept in `board` and `nav`."""

    def __init__(
        self,
        board: Blackboard,
        nav: NavState,
        map: Map,
        work: SlowWork,
        moment: Moment,
        learn: Callable[[Moment], NavUpdate],
        updater: NavUpdate | None,
    ) -> None:
        """`updater` is what `learn` returned, if the guard has had its turn in this thought."""
        self._board, self._nav, self._map, self._work = board, nav, map, work
        self._moment, self._learn, self._updater = moment, learn, updater
        work.done = updater is not None

    def can_coast(self) -> bool:
        """Whether there is nothing to decide before its next turn."""
        board, moment = self._board, self._moment
        is_over = board.state == "searching" and moment.time - board.entered_at >= board.patience
        return self._updater is None and not is_over and can_coast(self._nav, moment)

    def coast(self) -> Intent:
        """Walks on along the path as it is. Only the head is steered."""
        board, nav = self._board, self._nav
        walk = self._work.walk_along(nav)
        if board.state == "searching":
            return walk._with(
                look_at=glance_along(nav.path, self._moment) if len(nav.path) else None
            )
        return walk._with(look_at=board.last_known) if board.state in ROUSED else self._idly(walk)

    def act(self) -> Intent:
        match self._board.state:
            case "patrolling" | "returning":
                return self._patrol()
            case "turning":
                return self._face(self._bearing_of(self._board.last_known), self._board.last_known)
            case "investigating":
                return self._investigate()
            case "chasing":
                return self._chase()
            case "searching":
                return self._search()

    def _patrol(self) -> Intent:
        """A post is a patrol of one place."""
        board, time = self._board, self._moment.time
        places = board.stops or board.patrol or (board.post or self._moment.position,)
        if board.stopped_at is not None and time - board.stopped_at >= board.pause:
            # The head's sweep starts anew, so that every round is alike, as an audit assumes.
            board.leg, board.stopped_at, board.entered_at = board.leg + 1, None, time
        board.leg %= len(places)
        if board.stopped_at is None:
            if intent := self._walk(places[board.leg], self._nav.speed, _ON_THE_SPOT):
                return self._with_sweep(intent)
            board.enter("patrolling", time)
            board.stopped_at = time
        if len(places) == 1:
            # If it could not get there, it watches for the way to open.
            is_barred = (
                math.dist(places[0][:2], self._moment.position[:2]) > self._moment.build.height
            )
            yaw = self._bearing_of(places[0]) if is_barred else board.post_yaw
            return self._face(yaw, self._gaze(yaw))
        onward = self._bearing_of(places[(board.leg + 1) % len(places)])
        period = max(board.pause, _SWEEP_PERIOD / 2)
        intent = self._face(onward, self._gaze(onward))
        if intent.path:
            swing = _PAUSED_SWEEP * math.sin(math.tau * (time - board.stopped_at) / period)
            return intent._with(look_at=self._gaze(onward + swing))
        return self._swept(intent, _PAUSED_SWEEP, period, board.stopped_at)

    def _investigate(self) -> Intent:
        board, moment = self._board, self._moment
        if board.stopped_at is None:
            goal = board.last_floor or floor_under(self._map, board.last_known, moment.position)
            speed = board.run_speed if board.hurried else _SEARCH_PACE * self._nav.speed
            in_time = moment.time - board.reacted_at <= _LONGEST_APPROACH
            if in_time and (intent := self._walk(goal, speed, _AT_ARMS_LENGTH)):
                return self._with_gaze_on(intent, board.last_known)
            board.stopped_at, board.stopped_yaw = moment.time, self._bearing_of(board.last_known)
        turns = (moment.time - board.stopped_at) / _LOOK_ROUND
        if turns >= 1:
            board.enter("searching" if board.intruder else "returning", moment.time)
            return self.act()
        self._halt()
        sweep = _FULL_SWEEP * math.sin(math.tau * turns)
        return STILL._with(look_at=self._gaze(board.stopped_yaw + sweep))

    def _chase(self) -> Intent:
        """Aims ahead of the target, as far as there is known floor."""
        board, nav, moment = self._board, self._nav, self._moment
        just_tried = board.entered_at <= nav.planned_at and moment.time < nav.planned_at + _REPLAN
        if just_tried and not len(nav.path):
            return self._face(self._bearing_of(board.last_known), board.last_known)
        under = board.last_floor or floor_under(self._map, board.last_known, moment.position)
        arrives = math.dist(under, moment.position) / max(board.run_speed, _PIVOT)
        ahead = moment.time - board.sensed_at + min(arrives, _LEAD)
        (x, y, z), (east, north, _) = under, board.last_velocity
        aim = x + east * ahead, y + north * ahead, z
        goal = self._map._grid.last_known_along(under, aim, 2 * _LOOK_AHEAD)
        if intent := self._walk(goal, board.run_speed, _AT_ARMS_LENGTH):
            return self._with_gaze_on(intent, board.last_known)
        return self._face(self._bearing_of(board.last_known), board.last_known)

    def _search(self) -> Intent:
        board, moment, map = self._board, self._moment, self._map
        if board.search is None:
            origin = board.last_floor or board.last_known
            board.search = OccupancyMap(origin, board.last_velocity, board.sensed_at)
        search = board.search
        if board.search_goal is None and not self._take_turn():
            return self.coast()
        if self._updater is not None:
            search.spread(map, moment.time, board.last_floor or moment.position)
            search.clear(moment, map)
            if board.search_goal is None or moment.time >= board.chosen_at + _REPLAN:
                board.search_goal = search.best(map, moment.position, board.search_goal)
                board.chosen_at = moment.time
        if math.hypot(*moment.velocity[:2]) > 10 * _PIVOT:
            board.blocked_at = math.inf
        blocked, elapsed = moment.time - board.blocked_at > _STALL, moment.time - board.entered_at
        if board.search_goal is None or blocked or elapsed >= board.patience:
            board.enter("returning", moment.time)
            return self.act()
        goal, running = board.search_goal, board.hurried and elapsed < _RUN_ON
        speed = board.run_speed if running else _SEARCH_PACE * self._nav.speed
        if intent := self._walk(goal, speed, _AT_ARMS_LENGTH):
            return intent
        search.rule_out(goal, _CLOSE * moment.build.radius)
        board.search_goal, board.blocked_at = None, min(board.blocked_at, moment.time)
        return STILL._with(look_at=self._gaze(self._bearing_of(goal)))

    def _walk(self, goal: Triple, speed: float, radii: float) -> Intent | None:
        """None once the guard is within `radii` of `goal` on its side, or can get no nearer."""
        board, nav, moment = self._board, self._nav, self._moment
        near, rise = radii * moment.build.radius, goal[2] - moment.position[2]
        there = math.dist(goal[:2], moment.position[:2]) <= near and abs(rise) < moment.build.height
        # Other walks end within reach of the goal, but a patrol is walked to the end of its path.
        if there and radii > _ON_THE_SPOT:
            there = not self._map._grid.is_barred(moment.position, goal)
        elif len(nav.path):
            there = False
        if there:
            self._halt()
            return None
        if not (updater := self._take_turn()):
            board.progress_at = math.inf
            return self.coast()
        moved = math.dist(moment.position, board.progress_to) > min(near, speed * _STALL / 4)
        if moved or board.progress_at > moment.time or nav.gives_way_to is not None:
            board.progress_at, board.progress_to = moment.time, moment.position
        elif moment.time - board.progress_at > _STALL:
            self._halt()
            return None
        nav.aim(goal)
        usual, short = nav.speed, near if radii > _ON_THE_SPOT else 0.0
        # Places with room on the two sides of a barrier are farther apart than this.
        nav.speed, nav.within = speed, _ON_THE_SPOT * moment.build.radius
        try:
            nearest, swerves = board.state != "searching", board.state != "chasing"
            intent = updater.steer(nearest=nearest, short=short, swerves=swerves)
        finally:
            nav.speed = usual
        if nav.status not in ("arrived", "unreachable"):
            self._work.keep_walk(nav, intent)
            return intent
        self._halt()
        return None

    def _take_turn(self) -> NavUpdate | None:
        """None if the budget has no room for slow work now."""
        if self._updater is None:
            if self._moment._turn == "denied":
                self._work.wanted = True
            else:
                self._updater, self._work.done = self._learn(self._moment), True
        return self._updater

    def _halt(self) -> None:
        """Drops the path, or standing still would be taken for being stuck."""
        self._nav.stop("going")
        self._board.progress_at = math.inf

    def _face(self, bearing: float, look_at: Triple) -> Intent:
        self._halt()
        if abs(math.remainder(bearing - math.radians(self._moment.yaw), math.tau)) < _FACING:
            return STILL._with(look_at=look_at)
        x, y, z = self._moment.position
        toward = x + math.cos(bearing), y + math.sin(bearing), z
        return STILL._with(path=(toward,), speed=_PIVOT, look_at=look_at)

    def _with_sweep(self, intent: Intent) -> Intent:
        """On known ground, the guard looks about more calmly than a navigator that explores."""
        if self._nav.gives_way_to is not None or not self._knows_the_way():
            return intent
        return self._idly(intent)

    def _idly(self, intent: Intent) -> Intent:
        return self._swept(intent, _IDLE_SWEEP, _SWEEP_PERIOD, self._board.entered_at)

    def _swept(self, intent: Intent, reach: float, period: float, began: float) -> Intent:
        rate, moment = math.tau / period, self._moment
        sweep = Sweep(reach, _GAZE_PITCH, rate, began, rate * (moment.time - began))
        look_at = self._gaze(math.radians(moment.yaw) + reach * math.sin(sweep.phase))
        return intent._with(look_at=look_at, _sweep=sweep)

    def _with_gaze_on(self, intent: Intent, place: Triple) -> Intent:
        """Looks at `place`, unless the path leads away from it over unknown ground."""
        behind = math.cos(self._bearing_of(place) - math.radians(self._moment.yaw)) < 0.5
        return intent if behind and not self._knows_the_way() else intent._with(look_at=place)

    def _knows_the_way(self) -> bool:
        if self._nav.coasts_until > -math.inf:
            return True
        kinds = self._map._grid.classify(self._nav.path[2:_LOOK_AHEAD])
        return set(kinds.tolist()) <= {KNOWN}

    def _bearing_of(self, place: Triple) -> float:
        x, y, _ = self._moment.position
        return math.atan2(place[1] - y, place[0] - x)

    def _gaze(self, bearing: float) -> Triple:
        (x, y, z), height = self._moment.position, self._moment.build.height
        reach = _GAZE_REACH * height
        return x + reach * math.cos(bearing), y + reach * math.sin(bearing), z + _GAZE_RISE * height
