"""Runs a recording through the senses again, and notes who noticed whom, when and why."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from keeneye.core.errors import FileError, InputError
from keeneye.service.game import ServedGame
from keeneye.service.pictures import reason_for, sheet_for
from keeneye.service.protocol import EVENT_BYTES, KIND_CODES, FrameResult, Message, Type
from keeneye.service.recording import STEP, RecordingReader
from keeneye.service.schema import HelloText, checked_text, object_in
from keeneye.viewer.belief import mind_state_of
from keeneye.viewer.drawing import ALARM_COLORS

if TYPE_CHECKING:
    from keeneye.viewer.recorder.session import Session

_LEVEL = KIND_CODES.index("level")
_SAMPLING = 0.1  # seconds between points of a meter's curve, and between a roused sensor's views
_CALM_SAMPLING = 1.0  # and a calm one's
_MOST_ERRORS = 5
_DEBUGGER_REACH = 9e9  # seconds that its clock can count


class ReplayChoice(NamedTuple):
    """What is wanted of a recording."""

    sensor: str = ""  # text that a sensor's name has, in any case
    since: float = -math.inf
    until: float = math.inf
    pictures: int = 0

    def wants(self, name: str) -> bool:
        return self.sensor.casefold() in name.casefold()


@dataclass
class MeterCurve:
    """One sensor's highest meter over time. A stretch without change has only its ends."""

    name: str
    points: list[tuple[float, float, int]] = field(default_factory=list)  # time, value and level

    def add(self, time: float, value: float, level: int) -> None:
        points = self.points
        if len(points) > 1 and points[-2][1:] == points[-1][1:] == (value, level):
            points[-1] = time, value, level
        elif not points or level != points[-1][2] or time >= points[-1][0] + _SAMPLING - 1e-6:
            points.append((time, value, level))


class Replay:
    """Its `time` is the game's clock, except that it runs on where that was set back.

    Attributes:
        records: Each change of level that is wanted, as `keeneye replay --json` gives it.
        pictures: PNG files, by the numbers of their events, of the `drawable` so many.
        curves: By the sensor's key.
        frames: How many the game sent, of which the service `worked` on so many.
        recorded_by: The version of keeneye that made the recording.
        differs_from: The first time at which its events are not those that the game got, if any.
        errors: The words of the first errors that the game got.
    """

    def __init__(self, path: Path, choice: ReplayChoice) -> None:
        self.reader, self._choice = RecordingReader(path), choice
        self._messages = iter(self.reader)
        version, hello = next(self._messages, None), next(self._messages, None)
        try:
            if not (version and hello and (version.type, hello.type) == (Type.WELCOME, Type.HELLO)):
                raise InputError("it has no game in it")
            self._game = ServedGame(checked_text(object_in(hello.text), HelloText), self._hear)
        except InputError as error:
            raise FileError(f"cannot replay {path}: {error}") from None
        self.recorded_by = version.text.decode(errors="replace")[:40]
        self.records: list[dict[str, Any]] = []
        self.pictures: dict[int, bytes] = {}
        self.curves: dict[str, MeterCurve] = {}
        self.names, self.errors = set[str](), list[str]()
        self.differs_from: float | None = None
        self.start = self.time = self._shift = 0.0
        self.frames = self.worked = self.drawable = 0
        self._world, self._viewed_at = self._game.world, dict[str, float]()

    def steps(self, rerun: Path | None = None) -> Iterator[FrameResult]:
        """Yields each result that the game got. It may also write a file for the debugger."""
        session = None
        if rerun is not None:
            from keeneye.viewer.recorder.session import Session

            session = Session(rerun, rerun.stem, 1 / _SAMPLING)
        try:
            for result in self._results():
                if self.time >= self._choice.since:
                    earlier = len(self.records)
                    self._note(result)
                    if session is not None:
                        self._show(session, result, self.records[earlier:])
                yield result
                if self.time > self._choice.until:
                    break
        finally:
            if session is not None:
                session.close()

    def _results(self) -> Iterator[FrameResult]:
        game = self._game
        for message in self._messages:
            result = None
            self.frames += message.type == Type.FRAME
            with suppress(Exception):  # It failed in the game too, or else the events will differ.
                if message.type == STEP:
                    result = game.step(message.serial)
                    game.review()
                else:
                    game.take(message)
            if result is not None:
                if self.worked and game.world is not self._world:
                    self._shift = max(self.time - result.time, self._shift)
                self._world, self.time = game.world, result.time + self._shift
                self.start, self.worked = self.start if self.worked else self.time, self.worked + 1
            is_checked = message.type == STEP and self.differs_from is None
            if is_checked and not _are_the_same(result, message.data):
                self.differs_from = self.time
            if result is not None:
                yield result

    def _hear(self, message: Message) -> None:
        if message.type == Type.ERROR and len(self.errors) < _MOST_ERRORS:
            self.errors.append(message.text.decode(errors="replace"))

    def _note(self, result: FrameResult) -> None:
        columns = [result.meters[name][::-1].tolist() for name in ("sensor", "value", "level")]
        highest = {key: (value, level) for key, value, level in zip(*columns, strict=True)}
        for key, sensor in self._game.sensors.by_id.items():
            self.names.add(name := sensor.name)
            if self._choice.wants(name):
                curve = self.curves.setdefault(sensor.key, MeterCurve(name))
                curve.add(self.time, *highest.get(key, (0.0, 0)))
        changes = result.events[result.events["kind"] == _LEVEL]
        # A meter may pass several levels at once, and only the last is drawn.
        moments = changes[["sensor", "target", "time"]].tolist()
        last = set(dict(zip(moments, changes["number"].tolist(), strict=True)).values())
        for row in changes:
            event = self._game.explainable[number := int(row["number"])]
            record, (_, since, until, most) = self._record(row, event), self._choice
            if self._choice.wants(record["sensor"]) and since <= record["time"] <= until:
                self.records.append(record)
                if record["rising"] and number in last:
                    self.drawable += 1
                    if len(self.pictures) < most:
                        self.pictures[number] = sheet_for(event)

    def _record(self, row: np.void, event: dict[str, Any]) -> dict[str, Any]:
        sensor = self._game.sensors.by_id[int(row["sensor"])]
        eye = self._game.sensors.watchers.eye(sensor.number)
        return {
            "time": float(row["time"]) + self._shift,
            "clock": float(row["time"]),
            "number": int(row["number"]),
            "sensor": sensor.name,
            "sensor_id": sensor.text.id,
            "sensor_key": sensor.key,
            **{key: event[key] for key in ("level", "overall", "rising", "cause", "tag", "target")},
            "target_id": int(row["target"]) or None,
            "why": reason_for(event),
            "position": [round(each, 3) for each in row["position"].tolist()],
            "distance": round(math.dist(eye.position, event["at"]), 2),
        }

    def _show(self, session: "Session", result: FrameResult, news: list[dict[str, Any]]) -> None:
        game, roused = self._game, set(result.meters["sensor"].tolist())
        watching = [each for each in game.sensors.by_id.values() if each.owner is not None]
        if not watching or abs(self.time) > _DEBUGGER_REACH:  # The level may not have arrived.
            return
        session.show_world(game.world, self.time)
        for record in news:  # The debugger lists the levels itself.
            if record["rising"]:
                words = f"{record['sensor']} {record['why']}, {record['distance']:.1f} m away"
                session.stream.log_event(words, ALARM_COLORS[record["level"]])
        changed = {record["sensor_id"] for record in news}
        for sensor in watching:
            period = _SAMPLING if sensor.text.id in roused else _CALM_SAMPLING
            is_due = self.time >= self._viewed_at.get(sensor.key, -math.inf) + period - 1e-6
            if self._choice.wants(sensor.name) and (is_due or sensor.text.id in changed):
                self._viewed_at[sensor.key] = self.time
                searcher = game.searches.by_number.get(sensor.number)
                suspicion = game.sensors.watchers.suspicion(sensor.number)
                mind = mind_state_of(searcher.search if searcher else None)
                mind = mind._replace(map=None, suspicion=suspicion, state=suspicion.level)
                percept = game.sensors.percept_of(sensor)
                session.show_character(sensor.name, percept, mind, key=sensor.key)


def _are_the_same(result: FrameResult | None, recorded: bytes) -> bool:
    """Another processor may round a time or a place differently."""
    events = np.zeros(0, EVENT_BYTES) if result is None else result.events
    if len(recorded) != events.nbytes or not recorded:
        return len(recorded) == events.nbytes
    live, rounded = np.frombuffer(recorded, EVENT_BYTES), ("time", "position")
    exact = [name for name in EVENT_BYTES.names or () if name not in rounded]
    with np.errstate(invalid="ignore"):
        is_close = all(np.allclose(live[name], events[name], 1e-6, 1e-3) for name in rounded)
    return is_close and all((live[name] == events[name]).all() for name in exact)
