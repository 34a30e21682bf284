"""`Map`: where a character believes that it can walk, from its level and what it has seen."""

import math
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from keeneye.core import checks
from keeneye.core.arrays import Doubles
from keeneye.core.errors import InputError, suggest
from keeneye.core.settings import Strict
from keeneye.mind.navigation.grid import map_queries, voxels, walkable
from keeneye.mind.navigation.grid.level_shapes import LevelShapes, checked_shapes
from keeneye.mind.navigation.grid.shared_level import SharedLevel, shared_level
from keeneye.mind.navigation.grid.voxel_map import Route, VoxelMap
from keeneye.percepts.build import Build
from keeneye.percepts.percept import HasPercept, Percept, as_percept

__internal__ = ("Map._grid", "Map._knows_level", "Map._of_level", "Map._restored", "Map._saved")

State: TypeAlias = Literal["walkable", "unknown", "drop", "blocked"]
_STATES: tuple[State, ...] = ("walkable", "unknown", "unknown", "drop", "blocked")  # by footing
# The keys of a saved map's chunks, with the type and shape of one.
_CHUNKS: dict[str, tuple[type, tuple[int, ...]]] = {
    "places": (np.int32, (3,)),
    "planes": (np.uint32, (voxels.COLUMNS, voxels.PLANES)),
    "tops": (np.uint8, (voxels.COLUMNS, voxels.LAYERS)),
}


class Map(Strict):
    """Walkable, blocked and unknown space for one build, in any number of storeys.

    It starts empty, and `observe` fills it from the depth of level geometry. Entities with a kind
    are left to `Memory`; a `Navigator` adds those that it remembers. `level_map` gives one that
    knows a level from the start.

    Args:
        build: The body that the map is for. None means `Build()`.
    """

    def __init__(self, build: Build | None = None) -> None:
        if not isinstance(build, Build | None):
            raise InputError(f"build must be a keeneye.Build, not {type(build).__name__}")
        self._grid = VoxelMap(build or Build(), None)

    @classmethod
    def _of_level(cls, level: SharedLevel, *chunks: NDArray[Any]) -> "Map":
        map = cls.__new__(cls)
        map._grid = VoxelMap(level.build, level, *chunks)
        return map

    @property
    def _knows_level(self) -> bool:
        return self._grid.knows_level

    @property
    def build(self) -> Build:
        """The body that the map is for."""
        return self._grid.build

    @property
    def cell(self) -> float:
        """The width of a cell in metres, which is a third of the body's width."""
        return self._grid.cell

    def observe(self, percept: Percept | HasPercept) -> None:
        """Adds the surfaces that a percept or a view shows, and clears what it sees through."""
        self._grid.observe(as_percept(percept))

    def bump(self, point: ArrayLike) -> None:
        """Marks an unseen obstacle at `point`, at body height. Only walking there clears it."""
        self._grid.bump(checks.triple("point", point))

    def state(self, point: ArrayLike) -> State:
        """What is believed of standing with the feet within a step of `point`.

        Returns:
            "walkable", "blocked", "unknown", or "drop" where there is known to be no floor.
        """
        return _STATES[self._grid.kind_at(checks.triple("point", point))]

    def points(self, state: Literal["walkable", "blocked"] = "walkable") -> Doubles:
        """The points (n, 3) where the body could stand, or else the obstacles beside them.

        Of a known level over 2,048 cells square, it may give only those within 250 cells of where
        its navigator last stood.
        """
        if state not in ("walkable", "blocked"):
            hint = suggest(str(state), ["walkable", "blocked"])
            raise InputError(f"there are no points of the state {state!r}; {hint}")
        grid = self._grid
        if state == "walkable":
            floors = np.concatenate([grid.level_points(obstacles=False), grid.points(voxels.FLOOR)])
            return floors.compress(grid.classify(floors) == walkable.KNOWN, axis=0)
        solid = np.concatenate([grid.points(voxels.SOLID), grid.points(voxels.BUMPED)])
        in_the_way = np.empty(len(solid), bool)
        grid.read(map_queries.find_obstacles, solid, in_the_way)
        return np.concatenate([grid.level_points(obstacles=True), solid[in_the_way]])

    def route(
        self,
        start: ArrayLike,
        goal: ArrayLike | None = None,
        *,
        caution: float = 1.5,
        within: float = 0.5,
    ) -> Route | None:
        """The best path toward a goal, or None if there is none.

        Args:
            start: The position of the feet.
            goal: A position for the feet. With None, the path leads to the nearest unknown ground.
            caution: The cost of a metre of unknown ground, >= 1. At inf, any known path wins.
            within: Metres, >= 0, from the goal that will do if the body cannot stand on it.
        """
        return self._grid.route(
            checks.triple("start", start),
            None if goal is None else checks.triple("goal", goal),
            checks.number("caution", caution, 1, math.inf),
            checks.number("within", within, 0),
        ).route

    def _saved(self) -> dict[str, NDArray[Any]]:
        """The keys, and the order within "build", are those of docs/formats/saved-mind.md."""
        build = self.build
        sizes = np.array([build.radius, build.height, build.step, build.slope])
        level = {} if self._grid.level is None else self._grid.level.shapes._asdict()
        return {"build": sizes, **dict(zip(_CHUNKS, self._grid.chunks(), strict=True)), **level}

    @classmethod
    def _restored(cls, arrays: Mapping[str, NDArray[Any]]) -> "Map":
        has_level = not arrays.keys().isdisjoint(LevelShapes._fields)
        names = ["build", *_CHUNKS, *(LevelShapes._fields if has_level else ())]
        if set(arrays) != set(names):
            raise InputError(f"a map must have the arrays {', '.join(names)}")
        radius, height, step, slope = checks.numbers("a map's build", arrays["build"], 4)
        build = Build(radius=radius, height=height, step=step, slope=slope)
        places = arrays["places"]
        for name, (kind, shape) in _CHUNKS.items():
            if arrays[name].dtype != kind or arrays[name].shape != places.shape[:1] + shape:
                raise InputError(f"a map's {name} have the wrong type or shape")
        if len(np.unique(places, axis=0)) != len(places):
            raise InputError("a map has two chunks in one place")
        level = shared_level(build, checked_shapes(arrays)) if has_level else None
        restored = cls.__new__(cls)
        restored._grid = VoxelMap(build, level, *(arrays[name] for name in _CHUNKS))
        return restored

    def __reduce__(self) -> tuple[Any, ...]:
        if (level := self._grid.level) is None:
            return Map._restored, (self._saved(),)
        return Map._of_level, (level, *self._grid.chunks())  # One level is copied once, if at all.

    def __repr__(self) -> str:
        if self._grid.level is not None:
            return f"<Map of a level of {len(self._grid.level.shapes.faces):,} triangles>"
        floors = self._grid.count(voxels.FLOOR)
        return f"<Map of {floors * self.cell**2:,.0f} square metres of floor>"
