"""All that a navigator keeps from one thought to the next, apart from its map and memory."""

import math
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
import numpy as np

from keeneye.core import checks
from keeneye.core.arrays import Doubles
from keeneye.mind.storage.schema import SavedState, saved

Status: TypeAlias = Literal["going", "arrived", "unreachable", "exploring", "explored"]
_Coordinate: TypeAlias = Annotated[float, msgspec.Meta(ge=-checks.LARGEST, le=checks.LARGEST)]
_Length: TypeAlias = Annotated[float, msgspec.Meta(ge=0, le=checks.LARGEST)]
Point: TypeAlias = tuple[_Coordinate, _Coordinate, _Coordinate]

FIRST_RETRY = 5.0  # seconds
_SAME_GOAL = 0.05  # metres
_NOWHERE = (checks.LARGEST,) * 3


def _no_path() -> Doubles:
    return np.zeros((0, 3))


class NavState(SavedState):
    """The goal, the path, and the progress along it."""

    goal: Point | None = saved("goal", None)
    speed: _Length = saved("speed", 1.4)
    caution: Annotated[float, msgspec.Meta(ge=1)] = saved("caution", 1.5)
    within: _Length = saved("within", 0.5)
    status: Status = saved("status", "exploring")

    path: Any = saved("path", _no_path)  # (n, 3), from the place last passed
    planned_for: Point | None = saved("planned_for", None)  # the goal, as it then was
    reaches: bool = saved("reaches", False)  # whether the path ends at that goal
    goes_nearest: bool = saved("nearing", False)  # whether it ends near an unreachable goal
    retries_bumps: bool = saved("doubting", False)  # whether it passes through earlier bumps
    planned_at: float = saved("planned_at", -math.inf)
    may_plan_at: float = saved("rested_at", -math.inf)  # when the budget allows an optional plan
    # Until then, a walk along the path at `pace` needs no steering.
    coasts_until: float = saved("coasts_until", -math.inf)
    pace: _Length = saved("pace", 0.0)

    doubts_until: float = saved("doubts_until", -math.inf)  # that a level's map is still right
    saw_through: bool = saved("saw_through", False)  # a wall of that map, while it had no path
    mapped_at: float = saved("mapped_at", -math.inf)
    mapped_from: Point = saved("mapped_from", (0.0, 0.0, 0.0))  # the eye's position
    mapped_toward: Point = saved("mapped_toward", (0.0, 0.0, 0.0))  # and its unit forward
    moved_at: float = saved("moved_at", math.inf)  # the last progress, or inf while none is due
    moved_to: Point = saved("moved_to", (0.0, 0.0, 0.0))
    moved_yaw: float = saved("moved_yaw", 0.0)
    trail: list[Point] = saved("trail", list)  # the latest positions, the oldest first
    retreating: bool = saved("retreating", False)  # whether the path is that trail
    door: Point | None = saved("door", None)  # the middle of the door that is being opened
    door_tried_at: float = saved("door_tried_at", 0.0)
    last_feet: Point | None = saved("stood", None)  # at the last thought

    # The reasons for marks in the map that may be taken back.
    bumps: list[tuple[Point, float]] = saved("felt", list)  # the latest, and when
    stuck: list[tuple[Point, float]] = saved("stuck", list)  # places, and until when
    immovable: dict[int, Point] = saved("rooted", dict)  # people who would not make way
    pushed_at: float = saved("pushed_at", -math.inf)  # the last try to open an unseen obstacle
    pushed_from: Point = saved("pushed_from", _NOWHERE)
    locked: list[int] = saved("locked", list)  # the doors that stayed shut
    untried: list[int] = saved("untried", list)  # those of them that are due for a retry
    retry_at: float = saved("retry_at", math.inf)
    retry_after: _Length = saved("retry_after", FIRST_RETRY)  # seconds from giving up to a retry

    # Giving way.
    stalled_at: float = saved("stalled_at", math.inf)  # as `moved_at`, but a turn is no progress
    stalled_to: Point = saved("stalled_to", (0.0, 0.0, 0.0))
    held_up: tuple[int, Point, float] | None = saved("held_up", None)  # by whom, where, since when
    gives_way_to: Point | None = saved("gives_way_to", None)  # while stepping aside or waiting
    waiting_since: float = saved("waiting_since", -math.inf)
    waits_until: float = saved("waits_until", -math.inf)

    def __post_init__(self) -> None:
        self.path = np.array(checks.table("path", self.path, 3))

    def aim(self, goal: Point | None) -> None:
        """Sets the goal, and resets the status if it is a new one."""
        if not same_goal(goal, self.goal if self.status == "going" else self.planned_for):
            self.status = "exploring" if goal is None else "going"
        self.goal = goal

    def stop(self, status: Status) -> None:
        self.status, self.path, self.moved_at = status, _no_path(), math.inf
        self.retreating, self.stalled_at, self.gives_way_to = False, math.inf, None
        self.coasts_until = -math.inf


def same_goal(a: Point | None, b: Point | None) -> bool:
    return a is b if a is None or b is None else math.dist(a, b) <= _SAME_GOAL
