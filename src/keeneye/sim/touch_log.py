"""The touches that characters have felt, each kept until that character next thinks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from keeneye.body.body_table import BodyTable
from keeneye.core.arrays import Bools, Ints, Longs, Record, Records
from keeneye.jit.kernel import entry, kernel
from keeneye.percepts.cue import Cue
from keeneye.percepts.evidence import NO_KIND, kind_code
from keeneye.scene.entity_table import EntityTable
from keeneye.senses.touch import (
    TouchScratch,
    feel_model,
    feel_spare,
    feelers_of,
    shape,
    touch_at,
    touch_scratch,
)
from keeneye.sim.character import Character
from keeneye.spatial.tlas import INSTANCE, BuiltTlas, build_tlas

_CLOTHES = 0.02  # metres of gap across which a touch is felt
_NO_MODELS = np.zeros(0, INSTANCE)


class TouchLog:
    """A character feels its foes. With none, it feels any body or figure that has a kind.

    Hold the table's lock to use it.
    """

    def __init__(self, table: EntityTable, bodies: BodyTable) -> None:
        self._table, self._bodies = table, bodies
        self._foes: frozenset[str] = frozenset()  # of anyone, ever
        self._felt: dict[int, dict[int, Cue]] = {}  # by the ids of the character and of the other
        self._chosen_for: tuple[Any, ...] | None = None
        self._rows: Longs = np.zeros(0, np.int64)  # of those who may be felt, and have no body
        self._is_figure: Bools = np.zeros(0, np.bool_)
        self._placed: BuiltTlas | None = None
        self._scratch = touch_scratch(0, 16)

    def expect(self, foes: frozenset[str]) -> None:
        """Notes kinds that are to be felt, whatever their shape."""
        if not foes <= self._foes:
            self._foes |= foes

    def note_step(self, characters: Sequence[Character], slots: Ints, seconds: float) -> None:
        """Finds who has touched the characters, whose bodies have just been stepped."""
        if not len(slots):
            return
        table, bodies = self._table, self._bodies
        models, obstacles = self._models(), bodies.obstacles().tlas
        while True:
            if len((scratch := self._scratch).feet) != len(slots):
                scratch = self._scratch = touch_scratch(len(slots), len(scratch.contacts))
            count = _find_contacts(
                bodies.bodies,
                table.states,
                slots,
                models,
                self._is_figure,
                obstacles,
                seconds,
                scratch,
            )
            if count <= len(scratch.contacts):
                break
            self._scratch = touch_scratch(len(slots), 2 * count)
        for feeler, other, place in scratch.contacts[:count].tolist() if count else ():
            character, row = characters[feeler], table.rows[other]
            _, kind, _, disguise, _ = table.identities[row]
            if foes := character._wants[0].foes:
                is_felt = (disguise or kind) in foes
            else:
                is_someone = other in table.figures or table.walkers[row]
                is_felt = is_someone and character._suspicion is None
            if kind is not None and is_felt:
                self._felt.setdefault(character._entity.id, {})[other] = touch_at(place)

    def take(self, characters: Sequence[Character]) -> dict[int, tuple[Cue, ...]]:
        """What they have felt since the last time, by their index: a cue for each other."""
        if not self._felt:
            return {}
        felt = self._felt = {key: own for key, own in self._felt.items() if key in self._table.rows}
        return {
            index: tuple(sorted(felt.pop(each._entity.id).values(), key=lambda cue: cue.position))
            for index, each in enumerate(characters)
            if each._entity.id in felt
        }

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_chosen_for": None, "_placed": None, "_scratch": touch_scratch(0, 16)}

    def _models(self) -> Records:
        """The instances of those who may be felt and have no body, placed in the world."""
        table = self._table
        key = table.revisions, table.solid_edits, table.packings, self._foes
        if key != self._chosen_for:
            rows, ids, _, codes, figures = table.listing()
            chosen = np.isin(ids, figures) | np.isin(codes[:, 1], list(map(kind_code, self._foes)))
            chosen &= (codes[:, 0] != NO_KIND) & ~table.walkers[rows]
            self._rows, self._is_figure = rows[chosen], np.isin(ids[chosen], figures)
            self._chosen_for = key
        if not len(self._rows):
            return _NO_MODELS
        if table.has_stale_shapes(self._rows):
            table.build_shapes()
        self._placed = build_tlas(table.states.take(self._rows), self._placed)
        return self._placed.tlas.arrays.instances


@kernel
def _shape_body(cylinder: Record, body: Record, states: Records, seconds: float) -> None:
    feet, size = (body["x"], body["y"], body["z"]), (body["radius"], body["height"])
    shape(cylinder, states[body["row"]], feet, size, seconds)


@entry
def _find_contacts(
    bodies: Records,
    states: Records,
    slots: Ints,
    models: Records,
    is_figure: Bools,
    obstacles: int,
    seconds: float,
    scratch: TouchScratch,
) -> int:
    """Of the bodies in `slots`, with any body and with `models`. There may be more than fit."""
    for index in range(len(slots)):
        _shape_body(scratch.cylinders[index], bodies[slots[index]], states, seconds)
    feelers, count = feelers_of(scratch, _CLOTHES, obstacles), 0
    for slot in range(len(bodies)):
        if bodies[slot]["id"]:
            _shape_body(scratch.cylinders[len(slots)], bodies[slot], states, seconds)
            count = feel_spare(feelers, models[:0], count)
    for row in range(len(models)):
        count = feel_model(feelers, models[row : row + 1], is_figure[row], seconds, count)
    return count
