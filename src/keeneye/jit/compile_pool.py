"""Compiles kernels on every core. Numba holds one lock while it compiles, so this takes processes.

Nothing starts until a listed kernel is missing from the cache. Workers then compile the others of
`kernel_list.jsonl` into the cache, while this process goes on compiling those that it needs and
that no worker has taken. A worker that fails therefore costs only time.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from keeneye.core.child_process import child_command
from keeneye.core.errors import KeeneyeError

KERNEL_LIST = Path(__file__).with_name("kernel_list.jsonl")
READY = b"keeneye compiler ready\n"  # A worker's request for a line of the list.
_MOST_PROCESSES = 16  # The largest kernel takes as long as a sixteenth of the work.
_BYTES_A_PROCESS = 1 << 30

_blocks: list["_Pool"] = []  # The one pool, once for each open `on_every_core`.


@contextmanager
def on_every_core() -> Iterator[None]:
    """In this block, a missing kernel starts the workers. They stop when no such block is open."""
    _blocks.append(pool := next(iter(_blocks), None) or _Pool())
    try:
        yield
    finally:
        with suppress(ValueError):  # This is a forked child.
            _blocks.remove(pool)
            if pool not in _blocks:
                pool.stop()


def wait_for(name: str, cores: int) -> bool:
    """Whether a worker took a missing kernel, and is now done with it. If not, none will."""
    pool = next(iter(_blocks), None)
    return pool is not None and pool.wait_for(name, cores)


class _Pool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._started = self._stopped = False
        self._waiting: dict[str, bytes] = {}  # lines of the list, by their kernels' names
        self._taken: dict[str, threading.Event] = {}  # set when the worker is done
        self._workers: list[subprocess.Popen[bytes]] = []

    def wait_for(self, name: str, cores: int) -> bool:
        with self._lock:
            if not (self._started or self._stopped):
                self._start_if_listed(name, cores)
            self._waiting.pop(name, None)
            done = self._taken.get(name)
        return done is not None and done.wait()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        for worker in self._workers:
            worker.kill()
            worker.wait()

    def _start_if_listed(self, name: str, cores: int) -> None:
        with suppress(OSError, KeeneyeError):
            lines = {json.loads(each)[0]: each for each in KERNEL_LIST.read_bytes().splitlines()}
            if name not in lines or not _is_python_or_frozen():
                return
            self._started, self._waiting = True, lines
            for number in range(min(cores, _MOST_PROCESSES, _memory() // _BYTES_A_PROCESS) - 1):
                worker = subprocess.Popen(
                    child_command("keeneye.jit.compile_worker"),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
                self._workers.append(worker)
                # Neighbours in the list share helpers, which each process compiles for itself. So
                # half of the workers start at the far end. The others keep ahead of the caller.
                job = worker, number % 2 == 0
                threading.Thread(target=self._feed, args=job, daemon=True).start()

    def _feed(self, worker: subprocess.Popen[bytes], from_end: bool) -> None:
        done = threading.Event()
        orders, requests = cast(IO[bytes], worker.stdin), cast(IO[bytes], worker.stdout)
        try:
            with suppress(OSError), requests, orders:
                for _ in (each for each in requests if each.endswith(READY)):
                    done.set()
                    with self._lock:
                        if not self._waiting:
                            return
                        name = next(reversed(self._waiting) if from_end else iter(self._waiting))
                        line = self._waiting.pop(name)
                        done = self._taken[name] = threading.Event()
                    orders.write(line + b"\n")
                    orders.flush()
        finally:
            done.set()
            worker.wait()


def _is_python_or_frozen() -> bool:
    """Where Python is embedded, `sys.executable` may be a game engine's editor."""
    name = Path(sys.executable or "").name.lower()
    return name.startswith("python") or getattr(sys, "frozen", False)


def _memory() -> int:
    """The bytes that the machine has, or a container's limit, as far as either is known."""
    limits = [_MOST_PROCESSES * _BYTES_A_PROCESS]
    if sys.platform != "win32":
        with suppress(OSError, ValueError):
            limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
            limits.append(int(Path("/sys/fs/cgroup/memory.max").read_bytes()))
    return min(limits)


if hasattr(os, "register_at_fork"):  # The workers stay the parent's.
    os.register_at_fork(after_in_child=_blocks.clear)
