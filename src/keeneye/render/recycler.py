"""Arrays whose memory is used again once nothing refers to them.

The system zeroes each page of a large new array on its first write, which can take longer than
drawing on it.
"""

import contextlib
import weakref
from collections import deque

import numpy as np

from keeneye.core.arrays import Ints
from keeneye.jit.pinned import CACHE_LINE, LINE_INTS


class Recycler:
    """Keeps the latest `count` blocks that were let go, if each has at most `largest` ints."""

    def __init__(self, count: int, largest: int) -> None:
        self._spare, self._largest = deque[Ints](maxlen=count), largest

    def take(self, size: int) -> Ints:
        """`size` uninitialised ints that start on a cache line."""
        block = np.empty(0, np.int32)
        with contextlib.suppress(IndexError):
            block = self._spare.pop()
        if not size + LINE_INTS <= len(block) <= 2 * size:
            block = np.empty(size + LINE_INTS, np.int32)
        # NumPy follows a view's base no further than to a buffer, so every view holds this array.
        lease = np.frombuffer(block.data, np.int32, size, -block.ctypes.data % CACHE_LINE)
        if len(block) <= self._largest:
            weakref.finalize(lease, self._spare.append, block)
        return lease
