"""Fresh processes, with an empty kernel cache and then with a full one."""

import os
import subprocess
import sys
import tempfile
import time

from rich.table import Table

COMMANDS = {
    "keeneye --help": ["-m", "keeneye", "--help"],
    "keeneye look demo": ["-m", "keeneye", "look", "demo"],
    "then ke.compile_ahead()": ["-c", "import keeneye; keeneye.compile_ahead()"],
}


def _seconds(arguments, folder):
    start, settings = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": folder}
    subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=settings, check=True, capture_output=True
    )
    return time.perf_counter() - start


def starting():
    table = Table("command", "cold", "warm", title="Seconds from start to exit")
    with tempfile.TemporaryDirectory() as folder:
        for name, arguments in COMMANDS.items():
            cold, *warm = (_seconds(arguments, folder) for _ in range(4))
            table.add_row(name, f"{cold:.1f}", f"{sorted(warm)[1]:.1f}")
    return table
