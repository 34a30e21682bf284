"""Routes on the maps that `level_map` gives, against Embree's ground and a search of every cell."""

import time

import numpy as np
from rich.table import Table

import keeneye as ke
from benchmarks.levels import MAPS, standing_places
from benchmarks.wayfinding import GOALS, attempt, open_level, trials
from keeneye.mind.navigation.grid.voxel_map import NO_CROWD
from keeneye.mind.navigation.grid.voxels import BUMPED

WALKS = 10
WITHIN = 0.5  # metres


def plan_times(map, pairs):
    """For each pair: whether it has a route, its microseconds, and those of a search of cells."""
    grid, rows = map._grid, []
    for start, goal in pairs:
        grid.route(start, goal, 1.0, WITHIN)  # builds any tile that is missing
        before = time.thread_time()
        grid._route_by_cells(start, goal, 1.0, WITHIN, NO_CROWD, BUMPED)
        between = time.thread_time()
        found = grid.route(start, goal, 1.0, WITHIN).route is not None
        rows.append((found, 1e6 * (time.thread_time() - between), 1e6 * (between - before)))
    return np.array(rows)


def _spread(rows):
    if not len(rows):
        return "", ""
    median, worst = np.percentile(rows[:, 1], [50, 99])
    return f"{median:,.0f} / {worst:,.0f}", f"{rows[:, 2].sum() / rows[:, 1].sum():.0f}"


def row_of(name, world, chosen):
    before = time.thread_time()
    map = ke.level_map(world)
    seconds = time.thread_time() - before
    routes = [(map.route(each.start, each.goal), each.shortest) for each in chosen]
    ratios = [route.length / shortest for route, shortest in routes if route and route.reaches]
    walks = [attempt(world, each, map=ke.level_map(world))[0] for each in chosen[:WALKS]]
    ends = np.random.default_rng(0).choice(standing_places(world), (GOALS, 2)).tolist()
    times = plan_times(map, [(tuple(start), tuple(goal)) for start, goal in ends])
    return (
        name,
        f"{seconds:.2f}",
        f"{len(ratios)} of {len(chosen)}",
        "{:.2f} / {:.2f}".format(*np.percentile(ratios, [50, 90])),
        f"{walks.count('reached')} of {len(walks)}",
        *_spread(times[times[:, 0] == 1]),
        *_spread(times[times[:, 0] == 0]),
    )


def planning():
    columns = "map", "made in, s", "true goals with a route", "length / shortest", "walked to"
    speeds = "a route, µs", "times faster", "a refusal, µs", "times faster"
    title = "Level maps. Lengths are the median / 90th percentile, and times the median / 99th"
    table = Table(*columns, *speeds, title=title)
    ke.compile_ahead()
    for name in MAPS:
        world = open_level(name)
        table.add_row(*row_of(name, world, list(trials(world))))
    return table
