"""A recording of a game: its messages as they were taken, and the steps that came between them."""

import itertools
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from keeneye.core.errors import FileError
from keeneye.service.protocol import HEADER, MAX_DATA, MAX_TEXT, Message, Type

SUFFIX = ".keeneye"
MAGIC, VERSION = b"keeneye stream\n\0", 1
# Types that only a recording has. A step's serial says which slow jobs came in, and its data is the
# table of its events. A changed frame's data is XORed with that of the frame before.
STEP, CHANGED_FRAME = 128, 129

_START = struct.Struct("<16sI")
_CHUNK = 2**16


def _xor(first: bytes, second: bytes) -> bytes:
    return (np.frombuffer(first, np.uint8) ^ np.frombuffer(second, np.uint8)).tobytes()


class RecordingWriter:
    """What has been flushed can be replayed, however the process ends.

    It never replaces a file, since a game restarts a service that died with the same arguments, and
    that recording is the one that is wanted. `path` is the name that was free.
    """

    def __init__(self, path: Path, release: str) -> None:
        self._packer, self._frame = zlib.compressobj(1), b""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            for number in itertools.count(1):
                self.path = path if number == 1 else path.with_stem(f"{path.stem}-{number}")
                with suppress(FileExistsError):
                    self._file = self.path.open("xb")
                    break
            self._file.write(_START.pack(MAGIC, VERSION))
            self._file.flush()
        except OSError as error:
            raise _failure("write", path, error) from None
        self.write(Message(Type.WELCOME, 0, release.encode()))

    def write(self, message: Message) -> None:
        if message.type == Type.FRAME:
            before, self._frame = self._frame, message.data
            if len(before) == len(message.data):
                message = message._replace(type=CHANGED_FRAME, data=_xor(before, message.data))
        try:
            self._file.write(self._packer.compress(message.packed()))
            if message.type == STEP:
                self._file.write(self._packer.flush(zlib.Z_SYNC_FLUSH))
                self._file.flush()
        except OSError as error:
            raise _failure("write", self.path, error) from None

    def close(self) -> None:
        with suppress(OSError), self._file:
            self._file.write(self._packer.flush())


class RecordingReader:
    """
    Attributes:
        is_cut_short: Whether reading has stopped anywhere but at a proper end.
        bytes_read: Of the file.
    """

    def __init__(self, path: Path) -> None:
        self._path, self.is_cut_short, self.bytes_read = path, False, 0

    def __iter__(self) -> Iterator[Message]:
        """Stops where the file is cut short or damaged."""
        try:
            if os.path.exists(self._path) and not self._path.is_file():  # noqa: PTH110
                raise FileError(f"cannot read {self._path}: it is not a regular file")
            with self._path.open("rb") as file:
                start = file.read(_START.size).ljust(_START.size)
                magic, version = _START.unpack(start)
                if magic != MAGIC:
                    raise FileError(
                        f"{self._path} is not a recording from `keeneye serve --record`"
                    )
                if version != VERSION:
                    raise FileError(
                        f"{self._path} is of version {version}, and this keeneye reads {VERSION}; "
                        "upgrade keeneye"
                    )
                try:
                    yield from self._messages(file)
                except (zlib.error, EOFError):
                    self.is_cut_short = True
        except OSError as error:
            raise _failure("read", self._path, error) from None

    def _messages(self, file: BinaryIO) -> Iterator[Message]:
        unpacker, held, frame = zlib.decompressobj(), bytearray(), b""

        def read(size: int) -> bytes:
            while len(held) < size:
                packed = b"" if unpacker.eof else unpacker.unconsumed_tail or file.read(_CHUNK)
                more = unpacker.decompress(packed, max(size - len(held), _CHUNK))
                if not (packed or more):
                    raise EOFError
                held.extend(more)
            self.bytes_read, taken = file.tell(), bytes(held[:size])
            del held[:size]
            return taken

        while True:
            try:
                kind, serial, text_size, data_size = HEADER.unpack(read(HEADER.size))
            except EOFError:
                if unpacker.eof and not held:
                    return
                raise
            if text_size > MAX_TEXT or data_size > MAX_DATA:
                raise EOFError
            text, data = read(text_size), read(data_size)
            if kind == CHANGED_FRAME:
                if len(data) != len(frame):
                    raise EOFError
                kind, data = Type.FRAME, _xor(frame, data)
            if kind == Type.FRAME:
                frame = data
            yield Message(kind, serial, text, data)


def _failure(verb: str, path: Path, error: OSError) -> FileError:
    return FileError(f"cannot {verb} {path}: {str(error.strerror or error).lower()}")
