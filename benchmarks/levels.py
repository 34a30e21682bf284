"""The levels and eyes that benchmarks share."""

import os
import warnings
from pathlib import Path

import numpy as np

import keeneye as ke
from benchmarks.walkable import Ground

MAPS = ("oa_dm1", "oa_dm3", "oa_thor", "czest2ctf")
EYE_HEIGHT = 50 / 32  # a Quake 3 player's, in metres
PICKUPS = ("health", "ammo", "weapon", "armor", "powerup", "flag")
FIGURES = 16
CLIPS = ("stand", "crouch", "sneak", "walk", "run")
_USUAL_FOLDERS = ("/usr/share/games/openarena/baseoa", "/usr/lib/openarena/baseoa")


def baseoa():
    """The folder of OpenArena's PK3s."""
    chosen = os.environ.get("KEENEYE_BASEOA")
    for folder in [chosen] if chosen else _USUAL_FOLDERS:
        if Path(folder).is_dir():
            return Path(folder)
    raise SystemExit(
        "OpenArena's levels were not found. Install Debian's openarena-data and "
        "openarena-088-data, or set KEENEYE_BASEOA to the game's baseoa folder."
    )


def load_map(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ke.KeeneyeWarning)
        return ke.load(baseoa(), map=name)


def standing_places(world):
    """Where the feet go, (n, 3), at every spawn point and pickup."""
    places = [spawn.position for spawn in world.spawns]
    for entity in world.entities:
        if entity.kind in PICKUPS:
            places.append((*entity.position[:2], entity.triangles()[..., 2].min()))
    return np.array(places)


def level_eyes(world, count=64, seed=0):
    """Level eyes of 160x120 pixels and 90 degrees, at seeded places and yaws."""
    random = np.random.default_rng(seed)
    places = random.choice(standing_places(world), count) + np.array([0, 0, EYE_HEIGHT])
    yaws = random.uniform(0, 2 * np.pi, count)
    return [
        ke.Eye(place, (np.cos(yaw), np.sin(yaw), 0))
        for place, yaw in zip(places, yaws, strict=True)
    ]


def with_posed_figures(world, places, count=FIGURES, seed=0):
    """Adds figures at seeded places, and returns them and an eye that looks at each. The eyes are
    at other places, the nearest that are 2 m away or more."""
    random, figures, eyes = np.random.default_rng(seed), [], []
    for place in random.permutation(places)[:count]:
        color, yaw = random.uniform(0.1, 0.9, 3), random.uniform(0, 360)
        figures.append(world.add(ke.figure(), kind="npc", position=place, yaw=yaw, color=color))
        figures[-1].play(str(random.choice(CLIPS)), random.random())
        distances = np.linalg.norm(places - place, axis=1)
        start = places[np.where(distances >= 2, distances, np.inf).argmin()]
        eyes.append(ke.Eye(start + np.array([0, 0, EYE_HEIGHT]), place - start - (0, 0, 0.6)))
    return figures, eyes


def floor_places(world, count, seed=0):
    """Seeded places (count, 3) with room to stand, spread evenly over the floor that is in sight
    of a spawn point or pickup. That leaves out roofs and sealed rooms."""
    ground, random = Ground(world.triangles(), ke.Build()), np.random.default_rng(seed)
    corners = np.concatenate([each.triangles() for each in world.entities if each.kind is None])
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = normals[:, 2] * (normals[:, 2] > 0.8 * np.linalg.norm(normals, axis=1))
    known = standing_places(world)
    places = np.zeros((0, 3))
    while len(places) < count:
        chosen = corners[random.choice(len(corners), count, p=areas / areas.sum())]
        tried = np.einsum("nk,nkx->nx", random.dirichlet((1, 1, 1), count), chosen)
        places = np.concatenate(
            [places, tried[ground.holds(tried) & _in_sight(ground, tried, known)]]
        )
    return places[:count]


def _in_sight(ground, feet, others):
    ways = others + np.array([0, 0, EYE_HEIGHT]) - (feet[:, None] + np.array([0, 0, 0.1]))
    free, _ = ground.cast(feet[:, None] + np.array([0, 0, 0.1]), ways)
    return ((free > 1) & (np.abs(ways[..., 2]) < 4)).any(axis=1)
