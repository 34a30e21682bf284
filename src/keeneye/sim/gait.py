"""Chooses a rig's clips for standing, walking and so on, and works out how far each one goes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from keeneye.errors import InputError, suggest
from keeneye.geometry.mesh import Mesh
from keeneye.scene.playback import Playback
from keeneye.scene.posing import AT_REST, NO_TURN, Playing, Turn, pose
from keeneye.scene.rig import Rig, anatomy_of
from keeneye.sim.motion import GAITS

_WORDS = {
    "stand": ("stand", "idle", "survey"),
    "walk": ("walk",),
    "run": ("run", "jog", "sprint"),
    "crouch": ("crouch",),
    "sneak": ("sneak", "crouchwalk", "walkcrouch", "crouchingwalk"),
}
_STAND_INS = {"walk": "run", "run": "walk", "crouch": "stand", "sneak": "walk"}
_USUAL_SPEEDS = {"walk": 1.4, "run": 4.5, "sneak": 0.7}  # metres a second, if the feet tell none
_SAMPLES = 48  # a cycle
_SOLE = 0.02  # of a rig's height: a vertex this near to the lowest is on the ground


@dataclass(frozen=True)
class Gait:
    """A rig's clips, in the order of `GAITS`."""

    clips: tuple[int, ...]  # AT_REST where it has none
    durations: tuple[float, ...]  # seconds, > 0
    travels: tuple[float, ...]  # metres a cycle, unscaled
    head: int  # the joint, or -1

    def playback(
        self,
        present: Playback,
        weights: Sequence[float],
        phase: float,
        cadence: float,
        head: tuple[float, float],
    ) -> Playback:
        """The blend `phase` of the way through its cycle. Without clips, `present` plays on."""
        turn = Turn(self.head, *head) if self.head >= 0 and any(head) else NO_TURN
        if max(self.clips) == AT_REST:
            return replace(present, turn=turn)
        blend = zip(self.clips, self.durations, weights, strict=True)
        clips = tuple([each for each in blend if each[2] > 0])
        cycle = sum([duration * weight for _, duration, weight in clips])
        return Playback(clips, phase * cycle, cadence * cycle, True, turn)


def gait_of(model: Mesh | Rig, named: Mapping[str, str | None] | None) -> Gait:
    """The clips that are `named`, and no others; or with None, those whose names fit."""
    listed = [] if isinstance(model, Mesh) else list(anatomy_of(model).clips)
    names = [clip.name for clip in listed]
    chosen = _guessed(names) if named is None else _checked(named, names)
    clips, durations, travels = [], [], []
    for gait in GAITS:
        source = gait
        for _ in range(2):
            source = source if source in chosen else _STAND_INS.get(source, source)
        index = names.index(chosen[source]) if source in chosen else AT_REST
        duration = 1.0 if index == AT_REST else max(listed[index].duration, 1e-3)
        travel = 0.0
        if gait in _USUAL_SPEEDS:
            if isinstance(model, Rig) and index != AT_REST:
                travel = listed[index].travel or _travel(model, index)
            travel = travel or _USUAL_SPEEDS[source] * duration
        clips.append(index)
        durations.append(duration)
        travels.append(travel)
    head = -1 if isinstance(model, Mesh) else _head(anatomy_of(model).skeleton.names)
    return Gait(tuple(clips), tuple(durations), tuple(travels), head)


def _guessed(names: Sequence[str]) -> dict[str, str]:
    """For each gait the shortest name with its word in it: "Walk" before "Walk_Backwards"."""
    chosen = {}
    for gait, words in _WORDS.items():
        for word in reversed(words):
            fitting = [name for name in names if _has_word(name, word)]
            if gait in ("walk", "crouch"):
                sneaks = _WORDS["sneak"]
                fitting = [n for n in fitting if not any(_has_word(n, w) for w in sneaks)]
            if fitting:
                chosen[gait] = min(fitting, key=len)
    return chosen


def _has_word(name: str, word: str) -> bool:
    """Whether one of the words in `name` starts so, as in "Armature|FastRunning"."""
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return any("".join(parts[first:]).lower().startswith(word) for first in range(len(parts)))


def _checked(named: Mapping[str, str | None], names: Sequence[str]) -> dict[str, str]:
    if not isinstance(named, Mapping):
        raise InputError(f'gaits must name clips, as in {{"walk": "Stroll"}}, not {named!r}')
    for gait, name in named.items():
        if gait not in GAITS:
            raise InputError(f"there is no gait {gait!r}; {suggest(str(gait), GAITS)}")
        if name is not None and name not in names:
            raise InputError(f"there is no clip {name!r}; {suggest(str(name), names)}")
    return {gait: name for gait, name in named.items() if name is not None}


def _head(joints: Sequence[str]) -> int:
    """Parents come first, so this is the head and not "HeadTop"."""
    return next((index for index, name in enumerate(joints) if _has_word(name, "head")), -1)


_travels: WeakKeyDictionary[Rig, dict[int, float]] = WeakKeyDictionary()


def _travel(rig: Rig, clip: int) -> float:
    """The metres of ground that pass under the soles in one cycle, or 0 if none do."""
    known = _travels.setdefault(rig, {})
    if clip not in known:
        times = np.linspace(0, anatomy_of(rig).clips[clip].duration, _SAMPLES + 1).tolist()
        poses = np.array([pose(rig, (Playing(clip, time, 1.0),)).vertices for time in times])
        known[clip] = 0.0
        if poses.size:
            heights = np.maximum(poses[1:, :, 2], poses[:-1, :, 2])
            size, lowest = float(np.ptp(heights)), heights.min(axis=1)
            down = np.flatnonzero(lowest <= np.quantile(lowest, 0.1) + _SOLE * size)
            soles = heights[down].argmin(axis=1)
            slips = poses[down, soles, 0] - poses[down + 1, soles, 0]
            # A foot that skims forward in its swing bears no weight.
            if (slips > 0).mean() > 0.5:
                travel = float(np.median(slips[slips > 0])) * _SAMPLES
                known[clip] = travel if travel > 0.05 * size else 0.0
    return known[clip]
