"""`ServedGame`: the messages of one game in, and its results out.

It has no socket, and no clock but the game's. So the same calls give the same results, which is all
that a replay needs.
"""

import math
from collections.abc import Callable, Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keeneye.core import checks
from keeneye.core.arrays import Records
from keeneye.core.errors import InputError, KeeneyeError
from keeneye.percepts.moment import LATEST
from keeneye.scene.world import World
from keeneye.service import protocol, schema
from keeneye.service.assets import Assets
from keeneye.service.axes import GameAxes
from keeneye.service.entities import MirroredEntities
from keeneye.service.lighting import MirroredLighting
from keeneye.service.protocol import (
    MATRIX_BYTES,
    ArrayReader,
    FrameResult,
    Message,
    Type,
    error_message,
)
from keeneye.service.saved_state import SavedSensors, packed_state, unpacked_state
from keeneye.service.schema import MAX_JOINTS, checked_text, object_in, with_arguments
from keeneye.service.searches import SensorSearches
from keeneye.service.sensors import MirroredSensors
from keeneye.sim.level_events import LevelEvent
from keeneye.sim.watch_result import WatchResult

BAKED, MAPPED = 1, 2  # flags of the slow jobs
EXPLAINABLE = 64  # of the latest changes of level, each of which keeps a snapshot alive
_MOST_REPORTED = 4096  # ids of bad rows that are remembered, so that each is reported once
_CODES = {"level": protocol.LEVEL_CODES, "overall": protocol.LEVEL_CODES}
_CODES_BY_FIELD: dict[str, dict[str, int]] = {
    field: {name: code for code, name in enumerate(names)}
    for field, names in (
        _CODES | {"kind": protocol.KIND_CODES, "cause": protocol.CAUSE_CODES}
    ).items()
}


class WaitingFrame(NamedTuple):
    serial: int
    time: float  # the game's


class ServedGame:
    """`send` takes each message for the game.

    Attributes:
        waiting: The newest frame that `step` has not worked on, if any.
        explainable: The latest changes of level, by their numbers.
    """

    waiting: WaitingFrame | None
    _time: float | None  # the meters' clock, which goes on from a state that is restored
    _offset: float | None  # from the game's clock to that
    _moved: dict[int, None]  # since the last step, as is the next
    _jumped: set[int]

    def __init__(self, hello: schema.HelloText, send: Callable[[Message], None]) -> None:
        self._hello, self._send, self.axes = hello, send, GameAxes(hello)
        self.explainable: dict[int, dict[str, Any]] = {}
        self._events = self._serial = 0
        self._reset()

    def take(self, message: Message) -> None:
        """Notes any message but a request for a picture. A bad one gets an error."""
        self._serial = message.serial
        try:
            self._take(message)
        except KeeneyeError as error:
            self._send(error_message(message.serial, f"{name_of(message.type)}: {error}"))

    @property
    def finished_jobs(self) -> int:
        """Which slow jobs a step could bring in without waiting."""
        return BAKED * self.lighting.bake.is_done + MAPPED * self.searches.mapping.is_done

    def step(self, jobs: int = 0) -> FrameResult | None:
        """Works on the waiting frame. It first waits for these slow jobs, and brings them in."""
        if self.waiting is None:
            return None
        (self._serial, game_time), self.waiting = self.waiting, None
        if self._offset is None:
            self._offset = 0.0 if self._time is None else self._time - game_time
        self._time = max(game_time + self._offset, -math.inf if self._time is None else self._time)
        moved, jumped, self._moved, self._jumped = self._moved, self._jumped, {}, set()
        if jobs & BAKED:
            self.lighting.take_bake()
        if jobs & MAPPED:
            self.searches.take_map()
        self.sensors.name_owners()
        self.entities.apply(moved, self._matrices, jumped)
        self._assets.changed.clear()
        self.lighting.apply(moved, self._matrices, self.entities)
        found, sounds = self.sensors.update(self._time, moved, self._matrices)
        result = self._result_of(found, sounds, game_time)
        self.entities.forget_departed(found.meters["target"].tolist())
        self._send(Message(Type.RESULT, self._serial, b"", result.packed()))
        return result

    def review(self) -> None:
        """Call it after each step, for the searches. Their places go with the next result."""
        if self._time is not None:
            self.searches.review(self._time)

    def _reset(self) -> None:
        self._assets = Assets(self.axes)
        self.entities = MirroredEntities(self.axes, self._assets, self._report)
        self.lighting = MirroredLighting(self.axes, self._assets, self._report)
        self.sensors = MirroredSensors(self._hello, self.entities, self._warn)
        self._matrices: dict[int, bytes] = {}  # the latest of each thing that has had one
        self._placeable: set[int] = set()
        self._reported: set[int] = set()
        self._begin(SavedSensors(time=None, next_number=1, entities={}, sensors={}))

    def _begin(self, state: SavedSensors) -> None:
        """The next step builds a new world, whose numbers and clock are those of `state`."""
        self.world = World()
        self.entities.begin(self.world, state.entities, state.next_number)
        self.lighting.begin(self.world)
        self.sensors.begin(self.world, state.sensors)
        self.searches = SensorSearches(self.axes, self.sensors)
        self.waiting = self._offset = None
        self._moved, self._jumped = dict.fromkeys(self._matrices), set()
        self._game_time, self._time = -math.inf, state.time

    def _take(self, message: Message) -> None:
        kind, data = message.type, message.data
        given = object_in(message.text)
        if data and kind in _WITHOUT_DATA:
            raise InputError("it takes no data")
        if kind in (Type.RESET, Type.BAKE, Type.SAVE, Type.RESTORE):
            checked_text(given, schema.MessageText)
        match kind:
            case Type.FRAME:
                self._take_frame(checked_text(given, schema.FrameText), message)
            case Type.SOUND:
                self.sensors.note_sound(checked_text(given, schema.SoundText))
            case Type.TOUCH:
                self.sensors.note_touch(checked_text(given, schema.TouchText))
            case Type.ORDER:
                self._order(checked_text(given, schema.OrderText))
            case Type.ENVIRONMENT:
                self.lighting.set_environment(checked_text(given, schema.EnvironmentText))
            case Type.REMOVE:
                self._remove(checked_text(given, schema.RemoveText).ids)
            case Type.RESET:
                self._reset()
            case Type.BAKE:
                self.lighting.request_bake()
            case Type.SAVE:
                self._send(Message(Type.STATE, message.serial, b"", packed_state(self._state())))
            case Type.RESTORE:
                self._begin(unpacked_state(data))
            case _ if Type.TEXTURE <= kind <= Type.SENSOR:
                try:
                    self._define(kind, given, data)
                except InputError as error:
                    key = given.get("id")
                    raise InputError(f"id {key}: {error}" if type(key) is int else error) from None
            case _:
                raise InputError("the service does not take it here")

    def _define(self, kind: int, given: schema.Arguments, data: bytes) -> None:
        match kind:
            case Type.TEXTURE:
                self._assets.define_texture(checked_text(given, schema.TextureText), data)
            case Type.MATERIAL:
                self._assets.define_material(*with_arguments(given, schema.MaterialText))
            case Type.MESH:
                self._assets.define_mesh(checked_text(given, schema.MeshText), data)
            case Type.PROFILE:
                self.sensors.define_profile(checked_text(given, schema.ProfileText))
            case Type.ENTITY:
                self.entities.define(entity := checked_text(given, schema.EntityText), data)
                self._note_placeable(entity.id)
            case Type.LIGHT:
                light, arguments = with_arguments(given, schema.LightText)
                self.lighting.define(light, arguments)
                self._note_placeable(light.id)
            case Type.SENSOR:
                self.sensors.define(sensor := checked_text(given, schema.SensorText))
                self._note_placeable(sensor.id)

    def _order(self, text: schema.OrderText) -> None:
        self.sensors.note_order(text)
        if text.order == "rule_out" and text.position is not None:
            for key in text.sensors:
                self.searches.rule_out(
                    self.sensors.known(key).number, self.axes.point(text.position)
                )

    def _note_placeable(self, key: int) -> None:
        self._placeable.add(key)
        if key in self._matrices:  # One id may be, say, both an entity and its sensor.
            self._moved[key] = None

    def _remove(self, keys: tuple[int, ...]) -> None:
        for owner in (self.sensors, self.lighting, self.entities, self._assets):
            for key in keys:
                owner.remove(key)
        for key in keys:
            self._placeable.discard(key)
            self._matrices.pop(key, None)
            self._moved.pop(key, None)

    def _state(self) -> SavedSensors:
        numbers, sensors = self.entities.numbers(), self.sensors.saved()
        next_number = self.world.next_id
        return SavedSensors(
            time=self._time, next_number=next_number, entities=numbers, sensors=sensors
        )

    def _take_frame(self, text: schema.FrameText, message: Message) -> None:
        arrays = ArrayReader(message.data)
        time, moves, poses, joints, lights = protocol.TABLES.unpack(
            arrays.raw(protocol.TABLES.size)
        )
        moved, matrices = arrays.take("<i8", moves), arrays.take("<f4", moves, 12)
        posed, counts = arrays.take("<i8", poses), arrays.take("<i4", poses)
        bones = arrays.take("<f4", joints, 12)
        dimmed, shades = arrays.take("<i8", lights), arrays.take("<f4", lights, 4)
        arrays.finish()
        if poses and not 0 <= counts.min() <= counts.max() <= MAX_JOINTS:
            raise InputError(f"an entity must have from 0 to {MAX_JOINTS} joints")
        if counts.sum() != joints:
            raise InputError(f"its entities have {counts.sum()} joints in all, and not {joints}")
        if checks.number("its time", time, -LATEST / 2, LATEST / 2) < self._game_time:
            raise InputError(f"time must never fall, but went from {self._game_time} to {time}")
        self._game_time, self.waiting = time, WaitingFrame(message.serial, time)
        self._jumped.update(self._placeable.intersection(text.teleport))
        if moves:
            keys, given = moved.tolist(), matrices.tobytes()
            rows = self._usable("matrix", keys, self._placeable, self.axes.in_range(matrices))
            found = {keys[r]: given[r * MATRIX_BYTES : (r + 1) * MATRIX_BYTES] for r in rows}
            self._matrices |= found
            self._moved |= dict.fromkeys(found)
        if poses:
            keys, starts = posed.tolist(), np.append(0, counts.cumsum())
            faults = np.append(0, (~self.axes.in_range(bones)).cumsum())
            fit = np.diff(faults[starts]) == 0
            for row in self._usable("pose", keys, self.entities.by_id.keys(), fit):
                self.entities.pose(keys[row], bones[starts[row] : starts[row + 1]].tobytes())
        if lights:
            keys, fit = dimmed.tolist(), (shades >= 0) & (shades <= (1, 1, 1, 1e12))
            rows = self._usable("colour", keys, self.lighting.by_id.keys(), fit.all(axis=1))
            self.lighting.dim([keys[row] for row in rows], shades[rows])

    def _usable(self, what: str, keys: list[int], known: Set[int], fit: Any) -> list[int]:
        """The rows of a frame's table that can be used."""
        if fit.all() and known >= set(keys):
            return list(range(len(keys)))
        rows, faults = list[int](), list[str]()
        for row, key in enumerate(keys):
            if key in known and fit[row]:
                rows.append(row)
            elif key not in self._reported and len(faults) < 16:
                if len(self._reported) >= _MOST_REPORTED:
                    self._reported.clear()
                self._reported.add(key)
                why = "it is not finite, or out of range" if key in known else "the id is unknown"
                faults.append(f"FRAME: the {what} of id {key} is left out: {why}")
        for words in faults:
            self._report(words)
        return rows

    def _result_of(self, found: WatchResult, sounds: list[int], time: float) -> FrameResult:
        meters = self._rows(found.meters, protocol.METER_BYTES)
        events = self._rows(found.events, protocol.EVENT_BYTES)
        heard = self._rows(found.heard, protocol.HEARD_BYTES)
        if len(meters):
            meters["age"] = found.time - found.meters["time"]
        if len(heard):
            heard["sound"] = [sounds[row] for row in found.heard["sound"].tolist()]
        if len(events):
            events["number"] = self._events + 1 + np.arange(len(events))
            self._events += len(events)
            self._keep(found, events["number"])
        return FrameResult(time, meters, events, heard, self.searches.follow(found.meters))

    def _rows(self, table: Records, layout: np.dtype[np.void]) -> Records:
        """Every field that a table of `Watchers` shares with `layout`, in the game's terms."""
        rows = np.zeros(len(table), layout)
        if not len(rows):
            return rows
        rows["sensor"] = [self.sensors.by_number[e].text.id for e in table["watcher"].tolist()]
        for field in {*(layout.names or ())} & {*(table.dtype.names or ())}:
            column = table[field]
            if field in _CODES_BY_FIELD:
                rows[field] = [_CODES_BY_FIELD[field][each] for each in column.tolist()]
            elif field == "target":
                rows[field] = [self.entities.id_of(each) for each in column.tolist()]
            elif field == "tag":
                rows[field] = [each.encode() for each in column.tolist()]
            elif field in ("position", "velocity"):
                rows[field] = self.axes.game_points(column)
            elif field == "radius":
                rows[field] = column / self.axes.unit
            else:
                rows[field] = column - (self._offset or 0.0) if field == "time" else column
        return rows

    def _keep(self, found: WatchResult, numbers: NDArray[np.int64]) -> None:
        """Each watcher's changes of level are in the same order in both of a result's lists."""
        rows = np.flatnonzero(found.events["kind"] == "level")
        rows = rows[found.events["watcher"][rows].argsort(kind="stable")]
        events = sorted(found.level_events, key=lambda each: each["watcher"])
        pairs = zip(numbers[rows].tolist(), events, strict=True)
        for number, event in sorted(pairs, key=lambda pair: pair[0]):
            event["character"] = self.sensors.by_number[event["watcher"]].name
            if isinstance(event, LevelEvent):
                event.scene = event.scene._replace(game_axes=self.axes.game_points(np.eye(3)))
            self.explainable[number] = event
        for number in list(self.explainable)[: -max(EXPLAINABLE, len(events))]:
            del self.explainable[number]

    def _report(self, words: str) -> None:
        self._send(error_message(self._serial, words))

    def _warn(self, words: str) -> None:
        self._send(error_message(self._serial, words, protocol.WARNING))


_WITHOUT_DATA = set(Type) - {Type.TEXTURE, Type.MESH, Type.ENTITY, Type.FRAME, Type.RESTORE}


def name_of(kind: int) -> str:
    """Of a type of message."""
    return next((each.name for each in Type if each == kind), f"type {kind}")
