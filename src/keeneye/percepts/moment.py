"""All that a mind is given when it thinks: a percept, and what its own body tells it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, TypeAlias

from keeneye.core import checks
from keeneye.core.arrays import Triple
from keeneye.core.errors import InputError
from keeneye.core.settings import immutable
from keeneye.percepts.build import Build
from keeneye.percepts.cue import Cue
from keeneye.percepts.percept import Percept

__internal__ = ("Moment._turn",)

# Whether a guard may do its slow work in this thought: reviewing its whole view, mapping, planning
# and searching. Outside a `Simulation` it "always" does all of it. In one, a turn is "due", or is
# "allowed" if the guard cannot go on without, or is "denied" by the budget.
Turn: TypeAlias = Literal["always", "due", "allowed", "denied"]

LATEST = 1e11  # seconds either way: room for a Unix clock, with steps of 15 µs still distinct
TOUCH_STRENGTH, TOUCH_RADIUS = 10.0, 0.3  # of a touch's cue; by default one makes a guard search


@immutable
@dataclass(frozen=True, kw_only=True, eq=False)
class Moment:
    """All that a mind is given when it thinks. It is plain data, with no way back to the world.

    A `Simulation` makes these, and so can a game's own loop.

    Attributes:
        time: Seconds, within 1e11 of zero. It must never fall.
        percept: What the character sees.
        position: Where its feet are, in metres.
        yaw: The way that its body faces, in degrees from +X toward +Y.
        velocity: Its own, in m/s.
        build: The size of its body.
        bumps: The places where an obstacle or a drop has stopped it since its last moment.
        sounds: What it has heard since its last moment.
        touches: A cue at each foe that it has been in contact with since its last moment. A
            character with no targets and no suspicion feels anyone.
        messages: What it has heard its allies say since its last moment.
        stats: Its own numbers, such as "health".
    """

    time: float
    percept: Percept
    position: Triple
    yaw: float = 0.0
    velocity: Triple = (0.0, 0.0, 0.0)
    build: Build = field(default_factory=Build)
    bumps: tuple[Triple, ...] = ()
    sounds: tuple[Cue, ...] = ()
    touches: tuple[Cue, ...] = ()
    messages: tuple[Any, ...] = ()
    stats: Mapping[str, float] = field(default_factory=dict)
    _turn: ClassVar[Turn] = "always"  # A `Simulation` gives a guard's moment its own.

    def __post_init__(self) -> None:
        for name, kind in (("percept", Percept), ("build", Build)):
            if not isinstance(given := getattr(self, name), kind):
                found = type(given).__name__
                raise InputError(f"{name} must be a keeneye.{kind.__name__}, not {found}")
        vars(self).update(
            time=checks.number("time", self.time, -LATEST, LATEST),
            position=checks.triple("position", self.position),
            yaw=checks.number("yaw", self.yaw),
            velocity=checks.triple("velocity", self.velocity),
            bumps=tuple(checks.triple("a bump", bump) for bump in self.bumps),
            sounds=tuple(self.sounds),
            touches=tuple(self.touches),
            messages=tuple(self.messages),
            stats=dict(self.stats),
        )


def check_moment(method: str, moment: object) -> None:
    if not isinstance(moment, Moment):
        raise InputError(f"{method} takes a keeneye.Moment, not {type(moment).__name__}")
