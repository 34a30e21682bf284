"""One watcher's meters in their saved form, which has names where a table has numbers."""

import math
from typing import Annotated, Any

import msgspec
import numpy as np

from keeneye.mind.awareness.config import SuspicionConfig
from keeneye.mind.awareness.habituation import MOST_HABITS
from keeneye.mind.awareness.ledger import (
    CHANGE,
    CLOCKS,
    CLUE_PLACE,
    FOREVER,
    HABIT,
    METER,
    SAME_LEVEL,
    SILENT,
)
from keeneye.mind.awareness.meter_table import WatcherRows
from keeneye.mind.awareness.orders import Order, Verb
from keeneye.mind.awareness.readings import EVENT_KINDS, LEVELS, EventKind, Level
from keeneye.mind.storage.schema import Amount, Index, Share, Stored, Time, Vector, checked
from keeneye.percepts.cue import Cause
from keeneye.percepts.evidence import CAUSE_CODES, CAUSE_NAMES, NO_TARGET, kind_code, kind_named

_PLACE = ("position", "time", "radius", "velocity")
_HABIT = ("position", "radius", "began", "exposures", "dose")


class _StoredPlace(Stored):
    position: Vector
    time: Time
    radius: Amount
    velocity: Vector


class _StoredChange(Stored):
    time: Time
    event: EventKind | None
    level: Level | None
    position: Vector
    cause: Cause = "sight"
    tag: str | None = None


class _StoredMeter(Stored):
    target: Index | None
    kind: str | None
    value: Share
    last: _StoredPlace
    own_stimulus: Amount
    total_stimulus: Amount
    level_reached: Level
    level_shown: Level
    noticed: bool
    watched: bool
    seen_until: Time
    pending: list[_StoredChange]
    cause: Cause = "sight"
    tag: str | None = None
    held_cause: Cause = "sight"
    held_tag: str | None = None
    heeded: Share = 1.0


class _StoredHabit(Stored):
    position: Vector
    radius: Amount
    began: Time
    exposures: Amount
    dose: Share
    lone: bool
    cause: Cause
    tag: str | None


class _StoredOrder(Stored):
    verb: Verb
    position: Vector
    radius: Amount
    target: Index | None
    seconds: Annotated[float, msgspec.Meta(ge=0, le=2 * FOREVER)]


class _StoredMeters(Stored):
    time: Time | None
    looked: Time
    meters: list[_StoredMeter]
    friends_in_view: set[Index]
    clues_seen: set[Index]
    clue_places: list[_StoredPlace]
    habits: Annotated[tuple[_StoredHabit, ...], msgspec.Meta(max_length=MOST_HABITS)] = ()
    orders: tuple[_StoredOrder, ...] = ()
    stunned_until: Time = -FOREVER
    blind_until: Time = -FOREVER
    stood_down_at: Time = -FOREVER
    wary_until: Time = -FOREVER


def saved_form(rows: WatcherRows, orders: list[Order]) -> dict[str, Any]:
    """All but the settings, in JSON's own types."""
    time, at_rest = float(rows.head["time"][0]), {"radius": 0.0, "velocity": [0.0, 0.0, 0.0]}
    return {
        "time": None if time == -math.inf else time,
        "looked": float(rows.head["looked_at"][0]),
        "meters": [_saved_meter(meter, rows.pending) for meter in rows.meters],
        "friends_in_view": sorted(set(rows.friend_ids.tolist())),
        "clues_seen": sorted(rows.clue_ids.tolist()),
        "clue_places": [_plain(place, "position", "time") | at_rest for place in rows.clue_places],
        "habits": [_plain(e, *_HABIT) | {"lone": bool(e["lone"])} | _why(e) for e in rows.habits],
        "orders": [each._asdict() | {"position": list(each.position)} for each in orders],
        **_plain(rows.head[0], *CLOCKS),
    }


def restored_rows(data: Any, config: SuspicionConfig) -> tuple[WatcherRows, list[Order]]:
    """What `saved_form` gave, with every type and range checked."""
    stored, blank = checked("suspicion", data, _StoredMeters), WatcherRows.blank(config)
    meters, changes = np.zeros(len(stored.meters), METER), []
    for index, (meter, own) in enumerate(zip(meters, stored.meters, strict=True)):
        for name in _PLACE:
            meter[name] = getattr(own.last, name)
        for name in ("value", "own_stimulus", "total_stimulus", "seen_until", "noticed"):
            meter[name] = getattr(own, name)
        meter["heeded"] = own.heeded
        for name in ("level_reached", "level_shown"):
            meter[name] = LEVELS.index(getattr(own, name))
        meter["target"] = NO_TARGET if own.target is None else own.target
        meter["kind"], meter["tracked"] = kind_code(own.kind), own.watched
        meter["index"] = index
        meter["cause"], meter["held_cause"] = CAUSE_CODES[own.cause], CAUSE_CODES[own.held_cause]
        meter["tag"], meter["held_tag"] = kind_code(own.tag), kind_code(own.held_tag)
        for change in own.pending:
            kind = SILENT if change.event is None else EVENT_KINDS.index(change.event)
            level = SAME_LEVEL if change.level is None else LEVELS.index(change.level)
            cause, tag = CAUSE_CODES[change.cause], kind_code(change.tag)
            changes.append((change.time, change.position, index, tag, kind, level, cause))
    changes.sort(key=lambda change: (change[0], change[4] == SILENT))
    glimpsing = any(each.target is None and each.total_stimulus for each in stored.meters)
    head = blank.head
    head["time"] = -math.inf if stored.time is None else stored.time
    head["looked_at"], head["level"] = stored.looked, meters["level_shown"].max(initial=0)
    head["stirred"] = glimpsing or meters["own_stimulus"].any()
    for name in CLOCKS:
        head[name] = getattr(stored, name)
    habits = [
        (*[getattr(e, name) for name in _HABIT], kind_code(e.tag), CAUSE_CODES[e.cause], e.lone)
        for e in stored.habits
    ]
    rows = blank._replace(
        habits=np.array(habits, HABIT),
        meters=meters,
        pending=np.array(changes, CHANGE),
        clue_places=np.array([(at.position, at.time) for at in stored.clue_places], CLUE_PLACE),
        friend_ids=np.array(sorted(stored.friends_in_view) if glimpsing else [], np.int64),
        clue_ids=np.array(sorted(stored.clues_seen), np.int64),
    )
    return rows, [Order(*msgspec.structs.astuple(each)) for each in stored.orders]


def _saved_meter(meter: Any, pending: Any) -> dict[str, Any]:
    changes = [
        {
            "time": float(change["time"]),
            "event": None if change["kind"] == SILENT else EVENT_KINDS[change["kind"]],
            "level": None if change["level"] == SAME_LEVEL else LEVELS[change["level"]],
            "position": change["position"].tolist(),
            **_why(change),
        }
        for change in pending[pending["meter"] == meter["index"]]
    ]
    return {
        "target": None if meter["target"] == NO_TARGET else int(meter["target"]),
        "kind": kind_named(meter["kind"]),
        **_plain(meter, "value", "own_stimulus", "total_stimulus", "seen_until", "noticed"),
        "last": _plain(meter, *_PLACE),
        "level_reached": LEVELS[meter["level_reached"]],
        "level_shown": LEVELS[meter["level_shown"]],
        "watched": bool(meter["tracked"]),
        "pending": changes,
        "heeded": float(meter["heeded"]),
        **_why(meter),
        **_why(meter, "held_"),
    }


def _why(record: Any, prefix: str = "") -> dict[str, Any]:
    cause, tag = f"{prefix}cause", f"{prefix}tag"
    return {cause: CAUSE_NAMES[record[cause]], tag: kind_named(record[tag])}


def _plain(record: Any, *names: str) -> dict[str, Any]:
    return {name: record[name].tolist() for name in names}
