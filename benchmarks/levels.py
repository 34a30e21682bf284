"""The levels and eyes that benchmarks share."""

import os
import warnings
from pathlib import Path

import numpy as np

import keeneye as ke

MAPS = ("oa_dm1", "oa_dm3", "oa_thor", "czest2ctf")
EYE_HEIGHT = 50 / 32  # a Quake 3 player's, in metres
PICKUPS = ("health", "ammo", "weapon", "armor", "powerup", "flag")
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
