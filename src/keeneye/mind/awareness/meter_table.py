"""`MeterTable`: the meters of many watchers in two flat arrays, and the kernel that updates them.

The kernel copies a watcher to scratch memory with room for the worst case, updates it there, and
stores only what is left. So a watcher's own block stays small, and when any array proves too short
nothing of that watcher has changed: Python makes room, and the kernel goes on from it.
"""

import math
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keeneye.core.arrays import Bools, Longs, Record, Records, lengthened
from keeneye.jit.kernel import entry, kernel, subroutine
from keeneye.mind.awareness.config import SuspicionConfig
from keeneye.mind.awareness.ledger import (
    CHANGE,
    CLOCKS,
    CLUE,
    CLUE_IDS,
    CLUE_PLACE,
    CLUE_PLACES,
    FOE,
    FOREVER,
    FRIEND,
    FRIEND_IDS,
    HABIT,
    HABITS,
    HEAD,
    MEANING,
    MEANINGS,
    METER,
    METERS,
    PENDING,
    ROLE,
    ROLES,
    ROW_TYPES,
    UNAWARE,
    WIDTHS,
    Ledger,
    count_of,
)
from keeneye.mind.awareness.meter import MOST_CHANGES, is_live
from keeneye.mind.awareness.meter_set import (
    EVENT,
    NOTE,
    advance_all,
    pop_events,
    take_evidence,
    tidy,
)
from keeneye.mind.awareness.orders import disable, obey
from keeneye.mind.awareness.readings import LEVELS
from keeneye.mind.awareness.triage import triage
from keeneye.percepts.evidence import EVIDENCE, kind_code, kind_named
from keeneye.percepts.kinds import FALLEN

# As `Meter`, with numbers for its names. Every field is 8 bytes wide.
READING = np.dtype(
    [
        *[(name, "i8") for name in ("row", "target", "kind", "level", "in_sight", "cause", "tag")],
        *[(name, "f8") for name in ("value", "radius", "time")],
        *[(name, "f8", 3) for name in ("position", "velocity")],
    ]
)

_SETTINGS = HEAD.names[HEAD.names.index("observance") :]  # type: ignore[index, union-attr]
_FALLEN_STRENGTH = 40.0
_HEAD_WORDS, _EVIDENCE_WORDS, _NOTE_WORDS = (x.itemsize // 8 for x in (HEAD, EVIDENCE, NOTE))
_LISTS = len(WIDTHS)
_NOTHING, _SCRATCH, _EVENTS, _WORDS = range(4)  # what the kernel ran short of


class WatcherRows(NamedTuple):
    """A copy of all that a table has about one watcher. The lists are as in a `Ledger`."""

    head: Records  # one row
    roles: Records
    meters: Records
    pending: Records
    clue_places: Records
    friend_ids: Longs
    clue_ids: Longs
    meanings: Records
    habits: Records

    @classmethod
    def blank(cls, config: SuspicionConfig) -> "WatcherRows":
        head = np.zeros(1, HEAD)
        head["time"] = -math.inf
        for name in CLOCKS:
            head[name] = -FOREVER
        return cls(head, *[np.zeros(0, each) for each in ROW_TYPES]).tuned(config)

    def tuned(self, config: SuspicionConfig) -> "WatcherRows":
        """With other settings. The meter of a target that is no longer a foe ends."""
        head, meters = self.head.copy(), self.meters.copy()
        for name in _SETTINGS:
            head[name] = getattr(config, name)
        foes = {kind for kind, _, role, _ in self.roles.tolist() if role == FOE}
        for meter in meters:
            if meter["kind"] in foes and not config.is_foe(kind_named(meter["kind"])):
                meter["value"] = meter["own_stimulus"] = meter["total_stimulus"] = 0.0
        roles = []
        for kind in sorted(config.foes | config.friends | config.own_kinds | config.clues.keys()):
            role = FOE if config.is_foe(kind) else FRIEND if config.is_friend(kind) else CLUE
            strength = config.clues[kind] if role == CLUE else 0.0
            roles.append((kind_code(kind), kind_code(kind), role, strength))
        strength = _FALLEN_STRENGTH * config.finds_fallen
        roles += [(kind_code(kind), kind_code(FALLEN), CLUE, strength) for kind in config.fallen]
        meanings = [
            (kind_code(tag), LEVELS.index(each.level), each.habituates, each.weight)
            for tag, each in config.tags.items()
        ]
        return self._replace(
            head=head,
            roles=np.array(roles, ROLE),
            meters=meters,
            meanings=np.array(meanings, MEANING),
        )


class _MeterScratch(threading.local):
    def __init__(self) -> None:
        self.words, self.events = np.empty(0, np.int64), np.empty(0, EVENT)


_scratch = _MeterScratch()


class MeterTable:
    """Watchers are numbered from 0, in the order in which they were added."""

    def __init__(self) -> None:
        self.heads: Records = np.zeros(0, HEAD)
        self._words = np.ones(1, np.int64)  # The first is how many are taken.

    def append(self, rows: WatcherRows) -> None:
        self.heads = lengthened(self.heads)
        self.write(len(self.heads) - 1, rows)

    def keep(self, wanted: Bools) -> None:
        """Removes the other watchers, and numbers the rest anew."""
        self.heads = self.heads.compress(wanted)

    def write(self, row: int, rows: WatcherRows) -> None:
        head, *lists = rows
        block = np.frombuffer(b"".join([each.tobytes() for each in lists]), np.int64)
        start, room = int(self.heads["start"][row]), int(self.heads["room"][row])
        if len(block) > room:
            room = len(block)
            self._make_room(room)
            start = int(self._words[0])
            self._words[0] += room
        self._words[start : start + len(block)] = block
        self.heads[row : row + 1] = head
        own = self.heads[row]
        own["start"], own["room"], own["counts"] = start, room, [len(each) for each in lists]

    def read(self, row: int) -> WatcherRows:
        head, lists = self.heads[row : row + 1].copy(), []
        start = int(head["start"][0])
        for count, width, kind in zip(head["counts"][0].tolist(), WIDTHS, ROW_TYPES, strict=True):
            lists.append(self._words[start : start + count * width].copy().view(kind))
            start += count * width
        return WatcherRows(head, *lists)

    def update(
        self, time: float, looks: Bools, offsets: Longs, evidence: Records
    ) -> Records | None:
        """Advances every watcher to `time`, and returns the `EVENT`s by watcher, if there are any.

        Watcher `i` is given `evidence[offsets[i]:offsets[i + 1]]`, in any order. `looks[i]` says
        whether it has a percept, and must be true if it has sightings or glimpses.
        """
        row = count = 0
        while True:
            words, events = _scratch.words, _scratch.events
            row, count, lack, amount = _update(
                self.heads, self._words, row, time, looks, offsets, evidence, words, events, count
            )
            if lack == _NOTHING:
                return events[:count].copy() if count else None
            if lack == _SCRATCH:
                _scratch.words = np.empty(2 * amount, np.int64)
            elif lack == _EVENTS:
                _scratch.events = np.empty(2 * amount, EVENT)
                _scratch.events[:count] = events[:count]
            else:
                self._make_room(amount)

    def readings(self, most: int) -> Records:
        """A `READING` of each meter, by watcher, and then from the highest level and value to the
        lowest. `most` is at least the number of meters in the table."""
        found = np.empty(most, READING)
        return found[: _read(self.heads, self._words, found)]

    def _make_room(self, wanted: int) -> None:
        """If `wanted` words are not free, packs the blocks that are in use into a larger array."""
        if self._words[0] + wanted <= len(self._words):
            return
        rooms: NDArray[np.int64] = self.heads["room"]
        starts, taken = rooms.cumsum() - rooms + 1, int(rooms.sum()) + 1
        words = np.empty(2 * (taken + wanted), np.int64)
        sources = np.arange(1, taken) + (self.heads["start"] - starts).repeat(rooms)
        words[0], words[1:taken] = taken, self._words[sources]
        self._words, self.heads["start"] = words, starts


@kernel
def _copy(source: Longs, start: int, target: Longs, at: int, count: int) -> None:
    for word in range(count):
        target[at + word] = source[start + word]


@kernel
def _cut(words: Longs, count: int) -> tuple[Longs, Longs]:
    return words[:count], words[count:]


@kernel
def _limits(head: Record, evidence: int) -> tuple[int, ...]:
    """The most rows that each list can come to have, given so many rows of evidence."""
    counts = head["counts"]
    meters = counts[METERS] + evidence
    return (
        counts[ROLES],
        meters,
        counts[PENDING] + MOST_CHANGES * meters,
        counts[CLUE_PLACES] + evidence,
        counts[FRIEND_IDS] + evidence,
        counts[CLUE_IDS] + evidence,
        counts[MEANINGS],
        counts[HABITS] + evidence,
    )


@subroutine
def _lists_in(scratch: Longs, limits: tuple[int, ...]) -> tuple[Records, ...]:
    """Those of a ledger, which follow its head."""
    rest = scratch[_HEAD_WORDS:]
    roles, rest = _cut(rest, limits[ROLES] * WIDTHS[ROLES])
    meters, rest = _cut(rest, limits[METERS] * WIDTHS[METERS])
    pending, rest = _cut(rest, limits[PENDING] * WIDTHS[PENDING])
    places, rest = _cut(rest, limits[CLUE_PLACES] * WIDTHS[CLUE_PLACES])
    friend_ids, rest = _cut(rest, limits[FRIEND_IDS])
    clue_ids, rest = _cut(rest, limits[CLUE_IDS])
    meanings, rest = _cut(rest, limits[MEANINGS] * WIDTHS[MEANINGS])
    return (
        roles.view(ROLE),
        meters.view(METER),
        pending.view(CHANGE),
        places.view(CLUE_PLACE),
        friend_ids,
        clue_ids,
        meanings.view(MEANING),
        rest[: limits[HABITS] * WIDTHS[HABITS]].view(HABIT),
    )


@kernel
def _transfer(
    head: Record, words: Longs, scratch: Longs, limits: tuple[int, ...], storing: bool
) -> None:
    """Copies the lists between a watcher's block, where they are packed, and its ledger."""
    start, at = head["start"], _HEAD_WORDS
    for which in range(_LISTS):
        count = head["counts"][which] * WIDTHS[which]
        if storing:
            _copy(scratch, at, words, start, count)
        else:
            _copy(words, start, scratch, at, count)
        start, at = start + count, at + limits[which] * WIDTHS[which]


@entry
def _update(
    heads: Records,
    words: Longs,
    first: int,
    time: float,
    looks: Bools,
    offsets: Longs,
    evidence: Records,
    scratch: Longs,
    events: Records,
    count: int,
) -> tuple[int, int, int, int]:
    """Goes on from watcher `first`, with `count` events written. Returns how far both have got,
    what it ran short of, and how much of that it needs."""
    for row in range(first, len(heads)):
        head, given = heads[row], evidence[offsets[row] : offsets[row + 1]]
        if len(given) or head["counts"][METERS] or head["counts"][CLUE_PLACES]:
            limits, size = _limits(head, len(given)), _HEAD_WORDS
            for which in range(_LISTS):
                size += limits[which] * WIDTHS[which]
            for_notes, for_rows = limits[METERS] * _NOTE_WORDS, 2 * len(given) * _EVIDENCE_WORDS
            if len(scratch) < size + for_notes + for_rows + len(given):
                return row, count, _SCRATCH, size + for_notes + for_rows + len(given)
            note_words, rest = _cut(scratch[size:], for_notes)
            row_words, order = _cut(rest, for_rows)
            own_head, notes = scratch[:_HEAD_WORDS].view(HEAD), note_words.view(NOTE)
            own_head[0] = head
            ledger = Ledger(own_head[0], *_lists_in(scratch, limits))
            _transfer(head, words, scratch, limits, False)

            disable(ledger.head, given, time)
            found = triage(ledger, given, time, row_words.view(EVIDENCE), order)
            advance_all(ledger, found, time, looks[row], notes)
            obey(ledger, given, time)
            # Blindness is an empty percept, which ends the stimuli that were held.
            take_evidence(
                ledger, found, time, looks[row] or time < ledger.head["blind_until"], notes
            )
            if len(events) < count + count_of(ledger, PENDING):
                return row, count, _EVENTS, count + count_of(ledger, PENDING)
            popped = pop_events(ledger, time, row, events[count:])
            tidy(ledger, time, notes)

            used = 0
            for which in range(_LISTS):
                used += count_of(ledger, which) * WIDTHS[which]
            if used > head["room"]:
                if len(words) < words[0] + 2 * used:
                    return row, count, _WORDS, 2 * used
                ledger.head["start"], ledger.head["room"] = words[0], 2 * used
                words[0] += 2 * used
            heads[row], count = ledger.head, count + popped
            _transfer(head, words, scratch, limits, True)
        head["time"] = time
        if looks[row]:
            head["looked_at"] = time
    return len(heads), count, _NOTHING, 0


@entry
def _read(heads: Records, words: Longs, readings: Records) -> int:
    count = 0
    for row in range(len(heads)):
        counts, first = heads[row]["counts"], count
        if not counts[METERS]:
            continue
        start = heads[row]["start"] + counts[ROLES] * WIDTHS[ROLES]
        for meter in words[start : start + counts[METERS] * WIDTHS[METERS]].view(METER):
            level, value, at = meter["level_shown"], meter["value"], count
            if not is_live(meter) and level == UNAWARE:
                continue
            while at > first:
                above = readings[at - 1]
                if above["level"] > level or (above["level"] == level and above["value"] >= value):
                    break
                readings[at] = above
                at -= 1
            reading, count = readings[at], count + 1
            reading["row"], reading["level"], reading["value"] = row, level, value
            reading["target"], reading["kind"] = meter["target"], meter["kind"]
            reading["in_sight"], reading["cause"] = meter["own_stimulus"] > 0, meter["cause"]
            reading["tag"] = meter["tag"]
            reading["radius"], reading["time"] = meter["radius"], meter["time"]
            for axis in range(3):
                reading["position"][axis] = meter["position"][axis]
                reading["velocity"][axis] = meter["velocity"][axis]
    return count
