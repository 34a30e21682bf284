"""`Search`: where to look next for someone who was lost, alone or with others."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from keeneye.core import checks
from keeneye.core.arrays import Doubles, Triple
from keeneye.core.errors import InputError
from keeneye.core.settings import Setting, Strict
from keeneye.mind.guard.occupancy_map import OccupancyMap
from keeneye.mind.navigation.map import Map
from keeneye.mind.navigation.state import Point
from keeneye.mind.storage.schema import SavedState, Time, checked, saved
from keeneye.percepts.moment import LATEST, Moment, check_moment

__internal__ = ("Search._choose", "Search._hear", "Search._map", "Search._state")

_RECHOOSE = 0.5  # seconds between choices of a goal
_CLAIM_LASTS = 1.5  # seconds for which an ally is taken to keep its goal
_MOST_CLAIMS = 12  # the nearest, in a crowd
_MOST_LOOKS, _LOOK_BYTES = 2048, 32  # rows that wait to be told
_AT_HAND, _CLOSE = 3.0, 5.0  # radii of the body: from a goal that is reached; round one ruled out


class SearchCall(NamedTuple):
    """What one searcher tells the others."""

    position: Triple
    goal: Triple | None
    looks: bytes  # rows of four doubles: a place that it has looked at, and the chance of a miss


class SearchState(SavedState):
    chances: OccupancyMap | None = saved("likelihood", None)
    goal: Point | None = saved("spot", None)
    chosen_at: float = saved("chosen_at", -math.inf)
    claims: list[tuple[Point, Point, Time]] = saved("claims", list)  # allies' places and goals
    looks: bytes = saved("untold", b"")  # as in `SearchCall`, since it last called

    def __post_init__(self) -> None:
        if len(self.looks) % _LOOK_BYTES:
            raise InputError("the search's untold are not rows of four doubles")
        rows = checks.table("untold", np.frombuffer(self.looks).reshape(-1, 4), 4)
        if not ((rows[:, 3] >= 0) & (rows[:, 3] <= 1)).all():
            raise InputError("the search's untold chances are out of range")


def _checked_map(name: str, map: Any) -> Map | None:
    if not isinstance(map, Map | None):
        hint = "such as keeneye.level_map(world)"
        raise InputError(f"{name} must be a keeneye.Map, {hint}, or None; not {type(map).__name__}")
    return map


class Search(Strict):
    """Chooses where a searcher should go next. It does no walking, and `Guard` uses one.

    The chance that the target is at each place spreads along the floor, and falls wherever the
    searcher or an ally has looked. Searchers who hear each other choose different ground.

    Args:
        map: The floor to search, usually `level_map(world)`. One that does not know its level
            learns from each percept. None gives it an empty `Map` at its first update.
    """

    map = Setting(_checked_map, doc="The floor to search.")
    _map: Map | None

    def __init__(self, map: Map | None = None) -> None:
        self.map, self._state = map, SearchState()

    def begin(self, position: ArrayLike, time: float, *, velocity: ArrayLike = (0, 0, 0)) -> None:
        """Starts anew, for a target that was at `position` at `time`, as a `Meter` gives them."""
        where = checks.triple("position", position), checks.triple("velocity", velocity)
        chances = OccupancyMap(*where, checks.number("time", time, -10 * LATEST, 10 * LATEST))
        self._state = SearchState(chances)

    def end(self) -> None:
        """Drops the search."""
        if self._state.chances is not None:
            self._state = SearchState()

    @property
    def goal(self) -> Triple | None:
        """What `update` last returned, unless that has been ruled out."""
        return self._state.goal

    @property
    def likelihood(self) -> tuple[Doubles, Doubles]:
        """Places (n, 3), and the target's probability (n,) at each. Empty outside a search."""
        if (held := self._state.chances) is None:
            return np.zeros((0, 3)), np.zeros(0)
        chances = held.by_place()
        return held.places[chances > 0], chances[chances > 0]

    def update(self, moment: Moment) -> Triple | None:
        """Takes in the moment's view and messages. Call it at least twice a second.

        Returns:
            The place for the feet to go to, or None if no place is left or it has not begun.
        """
        check_moment("update", moment)
        if self._state.chances is None:
            return None
        if self.map is None:
            self.map = Map(moment.build)
        if not self.map._knows_level:
            self.map.observe(moment.percept)
        self._hear(moment.messages, moment.time)
        goal, reach = self._state.goal, _AT_HAND * self.map.build.radius
        is_near = goal is not None and math.dist(goal, moment.position) <= reach
        if goal and is_near and not self.map._grid.is_barred(moment.position, goal):
            self.rule_out(goal)
        return self._choose(moment, moment.position)

    def rule_out(self, place: ArrayLike) -> None:
        """Gives up the ground round a place, such as a goal that the searcher cannot reach."""
        state, place = self._state, checks.triple("place", place)
        if state.chances is not None and self.map is not None:
            state.chances.rule_out(place, _CLOSE * self.map.build.radius)
            state.goal = None

    def tell(self, position: ArrayLike) -> tuple[object, ...]:
        """Messages for the allies in earshot: where it is going, and has looked since it last told.

        Args:
            position: Where the searcher's feet are.
        """
        state, position = self._state, checks.triple("position", position)
        if state.chances is None:
            return ()
        looks, state.looks = state.looks, b""
        return (SearchCall(position, state.goal, looks),)

    def to_data(self) -> dict[str, Any]:
        """Its state without the map, as `Mind.to_data` may hold it."""
        return self._state.to_data()

    def from_data(self, data: dict[str, Any]) -> None:
        """Takes back what `to_data` gave."""
        self._state = checked("search", data, SearchState)

    def _hear(self, messages: Iterable[object], time: float) -> None:
        state, calls = self._state, [each for each in messages if type(each) is SearchCall]
        if calls and state.chances is not None and self._map is not None:
            state.claims = [each for each in state.claims if time - each[2] <= _CLAIM_LASTS]
            state.claims += [(each.position, each.goal, time) for each in calls if each.goal]
            looks = np.frombuffer(bytearray().join([each.looks for each in calls]))
            state.chances.discount(self._map, looks.reshape(-1, 4))

    def _choose(self, moment: Moment, near: Triple) -> Triple | None:
        """The target starts on the side of any wall where `near` is."""
        state, map, time, own = self._state, self.map, moment.time, moment.position
        assert state.chances is not None
        assert map is not None
        state.chances.spread(map, time, near)
        looks = state.looks + state.chances.clear(moment, map).tobytes()
        state.looks = looks[-_MOST_LOOKS * _LOOK_BYTES :]
        if state.goal is None or time >= state.chosen_at + _RECHOOSE:
            claims = [each[:2] for each in state.claims if time - each[2] <= _CLAIM_LASTS]
            claims.sort(key=lambda claim: (math.dist(claim[1], own), claim))
            state.goal = state.chances.best(map, own, state.goal, claims[:_MOST_CLAIMS])
            state.chosen_at = time
        return state.goal

    def __repr__(self) -> str:
        return f"<Search of {len(self.likelihood[0])} places>"
