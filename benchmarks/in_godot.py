"""The add-on in real Godot, on Linux: python -m benchmarks godot godot-pictures godot-hour

`KEENEYE_GODOT` names the program. The pictures also need xvfb-run, and Mesa's OpenGL and Vulkan.
"""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from rich.table import Table

from benchmarks.godot_project import make_project, results_in, run_godot

SCENES = "lamps", "windows", "night", "day", "panorama", "bare"


@contextmanager
def project():
    with tempfile.TemporaryDirectory() as folder:
        make_project(Path(folder))
        yield Path(folder)


def costs():
    table = Table(
        *("Sensors", "Moving nodes", "Still nodes", "Bones a guard"),
        *("Main thread, ms: median", "95th percentile", "Service, cores"),
        *("Change to signal, ms: median", "Most of 30"),
    )
    with project() as folder:
        for crowd in (5, 20, 0, 0), (50, 200, 0, 0), (50, 200, 3000, 60):
            given = "60", "--headless", "--", *map(str, crowd)
            (frames,) = results_in(run_godot(folder, "--fixed-fps", *given, stage="frames"))
            (delays,) = results_in(run_godot(folder, "--max-fps", *given, stage="delays"))
            times = [f"{frames[name]:.2f}" for name in ("median", "high", "service")]
            table.add_row(*map(str, crowd), *times, str(delays["median"]), str(delays["most"]))
    return table


def compared(folder, renderer, places, scenes):
    """For each scene, the luminance over Godot's and the verdicts. It leaves SCENE.png there."""
    screen = "--resolution", "64x64", "--rendering-method", renderer, "--fixed-fps", "20"
    given = str(folder), str(places), *scenes
    return results_in(run_godot(folder, *screen, "--", *given, stage="pictures"))


def pictures():
    table = Table(
        *("Renderer", "Scene", "Median luminance", "Blocks within 30%"),
        *("Plain, and seen", "Hidden, and unseen", "Same verdict from the view"),
    )
    with project() as folder:
        for renderer in "forward_plus", "gl_compatibility":
            for each in compared(folder, renderer, 30, SCENES):
                plain = [seen for verdict, seen, _ in each["verdicts"] if verdict == "plain"]
                hidden = [not seen for verdict, seen, _ in each["verdicts"] if verdict == "hidden"]
                same = [its == own for its, _, own in each["verdicts"] if its != "faint"]
                table.add_row(
                    *(renderer, each["scene"], f"{each['median']:.2f}", f"{each['close']:.0%}"),
                    *(f"{sum(right)} of {len(right)}" for right in (plain, hidden, same)),
                )
    return table


def hour():
    table = Table("Minutes", "Godot, MB", "Its objects", "Service, MB")
    with project() as folder:
        output = run_godot(folder, "--headless", "--fixed-fps", "60", stage="hour", seconds=7200)
    for each in results_in(output):
        minutes, objects = f"{each['minutes']:.0f}", f"{each['objects']:.0f}"
        table.add_row(minutes, f"{each['godot']:.3f}", objects, f"{each['service']:.1f}")
    return table
