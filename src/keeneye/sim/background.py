"""`Background`: works on the newest frame in another thread, and loses no news of the rest."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from keeneye.core.thread_pool import in_background

FrameT = TypeVar("FrameT")
NewsT = TypeVar("NewsT")
ResultT = TypeVar("ResultT")


class Background(Generic[FrameT, NewsT, ResultT]):
    """Runs `work(frame, news)`, one call at a time. Only one thread may call its methods.

    A frame that is still waiting is replaced by a newer one. News is never dropped: each call gets
    all that no call has yet finished with. `join(older, newer)` merges results that were not taken.
    """

    def __init__(
        self,
        work: Callable[[FrameT, list[NewsT]], ResultT],
        join: Callable[[ResultT, ResultT], ResultT],
    ) -> None:
        self._work, self._join = work, join
        self._changed = threading.Condition()
        self._running = False
        self._frame: FrameT | None = None
        self._news: list[NewsT] = []
        self._result: ResultT | None = None
        self._error: BaseException | None = None

    def give(self, frame: FrameT | None, news: NewsT, here: bool) -> None:
        """With `here`, an idle worker is not woken: this thread does the work.

        With no frame, the news waits for the next one.
        """
        with self._changed:
            self._news.append(news)
            if frame is None:
                return
            self._frame = frame
            if self._running:
                return
            if not here:
                in_background(self._run)
            self._running = True
        if here:
            self._run()

    def wait(self) -> None:
        """Returns when no frame is being worked on, or waiting."""
        with self._changed:
            while self._running:
                self._changed.wait()

    def take(self) -> ResultT | None:
        """What has been finished since the last call. An error is raised first, and only once."""
        with self._changed:
            error, self._error = self._error, None
            if error is not None:
                raise error
            result, self._result = self._result, None
        return result

    def _run(self) -> None:
        while True:
            with self._changed:
                frame, news, self._frame = self._frame, self._news.copy(), None
                if frame is None:
                    self._running = False
                    self._changed.notify_all()
                    return
            try:
                result = self._work(frame, news)
                with self._changed:
                    del self._news[: len(news)]
                    older = self._result
                    self._result = result if older is None else self._join(older, result)
            except BaseException as error:
                with self._changed:
                    self._error = self._error or error
