"""`level_map`: a map that starts with a level's own geometry, as a guard knows its building."""

from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from keeneye.body.body import HUMAN, require
from keeneye.body.body_table import body_table_of
from keeneye.core.arrays import Bools, Doubles, Ints
from keeneye.geometry.mesh import Mesh, surfaces_of
from keeneye.geometry.transform import compose
from keeneye.mind.navigation.grid.level_shapes import LevelShapes
from keeneye.mind.navigation.grid.shared_level import SharedLevel, shared_level
from keeneye.mind.navigation.map import Map
from keeneye.percepts.build import Build
from keeneye.scene.entity_table import EntityTable
from keeneye.scene.world import World
from keeneye.spatial.material_table import SOLID, face_flags
from keeneye.spatial.passable import passable_materials


class _LevelParts(NamedTuple):
    """The entities that a level's map is made from."""

    meshes: list[Mesh]
    poses: Doubles  # (n, 11): position, rotation, scale, and whether it is see-through


class _Surveyed(NamedTuple):
    edits: int  # the table's `level_edits`, when `parts` were last found to be current
    parts: _LevelParts
    levels: dict[Build, SharedLevel]


_surveys: WeakKeyDictionary[EntityTable, _Surveyed] = WeakKeyDictionary()


def level_map(world: World, build: Build | None = None) -> Map:
    """A new map that knows all of a world's level geometry, as it is now.

    Level geometry is every solid mesh that has no kind, no body and no velocity. Glass blocks the
    way, and what bodies pass through does not. Where there is no floor, there is a drop.

    The maps of one level share its walkable ground, so only the first takes time or memory. Each
    keeps what it learns later to itself, and no later change to the world reaches it unseen.

    Args:
        world: The world whose level is mapped.
        build: The body that the map is for. None means `Build()`.
    """
    require("world", world, World)
    require("build", build := HUMAN if build is None else build, Build)
    table = world._table
    with table.lock:
        survey = _surveys.get(table)
        if survey is None or survey.edits != table.level_edits:
            parts = _parts_of(table)
            same = survey is not None and _are_equal(survey.parts, parts)
            levels = survey.levels if survey and same else {}
            survey = _surveys[table] = _Surveyed(table.level_edits, parts, levels)
        if (level := survey.levels.get(build)) is None:
            level = survey.levels[build] = shared_level(build, _shapes_of(survey.parts))
    return Map._of_level(level)


def level_mapper(world: World) -> Callable[[], Map]:
    """Notes the level as it is now, and returns the slow part of `level_map` for any thread."""
    with world._table.lock:
        parts = _parts_of(world._table)
    return lambda: Map._of_level(shared_level(HUMAN, _shapes_of(parts)))


def _parts_of(table: EntityTable) -> _LevelParts:
    rows = np.flatnonzero(table.states["has_kind"][: table.used] == 0)
    states, bodies = table.states[rows], body_table_of(table).slots
    still = ~(states["velocity"].any(axis=1) | states["angular_velocity"].any(axis=1))
    ids, identities = states["id"].tolist(), table.identities[rows].tolist()
    chosen = [
        at
        for at in np.flatnonzero(still).tolist()
        if ids[at]
        and isinstance(identities[at].model, Mesh)
        and not (ids[at] in table.passable or ids[at] in bodies)
    ]
    chosen.sort(key=ids.__getitem__)
    columns = states["position"], states["rotation"], states["scale"], states["opacity"] < SOLID
    return _LevelParts([identities[at].model for at in chosen], np.column_stack(columns)[chosen])


def _are_equal(one: _LevelParts, other: _LevelParts) -> bool:
    return one.meshes == other.meshes and np.array_equal(one.poses, other.poses)


def _shapes_of(parts: _LevelParts) -> LevelShapes:
    numbers: dict[Mesh, int] = {}
    vertices, faces = [np.zeros((0, 3), np.float32)], [np.zeros((0, 3), np.int32)]
    clear, first = [np.zeros(0, np.bool_)], 0
    for mesh in dict.fromkeys(parts.meshes):
        blocking, see_through = _blocking_faces(mesh)
        if len(blocking):
            numbers[mesh] = len(numbers)
            vertices.append(mesh.vertices)
            faces.append(blocking + np.int32(first))
            clear.append(see_through)
            first += len(mesh.vertices)
    poses = parts.poses[[mesh in numbers for mesh in parts.meshes]]
    return LevelShapes(
        np.concatenate(vertices),
        np.concatenate(faces),
        np.concatenate(clear),
        np.cumsum([len(each) for each in faces[1:]], dtype=np.int32),
        np.array([numbers[mesh] for mesh in parts.meshes if mesh in numbers], np.int32),
        compose(poses[:, :3], poses[:, 3:7], poses[:, 7:10])[:, :3],
        poses[:, 10] > 0,
    )


def _blocking_faces(mesh: Mesh) -> tuple[Ints, Bools]:
    """The faces that stop a body, and whether a line of sight may pass through each of them."""
    surfaces = surfaces_of(mesh)
    flags = face_flags(surfaces)
    passable = np.repeat(passable_materials(mesh), [len(each.faces) for each in surfaces])
    blocks = flags.solid | (flags.clear & ~passable)
    return mesh.faces[blocks], (~flags.solid | flags.cutout | flags.sky)[blocks]
