"""An environment's level: loading it, copying it cheaply, the built-in court, and goals."""

import copy
import math
import os
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np

from keeneye.adapters.rl.floor import EpisodeFloor
from keeneye.body.body_table import BodyTable
from keeneye.core.arrays import Doubles, Triple
from keeneye.core.errors import InputError
from keeneye.percepts.eye import Eye
from keeneye.samples.maze.level import Maze
from keeneye.scene.entity import Entity
from keeneye.scene.lights import LightGrid, SunLight
from keeneye.scene.world import World
from keeneye.scenefile.build_world import LoadedScene, read_scene
from keeneye.scenefile.load_options import checked_options, checked_trust
from keeneye.scenefile.loading import checked_path
from keeneye.scenefile.preview_lights import add_preview_lights
from keeneye.senses.see import see

LevelSource: TypeAlias = World | str | os.PathLike[str] | None
_SIDE = 20.0  # metres
_THICKNESS = 0.4
# The two ends of each wall.
_WALLS = (
    ((0, 0), (_SIDE, 0)),
    ((0, _SIDE), (_SIDE, _SIDE)),
    ((0, 0), (0, _SIDE)),
    ((_SIDE, 0), (_SIDE, _SIDE)),
    ((4, 4), (9, 4)),
    ((4, 4), (4, 8)),
    ((13, 0), (13, 6)),
    ((16, 9), (_SIDE, 9)),
    ((8, 9), (8, 12)),
    ((8, 12), (12, 12)),
    ((0, 13), (4, 13)),
    ((7, 16), (7, _SIDE)),
    ((12, 16), (16, 16)),
    ((16, 13), (16, 16)),
)
_REACH = 1.2  # metres from the body's axis, at any of the hand heights
_HANDS = (0.4, 1.0, 1.6)  # metres above the feet: under a table, and over its edge
_TOUCHING = 1e-3  # metres


def read_level(level: LevelSource, map: str | None, trust: bool) -> LoadedScene | None:
    """Loads or copies `level` for the caller alone. Returns None if it is None."""
    if level is None or isinstance(level, World):
        if map is not None:
            raise InputError("map chooses among the levels of a PK3 or folder; give that as level")
        return None if level is None else LoadedScene(copy_of(level))
    if not isinstance(level, str | os.PathLike):
        raise InputError(f"level must be a path or a keeneye.World, not {type(level).__name__}")
    scene = read_scene(checked_path(level), checked_options(map=map), checked_trust(trust))
    add_preview_lights(scene.world)
    return scene


def copy_of(world: World) -> World:
    """An independent copy that shares the meshes and their hierarchies with `world`.

    An entity that has a body in `world` stands still in the copy.
    """
    table = world._table
    table.catch_up()
    grids = [each for each in world._lights if isinstance(each, LightGrid)]
    shared = [world.sky, *world.fog, *grids, *table.identities]
    copies: dict[int, Any] = {id(each): each for each in shared} | {id(table.animator): None}
    copies |= {id(each.properties): dict(each.properties) for each in world.entities}
    twin = copy.deepcopy(world, copies)
    twin._table.walkers[:] = False
    if isinstance(table.animator, BodyTable):
        for entity in map(twin.entity, table.animator.slots):
            entity.velocity = entity.angular_velocity = (0, 0, 0)
    return twin


def cleared(world: World, kinds: Collection[str] = ()) -> World:
    """A copy in which nothing moves, without these kinds or unlocked doors."""
    world = copy_of(world)
    for entity in world.entities:
        opens = entity.kind == "door" and not entity.properties.get("locked")
        if opens or entity.kind in kinds:
            world.remove(entity)
        else:
            entity.velocity = entity.angular_velocity = (0, 0, 0)
    return world


def court() -> World:
    """The default level of Gather and of hide and seek. A low sun casts long shadows."""
    walls = np.array(_WALLS) + np.array([[-_THICKNESS / 2], [_THICKNESS / 2]])
    world = Maze(walls, (11.0, 8.0, 0.0), (11.0, 8.0, 0.0)).world()
    for light in world.lights:
        world.remove_light(light)
    world.ambient = (0.2, 0.23, 0.3)
    world.add_light(SunLight(direction=(0.6, 0.45, -0.66), intensity=0.9, color=(1, 0.93, 0.82)))
    return world


class Goal:
    """An entity's current bounding box. It is reached when near, with nothing in the way."""

    def __init__(self, entity: Entity) -> None:
        corners = entity.triangles().reshape(-1, 3)
        corners = corners if len(corners) else np.array([entity.position])
        self.label = f"the {entity.kind} at {tuple(round(x, 2) for x in entity.position)}"
        self._low, self._high = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()

    def is_reached(self, world: World, feet: Doubles, owner: int = 0) -> bool:
        """Whether the entity `owner`, standing at `feet`, reaches it."""
        x, y, z = feet.tolist()
        if math.dist((x, y), self._nearest((x, y, z))[:2]) > _REACH:
            return False
        return any(self._is_reachable_from(world, (x, y, z + height), owner) for height in _HANDS)

    def approaches(self, world: World, floor: EpisodeFloor) -> list[int]:
        """The places from which it is reached."""
        level = floor.places[:, :2]
        gaps = np.linalg.norm(level - level.clip(self._low[:2], self._high[:2]), axis=1)
        near = np.flatnonzero(gaps <= _REACH).tolist()
        return [each for each in near if self.is_reached(world, floor.places[each])]

    def _nearest(self, point: Triple) -> Triple:
        x, y, z = map(min, map(max, point, self._low), self._high)
        return x, y, z

    def _is_reachable_from(self, world: World, hand: Triple, owner: int) -> bool:
        x, y, z = self._nearest(hand)
        if (gap := math.dist(hand, (x, y, z))) > _REACH or gap < _TOUCHING:
            return gap <= _REACH
        ray = Eye(hand, (x - hand[0], y - hand[1], z - hand[2]), fov=1, size=(1, 1), owner=owner)
        return bool(see(world, ray, threads=1).depth[0, 0, 0] >= gap - _TOUCHING)


def goals_in(world: World, kind: str, floor: EpisodeFloor) -> tuple[list[Goal], list[int]]:
    """The entities of this kind, and the places from which any is reached."""
    goals = [Goal(each) for each in world.entities if each.kind == kind]
    places = [place for goal in goals for place in goal.approaches(world, floor)]
    if goals and not places:
        raise InputError(
            f"{goals[0].label} cannot be walked to from the start; bodies do not jump, "
            "and keep off drops"
        )
    return goals, places
