"""All of one watcher's meters, in kernels: which of them each piece of evidence belongs to."""

import math

import numpy as np

from keeneye.core.arrays import Longs, Record, Records
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.mind.awareness.habituation import heed, meaning_of
from keeneye.mind.awareness.ledger import (
    ALERT,
    CLUE_IDS,
    CLUE_PLACES,
    FRIEND_IDS,
    LEVEL,
    METERS,
    NOTICED,
    PENDING,
    SAME_LEVEL,
    SILENT,
    STALE,
    UNAWARE,
    Ledger,
    count_of,
    distance_between,
    gap_between,
    lengthen,
)
from keeneye.mind.awareness.meter import (
    JUMP_SECONDS,
    advance,
    anonymous_limit,
    drain_rate,
    inherit,
    is_live,
    jump,
    middle_of,
    notice,
    put_on_edge,
    raise_to,
    set_value,
)
from keeneye.mind.awareness.triage import Triage
from keeneye.percepts.evidence import BY_TOUCH, NO_KIND, NO_TARGET

# As `Event`, with numbers for its names.
EVENT = np.dtype(
    [
        ("time", "f8"),
        ("position", "f8", 3),
        ("target", "i8"),
        ("row", "i4"),  # of the watcher, in its table
        ("tag", "i4"),
        *[(name, "i1") for name in ("kind", "level", "overall", "cause")],
        ("rising", "i4"),
    ]
)
# What an update notes about each meter on the way.
NOTE = np.dtype([("own", "f8"), ("total", "f8"), ("glimpsed", "i4"), ("index", "i4")])

# A percept's stimuli are held until the next percept, so the wait before a first glimpse counts for
# nothing. After HOLD seconds, only as much is held as the next percept shows too.
HOLD = 0.25
_STEADY = 10.0  # seconds for which a seen cue is taken to act, in judging whether it is faint
# A contact that lasts leaves no doubt, so it goes on filling a meter past the limit of other cues.
_CONTACT, _LONGEST_CONTACT = 0.25, 0.5  # of a meter in a second; seconds that one touch stands for
_SAME_CLUE = 0.5  # metres
_NONE = -1  # in place of an index


@subroutine
def _nearest_meter(ledger: Ledger, row: Record) -> int:
    nearest, least = _NONE, math.inf
    for meter in ledger.meters[: count_of(ledger, METERS)]:
        gap = gap_between(ledger, meter, row)
        if gap < least and is_live(meter):
            nearest, least = i64(meter["index"]), gap
    return nearest


@subroutine
def _nearest_foe(ledger: Ledger, meter: Record, foes: Records) -> int:
    nearest, least = _NONE, math.inf
    for index in range(len(foes)):
        gap = gap_between(ledger, meter, foes[index])
        if gap < least:
            nearest, least = index, gap
    return nearest


@kernel
def place_meter(meter: Record, row: Record, time: float) -> None:
    meter["time"], meter["radius"] = time, row["radius"]
    meter["cause"], meter["tag"] = row["cause"], row["tag"]
    for axis in range(3):
        meter["position"][axis] = row["position"][axis]
        meter["velocity"][axis] = row["velocity"][axis]


@subroutine
def add_meter(ledger: Ledger, target: int, row: Record, time: float) -> int:
    index = lengthen(ledger, METERS)
    meter = ledger.meters[index]
    meter["target"], meter["kind"], meter["index"] = target, NO_KIND, index
    meter["value"] = meter["own_stimulus"] = meter["total_stimulus"] = meter["seen_until"] = 0.0
    meter["level_reached"] = meter["level_shown"] = UNAWARE
    meter["noticed"] = meter["tracked"] = False
    meter["held_cause"], meter["held_tag"], meter["heeded"] = row["cause"], row["tag"], 1.0
    place_meter(meter, row, time)
    return index


@kernel
def meter_for(ledger: Ledger, row: Record, time: float) -> Record:
    """The meter of the target that a sighting or a report is about."""
    index = 0
    while index < count_of(ledger, METERS) and ledger.meters[index]["target"] != row["target"]:
        index += 1
    if index == count_of(ledger, METERS):
        add_meter(ledger, row["target"], row, time)
    if row["kind"] != NO_KIND:
        ledger.meters[index]["kind"] = row["kind"]
    return ledger.meters[index]


@kernel
def _meter_at(ledger: Ledger, row: Record, time: float) -> Record:
    """The meter that anonymous evidence belongs to. It moves there unless it has a stimulus.

    That may be a target's meter. Otherwise a figure on the edge of recognition would split its
    stimulus between two meters, and be caught later than a fainter one.
    """
    index = _nearest_meter(ledger, row)
    if index == _NONE:
        index = add_meter(ledger, NO_TARGET, row, time)
    meter = ledger.meters[index]
    if not meter["total_stimulus"] and time > meter["time"]:
        place_meter(meter, row, time)
    return meter


@subroutine
def _take_cue(ledger: Ledger, cue: Record, time: float, is_held: bool) -> None:
    """A cue that is not held until the next percept counts once."""
    share = heed(ledger, cue, time, _STEADY if is_held else JUMP_SECONDS)
    if not share:
        return
    meter = _meter_at(ledger, cue, time)
    if not is_held:
        was, goes_on = meter["value"], cue["cause"] == BY_TOUCH and meter["cause"] == BY_TOUCH
        jump(ledger, meter, cue, share, time)
        if goes_on and was and cue["strength"] and ledger.head["observance"]:
            seconds = min(time - ledger.head["time"], _LONGEST_CONTACT)
            raise_to(
                ledger,
                meter,
                min(was + (_CONTACT + drain_rate(ledger.head)) * seconds, 1.0),
                time,
                cue,
            )
    else:
        if not meter["total_stimulus"] or share > meter["heeded"]:
            meter["held_cause"], meter["held_tag"] = cue["cause"], cue["tag"]
            meter["heeded"] = share
        meter["total_stimulus"] += share * cue["strength"]
    level = meaning_of(ledger, cue["tag"])[1]
    if level != UNAWARE and ledger.head["observance"]:
        raise_to(ledger, meter, share * middle_of(ledger.head, level), time, cue)


@kernel
def _is_glimpse(meter: Record) -> bool:
    return bool(meter["target"] == NO_TARGET and meter["total_stimulus"] > 0)


@kernel
def _is_listed(ids: Longs, count: int, wanted: int) -> bool:
    at = 0
    while at < count and ids[at] != wanted:
        at += 1
    return at < count


@kernel
def _foresee(ledger: Ledger, found: Triage, notes: Records) -> None:
    """Notes the own and total stimulus that the new percept will give each meter, or its heir."""
    for meter in ledger.meters[: count_of(ledger, METERS)]:
        note = notes[meter["index"]]
        note["own"] = note["total"] = 0.0
        for foe in found.foes:
            if foe["target"] == meter["target"]:
                note["own"] = note["total"] = foe["strength"]
        if meter["target"] == NO_TARGET:
            heir = _nearest_foe(ledger, meter, found.foes)
            if heir != _NONE:
                note["total"] = found.foes[heir]["strength"]
    for glimpse in found.glimpses:
        owner = _nearest_meter(ledger, glimpse)
        if owner != _NONE:
            notes[owner]["total"] += glimpse["strength"]


@kernel
def advance_all(ledger: Ledger, found: Triage, time: float, looks: bool, notes: Records) -> None:
    """Runs every meter up to `time`, when the new percept will be seen."""
    head = ledger.head
    start = time if head["time"] == -math.inf else head["time"]
    held = min(max(head["looked_at"] + (HOLD if looks else STALE), start), time)
    if held < time:
        _foresee(ledger, found, notes)
    for meter in ledger.meters[: count_of(ledger, METERS)]:
        set_value(ledger, meter, meter["value"], start)  # The settings may have changed.
        advance(ledger, meter, start, held)
        if held < time:
            note = notes[meter["index"]]
            meter["own_stimulus"] = min(meter["own_stimulus"], note["own"])
            meter["total_stimulus"] = min(meter["total_stimulus"], note["total"])
            advance(ledger, meter, held, time)


@kernel
def _recognise(ledger: Ledger, foes: Records, time: float) -> None:
    for foe in foes:
        meter = meter_for(ledger, foe, time)
        meter["own_stimulus"] = meter["total_stimulus"] = foe["strength"]
        meter["seen_until"] = time
        meter["held_cause"], meter["held_tag"], meter["heeded"] = foe["cause"], foe["tag"], 1.0
        place_meter(meter, foe, time)
        if meter["level_reached"] != UNAWARE:
            notice(ledger, meter, time)
    for meter in ledger.meters[: count_of(ledger, METERS)]:
        if meter["target"] == NO_TARGET and is_live(meter):
            heir = _nearest_foe(ledger, meter, foes)
            if heir != _NONE:
                inherit(ledger, meter_for(ledger, foes[heir], time), meter, time)


@kernel
def _friend_arrives_at(ledger: Ledger, meter: Record, friends: Records) -> bool:
    known, arrives = count_of(ledger, FRIEND_IDS), False
    for friend in friends:
        if gap_between(ledger, meter, friend) < math.inf:
            arrives |= not _is_listed(ledger.friend_ids, known, friend["target"])
    return arrives


@kernel
def _see(ledger: Ledger, found: Triage, time: float, notes: Records) -> None:
    """Gives each meter its new stimulus. A glimpse that proves to be a friend is dropped."""
    earlier = ledger.meters[: count_of(ledger, METERS)]
    for meter in earlier:
        notes[meter["index"]]["glimpsed"] = _is_glimpse(meter)
        meter["own_stimulus"] = meter["total_stimulus"] = 0.0
    _recognise(ledger, found.foes, time)
    for glimpse in found.glimpses:
        _take_cue(ledger, glimpse, time, True)
    for meter in earlier:
        vanished = notes[meter["index"]]["glimpsed"] != 0 and not meter["total_stimulus"]
        vanished &= meter["value"] <= anonymous_limit(ledger.head)  # or it is an alarm
        if vanished and _friend_arrives_at(ledger, meter, found.friends):
            set_value(ledger, meter, 0.0, time)
    ledger.head["counts"][FRIEND_IDS] = 0
    for friend in found.friends:
        ledger.friend_ids[lengthen(ledger, FRIEND_IDS)] = friend["target"]
    for clue in found.clues_sighted:
        if not _is_listed(ledger.clue_ids, count_of(ledger, CLUE_IDS), clue["target"]):
            ledger.clue_ids[lengthen(ledger, CLUE_IDS)] = clue["target"]
            for axis in range(3):
                clue["velocity"][axis] = 0.0
            if clue["strength"]:
                _take_cue(ledger, clue, time, False)


@kernel
def _add_clues(ledger: Ledger, clues: Records, time: float) -> None:
    """A clue counts unless another was given at its place within `memory` seconds."""
    places, count = ledger.clue_places, 0
    for place in places[: count_of(ledger, CLUE_PLACES)]:
        if time - place["time"] <= ledger.head["memory"]:
            places[count] = place
            count += 1
    for clue in clues:
        others = 0
        for place in places[:count]:
            if distance_between(place, clue) > _SAME_CLUE:
                places[others] = place
                others += 1
        if others == count:
            _take_cue(ledger, clue, time, False)
        places[others]["time"], count = time, others + 1
        for axis in range(3):
            places[others]["position"][axis] = clue["position"][axis]
    ledger.head["counts"][CLUE_PLACES] = count


@kernel
def _add_report(ledger: Ledger, report: Record, time: float) -> None:
    """A report sets a floor under a meter and never adds to it, so echoes cannot grow.

    The floor has been draining since the report was made, so echoes also die away.
    """
    head, sensed_at = ledger.head, report["time"]
    value = report["strength"] * head["trust"] - max(time - report["as_of"], 0.0) * drain_rate(head)
    if value <= 0 or sensed_at <= head["stood_down_at"]:
        return
    if report["strength"] >= head["thresholds"][ALERT - 1]:
        put_on_edge(head, report["as_of"])
    if report["target"] == NO_TARGET:
        meter, value = _meter_at(ledger, report, sensed_at), min(value, anonymous_limit(head))
    else:
        meter = meter_for(ledger, report, sensed_at)
        if sensed_at > meter["time"]:
            place_meter(meter, report, sensed_at)
    raise_to(ledger, meter, value, time, report)


@kernel
def take_evidence(ledger: Ledger, found: Triage, time: float, looks: bool, notes: Records) -> None:
    """For meters that have reached `time`. `looks` is whether `found` includes a percept."""
    if looks:
        _see(ledger, found, time, notes)
    for sound in found.sounds:
        _take_cue(ledger, sound, time, False)
    _add_clues(ledger, found.clues, time)
    for report in found.reports:
        _add_report(ledger, report, time)


@kernel
def _overall(ledger: Ledger) -> int:
    level = UNAWARE
    for meter in ledger.meters[: count_of(ledger, METERS)]:
        level = max(level, meter["level_shown"])
    return level


@kernel
def pop_events(ledger: Ledger, time: float, row: int, events: Records) -> int:
    """Writes the events whose reaction delay is over, in order, and returns how many."""
    delay, count, waiting = ledger.head["reaction_delay"], 0, 0
    for change in ledger.pending[: count_of(ledger, PENDING)]:
        if change["time"] + delay > time:
            ledger.pending[waiting] = change
            waiting += 1
            continue
        meter = ledger.meters[change["meter"]]
        # A NOTICED change has already given the meter the level of the rise that follows it.
        rising = change["kind"] == NOTICED or (
            change["kind"] == LEVEL and change["level"] >= meter["level_shown"]
        )
        if change["level"] != SAME_LEVEL:
            meter["level_shown"] = change["level"]
        if change["kind"] != SILENT:
            event, count = events[count], count + 1
            event["time"], event["row"] = change["time"] + delay, row
            event["kind"], event["cause"] = change["kind"], change["cause"]
            event["tag"], event["rising"] = change["tag"], rising
            event["target"], event["level"] = meter["target"], meter["level_shown"]
            event["overall"] = _overall(ledger)
            for axis in range(3):
                event["position"][axis] = change["position"][axis]
    ledger.head["counts"][PENDING] = waiting
    return count


@kernel
def tidy(ledger: Ledger, time: float, notes: Records) -> None:
    """Drops the meters that have ended, and sums up the rest in the head."""
    head, pending, count = ledger.head, ledger.pending[: count_of(ledger, PENDING)], 0
    for meter in ledger.meters[: count_of(ledger, METERS)]:
        notes[meter["index"]]["index"] = 0 if is_live(meter) else _NONE
    for change in pending:
        notes[change["meter"]]["index"] = 0
    glimpsing = watching = False
    for meter in ledger.meters[: count_of(ledger, METERS)]:
        if notes[meter["index"]]["index"] != _NONE:
            notes[meter["index"]]["index"] = count
            glimpsing |= _is_glimpse(meter)
            watching |= meter["own_stimulus"] > 0
            if meter["level_reached"] == ALERT:
                put_on_edge(head, time)
            ledger.meters[count] = meter
            ledger.meters[count]["index"] = count
            count += 1
    for change in pending:
        change["meter"] = notes[change["meter"]]["index"]
    head["counts"][METERS] = count
    head["level"], head["stirred"] = _overall(ledger), glimpsing or watching
    # Friends matter only after a glimpse. So a quiet percept leaves the same state, drawn or not.
    if not glimpsing:
        head["counts"][FRIEND_IDS] = 0
