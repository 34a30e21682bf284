"""What bodies tell the senses and minds, read for many at once: eyes, motion and footsteps."""

import math

from keeneye.body.state import EYE_HEIGHT, MOST_BUMPS
from keeneye.core.arrays import Doubles, Ints, Record, Records
from keeneye.jit.kernel import entry, kernel


@kernel
def facing(state: Record) -> float:
    """The yaw of an entity in radians: its quaternion's image of +X, as seen from above."""
    q = state["rotation"]
    return math.atan2(2 * (q[0] * q[1] + q[2] * q[3]), 1 - 2 * (q[1] * q[1] + q[2] * q[2]))


@entry
def aim_eyes(bodies: Records, states: Records, slots: Ints, eyes: Records) -> None:
    """Puts each of `eyes` in the head of a body."""
    for index in range(len(slots)):
        body, eye = bodies[slots[index]], eyes[index]
        state = states[body["row"]]
        around = math.radians(math.degrees(facing(state)) + math.degrees(body["head_yaw"]))
        above = math.radians(math.degrees(body["head_pitch"]))
        for axis in range(3):
            eye["position"][axis], eye["up"][axis] = state["position"][axis], 0.0
        eye["position"][2] += EYE_HEIGHT * body["height"]
        eye["forward"][0] = math.cos(around) * math.cos(above)
        eye["forward"][1] = math.sin(around) * math.cos(above)
        eye["forward"][2], eye["owner"] = math.sin(above), body["id"]


@entry
def read_motion(bodies: Records, states: Records, slots: Ints, rows: Doubles) -> None:
    """Fills `rows` (n, 8) with position, yaw in degrees, velocity, and the number of bumps."""
    for index in range(len(slots)):
        body, row = bodies[slots[index]], rows[index]
        state = states[body["row"]]
        for axis in range(3):
            row[axis], row[4 + axis] = state["position"][axis], state["velocity"][axis]
        row[3], row[7] = math.degrees(facing(state)), min(body["bump_count"], MOST_BUMPS)


@entry
def drain_footsteps(bodies: Records, makers: Ints, footsteps: Doubles) -> int:
    """Moves the footsteps that nobody has heard into the last two, and returns how many."""
    count = 0
    for slot in range(len(bodies)):
        footstep = bodies[slot]["footstep"]
        if footstep[3] > 0:
            makers[count] = bodies[slot]["id"]
            for column in range(4):
                footsteps[count, column], footstep[column] = footstep[column], 0.0
            count += 1
    return count
