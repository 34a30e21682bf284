"""The playbacks of a world's rigs, in one array, and the shapes that are made from them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keeneye.animation.playback import (
    CLIPS,
    COUNT,
    DATA,
    FORM,
    JOINTS,
    LENGTH,
    LOOP,
    REST,
    SPEED,
    TIME,
    TURNED,
)
from keeneye.animation.posed_blas import PoseBatch, Poser, add_stub, open_batch, words_for
from keeneye.core.arrays import Bools, Doubles, Longs, Records, without_gaps
from keeneye.jit.kernel import entry, i64, kernel
from keeneye.scene.movement import PAUSE
from keeneye.spatial.blas import DEFERRED

POSE = np.dtype(
    [
        *[(name, "i8") for name in ("start", "room")],  # of its playback, in `PoseTable.numbers`
        ("poser", "i8"),  # an address, or 0 if it has no rig or has not been built yet
        ("batch", "i8"),  # the number of the batch that has its shape, or 0
        ("time", "f8"),  # when the game last changed it; +inf if since the clock advanced
        ("span", "f8"),  # seconds from the change before that
        ("stale", "?"),  # whether its shape is out of date
        ("timed", "?"),  # whether the game has posed it, and its limbs may yet have to stop
    ],
    align=True,
)
_LEAST_ROOM = DATA + 3 * 5  # A body's gaits are written with no check.
_KEPT_BATCHES = 4  # A rig that stays in its pose for longer gets memory of its own.
# An engine may hold each frame of an animation, commonly for 1/24 s. So limbs keep their velocity
# for this many seconds before they count as still.
_LONGEST_FRAME = 0.1
_FASTEST_LIMB = 50.0  # metres a second, beyond which a change of pose is a jump


class PoseTable:
    """Its rows are those of the entity table. A playback of given joints or vertices is followed
    by those that it had when the clock last advanced."""

    def __init__(self, rows: int) -> None:
        self.rows, self.numbers = np.zeros(rows, POSE), np.zeros(0)
        self.is_stale = False  # whether any row may be
        self.posers: dict[int, Poser] = {}  # by address. It is replaced, and never changed.
        self._posers: NDArray[Any] = np.empty(rows, object)  # by row
        self._recast = False  # whether `posers` is out of date
        self._used = self._batches = 0
        self._timed = False  # whether any row may be

    def reset(self, row: int, is_rig: bool) -> None:
        """Puts a row's new model at rest. Call it with False when the entity is removed."""
        self.rows[row] = 0
        self._recast |= self._posers[row] is not None
        self._posers[row] = None
        if is_rig:
            self._write(row, list(REST))

    def set_poser(self, row: int, poser: Poser) -> None:
        self._posers[row], self.rows["poser"][row] = poser, poser.address
        self.rows["stale"][row] = self.is_stale = True
        self._recast |= poser.address not in self.posers

    def playback(self, row: int) -> Doubles:
        start = self.rows["start"][row]
        return self.numbers[start : start + int(self.numbers[start + LENGTH])].copy()

    def play(self, row: int, numbers: list[float]) -> None:
        """Gives a row a blend of clips. It keeps the turn of its head."""
        start = self.rows["start"][row]
        numbers[TURNED:DATA] = self.numbers[start + TURNED : start + DATA].tolist()
        self._write(row, numbers)
        self.rows["time"][row] = math.inf
        self.rows["timed"][row] = self._timed = True

    def give(self, rows: Longs, form: int, values: Doubles, count: int, jumps: Bools) -> None:
        """Gives rows their joints or vertices: the first `count` of each row of `values`.

        Any further values are normals. A pose that `jumps` does not count as motion.
        """
        room = DATA + values.shape[1] + 2 * count
        if len(cramped := rows[self.rows["room"][rows] < room]):
            starts = self._reserve(room * len(cramped)) + room * np.arange(len(cramped))
            self.rows["start"][cramped], self.rows["room"][cramped] = starts, room
            self.numbers[starts + FORM] = CLIPS
        _give(self.rows, self.numbers, rows, form, values, count, jumps)
        self.is_stale = self._timed = True

    def advance(self, states: Records, time: float, seconds: float) -> bool:
        """Gives limbs their velocities, or stops them. Returns whether it changed any."""
        if not self._timed:
            return False
        changed, self._timed = _advance(self.rows, self.numbers, states, time, seconds)
        self.is_stale |= changed
        return changed

    def build(self, states: Records, owners: NDArray[Any]) -> None:
        """Brings the rigs' `geometry` and the owners of their shapes up to date."""
        if self._recast:
            present = set(self._posers.tolist()) - {None}
            self.posers, self._recast = {each.address: each for each in present}, False
        if not self.is_stale:
            return
        listed = np.empty(len(self.rows), np.int64)
        stale, old, stub_words, words = _survey(self.rows, self.numbers, self._batches, listed)
        self.is_stale = False
        if not stale:
            return
        if old:
            addresses = states["geometry"]
            for row in listed[len(listed) - old :].tolist():
                shape = owners[row] = owners[row].shape_at(int(addresses[row]))
                addresses[row], self.rows["batch"][row] = shape.address, 0
        batch, rows = PoseBatch(self.posers, words), listed[:stale]
        self._batches += 1
        _fill(self.rows, self.numbers, states, rows, self._batches, batch.memory, stub_words)
        owners[rows] = batch

    def repack(self, live: Longs, rows: int) -> None:
        """Follows the table as it moves the rows `live` to the start of so many `rows`."""
        self.rows = np.concatenate([self.rows[live], np.zeros(rows - len(live), POSE)])
        self._posers = np.concatenate([self._posers[live], np.empty(rows - len(live), object)])

    def __getstate__(self) -> dict[str, Any]:
        """A copy needs `set_poser` again: posers are tied to addresses in this process."""
        return vars(self) | {"posers": {}, "_posers": np.empty_like(self._posers)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, rows=state["rows"].copy(), numbers=state["numbers"].copy())
        self.rows["poser"] = self.rows["batch"] = 0

    def _write(self, row: int, numbers: list[float]) -> None:
        pose = self.rows[row]
        if pose["room"] < len(numbers):
            room = max(len(numbers), _LEAST_ROOM)
            pose["start"], pose["room"] = self._reserve(room), room
        start = pose["start"]
        self.numbers[start : start + len(numbers)] = numbers
        pose["stale"] = self.is_stale = True

    def _reserve(self, room: int) -> int:
        """The first of so many new numbers."""
        if self._used + room > len(self.numbers):
            runs = self.rows["start"], self.rows["room"]
            self.numbers, self._used = without_gaps(self.numbers, *runs, room)
        self._used += room
        return self._used - room


@entry
def _survey(poses: Records, pool: Doubles, batches: int, listed: Longs) -> tuple[int, ...]:
    """Lists the stale rows from the start of `listed`, and those of old batches from its end.

    Returns how many there are of each, and the words that a new batch needs for stubs and in all.
    """
    stale = old = stubs = blocks = 0
    for row in range(len(poses)):
        pose = poses[row]
        if pose["stale"] and pose["poser"]:
            own, block = words_for(pose["poser"], pool[pose["start"] :])
            listed[stale], stale, stubs, blocks = row, stale + 1, stubs + own, blocks + block
        elif 0 < pose["batch"] <= batches + 1 - _KEPT_BATCHES:
            old += 1
            listed[len(listed) - old] = row
    return stale, old, stubs, 1 + stubs + blocks


@entry
def _fill(
    poses: Records,
    pool: Doubles,
    states: Records,
    rows: Longs,
    batch: int,
    memory: Longs,
    stub_words: int,
) -> None:
    stub = open_batch(memory, stub_words)
    for row in rows:
        pose = poses[row]
        pose["stale"], pose["batch"], states[row]["geometry"] = False, batch, stub + DEFERRED
        stub = add_stub(stub, pose["poser"], pool[pose["start"] :], 0.0, memory)


@entry
def _give(
    poses: Records, pool: Doubles, rows: Longs, form: int, values: Doubles, count: int, jumps: Bools
) -> None:
    length = DATA + values.shape[1] + count
    for index in range(len(rows)):
        pose, given = poses[rows[index]], values[index]
        numbers = pool[pose["start"] :]
        fresh = numbers[FORM] != form or numbers[LENGTH] != length
        changed = fresh or (jumps[index] and numbers[SPEED] != 0)
        for at in range(len(given)):
            into = DATA + at + (count if at >= count else 0)
            changed |= numbers[into] != given[at]
            numbers[into] = given[at]
        if fresh or jumps[index]:
            numbers[FORM], numbers[LENGTH], numbers[COUNT] = form, length, count
            numbers[TIME], numbers[SPEED], numbers[LOOP], numbers[TURNED] = 0.0, 0.0, 1.0, -1.0
            for at in range(count):
                numbers[DATA + count + at], numbers[length + at] = 0.0, given[at]
            pose["time"] = math.inf
        pose["stale"] |= changed
        pose["timed"] = True


@kernel
def _derive_rates(numbers: Doubles, seconds: float, size: float) -> None:
    """From the earlier values, which then become the present ones. `size` is the entity's scale."""
    count, earlier, fastest = i64(numbers[COUNT]), i64(numbers[LENGTH]), 0.0
    for at in range(count):
        rate = (numbers[DATA + at] - numbers[earlier + at]) / seconds
        numbers[DATA + count + at], numbers[earlier + at] = rate, numbers[DATA + at]
        if numbers[FORM] != JOINTS or at % 4 == 3:  # The last column of a matrix is its origin.
            fastest = max(fastest, abs(rate))
    numbers[SPEED] = fastest * size <= _FASTEST_LIMB


@kernel
def _has_changed(numbers: Doubles) -> bool:
    for at in range(i64(numbers[COUNT])):
        if numbers[DATA + at] != numbers[i64(numbers[LENGTH]) + at]:
            return True
    return False


@entry
def _advance(
    poses: Records, pool: Doubles, states: Records, time: float, seconds: float
) -> tuple[bool, bool]:
    """Returns whether any playback has changed, and whether any is still timed."""
    changed = timed = False
    for row in range(len(poses)):
        pose = poses[row]
        if not pose["timed"]:
            continue
        numbers, held, scale = pool[pose["start"] :], time - pose["time"], states[row]["scale"]
        longest = PAUSE if numbers[FORM] == CLIPS else max(_LONGEST_FRAME, 1.5 * pose["span"])
        if numbers[FORM] != CLIPS and _has_changed(numbers):
            pose["time"], pose["span"] = time, held if 0 < held <= PAUSE + seconds else seconds
            size = max(abs(scale[0]), abs(scale[1]), abs(scale[2]))
            _derive_rates(numbers, max(pose["span"], 1e-4), size)
            pose["stale"] = changed = True
        elif held < 0:
            pose["time"], pose["span"] = time, 0.0
        elif held > longest:
            if numbers[SPEED] != 0:
                pose["stale"] = changed = True
            numbers[SPEED], pose["timed"] = 0.0, False
        timed |= pose["timed"]
    return changed, timed
