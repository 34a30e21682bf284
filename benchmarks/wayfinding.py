"""Goals reached on real levels by a navigator who starts with no map.

`python -m benchmarks.wayfinding [LEVEL ...] [--goals N]` runs some of the levels, or of the goals.
"""

import argparse
import math
import os
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.table import Table

import keeneye as ke
from benchmarks.levels import MAPS, load_map
from benchmarks.walkable import SPACING, Ground, distances_from
from keeneye.geometry.mesh import surfaces_of
from keeneye.spatial.material_table import face_flags
from keeneye.spatial.passable import passable_materials

LEVELS = (*MAPS, "oa_dm4", "zdm2.glb")
GOALS, STARTS = 100, 10
SPEED, SECONDS = 3.0, 600
NEAREST = 10.0  # metres of walking from a start to its goals


class Trial(NamedTuple):
    start: tuple
    yaw: float
    goal: tuple
    shortest: float


def open_level(name):
    """Quake 3's doors open by themselves, so they are taken out."""
    if name.endswith(".glb"):
        if "KEENEYE_CORPUS" not in os.environ:
            raise SystemExit("Set KEENEYE_CORPUS to the folder of public sample files.")
        return ke.load(next(Path(os.environ["KEENEYE_CORPUS"]).rglob(name)))
    world = load_map(name)
    for door in [each for each in world.entities if each.kind == "door"]:
        world.remove(door)
    return world


def solid_triangles(world):
    """Without water, flames and pickups."""
    pieces = []
    for entity in (each for each in world.entities if each.solid):
        surfaces = surfaces_of(entity.model)
        passable = np.repeat(passable_materials(entity.model), [len(s.faces) for s in surfaces])
        pieces.append(entity.triangles()[face_flags(surfaces).solid | ~passable])
    return np.concatenate(pieces)


def _starts(world, triangles, random):
    """The level's spawns, in a seeded order; or else seeded points on its faces."""
    yield from random.permutation([spawn.position for spawn in world.spawns])
    sides = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    floor = np.maximum(sides[:, 2], 0)
    for face in random.choice(triangles, 0 if world.spawns else 1000, p=floor / floor.sum()):
        yield random.dirichlet((1, 1, 1)) @ face


def trials(world, seed=0):
    """Each goal is drawn evenly from all the floor that can be walked to from its start."""
    random, triangles = np.random.default_rng(seed), solid_triangles(world)
    ground, regions, starts = Ground(triangles, ke.Build()), [], []
    for start in _starts(world, triangles, random):
        start[:2] = np.round(start[:2] / SPACING) * SPACING + 0.01  # so that starts share regions
        start[2] = ground.floor_heights(start[None])[0]
        if np.isnan(start[2]) or not ground.holds(start[None])[0]:
            continue
        shared = [each for each in regions if np.abs(each[0] - start).max(axis=1).min() < 0.1]
        regions += [] if shared else [ground.region(start)]
        places, links = shared[0] if shared else regions[-1]
        far = distances_from(np.abs(places - start).max(axis=1).argmin(), places, links)
        if (goals := (far >= NEAREST) & np.isfinite(far)).any():
            starts.append((start, places[goals], far[goals]))
        if len(starts) == STARTS:
            break
    for number in range(GOALS):
        start, places, far = starts[number % len(starts)]
        chosen = random.integers(len(places))
        yield Trial(tuple(start), random.uniform(0, 360), tuple(places[chosen]), far[chosen])


def attempt(world, trial, watch=None, map=None):
    """How it ended, and the metres walked."""
    simulation, mind = ke.Simulation(world), ke.Navigator(trial.goal, speed=SPEED, map=map)
    walker = simulation.add(mind, trial.start, yaw=trial.yaw, gaits={})
    body, outcome, last_minute, fell = walker.body, "out of time", 0.0, False
    while simulation.time < SECONDS and mind.status == "going":
        simulation.run(0.1)
        fell |= body.velocity[2] < -4
        last_minute = body.travelled if simulation.time < SECONDS - 60 else last_minute
        if watch:
            watch(simulation, walker)
    near = math.dist(body.position[:2], trial.goal[:2]) <= 0.7
    if mind.status == "arrived":
        outcome = (
            "reached" if near and abs(body.position[2] - trial.goal[2]) < 0.6 else "fell short"
        )
    elif fell:
        outcome = "fell"
    elif mind.status == "unreachable":
        outcome = "gave up"
    elif body.travelled - last_minute < 10:
        outcome = "stuck"
    walked = body.travelled
    simulation.remove(walker)
    return outcome, walked


def wayfinding(levels=LEVELS, goals=GOALS):
    columns = "level", "reached", "shortest, m", "walked / shortest", "90th percentile", "failures"
    table = Table(
        *columns, title=f"{min(goals, GOALS)} goals on foot, each with no map, in {SECONDS} s"
    )
    for name in levels:
        world = open_level(name)
        chosen = islice(trials(world), goals)
        results = [(trial.shortest, *attempt(world, trial)) for trial in chosen]
        ratios = [walked / best for best, outcome, walked in results if outcome == "reached"]
        failures = Counter(outcome for _, outcome, _ in results if outcome != "reached")
        table.add_row(
            name,
            str(len(ratios)),
            f"{np.median([best for best, *_ in results]):.0f}",
            *(f"{each:.2f}" for each in np.percentile(ratios or [math.nan], [50, 90])),
            ", ".join(f"{count} {cause}" for cause, count in failures.most_common()),
        )
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("levels", nargs="*", default=LEVELS, help=", ".join(LEVELS))
    parser.add_argument("--goals", type=int, default=GOALS, help="the first so many, from 1")
    arguments = parser.parse_args()
    if arguments.goals < 1 or not set(arguments.levels) <= set(LEVELS):
        parser.error(f"give at least one goal, and levels among {', '.join(LEVELS)}")
    Console(width=120).print(wayfinding(arguments.levels, arguments.goals))
