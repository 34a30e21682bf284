"""`GameWorker`: takes all the messages that are waiting, and works only on the newest frame."""

import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import msgspec

from keeneye.core.errors import FileError, InputError, KeeneyeError
from keeneye.service import schema
from keeneye.service.game import EXPLAINABLE, ServedGame, name_of
from keeneye.service.protocol import WARNING, Message, Type, error_message
from keeneye.service.recording import STEP, RecordingWriter
from keeneye.service.schema import checked_text, object_in

BUG = "keeneye has a bug"  # is in the error for anything that was not foreseen
_AFTER_A_STEP = Type.SAVE, Type.RESTORE, Type.RESET  # They must not lose what is waiting.
_RECORDED = range(Type.TEXTURE, Type.EXPLAIN), (Type.RESTORE,)


class GameWorker:
    """`send` takes each message for the game, from any thread."""

    def __init__(
        self,
        hello: schema.HelloText,
        send: Callable[[Message], None],
        recording: RecordingWriter | None = None,
    ) -> None:
        self.game, self._send, self._recording = ServedGame(hello, send), send, recording
        self._painter = ThreadPoolExecutor(1, "keeneye explain")
        self._easels = threading.Semaphore(EXPLAINABLE)
        self._record(Message(Type.HELLO, 0, msgspec.json.encode(hello)))

    def work_through(self, batch: Sequence[Message]) -> None:
        """Views come last, and are drawn once however often they were asked for."""
        newest = max((at for at, each in enumerate(batch) if each.type == Type.FRAME), default=-1)
        for at, message in enumerate(batch):
            if message.type in _AFTER_A_STEP:
                self._step()
            with self._guarded(message):
                if message.type == Type.EXPLAIN:
                    self._explain(message)
                elif message.type != Type.VIEW:
                    if any(message.type in types for types in _RECORDED):
                        self._record(message)
                    self.game.take(message)
            if at == newest:
                self._step()
        views: dict[schema.ViewText, bytes] = {}
        for message in batch:
            if message.type == Type.VIEW:
                with self._guarded(message):
                    self._show(message, views)

    def close(self) -> None:
        self._painter.shutdown(wait=False, cancel_futures=True)
        if self._recording is not None:
            self._recording.close()

    def _step(self) -> None:
        if (frame := self.game.waiting) is None:
            return
        jobs, result = self.game.finished_jobs, None
        with self._guarded(Message(Type.FRAME, frame.serial)):
            result = self.game.step(jobs)
            self.game.review()
        self._record(Message(STEP, jobs, b"", result.events.tobytes() if result else b""))

    def _record(self, message: Message) -> None:
        try:
            if self._recording is not None:
                self._recording.write(message)
        except FileError as error:
            self._recording = None
            self._send(error_message(message.serial, f"recording has stopped: {error}", WARNING))

    def _show(self, message: Message, drawn: dict[schema.ViewText, bytes]) -> None:
        from keeneye.service.pictures import view_data  # Most games never need the viewer.

        text = checked_text(object_in(message.text), schema.ViewText)
        if text not in drawn:
            drawn[text] = view_data(self.game, text)
        self._send(Message(Type.PICTURE, message.serial, b"", drawn[text]))

    def _explain(self, message: Message) -> None:
        number = checked_text(object_in(message.text), schema.ExplainText).event
        if (event := self.game.explainable.get(number)) is None:
            raise InputError(
                f"event {number} is not one of the latest {EXPLAINABLE} changes of level"
            )
        if not self._easels.acquire(blocking=False):
            raise InputError(f"{EXPLAINABLE} explanations are already waiting to be drawn")
        self._painter.submit(self._paint, message, event)

    def _paint(self, message: Message, event: dict[str, Any]) -> None:
        with self._guarded(message):
            from keeneye.service.pictures import sentence_for, sheet_for

            words = sentence_for(event).encode()
            self._send(Message(Type.EXPLANATION, message.serial, words, sheet_for(event)))
        self._easels.release()

    @contextmanager
    def _guarded(self, message: Message) -> Iterator[None]:
        """The game goes on, whatever happens."""
        try:
            yield
        except Exception as error:
            words = str(error)
            if isinstance(error, MemoryError):
                words = "there is not enough memory"
            elif not isinstance(error, KeeneyeError):
                place = traceback.extract_tb(error.__traceback__)[-1]
                words = f"{BUG}: {error!r} in {place.name}, line {place.lineno}"
            self._send(error_message(message.serial, f"{name_of(message.type)}: {words}"))
