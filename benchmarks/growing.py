"""How time and memory grow with the work, up to a level of two million triangles."""

import math
import multiprocessing
import resource
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
from rich.table import Table

import keeneye as ke
from benchmarks.garrison import garrison
from benchmarks.levels import MAPS, level_eyes, load_map
from benchmarks.peers import Embreex
from benchmarks.timing import median_seconds

_ROUNDS = 7


def tiles_of(name, triangles):
    """The vertices and faces of a level repeated side by side, and eyes spread over the copies."""
    level = load_map(name)
    corners = level.triangles().reshape(-1, 3).astype(np.float32)
    vertices, indices = np.unique(corners, axis=0, return_inverse=True)
    count = math.ceil(3 * triangles / len(corners))
    rows, columns = np.divmod(np.arange(count), math.isqrt(count))
    shifts = np.float32(np.c_[rows, columns, 0 * rows] * np.ptp(vertices, axis=0))
    faces = np.int32(indices) + np.arange(count, dtype=np.int32)[:, None] * len(vertices)
    moves = np.random.default_rng(0).choice(shifts, 64)
    eyes = [
        replace(eye, position=eye.position + move)
        for eye, move in zip(level_eyes(level), moves, strict=True)
    ]
    return (vertices + shifts[:, None]).reshape(-1, 3), faces.reshape(-1, 3), eyes


def _baked(vertices, faces):
    world = ke.World()
    world.add(ke.Mesh(vertices, faces))
    ke.see(world, ke.Eye())
    return world


def _measure_tiled(name):
    """Run in a process of its own, whose peak memory is then that of baking."""
    vertices, faces, eyes = tiles_of(name, 2_000_000)
    _baked(vertices[:3], [(0, 1, 2)])  # loads the kernels
    start = time.perf_counter()
    world = _baked(vertices, faces)
    baking, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    embree = Embreex(vertices[faces], np.ones(len(faces), np.int32), eyes)
    seconds = median_seconds(
        {"ours": lambda: ke.see(world, eyes, threads=1), "peer": embree.see}, 5
    )
    ours, peer = (1e6 * each / len(eyes) for each in seconds.values())
    times = f"{ours:,.0f}", f"{peer:,.0f}", f"{peer / ours:.1f}", f"{baking:.1f}"
    return name, f"{len(faces):,}", *times, f"{peak / 1024:,.0f}"


def tiled():
    columns = "map", "triangles", "µs a view", "embreex", "ratio", "baking, s", "peak MB"
    table = Table(*columns, title="A level tiled into one mesh of two million triangles")
    for name in MAPS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            table.add_row(*pool.submit(_measure_tiled, name).result())
    return table


def _more_eyes(times):
    world = load_map(MAPS[1])
    eyes = level_eyes(world, 256) * times
    return lambda: ke.see(world, eyes, threads=1).depth


def _more_entities(times):
    """Adds them at an even density, and then moves them all before each of ten batches."""
    random, box = np.random.default_rng(0), ke.Mesh.box(0.5)
    places = random.uniform(-1, 1, (10, 2000 * times, 3)) * 0.1
    places += random.uniform(-50, 50, places.shape[1:]) * (times**0.5, times**0.5, 0.05)
    eyes, ticks = ke.Eyes(places[0, :16] + np.array([0, 0, 1])), places.tolist()

    def run():
        world = ke.World()
        entities = [world.add(box, kind="crate") for _ in places[0]]
        for tick in ticks:
            for entity, place in zip(entities, tick, strict=True):
                entity.position = place
            ke.see(world, eyes, threads=1)

    return run


def _more_triangles(times):
    vertices, faces, eyes = tiles_of(MAPS[0], 200_000 * times)
    return lambda: ke.see(_baked(vertices, faces), eyes, threads=1)


def _longer_run(times):
    """Each call goes on with a run of its own, so that baking the level is not counted."""
    simulations = [garrison(MAPS[0]) for _ in range(_ROUNDS + 3)]
    return lambda: simulations.pop().run(2 * times)


def _peak_megabytes(work):
    held = work()  # or its memory would be used again, and not be counted
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del held
    return peak / 2**20


def growth():
    cases = {
        "eyes, from 256": _more_eyes,
        "entities, from 2,000": _more_entities,
        "triangles, from 200,000": _more_triangles,
        "run length, from 2 s": _longer_run,
    }
    columns = "ten times the", "seconds", "then", "times", "peak MB", "then", "times"
    table = Table(*columns, title="Growth")
    for name, case in cases.items():
        work = {times: case(times) for times in (1, 10)}
        seconds = median_seconds(work, _ROUNDS, least=1e-4)
        costs = seconds.values(), map(_peak_megabytes, work.values())
        table.add_row(name, *(f"{each:.3g}" for a, b in costs for each in (a, b, b / a)))
    return table
