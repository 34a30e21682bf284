"""What a guard says. A call is work for all who hear it, so it makes few."""

from keeneye.mind.guard.blackboard import ROUSED, Blackboard
from keeneye.mind.guard.clues import Clues
from keeneye.mind.guard.search import Search
from keeneye.percepts.intent import Intent
from keeneye.percepts.moment import Moment

# Seconds between calls.
_IN_SIGHT = 0.5  # while it has fresh news of a foe
_USUAL = 1.0
_IN_PASSING = 3.0  # of old news, to a friend in view
_HAIL = 160.0  # metres for a call at a door: past the door and a wall, as far as other calls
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
    time, doors, is_roused = moment.time, clues._doors, board.state in ROUSED
    pushed = intent.at if intent.action == "open" else None
    quiet = time - board.called_at + _ROUNDING
    shuts, has_let_go = intent.action == "shut", tended != board.door and tended in doors.ajar
    if not (pushed or shuts or has_let_go or board.door not in (None, tended)):
        if is_roused or board.door:
            if quiet < (_IN_SIGHT if time - board.seen_at < _USUAL else _USUAL):
                return intent
        elif not (
            has_looked and quiet >= _IN_PASSING and clues._has_news() and clues._friends(time)
        ):
            return intent
    board.called_at = time
    news = doors.news(board.door)._replace(pushed=pushed)
    if shuts:
        news = news._replace(shut=tuple([key for key, _ in news.tended]))
    said = [*clues.suspicion.reports(), *search.tell(moment.position)] if is_roused else []
    if any(news) or clues._has_news():
        said.append(clues._call(news))
    at_a_door = pushed or tended or board.door
    return intent._with(say=tuple(said), _carry=_HAIL if at_a_door else Intent._carry)
