"""Deadline scheduling of the guards that get to look on each tick.

Guards wait in a queue. Each tick serves as many from its head as the deadlines of the rest need,
and spends what is left of the budget on the most relevant. The guards that were served fit in one
tick, and rejoin at the back with a whole period to spare. So a feasible queue stays feasible.

`Scheduler` takes any keys and costs. `LookSchedule` is the case of equal costs, over arrays, where
a guard joins the queue only when its next look is due.
"""

import itertools
import math
import reprlib
from collections.abc import Hashable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from keeneye.core import checks
from keeneye.core.arrays import Bools, Records, lengthened
from keeneye.core.errors import InputError
from keeneye.core.settings import Setting, Strict

KeyT = TypeVar("KeyT", bound=Hashable)

_FULL = 1 + 1e-9  # a tick's load: three costs of 0.1 fit a budget of 0.3
_GOLDEN = (math.sqrt(5) - 1) / 2  # Any run of its multiples, modulo 1, is evenly spread.
_EARLY = 1e-3  # periods by which a look may come early, so that rounding does not cost a tick
_TURN = np.dtype([("phase", "f8"), ("due", "f8"), ("waited", "i8")])  # "due" is NaN at first.


class _ScheduledLook(NamedTuple):
    key: Any
    load: float  # its share of one tick's budget, up to 1
    slack: int  # ticks that may still pass without it


class Scheduler(Strict, Generic[KeyT]):
    """Shares a budget of work among guards, which may be any hashable keys.

    `max_staleness` is guaranteed if it could be met with every guard at the highest cost: that is,
    with at most `max_staleness` times as many guards as then fit in one tick. Otherwise the budget
    still holds, guards take turns, and `overdue` lists those that are late. A guard that costs more
    than the whole budget is served alone.

    Args:
        budget: The work of one tick, > 0, in the unit of the costs. Without costs it is a number
            of guards. It can be set later.
        max_staleness: Each guard is served once in this many ticks, >= 1. It can be set later.
    """

    budget = Setting(checks.positive, 1e18, doc="The work of one tick.")
    max_staleness = Setting(checks.whole, 1, 2**31 - 1, doc="Ticks within which each is served.")

    def __init__(self, budget: float, max_staleness: int) -> None:
        self.budget, self.max_staleness = budget, max_staleness
        self._slack: dict[KeyT, int] = {}  # in the order of the queue

    def choose(
        self, relevance: Mapping[KeyT, float], costs: Mapping[KeyT, float] | None = None
    ) -> list[KeyT]:
        """Takes one tick, and returns the guards to serve in it, the most relevant first.

        Args:
            relevance: A number for every guard that now exists. Only their order matters. Ties go
                to the longest wait, and then to the order of the mapping.
            costs: The work of serving each guard, > 0. A guard that is left out costs 1.
        """
        for name, given in (("relevance", relevance), ("costs", {} if costs is None else costs)):
            if not isinstance(given, Mapping):
                raise InputError(f"{name} must map guards to numbers, not {reprlib.repr(given)}")
        ranks = {
            k: checks.number("a relevance", v, -math.inf, math.inf) for k, v in relevance.items()
        }
        work = {k: checks.positive("a cost", (costs or {}).get(k, 1), 1e18) for k in ranks}
        loads = {key: min(cost / self.budget, 1.0) for key, cost in work.items()}
        slack = {
            k: min(ticks, self.max_staleness - 1) for k, ticks in self._slack.items() if k in ranks
        }
        for key in sorted(ranks, key=lambda key: -ranks[key]):
            slack.setdefault(key, self.max_staleness - 1)
        queue = [_ScheduledLook(key, loads[key], max(ticks, 0)) for key, ticks in slack.items()]
        if _due_now(queue) is None:
            queue = _repacked(queue) or queue
        head = _head_length(queue)
        served, spent = queue[:head], sum(job.load for job in queue[:head])
        for job in sorted(queue[head:], key=lambda job: -ranks[job.key]):
            if spent + job.load <= _FULL:
                served.append(job)
                spent += job.load
        chosen = dict.fromkeys((job.key for job in served), self.max_staleness - 1)
        self._slack = {job.key: slack[job.key] - 1 for job in queue if job.key not in chosen}
        self._slack.update(chosen)
        return sorted(chosen, key=lambda key: -ranks[key])

    @property
    def overdue(self) -> list[KeyT]:
        """The guards who have now gone `max_staleness` ticks or more unserved."""
        return [key for key, ticks in self._slack.items() if ticks < 0]


def _due_now(queue: list[_ScheduledLook]) -> int | None:
    """How many fall on this tick when all are served in order, each as late as can be.

    None if the queue cannot keep its deadlines in this order.
    """
    tick, spent, count = math.inf, 0.0, 0
    for job in reversed(queue):
        if job.slack < tick or spent + job.load > _FULL:
            tick, spent, count = min(job.slack, tick - 1), 0.0, 0
        spent, count = spent + job.load, count + 1
    return None if tick < 0 else count if tick == 0 else 0


def _head_length(queue: list[_ScheduledLook]) -> int:
    """How many to serve from the head: those that are due, and enough to keep an even pace.

    Leaving everyone to the last moment would shut out the most relevant for ticks on end.
    """
    due = _due_now(queue)
    totals = list(itertools.accumulate(job.load for job in queue))
    paces = (total / (job.slack + 1) for total, job in zip(totals, queue, strict=True))
    pace = 1.0 if due is None else min(max(paces, default=0.0), 1.0)
    return max(due or 0, sum(total <= pace * _FULL for total in totals))


def _repacked(queue: list[_ScheduledLook]) -> list[_ScheduledLook] | None:
    """An order that keeps the deadlines, if first-fit decreasing bin packing finds one."""
    tick = max(job.slack for job in queue)
    if sum(job.load for job in queue) > (tick + 1) * _FULL:
        return None
    waiting, backward = sorted(queue, key=lambda job: job.load)[::-1], []
    while waiting and tick >= 0:
        spent, left = 0.0, []
        for job in waiting:
            if job.slack >= tick and spent + job.load <= _FULL:
                backward.append(job)
                spent += job.load
            else:
                left.append(job)
        waiting, tick = left, min(tick - 1, max((job.slack for job in left), default=0))
    return None if waiting else backward[::-1]


class Pace(NamedTuple):
    """The settings of one tick of a `LookSchedule`."""

    rate: float  # looks a second for each guard, > 0; inf for every tick
    max_staleness: int  # as for `Scheduler`, from the tick on which a look is due
    budget: int  # looks in this tick


class LookSchedule:
    """Guards are rows, in the order of adding. Each has its own phase, which spreads the looks."""

    def __init__(self) -> None:
        self._turns: Records = np.zeros(0, _TURN)
        self._added, self._any_new, self._period = 0, False, math.nan

    def add(self) -> None:
        self._turns = lengthened(self._turns)
        self._turns[-1] = self._added * _GOLDEN % 1, math.nan, 0
        self._added, self._any_new = self._added + 1, True

    def keep(self, wanted: Bools) -> None:
        self._turns = self._turns.compress(wanted)

    def choose(self, time: float, pace: Pace, relevance: NDArray[np.int64]) -> Bools:
        """Who looks at `time`. Until `advance` is called, they stay due."""
        turns, period = self._turns, 1 / pace.rate
        if period != self._period:  # Those that are not waiting take up the new rate at once.
            turns["due"][turns["waited"] == 0], self._any_new, self._period = math.nan, True, period
        if self._any_new:
            new, self._any_new = np.isnan(turns["due"]), False
            turns["due"][new] = time + turns["phase"][new] * period
        looks = self._due_at(time, period)
        if np.count_nonzero(looks) > pace.budget:
            queue = looks.nonzero()[0]
            queue = queue[np.lexsort((-relevance[queue], -turns["waited"][queue]))]
            # At this pace from the head, everyone in the queue is reached in the ticks it has left.
            left = np.maximum(pace.max_staleness - turns["waited"][queue], 1)
            head = min(math.ceil((np.arange(1, len(queue) + 1) / left).max()), pace.budget)
            rest = queue[head:]
            looks[rest[np.argsort(-relevance[rest], kind="stable")[pace.budget - head :]]] = False
        return looks

    def advance(self, time: float, pace: Pace, looks: Bools) -> Bools:
        """Notes who has looked, and returns who is overdue."""
        due, waited, period = self._turns["due"], self._turns["waited"], 1 / pace.rate
        waited += self._due_at(time, period)
        waited[looks] = 0
        now = time + _EARLY * period  # The next look keeps the phase, however late this one was.
        due[looks] = now + period - np.fmod(now - due[looks], period) if period else time
        overdue: Bools = waited >= pace.max_staleness
        return overdue

    def _due_at(self, time: float, period: float) -> Bools:
        due: Bools = self._turns["due"] <= time + _EARLY * period
        return due
