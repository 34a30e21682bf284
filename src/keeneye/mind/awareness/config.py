"""A designer's settings for one guard's suspicion."""

import math
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from keeneye.core import checks
from keeneye.core.arrays import Triple
from keeneye.core.errors import InputError
from keeneye.mind.awareness.meaning import Meaning, checked_tags
from keeneye.percepts.kinds import FALLEN, checked_kinds


@dataclass(frozen=True, kw_only=True)
class SuspicionConfig:
    """The arguments of `Suspicion`, checked, and what its owner has added to them."""

    foes: frozenset[str]
    friends: frozenset[str]
    clues: dict[str, float]
    observance: float
    memory: float
    reaction_delay: float
    thresholds: Triple
    hysteresis: float
    trust: float
    reach: float
    wariness: float
    habituation: float
    tags: dict[str, Meaning]
    chosen: bool = False  # whether `foes` were given, and are not the default
    own_kinds: frozenset[str] = frozenset()  # the guard's: friends, unless chosen as foes
    finds_fallen: bool = True  # False if its owner gives it the bodies of friends, as clues

    def __post_init__(self) -> None:
        curious, searching, alert = thresholds = checks.triple("thresholds", self.thresholds)
        if not 0 < curious < searching < alert <= 1:
            raise InputError(f"thresholds must rise from above 0 to at most 1, not {thresholds}")
        hysteresis = checks.number("hysteresis", self.hysteresis, 0, 1)
        if hysteresis >= curious:
            raise InputError(f"hysteresis must be less than the first threshold, {curious:g}")
        vars(self).update(
            foes=checked_kinds("foes", self.foes),
            friends=checked_kinds("friends", self.friends),
            clues=_clue_strengths(self.clues),
            observance=checks.number("observance", self.observance, 0),
            memory=checks.number("memory", self.memory, 1e-6, math.inf),
            reaction_delay=checks.number("reaction_delay", self.reaction_delay, 0),
            thresholds=thresholds,
            hysteresis=hysteresis,
            trust=checks.number("trust", self.trust, 0, 1),
            reach=checks.number("reach", self.reach, 0),
            wariness=checks.number("wariness", self.wariness, 0),
            habituation=checks.number("habituation", self.habituation, 0, 1),
            tags=checked_tags(self.tags),
        )

    @property
    def fallen(self) -> list[str]:
        """The kinds of its friends' bodies, except any that it is told to treat otherwise."""
        friends = filter(self.is_friend, self.friends | self.own_kinds)
        kinds = {f"{FALLEN} {kind}" for kind in friends}
        return sorted(kinds - self.foes - self.friends - self.clues.keys())

    def is_foe(self, kind: str | None) -> bool:
        return kind in self.foes and not self.is_friend(kind)

    def is_friend(self, kind: str | None) -> bool:
        chosen_foe = self.chosen and kind in self.foes
        return kind in self.friends or (kind in self.own_kinds and not chosen_foe)


def _clue_strengths(value: Any) -> dict[str, float]:
    if not isinstance(value, Mapping):
        raise InputError(f"clues must map kinds to strengths, not {reprlib.repr(value)}")
    checked_kinds("the keys of clues", value)
    return {str(kind): checks.number(f"clues[{kind!r}]", value[kind], 0) for kind in value}
