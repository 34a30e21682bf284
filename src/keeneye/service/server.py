"""One run of the service: listen, admit the game, serve it, and end when it does.

The senses are imported and rehearsed on the worker's thread while the game connects.
"""

import gc
import os
import socket
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from keeneye.core.errors import InputError, KeeneyeError
from keeneye.service.axes import GameAxes
from keeneye.service.connection import POLL, Connection, admit
from keeneye.service.protocol import CLOSING, LOOPBACK, VERSION, Message, Type, error_message
from keeneye.service.recording import RecordingWriter
from keeneye.service.schema import HelloText, checked_text

PATIENCE = 60.0  # seconds that it waits for a client
_GRACE = 2.0  # seconds that the worker gets to finish, once the game has gone
_STACK = 2**24  # bytes, since the compiler recurses deeply, and some systems give a thread little


class _Guest(NamedTuple):
    connection: Connection
    serial: int
    hello: HelloText


class Server:
    """Listens from the start, on loopback alone.

    Args:
        release: The version of keeneye.
        secret: What a client must know.
        port: With 0, any that is free.
        game: The id of a process whose end is also the service's.
        record: Where to record the game, if anywhere.
    """

    def __init__(
        self,
        release: str,
        secret: str,
        port: int = 0,
        game: int | None = None,
        record: Path | None = None,
    ) -> None:
        self._release, self._secret, self._game = release, secret, game
        if not self._game_lives():
            raise InputError(f"no process has the id {game}")
        self._listener = socket.socket()
        try:
            option = getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR)
            self._listener.setsockopt(socket.SOL_SOCKET, option, 1)
            self._listener.bind((LOOPBACK, port))
            self._listener.listen()
            self.recording = RecordingWriter(record, release) if record else None
        except (OSError, KeeneyeError) as error:
            self._listener.close()
            if isinstance(error, OSError):
                cause = str(error.strerror).lower()
                raise InputError(f"cannot listen on port {port}: {cause}") from None
            raise
        self.port: int = self._listener.getsockname()[1]
        self._guest = Future[_Guest | None]()
        self._failure: BaseException | None = None

    def run(self, patience: float = PATIENCE) -> None:
        """Returns when the game has gone. The worker may then still be compiling."""
        usual = threading.stack_size(_STACK)
        worker = threading.Thread(target=self._work, daemon=True)
        worker.start()
        threading.stack_size(usual)
        guest = None
        try:
            guest = self._welcome(patience)
            self._guest.set_result(guest)
            while guest and worker.is_alive() and self._game_lives():
                if guest.connection.ended.wait(POLL):
                    break
        finally:
            if not self._guest.done():
                self._guest.set_result(None)
            if guest:
                guest.connection.end()
                worker.join(_GRACE)
                guest.connection.close()
            elif self.recording:
                self.recording.close()
                self.recording.path.unlink(missing_ok=True)
        if self._failure is not None:
            raise self._failure

    def _welcome(self, patience: float) -> _Guest | None:
        deadline = time.monotonic() + patience

        def gives_up() -> bool:
            if time.monotonic() > deadline:
                raise KeeneyeError(f"no game connected with the right secret in {patience:g} s")
            return self._failure is not None or not self._game_lives()

        with self._listener:
            if (admitted := admit(self._listener, self._secret, gives_up)) is None:
                return None
        client, serial, keys = admitted
        try:
            hello = _checked_hello(keys, self._release)
        except InputError as error:
            _refuse(client, error_message(serial, f"HELLO: {error}", CLOSING))
            raise InputError(f"the game's HELLO is refused: {error}") from None
        return _Guest(Connection(client), serial, hello)

    def _work(self) -> None:
        try:
            from keeneye.service.rehearsal import rehearse_service
            from keeneye.service.worker import GameWorker

            rehearse_service()
            gc.collect()
            gc.freeze()  # Or each full collection would walk the compiler's objects, for 0.1 s.
            if (guest := self._guest.result()) is None:
                return
            connection = guest.connection
            worker = GameWorker(guest.hello, connection.send, self.recording)
            connection.send(Message(Type.WELCOME, guest.serial, self._release.encode()))
            while batch := connection.receive():
                worker.work_through(batch)
            worker.close()
        except BaseException as error:
            self._failure = error

    def _game_lives(self) -> bool:
        return self._game is None or _is_running(self._game)


def _checked_hello(keys: dict[str, Any], release: str) -> HelloText:
    if keys.get("protocol") != VERSION:
        raise InputError(
            f"the game speaks protocol {keys.get('protocol')!r}, and keeneye {release} speaks "
            f"{VERSION}; use a client and a service of the same release"
        )
    hello = checked_text(keys, HelloText)
    GameAxes(hello)
    return hello


def _refuse(client: socket.socket, message: Message) -> None:
    """It reads what else the client has sent, since closing on unread bytes can lose the reply."""
    deadline = time.monotonic() + _GRACE
    with client, suppress(OSError):
        client.settimeout(_GRACE)
        client.sendall(message.packed())
        client.shutdown(socket.SHUT_WR)
        while client.recv(2**18) and time.monotonic() < deadline:
            pass


if sys.platform == "win32":
    import ctypes

    _SYNCHRONIZE, _ACCESS_DENIED, _TIMED_OUT = 0x100000, 5, 0x102

    def _is_running(process: int) -> bool:
        """Here `os.kill` would end it."""
        system = ctypes.WinDLL("kernel32", use_last_error=True)
        system.OpenProcess.restype = ctypes.c_void_p
        if not (handle := ctypes.c_void_p(system.OpenProcess(_SYNCHRONIZE, False, process))):
            return ctypes.get_last_error() == _ACCESS_DENIED
        is_running = system.WaitForSingleObject(handle, 0) == _TIMED_OUT
        system.CloseHandle(handle)
        return bool(is_running)

else:

    def _is_running(process: int) -> bool:
        try:
            os.kill(process, 0)  # This sends nothing.
        except OSError as error:
            return isinstance(error, PermissionError)
        with suppress(OSError):  # On Linux, one that has ended but has not been waited for
            return Path(f"/proc/{process}/stat").read_bytes().rpartition(b") ")[2][:1] != b"Z"
        return True
