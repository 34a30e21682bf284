"""`compile_ahead`: uses every kernel once, on a tiny world."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from keeneye.animation.humanoid import figure
from keeneye.geometry.material import Material
from keeneye.geometry.mesh import Mesh
from keeneye.geometry.texture import Texture
from keeneye.jit.compile_pool import on_every_core
from keeneye.level.level_map import level_map
from keeneye.mind.guard import Guard
from keeneye.mind.guard.occupancy_map import OccupancyMap
from keeneye.mind.guard.sight_lines import pixels_showing
from keeneye.mind.navigation.grid.voxel_map import NO_CROWD
from keeneye.mind.navigation.map import Map
from keeneye.mind.reactive import Reactive
from keeneye.percepts.eye import Eye, rows_of
from keeneye.percepts.intent import Intent
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.moment import Moment
from keeneye.render.camera import axes_of
from keeneye.render.difference.jobs import KEENNESS, NO_JOBS
from keeneye.render.difference.stimulus import MEASURES, conclude_all
from keeneye.render.motion_colors import encode_motion
from keeneye.scene.lights import LightGrid, PointLight, SunLight
from keeneye.scene.world import World
from keeneye.senses.hearing import Sound, hear
from keeneye.senses.perceive import perceive
from keeneye.senses.see import see
from keeneye.senses.sound.lattice import new_lattice
from keeneye.senses.touch import feel
from keeneye.senses.visibility import visibility
from keeneye.sim.character import Character
from keeneye.sim.simulation import Simulation
from keeneye.spatial.blas import blas_of

_STEPS = 45  # in each third of the rehearsal
_EYE = Eye(size=(48, 36))


def compile_ahead() -> None:
    """Compiles or loads all the machine code that baking, seeing, minds and bodies can need.

    Call it behind a loading screen, or from another thread, and no later frame waits for a kernel.
    The first call on a machine compiles, which is slow, and so uses a process for each core. Later
    calls only load from the cache, as does the first if keeneye's wheel carries the kernels.
    """
    with on_every_core():
        _use_every_kernel()


def _use_every_kernel() -> None:
    world, texture = World(), Texture(np.ones((2, 2, 3)))
    world.add(Mesh.box((9, 9, 1), material=Material(texture=texture)), position=(0, 0, -0.5))
    light = np.ones((1, 1, 1, 3), np.float32)
    world.add_light(
        LightGrid(origin=(0, 0, 0), spacing=(1, 1, 1), ambient=light, directed=light, toward=light)
    )
    person = world.add(figure(), kind="npc", position=(3, 0, 0))
    person.joints()
    box = blas_of(Mesh.box(1))
    box.deformed(*box.geometry[:3])  # as opening a saved mind does
    eye = Eye((0, 0, 1), size=(16, 12))
    for view in see(world, [eye, replace(eye, projection="panorama")]):
        _ = view.points, view.static, view.dynamic, view.color, view.sightings
    seen = visibility(world, eye, person, among=[person])
    _ = seen.difference, seen.breakdown, perceive(world, eye, person)[0].readable
    conclude_all(NO_JOBS, np.zeros((0, 2), MEASURES), np.zeros(1, KEENNESS), rows_of([eye]))
    encode_motion(np.zeros(3, np.float32), eye)
    _rehearse_bake()
    _rehearse_setters()
    rehearse_changes()
    _rehearse_ears()
    posted = Simulation(world)
    posted.add(Guard([(-2, 0, -0.9), (-2, 0, 3)]), (-2, 0, 0))
    posted.step()
    characters = [Simulation(world).add(Reactive(), (0, 0, 0))]
    for _ in rehearse(characters):
        pass


def _rehearse_setters() -> None:
    world = World()
    person = world.add(figure())
    world.move([person.id], [(1, 0, 0)])
    world.pose([person.id], [[np.eye(4)]], joints=["head"])
    world.update(0.1)
    person.teleport((0, 0, 0))


def _rehearse_ears() -> None:
    world = World()
    person = world.add(figure(), kind="npc")
    feel(world, person, "npc")
    hear(world, _EYE, Sound((1, 0, 0), 9))
    new_lattice(2, new_lattice(1))


def _rehearse_bake() -> None:
    """The world is so small that its bake is not cached, which would skip the kernels next time."""
    world = World()
    world.add(Mesh.box((0.6, 0.6, 0.06)), emission=(1, 1, 1))
    crate = world.add(Mesh.box(0.15), position=(0, 0, 0.15))
    world.add_light(PointLight(position=(0, 0, 0.6)))
    world.add_light(SunLight())
    blind = Material(specular=0.04, transmission=0.2, translucency=0.5, clamp=10)
    world.add(Mesh.box((0.3, 0.3, 0.02), material=blind), position=(0, 0, 0.45))
    world.bake_light()
    see(world, _EYE)
    world.remove(crate)
    see(world, _EYE)


def rehearse(characters: Sequence[Character]) -> Iterator[None]:
    """Guards hear, see, chase, lose and look for a thief. It yields after every step.

    What only some of a real `characters` need is left out if none does, as it is slow to compile.
    """
    world = World(ambient=0.5)
    world.add(Mesh.box((16, 16, 0.2)), position=(0, 0, -0.1))
    world.add(Mesh.box((0.2, 3, 3)), position=(2, 3, 1.5))
    world.add(Mesh.box((0.1, 1, 2)), kind="door", position=(3, -2, 1))
    world.add(Mesh.box(0.6), kind="crate", position=(1, -1.5, 0.3))
    treasure = world.add(Mesh.box(0.4), kind="treasure", position=(4, 1, 0.2))
    world.add_light(PointLight(position=(3, 0, 3), intensity=10))
    simulation = Simulation(world)
    thief = simulation.add(_Runner(), (6, 0, 0), kind="player", color=(1, 1, 1), eye=_EYE)
    noisy = Keenness(depth_noise=0.002, velocity_noise=0.2)
    simulation.add(Guard(), (-3, 0, 0), eye=_EYE, keenness=noisy)
    simulation.add(Guard(map=Map()), (0, 3, 0), eye=_EYE)
    if any(isinstance(each.mind, Reactive) for each in characters):
        world.add(Mesh.box(0.6), kind="health", position=(1, -4, 0.3))
        simulation.add(Reactive(), (-3, -4, 0), eye=_EYE)
    for projection in {each._lens.projection for each in characters}:
        _ = see(world, replace(_EYE, projection=projection))[0].points
    _ = visibility(world, _EYE, thief.entity).breakdown, axes_of(rows_of([_EYE]))
    rehearse_mishaps()
    rehearse_changes()
    for step in range(3 * _STEPS):
        if step == _STEPS:
            simulation.remove(thief)
            world.remove(treasure)
        simulation.step()
        yield


def rehearse_changes() -> None:
    """A lamp goes out between two looks, while a foe moves at a watcher's feet."""
    world, eye = World(ambient=0.1), replace(_EYE, position=(0, 0, 1.6))
    world.add(Mesh.box((6, 6, 0.2)), position=(0, 0, -0.1))
    world.add(
        Mesh.box(0.4), kind="npc", position=(0.8, 0, 0.2), velocity=(0, 1, 0), color=(0, 0, 0)
    )
    lamp = world.add_light(PointLight(position=(2, 0, 2), intensity=10))
    world.add_torch(world.entities[1])
    _ = perceive(world, eye, "npc")[0].lamps
    lamp.intensity = 0
    for place in (1, 2):
        world.entities[1].position = 0.8, place / 10, 0.2
        world.update(0.05)
    perceive(world, eye, "npc")


def rehearse_mishaps() -> None:
    """What a map does after a bump, at a shut-in goal and in a jam, which seldom come about."""
    map, here, there = Map(), (0.0, 0.0, 0.0), (1.0, 0.0, 0.0)
    map.bump(there)
    map.points("blocked")
    map._grid.clear_bumps(there)
    map._grid.last_known_along(here, there, 2)
    map._grid.is_barred(here, there)
    (world := World()).add(Mesh.box((4, 4, 0.2)), position=(0, 0, -0.1))
    (known := level_map(world)).bump((0, 1, 1))
    _ = known.state(here), known.points(), known.route(here, there)
    search = OccupancyMap(here, here, 0.0)
    search.spread(known, 1.0, here)
    (percept,) = perceive(world, _EYE, [])
    search.clear(Moment(time=1, percept=percept, position=here), known)
    search.best(known, here, None)
    search.rule_out(there, 1.0)
    search.discount(known, np.array([[*there, 0.5]]))
    pixels_showing(percept, np.array([there]), 0.1)
    map._grid.enclosure(here, there, 0.5)
    map._grid.passing_place(here, there, NO_CROWD, np.array([there]))


class _Runner:
    """Runs a short way, to be heard and seen."""

    def think(self, moment: Moment) -> Intent:
        return Intent(path=((6, 2, 0),), speed=4)
