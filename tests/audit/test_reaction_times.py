import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import keeneye as ke
from keeneye.audit.reaction_times import reaction_times
from keeneye.scenefile.expectations import HORIZON

LEVELS = ("curious", "searching", "alert")


@cache
def a_sighting():
    world = ke.World()
    thief = world.add(ke.figure(), kind="player", position=(5, 0, 0))
    return ke.perceive(world, ke.Eye((0, 0, 1.6), size=(32, 24)), thief)[0]


def percept_of(stimulus, recognised):
    (sighting,) = a_sighting().sightings
    if recognised:
        return replace(a_sighting(), stimuli={sighting.id: stimulus})
    return replace(a_sighting(), sightings=(), stimuli={}, cues=(ke.Cue(sighting.point, stimulus),))


def by_suspicion(settings, stimuli, recognised, first, step, seconds):
    guard, times = ke.Suspicion(**settings), dict.fromkeys(LEVELS, math.inf)
    percepts = [percept_of(*each) for each in zip(stimuli.tolist(), recognised, strict=True)]
    for tick in range(round(seconds / step) + 1):
        for event in guard.update(percepts[(first + tick) % len(stimuli)], tick * step):
            if event.kind == "level" and event.level in times:
                times[event.level] = min(times[event.level], event.time)
    return list(times.values())


@pytest.mark.parametrize("seed", range(8))
def test_times_over_a_round_are_those_of_a_real_suspicion(seed):
    random, step, seconds = np.random.default_rng(seed), 0.25, 20
    settings = {
        "observance": random.uniform(0.5, 2),
        "memory": [20, 3, math.inf][seed % 3],
        "reaction_delay": random.uniform(0, 1),
        "thresholds": (0.2, random.uniform(0.3, 0.6), random.uniform(0.7, 1)),
    }
    stimuli = random.lognormal(0.5, 1.2, (2, 5)) * (random.random((2, 5)) < 0.6)
    recognised = (stimuli > 1) & (random.random(stimuli.shape) < 0.8)
    found = reaction_times(ke.Suspicion(**settings)._state.config, stimuli, recognised, 5 * step)
    for place in range(2):
        real = [
            by_suspicion(settings, stimuli[place], recognised[place], n, step, seconds)
            for n in range(5)
        ]
        for ours, theirs in zip(
            found[:2], (np.min(real, axis=0), np.max(real, axis=0)), strict=True
        ):
            assert np.where(ours[place] > seconds, np.inf, ours[place]) == pytest.approx(theirs)


def test_a_post_gives_the_manual_s_times_and_nothing_counts_past_the_horizon():
    stimuli, recognised = (
        np.array([[20.0], [0.5], [0.0], [0.01]]),
        np.array([[1], [0], [0], [1]], bool),
    )
    config = ke.Suspicion()._state.config
    soonest, latest, exposure, _ = reaction_times(config, stimuli, recognised, 0)
    assert exposure[[0, 2]] == pytest.approx([1 / (1 / 3 + 10 / 20), 0])
    assert soonest[0] == pytest.approx([0.46, 0.67, 1.0], abs=0.005)
    assert np.isfinite(soonest[1:]).tolist() == [[1, 0, 0], [0, 0, 0], [1, 1, 0]]
    assert soonest[3, 1] < HORIZON
    assert (soonest == latest).all()
    blind = ke.Suspicion(observance=0)._state.config
    assert np.isinf(reaction_times(blind, stimuli, recognised, 0).soonest).all()
