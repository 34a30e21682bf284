"""Plays a tiny game, so that a real one waits for no kernel after its welcome."""

from keeneye.geometry.mesh import Mesh
from keeneye.service.client import KEENEYE_AXES, frame_message, matrix, mesh_message, message
from keeneye.service.game import MAPPED, ServedGame
from keeneye.service.protocol import VERSION, Type
from keeneye.service.schema import HelloText, checked_text

_BOX, _BODY, _FLOOR, _WALL, _THIEF, _GUARD, _EYE, _LAMP, _PROFILE, _TEXTURE, _PAINT = range(1, 12)


def rehearse_service() -> None:
    """A guard sees and hears a posed thief under a lamp, loses it in the dark, and searches."""
    hello = checked_text({"protocol": VERSION, **KEENEYE_AXES}, HelloText)
    game = ServedGame(hello, lambda _: None)
    for each in (
        message(Type.TEXTURE, bytes(range(240, 256)), id=_TEXTURE, width=2, height=2),
        message(Type.MATERIAL, id=_PAINT, texture=_TEXTURE, color=[1, 0, 0]),
        mesh_message(_BOX, Mesh.box((12, 12, 0.2))),
        mesh_message(_BODY, Mesh.box((0.4, 0.4, 1.8))),
        message(Type.ENTITY, id=_FLOOR, parts=[{"mesh": _BOX}]),
        message(Type.ENTITY, id=_WALL, parts=[{"mesh": _BODY}]),
        message(Type.ENTITY, id=_GUARD, parts=[{"mesh": _BODY}]),
        message(
            Type.ENTITY,
            id=_THIEF,
            kind="player",
            parts=[{"mesh": _BODY, "materials": [_PAINT], "joint": 0}],
        ),
        message(Type.LIGHT, id=_LAMP, type="point", intensity=10),
        message(Type.PROFILE, id=_PROFILE, eye={"size": [48, 36]}),
        message(Type.SENSOR, id=_EYE, owner=_GUARD, profile=_PROFILE),
    ):
        game.take(each)
    places = {_FLOOR: (0, 0, 0), _WALL: (2, 2, 1), _GUARD: (0, 0, 1), _EYE: (0, 0, 1.6)}
    moves = {key: matrix(place) for key, place in (places | {_LAMP: (2, 0, 3)}).items()}
    for tick in range(24):
        moves[_THIEF] = matrix((3, 0.1 * tick - 1, 1))
        shade = (1, 1, 1, 10 * (tick < 12))
        if tick == 2:
            game.take(message(Type.SOUND, position=[4, 4, 1], loudness=30, tag="step"))
        if tick == 16:
            game.take(message(Type.REMOVE, ids=[_THIEF]))
        pose = {_THIEF: matrix((0, 0, 0.01 * tick))}
        game.take(frame_message(0.1 * tick, moves, pose, {_LAMP: shade}))
        game.step(MAPPED)
        game.review()
