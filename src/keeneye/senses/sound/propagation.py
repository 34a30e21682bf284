"""The loudest route of each sound to each ear: straight through barriers, or round them.

The straight line is tried first, then a slight bend past a post or between bars, and then a flood
of the air, which serves all the ears of one sound.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from keeneye.core.arrays import Doubles, Ints, Record, Records, Triple
from keeneye.core.locking import Lock
from keeneye.jit.kernel import entry, i64, kernel, subroutine
from keeneye.jit.vec3 import cross3, minus3, plus3, scale3, triple_of, unit3
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.sound.barriers import NO_BARRIER, PANE, Barriers, BarrierSet, list_leaves
from keeneye.senses.sound.lattice import CELL, IS_FULL, Lattice, forget_boxes, new_lattice
from keeneye.senses.sound.tightening import length_of, opening_of, tighten
from keeneye.senses.sound.transmission import (
    CLEARANCE,
    CROSSING,
    MOST_CROSSINGS,
    Link,
    between,
    distance_between,
    is_clear,
    list_crossings,
    share_through,
    weight_of,
)
from keeneye.senses.sound.wavefront import (
    GOAL,
    PHASES_A_CELL,
    Flood,
    Wave,
    advance,
    begin,
    least_phases,
    link_to,
    new_flood,
    new_wave,
    nodes_round,
    put,
    reach_goals,
    stops_of,
    trace_back,
)
from keeneye.spatial.tlas import row_of, tlas_at

ROUTE = np.dtype(
    [
        *[(name, "i8") for name in ("ear", "sound")],  # rows of the arrays that were given
        ("length", "f8"),  # metres
        ("share", "f8"),  # of the sound's carry that its barriers leave
        ("weight", "f8"),  # of those
        ("position", "f8", 3),  # where the sound seems to be
        *[(name, "f8") for name in ("strength", "radius")],  # of its cue, which is made later
    ]
)

_HORIZON = 100.0  # metres: the longest path that is flooded for
_PHASES_A_METRE = PHASES_A_CELL / CELL
_MOST_PHASES = int(1.2 * _HORIZON * _PHASES_A_METRE)
# In the open, a flood that allows a long detour costs far more. So beyond a short flood, detours of
# these many phases are tried in turn. The last is 50 m.
_SHORT_FLOOD, _DETOURS = 128, (16, 56, 160)
_DODGES = 16
_WIDEST_DODGE = 0.5  # metres; or beyond the horizon, this share of the distance:
_WIDEST_FAR_DODGE = 0.25
_PROP = 1.05  # metres across a bottle or a radio, within which a sound is its own
_POST = 1.2  # metres along the line that a barrier may cover, if it is to be dodged
_LEAST_TILES, _MOST_TILES = 2**12, 2**16  # that are kept; a tile takes 0.8 kB, unless it is empty


class Voices(NamedTuple):
    """Ears and sounds, each as arrays with a row apiece."""

    ears: Doubles
    owners: Ints
    sources: Doubles
    reaches: Doubles  # metres within which each is heard in the open
    makers: Ints


class _Scratch(NamedTuple):
    wave: Wave
    crossings: Records
    goals: Records
    points: Doubles


class Air:
    """Finds routes in the snapshots of one world. It keeps only what can be worked out again."""

    def __init__(self) -> None:
        self._lock, self._barriers, self._lattice = Lock(), BarrierSet(), new_lattice(_LEAST_TILES)
        self._wave, self._is_prepared = new_wave(_LEAST_TILES), False
        self._crossings = np.empty(MOST_CROSSINGS + 1, CROSSING)
        self._points = np.empty((_MOST_PHASES + 16, 3))

    def __reduce__(self) -> tuple[Any, ...]:
        return Air, ()

    def prepare(self, snapshot: Snapshot) -> None:
        """Gathers a world's barriers on its first frame, so that its first sound need not."""
        if not self._is_prepared:
            with self._lock:
                self._follow(snapshot)

    def _follow(self, snapshot: Snapshot) -> None:
        if len(boxes := self._barriers.follow(snapshot)):
            forget_boxes(self._lattice, boxes)
        self._is_prepared = True

    def find_routes(
        self, snapshot: Snapshot, voices: Voices, routes: Records, muffling: float, rough: bool
    ) -> None:
        """Completes `routes`, which name ears and sounds, and are in the order of their sounds.

        With `rough`, only whether a sound is within its reach is right, and only to about a tenth.
        """
        goals = np.empty(len(routes), GOAL)
        with self._lock:
            self._follow(snapshot)
            done, is_fresh = 0, False
            while done < len(routes):
                scratch = _Scratch(self._wave, self._crossings, goals, self._points)
                work = self._barriers.barriers, self._lattice, scratch, voices
                count = _route(*work, routes[done:], muffling, rough)
                done, is_fresh = done + count, is_fresh and not count
                self._barriers.make_room()
                if self._lattice.counts[IS_FULL]:
                    is_fresh = self._make_room(is_fresh)

    def _make_room(self, is_fresh: bool) -> bool:
        """Enlarges or empties the lattice. It `is_fresh` if only the present sound has used it."""
        room = len(self._lattice.tiles)
        if room >= _MOST_TILES and not is_fresh:
            self._lattice = new_lattice(room)
            return True
        self._lattice, self._wave = (
            new_lattice(4 * room, self._lattice),
            new_wave(4 * room, self._wave),
        )
        return is_fresh


@kernel
def _offer(route: Record, length: float, weight: float, place: Triple, muffling: float) -> None:
    """Takes another way, if that is louder."""
    share = share_through(weight, muffling)
    if share * route["length"] > route["share"] * length:
        route["length"], route["share"], route["weight"] = length, share, weight
        route["position"][0], route["position"][1], route["position"][2] = place


@subroutine
def _offer_path(
    link: Link, points: Doubles, count: int, stops: int, route: Record, muffling: float
) -> float:
    """Tightens a path and offers it. Returns the weight of the doors and panes on it."""
    count, weight = tighten(link, points, count, stops), 0.0
    for index in range(1, count if stops != PANE else 0):
        a, b = triple_of(points[index - 1]), triple_of(points[index])
        weight += weight_of(link.crossings[: list_crossings(link, a, b, NO_BARRIER)])
    _offer(route, length_of(points[:count]), weight, opening_of(points[:count]), muffling)
    return weight


@subroutine
def _dodge(link: Link, share: float, widest: float, points: Doubles) -> bool:
    """Looks for a clear path with one bend, on a spiral round a point of the straight line."""
    way, pivot = unit3(minus3(link.source, link.ear)), between(link.ear, link.source, share)
    side = unit3(cross3(way, (0.0, 0.0, 1.0) if abs(way[2]) < 0.9 else (1.0, 0.0, 0.0)))
    up, x, y = cross3(side, way), 1.0, 0.0
    for number in range(1, _DODGES + 1):
        radius = widest * number / _DODGES
        bend = plus3(pivot, plus3(scale3(side, x * radius), scale3(up, y * radius)))
        if is_clear(link, link.ear, bend, PANE) and is_clear(link, bend, link.source, PANE):
            put(points, 0, link.ear)
            put(points, 1, bend)
            put(points, 2, link.source)
            return True
        x, y = -0.737369 * x - 0.675490 * y, 0.675490 * x - 0.737369 * y  # by the golden angle
    return False


@kernel
def _prop_round(barriers: Barriers, source: Triple, maker: int) -> int:
    """The id of the body that must not muffle a sound: a small prop that holds it, or its maker."""
    instances, least = tlas_at(barriers.tlas).instances, _PROP
    if len(instances) and instances[row_of(instances, maker)]["id"] == maker:
        return maker
    for index in range(list_leaves(barriers, source, (0.0, 0.0, 0.0), _PROP / 2)):
        instance = instances[barriers.leaves[index]["row"]]
        size, bounds = 0.0, instance["bounds"]
        for axis in range(3):
            is_within = bounds[axis] <= source[axis] <= bounds[axis + 3]
            size = max(size, bounds[axis + 3] - bounds[axis] if is_within else math.inf)
        if size < least:
            least, maker = size, i64(instance["id"])
    return maker


@kernel
def _link_from(barriers: Barriers, crossings: Records, source: Triple, maker: int) -> Link:
    """With no ear yet. A sound that lies on a floor is above it."""
    up, maker = (0.0, 0.0, CLEARANCE), _prop_round(barriers, source, maker)
    link = Link(barriers, crossings, source, source, 0, maker)
    for index in range(list_crossings(link, plus3(source, up), minus3(source, up), NO_BARRIER)):
        if crossings[index]["facing"] < -0.5:
            lifted = plus3(source, scale3(up, 3.0))
            return Link(barriers, crossings, lifted, lifted, 0, maker)
    return link


@kernel
def _seek(goal: Record, route: Record, reach: float, rough: bool) -> None:
    """Sets the last phase at which a path could be heard, and be louder than the route so far."""
    so_far = route["length"] / route["share"] if route["share"] else math.inf
    phases = min(reach, so_far, _HORIZON) * _PHASES_A_METRE
    goal["last"], goal["arrival"] = i64(phases if rough else 1.16 * phases + 6), -1
    if rough and so_far <= reach:
        goal["last"] = -1


@subroutine
def _try_lines(
    link: Link, source: Triple, route: Record, points: Doubles, muffling: float, reach: float
) -> bool:
    """Starts a route. Returns whether it is settled: clear, nearly so, or within `reach`."""
    count = list_crossings(link, link.ear, link.source, NO_BARRIER)
    first, last = link.crossings[0]["distance"], link.crossings[max(count - 1, 0)]["distance"]
    length, weight = distance_between(link.ear, source), weight_of(link.crossings[:count])
    route["length"], route["share"], route["weight"] = (
        length,
        share_through(weight, muffling),
        weight,
    )
    route["position"][0], route["position"][1], route["position"][2] = source
    if route["share"] == 1 or length <= reach * route["share"]:
        return True
    share = (first + last) / 2 / length
    is_dodged = last - first < _POST and _dodge(link, share, _WIDEST_DODGE, points)
    if length > 0.9 * _HORIZON and not is_dodged:
        is_dodged = _dodge(link, share, _WIDEST_FAR_DODGE * length, points)
    if is_dodged:
        _offer_path(link, points, 3, PANE, route, muffling)
    return is_dodged


@subroutine
def _is_shut_in(flood: Flood, goal: Record) -> bool:
    """Whether a flood from its ear dies out so soon that a short flood would have met it."""
    link = link_to(flood.link, goal)
    own = Flood(
        link, flood.lattice, flood.wave, flood.goals[:0], flood.layer, flood.low, flood.high
    )
    begin(own, link.ear, link.owner)
    phase, phases = 1, _SHORT_FLOOD // 2
    while phase < phases and advance(own, phase):
        phase += 1
    return phase < phases


@kernel
def _limit_of(flood: Flood, goal: Record, least: int, attempt: int, rough: bool) -> int:
    """The last phase of an attempt to reach a goal that is `least` phases away; or -1."""
    if goal["arrival"] >= 0 or goal["last"] < least:
        return -1
    if rough:  # Only a hail carries farther, and it is meant for those with little in the way.
        return i64(min(goal["last"], max(_SHORT_FLOOD, least + _DETOURS[0])))
    if attempt > 0 and goal["last"] <= max(_SHORT_FLOOD, least + _DETOURS[attempt - 1]):
        return -1
    if attempt == 2 and _is_shut_in(flood, goal):
        return -1
    return i64(min(goal["last"], max(_SHORT_FLOOD, least + _DETOURS[attempt])))


@subroutine
def _try_air(flood: Flood, routes: Records, points: Doubles, muffling: float, rough: bool) -> None:
    """Offers each goal's shortest path. A goal stays sought if that crosses a door or a pane."""
    goals, (low, high) = flood.goals, nodes_round(flood.link, flood.link.source, flood.link.maker)
    for attempt in range(1 if rough else len(_DETOURS)):
        waiting = 0
        for index in range(len(goals)):
            goal = goals[index]
            goal["limit"] = _limit_of(flood, goal, least_phases(low, high, goal), attempt, rough)
            waiting += goal["limit"] >= 0
        if waiting:
            reach_goals(flood)
        for index in range(len(goals)):
            goal = goals[index]
            if goal["limit"] < 0 or goal["arrival"] < 0:
                continue
            route, (count, doors) = routes[goal["route"]], trace_back(flood, goal, points)
            weight, link, stops = 1.0 * doors, link_to(flood.link, goal), stops_of(flood.layer)
            if count and rough:
                straight = distance_between(link.ear, link.source)
                length = max(goal["arrival"] / _PHASES_A_METRE, straight)
                _offer(route, length, weight, link.source, muffling)
            elif count:
                weight = _offer_path(link, points, count, stops, route, muffling)
            goal["last"] = goal["last"] if weight else -1


@entry
def _route(
    barriers: Barriers,
    lattice: Lattice,
    scratch: _Scratch,
    voices: Voices,
    routes: Records,
    muffling: float,
    rough: bool,
) -> int:
    """Returns how many routes are complete. It stops short at a sound that needs more memory."""
    start = 0
    while start < len(routes):
        sound, stop, count = routes[start]["sound"], start, 0
        source, reach = triple_of(voices.sources[sound]), voices.reaches[sound]
        link = _link_from(barriers, scratch.crossings, source, i64(voices.makers[sound]))
        while stop < len(routes) and routes[stop]["sound"] == sound:
            route, goal = routes[stop], scratch.goals[count]
            goal["ear"][0], goal["ear"][1], goal["ear"][2] = triple_of(voices.ears[route["ear"]])
            goal["owner"], goal["route"], stop = voices.owners[route["ear"]], stop, stop + 1
            own = link_to(link, goal)
            if not _try_lines(
                own, source, route, scratch.points, muffling, reach if rough else 0.0
            ):
                low, high = nodes_round(own, own.ear, own.owner)
                for axis in range(3):
                    goal["nodes"][axis], goal["nodes"][axis + 3] = low[axis], high[axis]
                count += 1
        # First through doors and panes, and then, for the paths that crossed any, round them.
        for layer in range(2):
            kept = 0
            for index in range(count):
                goal = scratch.goals[index]
                if not layer or (goal["arrival"] >= 0 and goal["last"] >= 0):
                    _seek(goal, routes[goal["route"]], reach, rough)
                    scratch.goals[kept] = goal
                    kept += 1
            count = kept
            if count:
                flood = new_flood(link, lattice, scratch.wave, scratch.goals[:count], layer)
                _try_air(flood, routes, scratch.points, muffling, rough)
        if lattice.counts[IS_FULL] or barriers.needed[0] > len(barriers.leaves):
            return start
        start = stop
    return start
