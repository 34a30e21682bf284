"""Records where each guard looks, and when, by running the guards in the level with no foe."""

import math
import warnings
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Quaternion, Triple
from keeneye.core.errors import KeeneyeWarning
from keeneye.geometry.transform import heading
from keeneye.level.floor import NoFloorError
from keeneye.level.graphs import Indices
from keeneye.level.placement import rounded
from keeneye.mind.awareness.config import SuspicionConfig
from keeneye.mind.awareness.meaning import Meaning
from keeneye.mind.guard import Guard
from keeneye.percepts.eye import Eye
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.kinds import FALLEN
from keeneye.scene.world import World
from keeneye.scenefile.expectations import HORIZON
from keeneye.sim.character import Character, suspicion_of
from keeneye.sim.simulation import Simulation

_SETTLED = 0.5  # seconds for which a posted guard's eye must be still
_FALLING = 20.0  # metres a second, from which a guard has fallen out of the level
_SETTLE_LIMIT = 60.0  # seconds, after which a posted guard that never settles is sampled as it is
_ARRIVED = 4.0  # body radii from a patrol point, within which a guard has reached it


class Gaze(NamedTuple):
    """An eye's position and direction, rounded so that they can be typed."""

    position: Triple
    yaw: float
    pitch: float


@dataclass(frozen=True, eq=False)
class Patrol:
    """One round of one guard, which is assumed to repeat. A post is a round of one sample."""

    name: str
    lens: Eye
    keenness: Keenness
    config: SuspicionConfig
    gazes: tuple[Gaze, ...]  # without repeats
    samples: Indices  # indices into `gazes`, at even steps through the round
    seconds: float  # that the round takes; 0 for a post

    @property
    def eyes(self) -> list[Eye]:
        """An eye for each gaze. It has no owner, even where the figure stands at its position."""
        lens = replace(self.lens, up=None, owner=0)
        aims = ((each.position, heading(each.yaw, each.pitch)) for each in self.gazes)
        return [replace(lens, position=at, forward=ahead) for at, ahead in aims]


class DoorLog:
    """A rule that notes how each door stands for most of the time, as guards open and shut it."""

    def __init__(self, simulation: Simulation) -> None:
        doors = [each for each in simulation.world.entities if each.kind == "door"]
        self._poses = {door: defaultdict[tuple[Triple, Quaternion], float](float) for door in doors}

    def __call__(self, simulation: Simulation) -> None:
        # Later steps count for more, since it is the second round that is recorded.
        for door, poses in self._poses.items():
            if door in simulation.world:
                poses[door.position, door.rotation] += simulation.time

    def apply_to(self, world: World) -> None:
        """Puts the doors of a copy of the world like that."""
        for door, poses in self._poses.items():
            if len(poses) > 1:
                leaf = world.entity(door.id)
                leaf.position, leaf.rotation = max(poses, key=poses.__getitem__)


def suspicion_config_of(character: Character) -> SuspicionConfig | None:
    """None unless the character is a guard, which means that its mind has a `suspicion`."""
    suspicion = suspicion_of(character.mind)
    return None if suspicion is None else suspicion._state.config


def record_patrols(simulation: Simulation, interval: float, seconds: float) -> list[Patrol]:
    """Runs a `simulation` of guards, and samples each one's gaze every `interval` seconds.

    A patrol's second round is recorded, since the guard explores on its first. A user's own mind
    has no known round, so it is recorded for `seconds`. The simulation cannot be used again.
    """
    recorders = [
        _GazeRecorder(each, each.name or f"guard {number}", min(seconds, HORIZON))
        for number, each in enumerate(simulation.characters, 1)
    ]
    configs = [each.config for each in recorders]
    for entity in simulation.world.entities:
        distracts = any(each.is_foe(entity.kind) or entity.kind in each.clues for each in configs)
        if distracts and all(entity is not each.guard.entity for each in recorders):
            simulation.world.remove(entity)
    for suspicion in filter(None, [suspicion_of(each.guard.mind) for each in recorders]):
        # Each guard is removed once it has been recorded, which must not alarm the others.
        suspicion.tags = {
            **suspicion.tags,
            "vanished": Meaning(weight=0),
            FALLEN: Meaning(weight=0),
        }
    following = list(recorders)
    while following:
        simulation.step()
        for each in [each for each in following if each.has_finished(simulation.time)]:
            following.remove(each)
            simulation.remove(each.guard)
    return [each.patrol(interval, simulation.rate) for each in recorders]


@dataclass(eq=False)
class _GazeRecorder:
    """Follows one guard, and records its gaze on every step."""

    guard: Character
    name: str
    seconds: float
    gazes: list[Gaze] = field(default_factory=list)
    legs: int = 0  # that the guard has begun, after the first
    leg: int = 0
    warned: bool = False

    def __post_init__(self) -> None:
        config = suspicion_config_of(self.guard)
        assert config is not None
        self.config, self.start = config, self.guard.body.position

    def has_finished(self, time: float) -> bool:
        body, mind = self.guard.body, self.guard.mind
        if body.velocity[2] < -_FALLING:
            raise NoFloorError(
                f"there is no floor under {self.name!r}, at {rounded(self.start, 2)}"
            )
        eye = body.eye(self.guard._lens)
        x, y, z = eye.forward
        angles = math.atan2(y, x), math.atan2(z, math.hypot(x, y))
        yaw, pitch = (round(math.degrees(each), 1) + 0.0 for each in angles)
        self.gazes.append(Gaze(rounded(eye.position, 3), yaw, pitch))
        if isinstance(mind, Guard) and mind.state != "patrolling" and not self.warned:
            self.warned = True
            _warn(f"{self.name!r} leaves its round at {time:.1f} s, with only guards about")
        if isinstance(mind, Guard) and len(mind.patrol) > 1:
            return self._has_come_round(mind, time)
        if type(mind) is not Guard:
            return time >= self.seconds
        lately = self.gazes[-round(_SETTLED * len(self.gazes) / time) :]
        if time > _SETTLED and len(set(lately)) == 1 and mind._blackboard.stopped_at is not None:
            self._check_arrival(mind, 0)
            self.gazes = self.gazes[-1:]
            return True
        return time >= _SETTLE_LIMIT

    def _has_come_round(self, mind: Guard, time: float) -> bool:
        if mind._blackboard.leg != self.leg:
            if self.legs > len(mind.patrol):
                self._check_arrival(mind, self.leg)
            self.leg, self.legs = mind._blackboard.leg, self.legs + 1
            if self.legs == len(mind.patrol) + 1:
                self.gazes = self.gazes[-1:]
            elif self.legs == 2 * len(mind.patrol) + 1:
                self.gazes.pop()
                return True
        if time >= 2 * HORIZON:
            _warn(f"{self.name!r} has not been round twice in {time:g} s; a part is audited")
        return time >= 2 * HORIZON

    def _check_arrival(self, mind: Guard, leg: int) -> None:
        """Warns unless the guard is at its stop, which is the floor under that patrol point."""
        body, stops = self.guard.body, mind._blackboard.stops
        if leg < len(stops):
            (x, y, z), feet = stops[leg], body.position
            far = math.dist((x, y), feet[:2]) > _ARRIVED * body.build.radius
            if far or abs(z - feet[2]) > body.build.height:
                _warn(f"{self.name!r} does not get to {rounded(mind.patrol[leg], 2)} on its patrol")

    def patrol(self, interval: float, rate: float) -> Patrol:
        seconds = len(self.gazes) / rate if len(set(self.gazes)) > 1 else 0.0
        count = max(round(seconds / interval), 1)
        taken = [self.gazes[index * len(self.gazes) // count] for index in range(count)]
        numbers = {gaze: number for number, gaze in enumerate(dict.fromkeys(taken))}
        samples = np.array([numbers[each] for each in taken])
        keenness = self.guard.keenness or Keenness()
        return Patrol(
            self.name, self.guard._lens, keenness, self.config, tuple(numbers), samples, seconds
        )


def _warn(text: str) -> None:
    warnings.warn(text, KeeneyeWarning, stacklevel=2)
