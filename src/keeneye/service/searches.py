"""A `Search` for each sensor that has lost someone, and the places that the game is told of."""

import math
from dataclasses import dataclass, field

import numpy as np

from keeneye.core.arrays import Doubles, Records, Triple
from keeneye.level.level_map import level_mapper
from keeneye.mind.guard.search import Search
from keeneye.mind.navigation.map import Map
from keeneye.percepts.moment import Moment
from keeneye.service.axes import GameAxes
from keeneye.service.protocol import PLACE_BYTES
from keeneye.service.sensors import MirroredSensor, MirroredSensors
from keeneye.service.slow_jobs import SlowJob

_PERIOD = 0.4  # seconds between a searcher's reviews of its view
_MOST_REVIEWS = 2  # in one step, so that when the service is behind, searches give way to events
_EARSHOT = 20.0  # metres within which searchers share out the ground
_EYE_HEIGHT = 1.65  # metres, of a sensor that has no body
_MOST_PLACES, _NEAR = 4, 2.0  # for each searcher, and the metres that a place stands for
_REMAP = 20.0  # seconds after which a new search has the level mapped again, for the next
_SAME_CLUE = 1.0  # metres that a meter must move for its search to begin again


@dataclass(eq=False)
class Searcher:
    search: Search = field(default_factory=Search)
    origin: Triple | None = None  # where its search began
    reviewed_at: float = -math.inf
    feet: Triple = (0.0, 0.0, 0.0)
    calls: list[object] = field(default_factory=list)  # from allies, since its last review
    places: Records = field(default_factory=lambda: np.zeros(0, PLACE_BYTES))


class SensorSearches:
    """Calm sensors cost nothing. Until the level is mapped, a place is the last known position."""

    def __init__(self, axes: GameAxes, sensors: MirroredSensors) -> None:
        self._axes, self._sensors = axes, sensors
        self.by_number: dict[int, Searcher] = {}
        self._leads: dict[int, np.void] = {}  # the meter that each one follows
        self.mapping = SlowJob[Map]()
        self._map: Map | None = None  # All share it, since a search never changes a level's map.
        self._mapped_at = -math.inf

    def take_map(self) -> None:
        """Waits for the map that is under way."""
        self._map = self.mapping.take() or self._map

    def follow(self, meters: Records) -> Records:
        """Starts and ends searches by the highest meters, and returns the latest places."""
        self._leads = {}
        if len(meters):
            highest = meters[np.diff(meters["watcher"], prepend=-1) != 0]
            is_roused = (highest["level"] == "searching") | (highest["level"] == "alert")
            for meter in highest[is_roused & ~highest["in_sight"]]:
                if self._sensors.by_number[number := int(meter["watcher"])].profile.value.search:
                    self._leads[number] = meter
        self.by_number = {n: self.by_number.get(n) or Searcher() for n in self._leads}
        places = [each.places.tobytes() for each in self.by_number.values()]
        return np.frombuffer(b"".join(places), PLACE_BYTES)

    def review(self, time: float) -> None:
        """The slow part, which comes after the result has been sent."""
        due = [n for n, each in self.by_number.items() if time >= each.reviewed_at + _PERIOD - 1e-6]
        due.sort(key=lambda number: self.by_number[number].reviewed_at)
        for number in due[:_MOST_REVIEWS]:
            self._review(self._sensors.by_number[number], self.by_number[number], time)

    def rule_out(self, number: int, place: Triple) -> None:
        if searcher := self.by_number.get(number):
            searcher.search.rule_out(place)
            searcher.places, searcher.reviewed_at = searcher.places[:0], -math.inf

    def _review(self, sensor: MirroredSensor, searcher: Searcher, time: float) -> None:
        search, meter = searcher.search, self._leads[sensor.number]
        searcher.reviewed_at = time
        if searcher.origin is None or math.dist(searcher.origin, meter["position"]) > _SAME_CLUE:
            if time >= self._mapped_at + _REMAP and self.mapping.is_idle:
                self._mapped_at = time
                self.mapping.start(level_mapper(self._sensors.watchers.world))
            if self._map is None:
                searcher.places = self._rows(sensor, meter["position"][None], np.ones(1))
                return
            searcher.origin, search.map = tuple(meter["position"].tolist()), self._map
            search.begin(meter["position"], float(meter["time"]), velocity=meter["velocity"])
        if self._sensors.watchers.suspicion(sensor.number).blinded:
            return
        percept = self._sensors.percept_of(sensor, cues=False)
        x, y, z = percept.eye.position
        floor = self._sensors.lowest_point_of(sensor)
        feet = searcher.feet = x, y, z - _EYE_HEIGHT if floor is None else floor
        calls, searcher.calls = tuple(searcher.calls), []
        goal = search.update(Moment(time=time, percept=percept, position=feet, messages=calls))
        told, foes = search.tell(feet), sensor.profile.value.suspicion.foes
        for number, other in self.by_number.items():
            is_near = other.origin is not None and math.dist(other.feet, feet) <= _EARSHOT
            is_ally = not foes.isdisjoint(
                self._sensors.by_number[number].profile.value.suspicion.foes
            )
            if other is not searcher and is_near and is_ally:
                other.calls = [*other.calls[-2 * len(self.by_number) :], *told]
        searcher.places = self._rows(sensor, *_best_places(goal, *search.likelihood))

    def _rows(self, sensor: MirroredSensor, places: Doubles, chances: Doubles) -> Records:
        rows = np.zeros(len(chances), PLACE_BYTES)
        rows["sensor"], rows["chance"] = sensor.text.id, chances
        rows["position"] = self._axes.game_points(places)
        return rows


def _best_places(goal: Triple | None, places: Doubles, chances: Doubles) -> tuple[Doubles, Doubles]:
    """The goal, and then the likeliest places that are not near it or each other."""
    chosen, shares, left = list[Doubles](), list[float](), chances.copy()
    while goal is not None and len(chosen) < _MOST_PLACES and (left.any() or not chosen):
        chosen.append(places[left.argmax()] if chosen else np.array(goal))
        near = np.linalg.norm(places - chosen[-1], axis=1) <= _NEAR
        shares.append(left[near].sum())
        left[near] = 0
    return np.reshape(chosen, (-1, 3)), np.array(shares)
