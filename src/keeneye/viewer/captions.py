"""Plain data in a few words, for captions and summaries."""

from collections.abc import Iterable, Mapping
from typing import Any

from keeneye.sim.character import Character

_SAID = ("time", "event", "character", "at")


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


def name_of(character: Character) -> str:
    """What every panel calls him."""
    return character.name or f"{character.entity.kind} {character.entity.id}"


def event_caption(event: Mapping[str, Any], cast: Iterable[Character]) -> str:
    """Such as "12.3 s  Ann, opened: door vault". The place is left to the plan."""
    return f"{event['time']:.1f} s  {event_words(event, cast)}"


def event_words(event: Mapping[str, Any], cast: Iterable[Character]) -> str:
    """The same without the time."""
    if not event.get("character", True):  # An event gives only a name, and he has none.
        unnamed = [name_of(each) for each in cast if not each.name]
        event = {**event, "character": unnamed[0] if len(unnamed) == 1 else "someone"}
    details = ", ".join(_detail(key, each) for key, each in event.items() if key not in _SAID)
    what = ", ".join(str(event[key]) for key in ("character", "event") if event.get(key))
    return f"{what}: {details}" if details else what


def _detail(key: str, value: Any) -> str:
    """A door called "side door" needs no introduction."""
    words = _nested(value)
    return words if key in words.split() else f"{key} {words}"


def _nested(value: Any) -> str:
    return f"({worded(value)})" if isinstance(value, list | dict) else worded(value)
