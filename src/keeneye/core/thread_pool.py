"""A reusable pool of threads for kernels that release the GIL.

Numba's own `prange` is not used: its OpenMP layer kills forked children, and its work queue aborts
when two threads call at once.
"""

import math
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise

from keeneye.core import checks

MAX_THREADS = 256
_PIXELS_WORTH_A_THREAD = 4 * 160 * 120  # Waking one costs about as much as a small view.

_pool = ThreadPoolExecutor(MAX_THREADS, "keeneye")  # It starts threads only as they are needed.


def _replace_pool() -> None:
    """A forked child inherits the pool, but none of its threads."""
    global _pool
    _pool = ThreadPoolExecutor(MAX_THREADS, "keeneye")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_replace_pool)


def thread_count(threads: int | None, jobs: int, pixels: int) -> int:
    """How many threads to use. None chooses by the cores at hand and the size of the work."""
    if threads is not None:
        wanted = checks.whole("threads", threads, 1, MAX_THREADS)
    elif jobs > 1:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        wanted = min(cores or 1, pixels // _PIXELS_WORTH_A_THREAD, MAX_THREADS)
    else:
        wanted = 1
    return max(min(wanted, jobs), 1)


def deal(work: Callable[[int, int], None], jobs: int, threads: int) -> None:
    """Calls `work(start, stop)` for runs of jobs, each on whichever thread is free.

    The runs start long, so that threads write to pages of their own, and end short, so that they
    finish together.
    """
    if threads == 1:
        work(0, jobs)
        return
    cuts = [0]
    while cuts[-1] < jobs:
        cuts.append(cuts[-1] + math.ceil((jobs - cuts[-1]) / (2 * threads)))
    runs = deque([*pairwise(cuts), *[None] * threads])  # Each thread stops at a None.

    def take_runs(_thread: int) -> None:
        while run := runs.popleft():
            work(*run)

    on_threads(take_runs, threads)


def in_background(work: Callable[[], None]) -> None:
    """Starts `work` on another thread. It must deal with its own errors."""
    _pool.submit(work)


def on_threads(work: Callable[[int], None], threads: int) -> None:
    """Calls `work(thread)` on that many threads at once. Thread 0 is the caller's."""
    others = [_pool.submit(work, thread) for thread in range(1, threads)]
    try:
        work(0)
    finally:
        wait(others)
    for other in others:
        other.result()
