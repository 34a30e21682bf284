"""Chasing a foe, and keeping watch on one that cannot be reached.

Whether a foe can be seen from a place is known only by standing there. So the guard notes where it
last had the foe in sight, and goes back there if coming nearer hides it.
"""

import math

from keeneye.core.arrays import Triple
from keeneye.mind.guard.destination import floor_under
from keeneye.mind.guard.legs import AT_ARMS_LENGTH, LOOK_AHEAD, ON_THE_SPOT, PIVOT, Legs
from keeneye.percepts.intent import Intent

# Seconds.
_LEAD = 0.7  # the most that it aims ahead of its target
_RETRY, _RECHECK = 0.5, 2.0  # between tries at a target that is out of reach; while it keeps watch
_HIDDEN = 0.25  # without sight of it, after which the guard falls back
# Heights of its body.
_HIGH = 0.75  # of a foe's floor, from which that floor's edge can hide it
_MARGIN = 0.6  # of walking with the foe in sight, between its vantage and where it lost sight
_SHIFTED = 0.8  # that the foe may move to one side, before the guard keeps abreast of it
_WITHDRAWN = 3.0  # that it may move away, before the guard tries to come nearer again
_STAND_OFF = 1.5  # metres out from under a high foe, for each metre that it is up


def chase(legs: Legs) -> Intent:
    """Goes after the foe, or keeps it in sight if there is no way to it."""
    board, time = legs.board, legs.moment.time
    if board.out_of_reach and board.seen_from and time - board.seen_at > _HIDDEN:
        board.held_for, board.vantage = board.last_known, board.seen_from[0]
        if board.may_regain_sight(time) and (
            intent := legs.walk(board.vantage, board.run_speed, ON_THE_SPOT)
        ):
            board.falls_back = True
            return legs.with_gaze_on(intent, board.last_known)
        board.falls_back, board.seen_from, board.reacted_at = False, (), time + board.TURN_ROUND
    if board.held_for is not None and _is_still_held(legs, board.held_for):
        return _keep_watch(legs, board.held_for)
    board.held_for, board.falls_back = None, False
    return _close_in(legs)


def _close_in(legs: Legs) -> Intent:
    """Aims ahead of the target, as far as there is known floor."""
    board, nav, moment, time = legs.board, legs.nav, legs.moment, legs.moment.time
    if board.entered_at <= nav.planned_at and time < nav.planned_at + _RETRY and not len(nav.path):
        return legs.turn_to(board.last_known)
    under = _floor_of_foe(legs)
    arrives = math.dist(under, moment.position) / max(board.run_speed, PIVOT)
    ahead = time - board.sensed_at + min(arrives, _LEAD)
    (x, y, z), (east, north, _) = under, board.last_velocity
    aim = x + east * ahead, y + north * ahead, z
    goal = legs.map._grid.last_known_along(under, aim, 2 * LOOK_AHEAD)
    intent = legs.walk(goal, board.run_speed, AT_ARMS_LENGTH)
    rise, apart = z - moment.position[2], math.dist(under[:2], moment.position[:2])
    is_high = rise > _HIGH * moment.build.height
    if legs.updater is not None:
        no_way = nav.goes_nearest and apart > AT_ARMS_LENGTH * moment.build.radius
        board.out_of_reach = no_way or (is_high and not (intent and nav.reaches))
    if is_high and nav.goes_nearest and board.out_of_reach:
        nav.coasts_until = min(nav.coasts_until, time + _HIDDEN)
        if apart < _STAND_OFF * rise + board.run_speed * _HIDDEN and board.seen_at == time:
            board.held_for, board.vantage, board.checked_at = board.last_known, None, time
            intent = None
    return legs.with_gaze_on(intent, board.last_known) if intent else legs.turn_to(board.last_known)


def _is_still_held(legs: Legs, held_for: Triple) -> bool:
    """Whether the foe is as near as it was, and still out of reach. It tries at once if the foe
    has changed its height."""
    board, moment = legs.board, legs.moment
    here, build = moment.position, moment.build
    if math.dist(here, board.last_known) > math.dist(here, held_for) + _WITHDRAWN * build.height:
        return False
    has_moved = abs(board.last_known[2] - held_for[2]) > build.height / 2
    if moment.time < board.checked_at + (_RETRY if has_moved else _RECHECK) or not legs.take_turn():
        return True
    board.checked_at, within = moment.time, ON_THE_SPOT * build.radius
    route = legs.map._grid.route(here, _floor_of_foe(legs), legs.nav.caution, within).route
    board.out_of_reach = not (route and route.reaches)
    return board.out_of_reach


def _keep_watch(legs: Legs, held_for: Triple) -> Intent:
    """It keeps abreast of a foe that moves across its line of sight."""
    board, (x, y, z) = legs.board, legs.board.vantage or legs.moment.position
    bearing = math.atan2(held_for[1] - y, held_for[0] - x)
    east, north = -math.sin(bearing), math.cos(bearing)
    shift = (board.last_known[0] - held_for[0]) * east + (board.last_known[1] - held_for[1]) * north
    if abs(shift) > _SHIFTED * legs.moment.build.height:
        east, north = shift * east, shift * north
        board.held_for = held_for[0] + east, held_for[1] + north, board.last_known[2]
        board.vantage = legs.map._grid.last_known_along((x, y, z), (x + east, y + north, z), 16)
    if board.vantage and (intent := legs.walk(board.vantage, board.run_speed, ON_THE_SPOT)):
        return legs.with_gaze_on(intent, board.last_known)
    board.vantage, board.falls_back = None, False
    return legs.turn_to(board.last_known)


def _floor_of_foe(legs: Legs) -> Triple:
    board = legs.board
    return board.last_floor or floor_under(legs.map, board.last_known, legs.moment.position)


def note_vantage(legs: Legs) -> None:
    """For a thought in which the foe is in sight. It keeps two places, the older first."""
    board, here = legs.board, legs.moment.position
    if not board.seen_from:
        board.seen_from = here, here
    elif math.dist(board.seen_from[1], here) > _MARGIN * legs.moment.build.height:
        board.seen_from = board.seen_from[1], here
