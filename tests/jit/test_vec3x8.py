import numpy as np

from keeneye.jit.kernel import entry
from keeneye.jit.simd import LANES, load, store
from keeneye.jit.vec3x8 import atan2, sine_and_cosine


@entry
def _angles(y, x, out):
    for at in range(0, len(out), LANES):
        store(out, at, atan2(load(y, at), load(x, at)))


def test_atan2_is_within_a_millionth_in_every_octant_and_on_the_axes():
    y, x = np.random.default_rng(0).normal(size=(2, 4000)).astype(np.float32)
    y[:8], x[:8] = (0, 0, 0, 1, -1, 1, -1, 1), (0, 1, -1, 0, 0, 1, -1, -1)
    _angles(y, x, out := np.empty_like(x))
    assert np.abs(out - np.arctan2(y, x, dtype=np.float64)).max() < 1e-6


@entry
def _sines_and_cosines(angles, out):
    for at in range(0, len(angles), LANES):
        sine, cosine = sine_and_cosine(load(angles, at))
        store(out[0], at, sine)
        store(out[1], at, cosine)


def test_sine_and_cosine_are_as_near_as_stated_over_two_turns_each_way():
    angles = np.linspace(-4 * np.pi, 4 * np.pi, 8001, dtype=np.float32)[1:]
    _sines_and_cosines(angles, out := np.empty((2, len(angles)), np.float32))
    exact = angles.astype(np.float64)
    assert np.abs(out - [np.sin(exact), np.cos(exact)]).max() < 2e-7
