"""Copies some of the arrays behind a pinned table into one new block, with a table of its own.

Every figure takes a new shape on every tick. Copying and pinning its arrays one by one would cost
several times what posing it does.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keeneye.geometry.arrays import Ints
from keeneye.geometry.kernel import entry, i64
from keeneye.geometry.lanes import LANES, load_int, store
from keeneye.geometry.pinned import CACHE_LINE, Pinned

_LINE = CACHE_LINE // 4  # ints


class Cast(NamedTuple):
    """Whoever stores the `address` of its table must keep it."""

    block: Ints
    table: NDArray[np.int64]
    address: int


class Mould:
    """Makes copies of `pinned` that have their own `arrays`, which are its first in order."""

    def __init__(self, pinned: Pinned[Any], arrays: Sequence[NDArray[Any]]) -> None:
        lengths = [-(-each.nbytes // CACHE_LINE) * _LINE for each in arrays]
        *self._starts, size = accumulate(lengths, initial=0)
        self.original = pinned.arrays
        self._arrays, self._pattern = arrays, np.zeros(size, np.int32)
        for start, each in zip(self._starts, arrays, strict=True):
            self._pattern[start : start + each.nbytes // 4] = each.reshape(-1).view(np.int32)
        self._slots = np.cumsum([0] + [1 + each.ndim for each in arrays[:-1]], dtype=np.int64)
        self._table = pinned._table.copy()
        self._table[self._slots] = np.multiply(self._starts, 4)

    def cast(self) -> Cast:
        """A new copy."""
        block, table = np.zeros(len(self._pattern) + _LINE, np.int32), self._table.copy()
        return Cast(block, table, _pour(self._pattern, self._slots, block, table))

    def arrays_of(self, cast: Cast) -> list[NDArray[Any]]:
        """The copy's own arrays."""
        first = -cast.block.ctypes.data % CACHE_LINE
        return [
            np.ndarray(each.shape, each.dtype, cast.block, first + 4 * start)
            for start, each in zip(self._starts, self._arrays, strict=True)
        ]


@entry
def _pour(pattern: Ints, slots: NDArray[np.int64], block: Ints, table: NDArray[np.int64]) -> int:
    first = -i64(block.ctypes.data) % CACHE_LINE
    for at in range(0, len(pattern), LANES):
        store(block, first // 4 + at, load_int(pattern, at))
    for slot in slots:
        table[slot] += i64(block.ctypes.data) + first
    return i64(table.ctypes.data)
