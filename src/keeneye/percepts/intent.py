"""What a mind asks of its body, which is its only way to affect the world."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from keeneye.core import checks
from keeneye.core.arrays import Doubles, Triple
from keeneye.core.errors import InputError
from keeneye.core.settings import immutable

# These are used by the rest of keeneye, but are not public.
__internal__ = ("Intent._carry", "Intent._sweep", "Intent._with")

_POINT = struct.Struct("3d")


class Sweep(NamedTuple):
    """A head's swing from side to side of its body. Angles are radians."""

    reach: float
    pitch: float
    rate: float  # of the phase, a second
    began: float  # the time at which the phase was 0
    phase: float  # when the intent was made


@immutable
@dataclass(frozen=True, kw_only=True)
class Intent:
    """What a mind asks its body to do, until the next intent. `Intent()` is to stand still.

    Attributes:
        path: Places for the feet, in metres. The body walks them in order, and stops at the last.
        speed: Metres a second, >= 0.
        look_at: A point for the head to turn to. By default the head faces the way of travel. A
            standing body turns too, if the neck cannot turn far enough.
        crouch: Whether to keep low.
        action: A word for the simulation's rules, such as "open" or "attack". It is done once.
        at: The point that the action is aimed at.
        say: Messages for the allies in earshot, such as `Suspicion.reports()`. They are said once.
    """

    path: tuple[Triple, ...] = ()
    speed: float = 1.4
    look_at: Triple | None = None
    crouch: bool = False
    action: str | None = None
    at: Triple | None = None
    say: tuple[Any, ...] = ()
    # A guard's intents may have their own. `look_at` is then where the sweep starts.
    _sweep: ClassVar[Sweep | None] = None
    _carry: ClassVar[float] = 40.0  # metres that `say` is heard in the open

    def __post_init__(self) -> None:
        if isinstance(self.say, str) or not isinstance(self.say, Iterable):
            raise InputError(f"say must be a list of messages, not {type(self.say).__name__}")
        vars(self).update(
            path=points_of(checks.table("path", self.path, 3)),
            speed=checks.number("speed", self.speed, 0),
            look_at=None if self.look_at is None else checks.triple("look_at", self.look_at),
            crouch=bool(self.crouch),
            action=checks.text("action", self.action),
            at=None if self.at is None else checks.triple("at", self.at),
            say=tuple(self.say),
        )

    def _with(self, **fields: Any) -> "Intent":
        """As `dataclasses.replace`, unchecked: each field must be valid, and of its stored type."""
        changed = object.__new__(type(self))
        object.__setattr__(changed, "__dict__", self.__dict__ | fields)
        return changed


def points_of(rows: Doubles) -> tuple[Triple, ...]:
    """An (n, 3) array as a path."""
    return tuple(_POINT.iter_unpack(rows.tobytes()))


STILL = Intent()
