"""What a guard says. A call is work for all who hear it, so it makes few."""

import math

from keeneye.core.arrays import Triple
from keeneye.mind.awareness.readings import Meter
from keeneye.mind.guard.blackboard import ROUSED, Blackboard
from keeneye.mind.guard.clues import Clues
from keeneye.mind.guard.leads import LeadCall, distance_to, is_grave
from keeneye.mind.guard.search import Search
from keeneye.percepts.intent import Intent
from keeneye.percepts.moment import Moment

# Seconds between calls.
_IN_SIGHT = 0.5  # while it has fresh news of a foe
_USUAL = 1.0
_NEW_LEAD = 0.3
_IN_PASSING = 3.0  # of old news, to a friend in view
_COVERED = 4  # times those periods, while allies in earshot are calling the same
_HAIL = 160.0  # metres for a call at a door: past the door and a wall, as far as other calls
_SAME = 5.0  # metres within which two calls are of one thing
_SAME_DOOR = 0.5  # and two pushes are at one door
_ROUNDING = 1e-6


def with_calls(
    board: Blackboard,
    clues: Clues,
    search: Search,
    moment: Moment,
    intent: Intent,
    tended: int | None,
    has_looked: bool,
) -> Intent:
    """`tended` is the door that it was seeing to when this thought began."""
    time, doors = moment.time, clues._doors
    pushed, shuts = intent.at if intent.action == "open" else None, intent.action == "shut"
    has_let_go = tended != board.door and tended in doors.ajar
    is_urgent = (
        (pushed and _is_new_push(board, pushed, time))
        or shuts
        or has_let_go
        or board.door not in (None, tended)
    )
    if not (is_urgent or _is_due(board, clues, time, has_looked)):
        return intent
    said: list[object] = []
    if board.state in ROUSED:
        config = clues.suspicion._state.config
        said += [each for each in clues.suspicion.reports() if is_grave(each, config)]
        said += search.tell(moment.position)
    if board.lead and (board.state == "investigating" or board.lead[1] > board.sensed_at):
        said.append(LeadCall(board.lead, distance_to(board.lead, moment.position)))
    news = doors.news(board.door)._replace(pushed=pushed)
    if shuts and board.door:  # A door beside it may be another's, and stay open.
        news = news._replace(shut=(board.door,))
    if any(news) or clues._has_news():
        said.append(clues._call(news))
    if not said:
        return intent
    board.pushed = (pushed, time) if pushed else board.pushed
    board.called_at, at_a_door = time, pushed or tended or board.door
    return intent._with(say=tuple(said), _carry=_HAIL if at_a_door else Intent._carry)


def note_reports(board: Blackboard, reports: list[Meter], time: float) -> None:
    """Notes whether an ally has called what the guard would, so that a crowd does not all shout."""
    since, is_witness = board.sensed_at - _IN_SIGHT, time - board.seen_at < _USUAL
    for each in reports:
        is_as_good = each.time >= since and (each.in_sight or not is_witness)
        if is_as_good and math.dist(each.position, board.last_known) < _SAME:
            board.echoed_at = time


def _is_new_push(board: Blackboard, place: Triple, time: float) -> bool:
    """A guard pushes on every thought until the door has opened."""
    if board.pushed is None or time - board.pushed[1] + _ROUNDING >= _USUAL:
        return True
    return math.dist(place, board.pushed[0]) > _SAME_DOOR


def _is_due(board: Blackboard, clues: Clues, time: float, has_looked: bool) -> bool:
    quiet = time - board.called_at + _ROUNDING
    if (
        board.lead
        and board.lead[1] == time
        and board.state != "investigating"
        and quiet >= _NEW_LEAD
    ):
        return True
    if board.state in ROUSED or board.door:
        period = _IN_SIGHT if time - board.seen_at < _USUAL else _USUAL
        is_covered = time - board.echoed_at <= period and board.called_at >= board.entered_at
        if is_covered and board.state != "searching" and not board.door:
            period *= _COVERED
        return quiet >= period
    return has_looked and quiet >= _IN_PASSING and clues._has_news() and bool(clues._friends(time))
