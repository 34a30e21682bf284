"""What a sound costs on real maps, and its path through the air against a search by brute force."""

import copy
import itertools
import math
import time

import numpy as np
from rich.table import Table

import keeneye as ke
from benchmarks.levels import MAPS, floor_places, load_map
from benchmarks.walkable import Ground

_SPACING = 0.4  # metres, of the brute force's grid
_STEPS = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if any(step)])
_EAR, _FOOT = (0, 0, 1.6), (0, 0, 0.1)


def costs():
    ke.compile_ahead()
    title = "Milliseconds for one sound among 25 listeners, as the mean and the most of 25 sounds"
    table = Table("map", "loudness", "heard by", "first time", "later", title=title)
    for name in MAPS:
        level = load_map(name)
        places = floor_places(level, 50)
        for loudness in (13, 40, 200):
            watchers, times = ke.Watchers(copy.deepcopy(level)), []
            for number, place in enumerate(places[25:]):
                watchers.add(number, ke.Eye(place + _EAR, owner=0))
            watchers.update(0, budget=0)
            for place in [*places[:25]] * 2:
                sound, start = (
                    {"positions": [place + _FOOT], "loudness": loudness},
                    time.thread_time(),
                )
                heard = watchers.update(0, sounds=sound, budget=0).heard
                times.append((1e3 * (time.thread_time() - start), len(heard)))
            first, later = np.reshape(times, (2, 25, 2))
            cells = [f"{each[:, 0].mean():.1f}, {each[:, 0].max():.1f}" for each in (first, later)]
            table.add_row(name, f"{loudness} m", f"{first[:, 1].mean():.1f}", *cells)
    return table


def _are_clear(ground, starts, ends):
    lengths = np.linalg.norm(ends - starts, axis=-1)
    return ground.cast(starts, (ends - starts) / np.maximum(lengths, 1e-9)[..., None])[0] > lengths


def grid_paths(ground, source, ears, longest):
    """The path to each ear, or None, on a grid of 26 neighbours whose edges Embree tests."""
    side = 2 * int(longest / _SPACING) + 5
    shape, middle = (side, side, side), np.full(3, side // 2)
    lengths, parents = np.full(side**3, np.inf, np.float32), np.full(side**3, -1, np.int32)
    shifts = _STEPS @ (side * side, side, 1)

    def places(nodes):
        return source + (np.stack(np.unravel_index(nodes, shape), -1) - middle) * _SPACING

    front = np.array([np.ravel_multi_index(middle, shape)])
    lengths[front] = 0
    while len(front):
        changed = []
        for step, shift in zip(_STEPS, shifts, strict=True):
            tried = lengths[front] + _SPACING * np.linalg.norm(step)
            better = (tried < lengths[front + shift] - 1e-3) & (tried < longest)
            better[better] = _are_clear(
                ground, places(front[better]), places(front[better] + shift)
            )
            changed.append(gained := front[better] + shift)
            lengths[gained], parents[gained] = tried[better], front[better]
        front = np.unique(np.concatenate(changed))
    for ear in ears:
        near = (np.rint((ear - source) / _SPACING).astype(int) + middle + _STEPS).clip(0, side - 1)
        nodes = np.ravel_multi_index(near.T, shape)
        found = np.where(_are_clear(ground, ear, places(nodes)), lengths[nodes], np.inf)
        path = [nodes[found.argmin()]]
        while parents[path[-1]] >= 0:
            path.append(parents[path[-1]])
        yield np.vstack([ear, places(path)]) if found.min() < np.inf else None


def tight_length(ground, path, random):
    """Takes the shortest path through a cloud of points round the path, in ever smaller clouds."""
    for spread in (0.0, 0.4, 0.2, 0.1, 0.05, 0.02):
        bends = np.repeat(path[1:-1], min(120 // len(path) + 1, 30) if spread else 0, axis=0)
        points = np.vstack([path[:-1], bends + random.normal(0, spread, bends.shape), path[-1]])
        spans = np.linalg.norm(points[:, None] - points, axis=2)
        spans[~_are_clear(ground, points[:, None], points[None])] = np.inf
        lengths, parents = spans[0].copy(), np.zeros(len(points), int)
        while (better := (via := lengths[:, None] + spans).min(axis=0) < lengths - 1e-9).any():
            parents[better], lengths[better] = via.argmin(axis=0)[better], via.min(axis=0)[better]
        order = [len(points) - 1]
        while order[-1]:
            order.append(parents[order[-1]])
        path = points[order[::-1]]
    return lengths[-1]


def compare(level, sources, count, longest):
    """keeneye's length and the brute force's, for pairs out of sight. All faces are walls."""
    triangles = np.concatenate([each.triangles() for each in level.entities if each.kind is None])
    ground, world, random = Ground(triangles, ke.Build()), ke.World(), np.random.default_rng(0)
    world.add(ke.Mesh(triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3)))
    places = floor_places(level, sources + count)
    for source in places[:sources] + _FOOT:
        ears = places[sources:] + _EAR
        ears = ears[~_are_clear(ground, source, ears)]
        for ear, path in zip(ears, grid_paths(ground, source, ears, longest), strict=True):
            if path is not None and (right := tight_length(ground, path, random)) < math.inf:
                cues = ke.hear(world, ke.Eye(ear), ke.Sound(source, 1.5 * longest), muffling=1)
                found = 1.5 * longest / math.sqrt(cues[0].strength) if cues else math.inf
                yield found, right


def paths():
    title = "The length of a sound's path over that of a brute force, up to 25 m and out of sight"
    table = Table("map", "pairs", "least", "median", "95%", "most", title=title)
    for name in MAPS:
        ratios = [found / right for found, right in compare(load_map(name), 5, 150, 25)]
        shares = np.percentile(ratios, (0, 50, 95, 100), method="nearest")
        table.add_row(name, str(len(ratios)), *(f"{each:.3f}" for each in shares))
    return table
