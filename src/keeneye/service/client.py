"""Writes the protocol's messages, and speaks them to a service: for tests and benchmarks."""

import json
import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from keeneye.core.errors import KeeneyeError
from keeneye.geometry.mesh import Mesh
from keeneye.service import protocol
from keeneye.service.protocol import HEADER, FrameResult, Message, Type

KEENEYE_AXES = {"right": "-y", "up": "+z", "forward": "+x"}


def message(kind: Type, data: bytes = b"", /, **text: Any) -> Message:
    return Message(kind, 0, json.dumps(text).encode() if text else b"", data)


def matrix(origin: ArrayLike = (0, 0, 0), linear: ArrayLike | None = None) -> bytes:
    """`linear` is (3, 3), and acts on columns."""
    columns = np.eye(3) if linear is None else np.transpose(linear)
    return np.vstack([columns, origin]).astype("<f4").tobytes()


def mesh_message(key: int, mesh: Mesh) -> Message:
    """Only its triangles, as one surface."""
    surface = {"vertices": len(mesh.vertices), "indices": mesh.faces.size}
    data = mesh.vertices.astype("<f4").tobytes() + mesh.faces.astype("<i4").tobytes()
    return message(Type.MESH, data, id=key, surfaces=[surface])


def frame_message(
    time: float,
    moves: Mapping[int, bytes] | None = None,
    poses: Mapping[int, bytes] | None = None,
    lights: Mapping[int, Sequence[float]] | None = None,
    **text: Any,
) -> Message:
    """Each table is by id. A pose is the matrices of its joints, joined."""
    moves, poses, lights = moves or {}, poses or {}, lights or {}
    counts = [len(each) // protocol.MATRIX_BYTES for each in poses.values()]
    parts = [protocol.TABLES.pack(time, len(moves), len(poses), sum(counts), len(lights))]
    parts += [np.array(list(moves), "<i8").tobytes(), *moves.values()]
    parts += [np.array(list(poses), "<i8").tobytes(), np.array(counts, "<i4").tobytes()]
    parts += [*poses.values(), np.array(list(lights), "<i8").tobytes()]
    parts.append(np.array(list(lights.values()), "<f4").tobytes())
    return message(Type.FRAME, b"".join(parts), **text)


class Client:
    """Launches a service and says hello. Unlike a game's client, it waits for answers.

    Args:
        command: What runs `keeneye`. By default it is this Python.
        options: More arguments for `keeneye serve`.
        hello: Keys of `HELLO`. The axes are keeneye's own by default. With None, nothing connects.
    """

    def __init__(
        self,
        command: Sequence[str] = (sys.executable, "-m", "keeneye"),
        options: Sequence[str] = (),
        hello: Mapping[str, Any] | None = KEENEYE_AXES,
    ) -> None:
        self.secret, self._serial = secrets.token_hex(16), 0
        self.others: list[Message] = []  # all that `answer` has passed over
        self.process = subprocess.Popen(
            [*command, "serve", "--game", str(os.getpid()), *options],
            stdout=subprocess.PIPE,
            env=os.environ | {protocol.SECRET_VARIABLE: self.secret},
        )
        assert self.process.stdout is not None
        with self.process.stdout as output:
            line = output.readline().split()
        if line[:1] != [b"port"]:
            raise KeeneyeError(f"the service did not start: its status is {self.process.wait()}")
        self.port, self.socket = int(line[1]), socket.socket()
        self._stream = self.socket.makefile("rb")
        if hello is not None:
            self.connect(hello)

    def connect(self, hello: Mapping[str, Any] = KEENEYE_AXES) -> None:
        self.socket.connect((protocol.LOOPBACK, self.port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        keys = {"protocol": protocol.VERSION, "secret": self.secret, **hello}
        self.send(message(Type.HELLO, **keys))

    def send(self, *messages: Message) -> int:
        """Numbers them, and returns the serial of the last."""
        first, self._serial = self._serial + 1, self._serial + len(messages)
        numbered = [each._replace(serial=serial) for serial, each in enumerate(messages, first)]
        self.socket.sendall(b"".join([each.packed() for each in numbered]))
        return self._serial

    def receive(self) -> Message:
        if len(header := self._stream.read(HEADER.size)) < HEADER.size:
            raise KeeneyeError("the service has closed the connection")
        kind, serial, text_size, data_size = HEADER.unpack(header)
        return Message(kind, serial, self._stream.read(text_size), self._stream.read(data_size))

    def answer(self, *messages: Message) -> Message:
        """Sends them, and waits for the first answer to the last."""
        serial = self.send(*messages)
        while (reply := self.receive()).serial != serial:
            self.others.append(reply)
        return reply

    def result(self, *messages: Message) -> FrameResult:
        """The last message must be a frame."""
        if (reply := self.answer(*messages)).type != Type.RESULT:
            raise KeeneyeError(reply.text.decode())
        return FrameResult.unpacked(reply.data)

    def close(self) -> None:
        """Disconnects, and waits for the service to exit."""
        self._stream.close()
        self.socket.close()
        try:
            self.process.wait(5)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
