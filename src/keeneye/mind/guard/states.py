"""What a guard does in each of its states."""

import math

from keeneye.mind.guard.chase import chase, note_vantage
from keeneye.mind.guard.destination import floor_round_corner, floor_under
from keeneye.mind.guard.legs import AT_ARMS_LENGTH, ON_THE_SPOT, PIVOT, STALL, SWEEP_PERIOD, Legs
from keeneye.mind.guard.search import Search
from keeneye.mind.navigation.update import can_coast
from keeneye.percepts.intent import STILL, Intent

# Seconds.
_LONGEST_APPROACH = 60.0  # on the way to investigate
_FIRST_LOOK, _LOOK_ROUND = 0.8, 4.0  # at what it has come to investigate, and then round about
_RUN_ON = 5.0  # after losing its target
_LOOK_BACK = 3.0  # in a search, from one look at a perch that it could not reach to the next

_SEARCH_PACE, _WARY_PACE = 1.3, 1.2  # times the patrol speed
_PAUSED_SWEEP, _FULL_SWEEP = math.radians(60), math.radians(130)


def act(legs: Legs, search: Search, is_settled: bool) -> Intent:
    """If it `is_settled` in its state and has nothing to decide, it walks on as it was."""
    board, moment = legs.board, legs.moment
    if board.state == "chasing" and board.seen_at == moment.time and not board.falls_back:
        note_vantage(legs)
    is_over = board.state == "searching" and moment.time - board.entered_at >= board.patience
    if is_settled and legs.updater is None and not is_over and can_coast(legs.nav, moment):
        return _with_look_back(legs, legs.coast())
    match board.state:
        case "patrolling" | "returning":
            return _patrol(legs)
        case "turning":
            return legs.turn_to(board.last_known)
        case "investigating":
            return _investigate(legs) or act(legs, search, False)
        case "chasing":
            return chase(legs)
        case "searching":
            intent = _search(legs, search)
            return _with_look_back(legs, intent) if intent else _patrol(legs)


def _patrol(legs: Legs) -> Intent:
    """A post is a patrol of one place."""
    board, moment, time = legs.board, legs.moment, legs.moment.time
    places = board.stops or board.patrol or (board.post or moment.position,)
    if board.stopped_at is not None and time - board.stopped_at >= board.pause:
        # The head's sweep starts anew, so that every round is alike, as an audit assumes.
        board.leg, board.stopped_at = board.leg + 1, None
        board.entered_at = board.entered_at if len(places) == 1 and board.wary else time
    board.leg %= len(places)
    if board.stopped_at is None:
        speed = legs.nav.speed * (_WARY_PACE if board.wary else 1.0)
        if intent := legs.walk(places[board.leg], speed, ON_THE_SPOT):
            return legs.with_sweep(intent)
        board.enter("patrolling", time)
        board.stopped_at = time
    if len(places) == 1:
        # If it could not get there, it watches for the way to open.
        is_barred = math.dist(places[0][:2], moment.position[:2]) > moment.build.height
        yaw = legs.bearing_of(places[0]) if is_barred else board.post_yaw
        intent = legs.face(yaw, legs.gaze(yaw))
        return legs.idly(intent) if board.wary and not intent.path else intent
    onward = legs.bearing_of(places[(board.leg + 1) % len(places)])
    period = max(board.pause, SWEEP_PERIOD / 2)
    intent = legs.face(onward, legs.gaze(onward))
    if intent.path:
        swing = _PAUSED_SWEEP * math.sin(math.tau * (time - board.stopped_at) / period)
        return intent._with(look_at=legs.gaze(onward + swing))
    return legs.swept(intent, _PAUSED_SWEEP, period, board.stopped_at)


def _investigate(legs: Legs) -> Intent | None:
    """None once it has gone on to another place or state."""
    board, moment = legs.board, legs.moment
    if board.stopped_at is None:
        goal = board.last_floor or floor_under(legs.map, board.last_known, moment.position)
        speed = board.run_speed if board.hurried else _SEARCH_PACE * legs.nav.speed
        in_time = moment.time - board.reacted_at <= _LONGEST_APPROACH
        if in_time and (intent := legs.walk(goal, speed, AT_ARMS_LENGTH)):
            board.out_of_reach = legs.nav.goes_nearest
            return legs.with_gaze_on(intent, board.last_known)
        radius, board.heard_within = board.heard_within, None
        if radius is not None and (
            beyond := floor_round_corner(legs.map, board.last_known, radius, moment.position)
        ):  # The sound may have come from there.
            x, y, z = board.last_floor = beyond
            board.last_known = x, y, z + moment.build.height / 2
            return None
        board.stopped_at, board.stopped_yaw = moment.time, legs.bearing_of(board.last_known)
    turns = (moment.time - board.stopped_at - _FIRST_LOOK) / _LOOK_ROUND
    if turns < 0:
        return legs.face(board.stopped_yaw, board.last_known)
    if turns >= 1:
        board.enter("searching" if board.intruder or board.wary else "returning", moment.time)
        return None
    legs.halt()
    sweep = _FULL_SWEEP * math.sin(math.tau * turns)
    return STILL._with(look_at=legs.gaze(board.stopped_yaw + sweep))


def _search(legs: Legs, search: Search) -> Intent | None:
    """None once it has given up."""
    board, moment = legs.board, legs.moment
    if search._state.chances is None:
        if board.out_of_reach:  # He is still there, or else has come down to this side.
            search.begin(moment.position, board.sensed_at)
        else:
            origin = board.last_floor or board.last_known
            search.begin(origin, board.sensed_at, velocity=board.last_velocity)
    if search.goal is None and not legs.take_turn():
        return legs.coast()
    if legs.updater is not None:
        own_side = board.out_of_reach or board.last_floor is None
        search._choose(moment, moment.position if own_side else board.last_floor or moment.position)
    if math.hypot(*moment.velocity[:2]) > 10 * PIVOT:
        board.blocked_at = math.inf
    blocked, elapsed = moment.time - board.blocked_at > STALL, moment.time - board.entered_at
    if (goal := search.goal) is None or blocked or elapsed >= board.patience:
        board.enter("returning", moment.time)
        return None
    running = board.hurried and elapsed < _RUN_ON and not board.out_of_reach
    speed = board.run_speed if running else _SEARCH_PACE * legs.nav.speed
    if intent := legs.walk(goal, speed, AT_ARMS_LENGTH):
        return intent
    search.rule_out(goal)
    board.blocked_at = min(board.blocked_at, moment.time)
    return STILL._with(look_at=legs.gaze(legs.bearing_of(goal)))


def _with_look_back(legs: Legs, intent: Intent) -> Intent:
    """A search round a perch stops now and then, for a look at it from the new side."""
    board = legs.board
    if board.state != "searching" or not board.out_of_reach:
        return intent
    phase = (legs.moment.time - board.entered_at) / _LOOK_BACK % 1
    return legs.turn_to(board.last_known) if phase > 2 / 3 else intent
