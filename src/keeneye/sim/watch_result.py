"""`WatchResult`: what `Watchers` gives back, as arrays with the game's ids and plain names."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keeneye.core.arrays import Longs, Records
from keeneye.core.settings import immutable
from keeneye.mind.awareness.readings import EVENT_KINDS, LEVELS
from keeneye.percepts.cue import CAUSES
from keeneye.percepts.evidence import kind_named

_NAMES = {
    "kind": np.array(EVENT_KINDS),
    "level": np.array(LEVELS),
    "overall": np.array(LEVELS),
    "cause": np.array(["", *CAUSES]),
}
_WATCHER, _TARGET, _TIME = ("watcher", "i8"), ("target", "i8"), ("time", "f8")
_KIND, _LEVEL, _OVERALL, _CAUSE = ((field, names.dtype) for field, names in _NAMES.items())
_POSITION, _RADIUS, _VELOCITY = ("position", "f8", 3), ("radius", "f8"), ("velocity", "f8", 3)
TAG = "tag", "U32"
_WHY = _CAUSE, TAG
_STATE = ("value", "f8"), _LEVEL, ("in_sight", "?")

METER_ROW = np.dtype(
    [_WATCHER, _TARGET, *_STATE, _POSITION, _RADIUS, _VELOCITY, _TIME, *_WHY], align=True
)
EVENT_ROW = np.dtype(
    [_WATCHER, _KIND, _TIME, _TARGET, _POSITION, _LEVEL, _OVERALL, *_WHY, ("rising", "?")], True
)
HEARD_ROW = np.dtype(
    [_WATCHER, ("sound", "i8"), _TIME, _POSITION, _RADIUS, ("strength", "f8"), TAG]
)


@immutable
@dataclass(frozen=True, kw_only=True, eq=False)
class WatchResult:
    """What `Watchers` know after a frame. The arrays are yours to keep.

    `meters`, `events` and `heard` are structured arrays, in which "watcher" is the watcher's id.
    A "target" is an entity's id, or 0 for an anonymous meter. A "cause" is what last raised the
    meter: "sight", "shadow", "light", "sound", "touch", "clue", "ally" or "order". A "tag" is that
    of the cue, cut to 32 characters, or "".

    Attributes:
        time: That of the frame, in seconds.
        meters: Every meter, by watcher in the order of adding, and each watcher's highest first.
            The other fields are as in `Meter`: "value", "level", "in_sight", "position", "radius",
            "velocity" and "time". A watcher with no row is unaware.
        events: Those since the last result, in order of time. The other fields are as in `Event`:
            "kind", "time", "position", "level", "overall" and "rising".
        level_events: Those of `events` that are changes of level, as the dicts that a `Simulation`
            gives, with "watcher" in place of the character. `explain` can draw each.
        heard: The sounds that were heard since the last result. The other fields are "sound" (its
            id), "time", and those of a `Cue`: "position", "radius", "strength" and "tag".
        looked: The ids of the watchers that looked since the last result, once for each look.
        overdue: The ids of those that have waited `max_staleness` updates or more for a look.
    """

    time: float
    meters: Records
    events: Records
    level_events: tuple[dict[str, Any], ...]
    heard: Records
    looked: Longs
    overdue: Longs


def tag_names(codes: NDArray[Any]) -> list[str] | str:
    """For a column of `TAG`."""
    return [kind_named(code) or "" for code in codes.tolist()] if codes.any() else ""


def named_rows(rows: Records | None, ids: Longs, layout: np.dtype[np.void]) -> Records:
    """Readings or events of a `MeterTable` in a public layout. `ids` are those of its watchers."""
    if rows is None or not len(rows):
        return np.zeros(0, layout)
    named = np.zeros(len(rows), layout)
    named["watcher"], named["target"] = ids.take(rows["row"]), np.maximum(rows["target"], 0)
    for field in layout.names or ():
        if field in _NAMES:
            named[field] = _NAMES[field].take(rows[field])
        elif field == "tag":
            named[field] = tag_names(rows[field])
        elif field not in ("watcher", "target"):
            named[field] = rows[field]
    return named


def joined_results(older: WatchResult, newer: WatchResult) -> WatchResult:
    return replace(
        newer,
        events=np.concatenate([older.events, newer.events]),
        level_events=older.level_events + newer.level_events,
        heard=np.concatenate([older.heard, newer.heard]),
        looked=np.concatenate([older.looked, newer.looked]),
    )
