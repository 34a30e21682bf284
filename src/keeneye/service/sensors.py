"""A game's sensors as `Watchers`: their profiles, what happens to them, and their saved meters."""

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from keeneye.core.arrays import Triple
from keeneye.core.errors import InputError
from keeneye.geometry.transform import normalized
from keeneye.mind.awareness.suspicion import Suspicion
from keeneye.percepts.eye import Eye, rows_of
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.kinds import Sought, refuse_slips
from keeneye.percepts.percept import Percept
from keeneye.scene.snapshot import snapshot_of
from keeneye.scene.world import World
from keeneye.senses.sense import sense
from keeneye.service.assets import Shelf, Slot
from keeneye.service.axes import GameAxes
from keeneye.service.entities import MirroredEntities
from keeneye.service.protocol import TAG_BYTES
from keeneye.service.schema import (
    HelloText,
    OrderText,
    ProfileText,
    SensorText,
    SoundText,
    TouchText,
    built,
    require_room,
)
from keeneye.sim.watch_result import WatchResult
from keeneye.sim.watchers import Watchers

MAX_SENSORS = 10_000
MAX_NEWS = 100_000  # sounds, touches and orders between two steps
MAX_TAGS = 65_536  # different ones, since the meters never forget a word


class SensorProfile(NamedTuple):
    eye: Eye = Eye()
    keenness: Keenness = Keenness()
    suspicion: Suspicion = Suspicion()
    search: bool = True


@dataclass(eq=False)
class MirroredSensor:
    text: SensorText
    profile: Slot[SensorProfile]
    number: int  # its id as a watcher
    owner: int | None = None  # the number of its eye's; None until it is a watcher

    @property
    def key(self) -> str:
        return self.text.key or str(self.text.id)

    @property
    def name(self) -> str:
        return self.text.name or f"Sensor {self.text.id}"


class MirroredSensors:
    """`warn` takes the words of a warning."""

    def __init__(
        self, hello: HelloText, entities: MirroredEntities, warn: Callable[[str], None]
    ) -> None:
        self._hello, self._axes, self._entities, self._warn = hello, GameAxes(hello), entities, warn
        self.by_id: dict[int, MirroredSensor] = {}
        self.by_number: dict[int, MirroredSensor] = {}
        self._retuned: set[Slot[Any]] = set()
        self._profiles = Shelf[SensorProfile]("profile", self._retuned)
        self._usual = Slot(SensorProfile())
        self._redefined: set[int] = set()
        self._tags: set[str] = set()
        self._added, self._owners_as_of = 0, -1
        self._spelt: frozenset[str] | None = None  # the kinds that the profiles were held against
        self._slips: set[str] = set()
        self.begin(World(), {})

    def begin(self, world: World, saved: Mapping[str, Any]) -> None:
        """Starts again in an empty world. Those with these keys get what `saved` gave."""
        pace = {name: getattr(self._hello, name) for name in ("look_rate", "max_staleness")}
        self.watchers = Watchers(world, seed=self._hello.seed, threads=self._hello.threads, **pace)
        self._saved, self._spelt = dict(saved), None
        self._sounds: list[tuple[SoundText, Triple, int]] = []
        self._touches: list[tuple[TouchText, Triple]] = []
        self._orders: list[tuple[OrderText, Triple]] = []
        for each in self.by_id.values():
            each.owner = None

    def define_profile(self, text: ProfileText) -> None:
        lens = text.eye
        eye = Eye(fov=lens.fov, size=lens.size, far=lens.far, projection=lens.projection)
        keenness, suspicion = built(Keenness, text.keenness), built(Suspicion, text.suspicion)
        self._profiles.define(text.id, SensorProfile(eye, keenness, suspicion, text.search))

    def define(self, text: SensorText) -> None:
        profile = self._profiles[text.profile] if text.profile else self._usual
        if (known := self.by_id.get(text.id)) is None:
            require_room(len(self.by_id) + 1, MAX_SENSORS, "sensors")
            self._added += 1
            known = self.by_id[text.id] = MirroredSensor(text, profile, self._added)
            self.by_number[known.number] = known
        known.text, known.profile = text, profile
        self._redefined.add(text.id)

    def remove(self, key: int) -> None:
        self._profiles.remove(key)
        if (gone := self.by_id.pop(key, None)) is not None:
            del self.by_number[gone.number]
            self._redefined.add(key)
            if gone.owner is not None:
                self.watchers.remove(gone.number)

    def known(self, key: int) -> MirroredSensor:
        if key not in self.by_id:
            raise InputError(f"no sensor has the id {key}")
        return self.by_id[key]

    def note_sound(self, text: SoundText) -> None:
        require_room(len(self._sounds) + 1, MAX_NEWS, "sounds in one frame")
        place = self._axes.point(text.position)
        if text.tag and text.tag not in self._tags:
            if len(text.tag.encode()) > TAG_BYTES or "\0" in text.tag:
                raise InputError(f"a tag must be text of at most {TAG_BYTES} bytes")
            require_room(len(self._tags) + 1, MAX_TAGS, "different tags")
            self._tags.add(text.tag)
        self._sounds.append((text, place, self._entities.number_of(text.maker)))

    def note_touch(self, text: TouchText) -> None:
        require_room(len(self._touches) + 1, MAX_NEWS, "touches in one frame")
        self.known(text.sensor)
        self._touches.append((text, self._axes.point(text.position)))

    def note_order(self, text: OrderText) -> None:
        require_room(len(self._orders) + 1, MAX_NEWS, "orders in one frame")
        require_room(len(text.sensors), MAX_SENSORS, "sensors in one order")
        for key in (*text.sensors, *[text.speaker] * (text.order == "tell")):
            self.known(key)
        if text.position is None and text.order in ("investigate", "raise_alarm", "rule_out"):
            raise InputError(f"the order {text.order!r} needs a position")
        place = self._axes.point(text.position or (0, 0, 0))
        if text.order != "rule_out":
            self._orders.append((text, place))

    def saved(self) -> dict[str, Any]:
        """Each one's meters by its key, in JSON's own types."""
        present = [each for each in self.by_id.values() if each.owner is not None]
        suspicions = {each.key: self.watchers.suspicion(each.number) for each in present}
        return self._saved | {key: each._state.to_data() for key, each in suspicions.items()}

    def percept_of(self, sensor: MirroredSensor, *, cues: bool = True) -> Percept:
        """What a watcher notices now. Unlike `perceive`, this leaves no trace in the world.

        Without `cues` it is quicker: foes are judged as clues are, which gives the same picture.
        """
        eyes = rows_of([self.watchers.eye(sensor.number)])
        _, keenness, suspicion, _ = sensor.profile.value
        sought = suspicion._sought
        sought = sought if cues else Sought(frozenset(), sought.foes | sought.clues)
        given = snapshot_of(self.watchers.world), eyes, sought, keenness
        return sense(*given, frozenset(), self._hello.seed, 1, np.ones(1, bool))[0]

    def lowest_point_of(self, sensor: MirroredSensor) -> float | None:
        """The height of its owner's feet, or None if that has no shape."""
        if not self._entities.is_drawn(sensor.text.owner):
            return None
        snapshot = snapshot_of(self.watchers.world)
        (row,) = snapshot.rows_of(np.array([sensor.owner], np.int32))
        return float(snapshot.frame.instances["bounds"][row, 2])

    def name_owners(self) -> None:
        """Call it before the entities are brought up to date."""
        if self._redefined:
            self._entities.set_owners({each.text.owner for each in self.by_id.values()})

    def update(
        self, time: float, moved: Iterable[int], matrices: Mapping[int, bytes]
    ) -> tuple[WatchResult, list[int]]:
        """Also returns the game's id for each "sound" of the result."""
        keys = [key for key in moved if key in self.by_id]
        self._check_spelling()
        self._enlist(keys, matrices)
        eyes = self._eyes(keys, matrices) if keys else None
        sounds, touches, orders = self._sounds, self._touches, self._orders
        self._sounds, self._touches, self._orders = [], [], []
        result = self.watchers.update(
            time,
            eyes=eyes,
            sounds=self._sound_table(sounds) if sounds else None,
            touches=self._touch_table(touches) if touches else None,
            reports=self._give(orders) if orders else None,
            budget=self._hello.budget,
        )
        return result, [text.id for text, _, _ in sounds]

    def _check_spelling(self) -> None:
        """`Watchers` would refuse every frame for a slip. A running game gets a warning instead."""
        kinds = self._entities.kinds
        if self._spelt == kinds and not (self._redefined or self._retuned):
            return
        self._spelt = kinds
        for slot in dict.fromkeys(each.profile for each in self.by_id.values()):
            for name in ("foes", "friends", "clues"):
                named = frozenset(getattr(slot.value.suspicion, name))
                self.watchers.world._table.kinds |= named
                try:
                    refuse_slips(name, named, kinds)
                except InputError as error:
                    if str(error) not in self._slips:
                        self._slips.add(str(error))
                        self._warn(f"a sensor's {error}")

    def _enlist(self, moved: list[int], matrices: Mapping[int, bytes]) -> None:
        """Makes a watcher of each that is new, and again of each that has changed."""
        is_calm = self._owners_as_of == self._entities.cast
        keys = moved if is_calm and not (self._redefined or self._retuned) else self.by_id
        for key in keys:
            sensor = self.by_id[key]
            owner = self._entities.number_of(sensor.text.owner)
            is_stale = key in self._redefined or sensor.profile in self._retuned
            if (is_stale or sensor.owner != owner) and key in matrices:
                self._add(sensor, owner, matrices)
        self._owners_as_of = self._entities.cast
        self._redefined.clear()
        self._retuned.clear()

    def _add(self, sensor: MirroredSensor, owner: int, matrices: Mapping[int, bytes]) -> None:
        eye, keenness, suspicion, _ = sensor.profile.value
        config = suspicion._state.config
        if sensor.owner is not None:
            suspicion = self.watchers.suspicion(sensor.number)
            suspicion._state.reconfigure(config)
        elif sensor.key in self._saved:
            suspicion = copy.copy(suspicion)
            suspicion._state = suspicion._state.restored(self._saved.pop(sensor.key))
        aim = self._eyes([sensor.text.id], matrices)
        (position,), (forward,), (up,) = aim["positions"], aim["forwards"], aim["ups"]
        eye = replace(eye, position=position, forward=forward, up=up, owner=owner)
        self.watchers.add(sensor.number, eye, keenness=keenness, suspicion=suspicion, again=True)
        sensor.owner = owner

    def _eyes(self, keys: list[int], matrices: Mapping[int, bytes]) -> dict[str, Any]:
        """A matrix that flattens, as of a guard that is scaled to nothing, still gives an eye."""
        given = self._axes.matrices(b"".join([matrices[key] for key in keys]))
        forwards, ups = normalized(given[:, :, 0]), normalized(given[:, :, 2])
        forwards[~forwards.any(axis=1)] = 1, 0, 0
        for row in np.flatnonzero(~ups.any(axis=1) | (np.vecdot(forwards, ups) ** 2 > 0.999)):
            ups[row] = (0, 0, 1) if abs(forwards[row, 2]) < 0.9 else (1, 0, 0)
        numbers = [self.by_id[key].number for key in keys]
        return {"ids": numbers, "positions": given[:, :, 3], "forwards": forwards, "ups": ups}

    def _watching(self, keys: Iterable[int]) -> list[int]:
        """The numbers of those that are watchers now."""
        sensors = [self.by_id.get(key) for key in keys]
        return [each.number for each in sensors if each and each.owner is not None]

    def _sound_table(self, sounds: list[tuple[SoundText, Triple, int]]) -> dict[str, Any]:
        return {
            "positions": [place for _, place, _ in sounds],
            "loudness": [text.loudness for text, _, _ in sounds],
            "makers": [self._entities.number_of(text.maker) or was for text, _, was in sounds],
            "tags": [text.tag or None for text, _, _ in sounds],
        }

    def _touch_table(self, touches: list[tuple[TouchText, Triple]]) -> dict[str, Any]:
        watchers, places = [], []
        for text, place in touches:
            other = self._entities.entity(text.entity)
            kind = (other.disguise or other.kind) if other else None
            for number in self._watching([text.sensor]):
                if not self.watchers._table.configs[number].is_friend(kind):
                    watchers.append(number)
                    places.append(place)
        return {"watchers": watchers, "positions": places}

    def _give(self, orders: list[tuple[OrderText, Triple]]) -> dict[str, Any]:
        """Gives the orders, and returns the table of reports."""
        speakers, listeners, watchers = list[int](), list[int](), self.watchers
        for text, place in orders:
            numbers = self._watching(text.sensors)
            if text.order == "tell":
                for speaker in self._watching([text.speaker]):
                    speakers, listeners = speakers + [speaker] * len(numbers), listeners + numbers
            elif text.order == "investigate":
                watchers.investigate(numbers, place, radius=min(text.radius * self._axes.unit, 1e7))
            elif text.order == "raise_alarm":
                watchers.raise_alarm(
                    numbers, place, target=self._entities.number_of(text.target) or None
                )
            elif text.order == "stand_down":
                watchers.stand_down(numbers)
            else:
                getattr(watchers, text.order)(numbers, text.seconds)
        return {"speakers": speakers, "listeners": listeners}
