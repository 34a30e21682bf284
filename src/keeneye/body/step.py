"""The one kernel that moves bodies: it reads their entities, steps them, and writes back."""

import math

from keeneye.body.controller import fall, stand, update_crouch, walk
from keeneye.body.depenetrate import depenetrate
from keeneye.body.gaits import advance_gait
from keeneye.body.path_follower import prepare, steer
from keeneye.body.readout import facing
from keeneye.body.spatial_hash import hash_bodies, rehash
from keeneye.body.state import EYE_HEIGHT, NEEDED, BodyScratch, clamped, length2, wrapped
from keeneye.core.arrays import Doubles, Ints, Record, Records
from keeneye.jit.kernel import entry, kernel, subroutine

_LONGEST_TICK = 1 / 30 + 1e-9  # seconds
_NECK, _NECK_RATE = math.radians(80), math.radians(300)
_DOWN, _UP = math.radians(-70), math.radians(60)


@kernel
def _read(body: Record, state: Record) -> None:
    """Takes up whatever place or yaw the body's entity has been given from outside."""
    place, q = state["position"], state["rotation"]
    body["x"], body["y"], body["z"] = place[0], place[1], place[2]
    if (q[2], q[3]) != (body["rotation"][0], body["rotation"][1]):
        body["yaw"] = facing(state)


@subroutine
def _turn_head(body: Record, standing: bool, seconds: float) -> None:
    """Turns the head toward `look_at`. A `standing` body turns too, if the neck is not enough."""
    yaw = pitch = 0.0
    if body["sweep_reach"]:
        body["sweep_phase"] += body["sweep_rate"] * seconds
        yaw, pitch = body["sweep_reach"] * math.sin(body["sweep_phase"]), body["sweep_pitch"]
    elif body["looks"]:
        x, y = body["look_at"][0] - body["x"], body["look_at"][1] - body["y"]
        rise = body["look_at"][2] - body["z"] - EYE_HEIGHT * body["height"]
        pitch = min(max(math.atan2(rise, length2(x, y)), _DOWN), _UP)
        if length2(x, y) > 1e-6:
            yaw = wrapped(math.atan2(y, x) - body["yaw"])
        if standing:
            turn = clamped(yaw - clamped(yaw, _NECK), body["turn_rate"] * seconds)
            body["yaw"], yaw = wrapped(body["yaw"] + turn), yaw - turn
    body["head_yaw"] += clamped(clamped(yaw, _NECK) - body["head_yaw"], _NECK_RATE * seconds)
    body["head_pitch"] += clamped(pitch - body["head_pitch"], _NECK_RATE * seconds)


@subroutine
def _tick(scratch: BodyScratch, body: Record, state: Record, path: Doubles, seconds: float) -> None:
    free = stand(scratch, body) or depenetrate(scratch, body)
    update_crouch(scratch, body, seconds)
    x, y, z, yaw = body["x"], body["y"], body["z"], body["yaw"]
    going = steer(body, path, seconds) if body["grounded"] or not free else True
    if free:
        walk(scratch, body, body["speed"] * seconds)
    distance = length2(body["x"] - x, body["y"] - y)
    if distance < 0.3 * body["speed"] * seconds:
        body["speed"] = distance / seconds
    advance_gait(body, distance if body["grounded"] else 0.0, seconds)
    # A stair is climbed in one tick, which must not count as a vertical velocity.
    rise = body["z"] - z
    rise = rise if abs(rise) <= distance * math.tan(body["slope"]) + 1e-9 else 0.0
    if free and not body["supported"]:
        fall(scratch, body, seconds)
    _turn_head(body, not going and body["speed"] == 0, seconds)
    velocity, spin = state["velocity"], state["angular_velocity"]
    velocity[0], velocity[1] = (body["x"] - x) / seconds, (body["y"] - y) / seconds
    velocity[2] = rise / seconds - body["falling"]
    spin[0], spin[1], spin[2] = 0.0, 0.0, math.degrees(wrapped(body["yaw"] - yaw)) / seconds


@kernel
def _write(body: Record, state: Record) -> None:
    place, q = state["position"], state["rotation"]
    place[0], place[1], place[2] = body["x"], body["y"], body["z"]
    q[0], q[1], q[2], q[3] = 0.0, 0.0, math.sin(body["yaw"] / 2), math.cos(body["yaw"] / 2)
    body["rotation"][0], body["rotation"][1], body["stepped"] = q[2], q[3], True


@entry
def step_bodies(
    scratch: BodyScratch,
    states: Records,
    paths: Doubles,
    slots: Ints,
    seconds: float,
    spare: Records,
    edited: bool,
) -> int:
    """Steps the bodies in `slots` in turn, and returns how many.

    It stops short, with that body as it was, when `scratch.triangles` is too small. `edited` is
    whether the scratch is new, or anything but this kernel may have changed `states`.
    """
    bodies, ticks = scratch.bodies, math.ceil(seconds / _LONGEST_TICK)
    if edited:
        for slot in range(len(bodies)):
            if bodies[slot]["id"]:
                _read(bodies[slot], states[bodies[slot]["row"]])
        hash_bodies(scratch)
    for done in range(len(slots)):
        slot = slots[done]
        body, state = bodies[slot], states[bodies[slot]["row"]]
        path = paths[body["path_start"] : body["path_start"] + body["path_room"]]
        prepare(body, path)
        spare[0] = body
        for _ in range(ticks):
            _tick(scratch, body, state, path, seconds / ticks)
        if scratch.counts[NEEDED] > len(scratch.triangles):
            bodies[slot] = spare[0]
            return done
        _write(body, state)
        rehash(scratch, slot)
    return len(slots)
