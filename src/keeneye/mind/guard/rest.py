"""A calm guard's rest: a time in which a thought without news would only repeat the last."""

import math
from typing import NamedTuple

from keeneye.mind.awareness.suspicion_state import SuspicionState
from keeneye.mind.guard.blackboard import Blackboard
from keeneye.mind.navigation.state import NavState
from keeneye.mind.navigation.update import UNDER_WAY
from keeneye.percepts.intent import Intent
from keeneye.percepts.moment import Moment

NEW_VIEW = 45.0  # degrees of turning, after which a guard that is alone reviews its view


class Rest(NamedTuple):
    """It holds for as long as the guard has these settings, and its body goes on as it was."""

    until: float
    intent: Intent
    revision: int  # the guard's
    suspicion: SuspicionState
    least_speed: float  # metres a second, if it walks
    looked_yaw: float | None  # degrees, if turning away from there would make it look
    stance: list[float] | None  # its position and yaw, if it stands

    def allows(self, time: float, motion: list[float]) -> bool:
        """`motion` is the body's position, yaw and velocity, and its number of bumps."""
        until, _, _, _, least_speed, looked_yaw, stance = self
        _, _, _, yaw, east, north, _, bumps = motion
        if time >= until or bumps:
            return False
        if looked_yaw is not None and abs(math.remainder(yaw - looked_yaw, 360)) > NEW_VIEW:
            return False
        return math.hypot(east, north) > least_speed if stance is None else motion[:4] == stance


def rest_after(
    moment: Moment,
    intent: Intent,
    board: Blackboard,
    nav: NavState,
    suspicion: SuspicionState,
    revision: int,
) -> Rest | None:
    """For a guard that knows the level and is on its round, once it has thought of `intent`."""
    if intent.say or intent.action or nav.gives_way_to or moment.time < nav.doubts_until:
        return None
    if board.door is not None or moment.time < board.glances_until:
        return None
    if board.stopped_at is None:
        until, stance = nav.coasts_until, None
    elif not intent.path:
        until, stance = board.stopped_at + board.pause - 1e-4, [*moment.position, moment.yaw]
    else:
        return None
    looked_yaw = board.looked_yaw if board.alone else None
    return Rest(until, intent, revision, suspicion, UNDER_WAY * nav.pace, looked_yaw, stance)
