"""How one watcher's suspicion is laid out in memory: a head of fixed size, and eight lists.

The lists lie one after another in a block of 8-byte words, so a table of any number of watchers is
two arrays. A `Ledger` is a kernel's view of one watcher.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from keeneye.core.arrays import Longs, Record, Records
from keeneye.jit.kernel import kernel
from keeneye.jit.vec3 import dot3, minus3, triple_of

# The lists, in the order in which they are stored.
ROLES, METERS, PENDING, CLUE_PLACES, FRIEND_IDS, CLUE_IDS, MEANINGS, HABITS = range(8)
# What a kind is to a watcher.
FOE, FRIEND, CLUE = range(3)
# As in `EVENT_KINDS`. A SILENT change gives a meter its level without an event.
NOTICED, LOST, FORGOTTEN, LEVEL, SILENT = range(5)
UNAWARE, SEARCHING, ALERT = 0, 2, 3  # a level is an index of `LEVELS`
SAME_LEVEL = -1
STALE = 1.0  # seconds for which stimuli are held while updates bring no percept
FOREVER = 1e12  # seconds: later than any clock

# Times in a head, each -FOREVER at first.
CLOCKS = "stunned_until", "blind_until", "stood_down_at", "wary_until"
HEAD = np.dtype(
    [
        ("time", "f8"),  # of the latest update, or -inf
        ("looked_at", "f8"),  # the time of the latest percept
        ("level", "i8"),  # the highest that any meter shows
        ("stirred", "i8"),  # whether the next percept matters even if it has no foe, clue or cue
        *[(name, "f8") for name in CLOCKS],
        ("counts", "i8", 8),  # the length of each list
        ("start", "i8"),  # of its block, in the table's words
        ("room", "i8"),  # the words in that block
        # The rest are as in `SuspicionConfig`.
        *[(name, "f8") for name in ("observance", "memory", "reaction_delay")],
        *[(name, "f8") for name in ("hysteresis", "trust", "reach", "wariness", "habituation")],
        ("thresholds", "f8", 3),
    ]
)
# A clue has a tag and a strength.
ROLE = np.dtype([("kind", "i4"), ("tag", "i4"), ("role", "i8"), ("strength", "f8")])
MEANING = np.dtype([("tag", "i4"), ("level", "i2"), ("habituates", "i2"), ("weight", "f8")])
# How used the watcher is to one sort of cue at one place.
HABIT = np.dtype(
    [
        ("position", "f8", 3),
        ("radius", "f8"),
        ("began", "f8"),  # when the latest exposure did
        ("exposures", "f8"),  # before that one, as they had faded by then
        ("dose", "f8"),  # what that one will add, up to 1
        ("tag", "i4"),
        ("cause", "i2"),
        ("lone", "i2"),  # whether it is a sound that came out of silence, as a lure does
    ]
)
# The meter of a target, or of a place where something may be. The oldest is first.
METER = np.dtype(
    [
        ("target", "i8"),  # or NO_TARGET
        ("value", "f8"),
        ("own_stimulus", "f8"),  # of the recognised target, in the latest percept
        ("total_stimulus", "f8"),  # with that of the cues near it
        ("heeded", "f8"),  # the share of their ceiling that habit leaves those cues
        ("seen_until", "f8"),
        # Where and when it was last known to be.
        ("position", "f8", 3),
        ("time", "f8"),
        ("radius", "f8"),  # metres by which `position` may be wrong
        ("velocity", "f8", 3),
        ("kind", "i4"),
        ("index", "i4"),  # its own place in the list
        ("tag", "i4"),  # of the evidence that last raised or moved it
        ("held_tag", "i4"),  # of the strongest part of `total_stimulus`
        ("level_reached", "i2"),
        ("level_shown", "i2"),  # follows `level_reached` by the reaction delay
        ("cause", "i1"),  # as for the two tags
        ("held_cause", "i1"),
        ("noticed", "?"),  # and not yet forgotten
        ("tracked", "?"),  # noticed by sight, and not yet lost
    ]
)
# A change in a meter, waiting for the reaction delay to pass. The list is in the order of events.
CHANGE = np.dtype(
    [
        ("time", "f8"),  # when it happened
        ("position", "f8", 3),
        ("meter", "i4"),
        ("tag", "i4"),
        ("kind", "i2"),
        ("level", "i2"),  # the meter's from then on, or SAME_LEVEL
        ("cause", "i4"),
    ]
)
CLUE_PLACE = np.dtype([("position", "f8", 3), ("time", "f8")])
_ID = np.dtype(np.int64)
ROW_TYPES: tuple[np.dtype[Any], ...] = ROLE, METER, CHANGE, CLUE_PLACE, _ID, _ID, MEANING, HABIT
WIDTHS = tuple([each.itemsize // 8 for each in ROW_TYPES])  # in words


class Ledger(NamedTuple):
    """Each list has room to grow. Its length is in `head["counts"]`."""

    head: Record
    roles: Records
    meters: Records
    pending: Records
    clue_places: Records  # of the clues that were given within `memory` seconds
    friend_ids: Longs  # of the friends in the latest percept, if that had an unexplained glimpse
    clue_ids: Longs  # of every clue that has been sighted
    meanings: Records
    habits: Records


@kernel
def count_of(ledger: Ledger, which: int) -> int:
    return int(ledger.head["counts"][which])


@kernel
def lengthen(ledger: Ledger, which: int) -> int:
    """Adds a row to the end of a list, and returns its index."""
    ledger.head["counts"][which] += 1
    return count_of(ledger, which) - 1


@kernel
def distance_between(a: Record, b: Record) -> float:
    span = minus3(triple_of(a["position"]), triple_of(b["position"]))
    return math.sqrt(dot3(span, span))


@kernel
def gap_between(ledger: Ledger, a: Record, b: Record) -> float:
    """The distance between two places that each have a radius, or inf if that is out of reach."""
    distance = distance_between(a, b)
    return distance if distance <= ledger.head["reach"] + a["radius"] + b["radius"] else math.inf
