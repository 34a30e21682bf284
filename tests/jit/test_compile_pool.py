import json

import pytest

from tests.jit.stand_in import run

KERNELS = """
import os, sys
from keeneye.jit.kernel import entry

if "compile_worker" in " ".join(sys.orig_argv[4:]):
    {}

@entry
def first(value):
    return value + 1

@entry
def last(values):
    return len(values)
"""
# Prints who compiled each kernel. It asks for the last only once a worker has had time to take it.
PROGRAM = """
import time, numpy as np
from keeneye.jit import compile_pool
from keeneye.jit.pair import first, last

with compile_pool.on_every_core():
    assert first(1) == 2
    (pool,) = compile_pool._blocks
    while pool._waiting and any(each.poll() is None for each in pool._workers):
        time.sleep(0.01)
    assert last(np.zeros(3, np.float32)) == 3
assert all(each.poll() is not None for each in pool._workers)
homes = ["here" if each.stats.cache_misses else "loaded" for each in (first, last)]
print(len(pool._workers), *homes)
"""


@pytest.fixture
def compiled_by(package, tmp_path):
    def compiled_by(in_worker="pass", listed="float32[1]", cores=2, before=""):
        (package / "pair.py").write_text(KERNELS.format(in_worker))
        lines = ["keeneye.jit.pair.first", [["int64"]]], ["keeneye.jit.pair.last", [[listed]]]
        (package / "kernel_list.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return run(package, tmp_path / "cache", before + PROGRAM, NUMBA_NUM_THREADS=str(cores))

    return compiled_by


def test_worker_compiles_a_kernel_before_its_first_call_and_none_starts_later(compiled_by):
    assert compiled_by() == ["1 here loaded"]
    assert compiled_by() == ["0 loaded loaded"]


def test_one_core_starts_no_worker(compiled_by):
    assert compiled_by(cores=1) == ["0 here here"]


def test_program_that_embeds_python_is_not_started_as_a_worker(compiled_by):
    assert compiled_by(before="import sys; sys.executable = '/bin/true'") == ["0 here here"]


@pytest.mark.parametrize("fault", [{"in_worker": "os._exit(3)"}, {"listed": "keeneye.GONE[1]"}])
def test_kernel_is_compiled_here_if_its_worker_dies_or_its_line_is_stale(compiled_by, fault):
    assert compiled_by(**fault) == ["1 here here"]
