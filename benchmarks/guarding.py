"""What a real `Guard` costs, and how that grows with their number."""

import multiprocessing
import resource
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import ExitStack
from functools import cache, partial
from statistics import geometric_mean

import numpy as np
from rich.table import Table

import keeneye as ke
from benchmarks.garrison import GUARDS, garrison
from benchmarks.levels import MAPS, level_eyes
from benchmarks.peers import Embreex, labelled_triangles

_TILED = "oa_dm1"
_ROUNDS = 3
_RATE = 30  # steps a second
_BUSY = ("chasing", "searching", "investigating")


def _guards_of(simulation):
    return [each for each in simulation.characters if isinstance(each.mind, ke.Guard)]


def _run(simulation, seconds, between=lambda: None):
    """The time of each step, and the share of the guards that were roused."""
    times, states, guards = [], Counter(), _guards_of(simulation)
    for _ in range(seconds):
        for _ in range(_RATE):
            start = time.perf_counter()
            simulation.step()
            times.append(time.perf_counter() - start)
        states.update(each.mind.state in _BUSY for each in guards)
        between()
    return np.array(times), states[True] / states.total()


def _measure(make, seconds):
    """Microseconds for a guard's tenth of a second, how many of those fit in embreex's view, the
    99th-percentile step over the mean, and the share roused.

    Each is the median of several runs.
    """
    simulations, units = [make() for _ in range(_ROUNDS)], []
    world = simulations[0].world
    peer = Embreex(*labelled_triangles(world), level_eyes(world, 16))

    def time_peer():
        start = time.perf_counter()
        views = peer.see()
        units.append((time.perf_counter() - start) / len(views))

    rounds, roused = zip(*[_run(each, seconds, time_peer) for each in simulations], strict=True)
    tenth = np.median(np.mean(rounds, axis=1)) * _RATE / 10 / GUARDS
    spike = np.median(np.percentile(rounds, 99, axis=1) / np.mean(rounds, axis=1))
    return 1e6 * tenth, np.median(units) / tenth, spike, roused[0]


def guards():
    ke.compile_ahead()
    columns = "µs a tenth", "tenths a unit", "guards a core", "99% / mean step", "roused"
    title = f"{GUARDS} guards on one thread. The unit is embreex's time for one view"
    table = Table("work", "map", *columns, title=title)
    works = {"patrol": ({}, 30), "roused": ({"roused": 1, "runners": 4, "hiders": 0}, 10)}
    for work, (options, seconds) in works.items():
        rows = {name: _measure(partial(garrison, name, **options), seconds) for name in MAPS}
        *figures, roused = zip(*rows.values(), strict=True)
        rows["geometric mean"] = *map(geometric_mean, figures), np.mean(roused)
        for name, (cost, tenths, spike, share) in rows.items():
            cells = f"{cost:.0f}", f"{tenths:.1f}", f"{1e5 / cost:,.0f}", f"{spike:.2f}"
            table.add_row(work, name, *cells, f"{share:.0%}")
    return table


@cache
def _army(count):
    """Kept in a process of its own, whose peak memory is then the army's."""
    ke.compile_ahead()
    copies = count // GUARDS
    roused = max(copies // 10, 1)
    return garrison(_TILED, copies=copies, roused=roused, hiders=count // 50 - 2 * roused)


def _march(count, threads):
    """The times of a third of a second's steps, the share roused, and the peak megabytes."""
    simulation, times = _army(count), []
    simulation.threads = threads
    for _ in range(_RATE // 3):
        start = time.perf_counter()
        simulation.step()
        times.append(time.perf_counter() - start)
    roused = np.mean([each.mind.state in _BUSY for each in _guards_of(simulation)])
    return times, roused, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _armies(counts, seconds):
    """The armies take turns, and so do one thread and two, since a machine's speed varies."""
    columns = "times real time", "µs a tenth", "99% / mean step", "roused", "peak MB"
    title = f"Copies of {_TILED}, with an intruder for each 50 guards"
    table, results = Table("guards", "threads", *columns, title=title), defaultdict(list)
    with ExitStack() as stack:
        context = multiprocessing.get_context("spawn")
        processes = {n: stack.enter_context(ProcessPoolExecutor(1, context)) for n in counts}
        wait([process.submit(_march, count, 2) for count, process in processes.items()])
        for threads in (1, 2) * (3 * seconds // 2):
            for count, process in processes.items():
                results[count, threads].append(process.submit(_march, count, threads).result())
    for (count, threads), rounds in sorted(results.items()):
        times, roused, megabytes = map(np.array, zip(*rounds, strict=True))
        table.add_row(
            f"{count:,}",
            str(threads),
            f"{1 / _RATE / times.mean():.2f}",
            f"{1e6 * times.mean() * _RATE / 10 / count:.0f}",
            f"{np.percentile(times, 99) / times.mean():.2f}",
            f"{roused.mean():.0%}",
            f"{megabytes.max():,.0f}",
        )
    return table


def army():
    return _armies([1000], 20)


def armies():
    return _armies([250, 1000, 10_000], 6)
