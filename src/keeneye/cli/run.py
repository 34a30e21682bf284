"""`keeneye run`: a scenario played out, as a trace, an animated picture and a summary."""

import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from keeneye.cli import options
from keeneye.cli.console import INTERRUPTED, remark, say, say_json
from keeneye.errors import InputError

if TYPE_CHECKING:
    from keeneye.sim.scenario import Scenario

_MOST_ROWS = 12
_ENDINGS = {"finished": "finished after", "time": "ran for", "interrupted": "interrupted after"}


def run(
    scenario: Annotated[
        str,
        typer.Argument(
            metavar="SCENARIO", help="A built-in name such as `maze`, a scene file, or a level."
        ),
    ],
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same run.")] = 0,
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help="Simulated seconds to run for, at most.")
    ] = None,
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder to write into.")] = "out",
    level: Annotated[
        str | None, typer.Option(metavar="PATH", help="A level for a built-in that takes one.")
    ] = None,
    map: options.MapOption = None,
    no_picture: Annotated[
        bool, typer.Option("--no-picture", help="Skip the animated picture.")
    ] = False,
    rerun: Annotated[
        str | None,
        typer.Option(metavar="FILE.rrd", help="Also write a recording for the Rerun viewer."),
    ] = None,
    json: options.JsonOption = False,
) -> None:
    """Run characters in a level, and record what they do.

    It writes trace.jsonl, run.gif and summary.json. A level without characters gets one explorer.
    A scene file may name a Python class as a mind, and this command runs that code.
    """
    from keeneye.cli.recording import record
    from keeneye.geometry import checks

    checks.whole("--seed", seed, 0, 2**63 - 1)
    limit = None if seconds is None else checks.positive("--seconds", seconds)
    folder = Path(os.path.expanduser(out))  # noqa: PTH111 - Path's own raises for an unknown user
    if os.path.isfile(folder):  # noqa: PTH113 - Path's own raises for a name that is too long
        raise InputError(f"--out must name a folder, and {out!r} is a file")
    if rerun is not None:
        _check_recording(rerun)

    about = {"scenario": scenario, "level": level, "map": map, "seed": seed}
    # What a user's mind prints must not spoil the JSON.
    with redirect_stdout(sys.stderr) if json else nullcontext():
        chosen = open_scenario(scenario, seed, level, map)
        seconds = limit or chosen.seconds
        summary = record(chosen, seconds, folder, about, picture=not no_picture, rerun=rerun)

    if json:
        say_json(summary.document)
    else:
        for line in _report(summary.document, summary.results):
            say(line)
    (remark if json else say)(f"Wrote {', '.join(str(each) for each in summary.files)}")
    if summary.interrupted:
        raise typer.Exit(INTERRUPTED)


def _check_recording(path: str) -> None:
    """Before a level is loaded, which may be slow."""
    from keeneye.viewer.recorder.recorder import require_rerun

    if not path.lower().endswith(".rrd"):
        raise InputError(f"--rerun must name a file that ends in .rrd, not {path!r}")
    require_rerun()


def open_scenario(name: str, seed: int, level: str | None, map: str | None) -> "Scenario":
    """The built-in of this name, or else the scenario of the scene file or level at this path."""
    from keeneye.sim.scenarios import BUILT_IN, built_in, takes_level

    if name not in BUILT_IN:
        if level is not None:
            raise InputError("--level is for built-in scenarios; a scene file names its own level")
        return _from_file(name, seed, map)
    if level is None and map is None:
        return built_in(name)(seed)
    if not takes_level(name):
        raise InputError(f"{name} makes its own level, so it takes no --level or --map")
    if level is None:
        raise InputError("--map needs --level, the PK3 or folder that holds the map")
    return built_in(name)(seed, world=options.open_level(level, map, None, None, None, None))


def _from_file(name: str, seed: int, map: str | None) -> "Scenario":
    from keeneye.cli.units import warn_of_units
    from keeneye.formats.spelling import nearest_or_all
    from keeneye.percepts.eye import Eye
    from keeneye.sim.arguments import checked_options
    from keeneye.sim.scenarios import BUILT_IN
    from keeneye.sim.scene_file import Scene, read_scene
    from keeneye.sim.staging import staged

    if name.lower().endswith(".toml"):
        path = Path(os.path.expanduser(name))  # noqa: PTH111
        scene = read_scene(path, checked_options(map=map))
    elif name.isidentifier() and name != options.DEMO and not os.path.exists(name):  # noqa: PTH110
        raise InputError(f"there is no scenario or file {name!r}; {nearest_or_all(name, BUILT_IN)}")
    else:
        scene = Scene(options.open_level(name, map, None, None, None, None))
        warn_of_units(scene.world, Eye(), {}, "in a scene file's [level], such as scale =")
    return staged(scene, options.level_title(name, map), seed)


def _report(summary: dict[str, Any], results: dict[str, Any]) -> Iterator[str]:
    from keeneye.viewer.captions import state_caption, worded

    yield f"{summary['title']}: {_ENDINGS[summary['ended']]} {summary['seconds']:.1f} s"
    if results:
        yield ""
    width = max(map(len, results), default=0)
    for key, value in results.items():
        yield f"{key:<{width}}  {worded(value)}"
    yield ""
    cast = summary["characters"]
    for each in cast[:_MOST_ROWS]:
        place = ", ".join(f"{axis:z.1f}" for axis in each["position"])
        notes = [f"went {each['travelled_m']:.1f} m to ({place})"]
        notes += [] if each["state"] is None else [state_caption(each["state"])]
        notes += [worded(each[key]) for key in ("level", "stats") if each.get(key)]
        yield f"{each['name'] or each['id']}: {'; '.join(notes)}"
    if len(cast) > _MOST_ROWS:
        yield f"... and {len(cast) - _MOST_ROWS:,} more; the summary lists them all."
    if cast:
        yield ""
