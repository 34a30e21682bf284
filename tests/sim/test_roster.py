from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keeneye as ke

BLIND = ke.Eye(size=(1, 1))


class Listener:
    def __init__(self, says=()):
        self.says, self.times, self.sounds, self.messages = says, [], [], []

    def think(self, moment):
        self.times.append(moment.time)
        self.sounds += moment.sounds
        self.messages += moment.messages
        says, self.says = self.says, ()
        return ke.Intent(say=says)


def on_a_floor(**options):
    world = ke.World()
    world.add(ke.Mesh.box((300, 300, 1)), position=(0, 0, -0.5))
    return ke.Simulation(world, **options)


def test_minds_take_turns_and_each_hears_everything_once():
    simulation, minds = on_a_floor(), [Listener((f"I am {n}",)) for n in range(5)]
    for n, (mind, rate) in enumerate(zip(minds, [30, None, None, None, 0.5], strict=True)):
        simulation.add(mind, (n, n * n / 2, 0), eye=BLIND, think_rate=rate)
    for step in range(180):
        if step < 40:
            simulation.sound(ke.Sound((-1, 4, 1), 40))
        simulation.step()
    assert len(minds[0].times) == 180
    assert len(minds[4].times) == 3
    for number, mind in enumerate(minds):
        assert len(mind.sounds) == 40
        assert sorted(mind.messages) == [f"I am {n}" for n in range(5) if n != number]


@pytest.mark.parametrize("spacing", [1, 1.5, 2, 3, 10])
def test_ranks_of_characters_are_spread_over_the_steps(spacing):
    simulation, minds = on_a_floor(), [Listener() for _ in range(60)]
    for n, mind in enumerate(minds):
        simulation.add(mind, (n % 10 * spacing, n // 10 * spacing, 0), eye=BLIND)
    simulation.run(7 / 30)
    thoughts = Counter(round(time * 30) for mind in minds for time in mind.times)
    assert thoughts[0] == 60
    assert all(14 <= thoughts[step] <= 26 for step in range(3, 7))


@given(st.floats(-99, 99), st.sampled_from([(30, 10), (60, 10), (50, 7), (10, 30)]))
def test_spreading_keeps_the_rate_of_thought(x, rates):
    rate, think_rate = rates
    simulation, mind = on_a_floor(rate=rate, think_rate=think_rate), Listener()
    simulation.add(mind, (x, 0, 0), eye=BLIND)
    simulation.run(1)
    assert mind.times[0] == 0
    assert np.diff(mind.times[1:]).max() <= np.ceil(rate / think_rate) / rate + 1e-9
    assert len(mind.times) == min(rate, think_rate)


def test_newcomer_does_not_hear_what_came_before_it():
    simulation, early, late = on_a_floor(think_rate=1), Listener(), Listener()
    simulation.add(early, (0, 0, 0), eye=BLIND)
    simulation.step()
    simulation.sound(ke.Sound((0, 4, 1), 40))
    simulation.step()
    simulation.add(late, (2, 0, 0), eye=BLIND)
    simulation.run(1.1)
    assert (len(early.sounds), len(late.sounds)) == (1, 0)
