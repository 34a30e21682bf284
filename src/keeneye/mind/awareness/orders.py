"""The game's orders to one watcher: as rows of evidence, and the kernels that carry them out."""

import math
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from keeneye.core import checks
from keeneye.core.arrays import Record, Records, Triple
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.mind.awareness.ledger import (
    ALERT,
    FOREVER,
    FORGOTTEN,
    LOST,
    METERS,
    NOTICED,
    PENDING,
    SAME_LEVEL,
    SEARCHING,
    SILENT,
    UNAWARE,
    Ledger,
    count_of,
)
from keeneye.mind.awareness.meter import middle_of, set_value
from keeneye.mind.awareness.meter_set import add_meter, meter_for, place_meter
from keeneye.percepts.evidence import BY_ORDER, NO_KIND, NO_TAG, NO_TARGET, ORDERED, pack_evidence

Verb: TypeAlias = Literal["investigate", "raise_alarm", "stand_down", "stun", "blind"]
VERBS: tuple[Verb, ...] = get_args(Verb)
_INVESTIGATE, _RAISE_ALARM, _STAND_DOWN, _STUN, _BLIND = range(ORDERED, ORDERED + 5)  # sources


class Order(NamedTuple):
    """A call of the method of `Suspicion` that `verb` names."""

    verb: Verb
    position: Triple = (0.0, 0.0, 0.0)
    radius: float = 0.0
    target: int | None = None
    seconds: float = 0.0

    def as_evidence(self) -> bytes:
        source, target = ORDERED + VERBS.index(self.verb), self.target or NO_TARGET
        rest = *self.position, self.radius, 0, 0, 0, 0, 0, BY_ORDER, NO_TAG
        return pack_evidence(source, NO_KIND, target, self.seconds, *rest)


def to_investigate(position: Any, radius: Any) -> Order:
    return Order(
        "investigate", checks.triple("position", position), checks.number("radius", radius, 0)
    )


def to_raise_alarm(position: Any, target: Any) -> Order:
    if target is not None:
        target = checks.whole("a target's id (entity.id)", target, 1, 2**31 - 1)
    return Order("raise_alarm", checks.triple("position", position), target=target)


def to_disable(verb: Verb, seconds: Any) -> Order:
    return Order(verb, seconds=min(checks.number("seconds", seconds, 0, math.inf), 2 * FOREVER))


def disabled_until(until: float, time: float, seconds: float) -> float:
    """A second blow never shortens the first, but one of 0 seconds ends it."""
    return max(until, min(time + seconds, FOREVER)) if seconds else -FOREVER


_disabled_until = kernel(disabled_until)


@kernel
def disable(head: Record, given: Records, time: float) -> None:
    """Takes the orders that decide which of the other evidence counts."""
    for row in given:
        if row["source"] == _STUN:
            head["stunned_until"] = _disabled_until(head["stunned_until"], time, row["strength"])
        elif row["source"] == _BLIND:
            head["blind_until"] = _disabled_until(head["blind_until"], time, row["strength"])


@subroutine
def _interrupt(ledger: Ledger, meter: Record, time: float) -> float:
    """Undoes the changes that the watcher has not yet reacted to. Returns the time to give a new
    change, so that it shows at once and after all the others."""
    pending, delay = ledger.pending[: count_of(ledger, PENDING)], ledger.head["reaction_delay"]
    level, at = i64(meter["level_shown"]), time - delay
    at -= 2 * max(at + delay - time, 0.0)  # for rounding
    due = 0  # The list is in order of time.
    while due < len(pending) and pending[due]["time"] + delay <= time:
        change, due = pending[due], due + 1
        at = max(at, change["time"])
        if change["meter"] == meter["index"] and change["level"] != SAME_LEVEL:
            level = i64(change["level"])
    for index in range(len(pending) - 1, due - 1, -1):
        kind = pending[index]["kind"]
        if pending[index]["meter"] == meter["index"]:
            if kind == NOTICED or kind == SILENT:  # noqa: SIM109
                meter["noticed"], meter["tracked"] = level != UNAWARE, False
            meter["noticed"] |= kind == FORGOTTEN
            meter["tracked"] |= kind == LOST
    for change in pending[due:]:
        if change["meter"] != meter["index"]:
            pending[due] = change
            due += 1
    ledger.head["counts"][PENDING] = due
    if meter["level_reached"] > level:
        meter["value"] = min(meter["value"], middle_of(ledger.head, level))
    meter["level_reached"] = level
    return float(at)


@subroutine
def obey(ledger: Ledger, given: Records, time: float) -> None:
    """Carries out the orders among `given`, in turn. The meters must have reached `time`."""
    head = ledger.head
    for row in given:
        source = row["source"]
        if source == _STAND_DOWN or (source == _STUN and row["strength"]):
            for meter in ledger.meters[: count_of(ledger, METERS)]:
                at = _interrupt(ledger, meter, time)
                meter["own_stimulus"] = meter["total_stimulus"] = 0.0
                if source == _STAND_DOWN:
                    meter["cause"], meter["tag"] = BY_ORDER, NO_TAG
                set_value(ledger, meter, meter["value"] if source == _STUN else 0.0, at)
        if source == _STAND_DOWN:
            head["stood_down_at"], head["wary_until"] = time, -FOREVER
        if source == _INVESTIGATE or source == _RAISE_ALARM:  # noqa: SIM109
            if row["target"] == NO_TARGET:
                meter = ledger.meters[add_meter(ledger, NO_TARGET, row, time)]
            else:
                meter = meter_for(ledger, row, time)
                place_meter(meter, row, time)
            value = middle_of(head, SEARCHING if source == _INVESTIGATE else ALERT)
            set_value(ledger, meter, value, _interrupt(ledger, meter, time))
