"""Names for the array types in use, and read-only views of them."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int32]
Longs: TypeAlias = NDArray[np.int64]
Bytes: TypeAlias = NDArray[np.uint8]
Bools: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[Any]  # a structured array
Record: TypeAlias = Any  # one element of a structured array, read as `record["field"]`
Triple: TypeAlias = tuple[float, float, float]
Quaternion: TypeAlias = tuple[float, float, float, float]  # x, y, z, w

ArrayT = TypeVar("ArrayT", bound=NDArray[Any])


def read_only(array: ArrayT) -> ArrayT:
    """A view of `array` that refuses writes."""
    view = array.view()
    view.setflags(write=False)
    return view


def frozen_copy(array: ArrayT) -> ArrayT:
    """A read-only copy of `array`, which does not keep a larger base array alive."""
    copy = array.copy()
    copy.setflags(write=False)
    return copy


def lengthened(rows: Records) -> Records:
    """`rows` and one more of zeros, in amortised constant time.

    `rows` must own its memory, or be what this function last returned for it.
    """
    count, store = len(rows), rows.base
    if store is None or len(store) == count:
        store = np.zeros(2 * count or 1, rows.dtype)
        store[:count] = rows
    longer: Records = store[: count + 1]
    return longer


def without_gaps(pool: ArrayT, starts: Longs, lengths: Longs, room: int) -> tuple[ArrayT, int]:
    """A new pool with only these runs of rows, and how many rows they fill. It updates `starts`.

    At least as many rows again, and `room` more, are left free.
    """
    new, used = lengths.cumsum() - lengths, int(lengths.sum())
    kept: Any = np.zeros((max(2 * used + room, len(pool)), *pool.shape[1:]), pool.dtype)
    kept[:used] = pool[np.arange(used) + (starts - new).repeat(lengths)]
    starts[:] = new
    return kept, used
