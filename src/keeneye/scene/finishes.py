"""The finishes of a world's entities, in one array. Entities that have the same ones share rows."""

import numpy as np

from keeneye.spatial.light_sets import FINISH, Finish, FinishLayout

_PLAIN = Finish()


class FinishTable:
    """Hold the entity table's lock to use it."""

    def __init__(self) -> None:
        self.given: dict[int, tuple[Finish, ...]] = {}  # by id
        self._firsts: dict[int, int] = {}  # by id, in `_rows`
        self._palettes: dict[tuple[Finish, ...], int] = {}  # where each starts
        self._rows = [_PLAIN]
        self._array = np.zeros(0, FINISH)  # of the first of those
        self._layout: FinishLayout | None = None

    def assign(self, entity_id: int, finishes: tuple[Finish, ...], surfaces: int) -> None:
        """Gives the finishes to an entity whose model has so many `surfaces`."""
        before = self._firsts.pop(entity_id, None)
        self.given.pop(entity_id, None)
        if finishes:
            self.given[entity_id] = finishes
            self._firsts[entity_id] = self._start_of((finishes + (_PLAIN,) * surfaces)[:surfaces])
        if self._firsts.get(entity_id) != before:
            self._layout = None
        if len(self._palettes) > 2 * len(self._firsts) + 64:
            self._drop_unused()

    def layout(self) -> FinishLayout:
        """It is the same object until a finish is changed."""
        if self._layout is None:
            new = list(map(_row_of, self._rows[len(self._array) :]))
            self._array = np.concatenate([self._array, np.array(new, FINISH)])
            ids, firsts = (
                np.fromiter(each, "i4") for each in (self._firsts, self._firsts.values())
            )
            self._layout = FinishLayout(self._array, np.sort(ids), firsts[ids.argsort()])
        return self._layout

    def _start_of(self, palette: tuple[Finish, ...]) -> int:
        if (start := self._palettes.setdefault(palette, len(self._rows))) == len(self._rows):
            self._rows += palette
        return start

    def _drop_unused(self) -> None:
        palettes = {start: palette for palette, start in self._palettes.items()}
        self._palettes, self._rows, self._array = {}, [_PLAIN], np.zeros(0, FINISH)
        self._firsts = {each: self._start_of(palettes[at]) for each, at in self._firsts.items()}
        self._layout = None


def _row_of(finish: Finish) -> tuple[object, ...]:
    flags = finish.ambient_by_vertex, finish.diffuse_by_vertex, finish.per_vertex
    return finish.light_set, finish.ambient or -1, finish.glow, *flags
