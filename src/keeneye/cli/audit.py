"""`keeneye audit`: where a figure can hide, as a page, a table and an exit status."""

import json as jsonlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from keeneye.cli import batch_options, options, outputs
from keeneye.cli.console import remark, say_result, wrote
from keeneye.cli.options import LevelOptions, option
from keeneye.core.errors import InputError, KeeneyeError

if TYPE_CHECKING:
    from keeneye.scenefile.build_world import LoadedScene
    from keeneye.sim.scenario import Scenario

EXPECTATION_FAILED = 3
_RULES = {"one_ray": "one ray", "eight_rays": "eight rays"}


def audit(
    scene: Annotated[str, typer.Argument(metavar="SCENE", help=options.SCENE_HELP)],
    out: options.FolderOption = "out",
    spacing: Annotated[
        float | None,
        option(
            "METRES",
            "Metres between places, from 0.05 to 50. Default: the scene file's, or else 0.5, or "
            "wider in a very large level.",
        ),
    ] = None,
    guards: Annotated[
        int | None,
        option(
            "N",
            "How many guards to post in a level that has none, from 1 to 256. Default: the scene "
            "file's, or else up to 8.",
        ),
    ] = None,
    color: Annotated[
        str | None,
        option(
            "R,G,B", f"The figure's {options.COLOR_HELP} Default: the scene file's or the player's."
        ),
    ] = None,
    map: options.MapOption = None,
    scale: options.ScaleOption = None,
    up: options.UpOption = None,
    hide: options.HideOption = None,
    kind: options.KindOption = None,
    trust: options.TrustOption = False,
    device: options.DeviceOption = "cpu",
    workers: batch_options.WorkersOption = None,
    ray: batch_options.RayOption = None,
    json: options.JsonOption = False,
    progress: Annotated[
        bool,
        typer.Option(
            "--progress",
            help="Print progress for a program on stderr: a line of JSON with `doing`, `done` and "
            "`total` for each step.",
        ),
    ] = False,
) -> None:
    """Measure where a player can hide, and check expectations.

    It writes report.html, places.csv and audit.json, and exits with status 3 if an expectation
    fails. After an interruption, the same command resumes.
    """
    from keeneye.audit.level_audit import AuditResult, files_of, findings_of
    from keeneye.audit.survey import no_progress
    from keeneye.cli.levels import upright_axis, warn_of_units
    from keeneye.core import checks
    from keeneye.percepts.eye import Eye
    from keeneye.scenefile.expectations import MOST_GUARDS, checked_spacing

    given: dict[str, Any] = {}
    if spacing is not None:
        given["spacing"] = checked_spacing("--spacing", spacing)
    if guards is not None:
        given["guards"] = checks.whole("--guards", guards, 1, MOST_GUARDS)
    if color is not None:
        given["color"] = options.parse_color("--color", color)
    folder, how = options.parse_folder(out), LevelOptions(map, scale, up, hide, kind, trust)

    tell = _print_progress if progress else no_progress
    tell("Loading", None, None)
    renderer = options.parse_device(device, opened=ray is None)
    with batch_options.opened(workers, ray) as runner:
        scenario, loaded = _open(scene, how)
        axis = upright_axis(loaded.world, scene, how)
        advice = f"the level seems to lie on its side, and stands upright with --up {axis}"
        if axis is None:
            warn_of_units(loaded.world, Eye(), {})
        elif up is None:
            remark(f"warning: {advice}")
        journal = folder / "audit.journal"
        try:
            findings = findings_of(scenario, loaded, given, runner, renderer, tell, journal)
        except KeeneyeError as error:
            if axis is None or not _is_about_floor(error):
                raise
            raise InputError(f"{str(error).rsplit('; ', 1)[0]}; {advice}") from None
        tell("Writing", None, None)
        result = AuditResult(findings, options.level_title(scene, map))
        outputs.write_together(files := files_of(result, folder))

    summary = result.summary
    say_result(json, summary, _report(summary), wrote(files))
    if not summary["passed"]:
        failed = [each["name"] for each in summary["expectations"] if not each["passed"]]
        remark(f"{len(failed)} of {len(summary['expectations'])} failed: {', '.join(failed)}")
        raise typer.Exit(EXPECTATION_FAILED)


def _print_progress(doing: str, done: int | None, total: int | None) -> None:
    remark(jsonlib.dumps({"doing": doing, "done": done, "total": total}))


def _open(name: str, how: LevelOptions) -> tuple["Scenario", "LoadedScene"]:
    from keeneye.audit.level_audit import built_in_scenario, scenario_of
    from keeneye.cli.levels import load_scene
    from keeneye.samples.registry import BUILT_IN

    if name in BUILT_IN:
        how.refuse_for(name)
        return built_in_scenario(name)
    return scenario_of(load_scene(name, how, check_units=False), name)


def _is_about_floor(error: BaseException | None) -> bool:
    """Follows the chain, since an expectation's error is raised again with its file and key."""
    from keeneye.level.floor import NoFloorError

    while error is not None and not isinstance(error, NoFloorError):
        error = error.__context__
    return error is not None


def _report(summary: dict[str, Any]) -> Iterator[str]:
    from keeneye.audit.report.data_files import part_covered

    storeys, guards = _counted(summary["storeys"], "storey"), _counted(summary["guards"], "guard")
    yield (
        f"{summary['title']}: {summary['places']:,} places over {summary['area_m2']:,.0f} square "
        f"metres, {storeys}, {guards}{' posted by the audit' * summary['posted']}"
    )
    if part := part_covered(summary):
        yield f"{part} To choose, give --spacing, or box under [audit] in a scene file."
    stances = summary["stances"]
    rows = {
        "never noticed": [each["blind_m2"] for each in stances.values()],
        "a guard can be alert": [each["alert_m2"] for each in stances.values()],
    }
    for rule, name in _RULES.items():
        areas = [each[rule] for each in stances.values()]
        rows[f"seen by {name}, not by pixels"] = [each["rays_only_m2"] for each in areas]
        rows[f"seen by pixels, not by {name}"] = [each["pixels_only_m2"] for each in areas]
    yield ""
    yield f"{'Share of the floor':<34}" + "".join(f"{name:>11}" for name in stances)
    wholes = [max(each["area_m2"], 1e-9) for each in stances.values()]
    for label, areas in rows.items():
        shares = (f"{area / whole:>11.1%}" for area, whole in zip(areas, wholes, strict=True))
        yield f"{label:<34}{''.join(shares)}"
    yield ""
    for each in summary["expectations"]:
        yield f"{'pass' if each['passed'] else 'FAIL'}  {each['name']}: {each['text']}"
    if summary["expectations"]:
        yield ""


def _counted(things: list[Any], noun: str) -> str:
    return f"{len(things)} {noun}{'s' * (len(things) != 1)}"
