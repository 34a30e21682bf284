from typing import TypeVar

from keeneye.core.arrays import Ints
from keeneye.jit.simd import F8, I8

_V = TypeVar("_V", F8, I8)

def low_halves(a: _V, b: _V) -> _V:
    """The first four lanes of `a`, and then those of `b`."""

def interleaved(x: F8, y: F8, z: F8, first: int) -> F8:
    """Eight of x[0], y[0], z[0], x[1] and so on, from the constant `first`, which is 0 to 16."""

def gather_pairs(array: Ints, indices: I8) -> tuple[I8, I8]:
    """The elements at `indices` and those after them, in about the time of one `gather`."""
