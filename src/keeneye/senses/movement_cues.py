"""Cues from what an eye's picture misses: the corner of the eye, its feet, things that move, and
what came and went between two looks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Record, Records
from keeneye.core.cached_property import lazy
from keeneye.geometry.mesh import is_unpainted
from keeneye.percepts.evidence import BY_SIGHT
from keeneye.percepts.kinds import Sought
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
from keeneye.senses.unrest import FAINTEST, Fans, FanSums, Onlookers, SeenChange, eyes_at, roles_in
from keeneye.spatial.frame import Frame

# Movement over a square degrees, at full contrast, has the strength `motion_gain` x this x sqrt(a).
_PULL = 2.5
_MOST_FOR_A_SPECK = 1.0  # all that a foe in the picture gives before it is recognised
_MOST_FOR_A_GLIMPSE = 3.5  # Something that has gone makes a watcher curious, and no more.
_SPACING = math.radians(0.8)  # between the rays at a small thing
_CROWD = math.cos(math.radians(20))


class Movers(NamedTuple):
    """What has moved since some eyes last looked, in the frames of `find_movers`."""

    rows: list[int]  # of those eyes
    interval: Interval | None
    snapshots: list[Snapshot]
    listed: Records


def movers_since(
    now: Snapshot, sought: Sought, eyes: Records, intervals: Sequence[Interval]
) -> list[Movers]:
    """For each interval that has any, and for the eyes that have no past."""
    groups: list[tuple[list[int], Interval | None]] = [(each.rows, each) for each in intervals]
    if sum([len(each.rows) for each in intervals]) < len(eyes):
        rest = set(range(len(eyes))).difference(*[each.rows for each in intervals])
        groups.append((sorted(rest), None))
    found, listed = [], np.empty(32, MOVER)
    for rows, interval in groups:
        snapshots = [now, now]
        if interval is not None:
            snapshots = [interval.earlier.snapshot, *[each.snapshot for each in interval.frames]]
        if len(snapshots) > 2 and snapshots[-1].frame is now.frame:
            snapshots.pop()
        snapshots.append(now)
        roles = [roles_in(each, sought) for each in snapshots]  # They must outlive the kernel.
        pairs = zip(snapshots, roles, strict=True)
        frames = np.array([(each.frame.tlas, own.address) for each, own in pairs])
        while (count := find_movers(frames, eyes, listed)) > len(listed):
            listed = np.empty(count, MOVER)
        if count:
            found.append(Movers(rows, interval, snapshots, listed[:count].copy()))
    return found


def movement_cues(onlookers: Onlookers, movers: list[Movers], jobs: Records) -> list[SeenChange]:
    """`jobs` has the eyes' judged targets."""
    search = _MoverSearch(onlookers, jobs)
    for each in movers:
        search.aim(each)
    return search.cues()


@dataclass(slots=True)
class _Seen:
    """One entity that one eye may have seen."""

    is_foe: bool
    pictured: float  # its stimulus in the eye's picture
    row: int = -1  # in the present frame, if it is going
    going: tuple[int, ...] = ()  # indices of fans
    underfoot: int | None = None
    # For each earlier frame: the eye then, its way and row, that frame, and the one it started in.
    passing: list[tuple[bytes, int, int, Snapshot, Snapshot]] = field(default_factory=list)


class _MoverSearch:
    def __init__(self, onlookers: Onlookers, jobs: Records) -> None:
        self._onlookers, self._jobs, self._fans = onlookers, jobs, Fans(onlookers)
        self._targets: dict[tuple[int, int], tuple[int, int, bool]] = {}  # by TLAS and row
        self._parts: list[object] = []  # to which those point
        self._seen: dict[tuple[int, int], _Seen] = {}  # by eye and id

    def aim(self, movers: Movers) -> None:
        """Notes which of these each eye may have seen."""
        onlookers, (rows, interval, snapshots, listed) = self._onlookers, movers
        numbers, periphery = listed["frame"].tolist(), onlookers.periphery.take(rows)
        for at in dict.fromkeys(numbers):
            first = numbers.index(at)
            own, then = listed[first : first + numbers.count(at)], snapshots[at]
            if interval is not None and at < len(snapshots) - 1:
                eyes = eyes_at(onlookers, interval, interval.frames[at - 1])
            else:
                eyes = onlookers.eyes.take(rows)
            marks, roles = np.empty((len(rows), len(own)), bool), roles_in(then, onlookers.sought)
            if pair_movers(then.frame.tlas, roles.table, eyes, periphery, own, marks):
                poses, size, found = eyes.tobytes(), eyes.itemsize, own.tolist()
                for index, which in np.argwhere(marks).tolist():
                    eye = poses[index * size : (index + 1) * size]
                    self._add(rows[index], eye, found[which], then, snapshots[at > 1])

    @lazy
    def _judged(self) -> dict[tuple[int, int], float]:
        """By eye and id, what a target gives in the picture, or inf if it is recognised."""
        jobs, ids = self._jobs, self._onlookers.snapshot.frame.ids
        given = np.where(jobs["recognized"], math.inf, jobs["stimuli"].sum(axis=1))
        keys = zip(jobs["eye"].tolist(), ids[jobs["row"]].tolist(), strict=True)
        return dict(zip(keys, given.tolist(), strict=True))

    def _add(
        self, row: int, eye: bytes, mover: tuple[int, ...], then: Snapshot, start: Snapshot
    ) -> None:
        _, at, entity, way, role, *_ = mover
        if (pictured := self._judged.get((row, entity), 0.0)) == math.inf:
            return
        if (seen := self._seen.get((row, entity))) is None:
            seen = self._seen[row, entity] = _Seen(role == ENEMY, pictured)
        if way == GOING:
            seen.row, seen.going = at, self._add_going(self._fans, row, eye, at, seen.is_foe)
        elif way == UNDERFOOT:
            frames = *_addresses(then.frame), 0, 0
            seen.underfoot = self._fans.add(row, eye, BELOW, frames, self._target(then, at))
        else:
            seen.passing.append((eye, way, at, then, start))

    def _add_going(
        self, fans: Fans, row: int, eye: bytes, at: int, is_figure: bool
    ) -> tuple[int, ...]:
        """Where it has just come to. A thing that goes straight away shows only where it was."""
        now = self._onlookers.snapshot
        earlier, target = now.earlier(MOTION_SECONDS), self._target(now, at)
        leading = *_addresses(now.frame), earlier.tlas, earlier.tlas
        if is_figure:
            return (fans.add(row, eye, SWEPT, leading, target),)
        trailing = *_addresses(earlier), now.frame.tlas, now.frame.tlas
        return (
            fans.add(row, eye, SWEPT, leading, target, spacing=_SPACING),
            fans.add(row, eye, SWEPT, trailing, target, spacing=_SPACING, follows=True),
        )

    def _target(self, snapshot: Snapshot, row: int) -> tuple[int, int, bool]:
        if (target := self._targets.get((snapshot.frame.tlas, row))) is None:
            identity, color = snapshot.identities[row], snapshot.frame.instances["color"][row, 0]
            self._parts.append(parts := parts_of(identity))
            target = row, parts.address, bool(color < 0 and is_unpainted(identity.mesh))
            self._targets[snapshot.frame.tlas, row] = target
        return target

    def cues(self) -> list[SeenChange]:
        """What shows now is not also looked for in earlier frames."""
        sums, cues, gone = self._fans.cast(), list[SeenChange](), []
        for (row, entity), seen in self._seen.items():
            count = len(cues)
            if seen.underfoot is not None and any(sums.pulls[seen.underfoot]):
                cues.append(self._underfoot(row, sums, seen.underfoot))
            cues += [self._going(row, seen, sums, e) for e in seen.going if any(sums.pulls[e])]
            if seen.passing and not seen.pictured and len(cues) == count:
                gone.append((row, entity, seen))
        return [each for each in (*cues, *self._glimpses(gone)) if each.strength >= FAINTEST]

    def _setting(self, row: int, name: str) -> float:
        table = self._onlookers.keenness
        value: float = table[name].item(row % len(table))
        return value

    def _underfoot(self, row: int, sums: FanSums, fan: int) -> SeenChange:
        patch = sums.tallies["body"][fan : fan + 1]
        share = counted_share(patch, np.array([self._setting(row, "threshold")]))
        return _cue(sums, fan, row, float(share[0] * patch["stimulus"][0]), None)

    def _going(self, row: int, seen: _Seen, sums: FanSums, fan: int) -> SeenChange:
        """A fan has one of the two edges. In the picture, a foe's movement only makes up what its
        stimulus lacks."""
        gain = math.sqrt(2) * _PULL * self._setting(row, "motion_gain")
        outside, inside = gain * sums.pulls[fan][0], gain * sums.pulls[fan][1]
        if seen.is_foe and inside:
            inside *= self._loneness(row, seen.row, sums.tallies[fan])
            most = min(self._setting(row, "recognition"), _MOST_FOR_A_SPECK)
            inside = max(min(inside, most) - seen.pictured, 0.0)
        return _cue(sums, fan, row, math.hypot(outside, inside), "movement")

    def _glimpses(self, gone: list[tuple[int, int, _Seen]]) -> Iterator[SeenChange]:
        """Each is judged in the frame where it showed most."""
        if not gone:
            return
        fans, now, aimed = Fans(self._onlookers), self._onlookers.snapshot, []
        for row, entity, seen in gone:
            own = []
            for eye, way, at, then, start in seen.passing:
                if way == PASSING:
                    frames = *_addresses(then.frame), start.frame.tlas, now.frame.tlas
                    own.append(fans.add(row, eye, SWEPT, frames, self._target(then, at)))
                elif len(back := np.flatnonzero(now.frame.ids == entity)):
                    frames = *_addresses(now.frame), then.frame.tlas, then.frame.tlas
                    own.append(fans.add(row, eye, SWEPT, frames, self._target(now, int(back[0]))))
            aimed.append((row, own))
        sums = fans.cast()
        for row, own in aimed:
            pull, best = max([(math.hypot(*sums.pulls[fan]), fan) for fan in own], default=(0, 0))
            if pull:
                strength = _PULL * self._setting(row, "motion_gain") * pull
                yield _cue(sums, best, row, min(strength, _MOST_FOR_A_GLIMPSE), "glimpse")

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
            self._add_going(fans, row, eye.tobytes(), other, True)
        own = float(tally["shadow"]["contrast"])
        return own / (own + math.fsum(fans.cast().tallies["shadow"]["contrast"].tolist()))


def _addresses(frame: Frame) -> tuple[int, int]:
    return frame.tlas, frame.lighting()


def _cue(sums: FanSums, fan: int, row: int, strength: float, tag: str | None) -> SeenChange:
    first, second = sums.pulls[fan]
    return SeenChange(row, strength, sums.places[fan][second > first], 0.0, BY_SIGHT, tag)
