"""`Watchers` in a game's own loop at 60 frames a second, on one core."""

import time

import numpy as np
from rich.table import Table

import keeneye as ke
from benchmarks.garrison import GUARDS, patrols_on, tiled
from benchmarks.levels import EYE_HEIGHT, MAPS

RATE = 60
INTRUDERS = 2  # on a tenth of the copies of the map
_STRIDE = 30  # frames between an intruder's footsteps


class Game:
    """Moves guards and intruders to and fro along paths, and gives each frame as arrays."""

    def __init__(self, name, copies):
        world, shifts = tiled(name, copies)
        legs = patrols_on(name)[1]
        paths = [leg + shift for shift in shifts for leg in legs]
        self.count = len(paths)
        paths += [leg[::-1] + shift for shift in shifts[::10] for leg in legs[:INTRUDERS]]
        along = np.linspace(0, 1, 64)
        self._paths = np.array(
            [[np.interp(along, np.linspace(0, 1, len(p)), axis) for axis in p.T] for p in paths]
        ).transpose(0, 2, 1)
        self._lengths = np.linalg.norm(np.diff(self._paths, axis=1), axis=2).sum(axis=1)
        self.watchers, figure, ids = ke.Watchers(world), ke.figure(), []
        for index, path in enumerate(paths):
            looks = (
                {"kind": "guard"} if index < self.count else {"kind": "player", "color": [1] * 3}
            )
            ids.append(world.add(figure, position=path[0], **looks).id)
        self._ids = np.array(ids)
        for each in ids[: self.count]:
            self.watchers.add(each, ke.Eye(owner=each))

    def frame(self, number):
        share = (1.4 * number / RATE / self._lengths + np.arange(len(self._ids)) * 0.618) % 2
        place, rows = np.minimum(share, 2 - share) * 62.999, np.arange(len(self._ids))
        before, after = (self._paths[rows, place.astype(int) + step] for step in (0, 1))
        feet = before + (after - before) * (place % 1)[:, None]
        ways = (after - before) * np.where(share < 1, 1, -1)[:, None]
        yaws, guards = np.arctan2(ways[:, 1], ways[:, 0]), slice(self.count)
        forwards = np.c_[np.cos(yaws), np.sin(yaws), np.zeros(len(yaws))]
        heads = feet[guards] + (0, 0, EYE_HEIGHT)
        frame = {
            "entities": {"ids": self._ids, "positions": feet, "yaws": np.degrees(yaws)},
            "eyes": {"ids": self._ids[guards], "positions": heads, "forwards": forwards[guards]},
        }
        if len(steps := rows[self.count :][(rows[self.count :] + number) % _STRIDE == 0]):
            places = feet[steps] + (0, 0, 0.1)
            frame["sounds"] = {"positions": places, "loudness": 8, "makers": self._ids[steps]}
        return frame


def measured(name, copies, seconds=4):
    """The seconds of each `update` and each `start`, which alternate; and the share with meters."""
    game, frames = Game(name, copies), seconds * RATE
    whole, own, roused = [], [], []
    for number in range(RATE + 2 * frames):
        frame, start = game.frame(number), time.thread_time()
        if number < RATE or number % 60 < 30:
            result = game.watchers.update(number / RATE, **frame)
            whole.append(time.thread_time() - start)
        else:
            game.watchers.start(number / RATE, **frame)
            own.append(time.thread_time() - start)
            result = game.watchers.collect()
        roused.append(len(np.unique(result.meters["watcher"])) / game.count)
    return np.array(whole[RATE:]), np.array(own), np.mean(roused)


def watchers():
    columns = "map", "watchers", "with meters", "update", "99th percentile", "start"
    title = "Watchers that all walk, at 60 frames a second: ms a frame on one core"
    table = Table(*columns, "us a watcher's tenth", "watchers a core", title=title)
    for name, copies in [*((name, 1) for name in MAPS), (MAPS[0], 4), (MAPS[0], 40)]:
        (whole, own, roused), count = measured(name, copies), GUARDS * copies
        times = (
            f"{1e3 * each:.2f}" for each in (whole.mean(), np.percentile(whole, 99), own.mean())
        )
        each = whole.mean() * RATE / count  # a watcher's share of a core
        figures = *times, f"{1e5 * each:.0f}", f"{1 / each:,.0f}"
        table.add_row(name, f"{count:,}", f"{roused:.0%}", *figures)
    return table
