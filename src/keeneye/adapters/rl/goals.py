"""Things to get to, and whether someone has."""

import math

import numpy as np

from keeneye.adapters.rl.floor import Floor
from keeneye.errors import InputError
from keeneye.geometry.arrays import Doubles
from keeneye.percepts.eye import Eye
from keeneye.scene.entity import Entity
from keeneye.scene.world import World
from keeneye.senses.see import see

_REACH = 1.2  # metres from his chest
_CHEST = 1.0  # metres above his feet
_TOUCHING = 1e-3  # metres


class Goal:
    """An entity as it stands now. It is reached when it is near, with nothing in the way."""

    def __init__(self, entity: Entity) -> None:
        corners = entity.triangles().reshape(-1, 3)
        corners = corners if len(corners) else np.array([entity.position])
        self.label = f"the {entity.kind} at {tuple(round(x, 2) for x in entity.position)}"
        self._low, self._high = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()

    def is_reached(self, world: World, feet: Doubles, owner: int = 0) -> bool:
        """From `feet`, by the entity `owner`."""
        x, y, z = feet.tolist()
        chest = x, y, z + _CHEST
        nearest = list(map(min, map(max, chest, self._low), self._high))
        if (gap := math.dist(chest, nearest)) > _REACH or gap < _TOUCHING:
            return gap <= _REACH
        way = nearest[0] - chest[0], nearest[1] - chest[1], nearest[2] - chest[2]
        ray = Eye(chest, way, fov=1, size=(1, 1), owner=owner)
        return bool(see(world, ray, threads=1).depth[0, 0, 0] >= gap - _TOUCHING)

    def approaches(self, world: World, floor: Floor) -> list[int]:
        """The places from which it is reached."""
        chests = floor.places + np.array([0, 0, _CHEST])
        gaps = np.linalg.norm(chests - chests.clip(self._low, self._high), axis=1)
        near = np.flatnonzero(gaps <= _REACH).tolist()
        return [each for each in near if self.is_reached(world, floor.places[each])]


def goals_in(world: World, kind: str, floor: Floor) -> tuple[list[Goal], list[int]]:
    """The entities of this kind, and the places from which any is reached."""
    goals = [Goal(each) for each in world.entities if each.kind == kind]
    places = [place for goal in goals for place in goal.approaches(world, floor)]
    if goals and not places:
        raise InputError(
            f"{goals[0].label} cannot be walked to from the start; bodies do not jump, "
            "and keep off drops"
        )
    return goals, places
