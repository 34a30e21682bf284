"""Keeps what raised each guard's level, so that a player who is caught can be shown why."""

from typing import Any, NamedTuple

from keeneye.mind.awareness.readings import LEVELS
from keeneye.samples.stealth.rules import StealthGame
from keeneye.senses.visibility import Visibility, visibility
from keeneye.sim.character import Character
from keeneye.sim.simulation import Simulation
from keeneye.sim.trace import alarm_of

CAPTURE = "capture"  # the cause of a story's last entry


class Detection(NamedTuple):
    """A guard's level went up, or it caught the thief."""

    time: float
    guard: Character
    level: str
    cause: str
    tag: str | None
    evidence: dict[str, Any] | Visibility  # for `explain`


class Story:
    """A simulation rule that runs after `game`'s own. It adds itself."""

    def __init__(self, game: StealthGame) -> None:
        self.detections: list[Detection] = []  # since the guards were last all unaware
        self.latest: list[Detection] = []  # those of this step
        self._game = game
        game.simulation.rules.append(self._update)

    @property
    def giveaway(self) -> Detection | None:
        """What first took a guard to the highest level, unless one walked into the thief."""
        told = self.detections
        if told and told[-1].cause == CAPTURE and told[-1].level != "alert":
            return told[-1]
        return max(
            told, key=lambda e: (_rank(e.level), e.cause not in ("ally", CAPTURE)), default=None
        )

    def look_of(self, guard: Character) -> Visibility:
        """How the thief looks to `guard` now."""
        world, thief = self._game.simulation.world, self._game.thief.entity
        return visibility(world, guard.eye, thief, keenness=guard.keenness, threads=1)

    def _update(self, simulation: Simulation) -> None:
        guards, captor = {each.entity.id: each for each in self._game.guards}, self._game.captor
        self.latest = [
            Detection(
                e["reacted_at"], guards[e["character_id"]], e["level"], e["cause"], e["tag"], e
            )
            for e in simulation.events
            if e.get("rising") and e["event"] in LEVELS and e.get("character_id") in guards
        ]
        if captor is None and all(_level_of(each) == "unaware" for each in guards.values()):
            self.detections = []
        self.detections += self.latest
        if captor is not None and any(each["event"] == "caught" for each in simulation.events):
            level, seen = _level_of(captor), self.look_of(captor)
            self.detections.append(Detection(simulation.time, captor, level, CAPTURE, None, seen))


def _level_of(guard: Character) -> str:
    return (alarm_of(guard.mind) or (0.0, "unaware"))[1]


def _rank(level: str) -> int:
    return next((rank for rank, each in enumerate(LEVELS) if each == level), 0)
