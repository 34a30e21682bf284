"""`Meaning`: what the tag of a cue tells a guard, and the tags that every guard knows."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from keeneye.core import checks
from keeneye.core.errors import InputError, suggest
from keeneye.core.settings import immutable
from keeneye.mind.awareness.readings import LEVELS, Level, checked_level
from keeneye.percepts.kinds import FALLEN


@immutable
@dataclass(frozen=True, kw_only=True)
class Meaning:
    """What cues with one tag mean to a guard. Give it in `Suspicion(tags=)`.

    Attributes:
        weight: A factor, >= 0, on their strength. With 0 the guard ignores them.
        level: The level that one of them raises at once, however faint it is.
        habituates: Whether they count for less when they are repeated. If not, `level` also holds
            every time.
    """

    weight: float = 1.0
    level: Level = "unaware"
    habituates: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.habituates, bool):
            raise InputError(f"habituates must be True or False, not {self.habituates!r}")
        checked_level(self.level, LEVELS)
        vars(self)["weight"] = checks.number("weight", self.weight, 0)


_ALARMS = ("alarm", "explosion", FALLEN, "gunshot", "scream", "vanished")
USUAL_TAGS = {
    **dict.fromkeys(_ALARMS, Meaning(level="alert", habituates=False)),
    **dict.fromkeys(("footstep", "glare", "theft"), Meaning(habituates=False)),
}


def checked_tags(given: Any) -> dict[str, Meaning]:
    """The usual tags, with those that are given on top."""
    if not isinstance(given, Mapping):
        raise InputError(f"tags must map tags to meanings, not {reprlib.repr(given)}")
    tags = dict(USUAL_TAGS)
    for tag, meaning in given.items():
        if not isinstance(tag, str) or not tag.strip():
            raise InputError(f'tags must have keys such as "gunshot", not {reprlib.repr(tag)}')
        try:
            tags[str(tag)] = _as_meaning(meaning)
        except InputError as error:
            raise InputError(f"tags has a bad meaning for {tag!r}: {error}") from None
    return tags


def _as_meaning(given: Any) -> Meaning:
    if isinstance(given, Meaning):
        return given
    if not isinstance(given, Mapping):
        raise InputError(f"expected a keeneye.Meaning or a dict, not {reprlib.repr(given)}")
    names = [each.name for each in fields(Meaning)]
    for key in given:
        if key not in names:
            raise InputError(f"it has no key {key!r}; {suggest(str(key), names)}")
    return Meaning(**given)
