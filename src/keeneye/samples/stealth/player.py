"""The mind that a person controls: it turns held keys and a look direction into an intent."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from keeneye.core.arrays import Triple
from keeneye.geometry.transform import heading
from keeneye.percepts.eye import Eye
from keeneye.percepts.intent import Intent
from keeneye.percepts.moment import Moment
from keeneye.samples.stealth.rules import Use

RATE = 30  # steps a second
SNEAK, WALK, RUN = 1.2, 1.9, 4.4  # metres a second; a guard chases at 4
# Options of `Simulation.add`. It responds at once. Its eye is unused: the window draws its view.
BODY: dict[str, Any] = {
    "kind": "player",
    "think_rate": RATE,
    "eye": Eye(size=(1, 1)),
    "acceleration": 40.0,
    "turn_rate": 1440.0,
    "careful": False,
}
_STEEPEST = 85.0  # degrees up or down
_AHEAD = 3.0  # metres to the end of its path, far enough that it never brakes for it
_FACING = math.cos(math.radians(65))


class Player:
    """Set its attributes at any time. They hold until they are set again."""

    def __init__(self, yaw: float = 0.0) -> None:
        self.yaw, self.pitch = yaw, 0.0  # degrees, of the look direction
        self.forward = self.right = 0.0  # -1..1: the way to go, relative to the look direction
        self.crouching = self.running = False  # Running overrides crouching.
        self.use: Use | None = None  # done once, on the next thought

    @property
    def state(self) -> str:
        """One of "standing", "crouching", "sneaking", "walking" and "running"."""
        if not (self.forward or self.right):
            return "crouching" if self.crouching else "standing"
        return "running" if self.running else "sneaking" if self.crouching else "walking"

    @property
    def look(self) -> Triple:
        """The unit look direction."""
        return heading(self.yaw, self.pitch)

    def turn(self, left: float, up: float) -> None:
        """Turns the look direction by these degrees."""
        self.yaw = (self.yaw + left + 180) % 360 - 180
        self.pitch = min(max(self.pitch + up, -_STEEPEST), _STEEPEST)

    def act(self, action: str, eye: Triple) -> None:
        """Does something with its gear, aimed the way that it looks."""
        x, y, z = (np.array(eye) + 100 * np.array(self.look)).tolist()
        self.use = Use(action, (x, y, z), action)

    def choose(self, uses: Iterable[Use], eye: Triple) -> Use | None:
        """The use that the player looks at most directly. One behind the player does not count."""
        best, most = None, -math.inf
        for use in uses:
            way = np.subtract(use.at, eye)
            level = math.hypot(*way[:2])
            facing = level < 0.6 or way @ heading(self.yaw) >= _FACING * level
            if facing and (direct := float(way @ self.look) / max(math.hypot(*way), 1e-9)) > most:
                best, most = use, direct
        return best

    def think(self, moment: Moment) -> Intent:
        """Uses only the player's own position."""
        state, (use, self.use) = self.state, (self.use, None)
        feet, path = np.array(moment.position), []
        if self.forward or self.right:
            way = self.yaw - math.degrees(math.atan2(self.right, self.forward))
            path.append(feet + _AHEAD * np.array(heading(way)))
        x, y, z = (feet + 100 * np.array(self.look)).tolist()
        return Intent(
            path=tuple(path),
            speed={"running": RUN, "sneaking": SNEAK}.get(state, WALK),
            look_at=(x, y, z),
            crouch=state in ("crouching", "sneaking"),
            action=None if use is None else use.action,
            at=None if use is None else use.at,
        )
