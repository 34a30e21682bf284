"""A kernel's stamp: a hash of everything that its machine code is compiled from.

It follows names as Numba does, through the objects in memory: from a kernel's bytecode to the
helpers and constants that it uses, and on from those. So it does not matter how a name was
imported, whether source files exist, or whether they have changed since they were imported.
"""

import functools
import hashlib
import sys
from collections.abc import Iterable, Iterator
from enum import EnumType
from importlib.util import find_spec
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

# These change how every kernel compiles, with no name in it that leads to them: `a + b` on vectors
# is defined in `simd`. Import contracts keep all such code here, and free of other modules.
_COMPILER = ("keeneye.jit.compiler", "keeneye.jit.kernel", "keeneye.jit.simd")


def kernel_stamp(function: FunctionType, signature: tuple[Any, ...]) -> bytes:
    """Differs whenever `function`, compiled for these argument types, could."""
    stamp = hashlib.sha256(_compiler_stamp() + _digest(signature, (), []))
    reached, order = [function], {function: 0}
    for each in reached:  # The list grows as it is walked.
        digest, callees = _own_digest(each)
        for callee in callees:
            if order.setdefault(callee, len(reached)) == len(reached):
                reached.append(callee)
        stamp.update(digest + repr([order[callee] for callee in callees]).encode())
    return stamp.digest()


@functools.cache
def _compiler_stamp() -> bytes:
    specs: list[Any] = [find_spec(name) for name in _COMPILER]
    code = [spec.loader.get_code(spec.name) for spec in specs]
    # Machine code meets NumPy only through Numba and an interface that a major release keeps.
    numpy_release = np.__version__.partition(".")[0]
    versions = sys.version_info[:2], numba.__version__, llvmlite.__version__, numpy_release
    return _digest((versions, code), (), [])


@functools.cache
def _own_digest(function: FunctionType) -> tuple[bytes, list[FunctionType]]:
    """A hash of one function and its constants, and the functions that it refers to."""
    names = tuple(_names(function.__code__))
    used = {name: function.__globals__[name] for name in names if name in function.__globals__}
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    parts = function.__code__, function.__defaults__, function.__kwdefaults__, cells, used
    callees: list[FunctionType] = []
    return _digest(parts, names, callees), callees


def _digest(value: Any, names: tuple[str, ...], callees: list[FunctionType]) -> bytes:
    """Adds the functions in `value` to `callees`. Of a module, only these `names` count."""
    parts: Iterable[Any]
    match value:
        case str() | bytes() | int() | float() | None:
            parts = ()
        case tuple() | list():
            parts = (type(value), *value)
        case dict():
            parts = value.items()
        case set() | frozenset():
            parts = sorted(_digest(each, names, callees) for each in value)
        case CodeType():
            arguments = value.co_argcount, value.co_kwonlyargcount, value.co_flags
            variables = value.co_names, value.co_varnames, value.co_freevars
            body = value.co_code, value.co_exceptiontable, repr((arguments, variables))
            parts = (*body, value.co_consts)
        case Dispatcher():
            parts = value.py_func, repr(value.targetoptions)
        case _Intrinsic():
            parts = (value._defn,)
        case FunctionType():
            if not _is_library(value.__module__):
                callees.append(value)
            parts = value.__module__, value.__qualname__
        case ModuleType():
            parts = value.__name__, _members(value, names)
        case EnumType():
            parts = repr(value), dict(value.__members__)
        case type() if hasattr(value, "_fields"):  # A named tuple.
            parts = repr((value, value._fields)), vars(value).get("_field_defaults")
        case types.Type():
            return _type_digest(value)
        case np.ndarray():
            parts = value.dtype, value.shape, value.strides, value.tobytes()
        case _:
            parts = ()
    # A `repr` that holds an address costs only a compilation.
    text = b"".join(_digest(each, names, callees) for each in parts) or ascii(value).encode()
    return hashlib.sha256(type(value).__name__.encode() + text).digest()


@functools.cache
def _type_digest(numba_type: Any) -> bytes:
    return _digest((numba_type.key,), (), [])


def _members(module: ModuleType, names: tuple[str, ...]) -> dict[str, Any]:
    """All that these names can reach in a module and in the modules that it holds, by full name."""
    modules, members = [module], {}
    for each in modules:  # The list grows as it is walked.
        for name in () if _is_library(each.__name__) else names:
            if isinstance(member := getattr(each, name, None), ModuleType):
                modules += [] if member in modules else [member]
                member = member.__name__
            members[f"{each.__name__}.{name}"] = member
    return members


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_library(module: str) -> bool:
    """Whether its version stands for its code."""
    root = module.partition(".")[0]
    return root in ("llvmlite", "numba", "numpy") or root in sys.stdlib_module_names
