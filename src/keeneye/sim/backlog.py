"""Evens out the steps, by drawing on the quick ones the pictures that guards are about to review.

A picture is the same whenever it is drawn, and one that is still missing is drawn when it is read.
So the processor's clock and other characters decide only when the work is done, never a result.
"""

from collections import deque
from collections.abc import Iterable
from time import perf_counter

from keeneye.sim.character import Character

_RECENT = 32  # steps, roughly, over which the usual time is a mean
_ROOM = 1.1  # times the usual time, up to which a step takes on more


class Backlog:
    def __init__(self) -> None:
        self._waiting: deque[tuple[Character, float]] = deque()
        self._usual = 0.0  # seconds that a step takes

    def add(self, characters: Iterable[Character], time: float) -> None:
        """Those whose moments of this time will be reviewed."""
        self._waiting += [(each, time) for each in characters]

    def fill_step(self, began: float) -> None:
        """Call it at the end of each step, with the `perf_counter` of its start."""
        until = began + _ROOM * self._usual
        while self._waiting:
            character, time = self._waiting[0]
            if (moment := character.moment) is not None and moment.time == time:
                if perf_counter() > until:
                    break
                moment.percept._columns()
                _ = moment.percept._attachments
            self._waiting.popleft()
        # One slow step, such as the first, must not leave room in all that follow.
        spent = min(perf_counter() - began, 4 * self._usual or 1e-4)
        self._usual += (spent - self._usual) / _RECENT if self._usual else spent
