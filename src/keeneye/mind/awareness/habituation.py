"""What one watcher makes of a cue, in kernels: its meaning, and how used to it the watcher is.

As in Thompson and Spencer's (1966) account of habituation, the response falls by a fixed share
with each exposure, recovers with time, and carries over in part to stimuli that are alike. A habit
belongs to one cause, one tag and one place, so a fan hides nothing elsewhere in the room.
"""

import math

from keeneye.core.arrays import Record
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.mind.awareness.ledger import (
    HABITS,
    MEANINGS,
    UNAWARE,
    Ledger,
    count_of,
    gap_between,
    lengthen,
)
from keeneye.mind.awareness.meter import ceiling, fill_rate
from keeneye.percepts.evidence import BY_CLUE, BY_LIGHT, BY_SIGHT, BY_SOUND, NO_TAG

MOST_HABITS = 32
_EXPOSURE = 3.0  # seconds, within which cues are one exposure: a bottle that bounces counts once
_RECOVERY = 600.0  # seconds in which a habit fades to 1/e
_MOST_EXPOSURES = 12.0
_ELSEWHERE = 0.5  # of an exposure, which the same sound at each other place counts for
_NEGLIGIBLE = 0.1  # a share of a cue's effect, under which it is ignored
_NONE = -1


@kernel
def meaning_of(ledger: Ledger, tag: int) -> tuple[float, int, bool]:
    """As in `Meaning`."""
    for meaning in ledger.meanings[: count_of(ledger, MEANINGS)]:
        if meaning["tag"] == tag:
            return meaning["weight"], i64(meaning["level"]), meaning["habituates"] != 0
    return 1.0, i64(UNAWARE), True


@kernel
def _may_be_harmless(cue: Record) -> bool:
    """A touch is not, and nor is a glimpse or a shadow: those come from a foe."""
    if cue["cause"] == BY_SIGHT:
        return bool(cue["tag"] != NO_TAG)
    return bool(cue["cause"] == BY_SOUND or cue["cause"] == BY_LIGHT or cue["cause"] == BY_CLUE)


@kernel
def _exposures(habit: Record, time: float) -> float:
    faded = math.exp((habit["began"] - time) / _RECOVERY)
    return float(min(habit["exposures"] + habit["dose"], _MOST_EXPOSURES) * faded)


@kernel
def _new_habit(ledger: Ledger, cue: Record, time: float) -> int:
    """When there is no room, it replaces the weakest."""
    habits, index = ledger.habits, 0
    if count_of(ledger, HABITS) < MOST_HABITS:
        index = lengthen(ledger, HABITS)
    else:
        for other in range(MOST_HABITS):
            if _exposures(habits[other], time) < _exposures(habits[index], time):
                index = other
    habit = habits[index]
    habit["cause"], habit["tag"], habit["radius"] = cue["cause"], cue["tag"], cue["radius"]
    habit["began"], habit["exposures"], habit["dose"] = time, 0.0, 0.0
    for axis in range(3):
        habit["position"][axis] = cue["position"][axis]
    return index


@subroutine
def heed(ledger: Ledger, cue: Record, time: float, seconds: float) -> float:
    """Counts an exposure to a cue that may act for `seconds`, and returns the share of its effect
    that is left."""
    head = ledger.head
    if not (head["habituation"] and _may_be_harmless(cue) and meaning_of(ledger, cue["tag"])[2]):
        return 1.0
    nearest, least, alike, is_lone = _NONE, math.inf, 0.0, cue["cause"] == BY_SOUND
    for index in range(count_of(ledger, HABITS)):
        other = ledger.habits[index]
        if other["cause"] == cue["cause"] and other["tag"] == cue["tag"]:
            gap = gap_between(ledger, other, cue)
            if gap < least:
                nearest, least = index, gap
            if gap == math.inf and other["lone"]:
                alike += min(_exposures(other, time), 1.0)
            # A sound that goes on from place to place is somebody walking, and not a lure.
            is_lone &= time - other["began"] > _EXPOSURE
    if nearest == _NONE:
        nearest = _new_habit(ledger, cue, time)
        ledger.habits[nearest]["lone"] = is_lone
    habit = ledger.habits[nearest]
    if time - habit["began"] >= _EXPOSURE:
        habit["exposures"] = _exposures(habit, time)
        habit["began"], habit["dose"] = time, 0.0
    # One that is too faint to make the watcher curious is only a part of an exposure.
    effect = min(ceiling(head, cue["strength"]), fill_rate(head, cue["strength"]) * seconds)
    habit["dose"] = max(habit["dose"], min(effect / head["thresholds"][0], 1.0))
    exposures = habit["exposures"] + (_ELSEWHERE * alike if habit["lone"] else 0.0)
    share = math.pow(1 - head["habituation"], exposures)
    return share if share >= _NEGLIGIBLE else 0.0
