"""Moves each face of a probe onto the surface that it serves.

A probe may be half a metre from its wall, and the light there is not the wall's: a tube or the edge
of a dropped ceiling can lie between them. So a further probe is put on the wall. It lends the first
one the coefficient, and the half of the panorama, that the wall reads.
"""

import numpy as np

from keeneye.core.arrays import Doubles, Floats, Records
from keeneye.jit.kernel import entry
from keeneye.jit.simd import select, splat, store
from keeneye.jit.vec3 import triple_of
from keeneye.jit.vec3x8 import load_vec
from keeneye.spatial.probe_volume import BANDS, TURNS
from keeneye.spatial.ray_query import bounce_query, rays_from, trace
from keeneye.spatial.tlas import tlas_at

_FARTHEST = 0.5  # metres from a probe to a surface that it may stand for
_COARSEST = 1.5  # metres along a cell. Larger ones show too little to gain by this.
_LIFT = 0.01  # metres
_SLANT = 0.6  # the slope of the rays that look past a thin thing
NORMALS = np.eye(3).repeat(2, axis=0) * np.tile([1, -1], 3)[:, None]  # of a probe's six faces


class SurfaceProbes:
    """`positions` has the volume's own probes, and then those on surfaces. `faces` says which
    way each of those looks, or is -1."""

    def __init__(self, tlas: int, cells: Records, positions: Doubles) -> None:
        corners, reach = cells["probes"], np.zeros(len(positions))
        edges = positions[corners[:, 7], 0] - positions[corners[:, 0], 0]
        edges = np.where(edges > _COARSEST, 0, edges.clip(max=_FARTHEST))
        np.maximum.at(reach, corners.ravel(), edges.repeat(8))
        ways, distances = _fans(), np.empty((len(positions), 6, 8), np.float32)
        _measure(tlas, positions, reach, np.ascontiguousarray(ways.swapaxes(1, 2)), distances)
        depths = distances * -np.einsum("frc,fc->fr", ways, NORMALS).astype(np.float32)
        # The straight ray finds the surface, unless a thin thing stops it short of most others.
        usual = depths.argsort(axis=2, kind="stable")[..., 3:4]
        is_short = depths[..., :1] < np.take_along_axis(depths, usual, 2) - _LIFT
        rays = usual * is_short
        depth = np.take_along_axis(depths, rays, 2)[..., 0]
        self._owners, self._faces = np.nonzero((depth < reach[:, None]) & (depth > 2 * _LIFT))
        rays = rays[self._owners, self._faces, 0]
        steps = distances[self._owners, self._faces, rays, None] - _LIFT
        self._count = len(positions)
        places = positions[self._owners] + ways[self._faces, rays] * steps
        self.positions = np.concatenate([positions, places])
        self.faces = np.pad(self._faces, (self._count, 0), constant_values=-1)

    def borrow(self, values: Floats) -> None:
        """Gives each probe on a surface the row of the probe that it serves."""
        values[self._count :] = values[self._owners]

    def lend_light(self, light: Floats) -> None:
        """`light` is (positions, PROBE_FLOATS, any number)."""
        terms = light.reshape(len(light), -1, 3 * light.shape[2])
        terms[self._owners, self._faces] = terms[np.arange(self._count, len(light)), self._faces]

    def lend_views(self, panoramas: Floats) -> None:
        """`panoramas` is (positions, TEXELS)."""
        band, turn = np.indices((BANDS, TURNS)).reshape(2, -1) + 0.5
        angle = 2 * np.pi * (turn / TURNS - 0.5)
        ways = np.stack([np.cos(angle), np.sin(angle), band - BANDS / 2])
        for face, before in enumerate(NORMALS @ ways > 0):
            rows, texels = np.flatnonzero(self._faces == face)[:, None], np.flatnonzero(before)
            panoramas[self._owners[rows], texels] = panoramas[self._count + rows, texels]


def _fans() -> Floats:
    """(faces, 8, 3): the way straight back from each face, and seven in a ring round it."""
    turns, slopes = np.arange(8) * 2 * np.pi / 7 + 0.2, _SLANT * (np.arange(8) > 0)
    first, second = np.roll(NORMALS, 1, axis=1)[:, None], np.roll(NORMALS, 2, axis=1)[:, None]
    ring = first * np.cos(turns)[:, None] + second * np.sin(turns)[:, None]
    ways = (ring * slopes[:, None] - NORMALS[:, None]) / np.hypot(1, slopes)[:, None]
    return np.asarray(ways, np.float32)


@entry
def _measure(tlas: int, positions: Doubles, reach: Doubles, ways: Floats, out: Floats) -> None:
    """The length of each ray, or inf if it meets nothing near."""
    for probe in range(len(positions)):
        for face in range(len(ways)):
            far = splat(2 * reach[probe])
            rays = rays_from(triple_of(positions[probe]), load_vec(ways[face], 0), far)
            hits = trace(tlas_at(tlas), rays, bounce_query())
            store(out[probe], face, select(hits.ids != 0, hits.distance, np.inf))
