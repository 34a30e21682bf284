"""A real service, which each test starts for itself: who gets in, bad input, and its end."""

import json
import os
import random
import socket
import subprocess
import sys
import threading

import pytest

import keeneye as ke
from keeneye.service import connection
from keeneye.service.client import KEENEYE_AXES, Client, frame_message, matrix, message
from keeneye.service.protocol import CLOSING, HEADER, LOOPBACK, MAX_TEXT, Message, Type
from keeneye.service.server import Server
from keeneye.service.worker import BUG
from tests.service.games import (
    BODY,
    EYE,
    GUARD,
    LAMP,
    OTHER,
    PROFILE,
    RED,
    THIEF,
    WALL,
    joined,
    levels_in,
    places,
    yard,
)

SECRET = "0123456789abcdef"
ODD_VALUES = [
    *(None, True, 0, -1, 1, 3, 4097, 2**31, 2**63, -(2**63), 10**30, 0.5, 1e7, 1e-40, -1e300),
    *("", " ", "x", "../../etc", "\0", "é" * 99, [], [[]], [1e7] * 3, [0, 0, 0], [-1, 2], {}),
    *({"a": []}, [None], [{}], THIEF, GUARD, EYE, BODY, RED, LAMP, PROFILE),
]


def hello(**changes):
    return message(Type.HELLO, **{"protocol": 1, "secret": SECRET, **KEENEYE_AXES} | changes)


def samples(state):
    """A sound message of each type, with every key."""
    surface = {"vertices": 3, "indices": 3, "normals": True, "uvs": True, "colors": True}
    mesh = (
        matrix((1, 1, 1)) * 3
        + bytes(12)
        + matrix()[:12]
        + bytes([0] * 4 + [1, 0, 0, 0, 2, 0, 0, 0])
    )
    part = {"mesh": OTHER, "materials": [RED], "shadows": False, "copies": 1, "joint": 0}
    fog = {"color": [1, 1, 1], "density": 0.01, "box": [[0, 0, 0], [9, 9, 9]]}
    meaning = {"weight": 2, "level": "alert", "habituates": False}
    tuning = {"foes": ["player"], "clues": {"blood": 6}, "memory": 9, "tags": {"bell": meaning}}
    tuning |= {"thresholds": [0.3, 0.5, 0.9], "observance": 1, "reaction_delay": 0.2, "reach": 3}
    eye = {"fov": 80, "size": [16, 12], "far": 50, "projection": "perspective"}
    paint = {"color": [1, 0, 0], "texture": 20, "uv_scale": [2, 2], "vertex_colors": "srgb"}
    paint |= {"alpha_mode": "mask", "opacity": 1, "emission": [1, 0, 0], "specular": 0.1}
    lamp = {"type": "spot", "carrier": GUARD, "range": 9, "falloff": {"linear": 1}, "intensity": 3}
    labels = {"kind": "npc", "disguise": "guard", "properties": {"open": True}, "carrier": THIEF}
    order = {"sensors": [EYE], "position": [1, 2, 0], "radius": 1, "seconds": 1, "target": THIEF}
    return [
        message(Type.TEXTURE, bytes(16), id=20, width=2, height=2, wrap="clamp", smooth=False),
        message(Type.MATERIAL, id=RED, **paint),
        message(Type.MESH, mesh, id=OTHER, surfaces=[surface | {"influences": 1}]),
        message(Type.ENTITY, matrix(), id=WALL, parts=[part], opacity=1, name="a", **labels),
        message(Type.LIGHT, id=LAMP, outer_angle=40, **lamp),
        message(Type.ENVIRONMENT, ambient=1, sky_texture=20, fog=[fog], display={"curve": "aces"}),
        message(Type.PROFILE, id=PROFILE, eye=eye, keenness={"dark": 0.1}, suspicion=tuning),
        message(Type.SENSOR, id=EYE, profile=PROFILE, owner=GUARD, name="b", key="sentry"),
        message(Type.REMOVE, ids=[999]),
        message(Type.SOUND, position=[1, 2, 1], loudness=20, maker=THIEF, tag="bell", id=1),
        message(Type.TOUCH, sensor=EYE, position=[0, 0, 1], entity=THIEF),
        *[
            message(Type.ORDER, order=verb, speaker=EYE, **order)
            for verb in ("investigate", "raise_alarm", "stun", "tell", "rule_out")
        ],
        message(Type.VIEW, sensor=EYE, size=[8, 6]),
        message(Type.EXPLAIN, event=-1),
        message(Type.SAVE),
        message(Type.RESTORE, state),
    ]


def odd_json(chance, text):
    """With one value replaced, or one key dropped or added, at any depth."""
    whole = inner = json.loads(text or b"{}")
    while inner:
        key = chance.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
        if isinstance(inner[key], dict | list) and inner[key] and chance.random() < 0.8:
            inner = inner[key]
        elif chance.random() < 0.9:
            inner[key] = chance.choice(ODD_VALUES)
            break
        else:
            del inner[key]
            break
    else:
        whole["path"] = chance.choice(ODD_VALUES)
    return json.dumps(whole, separators=",:").encode()


def odd_bytes(chance, data):
    at, way = chance.randrange(len(data) + 1), chance.randrange(4)
    word = chance.choice([b"\xff\xff\xff\x7f", b"\0\0\x80\x7f", b"\1\0\x80\xff", bytes(4)])
    return [
        data[:at],
        data + chance.randbytes(chance.randrange(1, 9)),
        data[:at] + chance.randbytes(1) + data[at + 1 :],
        data[: at & ~3] + word + data[(at & ~3) + 4 :],
    ][way]


def spoilt(chance, sound):
    way = chance.random()
    if way < 0.05:
        return sound._replace(
            type=chance.choice([0, 1, *range(2, 11), 16, 24, 27, 66, 128, 2**32 - 1])
        )
    if way < 0.1:
        return sound._replace(text=odd_bytes(chance, sound.text))
    if sound.type == Type.RESTORE and way < 0.8:
        return sound._replace(data=odd_json(chance, sound.data))
    if sound.data and (way < 0.5 or not sound.text):
        return sound._replace(data=odd_bytes(chance, sound.data))
    return sound._replace(text=odd_json(chance, sound.text))


def catches_the_thief(client):
    client.others.clear()
    client.send(message(Type.RESET), *yard())
    answers = [client.answer(frame_message(tick / 10, places(6))) for tick in range(15)]
    return levels_in(joined(answers).events)[-1] == ("alert", "sight")


def test_strangers_are_kept_out_and_no_message_harms_the_service(capfd):
    rounds = int(os.environ.get("KEENEYE_FUZZ_ROUNDS", "20"))
    with Client(hello=None) as client:
        silent = [socket.create_connection((LOOPBACK, client.port)) for _ in range(40)]
        for first in (
            hello().packed(),
            hello(secret=None).packed(),
            hello(secret=client.secret[:-1]).packed(),
            hello(secret=client.secret)._replace(type=Type.SAVE).packed()[: HEADER.size],
            HEADER.pack(Type.HELLO, 0, connection.MAX_HELLO, 0),
            Message(Type.HELLO, 0, b"[" * 4000).packed(),
            b"GET / HTTP/1.1\r\n",
        ):
            with socket.create_connection((LOOPBACK, client.port), 30) as stranger:
                stranger.sendall(first)
                reply = stranger.makefile("rb").read()
            assert (reply[0], reply[-4]) == (Type.ERROR, CLOSING)
        client.connect()
        assert client.receive()[:3] == (Type.WELCOME, 1, ke.__version__.encode())
        for each in silent:
            each.close()
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((LOOPBACK, client.port))

        assert catches_the_thief(client)
        state = client.answer(message(Type.SAVE)).data
        for text in (b" " * (MAX_TEXT + 1), b'{"ids":' + b"[" * 10**5):
            assert client.answer(Message(Type.REMOVE, 0, text)).type == Type.ERROR
        sound, moves = samples(state), places(6) | dict.fromkeys((WALL, LAMP), matrix((3, 1, 1)))
        tables = moves, {WALL: matrix()}, {LAMP: (1, 1, 1, 2)}
        client.result(*sound, frame_message(0.0, *tables))
        assert [each.text[:8] for each in client.others if each.type == Type.ERROR] == [b"EXPLAIN:"]

        chance, errors = random.Random(19), []
        for _ in range(rounds):
            client.send(message(Type.RESET), *yard(), *sound[:-1])
            for tick in range(8):
                frame = frame_message(tick / 4, *tables)
                client.send(*[spoilt(chance, e) for e in chance.sample([*sound, frame, frame], 6)])
                client.answer(frame, message(Type.SAVE))
            errors += [each.text.decode() for each in client.others if each.type == Type.ERROR]
            client.others.clear()
        assert {each for each in errors if BUG in each} == set()
        assert len(set(errors)) > 5 * min(rounds, 20)
        assert catches_the_thief(client)
    assert client.process.returncode == 0
    assert [line for line in capfd.readouterr().err.splitlines() if "Compiling" not in line] == []


@pytest.fixture
def served():
    """Runs a `Server` on a thread, and gives it with a function that waits for how it ended."""

    def serve(patience=30, **settings):
        server, outcome = Server("1.0", SECRET, **settings), []

        def run():
            try:
                outcome.append(server.run(patience))
            except ke.KeeneyeError as error:
                outcome.append(str(error))

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return server, lambda seconds=30: thread.join(seconds) or outcome

    return serve


def test_it_listens_on_loopback_alone_and_gives_up_if_nobody_comes(served, tmp_path):
    server, outcome = served(0.3, record=tmp_path / "a.keeneye")
    assert server._listener.getsockname()[0] == "127.0.0.1"
    with pytest.raises(ke.InputError, match="cannot listen on port"):
        Server("1.0", SECRET, server.port)
    assert outcome() == ["no game connected with the right secret in 0.3 s"]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("connects", [True, False])
def test_it_ends_with_the_game_even_if_the_connection_stays_open(served, connects):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as game:
        server, outcome = served(game=game.pid)
        with socket.create_connection((LOOPBACK, server.port)) as client:
            if connects:
                client.sendall(hello().packed())
                assert client.recv(1)[0] == Type.WELCOME
            assert outcome(0.3) == []
            game.communicate(b"\n")
            assert outcome() == [None]


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"protocol": 2}, "speaks protocol 2"), ({"up": "-x"}, "three different axes")],
)
def test_a_bad_hello_is_explained_to_the_game(served, changes, words):
    server, outcome = served()
    with socket.create_connection((LOOPBACK, server.port)) as client:
        client.sendall(hello(**changes).packed() + b"".join(each.packed() for each in yard()))
        assert words.encode() in client.makefile("rb").read()
    assert words in outcome()[0]


def test_the_game_can_send_while_the_worker_is_busy_and_is_dropped_if_it_never_reads(monkeypatch):
    with socket.create_server((LOOPBACK, 0)) as listener:
        game = socket.create_connection(listener.getsockname(), 30)
        link = connection.Connection(listener.accept()[0])
    with game:
        big, received = Message(Type.FRAME, 1, b"", bytes(2**20)), []
        game.sendall(big.packed() * 40)  # This is more than any socket holds, and nobody receives.
        while len(received) < 40:
            received += link.receive()
        assert received == [big] * 40
        monkeypatch.setattr(connection, "_MOST_HELD", 2**23)
        for _ in range(60):
            link.send(big)
        assert link.ended.is_set()
        link.close()
