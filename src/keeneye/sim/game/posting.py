"""Chooses where the treasure and the guards go in a level that has neither."""

from typing import NamedTuple

import numpy as np

from keeneye.geometry.arrays import Bools, Doubles, Triple
from keeneye.percepts.eye import Eyes
from keeneye.scene.world import World
from keeneye.senses.see import see
from keeneye.sim.arena.furnishing import stroll
from keeneye.sim.standing import EYE_HEIGHT

_STROLLS = 3
_MOST_GUARDS = 4
# Metres.
_NEAREST_TREASURE = 3.0  # from the start
_BREATHING_SPACE = 8.0  # from the start to any guard's round
_BEAT = 5.0  # between two guards' posts at least, and about the length of a round


class Posting(NamedTuple):
    """Places on the floor. A small level gets fewer rounds, and a tiny one no treasure."""

    treasure: Triple | None
    rounds: list[tuple[Triple, Triple]]


def posting(world: World, start: Triple, random: np.random.Generator) -> Posting:
    """All on floor that a random walk from `start` reaches, and out of its sight if they can be."""
    floor = np.concatenate([stroll(world, np.array(start), random) for _ in range(_STROLLS)])
    away = np.linalg.norm(floor - start, axis=1)
    if away.max() < _NEAREST_TREASURE:
        return Posting(None, [])
    treasure, free = floor[away.argmax()], floor[away >= _BREATHING_SPACE]
    if len(free) and (hidden := _hidden(world, start, free)).any():
        free = free[hidden]
    taken = [start, treasure]
    rounds: list[tuple[Triple, Triple]] = []
    while len(free) and len(rounds) < _MOST_GUARDS:
        gaps = np.linalg.norm(free[:, None] - np.array(taken), axis=2).min(axis=1)
        if rounds and gaps.max() < _BEAT:
            break
        taken.append(post := free[gaps.argmax()])
        turn = free[np.abs(np.linalg.norm(free - post, axis=1) - _BEAT).argmin()]
        rounds.append((_triple(post), _triple(turn)))
    return Posting(_triple(treasure), rounds)


def _hidden(world: World, start: Triple, places: Doubles) -> Bools:
    ways, head = places - start, np.add(start, (0, 0, EYE_HEIGHT))
    depths = see(world, Eyes([head] * len(ways), ways, fov=1, size=(1, 1))).depth.ravel()
    hidden: Bools = depths < np.linalg.norm(ways, axis=1)
    return hidden


def _triple(place: Doubles) -> Triple:
    x, y, z = place.tolist()
    return x, y, z
