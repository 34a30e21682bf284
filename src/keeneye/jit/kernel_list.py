"""Names kernels and their argument types as JSON, so that they can be compiled without being run.

`kernel_list.jsonl` has a line for each kernel that `compile_ahead` uses, in order of first use:
its name, and each list of argument types. `make kernel-list` writes it. A line that is out of date
does no harm: its kernel is compiled when it is called.

| Type | Written as |
|---|---|
| A number | `"float64"` |
| An array, with its rank | `"float32[2]"`, or `"const float32[2]"` if it is read-only |
| An array of records | `"keeneye.spatial.tlas.INSTANCE[1]"`, after the constant with its dtype |
| A tuple | A list of types |
| A named tuple | `{"keeneye.lighting.patches.Patches": [...]}` |
"""

import functools
import json
import re
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.core.errors import NumbaError

from keeneye.jit.kernel_cache import used_kernels

_LEAF = re.compile(r"(const )?([\w.]+)(?:\[(\d+)\])?")


def list_of_used_kernels() -> str:
    """What `kernel_list.jsonl` would hold for the kernels that this process has used."""
    lines = ([name, _written(tuple(used.signatures))] for name, used in used_kernels.items())
    return "".join(f"{json.dumps(line)}\n" for line in lines)


def compile_listed(name: str, signatures: list[Any]) -> None:
    """Compiles a line of the list into the cache, unless it is there."""
    for signature in signatures:
        _named(name).compile(tuple(map(numba.typeof, _example(signature))))


def _written(kind: Any) -> Any:
    match kind:
        case types.BaseNamedTuple(instance_class=named):
            return {f"{named.__module__}.{named.__name__}": _written(tuple(kind))}
        case tuple() | types.BaseTuple():
            return [_written(each) for each in kind]
        case types.Array():
            return f"{'' if kind.mutable else 'const '}{_written(kind.dtype)}[{kind.ndim}]"
        case types.Record():
            return _record_names()[kind]
    return str(kind)


def _example(written: Any) -> Any:
    """A value of the type."""
    if isinstance(written, list):
        return tuple(map(_example, written))
    if isinstance(written, dict):
        ((name, members),) = written.items()
        return _named(name)._make(_example(members))
    ((constant, element, rank),) = _LEAF.findall(written)
    array = np.zeros((1,) * int(rank or 0), _named(element) if "." in element else element)
    array.flags.writeable = not constant
    return array if rank else array[()]


def _named(name: str) -> Any:
    module, _, member = name.rpartition(".")
    return getattr(import_module(module), member)


@functools.cache
def _record_names() -> dict[Any, str]:
    """A module is listed when its import ends, so one that defines a dtype precedes its users."""
    names: dict[Any, str] = {}
    for module in [each for each in sys.modules if each.startswith("keeneye.")]:
        for name, value in vars(sys.modules[module]).items():
            if isinstance(value, np.dtype) and value.names:
                with suppress(NumbaError):  # No kernel takes it.
                    names.setdefault(numba.from_dtype(value), f"{module}.{name}")
    return names
