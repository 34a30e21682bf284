"""How well three guards share a search, against the same guards who do not tell where they look."""

from dataclasses import replace

import numpy as np
from rich.table import Table

import keeneye as ke

SEEDS = range(10)
_ROOMS, _SIDE, _DOORWAY = 4, 6.0, 1.4  # to a side of the floor; metres
_SECONDS = 30
_NEAR = 2.0  # metres from an ally, within which a guard only follows


class Taciturn(ke.Guard):
    """It hears its allies' reports, and nothing else that they say."""

    def think(self, moment):
        reports = [each for each in moment.messages if isinstance(each, ke.Meter)]
        return super().think(replace(moment, messages=reports))


class Talkative(ke.Guard):
    """Given a moment of its own, it reviews its view as often as the other."""

    def think(self, moment):
        return super().think(replace(moment))


def offices(random):
    """A grid of rooms, with a doorway in four of five inner walls."""
    world, span = ke.World(ambient=0.5), _ROOMS * _SIDE
    world.add(ke.Mesh.box((span, span, 0.2)), position=(span / 2, span / 2, -0.1))
    for across, line, along in np.ndindex(2, _ROOMS + 1, _ROOMS):
        gap = random.uniform(0.5, _SIDE - _DOORWAY - 0.5)
        has_doorway = 0 < line < _ROOMS and (random.random() < 0.8 or along == 1)
        for start, end in [(0, gap), (gap + _DOORWAY, _SIDE)] if has_doorway else [(0, _SIDE)]:
            size, middle = (0.2, end - start), (line * _SIDE, along * _SIDE + (start + end) / 2)
            order = -1 if across else 1
            world.add(ke.Mesh.box((*size[::order], 3)), position=(*middle[::order], 1.5))
    return world


def search(kind, seed, seconds=_SECONDS):
    """A theft in an empty building, with the guards in one room.

    Returns when each of 200 hiding places was first in plain view of a guard within 8 m, or inf;
    and the share of the time that a guard was beside an ally.
    """
    random = np.random.default_rng(seed)
    world, middle = offices(random), np.array([1.5 * _SIDE, 1.5 * _SIDE, 0])
    rooms, within = random.integers(_ROOMS, size=(200, 2)), random.uniform(0.5, 5.5, (200, 2))
    places = np.c_[rooms * _SIDE + within, np.full(200, 0.8)]
    simulation, lens = ke.Simulation(world, rate=10), ke.Eye(size=(64, 48))
    guards = [
        simulation.add(kind(patience=seconds), middle + (x, -2, 0), yaw=90, eye=lens)  # noqa: RUF005
        for x in (-1, 0, 1)
    ]
    simulation.step()
    for each in guards:
        each.mind.suspicion.update(None, simulation.time, clues=[ke.Cue(middle, 40, tag="theft")])
    while guards[0].mind.state != "searching" and simulation.time < seconds:
        simulation.step()
    seen, beside = np.full(len(places), np.inf), []
    for tick in range(4 * seconds):
        simulation.run(0.25)
        for view in ke.see(world, [each.eye for each in guards]):
            seen[_in_view(view, places) & (seen == np.inf)] = (tick + 1) / 4
        feet = np.array([each.body.position for each in guards])
        beside += list(np.sort(np.linalg.norm(feet - feet[:, None], axis=2))[:, 1] < _NEAR)
    return seen, np.mean(beside)


def _in_view(view, places):
    (height, width), forward = view.depth.shape, np.array(view.eye.forward)
    right = np.cross(forward, (0, 0, 1))
    axes = np.array([right, np.cross(forward, right), forward])
    x, y, depth = (axes / np.linalg.norm(axes, axis=1)[:, None]) @ (places - view.eye.position).T
    column, row = (x / depth + 1) * width / 2, (y / depth * width + height) / 2
    inside = (depth > 0) & (column >= 0) & (column < width) & (row >= 0) & (row < height)
    behind = view.depth[(row * inside).astype(int), (column * inside).astype(int)]
    return inside & (behind > depth) & (np.hypot(x, depth) < 8)


def searches(kinds=None):
    columns = "seen in 10 s", "in 20 s", "in 30 s", "seconds to see a third", "beside an ally"
    table = Table("guards", *columns, title=f"Three guards search 16 rooms, {len(SEEDS)} times")
    for name, kind in (kinds or {"that share": Talkative, "that do not": Taciturn}).items():
        seen, beside = map(np.array, zip(*[search(kind, seed) for seed in SEEDS], strict=True))
        shares = [f"{(seen <= seconds).mean():.0%}" for seconds in (10, 20, 30)]
        third = np.sort(seen, axis=None)[seen.size // 3]
        table.add_row(name, *shares, f"{third:.1f}", f"{beside.mean():.0%}")
    return table
