"""Compiles every kernel for the baseline processor, into `build/kernels`."""

import os
import shutil
import subprocess
import sys

import keeneye
from keeneye.jit.kernel_cache import BASELINE, copy_for_shipping
from shipping import BUILD

FOLDER = BUILD / "kernels"
_SETTINGS = {
    "NUMBA_CPU_NAME": BASELINE,
    "NUMBA_CPU_FEATURES": "",
    "NUMBA_BOUNDSCHECK": "0",
    "NUMBA_CACHE_DIR": str(BUILD / "kernel-cache"),  # The next build compiles only what changed.
}


def compile_for_baseline() -> None:
    """Uses a new process, as Numba reads its settings when it is imported."""
    subprocess.run([sys.executable, "-m", __name__], env=os.environ | _SETTINGS, check=True)


if __name__ == "__main__":
    keeneye.compile_ahead()
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    copy_for_shipping(FOLDER)
