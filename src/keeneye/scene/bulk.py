"""Changes to many entities or lights at once, from arrays.

Each function checks everything and changes nothing. It returns a function that makes the change.
Hold the table's lock across both.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from keeneye.animation.keyframes import JOINT_SIZE
from keeneye.animation.playback import JOINTS
from keeneye.animation.rig import Rig, anatomy_of
from keeneye.animation.skinning import (
    MATRIX_SIZE,
    chained,
    joint_matrix,
    local_matrix,
    matrix_at,
    write_matrix,
)
from keeneye.core import checks
from keeneye.core.arrays import Bools, Doubles, Ints, Longs
from keeneye.core.checks import LARGEST
from keeneye.core.errors import InputError, suggest
from keeneye.jit.kernel import entry
from keeneye.scene.entity_table import EntityTable
from keeneye.scene.lights import Lamp, assign
from keeneye.scene.movement import LEVEL, THINGS

Change: TypeAlias = Callable[[], None]

_SPACES = ("parent", "model")
_SHAPES = "(n, joints, 4, 4), (n, joints, 3, 4), (n, joints, 7) or (n, joints, 10)"
_model_of = operator.attrgetter("model")


def checked_move(
    table: EntityTable,
    ids: ArrayLike,
    positions: ArrayLike | None,
    rotations: ArrayLike | None,
    yaws: ArrayLike | None,
    velocities: ArrayLike | None,
    teleport: ArrayLike,
) -> Change:
    """As `World.move`."""
    rows, columns = _rows_of(table, ids), {}
    if positions is not None:
        columns["position"] = _table("positions", positions, len(rows), 3)
    if rotations is not None:
        if yaws is not None:
            raise InputError("give either rotations or yaws, not both")
        columns["rotation"] = _unit("rotations", _table("rotations", rotations, len(rows), 4))
    if yaws is not None:
        halves, turns = np.radians(_column("yaws", yaws, len(rows))) / 2, np.zeros((len(rows), 4))
        turns[:, 2], turns[:, 3], columns["rotation"] = np.sin(halves), np.cos(halves), turns
    if velocities is not None:
        columns["velocity"] = _table("velocities", velocities, len(rows), 3)
    jumpers = rows[_flags("teleport", teleport, len(rows))]

    def change() -> None:
        for column, values in columns.items():
            table.movement.note_writes(table.states, rows, column)
            table.states[column][rows] = values
        table.movement.forget(table.states, jumpers)
        _note(table, rows)

    return change


def checked_pose(
    table: EntityTable,
    ids: ArrayLike,
    transforms: ArrayLike,
    joints: Sequence[str] | None,
    space: str,
    teleport: ArrayLike,
) -> Change:
    """As `World.pose`."""
    rows = _rows_of(table, ids)
    if not isinstance(space, str) or space not in _SPACES:
        raise InputError(f"there is no space {space!r}; {suggest(str(space), _SPACES)}")
    jumps = _flags("teleport", teleport, len(rows))
    if not len(rows):
        return lambda: None
    skeleton = anatomy_of(_rig_of(table, rows)).skeleton
    sources = _sources_of(skeleton.names, joints)
    given = _transforms(transforms, len(rows), int((sources >= 0).sum()))
    placed = np.empty((len(rows), MATRIX_SIZE * len(sources)))
    parents, rest = np.array(skeleton.parents, np.int32), np.array(skeleton.rest, "f8").ravel()
    if not _place_joints(given, sources, space == "parent", parents, rest, placed):
        raise InputError(f"transforms must keep every joint within {LARGEST:g} of zero")

    def change() -> None:
        table.catch_up()
        table.poses.give(rows, JOINTS, placed, placed.shape[1], jumps)
        _note(table, rows)

    return change


def checked_lights(
    lights: Sequence[Lamp],
    positions: ArrayLike | None,
    directions: ArrayLike | None,
    intensities: ArrayLike | None,
    colors: ArrayLike | None,
) -> Change:
    """As `World.set_lights`."""
    if not isinstance(lights, Sequence | np.ndarray):
        raise InputError(f"lights must be a list of lights, not {type(lights).__name__}")
    lamps, columns = list(lights), {}
    if positions is not None:
        columns["position"] = _table("positions", positions, len(lamps), 3)
    if directions is not None:
        columns["direction"] = _unit("directions", _table("directions", directions, len(lamps), 3))
    if intensities is not None:
        columns["intensity"] = _column("intensities", intensities, len(lamps), 0, 1e12)
    if colors is not None:
        columns["color"] = _table("colors", colors, len(lamps), 3)
        if len(lamps) and (columns["color"].min() < 0 or columns["color"].max() > 1):
            raise InputError("colors must have red, green and blue from 0 to 1")
    for kind in set(map(type, lamps)):
        if not issubclass(kind, Lamp):
            raise InputError(f"lights must be lights such as PointLight, not {kind.__name__}")
    return lambda: assign(lamps, columns)


def _note(table: EntityTable, rows: Longs) -> None:
    table.note(THINGS if table.states["has_kind"][rows].all() else LEVEL)


def _rows_of(table: EntityTable, ids: Any) -> Longs:
    try:
        wanted = np.asarray(ids)
    except (TypeError, ValueError):
        wanted = np.array(None)
    if wanted.ndim != 1 or (len(wanted) and wanted.dtype.kind not in "iu"):
        raise InputError("ids must be a list or array of whole numbers, the ids of entities")
    if not len(wanted):
        return np.zeros(0, np.int64)
    rows, known, *_ = table.listing()
    places = known.searchsorted(wanted)
    missing = known.take(places, mode="clip") != wanted if len(known) else places == 0
    if missing.any():
        raise InputError(f"no entity has the id {wanted[missing.argmax()]}")
    if (counts := np.bincount(places)).max() > 1:
        raise InputError(f"ids has {known[counts.argmax()]} more than once")
    return rows[places]


def _table(name: str, value: Any, count: int, width: int) -> Doubles:
    rows = checks.table(name, value, width)
    if len(rows) != count:
        raise InputError(f"{name} must have {count} rows, one for each, not {len(rows)}")
    return rows.copy()


def _doubles(name: str, value: Any, shape: str) -> Doubles:
    try:
        return np.asarray(value, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be an array of numbers with shape {shape}") from None


def _column(
    name: str, value: Any, count: int, low: float = -LARGEST, high: float = LARGEST
) -> Doubles:
    numbers = _doubles(name, value, f"({count},)")
    if numbers.shape != (count,):
        raise InputError(f"{name} must have shape ({count},), not {numbers.shape}")
    if count and not (low <= numbers.min() and numbers.max() <= high):
        raise InputError(f"{name} must each be from {low:g} to {high:g}")
    return numbers.copy()


def _unit(name: str, rows: Doubles) -> Doubles:
    lengths = np.sqrt(np.vecdot(rows, rows))
    if not lengths.all():
        raise InputError(f"row {lengths.argmin()} of {name} is all zeros")
    return np.asarray(rows / lengths[:, None])


def _flags(name: str, value: Any, count: int) -> Bools:
    if isinstance(value, int | np.bool_):
        return np.full(count, bool(value))
    flags = _doubles(name, value, f"({count},)")
    if flags.shape != (count,):
        raise InputError(f"{name} must be True, False or {count} of them, one for each")
    return np.asarray(flags != 0)


def _rig_of(table: EntityTable, rows: Longs) -> Rig:
    model, *others = set(map(_model_of, table.identities[rows].tolist()))
    if others:
        raise InputError("the entities must share one rig; pose those of each rig in a call")
    if not isinstance(model, Rig):
        raise InputError(f"entity {table.states['id'][rows[0]]} is a plain mesh, with no joints")
    return model


def _sources_of(names: Sequence[str], joints: Any) -> Ints:
    """For each of the rig's joints, its place among those that are given, or -1."""
    if joints is None:
        return np.arange(len(names), dtype=np.int32)
    if isinstance(joints, str) or not isinstance(joints, Sequence | np.ndarray):
        raise InputError(f"joints must be a list of names, not {joints!r}")
    sources, indices = np.full(len(names), -1, np.int32), {n: i for i, n in enumerate(names)}
    for place, name in enumerate(joints):
        if not isinstance(name, str) or name not in indices:
            raise InputError(f"there is no joint {name!r}; {suggest(str(name), names)}")
        if sources[indices[name]] >= 0:
            raise InputError(f"joints has {name!r} more than once")
        sources[indices[name]] = place
    return sources


def _transforms(value: Any, count: int, joints: int) -> Doubles:
    """As (n, joints, k), where k is 16 or 12 for a matrix, and otherwise 7 or 10."""
    given = _doubles("transforms", value, _SHAPES)
    if given.shape[:2] != (count, joints) or given.shape[2:] not in ((4, 4), (3, 4), (7,), (10,)):
        wanted = _SHAPES.replace("joints", str(joints)).replace("(n", f"({count}")
        raise InputError(f"transforms must have shape {wanted}, not {given.shape}")
    if given.shape[2:] == (4, 4) and not (np.abs(given[:, :, 3] - (0, 0, 0, 1)) < 1e-3).all():
        raise InputError(
            "the last row of each matrix must be (0, 0, 0, 1); "
            "transpose matrices that act on row vectors"
        )
    if given.ndim == 3 and not given[:, :, 3:7].any(axis=2).all():
        raise InputError("transforms has a zero quaternion; (0, 0, 0, 1) is no rotation")
    flat = given.reshape(count, joints, int(np.prod(given.shape[2:])))
    return np.require(flat, requirements=["C", "W"])


@entry
def _place_joints(
    given: Doubles, sources: Ints, relative: bool, parents: Ints, rest: Doubles, placed: Doubles
) -> bool:
    """Writes each joint's matrix in its rig's space, and returns whether all are in range."""
    for index in range(len(given)):
        for joint in range(len(sources)):
            if sources[joint] < 0:
                matrix = joint_matrix(rest, joint * JOINT_SIZE)
            elif given.shape[2] >= MATRIX_SIZE:
                matrix = matrix_at(given[index, sources[joint]], 0)
            elif given.shape[2] == JOINT_SIZE:
                matrix = joint_matrix(given[index, sources[joint]], 0)
            else:
                matrix = local_matrix(given[index, sources[joint]], 0, 1.0, 1.0, 1.0)
            if parents[joint] >= 0 and (relative or sources[joint] < 0):
                matrix = chained(matrix_at(placed[index], parents[joint] * MATRIX_SIZE), matrix)
            write_matrix(matrix, placed[index], joint * MATRIX_SIZE)
        for number in placed[index]:
            if not abs(number) <= LARGEST:
                return False
    return True
