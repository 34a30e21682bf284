"""Work that takes seconds, and so must not hold up a game's events."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

ValueT = TypeVar("ValueT")


class SlowJob(Generic[ValueT]):
    """Runs one function at a time, on a thread that does not keep the process alive.

    Its result comes in only when a step takes it, and a recording notes which step did.
    """

    def __init__(self) -> None:
        self._future: Future[ValueT] | None = None

    @property
    def is_idle(self) -> bool:
        return self._future is None

    @property
    def is_done(self) -> bool:
        return self._future is not None and self._future.done()

    def start(self, work: Callable[[], ValueT]) -> None:
        future = self._future = Future[ValueT]()

        def run() -> None:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()

    def wait(self) -> None:
        if self._future is not None:
            self._future.exception()

    def take(self) -> ValueT | None:
        """Waits for the result, or raises the function's error."""
        future, self._future = self._future, None
        return None if future is None else future.result()
