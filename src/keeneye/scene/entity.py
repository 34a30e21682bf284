"""`Entity`: a handle on one row of a world's entity table."""

import math
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from keeneye.animation.playback import VERTICES, Pose, playback, pose
from keeneye.animation.rig import Rig, anatomy_of
from keeneye.core import checks
from keeneye.core.arrays import Doubles, Triple
from keeneye.core.errors import InputError, suggest
from keeneye.core.settings import Setting, Strict
from keeneye.geometry.mesh import Mesh
from keeneye.geometry.transform import compose, from_yaw, transform_points
from keeneye.percepts.kinds import listed
from keeneye.scene.entity_table import EntityTable, Identity
from keeneye.spatial.light_sets import Finish

# These are used by the rest of keeneye, but are not public.
__internal__ = ("Entity._present", "Entity._row")

ValueT = TypeVar("ValueT")

_OWN_COLOR: Triple = (-1.0, -1.0, -1.0)  # in the table, for a `color` of None


def checked_color(name: str, value: Any) -> Triple:
    """An entity's colour as its table holds it."""
    return _OWN_COLOR if value is None else checks.color(name, value)


def checked_kind(name: str, value: Any) -> str | None:
    """A kind, or None. A blank one would be neither level geometry nor of any class."""
    kind = checks.text(name, value)
    if kind is not None and not kind.strip():
        raise InputError(f'{name} must not be blank; give a word such as "npc", or None')
    return kind


def refuse_joined(name: str, old: Any, new: Any) -> None:
    """Explains what `+=` or `*=` has done, if `new` is the tuple `old` with more after it."""
    if not (isinstance(old, tuple) and isinstance(new, tuple) and len(new) > len(old)):
        return
    if all(isinstance(b, float) and a == b for a, b in zip(old, new, strict=False)):
        raise InputError(
            f"{name} is a tuple, so += and *= make it longer ({len(new)} numbers); "
            f"assign numpy.add({name}, change) or numpy.multiply({name}, factor)"
        ) from None


class _Column(Setting[ValueT]):
    """An attribute that is kept in the world's table, and is checked whenever it is set."""

    def _read(self, entity: "Entity") -> Any:
        return entity._read(self._name)

    def __set__(self, entity: Any, value: ArrayLike) -> None:
        try:
            checked = self._check(self._name, value, *self._limits)
        except InputError:
            refuse_joined(self._name, self._read(entity), value)
            raise
        entity._write(self._name, checked)


class Entity(Strict):
    """One placed model in a world. `World.add` makes it.

    A model is scaled, then rotated, then moved. Vectors read as tuples, so assign a whole new one.
    Once the entity is removed, only `id` and `properties` can still be used.

    Attributes:
        properties: A dictionary of your own data, such as a glTF node's extras.
    """

    __slots__ = ("_id", "_present", "_table", "properties")

    position = _Column(checks.triple, doc="Metres, within 1e7 of zero.")
    rotation = _Column(checks.quaternion, doc="An xyzw quaternion.")
    scale = _Column(checks.one_or_three, doc="One factor or three. Negative mirrors; 0 flattens.")
    velocity = _Column(checks.triple, doc="Metres a second: as assigned, or else from its moves.")
    angular_velocity = _Column(checks.triple, doc="Degrees a second about world axes through it.")
    opacity = _Column(checks.number, 0, 1, doc="0 to 1. Below 0.98 it is see-through, like glass.")
    emission = _Column(checks.color, doc="An sRGB glow, added to its colour whatever the light.")

    def __init__(self, table: EntityTable, entity_id: int, properties: dict[str, Any]) -> None:
        self._table = table
        self._id = entity_id
        self._present = True  # Once it is removed, its id may be given to another.
        self.properties = properties

    @property
    def id(self) -> int:
        """Its value in `View.ids`: 1 to 2³¹ - 1, and unique in its world."""
        return self._id

    @property
    def name(self) -> str | None:
        """A label for people. Names need not be unique."""
        return self._identity().name

    @name.setter
    def name(self, value: str | None) -> None:
        self._revise(name=checks.text("name", value))

    @property
    def kind(self) -> str | None:
        """Its class, such as "health" or "npc". An entity without one is level geometry."""
        return self._identity().kind

    @kind.setter
    def kind(self, value: str | None) -> None:
        self._revise(kind=checked_kind("kind", value))

    @property
    def disguise(self) -> str | None:
        """The kind that percepts give it in place of its own, or None. Views keep its true kind."""
        return self._identity().disguise

    @disguise.setter
    def disguise(self, value: str | None) -> None:
        if checked_kind("disguise", value) is not None and self.kind is None:
            raise InputError(f"{self!r} is level geometry; give it a kind before a disguise")
        self._revise(disguise=value)

    @property
    def part_weights(self) -> Mapping[str, float]:
        """The weight in a stimulus, >= 0, of each of `model.parts` and "shadow"; 1 if absent."""
        return MappingProxyType(dict(self._identity().part_weights))

    @part_weights.setter
    def part_weights(self, weights: Mapping[str, float]) -> None:
        if not isinstance(weights, Mapping):
            raise InputError(f"part_weights must map names of parts to numbers, not {weights!r}")
        parts = (*(self.model.parts if isinstance(self.model, Rig) else ()), "shadow")
        for name in weights:
            if name not in parts:
                raise InputError(f"there is no part {name!r}; {suggest(str(name), parts)}")
        checked = [(n, checks.number(f"the weight of {n!r}", w, 0)) for n, w in weights.items()]
        self._revise(part_weights=tuple(checked))

    @property
    def observable(self) -> tuple[str, ...]:
        """The keys of the `properties` that its sightings hold. Their values must be plain data."""
        self._row()
        return self._table.observable.get(self._id, ())

    @observable.setter
    def observable(self, keys: str | Iterable[str]) -> None:
        names = tuple(listed(keys))
        if not all(isinstance(name, str) for name in names):
            raise InputError(f"observable must be keys of properties, as strings, not {keys!r}")
        with self._table.lock:
            self._row()
            self._table.observe(self._id, names)

    @property
    def solid(self) -> bool:
        """Whether bodies collide with it. It makes no difference to sight or hearing."""
        self._row()
        return self._id not in self._table.passable

    @solid.setter
    def solid(self, value: bool) -> None:
        with self._table.lock:
            self._row()
            passable = self._table.passable
            (passable.discard if checks.flag("solid", value) else passable.add)(self._id)
            self._table.note_row(self._row())
            self._table.solid_edits += 1

    @property
    def model(self) -> Mesh | Rig:
        """Its mesh or rig. A new rig starts at rest, and a body finds its gaits by their names."""
        return self._identity().model

    @model.setter
    def model(self, value: Mesh | Rig) -> None:
        if not isinstance(value, Mesh | Rig):
            raise InputError(f"model must be a keeneye.Mesh or Rig, not {type(value).__name__}")
        if value is not self.model:
            self._revise(model=value)

    @property
    def finishes(self) -> tuple[Finish, ...]:
        """For `World.light_sets`: a `Finish` for each of the meshes that its model was joined from.

        Any that are missing are `Finish()`.
        """
        self._row()
        return self._table.finishes.given.get(self._id, ())

    @finishes.setter
    def finishes(self, value: Iterable[Finish]) -> None:
        finishes = tuple(listed(value))
        if not all(isinstance(each, Finish) for each in finishes):
            raise InputError(f"finishes must be a list of keeneye.Finish, not {value!r}")
        with self._table.lock:
            self._row()
            self._table.finish(self._id, finishes)

    @property
    def color(self) -> Triple | None:
        """An sRGB colour that replaces each of its materials' `color`, or None to keep those."""
        red, green, blue = self._read("color")
        return None if red < 0 else (red, green, blue)

    @color.setter
    def color(self, value: ArrayLike | None) -> None:
        refuse_joined("color", self.color, value)
        self._write("color", checked_color("color", value))

    @property
    def yaw(self) -> float:
        """Degrees from +X toward +Y that it faces. Setting this replaces the whole rotation."""
        x, y, z, w = self.rotation
        return math.degrees(math.atan2(2 * (x * y + z * w), 1 - 2 * (y * y + z * z)))

    @yaw.setter
    def yaw(self, degrees: float) -> None:
        self._write("rotation", from_yaw(checks.number("yaw", degrees)))

    def teleport(self, position: ArrayLike, yaw: float | None = None) -> None:
        """Puts the entity somewhere, without that counting as motion, however near it is.

        Args:
            position: Metres.
            yaw: Degrees from +X toward +Y. By default it keeps its rotation.
        """
        place = checks.triple("position", position)
        with self._table.lock:
            if yaw is not None:
                self.yaw = yaw
            self.position = place
            self._table.movement.forget(self._table.states, np.array([self._row()]))

    def play(
        self,
        clips: str | Mapping[str, float] | None,
        time: float = 0.0,
        *,
        speed: float = 1.0,
        loop: bool = True,
    ) -> None:
        """Poses a rig at a time in a clip, or in a blend of clips. Call it each tick.

        Args:
            clips: A clip's name, weights such as {"walk": 0.7, "run": 0.3}, or None for the rest
                pose. Blended clips keep in step, over the weighted mean of their durations.
            time: Seconds into the clip.
            speed: How fast `time` is passing. It only gives the limbs their velocity.
            loop: Whether the clip repeats, or holds its last pose.
        """
        with self._table.lock:
            numbers, row = playback(self._rig(), clips, time, speed, loop), self._row()
            self._table.catch_up()
            self._table.poses.play(row, numbers)
            self._table.note_row(row)

    def deform(
        self, vertices: ArrayLike, normals: ArrayLike | None = None, *, teleport: bool = False
    ) -> None:
        """Poses a rig by its vertices, in place of clips or joints, as for cloth.

        `World.update` gives the vertices their velocities from one pose to the next. For a plain
        mesh, first set `model` to `Rig.skinned(mesh)`.

        Args:
            vertices: (n, 3), in the model's space: one for each vertex of its mesh.
            normals: (n, 3), if its mesh has any. By default they are those of the mesh.
            teleport: Whether the change does not count as motion.
        """
        jumps = np.array([checks.flag("teleport", teleport)])
        with self._table.lock:
            count, row = len(anatomy_of(self._rig()).mesh.vertices), self._row()
            columns: list[Doubles] = []
            for name, given in (("vertices", vertices), ("normals", normals)):
                if given is not None or not columns:
                    columns.append(checks.table(name, given, 3))
                    if len(columns[-1]) != count:
                        raise InputError(f"there are {len(columns[-1])} {name}, and not {count}")
            values = np.concatenate([each.ravel() for each in columns])[None]
            self._table.catch_up()
            self._table.poses.give(np.array([row]), VERTICES, values, 3 * count, jumps)
            self._table.note_row(row)

    def joints(self) -> dict[str, Triple]:
        """Where each joint of its rig is now, in world space."""
        with self._table.lock:
            origins = self._pose(rig := self._rig()).joints[:, :, 3]
        places = transform_points(self._matrix(), origins).tolist()
        return dict(zip(anatomy_of(rig).skeleton.names, map(tuple, places), strict=True))

    def triangles(self) -> Doubles:
        """Its triangles (n, 3, 3) in world space, as posed now."""
        with self._table.lock:
            model, mesh = self.model, self._identity().mesh
            vertices = self._pose(model).vertices if isinstance(model, Rig) else mesh.vertices
        return transform_points(self._matrix(), vertices)[mesh.faces]

    def __repr__(self) -> str:
        if not self._present:
            return f"<Entity {self._id}, removed>"
        return f"<Entity {self._id}, name={self.name!r}, kind={self.kind!r}>"

    def _row(self) -> int:
        """Its row in the table. This is also the check that it has not been removed."""
        with self._table.lock:
            if not self._present:
                raise InputError(f"entity {self._id} has been removed from its world")
            return self._table.rows[self._id]

    def _identity(self) -> Identity:
        with self._table.lock:
            identity: Identity = self._table.identities[self._row()]
        return identity

    def _rig(self) -> Rig:
        model = self.model
        if isinstance(model, Mesh):
            raise InputError(f"{self!r} is a plain mesh, with no joints or clips")
        return model

    def _pose(self, rig: Rig) -> Pose:
        with self._table.lock:
            self._table.catch_up()
            numbers = self._table.poses.playback(self._row())
        return pose(rig, numbers)

    def _matrix(self) -> Doubles:
        return compose(self.position, self.rotation, self.scale)

    def _read(self, column: str) -> Any:
        with self._table.lock:
            if not self._present:
                self._row()
            return self._table.read(self._id, column)

    def _write(self, column: str, value: Any) -> None:
        with self._table.lock:
            if not self._present:
                self._row()
            self._table.write(self._id, column, value)

    def _revise(self, **changes: Any) -> None:
        with self._table.lock:
            self._row()
            self._table.revise(self._id, **changes)
