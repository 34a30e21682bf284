"""A small game, played through a worker in this process or through a real service."""

from typing import NamedTuple

import numpy as np

import keeneye as ke
from keeneye.service.client import KEENEYE_AXES, frame_message, matrix, mesh_message, message
from keeneye.service.protocol import CAUSE_CODES, KIND_CODES, LEVEL_CODES, FrameResult, Type
from keeneye.service.schema import HelloText, checked_text
from keeneye.service.worker import GameWorker

# Engines' ids use all 64 bits.
FLOOR, THIEF, GUARD, EYE = 1, 2**62 + 1, -(2**63), -5
SLAB, BODY, RED, PROFILE, WALL, LAMP, OTHER = range(10, 17)


class Engine(NamedTuple):
    """Its axes are written out by hand: the columns are its forward, left and up."""

    hello: dict
    axes: tuple

    def point(self, ahead, left=0, up=0):
        return (np.transpose(self.axes) @ (ahead, left, up) / self.hello.get("unit", 1)).tolist()


OWN = Engine(KEENEYE_AXES, ((1, 0, 0), (0, 1, 0), (0, 0, 1)))
ENGINES = {
    "keeneye": OWN,
    "godot": Engine(
        {"right": "+x", "up": "+y", "forward": "-z", "clockwise": True},
        ((0, 0, -1), (-1, 0, 0), (0, 1, 0)),
    ),
    "unity": Engine(
        {"right": "+x", "up": "+y", "forward": "+z", "clockwise": True},
        ((0, 0, 1), (-1, 0, 0), (0, 1, 0)),
    ),
    "centimetres": Engine(
        {"right": "+y", "up": "+z", "forward": "+x", "unit": 0.01},
        ((1, 0, 0), (0, -1, 0), (0, 0, 1)),
    ),
}


def box(key, size, engine=OWN):
    return mesh_message(key, ke.Mesh.box(np.abs(engine.point(*size))))


def thief(key=THIEF, /, **changes):
    parts = [{"mesh": BODY, "materials": [RED]}]
    text = {"id": key, "kind": "player", "name": "Thief", "key": "thief", "parts": parts}
    return message(Type.ENTITY, **text | changes)


def sensor(key=EYE, /, **changes):
    text = {"id": key, "owner": GUARD, "profile": PROFILE, "name": "Sentry", "key": "sentry"}
    return message(Type.SENSOR, **text | changes)


def profile(**changes):
    return message(Type.PROFILE, **{"id": PROFILE, "eye": {"size": [64, 48]}} | changes)


def yard(engine=OWN):
    """A guard at the origin of a floor, with its eye inside its body, and a red thief."""
    return [
        box(SLAB, (60, 60, 0.2), engine),
        box(BODY, (0.5, 0.5, 1.8), engine),
        message(Type.MATERIAL, id=RED, color=[1, 0.1, 0.1]),
        message(Type.ENTITY, id=FLOOR, parts=[{"mesh": SLAB}]),
        message(Type.ENTITY, id=GUARD, parts=[{"mesh": BODY}]),
        thief(),
        profile(),
        sensor(),
    ]


def places(ahead, left=0, engine=OWN):
    """The first matrices, with the thief so far ahead of the guard."""
    where = {FLOOR: (0, 0, -0.1), GUARD: (0, 0, 0.9), EYE: (0, 0, 1.6), THIEF: (ahead, left, 0.9)}
    return {key: matrix(engine.point(*place)) for key, place in where.items()}


def levels_in(events):
    """Each change of level, as its level and cause."""
    changes = events[events["kind"] == KIND_CODES.index("level")]
    return [(LEVEL_CODES[each["level"]], CAUSE_CODES[each["cause"]]) for each in changes]


class Stage:
    """Plays in step with the game, at ten frames a second."""

    def __init__(self, engine=OWN, recording=None):
        self.sent, self.time = [], 0.0
        hello = checked_text({"protocol": 1, **engine.hello}, HelloText)
        self.worker = GameWorker(hello, self.sent.append, recording)
        self.game = self.worker.game

    @classmethod
    def with_thief(cls, ahead, left=0, engine=OWN, more=(), moves=(), recording=None):
        stage = cls(engine, recording)
        stage.send(*yard(engine), *more, stage.frame(places(ahead, left, engine) | dict(moves)))
        return stage

    def frame(self, *tables, **text):
        self.time += 0.1
        return frame_message(self.time, *tables, **text)

    def send(self, *messages):
        """Returns the answers."""
        earlier = len(self.sent)
        self.worker.work_through(messages)
        self.game.searches.mapping.wait()
        return self.sent[earlier:]

    def play(self, seconds, *first, moves=None):
        """Returns the last result, with all the events and sounds."""
        answers = self.send(*first, self.frame(moves))
        for _ in range(round(seconds * 10) - 1):
            answers += self.send(self.frame())
        assert [each.text for each in answers if each.type == Type.ERROR] == []
        return joined(answers)

    def errors(self, *messages):
        return [each.text.decode() for each in self.send(*messages) if each.type == Type.ERROR]


def joined(answers):
    results = [FrameResult.unpacked(each.data) for each in answers if each.type == Type.RESULT]
    events, heard = (np.concatenate([each[at] for each in results]) for at in (2, 3))
    return results[-1]._replace(events=events, heard=heard)
