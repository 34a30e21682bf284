"""The part of a percept that only keeneye's own minds read."""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Records, Triple
from keeneye.spatial.blas import Blas
from keeneye.spatial.tlas import INSTANCE


class PerceptAttachments(NamedTuple):
    """The transform and the immutable shape of each sighting, in the order of the sightings."""

    instances: Records = np.zeros(0, INSTANCE)  # without ids, addresses or triangle numbers
    shapes: tuple[Blas, ...] = ()
    class_colors: tuple[tuple[str, Triple], ...] = ()  # those that the game has chosen
    depth_noise: float = 0.0  # as in `Keenness`
    recognition: float = 0.0
    # The ids of the objects, apart from foes, that are before something lit but may be no sighting:
    # those with see-through faces, however faint, and silhouettes. It only keeps a memory from
    # finding them gone. None if such objects were not judged.
    see_through: frozenset[int] | None = None
