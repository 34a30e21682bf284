"""Makes a scenario of a scene file or a bare level: gives each character its mind and its body."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from keeneye.core.arrays import Triple
from keeneye.core.errors import FileError, InputError, suggest
from keeneye.formats.files import reading
from keeneye.level.start_point import place_to_start
from keeneye.mind.awareness.suspicion import Suspicion
from keeneye.mind.memory.forgetting import Forget
from keeneye.mind.memory.memory import Memory
from keeneye.mind.navigator import Navigator
from keeneye.mind.reactive import Reactive
from keeneye.percepts.build import Build
from keeneye.percepts.kinds import checked_kinds
from keeneye.scene.entity import Entity
from keeneye.scene.world import World
from keeneye.scenefile import schema
from keeneye.scenefile.build_world import LoadedScene
from keeneye.scenefile.character_spec import MINDS, CharacterSpec, give_torch
from keeneye.scenefile.plugins import mind_class
from keeneye.scenefile.schema import Table, blaming, key_at
from keeneye.scenefile.timed_sounds import play_sounds
from keeneye.sim.arena_rules import ArenaRules
from keeneye.sim.character import Character, suspicion_of, unclaimed
from keeneye.sim.scenario import Scenario
from keeneye.sim.simulation import Simulation
from keeneye.sim.user_code import user_code_errors

_SECONDS = 60.0  # unless the file says
_FINAL_STATUSES = ("arrived", "unreachable", "explored")
# A table under one of these settings of a built-in mind holds the arguments of such an object.
_COMPONENTS = {"suspicion": Suspicion, "memory": Memory}
_USUAL_TARGETS = ("npc", "player")
_ARM_LENGTH = 0.6  # metres


def instantiate(scene: LoadedScene, title: str, seed: int) -> Scenario:
    """`scene` ready to run. Without characters it gets one explorer. This imports users' code."""
    simulation = Simulation(scene.world, seed=seed)
    seeds = np.random.SeedSequence(seed).generate_state(len(scene.specs)).tolist()
    characters = [
        (spec, add_character(simulation, spec, own))
        for spec, own in zip(scene.specs, seeds, strict=True)
    ]
    arena = arena_rules_of(simulation, characters)
    if not scene.specs:
        place = place_to_start(scene.world, seed)
        simulation.add(Navigator(), place.position, yaw=place.yaw, name="explorer")
    simulation.rules.append(_Arrivals())
    play_sounds(simulation, scene.sounds)
    return Scenario(
        simulation=simulation,
        title=title,
        seconds=scene.seconds or _SECONDS,
        finished=lambda: all(_is_finished(each.mind) for each in simulation.characters),
        results=dict if arena is None else arena.results,
    )


def arena_rules_of(
    simulation: Simulation, characters: list[tuple[CharacterSpec, Character]]
) -> ArenaRules | None:
    """The arena's rules, if any mind is reactive, since that mind depends on them."""
    if not any(isinstance(each.mind, Reactive) for _, each in characters):
        return None
    rules = ArenaRules(simulation)
    simulation.rules.append(rules)
    for spec, each in characters:
        if isinstance(each.mind, Reactive) or "health" in each.stats:
            with reading(spec.file), blaming(spec.where):
                rules.enter(each)
    return rules


def _is_finished(mind: object) -> bool:
    """A subclass may well choose another goal on arriving, so only a plain navigator finishes."""
    return type(mind) is Navigator and mind.status in _FINAL_STATUSES


class _Arrivals:
    """The rule that notes when a navigator that is no guard arrives or gives up."""

    def __init__(self) -> None:
        self._last: dict[int, str] = {}

    def __call__(self, simulation: Simulation) -> None:
        for each in simulation.characters:
            if isinstance(mind := each.mind, Navigator) and mind.suspicion is None:
                if mind.status in _FINAL_STATUSES and mind.status != self._last.get(each.entity.id):
                    simulation.note(mind.status, character=each.name)
                self._last[each.entity.id] = mind.status


def add_character(simulation: Simulation, spec: CharacterSpec, seed: int) -> Character:
    """Adds the character that `spec` describes. This imports users' code."""
    with reading(spec.file), user_code_errors():
        mind = _mind(spec, simulation.world, seed)
        with blaming(spec.where, schema.CHARACTER):
            body = spec.body | _targets(mind, spec.body)
            character = simulation.add(mind, **body)
    give_torch(simulation.world, spec, character.entity)
    return character


def _mind(spec: CharacterSpec, world: World, seed: int) -> Any:
    with blaming(f"{spec.where}.mind"), user_code_errors():
        make = mind_class(spec)
    inside = f"{spec.where}.settings"
    keys = {name: key_at(inside, name) for name in spec.settings}
    keys |= {name: key_at(spec.where, name) for name in spec.shortcuts}
    arguments = spec.settings | spec.shortcuts
    for name, value in spec.shortcuts.items():
        with blaming(keys[name]):
            if name == "goal":
                arguments[name] = point_of(world, value)
            elif name == "patrol":
                arguments[name] = [point_of(world, each) for each in value]
    if spec.mind == "navigator" and isinstance(prop := spec.shortcuts.get("goal"), str):
        arguments.setdefault(
            "within", distance_beside(world.entity(prop), spec.body.get("build", Build()))
        )
    for name, component in _COMPONENTS.items():
        if spec.mind in MINDS and isinstance(table := arguments.get(name), dict):
            inner = {key: key_at(keys[name], key) for key in table}
            if component is Memory and "rules" in table:
                table = table | {"rules": _forget_rules(table["rules"], inner["rules"])}
            arguments[name] = _call_with_settings(component, table, inner, keys[name])
    if "seed" in _parameters(make):
        arguments.setdefault("seed", seed)
    mind = _call_with_settings(make, arguments, keys, inside)
    if not callable(getattr(mind, "think", None)):
        raise FileError(f"{spec.where}.mind: {spec.mind} has no method think(moment)")
    return mind


def _targets(mind: Any, body: Table) -> Table:
    """Makes a target that is not a foe a clue of weight 0: noticed, but raising no meter."""
    if suspicion := suspicion_of(mind):
        surplus = unclaimed(mind, checked_kinds("targets", body.get("targets", ())))
        suspicion.clues = dict.fromkeys(sorted(surplus), 0.0) | dict(suspicion.clues)
    elif "keenness" in body and "targets" not in body:
        return {"targets": _USUAL_TARGETS}
    return {}


def _forget_rules(tables: Any, where: str) -> list[Forget]:
    listed = schema.checked({"rules": tables}, schema.MEMORY_RULES, where.rpartition(".")[0])
    return [
        schema.construct(Forget, schema.FORGET, each, f"{where}[{index}]")
        for index, each in enumerate(listed["rules"])
    ]


def point_of(world: World, place: Triple | str) -> Triple:
    """A point as it is given, or the middle of the underside of the entity of that name."""
    if not isinstance(place, str):
        return place
    entity = world.entity(place)
    x, y, z = entity.position
    return x, y, float(entity.triangles()[..., 2].min(initial=z))


def distance_beside(prop: Entity, build: Build) -> float:
    """The distance in metres from a solid prop's centre that counts as next to it."""
    offsets = prop.triangles()[..., :2] - prop.position[:2]
    return float(np.linalg.norm(offsets, axis=-1).max(initial=0)) + build.radius + _ARM_LENGTH


def _parameters(make: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(make).parameters)
    except ValueError:  # Some classes written in C have none.
        return {}


def _call_with_settings(
    make: Callable[..., Any], arguments: Table, keys: dict[str, str], where: str
) -> Any:
    """`make(**arguments)`, where an error names the argument by its full key in `keys`."""
    parameters, title = _parameters(make).values(), getattr(make, "__name__", "it")
    named = {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
    for name in arguments:
        if name not in named and not takes_any:
            hint = suggest(name[:60], named) if named else "it has no settings"
            raise FileError(f"{keys[name]} is not a setting of {title}; {hint}")
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in arguments:
            raise FileError(f"{key_at(where, name)} is missing, and {title} needs it")
    try:
        with user_code_errors():
            return make(**arguments)
    except InputError as error:
        name, _, rest = str(error).partition(" ")
        raise FileError(f"{keys[name]} {rest}" if name in keys else f"{where}: {error}") from None
