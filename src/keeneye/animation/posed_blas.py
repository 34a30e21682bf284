"""The BLASes of posed rigs. Each has its exact box at once, and is built only when first read.

A stub is a `spatial.blas` deferred BLAS followed by a playback. The first kernel that reads it, on
any thread, skins the rig and refits a clone of its BLAS. The result depends only on the stub.
"""

import contextlib
import os
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from keeneye.animation.playback import (
    LENGTH,
    SPEED,
    TIME,
    has_velocities,
    pinned_rig,
    pose_scratch_at,
    prepare_skin,
    scratch_bytes,
    skinned_rig_at,
    was_different,
    write_pose,
)
from keeneye.animation.rig import Rig, anatomy_of
from keeneye.animation.skinning import skinned
from keeneye.core.arrays import Bools, Doubles, Floats, Longs
from keeneye.jit.indirect import (
    code_of,
    compare_exchange,
    doubles_at,
    fetch_add,
    floats_at,
    ints_at,
    load_acquire,
    longs_at,
)
from keeneye.jit.kernel import entry, i64, kernel, subroutine
from keeneye.jit.pinned import clone_block
from keeneye.jit.simd import greatest, least, splat
from keeneye.jit.vec3x8 import grey, highest, lowest
from keeneye.spatial.blas import (
    BOX,
    BUILDER,
    BUILT,
    DEFERRED,
    DEFERRED_WORDS,
    UNPOSED,
    Blas,
    BlasGeometry,
    DeformedBlas,
    blas_of,
    fit,
    unposed_at,
)

# The words that a stub adds: the addresses of its `Poser`, of the word that holds the next free
# address in its arena, and of the block that it has taken from there.
_POSER, _ARENA, _BLOCK, _PLAYBACK = range(DEFERRED_WORDS, DEFERRED_WORDS + 4)


class _PoserWords(NamedTuple):
    """A `Poser` as kernels read it. Sizes are in bytes, and the rest are addresses."""

    rig: int
    unposed: int  # its BLAS
    still: int  # the template of clones that have no velocities
    moving: int  # and of those that have
    clone_size: int
    leaves: int  # the most in either tree
    block_size: int  # of a clone, and the scratch for posing it
    builder: int
    claim: int  # the address of `_claim`


class _Stub(NamedTuple):
    words: Longs
    box: Floats
    playback: Doubles


_POSER_WORDS = len(_PoserWords._fields)

# The system gives a large array fresh pages, and a page fault costs as much as posing. So the
# memory of batches of this many words is used again.
_LARGE = 2**20
_spare_memory: deque[Longs] = deque(maxlen=4)
_NO_MEMORY = np.zeros(0, np.int64)

# While a thread builds a stub, its BUILT is this. A forked child has another value, since the
# threads that were building do not exist there.
_claim = np.array([-1], np.int64)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: np.subtract(_claim, 1, out=_claim))


class Poser:
    """All that kernels need to pose one rig, at `address`. Made by `poser_of`."""

    def __init__(self, rig: Rig) -> None:
        self.unposed, self._rig = blas_of(anatomy_of(rig).mesh), pinned_rig(rig)
        normals = len(self.unposed.geometry.normals) > 0
        self.templates = [self.unposed.template(normals, moving) for moving in (False, True)]
        clone_size, leaves = self.templates[1].new_block().nbytes, len(self.unposed.new_bounds())
        self.block_size = clone_size + 24 * leaves + scratch_bytes(self._rig.arrays)
        words = _PoserWords(
            self._rig.address,
            self.unposed.address,
            self.templates[0].address,
            self.templates[1].address,
            clone_size,
            leaves,
            self.block_size,
            code_of(_build),
            _claim.ctypes.data,
        )
        self._words = np.array(words, np.int64)
        self.address: int = self._words.ctypes.data


_posers: WeakKeyDictionary[Rig, Poser] = WeakKeyDictionary()


def poser_of(rig: Rig) -> Poser:
    return _posers.get(rig) or _posers.setdefault(rig, Poser(rig))


class PosedBlas(DeformedBlas):
    """A copy of a stub that has its own memory."""

    def __init__(self, poser: Poser, stub: int, words: int) -> None:
        self._poser, self._memory = poser, np.empty(1 + words + poser.block_size // 8, np.int64)
        self.base, self.address = poser.unposed, _copy_stub(stub, self._memory)
        self.surfaces, self.solid_nodes = poser.unposed.surfaces, poser.unposed.solid_nodes
        self._block = self._memory[1 + words :].view(np.int32)

    @property
    def geometry(self) -> BlasGeometry:
        _build(self.address - DEFERRED)
        self._template = self._poser.templates[_describe(self.address - DEFERRED)[2]]
        return super().geometry


class PoseBatch:
    """The stubs of many rigs, and an arena with room to build them all.

    Only as much of the arena is touched as is built. `posers` has at least theirs, by address.
    """

    def __init__(self, posers: Mapping[int, Poser], words: int) -> None:
        self._posers, self._shapes = posers, dict[int, Blas]()
        self._spares = _spare_memory if words >= _LARGE else None
        self.memory: Longs = _NO_MEMORY
        if self._spares:
            with contextlib.suppress(IndexError):
                self.memory = self._spares.popleft()
        if not words <= len(self.memory) <= 4 * words:
            self.memory = np.empty(words + words // 8 * (words >= _LARGE), np.int64)

    def __del__(self) -> None:
        if self._spares is not None:  # Globals may be gone by now, at exit.
            self._spares.append(self.memory)

    def shape_at(self, address: int) -> Blas:
        """The BLAS of one of its stubs, which does not keep the batch alive."""
        if address not in self._shapes:
            poser, words, _ = _describe(address - DEFERRED)
            shape = PosedBlas(self._posers[poser], address - DEFERRED, words)
            self._shapes.setdefault(address, shape)
        return self._shapes[address]

    def load_textures(self) -> None:
        for poser in self._posers.values():
            poser.unposed.load_textures()


def playing(addresses: Longs, seconds: float) -> Bools:
    """Which of these BLASes are of rigs whose poses were different `seconds` ago."""
    flags = np.empty(len(addresses), np.bool_)
    _find_playing(addresses, seconds, flags)
    return flags


def set_back(addresses: Longs, seconds: float, posers: Mapping[int, Poser]) -> PoseBatch:
    """Replaces `playing` BLASes with frozen ones, in the poses that they had `seconds` ago."""
    stub_words, words = _measure(addresses)
    batch = PoseBatch(posers, words)
    _set_back(addresses, seconds, batch.memory, stub_words)
    return batch


@kernel
def _poser_at(address: int) -> _PoserWords:
    w = longs_at(address, _POSER_WORDS)
    return _PoserWords(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8])


@kernel
def _stub_at(address: int) -> _Stub:
    start = address + 8 * _PLAYBACK
    numbers = doubles_at(start, i64(doubles_at(start, LENGTH + 1)[LENGTH]))
    return _Stub(longs_at(address, _PLAYBACK), floats_at(address + 8 * BOX, 6), numbers)


@kernel
def words_for(poser: int, numbers: Doubles) -> tuple[int, int]:
    """What a playback needs of a batch's memory: for its stub, and in the arena."""
    return _PLAYBACK + i64(numbers[LENGTH]), _poser_at(poser).block_size // 8


@kernel
def open_batch(memory: Longs, stub_words: int) -> int:
    """Readies the memory of a batch, and returns the address for its first stub.

    The memory needs one word more than its stubs and their blocks.
    """
    first = i64(memory.ctypes.data) + 8
    memory[0] = first + 8 * stub_words
    return first


@kernel
def _write_stub(stub: int, poser: int, numbers: Doubles, memory: Longs) -> None:
    words, copy = longs_at(stub, _PLAYBACK), doubles_at(stub + 8 * _PLAYBACK, i64(numbers[LENGTH]))
    words[BUILT], words[BUILDER] = 0, _poser_at(poser).builder
    words[UNPOSED], words[_POSER] = _poser_at(poser).unposed, poser
    words[_ARENA], words[_BLOCK] = i64(memory.ctypes.data), 0
    for index in range(len(copy)):
        copy[index] = numbers[index]


@subroutine
def add_stub(stub: int, poser: int, numbers: Doubles, seconds_ago: float, memory: Longs) -> int:
    """Writes a stub, with its box, at `stub` in a batch. Returns the address for the next."""
    _write_stub(stub, poser, numbers, memory)
    _, box, copy = _stub_at(stub)
    if seconds_ago:
        copy[TIME], copy[SPEED] = copy[TIME] - copy[SPEED] * seconds_ago, 0.0
    address = _poser_at(poser).rig  # Nothing is built yet, so the arena serves as scratch.
    rig, moved = skinned_rig_at(address), prepare_skin(address, copy, 0.0, memory[0])
    scratch, lows, highs = (
        pose_scratch_at(rig, memory[0]),
        grey(splat(np.inf)),
        grey(splat(-np.inf)),
    )
    grouped = scratch.grouped if moved else rig.tables.grouped_vertices
    for group in rig.tables.shown:
        points = skinned(rig.tables, scratch.bones, grouped, group, 1.0)
        lows, highs = lowest(lows, points), highest(highs, points)
    box[0], box[1], box[2] = least(lows.x), least(lows.y), least(lows.z)
    box[3], box[4], box[5] = greatest(highs.x), greatest(highs.y), greatest(highs.z)
    return stub + 8 * (_PLAYBACK + len(copy))


@entry
def _build(stub: int) -> int:
    """Returns the address of the stub's BLAS, once this thread or another has built it."""
    if not stub:
        return 0
    words = longs_at(stub, _PLAYBACK)
    poser, numbers, state = _poser_at(words[_POSER]), _stub_at(stub).playback, stub + 8 * BUILT
    claim = longs_at(poser.claim, 1)[0]
    while True:
        built = load_acquire(state)
        if built > 0:
            return built
        if built != claim and compare_exchange(state, built, claim):
            break
    if not words[_BLOCK]:
        words[_BLOCK] = fetch_add(words[_ARENA], poser.block_size)
    block, template = words[_BLOCK], poser.moving if has_velocities(numbers) else poser.still
    built = clone_block(template, ints_at(block, poser.clone_size // 4))
    geometry, bounds = unposed_at(built), floats_at(block + poser.clone_size, 6 * poser.leaves)
    scratch = block + poser.clone_size + 24 * poser.leaves
    write_pose(poser.rig, numbers, scratch, geometry[0], geometry[1], geometry[2])
    fit(geometry, bounds.reshape(poser.leaves, 6))
    compare_exchange(state, claim, built)
    return built


@entry
def _describe(stub: int) -> tuple[int, int, bool]:
    """The address of its poser, its length in words, and whether it has velocities."""
    numbers = _stub_at(stub).playback
    return _stub_at(stub).words[_POSER], _PLAYBACK + len(numbers), has_velocities(numbers)


@entry
def _copy_stub(source: int, memory: Longs) -> int:
    """Makes `memory` a batch of one, and returns the address of its deferred BLAS."""
    numbers = _stub_at(source).playback
    stub = open_batch(memory, _PLAYBACK + len(numbers))
    _write_stub(stub, _stub_at(source).words[_POSER], numbers, memory)
    for side in range(6):
        _stub_at(stub).box[side] = _stub_at(source).box[side]
    return stub + DEFERRED


@entry
def _find_playing(addresses: Longs, seconds: float, flags: Bools) -> None:
    for index in range(len(addresses)):
        is_stub, stub = addresses[index] & DEFERRED != 0, addresses[index] - DEFERRED
        flags[index] = is_stub and was_different(_stub_at(stub).playback, seconds)


@entry
def _measure(addresses: Longs) -> tuple[int, int]:
    """The words of copies of these stubs, and of a batch of them."""
    stubs = blocks = 0
    for address in addresses:
        stub = address - DEFERRED
        own, block = words_for(_stub_at(stub).words[_POSER], _stub_at(stub).playback)
        stubs, blocks = stubs + own, blocks + block
    return stubs, 1 + stubs + blocks


@entry
def _set_back(addresses: Longs, seconds: float, memory: Longs, stub_words: int) -> None:
    stub = open_batch(memory, stub_words)
    for index in range(len(addresses)):
        source, addresses[index] = addresses[index] - DEFERRED, stub + DEFERRED
        poser = _stub_at(source).words[_POSER]
        stub = add_stub(stub, poser, _stub_at(source).playback, seconds, memory)
