"""Opens the level, scene file or built-in that a command names, and warns of wrong units."""

import math
import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

import keeneye
from keeneye.cli.console import remark
from keeneye.cli.options import DEMO, LevelOptions
from keeneye.core.arrays import Triple
from keeneye.core.errors import InputError, KeeneyeError, suggest
from keeneye.level.up_axis import lies_on_its_side
from keeneye.percepts.eye import Eye
from keeneye.samples.demo import demo_world
from keeneye.samples.registry import BUILT_IN
from keeneye.scene.world import World
from keeneye.scenefile.build_world import LoadedScene, read_scene
from keeneye.scenefile.load_options import checked_options
from keeneye.scenefile.loading import checked_path

_SHORTEST, _LONGEST = 0.25, 5000.0  # metres, of a plausible level's longest side
_TALLEST = 150.0  # metres; a room in centimetres is taller, and wide ground in metres is not
_NEARBY = 10.0  # metres, from which anything may be looked at on purpose


def load_world(name: str, how: LevelOptions) -> World:
    """The level or scene file at the path `name`, or the built-in demo."""
    given = how.for_reader()
    if not _is_demo(name):
        return keeneye.load(name, **given, trust=how.trust)
    how.refuse_for(DEMO)
    return demo_world()


def load_scene(name: str, how: LevelOptions, *, check_units: bool = True) -> LoadedScene:
    """The same, with its characters, expectations and audit settings."""
    if name.isidentifier() and name != DEMO and not os.path.exists(name):  # noqa: PTH110
        raise InputError(f"there is no scenario or file {name!r}; {suggest(name, BUILT_IN)}")
    if _is_demo(name):
        return LoadedScene(load_world(name, how))
    scene = read_scene(checked_path(name), checked_options(**how.for_reader()), how.trust)
    if check_units and not name.lower().endswith(".toml"):
        warn_of_units(scene.world, Eye(), {}, "in a scene file's [level], such as scale =")
    return scene


def _is_demo(name: str) -> bool:
    """A folder called demo is common, and is a level only if it holds PK3s."""
    return name == DEMO and not (Path(DEMO).is_file() or any(Path(DEMO).glob("*.[pP][kK]3")))


def upright_axis(world: World, name: str, how: LevelOptions) -> str | None:
    """If `world` lies on its side, the --up with which it stands upright, if there is one."""
    for up in ("z", "y") if lies_on_its_side(world.triangles()) else ():
        # The first reading has already given the file's warnings.
        with suppress(KeeneyeError), warnings.catch_warnings(action="ignore"):
            if not lies_on_its_side(load_world(name, how._replace(up=up)).triangles()):
                return up
    return None


def warn_of_units(
    world: World, lens: Eye, places: Mapping[str, Triple | None], remedy: str = "such as --scale"
) -> None:
    """Prints the level's size if that is implausible, or if one of `places` is far outside it."""
    triangles = world.triangles()
    if not len(points := triangles.reshape(-1, 3)):
        return
    low, high = points.min(axis=0), points.max(axis=0)
    sides = high - low
    longest, size = sides.max(), " x ".join(map(_short, sides))
    # The sky round a map with spawns is often that tall.
    too_large = longest > _LONGEST or (sides[2] > _TALLEST and not world.spawns)
    if too_large and sides[1] <= _TALLEST and longest <= _LONGEST and lies_on_its_side(triangles):
        remark(
            f"warning: the level is {size} m, and seems to lie on its side; give the file's "
            'up axis, such as --up z, or up = "z" in a scene file\'s [level]'
        )
    elif too_large or 0 < longest < _SHORTEST:
        example = "0.01 for centimetres" if too_large else "100 to enlarge it a hundredfold"
        remark(
            f"warning: the level is {size} m; if that is wrong, give the metres to one of "
            f"the file's units, {remedy} {example}"
        )
    for flag, place in places.items():
        gap = 0.0 if place is None else math.dist(place, np.clip(place, low, high))
        if gap > max(_NEARBY, 1.5 * longest / _half_view(lens)):
            corners = " to ".join(",".join(map(_short, corner)) for corner in (low, high))
            remark(
                f"warning: {flag} is {_short(gap)} m outside the level, which is {size} m, "
                f"from {corners}; places are in metres with Z up, after --scale"
            )


def _half_view(lens: Eye) -> float:
    """The tangent of half the narrower angle of view. A narrow eye may well stand far back."""
    width, height = lens.size
    return math.tan(math.radians(min(lens.fov, 90)) / 2) * min(height / width, 1)


def _short(metres: float) -> str:
    return f"{metres:.0f}" if abs(metres) >= 100 else f"{metres:z.3g}"
