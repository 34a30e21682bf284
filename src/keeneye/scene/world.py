"""`World`: the entities, lights, fog and sky that can be seen."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from keeneye.animation.rig import Rig
from keeneye.core import checks
from keeneye.core.arrays import Doubles, Triple
from keeneye.core.errors import InputError, suggest
from keeneye.core.settings import Setting, Strict, immutable
from keeneye.geometry.mesh import Mesh
from keeneye.geometry.texture import Texture
from keeneye.geometry.transform import NO_ROTATION, from_yaw
from keeneye.lighting.baked_light import BakedLight
from keeneye.percepts.kinds import listed
from keeneye.scene.bulk import checked_lights, checked_move, checked_pose
from keeneye.scene.carrying import Carrying, hand_of
from keeneye.scene.doors import Doors
from keeneye.scene.entity import Entity, checked_color, checked_kind, refuse_joined
from keeneye.scene.entity_table import HIGHEST_ID, EntityTable, Identity
from keeneye.scene.lights import (
    Fixture,
    Fog,
    Lamp,
    Light,
    LightGrid,
    SpotLight,
    SunLight,
    fixture_of,
)
from keeneye.scene.static_part import static_part
from keeneye.spatial.display import Display
from keeneye.spatial.light_sets import LightSets

# These are used by the rest of keeneye, but are not public.
__internal__ = (
    "World._advance",
    "World._bake",
    "World._carrying",
    "World._class_colors",
    "World._doors",
    "World._doused",
    "World._lights",
    "World._recorder",
    "World._table",
    "World._wants_bake",
)

LightT = TypeVar("LightT", bound=Light)

_SETTLED_IN = 1.0  # seconds that a lamp must have been on for its place to be seen as out
_MOST_DOUSED = 256


@immutable
@dataclass(frozen=True)
class Spawn:
    """A place where the level's maker meant someone to stand.

    Attributes:
        position: Where the feet go, in metres.
        yaw: Degrees from +X toward +Y.
    """

    position: Triple
    yaw: float = 0.0

    def __post_init__(self) -> None:
        position = checks.triple("position", self.position)
        vars(self).update(position=position, yaw=checks.number("yaw", self.yaw))


_PLAIN = Display()


def _checked_display(name: str, value: Any) -> Display:
    if not isinstance(value, Display):
        raise InputError(f'{name} must be like keeneye.Display(curve="agx"), not {value!r}')
    return value


def _checked_light_sets(name: str, value: Any) -> LightSets | None:
    if not isinstance(value, LightSets | None):
        raise InputError(f"{name} must be a keeneye.LightSets or None, not {type(value).__name__}")
    for lamp in value.lamps if value else ():
        if not isinstance(lamp, Lamp):
            raise InputError(f"the lamps of {name} must be lights, not {type(lamp).__name__}")
    return value


class World(Strict):
    """A scene in metres, right-handed, with Z up. One thread may see it while another changes it.

    Args:
        ambient: Linear light, >= 0, that reaches every surface: one number, or red, green and
            blue. It can be set later. By default it is 1, at which every surface shows its own
            colour, until `bake_light` makes it 0.
        sky: An sRGB colour, 0 to 1, or an equirectangular texture. It can be set later.
        fog: One `Fog`, several, or None. It can be set later.
        display: The player's exposure and tone curve. It can be set later.

    Attributes:
        spawns: A list of the places where a loaded level's maker meant someone to stand.
    """

    __slots__ = ("__dict__", "__weakref__", "spawns")  # The slot declares it to `Strict`.

    sky_intensity = Setting(checks.number, 0, 1e12, doc="Multiplies the sky's light; at first 1.")
    display = Setting(_checked_display, doc="The player's exposure and tone curve.")
    light_sets = Setting(_checked_light_sets, doc="A fixed-function engine's lighting, or None.")

    def __init__(
        self,
        *,
        ambient: ArrayLike | None = None,
        sky: ArrayLike | Texture = (0.0, 0.0, 0.0),
        fog: Fog | Iterable[Fog] | None = None,
        display: Display = _PLAIN,
    ) -> None:
        self._table = EntityTable()
        self._entities: dict[int, Entity] = {}
        self._doors = Doors(self._entities, self._table)
        self._carrying = Carrying(self._table)
        self._lights: tuple[Light, ...] = ()
        self._lit_at: dict[Light, float] = {}  # for those that were added once time was passing
        self._doused: dict[Light, Fixture] = {}  # the latest lamps that were removed
        self._recorder: Callable[[World, float], None] | None = None  # told as time passes
        self.light_sets = None
        self._class_colors: dict[str, Triple] = {}
        self.spawns: list[Spawn] = []
        self._ambient: Triple = (1.0, 1.0, 1.0)
        self._has_own_ambient = False
        self._bake: BakedLight | None = None
        if ambient is not None:
            self.ambient = ambient
        self.sky, self.fog = sky, fog
        self.sky_intensity, self.display = 1.0, display
        self._wants_bake = False  # set by a reader whose source's renderer shows bounced light

    def add(
        self,
        model: Mesh | Rig,
        *,
        id: int | None = None,
        name: str | None = None,
        kind: str | None = None,
        position: ArrayLike = (0.0, 0.0, 0.0),
        rotation: ArrayLike | None = None,
        yaw: float | None = None,
        scale: ArrayLike = 1.0,
        velocity: ArrayLike = (0.0, 0.0, 0.0),
        angular_velocity: ArrayLike = (0.0, 0.0, 0.0),
        color: ArrayLike | None = None,
        opacity: float = 1.0,
        emission: ArrayLike = (0.0, 0.0, 0.0),
        solid: bool = True,
        properties: Mapping[str, Any] | None = None,
    ) -> Entity:
        """Places a model in the world, and returns its entity.

        The other arguments are the first values of the `Entity` attributes of the same names. Give
        `rotation` or `yaw`, but not both.

        Args:
            model: A mesh or a rig, which any number of entities and worlds may share.
            id: Your own number for it, 1 to 2³¹ - 1, that no entity now in the world has. By
                default the world counts up from `next_id`, and never reuses an id.
        """
        if not isinstance(model, Mesh | Rig):
            found = type(model).__name__
            raise InputError(f"add takes a keeneye.Mesh or Rig, not {found}{_advice(model)}")
        if not isinstance(properties, Mapping | None):
            raise InputError(f"properties must be a mapping, not {type(properties).__name__}")
        if yaw is not None:
            if rotation is not None:
                raise InputError("give either rotation or yaw, not both")
            rotation = from_yaw(checks.number("yaw", yaw))
        state = (
            checks.triple("position", position),
            NO_ROTATION if rotation is None else checks.quaternion("rotation", rotation),
            checks.one_or_three("scale", scale),
            checks.triple("velocity", velocity),
            checks.triple("angular_velocity", angular_velocity),
            checked_color("color", color),
            checks.color("emission", emission),
            checks.number("opacity", opacity, 0, 1),
        )
        solid = checks.flag("solid", solid)
        identity = Identity(checks.text("name", name), checked_kind("kind", kind), model)
        chosen = None if id is None else checks.whole("id", id, 1, HIGHEST_ID)
        own = dict(properties or {})
        with self._table.lock:
            if chosen in self._entities:
                raise InputError(f"the id {chosen} is taken, by {self._entities[chosen]!r}")
            entity = Entity(self._table, self._table.append(state, identity, chosen), own)
            self._entities[entity.id] = entity
            if not solid:
                entity.solid = False
        return entity

    def remove(self, entity: Entity | int | str) -> None:
        """Removes an entity, given as itself, its id or its unique name."""
        if isinstance(entity, Light):
            raise InputError("remove takes an entity; use remove_light for a light")
        with self._table.lock:
            entity = self._member(entity)
            self._table.delete(entity.id)
            self._doors.release(entity.id)
            del self._entities[entity.id]
            entity._present = False

    @property
    def next_id(self) -> int:
        """Where `add` counts on from, past the ids that you have given. It can only be raised.

        Keep it with a saved game, so that nothing new takes an id that a mind remembers.
        """
        return self._table.ids.next

    @next_id.setter
    def next_id(self, value: int) -> None:
        with self._table.lock:
            self._table.ids.next = checks.whole("next_id", value, self.next_id, HIGHEST_ID + 1)

    def move(
        self,
        ids: ArrayLike,
        positions: ArrayLike | None = None,
        rotations: ArrayLike | None = None,
        *,
        yaws: ArrayLike | None = None,
        velocities: ArrayLike | None = None,
        teleport: ArrayLike = False,
    ) -> None:
        """Sets the attributes of many entities from arrays. Bad input changes nothing.

        Args:
            ids: The ids of n entities, each once.
            positions: (n, 3), in metres.
            rotations: (n, 4) xyzw quaternions.
            yaws: (n,) degrees from +X toward +Y, in place of `rotations`.
            velocities: (n, 3), in m/s. Without them, `update` derives them from the moves.
            teleport: Whether a move does not count as motion: one flag for all, or (n,).
        """
        with self._table.lock:
            checked_move(self._table, ids, positions, rotations, yaws, velocities, teleport)()

    def pose(
        self,
        ids: ArrayLike,
        transforms: ArrayLike,
        *,
        joints: Sequence[str] | None = None,
        space: Literal["parent", "model"] = "parent",
        teleport: ArrayLike = False,
    ) -> None:
        """Poses entities by the game's own joints, in place of clips. Bad input changes nothing.

        `update` gives the limbs their velocities from one pose to the next.

        Args:
            ids: The ids of n entities that share one rig, each once.
            transforms: For each entity and joint, a matrix (n, j, 4, 4) or (n, j, 3, 4) that acts
                on column vectors; or a position and an xyzw quaternion (n, j, 7), and then perhaps
                a scale (n, j, 10).
            joints: The names of the j joints, by default `Rig.joints`. Any other joint keeps its
                rest pose on its parent.
            space: What a transform is relative to: the joint's "parent", or the "model".
            teleport: Whether a change does not count as motion: one flag for all, or (n,).
        """
        with self._table.lock:
            checked_pose(self._table, ids, transforms, joints, space, teleport)()

    def update(self, seconds: float, *, clock: str = "game") -> None:
        """Advances time. Call it each frame, after moving things. A `Simulation` does so itself.

        What you have moved, turned or posed gets its velocity and spin, and doors go on swinging.

        Args:
            seconds: The time since the last call, >= 0.
            clock: Names the caller. Callers with different names may count the same seconds, and
                the world's time is then that of whichever is ahead.
        """
        self._advance(checks.text("clock", clock) or "", checks.number("seconds", seconds, 0))

    @property
    def lock(self) -> AbstractContextManager[object]:
        """Other threads see the changes that you make within `with world.lock:` all at once."""
        return self._table.lock

    def __contains__(self, entity: object) -> bool:
        """Whether an entity, or an entity's id, is in the world now."""
        if isinstance(entity, Entity):
            return entity._table is self._table and entity._present
        return isinstance(entity, int | np.integer) and entity in self._entities

    def open_door(self, door: Entity | int | str, away_from: ArrayLike | None = None) -> bool:
        """Opens a door, unless it is locked, and returns whether it is open.

        The door moves as time passes, or at once if no time has passed in this world yet.

        Args:
            door: An entity of the kind "door", or its id or its unique name.
            away_from: A point, in metres, that a hinged door swings away from.
        """
        opener = None if away_from is None else checks.triple("away_from", away_from)
        with self._table.lock:
            leaf = self._door(door)
            self._doors.work(leaf, True, opener, at_once=not self._table.movement.time)
            return bool(leaf.properties.get("open"))

    def shut_door(self, door: Entity | int | str) -> None:
        """Shuts a door, given as an entity, id or unique name. It moves as for `open_door`."""
        with self._table.lock:
            self._doors.work(self._door(door), False, None, at_once=not self._table.movement.time)

    def lock_door(self, door: Entity | int | str, locked: bool = True) -> None:
        """Locks a door, so that nobody can open it, or unlocks it. An open door stays open."""
        with self._table.lock:
            for leaf in self._doors.leaves_of(self._door(door)):
                leaf.properties["locked"] = checks.flag("locked", locked)

    @property
    def entities(self) -> tuple[Entity, ...]:
        """Every entity, in the order they were added."""
        return tuple(self._entities.values())

    def entity(self, key: int | str) -> Entity:
        """The entity with this id, or the only one with this name."""
        with self._table.lock:
            if isinstance(key, str):
                return self._named(key)
            entity_id = checks.whole("an entity's id", key, 0, HIGHEST_ID)
            if entity_id in self._entities:
                return self._entities[entity_id]
            if entity_id in self._table.ids:
                raise InputError(f"entity {entity_id} has been removed from its world")
        raise InputError(f"no entity has the id {entity_id}")

    def _named(self, name: str) -> Entity:
        matches = [each for each in self._entities.values() if each.name == name]
        if len(matches) > 1:
            ids = ", ".join(str(each.id) for each in matches[:12])
            raise InputError(f"{len(matches)} entities are named {name!r}; use an id: {ids}")
        if not matches:
            names = (each.name for each in self._entities.values() if each.name)
            raise InputError(f"no entity is named {name!r}; {suggest(name, names)}")
        return matches[0]

    def triangles(self) -> Doubles:
        """Every entity's triangles (n, 3, 3) in world space, as posed now, glass included."""
        with self._table.lock:
            each = [entity.triangles() for entity in self._entities.values()]
        return np.concatenate([np.zeros((0, 3, 3)), *each])

    def add_light(self, light: LightT) -> LightT:
        """Turns a light on, and returns it."""
        if not isinstance(light, Light):
            raise InputError(
                f"add_light takes a PointLight, SpotLight, SunLight or AreaLight, "
                f"not {type(light).__name__}"
            )
        with self._table.lock:
            if light in self._lights:
                raise InputError("that light is already in this world")
            self._lights += (light,)
            self._doused.pop(light, None)
            if time := self._table.movement.time:
                self._lit_at[light] = time
        return light

    def remove_light(self, light: Light) -> None:
        """Turns `light` off. It can be added again."""
        with self._table.lock:
            if light not in self._lights:
                raise InputError("that light is not in this world")
            self._lights = tuple(each for each in self._lights if each is not light)
            lit_for = self._table.movement.time - self._lit_at.pop(light, -_SETTLED_IN)
            is_fixed = not (isinstance(light, SunLight | LightGrid) or self.carrier_of(light))
            if is_fixed and lit_for >= _SETTLED_IN:
                self._doused[light] = fixture_of(light)  # type: ignore[arg-type]
                if len(self._doused) > _MOST_DOUSED:
                    del self._doused[next(iter(self._doused))]

    def carry(self, load: Lamp | Entity, carrier: Entity | int | str | None) -> None:
        """Has a light or an entity move and turn with its carrier, from where both are now.

        Watchers take no notice of what they or their allies carry. To hold the load elsewhere, set
        its position or direction, in world space, as often as you like. A light keeps its carrier
        while it is off. Make an entity that a body carries not `solid`.

        Args:
            load: A point, spot or area light, or an entity.
            carrier: An entity, or its id or its unique name. None puts the load down where it is.
        """
        if isinstance(load, SunLight) or not isinstance(load, Lamp | Entity):
            found = type(load).__name__
            raise InputError(f"load must be a point, spot or area light or an entity, not {found}")
        with self._table.lock:
            if isinstance(load, Entity):
                member_id(self, load)
            holder = above = None if carrier is None else self._member(carrier)
            while above is not None:
                if above is load:
                    raise InputError(f"{load!r} cannot carry itself, or whatever carries it")
                above = self._carrying.carrier_of(above)
            self._carrying.give(load, holder, self._lights)

    def carrier_of(self, load: Lamp | Entity) -> Entity | None:
        """Whoever carries a light or an entity, or None."""
        with self._table.lock:
            return self._carrying.carrier_of(load)

    def add_torch(self, carrier: Entity | int | str, **settings: Any) -> SpotLight:
        """Gives an entity a torch to `carry`, which is on, and returns it.

        Args:
            carrier: An entity, or its id or its unique name.
            **settings: Those of a `SpotLight`. By default it is held at the chest and points ahead
                and a little down, with `intensity=30, range=20, outer_angle=22`.
        """
        with self._table.lock:
            holder = self._member(carrier)
            position, direction = hand_of(holder)
            torch = SpotLight(position=position, direction=direction, intensity=30, range=20)
            torch.outer_angle = settings.pop("outer_angle", 22)
            for name, value in settings.items():
                setattr(torch, name, value)
            self.carry(self.add_light(torch), holder)
        return torch

    def set_lights(
        self,
        lights: Sequence[Lamp],
        *,
        positions: ArrayLike | None = None,
        directions: ArrayLike | None = None,
        intensities: ArrayLike | None = None,
        colors: ArrayLike | None = None,
    ) -> None:
        """Sets the attributes of many lights from arrays. Bad input changes nothing.

        Args:
            lights: n lights. One that has no position or no direction ignores that row.
            positions: (n, 3), in metres.
            directions: (n, 3), each of any length but zero.
            intensities: (n,), each 0 to 1e12.
            colors: (n, 3), sRGB, 0 to 1.
        """
        with self._table.lock:
            checked_lights(lights, positions, directions, intensities, colors)()

    def bake_light(self, *, seed: int = 0, threads: int | None = None) -> None:
        """Works out bounced light, sky light, area lights and the light of glowing surfaces.

        Call it once the level and its lamps are in place, and again if the level is rebuilt. Lamps,
        the sky and doors can then be changed with no new bake. An ambient light that you have not
        set becomes 0. The result is cached on disk, and progress is shown in a terminal.

        Args:
            seed: Chooses the rays, >= 0.
            threads: How many to use, 1 to 256. The default is every core. The result is the same.

        Raises:
            InputError: There are over 1,024 lights, or this is a Quake 3 level, which has its own.
        """
        seed = checks.whole("seed", seed, 0, 2**63 - 1)
        with self._table.lock:
            if any(isinstance(each, LightGrid) for each in self._lights):
                raise InputError("this level's light was baked by its maker, and is complete")
            scene = static_part(self._table, self._doors, self.lights, self.sky, self.sky_intensity)
        bake = BakedLight(scene, 2**self.display.exposure, seed, threads)
        with self._table.lock:
            self._bake = bake
            if not self._has_own_ambient:
                self._ambient = (0.0, 0.0, 0.0)

    @property
    def lights(self) -> tuple[Lamp, ...]:
        """The lights that are on. A level's baked light is not among them."""
        return tuple(each for each in self._lights if not isinstance(each, LightGrid))

    @property
    def ambient(self) -> Triple:
        """Linear light, >= 0, that reaches every surface. Set one number, or red, green, blue."""
        return self._ambient

    @ambient.setter
    def ambient(self, value: ArrayLike) -> None:
        refuse_joined("ambient", self._ambient, value)
        levels = checks.one_or_three("ambient", value)
        if min(levels) < 0:
            raise InputError(f"ambient must not be negative: {levels}")
        self._ambient, self._has_own_ambient = levels, True

    @property
    def sky(self) -> Triple | Texture:
        """What shows where nothing is seen: an sRGB colour, or an equirectangular texture.

        The texture's top is straight up, and its middle faces +X.
        """
        return self._sky

    @sky.setter
    def sky(self, value: ArrayLike | Texture) -> None:
        if isinstance(value, str | bytes | os.PathLike):
            raise InputError(
                "sky must be red, green and blue from 0 to 1, or for an image "
                f"keeneye.Texture(path), not {type(value).__name__}"
            )
        self._sky = value if isinstance(value, Texture) else checks.color("sky", value)

    @property
    def fog(self) -> tuple[Fog, ...]:
        """The volumes of fog. Set one, several, or None."""
        return self._fog

    @fog.setter
    def fog(self, value: Fog | Iterable[Fog] | None) -> None:
        volumes = () if value is None else tuple(listed(value))
        if not all(isinstance(each, Fog) for each in volumes):
            raise InputError(f"fog must be a keeneye.Fog, several of them or None, not {value!r}")
        self._fog = volumes

    def set_class_color(self, kind: str, color: ArrayLike) -> None:
        """Sets the sRGB colour in `View.static` of a kind, or of "floor", "wall" or "ceiling"."""
        if not isinstance(kind, str) or not kind.strip():
            raise InputError(f"kind must be a string that is not blank, not {kind!r}")
        self._class_colors = {**self._class_colors, kind: checks.color("color", color)}

    def _member(self, entity: Entity | int | str) -> Entity:
        if isinstance(entity, str | int | np.integer):
            return self.entity(entity)
        member_id(self, entity)
        return entity

    def _door(self, door: Entity | int | str) -> Entity:
        entity = self._member(door)
        if entity.kind != "door":
            raise InputError(f'{entity!r} is not a door; give it the kind "door"')
        return entity

    def _advance(self, clock: str, seconds: float) -> None:
        """`clock` names whoever counts the seconds; see `Movement.advance`."""
        with self._table.lock:
            self._carrying.follow()
            if passed := self._table.advance(clock, seconds):
                self._doors.move(passed)
                if self._recorder is not None:
                    self._recorder(self, passed)

    def __repr__(self) -> str:
        return f"<World of {len(self._entities):,} entities and {len(self.lights)} lights>"


def has_baked_light(world: World) -> bool:
    """Whether `world` has been baked, or holds a level that its maker baked."""
    return world._bake is not None or any(isinstance(each, LightGrid) for each in world._lights)


def _advice(mistaken: object) -> str:
    """What someone who gave `add` this in place of a model probably wanted."""
    if isinstance(mistaken, World | str | os.PathLike):
        return "; read a file as a model with keeneye.load_model(path)"
    if isinstance(mistaken, Light):
        return "; use add_light"
    if isinstance(mistaken, Fog):
        return "; set world.fog"
    if isinstance(mistaken, Entity):
        return "; add entity.model for another like it"
    if callable(mistaken):
        return f"; call it, as in {getattr(mistaken, '__qualname__', 'figure')}()"
    return ""


def member_id(world: World, entity: Entity) -> int:
    """The id of `entity`, which must be in `world` now."""
    if not isinstance(entity, Entity):
        raise InputError(f"expected an entity, as World.add returns, not {type(entity).__name__}")
    if entity._table is not world._table:
        raise InputError(f"entity {entity.id} belongs to another world")
    entity._row()
    return entity.id
