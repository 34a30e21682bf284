"""The collision geometry of a world: its solid entities, in a hierarchy apart from any frame."""

from collections.abc import Collection

import numpy as np

from keeneye.core.arrays import Doubles, Longs, Records
from keeneye.jit.kernel import entry
from keeneye.scene.entity_table import EntityTable
from keeneye.spatial.overlap_query import NearbyTriangles
from keeneye.spatial.passable import passable_materials
from keeneye.spatial.tlas import BuiltTlas, build_tlas

_NOWHERE = np.zeros((0, 6))
_EVERYWHERE = np.repeat([[-np.inf, np.inf]], 3, axis=1)


class Solids:
    """The solid entities that have no body. It keeps alive what `obstacles` points to.

    With `left_out`, it is the solid entities but for those ids.
    """

    def __init__(self, table: EntityTable, left_out: Collection[int] | None = None) -> None:
        self.obstacles: NearbyTriangles
        self._table, self._left_out = table, left_out
        self._built_tlas: BuiltTlas | None = None
        self._ids = np.full(1, -1, np.int32)
        self._membership = self._remodels = -1  # the table's counts at the last update
        self.update()

    def update(self) -> Doubles:
        """Follows the table. Returns boxes (n, 6) that hold all that has changed, then and now."""
        table = self._table
        if self._membership != table.solid_edits or self._remodels != table.remodels:
            rows, ids, *_ = table.listing()
            chosen = ~np.isin(ids, [*table.passable, *(self._left_out or ())])
            if self._left_out is None:
                chosen &= ~table.walkers[rows]
            self._rows = rows[chosen]
            if self._remodels != table.remodels or not np.array_equal(self._ids, ids[chosen]):
                self._remodels = -1  # until it is whole again
                meshes = [each.mesh for each in table.identities[self._rows]]
                flags = [np.zeros(0, np.bool_), *map(passable_materials, meshes)]
                starts = np.cumsum([len(each) for each in flags], dtype=np.int32)
                self.obstacles = NearbyTriangles(0, starts, np.concatenate(flags))
                table.build_shapes()
                self._place()
                self._ids, self._remodels = ids[chosen], table.remodels
                self._membership = table.solid_edits
                return _EVERYWHERE
            self._membership = table.solid_edits
        if table.has_stale_shapes(self._rows):
            table.build_shapes()
        before, moved = self._instances, np.empty(len(self._rows), np.int64)
        if not (count := _list_moved(before, table.states, self._rows, moved)):
            return _NOWHERE
        self._place()
        return np.concatenate([each["bounds"][moved[:count]] for each in (before, self._instances)])

    def _place(self) -> None:
        instances, shapes = self._table.copy_rows(self._rows)
        instances["opacity"] = 1.0  # What cannot be seen is still in the way.
        self._built_tlas = build_tlas(instances, self._built_tlas)
        self._instances: Records = instances
        self._shapes = shapes
        self.obstacles = self.obstacles._replace(tlas=self._built_tlas.tlas.address)


@entry
def _list_moved(instances: Records, states: Records, rows: Longs, moved: Longs) -> int:
    """Lists the instances that differ in place or shape from their `rows`, and counts them."""
    count = 0
    for index in range(len(rows)):
        then, now = instances[index], states[rows[index]]
        differs = then["geometry"] != now["geometry"] or then["rotation"][3] != now["rotation"][3]
        for axis in range(3):
            differs |= then["position"][axis] != now["position"][axis]
            differs |= then["rotation"][axis] != now["rotation"][axis]
            differs |= then["scale"][axis] != now["scale"][axis]
        moved[count] = index
        count += differs
    return count
