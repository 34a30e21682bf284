"""What a `Suspicion` tells its user: events, and the readings of its meters."""

import math
import struct
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias, get_args

from keeneye.core import checks
from keeneye.core.arrays import Triple
from keeneye.core.cached_property import lazy
from keeneye.core.errors import InputError
from keeneye.core.settings import immutable
from keeneye.percepts.cue import Cause
from keeneye.percepts.evidence import BY_ALLY, NO_TARGET, REPORTED, kind_code, pack_evidence

__internal__ = ("Event._sensed", "Meter._as_report")

Level: TypeAlias = Literal["unaware", "curious", "searching", "alert"]
LEVELS: tuple[Level, ...] = get_args(Level)
EventKind: TypeAlias = Literal["noticed", "lost", "forgotten", "level"]
EVENT_KINDS: tuple[EventKind, ...] = get_args(EventKind)


def checked_level(level: Any, allowed: tuple[Level, ...] = LEVELS[1:]) -> Level:
    if not (isinstance(level, str) and level in allowed):
        raise InputError(f"level must be {' or '.join(map(repr, allowed))}, not {level!r}")
    return allowed[allowed.index(level)]


@immutable
@dataclass(frozen=True, kw_only=True)
class Event:
    """A change in one meter, as the guard reacts to it.

    Attributes:
        kind: "noticed" when a meter first reaches curious, or when, at curious or above, the guard
            sees a target that it had lost or only heard of. "level" for each level entered.
            "lost" when a target noticed by sight has been out of sight for 0.5 s. "forgotten"
            when a meter that was noticed is empty.
        time: Seconds, with the reaction delay. It is exact, and so usually between two updates.
        target: The target's id, or None for an anonymous meter.
        position: The last known position when the change happened.
        level: The meter's level from now on.
        overall: The guard's level from now on.
        cause: What last raised or moved the meter: "sight", "shadow", "light", "sound", "touch",
            "clue", "ally" or "order". So a fall names what is wearing off.
        tag: The tag of that cue, or the kind of a clue that was seen, or None.
        rising: True for "noticed", and for a "level" that is higher than the one before.
    """

    kind: EventKind
    time: float
    target: int | None
    position: Triple
    level: Level
    overall: Level
    cause: Cause = "sight"
    tag: str | None = None
    rising: bool = False
    _sensed: ClassVar[Any] = None  # `Suspicion.update` gives each the `Sensed` that caused it.

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if name != "_sensed"}


@immutable
@dataclass(frozen=True, kw_only=True)
class Meter:
    """A reading of one meter. Given to an ally, it is a report.

    Attributes:
        target: The target's id, or None for an anonymous meter.
        kind: The target's kind as it appeared, or None.
        value: From 0 to 1.
        level: The level, which follows `value` by the reaction delay.
        in_sight: Whether the target is recognised in the latest percept.
        position: The last known position.
        radius: Metres by which `position` may be wrong.
        velocity: The last known velocity. It is zero if the latest evidence was a cue.
        time: When the target was at `position`, in seconds.
        as_of: When this reading was taken, in seconds.
        cause: What last raised or moved it, as in `Event`.
        tag: The tag of that cue, or None.
    """

    target: int | None
    kind: str | None
    value: float
    level: Level
    in_sight: bool
    position: Triple
    radius: float
    velocity: Triple
    time: float
    as_of: float
    cause: Cause = "sight"
    tag: str | None = None

    @lazy
    def _as_report(self) -> bytes:
        """A row of `EVIDENCE`. It is made once, however many allies are told."""
        value, target = checks.number("a report's value", self.value, 0, 1), NO_TARGET
        if self.target is not None:
            target = checks.whole("a report's target", self.target, 0, 2**31 - 1)
        try:
            place = *self.position, self.radius, *self.velocity, self.time, self.as_of
            if math.isfinite(sum(place)):
                why = BY_ALLY, kind_code(self.tag)
                return pack_evidence(REPORTED, kind_code(self.kind), target, value, *place, *why)
        except (TypeError, struct.error):
            pass
        raise InputError(f"a report's place and times must be finite numbers, unlike {self!r}")

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out `_as_report`, whose number for the kind holds only in this process."""
        return {name: each for name, each in vars(self).items() if name != "_as_report"}
