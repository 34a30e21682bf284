"""Places from which the floor is flooded: where someone is known, or likely, to be able to go."""

import warnings

import numpy as np

from keeneye.audit.floor import Ground
from keeneye.audit.graphs import groups_of
from keeneye.errors import KeeneyeWarning
from keeneye.geometry.arrays import Doubles
from keeneye.scene.world import World
from keeneye.sim.expectations import Corners
from keeneye.sim.standing import EYE_HEIGHT, rounded
from keeneye.sim.starting import place_to_start, places_inside

_ENOUGH = 0.4  # of the guesses that the likeliest ground has


def entrances(world: World, ground: Ground, known: Doubles, box: Corners | None) -> Doubles:
    """`known` (n, 3), or else a guess; and the pickups, which may lie beyond a lift."""
    pickups = [each.position for each in world.entities if each.kind is not None and not each.solid]
    if not len(known):
        known = _agreed(ground, _guessed(world), box)
        warnings.warn(
            f"the level has no spawns, so its floor was found from {rounded(known[0], 1)}; "
            "if a part is missing, add [[spawns]] in a scene file",
            KeeneyeWarning,
            stacklevel=2,
        )
    return np.vstack([known, np.reshape(pickups, (-1, 3))])


def _agreed(ground: Ground, guesses: Doubles, box: Corners | None) -> Doubles:
    """Those on the ground that most are on, or on a ledge over it. The rest are on scenery."""
    if (floor := ground.floor(guesses, ground.build.radius * 2, box)) is None:
        return guesses
    gaps = np.array([np.linalg.norm(floor.feet - each, axis=1) for each in guesses])
    found = gaps.min(axis=1) <= gaps.min() + ground.build.height
    groups = groups_of(len(floor.feet), floor.links[floor.walks])
    own, drops = groups[gaps[found].argmin(axis=1)], groups[floor.links[~floor.walks]]
    votes = np.bincount(own, minlength=len(groups))
    chosen = votes >= _ENOUGH * votes.max()
    chosen[drops[chosen[drops[:, 1]], 0]] = True
    agreed: Doubles = guesses[found][chosen[own]]
    return agreed


def _guessed(world: World) -> Doubles:
    if not len(heads := places_inside(world)):
        return np.array([place_to_start(world, 0).position])
    feet: Doubles = heads - (0, 0, EYE_HEIGHT)
    return feet
