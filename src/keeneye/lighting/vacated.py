"""Lights the place that a baked prop has left, whose probes were inside it and so are dark."""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Bools, Doubles, Floats, Longs, Records
from keeneye.jit.kernel import entry
from keeneye.jit.simd import bits_of, splat
from keeneye.jit.vec3 import dot3, minus3, scale3, triple_of
from keeneye.jit.vec3x8 import splat3
from keeneye.spatial.frame import Frame
from keeneye.spatial.ray_query import bounce_query, rays_from, trace
from keeneye.spatial.tlas import tlas_at

_LARGEST = 40.0  # cubic metres in a prop's box; anything larger is a part of the building
_DONORS = 128  # the nearest probes outside the box, which may lend their light
_FLATTEST = 0.2  # metres that donors must spread along an axis, to tell how light changes along it


class Refill(NamedTuple):
    """`probes` take their light from `donors`, by `weights` (probes, donors)."""

    probes: Longs
    donors: Longs
    weights: Floats


def are_props(instances: Records) -> Bools:
    sizes = instances["bounds"][:, 3:] - instances["bounds"][:, :3]
    return np.asarray(sizes.prod(axis=1) <= _LARGEST)


def refill_of(frame: Frame, row: int, gone: Longs, positions: Doubles) -> Refill:
    """Each probe in the box of `frame`'s `row` takes after those that it sees once it has gone."""
    boxes = frame.instances["bounds"]
    away = _metres_from(boxes[row], positions)
    probes, donors = np.flatnonzero(away == 0), np.argsort(away, kind="stable")[: 16 * _DONORS]
    for box in boxes[gone]:
        donors = donors[_metres_from(box, positions[donors]) > 0]
    donors, without = donors[:_DONORS], frame.hiding(gone)
    starts, ends = np.broadcast_arrays(positions[probes, None], positions[donors])
    weights = are_joined(without, starts, ends) / ((ends - starts) ** 2).sum(axis=2) ** 2
    seeing = weights.any(axis=1)
    weights = _balanced(weights[seeing], (ends - starts)[seeing])
    return Refill(probes[seeing], donors, weights.astype(np.float32))


def _balanced(weights: Doubles, offsets: Doubles) -> Doubles:
    """Each row's weights, which sum to 1, shifted so that the donors' mean place is the probe's
    own. Else a box in a corner would get the light of its open side. This is a linear fit by least
    squares, less its negative weights."""
    weights = weights / weights.sum(axis=1, keepdims=True)
    mean = np.einsum("pd,pdc->pc", weights, offsets)
    offsets = offsets - mean[:, None]
    spread = np.einsum("pd,pda,pdb->pab", weights, offsets, offsets) + _FLATTEST**2 * np.eye(3)
    tilt = (offsets @ np.linalg.solve(spread, mean[..., None]))[..., 0]
    weights = weights * (1 - tilt).clip(min=0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _metres_from(box: Doubles, points: Doubles) -> Doubles:
    return np.asarray(np.linalg.norm(points - points.clip(box[:3], box[3:]), axis=1))


def are_joined(frame: Frame, starts: Doubles, ends: Doubles) -> Bools:
    """Whether nothing that casts a shadow lies between each pair of points (..., 3)."""
    pairs, joined = np.array([starts, ends], np.float64), np.empty(starts.shape[:-1], np.bool_)
    _join(frame.tlas, pairs.reshape(2, -1, 3), joined.reshape(-1))
    return joined


@entry
def _join(tlas: int, pairs: Doubles, joined: Bools) -> None:
    for index in range(len(joined)):
        start = triple_of(pairs[0, index])
        way = minus3(triple_of(pairs[1, index]), start)
        length = math.sqrt(dot3(way, way))
        rays = rays_from(start, splat3(scale3(way, 1 / length)), splat(length))
        joined[index] = bits_of(trace(tlas_at(tlas), rays, bounce_query()).ids != 0) == 0
