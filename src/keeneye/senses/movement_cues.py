"""Cues from what an eye's picture misses: the corner of the eye, its feet, things that move, and
what came and went between two looks."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from keeneye.core.arrays import Record, Records
from keeneye.geometry.mesh import is_unpainted
from keeneye.percepts.evidence import BY_SIGHT
from keeneye.render.difference.stimulus import counted_share
from keeneye.render.queries.movers import (
    BYSTANDER,
    ENEMY,
    GOING,
    MOVER,
    PASSING,
    ROLE,
    ROLE_INTS,
    UNDERFOOT,
    find_movers,
    pair_movers,
)
from keeneye.render.queries.ray_fans import BELOW, SWEPT
from keeneye.scene.frame_log import Interval
from keeneye.scene.snapshot import Snapshot
from keeneye.senses.diff_stages import MOTION_SECONDS
from keeneye.senses.targets import parts_of
from keeneye.senses.unrest import FAINTEST, Fans, Onlookers, SeenChange, eyes_at, roles_in

# Movement draws the eye by its width rather than its area, so it fades slowly with distance: a
# patch of a square degrees at full contrast has the strength `motion_gain` x this x sqrt(a).
_PULL = 2.5
_MOST_FOR_A_SPECK = 1.0  # all that a foe in the picture gives before it is recognised
_MOST_FOR_A_GLIMPSE = 3.5  # Something that has gone makes a watcher curious, and no more.
_CROWD = math.cos(math.radians(20))


@dataclass
class _Seen:
    """The indices of the fans from one eye at one entity."""

    is_foe: bool
    row: int = -1  # in the present frame, if it is going
    going: list[int] = field(default_factory=list)
    passing: list[int] = field(default_factory=list)
    underfoot: int | None = None


def movement_cues(
    onlookers: Onlookers, intervals: Sequence[Interval | list[int]], jobs: Records
) -> list[SeenChange]:
    """`intervals` covers the eyes, with a list of rows for those that have no past. `jobs` has
    their judged targets."""
    search = _MoverSearch(onlookers, jobs)
    for interval in intervals:
        search.aim(interval)
    return list(search.cues()) if search.seen else []


class _MoverSearch:
    def __init__(self, onlookers: Onlookers, jobs: Records) -> None:
        self._onlookers, self._jobs, self._fans = onlookers, jobs, Fans(onlookers)
        self._judged: dict[tuple[int, int], float] | None = None
        self._kept: list[object] = []  # what the fans point to
        self.seen: dict[tuple[int, int], _Seen] = {}  # by eye and id

    def aim(self, interval: Interval | list[int]) -> None:
        """Adds the fans of these eyes."""
        onlookers, logged = self._onlookers, []
        now, rows = onlookers.snapshot, interval if isinstance(interval, list) else interval.rows
        if isinstance(interval, Interval):
            logged = [interval.earlier, *interval.frames]
            if len(logged) > 2 and logged[-1].snapshot.frame is now.frame:
                logged.pop()
        snapshots = [*([each.snapshot for each in logged] or [now, now]), now]
        roles = [roles_in(each, onlookers.sought) for each in snapshots]
        frames = np.array(
            [(s.frame.tlas, r.address) for s, r in zip(snapshots, roles, strict=True)]
        )
        movers = np.empty(32, MOVER)
        while (count := find_movers(frames, movers)) > len(movers):
            movers = np.empty(count, MOVER)
        if not count:
            return
        numbers, periphery = movers["frame"][:count].tolist(), onlookers.periphery.take(rows)
        for at in dict.fromkeys(numbers):
            first = numbers.index(at)
            own, snapshot = movers[first : first + numbers.count(at)], snapshots[at]
            if isinstance(interval, Interval) and at < len(logged):
                eyes = eyes_at(onlookers, interval, logged[at])
            else:
                eyes = onlookers.eyes if len(rows) == len(onlookers.eyes) else onlookers.eyes[rows]
            marks = np.empty((len(rows), len(own)), bool)
            if pair_movers(snapshot.frame.tlas, roles[at].table, eyes, periphery, own, marks):
                for index, which in np.argwhere(marks).tolist():
                    self._add(rows[index], eyes[index], own[which], snapshot, snapshots[at > 1])

    def _add(self, row: int, eye: Record, mover: Record, then: Snapshot, start: Snapshot) -> None:
        """`then` has the mover, and `start` is where the interval that it is passing in began."""
        _, at, entity, way, role, *_ = mover.item()
        if self._stimulus_of(row, entity) == math.inf:
            return
        now, seen = (
            self._onlookers.snapshot,
            self.seen.setdefault((row, entity), _Seen(role == ENEMY)),
        )
        if way == GOING:
            seen.row, seen.going = at, self._add_going(self._fans, row, eye, at, not seen.is_foe)
        elif way == UNDERFOOT:
            frames = _addresses(now), (0, 0)
            seen.underfoot = self._fans.add(row, eye, BELOW, frames, self._target(now, at))
        elif way == PASSING:
            frames = _addresses(then), (start.frame.tlas, now.frame.tlas)
            seen.passing.append(self._fans.add(row, eye, SWEPT, frames, self._target(then, at)))
        elif len(back := np.flatnonzero(now.frame.ids == entity)):
            frames, target = (_addresses(now), (then.frame.tlas,) * 2), self._target(now, back[0])
            seen.passing.append(self._fans.add(row, eye, SWEPT, frames, target))

    def _add_going(self, fans: Fans, row: int, eye: Record, at: int, trails: bool) -> list[int]:
        """Where it has just come to, and where it has just left. For a figure those are alike."""
        now = self._onlookers.snapshot
        earlier, target = now.earlier(MOTION_SECONDS), self._target(now, at)
        lead = fans.add(row, eye, SWEPT, (_addresses(now), (earlier.tlas,) * 2), target)
        if not trails:
            return [lead, lead]
        frames = (earlier.tlas, earlier.lighting()), (now.frame.tlas,) * 2
        return [lead, fans.add(row, eye, SWEPT, frames, target, follows=True)]

    def _target(self, snapshot: Snapshot, row: int) -> tuple[int, int, bool]:
        identity = snapshot.identities[row]
        self._kept.append(parts := parts_of(identity))
        is_plain = snapshot.frame.instances["color"][row, 0] < 0 and is_unpainted(identity.mesh)
        return row, parts.address, is_plain

    def _stimulus_of(self, row: int, entity: int) -> float:
        """What a target gives in an eye's picture, or inf if it is recognised."""
        if self._judged is None:
            jobs, ids = self._jobs, self._onlookers.snapshot.frame.ids
            given = np.where(jobs["recognized"], math.inf, jobs["stimuli"].sum(axis=1))
            keys = zip(jobs["eye"].tolist(), ids[jobs["row"]].tolist(), strict=True)
            self._judged = dict(zip(keys, given.tolist(), strict=True))
        return self._judged.get((row, entity), 0.0)

    def cues(self) -> Iterator[SeenChange]:
        fans, table = self._fans, self._onlookers.keenness
        tallies = fans.cast()
        shows = (tallies["body"]["samples"] + tallies["shadow"]["samples"]).tolist()
        for (row, entity), seen in self.seen.items():
            keenness, found = table[row % len(table)], defaultdict(float)
            gain, pictured = _PULL * keenness["motion_gain"], self._stimulus_of(row, entity)
            if seen.underfoot is not None and shows[seen.underfoot]:
                patch = tallies["body"][seen.underfoot : seen.underfoot + 1]
                share = counted_share(patch, np.array([keenness["threshold"]]))[0]
                found[None, seen.underfoot] = share * patch["stimulus"][0]
            if any(shows[each] for each in seen.going):
                outside, inside = (_pull(tallies[name][seen.going]) for name in ("body", "shadow"))
                outside, inside = gain * outside, gain * inside
                if seen.is_foe and inside:
                    inside *= self._loneness(row, seen.row, tallies[seen.going[0]])
                    most = min(keenness["recognition"], _MOST_FOR_A_SPECK)
                    inside = max(min(inside, most) - pictured, 0.0)
                shown = next(each for each in seen.going if shows[each])
                found["movement", shown] = math.hypot(outside, inside)
            elif not (found or pictured) and (shown := [e for e in seen.passing if shows[e]]):
                pulls = [_pull(_patches(tallies[each])) for each in shown]
                best = shown[pulls.index(max(pulls))]
                found["glimpse", best] = min(gain * max(pulls), _MOST_FOR_A_GLIMPSE)
            for (tag, fan), strength in found.items():
                if strength >= FAINTEST:
                    patch = max(_patches(tallies[fan]), key=lambda each: each["stimulus"])
                    place = fans.middle_of(fan, patch)
                    yield SeenChange(row, float(strength), place, 0.0, BY_SIGHT, tag)

    def _loneness(self, row: int, mover: int, tally: Record) -> float:
        """A foe's share of the movement of the bystanders that the eye sees near it."""
        onlookers = self._onlookers
        instances, eye = onlookers.snapshot.frame.instances, onlookers.eyes[row]
        roles = roles_in(onlookers.snapshot, onlookers.sought).table[ROLE::ROLE_INTS]
        ways = (instances["bounds"][:, :3] + instances["bounds"][:, 3:]) / 2 - eye["position"]
        lengths = np.linalg.norm(ways, axis=1)
        near = (ways @ ways[mover] > _CROWD * lengths * lengths[mover]) & (roles == BYSTANDER)
        near &= instances["velocity"].any(axis=1) & (instances["id"] != eye["owner"])
        if not near.any():
            return 1.0
        fans = Fans(onlookers)
        for other in np.flatnonzero(near).tolist():
            self._add_going(fans, row, eye, other, False)
        own = float(tally["shadow"]["contrast"])
        return own / (own + math.fsum(fans.cast()["shadow"]["contrast"].tolist()))


def _addresses(snapshot: Snapshot) -> tuple[int, int]:
    return snapshot.frame.tlas, snapshot.frame.lighting()


def _patches(tally: Record) -> Records:
    return np.array([tally["body"], tally["shadow"]])


def _pull(patches: Records) -> float:
    """The root of their area, after weights and fall-off, times their mean contrast."""
    stimulus, contrast, area = (sum(patches[k].tolist()) for k in ("stimulus", "contrast", "area"))
    return math.sqrt(stimulus * contrast / area) if area else 0.0
