"""The state of one `Suspicion`: a table of one watcher, with objects going in and coming out."""

import math
import struct
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from keeneye.core import checks
from keeneye.core.arrays import Records
from keeneye.core.errors import InputError
from keeneye.core.settings import unchecked
from keeneye.mind.awareness.config import SuspicionConfig
from keeneye.mind.awareness.meter import edge_of
from keeneye.mind.awareness.meter_set import HOLD
from keeneye.mind.awareness.meter_table import MeterTable, WatcherRows
from keeneye.mind.awareness.orders import Order, disabled_until
from keeneye.mind.awareness.readings import EVENT_KINDS, LEVELS, Event, Level, Meter
from keeneye.mind.awareness.recollection import Recollection, Sensed
from keeneye.mind.awareness.saved_meters import restored_rows, saved_form
from keeneye.percepts.cue import CAUSES, Cue
from keeneye.percepts.evidence import (
    CAUSE_CODES,
    EVERYTHING,
    EVIDENCE,
    GLIMPSED,
    MOMENTARY_TAGS,
    NO_KIND,
    NO_TARGET,
    SETTLED,
    SIGHTED,
    SOUNDED,
    Concern,
    kind_code,
    kind_named,
    pack_evidence,
)
from keeneye.percepts.kinds import Sought
from keeneye.percepts.moment import LATEST
from keeneye.percepts.percept import Percept

ItemT = TypeVar("ItemT")

# Reading a few numbers through `struct` is ten times as quick as through NumPy's fields.
_CLOCK = struct.Struct("=2d")  # the start of a HEAD
_SUMMARY = struct.Struct("=16x2q4d8x3q")  # from its level to its count of clue places
_EVENT = struct.Struct("=4dq4xi4bi")
_READING = struct.Struct("=8x6q9d")
_SOURCE = struct.Struct("=i")  # the start of a row of EVIDENCE
_MOST_UNREAD = 1024
_LOOKS = np.array([False]), np.array([True])


class SuspicionState:
    """Keeps what is read on every thought in plain attributes.

    Attributes:
        sought: The kinds whose sighting can raise a meter.
        targets: The same, as the senses take them.
        orders: Those that the next update will carry out.
        stood_down_at: The time of the update that last carried out that order.
        unread: Once `follow` is called, each change of level that has not been taken from here,
            with the guard's level before it, and what caused it.
        time: That of the latest update, or -inf.
        idle: Whether it has no meters.
        stirred: Whether the next percept matters even if it has nothing sought and no cue.
    """

    _meters: tuple[Meter, ...] | None  # None until they are read

    def __init__(
        self, config: SuspicionConfig, rows: WatcherRows | None = None, orders: Sequence[Order] = ()
    ) -> None:
        self.orders, self.recollection = list(orders), Recollection()
        self.unread: deque[tuple[Event, Level, Sensed]] | None = None
        self._table, self._offsets = MeterTable(), np.zeros(2, np.int64)
        self._table.append(WatcherRows.blank(config) if rows is None else rows)
        self._head = self._table.heads.view(np.uint8).data
        self.time, self._looked_at = _CLOCK.unpack_from(self._head)
        self.glimpsed = True  # whether the latest percept may have had a cue
        self._take_up(config)

    def rows(self) -> WatcherRows:
        _CLOCK.pack_into(self._head, 0, self.time, self._looked_at)
        return self._table.read(0)

    def to_data(self) -> Any:
        """All but the config, in JSON's own types."""
        return saved_form(self.rows(), self.orders)

    def restored(self, data: Any) -> "SuspicionState":
        """A state with this one's config, and the meters that `to_data` gave."""
        return SuspicionState(self.config, *restored_rows(data, self.config))

    def reconfigure(self, config: SuspicionConfig) -> None:
        self._table.write(0, self.rows().tuned(config))
        self._take_up(config)

    def follow(self) -> None:
        if self.unread is None:
            self.unread = deque(maxlen=_MOST_UNREAD)

    def update(self, time: float, percept: Percept | None, evidence: bytes) -> list[Event]:
        """`evidence` is rows of `EVIDENCE`, with those of the percept if there is one."""
        events: list[Event] = []
        looks = percept is not None
        if self.orders:
            evidence += b"".join([each.as_evidence() for each in self.orders])
            self.orders = []
        if evidence or not self._at_rest:
            rows = np.frombuffer(bytearray(evidence), EVIDENCE)
            self._offsets[1] = len(rows)
            _CLOCK.pack_into(self._head, 0, self.time, self._looked_at)
            was, wary_until = self.level, self._wary_until
            found = self._table.update(time, _LOOKS[looks], self._offsets, rows)
            self._sum_up()
            if found is not None:
                events = events_from(found)
            if events or not self.idle:
                edge = edge_of(wary_until, self.config.wariness, time)
                self._recall(Sensed(time, evidence, looks, edge, percept), events, was)
            if self.idle:
                self.recollection.kept = []
        self.time = time
        if looks:
            self._looked_at = time
        return events

    def idle_to(self, time: float) -> bool:
        """Takes the place of an update with a quiet percept, if there is nothing to update."""
        if self.stirred or not self._at_rest or self.orders or time < self.time:
            return False
        self.time = self._looked_at = time
        return True

    def stunned_at(self, time: float) -> bool:
        """Whether an update at that time would find it stunned."""
        return time < (self.until("stun", time) if self.orders else self._stunned_until)

    def blind_at(self, time: float) -> bool:
        """Likewise, blind or stunned."""
        until = self.until("blind", time) if self.orders else self._blind_until
        return time < until or self.stunned_at(time)

    def until(self, verb: str, time: float) -> float:
        """When a "stun" or a "blind" would end, after an update at that time."""
        until: float = self._stunned_until if verb == "stun" else self._blind_until
        for order in self.orders:
            if order.verb == verb:
                until = disabled_until(until, time, order.seconds)
        return until

    @property
    def edge(self) -> float:
        return edge_of(self._wary_until, self.config.wariness, max(self.time, -LATEST))

    def meters(self) -> tuple[Meter, ...]:
        if self._meters is None:
            rows = _READING.iter_unpack(self._table.readings(self._count).tobytes())
            self._meters = tuple([_reading(row, self.time) for row in rows])
        return self._meters

    def concern(self, time: float) -> Concern:
        """What can matter of a percept at that time.

        Any stimulus keeps a full meter full while it is held, so that need not be measured. Friends
        matter only just after a glimpse.
        """
        if self.level != "alert" or self.orders or time > self._looked_at + HOLD:
            return EVERYTHING
        values = {m.target: m.value for m in self.meters() if m.in_sight and m.target}
        settled = {target for target, value in values.items() if value == 1}
        return Concern(settled, None if self.glimpsed else self.sought, values.keys())

    def evidence_in(self, percept: Percept, time: float) -> bytes:
        """Its sightings and its cues, but none that cannot matter."""
        rows = percept_evidence(percept, self.concern(time))
        self.glimpsed = bool(rows) and _SOURCE.unpack_from(rows, -EVIDENCE.itemsize) != (SIGHTED,)
        return rows

    def _recall(self, sensed: Sensed, events: list[Event], was: Level) -> None:
        causes = self.recollection.note(sensed, events, self._waiting, self.config.reaction_delay)
        for event, cause in zip(events, causes, strict=True):
            vars(event)["_sensed"] = cause
            if event.kind == "level" and self.unread is not None:
                self.unread.append((event, was, cause))
                was = event.overall

    def _take_up(self, config: SuspicionConfig) -> None:
        self.config = config
        self.foes = frozenset(filter(config.is_foe, config.foes))
        friends = frozenset(filter(config.is_friend, config.friends | config.own_kinds))
        self.targets = Sought(
            self.foes, frozenset([*config.clues, *config.fallen]), friends=friends
        )
        self.sought = self.foes | self.targets.clues
        self._sum_up()

    def _sum_up(self) -> None:
        (
            level,
            self.stirred,
            self._stunned_until,
            self._blind_until,
            self.stood_down_at,
            self._wary_until,
            self._count,
            self._waiting,
            clue_places,
        ) = _SUMMARY.unpack_from(self._head)
        self.level: Level = LEVELS[level]
        self.idle, self._at_rest = not self._count, not (self._count or clue_places)
        self._meters = None if self._count else ()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.config, self.to_data())  # Codes hold only in this process.


def _unpickled(config: SuspicionConfig, data: Any) -> SuspicionState:
    return SuspicionState(config, *restored_rows(data, config))


def events_from(rows: Records) -> list[Event]:
    """`rows` are `EVENT`s."""
    return [_event(row) for row in _EVENT.iter_unpack(rows.data)]


def _event(row: tuple[Any, ...]) -> Event:
    time, x, y, z, target, tag, kind, level, overall, cause, rising = row
    return Event(
        kind=EVENT_KINDS[kind],
        time=time,
        target=None if target == NO_TARGET else target,
        position=(x, y, z),
        level=LEVELS[level],
        overall=LEVELS[overall],
        rising=bool(rising),
        cause=CAUSES[cause - 1],
        tag=kind_named(tag),
    )


def _reading(row: tuple[Any, ...], now: float) -> Meter:
    target, kind, level, in_sight, cause, tag, value, radius, time, x, y, z, vx, vy, vz = row
    return unchecked(
        Meter,
        target=None if target == NO_TARGET else target,
        kind=kind_named(kind),
        value=value,
        level=LEVELS[level],
        in_sight=bool(in_sight),
        position=(x, y, z),
        radius=radius,
        velocity=(vx, vy, vz),
        time=time,
        as_of=0.0 if now == -math.inf else now,
        cause=CAUSES[cause - 1],
        tag=kind_named(tag),
    )


def percept_evidence(percept: Percept, concern: Concern = EVERYTHING) -> bytes:
    """Its sightings and its cues."""
    if (rows := percept._evidence(concern)) is not None:
        return rows
    packed = []
    for each in percept.sightings:
        target = checks.whole("a sighting's id", each.id, 0, 2**31 - 1)
        stimulus = checks.number("a stimulus", percept.stimuli.get(each.id, 0), 0)
        stimulus = SETTLED if stimulus and target in concern.settled else stimulus
        rest = *each.point, 0.0, *each.velocity, 0, 0, 0, 0
        packed.append(pack_evidence(SIGHTED, kind_code(each.kind), target, stimulus, *rest))
    cues = _list_of(Cue, "the percept's cues", percept.cues, "keeneye.Cue objects")
    for cue in cues:
        packed.append(
            cue_evidence("cues", SOUNDED if cue.tag in MOMENTARY_TAGS else GLIMPSED, [cue])
        )
    return b"".join(packed)


def cue_evidence(name: str, source: int, cues: Iterable[Cue]) -> bytes:
    listed = _list_of(Cue, name, cues, "keeneye.Cue objects, such as `hear` returns")
    packed, start = [], (source, NO_KIND, NO_TARGET)
    for cue in listed:
        rest = cue.radius, 0.0, 0.0, 0.0, 0.0, 0.0, CAUSE_CODES[cue.cause], kind_code(cue.tag)
        packed.append(pack_evidence(*start, cue.strength, *cue.position, *rest))
    return b"".join(packed)


def report_evidence(reports: Iterable[Meter]) -> bytes:
    wanted = "what Suspicion.reports returns (join several with +)"
    return b"".join([each._as_report for each in _list_of(Meter, "reports", reports, wanted)])


def _list_of(kind: type[ItemT], name: str, items: Any, wanted: str) -> Iterable[ItemT]:
    if type(items) not in (list, tuple):
        items = list(items) if isinstance(items, Iterable) else [items]
    for item in items:
        if not isinstance(item, kind):
            raise InputError(f"{name} must be {wanted}, not {type(item).__name__}")
    listed: Iterable[ItemT] = items
    return listed
