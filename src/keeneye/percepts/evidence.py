"""Evidence as rows of an array: what the senses and allies give to the meters' kernel."""

import struct
import threading
from collections.abc import Set
from typing import NamedTuple

import numpy as np

# The source of a row. The meters take them in this order.
SIGHTED, GLIMPSED, SOUNDED, CLUED, REPORTED = range(5)
NO_TARGET = -1
NO_KIND = 0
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
    ]
)
pack_evidence = struct.Struct("=2iq10d").pack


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
    """A number that stands for a kind in this process. Never store it, or sort by it."""
    if (code := _codes.get(kind)) is None:
        with _lock:
            if (code := _codes.get(kind)) is None:
                _kinds.append(kind)
                code = _codes[kind] = len(_kinds) - 1
    return code


def kind_named(code: int) -> str | None:
    """The kind that `kind_code` gave this number to."""
    return _kinds[code]
