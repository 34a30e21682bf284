"""Which state a guard's meters put it in."""

import math
from collections.abc import Callable, Sequence

from keeneye.core.arrays import Triple
from keeneye.mind.awareness.readings import LEVELS, Meter
from keeneye.mind.guard.blackboard import ROUSED, Blackboard, State

_CURIOUS, _SEARCHING, _ALERT = 1, 2, 3  # indices into `LEVELS`
# Seconds.
_LOST = {"chasing": 0.7, "investigating": 1.2}  # without evidence of a foe; allies call more often
_TURN = 2.5  # that the guard faces something which has stopped
_STARE = 4.0  # that it faces something which goes on, before it investigates
_LAG = 2.0  # by which evidence of a higher level may be older than the last, since reports lag
_GLANCE, _BETWEEN_GLANCES = 1.2, 1.5
_JUST_BEFORE = 1e-3

_WORTH_A_GLANCE = 0.005  # of a meter; what it has grown used to stays under this
_INSISTENT = frozenset(["order", "touch"])  # causes that outrank whatever it is looking into


def choose_state(
    board: Blackboard,
    meters: Sequence[Meter],
    reports: Sequence[Meter],
    time: float,
    floor_of: Callable[[Meter], Triple | None],
) -> None:
    """Acts on fresh evidence and never on a level alone, so a draining meter changes nothing."""
    if any(each.level == "alert" for each in reports):
        board.alarmed_at = time
    for meter in meters:
        rank = LEVELS.index(meter.level)
        higher = rank > board.rank and meter.time > board.sensed_at - _LAG
        fresh = rank and (higher or meter.time > board.sensed_at)
        if fresh and (state := _state_for(board, meter, rank, time)):
            board.enter(state, time)
            board.last_known, board.last_velocity = meter.position, meter.velocity
            board.last_floor = floor_of(meter)
            board.heard_within = meter.radius if meter.cause == "sound" else None
            board.sensed_at, board.reacted_at, board.rank = meter.time, time, rank
            if meter.cause in _INSISTENT:  # Older evidence of a higher level must not win it back.
                board.rank = LEVELS.index(meters[0].level)
            board.foe, board.stopped_at = meter.target is not None, None
            board.intruder |= (board.foe or meter.cause == "touch") and rank >= _SEARCHING
            board.alarmed_at = time if rank == _ALERT else board.alarmed_at
            if meter.in_sight:
                board.seen_at = time
            break
        if (
            not rank
            and _draws_the_eye(meter, time)
            and time >= board.glances_until + _BETWEEN_GLANCES
        ):
            board.glance, board.glances_until = meter.position, time + _GLANCE
    if board.state in ROUSED and time - board.alarmed_at <= _LAG:
        board.intruder = board.hurried = True
    quiet = time - board.reacted_at
    if board.foe and quiet > _LOST.get(board.state, math.inf) and not board.may_regain_sight(time):
        board.enter("searching", time)
    elif board.state == "turning" and quiet > _TURN:
        board.enter("patrolling", time)


def stand_down(board: Blackboard, time: float) -> None:
    """Evidence that comes with the order still counts."""
    if board.state != "patrolling":
        board.enter("patrolling" if board.state == "turning" else "returning", time)
    board.sensed_at, board.rank, board.glances_until = time - _JUST_BEFORE, 0, -math.inf
    board.wary, board.alarmed_at = False, -math.inf


def _draws_the_eye(meter: Meter, time: float) -> bool:
    is_sudden = meter.tag == "movement" or meter.cause in ("light", "touch")
    return is_sudden and meter.time == time and meter.value >= _WORTH_A_GLANCE


def _state_for(board: Blackboard, meter: Meter, rank: int, time: float) -> State | None:
    """None if the guard is busy with something more urgent."""
    if rank == _ALERT and meter.target is not None:
        return "chasing"
    insists = meter.cause in _INSISTENT and meter.time > board.sensed_at
    if board.state == "chasing":
        return "investigating" if insists and meter.cause == "order" else None
    if board.state == "investigating":
        is_free = rank >= board.rank or board.stopped_at is not None
        return "investigating" if is_free or insists else None
    stared = board.state == "turning" and time - board.entered_at > _STARE
    keen = stared or board.wary or board.state == "searching"
    return "investigating" if rank > _CURIOUS or keen else "turning"
