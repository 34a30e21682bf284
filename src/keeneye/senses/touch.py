"""Touch: who has been in contact with whom, over a short time.

One who feels is an upright cylinder. One who is felt is a cylinder too, or the triangles of a
model, or both. Neither need be solid.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from keeneye.core import checks
from keeneye.core.arrays import Bools, Doubles, Longs, Record, Records, Triple
from keeneye.core.errors import InputError
from keeneye.jit.kernel import entry, i64, kernel, subroutine
from keeneye.jit.simd import lane, splat
from keeneye.jit.vec3 import dot3, minus3, plus3, scale3, triple_of, unit3
from keeneye.jit.vec3x8 import splat3
from keeneye.percepts.cue import Cue
from keeneye.percepts.evidence import kind_code
from keeneye.percepts.kinds import checked_kinds, refuse_slips
from keeneye.percepts.moment import TOUCH_RADIUS, TOUCH_STRENGTH
from keeneye.scene.entity import Entity
from keeneye.scene.snapshot import Snapshot, snapshot_of
from keeneye.scene.world import World, member_id
from keeneye.spatial.blas import geometry_at
from keeneye.spatial.cylinder_overlap import nearest_to_axis
from keeneye.spatial.point_hash import PointHash, hash_points, hash_scratch, list_near
from keeneye.spatial.ray_query import LIGHT, RayQuery, rays_from, trace
from keeneye.spatial.tlas import CLEAR_LAYER, SOLID_LAYER, centre_of, scaled_and_rotated, tlas_at

CYLINDER = np.dtype(
    [("id", "i8"), ("feet", "f8", 3), ("radius", "f8"), ("height", "f8"), ("move", "f8", 3)]
)
# "feeler" is an index of those that were given, "other" is an id, and "position" is its middle.
CONTACT = np.dtype([("feeler", "i8"), ("other", "i8"), ("position", "f8", 3)])

REACH = 0.1  # metres of gap across which a game's own bodies touch, whose shapes are not known

_FIGURE_RADIUS = 0.3  # metres, as of a `Build`
# Bodies move in turn, so one may have walked on since it was bumped. The gap is widened by the
# shorter of their two moves, up to this many metres.
_MOST_LAG = 0.2
_LONGEST_SWEEP = 8.0  # metres of a move that are followed back
_CELL = 4.0  # metres


class TouchScratch(NamedTuple):
    cylinders: Records  # of each feeler, and then a spare
    feet: Doubles  # (feelers, 3)
    hashed: Longs
    triangle: Doubles  # (3, 3)
    contacts: Records


class Feelers(NamedTuple):
    scratch: TouchScratch
    grid: PointHash
    gap: float  # metres across which a touch is felt
    farthest: float  # the most that any of them could feel from its axis
    obstacles: int  # the address of a TLAS


def feel(
    world: World,
    feeler: Entity | int,
    targets: Any,
    *,
    seconds: float = 0.0,
    reach: float = REACH,
) -> list[Cue]:
    """Returns a cue at each target that an entity is touching, for `Suspicion.update(touches=)`.

    A figure is an upright cylinder of radius 0.3 m, with its limbs. Nobody is felt through a wall.

    Args:
        world: The world that they are in.
        feeler: The entity that feels, or its id.
        targets: The kinds that it feels; or a `Suspicion`, whose foes it feels.
        seconds: How far back to look, >= 0: the time since the last call. Each is taken back along
            its velocity, so a brush between two calls is felt.
        reach: The gap across which a touch is felt, in metres, 0 to 10.
    """
    if not isinstance(world, World):
        raise InputError(f"world must be a keeneye.World, not {type(world).__name__}")
    seconds, reach = checks.number("seconds", seconds, 0), checks.number("reach", reach, 0, 10)
    own = np.array(
        [member_id(world, feeler if isinstance(feeler, Entity) else world.entity(feeler))], np.int32
    )
    if sought := getattr(targets, "_sought", None):
        kinds: Iterable[str] = sought.foes
    else:
        refuse_slips("targets", kinds := checked_kinds("targets", targets), world._table.kinds)
    snapshot = snapshot_of(world)
    found = contacts_in(snapshot, Cast.of(snapshot, own, kinds), seconds, reach)
    return [touch_at(place) for place in sorted(found["position"].tolist())]


def touch_at(place: Any) -> Cue:
    return Cue(place, TOUCH_STRENGTH, radius=TOUCH_RADIUS, cause="touch")


def touch_scratch(feelers: int, contacts: int) -> TouchScratch:
    cylinders, feet = np.empty(feelers + 1, CYLINDER), np.empty((feelers, 3))
    found = np.empty(contacts, CONTACT)
    return TouchScratch(cylinders, feet, hash_scratch(feelers), np.empty((3, 3)), found)


class Cast(NamedTuple):
    """Rows of a snapshot. It serves for as long as the snapshots' `kind_codes` is the same."""

    feelers: Longs  # -1 for one that is not there
    others: Longs
    is_figure: Bools  # by row

    @classmethod
    def of(cls, snapshot: Snapshot, feelers: Any, kinds: Iterable[str]) -> "Cast":
        ids = snapshot.frame.ids
        rows = np.where(np.isin(feelers, ids), ids.searchsorted(feelers), -1)
        others = np.flatnonzero(np.isin(snapshot.kind_codes[:, 1], list(map(kind_code, kinds))))
        return cls(rows, others, np.isin(ids, snapshot.figures))


def contacts_in(snapshot: Snapshot, cast: Cast, seconds: float, reach: float) -> Records:
    """Those of the last `seconds`, between entities that the game moves."""
    room = 16
    while True:
        scratch = touch_scratch(len(cast.feelers), room)
        if (count := _feel_in_frame(snapshot.frame.tlas, *cast, seconds, reach, scratch)) <= room:
            return scratch.contacts[:count]
        room = count


@kernel
def _length(span: Triple) -> float:
    return math.sqrt(dot3(span, span))


@kernel
def shape(
    cylinder: Record, state: Record, feet: Triple, size: tuple[float, float], seconds: float
) -> None:
    """Makes it that of an entity. `size` is its radius and height."""
    move = scale3(triple_of(state["velocity"]), seconds)
    move = scale3(move, _LONGEST_SWEEP / max(_length(move), _LONGEST_SWEEP))
    cylinder["id"], cylinder["radius"], cylinder["height"] = state["id"], size[0], size[1]
    for axis in range(3):
        cylinder["feet"][axis], cylinder["move"][axis] = feet[axis], move[axis]


@subroutine
def _shape_model(cylinder: Record, instance: Record, is_figure: bool, seconds: float) -> None:
    """A figure's axis is at its origin, since its box sways with its limbs."""
    low, high = triple_of(instance["bounds"]), triple_of(instance["bounds"][3:])
    (x, y, _), (wide, deep, tall) = triple_of(instance["position"]), minus3(high, low)
    radius = min(_FIGURE_RADIUS, tall / 3) if is_figure else min(wide, deep) / 2
    if not (is_figure and low[0] <= x <= high[0] and low[1] <= y <= high[1]):
        x, y, _ = centre_of(instance)
    shape(cylinder, instance, (x, y, low[2]), (radius, tall), seconds)


@kernel
def _meets_cylinder(body: Record, feet: Triple, gap: float, other: Record) -> bool:
    x, y, z = minus3(triple_of(other["feet"]), feet)
    is_level = -other["height"] - 0.02 <= z <= body["height"] + 0.02
    return bool(is_level and _length((x, y, 0.0)) <= body["radius"] + other["radius"] + gap)


@subroutine
def _meets_model(body: Record, feet: Triple, gap: float, other: Record, triangle: Doubles) -> bool:
    reach, half = body["radius"] + gap, body["height"] / 2 + 0.02
    middle, bounds = (feet[0], feet[1], feet[2] + body["height"] / 2), other["bounds"]
    for axis, size in enumerate((reach, reach, half)):
        if middle[axis] + size < bounds[axis] or middle[axis] - size > bounds[axis + 3]:
            return False
    geometry, place = geometry_at(other["geometry"]), triple_of(other["position"])
    for face in geometry.material_table.faces:
        for corner in range(3):
            own = triple_of(geometry.vertices[face[corner]])
            x, y, z = plus3(scaled_and_rotated(other, own), place)
            triangle[corner, 0], triangle[corner, 1], triangle[corner, 2] = x, y, z
        x, y, _ = nearest_to_axis(triangle, middle, half)
        if _length((x, y, 0.0)) <= reach:
            return True
    return False


@kernel
def _middle_of(cylinder: Record) -> Triple:
    return plus3(triple_of(cylinder["feet"]), (0.0, 0.0, cylinder["height"] / 2))


@subroutine
def _is_walled_off(obstacles: int, body: Record, feet: Triple, other: Record) -> bool:
    """A wall may have no thickness, and a limb may poke through a door."""
    start = plus3(feet, (0.0, 0.0, body["height"] / 2))
    span = minus3(_middle_of(other), start)
    rays = rays_from(start, splat3(unit3(span)), splat(_length(span)))
    for layer in (SOLID_LAYER, CLEAR_LAYER):
        query = RayQuery(layer, LIGHT, i64(body["id"]), i64(other["id"]))
        if lane(trace(tlas_at(obstacles), rays, query).ids, 0):
            return True
    return False


@subroutine
def feelers_of(scratch: TouchScratch, gap: float, obstacles: int) -> Feelers:
    """Call it once the cylinders of the feelers have been shaped."""
    farthest = 0.0
    for index in range(len(scratch.feet)):
        body = scratch.cylinders[index]
        for axis in range(3):
            scratch.feet[index, axis] = body["feet"][axis]
        farthest = max(farthest, body["radius"] + _length(triple_of(body["move"])))
    grid = hash_points(scratch.feet, _CELL, scratch.hashed)
    return Feelers(scratch, grid, gap, farthest + gap + _MOST_LAG, obstacles)


@subroutine
def feel_spare(feelers: Feelers, model: Records, count: int) -> int:
    """Adds the contacts with the spare cylinder, and with its `model` of one instance or none.

    Returns the new count, which may be more than fit.
    """
    scratch = feelers.scratch
    other = scratch.cylinders[len(scratch.feet)]
    middle, move, width = _middle_of(other), triple_of(other["move"]), other["radius"]
    for side in range(6 * len(model)):
        width = max(width, abs(model[0]["bounds"][side] - middle[side % 3]))
    reach = width + feelers.farthest + _length(move)
    for at in range(list_near(feelers.grid, middle[0], middle[1], reach)):
        feeler = feelers.grid.near[at]
        body = scratch.cylinders[feeler]
        apart = max(abs(body["feet"][0] - middle[0]), abs(body["feet"][1] - middle[1]))
        if apart > reach or body["id"] == other["id"] or not body["id"]:
            continue
        gap = feelers.gap + min(_length(triple_of(body["move"])), _length(move), _MOST_LAG)
        # The other is held still, and the body is taken back along their relative move.
        back, meets = minus3(move, triple_of(body["move"])), False
        parts = max(min(math.ceil(2 * _length(back) / max(body["radius"], 0.01)), 64), 1)
        for part in range(parts):
            feet = plus3(triple_of(body["feet"]), scale3(back, part / parts))
            meets = other["radius"] > 0 and _meets_cylinder(body, feet, gap, other)
            if len(model) and not meets:
                meets = _meets_model(body, feet, gap, model[0], scratch.triangle)
            meets = meets and not _is_walled_off(feelers.obstacles, body, feet, other)
            if meets:
                break
        if meets and count < len(scratch.contacts):
            contact = scratch.contacts[count]
            contact["feeler"], contact["other"] = feeler, other["id"]
            contact["position"][0], contact["position"][1], contact["position"][2] = middle
        count += meets
    return count


@kernel
def feel_model(
    feelers: Feelers, model: Records, is_figure: bool, seconds: float, count: int
) -> int:
    """As `feel_spare`, for an entity that has no body. Only a figure is a cylinder too."""
    spare = feelers.scratch.cylinders[len(feelers.scratch.feet)]
    _shape_model(spare, model[0], is_figure, seconds)
    spare["radius"] *= is_figure
    return feel_spare(feelers, model, count)


@entry
def _feel_in_frame(
    tlas: int,
    rows: Longs,
    others: Longs,
    is_figure: Bools,
    seconds: float,
    gap: float,
    scratch: TouchScratch,
) -> int:
    instances, count = tlas_at(tlas).instances, 0
    if not len(others):
        return 0
    for index in range(len(rows)):
        row = max(rows[index], 0)
        _shape_model(scratch.cylinders[index], instances[row], is_figure[row], seconds)
        scratch.cylinders[index]["id"] *= rows[index] >= 0
    feelers = feelers_of(scratch, gap, tlas)
    for row in others:
        count = feel_model(feelers, instances[row : row + 1], is_figure[row], seconds, count)
    return count
