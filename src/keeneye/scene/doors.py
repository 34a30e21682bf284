"""Which door a character can reach, and the way that each door opens and shuts."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from keeneye.animation.rig import Rig
from keeneye.core.arrays import Doubles, Quaternion, Triple
from keeneye.geometry import transform
from keeneye.geometry.mesh import Mesh
from keeneye.percepts.build import Build
from keeneye.scene.entity import Entity
from keeneye.scene.entity_table import EntityList, EntityTable

_REACH = 1.5  # metres from the side of a character's body to the door
_AIM = 0.75  # metres that the point aimed at may miss the door by
_OPENER = 2.0  # metres from the point that a door swings away from, to the feet of its opener
_SECONDS = 0.6
_WIDEST_LEAF = 1.6  # metres: a wider door is raised, since it would sweep the room
_LIP = 0.05  # metres of a sliding door that stay in sight
_UP = np.array([0.0, 0.0, 1.0])


@dataclass
class _Door:
    """A door that slides by `shift`, or swings by `swing` degrees about `hinge`, from its start."""

    entity: Entity
    position: Doubles
    rotation: Quaternion
    corners: Doubles  # (n, 3), at the start
    started_open: bool
    shift: Doubles
    hinge: Doubles
    swing: float = 0.0
    progress: float = 0.0  # 0..1, away from the start
    goal: float = 0.0
    moving: bool = False

    @cached_property
    def sphere(self) -> tuple[list[float], float]:
        """The centre and radius of one that holds the box of `corners`."""
        low, high = self.corners.min(axis=0), self.corners.max(axis=0)
        return ((low + high) / 2).tolist(), math.dist(low, high) / 2


class Doors:
    """The doors of one world that have been opened or shut."""

    def __init__(self, entities: dict[int, Entity], table: EntityTable) -> None:
        self._entities, self._table = entities, table  # the world's own; the first is by id
        self._doors: dict[int, _Door] = {}
        self._listing: EntityList | None = None  # from which `_near` has listed the doors

    def work(
        self, door: Entity, opens: bool, opener: Triple | None, *, at_once: bool = False
    ) -> list[tuple[str, Entity]]:
        """Opens or shuts a door. Returns "opened", "shut" or "locked" for each leaf concerned."""
        if bool(door.properties.get("open")) == opens:
            return []
        if opens and door.properties.get("locked"):
            return [("locked", door)]
        leaves = self.leaves_of(door)
        worker = 0 if opener is None else self._figure_at(opener)
        for leaf in leaves:
            self._start(leaf, opens, opener)
            self._table.keep(leaf.id, worker)
        if at_once:
            self.move(_SECONDS)
        return [("opened" if opens else "shut", leaf) for leaf in leaves]

    def leaves_of(self, door: Entity) -> list[Entity]:
        """The door, and those that move with it."""
        if _is_quake(door) and (team := door.properties.get("team")):
            return [each for each in self._all() if each.properties.get("team") == team]
        return [door]

    def move(self, seconds: float) -> None:
        """Advances the doors that are opening or shutting."""
        for entity_id, door in list(self._doors.items()):
            if door.moving:
                most = seconds / _SECONDS
                change = min(max(door.goal - door.progress, -most), most)
                door.progress = door.goal if abs(change) < most else door.progress + change
                door.moving = door.progress != door.goal
                _pose(door, change / seconds if door.moving else 0.0)
                if door.progress == door.goal == 0:
                    del self._doors[entity_id]

    def shut_pose(self, entity_id: int) -> tuple[Doubles, Quaternion, Doubles] | None:
        """A door's position, rotation and triangles when it is shut; None if it has none."""
        entity = self._entities[entity_id]
        if not len(entity.triangles()):
            return None
        door = self._doors.get(entity_id) or _planned(entity, None)
        position, turn, _ = _moved(door, float(door.started_open))
        corners = (door.corners - door.position) @ transform.rotation_matrix(turn).T + position
        x, y, z, w = transform.multiply(turn, door.rotation).tolist()
        return np.array(position), (x, y, z, w), corners.reshape(-1, 3, 3)

    def release(self, entity_id: int) -> None:
        """Lets go of an entity that is being removed."""
        self._doors.pop(entity_id, None)

    def in_reach(self, feet: Triple, build: Build, at: Triple | None) -> Entity | None:
        """The door in reach that is nearest to `at`, or to the body. Its doorway counts too."""
        chest = np.add(feet, _UP * build.height / 2)
        best, least = None, math.inf if at is None else _AIM
        for door in self._near(chest, _REACH + build.radius):
            places = [door.triangles().reshape(-1, 3)]
            if door.id in self._doors:
                places.append(self._doors[door.id].corners)
            if len(places[0]) and min(_gap(chest, p) for p in places) <= _REACH + build.radius:
                miss = min(_gap(chest if at is None else np.array(at), each) for each in places)
                if miss < least:
                    best, least = door, miss
        return best

    def _figure_at(self, point: Triple) -> int:
        """The id of the nearest figure or body that stands about there, or 0."""
        table = self._table
        states = table.states[: table.used]
        gaps = np.linalg.norm(states["position"] - point, axis=1)
        near = sorted(np.flatnonzero(gaps < _OPENER).tolist(), key=gaps.__getitem__)
        ids = [(int(states["id"][row]), table.walkers[row]) for row in near]
        return next((each for each, walks in ids if each and (walks or each in table.figures)), 0)

    def _all(self) -> list[Entity]:
        return [self._entities[each] for each in sorted(self._table.doors)]

    def _near(self, point: Doubles, reach: float) -> list[Entity]:
        """At least the doors whose boxes, or those of their doorways, are within `reach`."""
        table = self._table
        if self._listing is not table.listing():
            self._listing, doors = table.listing(), self._all()
            self._rows = np.array([table.rows[each.id] for each in doors], np.int64)
            self._radii = np.array([_radius_of(each.model) for each in doors])
        states = table.states.take(self._rows)
        # A box reaches √3 times as far as the sphere that it holds.
        radii = math.sqrt(3) * self._radii * np.abs(states["scale"]).max(axis=1, initial=0)
        near = ~(np.linalg.norm(states["position"] - point, axis=1) > reach + radii)
        ids = set(states["id"][near].tolist())
        place, spheres = point.tolist(), ((i, *door.sphere) for i, door in self._doors.items())
        ids.update(i for i, centre, radius in spheres if math.dist(place, centre) <= reach + radius)
        return [self._entities[each] for each in sorted(ids & table.doors)]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_listing": None}

    def _start(self, entity: Entity, opens: bool, opener: Triple | None) -> None:
        if entity.id not in self._doors and len(entity.triangles()):
            self._doors[entity.id] = _planned(entity, opener)
        if door := self._doors.get(entity.id):
            door.goal, door.moving = float(opens != door.started_open), True
        entity.properties["open"] = opens


def _radius_of(model: Mesh | Rig) -> float:
    """How far it reaches from its origin. A rig may be posed anywhere."""
    if isinstance(model, Rig):
        return 1e30
    return float(np.linalg.norm(model.vertices, axis=1).max(initial=0)) * 1.001


def _gap(point: Doubles, corners: Doubles) -> float:
    return math.dist(point, point.clip(corners.min(axis=0), corners.max(axis=0)))


def _is_quake(entity: Entity) -> bool:
    return str(entity.properties.get("classname")).lower() == "func_door"


def _planned(entity: Entity, opener: Triple | None) -> _Door:
    """Chooses from a door's shape whether it slides, rises or swings."""
    triangles, position = entity.triangles(), np.array(entity.position)
    corners, started_open = triangles.reshape(-1, 3), bool(entity.properties.get("open"))
    door = _Door(entity, position, entity.rotation, corners, started_open, 0 * _UP, position)
    across = facing_of(triangles)
    along = np.cross(_UP, across)
    width, thickness, height = (float(np.ptp(corners @ axis)) for axis in (along, across, _UP))
    if _is_quake(entity):
        direction = _quake_direction(entity)
        door.shift = direction * max(float(np.ptp(corners @ direction)) - _LIP, 0.0)
    elif height < min(width, thickness):  # a hatch
        door.shift = along * max(width - _LIP, 0.0)
    elif width > _WIDEST_LEAF or thickness > width / 2:
        door.shift = _UP * height
    else:
        # It swings away from the opener, about the end nearer to its origin. With the hinge on the
        # opener's side of the leaf, none of its thickness is left in the doorway.
        if opener is not None and across @ (corners.mean(axis=0) - opener) < 0:
            across = -across
        ends = (corners - position) @ along
        if ends.max() < -ends.min() - 1e-4:
            along, ends = -along, -ends
        door.hinge = position + along * ends.min() + across * ((corners - position) @ across).min()
        door.swing = 90.0 * float(np.cross(along, across)[2])
    return door


def facing_of(triangles: Doubles) -> Doubles:
    """The level direction that most of the door's area faces, toward +X if either way would do."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    x, y = normals[:, 0], normals[:, 1]
    # Doubling the angles makes opposite faces agree.
    angle = np.angle((np.hypot(x, y) * np.exp(2j * np.arctan2(y, x))).sum()) / 2
    return np.array([math.cos(angle), math.sin(angle), 0.0]).round(15)


def _quake_direction(entity: Entity) -> Doubles:
    """Its key "angle" is a yaw, or -1 for up and -2 for down."""
    try:
        angle = float(entity.properties.get("angle", 0))
    except (TypeError, ValueError):
        angle = 0.0
    if angle in (-1, -2):
        return _UP if angle == -1 else -_UP
    return np.array(transform.heading(angle if math.isfinite(angle) else 0.0))


def _moved(door: _Door, progress: float) -> tuple[Triple, Quaternion, tuple[float, float]]:
    """The door's position at `progress`, its turn from the start, and its arm from the hinge.

    NumPy would take ten times as long, for each door on each step.
    """
    angle = math.radians(door.swing * progress)
    cos, sin, (x, y, z) = math.cos(angle), math.sin(angle), door.position.tolist()
    (hinge_x, hinge_y, _), (east, north, up) = door.hinge.tolist(), door.shift.tolist()
    arm = cos * (x - hinge_x) - sin * (y - hinge_y), sin * (x - hinge_x) + cos * (y - hinge_y)
    if progress:
        x, y = hinge_x + arm[0] + east * progress, hinge_y + arm[1] + north * progress
    return (x, y, z + up * progress), (0.0, 0.0, math.sin(angle / 2), math.cos(angle / 2)), arm


def _pose(door: _Door, rate: float) -> None:
    """Puts the entity at `door.progress`, which is changing by `rate` a second."""
    entity, (position, (_, _, sin, cos), arm) = door.entity, _moved(door, door.progress)
    (x, y, z, w), (east, north, up) = door.rotation, door.shift.tolist()
    spin = math.radians(door.swing)
    entity.position = position
    entity.rotation = cos * x - sin * y, cos * y + sin * x, cos * z + sin * w, cos * w - sin * z
    entity.velocity = (east - arm[1] * spin) * rate, (north + arm[0] * spin) * rate, up * rate
    entity.angular_velocity = 0.0, 0.0, door.swing * rate
