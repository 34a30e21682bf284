"""The decorators that compile Python to machine code.

Kernels run without the GIL, without reference counts and without bounds checks, so they never
allocate and they trust their arguments. `NUMBA_BOUNDSCHECK=1` turns the checks on, for vector
loads too. There is no fast-math: every processor computes the same bits.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from keeneye.geometry.kernel_cache import attach_cache

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: FunctionT) -> FunctionT:
    """A function that only other kernels call. It is inlined into them."""
    compiled = numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    # Without a wrapper there is nothing for Python to jump to, so refuse instead of crashing.
    compiled._compile_for_args = _refuse_python_call
    return cast(FunctionT, compiled)


def subroutine(function: FunctionT) -> FunctionT:
    """A `kernel` that is too large, or too rarely run, to be worth copying into its callers."""
    compiled = numba.njit(function, no_cpython_wrapper=True, **_OPTIONS)
    compiled._compile_for_args = _refuse_python_call
    return cast(FunctionT, compiled)


def entry(function: FunctionT) -> FunctionT:
    """A kernel that Python calls. It is compiled on first use and kept on disk.

    Pass it writable, C-contiguous arrays of a fixed type: any other kind compiles a new copy.
    """
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    attach_cache(compiled)
    return cast(FunctionT, compiled)


def _refuse_python_call(*_arguments: object) -> None:
    raise TypeError("only an @entry kernel can be called from Python")
