"""Passes a named tuple of arrays to kernels as one integer, and clones such tuples quickly.

Numba has no cheap list of arrays, yet a frame refers to many meshes, and a batch to many frames.
So each tuple is pinned: the addresses and shapes of its arrays are written to a small table, and a
kernel rebuilds the tuple from that table's address. Whoever stores it must keep the `Pinned`.
"""

import ctypes
from array import array as packed_array
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.np.arrayobj import populate_array
from numpy.typing import DTypeLike, NDArray

from keeneye.core.arrays import Ints, Longs
from keeneye.jit.kernel import i64, kernel
from keeneye.jit.simd import LANES, load_int, store

TupleT = TypeVar("TupleT", bound=tuple[Any, ...])

CACHE_LINE = 64  # bytes
LINE_INTS = CACHE_LINE // 4

# In NumPy's C interface, the address of an array's data comes straight after the object's header.
# Reading it there is several times as quick as `array.ctypes.data`, which imports a module.
_DATA_AT, _word_at = object.__basicsize__, ctypes.c_ssize_t.from_address


class Pinned(Generic[TupleT]):
    """Keeps `arrays` alive and findable at `address`. Made by `PinnedLayout.pin`."""

    def __init__(self, arrays: TupleT, table: list[int]) -> None:
        self.arrays = arrays
        self._table = packed_array("q", table)  # NumPy is far slower to tell an address.
        self.address: int = self._table.buffer_info()[0]

    def __reduce__(self) -> NoReturn:
        raise TypeError("pinned arrays cannot be copied: their address would be left behind")


class PinnedLayout(Generic[TupleT]):
    """The element types and ranks of one kind of tuple, taken from an example. Tuples may nest."""

    def __init__(self, example: TupleT) -> None:
        self._kinds = [(array.dtype, array.ndim) for array in _flatten(example)]
        self._is_nested = any(isinstance(member, tuple) for member in example)
        self.reader = cast(Callable[[int], TupleT], _reader(numba.typeof(example)))

    def pin(self, arrays: TupleT) -> Pinned[TupleT]:
        """Makes `arrays` readable by kernels, as `reader(address)`."""
        table: list[int] = []
        members = _flatten(arrays) if self._is_nested else arrays
        for array, (dtype, rank) in zip(members, self._kinds, strict=True):
            alike = (array.dtype is dtype or array.dtype == dtype) and array.ndim == rank
            if not (alike and array.flags.c_contiguous):
                found = array.dtype, array.ndim
                raise TypeError(f"expected a contiguous {dtype, rank}, not {found}")
            table += (_word_at(id(array) + _DATA_AT).value, *array.shape)
        return Pinned(arrays, table)


def aligned(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """A 1-D array of zeros that starts on a cache line, so that no vector straddles two."""
    size = count * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    return np.ndarray(count, dtype, memory, -memory.ctypes.data % CACHE_LINE)


def _flatten(arrays: tuple[Any, ...]) -> Iterator[NDArray[Any]]:
    for member in arrays:
        if isinstance(member, tuple):
            yield from _flatten(member)
        else:
            yield member


def _reader(tuple_type: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        table = builder.inttoptr(arguments[0], word.as_pointer())
        words = (builder.load(builder.gep(table, [word(index)])) for index in range(1 << 16))

        def rebuild(member: Any) -> Any:
            if not isinstance(member, types.Array):
                return context.make_tuple(builder, member, [rebuild(each) for each in member])
            element = context.get_data_type(member.dtype)
            data = builder.inttoptr(next(words), element.as_pointer())
            shape = [next(words) for _ in range(member.ndim)]
            strides = [word(context.get_abi_sizeof(element))]
            for extent in reversed(shape[1:]):
                strides.insert(0, builder.mul(strides[0], extent))
            array = context.make_array(member)(context, builder)
            populate_array(array, data, shape, strides, strides[-1], None)
            return array._getvalue()

        return rebuild(tuple_type)

    def read_pinned(_typing: Any, address: Any) -> Any:
        return tuple_type(types.int64), generate

    return numba.extending.intrinsic(read_pinned)


class _Pattern(NamedTuple):
    words: Ints  # the table, and then the arrays, each starting a cache line
    slots: Longs  # where the table has their offsets in place of their addresses


_LAYOUT = PinnedLayout(_Pattern(np.zeros(0, np.int32), np.zeros(0, np.int64)))
_pattern_at = _LAYOUT.reader


class BlockTemplate:
    """Clones `pinned` into one block of memory. A clone has its own copy of `arrays`, which must be
    the first arrays of the tuple, and shares the rest.

    Every figure is posed on every tick. Copying and pinning its arrays one by one would cost
    several times as much as posing it.
    """

    def __init__(self, pinned: Pinned[Any], arrays: Sequence[NDArray[Any]]) -> None:
        table = np.array(pinned._table, np.int64)
        lengths = [-(-each.nbytes // CACHE_LINE) * LINE_INTS for each in (table, *arrays)]
        *self._starts, size = accumulate(lengths)
        slots = np.cumsum([0] + [1 + each.ndim for each in arrays[:-1]], dtype=np.int64)
        table[slots] = np.multiply(self._starts, 4)
        words = np.zeros(size, np.int32)
        for start, each in zip((0, *self._starts), (table, *arrays), strict=True):
            words[start : start + each.nbytes // 4] = each.reshape(-1).view(np.int32)
        self._arrays, self._pattern = arrays, _LAYOUT.pin(_Pattern(words, slots))
        self._block_size = size + LINE_INTS
        self.original, self.address = pinned.arrays, self._pattern.address

    def new_block(self) -> Ints:
        """Memory for `clone_block`. It must be kept for as long as the clone is used."""
        return np.empty(self._block_size, np.int32)

    def arrays_in(self, block: Ints) -> list[NDArray[Any]]:
        """A clone's own arrays."""
        first = -block.ctypes.data % CACHE_LINE
        return [
            np.ndarray(each.shape, each.dtype, block, first + 4 * start)
            for start, each in zip(self._starts, self._arrays, strict=True)
        ]


@kernel
def clone_block(template: int, block: Ints) -> int:
    """Writes a clone into `block`, and returns the address of its table."""
    (words, slots), gap = _pattern_at(template), -i64(block.ctypes.data) % CACHE_LINE
    copy, address = block[gap // 4 : gap // 4 + len(words)], i64(block.ctypes.data) + gap
    for at in range(0, len(words), LANES):
        store(copy, at, load_int(words, at))
    table = copy.view(np.int64)
    for slot in slots:
        table[slot] += address
    return address
