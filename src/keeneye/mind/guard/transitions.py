"""Which state a guard's meters put it in."""

import math
from collections.abc import Callable, Sequence

from keeneye.core.arrays import Triple
from keeneye.mind.awareness.readings import LEVELS, Meter
from keeneye.mind.guard.blackboard import ROUSED, Blackboard, State
from keeneye.mind.guard.leads import is_left_to_an_ally
from keeneye.percepts.moment import Moment

_CURIOUS, _SEARCHING, _ALERT = 1, 2, 3  # indices into `LEVELS`
# Seconds.
_LOST = {"chasing": 0.7, "investigating": 1.2}  # without evidence of a foe; allies call more often
_TURN = 2.5  # that the guard faces something which has stopped
_WATCH = 8.0  # and something that an ally has gone to look into
_STARE = 4.0  # that it faces something which goes on, before it investigates
_LAG = 2.0  # by which evidence of a higher level may be older than the last, since reports lag
_GLANCE, _BETWEEN_GLANCES = 1.2, 1.5
_JUST_BEFORE = 1e-3

_BESIDE = 2.0  # heights of its body
_WORTH_A_GLANCE = 0.005  # of a meter; what it has grown used to stays under this
_INSISTENT = frozenset(["order", "touch"])  # causes that outrank whatever it is looking into


def choose_state(
    board: Blackboard,
    meters: Sequence[Meter],
    reports: Sequence[Meter],
    moment: Moment,
    floor_of: Callable[[Meter], Triple | None],
) -> None:
    """Acts on fresh evidence and never on a level alone, so a draining meter changes nothing."""
    time = moment.time
    if any(each.level == "alert" for each in reports):
        board.alarmed_at = time
    defers = is_left_to_an_ally(board, moment.position, time)
    for meter in meters:
        rank = LEVELS.index(meter.level)
        higher = rank > board.rank and meter.time > board.sensed_at - _LAG
        if rank and (higher or meter.time > board.sensed_at):
            if _is_cast_beside(board, meter, moment):
                _look_for_its_source(board, meter, moment)
                break
            is_lead = board.lead is not None and board.lead[1] == meter.time and not meter.target
            state = _state_for(board, meter, rank, time)
            if state == "investigating" and is_lead and defers:
                state = None if board.intruder else "turning"
            if state:
                board.enter(state, time)
                board.lead = board.lead if is_lead else None
                _take_up(board, meter, floor_of(meter), time)
                if meter.cause in _INSISTENT:  # Older evidence must not win it back.
                    board.rank = LEVELS.index(meters[0].level)
                break
            if is_lead and defers:
                board.sensed_at, board.rank = meter.time, max(rank, board.rank)
        elif not rank and _draws_the_eye(board, meter, time):
            board.glance, board.glances_until = meter.position, time + _GLANCE
    if board.state in ROUSED and time - board.alarmed_at <= _LAG:
        board.intruder = board.hurried = True
    _let_time_pass(board, defers and board.lead is not None, time)


def _take_up(board: Blackboard, meter: Meter, floor: Triple | None, time: float) -> None:
    board.last_known, board.last_velocity, board.last_floor = meter.position, meter.velocity, floor
    board.heard_within = meter.radius if meter.cause == "sound" else None
    board.sensed_at, board.reacted_at, board.rank = meter.time, time, LEVELS.index(meter.level)
    board.foe, board.stopped_at = meter.target is not None, None
    is_someone = board.foe or meter.cause == "touch" or meter.tag in ("beam", "theft")
    board.intruder |= is_someone and board.rank >= _SEARCHING and board.state != "turning"
    if board.rank == _ALERT:
        board.alarmed_at = time
    if meter.in_sight:
        board.seen_at = time


def _let_time_pass(board: Blackboard, defers: bool, time: float) -> None:
    """If it `defers`, it watches while an ally goes to look."""
    quiet = time - board.reacted_at
    if board.foe and quiet > _LOST.get(board.state, math.inf) and not board.may_regain_sight(time):
        board.enter("searching", time)
    elif board.state == "turning" and quiet > (_WATCH if defers else _TURN):
        board.enter("patrolling", time)
    elif board.state == "investigating" and defers and not board.intruder and quiet < _TURN:
        board.enter("turning", time)


def _is_cast_beside(board: Blackboard, meter: Meter, moment: Moment) -> bool:
    """Whether it has come up to a pool of light or a shadow, whose source is elsewhere."""
    is_cast = (meter.tag == "beam" or meter.cause == "shadow") and not meter.in_sight
    is_near = math.dist(meter.position, moment.position) < _BESIDE * moment.build.height
    return board.state == "investigating" and is_cast and is_near


def _look_for_its_source(board: Blackboard, meter: Meter, moment: Moment) -> None:
    """It stops, and its look round goes on however the pool moves."""
    board.sensed_at, board.reacted_at, board.rank = (
        meter.time,
        moment.time,
        LEVELS.index(meter.level),
    )
    board.intruder |= meter.tag == "beam"
    if board.stopped_at is None:
        board.stopped_at, board.stopped_yaw = moment.time, math.radians(moment.yaw)


def stand_down(board: Blackboard, time: float) -> None:
    """Evidence that comes with the order still counts."""
    if board.state != "patrolling":
        board.enter("patrolling" if board.state == "turning" else "returning", time)
    board.sensed_at, board.rank, board.glances_until = time - _JUST_BEFORE, 0, -math.inf
    board.wary, board.alarmed_at, board.lead = False, -math.inf, None


def _draws_the_eye(board: Blackboard, meter: Meter, time: float) -> bool:
    if time < board.glances_until + _BETWEEN_GLANCES:
        return False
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
