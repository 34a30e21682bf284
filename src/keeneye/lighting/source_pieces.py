"""Cuts area lights and glowing surfaces into pieces, each small enough to give one highlight."""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Longs, Records
from keeneye.lighting.emitters import Emitters, cubes_of
from keeneye.spatial.probe_volume import PIECE

_FINEST = 0.35  # metres along a piece
_MOST = 128  # pieces, unless there are more sources than that
_MOST_SPOTS = 512
_SMALL = 0.1  # square metres of source in a cube of `_FINEST`, which is less than fills it


class Pieces(NamedTuple):
    pieces: Records  # of `PIECE`, at unit power
    spots: Doubles  # (n, 3): the places of the brightest small or thin ones


def find_pieces(glow: Emitters, owners: Longs, lamps: Records, first_lamp: int) -> Pieces:
    """`owners` has the source of each of the glow's points."""
    size, pieces = _FINEST, _cut(glow, owners, lamps, first_lamp, _FINEST)
    small = pieces[pieces["area"] < _SMALL]
    powers = np.concatenate([np.ones(first_lamp), lamps["power"].sum(axis=1)])
    brightness = small["intensity"].sum(axis=1) * powers[small["source"]]
    spots = small["centre"][np.argsort(-brightness, kind="stable")[:_MOST_SPOTS]]
    while len(pieces) > _MOST and size < 8 * _FINEST:
        size *= 2
        pieces = _cut(glow, owners, lamps, first_lamp, size)
    return Pieces(pieces, spots)


def _cut(glow: Emitters, owners: Longs, lamps: Records, first_lamp: int, size: float) -> Records:
    lit = np.flatnonzero((lamps["area"] > 0) & lamps["power"].any(axis=1)).tolist()
    parts = [_of_area_light(lamps[index], first_lamp + index, size) for index in lit]
    return np.concatenate([_of_glow(glow, owners, size), *parts])


def _of_area_light(lamp: Records, source: int, size: float) -> Records:
    counts = np.ceil(np.linalg.norm(lamp["sides"], axis=1) / size).clip(1, 32).astype(np.int64)
    steps = (np.indices(counts).reshape(2, -1).T + 0.5) / counts - 0.5
    pieces = np.zeros(len(steps), PIECE)
    pieces["centre"] = pieces["anchor"] = lamp["position"] + steps @ lamp["sides"]
    pieces["axes"][:, 0], pieces["shadows"] = lamp["direction"], lamp["shadows"]
    pieces["intensity"], pieces["area"] = 1 / len(steps), lamp["area"] / len(steps)
    pieces["spread"] = ((lamp["sides"] / counts[:, None]) ** 2).sum() / 6
    pieces["source"] = source
    return pieces


def _of_glow(glow: Emitters, owners: Longs, size: float) -> Records:
    """Each shines as a box would, whose axes are the principal ones of its normals."""
    points, intensities = glow.points, glow.intensities
    groups = cubes_of(points.places / size, points.ids)
    pieces = np.zeros(len(groups), PIECE)
    if not groups:
        return pieces
    order, counts = np.concatenate(groups), np.array([len(each) for each in groups])
    starts, group = counts.cumsum() - counts, np.arange(len(groups)).repeat(counts)
    places, normals, weights = (
        points.places[order],
        points.normals[order],
        intensities[order].sum(1),
    )
    weights /= np.add.reduceat(weights, starts)[group]

    def mean(values: Doubles) -> Doubles:
        return np.add.reduceat((values.T * weights).T, starts)

    pieces["centre"] = mean(places)
    squares = ((places - pieces["centre"][group]) ** 2).sum(axis=1)
    axes = np.linalg.eigh(mean(normals[:, :, None] * normals[:, None]))[1].swapaxes(1, 2)
    shares = np.einsum("pij,pj->pi", axes[group], normals)
    shares /= np.abs(shares).sum(axis=1, keepdims=True)
    # Of two opposite sides of a closed shape, one hides the other. A sheet shines from both.
    sides = np.maximum(mean(shares.clip(min=0)), mean(-shares.clip(max=0)))
    anchors = order[np.lexsort([squares, group])[starts]]
    pieces["axes"], pieces["spread"] = axes * sides[..., None], 2 * mean(squares)
    pieces["intensity"] = np.add.reduceat(intensities[order], starts)
    pieces["area"] = np.add.reduceat(points.areas[order], starts) * sides.sum(axis=1)
    pieces["anchor"], pieces["id"] = points.places[anchors], points.ids[anchors]
    pieces["source"], pieces["shadows"] = owners[anchors], True
    return pieces
