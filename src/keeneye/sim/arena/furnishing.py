"""Spawns and pickups for a level that lacks them, on floor that can be walked between."""

import math

import numpy as np

from keeneye.errors import InputError
from keeneye.geometry.arrays import Doubles
from keeneye.mind.reactive.ground import Ground
from keeneye.mind.reactive.sight import Sight
from keeneye.percepts.eye import Eye, Eyes
from keeneye.percepts.moment import Moment
from keeneye.scene.world import Spawn, World
from keeneye.senses.see import see
from keeneye.sim.arena.level import add_pickup
from keeneye.sim.standing import EYE_HEIGHT, has_headroom, standing_room

_LOOKS = 200
_PICKUPS = 5  # of each kind that is missing
_APART = 1.5  # metres between any two places
_ELBOW_ROOM = 0.6  # metres from any wall
_TRIES = 256  # points of an open level's floor


def furnish(world: World, characters: int, random: np.random.Generator) -> None:
    """Adds spawns until there are `characters` of them, and each kind of pickup that is missing.

    A level with little floor gets fewer.
    """
    missing = [kind for kind in ("health", "ammo") if all(e.kind != kind for e in world.entities)]
    if not missing and len(world.spawns) >= characters:
        return
    taken = [np.array(spawn.position) for spawn in world.spawns]
    floor = stroll(world, taken[0] if taken else _foothold(world, random), random)
    wanted = [*missing, *["spawn"] * (characters - len(world.spawns)), *missing * (_PICKUPS - 1)]
    for kind in (
        wanted if taken else ["spawn", *wanted[: len(missing)], *wanted[len(missing) + 1 :]]
    ):
        # The farthest from all that is placed already.
        gaps = np.linalg.norm(floor[:, None] - np.reshape(taken, (-1, 3)), axis=2)
        gaps = gaps.min(axis=1, initial=math.inf)
        if gaps.max() < _APART:
            return
        taken.append(floor[gaps.argmax()])
        x, y, z = taken[-1].tolist()
        if kind == "spawn":
            world.spawns.append(Spawn((x, y, z), random.uniform(-180, 180)))
        else:
            add_pickup(world, kind, (x, y, z))


def _foothold(world: World, random: np.random.Generator) -> Doubles:
    """The roomiest place indoors, or else a place at the commonest height of open floor."""
    triangles, up = world.triangles(), np.array([0, 0, EYE_HEIGHT])
    if inside := standing_room(world, triangles):
        return np.asarray(inside[0] - up)
    areas = np.abs(np.cross(*(triangles[:, 1:] - triangles[:, :1]).swapaxes(0, 1))[:, 2])
    if areas.any():
        chosen = random.choice(triangles, _TRIES, p=areas / areas.sum())
        feet = np.einsum("ij,ijk->ik", random.dirichlet((1, 1, 1), _TRIES), chosen)
        feet = feet[has_headroom(world, feet + up)]
        for index in np.argsort(np.abs(feet[:, 2:] - feet[:, 2]).sum(axis=1))[:16]:
            place: Doubles = feet[index]
            if all(_look(world, place, yaw).room.max() > _APART for yaw in (0, 120, 240)):
                return place
    raise InputError("this level has no floor with room to walk on; check its scale and up axis")


def stroll(world: World, start: Doubles, random: np.random.Generator) -> Doubles:
    """The places (n, 3) of a random walk, each step of which is over floor that was seen."""
    places = [start]
    for _ in range(_LOOKS):
        ground = _look(world, places[-1], random.uniform(-180, 180))
        if ground.room.max() > _APART:
            ray = int(random.choice(np.flatnonzero(ground.room > _APART)))
            place = ground.place(ray, random.uniform(0.5, min(ground.room[ray] - 0.5, 8.0)))
            head = place + np.array([0, 0, EYE_HEIGHT])
            if has_headroom(world, head[None])[0]:
                below = see(world, Eye(tuple(head), (0, 0, -1), fov=1, size=(1, 1)))[0].depth
                places.append(head - (0, 0, float(below[0, 0])))
    feet = np.array(places)
    waists = Eyes(feet + np.array([0, 0, 1.0]), fov=360, size=(32, 1), projection="panorama")
    roomy = see(world, waists).depth.min(axis=(1, 2)) > _ELBOW_ROOM
    return feet[roomy] if roomy.any() else feet


def _look(world: World, feet: Doubles, yaw: float) -> Ground:
    (x, y, z), turn = feet.tolist(), math.radians(yaw)
    eye = Eye((x, y, z + EYE_HEIGHT), (math.cos(turn), math.sin(turn), -0.5), size=(96, 72))
    percept = see(world, eye)[0].percept(channels=("static",))
    return Sight(Moment(time=0, percept=percept, position=(x, y, z), yaw=yaw), ()).ground
