"""Ten guards with torches patrol through doors, with nobody else about. None should react."""

import math
from collections import Counter

import numpy as np
from rich.table import Table

import keeneye as ke
from benchmarks.levels import load_map, standing_places
from keeneye.samples.heist.game import GUARD
from keeneye.samples.heist.level import heist_level

_GUARDS, _MINUTES = 10, 10
_ROOMS, _SIDE, _DOOR = 3, 6.0, 1.2  # to a side of the office; metres
_LEG = 6.0, 45.0  # the least and most metres from one place of a patrol to the next
_BY_A_DOOR = 7.0  # metres


def office(rooms=_ROOMS):
    """A grid of dimly lit rooms, with a shut door in every inner wall: twelve in all."""
    world, span = ke.World(ambient=0.02, sky=(0, 0, 0)), rooms * _SIDE
    world.add(ke.Mesh.box((span, span, 0.2)), position=(span / 2, span / 2, -0.1))
    for across, line, along in np.ndindex(2, rooms + 1, rooms):
        order, start, middle = -1 if across else 1, along * _SIDE, (along + 0.5) * _SIDE
        parts = [(start, start + _SIDE, 0.2, None)]
        if 0 < line < rooms:
            low, high = middle - _DOOR / 2, middle + _DOOR / 2
            parts = [(start, low, 0.2, None), (high, start + _SIDE, 0.2, None)]
            parts.append((low, high, 0.06, "door"))
        for first, last, thickness, kind in parts:
            size, place = (thickness, last - first), (line * _SIDE, (first + last) / 2)
            look = {"kind": kind, "color": (0.5, 0.3, 0.15) if kind else (0.7, 0.7, 0.7)}
            world.add(ke.Mesh.box((*size[::order], 2.4)), position=(*place[::order], 1.2), **look)
    for x, y in list(np.ndindex(rooms, rooms))[::2]:
        place = (x + 0.5) * _SIDE, (y + 0.5) * _SIDE, 2.3
        world.add_light(ke.PointLight(position=place, intensity=3, range=6))
    return world, [(1, 1, 0)], {}


def _heist():
    return heist_level().world, [(12.5, 6, 0)], GUARD


def _arena(name):
    return (world := load_map(name)), standing_places(world), {}


LEVELS = {
    "heist": _heist,
    "oa_dm1": lambda: _arena("oa_dm1"),
    "kaos2": lambda: _arena("kaos2"),
    "office": office,
}


def patrolled(level, guards=_GUARDS, seed=0):
    """Each guard has three seeded places. Where it can, every other guard goes through a door."""
    (world, inside, options), random = level, np.random.default_rng(seed)
    map, simulation = ke.level_map(world), ke.Simulation(world, seed=seed)
    floor, starts = map.points(), []
    doors = [each.triangles().reshape(-1, 3) for each in world.entities if each.kind == "door"]
    boxes = np.array([(each.min(axis=0), each.max(axis=0)) for each in doors])

    def gaps(points):
        return np.linalg.norm(points[:, None] - points[:, None].clip(*boxes.swapaxes(0, 1)), axis=2)

    floor = floor[gaps(floor).min(axis=1) > 2]
    by_a_door = floor[gaps(floor).min(axis=1) < _BY_A_DOOR]
    for attempt in range(20_000):
        wants_a_door = len(starts) % 2 == 0 and attempt < 10_000
        places = random.choice(by_a_door if wants_a_door else floor, 3)
        if any(math.dist(places[0], each) < 1.5 for each in starts):
            continue
        if not _is_reached(map, min(inside, key=lambda at: math.dist(at, places[0])), places[0]):
            continue
        routes = [map.route(places[at - 1], places[at]) for at in range(3)]
        if not all(e and e.reaches and _LEG[0] < e.length < _LEG[1] for e in routes):
            continue
        chests = np.concatenate([each.points for each in routes]) + np.array([0, 0, 1])
        if not wants_a_door or gaps(chests).min() < 0.2:
            starts.append(places[0])
            guard = simulation.add(ke.Guard(np.roll(places, -1, 0)), places[0], **options)
            world.add_torch(guard.entity)
        if len(starts) == guards:
            return simulation
    raise RuntimeError("the level has no room for so many patrols")


def _is_reached(map, start, goal):
    route = map.route(start, goal)
    return route is not None and route.reaches


def tally(simulation, seconds):
    """How often each thing happened: a door's event, or the cause of a rise of level."""
    counts, peak, guards = Counter(), 0.0, [each.mind for each in simulation.characters]
    for _ in range(round(seconds * simulation.rate)):
        simulation.step()
        for event in simulation.events:
            if event["event"] in ("curious", "searching", "alert"):
                counts["alarms"] += 1
                counts[event["cause"], event["tag"]] += 1
            counts[event["event"]] += 1
        peak = max([peak] + [meter.value for each in guards for meter in each.suspicion.meters])
    return counts, peak


def false_alarms():
    columns = "changes of level", "highest meter", "doors opened", "shut", "least metres walked"
    table = Table("level", *columns, title=f"{_GUARDS} guards with torches, for {_MINUTES} minutes")
    for name, make in LEVELS.items():
        counts, peak = tally(simulation := patrolled(make()), 60 * _MINUTES)
        causes = [f"{count} by {key}" for key, count in counts.items() if isinstance(key, tuple)]
        walked = min(each.body.travelled for each in simulation.characters)
        cells = ", ".join(causes) or "0", f"{peak:.2f}", counts["opened"], counts["shut"]
        table.add_row(name, *map(str, cells), f"{walked:.0f}")
    return table
