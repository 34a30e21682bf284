"""The device's memory for all that shaders read, as a cache of the CPU's objects.

It is a texture of quads, four words each, row after row. Every device has room for 1 GB in a
texture, where a storage buffer may stop at 128 MB. Mesa also compiles such reads far sooner.
"""

import bisect
import weakref
from collections import deque
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
import wgpu
from numpy.typing import NDArray

from keeneye.core.errors import DeviceError
from keeneye.render.gpu.records import ADDRESS, Layout, fill

BlockT = TypeVar("BlockT", bound="HeapBlock")

SIDE = 8192  # quads in a row, and the most rows
_QUAD = 16  # bytes. Every array starts on one, and the first is left empty so that 0 is no address.
_USAGE = wgpu.TextureUsage


class HeapFullError(DeviceError):
    """What is being sent does not fit beside what is there."""


class HeapBlock:
    """A span of the heap, which is free again once nothing refers to this."""

    def __init__(self, start: int, stop: int, released: deque[tuple[int, int]]) -> None:
        self.address = start // 4
        self.held: list[HeapBlock] = []  # those that it has the addresses of
        self.arrays: dict[str, int] = {}  # the address of each that went with its record
        self._span, self._released = (start, stop), released

    def __del__(self) -> None:
        self._released.append(
            self._span
        )  # It may run at any time, so it leaves the rest for later.


class Heap:
    """Writes are queued in order with dispatches, so a span may be used again at once."""

    def __init__(self, device: wgpu.GPUDevice, limit: int = SIDE * SIDE * _QUAD) -> None:
        self._device, self.limit, self.bytes_sent = device, limit, 0
        self.texture = self._new_texture(8)
        self.clear()

    def clear(self) -> None:
        """Forgets every block."""
        self._free = [(_QUAD, self.limit)]  # spans in bytes, in order
        self._released = deque[tuple[int, int]]()
        self._kept: dict[Hashable, tuple[Any, weakref.ref[Any]]] = {}

    def kept(self, owner: object, make: Callable[[], BlockT], role: str = "") -> BlockT:
        """The block that stands for `owner`, which never changes. It is kept while that lives."""
        key, kept = (id(owner), role), self._kept
        if key not in kept:
            kept[key] = make(), weakref.ref(owner, lambda _: kept.pop(key, None))
        block: BlockT = kept[key][0]
        return block

    def put(self, array: NDArray[Any]) -> HeapBlock:
        """Sends an array of 32-bit words."""
        block = self._allocate(array.nbytes)
        self.write(block, array)
        return block

    def put_record(self, layout: Layout, **fields: Any) -> HeapBlock:
        """Sends one record. An address is given as a block, None, or an array to go with it."""
        record = np.zeros(1, layout)
        arrays = {k: v for k, v in fields.items() if layout[k] == ADDRESS and np.ndim(v) and v.size}
        sizes = [_padded(each.nbytes) // 4 for each in (record, *arrays.values())]
        words, block, at = np.zeros(sum(sizes), np.uint32), self._allocate(4 * sum(sizes)), sizes[0]
        for (name, array), size in zip(arrays.items(), sizes[1:], strict=True):
            words[at : at + array.nbytes // 4] = _words_of(array)
            record[name] = block.arrays[name] = block.address + at
            at += size
        for name, value in fields.items():
            if isinstance(value, HeapBlock):
                record[name] = value.address
                block.held.append(value)
            elif layout[name] != ADDRESS:
                fill(record, name, value)
        words[: sizes[0]] = _words_of(record)
        self.write(block, words)
        return block

    def write(self, block: HeapBlock, array: NDArray[Any]) -> None:
        """Replaces what a block holds."""
        words, at = _words_of(array), block.address // 4
        quads = (np.pad(words, (0, -len(words) % 4)) if len(words) % 4 else words).reshape(-1, 4)
        self.bytes_sent += quads.nbytes
        while len(quads):  # the rest of a row, then whole rows, and then the start of one
            row, column = divmod(at, SIDE)
            width = min(len(quads), SIDE - column)
            height = len(quads) // SIDE if width == SIDE else 1
            place = {"texture": self.texture, "origin": (column, row, 0)}
            part, quads, at = quads[: width * height], quads[width * height :], at + width * height
            layout = {"bytes_per_row": width * _QUAD}
            self._device.queue.write_texture(place, part, layout, (width, height, 1))

    def _allocate(self, size: int) -> HeapBlock:
        """The first free span that fits."""
        while self._released:
            self._release(*self._released.pop())
        size = _padded(max(size, 1))
        for index, (start, stop) in enumerate(self._free):
            if stop - start >= size:
                self._grow_to(start + size)
                self._free[index : index + 1] = [(start + size, stop)] * (stop - start > size)
                return HeapBlock(start, start + size, self._released)
        raise HeapFullError(
            f"the scene is too large for the GPU, which holds up to {self.limit >> 20:,} MB; use "
            'smaller textures or meshes, or device="cpu"'
        )

    def _release(self, start: int, stop: int) -> None:
        """Joins a span to its free neighbours."""
        free = self._free
        first = last = bisect.bisect(free, (start, stop))
        if first and free[first - 1][1] == start:
            first, start = first - 1, free[first - 1][0]
        if last < len(free) and free[last][0] == stop:
            last, stop = last + 1, free[last][1]
        free[first:last] = [(start, stop)]

    def _grow_to(self, size: int) -> None:
        """Mesa compiles every shader again if the height stops being a power of two."""
        if (rows := -(-size // (SIDE * _QUAD))) > self.texture.height:
            larger = self._new_texture(1 << (rows - 1).bit_length())
            encoder = self._device.create_command_encoder()
            ends = {"texture": self.texture}, {"texture": larger}
            encoder.copy_texture_to_texture(*ends, self.texture.size)
            self._device.queue.submit([encoder.finish()])
            self.texture = larger

    def _new_texture(self, rows: int) -> wgpu.GPUTexture:
        usage = _USAGE.TEXTURE_BINDING | _USAGE.COPY_DST | _USAGE.COPY_SRC
        return self._device.create_texture(size=(SIDE, rows, 1), format="rgba32uint", usage=usage)


def _padded(size: int) -> int:
    return -(-size // _QUAD) * _QUAD


def _words_of(array: NDArray[Any]) -> NDArray[np.uint32]:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).view(np.uint32)
