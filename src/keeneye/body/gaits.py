"""Locomotion: chooses a rig's clips for each gait, blends them by speed, and makes footsteps."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from keeneye.animation.keyframes import AT_REST
from keeneye.animation.playback import (
    CLIPS,
    COUNT,
    DATA,
    FORM,
    LENGTH,
    LOOP,
    PITCH,
    SPEED,
    TIME,
    TURNED,
    YAW,
    playback,
    pose,
)
from keeneye.animation.rig import Rig, anatomy_of, head_of, words_of
from keeneye.body.controller import crouched_height
from keeneye.body.state import GAITS
from keeneye.core.arrays import Doubles, Floats, Record, Records
from keeneye.core.errors import InputError, suggest
from keeneye.geometry.mesh import Mesh
from keeneye.jit.kernel import entry, kernel, subroutine

_STEMS = {  # The first that fits a name wins, so "Crouch_Idle" is a crouch.
    "sneak": ("sneak",),
    "crouch": ("crouch",),
    "run": ("run", "jog", "sprint"),
    "walk": ("walk",),
    "stand": ("stand", "idle", "survey"),
}
_NO_GAIT = frozenset(
    {"up", "down", "to", "start", "stop", "jump", "sit", "lie", "turn"}
    | {"back", "backward", "backwards", "left", "right", "strafe"}
)
_STAND_INS = {"walk": "run", "run": "walk", "crouch": "stand", "sneak": "walk"}
_USUAL_SPEEDS = {"walk": 1.4, "run": 4.5, "sneak": 0.7}  # metres a second, if the feet tell none
_SAMPLES = 48  # a cycle
_SOLE = 0.02  # of a rig's height: a vertex this near to the lowest is on the ground
_STAND, _WALK, _RUN, _CROUCH, _SNEAK = range(len(GAITS))
_BREAKS_INTO_RUN = 1.3  # times the speed of the walk
_FOOTSTEP = 0.75  # metres
_CARRY = 1.4  # A footstep carries this many metres, times the speed to the power 1.5.


@dataclass(frozen=True)
class Gait:
    """A rig's clips, in the order of `GAITS`."""

    clips: tuple[int, ...]  # AT_REST where it has none
    durations: tuple[float, ...]  # seconds, > 0
    travels: tuple[float, ...]  # metres a cycle, unscaled
    head: int  # the joint, or -1


def gait_of(model: Mesh | Rig, named: Mapping[str, str | None] | None) -> Gait:
    """The clips that are `named`, and no others; or with None, those whose names fit."""
    listed = [] if isinstance(model, Mesh) else list(anatomy_of(model).clips)
    names = [clip.name for clip in listed]
    if named is not None:
        chosen = _checked(named, names)
    else:
        chosen = {} if isinstance(model, Mesh) else _guessed(model)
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
    head = -1 if isinstance(model, Mesh) else head_of(model)
    return Gait(tuple(clips), tuple(durations), tuple(travels), head)


def _guessed(rig: Rig) -> dict[str, str]:
    """For each gait the shortest name that fits. A rig's only clip is a walk if its feet say so."""
    names = list(rig.clips)
    chosen: dict[str, str] = {}
    for name in sorted(names, key=len):
        if gait := _gait_named(name):
            chosen.setdefault(gait, name)
    if len(names) == 1 and not chosen and _travel(rig, 0):
        chosen["walk"] = names[0]
    return chosen


def _gait_named(name: str) -> str | None:
    words = words_of(name)
    if _NO_GAIT.intersection(words):
        return None
    gaits = [gait for gait, stems in _STEMS.items() if any(w.startswith(stems) for w in words)]
    if "crouch" in gaits and "walk" in gaits:
        return "sneak"
    return gaits[0] if gaits else None


def _checked(named: Mapping[str, str | None], names: Sequence[str]) -> dict[str, str]:
    if not isinstance(named, Mapping):
        raise InputError(f'gaits must name clips, as in {{"walk": "Stroll"}}, not {named!r}')
    for gait, name in named.items():
        if gait not in GAITS:
            raise InputError(f"there is no gait {gait!r}; {suggest(str(gait), GAITS)}")
        if name is not None and name not in names:
            raise InputError(f"there is no clip {name!r}; {suggest(str(name), names)}")
    return {gait: name for gait, name in named.items() if name is not None}


_travels: WeakKeyDictionary[Rig, dict[int, float]] = WeakKeyDictionary()


def _travel(rig: Rig, clip: int) -> float:
    """The metres of ground that pass under the soles in one cycle, or 0 if none do."""
    known = _travels.setdefault(rig, {})
    if clip not in known:
        times = np.linspace(0, anatomy_of(rig).clips[clip].duration, _SAMPLES + 1).tolist()
        name = anatomy_of(rig).clips[clip].name
        poses = np.array([pose(rig, playback(rig, name, t, 0, False)).vertices for t in times])
        known[clip] = _ground_covered(poses) if poses.size else 0.0
    return known[clip]


def _ground_covered(poses: Floats) -> float:
    """From the usual speed of the lowest vertex, at those times when it is on the ground."""
    heights = np.maximum(poses[1:, :, 2], poses[:-1, :, 2])
    size, lowest = float(np.ptp(heights)), heights.min(axis=1)
    down = np.flatnonzero(lowest <= np.quantile(lowest, 0.1) + _SOLE * size)
    soles = heights[down].argmin(axis=1)
    slips = poses[down, soles, 0] - poses[down + 1, soles, 0]
    if (slips > 0).mean() <= 0.5:
        return 0.0
    # A foot that skims forward in its swing bears no weight.
    travel = float(np.median(slips[slips > 0])) * _SAMPLES
    return travel if travel > 0.05 * size else 0.0


@subroutine
def advance_gait(body: Record, distance: float, seconds: float) -> None:
    """Blends the body's gaits for the `distance` just walked, and moves their cycle on by it."""
    travels, durations, weights = body["travels"], body["durations"], body["weights"]
    pace, full = distance / seconds, body["full_height"]
    low = (full - body["height"]) / (full - crouched_height(body))
    walk, run = travels[_WALK] / durations[_WALK], travels[_RUN] / durations[_RUN]
    # Going slower, people shorten their stride and their cadence about equally.
    striding = min(math.sqrt(pace / walk), 1.0)
    sneaking = min(math.sqrt(pace * durations[_SNEAK] / travels[_SNEAK]), 1.0)
    fast = _BREAKS_INTO_RUN * walk
    running = min(max((pace - fast) / max(0.75 * run - fast, 0.1 * walk), 0.0), 1.0)
    weights[_STAND] = (1 - low) * (1 - striding)
    weights[_WALK] = (1 - low) * striding * (1 - running)
    weights[_RUN] = (1 - low) * striding * running
    weights[_CROUCH], weights[_SNEAK] = low * (1 - sneaking), low * sneaking
    travel = duration = 0.0
    for gait in range(len(weights)):
        travel += weights[gait] * travels[gait]
        duration += weights[gait] * durations[gait]
    body["cadence"] = pace / travel if travel > 0 else 1 / duration
    body["phase"] = (body["phase"] + body["cadence"] * seconds) % 1.0
    before = body["travelled"]
    body["pace"], body["travelled"] = pace, before + distance
    if before // _FOOTSTEP != body["travelled"] // _FOOTSTEP and low < 0.5:
        footstep = body["footstep"]
        footstep[0], footstep[1], footstep[2] = body["x"], body["y"], body["z"] + 0.05 * full
        footstep[3] = _CARRY * pace**1.5


@kernel
def _set(numbers: Doubles, at: int, value: float) -> bool:
    """Returns whether that is a change."""
    before, numbers[at] = numbers[at], value
    return bool(before != value)


@kernel
def _write_gait(body: Record, numbers: Doubles) -> bool:
    """Writes the blend of its gaits to a playback, and returns whether that has changed it."""
    at, cycle, changed = DATA, 0.0, False
    for gait in range(len(body["weights"])):
        duration, weight = body["durations"][gait], body["weights"][gait]
        if weight > 0:
            changed |= _set(numbers, at, body["clips"][gait]) | _set(numbers, at + 1, duration)
            changed |= _set(numbers, at + 2, weight)
            at, cycle = at + 3, cycle + duration * weight
    changed |= _set(numbers, FORM, CLIPS) | _set(numbers, LOOP, 1.0)
    changed |= _set(numbers, LENGTH, at) | _set(numbers, COUNT, (at - DATA) // 3)
    changed |= _set(numbers, TIME, body["phase"] * cycle)
    return changed | _set(numbers, SPEED, body["cadence"] * cycle)


@entry
def write_playbacks(bodies: Records, poses: Records, pool: Doubles) -> None:
    """Gives each rig that has been stepped its gait and the turn of its head.

    One that has no clips for its gaits keeps those that it is playing.
    """
    for slot in range(len(bodies)):
        body = bodies[slot]
        if body["stepped"] and poses[body["row"]]["room"]:
            own, yaw, pitch = poses[body["row"]], body["head_yaw"], body["head_pitch"]
            numbers, turns = pool[own["start"] :], body["head"] >= 0 and (yaw != 0 or pitch != 0)
            changed = body["has_clips"] != 0 and _write_gait(body, numbers)
            if numbers[FORM] == CLIPS:
                changed |= _set(numbers, TURNED, body["head"] if turns else -1)
                changed |= _set(numbers, YAW, yaw * turns) | _set(numbers, PITCH, pitch * turns)
            own["stale"] |= changed
        body["stepped"] = False
