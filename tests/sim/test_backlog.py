"""Pictures are drawn ahead on quick steps, which must change no result."""

import math
import threading

import numpy as np
import pytest

import keeneye as ke
from keeneye.senses.percept_source import BatchSource
from keeneye.sim import backlog
from keeneye.sim.turns import Turns
from tests.sim.test_turns import hall


def patrol(seed, room, monkeypatch):
    """What three guards remember after each step, and the pictures drawn while they think."""
    simulation, random, told, thinking, drawn = hall(), np.random.default_rng(seed), [], [], []
    think, draw = Turns.think, BatchSource._draw

    def thought(*given):
        thinking.append(True)
        intent = think(*given)
        thinking.pop()
        return intent

    simulation.world.add(ke.Mesh.box(0.6), kind="crate", position=(8, 4, 0.3))
    for places in random.uniform((0, -1, 0), (6, 6, 0), (3, 2, 3)):
        simulation.add(ke.Guard(places), places[1], eye=ke.Eye(size=(32, 24)))
    simulation.step()
    with monkeypatch.context() as patch:
        patch.setattr(backlog, "_ROOM", room)
        patch.setattr(Turns, "think", thought)
        patch.setattr(BatchSource, "_draw", lambda *given: drawn.extend(thinking) or draw(*given))
        for _ in range(300):
            simulation.step()
            told += [(e.body.position, dict(e.mind.memory.objects)) for e in simulation.characters]
    return told, len(drawn)


@pytest.mark.parametrize("seed", range(3))
def test_drawing_ahead_takes_work_out_of_thoughts_and_changes_nothing(seed, monkeypatch):
    (never, many), (always, few) = (patrol(seed, room, monkeypatch) for room in (0, math.inf))
    assert never == always
    assert few < many / 3


def test_a_crowd_lives_alike_when_another_thread_draws_its_pictures(monkeypatch):
    monkeypatch.setattr(backlog, "_CROWD", 1)
    drawers, draw = set(), BatchSource.draw_ahead

    def noted(*given):
        drawers.add(threading.current_thread())
        draw(*given)

    def life(threads):
        simulation, random = hall(threads=threads), np.random.default_rng(0)
        for places in random.uniform((0, -1, 0), (6, 6, 0), (8, 2, 3)):
            simulation.add(ke.Guard(places), places[1], eye=ke.Eye(size=(32, 24)))
        simulation.run(5)
        return [(e.body.position, dict(e.mind.memory.objects)) for e in simulation.characters]

    monkeypatch.setattr(BatchSource, "draw_ahead", noted)
    alone = life(1)
    assert len(drawers) == 1
    assert life(2) == alone
    assert len(drawers) > 1
