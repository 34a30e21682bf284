"""The bytes of the protocol: types of message, their header, the tables of a result, and limits."""

import struct
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from keeneye.core.arrays import Records
from keeneye.core.errors import InputError

VERSION = 1
SECRET_VARIABLE = "KEENEYE_SECRET"
SHORTEST_SECRET = 16  # characters
LOOPBACK = "127.0.0.1"
MAX_TEXT, MAX_DATA = 2**22, 2**28  # bytes in one message

HEADER = struct.Struct("<4I")  # type, serial, and the sizes of the text and of the data
TABLES = struct.Struct("<d4I")  # the start of a frame or of a result: a time and four counts
PICTURE = struct.Struct("<q2I")  # sensor, width and height
MATRIX_BYTES = 48
TAG_BYTES = 32
REFUSED, CLOSING, WARNING = range(3)  # the data of an error


class Type(IntEnum):
    HELLO = 1
    TEXTURE = 2
    MATERIAL = 3
    MESH = 4
    ENTITY = 5
    LIGHT = 6
    ENVIRONMENT = 7
    PROFILE = 8
    SENSOR = 9
    REMOVE = 10
    RESET = 11
    BAKE = 12
    FRAME = 16
    SOUND = 17
    TOUCH = 18
    ORDER = 19
    EXPLAIN = 24
    VIEW = 25
    SAVE = 26
    RESTORE = 27
    WELCOME = 64
    ERROR = 65
    RESULT = 66
    EXPLANATION = 67
    PICTURE = 68
    STATE = 69


class Message(NamedTuple):
    type: int
    serial: int = 0
    text: bytes = b""
    data: bytes = b""

    def packed(self) -> bytes:
        sizes = len(self.text), len(self.data)
        return b"".join((HEADER.pack(self.type, self.serial, *sizes), self.text, self.data))


def error_message(serial: int, words: str, severity: int = REFUSED) -> Message:
    """The words may quote the client, so they are cut short."""
    text = words[:1000].encode(errors="replace")
    return Message(Type.ERROR, serial, text, severity.to_bytes(4, "little"))


def _fields(text: str) -> np.dtype[np.void]:
    pairs = [each.split(":") for each in text.split()]
    return np.dtype([(name, kind if kind[0] in "SV" else f"<{kind}") for name, kind in pairs])


METER_BYTES = _fields(
    "sensor:i8 target:i8 value:f4 level:u1 in_sight:u1 cause:u1 spare:u1 position:3f4 radius:f4 "
    "velocity:3f4 age:f4 tag:S32"
)
EVENT_BYTES = _fields(
    "sensor:i8 target:i8 number:i8 time:f8 position:3f4 kind:u1 level:u1 overall:u1 cause:u1 "
    "tag:S32"
)
HEARD_BYTES = _fields(
    "sensor:i8 sound:i8 time:f8 position:3f4 radius:f4 strength:f4 spare:u4 tag:S32"
)
PLACE_BYTES = _fields("sensor:i8 position:3f4 chance:f4")

# A code is a place in one of these. They belong to the protocol, and so never change their order.
LEVEL_CODES = "unaware", "curious", "searching", "alert"
KIND_CODES = "noticed", "lost", "forgotten", "level"
CAUSE_CODES = "", "sight", "shadow", "light", "sound", "touch", "clue", "ally", "order"


class FrameResult(NamedTuple):
    """The data of a `RESULT`."""

    time: float
    meters: Records
    events: Records
    heard: Records
    places: Records

    def packed(self) -> bytes:
        tables = self.meters, self.events, self.heard, self.places
        return b"".join([TABLES.pack(self.time, *map(len, tables)), *[e.tobytes() for e in tables]])

    @classmethod
    def unpacked(cls, data: bytes) -> "FrameResult":
        arrays = ArrayReader(data)
        time, *counts = TABLES.unpack(arrays.raw(TABLES.size))
        layouts = METER_BYTES, EVENT_BYTES, HEARD_BYTES, PLACE_BYTES
        return cls(time, *map(arrays.take, layouts, counts))


class ArrayReader:
    """Takes arrays from the data of a message in turn. They share its memory."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = memoryview(data), 0

    def raw(self, size: int) -> memoryview:
        self._at += size
        if self._at > len(self._data):
            raise InputError(
                f"its data has {len(self._data):,} bytes, but needs {self._at:,} or more"
            )
        return self._data[self._at - size : self._at]

    def take(self, kind: DTypeLike, *shape: int) -> NDArray[Any]:
        size = np.dtype(kind).itemsize
        for length in shape:
            size *= length
        return np.frombuffer(self.raw(size), kind).reshape(shape)

    def finish(self) -> None:
        if self._at != len(self._data):
            raise InputError(f"its data has {len(self._data):,} bytes, but needs only {self._at:,}")
