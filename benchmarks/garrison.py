"""Real guards with every default, and intruders, on OpenArena's maps or on many copies of one."""

import functools
import math
from dataclasses import replace

import numpy as np

import keeneye as ke
from benchmarks.levels import load_map, standing_places
from benchmarks.walkable import Ground, distances_from
from keeneye.scene.lights import LightGrid

GUARDS = 25  # on each copy of a map
_LEG = 8.0, 25.0  # the least and most metres of walking between the places of a patrol
_CRATE = 0.9, 0.9, 2.0


class Runner:
    """An intruder that runs to and fro along a path."""

    def __init__(self, path):
        self._intents = [ke.Intent(path=way, speed=4.5) for way in (path, path[::-1])]

    def think(self, moment):
        if math.dist(moment.position, self._intents[0].path[-1]) < 1:
            self._intents.reverse()
        return self._intents[0]


class Hider:
    def think(self, moment):
        return ke.Intent()


@functools.cache
def patrols_on(name):
    """Seeded patrols of three places each, which Embree says can be walked, and the first legs."""
    world, random = load_map(name), np.random.default_rng(0)
    level = np.concatenate([each.triangles() for each in world.entities if each.kind is None])
    ground, regions = Ground(level, ke.Build()), []
    for start in standing_places(world):
        start[2] = ground.floor_heights(start[None])[0]
        known = any(np.linalg.norm(places - start, axis=1).min() < 1 for places, _ in regions)
        if not (known or np.isnan(start[2])) and ground.holds(start[None])[0]:
            regions.append(ground.region(start))
    sizes = np.array([len(places) for places, _ in regions])
    patrols, legs = [], []
    while len(patrols) < GUARDS:
        places, links = regions[random.choice(len(regions), p=sizes / sizes.sum())]
        first = random.integers(len(places))
        walks = distances_from(first, places, links, _LEG[1])
        others = np.flatnonzero((_LEG[0] < walks) & (walks < _LEG[1]))
        if len(others) and all(math.dist(places[first], each[0]) > 2 for each in patrols):
            stops = random.choice(others, 2)
            patrols.append(places[[first, *stops]])
            leg = [stops[0]]
            while leg[-1] != first and len(leg) < 1000:
                leg.append(min(links[leg[-1]], key=walks.__getitem__))
            legs.append(places[leg[: -len(leg) // 4 : 2]])
    return patrols, legs


def tiled(name, copies):
    """A world of copies of a map, out of each other's earshot, and the offset of each."""
    world = load_map(name)
    (grid,) = (each for each in world._lights if isinstance(each, LightGrid))
    side, entities = math.isqrt(copies - 1) + 1, world.entities
    cells = np.array(grid.ambient.shape[:2]) + np.ceil(10 / np.array(grid.spacing[:2])).astype(int)
    shifts = np.c_[np.stack(np.divmod(np.arange(copies), side), 1) * cells, np.zeros(copies)]
    shifts *= grid.spacing
    for copy, shift in enumerate(shifts[1:], 1):
        for each in entities:
            looks = {key: getattr(each, key) for key in ("kind", "rotation", "scale", "solid")}
            twin = world.add(each.model, position=each.position + shift, **looks)
            twin.properties.update(each.properties)
            if "team" in each.properties:  # of doors that open together
                twin.properties["team"] += f" {copy}"

    def repeated(points):
        gaps = [(0, gap) for gap in cells - points.shape[:2]]
        return np.tile(np.pad(points, [*gaps, (0, 0), (0, 0)]), (-(-copies // side), side, 1, 1))

    if copies > 1:
        world.remove_light(grid)
        arrays = {key: repeated(getattr(grid, key)) for key in ("ambient", "directed", "toward")}
        world.add_light(replace(grid, **arrays))
    return world, shifts


def garrison(name, *, copies=1, roused=0, runners=2, hiders=2, threads=1):
    """`GUARDS` guards on each copy. On the first `roused` copies intruders in white run among
    them. The `hiders` stand in crates on the others, so that they are near, but never in sight.

    It has run for three seconds, since an alarm sent each guard of those copies after an intruder.
    """
    (world, shifts), (patrols, legs) = tiled(name, copies), patrols_on(name)
    simulation, blind = ke.Simulation(world, threads=threads), ke.Eye(size=(1, 1))
    for shift in shifts:
        for patrol in patrols:
            x, y, _ = patrol[1] - patrol[0]
            yaw = math.degrees(math.atan2(y, x))
            simulation.add(ke.Guard(np.roll(patrol, -1, 0) + shift), patrol[0] + shift, yaw=yaw)
    for copy, shift in enumerate(shifts[:roused]):
        paths = [(leg + shift).tolist() for leg in legs[:runners]]
        looks = {"kind": "player", "color": (1, 1, 1), "eye": blind}
        ids = [simulation.add(Runner(path), path[0], **looks).entity.id for path in paths]
        for number, leg in enumerate(legs):
            guard = simulation.characters[copy * GUARDS + number].mind
            _alarm(guard.suspicion, ids[number % runners], tuple((leg[0] + shift).tolist()))
    for number, shift in zip(range(hiders), np.resize(shifts[roused:], (hiders, 3)), strict=True):
        feet = _room_for_a_crate(patrols, legs, number) + shift
        world.add(ke.Mesh.box(_CRATE), position=np.add(feet, (0, 0, 0.95)))
        simulation.add(Hider(), feet, kind="player", eye=blind)
    simulation.run(3)
    return simulation


def _alarm(suspicion, target, place):
    """A report that is trusted in full, so that the guard gives chase."""
    where = {"position": place, "radius": 0.0, "velocity": (0.0, 0.0, 0.0), "time": 0.0}
    sure = {"value": 1.0, "level": "alert", "in_sight": True, "as_of": 0.0}
    trust, suspicion.trust = suspicion.trust, 1
    suspicion.update(None, 0, reports=[ke.Meter(target=target, kind="player", **where, **sure)])
    suspicion.trust = trust


def _room_for_a_crate(patrols, legs, number):
    """Of the places along the first legs, one that is far from every place of a patrol."""
    places = np.concatenate(legs)
    room = np.linalg.norm(places[:, None] - np.concatenate(patrols), axis=2).min(axis=1)
    return places[np.argsort(-room)[20 * (number % 2)]]
