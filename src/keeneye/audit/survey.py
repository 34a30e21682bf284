"""Runs an audit: finds the guards, the figure and the floor, and has every place measured."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from keeneye.animation.humanoid import figure
from keeneye.audit.figure import Figure
from keeneye.audit.findings import Findings
from keeneye.audit.flood_seeds import flood_seeds
from keeneye.audit.guard_posts import posts_for
from keeneye.audit.measuring import AuditSite, Places, measure
from keeneye.audit.patrols import DoorLog, record_patrols, suspicion_config_of
from keeneye.audit.region import covered_floor
from keeneye.audit.verdicts import Scope, points_of, scope_of, verdict_on
from keeneye.batch.runner import BatchRunner
from keeneye.batch.serialize import fresh_copy
from keeneye.core.errors import InputError
from keeneye.level.floor import Floor, Ground, NoFloorError
from keeneye.mind.guard import Guard
from keeneye.percepts.build import Build
from keeneye.scenefile.expectations import AuditSettings, Expectation
from keeneye.senses.backend import Device
from keeneye.sim.character import Character
from keeneye.sim.scenario import Scenario
from keeneye.sim.user_code import user_code_errors

_VIEWS, _MOST_PLACES = 8192, 128  # in one job; a view is one place from one gaze

# Is told the stage, and how many of its parts are done, of how many. Both are None if not known.
Progress: TypeAlias = Callable[[str, int | None, int | None], object]


def no_progress(doing: str, done: int | None, total: int | None) -> None:
    """A `Progress` that tells nobody."""


def survey(
    scenario: Scenario,
    settings: AuditSettings,
    expectations: Sequence[Expectation],
    runner: BatchRunner,
    journal: Path | None = None,
    widen: bool = False,
    device: Device = "cpu",
    progress: Progress = no_progress,
) -> Findings:
    """Audits `scenario`, which cannot be used again. Its first "player" is the figure.

    Its rules do not run. Of too large a floor it takes a part, and may then `widen` the spacing.
    """
    simulation = scenario.simulation
    simulation.rules.clear()
    characters = simulation.characters
    guards = [each for each in characters if suspicion_config_of(each) is not None]
    players = [each for each in characters if each.entity.kind == "player" and each not in guards]
    if guards and settings.guards is not None:
        raise InputError("the scene has guards of its own, so a number of guards cannot be given")
    target = _figure(players[0] if players else None, settings)
    places = [each.body.position for each in players]
    places += [each.position for each in simulation.world.spawns]
    places += [each.body.position for each in characters]
    world = fresh_copy(simulation.world)
    for each in characters:
        world.remove(each.entity.id)
        if each not in guards:
            simulation.remove(each)

    progress("Finding the floor", None, None)
    ground = Ground(world, target.build)
    seeds = flood_seeds(world, ground, np.reshape(places, (-1, 3)), settings.box)
    stops = [at for each in guards if isinstance(each.mind, Guard) for at in each.mind.patrol]
    expected = [at for each in expectations for at in points_of(each, world)]
    wanted = np.reshape([*(places or seeds[:1]), *stops, *expected], (-1, 3))
    floor, settings = covered_floor(world, ground, seeds, wanted, settings, widen)
    if floor is None:
        raise NoFloorError(
            f"there is no floor with room to crouch{' in audit.box' if settings.box else ''} under "
            "any spawn or character; check the level with `keeneye look`, or add a spawn"
        )
    scopes = [scope_of(each, world, ground, floor) for each in expectations]
    for post in [] if guards else posts_for(world, floor, settings.guards):
        simulation.add(Guard(), post.position, yaw=post.yaw)
    progress("Recording patrols", None, None)
    simulation.rules.append(doors := DoorLog(simulation))
    with user_code_errors():
        rounds = record_patrols(simulation, settings.interval, scenario.seconds)
    doors.apply_to(world)
    site = AuditSite(world, target, tuple(rounds), device)

    everywhere, rows = _with_spots(floor, scopes)
    size = min(math.ceil(_VIEWS / sum(len(each.gazes) for each in site.patrols)), _MOST_PLACES)
    parts = [slice(start, start + size) for start in range(0, len(everywhere.feet), size)]
    jobs = [Places(everywhere.feet[each], everywhere.stands[each]) for each in parts]
    results = runner.run(
        measure,
        site,
        jobs,
        journal=journal,
        doing="Measuring",
        unit="parts",
        on_done=lambda done: progress("Measuring", done, len(jobs)),
    ).whole()
    readings = np.concatenate([each[0] for each in results])
    patches = [patch for each in results for patch in each[1]]
    reactions = np.concatenate([each[2] for each in results])
    reactions["row"] += np.repeat([each.start for each in parts], [len(e[2]) for e in results])
    reactions = reactions[np.lexsort((reactions["stance"], reactions["row"]))]
    verdicts = tuple(verdict_on(*each, readings) for each in zip(expectations, rows, strict=True))
    measured = everywhere.feet, readings, reactions, patches
    return Findings(site, settings, floor, not guards, seeds[0], *measured, verdicts)


def _figure(player: Character | None, settings: AuditSettings) -> Figure:
    if player is None:
        return Figure(settings.build or Build(), None, settings.color)
    model = None if player.entity.model is figure() else player.entity.model
    color = settings.color or player.entity.color
    target = Figure(settings.build or player.body.build, model, color)
    target.warn_of_stances()
    return target


def _with_spots(floor: Floor, scopes: Sequence[Scope]) -> tuple[Places, list[np.ndarray]]:
    """The floor's places followed by the scopes' own spots, and the rows that each scope has."""
    feet, stands, rows = [floor.feet], [floor.stands], []
    for scope in scopes:
        if scope.spot is None:
            rows.append(scope.places)
        else:
            rows.append(np.array([len(floor.feet) + len(feet) - 1]))
            feet.append(np.array([scope.spot[0]]))
            stands.append(np.array([scope.spot[1]]))
    return Places(np.concatenate(feet), np.concatenate(stands)), rows
