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
from keeneye.percepts.intent import Intent
from keeneye.percepts.moment import Moment
from keeneye.scene.entity import Entity
from keeneye.scene.lights import LightGrid
from keeneye.scene.world import World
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
    return steps_of(fork, seconds, _keep_moving(fork.world, bodies))


def steps_of(simulation: Simulation, seconds: float, before: Callable[[], None]) -> Rehearsal:
    """Runs the simulation itself."""
    began = simulation.time
    while simulation.time < began + seconds + 1 / simulation.think_rate:
        before()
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
    movers = [each for each in world.entities if _is_on_its_way(world, each)]
    starts, rates = (
        np.array([getattr(each, name) for each in movers]).reshape(-1, 3)
        for name in ("position", "velocity")
    )
    owners = [world.entity(each.owner) if each.owner else None for each in eyes]  # type: ignore[arg-type]
    speeds = np.array([(0, 0, 0) if e is None else e.velocity for e in owners]).reshape(-1, 3)
    heads, ids = np.array([each.position for each in eyes]).reshape(-1, 3), [e.id for e in movers]
    for frame in range(math.ceil(seconds * _FRAME_RATE) + 1):
        passed = frame / _FRAME_RATE
        if ids:
            world.move(ids, starts + passed * rates, velocities=rates)
        carried = {"ids": watchers.ids, "positions": heads + passed * speeds}
        watchers._table.eyes = checked_eyes(watchers._table, carried)
        tables = {} if frames is None else frames(passed)
        if not (isinstance(tables, Mapping) and tables.keys() <= _TABLES):
            wanted = ", ".join(sorted(_TABLES))
            raise InputError(
                f"frames must return a dict with any of {wanted}: {reprlib.repr(tables)}"
            )
        yield passed, _since(began, watchers.update(began + passed, **tables).level_events)


def _is_on_its_way(world: World, entity: Entity) -> bool:
    """Doors, and what is carried, are moved by the world."""
    return any(entity.velocity) and entity.kind != "door" and world.carrier_of(entity) is None


def _keep_moving(world: World, bodies: set[int]) -> Callable[[], None]:
    """What the game has been moving would stop once it is left alone."""
    movers = [e for e in world.entities if e.id not in bodies and _is_on_its_way(world, e)]
    ids, velocities = [each.id for each in movers], [each.velocity for each in movers]
    return lambda: world.move(ids, velocities=velocities) if ids else None


def _since(began: float, events: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    for each in events:
        each["time"], each["reacted_at"] = (
            each["time"] - began,
            max(each["reacted_at"] - began, 0.0),
        )
    return list(events)
