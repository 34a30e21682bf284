"""The fixed-step loop in which characters sense, think and move, and rules have their say."""

import inspect
import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from keeneye.errors import InputError, KeeneyeWarning, suggest
from keeneye.geometry import checks, pose
from keeneye.geometry.arrays import Triple
from keeneye.geometry.mesh import Mesh
from keeneye.percepts.build import Build
from keeneye.percepts.eye import Eye
from keeneye.percepts.keenness import Keenness
from keeneye.render.workers import MAX_THREADS
from keeneye.scene import physique
from keeneye.scene.figure import figure
from keeneye.scene.rig import Rig
from keeneye.scene.world import World
from keeneye.senses.hearing import Sound
from keeneye.sim import doors
from keeneye.sim.body import HUMAN, Body, require
from keeneye.sim.character import (
    Character,
    Thinker,
    checked_mind,
    checked_targets,
    refuse_shared_minds,
)
from keeneye.sim.crowd import crowd_of
from keeneye.sim.sensing import SHOUT, Heard, Speech, moments_of

Rule: TypeAlias = Callable[["Simulation"], object]

_LENS = Eye()
_LOST = 25.0  # metres a second, after a fall of 32 m
_BODY_OPTIONS = list(inspect.signature(Body).parameters)[3:]


class Simulation:
    """Runs characters in `world`. The same seed gives the same run, on any number of threads.

    rate: steps a second, > 0.
    think_rate: thoughts a second, > 0; at most one on each step.
    rules: functions that are called with the simulation after every step.
    time: seconds, 0..1e9, at which its clock starts; for minds that were restored or used before.
    """

    def __init__(
        self,
        world: World,
        *,
        seed: int = 0,
        rate: float = 30.0,
        think_rate: float = 10.0,
        rules: Iterable[Rule] = (),
        threads: int = 1,
        time: float = 0.0,
    ) -> None:
        require("world", world, World)
        self._world = world
        self._seed = checks.whole("seed", seed, 0, 2**63 - 1)
        self._rate = checks.number("rate", rate, 0.01, 1e4)
        self._think_rate = checks.positive("think_rate", think_rate)
        self._threads = checks.whole("threads", threads, 1, MAX_THREADS)
        self.rules: list[Rule] = list(rules) if isinstance(rules, Iterable) else [rules]
        for rule in self.rules:
            if not callable(rule):
                raise InputError(f"a rule must be a function of the simulation, not {rule!r}")
        self.random = np.random.default_rng(self._seed)  # for rules; the senses never draw on it
        self.events: list[dict[str, Any]] = []  # those of the latest step
        self._start, self._steps = checks.number("time", time, 0, 1e9), 0
        self._newcomers: list[tuple[Character, Triple]] = []  # who have yet to touch ground
        self._cast: tuple[Character, ...] = ()
        self._crowd = crowd_of(world._table)
        self._doors = doors.Doors(world)
        self._heard = Heard([], [])

    @property
    def world(self) -> World:
        """Rules may change it."""
        return self._world

    @property
    def seed(self) -> int:
        """Of `random`, and of the noise in every sense."""
        return self._seed

    @property
    def time(self) -> float:
        """Seconds on its clock."""
        return self._start + self._steps / self._rate

    @property
    def characters(self) -> tuple[Character, ...]:
        """In the order they were added. One whose entity is removed from the world is gone."""
        present = self._world._entities
        self._cast = tuple([each for each in self._cast if each._body._entity._id in present])
        return self._cast

    def add(
        self,
        mind: Thinker,
        position: ArrayLike,
        *,
        yaw: float = 0.0,
        name: str | None = None,
        kind: str | None = "npc",
        model: Mesh | Rig | None = None,
        color: ArrayLike | None = None,
        build: Build = HUMAN,
        eye: Eye = _LENS,
        keenness: Keenness | None = None,
        targets: str | Iterable[str] = (),
        stats: Mapping[str, float] | None = None,
        **body_options: Any,
    ) -> Character:
        """Adds a character with his feet at `position`. He thinks on the next step.

        model: by default the figure, as tall as `build`.
        eye: gives his fov, size, far, projection and max_speed.
        keenness: with None he notices all that is visible. Otherwise he must make out the entities
            whose kinds are among `targets`, as in `perceive`.
        body_options: as for `Body`.
        """
        mind, kinds = checked_mind(mind), checked_targets(targets)
        refuse_shared_minds(self.characters, mind)
        require("build", build, Build)
        require("eye", eye, Eye)
        if keenness is not None:
            require("keenness", keenness, Keenness)
        if not isinstance(stats, Mapping | None):
            raise InputError(f"stats must be a mapping, not {type(stats).__name__}")
        for option in body_options.keys() - _BODY_OPTIONS:
            known = [*inspect.signature(self.add).parameters][:-1] + _BODY_OPTIONS
            raise InputError(f"there is no option {option!r}; {suggest(option, known)}")
        entity = self._world.add(
            figure() if model is None else model,
            name=name,
            kind=kind,
            position=position,
            yaw=yaw,
            scale=build.height / physique.HEIGHT if model is None else 1.0,
            color=color,
        )
        try:
            body = Body(self._world, entity, build=build, **body_options)
        except InputError:
            self._world.remove(entity)
            raise
        character = Character(mind, body, eye, keenness, kinds, stats or {})
        self._cast += (character,)
        self._newcomers.append((character, body.position))
        return character

    def remove(self, character: Character) -> None:
        """Takes him, and his entity, out for good."""
        if character not in self.characters:
            raise InputError(f"{character!r} is not a character of this simulation")
        self._world.remove(character.entity)

    def sound(self, sound: Sound) -> None:
        """Makes a noise, which those in earshot hear in their next moment."""
        require("sound", sound, Sound)
        self._heard.sounds.append(sound)

    def note(self, kind: str, /, **data: Any) -> None:
        """Adds an event to `events`. `data` should be fit for JSON."""
        if not isinstance(kind, str):
            raise InputError(f"an event's kind must be a string, not {kind!r}")
        if "time" in data or "event" in data:
            raise InputError('"time" and "event" are filled in by note; use other names')
        self.events.append({"time": self.time, "event": kind, **data})

    def step(self) -> None:
        """Those who are due think; bodies, doors and all that has a velocity move; rules run."""
        cast, seconds = self.characters, 1 / self._rate
        self.events = []
        for each in cast:
            each.action = None
        self._think(cast)
        self._drift(seconds)
        self._doors.move(seconds)
        self._crowd.step(
            np.array([each._body._slot for each in self.characters], np.int32), seconds
        )
        self._steps += 1
        if self._newcomers:
            self._look_for_ground()
        for each in self._cast:
            if each.action is not None and each.action[0] in doors.ACTIONS:
                for outcome, door in self._doors.work(each.body, *each.action):
                    self.note(outcome, character=each.name, door=door.name, at=door.position)
        for rule in tuple(self.rules):
            rule(self)

    def run(self, seconds: float) -> None:
        """Takes the whole number of steps that is nearest to `seconds`."""
        for _ in range(round(checks.number("seconds", seconds, 0) * self._rate)):
            self.step()

    def __repr__(self) -> str:
        return f"<Simulation of {len(self.characters)} characters at {self.time:g} s>"

    def _thoughts_by(self, step: int) -> int:
        return math.floor(step * self._think_rate / self._rate + 1e-9)

    def _think(self, cast: tuple[Character, ...]) -> None:
        heard = Heard([], [])
        if self._thoughts_by(self._steps) != self._thoughts_by(self._steps - 1):
            heard, self._heard = self._heard, heard
            heard.sounds.extend(self._footsteps())
        else:
            cast = tuple([each for each in cast if each.moment is None])
        if not cast:
            return
        refuse_shared_minds(self._cast)
        seed = (self._seed * 0x9E3779B97F4A7C15 + self._steps) % 2**63
        moments = moments_of(self._world, cast, heard, self.time, seed, self._threads)
        for each, moment in zip(cast, moments, strict=True):
            each._think(moment)
            if each.intent.say:
                shout = Sound(moment.percept.eye.position, SHOUT, maker=each.entity)
                self._heard.speeches.append(Speech(shout, each.entity.kind, each.intent.say))

    def _look_for_ground(self) -> None:
        """Warns, once, of each character who was added over nothing."""
        newcomers, self._newcomers = self._newcomers, []
        for each, (x, y, z) in newcomers:
            if each.entity.id not in self._world._entities or each.body.grounded:
                continue
            if each.body.velocity[2] > -_LOST:
                self._newcomers.append((each, (x, y, z)))
                continue
            warnings.warn(
                f"character {each._label()} has found no ground under ({x:g}, {y:g}, {z:g}), and "
                f"has fallen {z - each.body.position[2]:.0f} m; put his feet on a solid floor",
                KeeneyeWarning,
                stacklevel=3,
            )

    def _footsteps(self) -> list[Sound]:
        bodies = self._crowd.bodies
        made = bodies[["id", "footstep"]][bodies["footstep"][:, 3] > 0]
        bodies["footstep"] = 0
        steps = zip(made["id"].tolist(), made["footstep"].tolist(), strict=True)
        return [Sound((x, y, z), loudness, maker=maker) for maker, (x, y, z, loudness) in steps]

    def _drift(self, seconds: float) -> None:
        """Carries every entity without a body along by its velocity and its spin."""
        table = self._world._table
        states = table.states[: table.used]
        ids, velocities, spins = states["id"], states["velocity"], states["angular_velocity"]
        moving = np.flatnonzero(velocities.any(axis=1) | spins.any(axis=1))
        walking = self._crowd.slots
        pairs = zip(moving.tolist(), ids[moving].tolist(), strict=True)
        if rows := [row for row, each in pairs if each and each not in walking]:
            places = states["position"][rows] + velocities[rows] * seconds
            states["position"][rows] = places.clip(-checks.LARGEST, checks.LARGEST)
            if (spin := spins[rows]).any():
                turn = pose.about(pose.normalized(spin), np.linalg.norm(spin, axis=1) * seconds)
                turned = pose.multiply(turn, states["rotation"][rows])
                states["rotation"][rows] = pose.normalized(turned)
            table.edits += 1
            table.harmless_edits += table.passable.issuperset(ids[rows].tolist())
