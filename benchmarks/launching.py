"""From launching the service to a guard's first meter, on a machine that has never run it.

It times what `make bundle` has built. `.ci/shipped.py` uses it too.
"""

import os
import shutil
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from rich.table import Table

import keeneye as ke
from keeneye.service.client import Client, frame_message, matrix, mesh_message, message
from keeneye.service.protocol import Type

ROOT = Path(__file__).parents[1]
PROGRAMS = {
    "wheel": ROOT / "build/bundle-env/bin/keeneye",
    "bundle": ROOT / "dist/keeneye/keeneye",
}
_SLAB, _BODY, _RED, _FLOOR, _THIEF, _LAMP, SENSOR = range(1, 8)


@contextmanager
def new_home(**variables):
    """Child processes get an empty home folder, and no other variable but these."""
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, variables, clear=True):
        os.environ["HOME"] = home
        yield Path(home)


@contextmanager
def first_guard(*command):
    """Gives the client, and the seconds until its sensor had a meter for a thief in plain view."""
    level = [
        mesh_message(_SLAB, ke.Mesh.box((20, 20, 0.2))),
        mesh_message(_BODY, ke.Mesh.box((0.5, 0.5, 1.8))),
        message(Type.MATERIAL, id=_RED, color=[1, 0.1, 0.1]),
        message(Type.ENTITY, id=_FLOOR, parts=[{"mesh": _SLAB}]),
        message(
            Type.ENTITY, id=_THIEF, kind="player", parts=[{"mesh": _BODY, "materials": [_RED]}]
        ),
        message(Type.LIGHT, id=_LAMP, type="point", intensity=20),
        message(Type.SENSOR, id=SENSOR),
    ]
    places = {_FLOOR: (0, 0, -0.1), _THIEF: (4, 0, 0.9), _LAMP: (2, 0, 3), SENSOR: (0, 0, 1.6)}
    moves = {key: matrix(place) for key, place in places.items()}
    start = time.perf_counter()
    with Client([str(each) for each in command]) as client:
        client.send(*level)
        assert any(len(client.result(frame_message(n / 10, moves)).meters) for n in range(10))
        yield client, time.perf_counter() - start


def launching():
    table = Table("from", "median of 5", "most", title="Seconds from launch to the first meter")
    for name, program in PROGRAMS.items():
        if not shutil.which(program):
            raise SystemExit("Run `make bundle` first.")
        runs = []
        for _ in range(5):
            with new_home(), first_guard(program) as (_, seconds):
                runs.append(seconds)
        table.add_row(name, f"{statistics.median(runs):.1f}", f"{max(runs):.1f}")
    return table
