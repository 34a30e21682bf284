"""The world's clock, and the velocities of entities that have no body.

An entity that the game moves gets its velocity from the change in position, and its spin from the
change in rotation. One that was given a velocity or a spin keeps it, and a simulation carries it
along, until the game starts to move it.
"""

import math
from typing import Any

import numpy as np

from keeneye.core.arrays import Bools, Doubles, Ints, Longs, Quaternion, Record, Records, Triple
from keeneye.core.checks import LARGEST
from keeneye.jit.kernel import entry, kernel, subroutine
from keeneye.jit.vec3 import dot3, minus3, plus3, scale3, triple_of

POSITION, ROTATION = range(2)  # the two quantities
QUANTITIES = {"position": POSITION, "rotation": ROTATION}
RATES = {"velocity": POSITION, "angular_velocity": ROTATION}
PAUSE = 0.3  # seconds without a move, or a new pose, after which an entity has stopped
# What a kernel has changed: nothing, only entities that have a kind, or level geometry too.
NOTHING, THINGS, LEVEL = range(3)

# The fastest start from rest that is believed at once, in metres and degrees a second: a sprinter,
# and a quick turn of the body. Anything faster is a teleport, unless it is repeated.
_SUDDEN = (12.0, 720.0)
# Seconds. A game's frames need not line up with the steps, so a rate is the mean over a window.
_WINDOW = 0.1
_STEPS = 14  # that a window holds. At higher frame rates, neighbours are merged.
_LONGEST_INTERVAL = 2.0  # seconds between moves that are so regular that they are one motion
_ZERO: Triple = (0.0, 0.0, 0.0)

# The recent moves of one entity's position, or of its rotation.
_TRAIL = np.dtype(
    [
        ("row", "i8"),  # of the entity
        # Since the clock advanced: whether it was assigned, and whether its rate was.
        *[(name, "?") for name in ("moved", "stated")],
        ("begun", "?"),  # whether the fields after `before` mean anything
        ("believed", "?"),  # whether the latest move was no teleport, and came without a rate
        ("steps", "i4"),  # in the window
        ("before", "f8", 4),  # its value before it was `moved`
        ("value", "f8", 4),  # after the latest move
        ("time", "f8"),  # of the latest move
        ("change", "f8", 3),  # that move
        ("interval", "f8"),  # seconds from the one before it
        ("pace", "f8", 3),  # its rate, even if it was a teleport
        ("until", "f8"),  # how long the game's own moves account for its motion
        ("derived", "f8", 3),  # the rate that was last given to the entity
        ("window", "f8", (_STEPS, 4)),  # a change, and its seconds
    ],
    align=True,
)


class Movement:
    """The clock of one world, and what the game has assigned since the clock last advanced.

    Rows and `states` are those of the entity table.
    """

    def __init__(self, rows: int) -> None:
        self.time = 0.0
        self._clocks: dict[str, float] = {}
        self._slots = np.full(rows, -1, np.int32)  # by row, in `_trails`
        self._trails = np.zeros((0, 2), _TRAIL)  # only of entities that the game has moved
        self._used = 0
        # Whether any trail may be live, and whether any entity without a body may have a rate.
        self._is_tracking = self.may_drift = False

    def note_write(self, states: Records, row: int, column: str) -> None:
        """Call this just before the game's value goes into a column of the table."""
        if column in QUANTITIES or column in RATES:
            self.note_writes(states, np.array([row]), column)

    def note_writes(self, states: Records, rows: Longs, column: str) -> None:
        """`note_write` for many rows, of a quantity or a rate."""
        if (most := min(self._used + len(rows), len(self._slots))) > len(self._trails):
            self._trails = np.concatenate([self._trails, np.zeros((most, 2), _TRAIL)])
        is_rate, self._is_tracking = column in RATES, True
        quantity = RATES[column] if is_rate else QUANTITIES[column]
        self._used = _note(self._trails, self._slots, self._used, states, rows, quantity, is_rate)

    def forget(self, states: Records, rows: Longs) -> None:
        """Drops the past of these entities, so that nothing is worked out from where they were."""
        if self._used:
            _forget(self._trails, self._slots, states, rows)

    def repack(self, live: Longs, rows: int) -> None:
        """Follows the table as it moves the rows `live` to the start of so many `rows`."""
        slots, self._slots = self._slots[live], np.full(rows, -1, np.int32)
        kept = np.flatnonzero(slots >= 0)
        self._trails, self._used = self._trails[slots[kept]], len(kept)
        self._trails["row"], self._slots[kept] = kept[:, None], np.arange(len(kept))

    def start(self) -> None:
        """Treats every move so far as set-up, and not as motion."""
        self._trails["moved"] = False

    def advance(self, clock: str, seconds: float) -> float:
        """Moves the time on, and returns how much has passed.

        A simulation and a game's own loop may both count the same seconds, each as a `clock`. The
        time is that of whichever is ahead.
        """
        reading = self._clocks.get(clock, self.time)
        reading = self.time if reading < self.time - max(seconds, PAUSE) else reading
        self._clocks[clock] = reading + seconds
        if reading < self.time:
            seconds -= self.time - reading
        if seconds < 1e-9:
            return 0.0
        self.time += seconds
        return seconds

    def derive_rates(self, states: Records, seconds: float) -> int:
        """Takes what has been assigned as the motion of `seconds`. Returns what it has changed."""
        if not self._is_tracking:
            return NOTHING
        trails = self._trails, self._used
        changed, self._is_tracking = _derive_rates(*trails, states, self.time, seconds)
        return changed

    def drift(self, states: Records, walkers: Bools, seconds: float) -> int:
        """Carries entities along by their rates, except `walkers` and those that the game moves.

        Returns what it has changed.
        """
        if not self.may_drift:
            return NOTHING
        trails = self._trails, self._slots
        changed, self.may_drift = _drift(*trails, states, walkers, self.time, seconds)
        return changed

    def __setstate__(self, state: dict[str, Any]) -> None:
        arrays = {name: state[name].copy() for name in ("_slots", "_trails")}
        vars(self).update(state, **arrays)  # They may arrive read-only.


@kernel
def _length(vector: Triple) -> float:
    return math.sqrt(dot3(vector, vector))


@kernel
def _put(array: Doubles, vector: Triple) -> None:
    array[0], array[1], array[2] = vector


@kernel
def _held(vector: Triple) -> Triple:
    x, y, z = min(vector[0], LARGEST), min(vector[1], LARGEST), min(vector[2], LARGEST)
    return max(x, -LARGEST), max(y, -LARGEST), max(z, -LARGEST)


@kernel
def _four(array: Doubles) -> Quaternion:
    return array[0], array[1], array[2], array[3]


@kernel
def _put_four(array: Doubles, value: Quaternion) -> None:
    array[0], array[1], array[2], array[3] = value


@kernel
def _value_of(state: Record, quantity: int) -> Quaternion:
    """A position has a 0 after it."""
    x, y, z = triple_of(state["position"])
    return _four(state["rotation"]) if quantity == ROTATION else (x, y, z, 0.0)


@kernel
def _rate_of(state: Record, quantity: int) -> Triple:
    return triple_of(state["angular_velocity"] if quantity == ROTATION else state["velocity"])


@kernel
def _sort_of(state: Record) -> int:
    return THINGS if state["has_kind"] else LEVEL


@kernel
def _product(a: Quaternion, b: Quaternion) -> Quaternion:
    """The rotation `b` and then `a`."""
    return (
        a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1],
        a[3] * b[1] + a[1] * b[3] + a[2] * b[0] - a[0] * b[2],
        a[3] * b[2] + a[2] * b[3] + a[0] * b[1] - a[1] * b[0],
        a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2],
    )


@subroutine
def _change(quantity: int, before: Quaternion, after: Quaternion) -> Triple:
    """Of a rotation, it is the axis times the degrees of the shortest turn."""
    if quantity == POSITION:
        return after[0] - before[0], after[1] - before[1], after[2] - before[2]
    x, y, z, w = _product(after, (-before[0], -before[1], -before[2], before[3]))
    sine = _length((x, y, z))
    if sine < 1e-9:
        return _ZERO
    return scale3((x, y, z), math.copysign(math.degrees(2 * math.atan2(sine, abs(w))) / sine, w))


@kernel
def _per_second(change: Triple, seconds: float) -> Triple:
    return _held((change[0] / seconds, change[1] / seconds, change[2] / seconds))


@kernel
def _alike(a: Triple, b: Triple) -> bool:
    return _length(minus3(a, b)) < 0.75 * max(_length(a), _length(b))


@kernel
def _continues(trail: Record, interval: float, change: Triple, sudden: float) -> bool:
    """Whether a move after a pause is part of one motion that is updated slowly.

    It could also be a teleport, or a start from rest. So two of three signs must agree: the same
    interval as before, the same change as before, and an ordinary speed.
    """
    if interval == math.inf or trail["interval"] < interval / 2:
        return False
    signs = int(trail["interval"] < 1.5 * interval) + int(_length(change) <= sudden * interval)
    return signs + int(_alike(triple_of(trail["change"]), change)) >= 2


@kernel
def _is_placed(trail: Record, time: float, seconds: float) -> bool:
    return bool(trail["begun"] and time < trail["until"] + seconds / 2)


@subroutine
def _derive(trail: Record, state: Record, quantity: int, wanted: Triple) -> None:
    """Gives the entity the `wanted` rate, unless it has one that came from elsewhere."""
    rate = _rate_of(state, quantity)
    if rate != _ZERO and rate != triple_of(trail["derived"]):
        wanted = _ZERO
    else:
        _put(state["angular_velocity"] if quantity == ROTATION else state["velocity"], wanted)
    _put(trail["derived"], wanted)


@kernel
def _drop_step(trail: Record, index: int) -> None:
    trail["steps"] -= 1
    for step in range(index, trail["steps"]):
        _put_four(trail["window"][step], _four(trail["window"][step + 1]))


@subroutine
def _add_step(trail: Record, change: Triple, seconds: float) -> tuple[Triple, float]:
    """Slides the window on. Returns the mean rate over it, and the seconds of its longest step."""
    window = trail["window"]
    if trail["steps"] == _STEPS:
        least = 0
        for step in range(1, _STEPS - 1):
            if window[step, 3] + window[step + 1, 3] < window[least, 3] + window[least + 1, 3]:
                least = step
        for column in range(4):
            window[least + 1, column] += window[least, column]
        _drop_step(trail, least)
    _put_four(window[trail["steps"]], (change[0], change[1], change[2], seconds))
    trail["steps"] += 1
    total, span, longest = _ZERO, 0.0, 0.0
    for step in range(trail["steps"] - 1, -1, -1):
        if span > _WINDOW - 1e-9:
            _drop_step(trail, step)
        else:
            total, span = plus3(total, triple_of(window[step])), span + window[step, 3]
            longest = max(longest, window[step, 3])
    return _per_second(total, span), longest


@kernel
def _begin(trail: Record) -> None:
    _put_four(trail["value"], _four(trail["before"]))
    trail["begun"], trail["believed"], trail["steps"] = True, False, 0
    trail["time"], trail["interval"], trail["until"] = -math.inf, math.inf, 0.0
    for axis in range(3):
        trail["change"][axis] = trail["pace"][axis] = trail["derived"][axis] = 0.0


@subroutine
def _follow(trail: Record, state: Record, quantity: int, time: float, seconds: float) -> None:
    """Takes in one move by the game, from `before` to the value now in the table."""
    before, value, stated = _four(trail["before"]), _value_of(state, quantity), trail["stated"]
    if value == before and not stated:
        return
    if not trail["begun"]:
        _begin(trail)
    rate, latest = _rate_of(state, quantity), _four(trail["value"])
    span = interval = time - trail["time"]
    change = own = _change(quantity, before, value)
    drifted = 0.0  # how far something else, such as a simulation, has moved it meanwhile
    if latest != before:
        drifted = _length(_change(quantity, latest, before))
        change = _change(quantity, latest, value)
    paused, sudden = interval - seconds > PAUSE, _SUDDEN[quantity]
    slow = paused and not drifted and _continues(trail, interval, change, sudden)
    if paused and not slow:
        span, change = seconds, own
        trail["steps"], trail["believed"] = 0, False
        _put(trail["pace"], _ZERO)
    pace = _per_second(change, span)
    teleport = not slow and _length(pace) > sudden and not _alike(triple_of(trail["pace"]), pace)
    # A second move in a row replaces a given rate, unless it only corrects the drift.
    replaces = trail["believed"] and not teleport and _length(own) > drifted / 2
    trail["time"], trail["interval"], trail["believed"] = time, interval, not (stated or teleport)
    _put_four(trail["value"], value)
    _put(trail["change"], change)
    _put(trail["pace"], pace)
    if stated or (rate != _ZERO and rate != triple_of(trail["derived"]) and not replaces):
        # The move has used up as much time as it would take at the rate that was given.
        spent = dot3(change, rate) / max(dot3(rate, rate), 1e-300)
        trail["steps"] = 0
        trail["until"] = time + (max(spent - seconds, 0.0) if spent <= PAUSE else 0.0)
    elif teleport:
        trail["steps"], trail["until"] = 0, -math.inf
    else:
        mean, longest = _add_step(trail, change, span)
        trail["until"] = time + longest - seconds  # The next move is due by then.
        _put(trail["derived"], rate)
        _derive(trail, state, quantity, mean)


@entry
def _derive_rates(
    trails: Records, used: int, states: Records, time: float, seconds: float
) -> tuple[int, bool]:
    """Returns what it has changed, and whether any trail is still live."""
    changed, live = NOTHING, False
    for index in range(2 * used):
        trail, quantity = trails[index // 2, index % 2], index % 2
        state = states[trail["row"]]
        before = _rate_of(state, quantity)
        if trail["stated"] and trail["begun"]:
            _put(trail["derived"], _ZERO)
            trail["believed"] = False
        if trail["moved"]:
            _follow(trail, state, quantity, time, seconds)
        trail["moved"] = trail["stated"] = False
        if trail["begun"]:
            going, derived = _is_placed(trail, time, seconds), triple_of(trail["derived"])
            if derived != _ZERO:
                _derive(trail, state, quantity, derived if going else _ZERO)
            trail["begun"] = going or time - trail["time"] <= _LONGEST_INTERVAL
        live |= trail["begun"]
        if _rate_of(state, quantity) != before:
            changed = max(changed, _sort_of(state))
    return changed, live


@entry
def _note(
    trails: Records, slots: Ints, used: int, states: Records, rows: Longs, quantity: int, rate: bool
) -> int:
    for row in rows:
        if slots[row] < 0:
            slots[row], trails[used, POSITION]["row"], trails[used, ROTATION]["row"] = (
                used,
                row,
                row,
            )
            used += 1
        trail = trails[slots[row], quantity]
        if rate:
            trail["stated"] = True
        elif not trail["moved"]:
            trail["moved"] = True
            _put_four(trail["before"], _value_of(states[row], quantity))
    return used


@entry
def _forget(trails: Records, slots: Ints, states: Records, rows: Longs) -> None:
    for row in rows:
        for quantity in range(2 if slots[row] >= 0 else 0):
            trail = trails[slots[row], quantity]
            if trail["begun"]:
                _derive(trail, states[row], quantity, _ZERO)
            trail["moved"] = trail["stated"] = trail["begun"] = False


@kernel
def _carry(state: Record, quantity: int, seconds: float) -> None:
    """Moves or turns an entity by its rate."""
    change = scale3(_rate_of(state, quantity), seconds)
    if quantity == POSITION:
        _put(state["position"], _held(plus3(triple_of(state["position"]), change)))
    elif change != _ZERO:
        half = math.radians(_length(change)) / 2
        x, y, z = scale3(change, math.sin(half) / max(_length(change), 1e-300))
        x, y, z, w = _product((x, y, z, math.cos(half)), _four(state["rotation"]))
        length = math.sqrt(x * x + y * y + z * z + w * w)
        _put_four(state["rotation"], (x / length, y / length, z / length, w / length))


@entry
def _drift(
    trails: Records, slots: Ints, states: Records, walkers: Bools, time: float, seconds: float
) -> tuple[int, bool]:
    """Returns what it has changed, and whether any of those that it could move has a rate."""
    changed, any_rate = NOTHING, False
    for row in range(len(states)):
        for quantity in range(0 if walkers[row] or not states[row]["id"] else 2):
            if _rate_of(states[row], quantity) == _ZERO:
                continue
            any_rate = True
            if slots[row] < 0 or not _is_placed(trails[slots[row], quantity], time, seconds):
                _carry(states[row], quantity, seconds)
                changed = max(changed, _sort_of(states[row]))
    return changed, any_rate


@entry
def carry_back(instances: Records, seconds: float) -> None:
    """Puts each instance where its velocity and spin say that it was `seconds` ago."""
    for row in range(len(instances)):
        for quantity in range(2):
            _carry(instances[row], quantity, -seconds)
