"""How soon a guard who keeps still reacts to a percept that does not change."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from keeneye.animation.humanoid import figure
from keeneye.core.arrays import Triple
from keeneye.geometry.transform import heading
from keeneye.level.spot_placement import bearing
from keeneye.mind.awareness.readings import LEVELS
from keeneye.mind.awareness.suspicion import Suspicion
from keeneye.percepts.eye import Eye, Eyes
from keeneye.percepts.keenness import Keenness
from keeneye.scene.entity import Entity
from keeneye.scene.world import World
from keeneye.senses.perceive import perceive
from keeneye.senses.see import see
from keeneye.sim.rehearsal import copy_with

Times = dict[str, float | None]  # seconds to each level above unaware, or None for never

# The clips of the built-in figure, and their speeds in m/s.
STANCES = {"stand": 0.0, "crouch": 0.0, "sneak": 0.7, "walk": 1.4, "run": 4.5}
_DISTANCES = 2.0, 5.0, 10.0, 15.0, 20.0, 30.0, 50.0  # metres
_HEAD = 1.65  # metres above a figure's feet
_CLEARANCE = 0.3  # metres between an eye and a wall
_TURN = 5  # degrees between the lines that are tried
_PHASES = 4  # of a stride, that are tried
_LONGEST = 3600.0  # seconds


class Reaction(NamedTuple):
    distance: float  # metres
    eye: Triple
    stance: str | None  # or None for the target as it is
    seconds_to: Times


def reaction_times(
    world: World, eye: Eye, target: Entity, keenness: Keenness, observance: float = 1.0
) -> Times:
    """For a guard whose only foe is `target`."""
    times: Times = dict.fromkeys(LEVELS[1:])
    if target.kind is None:
        return times
    (percept,) = perceive(world, eye, target, keenness=keenness, channels=())
    percept = replace(percept, sightings=tuple(s for s in percept.sightings if s.id == target.id))
    guard = Suspicion(foes=[target.kind], observance=observance, habituation=0)
    # Crossings are solved within a step, so one long step gives the exact times.
    for event in guard.update(percept, 0.0) + guard.update(percept, _LONGEST):
        if event.kind == "level" and event.level in times and times[event.level] is None:
            times[event.level] = event.time
    return times


def reaction_table(
    world: World, eye: Eye, target: Entity, keenness: Keenness, observance: float = 1.0
) -> list[Reaction]:
    """The target keeps its place and its light, and the eye faces it from along its own line, or
    else from the nearest that has room. Only the built-in figure has stances."""
    world = copy_with(world, world)
    target = world.entity(target.id)
    if eye.owner:
        world.remove(eye.owner if isinstance(eye.owner, int) else eye.owner.id)
    eyes, table = dict(_eyes_along(world, replace(eye, owner=0), target)), []
    for stance in STANCES if target.model is figure() else (None,):
        trials = [
            [reaction_times(world, each, target, keenness, observance) for each in eyes.values()]
            for _ in _poses(target, stance)
        ]
        for distance, own in zip(eyes, zip(*trials, strict=True), strict=True):
            in_order = sorted(own, key=lambda e: [e[level] or np.inf for level in LEVELS[:0:-1]])
            table.append(
                Reaction(distance, eyes[distance].position, stance, in_order[(len(own) - 1) // 2])
            )
    return sorted(table, key=lambda each: each.distance)


def _poses(target: Entity, stance: str | None) -> Iterator[None]:
    """Puts the target in each pose of a stance."""
    if stance is None:
        yield
        return
    target.velocity = np.multiply(heading(target.yaw), STANCES[stance])
    for phase in range(_PHASES if STANCES[stance] else 1):
        target.play(stance, time=figure().clips[stance] * phase / (2 * _PHASES))
        yield


def _eyes_along(world: World, eye: Eye, target: Entity) -> Iterator[tuple[float, Eye]]:
    corners = target.triangles().reshape(-1, 3)
    middle = (corners.min(axis=0) + corners.max(axis=0)) / 2
    start = np.add(target.position, (0, 0, _HEAD)) if target.model is figure() else middle
    line = np.subtract(eye.position, start)
    own, yaw = float(np.linalg.norm(line)), bearing(tuple(start), eye.position)
    turns = sorted(range(-180, 180, _TURN), key=abs)
    lines = np.array([line / own if own else heading(yaw), *[heading(yaw + e) for e in turns]])
    probes = Eyes([start] * len(lines), lines, size=(1, 1), fov=1, owners=[target] * len(lines))
    room = see(world, probes).depth.ravel() - _CLEARANCE
    room[0] = max(room[0], own)
    for distance in [each for each in _DISTANCES if each <= room.max()] or [float(room.max())]:
        place = start + distance * lines[(room >= distance).argmax()]
        yield round(distance, 2), replace(eye, position=place, forward=middle - place, up=None)
