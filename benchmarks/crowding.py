"""Views of a level that is full of moving figures and props, against those of the bare level; and
what the world's side of a step costs as a crowd grows."""

import time

import numpy as np
from rich.table import Table

import keeneye as ke
from benchmarks.garrison import GUARDS, patrols_on, tiled
from benchmarks.levels import MAPS, floor_places, level_eyes, load_map
from benchmarks.timing import median_seconds
from keeneye.body.body_table import body_table_of
from keeneye.scene.snapshot import snapshot_of


class Throng:
    """Scatters props and figures over a level's floor. Each figure walks a circle of 0.3 m."""

    def __init__(self, world, figures=100, props=1000):
        random, places = np.random.default_rng(0), floor_places(world, figures + props)
        shapes = ke.Mesh.box(0.4), ke.Mesh.sphere(0.2, segments=8)
        for index, place in enumerate(places[figures:] + np.array([0, 0, 0.2])):
            world.add(shapes[index % 2], kind="prop", position=place, yaw=random.uniform(0, 360))
        self._figures = [world.add(ke.figure(), kind="npc") for _ in range(figures)]
        self._middles, self._times = places[:figures], random.uniform(0, 100, figures)
        self._world = world
        self.move()

    def move(self):
        self._times += 0.1
        ways = np.c_[np.cos(self._times), np.sin(self._times), 0 * self._times]
        ids, yaws = [each.id for each in self._figures], np.degrees(self._times) + 90
        self._world.move(ids, self._middles + 0.3 * ways, yaws=yaws)
        for figure, seconds in zip(self._figures, self._times.tolist(), strict=True):
            figure.play("walk", seconds)


def contenders(name, count=64):
    bare, full = load_map(name), load_map(name)
    eyes, throng = level_eyes(bare, count), Throng(full)

    def sight():
        return [view.sighting_array for view in ke.see(full, eyes, threads=1)]

    return {
        "bare": lambda: ke.see(bare, eyes, threads=1).depth,
        "moving": lambda: (throng.move(), sight()),
        "still": sight,
        "drawn": lambda: ke.see(full, eyes, threads=1).depth,
    }


def crowds():
    title = "100 figures and 1,000 props, with sightings: times the bare level's ids and depth"
    table = Table(
        "map",
        "sightings a view",
        "all moving",
        "nothing moving",
        "ids and depth alone",
        title=title,
    )
    for name in MAPS:
        work = contenders(name)
        seconds, seen = median_seconds(work), np.mean([len(each) for each in work["still"]()])
        ratios = (f"{seconds[key] / seconds['bare']:.2f}" for key in ("moving", "still", "drawn"))
        table.add_row(name, f"{seen:.0f}", *ratios)
    return table


def walking_costs(name, copies, steps):
    """Microseconds for each figure: to add it, and for a tenth of a second of each stage."""
    (world, shifts), (_, legs) = tiled(name, copies), patrols_on(name)
    paths = [np.tile(np.r_[leg, leg[::-1]], (2, 1)) + shift for shift in shifts for leg in legs]
    start = time.thread_time()
    bodies = [ke.Body(world, world.add(ke.figure(), kind="guard", position=p[0])) for p in paths]
    adding = time.thread_time() - start
    for body, path in zip(bodies, paths, strict=True):
        body.follow(ke.Intent(path=path, look_at=path[len(path) // 4]))
    table, slots = body_table_of(world._table), np.arange(len(bodies), dtype=np.int32)
    stages = (
        lambda: (world.update(1 / 30), table.step(slots, 1 / 30)),
        lambda: snapshot_of(world),
        lambda: snapshot_of(world).frame.lighting(),
        lambda: snapshot_of(world).earlier(0.1),
    )
    seconds = np.zeros((steps, len(stages)))
    for step, stage in np.ndindex(seconds.shape):
        start = time.thread_time()
        stages[stage]()
        seconds[step, stage] = time.thread_time() - start
    return np.append(adding, 3 * np.median(seconds, axis=0)) * 1e6 / len(bodies)


def walkers():
    title = "Walking figures on copies of oa_dm1: microseconds for each, in a tenth of a second"
    stages = "3 steps", "3 frames", "their light", "and each as it just was"
    table = Table("figures", "adding one", *stages, "all but adding", title=title)
    walking_costs(MAPS[0], 1, 3)  # compiles
    for copies in (1, 4, 40, 400):
        costs = walking_costs(MAPS[0], copies, max(300 // copies, 20))
        table.add_row(f"{copies * GUARDS:,}", *(f"{us:.1f}" for us in (*costs, costs[1:].sum())))
    return table
