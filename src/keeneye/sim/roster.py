"""The characters of a simulation, and the step on which each one thinks.

Thoughts are spread over the steps by each character's phase, which follows from where it was
added. Dealing phases in turn would be more even, but a character that nobody can sense would then
change the times at which others think.
"""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from keeneye.core.arrays import Ints, Triple
from keeneye.core.errors import InputError
from keeneye.scene.entity_table import EntityTable
from keeneye.sim.character import Character, Thinker, parts_of

# The powers of one over the root of x^4 = x + 1. Their multiples spread evenly from 0 to 1, so
# characters that stand in rows get phases that are more even than random ones.
_PHASE_A_METRE = 0.8191725134, 0.6710436067, 0.5497004779
ROUNDING = 1e-9


def phase_at(position: Triple) -> float:
    """From 0 to under 1."""
    return sum(a * b for a, b in zip(position, _PHASE_A_METRE, strict=True)) % 1 % 1


class _Beat(NamedTuple):
    """When some of the characters think."""

    rate: float  # thoughts a second
    shift: int  # steps after the start of each round


class Roster:
    """Hold the table's lock to use it."""

    def __init__(self, table: EntityTable) -> None:
        self._table, self._removals = table, table.removals
        self._listed: list[Character] = []
        self._owners: dict[int, Character] | None = None  # by the `id` of each of their parts
        self._beats: list[tuple[_Beat, list[Character]]] = []
        self._sorted_at = -1  # the step
        self.forget_order()

    def add(self, character: Character) -> None:
        self.claim(character.mind, character)
        self._listed.append(character)
        self.forget_order()

    def forget_order(self) -> None:
        self._characters: tuple[Character, ...] | None = None
        self._timing: tuple[float, float] | None = None

    @property
    def characters(self) -> tuple[Character, ...]:
        """Those whose entities are still in the world, in the order added."""
        self._present()
        if self._characters is None:
            self._characters = tuple(self._listed)
            self._slots = np.array([each.body._slot for each in self._listed], np.int32)
        return self._characters

    @property
    def slots(self) -> Ints:
        """Those of the bodies of `characters`."""
        _ = self.characters
        return self._slots

    def claim(self, mind: Thinker, character: Character | None = None) -> None:
        """Refuses a mind, memory or suspicion that serves another body, and notes the owner."""
        characters, parts = self._present(), parts_of(mind)
        if self._owners is None:
            owned = ((each, parts_of(each.mind).values()) for each in characters)
            self._owners = {id(part): each for each, own in owned for part in own}
        for name, part in parts.items():
            owner = self._owners.get(id(part))
            if owner and owner is not character and parts_of(owner.mind).get(name) is part:
                raise InputError(
                    f"that {name} is already character {owner._label()}'s; "
                    f"make a new {type(part).__name__}() for each"
                )
        if character is not None:
            self._owners |= dict.fromkeys(map(id, parts.values()), character)

    def due(self, step: int, rate: float, think_rate: float) -> list[tuple[Character, int, float]]:
        """Those that think on this step: each with the number of its thought, and its rate.

        Each thinks once in a round of steps, on the step of its phase, or on its very first step.
        """
        self._present()
        if self._timing != (rate, think_rate):
            self._sort_by_beat(step, rate, think_rate)
        due = []
        for (own, shift), members in self._beats:
            share = own / rate
            count = math.floor((step - shift) * share + ROUNDING)
            if count > math.floor((step - shift - 1) * share + ROUNDING):
                begun = (count - ROUNDING) / share  # the step on which this round began
                due += [(each, count, own) for each in members if each._first_step < begun]
        if step == self._sorted_at:
            due += [(each, 0, think_rate) for each in self._listed if each._first_step == step]
        return due

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_owners": None}

    def _present(self) -> list[Character]:
        if self._removals != self._table.removals:
            self._removals = self._table.removals
            present = [each for each in self._listed if each.entity._present]
            if len(present) < len(self._listed):
                self._listed, self._owners = present, None
                self.forget_order()
        return self._listed

    def _sort_by_beat(self, step: int, rate: float, think_rate: float) -> None:
        beats = defaultdict(list)
        for each in self._listed:
            own = min(each._think_rate or think_rate, rate)
            beats[_Beat(own, int(each._phase * int(rate / own + ROUNDING)))].append(each)
            if each._moment is None:
                each._first_step = step
        self._beats = sorted(beats.items())
        self._timing, self._sorted_at = (rate, think_rate), step
