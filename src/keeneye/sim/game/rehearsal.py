"""A few seconds in a tiny yard in which everything happens, so that every kernel is ready."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from keeneye.geometry.mesh import Mesh
from keeneye.mind.guard import Guard
from keeneye.mind.map import _NO_CROWD, Map
from keeneye.mind.reactive import Reactive
from keeneye.percepts.eye import Eye
from keeneye.scene.lights import PointLight
from keeneye.scene.world import World
from keeneye.senses.see import see
from keeneye.sim.character import Character
from keeneye.sim.game.player import BODY, Player
from keeneye.sim.game.turns import Staggered
from keeneye.sim.heist.game import GUARD

_STEPS = 45  # of each act
_EYE = Eye(size=(48, 36))
_GUARD: dict[str, Any] = GUARD | {"eye": _EYE}


def rehearse(cast: Sequence[Character]) -> Iterator[None]:
    """Guards hear, see, chase, lose and look for a thief. It yields after every step.

    What only some of a real `cast` need is left out if none does, as it is slow to compile.
    """
    world = World(ambient=0.5)
    world.add(Mesh.box((16, 16, 0.2)), position=(0, 0, -0.1))
    world.add(Mesh.box((0.2, 3, 3)), position=(2, 3, 1.5))
    world.add(Mesh.box((0.1, 1, 2)), kind="door", position=(3, -2, 1))
    world.add(Mesh.box(0.6), kind="crate", position=(1, -1.5, 0.3))
    treasure = world.add(Mesh.box(0.4), kind="treasure", position=(4, 1, 0.2))
    world.add_light(PointLight(position=(3, 0, 3), intensity=10))
    simulation, player = Staggered(world), Player(180)
    thief = simulation.add(player, (6, 0, 0), color=(1, 1, 1), **BODY)
    for place in ((-3, 0, 0), (0, 3, 0)):
        simulation.add(Guard(), place, **_GUARD)
    if any(isinstance(each.mind, Reactive) for each in cast):
        world.add(Mesh.box(0.6), kind="health", position=(1, -4, 0.3))
        simulation.add(Reactive(), (-3, -4, 0), eye=_EYE)
    for projection in {each._lens.projection for each in cast}:
        _ = see(world, replace(_EYE, projection=projection))[0].points
    rehearse_mishaps()
    player.right, player.running = 1.0, True
    for step in range(3 * _STEPS):
        if step == _STEPS // 3:
            player.right = 0.0
        if step == _STEPS:
            simulation.remove(thief)
            world.remove(treasure)
        simulation.step()
        yield


def rehearse_mishaps() -> None:
    """What a map does after a bump, at a shut-in goal and in a jam, which seldom come about."""
    map, here, there = Map(), (0.0, 0.0, 0.0), (1.0, 0.0, 0.0)
    map.bump(there)
    map.points("blocked")
    map._unbump(there)
    map._pocket(here, there, 0.5)
    map._refuge(here, there, _NO_CROWD, np.array([there]))
