"""Plain data in a few words, for captions and summaries."""

from collections.abc import Mapping
from typing import Any

_SAID = ("time", "event", "character", "name", "at")


def worded(value: Any) -> str:
    """What `trace.plain` returns, as a person would write it."""
    if value is None or isinstance(value, bool):
        return {None: "-", True: "yes", False: "no"}[value]
    if isinstance(value, float):
        return f"{value:z.2f}".rstrip("0").removesuffix(".")
    if isinstance(value, dict):
        return ", ".join(f"{key} {_nested(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_nested, value)) or "none"
    return str(value)


def state_caption(state: Any) -> str:
    """A word stands alone, and a number is called a state."""
    return state if isinstance(state, str) else f"state {worded(state)}"


def event_caption(event: Mapping[str, Any]) -> str:
    """Such as "12.3 s  Ann, opened: door vault". The place is left to the plan."""
    return f"{event['time']:.1f} s  {event_words(event)}"


def event_words(event: Mapping[str, Any]) -> str:
    """The same without the time."""
    details = {key: each for key, each in event.items() if key not in _SAID}
    what = ", ".join(str(event[key]) for key in ("character", "name", "event") if event.get(key))
    return f"{what}{': ' + worded(details) if details else ''}"


def _nested(value: Any) -> str:
    return f"({worded(value)})" if isinstance(value, list | dict) else worded(value)
