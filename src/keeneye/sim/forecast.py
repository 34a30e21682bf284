"""`forecast`: the time that a player has left until the guards reach each level."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from keeneye.core import checks
from keeneye.core.arrays import Triple
from keeneye.core.errors import InputError
from keeneye.core.settings import immutable
from keeneye.mind.awareness.readings import LEVELS
from keeneye.percepts.kinds import listed
from keeneye.scene.entity import Entity
from keeneye.scene.world import member_id
from keeneye.sim.character import Character, suspicion_of
from keeneye.sim.rehearsal import Rehearsal, rehearse_simulation, rehearse_watchers
from keeneye.sim.simulation import Simulation
from keeneye.sim.watchers import Watchers

LONGEST = 600.0  # seconds
_MOST_GUARDS = 32


@immutable
@dataclass(frozen=True, kw_only=True)
class Forecast:
    """Seconds until the first guard is at each level: 0 if one is now, and inf if none will be.

    Attributes:
        curious: Until one is curious, or more.
        searching: Until one is searching, or more.
        alert: Until one is alert.
        events: By level, the event with which a guard will reach it. Its times count from now. It
            names the guard and the cause, and `explain` can draw it.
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
) -> Forecast:
    """How long a player has until the guards react, if it keeps doing what it does.

    It runs a copy of the game ahead, and changes nothing. The player stays still, or walks on. In a
    `Simulation` the guards' minds are copied, so they patrol, turn, listen and call as they will;
    rules do not run. Of `Watchers`, each eye keeps its direction and goes with its owner,
    everything keeps its velocity, and there is no sound.

    Args:
        game: What runs the guards.
        target: The player.
        seconds: How far to look ahead, > 0 and up to 600. The cost is in proportion.
        guards: The characters, or the ids of the watchers, that count. By default, the 32 nearest
            that have the player's kind among their foes.
    """
    if not isinstance(game, Simulation | Watchers):
        found = type(game).__name__
        raise InputError(f"forecast takes a keeneye.Simulation or Watchers, not {found}")
    entity = target.entity if isinstance(target, Character) else target
    if not isinstance(entity, Entity):
        raise InputError(f"target must be an entity or a character, not {type(target).__name__}")
    member_id(game.world, entity)
    seconds = checks.positive("seconds", seconds, LONGEST)
    chosen = (
        _nearest_guards(game, entity) if guards is None else list(dict.fromkeys(listed(guards)))
    )
    if isinstance(game, Watchers):
        levels = [game.suspicion(each).level for each in chosen]
    else:
        levels = [_level_of(game, each) for each in chosen]
    reached = LEVELS[1 : 1 + max(map(LEVELS.index, levels), default=0)]
    events = {}
    if chosen and "alert" not in reached:
        if isinstance(game, Watchers):
            rehearsal = rehearse_watchers(game, chosen, seconds)
        else:
            rehearsal = rehearse_simulation(game, chosen, entity, seconds)
        events = first_events(rehearsal, "alert", seconds)
    events = {level: each for level, each in events.items() if level not in reached}
    times = dict.fromkeys(LEVELS[1:], math.inf) | dict.fromkeys(reached, 0.0)
    times |= {level: each["reacted_at"] for level, each in events.items()}
    return Forecast(**times, events=events)


def first_events(rehearsal: Rehearsal, last: str, seconds: float) -> dict[Any, dict[str, Any]]:
    """The first event at each level. It stops at the level `last`."""
    found: dict[Any, dict[str, Any]] = {}
    for events in rehearsal:
        for event in sorted(events, key=lambda each: each["reacted_at"]):
            if event["level"] != "unaware" and event["reacted_at"] <= seconds:
                found.setdefault(event["level"], event)
        if last in found:
            break
    return found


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
