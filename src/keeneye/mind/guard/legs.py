"""How a guard walks, stands and looks about, whatever its state."""

import math
from collections.abc import Callable

from keeneye.core.arrays import Triple
from keeneye.mind.guard.blackboard import ROUSED, Blackboard
from keeneye.mind.guard.slow_work import SlowWork
from keeneye.mind.navigation.grid.walkable import KNOWN
from keeneye.mind.navigation.map import Map
from keeneye.mind.navigation.state import NavState
from keeneye.mind.navigation.update import NavUpdate, glance_along
from keeneye.percepts.intent import STILL, Intent, Sweep
from keeneye.percepts.moment import Moment

ON_THE_SPOT, AT_ARMS_LENGTH = 2.0, 3.0  # radii of its body
STALL = 4.0  # seconds without progress, after which it gives up a walk
PIVOT = 0.01  # metres a second: a walk so slow that it only turns the body
LOOK_AHEAD = 10  # cells of the path
SWEEP_PERIOD = 7.0  # seconds to look both ways on patrol

_FACING = math.radians(4)
# In heights of its body, from its feet: a point 12 degrees below the level of its eyes.
_GAZE_REACH, _GAZE_PITCH = 10.0, math.radians(-12)
_GAZE_RISE = 0.92 + _GAZE_REACH * math.tan(_GAZE_PITCH)
# The reach and the period of its head's sweep.
_IDLE_SWEEP, _WARY_SWEEP = (math.radians(30), SWEEP_PERIOD), (math.radians(65), 4.0)


class Legs:
    """It lasts for one moment. What must last longer is kept in `board` and `nav`."""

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
        self.board, self.nav, self.map, self.moment = board, nav, map, moment
        self.updater, self._work, self._learn = updater, work, learn
        work.done = updater is not None

    def coast(self) -> Intent:
        """Walks on along the path as it is. Only the head is steered."""
        board, nav = self.board, self.nav
        walk = self._work.walk_along(nav)
        if board.state == "searching":
            return walk._with(
                look_at=glance_along(nav.path, self.moment) if len(nav.path) else None
            )
        return walk._with(look_at=board.last_known) if board.state in ROUSED else self.idly(walk)

    def walk(self, goal: Triple, speed: float, radii: float) -> Intent | None:
        """None once the guard is within `radii` of `goal` on its side, or can get no nearer."""
        board, nav, moment = self.board, self.nav, self.moment
        near, rise = radii * moment.build.radius, goal[2] - moment.position[2]
        there = math.dist(goal[:2], moment.position[:2]) <= near and abs(rise) < moment.build.height
        # Other walks end within reach of the goal, but a patrol is walked to the end of its path.
        if there and radii > ON_THE_SPOT:
            there = not self.map._grid.is_barred(moment.position, goal)
        elif len(nav.path):
            there = False
        if there:
            self.halt()
            return None
        if not (updater := self.take_turn()):
            board.progress_at = math.inf
            return self.coast()
        moved = math.dist(moment.position, board.progress_to) > min(near, speed * STALL / 4)
        if moved or board.progress_at > moment.time or nav.gives_way_to is not None:
            board.progress_at, board.progress_to = moment.time, moment.position
        elif moment.time - board.progress_at > STALL:
            self.halt()
            return None
        nav.aim(goal)
        usual, short = nav.speed, near if radii > ON_THE_SPOT else 0.0
        # Places with room on the two sides of a barrier are farther apart than this.
        nav.speed, nav.within = speed, ON_THE_SPOT * moment.build.radius
        try:
            nearest, swerves = board.state != "searching", board.state != "chasing"
            intent = updater.steer(nearest=nearest, short=short, swerves=swerves)
        finally:
            nav.speed = usual
        if nav.status not in ("arrived", "unreachable"):
            self._work.keep_walk(nav, intent)
            return intent
        self.halt()
        return None

    def take_turn(self) -> NavUpdate | None:
        """None if the budget has no room for slow work now."""
        if self.updater is None:
            if self.moment._turn == "denied":
                self._work.wanted = True
            else:
                self.updater, self._work.done = self._learn(self.moment), True
        return self.updater

    def halt(self) -> None:
        """Drops the path, or standing still would be taken for being stuck."""
        self.nav.stop("going")
        self.board.progress_at = math.inf

    def face(self, bearing: float, look_at: Triple) -> Intent:
        self.halt()
        if abs(math.remainder(bearing - math.radians(self.moment.yaw), math.tau)) < _FACING:
            return STILL._with(look_at=look_at)
        x, y, z = self.moment.position
        toward = x + math.cos(bearing), y + math.sin(bearing), z
        return STILL._with(path=(toward,), speed=PIVOT, look_at=look_at)

    def turn_to(self, place: Triple) -> Intent:
        return self.face(self.bearing_of(place), place)

    def with_sweep(self, intent: Intent) -> Intent:
        """On known ground, the guard looks about more calmly than a navigator that explores."""
        if self.nav.gives_way_to is not None or not self._knows_the_way():
            return intent
        return self.idly(intent)

    def idly(self, intent: Intent) -> Intent:
        reach, period = _WARY_SWEEP if self.board.wary else _IDLE_SWEEP
        return self.swept(intent, reach, period, self.board.entered_at)

    def swept(self, intent: Intent, reach: float, period: float, began: float) -> Intent:
        rate, moment = math.tau / period, self.moment
        sweep = Sweep(reach, _GAZE_PITCH, rate, began, rate * (moment.time - began))
        look_at = self.gaze(math.radians(moment.yaw) + reach * math.sin(sweep.phase))
        return intent._with(look_at=look_at, _sweep=sweep)

    def with_gaze_on(self, intent: Intent, place: Triple) -> Intent:
        """Looks at `place`, unless the path leads away from it over unknown ground."""
        behind = math.cos(self.bearing_of(place) - math.radians(self.moment.yaw)) < 0.5
        return intent if behind and not self._knows_the_way() else intent._with(look_at=place)

    def bearing_of(self, place: Triple) -> float:
        x, y, _ = self.moment.position
        return math.atan2(place[1] - y, place[0] - x)

    def gaze(self, bearing: float) -> Triple:
        (x, y, z), height = self.moment.position, self.moment.build.height
        reach = _GAZE_REACH * height
        return x + reach * math.cos(bearing), y + reach * math.sin(bearing), z + _GAZE_RISE * height

    def _knows_the_way(self) -> bool:
        if self.nav.coasts_until > -math.inf:
            return True
        kinds = self.map._grid.classify(self.nav.path[2:LOOK_AHEAD])
        return set(kinds.tolist()) <= {KNOWN}
