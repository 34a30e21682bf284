"""The characters of a scene file, as checked data. No mind is made or imported here."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from keeneye.animation.humanoid import figure
from keeneye.core.errors import FileError, nearest_match
from keeneye.formats.files import reading
from keeneye.percepts.build import Build
from keeneye.percepts.eye import Eye
from keeneye.percepts.keenness import Keenness
from keeneye.scene.entity import Entity
from keeneye.scene.world import Spawn, World
from keeneye.scenefile import schema
from keeneye.scenefile.schema import Table, blaming, checked, construct

# Each is "module:Class", as a user's own is.
MINDS = {
    "navigator": "keeneye.mind.navigator:Navigator",
    "guard": "keeneye.mind.guard:Guard",
    "reactive": "keeneye.mind.reactive:Reactive",
}
_PARTS = {
    "build": (Build, schema.BUILD),
    "eye": (Eye, schema.EYE),
    "keenness": (Keenness, schema.KEENNESS),
}


class CharacterSpec(NamedTuple):
    """One of `characters`."""

    file: Path
    where: str  # its full key, for errors
    mind: str  # a key of MINDS, or "module:Class" or "file.py:Class"
    shortcuts: Table  # arguments of the mind that are written among the character's own keys
    settings: Table  # its other arguments
    body: Table  # arguments of `Simulation.add`
    trusted: bool = False  # whether the user lets its file run code
    torch: Table | None = None  # arguments of `World.add_torch`, if it carries one


def checked_character(file: Path, table: Table, where: str, trusted: bool) -> CharacterSpec:
    """The character that `table` describes. Its model is still the path that was written."""
    body = checked(table, schema.CHARACTER, where)
    mind = _checked_mind(body.pop("mind", "navigator"), f"{where}.mind")
    shortcuts = {key: body.pop(key) for key in schema.SHORTCUTS if key in body}
    settings = body.pop("settings", {})
    if twice := shortcuts.keys() & settings.keys():
        raise FileError(f"{where}.{min(twice)} is in {where}.settings too; give it once")
    if mind in MINDS and mind != "guard" and "patrol" in shortcuts | settings:
        key = f"{where}.patrol" if "patrol" in shortcuts else f"{where}.settings.patrol"
        raise FileError(f'{key} is not a setting of {mind.title()}; add mind = "guard"')
    for key, (make, keys) in _PARTS.items():
        if key in body:
            body[key] = construct(make, keys, body[key], f"{where}.{key}")
    if isinstance(body.get("targets"), str):
        body["targets"] = [body["targets"]]
    if mind in MINDS:
        body.setdefault("kind", "guard" if mind == "guard" else "npc")
    torch = body.pop("torch", False)
    held = (
        None
        if torch is False
        else checked({} if torch is True else torch, schema.TORCH, f"{where}.torch")
    )
    return CharacterSpec(file, where, mind, shortcuts, settings, body, trusted, held)


def with_positions(
    specs: Sequence[CharacterSpec], spawns: Sequence[Spawn], others: Sequence[CharacterSpec]
) -> list[CharacterSpec]:
    """`specs`, where each that has no position takes the next unoccupied spawn."""
    taken = {spec.body.get("position") for spec in (*others, *specs)}
    free = (spawn for spawn in spawns if spawn.position not in taken)
    placed = []
    for spec in specs:
        if "position" in spec.body:
            placed.append(spec)
        elif spawn := next(free, None):
            body = {"position": spawn.position, "yaw": spawn.yaw} | spec.body
            placed.append(spec._replace(body=body))
        else:
            raise FileError(
                f"{spec.where}.position is missing, and no spawn is free; "
                "give three numbers, such as [1, 0, 0]"
            )
    return placed


def add_as_figure(world: World, spec: CharacterSpec) -> None:
    """Adds the character as a figure with no mind."""
    placement = {key: value for key, value in spec.body.items() if key in schema.PLACEMENT}
    placement.setdefault("kind", "npc")
    with reading(spec.file), blaming(spec.where, schema.CHARACTER):
        entity = world.add(spec.body.get("model") or figure(), **placement)
    give_torch(world, spec, entity)


def give_torch(world: World, spec: CharacterSpec, entity: Entity) -> None:
    if spec.torch is not None:
        with reading(spec.file), blaming(f"{spec.where}.torch", schema.TORCH):
            world.add_torch(entity, **spec.torch)


def _checked_mind(name: str, key: str) -> str:
    if name.lower() in MINDS:
        return name.lower()
    if re.fullmatch(r"(?i)(.+\.py|\w+(\.\w+)*):\w+", name):
        return name
    meant = nearest_match(name[:60], MINDS)
    choices = f"choose from {', '.join(map(repr, MINDS))}, or name your class as 'file.py:Class'"
    hint = f"did you mean {meant!r}?" if meant else choices
    raise FileError(f"{key} cannot be {name[:60]!r}; {hint}")
