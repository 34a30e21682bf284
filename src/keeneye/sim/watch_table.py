"""`WatchTable`: a row for each of a game's watchers, and one update of them all over arrays."""

import itertools
import math
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from keeneye.core.arrays import Bools, Doubles, Ints, Longs, Records, lengthened
from keeneye.core.errors import InputError
from keeneye.mind.awareness.config import SuspicionConfig
from keeneye.mind.awareness.ledger import METERS, UNAWARE
from keeneye.mind.awareness.meter_table import READING, MeterTable
from keeneye.mind.awareness.orders import Order
from keeneye.mind.awareness.suspicion_state import SuspicionState
from keeneye.percepts.evidence import (
    EVIDENCE,
    NO_TARGET,
    REPORTED,
    SOUNDED,
    TOUCHED,
    kind_code,
    kind_named,
)
from keeneye.percepts.eye import EYE, Eye, rows_of
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.kinds import Sought
from keeneye.percepts.moment import TOUCH_RADIUS, TOUCH_STRENGTH
from keeneye.scene.frame_log import FrameLog, LoggedFrame
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.hearing import Hearing, Sounds
from keeneye.senses.scheduler import LookSchedule, Pace
from keeneye.senses.sense import sense
from keeneye.senses.touch import REACH, Cast, contacts_in
from keeneye.sim.level_events import Update, WatchedScene, WatchLog
from keeneye.sim.watch_result import (
    EVENT_ROW,
    HEARD_ROW,
    METER_ROW,
    WatchResult,
    named_rows,
    tag_names,
)

KeyT = TypeVar("KeyT")

HIGHEST_WATCHER = 2**63 - 1  # as an id

_ROW = np.dtype([("id", "i8"), ("sought", "i4"), ("keenness", "i4")])  # The last two are indices.
_NO_IDS = np.zeros(0, np.int64)
_NO_EVIDENCE = np.zeros(0, EVIDENCE)


class WatchFrame(NamedTuple):
    """All that an update reads of the world and the settings. None of it ever changes."""

    time: float
    snapshot: Snapshot
    eyes: Records
    pace: Pace
    seed: int
    threads: int
    hearing: Hearing


class WatchNews(NamedTuple):
    """What happened in one frame, and must not be lost if that frame is skipped."""

    sounds: Sounds = Sounds.of([])
    sound_ids: Longs = _NO_IDS
    speakers: Longs = _NO_IDS  # ids of watchers
    listeners: Longs = _NO_IDS
    orders: tuple[tuple[int, Order], ...] = ()  # each with its watcher's id
    touched: Longs = _NO_IDS
    touch_places: Doubles = np.zeros((0, 3))
    logged: LoggedFrame | None = None


class _Evidence(NamedTuple):
    watchers: NDArray[np.intp]  # the row of the watcher that gets each
    rows: Records


class WatchTable:
    """Nothing may be added or removed during an update.

    Attributes:
        eyes: The `EYE` of each watcher. An update has its own, so this may be replaced at any time.
        configs: The settings of each watcher's suspicion, by its id.
        soughts: Each different set of kinds that the watchers look for.
        frames: Those that some watcher has yet to look back on.
        time: The latest that any watcher's meters have reached, or -inf.
    """

    def __init__(self) -> None:
        self.eyes: Records = np.zeros(0, EYE)
        self.configs: dict[int, SuspicionConfig] = {}
        self.soughts: dict[Sought, int] = {}
        self.time = -math.inf
        self._rows: Records = np.zeros(0, _ROW)
        self._keenness: dict[Keenness, int] = {}
        self._by_id: tuple[Longs, NDArray[np.intp]] | None = None  # sorted ids, and their rows
        self._cast: tuple[Ints, Records, Cast] | None = None  # with the `kind_codes` and rows of it
        self._meters, self._schedule, self._updates = MeterTable(), LookSchedule(), 0
        self._log, self.frames = WatchLog(), FrameLog()

    @property
    def ids(self) -> Longs:
        return self._rows["id"]

    def add(self, watcher: int, eye: Eye, keenness: Keenness, state: SuspicionState) -> None:
        """One that is already there is replaced in its row, and keeps its turn and its past."""
        if is_known := watcher in self.configs:
            row = int(self.known_rows(np.array([watcher]))[0])
            self._rows, self.eyes = self._rows.copy(), self.eyes.copy()  # Others hold the old ones.
            self._meters.write(row, state.rows())
        else:
            row, self._rows, self.eyes = -1, lengthened(self._rows), lengthened(self.eyes)
            self._meters.append(state.rows())
            self._schedule.add()
        self._rows[row] = (
            watcher,
            self.soughts.setdefault(state.targets, len(self.soughts)),
            self._keenness.setdefault(keenness, len(self._keenness)),
        )
        self.eyes[row] = rows_of([eye])[0]
        if is_known:
            self._drop_unused()
        self.configs[watcher], self._by_id = state.config, None
        self.time = max(self.time, state.time)

    def remove(self, watcher: int) -> None:
        kept = self.ids != watcher
        self._rows, self.eyes = self._rows.compress(kept), self.eyes.compress(kept)
        self._meters.keep(kept)
        self._schedule.keep(kept)
        del self.configs[watcher]
        self._log.forget(watcher)
        self.frames.forget([watcher])
        self._by_id, self.time = None, float(self._meters.heads["time"].max(initial=-math.inf))
        self._drop_unused()

    def _drop_unused(self) -> None:
        self.soughts = _still_used(self.soughts, self._rows["sought"])
        self._keenness = _still_used(self._keenness, self._rows["keenness"])

    def state_of(self, row: int) -> SuspicionState:
        return SuspicionState(self.configs[int(self.ids[row])], self._meters.read(row))

    def keenness_of(self, row: int) -> Keenness:
        return list(self._keenness)[int(self._rows["keenness"][row])]

    def known_rows(self, ids: Longs) -> NDArray[np.intp]:
        """The rows of these watchers, which must all be there."""
        rows, found = self._find(ids)
        if not found.all():
            raise InputError(f"no watcher has the id {ids[found.argmin()]}")
        return rows

    def with_touches(self, news: WatchNews, snapshot: Snapshot, seconds: float) -> WatchNews:
        """Adds the foes that the watchers' bodies have touched. It may run beside an update."""
        codes, rows, cast = self._cast or (None, None, None)
        if cast is None or codes is not snapshot.kind_codes or rows is not self._rows:
            foes = {kind for sought in self.soughts for kind in sought.foes}
            cast = Cast.of(snapshot, self.eyes["owner"], foes)
            self._cast = snapshot.kind_codes, self._rows, cast
        if not len(cast.others) or not len(found := contacts_in(snapshot, cast, seconds, REACH)):
            return news
        ids, kinds = (
            self.ids[found["feeler"]],
            snapshot.kind_codes[snapshot.rows_of(found["other"]), 1],
        )
        pairs = zip(ids.tolist(), kinds.tolist(), strict=True)
        felt = [self.configs[watcher].is_foe(kind_named(kind)) for watcher, kind in pairs]
        places = np.concatenate([news.touch_places, found["position"][felt]])
        return news._replace(touched=np.append(news.touched, ids[felt]), touch_places=places)

    def update(self, frame: WatchFrame, news: list[WatchNews]) -> WatchResult:
        """Changes nothing until all the senses have answered."""
        heads, ids, count = self._meters.heads, self.ids, len(self._rows)
        seed = (frame.seed * 0x9E3779B97F4A7C15 + self._updates) % 2**63
        relevance = heads["level"] + 4 * heads["stirred"] + (heads["counts"][:, METERS] > 0)
        looks = self._schedule.choose(frame.time, frame.pace, relevance)
        looking = looks.nonzero()[0]
        for logged in filter(None, [each.logged for each in news]):
            self.frames.add(logged)
        evidence = self._sights(frame, looking, seed) if len(looking) else []
        heard = np.zeros(0, HEARD_ROW)
        if count and (noisy := [each for each in news if len(each.sound_ids)]):
            sounds, heard = self._sounds(frame, noisy, seed)
            evidence.append(sounds)
        if count and (contact := [each for each in news if len(each.touched)]):
            evidence.append(self._touches(contact))
        if count and (talk := [each for each in news if len(each.speakers)]):
            evidence.append(self._reports(talk))
        if count and (orders := [order for each in news for order in each.orders]):
            evidence.append(self._orders(orders))

        offsets, rows = _by_watcher(evidence, count)
        before = heads["level"].copy(), heads["wary_until"].copy()
        events = self._meters.update(frame.time, looks, offsets, rows)
        level_events = self._log.note(
            Update(frame.time, ids, heads, *before, looks, offsets, rows, events),
            lambda row: self._scene(frame, row),
        )
        overdue = self._schedule.advance(frame.time, frame.pace, looks)
        self.frames.note_looks(ids[looking].tolist(), frame.eyes.take(looking))
        self._updates += 1
        if events is not None:
            events = events.take(events["time"].argsort(kind="stable"))
        return WatchResult(
            time=frame.time,
            meters=named_rows(self._readings(), ids, METER_ROW),
            events=named_rows(events, ids, EVENT_ROW),
            level_events=level_events,
            heard=heard,
            looked=ids[looking],
            overdue=ids[overdue],
        )

    def _find(self, ids: Longs) -> tuple[NDArray[np.intp], Bools]:
        """A row for each id, and whether it is that watcher's."""
        if not len(self._rows):
            return np.zeros(len(ids), np.intp), np.zeros(len(ids), bool)
        if self._by_id is None:
            order = self.ids.argsort()
            self._by_id = self.ids[order], order
        in_order, rows = self._by_id
        places = in_order.searchsorted(ids)
        return rows.take(places, mode="clip"), in_order.take(places, mode="clip") == ids

    def _scene(self, frame: WatchFrame, row: int) -> WatchedScene:
        own = self.keenness_of(row), list(self.soughts)[self._rows["sought"][row]]
        past = self.frames.intervals([int(self.ids[row])])
        return WatchedScene(frame.snapshot, frame.eyes, row, *own, past)

    def _orders(self, orders: list[tuple[int, Order]]) -> _Evidence:
        watchers, found = self._find(np.array([watcher for watcher, _ in orders], np.int64))
        rows = bytearray().join([order.as_evidence() for _, order in orders])
        return _Evidence(watchers[found], np.frombuffer(rows, EVIDENCE).compress(found))

    def _readings(self) -> Records:
        most = int(self._meters.heads["counts"][:, METERS].sum())
        return self._meters.readings(most) if most else np.zeros(0, READING)

    def _sights(self, frame: WatchFrame, looking: NDArray[np.intp], seed: int) -> list[_Evidence]:
        """One batch for each set of kinds that is looked for."""
        found, keenness, groups = [], list(self._keenness), self._rows["sought"][looking]
        for sought, group in self.soughts.items():
            if len(rows := looking[groups == group]):
                own: Keenness | list[Keenness] = keenness[0]
                if len(keenness) > 1:
                    own = list(map(keenness.__getitem__, self._rows["keenness"][rows].tolist()))
                eyes, draw = frame.eyes.take(rows), self._meters.heads["stirred"][rows] != 0
                past = self.frames.intervals(self.ids[rows].tolist())
                given = frame.snapshot, eyes, sought, own, frozenset[str](), seed, frame.threads
                batch = sense(*given, draw, intervals=past)
                offsets, evidence = batch.evidence()
                if len(evidence):
                    found.append(_Evidence(rows.repeat(np.diff(offsets)), evidence))
        return found

    def _sounds(
        self, frame: WatchFrame, news: list[WatchNews], seed: int
    ) -> tuple[_Evidence, Records]:
        sounds = Sounds.joined([each.sounds for each in news])
        ears, owners = frame.eyes["position"].copy(), frame.eyes["owner"].copy()

        def knows(ear: int, kind: str, _: str) -> bool:
            return self.configs[self.ids.item(ear)].is_friend(kind)

        cues = frame.hearing.hear(ears, owners, sounds, seed, knows)
        listeners = cues["ear"]
        rows, heard = np.zeros(len(cues), EVIDENCE), np.zeros(len(cues), HEARD_ROW)
        rows["source"], rows["target"] = SOUNDED, NO_TARGET
        rows["tag"] = list(map(kind_code, sounds.tags[cues["sound"]]))
        heard["tag"] = tag_names(rows["tag"])
        for field in ("position", "radius", "strength"):
            rows[field] = heard[field] = cues[field]
        heard["watcher"], heard["time"] = self.ids[listeners], frame.time
        heard["sound"] = np.concatenate([each.sound_ids for each in news])[cues["sound"]]
        return _Evidence(listeners, rows), heard

    def _touches(self, news: list[WatchNews]) -> _Evidence:
        watchers, found = self._find(np.concatenate([each.touched for each in news]))
        rows = np.zeros(len(watchers), EVIDENCE)
        rows["source"], rows["target"] = TOUCHED, NO_TARGET
        rows["strength"], rows["radius"] = TOUCH_STRENGTH, TOUCH_RADIUS
        rows["position"] = np.concatenate([each.touch_places for each in news])
        return _Evidence(watchers[found], rows[found])

    def _reports(self, news: list[WatchNews]) -> _Evidence:
        """Each listener is given its speaker's meters as they were after the last update."""
        speakers, speaks = self._find(np.concatenate([each.speakers for each in news]))
        listeners, listens = self._find(np.concatenate([each.listeners for each in news]))
        pairs = speaks & listens & (speakers != listeners)
        speakers, listeners, readings = speakers[pairs], listeners[pairs], self._readings()
        heads = self._meters.heads
        can_speak = (heads["stunned_until"] <= heads["time"])[readings["row"]]
        readings = readings.compress((readings["level"] != UNAWARE) & can_speak)
        said = np.zeros(len(readings), EVIDENCE)
        said["source"], said["strength"] = REPORTED, readings["value"]
        said["as_of"] = heads["time"][readings["row"]]
        for field in ("kind", "target", "position", "radius", "velocity", "time", "tag"):
            said[field] = readings[field]
        starts = readings["row"].searchsorted(speakers)
        counts = readings["row"].searchsorted(speakers, "right") - starts
        chosen = np.arange(counts.sum()) + (starts - (counts.cumsum() - counts)).repeat(counts)
        return _Evidence(listeners.repeat(counts), said.take(chosen))


def _by_watcher(evidence: list[_Evidence], count: int) -> tuple[Longs, Records]:
    """Offsets and rows, as a `MeterTable` takes them."""
    if not evidence:
        return np.zeros(count + 1, np.int64), _NO_EVIDENCE
    watchers = np.concatenate([each.watchers for each in evidence])
    # Joined as bytes, since NumPy takes long to compare the fields of structured arrays.
    rows = np.concatenate([each.rows.view(np.uint8) for each in evidence]).view(EVIDENCE)
    offsets = np.bincount(watchers + 1, minlength=count + 1).cumsum(dtype=np.int64)
    return offsets, rows.take(watchers.argsort(kind="stable"))


def _still_used(numbers: dict[KeyT, int], column: NDArray[np.int32]) -> dict[KeyT, int]:
    """Drops the keys whose numbers are not in `column`, and numbers the rest anew in both."""
    used = np.bincount(column, minlength=len(numbers)) > 0
    column[:] = (used.cumsum() - 1)[column]
    return {key: number for number, key in enumerate(itertools.compress(numbers, used))}
