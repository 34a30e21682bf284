"""Compiles the kernels of `compile_ahead` and of the commands for the baseline processor."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path

import keeneye
from keeneye.cli.main import app
from keeneye.jit.kernel_cache import BASELINE, copy_for_shipping
from shipping import BUILD

FOLDER = BUILD / "kernels"
_SETTINGS = {
    "NUMBA_CPU_NAME": BASELINE,
    "NUMBA_CPU_FEATURES": "",
    "NUMBA_BOUNDSCHECK": "0",
    "NUMBA_CACHE_DIR": str(BUILD / "kernel-cache"),  # The next build compiles only what changed.
}
_YARD = """
version = 1
props = [{ shape = "box", size = [6, 6, 1], position = [0, 0, -0.5] }]
lights = [{ type = "sun" }]
"""
_GUARD = 'characters = [{ mind = "guard", position = [0, 0, 0] }]'


def compile_for_baseline() -> None:
    """Uses a new process, as Numba reads its settings when it is imported."""
    subprocess.run([sys.executable, "-m", __name__], env=os.environ | _SETTINGS, check=True)


def _use_commands() -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder), redirect_stdout(StringIO()):
        Path("yard.toml").write_text(_YARD)
        app(["look", "yard.toml"], standalone_mode=False)
        Path("yard.toml").write_text(_YARD + _GUARD)
        app(["audit", "yard.toml", "--spacing", "2", "--workers", "1"], standalone_mode=False)


if __name__ == "__main__":
    keeneye.compile_ahead()
    _use_commands()
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    copy_for_shipping(FOLDER)
