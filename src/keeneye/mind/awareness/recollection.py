"""What a watcher sensed lately, so that an event can be traced to the moment that caused it.

An event comes a reaction delay after its cause, and by then the foe may be out of sight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from keeneye.mind.awareness.ledger import STALE
from keeneye.mind.awareness.readings import Event
from keeneye.percepts.percept import Percept

_ROUNDING = 1e-4  # seconds


@dataclass(slots=True, eq=False)
class Sensed:
    """What one update was given."""

    time: float
    evidence: bytes  # rows of `EVIDENCE`
    looked: bool
    edge: float  # as `Suspicion.on_edge`, before the update
    percept: Percept | None = None

    def __deepcopy__(self, _memo: Any) -> "Sensed":
        return self


class Recollection:
    """Only updates that concern a meter need be noted."""

    def __init__(self) -> None:
        self.kept: list[Sensed] = []  # the oldest first

    def note(
        self, sensed: Sensed, events: Sequence[Event], is_waiting: bool, delay: float
    ) -> list[Sensed]:
        """Returns what was sensed when each of the update's `events` was caused.

        `is_waiting` is whether any change has yet to become an event.
        """
        self.kept.append(sensed)
        found = [sensed if e.cause == "order" else self._at(e.time - delay) for e in events]
        if is_waiting:
            # What is still waiting was caused by the last look before this time, or since.
            oldest = sensed.time - delay - _ROUNDING
            looks = [at for at, e in enumerate(self.kept) if e.looked and e.time < oldest]
            del self.kept[: max(looks, default=0)]
            while self.kept[0].time < oldest - STALE:
                del self.kept[0]
        elif sensed.looked:
            self.kept = [sensed]
        else:
            self.kept = [*[each for each in self.kept if each.looked][-1:], sensed]
        return found

    def _at(self, time: float) -> Sensed:
        """A sound acts in its own update. Between updates, it is the latest look that acts."""
        before = [each for each in self.kept if each.time <= time + _ROUNDING] or self.kept[:1]
        if before[-1].time >= time - _ROUNDING and before[-1].evidence:
            return before[-1]
        return next((each for each in reversed(before) if each.looked), before[-1])
