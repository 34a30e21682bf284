"""Evidence as rows of an array: what the senses and allies give to the meters' kernel."""

import struct
import threading
from collections.abc import Set
from typing import NamedTuple

import numpy as np

from keeneye.percepts.cue import CAUSES, Cause

# The source of a row, which decides how the meters take it. A glimpse is any cue of a percept, and
# is held until the next percept. A sound, a clue or a touch counts once.
SIGHTED, GLIMPSED, SOUNDED, CLUED, REPORTED, TOUCHED = range(6)
ORDERED = 6  # and above: one for each of the game's orders
# How a row was noticed. With NO_CAUSE it is the usual one for the source.
NO_CAUSE, BY_SIGHT, BY_SHADOW, BY_LIGHT, BY_SOUND, BY_TOUCH, BY_CLUE, BY_ALLY, BY_ORDER = range(9)
CAUSE_NAMES: tuple[Cause | None, ...] = None, *CAUSES
CAUSE_CODES = {name: code for code, name in enumerate(CAUSE_NAMES)}
NO_TARGET = -1
NO_KIND = NO_TAG = 0
# The cues of a percept with these tags are of things that are over, and count once, as sounds do.
MOMENTARY_TAGS = frozenset(["glimpse", "lamp", "flash"])
# The strength that stands for any above 0, in a sighting of a target whose meter is already full.
SETTLED = 1e3

EVIDENCE = np.dtype(
    [
        ("source", "i4"),
        ("kind", "i4"),  # of a sighting or a report: the `kind_code` of how the target appears
        ("target", "i8"),  # of a sighting or a report: an id, or NO_TARGET
        ("strength", "f8"),  # a sighting's stimulus, a cue's strength, or a report's value
        ("position", "f8", 3),  # of a sighting, its `point`
        ("radius", "f8"),
        ("velocity", "f8", 3),
        ("time", "f8"),  # of a report only, as is the next
        ("as_of", "f8"),
        ("cause", "i4"),
        ("tag", "i4"),  # the `kind_code` of a cue's or a report's tag
    ]
)
pack_evidence = struct.Struct("=2iq10d2i").pack


class Concern(NamedTuple):
    """What a reader of a percept's evidence needs, so that the rest need not be worked out."""

    settled: Set[int] = frozenset()  # the ids whose strength may be given as `SETTLED`
    # Unless there is a cue, only the sightings of these kinds and ids matter. None means all.
    kinds: Set[str] | None = None
    ids: Set[int] = frozenset()


EVERYTHING = Concern()

_kinds: list[str | None] = [None]
_codes: dict[str | None, int] = {None: NO_KIND}
_lock = threading.Lock()


def kind_code(kind: str | None) -> int:
    """A number that stands for a kind or a tag in this process. Never store it, or sort by it."""
    if (code := _codes.get(kind)) is None:
        with _lock:
            if (code := _codes.get(kind)) is None:
                _kinds.append(kind)
                code = _codes[kind] = len(_kinds) - 1
    return code


def kind_named(code: int) -> str | None:
    """The kind or tag that `kind_code` gave this number to."""
    return _kinds[code]
