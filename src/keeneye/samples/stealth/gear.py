"""What a thief carries: a torch, and bottles to throw."""

import math

import numpy as np

from keeneye.core.arrays import Doubles, Triple
from keeneye.geometry.mesh import Mesh
from keeneye.percepts.eye import Eye
from keeneye.scene.entity import Entity
from keeneye.scene.lights import SpotLight
from keeneye.senses.hearing import Sound
from keeneye.senses.see import see
from keeneye.sim.character import Character
from keeneye.sim.simulation import Simulation

BOTTLES = 5
_RAY = Eye(fov=1, size=(1, 1))
_HAND = 0.25  # metres ahead of the eye, and below it: within the body's radius, so not in a wall
_THROW, _LOFT = 11.0, 2.0  # metres a second, toward the aim and upward
_GRAVITY = np.array([0, 0, -9.81])
_LONGEST_FLIGHT = 6.0  # seconds, after which it has left the level
_SMASH = 18.0  # metres that the noise carries
_SHORT = 0.1  # metres before the surface, where the noise is made


class Gear:
    """A simulation rule that carries out the thief's actions "torch" and "throw". It adds itself.

    Guards know of either only by their senses: the pool of light, the flying bottle, and its noise.
    """

    def __init__(self, simulation: Simulation, thief: Character) -> None:
        self.bottles = BOTTLES  # that are left
        self._world, self._thief = simulation.world, thief
        self._torch: SpotLight | None = None
        self._flights: dict[Entity, tuple[Doubles, float]] = {}  # velocity, and when it was thrown
        self._bottle = Mesh.sphere(0.05, segments=8)
        simulation.rules.append(self._update)

    @property
    def is_torch_lit(self) -> bool:
        """Whether the torch is on."""
        return self._torch is not None

    def _update(self, simulation: Simulation) -> None:
        action, aim = self._thief.action or (None, None)
        if action == "torch":
            self._switch_torch(simulation)
        elif action == "throw" and self.bottles:
            self._throw(simulation, aim)
        if self._torch is not None:
            self._torch.position, self._torch.direction = self._hand()
        for bottle in list(self._flights):
            self._fly(simulation, bottle)

    def _hand(self) -> tuple[Triple, Triple]:
        """Its place, and the way that the thief looks."""
        eye, yaw = self._thief.body.eye(_RAY), math.radians(self._thief.body.yaw)
        x, y, z = eye.position
        return (x + _HAND * math.cos(yaw), y + _HAND * math.sin(yaw), z - _HAND), eye.forward

    def _switch_torch(self, simulation: Simulation) -> None:
        if self._torch is None:
            self._torch = self._world.add_torch(self._thief.entity, inner_angle=10)
        else:
            self._world.remove_light(self._torch)
            self._torch = None
        simulation.note(
            "lit" if self._torch else "put out", character=self._thief.name, lamp="torch"
        )

    def _throw(self, simulation: Simulation, aim: Triple | None) -> None:
        hand, ahead = self._hand()
        way = np.array(ahead) if aim is None or aim == hand else np.subtract(aim, hand)
        velocity = _THROW * way / np.linalg.norm(way)
        velocity[2] += _LOFT
        bottle = self._world.add(
            self._bottle,
            name="bottle",
            kind="bottle",
            position=hand,
            scale=(1, 1, 2.8),
            color=(0.2, 0.55, 0.3),
            solid=False,
        )
        self._flights[bottle] = velocity, simulation.time
        self.bottles -= 1
        simulation.note("threw a bottle", character=self._thief.name)

    def _fly(self, simulation: Simulation, bottle: Entity) -> None:
        velocity, thrown_at = self._flights[bottle]
        velocity += _GRAVITY / simulation.rate
        step = velocity / simulation.rate
        metres = float(np.linalg.norm(step))
        ray = Eye(bottle.position, tuple(step), fov=1, size=(1, 1), owner=bottle)
        view = see(self._world, ray, threads=1)[0]
        free = math.inf if view.ids[0, 0] == self._thief.entity.id else float(view.depth[0, 0])
        if free > metres + _SHORT and simulation.time < thrown_at + _LONGEST_FLIGHT:
            bottle.position = np.add(bottle.position, step)
            return
        if free <= metres + _SHORT:
            x, y, z = np.add(bottle.position, step * max(free - _SHORT, 0) / metres).tolist()
            simulation.sound(Sound((x, y, z), _SMASH, tag="bottle"))
            simulation.note("a bottle smashed", at=(x, y, z))
        del self._flights[bottle]
        self._world.remove(bottle)
