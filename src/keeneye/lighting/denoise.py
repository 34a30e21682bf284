"""Takes the noise out of gathered light, by blending each probe with neighbours that it can see.

Neighbours cast different rays. A probe is blended along an axis only if it has one on both sides,
so light that changes evenly is left as it is, and none is drawn away from a wall.
"""

import numpy as np

from keeneye.core.arrays import Doubles, Floats, Ints, Records
from keeneye.jit.kernel import entry, f32
from keeneye.jit.simd import load, store

_BLEND = 0.5  # the share that the two neighbours have together


class Denoiser:
    def __init__(self, cells: Records, positions: Doubles) -> None:
        own = np.arange(len(positions), dtype=np.int32)
        self._neighbours = np.tile(own, (3, 2, 1))  # by axis, side and probe
        self._weights = np.zeros(self._neighbours.shape, np.float32)
        probes = cells["probes"]
        sizes = positions[probes[:, 7], 0] - positions[probes[:, 0], 0]
        order = np.argsort(sizes, kind="stable")
        for axis, bit in enumerate((4, 2, 1)):
            low = np.array([corner for corner in range(8) if not corner & bit])
            linked = (cells["links"][order][:, low] >> (low | bit) & 1).astype(bool)
            edges = np.array([probes[order][:, low][linked], probes[order][:, low | bit][linked]])
            for side in range(2):
                ends, shortest = np.unique(edges[side], return_index=True)
                self._neighbours[axis, side, ends] = edges[1 - side, shortest]
            gaps = np.abs(positions[self._neighbours[axis], axis] - positions[:, axis])
            both = gaps.all(axis=0)
            self._weights[axis][:, both] = _BLEND * gaps[::-1, both] / gaps[:, both].sum(axis=0)

    def smoothed(self, light: Floats) -> Floats:
        """`light` is (probes, any number, 8), and is overwritten."""
        spare = np.empty_like(light)
        for axis in range(3):
            _blend(self._neighbours[axis], self._weights[axis], light, spare)
            light, spare = spare, light
        return light


@entry
def _blend(neighbours: Ints, weights: Floats, light: Floats, out: Floats) -> None:
    for probe in range(len(light)):
        ahead, behind = light[neighbours[0, probe]], light[neighbours[1, probe]]
        own = f32(1 - weights[0, probe] - weights[1, probe])
        for at in range(light.shape[1]):
            others = load(ahead, at) * weights[0, probe] + load(behind, at) * weights[1, probe]
            store(out[probe], at, load(light[probe], at) * own + others)
