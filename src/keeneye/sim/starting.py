"""Chooses where someone starts in a level that does not say."""

import numpy as np

from keeneye.errors import InputError
from keeneye.geometry.arrays import Doubles, Triple
from keeneye.geometry.material import Material
from keeneye.geometry.mesh import Mesh
from keeneye.percepts.eye import Eye, Eyes
from keeneye.scene.world import Spawn, World
from keeneye.senses.see import see
from keeneye.sim.standing import EYE_HEIGHT, has_headroom, standing_room
from keeneye.sim.viewpoint import find_viewpoint

_FLOORS_TRIED = 256
_RAYS = 64  # in a ring
_AS_GOOD = 0.97  # of the best place's share of fronts


def place_to_start(world: World, seed: int) -> Spawn:
    """A spawn, else a place inside the level, else one on open ground."""
    if world.spawns:
        return world.spawns[seed % len(world.spawns)]
    heads = np.array([*places_inside(world), *over_floors(world)]).reshape(-1, 3)
    if not len(heads) or not (clear := has_headroom(world, heads)).any():
        raise InputError(
            "there is no floor with room to stand on; check the level with `keeneye look`, "
            "or give a character's position in a scene file"
        )
    x, y, z = heads[clear.argmax()].tolist()
    return Spawn((x, y, z - EYE_HEIGHT), find_viewpoint(world, Eye(), position=(x, y, z)).yaw)


def places_inside(world: World) -> Doubles:
    """Places (n, 3) for an eye, the roomiest first, or none if the level has no inside.

    One can stand on a roof or behind a wall, but only inside are there fronts all round.
    """
    # A mirror reverses the winding.
    parts = (e.triangles()[:, :: -1 if np.prod(e.scale) < 0 else 1] for e in world.entities)
    triangles = np.concatenate([np.zeros((0, 3, 3)), *parts])
    if not len(heads := np.array(standing_room(world, triangles)).reshape(-1, 3)):
        return heads
    corners, faces = triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3)
    depths = []
    for one_sided in (False, True):
        model = World()
        model.add(Mesh(corners, faces, material=Material(one_sided=one_sided)))
        ring = see(model, Eyes(heads, fov=360, size=(_RAYS, 1), projection="panorama")).depth
        below = see(model, Eyes(heads, (0, 0, -1), fov=1, size=(1, 1))).depth
        depths.append(np.hstack([ring[:, 0], below[:, 0]]))
    fronts = np.isfinite(depths[0]) & (depths[1] <= depths[0] + 1e-3)
    shares = fronts[:, :-1].mean(axis=1) * fronts[:, -1]
    inside: Doubles = heads[shares >= _AS_GOOD * shares.max()]
    return inside


def over_floors(world: World) -> list[Triple]:
    """Places for an eye over level faces that are taken by area, the most typical first."""
    triangles = world.triangles()
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    areas = np.abs(normals[:, 2]) * (np.abs(normals[:, 2]) > 0.9 * np.linalg.norm(normals, axis=1))
    if not areas.any():
        return []
    random = np.random.default_rng(0)
    floors = random.choice(triangles, _FLOORS_TRIED, p=areas / areas.sum())
    feet = np.einsum("ij,ijk->ik", random.dirichlet((1, 1, 1), len(floors)), floors)
    # Height counts for more than breadth, so that the ground is preferred to a roof.
    oddness = np.linalg.norm((feet - np.median(feet, axis=0)) * (1, 1, 20), axis=1)
    return [(x, y, z + EYE_HEIGHT) for x, y, z in feet[oddness.argsort()].tolist()]
