"""A worker of `compile_pool`. It compiles lines of the kernel list, until its input closes."""

import json
import os
import threading
from contextlib import suppress
from queue import SimpleQueue

from keeneye.jit.compile_pool import READY
from keeneye.jit.kernel_list import compile_listed


def _listen(lines: SimpleQueue[bytes]) -> None:
    """Exits, even in the middle of a kernel, when the parent ends and so closes the pipe."""
    try:
        for line in os.fdopen(0, "rb"):
            lines.put(line)
    finally:
        os._exit(0)


def _work() -> None:
    lines: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(lines,), daemon=True).start()
    try:
        while os.write(1, READY):
            with suppress(Exception):  # The parent compiles it, and meets any true fault itself.
                compile_listed(*json.loads(lines.get()))
    finally:
        os._exit(1)


if __name__ == "__main__":
    _work()
