"""One instant of a world, as the renderer reads it. A frame never changes."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keeneye.core.arrays import Records
from keeneye.jit.pinned import Pinned
from keeneye.spatial.light_tables import NOTHING_KNOWN, Environment, LightTables, pin_light_tables
from keeneye.spatial.shapes import Shapes, shapes_of
from keeneye.spatial.tlas import BuiltTlas, build_tlas, hiding


class Frame:
    """Takes over `instances`, and keeps alive the BLASes in `shapes` that they point to.

    `previous` is an earlier frame of the same world, whose TLAS may be refitted.
    """

    def __init__(
        self,
        instances: Records,
        shapes: Shapes | NDArray[Any],
        environment: Environment,
        previous: "Frame | None" = None,
    ) -> None:
        self.instances = instances
        self.ids = instances["id"].copy()  # contiguous, for searching
        self.environment = environment
        self.shapes = shapes if isinstance(shapes, Shapes) else shapes_of(shapes)
        earlier = previous.built_tlas if previous else None
        self.built_tlas: BuiltTlas = build_tlas(instances, earlier)
        self.tlas = self.built_tlas.tlas.address
        _, solid, clear, _ = self.built_tlas.tlas.arrays
        self.most_nodes = max(self.built_tlas.most_nodes, len(solid), len(clear))
        self._lighting: dict[None, Pinned[LightTables]] = {}
        self._known = NOTHING_KNOWN  # as for `pin_light_tables`
        if previous and previous.environment.grid is environment.grid:
            self._known = previous._known

    def lighting(self) -> int:
        """The address of what shading needs. The first call decodes the textures."""
        if not self._lighting:
            self.shapes.load_textures()
            # If two threads get here, both must go on to use the one result that is kept.
            tables = pin_light_tables(self.instances, self.environment, self._known)
            self._known = self.instances, self._lighting.setdefault(None, tables).arrays.appearances
        return self._lighting[None].address

    def light_tables(self) -> LightTables:
        """The arrays at that address."""
        self.lighting()
        return self._lighting[None].arrays

    def without(self, rows: NDArray[np.intp]) -> "Frame":
        """This frame with some instances removed from sight, shadows included."""
        if not len(rows):
            return self
        instances = self.instances.copy()
        instances["opacity"][rows] = 0
        return Frame(instances, self.shapes, self.environment, self)

    def hiding(self, rows: NDArray[np.intp]) -> "Frame":
        """Like `without` and far quicker, but only for views: differential rendering ignores it."""
        if not len(rows):
            return self
        hidden = copy.copy(self)
        hidden.built_tlas = self.built_tlas._replace(tlas=hiding(self.built_tlas.tlas, rows))
        hidden.tlas = hidden.built_tlas.tlas.address
        return hidden
