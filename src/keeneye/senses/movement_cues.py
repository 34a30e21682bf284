"""Cues from what an eye's picture misses: the corner of the eye, its feet, things that move, and
what came and went between two looks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Record, Records
from keeneye.geometry.mesh import is_unpainted
from keeneye.percepts.evidence import BY_SIGHT
from keeneye.percepts.kinds import Sought
from keeneye.render.difference.contrast import PATCH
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


@dataclass
class _Seen:
    """One entity that one eye may have seen."""

    is_foe: bool
    row: int = -1  # in the present frame, if it is going
    going: list[int] = field(default_factory=list)  # indices of fans
    underfoot: int | None = None
    # For each earlier frame: the eye then, its way and row, that frame, and the one it started in.
    passing: list[tuple[Record, int, int, Snapshot, Snapshot]] = field(default_factory=list)


class _MoverSearch:
    def __init__(self, onlookers: Onlookers, jobs: Records) -> None:
        self._onlookers, self._jobs, self._fans = onlookers, jobs, Fans(onlookers)
        self._judged: dict[tuple[int, int], float] | None = None
        self._kept: list[object] = []  # what the fans point to
        self._seen: dict[tuple[int, int], _Seen] = {}  # by eye and id

    def aim(self, movers: Movers) -> None:
        """Notes which of these each eye may have seen."""
        onlookers, (rows, interval, snapshots, listed) = self._onlookers, movers
        numbers, periphery = listed["frame"].tolist(), onlookers.periphery.take(rows)
        for at in dict.fromkeys(numbers):
            first = numbers.index(at)
            own, snapshot = listed[first : first + numbers.count(at)], snapshots[at]
            if interval is not None and at < len(snapshots) - 1:
                eyes = eyes_at(onlookers, interval, interval.frames[at - 1])
            else:
                eyes = onlookers.eyes.take(rows)
            marks, roles = (
                np.empty((len(rows), len(own)), bool),
                roles_in(snapshot, onlookers.sought),
            )
            if pair_movers(snapshot.frame.tlas, roles.table, eyes, periphery, own, marks):
                for index, which in np.argwhere(marks).tolist():
                    self._add(rows[index], eyes[index], own[which], snapshot, snapshots[at > 1])

    def _add(self, row: int, eye: Record, mover: Record, then: Snapshot, start: Snapshot) -> None:
        _, at, entity, way, role, *_ = mover.item()
        if self._stimulus_of(row, entity) == math.inf:
            return
        seen = self._seen.setdefault((row, entity), _Seen(role == ENEMY))
        if way == GOING:
            seen.row, seen.going = at, self._add_going(self._fans, row, eye, at, not seen.is_foe)
        elif way == UNDERFOOT:
            frames = _addresses(then), (0, 0)
            seen.underfoot = self._fans.add(row, eye, BELOW, frames, self._target(then, at))
        else:
            seen.passing.append((eye, way, at, then, start))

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

    def cues(self) -> list[SeenChange]:
        """What shows now is not also looked for in earlier frames."""
        tallies, cues, gone = self._fans.cast(), list[SeenChange](), []
        shows = _showing(tallies)
        for (row, entity), seen in self._seen.items():
            pictured, count = self._stimulus_of(row, entity), len(cues)
            if seen.underfoot is not None and shows[seen.underfoot]:
                cues.append(self._underfoot(row, tallies, seen.underfoot))
            if shown := [each for each in seen.going if shows[each]]:
                strength = self._going(row, seen, tallies, pictured)
                cues.append(_cue(self._fans, tallies, shown[0], row, strength, "movement"))
            if seen.passing and not pictured and len(cues) == count:
                gone.append((row, entity, seen))
        return [each for each in (*cues, *self._glimpses(gone)) if each.strength >= FAINTEST]

    def _keenness(self, row: int) -> Record:
        return self._onlookers.keenness[row % len(self._onlookers.keenness)]

    def _underfoot(self, row: int, tallies: Records, fan: int) -> SeenChange:
        patch = tallies["body"][fan : fan + 1]
        share = counted_share(patch, np.array([self._keenness(row)["threshold"]]))
        return _cue(self._fans, tallies, fan, row, share[0] * patch["stimulus"][0], None)

    def _going(self, row: int, seen: _Seen, tallies: Records, pictured: float) -> float:
        """In the picture, a foe's movement only makes up what its stimulus lacks."""
        keenness, own = self._keenness(row), tallies.take(seen.going)
        gain = _PULL * keenness["motion_gain"]
        outside, inside = gain * _pull(own["body"]), gain * _pull(own["shadow"])
        if seen.is_foe and inside:
            inside *= self._loneness(row, seen.row, own[0])
            inside = max(min(inside, keenness["recognition"], _MOST_FOR_A_SPECK) - pictured, 0.0)
        return math.hypot(outside, inside)

    def _glimpses(self, gone: list[tuple[int, int, _Seen]]) -> Iterator[SeenChange]:
        """Each is judged in the frame where it showed most."""
        fans, now, aimed = Fans(self._onlookers), self._onlookers.snapshot, []
        for row, entity, seen in gone:
            own = []
            for eye, way, at, then, start in seen.passing:
                if way == PASSING:
                    frames = _addresses(then), (start.frame.tlas, now.frame.tlas)
                    own.append(fans.add(row, eye, SWEPT, frames, self._target(then, at)))
                elif len(back := np.flatnonzero(now.frame.ids == entity)):
                    frames = _addresses(now), (then.frame.tlas, then.frame.tlas)
                    own.append(fans.add(row, eye, SWEPT, frames, self._target(now, back[0])))
            aimed.append((row, own))
        tallies = fans.cast()
        shows = _showing(tallies)
        for row, own in aimed:
            if pulls := {fan: _pull(_patches(tallies[fan])) for fan in own if shows[fan]}:
                best = max(pulls, key=pulls.__getitem__)
                strength = _PULL * self._keenness(row)["motion_gain"] * pulls[best]
                yield _cue(fans, tallies, best, row, min(strength, _MOST_FOR_A_GLIMPSE), "glimpse")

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
    return np.frombuffer(tally["body"].tobytes() + tally["shadow"].tobytes(), PATCH)


def _showing(tallies: Records) -> list[int]:
    samples: list[int] = (tallies["body"]["samples"] + tallies["shadow"]["samples"]).tolist()
    return samples


def _cue(
    fans: Fans, tallies: Records, fan: int, row: int, strength: float, tag: str | None
) -> SeenChange:
    patch = max(tallies[fan]["body"], tallies[fan]["shadow"], key=lambda each: each["stimulus"])
    return SeenChange(row, float(strength), fans.middle_of(fan, patch), 0.0, BY_SIGHT, tag)


def _pull(patches: Records) -> float:
    """The root of their area, after weights and fall-off, times their mean contrast."""
    stimulus, contrast, area = (sum(patches[k].tolist()) for k in ("stimulus", "contrast", "area"))
    return math.sqrt(stimulus * contrast / area) if area else 0.0
