"""A character's body: it carries out an intent against the real world."""

import math
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from keeneye.body.body_table import body_table_of
from keeneye.body.gaits import gait_of
from keeneye.core import checks
from keeneye.core.arrays import Record, Triple
from keeneye.core.errors import InputError
from keeneye.core.settings import Setting, Strict, ValueT
from keeneye.percepts.build import Build
from keeneye.percepts.eye import EYE, Eye
from keeneye.percepts.intent import STILL, Intent
from keeneye.scene.entity import Entity
from keeneye.scene.world import World, member_id

__internal__ = ("Body._allow_speed", "Body._intent", "Body._slot")

HUMAN = Build()
_USUAL_MAX_SPEED = 6.0
_POINT = struct.Struct("=3d")  # A row of `EYE` starts with two.


class _Limit(Setting[ValueT]):
    """A setting that the kernel reads, in the body's record."""

    def __set__(self, body: Any, value: Any) -> None:
        super().__set__(body, value)
        checked = self._read(body)
        with body._lock:
            if self._name == "max_speed":
                body._has_usual_max_speed = value is _USUAL_MAX_SPEED
            body._state()[self._name] = (
                math.radians(checked) if self._name == "turn_rate" else checked
            )


class Body(Strict):
    """An upright cylinder that walks an entity through the world, as an intent asks.

    It sets the entity's position, yaw and velocity, and plays its gaits. `max_speed`,
    `acceleration`, `turn_rate` and `careful` can be set at any time.

    Args:
        world: The world that it collides with.
        entity: What it moves. Its origin must be at its feet, and it must face +X.
        build: The size of the cylinder, and the ground that it can cross.
        max_speed: Metres a second, 0 to 1,000. An intent's speed is held to this.
        acceleration: Metres a second squared, > 0, shared by speeding up, braking and cornering.
        turn_rate: Degrees a second, > 0.
        careful: Whether it refuses to walk off a drop of more than `build.step`.
        gaits: The rig's clips for any of "stand", "walk", "run", "crouch" and "sneak". By default
            they are found by their names. With `{}` the clips are left to you.
    """

    max_speed = _Limit(checks.number, 0, 1000, doc="Metres a second.")
    acceleration = _Limit(checks.positive, doc="Metres a second squared.")
    turn_rate = _Limit(checks.positive, doc="Degrees a second.")
    careful = _Limit(checks.flag, doc="Whether it refuses to walk off a drop.")
    _has_usual_max_speed: bool

    def __init__(
        self,
        world: World,
        entity: Entity,
        *,
        build: Build = HUMAN,
        max_speed: float = _USUAL_MAX_SPEED,
        acceleration: float = 10.0,
        turn_rate: float = 360.0,
        careful: bool = True,
        gaits: Mapping[str, str | None] | None = None,
    ) -> None:
        require("world", world, World)
        require("build", build, Build)
        member_id(world, entity)
        gait = gait_of(entity.model, gaits)
        settings = {
            "radius": build.radius,
            "full_height": build.height,
            "height": build.height,
            "step": build.step,
            "slope": math.radians(build.slope),
        }
        self._entity, self._build, self._intent = entity, build, STILL
        self._lock = world._table.lock
        with self._lock:
            self._body_table = body_table_of(world._table)
            self._slot = self._body_table.add(entity, gait)
            for name, value in settings.items():
                self._body_table.bodies[name][self._slot] = value
            try:
                self.max_speed, self.acceleration = max_speed, acceleration
                self.turn_rate, self.careful = turn_rate, careful
            except InputError:
                self._body_table.release(entity.id)
                raise

    def follow(self, intent: Intent) -> None:
        """Starts to carry out `intent`, and clears `bumps`.

        The body keeps within about 0.1 m of the path. It joins a new path where it is, if that
        passes within 0.3 m in its first 0.75 m. Given the same path again, it carries on along it.
        """
        if type(intent) is not Intent:
            require("intent", intent, Intent)
        with self._lock:
            if not self._entity._present:
                self._entity._row()
            path, before = intent.path, self._intent.path
            if path is not before and path != before:
                self._body_table.set_path(self._slot, path)
            # A sweep that goes on keeps its phase, so that repeating an intent changes nothing.
            sweep, going = intent._sweep, self._intent._sweep
            if (sweep and sweep[:-1]) != (going and going[:-1]):
                self._body_table.set_sweep(self._slot, sweep)
            self._body_table.set_orders(self._slot, intent)
            object.__setattr__(self, "_intent", intent)  # `Strict` would double the cost.

    def step(self, seconds: float) -> None:
        """Moves it on by `seconds`, 0 to 3,600, in ticks of at most 1/30 s."""
        with self._lock:
            self._state()
            if (seconds := checks.number("seconds", seconds, 0, 3600)) > 1e-9:
                self._body_table.step(np.array([self._slot], np.int32), seconds)

    def place(self, position: ArrayLike, yaw: float | None = None) -> None:
        """Puts its feet at `position`, at rest and with no intent. By default it keeps its yaw."""
        with self._lock:
            entity, state = self._entity, self._state()
            entity.teleport(position, yaw)
            entity.velocity = entity.angular_velocity = (0, 0, 0)
            for name in ("speed", "falling", "head_yaw", "head_pitch", "grounded", "supported"):
                state[name] = 0
            self.follow(STILL)

    def eye(self, lens: Eye) -> Eye:
        """An eye in its head, at 0.92 of its present height, with the fov and size of `lens`."""
        require("lens", lens, Eye)
        with self._lock:
            self._entity._row()
            slots = np.array([self._slot], np.int32)
            row = self._body_table.eyes(slots, np.frombuffer(lens._row, EYE)).tobytes()
        # All of it is valid already, and checking it again would be most of the cost.
        position, forward = _POINT.unpack_from(row), _POINT.unpack_from(row, _POINT.size)
        eye = object.__new__(Eye)
        aim = {"position": position, "forward": forward, "up": None, "owner": self._entity}
        vars(eye).update(vars(lens), **aim, _row=row)
        return eye

    @property
    def entity(self) -> Entity:
        """The entity that it moves."""
        return self._entity

    @property
    def build(self) -> Build:
        """Its size."""
        return self._build

    @property
    def intent(self) -> Intent:
        """The intent that it is following."""
        return self._intent

    @property
    def position(self) -> Triple:
        """Where its feet are, in metres."""
        return self._entity.position

    @property
    def yaw(self) -> float:
        """Degrees from +X toward +Y that it faces."""
        return self._entity.yaw

    @property
    def velocity(self) -> Triple:
        """Metres a second that it really moved at in its latest step."""
        return self._entity.velocity

    @property
    def grounded(self) -> bool:
        """Whether its latest step left it on the ground."""
        return bool(self._state()["grounded"])

    @property
    def travelled(self) -> float:
        """Metres that it has walked, as seen from above."""
        return float(self._state()["travelled"])

    @property
    def bumps(self) -> tuple[Triple, ...]:
        """Up to 16 points where an obstacle or a drop was in its way since the last `follow`."""
        self._entity._row()
        return self._body_table.bumps(self._slot)

    def __repr__(self) -> str:
        return f"<Body of {self._entity!r}>"

    def _allow_speed(self, speed: float) -> None:
        """Raises `max_speed` to `speed`, unless the user has set it."""
        if self._has_usual_max_speed and speed > self.max_speed:
            self.max_speed = min(speed, 1000)
            self._has_usual_max_speed = True

    def _state(self) -> Record:
        self._entity._row()  # Once it is removed, the slot may be another's.
        return self._body_table.bodies[self._slot]


def require(name: str, value: object, kind: type) -> None:
    """Refuses a `value` that is not of keeneye's class `kind`."""
    if not isinstance(value, kind):
        raise InputError(f"{name} must be a keeneye.{kind.__name__}, not {type(value).__name__}")
