"""A spatial hash of points in square columns (Teschner et al. 2003), for a kernel's broad phase."""

from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Longs
from keeneye.jit.kernel import i64, kernel, subroutine


class PointHash(NamedTuple):
    points: Doubles  # (n, 3)
    cell: float  # metres across a column
    first_in_bucket: Longs  # a point, or -1. Its length is a power of 2.
    next_in_bucket: Longs  # by point
    near: Longs  # what `list_near` has found


def hash_scratch(count: int) -> Longs:
    """The memory for a hash of so many points."""
    return np.empty(6 * count + 1, np.int64)


@kernel
def _column_of(grid: PointHash, coordinate: float) -> int:
    return i64(np.floor(coordinate / grid.cell))


@kernel
def _bucket_of(grid: PointHash, x: int, y: int) -> int:
    return (x * 73856093 ^ y * 19349663) & (len(grid.first_in_bucket) - 1)


@kernel
def hash_points(points: Doubles, cell: float, scratch: Longs) -> PointHash:
    count, buckets = len(points), 1
    while buckets < 2 * count:
        buckets *= 2
    firsts = scratch[2 * count : 2 * count + buckets]
    grid = PointHash(points, cell, firsts, scratch[:count], scratch[count : 2 * count])
    for bucket in range(buckets):
        firsts[bucket] = -1
    for point in range(count):
        x, y = _column_of(grid, points[point, 0]), _column_of(grid, points[point, 1])
        bucket = _bucket_of(grid, x, y)
        grid.next_in_bucket[point], firsts[bucket] = firsts[bucket], point
    return grid


@subroutine
def list_near(grid: PointHash, x: float, y: float, reach: float) -> int:
    """Lists in `grid.near` at least the points within `reach` along X and Y, and counts them."""
    across, count = 2 * reach / grid.cell + 1, 0
    if not across * across < len(grid.points):  # Columns would outnumber the points.
        for point in range(len(grid.points)):
            grid.near[point] = point
        return len(grid.points)
    for column in range(_column_of(grid, x - reach), _column_of(grid, x + reach) + 1):
        for row in range(_column_of(grid, y - reach), _column_of(grid, y + reach) + 1):
            point = grid.first_in_bucket[_bucket_of(grid, column, row)]
            while point >= 0:
                at = grid.points[point]
                if _column_of(grid, at[0]) == column and _column_of(grid, at[1]) == row:
                    grid.near[count] = point
                    count += 1
                point = grid.next_in_bucket[point]
    return count
