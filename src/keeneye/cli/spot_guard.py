"""`spot --guard`: finds the moment of a guard's round at which it best sees a figure."""

from typing import NamedTuple

import numpy as np

from keeneye.animation.humanoid import figure
from keeneye.audit.figure import Figure, facings
from keeneye.audit.patrols import DoorLog, Patrol, record_patrols, suspicion_config_of
from keeneye.batch.serialize import fresh_copy
from keeneye.cli.spot_target import SpotOptions, SpotTarget
from keeneye.core.errors import InputError, suggest
from keeneye.level.viewpoint import Viewpoint
from keeneye.percepts.build import Build
from keeneye.scene.snapshot import snapshot_of
from keeneye.scene.world import World
from keeneye.scenefile.build_world import LoadedScene
from keeneye.scenefile.expectations import AuditSettings
from keeneye.scenefile.instantiate import instantiate
from keeneye.senses.visibility import visibility
from keeneye.sim.user_code import user_code_errors

_STANCES = ("stand", "crouch")


class GuardsRound(NamedTuple):
    """A level as the audit measures it, with no characters in it, and one guard's round."""

    world: World
    patrol: Patrol
    figure: Figure


def record_round(scene: LoadedScene, name: str) -> GuardsRound:
    """All the guards walk, since they make way for one another. This imports users' code."""
    settings, scenario = AuditSettings(**scene.audit), instantiate(scene, name, 0)
    simulation, looks = scenario.simulation, None
    simulation.rules.clear()
    world = fresh_copy(simulation.world)
    for each in simulation.characters:
        world.remove(each.entity.id)
        if suspicion_config_of(each) is None:
            if looks is None and each.entity.kind == "player":
                model = None if each.entity.model is figure() else each.entity.model
                looks = Figure(each.body.build, model, each.entity.color)
            simulation.remove(each)
    names = [each.name or f"guard {n}" for n, each in enumerate(simulation.characters, 1)]
    if name not in names:
        raise InputError(f"--guard: the level has no guard {name!r}; {suggest(name, names)}")
    simulation.rules.append(doors := DoorLog(simulation))
    with user_code_errors():
        patrols = record_patrols(simulation, settings.interval, scenario.seconds)
    doors.apply_to(world)
    looks = looks or Figure(Build())
    looks = Figure(settings.build or looks.build, looks.model, settings.color or looks.color)
    return GuardsRound(world, patrols[names.index(name)], looks)


def best_moment(guard: GuardsRound, given: SpotOptions) -> SpotTarget:
    """Adds the figure, which keeps still, and chooses the gaze to which it stands out most."""
    if given.clip not in (None, *_STANCES):
        raise InputError(f"with --guard, --clip is stand or crouch, not {given.clip!r}")
    world, eyes, stance = guard.world, guard.patrol.eyes, int(given.clip == "crouch")
    feet, places = np.array(given.figure), np.array([each.position for each in eyes])
    gaps = np.linalg.norm(feet - places, axis=1)
    frame, outline = snapshot_of(world).frame, guard.figure.outline(stance)
    toward = facings(frame, outline, feet[None], places[None, gaps.argmin()])[0]
    target = guard.figure.add(world, stance)
    target.position, target.yaw = feet, toward if given.facing is None else given.facing
    target.color = given.color or target.color
    seen = visibility(world, eyes, target, keenness=guard.patrol.keenness)
    ahead = ((feet - places) * [each.forward for each in eyes]).sum(axis=1) / (gaps + 1e-9)
    best = np.lexsort([ahead, seen.covered, seen.stimulus, seen.recognized])[-1]
    return SpotTarget(target, True, Viewpoint(*guard.patrol.gazes[best]))
