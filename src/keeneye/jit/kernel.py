"""The decorators that compile Python to machine code.

Kernels run without the GIL, without reference counts and without bounds checks, so they never
allocate and they trust their arguments. `NUMBA_BOUNDSCHECK=1` turns the checks on, for vector
loads too. No index counts from the end. There is no fast-math: every processor computes the same
bits.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.types import unliteral

from keeneye.jit.compiler import EntryCompiler, HelperCompiler
from keeneye.jit.kernel_cache import attach_cache

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# Conversions for use in kernels, where `int` and `float` would keep the width of their argument.
i64 = cast(Callable[[Any], int], np.int64)
f32 = cast(Callable[[Any], float], np.float32)
f64 = cast(Callable[[Any], float], np.float64)


def kernel(function: FunctionT) -> FunctionT:
    """A function that only other kernels call. It is inlined into them."""
    return cast(FunctionT, _helper(function, inlined=True))


def subroutine(function: FunctionT) -> FunctionT:
    """A `kernel` that is too large, or too rarely run, to be worth copying into its callers."""
    return cast(FunctionT, _helper(function, inlined=False))


def entry(function: FunctionT) -> FunctionT:
    """A kernel that Python calls. It is compiled on first use and kept on disk.

    Pass it writable, C-contiguous arrays of a fixed type: any other kind compiles a new copy.
    """
    compiled = numba.njit(
        function, nogil=True, forceinline=False, pipeline_class=EntryCompiler, **_OPTIONS
    )
    compiled.get_call_template = _refuse_kernel_call
    attach_cache(compiled)
    return cast(FunctionT, compiled)


def _helper(function: Callable[..., Any], inlined: bool) -> Any:
    compiled = numba.njit(
        function,
        forceinline=inlined,
        no_cpython_wrapper=True,
        pipeline_class=HelperCompiler,
        **_OPTIONS,
    )
    compiled._insert = lambda *_: None  # Python never finds code to jump to...
    compiled._compile_for_args = _refuse_python_call  # ...so it always arrives here.
    # Numba would compile another copy for each constant that a helper is called with.
    resolve = compiled.get_call_template
    once = functools.cache(lambda *given, **named: resolve(given, named))
    compiled.get_call_template = lambda given, named: once(*map(unliteral, given), **dict(named))
    return compiled


def _refuse_python_call(*_arguments: object) -> None:
    raise TypeError("only an @entry kernel can be called from Python")


def _refuse_kernel_call(*_arguments: object) -> None:
    raise TypeError("an @entry kernel can be called only from Python; use a @subroutine")
