"""What lets a kernel finish work that was put off: raw memory, atomics and calls by address.

A kernel that calls by address does not contain the code that it calls, so it compiles no slower.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from keeneye.core.arrays import Doubles, Floats, Ints, Longs

_WORD = types.int64
_LLVM_WORD = ir.IntType(64)


def _array_reader(element: Any) -> Any:
    array_type = types.Array(element, 1, "C")

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data_type = context.get_data_type(element)
        size, array = context.get_abi_sizeof(data_type), context.make_array(array_type)
        result, data = array(context, builder), data_type.as_pointer()
        start = builder.inttoptr(arguments[0], data)
        populate_array(result, start, [arguments[1]], [_LLVM_WORD(size)], size, None)
        return result._getvalue()

    def array_at(_typing: Any, address: Any, count: Any) -> Any:
        return array_type(_WORD, _WORD), generate

    return intrinsic(array_at)


# Each takes an address and a number of elements.
doubles_at = cast(Callable[[int, int], Doubles], _array_reader(types.float64))
floats_at = cast(Callable[[int, int], Floats], _array_reader(types.float32))
longs_at = cast(Callable[[int, int], Longs], _array_reader(types.int64))
ints_at = cast(Callable[[int, int], Ints], _array_reader(types.int32))


def _word_at(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, _LLVM_WORD.as_pointer())


def _load_acquire(_typing: Any, address: Any) -> Any:
    """The int64 at `address`. All that its writer did beforehand is then visible."""

    def generate(_context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        return builder.load_atomic(_word_at(builder, given[0]), "acquire", 8)

    return _WORD(_WORD), generate


def _fetch_add(_typing: Any, address: Any, amount: Any) -> Any:
    """Adds to the int64 at `address` in one step, and returns what it was."""

    def generate(_context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        return builder.atomic_rmw("add", _word_at(builder, given[0]), given[1], "acq_rel")

    return _WORD(_WORD, _WORD), generate


def _compare_exchange(_typing: Any, address: Any, expected: Any, value: Any) -> Any:
    """Writes `value` at `address` if `expected` is there, and returns whether it was."""

    def generate(_context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        outcome = builder.cmpxchg(_word_at(builder, given[0]), *given[1:], "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return types.boolean(_WORD, _WORD, _WORD), generate


def _call_at(_typing: Any, code: Any, argument: Any) -> Any:
    """Calls the kernel whose `code_of` is `code`."""

    def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        convention = context.call_conv
        kind = convention.get_function_type(_WORD, [_WORD])
        function = builder.inttoptr(given[0], kind.as_pointer())
        status, result = convention.call_function(builder, function, _WORD, [_WORD], given[1:])
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return _WORD(_WORD, _WORD), generate


load_acquire = cast(Callable[[int], int], intrinsic(_load_acquire))
fetch_add = cast(Callable[[int, int], int], intrinsic(_fetch_add))
compare_exchange = cast(Callable[[int, int, int], bool], intrinsic(_compare_exchange))
call_at = cast(Callable[[int, int], int], intrinsic(_call_at))


def code_of(kernel: Any) -> int:
    """The address of an `@entry` from one int to another. It is called once, with 0."""
    kernel(0)
    compiled = kernel.overloads[_WORD,]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
