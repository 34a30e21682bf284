"""The time that a bake takes, and what baked light adds to a lit view."""

import os
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from rich.table import Table

import keeneye as ke
from benchmarks.timing import median_seconds


def room(lamps):
    """14 by 8 by 3 m, with a partition."""
    world, random = ke.World(), np.random.default_rng(0)
    world.add(ke.Mesh.box((14, 8, 3)), position=(0, 0, 1.5))
    world.add(ke.Mesh.box((0.2, 3, 3)), position=(-2, 2.5, 1.5))
    places = random.uniform((-6.5, -3.5, 0), (6.5, 3.5, 0), (64, 3))
    for x, y, _ in places[-2:]:
        world.add_light(ke.PointLight(position=(x, y, 2.5), intensity=5))
    for x, y, _ in places[: lamps - 2]:
        world.add_light(ke.AreaLight(position=(x, y, 2.95), intensity=1))
    return world, places[:16]


def _zdm2(lamps):
    """Each lamp hangs 2 m over a seeded place on a floor."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ke.KeeneyeWarning)
        world = ke.load(Path(os.environ["KEENEYE_CORPUS"], "kits/godot/zdm2.glb"), bake=False)
    for light in world.lights:
        world.remove_light(light)
    corners, random = world.triangles(), np.random.default_rng(0)
    ups = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2].clip(min=0)
    places = corners[random.choice(len(corners), lamps, p=ups / ups.sum())].mean(axis=1)
    for x, y, z in places:
        world.add_light(ke.PointLight(position=(x, y, z + 2), intensity=10, range=15))
    return world, places[:16]


def _seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _measure(make, lamps):
    (baked, places), (plain, _) = make(lamps), make(lamps)
    first, second = _seconds(baked.bake_light), _seconds(baked.bake_light)
    for light in plain.lights:
        if isinstance(light, ke.AreaLight):
            plain.remove_light(light)
    ways = np.random.default_rng(1).normal(size=places.shape) * (1, 1, 0)
    eyes, lamp = ke.Eyes(places + np.array([0, 0, 1.6]), ways), baked.lights[0]

    def dim():
        lamp.intensity *= 0.999
        ke.see(baked, ke.Eye(size=(1, 1)))

    times = median_seconds(
        {
            "baked": lambda: ke.see(baked, eyes, threads=1).color,
            "plain": lambda: ke.see(plain, eyes, threads=1).color,
            "dim": dim,
        }
    )
    added = times["baked"] / times["plain"] - 1
    return f"{first:.1f}", f"{second:.2f}", f"{added:.0%}", f"{1e3 * times['dim']:.1f}"


def baking():
    columns = "bake, s", "from the cache, s", "added to a lit view", "dimming a lamp, ms"
    table = Table("level", *columns, title="Baked light")
    with tempfile.TemporaryDirectory() as os.environ["KEENEYE_CACHE"]:
        room(3)[0].bake_light(seed=1)  # compiles
        table.add_row("a room with 2 lamps", *_measure(room, 2))
        table.add_row("the same, with 48 area lights more", *_measure(room, 50))
        if "KEENEYE_CORPUS" in os.environ:
            table.add_row("zdm2.glb with 20 lamps", *_measure(_zdm2, 20))
    del os.environ["KEENEYE_CACHE"]
    return table
