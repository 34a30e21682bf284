"""`forecast`: the time that a player has left until the guards reach each level."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from keeneye.core import checks
from keeneye.core.arrays import Triple
from keeneye.core.errors import InputError
from keeneye.core.settings import Strict, immutable
from keeneye.mind.awareness.readings import LEVELS
from keeneye.percepts.kinds import listed
from keeneye.scene.entity import Entity
from keeneye.scene.world import member_id
from keeneye.sim.character import Character, suspicion_of
from keeneye.sim.rehearsal import Frames, Rehearsal, rehearse_simulation, rehearse_watchers
from keeneye.sim.simulation import Simulation
from keeneye.sim.watchers import Watchers

LONGEST = 600.0  # seconds
_MOST_GUARDS = 16
_SWERVE = 0.4  # metres a second of change in the player's velocity
_SOONEST_COPY = 0.15  # seconds after the last
_LATEST_EVENT = 0.15  # seconds after a guard reacts, by which its next thought has told of it


@immutable
@dataclass(frozen=True, kw_only=True)
class Forecast:
    """Seconds until the first guard is at each level: 0 if one is now, and inf if none will be.

    Attributes:
        curious: Until one is curious, or more.
        searching: Until one is searching, or more.
        alert: Until one is alert.
        events: By level, the event with which a guard will reach it. It names the guard and the
            cause, and `explain` can draw it. Its times count from when the game was copied.
    """

    curious: float
    searching: float
    alert: float
    events: Mapping[str, dict[str, Any]] = field(repr=False, compare=False)


def forecast(
    game: Simulation | Watchers,
    target: Entity | Character,
    *,
    seconds: float = 5.0,
    guards: Iterable[Character] | Iterable[int] | None = None,
    frames: Frames | None = None,
) -> Forecast:
    """How long a player has until the guards react, if it keeps doing what it does.

    It runs a copy of the game ahead, and changes nothing. The player stays still, or walks on. In a
    `Simulation` the guards' minds are copied, so they patrol, turn, listen and call as they will;
    rules do not run. With `Watchers`, everything keeps its velocity, and each eye goes with its
    owner and keeps its direction, unless `frames` says otherwise.

    Args:
        game: What runs the guards.
        target: The player.
        seconds: How far to look ahead, > 0 and up to 600. The cost is in proportion.
        guards: The characters, or the ids of the watchers, that count. By default, the 16 nearest
            that have the player's kind among their foes.
        frames: Only for `Watchers`: what the game knows of its own future. Given seconds from now,
            it returns a dict of any of the tables of `Watchers.update`, such as "eyes".
    """
    return Forecaster(game, target, seconds=seconds, guards=guards, frames=frames).update(None)


class Forecaster(Strict):
    """Spreads the work of `forecast` over frames, for a display. The arguments are the same."""

    def __init__(
        self,
        game: Simulation | Watchers,
        target: Entity | Character,
        *,
        seconds: float = 5.0,
        guards: Iterable[Character] | Iterable[int] | None = None,
        frames: Frames | None = None,
    ) -> None:
        if not isinstance(game, Simulation | Watchers):
            found = type(game).__name__
            raise InputError(f"a forecast takes a keeneye.Simulation or Watchers, not {found}")
        entity = target.entity if isinstance(target, Character) else target
        if not isinstance(entity, Entity):
            found = type(target).__name__
            raise InputError(f"target must be an entity or a character, not {found}")
        if frames is not None and not (callable(frames) and isinstance(game, Watchers)):
            raise InputError("frames must be a function of the seconds ahead, and needs Watchers")
        member_id(game.world, entity)
        self._game, self._target, self._frames = game, entity, frames
        self._seconds = checks.positive("seconds", seconds, LONGEST)
        self._guards = None if guards is None else list(dict.fromkeys(listed(guards)))
        self._rehearsal: Rehearsal | None = None
        self._began, self._velocity = -math.inf, entity.velocity  # when the rehearsal did
        # When each level will be reached, by the game's clock, and with what event.
        self._expected: dict[Any, tuple[float, dict[str, Any] | None]] = {}
        self._found: set[str] = set()  # by this rehearsal

    def update(self, steps: int | None = 4) -> Forecast:
        """Runs the copy on, and returns the best forecast so far. Call it on each frame.

        The nearest dangers are found first, and times count down between copies. It takes a new
        copy when the last has reached its end, or when the player has changed pace or direction.

        Args:
            steps: How many steps the copy takes, >= 1, or None for all. A step is one of the
                simulation's, or 1/30 s for watchers.
        """
        steps = None if steps is None else checks.whole("steps", steps, 1, 2**31 - 1)
        game = self._game
        now = game.time if isinstance(game, Simulation) else game._latest_time()
        swerved = math.dist(self._target.velocity, self._velocity) > _SWERVE
        if self._rehearsal is None or (swerved and now >= self._began + _SOONEST_COPY):
            self._begin(now)
        for _ in count() if steps is None else range(steps):
            if not self._step():
                break
        times = {level: max(at - now, 0.0) for level, (at, _) in self._expected.items()}
        events = {level: each for level, (_, each) in self._expected.items() if each}
        return Forecast(**dict.fromkeys(LEVELS[1:], math.inf) | times, events=events)

    def _begin(self, now: float) -> None:
        game, target, seconds = self._game, self._target, self._seconds
        chosen: list[Any] = _nearest_guards(game, target) if self._guards is None else self._guards
        if isinstance(game, Watchers):
            levels = [game.suspicion(each).level for each in chosen]
        else:
            levels = [_level_of(game, each) for each in chosen]
        self._found = set(LEVELS[1 : 1 + max(map(LEVELS.index, levels), default=0)])
        self._expected |= dict.fromkeys(self._found, (now, None))
        self._began, self._velocity = now, target.velocity
        if not chosen or "alert" in self._found:
            self._rehearsal = iter(())
        elif isinstance(game, Watchers):
            self._rehearsal = rehearse_watchers(game, chosen, seconds, self._frames)
        else:
            self._rehearsal = rehearse_simulation(game, chosen, target, seconds)

    def _step(self) -> bool:
        """Returns whether the rehearsal goes on. What an earlier one expected stands until this
        one has passed that time."""
        passed, events = next(self._rehearsal or iter(()), (math.inf, []))
        for event in rises_among(events, self._seconds):
            if event["level"] not in self._found:
                self._found.add(event["level"])
                self._expected[event["level"]] = self._began + event["reacted_at"], event
        for level in self._expected.keys() - self._found:
            if self._expected[level][0] < self._began + passed - _LATEST_EVENT:
                del self._expected[level]
        if passed == math.inf or "alert" in self._found:
            self._rehearsal = None
        return self._rehearsal is not None


def rises_among(events: list[dict[str, Any]], seconds: float) -> list[dict[str, Any]]:
    """Those of a step's events that are rises within so many seconds, in order."""
    rises = [each for each in events if each["rising"] and each["reacted_at"] <= seconds]
    return sorted(rises, key=lambda each: each["reacted_at"])


def _level_of(simulation: Simulation, guard: Any) -> Any:
    if not (isinstance(guard, Character) and guard in simulation.characters):
        raise InputError(f"guards must be characters of this simulation, not {guard!r}")
    if (suspicion := suspicion_of(guard.mind)) is None:
        raise InputError(f"{guard!r} is no guard: its mind has no suspicion")
    return suspicion.level


def _nearest_guards(game: Simulation | Watchers, target: Entity) -> list[Any]:
    """In the order in which they were added."""
    kinds, place = {target.kind, target.disguise}, target.position
    if target.kind is None:
        raise InputError("the target has no kind, so it is level geometry; give it a foe's kind")
    places: dict[Any, Triple]
    if isinstance(game, Watchers):
        places = game._places_of_foes_of(target.kind)
    else:
        guards = [each for each in game.characters if suspicion_of(each.mind)]
        foes = [each for each in guards if each.entity is not target and kinds & each.targets]
        places = {each: each.entity.position for each in foes}
    nearest = set(sorted(places, key=lambda each: math.dist(places[each], place))[:_MOST_GUARDS])
    return [each for each in places if each in nearest]
