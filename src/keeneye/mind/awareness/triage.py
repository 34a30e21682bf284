"""Sorts one watcher's evidence, in kernels: what each row is to that watcher, and in what order.

Evidence is taken in order of strength and place, so that neither the values of ids nor the order
of the input can change the result.
"""

from typing import NamedTuple

from keeneye.core.arrays import Longs, Record, Records
from keeneye.jit.kernel import i64, kernel, subroutine
from keeneye.mind.awareness.ledger import FOE, FRIEND, METERS, ROLES, Ledger, count_of
from keeneye.percepts.evidence import (
    BY_ALLY,
    BY_CLUE,
    BY_SIGHT,
    BY_SOUND,
    BY_TOUCH,
    CLUED,
    GLIMPSED,
    NO_TARGET,
    REPORTED,
    SIGHTED,
)

# The piles, in the order of `Triage`. Anonymous reports are last, so that they can join the others.
_FOES, _GLIMPSES, _FRIENDS, _CLUES_SIGHTED, _SOUNDS, _CLUES, _REPORTS, _RUMOURS = range(8)
_IGNORED = -1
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
def _role_of(ledger: Ledger, kind: int) -> tuple[int, float]:
    for role in ledger.roles[: count_of(ledger, ROLES)]:
        if role["kind"] == kind:
            return i64(role["role"]), role["strength"]
    return _IGNORED, 0.0


@kernel
def _is_in_sight(ledger: Ledger, target: int) -> bool:
    found = False
    for meter in ledger.meters[: count_of(ledger, METERS)]:
        found |= meter["target"] == target and meter["own_stimulus"] > 0
    return found


@kernel
def _pile_of(ledger: Ledger, row: Record, watching: bool) -> tuple[int, float]:
    """Its pile and its strength. A foe that has not left sight stays one, whatever its disguise."""
    source, strength = row["source"], row["strength"]
    role, clue_strength = _role_of(ledger, row["kind"])
    if source == SIGHTED and not (
        role == FOE or (watching and _is_in_sight(ledger, row["target"]))
    ):
        if role == _IGNORED:
            return _IGNORED, 0.0
        return _FRIENDS if role == FRIEND else _CLUES_SIGHTED, clue_strength
    if not strength > 0:
        return _IGNORED, 0.0
    if source in (SIGHTED, GLIMPSED):
        return _FOES if source == SIGHTED else _GLIMPSES, strength
    if source != REPORTED:
        return _CLUES if source == CLUED else _SOUNDS, strength
    if row["target"] == NO_TARGET:
        return _RUMOURS, strength
    return _REPORTS if role == FOE else _IGNORED, strength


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
def triage(ledger: Ledger, given: Records, watching: bool, rows: Records, order: Longs) -> Triage:
    """`rows` is scratch of twice the length of `given`, and `order` of its length.

    `watching` is whether the latest percept is recent enough for a foe to have stayed in sight.
    """
    kept, count = rows[len(given) :], 0
    for row in given:
        pile, strength = _pile_of(ledger, row, watching)
        if pile != _IGNORED:
            kept[count] = row
            kept[count]["cause"] = row["cause"] or _USUAL_CAUSES[row["source"]]
            kept[count]["source"], kept[count]["strength"], at = pile, strength, count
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
