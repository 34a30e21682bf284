"""`VoxelMap`: owns the voxels of a `Map`, and calls the kernels that read and write them."""

import math
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from keeneye.core.arrays import Doubles, Ints, Triple, frozen_copy, read_only
from keeneye.core.errors import InputError
from keeneye.core.locking import Lock, locked
from keeneye.core.settings import immutable
from keeneye.jit.pinned import Pinned
from keeneye.jit.simd import LANES
from keeneye.mind.navigation.grid import (
    astar,
    integrate_depth,
    level_search,
    map_queries,
    voxelize,
    voxels,
    walkable,
)
from keeneye.mind.navigation.grid.region_search import CORNERED
from keeneye.mind.navigation.grid.search_nodes import PathQuery
from keeneye.mind.navigation.grid.shared_level import SharedLevel
from keeneye.mind.navigation.grid.string_pulling import straightened
from keeneye.mind.navigation.grid.voxels import BUMPED, REBUMPED, Voxels
from keeneye.percepts.build import Build
from keeneye.percepts.eye import rows_of
from keeneye.percepts.percept import Percept
from keeneye.spatial.tlas import INSTANCE

NO_CROWD = np.zeros((0, 6))
_DEVIATIONS = 3  # of noise, within which a depth is taken to lie
_MOST_CAUTION = 1e3  # stands for infinity, so that unknown paths can still be compared
# Cells. Voxelizing an object takes time and memory in proportion to its surface.
LARGEST_OBJECT = 128  # along its longest side; a larger one is mapped from depth, like the level
_OBJECT_RANGE = 128  # from where the character has been; a little farther than depth is mapped
_AREA_MARGIN = 16  # by which that area grows at a time
_TILES_IN_SIGHT = 4  # to each side of an eye: farther than depth is mapped
_NONE_MISSED = np.zeros(1, np.int64).data
_ALTERED = "a percept must come, unaltered, from perceive or View.percept"
_UNKNOWN = frozenset([b"?"])


@immutable
@dataclass(frozen=True, eq=False)
class Route:
    """A path across a map, as `Map.route` returns it.

    Attributes:
        points: Positions (n, 3) for the feet, about a cell apart.
        reaches: Whether it ends at the goal. If not, it ends in unknown ground that may lead there,
            or is only the first part of a very long way.
        known: Whether all the ground on it has been seen, apart from small gaps.
    """

    points: Doubles
    reaches: bool
    known: bool

    @property
    def length(self) -> float:
        """Its horizontal length in metres."""
        return float(np.hypot(*np.diff(self.points[:, :2], axis=0).T).sum())


class Plan(NamedTuple):
    route: Route | None
    work: int  # nodes visited, and on a known level cells walked
    cornered: bool = False  # on a known level, whether hardly a step leads away from the start


class VoxelMap:
    """Starts as a copy of `chunks`, which are the places, planes and tops of `Voxels`, if given.

    With a `level`, the voxels are its own changes to that. A `trusted` argument is the plane of
    bumps that count as obstacles: BUMPED, or only REBUMPED.
    """

    def __init__(self, build: Build, level: SharedLevel | None, *chunks: NDArray[Any]) -> None:
        self.build, self.level, self.knows_level = build, level, level is not None
        if level is None:
            self._scale, self._lock, self._missed = voxels.scale_of(build), Lock(), _NONE_MISSED
        else:
            self._scale, self._lock, self._missed = level.scale, level.lock, level.missed
        self.cell = self._scale.cell
        if level is not None and not (chunks and len(chunks[0])):
            self._hold(level.unchanged)  # It has no room, so the first mark replaces it.
        else:
            self._copy(chunks or voxels.no_chunks())
        # The instances that were last given, and those of them that are in the voxels. Of chunks
        # that were given, that is unknown.
        self._objects, self._voxelized = (b"?", _UNKNOWN) if chunks else (b"", frozenset[bytes]())
        self._area: list[float] = []  # west, south, east and north of where the character has been
        self._openings_found = not chunks  # whether they are as the voxels now have them
        self._feet: Triple = (0.0, 0.0, 0.0)  # where it last stood

    def _hold(self, pinned: Pinned[Voxels]) -> None:
        self._voxels, self._address, self._counts = (
            pinned,
            pinned.address,
            pinned.arrays.counts.data,
        )

    def _copy(self, chunks: tuple[NDArray[Any], ...]) -> None:
        header = voxels.NO_LEVEL if self.level is None else self.level.header
        room = len(chunks[0]) // 2 + (1 if self.knows_level else 64)
        self._hold(voxels.pinned_voxels(self._scale, header, room, *chunks))

    def prepare(self, feet: Triple) -> None:
        """Builds the level's tiles round a place now, so that the first plans there are quick."""
        if self.level is not None:
            with self._lock:
                self.level.build_tiles(self.level.tiles_near(*feet[:2], _TILES_IN_SIGHT))

    def chunks(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        held, count = self._voxels.arrays, self._counts[voxels.CHUNKS]
        return held.places[:count], held.planes[:count], held.tops[:count]

    def plane(self, plane: int) -> NDArray[np.uint32]:
        """A view of its bits, with a word for each column of each chunk."""
        return self.chunks()[1][:, :, plane]

    def count(self, plane: int) -> int:
        """How many voxels a plane has."""
        return int(np.bitwise_count(self.plane(plane)).sum())

    def has_bumps(self, plane: int = BUMPED) -> bool:
        return self._counts[plane] > 0

    def read(self, kernel: Callable[..., Any], *arguments: Any) -> Any:
        """Calls a kernel that takes the address of the voxels first, and adds no chunk.

        It is called again for as long as it meets tiles of the level that were not yet built.
        """
        with self._lock:
            result, first = kernel(self._address, *arguments), True
            while self._missed[0] and self.level is not None:
                self.level.build_missed(may_drop=first)
                result, first = kernel(self._address, *arguments), False
            return result

    def _write(self, kernel: Callable[..., Any], *arguments: Any) -> Any:
        """Calls a kernel that marks voxels; again, with more room, if it ran out."""
        with self._lock:
            result, self._openings_found = self.read(kernel, *arguments), False
            while self._counts[voxels.FULL]:
                self._counts[voxels.FULL] = 0
                self._copy(self.chunks())
                result = self.read(kernel, *arguments)
            return result

    def observe(self, percept: Percept, as_level: Container[int] = ()) -> None:
        """Integrates the depth of level geometry, and of the objects with the ids `as_level`."""
        width, height = percept.eye.size
        if not percept.depth.shape == percept.ids.shape == (height, width):
            raise InputError(_ALTERED)
        # Both are contiguous and read-only, so that the kernel is compiled for one type of array.
        typed: Any = map(np.ascontiguousarray, (percept.depth, percept.ids), (np.float32, np.int32))
        objects = np.array([key for key in percept._columns()[0] if key not in as_level], np.int32)
        depth, level = np.empty((height, width), np.float32), np.empty((height, width), bool)
        integrate_depth.sort_pixels(*map(read_only, typed), objects, depth, level)  # type: ignore[call-arg]
        if len(blank := np.flatnonzero(percept.ids == 0)):  # Only there does the light matter.
            try:
                depth.ravel()[blank[~percept._readable_at(blank).astype(bool)]] = 0
            except IndexError:
                raise InputError(_ALTERED) from None
        rays = np.empty((3, height, -(-width // LANES) * LANES), np.float32)
        noise = _DEVIATIONS * percept._attachments.depth_noise
        image = rows_of([percept.eye]), depth, level, rays, noise
        if self.level is None:
            self._write(
                integrate_depth.integrate, *image, integrate_depth.CLEARS | integrate_depth.ADDS
            )
            return
        with self._lock:
            self.prepare(percept.eye.position)
            # Each stage gives the same result however often it runs out of room.
            self._write(integrate_depth.integrate, *image, integrate_depth.CLEARS)
            self._write(integrate_depth.integrate, *image, integrate_depth.ADDS)

    def bump(self, point: Triple, again: bool = False) -> None:
        self._write(map_queries.bump, point, again)

    def clear_bumps(self, point: Triple, height: float = 0.0) -> None:
        if self.read(map_queries.clear_bumps, point, height) and self.knows_level:
            self._recount()

    def _recount(self) -> None:
        self.read(voxels.recount)
        self._openings_found = False

    def stand_at(self, feet: Triple) -> None:
        """A body stands here, so there is floor, and whatever it once bumped into has gone.

        On a known level no floor is marked: a body may overhang an edge, or stand on an object.
        """
        self._feet = feet
        if not self.knows_level:
            self._write(map_queries.mark_floor, *feet)
        if self._counts[BUMPED] or self._counts[REBUMPED]:
            self.clear_bumps(feet, self.build.height)

    @locked
    def erase(self, plane: int) -> None:
        if plane not in (BUMPED, REBUMPED) or self.has_bumps(plane):
            self.plane(plane)[:] = 0
            self._counts[plane] = 0
            if self.knows_level:
                self._recount()

    def set_objects(self, instances: bytes, feet: Triple) -> None:
        """Replaces the voxelized objects by these instances, whose shapes must be alive.

        Large ones are left out. So, unless the level is known, are those far from anywhere that the
        character has been.
        """
        if (not self.knows_level and self._grow_area(*feet[:2])) or instances != self._objects:
            self._voxelize(instances)

    @locked
    def _voxelize(self, instances: bytes) -> None:
        low, high = np.frombuffer(instances, INSTANCE)["bounds"].reshape(-1, 2, 3).swapaxes(0, 1)
        fits = (high - low).max(axis=1) <= LARGEST_OBJECT * self.cell
        if area := self._area:
            gaps = np.maximum(low[:, :2] - area[2:], area[:2] - high[:, :2]).max(axis=1)
            fits &= gaps <= _OBJECT_RANGE * self.cell
        starts = np.flatnonzero(fits) * INSTANCE.itemsize
        wanted = [instances[start : start + INSTANCE.itemsize] for start in starts.tolist()]
        if not self._voxelized.issubset(wanted):
            self.erase(voxels.OBJECT)
            self._voxelized = frozenset()
        fresh = bytearray().join(each for each in wanted if each not in self._voxelized)
        self._write(voxelize.stamp, np.frombuffer(fresh, INSTANCE))
        self._objects, self._voxelized = instances, frozenset(wanted)

    def _grow_area(self, x: float, y: float) -> bool:
        """Whether the area had to grow to hold this point. It starts as the known floor."""
        area = self._area
        if area and area[0] <= x <= area[2] and area[1] <= y <= area[3]:
            return False
        corners = np.reshape(area, (-1, 2)) if area else self.points(voxels.FLOOR)[:, :2]
        around = np.add((x, y), np.array([[-1], [1]]) * _AREA_MARGIN * self.cell)
        corners = np.concatenate([corners, around])
        self._area = [*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()]
        return True

    def classify(self, points: ArrayLike, trusted: int = BUMPED, as_path: bool = False) -> Ints:
        """The kind of ground, as in `walkable`, for feet at each of `points` (n, 3)."""
        kinds = np.empty(len(points := np.array(points, np.float64, order="C")), np.int32)
        self.read(map_queries.classify, points, trusted, as_path, kinds)
        return kinds

    def is_barred(self, start: Triple, end: Triple) -> bool:
        """Whether an obstructed column lies between feet at `start` and at `end`."""
        return bool(self.read(map_queries.count_barriers, start, end))

    def kind_at(self, point: Triple, trusted: int = BUMPED) -> int:
        """As `classify`, for one point."""
        kind: int = self.read(map_queries.kind_at, *point, trusted)
        return kind

    def last_known_along(self, start: Triple, end: Triple, points: int) -> Triple:
        """Of so many points from `start` to `end`, the last before any that is not known ground."""
        point: Triple = self.read(map_queries.last_known_along, start, end, points)
        return point

    @locked
    def points(self, plane: int) -> Doubles:
        """The tops (n, 3) of a plane's voxels."""
        points = np.empty((self.count(plane), 3))
        self.read(map_queries.list_voxels, plane, points)
        return points

    @locked
    def level_points(self, obstacles: bool) -> Doubles:
        """The floors (n, 3) of the level, or its obstacles. Of a large one, only those nearby."""
        if self.level is None:
            return np.zeros((0, 3))
        self.level.build_tiles(places := self.level.tiles_to_list(*self._feet[:2]))
        tiles = np.array(places, np.int64).reshape(-1, 2)
        points = np.empty(
            (self.read(map_queries.list_level, tiles, obstacles, np.empty((0, 3))), 3)
        )
        self.read(map_queries.list_level, tiles, obstacles, points)
        return points

    def route(
        self,
        start: Triple,
        goal: Triple | None,
        caution: float,
        within: float,
        crowd: Doubles = NO_CROWD,
        trusted: int = BUMPED,
    ) -> Plan:
        """As `Map.route`. On a known level, a negative `within` asks for the nearest place."""
        if not self.knows_level:
            with self._lock:
                return self._route_by_cells(start, goal, caution, within, crowd, trusted)
        if goal is None:
            return Plan(None, 0)
        if not self._openings_found:
            with self._lock:
                self.read(map_queries.find_openings)
                self._openings_found = True
        ending, points, work = self.read(level_search.plan, start, goal, within, trusted, crowd)
        if ending <= astar.NONE:
            return Plan(None, work, ending == CORNERED)
        return Plan(Route(frozen_copy(points), ending == astar.ARRIVES, True), work)

    def _route_by_cells(
        self,
        start: Triple,
        goal: Triple | None,
        caution: float,
        within: float,
        crowd: Doubles,
        trusted: int,
    ) -> Plan:
        caution, has_goal = min(caution, _MOST_CAUTION), goal is not None
        query = PathQuery(start, goal or start, has_goal, within, caution, trusted, crowd)
        ending, places, work = self.read(astar.search, query)
        if ending == astar.NONE:
            return Plan(None, work)
        places[0] = start
        if goal is not None and math.dist(places[-1, :2], goal[:2]) <= 0.75 * self.cell:
            places = np.concatenate([places[: max(len(places) - 1, 1)], places[-1:]])
            places[-1, :2] = goal[:2]
        points = self.read(straightened, trusted, crowd, places)
        unseen = np.flatnonzero(self.classify(points, trusted, as_path=True)[1:] != walkable.KNOWN)
        known = not (unseen[astar.GAP :] - unseen[: -astar.GAP] == astar.GAP).any()
        return Plan(Route(frozen_copy(points), ending == astar.ARRIVES, known), work)

    def enclosure(self, start: Triple, goal: Triple, within: float) -> float:
        """If `goal` is seen to be enclosed, metres from it to the enclosure's edge; else inf."""
        query = PathQuery(start, goal, True, within, 1.0, REBUMPED, NO_CROWD)
        return float(self.read(astar.enclosure, query))

    def passing_place(
        self, start: Triple, other: Triple, crowd: Doubles, people: Doubles
    ) -> Doubles:
        """The path (n, 3) to a place that lets someone at `other` pass; or no rows."""
        query = PathQuery(start, other, True, 0.0, 1.0, BUMPED, crowd)
        places: Doubles = self.read(astar.passing_place, query, people)
        if len(places) > 1:
            places[0] = start
            places = self.read(straightened, BUMPED, crowd, places)
        return places
