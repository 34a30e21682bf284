"""What more threads gain, for each kind of work that takes them."""

import functools
import os
import tempfile
import time
from unittest import mock

from rich.table import Table

import keeneye as ke
from benchmarks.auditing import audited
from benchmarks.baking import room
from benchmarks.garrison import GUARDS, garrison
from benchmarks.levels import level_eyes, load_map, standing_places, with_posed_figures
from benchmarks.timing import median_seconds

MAP, EYES, ARMY = "oa_dm1", 1024, 1000


def _counts():
    cores = len(os.sched_getaffinity(0))
    return sorted({min(1 << power, cores) for power in range(cores.bit_length() + 1)})


def _in_turn(work, rounds=5):
    """The seconds that `work(threads)` takes on each number of threads."""
    contenders = {count: functools.partial(work, count) for count in _counts()}
    return list(median_seconds(contenders, rounds, least=0.05).values())


@functools.cache
def _scene():
    world = load_map(MAP)
    with_posed_figures(world, standing_places(world))
    eyes = level_eyes(world, EYES)
    return world, ke.Eyes([each.position for each in eyes], [each.forward for each in eyes])


def _views():
    return _in_turn(lambda threads: ke.see(*_scene(), threads=threads))


def _colours():
    return _in_turn(lambda threads: ke.see(*_scene(), threads=threads).color, rounds=3)


def _percepts():
    def work(threads):
        return [each.sightings for each in ke.perceive(*_scene(), "npc", threads=threads)]

    return _in_turn(work, rounds=3)


def _bakes():
    def seconds(threads):
        with tempfile.TemporaryDirectory() as cache:
            with mock.patch.dict(os.environ, KEENEYE_CACHE=cache):
                world, start = room(50)[0], time.perf_counter()
                world.bake_light(threads=threads)
            return time.perf_counter() - start

    seconds(None)  # compiles
    return [seconds(count) for count in _counts()]


def _audits():
    with tempfile.TemporaryDirectory() as folder:
        audited(folder, 50)  # compiles
        return [audited(folder, 0.5, count)[1][0] for count in _counts()]


def _army():
    simulation = garrison(MAP, copies=ARMY // GUARDS, roused=4, hiders=12)

    def work(threads):
        simulation.threads = threads
        simulation.run(0.3)

    return [each / 0.3 for each in _in_turn(work, rounds=3)]


WORKS = {
    f"ids and depth, {EYES:,} eyes": _views,
    "lit colour": _colours,
    "sightings of 16 figures": _percepts,
    "baking a room with 50 lamps": _bakes,
    "an audit, on processes": _audits,
    f"a second of {ARMY:,} guards": _army,
}


def threads():
    columns = "work", "ms on one thread", *(f"{count}" for count in _counts()[1:])
    table = Table(*columns, title=f"Times as fast as one thread, on {MAP}")
    for name, work in WORKS.items():
        one, *others = work()
        table.add_row(name, f"{1e3 * one:,.0f}", *(f"{one / each:.1f}" for each in others))
    return table
