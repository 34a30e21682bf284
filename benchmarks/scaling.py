"""What a second thread gains, beside what this machine gives two processes that share nothing."""

import functools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from rich.table import Table

import keeneye as ke
from benchmarks.levels import MAPS, level_eyes, load_map
from benchmarks.timing import median_seconds


@functools.lru_cache(maxsize=1)
def _scene(name):
    world = load_map(name)
    return world, level_eyes(world, 256)


def _see(name, part=slice(None), threads=1):
    world, eyes = _scene(name)
    ke.see(world, eyes[part], threads=threads)


def _speed_ups(name, other):
    def in_two_processes():
        half = other.submit(_see, name, slice(1, None, 2))
        _see(name, slice(0, None, 2))
        half.result()

    seconds = median_seconds(
        {
            "one": lambda: _see(name),
            "threads": lambda: _see(name, threads=2),
            "processes": in_two_processes,
        },
        rounds=21,
    )
    return seconds["one"] / seconds["threads"], seconds["one"] / seconds["processes"]


def two_threads():
    table = Table("map", "two threads", "two processes", title="256 eyes: times one thread")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other:
        for name in MAPS:
            table.add_row(name, *(f"{each:.2f}" for each in _speed_ups(name, other)))
    return table
