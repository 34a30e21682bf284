"""One awareness meter, in kernels: how it fills and drains, and when it crosses a threshold.

Under a steady stimulus the value is piecewise linear in time, so each crossing is solved exactly,
and nothing depends on how time is cut into steps.
"""

import math

from keeneye.core.arrays import Record
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.mind.awareness.ledger import (
    ALERT,
    FOREVER,
    FORGOTTEN,
    LEVEL,
    LOST,
    NOTICED,
    PENDING,
    SAME_LEVEL,
    SEARCHING,
    SILENT,
    UNAWARE,
    Ledger,
    lengthen,
)

# One update can take a meter up and down the levels at most four times, with five changes each way.
MOST_CHANGES = 48

# At observance 1, a stimulus s fills a meter in _FASTEST_FILL + _FILL_DOSE / s seconds. The rate
# is proportional to a faint stimulus, so that flicker averages out, and saturates for a strong one.
_FASTEST_FILL = 1 / 3  # seconds
_FILL_DOSE = 10.0  # square degrees times seconds
_FAINT = 0.4  # the strength of a cue that can raise a meter half as far as any cue can
_LOST_AFTER = 0.5  # seconds out of sight, so that a target who passes behind a post is not lost
JUMP_SECONDS = 1.0  # of a steady cue, which one sound or clue is worth


@kernel
def fill_rate(head: Record, stimulus: float) -> float:
    """The share of a meter that fills in a second."""
    return float(head["observance"] * stimulus / (_FASTEST_FILL * stimulus + _FILL_DOSE))


@kernel
def drain_rate(head: Record) -> float:
    return float(1 / head["memory"])


@kernel
def middle_of(head: Record, level: int) -> float:
    """The value to which a meter is set, to put it at a level. For alert it is 1."""
    if level == ALERT:
        return 1.0
    return float(head["thresholds"][level] + (head["thresholds"][level - 1] if level else 0.0)) / 2


@kernel
def anonymous_limit(head: Record) -> float:
    """The highest value that ordinary cues can give. It is below the alert threshold."""
    return middle_of(head, SEARCHING)


@kernel
def put_on_edge(head: Record, time: float) -> None:
    head["wary_until"] = max(head["wary_until"], min(time + head["wariness"], FOREVER))


def edge_of(wary_until: float, wariness: float, time: float) -> float:
    """How far on edge a watcher is: 1 for half of `wariness`, and then less and less."""
    return min(2 * (wary_until - time) / wariness, 1.0) if wariness and wary_until > time else 0.0


edge_at = kernel(edge_of)  # the same, for kernels


@kernel
def ceiling(head: Record, strength: float) -> float:
    """How far cues of this strength can raise a meter, however long they go on."""
    return anonymous_limit(head) * strength / (strength + _FAINT)


@kernel
def value_after(seconds: float, value: float, goal: float, fill: float, drain: float) -> float:
    """A meter's value after it has filled or drained toward `goal`, at these rates a second."""
    return min(max(goal, value - drain * seconds), value + fill * seconds)


@kernel
def time_at(mark: float, first: float, rate: float, start: float, end: float) -> float:
    """When a value that is `first` at `start` reaches `mark`, but no later than `end`."""
    return min(start + max((mark - first) / rate, 0.0), end)


@kernel
def is_live(meter: Record) -> bool:
    return bool(meter["value"] > 0 or meter["total_stimulus"] > 0)


@subroutine
def _record(ledger: Ledger, meter: Record, time: float, kind: int, level: int) -> None:
    """Queues a change. At one instant silent ones are last, so that a meter that was inherited
    ends after its heir has risen, and the watcher's level never dips."""
    pending, at = ledger.pending, lengthen(ledger, PENDING)
    turn = time, i64(kind == SILENT), i64(meter["index"])
    while at:
        before = pending[at - 1]
        if (before["time"], i64(before["kind"] == SILENT), i64(before["meter"])) <= turn:
            break
        pending[at] = before
        at -= 1
    change = pending[at]
    change["time"], change["kind"], change["level"] = time, kind, level
    change["meter"], change["cause"], change["tag"] = meter["index"], meter["cause"], meter["tag"]
    for axis in range(3):
        change["position"][axis] = meter["position"][axis]


@kernel
def notice(ledger: Ledger, meter: Record, time: float) -> None:
    in_sight = meter["own_stimulus"] > 0
    if not meter["noticed"] or (in_sight and not meter["tracked"]):
        meter["noticed"], meter["tracked"] = True, in_sight
        _record(ledger, meter, time, NOTICED, i64(meter["level_reached"]))


@kernel
def _promote(ledger: Ledger, meter: Record, time: float) -> None:
    meter["level_reached"] += 1
    notice(ledger, meter, time)
    _record(ledger, meter, time, LEVEL, i64(meter["level_reached"]))


@kernel
def _lose(ledger: Ledger, meter: Record, time: float) -> None:
    meter["tracked"] = False
    _record(ledger, meter, time, LOST, SAME_LEVEL)


@subroutine
def _move(
    ledger: Ledger, meter: Record, value: float, start: float, end: float, rate: float
) -> None:
    """Records each threshold on the way to `value`, at the time when `rate` crosses it."""
    first, marks = meter["value"], ledger.head["thresholds"]
    meter["value"] = value
    while meter["level_reached"] < ALERT and value >= marks[meter["level_reached"]]:
        _promote(ledger, meter, time_at(marks[meter["level_reached"]], first, rate, start, end))
    while meter["level_reached"]:
        lower = meter["level_reached"] - 1
        floor = marks[lower] - ledger.head["hysteresis"]
        if value >= floor:
            break
        meter["level_reached"] = lower
        fell_at = time_at(floor, first, rate, start, end)
        _record(ledger, meter, fell_at, LEVEL, lower)
        if lower == SEARCHING:
            put_on_edge(ledger.head, fell_at)
    if meter["noticed"] and value == 0:
        time = time_at(0.0, first, rate, start, end)
        if meter["tracked"]:
            _lose(ledger, meter, min(meter["seen_until"] + _LOST_AFTER, time))
        meter["noticed"] = False
        _record(ledger, meter, time, FORGOTTEN, UNAWARE)


@kernel
def set_value(ledger: Ledger, meter: Record, value: float, time: float) -> None:
    """Changes the value at once."""
    _move(ledger, meter, value, time, time, math.inf)


@kernel
def raise_to(ledger: Ledger, meter: Record, value: float, time: float, why: Record) -> None:
    """`why` is any record with a cause and a tag."""
    if value > meter["value"]:
        meter["cause"], meter["tag"] = why["cause"], why["tag"]
        set_value(ledger, meter, value, time)


@kernel
def jump(ledger: Ledger, meter: Record, cue: Record, share: float, time: float) -> None:
    """Adds one sound, touch or clue, of whose effect habit has left `share`."""
    strength = cue["strength"]
    jumped = meter["value"] + share * fill_rate(ledger.head, strength) * JUMP_SECONDS
    raise_to(ledger, meter, min(jumped, share * ceiling(ledger.head, strength)), time, cue)


@kernel
def inherit(ledger: Ledger, heir: Record, other: Record, time: float) -> None:
    """Takes over an anonymous meter, which ends without an event."""
    raise_to(ledger, heir, other["value"], time, heir)
    # Hysteresis may have kept the other at a level that its value would not reach.
    while heir["level_reached"] < other["level_reached"]:
        _promote(ledger, heir, time)
    other["value"] = other["own_stimulus"] = other["total_stimulus"] = 0.0
    other["level_reached"], other["noticed"] = UNAWARE, False
    _record(ledger, other, time, SILENT, UNAWARE)


@kernel
def _approach(
    ledger: Ledger, meter: Record, goal: float, stimulus: float, start: float, end: float
) -> float:
    """Fills or drains toward `goal`, and returns the time at which it stopped."""
    first, fill, drain = meter["value"], fill_rate(ledger.head, stimulus), drain_rate(ledger.head)
    rate = fill if first <= goal else -drain
    if rate == 0:
        return end
    if rate > 0:
        meter["cause"], meter["tag"] = meter["held_cause"], meter["held_tag"]
    _move(ledger, meter, value_after(end - start, first, goal, fill, drain), start, end, rate)
    return time_at(goal, first, rate, start, end)


@subroutine
def advance(ledger: Ledger, meter: Record, start: float, end: float) -> None:
    """Lets the time from `start` to `end` pass under the present stimulus."""
    if end <= start:
        return
    limit = meter["heeded"] * ceiling(ledger.head, meter["total_stimulus"])
    if meter["value"] < limit:
        start = _approach(ledger, meter, limit, meter["total_stimulus"], start, end)
    if meter["own_stimulus"]:
        _approach(ledger, meter, 1.0, meter["own_stimulus"], start, end)
        meter["seen_until"] = end
        return
    if meter["value"] > limit:
        _approach(ledger, meter, limit, 0.0, start, end)
    if meter["tracked"] and meter["seen_until"] + _LOST_AFTER <= end:
        _lose(ledger, meter, meter["seen_until"] + _LOST_AFTER)
