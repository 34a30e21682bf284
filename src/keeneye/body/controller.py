"""The kinematic character controller: walks, falls and crouches, in moves too short to tunnel."""

import math

from keeneye.body.contacts import deepest, feel, footing, is_settled, look_around, put, settle
from keeneye.body.state import CROUCHED, TOUCHES, BodyScratch
from keeneye.core.arrays import Record, Triple
from keeneye.core.checks import LARGEST
from keeneye.jit.kernel import kernel, subroutine

GRAVITY = 9.81  # metres a second squared
_ABYSS = 100 - LARGEST  # metres: where an endless fall is held, with room left to look down
_TERMINAL_SPEED = 55.0  # metres a second
_STRIDE = 0.25  # of the body's radius
_GRAZE = 0.25  # the sine of the angle below which a body only brushes a wall
_RECOIL = 0.002  # metres that a stride may end behind its start
_SWERVE, _SWERVES = math.radians(10), 8
_CROUCH_SECONDS = 0.3


@kernel
def _try(scratch: BodyScratch, body: Record, x: float, y: float) -> tuple[Triple, bool, bool]:
    goal = body["x"] + x, body["y"] + y, body["z"]
    feet, clear, borne = settle(scratch, body, goal, body["grounded"] != 0)
    wary = body["careful"] != 0 and body["supported"] != 0
    return feet, clear and (borne or not wary), borne


@subroutine
def _stride(scratch: BodyScratch, body: Record, east: float, north: float, length: float) -> None:
    """Where pushing out fails, as at a drop, the body takes the least swerve that is clear."""
    look_around(scratch, body, body["radius"])
    start, scratch.counts[TOUCHES] = (body["x"], body["y"], body["z"]), 0
    touches, swerve = 0, 0.0
    for attempt in range(2 * _SWERVES + 1):
        swerve = (attempt + 1) // 2 * (_SWERVE if attempt % 2 else -_SWERVE)
        ahead, aside = length * math.cos(swerve) ** 2, length * math.sin(2 * swerve) / 2
        x, y = east * ahead - north * aside, north * ahead + east * aside
        feet, allowed, borne = _try(scratch, body, x, y)
        if attempt == 0:
            touches = scratch.counts[TOUCHES]
        # A lintel met by stepping up pushes the body back past its start, and it would retry.
        if allowed and (feet[0] - start[0]) * east + (feet[1] - start[1]) * north > -_RECOIL:
            put(body, feet)
            body["grounded"] = borne or (body["grounded"] != 0 and body["supported"] == 0)
            body["supported"] = borne
            break
    stopped = (body["x"] - start[0]) * east + (body["y"] - start[1]) * north < length / 2
    felt = False
    for index in range(touches):
        touch = scratch.touches[index]
        if touch[3] * east + touch[4] * north > (0.0 if stopped else _GRAZE):
            feel(body, (touch[0], touch[1], touch[2]))
            felt = True
    if not felt and abs(math.sin(swerve)) > _GRAZE:
        x, y = start[0] + east * body["radius"], start[1] + north * body["radius"]
        feel(body, (x, y, start[2] + body["height"] / 2))


@subroutine
def walk(scratch: BodyScratch, body: Record, distance: float) -> None:
    """Moves the body up to `distance` the way it faces."""
    strides = math.ceil(distance / (_STRIDE * body["radius"]))
    for _ in range(strides):
        _stride(scratch, body, math.cos(body["yaw"]), math.sin(body["yaw"]), distance / strides)


@subroutine
def fall(scratch: BodyScratch, body: Record, seconds: float) -> None:
    """Lets the body fall and slide off steep faces. Wedged between such faces, it can walk."""
    before = body["falling"]
    body["falling"] = min(before + GRAVITY * seconds, _TERMINAL_SPEED)
    body["grounded"] = False
    drop = (before + body["falling"]) / 2 * seconds
    longest = min(body["radius"], max(body["height"] - body["step"], 0.01)) / 2
    parts = math.ceil(drop / longest)
    for _ in range(parts):
        look_around(scratch, body, body["radius"])
        x, y, z = body["x"], body["y"], body["z"] - drop / parts
        ground = footing(scratch, body, x, y, z, body["z"] + body["step"])
        lands = ground > -math.inf
        feet, clear, borne = settle(scratch, body, (x, y, ground if lands else z), lands)
        if lands and not clear:  # There is no headroom on that ledge, so it falls past it.
            feet, clear, borne = settle(scratch, body, (x, y, z), False)
        if clear:
            put(body, (feet[0], feet[1], max(feet[2], min(_ABYSS, body["z"]))))
        if borne or not clear:
            body["grounded"], body["supported"], body["falling"] = True, borne, 0.0
            return


@kernel
def crouched_height(body: Record) -> float:
    """Never so low that little is left of the cylinder above `step`."""
    full = body["full_height"]
    return float(max(CROUCHED * full, body["step"] + 0.25 * (full - body["step"])))


@subroutine
def update_crouch(scratch: BodyScratch, body: Record, seconds: float) -> None:
    """Lowers or raises the body. It rises only where it could stand upright."""
    full, low, height = body["full_height"], crouched_height(body), body["height"]
    change = (full - low) * seconds / _CROUCH_SECONDS
    feet = body["x"], body["y"], body["z"]
    if body["crouch"] or (height < full and deepest(scratch, body, feet, full)[0] > 0):
        body["height"] = max(height - change, low)
    else:
        body["height"] = min(height + change, full)


@subroutine
def stand(scratch: BodyScratch, body: Record) -> bool:
    """Puts the body on the ground, and out of what has moved into it. Returns whether it could."""
    here, walks = (body["x"], body["y"], body["z"]), body["falling"] == 0
    rises = body["height"] < body["full_height"] and not body["crouch"]  # It needs the triangles.
    if walks and not rises and is_settled(scratch, body):
        body["grounded"] = body["supported"] = True
        return True
    look_around(scratch, body, body["radius"])
    feet, clear, borne = settle(scratch, body, here, walks)
    if walks and not clear:
        feet, clear, borne = settle(scratch, body, here, False)
    if clear:
        put(body, feet)
        body["grounded"] = borne or (body["grounded"] != 0 and body["supported"] == 0)
        body["supported"] = borne
    return clear
