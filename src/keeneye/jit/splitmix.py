"""Random numbers in kernels, as hashes of a seed and a place: SplitMix64 (Steele et al. 2014).

Any one can be had without the others, and none needs a function whose last bit may vary.
"""

import math

import numpy as np

from keeneye.jit.kernel import f64, i64, kernel
from keeneye.jit.simd import count_bits

_GAMMA = 0x9E3779B97F4A7C15
_COINS, _JITTER = 44, 20  # the two parts of a hash that make a normal number, in bits
_SPREAD = math.sqrt(_COINS / 4 + 1 / 12)


@kernel
def hashed(state: np.uint64, count: int) -> np.uint64:
    """Number `count` of the stream that starts at `state`."""
    state = state + np.uint64(_GAMMA) * np.uint64(count + 1)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel
def hashed_with(state: np.uint64, number: float) -> np.uint64:
    """A state that also depends on `number`. Adding 0 turns -0 into 0."""
    return hashed(state ^ np.float64(number + 0.0).view(np.uint64), 0)


@kernel
def signed_share(bits: np.uint64) -> float:
    """A hash as a uniform number from -1 to 1."""
    return f64(bits >> np.uint64(11)) / 2.0**52 - 1


@kernel
def nearly_normal(bits: np.uint64) -> float:
    """A hash as a number of mean 0 and variance 1: a count of heads, with its steps filled in."""
    heads = count_bits(i64(bits >> np.uint64(_JITTER)))
    jitter = (i64(bits & np.uint64(2**_JITTER - 1)) + 0.5) / 2**_JITTER
    return f64(heads + jitter - (_COINS + 1) / 2) * (1 / _SPREAD)
