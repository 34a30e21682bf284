"""A run as JSON lines: a header, then a line for each round of thoughts (docs/formats/trace.md)."""

import json
import math
from collections.abc import Mapping
from enum import Enum
from typing import Any, BinaryIO

import numpy as np

from keeneye.sim.character import Character
from keeneye.sim.simulation import Simulation

VERSION = 1
_DIGITS = 4  # after the point: a tenth of a millimetre


class Trace:
    """Writes each line as it happens, and keeps none."""

    def __init__(self, file: BinaryIO, simulation: Simulation, **about: Any) -> None:
        self._file, self._simulation = file, simulation
        self._events: list[dict[str, Any]] = []
        self._round: int | None = None
        self._written = -math.inf
        listed = [
            {"id": each.entity.id, "name": each.name, "kind": each.entity.kind}
            | {"mind": type(each.mind).__name__}
            for each in simulation.characters
        ]
        self._write({"format": "keeneye trace", "version": VERSION, **about, "characters": listed})

    def follow(self) -> None:
        """Records the latest step, and writes a line if it began a round of thoughts."""
        simulation = self._simulation
        self._events += simulation.events
        began = simulation.time - 1 / simulation.rate
        if (round_now := math.floor(began * simulation.think_rate + 1e-6)) != self._round:
            self._round = round_now
            self._write_state()

    def finish(self) -> None:
        """Writes the final state, unless the last line already holds it."""
        if self._simulation.time > self._written:
            self._write_state()
        self._file.flush()

    def _write_state(self) -> None:
        time, listed = self._simulation.time, map(record_of, self._simulation.characters)
        self._write({"time": time, "characters": list(listed), "events": self._events})
        self._written, self._events = time, []

    def _write(self, line: dict[str, Any]) -> None:
        self._file.write(json.dumps(plain(line), separators=(",", ":")).encode() + b"\n")


def state_of(mind: object) -> Any:
    """A mind's `state`, or else its `status`, or else None."""
    state = getattr(mind, "state", None)
    return getattr(mind, "status", None) if state is None else state


def alarm_of(mind: object) -> tuple[float, str] | None:
    """The fullest meter and the level of a mind that has a `suspicion`."""
    suspicion: Any = getattr(mind, "suspicion", None)
    if not hasattr(suspicion, "meters"):
        return None
    return max((meter.value for meter in suspicion.meters), default=0.0), suspicion.level


def record_of(character: Character) -> dict[str, Any]:
    """A character's entry in a line of the trace."""
    body, alarm = character.body, alarm_of(character.mind)
    return {
        "id": character.entity.id,
        "name": character.name,
        "position": body.position,
        "yaw": body.yaw,
        "travelled_m": body.travelled,
        "state": state_of(character.mind),
        "stats": character.stats,
    } | ({} if alarm is None else {"meter": alarm[0], "level": alarm[1]})


def plain(value: Any) -> Any:
    """`value` as strict JSON holds it: rounded, with null for what is not finite.

    Any other object becomes the name of its class, since its repr may hold an address.
    """
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float):
        return round(value, _DIGITS) + 0.0 if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return value.name if isinstance(value, Enum) else type(value).__name__
