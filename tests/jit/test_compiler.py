"""Kernels that lean on each change to Numba's compiler, against the same functions in Python."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keeneye.jit.kernel import entry, kernel, subroutine


class Walk(NamedTuple):
    steps: np.ndarray
    limits: tuple[int, int]
    backward: bool


def _program(inlined, called, outermost):
    @inlined
    def step_of(walk, index):
        step = walk.steps[index]
        return -step if walk.backward else step

    @inlined
    def first_beyond(walk, limit):
        for index in range(len(walk.steps)):
            if step_of(walk, index) > limit:
                return index
        return None

    @called
    def turned(walk):
        return Walk(walk.steps, (walk.limits[1], walk.limits[0]), not walk.backward)

    @outermost
    def wander(steps, low, high):
        walk, place, turns = Walk(steps, (low, high), False), 0, 0
        start = walk
        for index in range(len(steps)):
            before = place
            place += step_of(walk, index)
            if place > max(walk.limits[0], 1):
                walk, turns = turned(walk), turns + before
        found = first_beyond(start, limit=high)
        return place, turns, walk.backward, -1 if found is None else found

    return wander


COMPILED, PLAIN = _program(kernel, subroutine, entry), _program(*[lambda function: function] * 3)
SMALL = st.integers(-9, 9)


@given(st.lists(SMALL, max_size=30), SMALL, SMALL)
def test_tuples_loops_and_none_behave_as_in_python(steps, low, high):
    steps = np.array(steps, np.int64)
    assert COMPILED(steps, low, high) == PLAIN(steps, low, high)


@kernel
def _member(index):
    return (4, 5, 6)[index]


@subroutine
def _doubled(index):
    return 2 * _member(index)


@entry
def _doubled_member(index):
    return _doubled(index)


def test_an_error_in_a_helper_reaches_python():
    assert _doubled_member(2) == 12
    with pytest.raises(IndexError):
        _doubled_member(3)


def test_a_kernel_cannot_call_an_entry():
    with pytest.raises(TypeError, match="use a @subroutine"):
        entry(lambda index: _doubled_member(index))(0)
