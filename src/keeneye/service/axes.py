"""Converts between a game's axes and units and the world's, and takes its matrices apart."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from keeneye.core import checks
from keeneye.core.arrays import Bools, Doubles, Floats, Triple
from keeneye.core.errors import InputError
from keeneye.service.schema import HelloText

LARGEST = checks.LARGEST / 10  # in a matrix, which leaves room for the length of a column
_SKEW = 2e-4  # Less is taken for rounding.


class GameAxes:
    """The game's forward becomes +X, and its up +Z. For a left-handed game that is a mirror."""

    def __init__(self, hello: HelloText) -> None:
        names = hello.forward, hello.right, hello.up
        if len({name[1] for name in names}) < 3:
            raise InputError("right, up and forward must be three different axes")
        rows = [np.eye(3)["xyz".index(name[1])] * float(f"{name[0]}1") for name in names]
        self._turn: Doubles = np.array(rows) * [[1], [-1], [1]] + 0.0
        self.unit, self.clockwise = hello.unit, hello.clockwise

    def directions(self, given: ArrayLike) -> Doubles:
        return np.asarray(given, np.float64) @ self._turn.T

    def points(self, given: ArrayLike) -> Doubles:
        return self.directions(given) * self.unit

    def point(self, given: Triple) -> Triple:
        """One position, checked."""
        return checks.triple("position", self.points(given))

    def game_points(self, points: ArrayLike) -> Doubles:
        """The inverse of `points`."""
        return np.asarray(points, np.float64) @ self._turn / self.unit

    def matrices(self, given: bytes | memoryview) -> Doubles:
        """The protocol's matrices as (n, 3, 4). One that does nothing still does nothing."""
        columns = np.frombuffer(given, "<f4").reshape(-1, 4, 3)
        matrices = self._turn @ columns.swapaxes(1, 2).astype(np.float64)
        matrices[:, :, :3] = matrices[:, :, :3] @ self._turn.T
        matrices[:, :, 3] *= self.unit
        return matrices

    def in_range(self, matrices: Floats) -> Bools:
        """Which rows of 12 numbers are finite, and not too large."""
        return np.asarray((np.abs(matrices) <= LARGEST / max(self.unit, 1)).all(axis=1))


class Placements(NamedTuple):
    """Matrices as an entity takes them. Each first applies its shear, if it has one."""

    positions: Doubles
    rotations: Doubles
    scales: Doubles
    shears: dict[int, Doubles]  # (3, 3), by row


def placements_of(matrices: Doubles) -> Placements:
    """By QR decomposition, which also gives a rotation for a matrix that flattens."""
    turns, rest = np.linalg.qr(matrices[:, :, :3])
    signs = np.where(rest.diagonal(0, 1, 2) < 0, -1.0, 1.0)
    turns, rest = turns * signs[:, None], rest * signs[:, :, None]
    scales, mirrors = rest.diagonal(0, 1, 2).copy(), np.sign(np.linalg.det(turns))
    skews = np.abs(np.triu(rest, 1)).max(axis=1) > _SKEW * scales
    sheared = np.flatnonzero(skews.any(axis=1))
    scales[sheared] = 1
    scales[:, 0] *= mirrors
    turns[:, :, 0] *= mirrors[:, None]
    shears = {row: rest[row].copy() for row in sheared.tolist()}
    return Placements(matrices[:, :, 3], _rotations_of(turns), scales, shears)


def _rotations_of(turns: Doubles) -> Doubles:
    """As `rotation_of`, for many."""
    outer = np.empty((len(turns), 4, 4))  # 4 q q^T, of which the longest row is the most accurate
    trace, spin = turns.trace(0, 1, 2), turns - turns.swapaxes(1, 2)
    outer[:, :3, :3] = turns + turns.swapaxes(1, 2) + (1 - trace)[:, None, None] * np.eye(3)
    outer[:, 3, :3] = outer[:, :3, 3] = spin[:, [2, 0, 1], [1, 2, 0]]
    outer[:, 3, 3] = 1 + trace
    rows = outer[np.arange(len(turns)), outer.diagonal(0, 1, 2).argmax(axis=1)]
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))
