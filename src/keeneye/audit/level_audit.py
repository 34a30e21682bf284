"""`audit_level`, and the steps that it shares with `keeneye audit`."""

import json
import os
import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from keeneye.audit.findings import Findings
from keeneye.audit.report.data_files import summary_of, table_of
from keeneye.audit.report.page import page_of
from keeneye.audit.survey import Progress, no_progress, survey
from keeneye.batch.local_executor import MAX_WORKERS, local_executor
from keeneye.batch.runner import BatchRunner
from keeneye.batch.serialize import fresh_copy
from keeneye.core import checks
from keeneye.core.atomic_write import write_all
from keeneye.core.errors import InputError, KeeneyeWarning
from keeneye.formats.options import Up
from keeneye.level.up_axis import lies_on_its_side
from keeneye.samples.registry import BUILT_IN, built_in
from keeneye.scene.world import World
from keeneye.scenefile.build_world import LoadedScene, read_scene
from keeneye.scenefile.expectations import MOST_GUARDS, AuditSettings, checked_spacing
from keeneye.scenefile.instantiate import instantiate
from keeneye.scenefile.load_options import checked_options, checked_trust
from keeneye.scenefile.loading import checked_path
from keeneye.scenefile.preview_lights import is_unlit
from keeneye.senses.backend import Device, backend_of, checked_device
from keeneye.sim.scenario import Scenario
from keeneye.sim.simulation import Simulation

_UNLIT = "the level has no lights, so nothing is in shadow; light it in a scene file"
_ON_ITS_SIDE = "the level seems to lie on its side; give the file's up axis as `up`"


class AuditResult:
    """What `audit_level` found.

    Attributes:
        summary: The contents of `audit.json`: totals, blind spots and verdicts.
        passed: Whether every expectation holds.
    """

    def __init__(self, findings: Findings, title: str) -> None:
        self._findings = findings
        self.summary: dict[str, Any] = json.loads(json.dumps(summary_of(findings, title)))
        self.passed: bool = self.summary["passed"]

    def __repr__(self) -> str:
        title, places = self.summary["title"], self.summary["places"]
        return f"<AuditResult of {title!r}: {places:,} places, passed={self.passed}>"

    @cached_property
    def csv(self) -> str:
        """The text of `places.csv`, with a row for each place and stance."""
        return table_of(self._findings)

    @cached_property
    def html(self) -> str:
        """The text of `report.html`."""
        return page_of(self._findings, self.summary)

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Writes `report.html`, `places.csv` and `audit.json`. It makes `folder` if need be.

        Raises:
            FileError: One cannot be written. Then none is replaced.
        """
        write_all(files_of(self, checked_path(folder)))


def audit_level(
    level: str | os.PathLike[str] | World,
    *,
    spacing: float | None = None,
    guards: int | None = None,
    color: ArrayLike | None = None,
    map: str | None = None,
    scale: float | None = None,
    up: Up | None = None,
    kinds: Mapping[str, str] | None = None,
    hide: str | Iterable[str] = (),
    trust: bool = False,
    device: Device = "cpu",
    workers: int | None = None,
    progress: Progress | None = None,
) -> AuditResult:
    """Measures where a player can hide, and checks expectations, as `keeneye audit` does.

    It prints and writes nothing. An expectation that fails is a result, and raises no error.

    Args:
        level: A level or scene file, with its guards and expectations, or the name of a built-in
            scenario. A `World` has neither, so the audit posts guards in a copy of it.
        spacing: Metres between places, from 0.05 to 50. By default it is the scene file's, or
            else 0.5, or wider in a very large level.
        guards: How many guards to post in a level that has none, from 1 to 256.
        color: The figure's sRGB colour. By default it is the scene file's or the player's.
        map: As for `load`.
        scale: As for `load`.
        up: As for `load`.
        kinds: As for `load`.
        hide: As for `load`.
        trust: Whether the file may run the Python minds that it names, and read files anywhere.
        device: "cpu" or "gpu".
        workers: How many processes measure, by default one for each core. 1 means this process.
        progress: Called on this thread as `progress(doing, done, total)`, with the name of the
            stage and how many of its parts are done. Both numbers are None for a stage of unknown
            length. To cancel the audit, raise an exception in it.

    Raises:
        InputError: An argument is wrong, or the level or an expectation has no floor.
        FileError: As for `load`.
    """
    given: dict[str, Any] = {}
    if spacing is not None:
        given["spacing"] = checked_spacing("spacing", spacing)
    if guards is not None:
        given["guards"] = checks.whole("guards", guards, 1, MOST_GUARDS)
    if color is not None:
        given["color"] = checks.color("color", color)
    if workers is not None:
        workers = checks.whole("workers", workers, 1, MAX_WORKERS)
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function of (doing, done, total), not {progress!r}")
    options = checked_options(map=map, scale=scale, up=up, kinds=kinds, hide=hide)
    trust, device = checked_trust(trust), checked_device("device", device)
    if options and (isinstance(level, World) or level in BUILT_IN):
        raise InputError(f"{', '.join(options)} can only be given with a file")
    backend_of(device)

    progress = no_progress if progress is None else progress
    progress("Loading", None, None)
    if isinstance(level, World):
        title, (scenario, scene) = "a world", scenario_of(LoadedScene(fresh_copy(level)), "")
    elif level in BUILT_IN:
        title, (scenario, scene) = str(level), built_in_scenario(str(level))
    else:
        path = checked_path(level)
        title = path.name if map is None else f"{map} in {path.name}"
        scenario, scene = scenario_of(read_scene(path, options, trust), title)
    if up is None and lies_on_its_side(scene.world.triangles()):
        warnings.warn(_ON_ITS_SIDE, KeeneyeWarning, stacklevel=2)
    with BatchRunner(local_executor(workers)) as runner:
        return AuditResult(findings_of(scenario, scene, given, runner, device, progress), title)


def built_in_scenario(name: str) -> tuple[Scenario, LoadedScene]:
    """What `keeneye run` would run with seed 0, and its scene."""
    scenario = built_in(name)(0)
    return scenario, LoadedScene(scenario.simulation.world)


def scenario_of(scene: LoadedScene, name: str) -> tuple[Scenario, LoadedScene]:
    """The same for a file. One with no characters gets no explorer."""
    if scene.specs:
        return instantiate(scene, name, 0), scene
    return Scenario(simulation=Simulation(scene.world), title=name, seconds=0), scene


def findings_of(
    scenario: Scenario,
    scene: LoadedScene,
    given: Mapping[str, Any],
    runner: BatchRunner,
    device: Device,
    progress: Progress,
    journal: Path | None = None,
) -> Findings:
    """Audits with the scene's own settings, but for the fields of `AuditSettings` in `given`."""
    if is_unlit(scene.world):
        warnings.warn(_UNLIT, KeeneyeWarning, stacklevel=3)
    given = {**scene.audit, **given}
    settings, widen = AuditSettings(**given), "spacing" not in given
    return survey(scenario, settings, scene.expectations, runner, journal, widen, device, progress)


def files_of(result: AuditResult, folder: Path) -> dict[Path, bytes]:
    """The contents of an audit's three files, by their paths."""
    texts = {
        "report.html": result.html,
        "places.csv": result.csv,
        "audit.json": json.dumps(result.summary, indent=2, allow_nan=False) + "\n",
    }
    return {folder / name: text.encode(errors="replace") for name, text in texts.items()}
