"""The state that a guard keeps from one thought to the next, beyond that of a navigator."""

import math
from typing import Annotated, Literal, TypeAlias

import msgspec

from keeneye.core import checks
from keeneye.mind.guard.occupancy_map import OccupancyMap
from keeneye.mind.navigation.state import Point
from keeneye.mind.storage.schema import SavedState, Time, saved

State: TypeAlias = Literal[
    "patrolling", "turning", "investigating", "chasing", "searching", "returning"
]
ROUSED: frozenset[State] = frozenset(["investigating", "chasing", "searching"])
_Amount: TypeAlias = Annotated[float, msgspec.Meta(ge=0, le=checks.LARGEST)]
_Angle: TypeAlias = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]  # radians


class Blackboard(SavedState):
    """A guard's orders, its state, and the evidence that it last acted on."""

    patrol: tuple[Point, ...] = saved("patrol")
    run_speed: _Amount = saved("run_speed")
    pause: _Amount = saved("pause")
    patience: Annotated[float, msgspec.Meta(ge=0)] = saved("patience")

    post: Point | None = saved("post", None)  # where it first stood
    post_yaw: _Angle = saved("facing", 0.0)
    stops: tuple[Point, ...] = saved("stops", ())  # the floor under each patrol point, if known
    leg: Annotated[int, msgspec.Meta(ge=0)] = saved("leg", 0)  # the index of the next patrol point

    state: State = saved("state", "patrolling")
    entered_at: float = saved("since", 0.0)
    stopped_at: Time | None = saved("stopped_at", None)  # when it reached this state's goal
    stopped_yaw: _Angle = saved("bearing", 0.0)
    progress_at: float = saved("headway_at", math.inf)  # when it last moved on; inf while halted
    progress_to: Point = saved("headway_to", (0.0, 0.0, 0.0))
    looked_yaw: float = saved("looked_yaw", 0.0)  # degrees, when it last reviewed its view
    alone: bool = saved("alone", False)  # whether nobody was about to be near then

    # The evidence that it last acted on.
    last_known: Point = saved("place", (0.0, 0.0, 0.0))
    last_floor: Point | None = saved("floor", None)  # on the foe's side, if it is by a barrier
    last_velocity: Point = saved("velocity", (0.0, 0.0, 0.0))
    sensed_at: Time = saved("news_at", -1e12)  # when it was true
    reacted_at: float = saved("learnt_at", -math.inf)
    rank: int = saved("rank", 0)  # of its level, as an index into `LEVELS`
    foe: bool = saved("foe", False)  # whether it was of a recognised target
    intruder: bool = saved("intruder", False)  # whether the guard knows that someone is about
    hurried: bool = saved("hurried", False)

    search: OccupancyMap | None = saved("likelihood", None)
    search_goal: Point | None = saved("spot", None)
    chosen_at: float = saved("chosen_at", -math.inf)  # when `search_goal` was
    blocked_at: float = saved("balked_at", math.inf)  # when a walk ended, with no move since

    called_at: float = saved("called_at", -math.inf)
    allies: tuple[tuple[Point, Point, Time], ...] = saved("allies", ())  # position, velocity, time
    doors: dict[int, Time] = saved("doors", dict)  # when the guard or an ally opened each
    # Where each valuable belongs, and the metres by which noise may have misplaced that.
    homes: dict[int, tuple[Point, _Amount]] = saved("homes", dict)

    def enter(self, state: State, time: float) -> None:
        """Changes to a state, unless the guard is already in it."""
        if state != self.state:
            self.state, self.entered_at, self.stopped_at = state, time, None
            self.search, self.search_goal, self.chosen_at = None, None, -math.inf
            self.progress_at = self.blocked_at = math.inf
            if state in ("patrolling", "returning"):
                self.foe = self.intruder = self.hurried = False
