"""Formats values, states and events as short text."""

from collections.abc import Iterable, Mapping
from typing import Any

from keeneye.sim.character import Character

_HEADLINE_KEYS = ("time", "event", "character", "at")


def worded(value: Any) -> str:
    """Formats a value that `trace.plain` returned."""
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
    """A string stands alone. Any other value follows the word "state"."""
    return state if isinstance(state, str) else f"state {worded(state)}"


def name_of(character: Character) -> str:
    """The character's name, or else its kind and id."""
    return character.name or f"{character.entity.kind} {character.entity.id}"


def event_words(event: Mapping[str, Any], characters: Iterable[Character]) -> str:
    """Such as "Ann, opened: door vault", without the time or position."""
    if "reacted_at" in event:
        event = _change_of_level(event, characters := list(characters))
    if not event.get("character", True):  # An event holds only a name, and this one is None.
        unnamed = [name_of(each) for each in characters if not each.name]
        event = {**event, "character": unnamed[0] if len(unnamed) == 1 else "someone"}
    details = ", ".join(
        _detail(key, each) for key, each in event.items() if key not in _HEADLINE_KEYS
    )
    what = ", ".join(str(event[key]) for key in ("character", "event") if event.get(key))
    return f"{what}: {details}" if details else what


def _change_of_level(event: Mapping[str, Any], characters: list[Character]) -> dict[str, Any]:
    """Keeps only what a viewer wants: who, the level, the target and the cause."""
    names = {each.entity.id: name_of(each) for each in characters}
    told = {"character": names.get(event.get("character_id", 0), event.get("character"))}
    told["event"] = event["event"] if event["event"] != "meter" else f"one meter {event['level']}"
    details = {
        "target": event["target"] or names.get(event["target_id"]),
        "cause": " ".join(filter(None, (event["cause"], event["tag"] and f"({event['tag']})"))),
    }
    return told | {key: each for key, each in details.items() if each}


def _detail(key: str, value: Any) -> str:
    """Leaves out a key that the value repeats, as in "door side door"."""
    words = _nested(value)
    return words if key in words.split() else f"{key} {words}"


def _nested(value: Any) -> str:
    return f"({worded(value)})" if isinstance(value, list | dict) else worded(value)
