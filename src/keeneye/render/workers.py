"""A reusable pool of threads for kernels that release the GIL.

Numba's own `prange` is not used: its OpenMP layer kills forked children, and its work queue aborts
when two threads call at once.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from keeneye.geometry import checks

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


def share(work: Callable[[int, int], None], threads: int) -> None:
    """Calls `work(first, step)` on each thread, to do the jobs first, first + step, and so on."""
    if threads == 1:
        work(0, 1)
        return
    others = [_pool.submit(work, first, threads) for first in range(1, threads)]
    try:
        work(0, threads)
    finally:
        wait(others)
    for other in others:
        other.result()
