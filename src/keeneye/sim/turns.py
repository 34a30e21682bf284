"""Which of the guards that think on a step get a turn at their slow work, within the budget."""

import math
from collections.abc import Sequence
from typing import cast

from keeneye.mind.guard import Guard
from keeneye.mind.guard.blackboard import ROUSED
from keeneye.percepts.intent import Intent
from keeneye.percepts.moment import Moment, Turn
from keeneye.sim.character import Character
from keeneye.sim.roster import ROUNDING

# The most seconds between a guard's turns.
_ALONE, _CALM, _ROUSED = 1.5, 0.5, 0.4
_LEAST_RATE = 8.0  # thoughts a second, at which the thought before is fresh enough to review
_HEAD_START = 1.0  # seconds of waiting that being roused counts for


class Turns:
    """It lasts for one step. `due` is what `Roster.due` returned.

    Roused guards come first, and then the longest waits. What they leave of the budget goes to any
    that find, as they think, that they need a turn. Other minds do as they like on every thought.

    Attributes:
        late: Those whose turn may review the view of their thought before.
        foreseen: Those whose next thought should be such a turn. It grows as they think.
    """

    def __init__(
        self, due: Sequence[tuple[Character, int, float]], time: float, budget: int | None
    ) -> None:
        self._due, self._time = due, time
        self.planned: list[Turn] = ["always"] * len(due)
        self.late, self.foreseen, owed = set[int](), list[int](), []
        for index, (each, thought, rate) in enumerate(due):
            if isinstance(guard := each._mind, Guard):
                board = guard._blackboard
                seconds = _ROUSED if board.state in ROUSED else _ALONE if board.alone else _CALM
                period = int(seconds * rate + ROUNDING) or 1
                # The phase's first digits chose its step, so later ones choose among its thoughts.
                left = -(thought + int(each._phase * 997)) % period
                is_owed = not left or each._owed_at < math.inf
                if (is_owed or left == 1) and rate >= _LEAST_RATE and guard._may_review_late(time):
                    if not is_owed:
                        self.foreseen.append(index)
                    elif each._moment is not None:
                        self.late.add(index)
                if not left or each._moment is None:
                    owed.append((min(each._owed_at, time), index))
                elif each._owed_at < math.inf:
                    owed.append((each._owed_at, index))
                else:
                    self.planned[index] = "allowed"
        for _, index in owed:
            self.planned[index] = "due"
        self._spare = math.inf if budget is None else budget - len(owed)
        if self._spare < 0:
            for owed_at, index in sorted(owed, key=self._place_in_queue)[budget:]:
                self.planned[index], due[index][0]._owed_at = "denied", owed_at

    def think(self, index: int, moment: Moment) -> Intent:
        """Runs the mind of one of them."""
        character, turn = self._due[index][0], self.planned[index]
        guard = character._mind
        if turn == "always" or not isinstance(guard, Guard):
            return character._think(moment)
        if turn == "due" and character._owed_at < math.inf:
            character._owed_at = math.inf
        vars(moment)["_turn"] = "denied" if turn == "allowed" and self._spare <= 0 else turn
        if index in self.late:
            guard._slow_work.earlier = character.moment
        intent = character._think(moment)
        if turn == "allowed":
            self._spare -= guard._slow_work.done
        if guard._slow_work.wanted:
            character._owed_at = min(character._owed_at, self._time)
            if guard._may_review_late(self._time):
                self.foreseen.append(index)
        return intent

    def _place_in_queue(self, owed: tuple[float, int]) -> float:
        guard = cast(Guard, self._due[owed[1]][0]._mind)
        return owed[0] - _HEAD_START * (guard._blackboard.state in ROUSED)
