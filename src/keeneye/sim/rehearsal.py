"""Runs a copy of a simulation, or of watchers, ahead of the real one.

A guard turns, walks, hears and calls while his meter fills, so no formula gives the time that he
takes. A copy does, and it has every sense that he has.
"""

import copy
import math
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from keeneye.core.errors import InputError
from keeneye.mind.memory.memory import Memory
from keeneye.percepts.eye import Eyes, id_of
from keeneye.percepts.intent import Intent
from keeneye.percepts.moment import Moment
from keeneye.scene.entity import Entity
from keeneye.scene.lights import LightGrid
from keeneye.scene.world import World
from keeneye.senses.see import see
from keeneye.sim.character import Character
from keeneye.sim.simulation import Simulation
from keeneye.sim.watch_inputs import checked_eyes
from keeneye.sim.watchers import Watchers

CopiedT = TypeVar("CopiedT")
# Yields the time after each step, and its changes of level. Times count from the start.
Rehearsal = Iterator[tuple[float, list[dict[str, Any]]]]
Frames = Callable[[float], Mapping[str, Any]]  # the tables of a frame, by the seconds ahead

_TABLES = {"entities", "bones", "lights", "eyes", "sounds", "touches", "reports"}
_NEVER = 1e-9  # thoughts a second
_FRAME_RATE = 30.0  # for watchers
_LEAD = 0.3  # seconds before the end of its path, at which a body is given more, so it never brakes
_ONWARD = 1e3  # metres
_ARRIVED = 0.1  # metres
_CHEST, _RADIUS = (0.0, 0.0, 1.2), 0.3  # metres, of a figure that has no body


class SteadyMind:
    """Keeps an intent, and walks straight on where its path ends."""

    def __init__(self, intent: Intent) -> None:
        self._intent = intent._with(action=None, at=None, say=())

    def think(self, moment: Moment) -> Intent:
        intent, (x, y, _) = self._intent, moment.position
        if intent.path:
            east, north, z = np.subtract(intent.path[-1], (x, y, 0)).tolist()
            left, speed = math.hypot(east, north), math.hypot(*moment.velocity[:2])
            if _ARRIVED < left < _ARRIVED + speed * (_LEAD + speed / 20):
                end = x + east / left * _ONWARD, y + north / left * _ONWARD, z
                self._intent = intent._with(path=(end,))
        return self._intent


class _Drifters:
    """What the game has been moving. Each goes straight on, and a figure stops at a wall."""

    def __init__(self, world: World, bodies: set[int]) -> None:
        # Doors, and what is carried, are moved by the world.
        moving = [e for e in world.entities if any(e.velocity) and e.id not in bodies]
        own = [each for each in moving if each.kind != "door" and world.carrier_of(each) is None]
        self._world, self._ids = world, [each.id for each in own]
        self._starts = np.array([each.position for each in own]).reshape(-1, 3)
        self._rates = np.array([each.velocity for each in own]).reshape(-1, 3)
        self._until = np.full((len(own), 1), math.inf)  # seconds
        if rows := [row for row, each in enumerate(own) if each.id in world._table.figures]:
            chests, owners = self._starts[rows] + _CHEST, [own[row] for row in rows]
            probes = Eyes(chests, self._rates[rows], size=(1, 1), fov=1, owners=owners)
            views = see(world, probes, threads=1)
            for row, hit, depth in zip(rows, views.ids.flat, views.depth.flat, strict=True):
                if hit and hit not in world._table.figures:
                    speed = float(np.linalg.norm(self._rates[row]))
                    self._until[row] = max(float(depth) - _RADIUS, 0.0) / speed

    def move(self, passed: float) -> dict[int, Any]:
        """Puts them where they are after so many seconds, and returns how far each has gone."""
        if not self._ids:
            return {}
        gone = np.minimum(passed, self._until) * self._rates
        rates = self._rates * (passed < self._until)
        self._world.move(self._ids, self._starts + gone, velocities=rates)
        return dict(zip(self._ids, gone, strict=True))


def copy_with(original: CopiedT, world: World, memo: dict[int, Any] | None = None) -> CopiedT:
    """A deep copy that shares what never changes of the world, and so builds no shape again."""
    grids = [each for each in world._lights if isinstance(each, LightGrid)]
    with world._table.lock:
        shared = *[each.model for each in world.entities], world.sky, *grids
        return copy.deepcopy(original, {id(each): each for each in shared} | (memo or {}))


def rehearse_simulation(
    simulation: Simulation, guards: Sequence[Character], target: Entity, seconds: float
) -> Rehearsal:
    """Only `guards` think. Everyone else keeps going, and no rule runs."""
    memo: dict[int, Any] = {id(simulation.rules): [], id(simulation.events): []}
    memo[id(simulation.occlusion)] = simulation.occlusion
    thinkers = {each.entity.id for each in guards}
    for each in simulation.characters:
        memo[id(each.moment)] = each.moment
        if each.entity.id not in thinkers:
            memo[id(each.mind)] = memo[id(each._suspicion)] = None
        elif isinstance(memory := getattr(each.mind, "memory", None), Memory):
            memo |= {id(known.shape): known.shape for known in memory._store.by_id.values()}
    try:
        fork = copy_with(simulation, simulation.world, memo)
    except (TypeError, copy.Error) as error:
        raise InputError(
            f"a forecast must be able to deepcopy each guard's mind: {error}"
        ) from None
    for each in fork.characters:
        if each.entity.id not in thinkers:
            each._mind, each._settings = SteadyMind(each.intent), ()
            each._targets, each._keenness = frozenset(), None
            if each.entity.id != target.id:
                each._think_rate = _NEVER
    fork._roster.forget_order()
    bodies = {each.entity.id for each in fork.characters}
    return steps_of(fork, seconds, _Drifters(fork.world, bodies).move)


def steps_of(simulation: Simulation, seconds: float, before: Callable[[float], Any]) -> Rehearsal:
    """Runs the simulation itself."""
    began = simulation.time
    while simulation.time < began + seconds + 1 / simulation.think_rate:
        before(simulation.time - began)
        simulation.step()
        changes = [each for each in simulation.events if "reacted_at" in each]
        yield simulation.time - began, _since(began, changes)


def rehearse_watchers(
    watchers: Watchers, ids: Sequence[int], seconds: float, frames: Frames | None
) -> Rehearsal:
    """Everything keeps its velocity, and each eye goes with its owner and keeps its direction."""
    world, lamps = copy_with((watchers.world, watchers._lamps), watchers.world)
    settings = {"look_rate": watchers.look_rate, "seed": watchers.seed}
    fork = Watchers(world, occlusion=watchers.occlusion, **settings)  # type: ignore[arg-type]
    fork._lamps = lamps
    began = watchers._latest_time()
    for each in ids if frames is None else watchers.ids:  # The game's tables may name any.
        eye, suspicion = watchers.eye(each), watchers.suspicion(each)
        eye = eye if eye.owner in world else replace(eye, owner=0)
        fork.add(each, eye, keenness=watchers._keenness_of(each), suspicion=suspicion)
    steps = frames_of(fork, began, seconds, frames)
    return ((passed, [e for e in events if e["watcher"] in ids]) for passed, events in steps)


def frames_of(
    watchers: Watchers, began: float, seconds: float, frames: Frames | None = None
) -> Rehearsal:
    """Runs the watchers themselves, from a frame at the time `began`."""
    world, eyes = watchers.world, [watchers.eye(each) for each in watchers.ids]
    movers, owners = _Drifters(world, set()), [id_of(each.owner) for each in eyes]
    heads = np.array([each.position for each in eyes]).reshape(-1, 3)
    for frame in range(math.ceil(seconds * _FRAME_RATE) + 1):
        gone = movers.move(passed := frame / _FRAME_RATE)
        shifts = np.array([gone.get(each, (0, 0, 0)) for each in owners]).reshape(-1, 3)
        carried = {"ids": watchers.ids, "positions": heads + shifts}
        watchers._table.eyes = checked_eyes(watchers._table, carried)
        tables = {} if frames is None else frames(passed)
        if not (isinstance(tables, Mapping) and tables.keys() <= _TABLES):
            wanted = ", ".join(sorted(_TABLES))
            raise InputError(
                f"frames must return a dict with any of {wanted}: {reprlib.repr(tables)}"
            )
        yield passed, _since(began, watchers.update(began + passed, **tables).level_events)


def _since(began: float, events: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    for each in events:
        each["time"], each["reacted_at"] = (
            each["time"] - began,
            max(each["reacted_at"] - began, 0.0),
        )
    return list(events)
