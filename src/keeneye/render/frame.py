"""One instant of a world, as the renderer reads it. A frame never changes."""

from typing import Any

from numpy.typing import NDArray

from keeneye.geometry.arrays import Records
from keeneye.geometry.instances import Arrangement, arrange
from keeneye.geometry.pinned import Pinned
from keeneye.render.lighting import Ambience, Lighting, light_stage


class Frame:
    """Takes over `instances`, and keeps alive the `shapes` that they point to.

    `previous` is an earlier frame of the same world, whose hierarchies may be refitted.
    """

    def __init__(
        self,
        instances: Records,
        shapes: NDArray[Any],
        ambience: Ambience,
        previous: "Frame | None" = None,
    ) -> None:
        self.instances = instances
        self.ambience = ambience
        self._shapes = shapes
        self.arrangement: Arrangement = arrange(instances, previous and previous.arrangement)
        self.stage = self.arrangement.stage.address
        self.most_nodes = max(self.arrangement.most_nodes, len(self.arrangement.stage.arrays.solid))
        self._lighting: dict[None, Pinned[Lighting]] = {}

    def lighting(self) -> int:
        """The address of what shading needs. The first call decodes the textures."""
        if not self._lighting:
            for shape in set(self._shapes):
                shape.load_textures()
            # If two threads get here, both must go on to use the one result that is kept.
            self._lighting.setdefault(None, light_stage(self.instances, self.ambience))
        return self._lighting[None].address
