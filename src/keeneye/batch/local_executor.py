"""Executors for this machine: a process for each core, or this process alone.

`multiprocessing` is not used: its pools break or hang when a worker dies, and its workers outlive a
parent that is killed.
"""

import os
import signal
import subprocess
import sys
import threading
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, TypeAlias, cast

from keeneye.batch.executor import TRIES, Executor, Order, Outcome, Outcomes, WorkerContext, killed
from keeneye.batch.worker import GREETING, receive, send
from keeneye.core.child_process import child_command
from keeneye.core.errors import KeeneyeError
from keeneye.jit.kernel_cache import compile_log

MAX_WORKERS = 65536
# Each worker has one core, so its libraries should not start a thread for every core.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_POLL_SECONDS = 0.5  # between checks that the workers are alive

_Inbox: TypeAlias = "SimpleQueue[tuple[_Worker, Any]]"


def local_executor(workers: int | None) -> Executor:
    """None means a process for each core. 1 means this process, where a debugger works."""
    return _InProcessExecutor() if workers == 1 else _ProcessExecutor(workers or cores())


def cores() -> int:
    """How many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _InProcessExecutor:
    def run(self, payload: bytes, orders: Sequence[Order]) -> Outcomes:
        context = WorkerContext(payload)
        for index, job in orders:
            yield index, context.do(job)


class _ProcessExecutor:
    def __init__(self, count: int) -> None:
        self._count = count

    def run(self, payload: bytes, orders: Sequence[Order]) -> Outcomes:
        waiting, false_starts = deque(orders), 0
        deaths: Counter[int] = Counter()
        workers: list[_Worker] = []
        inbox: _Inbox = SimpleQueue()
        try:
            while unfinished := len(waiting) + sum(each.order is not None for each in workers):
                while len(workers) < min(self._count, unfinished):
                    workers.append(_Worker(payload, inbox))
                for each in workers:
                    if waiting and each.ready and each.order is None:
                        each.give(waiting.popleft())
                worker, message = _next(inbox, workers)
                if isinstance(message, KeeneyeError):
                    raise message
                if isinstance(message, str):
                    compile_log.info("%s", message)
                elif message is True:
                    worker.ready, false_starts = True, 0
                elif isinstance(message, Outcome) and worker.order is not None:
                    index, worker.order = worker.order[0], None
                    yield index, message
                elif message is None:
                    workers.remove(worker)
                    how = worker.stop()
                    false_starts += not worker.ready
                    if false_starts >= TRIES * self._count:
                        raise KeeneyeError(f"the workers die as they start ({how})")
                    if worker.order is not None:
                        deaths[index := worker.order[0]] += 1
                        if deaths[index] < TRIES:
                            waiting.appendleft(worker.order)
                        else:
                            yield index, killed(how)
        finally:
            for each in workers:
                each.kill()
            for each in workers:
                each.stop()


def _next(inbox: _Inbox, workers: list["_Worker"]) -> tuple["_Worker", Any]:
    """The next message of a living worker. None means that it has died."""
    while True:
        try:
            worker, message = inbox.get(timeout=_POLL_SECONDS)
        except Empty:  # A process that a mind forked may hold a dead worker's pipe open.
            if dead := [each for each in workers if each.process.poll() is not None]:
                return dead[0], None
        else:
            if worker in workers:
                return worker, message


class _Worker:
    """A worker process, and a thread that reads from it so that the batch never blocks on it."""

    def __init__(self, payload: bytes, inbox: _Inbox) -> None:
        self.ready = False
        self.order: Order | None = None
        try:
            self.process = subprocess.Popen(
                child_command("keeneye.batch.worker"),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL if sys.__stderr__ is None else None,
                env=_ONE_THREAD | dict(os.environ),
                # Ctrl-C is for the batch alone, which then stops its workers.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError as error:
            raise KeeneyeError(f"cannot start a worker: {str(error.strerror).lower()}") from None
        self._orders = cast(IO[bytes], self.process.stdin)
        threading.Thread(target=self._listen, args=(payload, inbox), daemon=True).start()

    def give(self, order: Order) -> None:
        self.order = order
        with suppress(OSError):  # The listener reports a dead worker.
            send(self._orders, order[1])

    def kill(self) -> None:
        """Terminates the worker process, and any process that a mind started in it."""
        with suppress(OSError):
            if sys.platform == "win32":
                self.process.kill()
            else:
                os.killpg(self.process.pid, signal.SIGKILL)

    def stop(self) -> str:
        """Terminates the worker process, waits for it, and returns how it ended."""
        self.kill()
        status = self.process.wait()
        with suppress(OSError):
            self._orders.close()
        if status >= 0:
            return f"exit status {status}"
        return f"signal {-status}, {str(signal.strsignal(-status)).lower()}"

    def _listen(self, payload: bytes, inbox: _Inbox) -> None:
        with cast(IO[bytes], self.process.stdout) as replies, suppress(OSError, ValueError):
            send(self._orders, payload)
            if any(line.endswith(GREETING) for line in replies):
                while (message := receive(replies)) is not None:
                    inbox.put((self, message))
        inbox.put((self, None))
