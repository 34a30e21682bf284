"""Holds off Python's cycle collector while many short-lived objects are made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """The collector runs when enough more objects have been made than freed. Work that replaces
    thousands of objects would set it off halfway, to walk the whole heap for nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
