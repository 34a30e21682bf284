"""A few seconds in a tiny yard in which everything happens, so that every kernel is ready."""

from collections.abc import Iterator

from keeneye.geometry.mesh import Mesh
from keeneye.mind.guard import Guard
from keeneye.percepts.eye import Eye
from keeneye.percepts.keenness import Keenness
from keeneye.scene.lights import PointLight
from keeneye.scene.world import World
from keeneye.sim.game.player import BODY, Player
from keeneye.sim.game.turns import Staggered

_STEPS = 45  # of each act


def rehearse() -> Iterator[None]:
    """A guard hears, sees, chases, loses and looks for a thief. It yields after every step."""
    world = World(ambient=0.5)
    world.add(Mesh.box((16, 16, 0.2)), position=(0, 0, -0.1))
    world.add(Mesh.box((0.2, 3, 3)), position=(2, 3, 1.5))
    world.add(Mesh.box((0.1, 1, 2)), kind="door", position=(3, -2, 1))
    world.add(Mesh.box(0.4), kind="treasure", position=(4, 1, 0.2))
    world.add_light(PointLight(position=(3, 0, 3), intensity=10))
    simulation, player = Staggered(world), Player(180)
    thief = simulation.add(player, (6, 0, 0), color=(1, 1, 1), **BODY)
    keenness, eye = Keenness(depth_noise=0.002, velocity_noise=0.2), Eye(size=(48, 36))
    for place in ((-3, 0, 0), (0, 3, 0)):
        simulation.add(Guard(), place, kind="guard", eye=eye, keenness=keenness, targets="player")
    player.right, player.running = 1.0, True
    for step in range(3 * _STEPS):
        if step == _STEPS // 3:
            player.right = 0.0
        if step == _STEPS:
            simulation.remove(thief)
            world.remove(next(each for each in world.entities if each.kind == "treasure"))
        simulation.step()
        yield
