"""`tune`: sets a guard's observance from an example, by trying it out in a copy of the world."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from keeneye.body.body import HUMAN, require
from keeneye.core import checks
from keeneye.core.arrays import Triple
from keeneye.core.errors import InputError
from keeneye.geometry.transform import heading
from keeneye.level.spot_placement import bearing
from keeneye.mind.awareness.readings import Level, checked_level
from keeneye.mind.awareness.suspicion import Suspicion
from keeneye.mind.awareness.suspicion_state import SuspicionState
from keeneye.mind.guard import Guard
from keeneye.percepts.build import Build
from keeneye.percepts.eye import Eye
from keeneye.percepts.keenness import Keenness
from keeneye.scene.entity import Entity
from keeneye.scene.world import World, member_id
from keeneye.senses.see import see
from keeneye.senses.visibility import visibility
from keeneye.sim.character import Character, suspicion_of
from keeneye.sim.forecast import LONGEST, rises_among
from keeneye.sim.rehearsal import copy_with, frames_of, steps_of
from keeneye.sim.simulation import Simulation
from keeneye.sim.watchers import Watchers

_KEENEST = 1e3  # an observance at which any stimulus acts at once
_CLOSE, _CLOSE_ENOUGH = 0.005, 0.05  # shares of the time wanted
_MOST_TRIALS = 16
_EYE_HEIGHT = 0.92  # of a body's
_SAME_PLACE = 0.6  # metres


class _Example(NamedTuple):
    """A fresh guard that faces a figure."""

    world: World
    target: Entity
    mind: Any
    suspicion: Suspicion
    own: Entity | None  # the guard's entity, if it has one already
    feet: Triple
    build: Build
    lens: Eye
    keenness: Keenness

    @property
    def eye(self) -> Eye:
        head = np.add(self.feet, (0, 0, _EYE_HEIGHT * self.build.height))
        middle = self.target.triangles().reshape(-1, 3).mean(axis=0)
        return replace(self.lens, position=tuple(head), forward=middle - head, up=None, owner=0)

    @property
    def place(self) -> str:
        return f"({', '.join(f'{each:z.1f}' for each in self.feet)})"

    def has_floor(self) -> bool:
        down = replace(self.eye, forward=(0, 0, -1), size=(1, 1), far=2 * self.build.height)
        return bool(see(self.world, down)[0].ids.any())

    def cleared(self) -> World:
        """A copy of the world with no other foe, and nobody where the guard is to stand."""
        world, config = copy_with(self.world, self.world), self.suspicion._state.config
        for each in world.entities:
            is_there = math.dist(each.position, self.feet) < _SAME_PLACE
            in_the_way = is_there and (config.is_friend(each.kind) or each.kind == "guard")
            is_own = self.own is not None and each.id == self.own.id
            if each.id != self.target.id and (is_own or in_the_way or config.is_foe(each.kind)):
                world.remove(each)
        return world

    def seconds_to(self, level: Level, observance: float, most: float) -> float:
        world, suspicion = self.cleared(), Suspicion()
        suspicion._state = SuspicionState(self.suspicion._state.config)
        suspicion.observance = observance
        if isinstance(guard := self.mind, Guard):
            simulation, yaw = Simulation(world), bearing(self.feet, self.target.position)
            fresh = Guard(speed=guard.speed, run_speed=guard.run_speed, suspicion=suspicion)
            senses = {"build": self.build, "eye": self.lens, "keenness": self.keenness}
            simulation.add(fresh, self.feet, yaw=yaw, **senses)  # type: ignore[arg-type]
            rehearsal = steps_of(simulation, most, lambda _: None)
        else:
            watchers = Watchers(world)
            watchers.add(0, self.eye, keenness=self.keenness, suspicion=suspicion)
            rehearsal = frames_of(watchers, 0.0, most)
        rises = (each for _, events in rehearsal for each in rises_among(events, most))
        return next((each["reacted_at"] for each in rises if each["level"] == level), math.inf)


def tune(
    guard: Guard | Suspicion | Character,
    world: World,
    target: Entity | Character,
    *,
    seconds: float,
    level: Level = "alert",
    distance: float | None = None,
    position: ArrayLike | None = None,
    eye: Eye | None = None,
    keenness: Keenness | None = None,
) -> float:
    """Sets a guard's `observance` so that it reacts to an example in a given time, and returns it.

    The example is a figure as it is now, in its place and its light, with a calm guard facing it. A
    `Guard` is tried in a copy of the world, so the time includes its walking up to look. Any other
    mind, or a `Suspicion`, is taken to stand still. Nothing else is changed.

    Args:
        guard: A `Suspicion`, a mind that has one, or the character of such a mind.
        world: The world that holds the figure.
        target: The figure, whose kind must be a foe.
        seconds: The time that the guard is to take, with its reaction delay, up to 600.
        level: The level that it is to reach: "curious", "searching" or "alert".
        distance: Metres, > 0, in front of the figure, at which the guard stands.
        position: Where its feet are, in place of `distance`. By default, where a character is.
        eye: Gives its fov and size. By default a character's own, or `Eye()`.
        keenness: By default a character's own, or `Keenness()`.

    Raises:
        InputError: No observance gives that time. The message says why.
    """
    level, seconds = checked_level(level), checks.positive("seconds", seconds, LONGEST)
    example = _example(guard, world, target, distance, position, eye, keenness)
    if isinstance(example.mind, Guard) and not example.has_floor():
        raise InputError(f"there is no floor for the guard to stand on at {example.place}")
    delay = example.suspicion.reaction_delay
    if seconds <= delay:
        raise InputError(f"seconds must be more than the guard's reaction_delay, {delay:g}")
    soonest = example.seconds_to(level, _KEENEST, 2 * seconds)
    if soonest > seconds:
        raise InputError(f"no guard is {level} in {seconds:g} s: {_obstacle(example, soonest)}")
    taken, observance = _solve(
        lambda each: example.seconds_to(level, each, 3 * seconds), seconds, delay
    )
    if abs(taken - seconds) > _CLOSE_ENOUGH * seconds:
        raise InputError(
            f"no observance makes the guard {level} in {seconds:g} s; the nearest is "
            f"{taken:.3g} s. A figure that leaves its view, or that it walks into, limits the time"
        )
    example.suspicion.observance = observance
    return observance


def _solve(time_of: Callable[[float], float], wanted: float, delay: float) -> tuple[float, float]:
    """The time that came nearest, and its observance.

    For a guard that stands still, the time after the delay is in inverse proportion to the
    observance. Where that guess does not keep within what is known, it bisects.
    """
    low, high, observance, tried = 0.0, _KEENEST, 1.0, []
    for _ in range(_MOST_TRIALS):
        taken = time_of(observance)
        tried.append((taken, observance))
        if abs(taken - wanted) <= _CLOSE * wanted:
            break
        low, high = (observance, high) if taken > wanted else (low, observance)
        observance *= (min(taken, 6 * wanted) - delay) / (wanted - delay)
        if not low < observance < high or (low and len(tried) > 4):
            observance = math.sqrt(low * high) if low else high / 8
    return min(tried, key=lambda each: abs(each[0] - wanted))


def _obstacle(example: _Example, soonest: float) -> str:
    world = example.cleared()
    figure = world.entity(example.target.id)
    seen = visibility(world, example.eye, figure, keenness=example.keenness)
    if not seen.stimulus:
        how = "blends in" if seen.covered else "is hidden"
        return f"from {example.place} the figure {how}"
    limit = f", and the keenest takes {soonest:.3g} s" if soonest < math.inf else ""
    if seen.recognized:
        return f"the figure is not in the guard's view for long enough{limit}"
    return (
        f"the figure is only glimpsed, with a stimulus of {seen.stimulus:.2g}{limit}; "
        "bring it nearer, light it, or lower Keenness.recognition"
    )


def _example(
    guard: Any, world: World, target: Any, distance: Any, position: Any, eye: Any, keenness: Any
) -> _Example:
    require("world", world, World)
    character = guard if isinstance(guard, Character) else None
    mind = character.mind if character else guard
    if (suspicion := mind if isinstance(mind, Suspicion) else suspicion_of(mind)) is None:
        found = type(mind).__name__
        raise InputError(f"guard must be a keeneye.Suspicion or a mind that has one, not {found}")
    target = target.entity if isinstance(target, Character) else target
    member_id(world, target)
    if character:
        _ = character.targets  # This gives them to its suspicion.
        eye, keenness = eye or character.eye, keenness or character.keenness
    if target.kind not in suspicion.foes:
        foes = ", ".join(map(repr, sorted(suspicion.foes))) or "none"
        raise InputError(f"the figure's kind, {target.kind!r}, is not one of the foes: {foes}")
    require("eye", eye := Eye() if eye is None else eye, Eye)
    require("keenness", keenness := Keenness() if keenness is None else keenness, Keenness)
    if distance is not None and position is not None:
        raise InputError("give distance or position, not both")
    if distance is not None:
        ahead = np.multiply(heading(target.yaw), checks.positive("distance", distance))
        position = target.position + ahead
    elif position is None and character is None:
        raise InputError("give the guard's distance in front of the figure, or its position")
    feet = checks.triple("position", guard.body.position if position is None else position)
    own = character.entity if character and character.entity in world else None
    build = character.body.build if character else HUMAN
    lens = replace(eye, owner=None)
    return _Example(world, target, mind, suspicion, own, feet, build, lens, keenness)
