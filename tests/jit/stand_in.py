"""A tiny kernel in a stand-in for keeneye, which has the real decorators and cache."""

import os
import subprocess
import sys

HELPER = """
from keeneye.jit.kernel import kernel

@kernel
def step():
    return {}
"""
MIDDLE = "from keeneye.jit.helper import (\n    step,\n)\n"
TINY = """
from keeneye.jit import middle
from keeneye.jit.kernel import entry

@entry
def advance(value):
    return value + middle.step()
"""
PROGRAM = """
import logging, sys
log = logging.getLogger("keeneye.compile")
log.addHandler(logging.StreamHandler(sys.stdout))
log.setLevel(logging.INFO)
from keeneye.jit.tiny import advance
print(advance(40))
"""


def run(package, cache, program=PROGRAM, **settings):
    places = dict.fromkeys(("NUMBA_CACHE_DIR", "HOME", "XDG_CACHE_HOME"), str(cache))
    inherited = {name: value for name, value in os.environ.items() if "NUMBA_" not in name}
    command, environment = [sys.executable, "-B", "-c", program], inherited | places | settings
    done = subprocess.run(
        command, cwd=package.parents[1], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()
