"""`Mind`: the base of minds that keep something, and can be saved."""

from typing import TYPE_CHECKING, Any

from keeneye.mind.memory import Memory
from keeneye.mind.suspicion import Suspicion
from keeneye.percepts.intent import Intent
from keeneye.percepts.moment import Moment

if TYPE_CHECKING:
    from keeneye.mind.map import Map


class Mind:
    """A character's memory, map and suspicion, any of which may be None. He stands still."""

    def __init__(
        self,
        *,
        memory: Memory | None = None,
        map: "Map | None" = None,
        suspicion: Suspicion | None = None,
    ) -> None:
        self.memory = memory
        self.map = map
        self.suspicion = suspicion

    def think(self, moment: Moment) -> Intent:
        """Lets each part that he has take in the moment."""
        if self.memory is not None:
            self.memory.observe(moment.percept, moment.time)
        if self.map is not None:
            self.map.observe(moment.percept)
        if self.suspicion is not None:
            self.suspicion.update(moment.percept, moment.time, sounds=moment.sounds)
        return Intent()

    def to_data(self) -> dict[str, Any]:
        """What a subclass keeps beyond the three parts, as plain data, for `save`."""
        return {}

    def from_data(self, data: dict[str, Any]) -> None:
        """Takes back what `to_data` gave, for `restore`."""
