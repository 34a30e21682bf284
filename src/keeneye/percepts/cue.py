"""Something that was noticed, without the identity of whoever caused it."""

import reprlib
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias, get_args

from keeneye.core import checks
from keeneye.core.arrays import Triple
from keeneye.core.errors import InputError
from keeneye.core.settings import immutable

Cause: TypeAlias = Literal["sight", "shadow", "light", "sound", "touch", "clue", "ally", "order"]
CAUSES: tuple[Cause, ...] = get_args(Cause)


@immutable
@dataclass(frozen=True)
class Cue:
    """A place and a strength, with no identity: a glimpse, a sound, a touch or a clue.

    Attributes:
        position: Where it seemed to be, in metres. A shadow's cue is at the shadow.
        strength: >= 0, on the scale of a stimulus.
        radius: How far off `position` may be, in metres, >= 0.
        cause: How it was noticed: "sight", "shadow", "light", "sound", "touch", "clue", "ally" or
            "order". With None, the argument of `Suspicion.update` that it is given in decides.
        tag: What it seemed to be, such as "gunshot", "bottle", "footstep" or "movement"; or None.
    """

    position: Triple
    strength: float
    _: KW_ONLY
    radius: float = 0.0
    cause: Cause | None = None
    tag: str | None = None

    def __post_init__(self) -> None:
        if self.cause is not None and not (isinstance(self.cause, str) and self.cause in CAUSES):
            wanted = ", ".join(map(repr, CAUSES))
            raise InputError(f"cause must be {wanted} or None, not {reprlib.repr(self.cause)}")
        vars(self).update(
            position=checks.triple("position", self.position),
            strength=checks.number("strength", self.strength, 0),
            radius=checks.number("radius", self.radius, 0),
            tag=checks.text("tag", self.tag),
        )
