"""Turns the options of `spot` into a target and a place to watch it from."""

import math
from typing import NamedTuple

import numpy as np

from keeneye.animation.humanoid import figure
from keeneye.cli.options import Aim
from keeneye.core.arrays import Triple
from keeneye.core.errors import InputError
from keeneye.geometry.transform import heading
from keeneye.level.spot_placement import bearing, find_watch, floor_in_view
from keeneye.level.viewpoint import Viewpoint, find_viewpoint
from keeneye.percepts.eye import Eye
from keeneye.scene.entity import Entity
from keeneye.scene.world import World
from keeneye.sim.reaction_time import STANCES

_PITCHES = (0.0, -45.0)  # at which an eye looks for a floor


class SpotOptions(NamedTuple):
    """The options that describe the target."""

    target: str | None
    figure: Triple | None
    color: Triple | None
    clip: str | None
    facing: float | None


class SpotTarget(NamedTuple):
    """The target, and where the eye stands."""

    target: Entity
    placed: bool  # whether it is a figure that the level did not have
    place: Viewpoint


def prepare_target(world: World, lens: Eye, given: SpotOptions, aim: Aim) -> SpotTarget:
    """Finds or adds the target, colours and poses it, and places the eye."""
    target = _existing(world, given, lens, aim["position"])
    placed = target is None
    if target is None:
        feet = given.figure or _free_floor(world, lens, aim)
        target = world.add(figure(), name="figure", kind="npc", position=feet)
    if given.color is not None:
        target.color = given.color
    if given.facing is not None:
        target.yaw = given.facing
    if given.clip is not None:
        target.play(given.clip)
    place = find_watch(world, lens, target, **aim)
    if placed and given.facing is None:
        target.yaw = bearing(target.position, place.position)
    if given.clip is not None and target.model is figure():
        target.velocity = np.multiply(heading(target.yaw), STANCES.get(given.clip, 0.0))
    return SpotTarget(target, placed, place)


def _existing(world: World, given: SpotOptions, lens: Eye, eye: Triple | None) -> Entity | None:
    if (key := given.target) is not None:
        is_id = key.isdecimal() and len(key) < 20 and all(e.name != key for e in world.entities)
        return world.entity(int(key) if is_id else key)
    others = [each for each in world.entities if each.id != lens.owner]
    people = [each for each in others if each.kind == "player"]
    people = people or [each for each in others if each.kind == "npc"]
    if given.figure is not None or not people:
        return None
    return people[0] if eye is None else min(people, key=lambda each: math.dist(each.position, eye))


def _free_floor(world: World, lens: Eye, aim: Aim) -> Triple:
    place = find_viewpoint(world, lens, **aim)
    # An eye that will turn to face the figure may look in any direction for a floor.
    turns = (0, 90, -90, 180) if aim["yaw"] is None else ()
    others = [Viewpoint(place.position, place.yaw + t, p) for p in _PITCHES for t in turns]
    for each in (place, *others):
        if (feet := floor_in_view(world, lens, each)) is not None:
            return feet
    raise InputError(
        "there is no npc, and no floor in view to stand a figure on; give --target or --figure"
    )
