"""The device's memory for all that shaders read, as a cache of the CPU's objects.

It is one buffer, so any number of meshes and textures takes one binding.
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

KeptT = TypeVar("KeptT")

LARGEST = 1 << 31  # bytes, if the device can bind as many
ROW = 1024  # quads, in the texture that `mirrored` gives
_QUAD = 16  # bytes. Every array starts on one, and the first is left empty so that 0 is no address.
_USAGE = wgpu.BufferUsage


class HeapFullError(DeviceError):
    """What is being sent does not fit beside what is there."""


class HeapBlock:
    """A span of the heap, which is free again once nothing refers to this."""

    def __init__(self, start: int, stop: int, released: deque[tuple[int, int]]) -> None:
        self.address = start // 4
        self.held: list[HeapBlock] = []  # those that it has the addresses of
        self._span, self._released = (start, stop), released

    def __del__(self) -> None:
        self._released.append(
            self._span
        )  # It may run at any time, so it leaves the rest for later.


class Heap:
    """Writes are queued in order with dispatches, so a span may be used again at once."""

    def __init__(self, device: wgpu.GPUDevice, limit: int) -> None:
        self._device, self.limit, self.bytes_sent = device, limit, 0
        self.buffer = self._new_buffer(min(1 << 22, limit))
        self._texture: wgpu.GPUTexture | None = None
        self.clear()

    def clear(self) -> None:
        """Forgets every block."""
        self.levels = 0  # of the deepest hierarchy that has been sent
        self._free = [(_QUAD, self.limit)]  # spans in bytes, in order
        self._released = deque[tuple[int, int]]()
        self._kept: dict[Hashable, tuple[Any, weakref.ref[Any]]] = {}

    def kept(self, owner: object, make: Callable[[], KeptT], role: str = "") -> KeptT:
        """What stands for `owner`, which never changes. It is kept while that lives."""
        found: KeptT = self.found(owner, role) or self.keep(owner, make(), role)
        return found

    def found(self, owner: object, role: str = "") -> Any:
        """What is kept for `owner`, or None."""
        entry = self._kept.get((id(owner), role))
        return entry and entry[0]

    def keep(self, owner: object, value: KeptT, role: str = "") -> KeptT:
        key, kept = (id(owner), role), self._kept
        kept[key] = value, weakref.ref(owner, lambda _: kept.pop(key, None))
        return value

    def put(self, array: NDArray[Any]) -> HeapBlock:
        """Sends an array of 32-bit words."""
        block = self.allocate(array.nbytes)
        self.write(block, array)
        return block

    def put_record(self, layout: Layout, **fields: Any) -> HeapBlock:
        """Sends one record. An address is given as a block, None, or an array to go with it."""
        record = np.zeros(1, layout)
        arrays = {k: v for k, v in fields.items() if layout[k] == ADDRESS and np.ndim(v) and v.size}
        sizes = [_padded(each.nbytes) // 4 for each in (record, *arrays.values())]
        words, block, at = np.zeros(sum(sizes), np.uint32), self.allocate(4 * sum(sizes)), sizes[0]
        for (name, array), size in zip(arrays.items(), sizes[1:], strict=True):
            words[at : at + array.nbytes // 4] = _words_of(array)
            record[name] = block.address + at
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

    def write(self, block: HeapBlock, array: NDArray[Any], offset: int = 0) -> None:
        """Replaces what a block holds, from `offset` words into it."""
        if array.size:
            self.bytes_sent += array.nbytes
            at = 4 * (block.address + offset)
            self._device.queue.write_buffer(self.buffer, at, _words_of(array))

    def allocate(self, size: int) -> HeapBlock:
        """The first free span that has `size` bytes."""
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

    def mirrored(self, encoder: wgpu.GPUCommandEncoder) -> wgpu.GPUTexture:
        """Copies all of it to a texture, for `heap_texture.wgsl`."""
        size = ROW, self.buffer.size // (ROW * _QUAD), 1
        if self._texture is None or self._texture.size != size:
            usage = wgpu.TextureUsage.TEXTURE_BINDING | wgpu.TextureUsage.COPY_DST
            self._texture = self._device.create_texture(size=size, format="rgba32uint", usage=usage)
        source = {"buffer": self.buffer, "bytes_per_row": ROW * _QUAD}
        encoder.copy_buffer_to_texture(source, {"texture": self._texture}, size)
        return self._texture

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
        if size > self.buffer.size:
            larger = self._new_buffer(min(1 << (size - 1).bit_length(), self.limit))
            encoder = self._device.create_command_encoder()
            encoder.copy_buffer_to_buffer(self.buffer, 0, larger, 0, self.buffer.size)
            self._device.queue.submit([encoder.finish()])
            self.buffer = larger

    def _new_buffer(self, size: int) -> wgpu.GPUBuffer:
        usage = _USAGE.STORAGE | _USAGE.COPY_DST | _USAGE.COPY_SRC
        return self._device.create_buffer(size=size, usage=usage)


def _padded(size: int) -> int:
    return -(-size // _QUAD) * _QUAD


def _words_of(array: NDArray[Any]) -> NDArray[np.uint32]:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).view(np.uint32)
