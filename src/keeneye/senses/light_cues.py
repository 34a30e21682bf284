"""Cues from changes of light, and the lamps that an eye can see to be lit or out.

A change is judged by shading what the eye sees twice: as the frame is, and with only those lights
put back. So a door that opens, or the shadow of a passer-by, makes no difference.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from keeneye.core.arrays import Bools, Record, Records
from keeneye.core.color import to_srgb
from keeneye.percepts.evidence import BY_LIGHT
from keeneye.percepts.kinds import Sought
from keeneye.percepts.sighting import LampSighting
from keeneye.render.queries.lamp_pools import FIXTURE, LIGHT_SIGHT, find_fixtures, find_pools
from keeneye.render.queries.movers import BYSTANDER, KEEPER, ROLE, ROLE_INTS
from keeneye.render.queries.ray_fans import RELIT
from keeneye.render.queries.wide_field import HIGHEST
from keeneye.scene.frame_log import Interval, LoggedFrame
from keeneye.scene.light_changes import AMBIENT, SKY, LightChange
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.targets import NO_PARTS
from keeneye.senses.unrest import FAINTEST, Fans, Onlookers, SeenChange, eyes_at, roles_in
from keeneye.spatial.frame import Frame
from keeneye.spatial.light_tables import LIGHT

_FINE, _COARSE = math.radians(1.0), math.radians(9.0)  # between rays: in a pool, and for bounces
_LOWEST = math.radians(75)  # below the axis, where a search of the whole field ends
# A beam is judged in the latest frame, and in each earlier one where it was this far from that.
_SWEEP, _STRIDE = math.radians(15), 1.0
_AT_THE_EYE = 0.7  # metres, within which a moving lamp is the watcher's own
_RADIUS = 1.0  # metres
_SAME_FIXTURE = 0.3  # metres


class LightNews(NamedTuple):
    """Changes that are judged together, for the eyes of an interval."""

    interval: Interval
    logged: LoggedFrame
    changes: list[LightChange]


def light_cues(onlookers: Onlookers, news: list[LightNews]) -> list[SeenChange]:
    """At most one cue for each eye from each beam, and one from all that was switched."""
    fans, aimed = Fans(onlookers), defaultdict(list)
    for interval, logged, changes in news:
        for row, fan in _aim(fans, onlookers, interval, logged, changes):
            aimed[row, changes[0].key if changes[0].moved else None].append(fan)
    (_, pulls, places), cues = fans.cast(), []
    for (row, beam), own in aimed.items():
        darker, brighter = (
            max([(pulls[e][side], places[e][side]) for e in own]) for side in (0, 1)
        )
        # A beam is where its pool has come to, and a light that came on and went off is a flash.
        is_brighter = brighter[0] >= FAINTEST and (beam is not None or brighter[0] > darker[0] / 2)
        tag = "beam" if beam is not None else "flash" if is_brighter else "lamp"
        if (strength := max(darker[0], brighter[0])) >= FAINTEST:
            place = (brighter if is_brighter else darker)[1]
            cues.append(SeenChange(row, strength, place, _RADIUS, BY_LIGHT, tag))
    return cues


def light_changes_in(intervals: Sequence[Interval], sought: Sought) -> list[LightNews]:
    """All that are not an ally's, less the frames in which a beam was much as it was later."""
    news = []
    for interval in intervals:
        judged: dict[Any, Record] = {}  # each beam's lamp, in the frame where it was last judged
        for logged in [each for each in interval.frames[:0:-1] if each.lights]:
            if sought not in logged.derived:
                logged.derived[sought] = _grouped(logged, sought)
            for changes in logged.derived[sought]:
                if (first := changes[0]).moved:
                    lamp = logged.snapshot.unbaked.lights[first.row]
                    if first.key in judged and _are_close(lamp, judged[first.key]):
                        continue
                    judged[first.key] = lamp
                news.append(LightNews(interval, logged, changes))
    return news


def _are_close(one: Record, other: Record) -> bool:
    is_near = math.dist(one["position"], other["position"]) < _STRIDE
    return is_near and math.dist(one["direction"], other["direction"]) < _SWEEP


def _grouped(logged: LoggedFrame, sought: Sought) -> list[list[LightChange]]:
    """Lamps that are switched at once are judged together, since each may be a small part."""
    snapshot, groups = logged.snapshot, defaultdict(list)
    ids, roles = snapshot.frame.ids, roles_in(snapshot, sought).table
    for change in logged.lights:
        row = int(ids.searchsorted(change.holder))
        if row < len(ids) and ids[row] == change.holder:
            if roles[ROLE_INTS * row + ROLE] <= BYSTANDER:
                continue
            change = change._replace(holder=int(roles[ROLE_INTS * row + KEEPER]) or change.holder)
        is_alone = change.moved or isinstance(change.key, int)
        groups[change.key if is_alone else (change.holder, _is_everywhere(change))].append(change)
    return list(groups.values())


def _is_everywhere(change: LightChange) -> bool:
    """Whether its light cannot be found by rays from a lamp."""
    if not isinstance(change.before, bytes):
        return change.key in (AMBIENT, SKY)
    lamp = np.frombuffer(change.before, LIGHT)[0]
    return bool(lamp["sun"] or not lamp["shadows"])


def _aim(
    fans: Fans,
    onlookers: Onlookers,
    interval: Interval,
    logged: LoggedFrame,
    changes: list[LightChange],
) -> Iterator[tuple[int, int]]:
    """Adds fans for the eyes that a group of changes may reach. Yields each eye and its fan."""
    snapshot, first = logged.snapshot, changes[0]
    frame, rows, eyes = snapshot.frame, interval.rows, eyes_at(onlookers, interval, logged)
    periphery, lamps = onlookers.periphery.take(rows), _lamps_of(snapshot, changes)
    glower = int(frame.ids.searchsorted(first.key)) if isinstance(first.key, int) else -1
    places = frame.instances["position"][glower : glower + 1] if glower >= 0 else lamps["position"]
    gaps = np.zeros(len(rows))
    if len(places) and not lamps["sun"].any():
        gaps = np.linalg.norm(eyes["position"][:, None] - places, axis=2).min(axis=1)
    wanted = ~((eyes["owner"] == first.holder) & (first.holder != 0))
    wanted &= ~((gaps < _AT_THE_EYE) & first.moved)
    widest = np.maximum(periphery, np.radians(eyes["fov"] / 2))
    field = np.stack([-widest, widest, 0 * widest - HIGHEST, 0 * widest + _LOWEST], axis=1)
    plans = []  # which eyes, the entity to aim at or else their windows, and the spacing
    near = wanted & (gaps < LIGHT_SIGHT)
    if _is_everywhere(first):
        plans.append((near, -1, field, _FINE))
    elif glower >= 0:
        plans.append((near, glower, field, _FINE))
    else:
        pools = np.tile([math.inf, -math.inf], (len(rows), 2))
        gain = 2.0**frame.environment.display.exposure
        find_pools(frame.tlas, lamps[lamps["power"].any(axis=1)], gain, eyes, periphery, pools)
        lit = wanted & (pools[:, 0] < pools[:, 1])
        limits = np.stack([widest, widest, *[0 * widest + math.pi / 2] * 2], axis=1)
        plans.append((lit, -1, pools.clip(-limits, limits), _FINE))
    if logged.bake and not (first.moved or _is_everywhere(first)):
        plans.append((near, -1, field, _COARSE))
    for chosen, entity, windows, spacing in plans:
        for index in np.flatnonzero(chosen).tolist():
            before = _put_back(logged, changes)
            frames = frame.tlas, frame.lighting(), before.tlas, before.lighting()
            eye, target = eyes[index].tobytes(), (entity, NO_PARTS.address, False)
            where = rows[index], eye, RELIT, frames, target
            yield rows[index], fans.add(*where, window=windows[index], spacing=spacing)


def _lamps_of(snapshot: Snapshot, changes: list[LightChange]) -> Records:
    """Each of those that are lamps, as it was and as it is. Of one that was only switched, the
    brighter is enough."""
    rows = []
    for change in changes:
        if isinstance(change.before, bytes):
            both = [np.frombuffer(change.before, LIGHT)]
            if change.row >= 0:
                both.append(snapshot.unbaked.lights[change.row : change.row + 1])
            rows += both if change.moved else [max(both, key=lambda each: each["power"].sum())]
    return np.frombuffer(bytearray().join([each.tobytes() for each in rows]), LIGHT)


def _put_back(logged: LoggedFrame, changes: list[LightChange]) -> Frame:
    """The frame as it would be without these changes. The logged frame keeps it alive."""
    key = tuple([change.key for change in changes])
    if (found := logged.derived.get(key)) is None:
        frame, environment = logged.snapshot.frame, logged.snapshot.unbaked
        instances = np.frombuffer(bytearray(frame.instances.tobytes()), frame.instances.dtype)
        lamps, size = bytearray(environment.lights.tobytes()), LIGHT.itemsize
        for source, _, _, row, before in changes:
            if source == AMBIENT:
                environment = environment._replace(ambient=before)
            elif source == SKY:
                environment = environment._replace(sky=before[0], sky_intensity=before[1])
            elif isinstance(source, int):
                instances["emission"][frame.ids.searchsorted(source)] = to_srgb(before)
            elif row < 0:
                lamps += before
            else:
                lamps[row * size : (row + 1) * size] = before
        environment = environment._replace(lights=np.frombuffer(lamps, LIGHT))
        found = Frame(instances, frame.shapes, environment, frame)
        if logged.bake:
            found.environment = logged.bake.applied(environment, logged.bake.changes_in(found))
        found = logged.derived.setdefault(key, found)
    put_back: Frame = found
    return put_back


def lamps_in_sight(
    snapshot: Snapshot, absent: Bools, eye: Records, periphery: float
) -> tuple[LampSighting, ...]:
    """`Percept.lamps`, for one `EYE` in an array, which leaves out the `absent` rows."""
    lamps = snapshot.unbaked.lights
    if not (len(lamps) or snapshot.unlit):
        return ()
    lamps = lamps[(lamps["sun"] == 0) & np.equal(snapshot.carriers, 0)]
    fixtures = np.zeros(len(lamps) + len(snapshot.unlit), FIXTURE)
    for name in FIXTURE.names or ():
        fixtures[name][: len(lamps)] = lamps[name]
    fixtures[len(lamps) :] = list(snapshot.unlit)
    fixtures["direction"][~fixtures["direction"].any(axis=1)] = 0, 0, -1
    seen = np.empty(len(fixtures), bool)
    find_fixtures(snapshot.frame.tlas, absent, eye, periphery, fixtures, seen)
    places = [tuple(each) for each in fixtures["position"][seen].tolist()]
    count = int(seen[: len(lamps)].sum())
    lit = dict.fromkeys(places[:count], True)
    for place in places[count:]:
        if all(math.dist(place, other) > _SAME_FIXTURE for other in lit):
            lit[place] = False
    here = eye["position"][0].tolist()
    nearest_first = sorted(lit, key=lambda place: (math.dist(place, here), place))
    return tuple([LampSighting(position=place, lit=lit[place]) for place in nearest_first])
