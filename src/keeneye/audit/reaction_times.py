"""How soon a guard reacts to a figure who keeps still, for many places and times of arrival.

It runs the law of `mind.awareness.meter`, and solves each crossing within its step.
"""

import math
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Bools, Doubles, Record, Records
from keeneye.jit.kernel import entry, kernel
from keeneye.mind.awareness.config import SuspicionConfig
from keeneye.mind.awareness.meter import ceiling, drain_rate, fill_rate, time_at, value_after
from keeneye.mind.awareness.meter_table import WatcherRows
from keeneye.scenefile.expectations import HORIZON


class Times(NamedTuple):
    """Seconds (places, 3) to curious, searching and alert, or inf for not within `HORIZON`."""

    soonest: Doubles  # if the figure arrives at the worst moment of the patrol
    latest: Doubles  # and at the best
    exposure: Doubles  # (places,): the share of a meter that fills in a second, over the patrol
    ceiling: Doubles  # (places,): the highest that any sample drives the meter


def reaction_times(
    config: SuspicionConfig, stimuli: Doubles, recognised: Bools, seconds: float
) -> Times:
    """`stimuli` (places, samples) are taken at even steps through a patrol of `seconds`."""
    places, samples = stimuli.shape
    step = seconds / samples if samples > 1 else HORIZON
    times = np.full((places, samples, 3), np.inf)  # by the sample at which the figure arrives
    rates, goals = np.array(stimuli, np.float64, order="C"), np.array(recognised, float, order="C")
    _run_patrols(WatcherRows.blank(config).head, rates, goals, step, times)
    times[times > HORIZON] = np.inf
    highest = np.where(rates > 0, goals, 0).max(axis=1)
    return Times(times.min(axis=1), times.max(axis=1), rates.mean(axis=1), highest)


@kernel
def _run_from(
    head: Record, rates: Doubles, goals: Doubles, sample: int, step: float, times: Doubles
) -> None:
    """Writes the time to each of the first `len(times)` levels, for a figure who arrives then."""
    value, level, steps = 0.0, 0, 0
    while steps * step < HORIZON:
        at_lap = value
        for _ in range(len(rates)):
            first, rate, start = value, rates[sample], steps * step
            value = value_after(step, first, goals[sample], rate, drain_rate(head))
            while value >= head["thresholds"][level]:
                crossed = time_at(head["thresholds"][level], first, rate, start, math.inf)
                times[level], level = crossed + head["reaction_delay"], level + 1
                if level == len(times):
                    return
            sample, steps = sample + 1 if sample + 1 < len(rates) else 0, steps + 1
        if value <= at_lap:  # A lap that ends as it began is repeated for ever.
            return


@entry
def _run_patrols(
    heads: Records, rates: Doubles, goals: Doubles, step: float, times: Doubles
) -> None:
    """`rates` comes with the stimuli in it, and `goals` with 1 where the figure is recognised."""
    head = heads[0]
    for place in range(len(rates)):
        highest = 0.0
        for sample in range(rates.shape[1]):
            stimulus = rates[place, sample]
            rates[place, sample] = fill_rate(head, stimulus)
            goals[place, sample] = max(goals[place, sample], ceiling(head, stimulus))
            if rates[place, sample] > 0:
                highest = max(highest, goals[place, sample])
        levels = 0  # A meter that is never driven toward a threshold never gets there.
        for mark in head["thresholds"]:
            levels += highest >= mark
        for sample in range(rates.shape[1] if levels else 0):
            _run_from(head, rates[place], goals[place], sample, step, times[place, sample, :levels])
