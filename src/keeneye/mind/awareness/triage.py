"""Sorts one watcher's evidence, in kernels: what each row is to that watcher, and in what order.

Evidence is taken in order of strength and place, so that neither the values of ids nor the order
of the input can change the result.
"""

from typing import NamedTuple

from keeneye.core.arrays import Longs, Record, Records
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.mind.awareness.habituation import meaning_of
from keeneye.mind.awareness.ledger import FOE, FRIEND, METERS, ROLES, STALE, Ledger, count_of
from keeneye.mind.awareness.meter import edge_at
from keeneye.percepts.evidence import (
    BY_ALLY,
    BY_CLUE,
    BY_LIGHT,
    BY_SIGHT,
    BY_SOUND,
    BY_TOUCH,
    CLUED,
    GLIMPSED,
    NO_KIND,
    NO_TAG,
    NO_TARGET,
    ORDERED,
    REPORTED,
    SIGHTED,
)

# The piles, in the order of `Triage`. Anonymous reports are last, so that they can join the others.
_FOES, _GLIMPSES, _FRIENDS, _CLUES_SIGHTED, _SOUNDS, _CLUES, _REPORTS, _RUMOURS = range(8)
_IGNORED = -1
_EDGE_GAIN = 1.0  # the share that is added to every stimulus of a watcher that is fully on edge
_USUAL_CAUSES = BY_SIGHT, BY_SIGHT, BY_SOUND, BY_CLUE, BY_ALLY, BY_TOUCH  # by source


class Triage(NamedTuple):
    """Piles of `EVIDENCE`, each with the strongest first. "source" is not kept."""

    foes: Records  # each with a stimulus above 0
    glimpses: Records
    friends: Records
    clues_sighted: Records  # each with the strength of its kind
    sounds: Records  # and touches
    clues: Records
    reports: Records


@kernel
def _role_of(ledger: Ledger, kind: int) -> tuple[int, float, int]:
    """And a clue's strength and tag."""
    for role in ledger.roles[: count_of(ledger, ROLES)]:
        if role["kind"] == kind:
            return i64(role["role"]), role["strength"], i64(role["tag"])
    return _IGNORED, 0.0, i64(NO_TAG)


@kernel
def _is_in_sight(ledger: Ledger, target: int) -> bool:
    found = False
    for meter in ledger.meters[: count_of(ledger, METERS)]:
        found |= meter["target"] == target and meter["own_stimulus"] > 0
    return found


@kernel
def _pile_of(ledger: Ledger, row: Record, time: float, watching: bool) -> int:
    """Also gives the row the cause, tag and strength that it has for this watcher.

    A foe that has not left sight stays one, whatever its disguise.
    """
    head, source = ledger.head, row["source"]
    if source >= ORDERED or time < head["stunned_until"]:
        return _IGNORED
    row["cause"] = row["cause"] or _USUAL_CAUSES[source]
    if time < head["blind_until"] and (row["cause"] <= BY_LIGHT or source <= GLIMPSED):
        return _IGNORED
    role, clue_strength, clue_tag = _role_of(ledger, row["kind"])
    if source == REPORTED:
        if not row["strength"] > 0:
            return _IGNORED
        if row["target"] == NO_TARGET:
            return _RUMOURS
        return _REPORTS if role == FOE or row["kind"] == NO_KIND else _IGNORED
    pile = _GLIMPSES if source == GLIMPSED else _CLUES if source == CLUED else _SOUNDS
    if source == SIGHTED:
        pile = _FOES
        if not (role == FOE or (watching and _is_in_sight(ledger, row["target"]))):
            if role == _IGNORED:
                return _IGNORED
            pile = _FRIENDS if role == FRIEND else _CLUES_SIGHTED
            row["strength"], row["cause"], row["tag"] = clue_strength, BY_CLUE, clue_tag
    gain = 1 + _EDGE_GAIN * edge_at(head["wary_until"], head["wariness"], time)
    row["strength"] *= gain * meaning_of(ledger, row["tag"])[0]
    return pile if row["strength"] > 0 or pile in (_FRIENDS, _CLUES_SIGHTED) else _IGNORED


@kernel
def _comes_before(a: Record, b: Record) -> bool:
    if a["source"] != b["source"]:
        return bool(a["source"] < b["source"])
    if a["strength"] != b["strength"]:
        return bool(a["strength"] > b["strength"])
    if a["time"] != b["time"]:
        return bool(a["time"] > b["time"])
    for axis in range(3):
        if a["position"][axis] != b["position"][axis]:
            return bool(a["position"][axis] < b["position"][axis])
    return bool((a["radius"], a["cause"]) < (b["radius"], b["cause"]))


@kernel
def _pile(rows: Records, pile: int) -> tuple[Records, Records]:
    """The leading rows that are of this pile, and the rest."""
    end = 0
    while end < len(rows) and rows[end]["source"] == pile:
        end += 1
    return rows[:end], rows[end:]


@subroutine
def triage(ledger: Ledger, given: Records, time: float, rows: Records, order: Longs) -> Triage:
    """`rows` is scratch of twice the length of `given`, and `order` of its length."""
    watching = time - ledger.head["looked_at"] <= STALE
    kept, count = rows[len(given) :], 0
    for row in given:
        kept[count] = row
        pile = _pile_of(ledger, kept[count], time, watching)
        if pile != _IGNORED:
            kept[count]["source"], at = pile, count
            while at and _comes_before(kept[count], kept[order[at - 1]]):
                order[at] = order[at - 1]
                at -= 1
            order[at] = count
            count += 1
    for at in range(count):
        rows[at] = kept[order[at]]
    foes, rest = _pile(rows[:count], _FOES)
    glimpses, rest = _pile(rest, _GLIMPSES)
    friends, rest = _pile(rest, _FRIENDS)
    clues_sighted, rest = _pile(rest, _CLUES_SIGHTED)
    sounds, rest = _pile(rest, _SOUNDS)
    clues, reports = _pile(rest, _CLUES)
    return Triage(foes, glimpses, friends, clues_sighted, sounds, clues, reports)
