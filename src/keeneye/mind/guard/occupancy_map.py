"""An occupancy map: where a target that was lost from sight may be, on the guard's own map.

The target is modelled as a persistent random walk. Each place holds the probability that it is
there and moving in each of eight directions, or hiding. Unlike diffusion, it spreads at its speed.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from keeneye.core import checks
from keeneye.core.arrays import Bools, Doubles, Floats, Ints, Longs, Records, Triple, read_only
from keeneye.core.errors import InputError
from keeneye.jit.kernel import entry, f64, i64, kernel
from keeneye.jit.vec3 import dot3, minus3, scale3, triple_of
from keeneye.mind.guard.destination import floor_under
from keeneye.mind.guard.search_floor import (
    MOST_PLACES,
    STRIDE,
    WAYS,
    SearchFloor,
    carry_over,
    find_places,
    flooded,
)
from keeneye.mind.guard.sight_lines import pixel_of
from keeneye.mind.navigation.grid.map_queries import barriers_between
from keeneye.mind.navigation.grid.voxels import voxels_at
from keeneye.mind.navigation.map import Map
from keeneye.mind.navigation.state import Point
from keeneye.mind.storage.schema import SavedState, Time, saved
from keeneye.percepts.eye import rows_of
from keeneye.percepts.moment import Moment
from keeneye.render.camera import camera_of

_SLOWEST, _FASTEST = 1.4, 10.0  # metres a second, that the target is taken to go
_STRAIGHT = 2.5  # metres between its turns, on average
_RUNS, _HIDES = 6.0, 12.0  # seconds that each lasts, on average
_HID_AT_ONCE = 0.1  # the chance that the target hid where it was lost
_HEADING_BIAS = 2.5  # The target is e^(2 x this) times likelier to go on than to go back.
_REBUILD = 1.0  # seconds, after which the floor is taken again from a map that is learnt by sight
# A search that starts late catches up over several thoughts. Work is counted in places stepped.
_WORK_A_SECOND, _LEAST_WORK, _LINKING = 12_000, 1500, 25
_LONGEST_LOOK = 0.6  # seconds for which one percept counts
_BESIDE = 0.25  # the share of a neighbour's score that one visit also gains
_DETOUR = 5.0  # metres of walking that halve a place's score
_KEEP_GOAL = 0.4  # of the best score, above which the guard keeps the goal that it has
# A place that an ally is nearer to keeps this share of its score, and one on its way far less.
_THEIR_SIDE, _THEIR_WAY = 0.15, 0.005
_LANE = 4.0  # metres from an ally's way, at which that has worn off to a third
_WORTH_TELLING = 0.9  # the chance of a miss, under which a look is told to allies

HIDING = WAYS  # the last column of the chances
_NEGLIGIBLE = 1e-12
_UNLIKELY = 1e-6  # a chance that is not worth a look, until the others have been cleared

_CLEARING = 10.0  # a second: the rate at which a close, lit, open place is ruled out
_LIT_RANGE, _DARK_RANGE = 10.0, 1.0  # metres at which that rate has halved
_ARM = 0.5  # of the guard's height: a place so near is ruled out without a look
_SHIN, _CHEST = 0.08, 0.45  # of that height, on someone who crouches


class OccupancyMap(SavedState):
    """The chances sum to 1, or to 0 if no place is left."""

    origin: Point = saved("origin")  # where the target was last sensed
    velocity: Point = saved("velocity")
    lost_at: Time = saved("lost_at")
    # The places that the target has had time to cross.
    steps: Annotated[int, msgspec.Meta(ge=0, le=2**53)] = saved("steps", 0)
    rebuilt_at: float = saved("surveyed_at", -math.inf)
    looked_at: float = saved("looked_at", math.inf)
    # These three are a `SearchFloor`.
    places: Any = saved("places", lambda: np.zeros((0, 3)))
    links: Any = saved("links", lambda: np.zeros((0, WAYS), np.int32))
    depths: Any = saved("depths", lambda: np.zeros(0, np.int32))
    chances: Any = saved("chances", lambda: _no_chances(0))
    # How many places have their links. With 0, any places are single cells, as version 1 had them.
    linked: Annotated[int, msgspec.Meta(ge=0)] = saved("linked", 0)
    spread_at: float = saved("spread_at", math.inf)

    def __post_init__(self) -> None:
        """The arrays may come from a file, and the kernels follow `links` unchecked."""
        self.places = np.array(checks.table("places", self.places, 3))
        count = len(self.places)
        self.links = _checked("links", self.links, np.int32, (count, WAYS), -1, count - 1)
        self.depths = _checked("depths", self.depths, np.int32, (count,), 0, count)
        self.chances = _checked("chances", self.chances, np.float32, (count, WAYS + 1), 0, 2)
        if self.linked and not self.linked <= count <= MOST_PLACES:
            raise InputError("the search's linked is out of range")

    @property
    def speed(self) -> float:
        """At least a walk, since a target that crept while it was seen may not go on creeping."""
        return min(max(math.hypot(*self.velocity[:2]), _SLOWEST), _FASTEST)

    def by_place(self) -> Doubles:
        """The chance of each of `places`."""
        chances: Doubles = self.chances.sum(axis=1, dtype=np.float64)
        return chances

    def spread(self, map: Map, time: float, near: Triple) -> None:
        """Moves the target on to `time`. It starts on the side of any wall where `near` is."""
        seconds, grows = STRIDE * map.cell / self.speed, map._knows_level
        if not self.linked:
            self.steps //= STRIDE
        if not self.linked or (not grows and time >= self.rebuilt_at + _REBUILD):
            depth = self.steps if grows else (time + _REBUILD - self.lost_at) / seconds + 1
            self._rebuild(map, time, near, int(min(max(depth, 0), MOST_PLACES)))
        work = max(_WORK_A_SECOND * min(time - self.spread_at, _REBUILD), _LEAST_WORK)
        self.spread_at = time
        while work > 0 and self.steps + 1 <= (time - self.lost_at) / seconds + 1e-9:
            self.steps += 1
            if grows and self.linked < len(self.places):
                work -= _LINKING * self._grow(map)
            per_second = self.speed / _STRAIGHT / 2, 1 / _RUNS, 1 / _HIDES
            out, rates = _no_chances(len(self.places)), [min(r * seconds, 0.3) for r in per_second]
            spread_once(self.links, self.chances, WalkRates(*rates), out)
            self.chances, work = out, work - max(len(out), _LINKING)

    def clear(self, moment: Moment, map: Map) -> Doubles:
        """Lowers the chances where the guard is looking and does not see the target.

        Returns rows (n, 4) of a place, and the chance of having missed the target there.
        """
        percept, count = moment.percept, 2 * len(self.places)
        seconds = min(max(moment.time - self.looked_at, 0.0), _LONGEST_LOOK)
        self.looked_at = moment.time
        depth = read_only(np.ascontiguousarray(percept.depth, np.float32))
        body = moment.position, moment.build.height
        pixels, samples = np.empty(count, np.int64), np.empty((count, 3), np.float32)
        seen, touched = map._grid.read(
            _look, rows_of([percept.eye]), depth, *body, self.places, self.chances, pixels, samples
        )
        readable = np.array(percept._readable_at(pixels[:seen]) if seen else (), np.bool_)
        clearness = np.where(readable, samples[:seen, 1], samples[:seen, 2]).astype(np.float64)
        looked = np.concatenate([samples[:seen, 0], samples[count - touched :, 0]]).astype(np.int64)
        misses = np.zeros(seen + touched)
        misses[:seen] = np.exp(-_CLEARING * seconds / 2 * clearness)
        _scale_places(looked, misses, self.chances)
        told = misses < _WORTH_TELLING
        return np.column_stack([self.places[looked[told]], misses[told]])

    def discount(self, map: Map, looks: Doubles) -> None:
        """Lowers the chances by what an ally's `clear` returned."""
        if len(looks) and len(self.places):
            found = np.empty(len(looks), np.int64)
            map._grid.read(find_places, self.places, looks, found)
            _scale_places(found, looks[:, 3].copy(), self.chances)

    def rule_out(self, place: Triple, radius: float) -> None:
        """Clears a place that the guard has been to, or cannot reach, as far as any wall."""
        if count := len(self.places):
            _rule_out(
                self.places,
                self.links,
                self.chances,
                place,
                radius,
                np.empty(count, np.int32),
                np.zeros(count, np.bool_),
            )

    def best(
        self,
        map: Map,
        own: Triple,
        chosen: Triple | None,
        claims: Sequence[tuple[Triple, Triple]] = (),
    ) -> Triple | None:
        """The place with the best chance for its distance, or `chosen` if nearly as good.

        `claims` are the positions and goals of allies, whose ground is left to them.
        """
        if not self.chances.any() and (front := self.depths == self.steps).any():
            # All that it had time to reach is clear, so it was faster than the guard thought.
            self.chances[front, :WAYS] = 1 / (WAYS * front.sum())
        arrays = self.places, self.links, self.chances, np.empty(len(self.places))
        ways = np.array(claims, np.float64).reshape(-1, 6)
        best, share = _best(*arrays, ways, own, chosen or own, STRIDE * map.cell)
        if best < 0:
            return None
        x, y, z = self.places[best].tolist()
        return chosen if chosen is not None and share >= _KEEP_GOAL else (x, y, z)

    def _floor(self) -> SearchFloor:
        return SearchFloor(self.places, self.links, self.depths)

    def _grow(self, map: Map) -> int:
        """Links the places that the next step can reach, and returns how many they are."""
        before, depth = self.linked, min(self.steps, int(self.depths[self.linked]))
        floor, self.linked = map._grid.read(flooded, self._floor(), before, depth)
        self.places, self.links, self.depths = floor
        self.chances = np.concatenate(
            [self.chances, _no_chances(len(self.places) - len(self.chances))]
        )
        return int(self.linked - before)

    def _rebuild(self, map: Map, time: float, near: Triple, depth: int) -> None:
        """Takes the floor from the map again. A place that proves out of reach loses its chance."""
        origin = np.array([floor_under(map, self.origin, near)])
        floor = SearchFloor(origin, np.zeros((1, WAYS), np.int32), np.zeros(1, np.int32))
        floor, self.linked = map._grid.read(flooded, floor, 0, depth)
        chances = _no_chances(len(floor.places))
        map._grid.read(carry_over, self._floor(), self.chances, floor, chances)
        if not chances.any():  # This is the first time, or the floor was not where it was assumed.
            chances[0], self.steps = _first_chances(self.velocity), 0
        self.places, self.links, self.depths = floor
        self.chances, self.rebuilt_at = chances / chances.sum(), time


def _no_chances(cells: int) -> Floats:
    return np.zeros((cells, WAYS + 1), np.float32)


def _first_chances(velocity: Triple) -> list[float]:
    """The faster the target went, up to a walk, the likelier that it kept its heading."""
    bias = _HEADING_BIAS * min(math.hypot(*velocity[:2]) / _SLOWEST, 1.0)
    heading = math.atan2(velocity[1], velocity[0])
    ways = [way * math.tau / WAYS for way in range(WAYS)]
    weights = [math.exp(bias * math.cos(way - heading)) for way in ways]
    return [*((1 - _HID_AT_ONCE) * each / sum(weights) for each in weights), _HID_AT_ONCE]


def _checked(
    name: str, array: Any, kind: type, shape: tuple[int, ...], low: int, high: int
) -> NDArray[Any]:
    if not isinstance(array, np.ndarray) or (array.dtype, array.shape) != (kind, shape):
        raise InputError(f"the search's {name} have the wrong type or shape")
    if not ((low <= array) & (array <= high)).all():
        raise InputError(f"the search's {name} are out of range")
    return np.array(array, order="C")


class WalkRates(NamedTuple):
    """The chance of each in one step."""

    veering: float  # by 45 degrees, to each side
    stopping: float
    starting: float


@kernel
def _cross(links: Ints, out: Floats, cell: int, way: int, chance: float) -> None:
    """A diagonal is longer than a step, so only a share gets across it."""
    moved = chance * math.sqrt(0.5) if way & 1 else chance
    out[links[cell, way], way] += moved
    out[cell, way] += chance - moved


@kernel
def _run(links: Ints, out: Floats, cell: int, way: int, chance: float) -> None:
    """At a wall the target turns as little as it can, to either side alike."""
    # WAYS is a power of two, so `& WAYS - 1` wraps a direction round.
    if links[cell, way] >= 0:
        _cross(links, out, cell, way, chance)
        return
    for turn in range(1, WAYS // 2 + 1):
        left, right = (way + turn) & WAYS - 1, (way - turn) & WAYS - 1
        if links[cell, left] >= 0 or links[cell, right] >= 0:
            _cross(links, out, cell, left if links[cell, left] >= 0 else right, chance / 2)
            _cross(links, out, cell, right if links[cell, right] >= 0 else left, chance / 2)
            return
    out[cell, HIDING] += chance


@kernel
def _running(chances: Floats, cell: int) -> float:
    total = 0.0
    for way in range(WAYS):
        total += chances[cell, way]
    return total


@entry
def spread_once(links: Ints, chances: Floats, rates: WalkRates, out: Floats) -> None:
    """Adds to `out` the chances after the time that the target takes to cross one place."""
    for cell in range(len(links)):
        running, hiding = _running(chances, cell), f64(chances[cell, HIDING])
        if running + hiding < _NEGLIGIBLE:
            continue
        out[cell, HIDING] += running * rates.stopping + hiding * (1 - rates.starting)
        for way in range(WAYS):
            beside = chances[cell, (way + 1) & WAYS - 1] + chances[cell, (way - 1) & WAYS - 1]
            chance = chances[cell, way] * (1 - 2 * rates.veering) + beside * rates.veering
            chance = chance * (1 - rates.stopping) + hiding * rates.starting / WAYS
            _run(links, out, cell, way, chance)


@kernel
def _chance_of(chances: Floats, place: int) -> float:
    return _running(chances, place) + f64(chances[place, HIDING])


@kernel
def _scale(chances: Floats, place: int, factor: float) -> None:
    for way in range(WAYS + 1):
        chances[place, way] *= factor


@kernel
def _rescale(chances: Floats) -> None:
    total = 0.0
    for place in range(len(chances)):
        total += _chance_of(chances, place)
    for place in range(len(chances)):
        _scale(chances, place, 1 / total if total > 1e-20 else 0.0)


@kernel
def _squared_distance(places: Doubles, place: int, point: Triple) -> float:
    apart = minus3(triple_of(places[place]), point)
    return dot3(apart, apart)


@kernel
def _nearest(places: Doubles, point: Triple) -> int:
    nearest, least = 0, np.inf
    for place in range(len(places)):
        if _squared_distance(places, place, point) < least:
            nearest, least = place, _squared_distance(places, place, point)
    return nearest


@entry
def _rule_out(
    places: Doubles,
    links: Ints,
    chances: Floats,
    point: Triple,
    radius: float,
    queue: Ints,
    found: Bools,
) -> None:
    queue[0], at, end = _nearest(places, point), 0, 1
    found[queue[0]] = True
    while at < end:
        place, at = i64(queue[at]), at + 1
        if _squared_distance(places, place, point) <= radius**2:
            chances[place] = 0
            for other in links[place]:
                if other >= 0 and not found[other]:
                    queue[end], found[other], end = other, True, end + 1
    _rescale(chances)


@kernel
def _gain(links: Ints, scores: Doubles, place: int) -> float:
    gain = f64(scores[place])
    for other in links[place]:
        if other >= 0 and other != place:
            gain += _BESIDE * scores[other]
    return gain


@kernel
def _share_left(claims: Doubles, own: Triple, place: Triple) -> float:
    """How much of a place's worth the allies leave to this searcher.

    Of two with the same goal, only the farther gives way. Otherwise both would turn back.
    """
    share, mine = 1.0, minus3(place, own)
    for claim in claims:
        start, goal = triple_of(claim), triple_of(claim[3:])
        way, offset, to_goal = minus3(goal, start), minus3(place, start), minus3(goal, own)
        left = _THEIR_SIDE if dot3(offset, offset) < dot3(mine, mine) else 1.0
        if dot3(way, way) < dot3(to_goal, to_goal):
            along = min(max(dot3(offset, way) / max(dot3(way, way), 1e-9), 0.5), 1.0)
            aside = minus3(offset, scale3(way, along))
            left *= 1 - (1 - _THEIR_WAY) * math.exp(-dot3(aside, aside) / _LANE**2)
        share = min(share, left)
    return share


@entry
def _best(
    places: Doubles,
    links: Ints,
    chances: Floats,
    scores: Doubles,
    claims: Doubles,
    own: Triple,
    chosen: Triple,
    side: float,
) -> tuple[int, float]:
    """The best place or -1, and the share of its gain that a visit to `chosen` has."""
    for place in range(len(places)):
        scores[place] = _chance_of(chances, place) / (
            _DETOUR + math.sqrt(_squared_distance(places, place, own))
        )
        if scores[place] > 0:
            scores[place] *= _share_left(claims, own, triple_of(places[place]))
    best, most = -1, 0.0
    for place in range(len(places)):
        if scores[place] > 0 and _gain(links, scores, place) > most:
            best, most = place, _gain(links, scores, place)
    kept = _nearest(places, chosen)
    if best < 0 or _squared_distance(places, kept, chosen) > side**2:
        return best, 0.0
    return best, _gain(links, scores, kept) / most


@entry
def _look(
    address: int,
    eye: Records,
    depth: Floats,
    feet: Triple,
    height: float,
    places: Doubles,
    chances: Floats,
    pixels: Longs,
    samples: Floats,
) -> tuple[int, int]:
    """Returns how many shins and chests would be in view, and how many places are within reach.

    For each of the former, `samples` has its place and how well it is made out, from 0 to 1, in
    light and in darkness. The latter are in the last rows.
    """
    voxels, camera, seen, touched = voxels_at(address), camera_of(eye[0]), 0, 0
    for place in range(len(places)):
        x, y, z = triple_of(places[place])
        near = _squared_distance(places, place, feet) <= (_ARM * height) ** 2
        if near and not barriers_between(voxels, feet, (x, y, z)):
            touched += 1
            samples[len(samples) - touched, 0] = place
        elif _chance_of(chances, place) > _UNLIKELY:
            for share in (_SHIN, _CHEST):
                point = x, y, z + share * height
                pixel, has_depth = pixel_of(camera, depth, point, height / 8)
                if pixel >= 0:
                    offset = minus3(point, camera.position)
                    pixels[seen], samples[seen, 0] = pixel, place
                    samples[seen, 1] = 1 / (1 + dot3(offset, offset) / _LIT_RANGE**2)
                    # In the dark, an endless depth does not tell that nothing is between.
                    samples[seen, 2] = has_depth / (1 + dot3(offset, offset) / _DARK_RANGE**2)
                    seen += 1
    return seen, touched


@entry
def _scale_places(places: Longs, factors: Doubles, chances: Floats) -> None:
    """Scales the chance of each of `places` that is not -1, and makes the sum 1 again."""
    for at in range(len(places)):
        if places[at] >= 0:
            _scale(chances, places[at], factors[at])
    _rescale(chances)
