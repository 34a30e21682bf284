"""Draws the pictures that guards are about to review, where that costs the least: on another
thread while minds think, or else on a step that was quick.

A picture is the same whenever it is drawn, and one that is still missing is drawn when it is read.
So the processor's clock and other characters decide only when the work is done, never a result.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from time import perf_counter
from typing import Any, NamedTuple

from keeneye.core import thread_pool
from keeneye.percepts.batch import PerceptBatch

_RECENT = 32  # steps, roughly, over which the usual time is a mean
_ROOM = 1.1  # times the usual time, up to which a step takes on more
_CROWD = 7  # pictures that wait. With so many guards, the steps are even anyway.
_LONGEST_WAIT = 0.13  # seconds, by which its guard has thought again


class _Waiting(NamedTuple):
    batch: PerceptBatch
    row: int
    time: float


class Backlog:
    """A copy of it is empty."""

    def __init__(self) -> None:
        self._waiting: deque[_Waiting] = deque()
        self._usual = 0.0  # seconds that a step takes

    def add(self, pictures: Iterable[tuple[PerceptBatch, int]], time: float) -> None:
        while self._waiting and self._waiting[0].time < time - _LONGEST_WAIT:
            self._waiting.popleft()
        self._waiting += [_Waiting(batch, row, time) for batch, row in pictures]

    def draw_during(self, work: Callable[[], None], threads: int) -> None:
        """Calls `work` on this thread. A crowd's pictures are drawn meanwhile, in batches."""
        if len(self._waiting) < _CROWD:
            work()
            return
        rows = defaultdict[PerceptBatch, list[int]](list)
        while self._waiting:
            batch, row, _ = self._waiting.popleft()
            rows[batch].append(row)

        def share(thread: int) -> None:
            for batch in rows if thread or threads == 1 else ():
                batch.draw(rows[batch], max(threads - 1, 1))
            if thread == 0:
                work()

        thread_pool.on_threads(share, min(threads, 2))

    def fill_step(self, began: float) -> None:
        """Call it at the end of each step, with the `perf_counter` of its start."""
        until = began + _ROOM * self._usual
        while self._waiting and not perf_counter() > until:
            batch, row, _ = self._waiting.popleft()
            batch.draw([row], 1)
        # One slow step, such as the first, must not leave room in all that follow.
        spent = min(perf_counter() - began, 4 * self._usual or 1e-4)
        self._usual += (spent - self._usual) / _RECENT if self._usual else spent

    def __reduce__(self) -> tuple[Any, ...]:
        return Backlog, ()
