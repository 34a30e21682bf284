"""The state that a guard keeps from one thought to the next, beyond that of a navigator."""

import math
from typing import Annotated, ClassVar, Literal, TypeAlias

import msgspec

from keeneye.core import checks
from keeneye.core.errors import InputError
from keeneye.mind.navigation.state import Point
from keeneye.mind.storage.schema import Index, SavedState, Time, saved

State: TypeAlias = Literal[
    "patrolling", "turning", "investigating", "chasing", "searching", "returning"
]
ROUSED: frozenset[State] = frozenset(["investigating", "chasing", "searching"])
ON_ITS_ROUND: frozenset[State] = frozenset(["patrolling", "returning"])
_Amount: TypeAlias = Annotated[float, msgspec.Meta(ge=0, le=checks.LARGEST)]
_Angle: TypeAlias = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]  # radians

# Where and when, a sound's strength or else 0, and how far the guard then was.
Lead: TypeAlias = tuple[Point, Time, _Amount, _Amount]


class Blackboard(SavedState):
    """A guard's orders, its state, and the evidence that it last acted on."""

    REGAIN: ClassVar[float] = 6.0  # seconds that it spends at most on getting back to a vantage
    TURN_ROUND: ClassVar[float] = 1.0  # and then on turning to look

    patrol: tuple[Point, ...] = saved("patrol")
    run_speed: _Amount = saved("run_speed")
    pause: _Amount = saved("pause")
    patience: Annotated[float, msgspec.Meta(ge=0)] = saved("patience")

    shuts_doors: bool = saved("shuts_doors", True)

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
    wary: bool = saved("wary", False)  # whether it was on edge then
    glance: Point = saved("glance", (0.0, 0.0, 0.0))  # where something has caught its eye
    glances_until: float = saved("glances_until", -math.inf)

    # The evidence that it last acted on.
    last_known: Point = saved("place", (0.0, 0.0, 0.0))
    last_floor: Point | None = saved("floor", None)  # on the foe's side, if it is by a barrier
    last_velocity: Point = saved("velocity", (0.0, 0.0, 0.0))
    heard_within: _Amount | None = saved("heard_within", None)  # metres, of a sound not yet traced
    sensed_at: Time = saved("news_at", -1e12)  # when it was true
    reacted_at: float = saved("learnt_at", -math.inf)
    rank: int = saved("rank", 0)  # of its level, as an index into `LEVELS`
    foe: bool = saved("foe", False)  # whether it was of a recognised target
    intruder: bool = saved("intruder", False)  # whether the guard knows that someone is about
    hurried: bool = saved("hurried", False)
    alarmed_at: float = saved("alarmed_at", -math.inf)  # when it or an ally was last alert

    blocked_at: float = saved("balked_at", math.inf)  # when a walk ended, with no move since
    called_at: float = saved("called_at", -math.inf)
    pushed: tuple[Point, Time] | None = saved("pushed", None)  # the last door that it hailed from
    echoed_at: float = saved("echoed_at", -math.inf)  # when an ally called news as fresh as its own

    # Its own lead, while it may go and look; and allies' leads, with their distances and times.
    lead: Lead | None = saved("lead", None)
    offers: list[tuple[Lead, _Amount, Time]] = saved("offers", list)

    # Keeping watch on a foe.
    seen_at: float = saved("seen_at", -math.inf)  # when it last had the foe in sight itself
    seen_from: tuple[Point, ...] = saved("seen_from", ())  # two recent places, or none
    out_of_reach: bool = saved("out_of_reach", False)
    held_for: Point | None = saved(
        "held_for", None
    )  # where the foe was, when it stopped closing in
    vantage: Point | None = saved("vantage", None)  # that it is going to, to watch from
    checked_at: float = saved("checked_at", -math.inf)  # that there is still no way to the foe
    falls_back: bool = saved("falls_back", False)  # to the first of `seen_from`

    # Shutting a door.
    door: Index | None = saved("errand", None)
    door_at: float = saved("errand_since", 0.0)
    is_at_door: bool = saved("errand_begun", False)  # whether it has broken off its round for it
    shut_at: float = saved("shut_at", -math.inf)

    def __post_init__(self) -> None:
        if len(self.seen_from) not in (0, 2):
            raise InputError("seen_from must have two places or none")

    def enter(self, state: State, time: float) -> None:
        """Changes to a state, unless the guard is already in it."""
        if state != self.state:
            self.state, self.entered_at, self.stopped_at = state, time, None
            self.progress_at = self.blocked_at = math.inf
            self.seen_from, self.held_for, self.falls_back = (), None, False
            self.out_of_reach &= state == "searching"
            self.lead = self.lead if state in ("turning", "investigating") else None
            if state in ON_ITS_ROUND:
                self.foe = self.intruder = self.hurried = False
            else:
                self.take_up(None, time)

    def may_regain_sight(self, time: float) -> bool:
        """Whether it has lost a foe that is out of reach, and has yet to try its vantage."""
        return self.out_of_reach and bool(self.seen_from) and time < self.seen_at + self.REGAIN

    def take_up(self, door: int | None, time: float) -> None:
        """Begins the errand of shutting a door, or with None ends it."""
        self.door, self.door_at, self.is_at_door, self.shut_at = door, time, False, -math.inf
