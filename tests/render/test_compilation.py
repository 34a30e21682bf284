"""The kernels compiled in other ways. Each way takes minutes the first time, and is then cached."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from tests.render import tour


def result_of(function, **settings):
    program = f"from tests.render import tour; print(tour.{function.__name__}())"
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=Path(__file__).parents[2],
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_bounds_checks_catch_a_vector_load_that_leaves_its_array():
    assert result_of(tour.refused_vector_loads, NUMBA_BOUNDSCHECK="1") == "[-1, 9]"


def test_bounds_checks_catch_an_index_that_counts_from_the_end():
    assert result_of(tour.refused_indices, NUMBA_BOUNDSCHECK="1") == "[-1, 16]"


def test_every_kernel_stays_within_its_arrays():
    assert result_of(tour.kernels_left_unreached, NUMBA_BOUNDSCHECK="1") == "[]"


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs an x86 processor")
def test_ids_and_depth_are_identical_without_avx():
    plain = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ""}
    assert result_of(tour.digest_of_ids_and_depth, **plain) == tour.digest_of_ids_and_depth()
