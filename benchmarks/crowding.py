"""Views of a level that is full of moving figures and props, against those of the bare level."""

import numpy as np
from rich.table import Table

import keeneye as ke
from benchmarks.levels import MAPS, floor_places, level_eyes, load_map
from benchmarks.timing import median_seconds


class Throng:
    """Scatters props and figures over a level's floor. Each figure walks a circle of 0.3 m."""

    def __init__(self, world, figures=100, props=1000):
        random, places = np.random.default_rng(0), floor_places(world, figures + props)
        shapes = ke.Mesh.box(0.4), ke.Mesh.sphere(0.2, segments=8)
        for index, place in enumerate(places[figures:] + np.array([0, 0, 0.2])):
            world.add(shapes[index % 2], kind="prop", position=place, yaw=random.uniform(0, 360))
        self._figures = [world.add(ke.figure(), kind="npc") for _ in range(figures)]
        self._middles, self._times = places[:figures], random.uniform(0, 100, figures)
        self.move()

    def move(self):
        self._times += 0.1
        ways = np.c_[np.cos(self._times), np.sin(self._times), 0 * self._times]
        places = (self._middles + 0.3 * ways).tolist()
        for figure, place, time in zip(self._figures, places, self._times.tolist(), strict=True):
            figure.position, figure.yaw = place, time * 180 / np.pi + 90
            figure.play("walk", time)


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
