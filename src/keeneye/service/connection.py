"""The socket: admitting the one client that has the secret, and then reading and writing."""

import hmac
import json
import selectors
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from keeneye.service.protocol import (
    CLOSING,
    HEADER,
    MAX_DATA,
    MAX_TEXT,
    Message,
    Type,
    error_message,
)

MAX_HELLO = 4096  # bytes, with its header: a stranger can make the service hold no more
_MOST_STRANGERS = 32  # connections that have not yet said hello. One more closes the oldest.
_MOST_HELD = 2**29  # bytes that wait, in each direction
_OVERHEAD = 256  # bytes that a message counts for beyond its own
POLL = 0.1  # seconds


def admit(
    listener: socket.socket, secret: str, gives_up: Callable[[], bool]
) -> tuple[socket.socket, int, dict[str, Any]] | None:
    """The first connection whose hello has the secret, with its serial and its other keys.

    All are read at once, so one that stays silent keeps nobody out.
    """
    strangers: dict[socket.socket, bytes] = {}
    listener.setblocking(False)
    with selectors.DefaultSelector() as selector:

        def dismiss(stranger: socket.socket) -> None:
            selector.unregister(stranger)
            del strangers[stranger]
            with stranger, suppress(OSError):
                words = "the first message must be HELLO, with the right secret"
                stranger.send(error_message(0, words, CLOSING).packed())

        selector.register(listener, selectors.EVENT_READ)
        try:
            while not gives_up():
                ready = {key.fileobj for key, _ in selector.select(POLL)}
                for stranger in [each for each in strangers if each in ready]:
                    try:
                        strangers[stranger] = _read_on(stranger, strangers[stranger])
                        if hello := _hello_in(strangers[stranger], secret):
                            del strangers[stranger]
                            stranger.setblocking(True)
                            return stranger, *hello
                    except (OSError, ValueError, RecursionError):
                        dismiss(stranger)
                if listener in ready:
                    with suppress(OSError):
                        stranger, _ = listener.accept()
                        stranger.setblocking(False)
                        selector.register(stranger, selectors.EVENT_READ)
                        strangers[stranger] = b""
                    if len(strangers) > _MOST_STRANGERS:
                        dismiss(next(iter(strangers)))
        finally:
            for stranger in list(strangers):
                dismiss(stranger)
    return None


def _size_of_hello(start: bytes) -> int:
    """As far as its first bytes tell."""
    if len(start) < HEADER.size:
        return HEADER.size
    kind, _, text_size, data_size = HEADER.unpack_from(start)
    if kind != Type.HELLO or data_size or HEADER.size + text_size > MAX_HELLO:
        raise ValueError
    return HEADER.size + int(text_size)


def _read_on(stranger: socket.socket, start: bytes) -> bytes:
    if not (more := stranger.recv(_size_of_hello(start) - len(start))):
        raise ValueError
    return start + more


def _hello_in(start: bytes, secret: str) -> tuple[int, dict[str, Any]] | None:
    """None if there is more to come. A ValueError means that it is not welcome."""
    if len(start) < _size_of_hello(start):
        return None
    keys = json.loads(start[HEADER.size :])
    offered = keys.pop("secret", None) if isinstance(keys, dict) else None
    own = secret.encode(errors="surrogatepass")
    if not (isinstance(offered, str) and hmac.compare_digest(offered.encode(), own)):
        raise ValueError
    return HEADER.unpack_from(start)[1], keys


class Connection:
    """Has a thread for each direction, so that neither the game nor the worker ever waits.

    Attributes:
        ended: Is set when the client has gone, or has stopped reading for too long.
    """

    def __init__(self, client: socket.socket) -> None:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket, self.ended = client, threading.Event()
        self._changed = threading.Condition()
        self._incoming: list[Message] = []
        self._outgoing: list[bytes] = []
        self._bytes_in = self._bytes_out = 0
        for work in (self._read, self._write):
            threading.Thread(target=self._until_ended, args=[work], daemon=True).start()

    def receive(self) -> list[Message]:
        """Waits for a message, and returns all that have come. After the end there are none."""
        with self._changed:
            self._changed.wait_for(lambda: self._incoming or self.ended.is_set())
            batch, self._incoming, self._bytes_in = self._incoming, [], 0
            self._changed.notify_all()
        return batch

    def send(self, message: Message) -> None:
        packed = message.packed()
        with self._changed:
            self._bytes_out += len(packed) + _OVERHEAD
            if self._bytes_out > _MOST_HELD:
                self.end()
            elif not self.ended.is_set():
                self._outgoing.append(packed)
                self._changed.notify_all()

    def end(self) -> None:
        with self._changed:
            self.ended.set()
            self._changed.notify_all()

    def close(self) -> None:
        self.end()
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _until_ended(self, work: Callable[[], None]) -> None:
        try:
            with suppress(OSError, ValueError):  # The latter is for a file that has been closed.
                work()
        finally:
            self.end()

    def _read(self) -> None:
        with self._socket.makefile("rb", 2**18) as stream:
            while len(header := stream.read(HEADER.size)) == HEADER.size:
                kind, serial, text_size, data_size = HEADER.unpack(header)
                if text_size > MAX_TEXT or data_size > MAX_DATA:
                    limits = f"{MAX_TEXT:,} bytes of text and {MAX_DATA:,} of data"
                    self.send(error_message(serial, f"a message may have at most {limits}"))
                    left = text_size + data_size
                    while left and (skipped := len(stream.read(min(left, 2**18)))):
                        left -= skipped
                    continue
                text, data = stream.read(text_size), stream.read(data_size)
                if (len(text), len(data)) != (text_size, data_size):
                    return
                with self._changed:
                    self._changed.wait_for(
                        lambda: self._bytes_in < _MOST_HELD or self.ended.is_set()
                    )
                    self._incoming.append(Message(kind, serial, text, data))
                    self._bytes_in += text_size + data_size + _OVERHEAD
                    self._changed.notify_all()

    def _write(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._outgoing or self.ended.is_set())
                if not self._outgoing:
                    return
                packed, self._outgoing, self._bytes_out = self._outgoing, [], 0
            self._socket.sendall(b"".join(packed))
