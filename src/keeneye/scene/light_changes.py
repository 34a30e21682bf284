"""Follows a world's lights from frame to frame, and tells true changes from flicker and drift.

This needs no eye: a lamp that dims by a tenth dims by a tenth wherever its light falls.
"""

import copy
import math
import struct
from collections import deque
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from keeneye.core.arrays import Triple
from keeneye.core.color import to_linear
from keeneye.geometry.texture import Texture
from keeneye.percepts.kinds import FALLEN
from keeneye.scene.lights import shining
from keeneye.scene.snapshot import Snapshot
from keeneye.spatial.frame import Frame
from keeneye.spatial.light_tables import LIGHT, Environment

AMBIENT, SKY = "ambient", "sky"  # the keys of those sources. That of a glowing entity is its id.

# A source has been switched when it differs from its usual power by this share of the greater,
# as flicker never does, and by this share of its recent peak, as the end of a slow fade never does.
_SWITCH, _OF_PEAK = 0.62, 0.12
_USUAL_SECONDS, _PEAK_SECONDS = 0.3, 30.0  # over which those two are kept
# A lamp is on the move when it has shifted or turned this much in so many seconds.
_SWAY, _TILT, _TRAIL_SECONDS = 0.25, math.radians(4), 0.6
_SAME_LAMP = 1.5  # metres between a light that is removed and one that is added in its place
_IN_HAND = 0.5  # metres from a figure's box
_POWER, _POWER_AT = struct.Struct("=3d"), LIGHT.fields["power"][1]  # type: ignore[index]
_DARK: Triple = (0.0, 0.0, 0.0)


class LightChange(NamedTuple):
    """One source of light that has been switched in a frame, or is on the move."""

    key: Hashable  # the same for as long as the source lasts
    moved: bool
    holder: int  # the id of whoever carries it or seems to, or 0
    row: int  # among the frame's lamps; -1 if it is out, or is no lamp
    before: Any  # a lamp's `LIGHT` as bytes, a glow's or the ambient's power, or the sky's settings


class _PowerTrack:
    """The recent power of one source."""

    def __init__(self, power: Triple, time: float, is_new: bool) -> None:
        self.power = self.usual = _DARK if is_new else power
        self.peak, self.time, self.samples = sum(self.power), time, 1

    def switched(self, power: Triple, time: float) -> Triple | None:
        """Takes the present power. If that is a switch, it returns the usual power until now."""
        if power == self.power:
            return None
        seconds, self.samples = time - self.time, self.samples + 1
        kept = min(math.exp(-seconds / _USUAL_SECONDS), 1 - 1 / max(self.samples - 1, 1))
        red, green, blue = (p + (u - p) * kept for u, p in zip(self.usual, self.power, strict=True))
        self.usual = usual = red, green, blue
        self.peak = max(self.peak * math.exp(-seconds / _PEAK_SECONDS), sum(self.power))
        self.power, self.time = power, time
        step = sum(abs(p - u) for p, u in zip(power, usual, strict=True))
        if step <= max(_SWITCH * max(sum(power), sum(usual)), _OF_PEAK * self.peak):
            return None
        self.usual, self.samples = power, 1
        return usual


class _LampPose(NamedTuple):
    position: Triple
    direction: Triple
    row: bytes  # of `LIGHT`
    carrier: int


class _LampTrack(_PowerTrack):
    def __init__(self, key: int, pose: _LampPose, power: Triple, time: float, is_new: bool) -> None:
        super().__init__(power, time, is_new)
        self.key, self.pose = ("lamp", key), pose
        self.trail: deque[tuple[float, _LampPose]] = deque()  # its poses, and when it left each
        self.is_fixed = not is_new  # neither moved, nor lit in someone's hand

    def moved_from(self, pose: _LampPose, time: float) -> _LampPose | None:
        """Takes the present pose. If the lamp is on the move, it returns an earlier one."""
        last, self.pose = self.pose, pose
        if last[:2] == pose[:2]:
            return None
        self.trail.append((time, last))
        while self.trail[0][0] < time - _TRAIL_SECONDS:
            self.trail.popleft()
        old = self.trail[0][1]
        turned = math.dist(old.direction, pose.direction) > _TILT
        return old if turned or math.dist(old.position, pose.position) > _SWAY else None

    def holder_of_change(self, snapshot: Snapshot, has_moved: bool) -> int:
        """Whose light it is, or 0. A lamp on a wall is not held by whoever stands beside it."""
        holder = self.pose.carrier
        if not holder and (has_moved or not self.is_fixed):
            holder = _figure_at(snapshot, self.pose.position)
        self.is_fixed = not (has_moved or holder)
        return holder


class LightTracker:
    """Give it each frame in turn, while holding the table's lock."""

    def __init__(self) -> None:
        self._lamps: dict[Any, _LampTrack] = {}  # by light
        self._others: dict[Hashable, _PowerTrack] = {}
        self._count = 0
        self._last: Snapshot | None = None

    def changes_in(self, snapshot: Snapshot, time: float) -> list[LightChange]:
        """There are none in the first frame, nor in the one that brings the level."""
        if self._last is not None and _has_no_level(self._last) and not _has_no_level(snapshot):
            self._lamps, self._others, self._last = {}, {}, None
        last, environment, changes = self._last, snapshot.unbaked, []
        if last is None or environment is not last.unbaked:
            changes += self._lamp_changes(snapshot, time)
            if last is None or _surround(environment) != _surround(last.unbaked):
                changes += self._surround_changes(environment, (last or snapshot).unbaked, time)
        if last is not None and snapshot.glow_edits != last.glow_edits:
            changes += self._glow_changes(snapshot.frame, last.frame, time)
        self._last = snapshot
        return changes

    def __deepcopy__(self, memo: Any) -> "LightTracker":
        twin = LightTracker()
        twin._lamps, twin._others = copy.deepcopy((self._lamps, self._others), memo)
        twin._count, twin._last = self._count, self._last
        return twin

    def _lamp_changes(self, snapshot: Snapshot, time: float) -> list[LightChange]:
        table, old, changes = snapshot.unbaked.lights, self._lamps, []
        lights, size = shining(snapshot.lighting[3], snapshot.lighting[6]), LIGHT.itemsize
        rows = table.tobytes()
        self._lamps = {light: old.pop(light) for light in lights if light in old}
        columns = (map(tuple, table[name].tolist()) for name in ("position", "direction", "power"))
        listed = zip(lights, *columns, snapshot.carriers, table["sun"].tolist(), strict=True)
        for row, (light, position, direction, power, carrier, is_sun) in enumerate(listed):
            own, track = rows[row * size : (row + 1) * size], self._lamps.get(light)
            if track and track.pose.row == own:
                continue
            pose = _LampPose(position, direction, own, carrier)
            if track is None:
                track = self._lamps[light] = _replaced(old, pose) or self._new(pose, power, time)
            earlier, usual = track.moved_from(pose, time), track.switched(power, time)
            if usual is not None or (earlier and not is_sun):
                before = _with_power((earlier or pose).row, power if usual is None else usual)
                holder = 0 if is_sun else track.holder_of_change(snapshot, earlier is not None)
                changes.append(LightChange(track.key, usual is None, holder, row, before))
        for track in old.values():
            if (usual := track.switched(_DARK, time)) is not None:
                own = track.pose.row
                is_sun = np.frombuffer(own, LIGHT)["sun"].item()
                holder = 0 if is_sun else track.holder_of_change(snapshot, False)
                changes.append(LightChange(track.key, False, holder, -1, _with_power(own, usual)))
        return changes

    def _new(self, pose: _LampPose, power: Triple, time: float) -> _LampTrack:
        self._count += 1
        return _LampTrack(self._count, pose, power, time, self._last is not None)

    def _surround_changes(
        self, now: Environment, then: Environment, time: float
    ) -> list[LightChange]:
        color = np.ones(3) if isinstance(now.sky, Texture) else to_linear(now.sky)
        glare, changes = tuple((color * now.sky_intensity).tolist()), []
        for key, power in ((AMBIENT, now.ambient), (SKY, glare)):
            source = self._others.setdefault(key, _PowerTrack(power, time, False))
            if (usual := source.switched(power, time)) is not None:
                before = usual if key == AMBIENT else (then.sky, then.sky_intensity)
                changes.append(LightChange(key, False, 0, -1, before))
        return changes

    def _glow_changes(self, now: Frame, then: Frame, time: float) -> list[LightChange]:
        """Only of the entities that are in both frames."""
        ids, rows, old_rows = np.intersect1d(now.ids, then.ids, True, return_indices=True)
        for key in [e for e in self._others if e not in (AMBIENT, SKY) and e not in ids]:
            del self._others[key]
        glows, old = now.instances["emission"][rows], then.instances["emission"][old_rows]
        changes = []
        for at in np.flatnonzero((glows != old).any(axis=1)).tolist():
            key, (was, power) = int(ids[at]), to_linear([old[at], glows[at]]).tolist()
            source = self._others.setdefault(key, _PowerTrack(tuple(was), time, False))
            if (usual := source.switched(tuple(power), time)) is not None:
                changes.append(LightChange(key, False, key, -1, usual))
        return changes


def _has_no_level(snapshot: Snapshot) -> bool:
    return len(snapshot.frame.ids) == len(snapshot.figures)


def _surround(environment: Environment) -> tuple[Any, ...]:
    return environment.ambient, environment.sky, environment.sky_intensity


def _replaced(gone: dict[Any, _LampTrack], pose: _LampPose) -> _LampTrack | None:
    """Takes out the track of the lamp that a new one stands in for. A game may make its lights
    afresh on every frame."""

    def gap(light: Any) -> float:
        old = gone[light].pose
        return math.dist(old.position, pose.position) + math.dist(old.direction, pose.direction) / 2

    nearest = min(gone, key=gap, default=None)
    return gone.pop(nearest) if nearest is not None and gap(nearest) < _SAME_LAMP else None


def _with_power(row: bytes, power: Triple) -> bytes:
    return row[:_POWER_AT] + _POWER.pack(*power) + row[_POWER_AT + _POWER.size :]


def _figure_at(snapshot: Snapshot, place: Triple) -> int:
    """The id of the nearest figure that could be holding a lamp there, or 0. A body cannot."""
    if not snapshot.figures:
        return 0
    ids = np.sort(np.array(snapshot.figures, np.int32))
    boxes = snapshot.frame.instances["bounds"][snapshot.rows_of(ids)]
    outside = np.maximum(boxes[:, :3] - place, place - boxes[:, 3:]).clip(min=0)
    gaps = np.linalg.norm(outside * (1, 1, 3), axis=1)  # A lamp overhead is the ceiling's.
    near = np.flatnonzero(gaps < _IN_HAND)
    for key in ids[near[gaps[near].argsort(kind="stable")]].tolist():
        _, kind = snapshot.label(int(snapshot.frame.ids.searchsorted(key)))
        if not (kind or "").startswith(f"{FALLEN} "):
            return int(key)
    return 0
