"""The seeds of the audit's flood fill: places that a player is known or likely to reach."""

import warnings

import numpy as np

from keeneye.core.arrays import Doubles
from keeneye.core.errors import KeeneyeWarning
from keeneye.level.floor import Corners, Ground
from keeneye.level.placement import rounded
from keeneye.level.play_area import play_areas
from keeneye.scene.world import World

_ENOUGH = 0.4  # of the likeliest play area's score, for a storey that only a lift leads to


def flood_seeds(world: World, ground: Ground, known: Doubles, box: Corners | None) -> Doubles:
    """`known` (n, 3), or else a guess; and the pickups, which may lie beyond a lift."""
    pickups = [each.position for each in world.entities if each.kind is not None and not each.solid]
    if not len(known) and (found := play_areas(world, ground, box)):
        known = np.vstack([each.places for each in found if each.score >= _ENOUGH * found[0].score])
        warnings.warn(
            f"the level has no spawns, so its floor was found from {rounded(known[0], 1)}; "
            "if a part is missing, add a spawn there",
            KeeneyeWarning,
            stacklevel=2,
        )
    return np.vstack([known, np.reshape(pickups, (-1, 3))])
